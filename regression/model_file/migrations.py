"""Trees of formats 1 and 2, rewritten in the current format.

Those formats stored an object as ``{"Class": {attribute: value}}``, with whatever attributes it
had. The names in this file are the attributes of those releases, and must never change.
"""

from typing import Any

_RECORDS = {"Summary", "Spectrum", "Axes", "Mixture", "Kernel", "Rows"}
_RECORDS |= {"KernelAxes", "KernelFeatures"}
#: Any other attribute gives its name, without the underscores around it, to its field.
_RENAMED = {
    "_centres": "unit_centres",
    "_spread": "widths",
    "level": "target_mean",
    "level_variance": "target_mean_variance",
    "roots": "root_weights",
}
#: These are now computed from other fields.
_DERIVED = {"centres_", "relevance_vectors_", "length_scale_"}
_NO_DUPLICATES = {"copies": 0.0, "replicates": 0.0, "suspect_rows": 0.0}
#: Fields that a file may be too old to have, with the values that give it its original answers.
_ADDED: dict[str, dict[str, Any]] = {
    "FourierBasis": {"rounded": False},
    "GaussianProcessRegression": {"extrapolation": None},
    "RelevanceVectorRegression": {"sample": None, "extrapolation": None},
    "Summary": {"duplicates": {"kind": "Duplicates", "fields": _NO_DUPLICATES}},
}


def from_attributes(node: Any) -> Any:
    """A tree of format 1 or 2 as one of format 3. The arrays stay as they are."""
    if isinstance(node, list):
        return [from_attributes(each) for each in node]
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    if kind in ("array", "names", "tuple", "pipeline"):
        return {kind: from_attributes(content)}
    state = {name: from_attributes(value) for name, value in content.items()}
    return {kind: state} if kind == "dict" else _record(kind, state)


def _record(kind: str, state: dict[str, Any]) -> dict[str, Any]:
    node: dict[str, Any] = {"kind": kind}
    if output := state.pop("_sklearn_output_config", None):
        node["output"] = output["dict"]
    if kind not in _RECORDS:
        options = [name for name in state if name == name.strip("_")]
        node["options"] = {name: state.pop(name) for name in options}
    fields = {
        _RENAMED.get(name, name.strip("_")): value
        for name, value in state.items()
        if name not in _DERIVED
    }
    if fields:
        fields = _ADDED.get(kind, {}) | fields
    if "regularization" in fields:  # The dual form's rows were neither sorted nor merged.
        fields["row_coef"] = fields["dual_coef"]
    return node | {"fields": fields}
