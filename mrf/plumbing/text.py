"""Results as JSON, and errors as one line."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def json_text(value: object) -> str:
    """Strict JSON, in which a number that is not finite is null."""
    return json.dumps(plain(value), indent=2, allow_nan=False)


def plain(value: Any) -> Any:
    """A value in the types of JSON, which has no arrays of NumPy's, no paths and no NaN."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def printable(text: str) -> str:
    """One line that is safe to print, whatever bytes a file's name holds."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def error_line(error: Exception) -> str:
    """What went wrong, with the file's name if the system gave one."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"there is not enough memory. {error}".removesuffix(". ")
    return str(error)
