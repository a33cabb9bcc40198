"""What a chapter's last cell tells the book's build, so that the prose can be held to the computation."""

import json
import numbers
import os
from collections.abc import Sequence
from typing import Any

from ..datasets.dataset import Dataset

VARIABLE = "AFFECTLIB_RECORDS"  # the file to which records are added, a line of JSON each

Origin = Dataset | Sequence[Dataset] | None


def recording() -> bool:
    """Whether the book's build is running this chapter, and not a reader."""
    return VARIABLE in os.environ


def _write(origin: Origin, name: str, **fields: Any) -> None:
    sets = [origin] if isinstance(origin, Dataset) else origin or []
    entry = {"name": name, "data": [data.name for data in sets], **fields}
    with open(os.environ[VARIABLE], "a", encoding="utf-8") as file:
        print(json.dumps(entry), file=file)


def record(origin: Origin, spec: str = "", tolerance: float | None = 0, **values: float | str) -> None:
    """Record `values`, computed from the data in `origin`, for the prose to quote in the format `spec`.

    The book's check fails if a new run strays from the stored one by more than `tolerance`, or gives other
    words. None is for what may change freely, such as a time.
    """
    for name, value in values.items():
        text = format(value, spec)
        if isinstance(value, numbers.Real):
            _write(origin, name, value=float(value), text=text.replace("-", "−"), tolerance=tolerance)
        else:
            _write(origin, name, value=text, text=text, tolerance=tolerance)


def claim(origin: Origin, **statements: object) -> None:
    """Record whether what the prose says in words is true. A run in which it is not cannot be stored."""
    for name, true in statements.items():
        _write(origin, name, value=bool(true), text="", tolerance=0)
