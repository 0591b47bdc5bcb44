"""Run benchmark topics, print their tables and, on request, write them into the manual."""

import importlib
import inspect
import os
import pkgutil
import platform
import re
from importlib.metadata import version
from pathlib import Path

import click

from benchmarks.harness import ROOT, Row, python

TOPICS = [
    module.name
    for module in pkgutil.iter_modules([str(ROOT / "benchmarks")])
    if not module.ispkg and "\ndef rows(" in (ROOT / "benchmarks" / f"{module.name}.py").read_text()
]


def hardware() -> str:
    import cpuinfo

    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scipy"))
    processor = cpuinfo.get_cpu_info()["brand_raw"]
    return f"{processor}, {os.cpu_count()} cores; Python {platform.python_version()}, {libraries}."


def table(rows: list[Row]) -> str:
    """Markdown, without the columns that no row fills."""
    used = [index for index in range(len(Row._fields)) if any(row[index] for row in rows)]
    lines = [Row._fields, ["---"] * len(Row._fields), *rows] if rows else []
    return "\n".join(f"| {' | '.join(line[index] for index in used)} |" for line in lines)


def print_section(topic: str, data: Path | None) -> None:
    module = importlib.import_module(f"benchmarks.{topic}")
    click.echo(f"## {topic}\n\n{inspect.getdoc(module)}\n")
    click.echo(table(list(module.rows(data))))
    click.echo(f"\nMeasured on {hardware()}")


def page_of(topic: str) -> Path:
    """A topic's name says whether it holds times, scores or ablations."""
    endings = {"_ablations": "ablations", "_accuracy": "accuracy"}
    name = next((page for ending, page in endings.items() if topic.endswith(ending)), "benchmarks")
    return ROOT / "docs" / f"{name}.md"


def write_section(topic: str, section: str) -> None:
    page = page_of(topic)
    head, *old = re.split(r"(?m)^(?=## )", page.read_text(encoding="utf-8"))
    sections = {text.split()[1]: text for text in old} | {topic: section}
    ordered = [head, *(sections[name] for name in sorted(sections))]
    page.write_text("\n\n".join(text.strip() for text in ordered) + "\n", encoding="utf-8")


@click.command()
@click.argument("topics", nargs=-1, type=click.Choice(TOPICS))
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="Reference sets.")
@click.option("--write", is_flag=True, help="Replace these topics in the manual.")
def main(topics: tuple[str, ...], data: Path | None, write: bool) -> None:
    """Measure TOPICS, or every topic that this machine can run."""
    for topic in topics or TOPICS:
        if not write:
            print_section(topic, data)
            continue
        # A process a topic, so that one topic's threads and memory cannot slow the next.
        options = ["--data", str(data.resolve())] if data else []
        section = python("-m", "benchmarks", topic, *options, PYTHONUTF8="1")
        click.echo(section)
        if section.count("\n| ") > 2:  # a topic with no rows here keeps its old table
            write_section(topic, section)


if __name__ == "__main__":
    main()
