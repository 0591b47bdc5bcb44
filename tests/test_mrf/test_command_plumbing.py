"""Files, folders, pages and failures, through a command whose job is to invert an image."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import mrf
from mrf.cli import main
from mrf.cli.common import terminal
from mrf.cli.common.options import batch_command, input_option, output_option
from mrf.cli.common.paths import distinct_stems
from mrf.images.false_colours import decoded
from mrf.images.frames import read_frames, read_masks
from mrf.plots.maps import label_colours

RNG = np.random.default_rng(0)
GREY = RNG.integers(0, 256, (6, 7), np.uint8)
STACK = RNG.integers(0, 256, (5, 6, 7), np.uint8)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.fixture
def invert(tmp_path, monkeypatch):
    """Runs the command in an empty folder. ``invert.seen`` lists the frames that it worked on."""

    @batch_command
    @input_option("--mask", help="")
    @output_option("--labels", help="")
    @output_option("--chances", help="")
    def command(batch, mask, labels, chances):
        def work(task):
            restored = task.restored(batch.output)
            classes = task.labels(labels, "labels") if labels else None
            shares = task.probabilities(chances, "chances") if chances else None
            for frame, inside in zip(task.frames, read_masks(mask, task.frames), strict=True):
                run.seen.append(frame)
                inverse = ~frame.pixels
                restored.add(frame, inverse if inside is None else inverse * inside)
                if classes:
                    classes.add(frame, frame.pixels % 5, label_colours(5))
                if shares:
                    shares.add(frame, frame.pixels / 255)
                yield {"brightest": frame.pixels.max(), "unknown": np.nan}

        batch.run(work)

    def run(line):
        arguments = line.split() if isinstance(line, str) else line
        return CliRunner().invoke(main, ["invert", *arguments])

    run.seen = []
    monkeypatch.setattr(type(main), "get_command", lambda *_: command)
    monkeypatch.chdir(tmp_path)
    mrf.write_image("a.png", GREY)
    return run


def one_error(result, *words):
    assert result.exit_code != 0
    (line,) = result.stderr.splitlines()
    assert line.startswith("mrf: error: ") and all(word in line for word in words)


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_one_file_gives_one_json_object(invert):
    result = invert("a.png -o new/b.tif --json")
    report = json.loads(result.stdout)
    assert (result.exit_code, result.stderr) == (0, "")
    assert (report["brightest"], report["unknown"]) == (GREY.max(), None)
    assert np.array_equal(tifffile.imread(report["output"]), ~GREY)
    assert invert("a.png -o b.png -q").output == ""


def test_bad_files_do_not_stop_the_rest(invert):
    mrf.write_image("in/good.png", GREY)
    mrf.write_image("in/photo.jpg", GREY)
    Path("in/cut.png").write_bytes(Path("a.png").read_bytes()[:60])
    for ignored in ("in/notes.txt", "in/._good.png"):
        Path(ignored).touch()
    Path("bare").mkdir()
    result = invert("bare absent.png in a.png ./a.png -o out --json")
    failed = [Path(each["input"]).name for each in json.loads(result.stdout) if "error" in each]
    assert (result.exit_code, failed) == (1, ["bare", "absent.png", "cut.png"])
    assert names("out") == ["a.png", "good.png", "photo.png"]
    assert result.stderr.splitlines()[3:] == ["mrf: 3 of 6 inputs failed"]


@pytest.mark.parametrize(
    ("cause", "status", "lines"), [(KeyboardInterrupt(), 130, 1), (KeyError(), 1, 3)]
)
def test_only_ctrl_c_stops_the_rest_even_when_wrapped(invert, monkeypatch, cause, status, lines):
    def failing(*_):
        raise SystemError("returned a result with an exception set") from cause

    monkeypatch.setattr("mrf.cli.common.batch.read_frames", failing)
    result = invert("a.png b.png -o out")
    assert (result.exit_code, len(result.stderr.splitlines())) == (status, lines)


def test_inputs_of_one_name_get_outputs_of_their_own(invert):
    paths = ["x/a.png", "y/a.png", "x/b.png", "x/b.jpg", "x/c.png"]
    for number, path in enumerate(paths):
        mrf.write_image(path, np.full((2, 2), number, np.uint8))
    reports = json.loads(invert([*paths, "-o", "out", "--json"]).stdout)
    assert [~mrf.read_image(each["output"])[0, 0] for each in reports] == [0, 1, 2, 3, 4]
    assert names("out") == ["b_jpg.png", "b_png.png", "c.png", "x_a.png", "y_a.png"]


PARTS = (["x/", "y/", "y/x/"], ["a", "A", "x_a", "a_2", "a_png"], [".png", ".tif"])


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(*map(st.sampled_from, PARTS)).map("".join)))
def test_stems_never_clash(paths):
    stems = distinct_stems([Path(path) for path in paths])
    assert len({stem.lower() for stem in stems}) == len(paths)


@pytest.mark.parametrize(
    "options", ["-o a.png", "-o .", "-o mask.png --mask mask.png", "-o b.png --labels a.png"]
)
def test_an_input_is_never_overwritten(invert, options):
    mrf.write_image("mask.png", GREY)
    one_error(invert(f"a.png {options}"), "is an input")
    assert all(np.array_equal(mrf.read_image(name), GREY) for name in names("."))


@posix
def test_nor_under_another_name_or_by_another_input(invert):
    Path("soft.png").symlink_to("a.png")
    Path("hard.png").hardlink_to("a.png")
    for name in ("soft.png", "hard.png"):
        one_error(invert(f"a.png -o {name}"), "is an input")
    mrf.write_image("out/a_labels.png", GREY)
    assert invert("a.png out/a_labels.png -o other --labels out").exit_code == 1
    assert np.array_equal(mrf.read_image("out/a_labels.png"), GREY)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("stack.tif -o b.png", "cannot hold 5 pages"),
        ("deep.png -o b.jpg", "cannot hold uint16"),
        ("a.png -o b.xyz", ".xyz is not among"),
        ("a.png -o b.png --labels c.jpg", "would not keep labels"),
        ("a.png -o b.png --labels b.png", "two outputs"),
        ("a.png -o deep.png/b.png", "deep.png"),
        ("a.png deep.png -o b.png", "need an output folder"),
        ("a.png -o b.png --mask deep.png", "deep.png is 7×3 pixels, but the image is 7×6"),
        ("a.png -o b.png --mask stack.tif", "has 5 pages"),
        ("a.png", "Missing option"),
    ],
)
def test_refusals_come_before_the_work(invert, line, cause):
    tifffile.imwrite("stack.tif", STACK)
    mrf.write_image("deep.png", GREY[:3].astype(np.uint16))
    one_error(invert(line), cause)
    assert (invert.seen, names(".")) == ([], ["a.png", "deep.png", "stack.tif"])


@pytest.mark.parametrize(
    ("axes", "option", "said", "shapes"),
    [
        (None, "", "5 pages, each on its own", [(6, 7)] * 5),
        (None, "--volume", "5 slices as a volume", [(5, 6, 7)]),
        ("ZYX", "", "5 slices as a volume", [(5, 6, 7)]),
        ("ZYX", "--pages", "5 pages, each on its own", [(6, 7)] * 5),
        ("TZYX", "", "10 slices as 2 volumes", [(5, 6, 7)] * 2),
    ],
)
def test_pages_or_volumes(invert, axes, option, said, shapes):
    data = np.stack([STACK, STACK // 2]) if axes == "TZYX" else STACK
    tifffile.imwrite("stack.tif", data, imagej=bool(axes), metadata=axes and {"axes": axes})
    mrf.write_image("mask.png", GREY > 99)
    assert said in invert(f"stack.tif -o b.tif --mask mask.png {option}").stdout
    assert [frame.pixels.shape for frame in invert.seen] == shapes
    assert np.array_equal(tifffile.imread("b.tif"), ~data * (GREY > 99))


def test_a_volume_brings_its_spacing_and_a_thin_one_is_not_colour(invert):
    notes = {"axes": "ZYX", "spacing": 3, "unit": "um"}
    tifffile.imwrite("stack.tif", STACK, imagej=True, resolution=(4, 2), metadata=notes)
    np.save("thin.npy", STACK[..., :3])
    invert("stack.tif thin.npy -o out --volume")
    assert [(frame.shape, frame.spacing, frame.channel_axis) for frame in invert.seen] == [
        ((5, 6, 7), (3, 0.5, 0.25), None),
        ((5, 6, 3), None, None),
    ]
    assert np.array_equal(np.load("out/thin.npy"), ~STACK[..., :3])


def test_a_job_sees_neither_alpha_nor_copies_of_grey(invert):
    mrf.write_image("rgba.png", np.dstack([GREY, GREY, GREY, STACK[0]]))
    invert("rgba.png -o b.png")
    assert np.array_equal(invert.seen[0].pixels, GREY)
    assert np.array_equal(mrf.read_image("b.png"), np.dstack([~GREY] * 3 + [STACK[0]]))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_labels_are_visible_and_keep_their_values(invert, suffix):
    invert(f"a.png -o b.png --labels l{suffix} --chances p{suffix}")
    with Image.open(f"l{suffix}") as image:
        assert np.array_equal(image, GREY % 5)
        assert np.array_equal(image.convert("RGB"), label_colours(5)[GREY % 5])
    expected = GREY if suffix == ".png" else (GREY / 255).astype(np.float32)
    assert np.array_equal(mrf.read_image(f"p{suffix}"), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems restrict names")
def test_odd_names_stay_on_one_line(invert):
    name = os.fsdecode(b"two\nlines\xff\x1b[31m.png")
    Path(name).touch()
    one_error(invert([name, "-o", "out"]), r"two\nlines")
    mrf.write_image(name, GREY)
    assert invert([name, "-o", "out"]).exit_code == 0
    assert names("out") == [name]


@pytest.mark.parametrize("on_terminal", [False, True])
def test_progress_shows_only_on_long_runs(monkeypatch, capsys, on_terminal):
    clock = [0.0]
    monkeypatch.setattr(terminal.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_terminal)
    with terminal.progress_bar() as bar:
        bar("gibbs", 1, 9)
        clock[0] = 10
        bar("gibbs", 7, 9)
    printed = capsys.readouterr()
    assert "7/9" in printed.err and "1/9" not in printed.err and not printed.out


@pytest.mark.parametrize("tint", [[1, 1, 1], [0, 1, 0]], ids=["grey", "green"])
def test_sixteen_bit_measurements_under_a_coarse_table_are_what_a_job_sees(tmp_path, tint):
    measured = np.random.default_rng(0).integers(0, 4096, (2, 3, 9, 8), np.uint16)
    table = np.outer(tint, 257 * np.minimum(np.arange(2**16) >> 4, 255)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", measured, photometric="palette", colormap=table)
    picture, volumes = read_frames(tmp_path / "a.tif", volume=True)
    volumes = [decoded(frame) for frame in volumes]
    assert np.array_equal([frame.pixels for frame in volumes], measured)
    pages = tuple(page for frame in volumes for page in frame.restored(frame.pixels + 1))
    mrf.write_image(tmp_path / "b.tif", replace(picture, pages=pages))
    with tifffile.TiffFile(tmp_path / "b.tif") as tiff:
        assert np.array_equal(tiff.asarray(), measured + 1)
        assert np.array_equal(tiff.pages[0].colormap, table)


def test_help_loads_nothing_heavy():
    commands = main.list_commands(click.Context(main))
    assert {"corrupt", "demo", "denoise"} <= set(commands)
    script = f"""
import sys, mrf.cli
for words in [[], *([name] for name in {commands})]:
    mrf.cli.main([*words, "--help"], standalone_mode=False)
sys.exit(" ".join({{"numba", "sklearn", "matplotlib", "scipy"}} & set(sys.modules)) or None)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.stderr, run.stdout.count("Usage:")) == ("", len(commands) + 1)
