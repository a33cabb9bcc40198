"""Writing a table that is safe to open in a spreadsheet."""

import csv
import os
from pathlib import Path

import pandas as pd

from .files import PathLike, replacing, writable_target

SEPARATORS = {".csv": ",", ".tsv": "\t"}


def _starts_formula(cell: object) -> bool:
    return isinstance(cell, str) and (
        cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    )


def _as_text(cell: object) -> object:
    return f"'{cell}" if _starts_formula(cell) else cell


def check_output(path: PathLike) -> Path:
    """Fail before any work if `path` is not a table's name, or cannot be written."""
    path = Path(path)
    if path.suffix.lower() not in SEPARATORS or path.is_dir():
        raise ValueError(f"The output must be a .csv or .tsv file, not {path}.")
    try:
        writable_target(path)
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {str(error.strerror).lower()}.") from None
    return path


def _has_idle_index(table: pd.DataFrame) -> bool:
    """Whether the index only counts the rows, or repeats a column."""
    index = table.index
    if index.nlevels > 1:
        return False
    if index.name is not None:
        return index.name in table and table[index.name].tolist() == index.tolist()
    return pd.api.types.is_integer_dtype(index) and index.sort_values().equals(pd.RangeIndex(len(index)))


def _safe_column(column: pd.Series) -> pd.Series:
    if pd.api.types.is_float_dtype(column):
        return column.astype(float).round(6)
    cells = [os.fspath(cell) if isinstance(cell, os.PathLike) else cell for cell in column]
    if column.name == "path":  # "./" keeps a path both harmless and valid
        cells = [f"./{cell}" if _starts_formula(cell) else cell for cell in cells]
    return pd.Series(map(_as_text, cells), column.index, object)


def as_csv(table: pd.DataFrame, separator: str = ",") -> bytes:
    flat = table.reset_index(drop=_has_idle_index(table), allow_duplicates=True)
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else name for name in flat.columns]
    safe = pd.DataFrame({position: _safe_column(column) for position, (_, column) in enumerate(flat.items())})
    safe.columns = [_as_text(name) for name in names]
    text = safe.to_csv(sep=separator, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    return text.encode("utf-8", "backslashreplace")


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write a .csv or .tsv file in which no text can start a formula. A failure leaves an earlier file whole.

    The index is written too, unless it only numbers the rows from 0. A read-only file is not replaced.

    Examples
    --------
    >>> import pathlib, tempfile, pandas as pd, affectlib as al
    >>> file = pathlib.Path(tempfile.mkdtemp(), "scores.csv")
    >>> al.write_table(pd.DataFrame({"path": ["=1+1.jpg"], "valence": [-1.5]}), file)
    >>> print(file.read_text())
    "path","valence"
    "./=1+1.jpg",-1.5
    """
    path = check_output(path)
    with replacing(path) as scratch:
        scratch.write_bytes(as_csv(table, SEPARATORS[path.suffix.lower()]))
