"""Pairing two pandas objects by their labels. Arrays and lists have none, and are paired by position."""

from typing import Any

import pandas as pd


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
