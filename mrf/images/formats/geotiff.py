"""The tags that place a TIFF on the map, and GDAL's tags on what its values mean."""

import re
from typing import Any

from mrf.images.missing import representable
from mrf.images.picture import Page, Tag, UnreadableError

# Pixel scale, tie points, transformation, the three tags of keys, and rational polynomials.
_GEOREFERENCE = {33550: "d", 33922: "d", 34264: "d", 34735: "H", 34736: "d", 34737: "s", 50844: "d"}
_GDAL_METADATA, _GDAL_NODATA = 42112, 42113
_STATISTICS = re.compile(rb'\s*<Item name="STATISTICS_[^>]*>[^<]*</Item>')


def georeference(header: Any) -> tuple[Tag, ...]:
    return tuple(
        _copied(header, code, kind) for code, kind in _GEOREFERENCE.items() if code in header.tags
    )


def gdal_metadata(header: Any) -> bytes | None:
    """The bands' scale, offset, unit and names, without the statistics of the old values."""
    if _GDAL_METADATA not in header.tags:
        return None
    return _STATISTICS.sub(b"", _text(header, _GDAL_METADATA))


def no_data(header: Any) -> float | None:
    if _GDAL_NODATA not in header.tags:
        return None
    text = str(header.tags[_GDAL_NODATA].value).strip()
    try:
        # A float would round a 64-bit integer. Some writers use their locale's decimal comma.
        value = int(text) if re.fullmatch(r"-?\d{1,20}", text) else float(text.replace(",", "."))
    except ValueError:
        raise UnreadableError(f"declares a no-data value that is no number: {text!r}") from None
    return representable(value, header.dtype)


def tags(page: Page) -> list[Tag]:
    """What to write for a page, in the form of tifffile's ``extratags``."""
    found = list(page.georeference)
    if page.gdal_metadata:
        found.append((_GDAL_METADATA, "s", 0, page.gdal_metadata))
    if page.no_data is not None:
        found.append((_GDAL_NODATA, "s", 0, str(page.no_data)))
    return found


def _copied(header: Any, code: int, kind: str) -> Tag:
    if kind == "s":
        return code, kind, 0, _text(header, code)
    return code, kind, header.tags[code].count, header.tags[code].value


def _text(header: Any, code: int) -> bytes:
    """As it is stored. tifffile strips and decodes text, and the keys point into it by position."""
    tag, file = header.tags[code], header.parent.filehandle
    file.seek(tag.valueoffset)
    return file.read(tag.count)
