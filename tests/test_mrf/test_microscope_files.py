"""Axes, sizes, times and calibrations, as ImageJ, OME and Micro-Manager state them."""

import json
import struct

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner

import mrf
from mrf.cli import main
from mrf.images.picture import METRES

RNG = np.random.default_rng(0)
DATA = RNG.integers(0, 4096, (3, 2, 6, 7), np.uint16)  # slices, channels, rows, columns
SHOWN = np.moveaxis(DATA, 1, -1)


def imagej(path, lines, resolution=(5, 5), unit="NONE", data=DATA[:, 0]):
    text = f"ImageJ=1.54f\nimages={len(data)}\n" + lines.replace(" ", "\n") + "\n"
    options = {"resolution": resolution, "resolutionunit": unit, "photometric": "minisblack"}
    tifffile.imwrite(path, data, description=text, metadata=None, **options)


def microns(picture):
    page = picture.pages[0]
    sizes = (picture.slice_spacing, *page.pixel_size)
    return [size and pytest.approx(size * METRES[page.unit] * 1e6) for size in sizes]


@pytest.mark.parametrize(
    ("lines", "resolution", "unit", "expected"),
    [
        ("unit=micron", (5, 4), "NONE", [1, 0.25, 0.2]),
        (r"unit=\u00B5m spacing=-3", (5, 5), "NONE", [3, 0.2, 0.2]),
        (r"unit=\u03BCm zunit=nm", (5, 5), "NONE", [0.001, 0.2, 0.2]),
        ("unit=nm zunit=um", (0.01, 0.01), "NONE", [1, 0.1, 0.1]),
        ("unit=mm yunit=micron zunit=cm spacing=2", (100, 0.5), "NONE", [20_000, 2, 10]),
        ("unit=um spacing=0.5", (40_000, 20_000), "CENTIMETER", [0.5, 0.5, 0.25]),
        ("unit=cm spacing=0.5", (10, 10), "CENTIMETER", [5000, 1000, 1000]),
        ("unit=um spacing=0.5", (5, 5), "INCH", [0.5, 0.2, 0.2]),
        ("unit=um spacing=2", (1, 1), "NONE", [2, 1, 1]),
        ("unit=um zunit=pixel", (5, 5), "NONE", [None, 0.2, 0.2]),
    ],
)
def test_each_of_imagejs_axes_has_its_own_unit(tmp_path, lines, resolution, unit, expected):
    imagej(tmp_path / "a.tif", f"slices=3 {lines}", resolution, unit)
    picture = mrf.read_picture(tmp_path / "a.tif")
    assert microns(picture) == expected
    mrf.write_image(tmp_path / "b.tif", picture)
    assert microns(mrf.read_picture(tmp_path / "b.tif")) == expected


def test_an_uncalibrated_stack_has_no_size(tmp_path):
    imagej(tmp_path / "a.tif", "slices=3", (1, 1))
    picture = mrf.read_picture(tmp_path / "a.tif")
    assert (picture.slice_spacing, picture.pages[0].pixel_size) == (None, None)


