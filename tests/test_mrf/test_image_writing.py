"""What is written is whole, is what was given, and reads the same in other libraries."""

import errno
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import mrf
from mrf.images import WRITABLE, Page, Picture
from mrf.plumbing.files import atomic_write

RNG = np.random.default_rng(0)
GREY = RNG.integers(0, 256, (13, 21), np.uint8)
RGB = RNG.integers(0, 256, (13, 21, 3), np.uint8)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    arrays(
        st.sampled_from(["?", "u1", "u2", "i2", "u4", "i8", "f2", "f4", "f8"]),
        st.tuples(
            st.sampled_from([(), (), (2,), (2, 3)]),
            st.tuples(st.integers(1, 5), st.integers(1, 11)),
            st.sampled_from([(), (), (3,), (4,)]),
        )
        .map(lambda parts: sum(parts, ()))
        .filter(lambda shape: len(shape) < 5),
    )
)
def test_a_format_refuses_an_array_or_keeps_it(tmp_path_factory, array):
    folder = tmp_path_factory.getbasetemp()
    for suffix in (".png", ".tif", ".npy", ".pnm"):
        try:
            mrf.write_image(folder / f"any{suffix}", array)
        except ValueError as error:
            assert suffix in (".png", ".pnm") and "cannot hold" in str(error)
            continue
        found = mrf.read_image(folder / f"any{suffix}")
        if array.dtype == bool and found.ndim > 2:  # colour has no 1-bit form
            found = found > 0
        assert found.dtype == array.dtype
        assert np.array_equal(found.squeeze(), array.squeeze(), equal_nan=True)


@pytest.mark.parametrize("suffix", [each for each in WRITABLE if not each.startswith(".n")])
@pytest.mark.parametrize("pixels", [GREY > 99, GREY, RGB], ids=["bitmap", "grey", "rgb"])
def test_pillow_sees_what_was_written(tmp_path, suffix, pixels):
    path, lossy = tmp_path / f"a{suffix.upper()}", WRITABLE[suffix].lossy
    if (
        (lossy and pixels.dtype == bool)
        or (suffix == ".pbm" and pixels.dtype != bool)
        or (suffix == ".pgm" and pixels.ndim == 3)
    ):
        with pytest.raises(ValueError, match=r"cannot hold .*; use \.png"):
            mrf.write_image(path, pixels)
        assert not list(tmp_path.iterdir())
        return
    mrf.write_image(path, pixels)
    expected = np.asarray(Image.fromarray(pixels).convert("RGB"), int)
    with Image.open(path) as image:
        assert np.abs(np.asarray(image.convert("RGB")) - expected).max() <= 4 * lossy


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".bmp"])
def test_the_pixel_size_is_kept(tmp_path, suffix):
    Image.fromarray(GREY).save(tmp_path / "a.tif", dpi=(300, 150))
    mrf.write_image(tmp_path / f"b{suffix}", mrf.read_picture(tmp_path / "a.tif"))
    with Image.open(tmp_path / f"b{suffix}") as image:
        assert image.info["dpi"] == pytest.approx((300, 150), rel=1e-4)


def test_each_page_keeps_its_own_depth_size_and_polarity(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY > 99, photometric="miniswhite", resolution=(204, 98))
        tiff.write(GREY[:5].astype("u2") * 16, bitspersample=12)
        tiff.write(RGB, resolution=(40, 40), resolutionunit="CENTIMETER")
    mrf.write_image(tmp_path / "b.tif", mrf.read_picture(tmp_path / "a.tif"))
    with tifffile.TiffFile(tmp_path / "a.tif") as old, tifffile.TiffFile(tmp_path / "b.tif") as new:
        for before, after in zip(old.pages, new.pages, strict=True):
            assert np.array_equal(before.asarray(), after.asarray())
            for name in ("bitspersample", "photometric", "resolution", "resolutionunit"):
                assert getattr(before, name) == getattr(after, name)


