"""Writing a file whole or not at all."""

import errno
import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_DESCRIPTOR = re.compile(r"/(?:dev|proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d+)")
_MOST_LINKS = 40  # as many as Linux follows


class _CheckedFile(io.BufferedRandom):
    """Hides its descriptor. Given one, Pillow writes to it directly and overlooks a full disk."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


class _Stream(io.FileIO):
    """Refuses to seek. A file opened with ``>>`` would seem to, and still write at its end."""

    def seekable(self) -> bool:
        return False


def check_writable(path: Path) -> None:
    """Raise now unless an ordinary file can be put at this path. Missing folders are no bar."""
    if _is_stream(path):
        raise OSError(errno.EINVAL, "It exists and is not an ordinary file", str(path))
    target = Path(os.path.realpath(path))
    nearest = next(each for each in (target, *target.parents) if each.exists())
    folder = nearest.parent if nearest == target else nearest
    if not folder.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(folder))
    if not (os.access(nearest, os.W_OK) and os.access(folder, os.W_OK)):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))


@contextmanager
def atomic_write(path: str | os.PathLike[str], *, parents: bool = False) -> Iterator[BinaryIO]:
    """Open a hidden file beside ``path``, which takes its place only if the block succeeds.

    A link is followed, and an older file's permissions are kept. A pipe, a device or an open
    descriptor such as ``/dev/stdout`` cannot be replaced, and is written to where it stands.
    With ``parents``, missing folders are made.

    Examples
    --------
    >>> import tempfile
    >>> from mrf.plumbing.files import atomic_write
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with atomic_write(f"{folder}/note.txt") as file:
    ...         file.write(b"whole")
    5
    """
    given = Path(path)
    target = Path(os.path.realpath(given))
    partial = target.parent / f".mrf-{os.urandom(6).hex()}.part"
    try:
        if _is_stream(given):
            with _open_stream(given) as stream:
                yield stream
            return
        check_writable(given)
        if parents:
            target.parent.mkdir(parents=True, exist_ok=True)
        with _CheckedFile(io.FileIO(str(partial), "x+")) as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.raw.fileno())
        partial.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(partial)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _is_stream(path: Path) -> bool:
    return bool(_descriptor(path)) or (path.exists() and not path.is_file())


def _descriptor(path: Path) -> re.Match[str] | None:
    """The open descriptor that a path leads to. Resolving it would give the file behind that."""
    step = path
    for _ in range(_MOST_LINKS):
        step = Path(os.path.realpath(step.parent), step.name)
        if (found := _DESCRIPTOR.fullmatch(str(step))) or not step.is_symlink():
            return found
        step = step.parent / step.readlink()
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), str(path))


def _open_stream(path: Path) -> BinaryIO:
    found = _descriptor(path)
    if found and found["process"] in (None, str(os.getpid())):
        # A copy shares the position that the shell and the commands around ours write at.
        return io.BufferedWriter(_Stream(os.dup(int(found["number"])), "w"))
    return io.BufferedWriter(_Stream(str(path), "a"))