def test_values_keep_their_calibration_and_other_outputs_only_their_times(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    place = {"finterval": 2.5, "tunit": "min", "xorigin": 3.5}
    values = {"cf": 0, "c0": -1024.0, "c1": 0.5, "vunit": "HU"}
    lines = " ".join(f"{key}={value}" for key, value in (place | values).items())
    imagej("a.tif", f"frames=2 {lines}", data=np.stack([np.tri(24, dtype="u2") * 900] * 2))
    line = "denoise a.tif -o b.tif --probability p.tif --method mean_field"
    assert CliRunner().invoke(main, line.split()).exit_code == 0
    with tifffile.TiffFile("b.tif") as restored, tifffile.TiffFile("p.tif") as derived:
        assert (place | values).items() <= restored.imagej_metadata.items()
        assert place.items() <= derived.imagej_metadata.items()
        assert not values.keys() & derived.imagej_metadata.keys()


def test_a_single_plane_keeps_its_calibration(tmp_path):
    imagej(tmp_path / "a.tif", "cf=0 c0=-32768.0 c1=1.0 vunit=Gray", (1, 1), data=DATA[:1, 0])
    mrf.write_image(tmp_path / "b.tif", mrf.read_picture(tmp_path / "a.tif"))
    with tifffile.TiffFile(tmp_path / "b.tif") as tiff:
        assert tiff.imagej_metadata["c0"] == -32768


OME = {"axes": "ZCYX", "PhysicalSizeX": 0.2, "PhysicalSizeY": 300, "PhysicalSizeYUnit": "nm"}
OME |= {"PhysicalSizeZ": 0.002, "PhysicalSizeZUnit": "mm"}


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("preview", [{"metadata": {"Name": "thumbnail"}}, {"subfiletype": 1}])
def test_an_ome_files_previews_are_left_out(tmp_path, preview, first):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        parts = [(DATA, {"metadata": dict(OME)}), (np.zeros((2, 3), "u1"), preview)]
        for data, options in parts[::-1] if first else parts:
            tiff.write(data, **options)
    picture = mrf.read_picture(tmp_path / "a.ome.tif")
    assert np.array_equal(picture.array, SHOWN)
    assert (picture.stack, microns(picture)) == ({"Z": 3}, [2, 0.3, 0.2])


def test_a_second_image_is_no_preview_for_being_small(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(DATA, metadata=dict(OME))
        tiff.write(DATA[0, 0, :3], metadata={"PhysicalSizeX": 4, "PhysicalSizeY": 5})
    pages = mrf.read_picture(tmp_path / "a.ome.tif").pages
    assert [page.pixel_size for page in pages] == [(0.3, 0.2)] * 6 + [(5, 4)]


def test_omes_time_step_reaches_imagej(tmp_path):
    notes = {"axes": "TCYX", "TimeIncrement": 40, "TimeIncrementUnit": "ms"}
    tifffile.imwrite(tmp_path / "a.ome.tif", DATA, metadata=notes)
    mrf.write_image(tmp_path / "b.tif", mrf.read_picture(tmp_path / "a.ome.tif"))
    with tifffile.TiffFile(tmp_path / "b.tif") as tiff:
        assert {"frames": 3, "finterval": 40, "tunit": "ms"}.items() <= tiff.imagej_metadata.items()


def test_an_ome_set_of_several_files_is_one_stack(tmp_path):
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1"><UUID FileName="{z}.tif">{z}</UUID>'
        "</TiffData>"
        for z in range(3)
    )
    pixels = 'DimensionOrder="XYZCT" Type="uint16" SizeX="7" SizeY="6" SizeZ="3" SizeC="1"'
    pixels += ' SizeT="1" PhysicalSizeX="2" PhysicalSizeY="2"'
    for z in range(3):
        xml = f'<?xml version="1.0"?><OME UUID="{z}"><Image><Pixels {pixels}>{planes}</Pixels>'
        xml += "</Image></OME>"
        tifffile.imwrite(tmp_path / f"{z}.tif", DATA[z, 0], description=xml, metadata=None)
    picture = mrf.read_picture(tmp_path / "1.tif")
    assert np.array_equal(picture.array, DATA[:, 0])
    assert microns(picture) == [None, 2, 2]


def micromanager(path, planes, position=0, positions=1):
    """A stack by Micro-Manager's file format, from planes keyed by channel and slice."""
    summary = {"MicroManagerVersion": "2.0", "Frames": 1, "Slices": 3, "Channels": 2}
    summary |= {"Positions": positions, "PixelSize_um": 0.25, "z-step_um": -1.5, "Prefix": "a"}
    text = json.dumps(summary | {"Interval_ms": 500}).encode().ljust(400)
    body, index = b"", b""
    start, note = 40 + len(text), b'{"Camera": "x"}\0'
    for number, ((channel, depth), plane) in enumerate(planes.items()):
        at = start + len(body)
        data, end = at + 162, at + 162 + plane.nbytes  # 13 tags come before the pixels
        tags = {256: 7, 257: 6, 258: 16, 259: 1, 262: 1, 273: data, 274: 1, 277: 1, 278: 6}
        tags |= {279: plane.nbytes, 284: 1, 296: 1}
        body += struct.pack("<H", 13)
        body += b"".join(struct.pack("<HHII", code, 4, 1, value) for code, value in tags.items())
        body += struct.pack("<HHII", 51123, 2, len(note), end)
        body += struct.pack("<I", 0 if number == len(planes) - 1 else end + len(note))
        body += plane.tobytes() + note
        index += struct.pack("<5I", channel, depth, 0, position, at)
    marks = (54773648, start + len(body), 483765892, 0, 99384722, 0, 2355492, len(text))
    head = b"II*\0" + struct.pack("<9I", start, *marks)
    path.write_bytes(head + text + body + struct.pack("<2I", 3453623, len(planes)) + index)


def test_each_of_micromanagers_positions_is_its_own_stack(tmp_path):
    for position in range(2):
        planes = {(c, z): DATA[z, c] + position for c in range(2) for z in range(3)}
        micromanager(tmp_path / f"a_MMStack_Pos{position}.ome.tif", planes, position, 2)
    for position in range(2):
        picture = mrf.read_picture(tmp_path / f"a_MMStack_Pos{position}.ome.tif")
        assert np.array_equal(picture.array, SHOWN + position)
        assert (picture.stack, microns(picture)) == ({"Z": 3}, [1.5, 0.25, 0.25])
        assert (picture.frame_interval, picture.time_unit) == (500, "ms")


def test_a_stopped_acquisition_gives_the_planes_that_it_has(tmp_path):
    planes = {(c, z): DATA[z, c] for z in range(3) for c in range(2) if (c, z) != (1, 2)}
    micromanager(tmp_path / "a.tif", planes)
    assert np.array_equal(mrf.read_image(tmp_path / "a.tif"), list(planes.values()))


def test_metamorphs_planes_under_one_header_are_all_read(tmp_path):
    # For each plane: the distance to the next as a fraction, and two Julian dates and times.
    planes = struct.pack("<6I", 1, 2, 2_460_000, 0, 2_460_000, 0) * 3
    tags = [(33628, 4, 2, (0, 0), True), (33629, 1, len(planes), planes, True)]
    path = tmp_path / "a.stk"
    tifffile.imwrite(path, DATA[0, 0], extratags=tags, metadata=None, byteorder="<")
    data = path.read_bytes() + DATA[1:, 0].tobytes()
    data = data.replace(struct.pack("<HHI", 33628, 4, 2), struct.pack("<HHI", 33628, 4, 1))
    data = data.replace(struct.pack("<HHI", 33629, 1, 72), struct.pack("<HHI", 33629, 5, 3))
    path.write_bytes(data)
    assert np.array_equal(mrf.read_image(path), DATA[:, 0])
