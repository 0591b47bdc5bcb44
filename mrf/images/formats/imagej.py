"""ImageJ's description of a TIFF: lines of ``key=value``, which it reads as Java properties."""

import re
from collections.abc import Mapping
from typing import Any

from mrf.images.picture import Picture

# A function's number, its coefficients and its unit, which turn stored values into measurements.
CALIBRATION = ("cf", "c0", "c1", "c2", "c3", "c4", "vunit", "zeroclip")
ORIGIN = ("xorigin", "yorigin", "zorigin", "inverty")


def notes(tiff: Any) -> dict[str, Any]:
    """The description's entries. Older versions of tifffile leave Java's escapes in the text."""

    def unescaped(text: str) -> str:
        return re.sub(r"\\u([0-9A-Fa-f]{4})", lambda found: chr(int(found[1], 16)), text)

    entries = (tiff.imagej_metadata or {}).items()
    return {key: unescaped(each) if isinstance(each, str) else each for key, each in entries}


def description(picture: Picture, images: int, channels: int, calibration: Mapping) -> str:
    """For a picture that is stored as this many TIFF pages, and shown with this many channels."""
    first = picture.pages[0]
    stack = picture.stack or {"T": len(picture.pages)}
    sizes = {"channels": channels, "slices": stack.get("Z", 1), "frames": stack.get("T", 1)}
    entries: dict[str, Any] = {"ImageJ": "1.11a", "images": images}
    entries |= {name: size for name, size in sizes.items() if size > 1}
    entries["hyperstack"] = True
    entries["mode"] = "composite" if channels > 1 and first.colour else "grayscale"
    entries["unit"] = first.unit
    entries["spacing"] = picture.slice_spacing
    if first.unit and sizes["slices"] > 1 and not picture.slice_spacing:
        entries["zunit"] = "pixel"  # or the slices would be taken to lie one unit apart
    if picture.frame_interval:
        entries |= {"finterval": picture.frame_interval, "tunit": picture.time_unit}
    entries |= {**picture.origin, **calibration}
    return "".join(f"{key}={_text(each)}\n" for key, each in entries.items() if each is not None)


def _text(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return re.sub(r"[^ -~]|\\", lambda found: f"\\u{ord(found[0]):04X}", text)
