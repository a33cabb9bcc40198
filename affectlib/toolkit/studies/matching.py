"""Choosing conditions and lists of pictures that differ only in what an experiment varies."""

import re
from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .balance import Match, is_category, labels_by_name, read_match, variables
from .comparison import Comparison
from .seating import first_seating, group_numbers, meets
from .swapping import sweep

MOST_CATEGORIES = 100
ROUNDS = (10, 25, 50, 100, 200, 400, 800, 1600, 3200, 3200)  # the steps of each trade, round by round
FAIR_TRY = 400  # steps after which a fault of HOPELESS times the aim ends the search
HOPELESS = 25
SWEEPS = 8  # in a round

Conditions = Mapping[Any, str | pd.Series]


def _named_in(rule: str | pd.Series, table: pd.DataFrame) -> list[Any]:
    """The columns of numbers that a condition's rule speaks of."""
    tokens = re.findall(r"`([^`]+)`|'[^']*'|\"[^\"]*\"|(\w+)", rule) if isinstance(rule, str) else []
    names = dict.fromkeys(quoted or word for quoted, word in tokens)
    labels = labels_by_name(table)
    return [labels[name] for name in names if name in labels and not is_category(table[labels[name]])]


def _check_counts(count: int, lists: int, tolerance: float) -> None:
    if not (isinstance(count, Integral) and isinstance(lists, Integral) and 1 <= lists <= count / 2):
        raise ValueError(
            f"count and lists are whole numbers that give a list 2 or more, not {count} and {lists}."
        )
    if count % lists:
        raise ValueError(f"The {count} pictures of a condition do not make {lists} equal lists.")
    if not tolerance > 0:
        raise ValueError(f"tolerance must be above 0, not {tolerance}.")


def _eligible(
    table: pd.DataFrame, name: Any, rule: str | pd.Series, matched: list[Any], groups: np.ndarray, count: int
) -> np.ndarray:
    """The rows that a condition may take. If they are too few, the error says where the others went."""
    rows = meets(table, name, rule)
    account = [f"{rows.sum()} of {len(table)} rows meet it"]
    needs = {}
    if "unfamiliar" in table:
        needs["are not flagged as unfamiliar"] = ~table["unfamiliar"].isin([True])
    for column in [*matched, *_named_in(rule, table)]:
        needs[f"have a value for {column}"] = table[column].notna() & ~table[column].isin([np.inf, -np.inf])
    for need, is_met in needs.items():
        if not is_met[rows].all():
            rows = rows & is_met.to_numpy(bool)
            account.append(f"{rows.sum()} of those {need}")
    available = len(np.unique(groups[rows]))
    if available < rows.sum():
        account.append(f"and they are of {available} groups")
    if available < count:
        raise ValueError(f"The condition {name!r} needs {count} pictures: {', '.join(account)}.")
    return rows


def _comparisons(
    pool: pd.DataFrame, conditions: Conditions, between: dict[Any, list[Any]]
) -> Iterator[Comparison]:
    """A condition that a column is not matched in is compared with itself, so that its lists agree all the same."""
    numbers = {name: number for number, name in enumerate(conditions)}
    defining = {name: _named_in(rule, pool) for name, rule in conditions.items()}
    for column in dict.fromkeys([*between, *sum(defining.values(), [])]):
        if is_category(pool[column]) and pool[column].nunique() > MOST_CATEGORIES:
            raise ValueError(
                f"{column} is read as {pool[column].nunique()} categories, and the limit is {MOST_CATEGORIES}. "
                "If it holds numbers, convert it. For one picture of each category, pass it as groups."
            )
        together = between.get(column, [])
        alone = [name for name in conditions if column in between or column in defining[name]]
        families = [together, *([name] for name in alone if name not in together)]
        for name, values in variables(pool[column]):
            for family in filter(None, families):
                yield Comparison(
                    name, values, is_category(pool[column]), {each: numbers[each] for each in family}
                )


