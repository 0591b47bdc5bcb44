"""A GeoTIFF's no-data value is missing data, and its place on the map reaches every output."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner

import mrf
from mrf.cli import main
from mrf.images.frames import read_frames, read_masks

RNG = np.random.default_rng(0)
ROWS, COLUMNS = np.indices((48, 48))
DISC = np.hypot(ROWS - 28, COLUMNS - 28) < 12
HOLE = (ROWS < 16) & (COLUMNS < 16)
NOISY = 70 + 100 * DISC + RNG.normal(0, 12, DISC.shape)
LOWEST = float(np.finfo("f4").min)
PLACE = {
    33550: ("d", 3, (30.0, 30.0, 0.0)),
    33922: ("d", 6, (0.0, 0.0, 0.0, 500_000.0, 4_100_000.0, 0.0)),
    34735: ("H", 12, (1, 1, 0, 2, 1026, 34737, 8, 0, 3072, 0, 1, 32633)),
    34737: ("s", 0, "UTM 33N|"),
}


def geotiff(path, data, no_data=None, more=(), **options):
    tags = [(code, *tag, False) for code, tag in PLACE.items()]
    tags += [(42113, "s", 0, str(no_data), False)] * (no_data is not None)
    tifffile.imwrite(path, data, extratags=[*tags, *more], metadata=None, **options)


def holed(dtype, value):
    data = NOISY.astype(dtype)
    data[HOLE] = value
    return data


def tags_of(path):
    with tifffile.TiffFile(path) as tiff:
        return {tag.code: tag.value for tag in tiff.pages[0].tags}


def is_placed(path):
    return all(tags_of(path).get(code) == tag[2] for code, tag in PLACE.items())


@pytest.fixture
def run(tmp_path, monkeypatch):
    def command(line, status=0):
        result = CliRunner().invoke(main, line.split())
        assert result.exit_code == status, result.output
        assert "warning" not in result.stderr
        return result

    monkeypatch.chdir(tmp_path)
    return command


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("f4", -9999, "-9999"),
        ("f4", -9999.9, "-9999,9"),
        ("f4", LOWEST, repr(LOWEST)),
        ("f4", LOWEST, "-3.40282e+38"),
        ("f4", LOWEST, "-1.7976931348623157e+308"),
        ("f4", np.nan, "nan"),
        ("f4", 0, "0"),
        ("f8", -np.inf, "-inf"),
        ("i2", -32768, "-32768.0"),
        ("u1", 0, "0"),
        ("u8", 2**64 - 1, "18446744073709551615"),
    ],
)
def test_no_data_is_read_as_missing_and_written_back(tmp_path, dtype, value, text):
    data = holed(dtype, value)
    geotiff(tmp_path / "a.tif", data, text)
    found = mrf.read_image(tmp_path / "a.tif")
    assert found.dtype == dtype
    assert np.array_equal(np.isnan(found) if dtype[0] == "f" else found.mask, HOLE)
    assert np.array_equal(found[~HOLE], data[~HOLE])
    mrf.write_image(tmp_path / "b.tif", mrf.read_picture(tmp_path / "a.tif"))
    declared = tags_of(tmp_path / "b.tif")[42113]
    expected = holed(dtype, float(declared) if dtype[0] == "f" else int(declared))
    assert np.array_equal(tifffile.imread(tmp_path / "b.tif"), expected, equal_nan=True)
    assert is_placed(tmp_path / "b.tif")


@pytest.mark.parametrize("text", ["-9999", "0.5", "nan", "255"])
def test_a_value_that_no_pixel_has_leaves_a_plain_array(tmp_path, text):
    geotiff(tmp_path / "a.tif", holed("u1", 0), text)
    assert type(mrf.read_image(tmp_path / "a.tif")) is np.ndarray


def test_a_value_that_is_no_number_is_refused(tmp_path):
    geotiff(tmp_path / "a.tif", holed("u1", 0), "none")
    with pytest.raises(ValueError, match="no-data value that is no number: 'none'"):
        mrf.read_image(tmp_path / "a.tif")


def test_tiles_that_a_sparse_file_leaves_out_are_missing(tmp_path):
    tiles = [np.ones((16, 16), "f4")] * 8 + [None]
    geotiff(tmp_path / "a.tif", iter(tiles), LOWEST, shape=(48, 48), dtype="f4", tile=(16, 16))
    assert np.array_equal(np.isnan(mrf.read_image(tmp_path / "a.tif")), HOLE[::-1, ::-1])


RAMP = np.outer([257, 0, 100], np.arange(256)).astype("u2")


@pytest.mark.parametrize(
    ("dtype", "value", "options"),
    [
        ("f4", -9999, {}),
        ("f4", np.nan, {}),
        ("i2", -9999, {}),
        ("u1", 255, {"photometric": "miniswhite"}),
        ("u1", 0, {"colormap": RAMP // 257 * 257}),
        ("u2", 4095, {"bitspersample": 12}),
    ],
)
def test_denoise_works_round_the_hole_and_keeps_it(run, dtype, value, options):
    data = holed(dtype, value)
    geotiff("a.tif", data, value, **options)
    run("denoise a.tif -o b.tif --probability p.tif --figure f.png --method mean_field")
    restored = tifffile.imread("b.tif")
    assert restored.dtype == dtype
    assert np.array_equal(restored[HOLE], data[HOLE], equal_nan=True)
    assert np.abs(restored - (70 + 100 * DISC))[~HOLE].mean() < 3
    assert is_placed("b.tif") and is_placed("p.tif")
    assert 42113 in tags_of("b.tif") and 42113 not in tags_of("p.tif")


@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_segment_finds_the_object_and_not_the_hole(run, dtype):
    geotiff("a.tif", holed(dtype, -9999), -9999)
    run("segment a.tif -o b.tif --figure f.png --cutout c.png")
    assert np.mean((tifffile.imread("b.tif") == 1) != DISC, where=~HOLE) < 0.01
    assert is_placed("b.tif")


def test_data_never_become_the_no_data_value(run):
    geotiff("a.tif", np.where(HOLE, 0, 2).astype("u1"), 0)
    run("corrupt a.tif -o b.tif --sigma 30")
    assert np.array_equal(tifffile.imread("b.tif") == 0, HOLE)


@pytest.mark.parametrize(("bands", "colour"), [(3, "rgb"), (5, "minisblack")])
def test_bands_stay_in_one_page_each_with_its_own_gaps(run, bands, colour):
    data = np.stack([holed("i2", -9999) + band * ~HOLE for band in range(bands)]).astype("i2")
    data[1, 40] = -9999
    geotiff("a.tif", data, -9999, photometric=colour, planarconfig="separate")
    run("corrupt a.tif -o b.tif --sigma 3")
    with tifffile.TiffFile("b.tif") as tiff:
        (page,) = tiff.pages
        assert np.array_equal(np.moveaxis(page.asarray(), -1, 0) == -9999, data == -9999)


def test_a_volume_keeps_its_gaps(run):
    data = np.stack([holed("i2", -1), NOISY.astype("i2")])
    geotiff("a.tif", data, -1, photometric="minisblack")
    assert np.array_equal(mrf.read_image("a.tif").mask, data == -1)
    run("corrupt a.tif -o b.tif --sigma 3 --volume")
    assert np.array_equal(tifffile.imread("b.tif") == -1, data == -1)


def test_only_tiff_and_npy_hold_gaps(run):
    geotiff("a.tif", holed("u1", 0), 0)
    refusal = run("corrupt a.tif -o b.png --sigma 1", status=1).stderr
    assert "cannot hold missing pixels; use .tif or .npy" in refusal
    run("corrupt a.tif -o b.npy --sigma 1")
    assert np.array_equal(np.isnan(np.load("b.npy")), HOLE)
    picture = mrf.read_picture("a.tif")
    with pytest.raises(ValueError, match="without a no-data value"):
        mrf.write_image("b.tif", replace(picture, pages=(replace(*picture.pages, no_data=None),)))


@pytest.mark.parametrize("suffix", [".png", ".pgm", ".bmp", ".npy"])
def test_a_file_without_gaps_goes_to_any_format(run, suffix):
    geotiff("a.tif", NOISY.astype("u1"), 0)
    run(f"corrupt a.tif -o b{suffix} --flip 0")
    assert np.array_equal(mrf.read_image(f"b{suffix}"), NOISY.astype("u1"))


def test_a_masks_gaps_are_outside_it(tmp_path):
    geotiff(tmp_path / "a.tif", holed("f4", -9999), -9999)
    _, frames = read_frames(tmp_path / "a.tif")
    assert np.array_equal(read_masks(tmp_path / "a.tif", frames)[0], ~HOLE)


def test_the_scale_of_values_is_kept_and_their_statistics_are_not(run):
    scale = '<Item name="SCALE" sample="0" role="scale">0.1</Item>'
    stale = '<Item name="STATISTICS_MEAN" sample="0">90</Item>'
    text = f"<GDALMetadata>{scale}\n  {stale}</GDALMetadata>"
    geotiff("a.tif", NOISY.astype("i2"), more=[(42112, "s", 0, text, False)])
    run("corrupt a.tif -o b.tif --sigma 3")
    assert tags_of("b.tif")[42112] == f"<GDALMetadata>{scale}</GDALMetadata>"


def test_a_map_is_not_turned_away_from_its_coordinates(tmp_path):
    geotiff(tmp_path / "a.tif", NOISY, more=[(274, "H", 1, 3, False)])
    assert np.array_equal(mrf.read_image(tmp_path / "a.tif"), NOISY)
