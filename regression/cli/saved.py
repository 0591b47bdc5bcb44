"""A model file, with the table's columns, ranges and notation kept in its metadata."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from regression.model_file import archive
from regression.model_file.tree import decode_plainly
from regression.tables.design import Column, Design
from regression.tables.reader import Notation
from regression.tables.views import design_of, is_additive

if TYPE_CHECKING:
    from regression.cli.fitted import Fitted


class SavedModel(NamedTuple):
    model: Any
    design: Design | None  # None for a model fitted in Python to an array without names
    target: str = ""
    sigma: str | None = None
    notation: Notation = Notation()
    ranges: list[list[float]] | None = None  # each column's least value, and each one's greatest


def save_model(fitted: "Fitted", path: Path) -> None:
    data = fitted.data
    table: dict[str, Any] = {
        "target": data.target,
        "sigma": data.sigma,
        "columns": data.design.to_json(),
        "notation": data.notation._asdict(),
    }
    if fitted.sample and not is_additive(fitted.model):  # which knows its own
        table["ranges"] = [fitted.sample.low.tolist(), fitted.sample.high.tolist()]
    archive.write(fitted.model, path, {"table": table})


def load_model(path: Path) -> SavedModel:
    """A model from `regression fit`, or one that `regression.save` wrote."""
    model, table = archive.read(
        path, lambda tree, arrays, metadata: (decode_plainly(tree, arrays), metadata.get("table"))
    )
    if not isinstance(table, dict):
        if not hasattr(model, "feature_names_in_"):
            return SavedModel(model, None)
        if is_additive(model):
            return SavedModel(model, design_of(model))
        columns = tuple(Column(str(name), "number") for name in model.feature_names_in_)
        return SavedModel(model, Design(columns))
    try:
        design = Design.from_json(table["columns"])
        if is_additive(model):
            used = set(model.columns_)
            design = Design(tuple(each for each in design.columns if each.name in used))
        notation = Notation(**table.get("notation", {}))  # files of 0.2.0 and before have none
        ranges = table.get("ranges")
        return SavedModel(model, design, table["target"], table["sigma"], notation, ranges)
    except (KeyError, TypeError):
        raise ValueError(f"{path} is damaged: its list of columns cannot be read") from None
