"""What is to be alike among conditions and lists, and how alike it is."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...tables import name_of

Match = str | Mapping[str, Sequence[str]] | Sequence[str | Mapping[str, Sequence[str]]]


def labels_by_name(table: pd.DataFrame) -> dict[Any, Any]:
    """A column goes by its label and, if no other would, by its name without its block's."""
    names = table.columns.map(name_of)
    is_unique = ~names.duplicated(keep=False)
    short = dict(zip(names[is_unique], table.columns[is_unique], strict=True))
    return short | {label: label for label in table}


def find_column(table: pd.DataFrame, name: Any) -> Any:
    labels = labels_by_name(table)
    if not isinstance(name, Hashable) or name not in labels or table[labels[name]].ndim > 1:
        known = ", ".join(map(str, table.columns[:40]))
        raise ValueError(f"The table needs one column {name!r}. It has: {known}.")
    return labels[name]


def read_match(table: pd.DataFrame, match: Match, conditions: Sequence[Any]) -> dict[Any, list[Any]]:
    """For each column in `match`, the conditions that it is matched between."""
    between: dict[Any, list[Any]] = {}
    for entry in [match] if isinstance(match, str | Mapping) else match:
        named = entry if isinstance(entry, Mapping) else {entry: conditions}
        for name, some in named.items():
            column = find_column(table, name)
            if not isinstance(some, list | tuple | set) or not set(some) <= set(conditions):
                raise ValueError(f"{name} can be matched between any of {list(conditions)}, not {some!r}.")
            if column in between:
                raise ValueError(f"match names {name} twice.")
            between[column] = [condition for condition in conditions if condition in some]
    return between


def is_category(column: pd.Series) -> bool:
    return pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column)


def variables(column: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    """A column of numbers as it is, and one of categories as a 0 or 1 for each category."""
    if not is_category(column):
        yield name_of(column.name), column.to_numpy(float, na_value=np.nan)
        return
    codes, categories = pd.factorize(column)
    for code, category in enumerate(categories):
        yield f"{name_of(column.name)}: {category}", (codes == code).astype(float)


def pooled_sd(parts: Sequence[np.ndarray]) -> float:
    return float(np.sqrt(np.mean([part.var(ddof=1) if len(part) > 1 else 0 for part in parts])))


def difference(parts: Sequence[np.ndarray]) -> float:
    """The largest standardized difference (Cohen's d) between the means of any two parts."""
    means = np.array([part.mean() for part in parts])
    variances = np.array([pooled_sd([part]) ** 2 for part in parts])
    gaps = np.abs(means[:, None] - means)
    is_real = gaps > 1e-12 * np.abs(means).max()  # not the rounding of a constant
    with np.errstate(divide="ignore"):
        return float(
            np.max(gaps[is_real] / np.sqrt((variances[:, None] + variances) / 2)[is_real], initial=0)
        )


def sd_ratio(parts: Sequence[np.ndarray]) -> float:
    """The largest standard deviation over the smallest."""
    spreads = [pooled_sd([part]) if np.ptp(part) else 0 for part in parts]
    if not max(spreads):
        return 1.0
    return max(spreads) / min(spreads) if min(spreads) else np.inf


def balance_table(chosen: pd.DataFrame, match: Match) -> pd.DataFrame:
    """How alike the conditions and lists of `chosen` are: a row per variable or category in `match`.

    `match` is as for `match_stimuli`. The columns are each condition's mean and SD (for a category, the mean is
    its share); ``d_conditions`` and ``sd_ratio``, the largest standardized difference and ratio of SDs between any
    two conditions that the variable is matched between; and ``d_lists``, the largest between two lists of one
    condition.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> chosen = pd.DataFrame({"condition": list("aaabbb"), "size": [1, 2, 3, 2, 3, 4]})
    >>> al.balance_table(chosen, ["size"]).loc["size", ["a mean", "b mean", "d_conditions"]].tolist()
    [2.0, 3.0, 1.0]
    """
    members = chosen.groupby(find_column(chosen, "condition"), sort=False).indices
    conditions = list(chosen["condition"].unique())
    lists = chosen["list"].to_numpy() if "list" in chosen else np.ones(len(chosen))
    rows = {}
    for column, between in read_match(chosen, match, conditions).items():
        for name, values in variables(chosen[column]):
            row = {}
            among_lists = []
            for condition in conditions:
                own = values[members[condition]]
                its_lists = lists[members[condition]]
                row[f"{condition} mean"] = own.mean()
                row[f"{condition} SD"] = pooled_sd([own])
                among_lists.append(difference([own[its_lists == number] for number in np.unique(its_lists)]))
            matched = [values[members[condition]] for condition in between]
            is_complete = np.isfinite(values).all()
            is_compared = len(matched) > 1 and np.isfinite(np.concatenate(matched)).all()
            row["d_conditions"] = difference(matched) if is_compared else np.nan
            row["sd_ratio"] = sd_ratio(matched) if is_compared else np.nan
            row["d_lists"] = max(among_lists) if is_complete and np.ptp(lists) else np.nan
            rows[name] = row
    return pd.DataFrame.from_dict(rows, "index").rename_axis("variable")
