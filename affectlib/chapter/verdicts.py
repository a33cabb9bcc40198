"""The one rule by which the book judges a paper's claims."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import pandas as pd

Interval: TypeAlias = pd.Series | Mapping[str, float]


def _judge(low: float, high: float, claimed: float) -> str:
    if low > 0:
        return "holds, but smaller" if high < claimed else "holds"
    if high < 0 or high < claimed:
        return "does not hold"
    return "inconclusive"


def verdict(
    tests: Mapping[Any, Interval] | pd.DataFrame, claimed: float | Mapping[Any, float | None] | None = None
) -> pd.DataFrame:
    """Judge a claim by each of `tests`: a row each, with ``effect``, ``low``, ``high``, ``paper`` and ``verdict``.

    A test is an effect's ``mean`` and its interval from ``low`` to ``high``, as `metrics.paired_test` gives
    them, with the sign chosen so that the claim predicts more than 0. `claimed` is the size that the paper
    reports: one for all tests, one by each test's name, or None if it gives none.

    The claim *holds* if the interval lies above 0 (*but smaller*, if it also lies below the paper's size). It
    *does not hold* if the interval lies below the paper's size or, without one, below 0. Anything else is
    *inconclusive*, and so is a single split, which has no interval.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> gain = pd.Series({"mean": 0.0, "low": -0.01, "high": 0.01})
    >>> al.chapter.verdict({"small": gain, "large": gain}, {"small": 0.005, "large": 0.02})["verdict"].tolist()
    ['inconclusive', 'does not hold']
    """
    rows = {}
    for name, test in tests.items():
        size = claimed[name] if isinstance(claimed, Mapping) else claimed
        if size is None:
            size = math.nan
        elif not size > 0:
            raise ValueError(f"A claimed effect is above 0, not {size}. Turn the difference around.")
        words = _judge(test["low"], test["high"], size)
        rows[name] = (test["mean"], test["low"], test["high"], size, words)
    table = pd.DataFrame(rows.values(), pd.Index(list(rows)), ["effect", "low", "high", "paper", "verdict"])
    return table.drop(columns="paper") if table["paper"].isna().all() else table


def overall(verdicts: Iterable[str]) -> str:
    """The verdict on which all of a claim's settings agree, if only in direction. Otherwise "inconclusive".

    Examples
    --------
    >>> import affectlib as al
    >>> al.chapter.overall(["does not hold", "inconclusive"])
    'inconclusive'
    """
    found = set(verdicts)
    if found == {"holds", "holds, but smaller"}:
        return "holds"
    return found.pop() if len(found) == 1 else "inconclusive"
