"""Writing a file whole or not at all."""

import errno
import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


class _CheckedFile(io.BufferedRandom):
    """Hides its descriptor. Given one, Pillow writes to it directly and overlooks a full disk."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


def check_writable(path: Path) -> None:
    """Raise now the error that writing to a path would raise later. Missing folders are no bar."""
    nearest = next(each for each in (path.resolve(), *path.resolve().parents) if each.exists())
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "It exists and is not an ordinary file", str(path))
    folder = nearest.parent if path.exists() else nearest
    if not folder.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(folder))
    if not (os.access(nearest, os.W_OK) and os.access(folder, os.W_OK)):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a hidden file beside ``path``, which takes its place only if the block succeeds.

    Examples
    --------
    >>> import tempfile
    >>> from mrf.images import atomic_write
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with atomic_write(f"{folder}/note.txt") as file:
    ...         file.write(b"whole")
    5
    """
    check_writable(Path(path))
    target = Path(path).resolve()  # a link keeps pointing at the file
    partial = target.with_name(f".mrf-{os.urandom(6).hex()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _CheckedFile(io.FileIO(partial, "x+")) as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.raw.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
