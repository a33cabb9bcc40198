"""The project's tables: how their columns are named, how two are paired by label, and how one is written."""

import csv
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .files import PathLike, replacing, writable_target

EMOTIONS = ("amusement", "awe", "contentment", "excitement", "anger", "disgust", "fear", "sadness")
STEPS = ("very unpleasant", "unpleasant", "neutral", "pleasant", "very pleasant")  # of valence
SEPARATOR = "__"
UNNAMED = "features"  # the block of a column that names none


def in_usual_order(votes: pd.DataFrame) -> pd.DataFrame:
    """With the columns in the order of `EMOTIONS`, if they are those eight."""
    return votes[list(EMOTIONS)] if set(votes) == set(EMOTIONS) else votes


# Blocks and their columns


def column(block: str, name: object) -> str:
    return f"{block}{SEPARATOR}{name}"


def is_block_name(block: str) -> bool:
    """Whether `block` can be read back from its columns."""
    return block_of(column(block, "")) == block


def block_of(label: object) -> str:
    block, separator, _ = str(label).partition(SEPARATOR)
    return block if separator else UNNAMED


def name_of(label: object) -> str:
    return str(label).split(SEPARATOR, 1)[-1]


def block_positions(labels: Iterable[object]) -> dict[str, np.ndarray]:
    """Column numbers by block, in the order in which the blocks first occur."""
    positions: dict[str, list[int]] = {}
    for number, label in enumerate(labels):
        positions.setdefault(block_of(label), []).append(number)
    return {block: np.array(numbers) for block, numbers in positions.items()}


def identities_of(X: Any) -> dict[str, str]:
    """What made each block, as `extract` has noted it on the table. pandas drops the note where tables are joined."""
    return dict(X.attrs.get("blocks", {})) if isinstance(X, pd.DataFrame) else {}


def check_identities(X: Any, expected: Mapping[str, str]) -> None:
    """Refuse a block of `X` that was made otherwise than a model's block of that name, though its columns agree."""
    for block, identity in identities_of(X).items():
        if identity != expected.get(block, identity) and block in block_positions(X.columns):
            raise ValueError(
                f"The block {block!r} was made by {identity}, and the model learned from one made by "
                f"{expected[block]}. Extract it as it was for the fit; for a Scorer, with its .blocks."
            )


def select(X: pd.DataFrame, *blocks: str) -> pd.DataFrame:
    """The columns of the named blocks.

    Parameters
    ----------
    X : DataFrame
        With ``block__name`` columns, as from `extract`.
    *blocks : str

    Returns
    -------
    DataFrame
        With the rows of `X`, and the columns in its order.

    Examples
    --------
    >>> import affectlib as al
    >>> X = al.extract(al.load_dataset("oasis_built_in"), ["places", "covariates"])
    >>> al.select(X, "covariates").columns[:2].tolist()
    ['covariates__luminance', 'covariates__contrast']
    """
    owners = X.columns.map(block_of)
    if unknown := set(blocks) - set(owners):
        raise ValueError(f"The table has no block {sorted(unknown)}, only {list(owners.unique())}.")
    return X.loc[:, owners.isin(blocks)]


def named_concepts(X: pd.DataFrame) -> pd.DataFrame:
    """The ``affect`` and ``concepts`` blocks, which a `ConceptModel` reads.

    Parameters
    ----------
    X : DataFrame
        With ``block__name`` columns, as from `extract`.

    Returns
    -------
    DataFrame
        With the rows of `X`. A phrase that is in both blocks has only its first column.

    Examples
    --------
    >>> import affectlib as al
    >>> X = al.extract(al.load_dataset("oasis_built_in"), ["embedding", "affect", {"concepts": ["a puppy"]}])
    >>> al.named_concepts(X).filter(regex="embedding|puppy").columns.tolist()
    ['affect__a puppy']
    """
    named = X.loc[:, X.columns.map(block_of).isin(["affect", "concepts"])]
    return named.loc[:, ~named.columns.map(name_of).duplicated()]


# Pairing by label


def is_labeled(values: Any) -> bool:
    return isinstance(values, pd.DataFrame | pd.Series)