@pytest.mark.parametrize("axes", ["YX", "ZYX", "TYX", "CYX", "ZCYX", "TZCYX", "ZYXS"])
def test_imagej_finds_its_stack_as_it_left_it(tmp_path, axes):
    sizes = {"T": 2, "Z": 5, "C": 3, "Y": 6, "X": 7, "S": 3}
    data = RNG.integers(0, 256, [sizes[axis] for axis in axes], np.uint8)
    notes = {"spacing": 1.5, "unit": "nm"}
    tifffile.imwrite(
        tmp_path / "a.tif", data, imagej=True, resolution=(4, 2), metadata=notes | {"axes": axes}
    )
    mrf.write_image(tmp_path / "b.tif", mrf.read_picture(tmp_path / "a.tif"))
    with tifffile.TiffFile(tmp_path / "b.tif") as tiff:
        assert (tiff.series[0].axes, tiff.pages[0].resolution) == (axes, (4, 2))
        assert notes.items() <= tiff.imagej_metadata.items()
        assert np.array_equal(tiff.asarray(), data)


@pytest.mark.parametrize("axes", ["QQYX", "QQQYX", "QQYXS", "QQCYX"])
def test_axes_with_no_name_keep_their_shape(tmp_path, axes):
    shape = [{"Q": 2 + at, "C": 2, "Y": 6, "X": 7, "S": 3}[axis] for at, axis in enumerate(axes)]
    data = RNG.integers(0, 256, shape, np.uint8)
    colour = "rgb" if "S" in axes else "minisblack"
    tifffile.imwrite(tmp_path / "a.tif", data, photometric=colour, metadata={"axes": axes})
    picture = mrf.read_picture(tmp_path / "a.tif")
    assert np.array_equal(picture.array, np.moveaxis(data, 2, -1) if "C" in axes else data)
    mrf.write_image(tmp_path / "b.tif", picture)
    assert np.array_equal(tifffile.imread(tmp_path / "b.tif"), data)
    assert np.array_equal(mrf.read_image(tmp_path / "b.tif"), picture.array)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_a_palette_of_sixteen_bits_loses_none(tmp_path, dtype):
    count = np.iinfo(dtype).max + 1
    table, indices = RNG.integers(0, 2**16, (3, count), "u2"), RNG.integers(0, count, (9, 8), dtype)
    tifffile.imwrite(tmp_path / "a.tif", indices, photometric="palette", colormap=table)
    (page,) = mrf.read_picture(tmp_path / "a.tif").pages
    assert np.array_equal(page.pixels, table.T[indices])
    turned = Picture((page.with_pixels(page.pixels[::-1]),))
    mrf.write_image(tmp_path / "b.tif", turned)
    with tifffile.TiffFile(tmp_path / "b.tif") as tiff:
        assert np.array_equal(tiff.asarray(), indices[::-1])
        assert np.array_equal(tiff.pages[0].colormap, table)
    mrf.write_image(tmp_path / "b.png", turned)
    assert np.array_equal(mrf.read_image(tmp_path / "b.png"), table.T[indices[::-1]])


def test_a_unit_outside_ascii_is_escaped_as_imagej_does(tmp_path):
    mrf.write_image(tmp_path / "a.tif", Picture((Page(GREY, pixel_size=(2, 2), unit="µm"),)))
    assert mrf.read_picture(tmp_path / "a.tif").pages[0].dpi == pytest.approx((12_700, 12_700))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp"])
def test_a_palette_is_kept_while_it_holds_the_colours(tmp_path, suffix):
    palette = np.array([[9, 0, 0], [0, 200, 7], [1, 2, 3]], np.uint8)
    page, path = Page(palette[GREY % 3], palette=palette), tmp_path / f"a{suffix}"
    for pixels, mode in ((page.pixels, "P"), (RGB, "RGB")):
        mrf.write_image(path, Picture((replace(page, pixels=pixels),)))
        with Image.open(path) as image:
            assert image.mode == mode
            assert np.array_equal(image.convert("RGB"), pixels)


