"""The folds in which an estimator tunes itself."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold, check_cv

Split = tuple[np.ndarray, np.ndarray]  # row numbers: train, test


def inner_folds(
    cv: Any, X: np.ndarray, groups: ArrayLike | None, random_state: Any, labels: np.ndarray | None = None
) -> list[Split]:
    """Folds for tuning. A number gives scikit-learn's usual folds, shuffled if there is a `random_state`."""
    if isinstance(cv, numbers.Integral):
        if groups is None:
            splitter = KFold if labels is None else StratifiedKFold
            most = len(X)
        else:
            splitter = GroupKFold if labels is None else StratifiedGroupKFold
            most = len(np.unique(np.asarray(groups)))
            if most < 2:
                raise ValueError("All pictures are in one group, so none can be held out. Leave groups out.")
        cv = splitter(min(int(cv), most), shuffle=random_state is not None, random_state=random_state)
    rows = np.arange(len(X))  # indexing these turns lists and masks into arrays of row numbers
    splits = check_cv(cv).split(X, labels, groups)
    return [(rows[train], rows[test]) for train, test in splits]


def folds_among(folds: list[Split], present: np.ndarray) -> list[Split]:
    """`folds` for the table that keeps only the rows that are `present`."""
    new_numbers = np.cumsum(present) - 1
    return [(new_numbers[train[present[train]]], new_numbers[test[present[test]]]) for train, test in folds]


def _can_test(folds: list[Split], side: np.ndarray) -> bool:
    """Whether some fold both trains and tests on rows for which `side` is true."""
    return any(side[train].any() and side[test].any() for train, test in folds)


def _dealt(folds: list[Split], side: np.ndarray) -> list[Split]:
    """`folds`, with the rows of `side` dealt over their test parts. A lone row is always in both parts."""
    rows = np.flatnonzero(side)
    hands = max(2, len(folds))
    dealt = []
    for number, (train, test) in enumerate(folds):
        tested = rows[number::hands] if len(rows) > 1 else rows
        trained = np.setdiff1d(rows, tested) if len(rows) > 1 else rows
        dealt.append((np.r_[train[~side[train]], trained], np.r_[test[~side[test]], tested]))
    return dealt


def folds_for_class(folds: list[Split], is_member: np.ndarray) -> list[Split]:
    """Folds that can tune a classifier of one class against the rest.

    A fold that trains on one side alone teaches nothing. If a side lies within one test part, as a class within
    one group does, no other fold tests it, and it would seem impossible to recognize.
    """
    sides = (is_member, ~is_member)
    for side in sides:
        if not _can_test(folds, side):
            folds = _dealt(folds, side)
    usable = [
        (train, test) for train, test in folds if len(test) and all(side[train].any() for side in sides)
    ]
    if not all(_can_test(usable, side) for side in sides):
        raise ValueError("No fold of cv has both a class and the rest to train on. Use more folds.")
    return usable