def _examples(labels: pd.Index) -> str:
    shown = ", ".join(repr(label) for label in labels[:3].tolist())
    return f"{shown} and {len(labels) - 3:,} more" if len(labels) > 3 else shown


def align(table: Any, labels: pd.Index, name: str, owner: str, axis: int = 0, extra: bool = False) -> Any:
    """`table` with its rows, or with `axis` 1 its columns, in the order of `labels`; or else an error.

    `name` and `owner` are what the error calls `table` and the source of `labels`. With `extra`, labels that only
    `table` has are dropped. Numbers are labels like any other: a table numbered from 0 may be in any order, so it
    is never paired with named pictures.
    """
    if not is_labeled(table):
        return table
    own = table.axes[axis]
    if own.equals(labels):
        return table

    kind = ("rows", "columns")[axis]
    own = own.to_flat_index()
    labels = labels.to_flat_index()
    missing = labels[~labels.isin(own)]
    surplus = own[~own.isin(labels)]
    if len(missing) or (len(surplus) and not extra):
        sides = ((owner, missing), (name, surplus))
        causes = "; ".join(f"only in {side}: {_examples(alone)}" for side, alone in sides if len(alone))
        raise ValueError(
            f"{name} and {owner} have different {kind} ({causes}). Give both the same labels, or, if they are "
            f"already in the same order, pass {name} as an array with .to_numpy()."
        )
    for side, index in ((name, own), (owner, labels)):
        if not index.is_unique:
            repeated = _examples(index[index.duplicated()].unique())
            raise ValueError(
                f"The {kind} of {name} and {owner} are not in the same order, and cannot be paired by label "
                f"because {side} repeats {repeated}. Make the labels unique, or put both in one order."
            )
    return table.take(own.get_indexer(labels), axis=axis)


def same_rows(**tables: Any) -> list[Any]:
    """The arguments, with the rows of every pandas object in the order of the first one's."""
    owner = next((name for name, table in tables.items() if is_labeled(table)), None)
    if owner is None:
        return list(tables.values())
    return [align(table, tables[owner].index, name, owner) for name, table in tables.items()]


# Writing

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


def whole_counts(table: pd.DataFrame, pattern: str) -> pd.DataFrame:
    """With integers in the columns that `pattern` finds. One that holds infinity or a fraction stays as it is."""
    kinds: dict[Any, Any] = {}
    for name, counts in table.filter(regex=pattern).select_dtypes("number").astype(float).items():
        if counts.dropna().mod(1).eq(0).all():
            kinds[name] = "Int64" if counts.hasnans else int
    return table.astype(kinds)


def _rounded(value: float) -> float:
    """To six decimals, or to six significant digits where that keeps more."""
    return round(value, 6) if abs(value) >= 0.1 else float(f"{value:.6g}")


def _safe_column(column: pd.Series) -> pd.Series:
    if pd.api.types.is_float_dtype(column):
        numbers = column.astype(float)
        if numbers.mod(1).gt(0).any():
            return numbers.map(_rounded)
        whole = [int(number) if abs(number) < 1e15 else number for number in numbers]  # not NaN or infinity
        return pd.Series(whole, column.index, object)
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
    """Write a table in which no text can start a spreadsheet's formula.

    Parameters
    ----------
    table : DataFrame
        The index is written too, unless it only numbers the rows from 0, or repeats a column. Numbers keep six
        decimals, and at least six significant digits. A column of whole numbers has no decimals.
    path : path
        A .csv or .tsv file. A failure leaves an earlier file whole, and a read-only file is not replaced.

    Examples
    --------
    >>> import affectlib as al
    >>> ratings = al.load_dataset("oasis_built_in").ratings  # or any table, such as one from al.score
    >>> al.write_table(ratings, "ratings.csv")
    >>> with open("ratings.csv") as file:
    ...     print(file.read())
    "path","valence","arousal"
    "Acorns 1.jpg",4.686275,2.346535
    "Acorns 2.jpg",4.519608,2.227723
    ...
    """
    path = check_output(path)
    with replacing(path) as scratch:
        scratch.write_bytes(as_csv(table, SEPARATORS[path.suffix.lower()]))
