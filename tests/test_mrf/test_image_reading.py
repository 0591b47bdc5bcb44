"""Files written by other libraries read as a viewer shows them; bad ones get one clear line."""

import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import mrf

RNG = np.random.default_rng(0)
SHAPE = RNG.random((13, 21)) < 0.5
GREY = RNG.integers(0, 256, (13, 21), np.uint8)
RGB = RNG.integers(0, 256, (13, 21, 3), np.uint8)
DEEP = RNG.integers(0, 2**16, (13, 21, 3), np.uint16)
STACK = RNG.integers(0, 2**16, (5, 13, 21), np.uint16)


def png(width, height, depth, colour_type, rows):
    def chunk(name, body):
        checksum = struct.pack(">I", zlib.crc32(name + body))
        return struct.pack(">I", len(body)) + name + body + checksum

    header = chunk(b"IHDR", struct.pack(">IIBB3x", width, height, depth, colour_type))
    data = zlib.compress(b"".join(b"\0" + row for row in rows))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", data) + chunk(b"IEND", b"")


def assert_same(found, expected):
    assert found.dtype == expected.dtype
    assert np.array_equal(found, expected)
    assert found.flags.writeable


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".pnm"])
@pytest.mark.parametrize("pixels", [SHAPE, GREY, RGB], ids=["bitmap", "grey", "rgb"])
def test_plain_files(tmp_path, suffix, pixels):
    Image.fromarray(pixels).save(tmp_path / f"a{suffix}")
    assert_same(mrf.read_image(tmp_path / f"a{suffix}"), pixels)


def test_booleans_are_zero_and_one_in_memory(tmp_path):
    Image.fromarray(SHAPE).save(tmp_path / "a.bmp")
    assert mrf.read_image(tmp_path / "a.bmp").view(np.uint8).max() == 1


def test_the_content_decides_and_not_the_name(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.jpg", "PNG")
    assert_same(mrf.read_image(str(tmp_path / "a.jpg")), GREY)


def test_sixteen_bit_colour_stays_sixteen_bit(tmp_path):
    stored = DEEP.astype(">u2")
    (tmp_path / "a.png").write_bytes(png(21, 13, 16, 2, [row.tobytes() for row in stored]))
    (tmp_path / "a.ppm").write_bytes(b"P6 21 # a remark\n13\n65535\n" + stored.tobytes())
    planes = np.moveaxis(DEEP, 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", byteorder=">")
    for path in tmp_path.iterdir():
        assert_same(mrf.read_image(path), DEEP)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"P1\n# remark\n3 2\n101\n0 1 0\n", [[False, True, False], [True, False, True]]),
        (b"P2 2 2 15\n0 5\n10 15", [[0, 85], [170, 255]]),
        (b"P5 2 1 255\n\n#P5 2 1 255\n\x01\x02", [[[10, 35]], [[1, 2]]]),
        (b"P3 1 1 1023 0 341 1023\n", [[[0, 21845, 65535]]]),
        (png(3, 1, 2, 0, [bytes([0b00011100])]), [[0, 85, 255]]),
    ],
)
def test_shallow_depths_fill_their_dtype(tmp_path, content, expected):
    (tmp_path / "a").write_bytes(content)
    assert mrf.read_image(tmp_path / "a").tolist() == expected


@pytest.mark.parametrize("suffix", [".png", ".tif", ".gif", ".bmp"])
def test_a_palette_is_looked_up(tmp_path, suffix):
    image = Image.fromarray(SHAPE.astype(np.uint8))
    image.putpalette([255, 255, 255, 0, 0, 0])
    image.save(tmp_path / f"grey{suffix}")
    assert_same(mrf.read_image(tmp_path / f"grey{suffix}"), ~SHAPE * np.uint8(255))
    image.putpalette([200, 0, 0, 0, 9, 90])
    image.save(tmp_path / f"colour{suffix}")
    (page,) = mrf.read_picture(tmp_path / f"colour{suffix}").pages
    assert np.array_equal(page.pixels, np.where(SHAPE[..., None], [0, 9, 90], [200, 0, 0]))
    assert np.array_equal(page.indices, SHAPE)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(tmp_path / f"a{suffix}", exif=exif, dpi=(100, 200))
    with Image.open(tmp_path / f"a{suffix}") as image:
        expected = np.asarray(ImageOps.exif_transpose(image))
    (page,) = mrf.read_picture(tmp_path / f"a{suffix}").pages
    assert_same(page.pixels, expected)
    if suffix != ".webp":
        assert page.dpi == pytest.approx((200, 100) if orientation > 4 else (100, 200), rel=1e-3)


