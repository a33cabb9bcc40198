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
        cv = splitter(min(int(cv), most), shuffle=random_state is not None, random_state=random_state)
    return list(check_cv(cv).split(X, labels, groups))
