"""Reading and writing the .npz archive. Its member ``header`` is the model's tree, as JSON."""

import json
import os
import tokenize
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mrf.plumbing.files import atomic_write
from regression.model_file import migrations
from regression.model_file.tree import decode, encode

FORMAT_VERSION = 3
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError, SyntaxError),
    *(ValueError, TypeError, LookupError, AttributeError, tokenize.TokenError),
)
FilePath = str | os.PathLike[str]
T = TypeVar("T")


def save(model: Any, path: FilePath, metadata: dict[str, Any] | None = None) -> None:
    """Write a fitted model to a file, whole or not at all.

    Parameters
    ----------
    model : estimator or Pipeline
        An estimator of this package, or a pipeline of its bases that ends in one.
    path : path-like
        Used as given; by convention it ends in ``.npz``.
    metadata : dict, optional
        Anything that JSON can hold, for `load_metadata` to return.

    Returns
    -------
    None

    Raises
    ------
    TypeError
        If the model holds a class from another package, or a kernel that is a function. A model
        file holds no code. Nothing is written then.

    Examples
    --------
    >>> import pathlib, tempfile, regression
    >>> model = regression.EvidenceRegression().fit([[0], [1], [2]], [0.1, 0.9, 2.1])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.npz")
    ...     regression.save(model, path, {"target": "height"})
    ...     regression.load(path), regression.load_metadata(path)
    (EvidenceRegression(), {'target': 'height'})
    """
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(model)
    write(model, path, metadata or {})


def write(model: Any, path: FilePath, metadata: dict[str, Any]) -> None:
    """`save` for a model that is known to be fitted."""
    arrays: dict[str, Any] = {}
    tree = encode(model, arrays)
    header = json.dumps({"model": tree, "metadata": metadata})
    arrays |= {"format_version": FORMAT_VERSION, "header": np.bytes_(header.encode("ascii"))}
    with atomic_write(path) as file:
        np.savez(file, checksum=_checksum(arrays), **arrays)


def load(path: FilePath) -> Any:
    """Read a model that `save` wrote, in this version or any earlier one.

    Parameters
    ----------
    path : path-like
        The model file. One that is damaged, or from a later version, raises a ``ValueError``.

    Returns
    -------
    estimator or Pipeline
        The fitted model.

    Examples
    --------
    >>> import pathlib, tempfile, regression
    >>> model = regression.EvidenceRegression().fit([[0], [1], [2]], [0.1, 0.9, 2.1])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     regression.save(model, path := pathlib.Path(folder, "model.npz"))
    ...     regression.load(path).predict([[1]]).round(2)
    array([1.03])
    """
    return read(path, lambda tree, arrays, _: decode(tree, arrays))


def load_metadata(path: FilePath) -> dict[str, Any]:
    """Read the metadata that `save` wrote beside a model.

    Parameters
    ----------
    path : path-like
        The model file.

    Returns
    -------
    dict
        The metadata, which is empty if none was given.

    Examples
    --------
    >>> import pathlib, tempfile, regression
    >>> model = regression.EvidenceRegression().fit([[0], [1], [2]], [0.1, 0.9, 2.1])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     regression.save(model, path := pathlib.Path(folder, "model.npz"), {"unit": "cm"})
    ...     regression.load_metadata(path)
    {'unit': 'cm'}
    """
    return read(path, lambda tree, arrays, metadata: metadata)


def read(path: FilePath, build: Callable[[Any, dict[str, Any], dict[str, Any]], T]) -> T:
    """What `build` makes of a file's tree, in the current format, its arrays and its metadata."""
    with Path(path).open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as archive:
                version = int(archive["format_version"])
                if version <= FORMAT_VERSION:
                    arrays = dict(archive)
                    if arrays.pop("checksum") != _checksum(arrays):
                        raise ValueError("the checksum is wrong")
                    header = json.loads(arrays["header"].item())
                    tree = header["model"]
                    if version < 3:
                        tree = migrations.from_attributes(tree)
                    return build(tree, arrays, dict(header["metadata"]))
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged, or is not a regression model file") from error
    raise ValueError(
        f"{path} has model format {version}, newer than the {FORMAT_VERSION} that this version "
        "reads; upgrade mrf-bayes"
    )


def _checksum(arrays: dict[str, Any]) -> int:
    """A CRC-32 over the members' names, types, shapes and values, which ties them together."""
    total = 0
    for name in sorted(arrays):
        array = np.asarray(arrays[name], order="C")
        total = zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode(), total)
        total = zlib.crc32(array.reshape(-1).view(np.uint8).data, total)
    return total
