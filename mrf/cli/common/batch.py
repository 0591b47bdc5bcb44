"""The run over a command's inputs. One bad file is reported, and does not stop the rest."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import click

from mrf.cli.common.paths import Claims, distinct_stems, images_in, is_folder
from mrf.cli.common.task import Task
from mrf.cli.common.terminal import (
    ProgressBar,
    complain,
    in_words,
    note,
    print_json,
    progress_bar,
    say,
)
from mrf.images.frames import read_frames

Work = Callable[[Task], Iterator[Mapping[str, Any]]]
"""Asks the task for its outputs, then fills them a frame at a time, yielding each summary."""
Report = dict[str, Any]

_FRAMES_SHOWN = 3


@dataclass(frozen=True)
class Batch:
    """The options that every ``mrf NAME IN... -o OUT`` has."""

    inputs: tuple[Path, ...]
    output: str
    volume: bool | None
    as_json: bool
    quiet: bool
    is_companion: Callable[[Path], bool] = lambda path: False
    """Whether a file in an input folder only goes with an input, as its truth does."""

    @property
    def paths(self) -> list[Path]:
        return self._files[0]

    @cached_property
    def claims(self) -> Claims:
        return Claims(self.paths)

    def run(self, work: Work, finish: Callable[[list[Report]], None] | None = None) -> None:
        """``finish`` gets the reports of the inputs that were done, if there are any."""
        many = len(self.inputs) > 1 or self.inputs[0].is_dir()
        is_folder(self.output, many)  # refuses one file for several inputs, once for all of them
        paths, reports = self._files
        with progress_bar(self.quiet) as bar:
            for number, (path, stem) in enumerate(zip(paths, distinct_stems(paths), strict=True)):
                bar.prefix = f"{path.name} ({number + 1}/{len(paths)}): " if many else ""
                try:
                    reports.append(self._process(path, stem, many, work, bar))
                except BrokenPipeError:
                    raise
                except Exception as error:
                    bar.clear()
                    reports.append({"input": path, "error": complain(error, path)})
        if finish and (done := [report for report in reports if "error" not in report]):
            finish(done)
        failures = sum("error" in report for report in reports)
        if self.as_json:
            print_json(reports if many else reports[0])
        if failures:
            if len(reports) > 1:
                note(f"{failures} of {len(reports)} inputs failed")
            click.get_current_context().exit(1)

    @cached_property
    def _files(self) -> tuple[list[Path], list[dict[str, Any]]]:
        """Every input file once, and reports of the folders that gave none."""
        found: dict[str, Path] = {}
        reports = []
        for given in self.inputs:
            try:
                for path in images_in(given) if given.is_dir() else [given]:
                    if path == given or not self.is_companion(path):
                        # Not `resolve`, so that links to one file stay apart.
                        found.setdefault(os.path.abspath(path), path)  # noqa: PTH100
            except (OSError, ValueError) as error:
                reports.append({"input": given, "error": complain(error, given)})
        return list(found.values()), reports

    def _process(
        self, path: Path, stem: str, many: bool, work: Work, bar: ProgressBar
    ) -> dict[str, Any]:
        start, prefix, summaries = time.perf_counter(), bar.prefix, list[Mapping[str, Any]]()
        picture, frames = read_frames(path, self.volume)
        task = Task(path, picture, frames, bar, stem, many, self.claims)
        unit = "volume" if frames[0].is_volume else "page"
        steps = work(task)
        for number in range(len(frames)):
            bar.prefix = prefix + (f"{unit} {number + 1}/{len(frames)}: " if frames[1:] else "")
            summaries.append(next(steps))
        bar.prefix, written = prefix, {}
        for number, (name, output) in enumerate(task.outputs.items()):
            bar("writing", number, len(task.outputs))
            if output.write():
                written[name] = output.path
            else:
                bar.clear()
                note(f"{output.path} was not written: this result has no {name}")
        bar.clear()
        report = {
            "input": path,
            **written,
            "pages": len(picture.pages),
            "processed_as": "volume" if frames[0].is_volume else "pages" if frames[1:] else "image",
            "seconds": round(time.perf_counter() - start, 3),
        }
        if not (self.as_json or self.quiet):
            _print_summary(report, list(written.values()), summaries, unit)
        if len(frames) == 1:
            return report | dict(summaries[0])
        return report | agreed(summaries) | {"results": summaries}


def agreed(summaries: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """The text fields that are the same in every summary."""
    return {
        key: value
        for key, value in summaries[0].items()
        if isinstance(value, str) and all(each.get(key) == value for each in summaries)
    }


def _print_summary(
    report: dict[str, Any], written: list[Path], summaries: list[Mapping[str, Any]], unit: str
) -> None:
    count = len(summaries)
    volumes = f"{count} volumes" if count > 1 else "a volume"
    how = {
        "image": "",
        "pages": f"{count} pages, each on its own; ",
        "volume": f"{report['pages']} slices as {volumes}; ",
    }[report["processed_as"]]
    say(f"{report['input']} -> {', '.join(map(str, written))} ({how}{report['seconds']:.2f} s)")
    for number, summary in enumerate(summaries[:_FRAMES_SHOWN]):
        if count > 1:
            say(f"  {unit} {number + 1}")
        for line in in_words(summary):
            say(("    " if count > 1 else "  ") + line)
    if count > _FRAMES_SHOWN:
        say(f"  and {count - _FRAMES_SHOWN} more; --json lists them all")
