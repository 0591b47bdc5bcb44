"""Public sample files of every format, against two other decoders."""

import numpy as np
import pytest
from PIL import Image, ImageOps, ImageSequence

from mrf.images import read_image, read_picture, write_image


@pytest.fixture(scope="module")
def files(shared_data):
    found = sorted((shared_data / "formats").glob("*/*"))
    assert len(found) > 150
    return found


def as_rgba(page):
    values = np.atleast_3d(page.pixels)
    if values.dtype != np.uint8:
        values = (values >> 8 if values.dtype == np.uint16 else values * 255).astype(np.uint8)
    colour = values[..., :3] if page.channels > 2 else values[..., [0, 0, 0]]
    return np.dstack(
        [colour, values[..., -1] if page.has_alpha else np.full_like(colour[..., 0], 255)]
    )


def test_every_page_looks_as_it_does_in_pillow(files):
    for path in files:
        pages = read_picture(path).pages
        with Image.open(path) as image:
            assert len(pages) == getattr(image, "n_frames", 1), path
            for page, frame in zip(pages, ImageSequence.Iterator(image), strict=True):
                frame = ImageOps.exif_transpose(frame)
                if frame.mode.startswith("I"):
                    assert np.array_equal(np.atleast_3d(page.pixels)[..., 0], frame), path
                    continue
                # Pillow misses a transparent colour whose depth is not 8 bits.
                kept = 3 if path.stem in ("tbbn0g04", "tbbn2c16", "tbgn2c16") else 4
                expected = np.asarray(frame.convert("RGBA"))[..., :kept]
                assert np.array_equal(as_rgba(page)[..., :kept], expected), path


def test_sixteen_bit_colour_is_exactly_opencvs(files):
    cv2 = pytest.importorskip("cv2")
    deep = [path for path in files if path.stem.endswith(("c16", "6a16", "16bit_RGB"))]
    assert len(deep) > 10
    for path in deep:
        expected = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        assert expected.dtype == np.uint16
        assert np.array_equal(read_image(path), expected[..., [2, 1, 0, 3][: expected.shape[2]]])


def test_a_copy_keeps_values_depth_size_and_polarity(files, tmp_path):
    for path in files:
        suffix = path.suffix if path.suffix not in (".jpg", ".gif") else ".png"
        for copy in (tmp_path / f"copy{suffix}", tmp_path / "copy.tif"):
            picture = read_picture(path)
            write_image(copy, picture)
            for old, new in zip(picture.pages, read_picture(copy).pages, strict=True):
                assert np.array_equal(old.pixels, new.pixels), path
                # ImageJ reads no TIFF of 2 or 4 bits, so those are stretched to 8.
                depth = 8 if copy.suffix == ".tif" and old.bit_depth in (2, 4) else old.bit_depth
                assert (depth, old.min_is_white) == (new.bit_depth, new.min_is_white), path
                assert new.dpi == (old.dpi and pytest.approx(old.dpi, rel=1e-3)), path
                assert old.icc_profile == new.icc_profile, path