@pytest.mark.parametrize("pixels", [SHAPE, GREY, STACK[0]], ids=["1", "8", "16"])
def test_min_is_white(tmp_path, pixels):
    tifffile.imwrite(tmp_path / "a.tif", ~pixels, photometric="miniswhite")
    assert_same(mrf.read_image(tmp_path / "a.tif"), pixels)


@pytest.mark.parametrize("compression", ["group3", "group4", "tiff_ccitt", "tiff_lzw", "packbits"])
def test_fax_compressions(tmp_path, compression):
    Image.fromarray(SHAPE).save(tmp_path / "a.tif", compression=compression)
    assert_same(mrf.read_image(tmp_path / "a.tif"), SHAPE)


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        ("CMYK", "a.jpg", {}),
        ("CMYK", "a.tif", {}),
        ("YCbCr", "a.tif", {"compression": "tiff_lzw"}),
        ("YCbCr", "a.tif", {"compression": "jpeg"}),
        ("LAB", "a.tif", {}),
    ],
)
def test_other_colour_spaces_become_rgb(tmp_path, mode, name, options):
    orange = np.full((16, 16, 3), (220, 120, 40), np.uint8)
    Image.fromarray(orange).convert(mode).save(tmp_path / name, **options)
    assert np.abs(mrf.read_image(tmp_path / name) - orange.astype(int)).max() <= 3