def _search(
    seats: np.ndarray,
    comparisons: list[Comparison],
    eligible: np.ndarray,
    groups: np.ndarray,
    tolerance: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """The best `seats`, (conditions, lists, size), of ever longer rounds."""
    _, lists, size = seats.shape
    by_cell = eligible.repeat(lists, axis=0)
    results = []
    for steps in ROUNDS:
        # Once categories are held equal, their mix cannot change. So at first they are held loosely.
        firmness = min(1, steps / FAIR_TRY) ** 2
        terms = [term for each in comparisons for term in each.terms(seats, firmness) if term[1].any()]
        if not terms:
            return seats
        values = np.column_stack([values for values, _ in terms])
        costs = np.dstack([matrix for _, matrix in terms])
        seats = seats.copy()
        for _ in range(SWEEPS):
            sweep(seats.reshape(-1, size), values, costs, by_cell, groups, steps, rng)

        gaps = [gap for comparison in comparisons for gap in comparison.gaps(seats, tolerance)]
        faults = sorted((gap for gap in gaps if gap.fault), reverse=True)
        sizes = sorted((gap.size for gap in gaps), reverse=True)
        results.append((faults, sizes, seats))
        is_done = not faults and sizes[0] <= 1
        is_hopeless = faults and faults[0].size > HOPELESS and steps >= FAIR_TRY
        if is_done or is_hopeless:
            break
    faults, _, seats = min(results, key=lambda result: (bool(result[0]), result[1]))
    if faults:
        raise ValueError(
            f"{faults[0].fault}. Widen the conditions or the pool, change count, match on less, "
            f"or raise tolerance from {tolerance}."
        )
    return seats


def match_stimuli(
    table: pd.DataFrame,
    conditions: Conditions,
    count: int = 40,
    match: Match = (),
    lists: int = 1,
    *,
    groups: str | pd.Series | None = None,
    tolerance: float = 0.1,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """`count` rows of `table` for each condition, alike in `match`, with the columns ``condition`` and ``list``.

    Rows that lack a value in `match`, or are flagged as ``unfamiliar``, are passed over. A request that cannot be
    met raises a `ValueError` that names the condition or the variable.

    Parameters
    ----------
    conditions : dict
        From each name to an expression for `pandas.DataFrame.eval`, or to a Series of truth values.
    match : list
        Columns, with or without their block's name, and dicts from a column to the only conditions that it
        is matched between. Numbers are matched in mean and spread; text, truth values and categoricals in how often
        each occurs.
    lists : int
        Into how many equal lists each condition is split. They are alike in `match`, and in the numbers that the
        condition's expression names.
    groups : column or Series, optional
        At most one picture of a group is chosen, over all conditions.
    tolerance : float
        The largest standardized difference between conditions that is accepted; the search aims at 0.01. Lists
        may differ by `lists` times as much, and one SD may be ``1 + 4 * tolerance`` times another.

    Examples
    --------
    >>> import numpy as np, pandas as pd, affectlib as al
    >>> values = np.random.default_rng(0).uniform(1, 7, (300, 3))
    >>> table = pd.DataFrame(values, columns=["valence", "arousal", "luminance"])
    >>> conditions = {"negative": "valence < 3", "neutral": "3.5 < valence < 4.5", "positive": "valence > 5"}
    >>> match = ["luminance", {"arousal": ["negative", "positive"]}]
    >>> chosen = al.match_stimuli(table, conditions, count=20, match=match, lists=2)
    >>> len(chosen), bool(al.balance_table(chosen, match).d_conditions.max() < 0.02)
    (60, True)
    """
    _check_counts(count, lists, tolerance)
    if not isinstance(table, pd.DataFrame):
        raise ValueError("table is a DataFrame with a row per picture, such as data.ratings.")
    if not isinstance(conditions, Mapping) or not conditions:
        raise ValueError(
            'conditions is a dict such as {"negative": "valence < 3", "positive": "valence > 5"}.'
        )
    if table.index.has_duplicates:
        repeated = table.index[table.index.duplicated()][0]
        raise ValueError(f"The table has two rows labelled {repeated!r}, so a picture could be chosen twice.")
    if taken := {"condition", "list"} & set(table):
        raise ValueError(f"The result needs the column {taken.pop()!r}. Rename or drop the table's.")
    between = read_match(table, match, list(conditions))
    numbers = group_numbers(table, groups)
    eligible = {
        name: _eligible(table, name, rule, list(between), numbers, count) for name, rule in conditions.items()
    }

    in_pool = np.any(list(eligible.values()), axis=0)
    pool = table[in_pool]
    eligible = {name: rows[in_pool] for name, rows in eligible.items()}
    comparisons = list(_comparisons(pool, conditions, between))
    rng = np.random.default_rng(random_state)
    seats = first_seating(eligible, numbers[in_pool], count, rng).reshape(len(conditions), lists, -1)
    seats = _search(seats, comparisons, np.array(list(eligible.values())), numbers[in_pool], tolerance, rng)

    chosen = pool.iloc[np.sort(seats).ravel()].copy()
    chosen["condition"] = [name for name in conditions for _ in range(count)]
    chosen["list"] = np.indices(seats.shape)[1].ravel() + 1
    if "unfamiliar" in chosen and "values_from" not in chosen and chosen["unfamiliar"].notna().nunique() > 1:
        chosen["values_from"] = np.where(chosen["unfamiliar"].isna(), "rated", "predicted")
    return chosen
