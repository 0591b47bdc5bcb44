"""A model file, with the table's columns and notation kept in its metadata."""

from pathlib import Path
from typing import Any, NamedTuple

import regression
from regression.tables import Dataset
from regression.tables.design import Column, Design
from regression.tables.reader import Notation


class SavedModel(NamedTuple):
    model: Any
    design: Design | None  # None for a model fitted in Python to an array without names
    target: str
    sigma: str | None
    notation: Notation = Notation()


def save_model(model: Any, data: Dataset, path: Path) -> None:
    table: dict[str, Any] = {
        "target": data.target,
        "sigma": data.sigma,
        "columns": data.design.to_json(),
    }
    table["notation"] = data.notation._asdict()
    regression.save(model, path, {"table": table})


def load_model(path: Path) -> SavedModel:
    """A model from `regression fit`, or one that `regression.save` wrote."""
    model, table = regression.load(path), regression.load_metadata(path).get("table")
    if not isinstance(table, dict):
        names = getattr(model, "feature_names_in_", ())
        columns = tuple(Column(str(name), "number") for name in names)
        return SavedModel(model, Design(columns) if columns else None, "", None)
    try:
        design = Design.from_json(table["columns"])
        notation = Notation(**table.get("notation", {}))  # files of 0.2.0 and before have none
        return SavedModel(model, design, table["target"], table["sigma"], notation)
    except (KeyError, TypeError):
        raise ValueError(f"{path} is damaged: its list of columns cannot be read") from None
