"""Which files a run reads and which it writes, so that it never destroys one with another."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from mrf.cli.common.terminal import note
from mrf.images import READABLE, WRITABLE, endings, unread
from mrf.plumbing.files import check_writable

FIGURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg")


def images_in(folder: Path) -> list[Path]:
    """The images of a folder, without its hidden files or its subfolders."""
    files = sorted(each for each in folder.iterdir() if each.name[0] != "." and not each.is_dir())
    found = [path for path in files if _is_readable(path)]
    for path in files:
        if path.suffix.lower() in unread.ENDINGS:
            note(f"{path} is left out: {path.suffix} is not among the formats read")
    if not found:
        raise ValueError(f"{folder} holds no image files")
    return found


def _is_readable(path: Path) -> bool:
    return endings.ending(path).lower() in READABLE


def is_folder(where: str, many: bool) -> bool:
    """Whether an output option names a folder, which it must for several inputs."""
    path = Path(where)
    if path.is_dir() or where.endswith(("/", os.sep)) or not path.suffix:
        return True
    if many and (path.exists() or endings.ending(path).lower() in (*WRITABLE, *FIGURES)):
        raise ValueError(f"several inputs need an output folder, and {where} names a file")
    return many


def distinct_stems(paths: Sequence[Path]) -> list[str]:
    """Each file's stem; or where stems clash, one that also tells its folder or its ending."""
    stems = [endings.stem(path) for path in paths]
    for longer in (
        lambda path: f"{endings.stem(path)}_{_kind(path)}",
        lambda path: f"{path.absolute().parent.name}_{endings.stem(path)}",
        lambda path: f"{path.absolute().parent.name}_{endings.stem(path)}_{_kind(path)}",
    ):
        old = Counter(map(_folded, stems))
        new = Counter(_folded(longer(path)) for path in paths) + old
        stems = [
            longer(path) if old[_folded(stem)] > 1 and new[_folded(longer(path))] == 1 else stem
            for path, stem in zip(paths, stems, strict=True)
        ]
    reserved, taken = set(map(_folded, stems)), set()
    for index, stem in enumerate(stems):
        number = 1
        while _folded(stems[index]) in taken or (number > 1 and _folded(stems[index]) in reserved):
            number += 1
            stems[index] = f"{stem}_{number}"
        taken.add(_folded(stems[index]))
    return stems


def _kind(path: Path) -> str:
    return endings.ending(path)[1:].replace(".", "_")


def _folded(name: str) -> str:
    """On Windows and macOS, names that differ in case or in how accents are coded are one."""
    return unicodedata.normalize("NFC", name).casefold()


class Claims:
    """The files that the running command may write: each once, and none that it reads.

    Its arguments and options of the type ``click.Path(exists=True)`` count as read, and so do
    the images in those that are folders.
    """

    def __init__(self, inputs: Iterable[Path] = ()) -> None:
        context = click.get_current_context()
        options = (
            context.params.get(str(each.name))
            for each in context.command.params
            if isinstance(each.type, click.Path) and each.type.exists
        )
        values = (each for own in options for each in (own if isinstance(own, tuple) else [own]))
        given = [Path(each) for each in values if isinstance(each, str | Path)]
        inside = (path for each in given if each.is_dir() for path in each.iterdir())
        read = (*inputs, *given, *(path for path in inside if _is_readable(path)))
        self._read = {_identity(path) for path in read}
        self._written: set[str] = set()

    def claim(self, path: Path) -> Path:
        if _identity(path) in self._read:
            raise ValueError(f"{path} is an input, and is never overwritten; choose another output")
        name = _folded(os.path.realpath(path))
        if name in self._written:
            raise ValueError(f"two outputs would both be written to {path}")
        check_writable(path)
        self._written.add(name)
        return path


def _identity(path: Path) -> object:
    """The same for every name that a file has, links included."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
