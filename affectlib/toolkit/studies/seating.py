"""Which pictures each condition may take, and a first way to fill them all."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from .balance import find_column, labels_by_name


def _by_row(table: pd.DataFrame, values: Any) -> Any:
    """An array or list with a value for each row, as a Series. Anything else as it is."""
    has_one_each = isinstance(values, np.ndarray | list) and np.shape(values) == (len(table),)
    return pd.Series(values, table.index) if has_one_each else values


def meets(table: pd.DataFrame, name: Any, rule: str | pd.Series) -> np.ndarray:
    """Which rows meet the `rule` of the condition `name`. A missing value meets none."""
    answer = _by_row(table, rule)
    if isinstance(rule, str):
        short = {key: table[label] for key, label in labels_by_name(table).items() if key != label}
        try:
            answer = table.eval(rule, engine="python", resolvers=[short], local_dict={}, global_dict={})
        except Exception as error:  # whatever the expression raises
            known = ", ".join(map(str, table.columns[:40]))
            raise ValueError(
                f"Cannot read the condition {name!r}: {error}. The table has: {known}."
            ) from None
    if not isinstance(answer, pd.Series) or not pd.api.types.is_bool_dtype(answer):
        raise ValueError(f"The condition {name!r} must be true or false for each row, as 'valence < 3' is.")
    if not table.index.isin(answer.index).all():
        raise ValueError(f"The condition {name!r} is not indexed as the table is.")
    return answer.loc[table.index].to_numpy(bool, na_value=False)


def group_numbers(table: pd.DataFrame, groups: str | pd.Series | None) -> np.ndarray:
    """A number per row. A row without a group has one to itself."""
    alone = np.arange(len(table))
    if groups is None:
        return alone
    labels = _by_row(table, groups)
    if not isinstance(labels, pd.Series):
        labels = table[find_column(table, groups)]
    if not table.index.isin(labels.index).all():
        raise ValueError(
            "groups lacks some of the table's rows. Give a Series with the same index, or a column."
        )
    numbers, _ = pd.factorize(labels.loc[table.index])
    return np.where(numbers < 0, len(table) + alone, numbers)


def first_seating(
    eligible: Mapping[Any, np.ndarray], groups: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Random row numbers, (conditions, count), all of different groups. If there is any such choice, it finds one."""
    shuffled = rng.permutation(groups.max() + 1)[groups]
    offers = np.zeros((len(eligible), groups.max() + 1), bool)
    for offer, rows in zip(offers, eligible.values(), strict=True):
        offer[shuffled[rows]] = True
    offers &= offers.cumsum(axis=1) <= len(eligible) * count  # no condition can need more than these
    seat_offers = csr_array(offers)[np.repeat(np.arange(len(eligible)), count)]
    seated = maximum_bipartite_matching(seat_offers, "column").reshape(len(eligible), count)

    is_short = (seated < 0).any(axis=1)
    if is_short.any():
        for _ in eligible:  # add the conditions that hold what the short ones could use
            wanted = np.flatnonzero(offers[is_short].any(axis=0))
            is_short |= np.isin(seated, wanted).any(axis=1)
        names = " and ".join(repr(name) for name, short in zip(eligible, is_short, strict=True) if short)
        raise ValueError(
            f"The conditions {names} compete for the same pictures or groups: together they can have "
            f"{(seated[is_short] >= 0).sum()}, and need {is_short.sum() * count}. Lower count, or widen them."
        )

    seats = np.empty_like(seated, np.int64)
    for number, rows in enumerate(eligible.values()):
        candidates = rng.permutation(np.flatnonzero(rows))
        one_of_group = dict(zip(shuffled[candidates].tolist(), candidates.tolist(), strict=True))
        seats[number] = [one_of_group[group] for group in rng.permutation(seated[number])]
    return seats
