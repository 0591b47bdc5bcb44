"""What ``mrf segment`` gathers over its inputs: a row for each object, and one for each image."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mrf
from mrf.checks import Array
from mrf.cli.common.terminal import say
from mrf.images.frames import Frame
from mrf.plumbing.files import atomic_write
from mrf.plumbing.text import printable

if TYPE_CHECKING:
    from mrf.jobs.segment.segmentation import Segmentation

_FORMULA_STARTS = ("=", "+", "-", "@")

Part = tuple[dict[str, Any], dict[str, Array]]
"""Cells that all of an image's objects share, and the columns of `mrf.measure`."""


def measured(
    result: "Segmentation", frame: Frame, spacing: Any, keep: tuple[int, ...], split: bool
) -> Part:
    """In the file's unit, unless the spacing was typed, and its unit is unknown."""
    unit = "" if spacing else (frame.pages[0].unit or "") if frame.spacing else "pixel"
    table = mrf.measure(
        result, spacing=spacing or frame.spacing or 1, classes=keep or None, split=split
    )
    return {"image": "", "page": 1, "unit": unit}, table


def object_counts(part: Part, classes: Iterable[int]) -> dict[str, int]:
    return {str(label): int((part[1]["class"] == label).sum()) for label in classes}


def write_objects(path: Path, parts: list[Part]) -> None:
    """One CSV file. A column that only some images have is empty for the others."""
    names = list(dict.fromkeys(name for shared, own in parts for name in (*shared, *own)))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(names)
    for shared, own in parts:
        count = len(own["object"])
        columns = (
            map(_cell, own[name].tolist()) if name in own else [_cell(shared.get(name, ""))] * count
            for name in names
        )
        writer.writerows(zip(*columns, strict=True))
    with atomic_write(path, parents=True) as file:
        file.write(text.getvalue().encode())


def _cell(value: object) -> str:
    """An apostrophe keeps a spreadsheet from running a file's name as a formula."""
    if isinstance(value, str):
        return "'" * value.lstrip().startswith(_FORMULA_STARTS) + printable(value)
    return f"{value:.8g}" if isinstance(value, float) else str(value)


def print_shares(reports: list[dict[str, Any]]) -> None:
    """A row of class shares for each image, with its counts of objects and its Dice, if any."""
    rows = []
    for report in reports:
        for number, summary in enumerate(report.get("results", [report]), start=1):
            row = {"image": str(report["input"]) + f" page {number}" * ("results" in report)}
            pairs = zip(summary["classes"], summary["shares"], strict=True)
            row |= {f"share {label}": f"{share:.4f}" for label, share in pairs}
            row |= {f"objects {key}": str(n) for key, n in summary.get("object_counts", {}).items()}
            if "score" in summary:
                row["Dice"] = f"{summary['score']['dice']:.3f}"
            rows.append(row)
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([row.get(name, "") for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    say("")
    for first, *others in lines:
        say("  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]))
