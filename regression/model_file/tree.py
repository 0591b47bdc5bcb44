"""A model as a JSON tree and the arrays that the tree points to, following the schema."""

import inspect
import pkgutil
import re
from typing import Any

import numpy as np

from regression.model_file.schema import OPTIONAL, PLAIN, SCHEMA
from regression.pipelines import is_pipeline, pipeline

_KINDS = {record.place: kind for kind, record in SCHEMA.items()}
_KINDS |= {place: kind for kind, place in PLAIN.items()}


def encode(value: Any, arrays: dict[str, Any]) -> Any:
    """A value as JSON. Its arrays are added to `arrays`, under the names that the JSON gives."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # The fit has used this seed, and its draws are stored.
    place = f"{type(value).__module__.removeprefix('regression.')}:{type(value).__name__}"
    if place in _KINDS:
        return _encode_record(_KINDS[place], value, arrays)
    if isinstance(value, list):
        return [encode(each, arrays) for each in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), arrays)}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": _encode_each(value, arrays)}
    if is_pipeline(value):
        return {"pipeline": encode(list(value.steps), arrays)}
    if callable(value):
        raise TypeError(
            "a model whose kernel is a function cannot be saved, because a model file holds no "
            "code; use a named kernel, or store the model with pickle"
        )
    if not hasattr(value, "__array__"):
        name = type(value).__name__
        raise TypeError(f"a model file holds this package's estimators and bases, not a {name}")
    array = np.asarray(value)
    if array.dtype == object:
        return {"names": encode(array.tolist(), arrays)}
    member = f"array{len(arrays)}"
    arrays[member] = array
    return {"array": member}


def _encode_each(values: dict[str, Any], arrays: dict[str, Any]) -> dict[str, Any]:
    return {name: encode(value, arrays) for name, value in values.items()}


def _encode_record(kind: str, value: Any, arrays: dict[str, Any]) -> dict[str, Any]:
    node: dict[str, Any] = {"kind": kind}
    fields = dict(SCHEMA[kind].fields)
    if hasattr(value, "fit"):
        names = sorted(inspect.signature(type(value)).parameters)
        node["options"] = _encode_each({name: getattr(value, name) for name in names}, arrays)
        node |= _scikit_learn_settings(value)
        if not any(hasattr(value, attribute) for attribute in fields.values()):
            fields = {}  # It is not fitted, like the basis among a PartialBasis's options.
        elif OPTIONAL in fields and not hasattr(value, fields[OPTIONAL]):
            del fields[OPTIONAL]
    values = {field: getattr(value, attribute) for field, attribute in fields.items()}
    return node | {"fields": _encode_each(values, arrays)}


def _scikit_learn_settings(model: Any) -> dict[str, Any]:
    """What ``set_output`` and the ``set_*_request`` methods have set, if they were called."""
    settings = {}
    if output := vars(model).get("_sklearn_output_config"):
        settings["output"] = output
    if "_metadata_request" in vars(model):
        routing = model.get_metadata_routing()
        setters = filter(None, (re.fullmatch(r"set_(\w+)_request", name) for name in dir(model)))
        settings["requests"] = {each[1]: getattr(routing, each[1]).requests for each in setters}
    return settings


def decode(node: Any, arrays: dict[str, Any]) -> Any:
    """The inverse of `encode`. It builds only the classes of the schema."""
    match node:
        case list():
            return [decode(each, arrays) for each in node]
        case {"kind": kind}:
            return _with_settings(_build(SCHEMA[kind].place, node, arrays), node)
        case {"array": member}:
            return arrays[member]
        case {"names": names}:
            return np.array(decode(names, arrays), dtype=object)
        case {"tuple": items}:
            return tuple(decode(items, arrays))
        case {"pipeline": steps}:
            return pipeline(decode(steps, arrays))
        case dict():
            return {name: decode(value, arrays) for name, value in node["dict"].items()}
    return node


def decode_plainly(node: dict[str, Any], arrays: dict[str, Any]) -> Any:
    """`decode`, but an additive model is built without scikit-learn's protocol and settings."""
    if (kind := node.get("kind")) not in PLAIN:
        return decode(node, arrays)
    return _build(PLAIN[kind], node, arrays)


def _build(place: str, node: dict[str, Any], arrays: dict[str, Any]) -> Any:
    cls = pkgutil.resolve_name(f"regression.{place}")
    fields, stored = SCHEMA[node["kind"]].fields, node["fields"]
    if stored and fields.keys() - stored.keys() - {OPTIONAL}:
        raise ValueError(f"a {node['kind']} lacks some of its fields")
    values = {fields[field]: decode(value, arrays) for field, value in stored.items()}
    if "options" not in node:
        return cls(**values)
    model = cls(**{name: decode(value, arrays) for name, value in node["options"].items()})
    for attribute, value in values.items():
        setattr(model, attribute, value)
    return model


def _with_settings(model: Any, node: dict[str, Any]) -> Any:
    """The inverse of `_scikit_learn_settings`."""
    if "output" in node:
        model.set_output(**node["output"])
    for method, requests in node.get("requests", {}).items():
        from sklearn import config_context

        with config_context(enable_metadata_routing=True):
            getattr(model, f"set_{method}_request")(**requests)
    return model