def test_a_stack_leaves_its_palette_as_a_whole(tmp_path):
    palette = np.array([[0, 0, 0], [0, 200, 7]], np.uint8)
    pages = (Page(RGB * 0, palette=palette), Page(RGB, palette=palette))
    mrf.write_image(tmp_path / "a.tif", Picture(pages, {"Z": 2}))
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), [RGB * 0, RGB])


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("a.png", GREY / 2, "float64 values; use .tif or .npy"),
        ("a.png", np.stack([GREY] * 2), "2 pages"),
        ("a.jpg", GREY.astype("u2"), "uint16 values"),
        ("a.jpg", np.dstack([RGB, GREY]), "transparency"),
        ("a.jpg", GREY > 99, "two levels"),
        ("a.webp", np.zeros((1, 20_000), "u1"), "more than 16,383"),
        ("a.tif", GREY[0], "1-D signal; use .npy"),
        ("a.doc", GREY, ".doc is not among"),
    ],
)
def test_a_refusal_says_why(tmp_path, name, array, cause):
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        mrf.write_image(tmp_path / name, array)


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(type(failure)), atomic_write(tmp_path / "a") as file:
        file.write(b"new")
        raise failure
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@posix
def test_the_old_file_outlives_a_full_disk_and_a_kill(tmp_path):
    names = ["a.png", "a.tif", "a.npy", "a.pgm", "a.jpg", "a.bmp", "a.webp"]
    for name in names:
        (tmp_path / name).write_bytes(b"old")
    script = """
import os, resource, sys, numpy as np, mrf.images
sys.dont_write_bytecode = True  # under the limit, Python would leave .pyc files cut short
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
for name in sys.argv[1:]:
    try:
        mrf.write_image(name, np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8))
    except OSError as error:
        print(error.filename, flush=True)
with mrf.images.atomic_write("a.png") as file:
    file.write(b"new")
    file.flush()
    os.kill(os.getpid(), 9)
"""
    command = [sys.executable, "-B", "-c", script, *names]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (run.stdout.split(), run.returncode) == (names, -9)
    assert {(tmp_path / name).read_bytes() for name in names} == {b"old"}


@posix
def test_permissions_and_links_outlive_a_write(tmp_path):
    (tmp_path / "a.png").touch(0o600)
    (tmp_path / "link.png").symlink_to("a.png")
    mrf.write_image(tmp_path / "link.png", GREY)
    assert (tmp_path / "link.png").is_symlink()
    assert (tmp_path / "a.png").stat().st_mode & 0o777 == 0o600
    assert np.array_equal(mrf.read_image(tmp_path / "a.png"), GREY)


def stored_as(path):
    """Each page's depth, compression and predictor. The forms expected are those ImageJ reads."""
    with tifffile.TiffFile(path) as tiff:
        return {(page.bitspersample, page.compression.name, page.predictor) for page in tiff.pages}


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(
    ("plane", "bits", "compression"),
    [
        (GREY > 99, 1, "NONE"),
        (GREY, 8, "ADOBE_DEFLATE"),
        (RGB, 8, "ADOBE_DEFLATE"),
        (GREY.astype("u2"), 16, "ADOBE_DEFLATE"),
        (RGB.astype("u2"), 16, "NONE"),
        (GREY.astype("f4"), 32, "ADOBE_DEFLATE"),
    ],
)
def test_tiff_is_stored_as_imagej_reads_it(tmp_path, plane, bits, compression, count):
    array = np.stack([plane] * count) if count > 1 else plane
    mrf.write_image(tmp_path / "a.tif", array)
    assert stored_as(tmp_path / "a.tif") == {(bits, compression, 1)}
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert np.array_equal(tiff.asarray(), array)
        # ImageJ looks at each page's header only if there is compression or an orientation.
        assert ("Orientation" in tiff.pages[0].tags) == (compression == "NONE")
    assert np.array_equal(mrf.read_image(tmp_path / "a.tif"), array)


@pytest.mark.parametrize(
    ("bits", "shape"), [(12, (5, 13, 21)), (10, (13, 21)), (14, (5, 13, 21)), (12, (13, 21, 3))]
)
def test_packed_measurements_keep_their_values_in_sixteen_bits(tmp_path, bits, shape):
    counts = RNG.integers(0, 2**bits, shape, np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", counts, bitspersample=bits)
    mrf.write_image(tmp_path / "b.tif", mrf.read_picture(tmp_path / "a.tif"))
    assert {each[0] for each in stored_as(tmp_path / "b.tif")} == {16}
    assert np.array_equal(tifffile.imread(tmp_path / "b.tif"), counts)
    again = mrf.read_picture(tmp_path / "b.tif")
    assert again.pages[0].bit_depth == bits
    assert np.array_equal(again.array, np.rint(counts * (65535 / (2**bits - 1))))


def test_four_bit_shades_fill_a_byte(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY >> 4, bitspersample=4)
    mrf.write_image(tmp_path / "b.tif", mrf.read_picture(tmp_path / "a.tif"))
    assert np.array_equal(tifffile.imread(tmp_path / "b.tif"), (GREY >> 4) * 17)


def test_another_programs_largest_sample_changes_no_value(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY.astype("u2"), extratags=[(281, "H", 1, 4095, False)])
    assert np.array_equal(mrf.read_image(tmp_path / "a.tif"), GREY)
