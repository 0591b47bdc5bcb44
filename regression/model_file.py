"""The model file: a NumPy .npz archive with a format version and no pickle.

Its member ``header`` is JSON that describes the model as a tree and points to the other members,
which are plain arrays. Loading builds only the classes that are listed here.
"""

import dataclasses
import functools
import json
import os
import re
import tokenize
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import check_is_fitted

from mrf.plumbing.files import atomic_write
from regression import basis
from regression.estimators.conjugate import ConjugateRegression
from regression.estimators.dual import DualRegression, GaussianProcessRegression
from regression.estimators.evidence import EMRegression, EvidenceRegression
from regression.estimators.hierarchical import GibbsRegression, VariationalRegression
from regression.estimators.relevance import KernelFeatures, RelevanceVectorRegression
from regression.estimators.sparse import ARDRegression
from regression.kernels import Kernel
from regression.kernels.axes import KernelAxes
from regression.kernels.rows import Rows
from regression.pipelines import PartialBasis, is_pipeline, pipeline
from regression.posterior.mixture import Mixture
from regression.reduction.axes import Axes
from regression.reduction.spectrum import Spectrum
from regression.reduction.summary import Summary

FORMAT_VERSION = 2
#: What classes have stored since format 1, with the values that give such a file its old answers.
_ADDED: dict[str, dict[str, Any]] = {
    "FourierBasis": {"_rounded": False},
    "RelevanceVectorRegression": {"_sample": None},
}
#: What these store is the format. The tests hold a file of each, and fail if any of it changes.
CLASSES: dict[str, Any] = {
    each.__name__: each
    for each in (
        *(ConjugateRegression, EvidenceRegression, EMRegression),
        *(VariationalRegression, GibbsRegression, ARDRegression),
        *(DualRegression, GaussianProcessRegression, RelevanceVectorRegression),
        *(basis.PolynomialBasis, basis.GaussianBasis, basis.SigmoidBasis, basis.FourierBasis),
        PartialBasis,
        *(Summary, Spectrum, Axes, Mixture, Kernel, Rows, KernelAxes, KernelFeatures),
    )
}
_REQUESTS = "_requests"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError, SyntaxError),
    *(ValueError, TypeError, LookupError, AttributeError, tokenize.TokenError),
)
FilePath = str | os.PathLike[str]
T = TypeVar("T")


def save(model: BaseEstimator, path: FilePath, metadata: dict[str, Any] | None = None) -> None:
    """Write a fitted model to a file, whole or not at all.

    Parameters
    ----------
    model : estimator or Pipeline
        An estimator of this package, or a pipeline of its bases that ends in one.
    path : path-like
        Used as given; by convention it ends in ``.npz``.
    metadata : dict, optional
        Anything that JSON can hold, for `load_metadata` to return.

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
    arrays: dict[str, Any] = {}
    tree = _encode(model, arrays)
    check_is_fitted(model)
    header = json.dumps({"model": tree, "metadata": metadata or {}})
    arrays |= {"format_version": FORMAT_VERSION, "header": np.bytes_(header.encode("ascii"))}
    with atomic_write(path) as file:
        np.savez(file, checksum=_checksum(arrays), **arrays)


def load(path: FilePath) -> Any:
    """Read the model that `save` wrote. A damaged or newer file raises a ValueError."""
    return _read(path, lambda header, arrays: _decode(header["model"], arrays))


def load_metadata(path: FilePath) -> dict[str, Any]:
    """Read the metadata that `save` wrote beside a model."""
    return _read(path, lambda header, _: dict(header["metadata"]))


def _read(path: FilePath, build: Callable[[Any, Any], T]) -> T:
    with Path(path).open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as archive:
                version = int(archive["format_version"])
                if version <= FORMAT_VERSION:
                    arrays = dict(archive)
                    if arrays.pop("checksum") != _checksum(arrays):
                        raise ValueError("the checksum is wrong")
                    return build(json.loads(arrays["header"].item()), arrays)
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


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    """A value as JSON, in which each object has one key that says what it holds."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # a seed that has been used up; the draws themselves are kept
    if isinstance(value, list):
        return [_encode(each, arrays) for each in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": {key: _encode(each, arrays) for key, each in value.items()}}
    if is_pipeline(value):
        return {"pipeline": _encode(list(value.steps), arrays)}
    name = type(value).__name__
    if CLASSES.get(name) is type(value):
        state = {
            key: each
            for key, each in vars(value).items()
            if not isinstance(getattr(type(value), key, None), functools.cached_property)
        }
        return {name: {key: _encode(each, arrays) for key, each in _plain(value, state).items()}}
    if not hasattr(value, "__array__"):
        raise TypeError(f"a model file holds this package's estimators and bases, not a {name}")
    array = np.asarray(value)
    if array.dtype == object:
        return {"names": _encode(array.tolist(), arrays)}
    key = f"array{len(arrays)}"
    arrays[key] = array
    return {"array": key}


def _plain(model: Any, state: dict[str, Any]) -> dict[str, Any]:
    """A state in which what `set_fit_request` and its kin have set is a dict under _REQUESTS."""
    plain = {key: each for key, each in state.items() if not isinstance(each, MetadataRequest)}
    if len(plain) < len(state):
        routing = model.get_metadata_routing()
        setters = (re.fullmatch(r"set_(\w+)_request", name) for name in dir(model))
        plain[_REQUESTS] = {each[1]: getattr(routing, each[1]).requests for each in setters if each}
    return plain


def _decode(node: Any, arrays: Any) -> Any:
    if isinstance(node, list):
        return [_decode(each, arrays) for each in node]
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    if kind == "array":
        return arrays[content]
    if kind == "names":
        return np.array(content, dtype=object)
    if kind in ("tuple", "pipeline"):
        return (tuple if kind == "tuple" else pipeline)(_decode(content, arrays))
    state = {key: _decode(each, arrays) for key, each in content.items()}
    if kind == "dict":
        return state
    if dataclasses.is_dataclass(built := CLASSES[kind]):
        return CLASSES[kind](**state)
    model = built()
    with config_context(enable_metadata_routing=True):
        for method, requests in state.pop(_REQUESTS, {}).items():
            getattr(model, f"set_{method}_request")(**requests)
    vars(model).update(_ADDED.get(kind, {}) | state)
    return model
