"""A TIFF's steps in space and time, from its tags and from ImageJ, Micro-Manager and OME."""

import math
from typing import Any, NamedTuple
from xml.etree import ElementTree

from mrf.images.formats import imagej
from mrf.images.picture import METRES

_TAG_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "micron"}


class Step(NamedTuple):
    """From one sample to the next along an axis."""

    size: float
    unit: str | None


class Scales(NamedTuple):
    """The fields of a `Page` and a `Picture` that have these names."""

    pixel_size: tuple[float, float] | None
    unit: str | None
    slice_spacing: float | None
    frame_interval: float | None
    time_unit: str | None


def scales(tiff: Any, header: Any, series: Any) -> Scales:
    """Lengths come in one unit. A later source is the more exact, and overrules an earlier one."""
    steps = _from_tags(header)
    steps |= _from_imagej(imagej.notes(tiff), steps)
    steps |= _from_micromanager(tiff) | _from_ome(tiff, series)
    across = steps.get("X")
    unit = next((steps[axis].unit for axis in "XZ" if axis in steps), None)
    down, deep = (_size_in(unit, steps.get(axis)) for axis in "YZ")
    size = (down, across.size) if across and down else None
    return Scales(size, unit if size else None, deep, *steps.get("T", (None, None)))


def _size_in(unit: str | None, step: Step | None) -> float | None:
    if step is None:
        return None
    if step.unit == unit:
        return step.size
    if unit in METRES and step.unit in METRES:
        return float(f"{step.size * METRES[step.unit] / METRES[unit]:.12g}")
    return None


def _stated(steps: dict[str, tuple[Any, str | None]]) -> dict[str, Step]:
    """Those that are given. Writers put 0 for unknown, and a sign for the direction."""
    found = {}
    for axis, (size, unit) in steps.items():
        try:
            length = abs(float(size))
        except (TypeError, ValueError):
            continue
        if 0 < length < math.inf:
            found[axis] = Step(length, unit)
    return found


def _from_tags(header: Any) -> dict[str, Step]:
    across, down = header.resolution if "XResolution" in header.tags else (0, 0)
    unit = _TAG_UNITS.get(header.resolutionunit)
    if not (across > 0 and down > 0) or (not unit and across == down == 1):
        return {}
    return {"X": Step(1 / across, unit), "Y": Step(1 / down, unit)}


def _from_imagej(notes: dict[str, Any], tagged: dict[str, Step]) -> dict[str, Step]:
    """ImageJ takes the sizes from the tags and the units from here. A size left out is 1."""
    steps = _stated({"T": (notes.get("finterval"), notes.get("tunit", "sec"))})
    unit = notes.get("unit") or (tagged["X"].unit if tagged else None)
    if not (unit or notes.get("spacing")):
        return steps
    for axis, own in (("X", unit), ("Y", notes.get("yunit", unit))):
        step = tagged.get(axis, Step(1.0, None))
        # Tags in cm mean it, as in Micro-Manager's files. Inches are only TIFF's default.
        converted = _size_in(own, step) if step.unit == "cm" else None
        steps[axis] = Step(converted or step.size, own)
    depth = notes.get("spacing", 1 if "unit" in notes and notes.get("slices", 1) > 1 else None)
    return steps | _stated({"Z": (depth, notes.get("zunit", unit))})


def _from_micromanager(tiff: Any) -> dict[str, Step]:
    summary = (tiff.micromanager_metadata or {}).get("Summary", {}) if tiff.is_mmstack else {}
    pixel = (summary.get("PixelSize_um"), "micron")
    depth = (summary.get("z-step_um"), "micron")
    return _stated({"X": pixel, "Y": pixel, "Z": depth, "T": (summary.get("Interval_ms"), "ms")})


def _from_ome(tiff: Any, series: Any) -> dict[str, Step]:
    """Lengths in microns, whatever unit each axis states."""
    stated = _ome_pixels(tiff, series)
    lengths = _stated(
        {
            axis: (stated.get(f"PhysicalSize{axis}"), stated.get(f"PhysicalSize{axis}Unit", "µm"))
            for axis in "XYZ"
        }
    )
    microns = {axis: (_size_in("micron", step), "micron") for axis, step in lengths.items()}
    time = (stated.get("TimeIncrement"), stated.get("TimeIncrementUnit", "s"))
    return lengths | _stated({**microns, "T": time})


def _ome_pixels(tiff: Any, series: Any) -> dict[str, str]:
    """The attributes of the element that describes a series."""
    if series is None or not tiff.is_ome:
        return {}
    try:
        images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image")
    except ElementTree.ParseError:  # the series then came from ImageJ's or Micro-Manager's header
        return {}
    if len(images) == len(tiff.series):
        images = [images[tiff.series.index(series)]]
    elif series.kind == "ome":  # tifffile has left out the images whose planes it did not find
        images = [each for each in images if each.get("Name", "") == series.name]
    pixels = images[0].find("{*}Pixels") if images else None
    return {} if pixels is None else pixels.attrib