def test_premultiplied_alpha_is_undone(tmp_path):
    stored = np.full((2, 2, 4), (10, 20, 51, 51), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", extrasamples=["assocalpha"])
    assert mrf.read_image(tmp_path / "a.tif")[0, 0].tolist() == [50, 100, 255, 51]


@pytest.mark.parametrize("suffix", [".tif", ".gif", ".png", ".webp"])
def test_every_page_is_read(tmp_path, suffix):
    pages = (STACK >> 8).astype(np.uint8)
    first, *rest = map(Image.fromarray, pages)
    first.save(tmp_path / f"a{suffix}", save_all=True, append_images=rest, lossless=True)
    assert_same(mrf.read_image(tmp_path / f"a{suffix}"), pages)


def test_unlike_pages_are_all_kept_and_thumbnails_are_not_pages(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY)
        tiff.write(GREY[::4, ::4], subfiletype=1)
        tiff.write(RGB[:5])
    first, second = mrf.read_image(tmp_path / "a.tif")
    assert_same(first, GREY)
    assert_same(second, RGB[:5])


def test_a_microscopes_stack_has_slices_first_and_channels_last(tmp_path):
    data = np.stack([STACK, STACK // 2], axis=1)
    notes = {"axes": "ZCYX", "spacing": 2000.0, "unit": "micron", "zunit": "nm"}
    tifffile.imwrite(tmp_path / "ij.tif", data, imagej=True, resolution=(4, 2), metadata=notes)
    notes = {"axes": "CZYX", "PhysicalSizeZ": 2, "PhysicalSizeY": 0.5}
    notes |= {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm"}
    tifffile.imwrite(tmp_path / "a.ome.tif", data.swapaxes(0, 1), metadata=notes)
    for path in tmp_path.iterdir():
        picture = mrf.read_picture(path)
        assert_same(picture.array, np.moveaxis(data, 1, -1))
        assert (picture.stack, picture.channel_axis) == ({"Z": 5}, -1)
        assert picture.slice_spacing == pytest.approx(2)
        assert picture.pages[0].pixel_size == pytest.approx((0.5, 0.25))
        assert not picture.pages[0].has_alpha


@pytest.mark.parametrize("options", [{"metadata": {"axes": "ZYX"}}, {"metadata": None}])
def test_a_blank_slice_under_a_palette_is_like_the_others(tmp_path, options):
    indices, table = np.stack([GREY * 0, GREY]), np.zeros((3, 256), np.uint16)
    table[0] = np.arange(256) << 8
    tifffile.imwrite(tmp_path / "a.tif", indices, colormap=table, **options)
    assert_same(mrf.read_image(tmp_path / "a.tif"), indices[..., None] * np.uint8([1, 0, 0]))


def test_an_animation_of_sixteen_bits_stays_sixteen_bit(tmp_path):
    for frames in (STACK, np.stack([DEEP, ~DEEP])):
        (tmp_path / "a.png").write_bytes(imagecodecs.apng_encode(frames))
        assert_same(mrf.read_image(tmp_path / "a.png"), frames)


def test_slices_are_joined_without_a_copy_only_when_in_order():
    picture = mrf.Picture.from_array(STACK)
    assert np.shares_memory(picture.array, STACK)
    assert_same(picture.array, STACK)
    for order in ([4, 3, 2], [0, 2, 4], [1, 1]):
        assert_same(mrf.Picture(tuple(picture.pages[each] for each in order)).array, STACK[order])


def test_a_page_added_after_a_stack_is_not_dropped(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK[:-1], imagej=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(tmp_path / "a.tif", STACK[-1], append="force", metadata=None)
    assert_same(mrf.read_image(tmp_path / "a.tif"), STACK)


def test_a_stack_stored_under_one_header(tmp_path):
    notes = {"axes": "ZYX"}
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, truncate=True, metadata=notes)
    assert_same(mrf.read_image(tmp_path / "a.tif"), STACK)


@pytest.mark.parametrize("shape", [(7,), (4, 5), (1, 5, 6), (4, 5, 3), (2, 4, 5, 3), (2, 3, 5, 6)])
def test_npy_keeps_its_shape(tmp_path, shape):
    values = RNG.normal(size=shape)
    np.save(tmp_path / "a.npy", np.asfortranarray(values.astype(">f8")))
    assert_same(mrf.read_image(tmp_path / "a.npy"), values)


def _pages(path, **options):
    first, *rest = (Image.fromarray(page) for page in (STACK[:3] >> 8).astype(np.uint8))
    first.save(path, save_all=True, append_images=rest, **options)


WRITERS = {
    **{
        f"a{suffix}": Image.fromarray(RGB).save
        for suffix in (".png", ".jpg", ".bmp", ".ppm", ".tif", ".webp")
    },
    "a.npy": lambda path: np.save(path, GREY),
    "g4.tif": lambda path: Image.fromarray(SHAPE).save(path, compression="group4"),
    "colour.tif": lambda path: Image.fromarray(RGB[:2]).save(path, compression="tiff_lzw"),
    "pages.gif": _pages,
    "pages.png": _pages,
    "pages.tif": _pages,
    "lzw.tif": lambda path: _pages(path, compression="tiff_lzw"),
    "shaped.tif": lambda path: tifffile.imwrite(path, STACK),
    "imagej.tif": lambda path: tifffile.imwrite(path, STACK, imagej=True),
    "single.tif": lambda path: tifffile.imwrite(path, STACK, imagej=True, truncate=True),
    "packed.tif": lambda path: tifffile.imwrite(path, STACK, compression="zlib"),
    "a.ome.tif": lambda path: tifffile.imwrite(path, STACK, metadata={"axes": "ZYX"}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_cut_anywhere_is_refused_or_still_whole(tmp_path, name, capfd, caplog, recwarn):
    path = tmp_path / name
    WRITERS[name](path)
    data, whole, refused = path.read_bytes(), mrf.read_image(path), 0
    for length in range(0, len(data), len(data) // 60 + 1):
        path.write_bytes(data[:length])
        try:
            assert np.array_equal(mrf.read_image(path), whole), length
        except ValueError as error:
            assert str(error).startswith(str(path)) and "\n" not in str(error)
            refused += 1
    assert refused > 30
    assert (capfd.readouterr().err, caplog.text, list(recwarn)) == ("", "", [])


def test_files_that_are_no_images(tmp_path):
    (tmp_path / "words.png").write_text("not a picture")
    (tmp_path / "empty.tif").touch()
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.save(tmp_path / "nothing.npy", np.zeros((0, 4)))
    tifffile.imwrite(tmp_path / "complex.tif", np.zeros((4, 4), complex))
    causes = {"words.png": "is not a PNG", "empty.tif": "is empty", "objects.npy": "holds object"}
    for name, cause in (causes | {"nothing.npy": "holds no", "complex.tif": "holds comp"}).items():
        with pytest.raises(ValueError, match=f"{name} {cause}"):
            mrf.read_image(tmp_path / name)
    with pytest.raises(FileNotFoundError, match=r"absent\.png"):
        mrf.read_image(tmp_path / "absent.png")


def retagged(path, **tags):
    tifffile.imwrite(path, GREY, metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for name, value in tags.items():
            tiff.pages[0].tags[name].overwrite(value)


def raw_photograph(path):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(RGB[::4, ::4], subfiletype=1, subifds=1, metadata=None)
        tiff.write(STACK[0], metadata=None)


def bitmap_of_png(path):
    Image.fromarray(RGB).save(path, "BMP")
    data = path.read_bytes()
    path.write_bytes(data[:30] + b"\x05" + data[31:])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("DICOM", lambda _: bytes(128) + b"DICM\x02\0\0\0UL\x04\0"),
        ("12-bit JPEG", lambda _: imagecodecs.jpeg8_encode(STACK[0] >> 4, bitspersample=12)),
        (
            "16-bit lossless JPEG",
            lambda _: imagecodecs.jpeg8_encode(STACK[0], lossless=True, bitspersample=16),
        ),
        ("JPEG-LS", lambda _: imagecodecs.jpegls_encode(GREY)),
        ("JPEG 2000", lambda _: imagecodecs.jpeg2k_encode(GREY)),
        ("JPEG XL", lambda _: imagecodecs.jpegxl_encode(GREY)),
        ("AVIF", lambda _: imagecodecs.avif_encode(RGB)),
        ("QOI", lambda _: imagecodecs.qoi_encode(RGB)),
        ("PDF", lambda path: Image.fromarray(SHAPE).save(path, "PDF")),
        ("PFM", lambda path: Image.fromarray(GREY.astype("f4")).save(path, "PPM")),
        ("JBIG", lambda path: retagged(path, Compression=34661)),
        ("CFA", lambda path: retagged(path, PhotometricInterpretation=32803)),
        ("camera raw", raw_photograph),
        ("BMP compression", bitmap_of_png),
    ],
)
def test_an_intact_file_in_another_format_is_named(tmp_path, name, content):
    path = tmp_path / "a"
    if data := content(path):
        path.write_bytes(data)
    with pytest.raises(ValueError, match=rf"^\S+ is [\w ]+ that is not read \(.*{name}"):
        mrf.read_image(path)


def test_a_lost_tag_is_noticed_whatever_the_caller_logs(tmp_path, caplog):
    Image.fromarray(RGB).save(tmp_path / "a.tif", dpi=(300, 300))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        pointer = tiff.pages[0].tags["XResolution"].offset + 8
    data = (tmp_path / "a.tif").read_bytes()
    (tmp_path / "a.tif").write_bytes(data[:pointer] + b"\xff\xff\xff\0" + data[pointer + 4 :])
    with caplog.at_level("CRITICAL", "tifffile"), pytest.raises(ValueError, match="damaged"):
        mrf.read_image(tmp_path / "a.tif")


def test_a_cameras_preview_is_no_page(tmp_path):
    Image.fromarray(RGB).save(
        tmp_path / "a.jpg", "MPO", save_all=True, append_images=[Image.fromarray(RGB[:4])]
    )
    assert mrf.read_image(tmp_path / "a.jpg").shape == RGB.shape


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_past_the_limit_a_file_is_refused_before_allocating(tmp_path):
    side = 60_000
    (tmp_path / "a.png").write_bytes(png(side, side, 8, 0, [bytes(side)]))
    (tmp_path / "a.pgm").write_bytes(b"P5 %d %d 255\n" % (side, side))
    (tmp_path / "a.gif").write_bytes(
        b"GIF89a" + struct.pack("<2H3xc4H3x", side, side, b",", 0, 0, side, side) + b";"
    )
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (side, side)}
        np.lib.format.write_array_header_1_0(file, header)
    Image.fromarray(GREY).save(tmp_path / "a.jpg")
    small = (tmp_path / "a.jpg").read_bytes()
    (tmp_path / "a.jpg").write_bytes(small.replace(b"\0\x0d\0\x15", side.to_bytes(2) * 2, 1))
    tile = zlib.compress(bytes(4096**2))
    options = {"shape": (4096, 4096), "dtype": "u1", "tile": (4096, 4096), "compression": "zlib"}
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for _ in range(70):
            tiff.write(iter([tile]), metadata=None, **options)
    script = """
import os, pathlib, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import mrf
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        mrf.read_image(path)
    except ValueError as error:
        print(error)
"""
    run = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert run.stdout.count("pixels, and the limit is 1,073,741,824") == 6, run.stdout + run.stderr


def test_a_200_megapixel_scan_reads_and_pillows_own_limit_is_left_alone(tmp_path, recwarn):
    limit = Image.MAX_IMAGE_PIXELS
    (tmp_path / "a.png").write_bytes(png(16_000, 12_500, 1, 0, [b"\xf0" * 2000] * 12_500))
    assert np.count_nonzero(mrf.read_image(tmp_path / "a.png")) == 100_000_000
    assert (Image.MAX_IMAGE_PIXELS, list(recwarn)) == (limit, [])
