"""``mrf denoise`` and ``mrf corrupt``, from files to files."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image

import mrf
from mrf.cli import main

RNG = np.random.default_rng(0)
CLEAN = mrf.read_image(mrf.sample("horse"))[20:148, 250:]
NOISY = CLEAN ^ (RNG.random(CLEAN.shape) < 0.1)
BYTES = NOISY * np.uint8(255)
PHOTO = np.s_[40:136, 60:156]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(NOISY).save("noisy.png", dpi=(300, 300))


def run(line):
    result = CliRunner().invoke(main, [*line.split(), "--json"])
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_the_command_writes_what_the_function_returns():
    report = run(
        "denoise noisy.png -o a.png --uncertainty u.png --probability p.npy --figure f.png"
    )
    expected = mrf.denoise(NOISY)
    with Image.open("a.png") as image:
        assert (image.mode, round(image.info["dpi"][0])) == ("1", 300)
        assert np.array_equal(image, expected.image)
    assert np.mean(expected.image != CLEAN) < 0.01
    assert np.array_equal(np.load("p.npy"), expected.marginals)
    doubt = 255 * (1 - abs(2 * expected.marginals - 1))
    assert np.abs(mrf.read_image("u.png") - doubt).max() <= 0.501
    assert mrf.read_image("f.png").std() > 0
    assert expected.summary().items() <= report.items()


def test_two_levels_give_one_answer_however_they_are_saved():
    Path("in").mkdir()
    palette = Image.fromarray((~NOISY).astype(np.uint8))
    palette.putpalette([250, 240, 200, 0, 0, 90])
    palette.save("in/palette.png")
    Image.fromarray(BYTES).convert("RGB").save("in/rgb.bmp")
    Image.fromarray(BYTES).convert("LA").save("in/alpha.png")
    Image.fromarray(NOISY * np.uint16(65535)).save("in/deep.png")
    Image.fromarray(NOISY).save("in/fax.tif", compression="group4")
    tifffile.imwrite("in/negative.tif", ~NOISY, photometric="miniswhite")
    expected = mrf.denoise(NOISY).image
    for report in run("denoise in -o out"):
        (old,), (new,) = (mrf.read_picture(report[key]).pages for key in ("input", "output"))
        assert np.array_equal(np.atleast_3d(new.pixels)[..., 0] > 0, expected), report["input"]
        assert new.min_is_white == old.min_is_white
        with Image.open(report["input"]) as before, Image.open(report["output"]) as after:
            assert (after.format, after.mode) == (before.format, before.mode)


def test_given_options_reach_the_job():
    mrf.write_image("mask.png", np.indices(CLEAN.shape)[1] < 70)
    given = "--method icm --coupling 0.7 --neighbours 8 --flip 0.05 --bright-flip 0.2"
    run(f"denoise noisy.png -o a.png --mask mask.png {given}")
    options = {"method": "icm", "coupling": 0.7, "neighbours": 8, "noise": mrf.Flip(0.05, 0.2)}
    expected = mrf.denoise(NOISY, mask=mrf.read_image("mask.png"), **options).image
    assert np.array_equal(mrf.read_image("a.png"), expected)
    assert np.array_equal(expected[:, 70:], NOISY[:, 70:])


def test_the_prior_and_the_sweeps_reach_the_job():
    run("denoise noisy.png -o a.png --prior pairwise --sweeps 1")
    expected = mrf.denoise(NOISY, prior="pairwise", sweeps=1).image
    assert np.array_equal(mrf.read_image("a.png"), expected)
    assert not np.array_equal(expected, mrf.denoise(NOISY, prior="pairwise").image)


def test_each_channel_of_a_microscope_is_restored():
    tifffile.imwrite("two.tif", np.stack([BYTES, ~BYTES]), imagej=True, metadata={"axes": "CYX"})
    assert len(run("denoise two.tif -o a.tif")["channels"]) == 2
    assert np.array_equal(tifffile.imread("a.tif")[1], mrf.denoise(~BYTES).image)
    assert np.mean((tifffile.imread("a.tif") > 0) != [CLEAN, ~CLEAN]) < 0.01


def test_a_photograph_stays_one():
    mrf.write_image("photo.png", mrf.read_image(mrf.sample("camera_noisy"))[PHOTO])
    assert run("denoise photo.png -o a.jpg --figure f.svg")["kind"] == "photo"
    clean = mrf.read_image(mrf.sample("camera"))[PHOTO].astype(float)
    assert np.std(mrf.read_image("a.jpg") - clean) < 0.6 * np.std(
        mrf.read_image("photo.png") - clean
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("denoise noisy.png -o a.jpg", "two levels"),
        ("denoise bytes.png -o a.jpg", "two levels"),
        ("denoise noisy.png -o a.png --figure f.npy", "cannot write a figure"),
        ("denoise noisy.png -o a.png --method icm --uncertainty u.png", "no probabilities"),
        ("denoise noisy.png -o a.png --method magic", "magic"),
        ("denoise noisy.png -o a.png --coupling nan", "finite"),
        ("denoise noisy.png -o a.png --flip 0.1 --sigma 3", "--flip goes with neither"),
        ("corrupt noisy.png -o a.png", "say which noise"),
        ("corrupt noisy.png -o a.png --flip 1.5", "--flip"),
        ("corrupt noisy.png -o a.pbm --sigma 9", "shades of grey"),
        ("demo -o noisy.png", "is a file"),
        ("denoyse", "No such command"),
    ],
)
def test_bad_options_get_one_line(line, cause):
    mrf.write_image("bytes.png", BYTES)
    result = CliRunner().invoke(main, line.split())
    (message,) = result.stderr.splitlines()
    assert result.exit_code in (1, 2) and cause in message
    assert len(list(Path().iterdir())) == 2


def test_corrupt_is_seeded_and_draws_each_page_anew():
    tifffile.imwrite("clean.tif", [CLEAN, CLEAN], photometric="minisblack", metadata=None)
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        run(f"corrupt clean.tif -o {name}.tif --flip 0.2 --seed {seed}")
    a, b, c = (mrf.read_image(f"{name}.tif") for name in "abc")
    assert np.array_equal(a, b) and (a != c).any() and (a[0] != a[1]).any()
    assert np.mean(a != CLEAN) == pytest.approx(0.2, abs=4 * np.sqrt(0.16 / a.size))


def test_corrupt_keeps_two_colours_and_deepens_a_bitmap():
    mrf.write_image(
        "colours.png", np.where(NOISY[..., None], *np.uint8([[250, 9, 0], [0, 40, 90]]))
    )
    run("corrupt colours.png noisy.png -o out --flip 0.2")
    flipped = mrf.read_image("out/colours.png")
    assert len(np.unique(flipped.reshape(-1, 3), axis=0)) == 2
    assert np.array_equal(flipped[..., 0] > 0, mrf.read_image("out/noisy.png"))
    mrf.write_image("in/a.pbm", CLEAN)
    grey = mrf.read_image(run("corrupt in -o out --sigma 40")[0]["output"])
    assert grey[~CLEAN].mean() == pytest.approx(40 / np.sqrt(2 * np.pi), rel=0.1)


@pytest.mark.parametrize("channel_axis", [0, -1])
def test_show_sets_before_beside_after(channel_axis):
    colour = np.stack([BYTES, BYTES, BYTES // 2], axis=channel_axis)
    result = mrf.denoise(colour, channel_axis=channel_axis)
    before, after, doubt = mrf.plots.show(result, colour).axes[:3]
    assert np.array_equal(before.images[0].get_array()[..., 0], NOISY)
    assert np.array_equal(after.images[0].get_array()[..., 0], result.labels)
    assert doubt.get_title() == "uncertainty"


@pytest.mark.parametrize("top", [2, 100, 1000, 4095])
def test_a_pgm_keeps_its_white_and_its_values(top):
    stored = (NOISY * (top - 1) + 1).astype(">u2" if top > 255 else "u1")
    header = b"P5\n%d %d\n%d\n" % (*NOISY.shape[::-1], top)
    Path("in.pgm").write_bytes(header + stored.tobytes())
    run("denoise in.pgm -o out.pgm")
    expected = (mrf.denoise(NOISY).image * (top - 1) + 1).astype(stored.dtype)
    assert Path("out.pgm").read_bytes() == header + expected.tobytes()


@pytest.mark.parametrize("form", ["alpha alone", "a transparent colour", "a palette"])
def test_ink_on_a_transparent_ground_is_restored_as_it_shows(form):
    if form == "alpha alone":
        Image.fromarray(np.dstack([0 * BYTES] * 3 + [~BYTES])).save("in.png")
    else:
        image = Image.fromarray(BYTES)
        (image.convert("P") if form == "a palette" else image).save("in.png", transparency=255)
    run("denoise in.png -o out.png")
    assert np.array_equal(mrf.read_image("out.png")[..., -1] == 0, mrf.denoise(NOISY).image)
    rgba = mrf.read_image("in.png")
    assert np.array_equal(mrf.read_image("out.png"), mrf.denoise(rgba, channel_axis=-1).image)
    run("corrupt in.png -o worse.png --flip 0.2")
    worse = mrf.corrupt(rgba, mrf.Flip(0.2), channel_axis=-1)
    assert np.array_equal(mrf.read_image("worse.png"), worse)
    flipped = (mrf.read_image("worse.png")[..., -1] == 0) != NOISY
    assert flipped.mean() == pytest.approx(0.2, abs=4 * np.sqrt(0.16 / NOISY.size))


@pytest.mark.parametrize(
    "channels", [[0], [0, 0, 0], [0, 3], [0, 1, 2], [0, 1, 2, 3], [0, 0, 0, 3]]
)
@pytest.mark.parametrize("kind", ["binary", "photo"])
def test_every_layout_of_channels_gives_the_answer_of_the_function(kind, channels):
    picture = mrf.read_image(mrf.sample("coffee"))[100:164, 200:264]
    if kind == "binary":
        picture = np.uint8([[20, 40, 160], [230, 200, 40]])[CLEAN[:64, :64] * 1]
    layers = np.dstack([mrf.corrupt(picture, mrf.Gaussian(20)), np.full((64, 64), 200, np.uint8)])
    layers[:, :10] = 0
    Image.fromarray(layers[..., channels].squeeze()).save("in.png")
    report = run("denoise in.png -o out.png")
    expected = mrf.denoise(mrf.read_image("in.png"), channel_axis=-1 if channels[1:] else None)
    assert np.array_equal(mrf.read_image("out.png"), expected.image)
    assert expected.summary().items() <= report.items()
    assert expected.kind == kind


def test_the_filler_under_transparent_pixels_is_no_third_level():
    pixels = np.dstack([BYTES, np.full_like(BYTES, 255)])
    pixels[:, :40] = 128, 0
    Image.fromarray(pixels).save("in.png")
    assert run("denoise in.png -o out.png")["kind"] == "binary"
    restored = mrf.read_image("out.png")
    assert np.array_equal(restored[:, :40], pixels[:, :40]) and restored[:, 40:, 1].all()
    assert np.mean((restored[..., 0] > 0) != CLEAN, where=pixels[..., 1] > 0) < 0.01


def test_a_micrograph_under_false_colours_keeps_its_measurements():
    measured = mrf.read_image(mrf.sample("camera_noisy"))[PHOTO]
    ramp = np.arange(256)
    table = 257 * np.uint16([np.minimum(2 * ramp, 255), ramp // 2, 255 - ramp])
    tifffile.imwrite("in.tif", measured, imagej=True, colormap=table)
    run("denoise in.tif -o out.tif")
    with tifffile.TiffFile("out.tif") as tiff:
        assert np.array_equal(tiff.asarray(), mrf.denoise(measured).image)
        assert np.array_equal(tiff.pages[0].colormap, table)


def test_a_folder_tells_of_the_images_that_it_cannot_read():
    Path("phone.HEIC").touch()
    Path("notes.txt").touch()
    result = CliRunner().invoke(main, "corrupt . -o out --flip 0.1 -q")
    assert result.exit_code == 0
    assert "phone.HEIC is left out" in result.stderr and "notes" not in result.stderr


def test_a_photograph_has_a_standard_deviation_and_a_strength():
    noisy = mrf.read_image(mrf.sample("camera_noisy"))[PHOTO]
    mrf.write_image("photo.png", noisy)
    expected = mrf.denoise(noisy, strength=1.5)
    report = run("denoise photo.png -o a.png --strength 1.5 --uncertainty u.tif")
    assert report["noise_model"] == expected.summary()["noise_model"]
    assert np.array_equal(mrf.read_image("a.png"), expected.image)
    np.testing.assert_allclose(mrf.read_image("u.tif"), expected.std, rtol=1e-6)
    report = run("denoise photo.png -o b.png --strength 1.5 --uncertainty u.png")
    step = report["uncertainty_at_white"] / 255
    np.testing.assert_allclose(step * mrf.read_image("u.png"), expected.std, atol=step)


def test_small_counts_are_written_as_floats_or_refused():
    light = mrf.read_image(mrf.sample("camera"))[PHOTO] / 600
    counts = np.random.default_rng(0).poisson(light).astype(np.uint8)
    mrf.write_image("counts.png", counts)
    assert run("denoise counts.png -o a.tif --kind photo")["values"].startswith("floats")
    assert mrf.read_image("a.tif").mean() == pytest.approx(counts.mean(), rel=0.02)
    refused = CliRunner().invoke(main, ["denoise", "counts.png", "-o", "a.png", "--kind", "photo"])
    assert refused.exit_code and ".tif" in refused.output and not Path("a.png").exists()


def test_pages_of_small_counts_and_of_large_ones_share_one_dtype():
    light = mrf.read_image(mrf.sample("camera"))[PHOTO] / np.array([1, 600, 1])[:, None, None]
    counts = np.random.default_rng(0).poisson(light).astype(np.uint16)
    tifffile.imwrite("counts.tif", counts, imagej=True, metadata={"axes": "TYX"})
    run("denoise counts.tif -o a.tif --kind photo")
    restored = tifffile.imread("a.tif")
    assert restored.dtype == np.float32
    np.testing.assert_allclose(restored.mean(axis=(1, 2)), counts.mean(axis=(1, 2)), rtol=0.02)
