"""Cross-validation that keeps the pictures' names."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from .metrics import distribution_scores, is_distribution, rating_scores
from .tables import is_labeled, same_rows

Folds = Sequence[tuple[np.ndarray, np.ndarray]]


def _groups_argument(model: BaseEstimator) -> str | None:
    """The argument of `model.fit` through which groups reach its tuning, if it has any."""
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        inner = _groups_argument(last)
        return inner and f"{step}__{inner}"  # scikit-learn's way to address a step
    is_search = hasattr(model, "cv") and hasattr(model, "estimator")  # as GridSearchCV, which takes **params
    return "groups" if is_search or has_fit_parameter(model, "groups") else None


def held_out(
    model: BaseEstimator,
    X: pd.DataFrame,
    Y: pd.DataFrame | pd.Series,
    folds: Folds | int,
    groups: pd.Series | None = None,
) -> Any:
    """Each picture's prediction by a copy of `model` that never saw it, with the labels of `Y`.

    `folds` is a list of (train, test) row numbers, or how many folds to make. `groups` stay together in the
    model's own tuning, and in folds that are made here. A Series of ratings or classes gives a Series.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("simulated")
    >>> al.held_out(al.KernelSoftmax(), al.extract(data.paths, "lbp"), data.emotions, data.folds()).shape
    (200, 8)
    """
    Y, features, groups = same_rows(Y=Y, X=X, groups=groups)
    is_count = isinstance(folds, numbers.Integral)
    if features is not X and not is_count:
        raise ValueError(
            "X and Y have the same rows in different orders, so the folds' row numbers could mean either. "
            "Put both in the order for which the folds were made, as with X.loc[Y.index]."
        )

    cv = GroupKFold(folds) if is_count and groups is not None else folds
    argument = None if groups is None else _groups_argument(model)
    params = {argument: groups} if argument else None
    predicted = cross_val_predict(model, features, Y, groups=groups, cv=cv, params=params)

    index = next((table.index for table in (Y, X) if is_labeled(table)), None)
    if np.ndim(Y) == 1:
        return pd.Series(predicted, index, name=getattr(Y, "name", None))
    return pd.DataFrame(predicted, index, getattr(Y, "columns", None))


def fold_scores(
    Y: pd.DataFrame | pd.Series, predicted: pd.DataFrame | pd.Series | None, folds: Folds
) -> pd.DataFrame:
    """A row of metrics per fold. With `predicted` None, those of always answering the training rows' mean.

    `folds` holds row numbers of `Y`.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("simulated")
    >>> al.fold_scores(data.valence_arousal, None, data.folds()).columns.tolist()
    ['valence AAD', 'valence r', 'arousal AAD', 'arousal r']
    """
    Y, predicted = same_rows(Y=Y, predicted=predicted)
    if predicted is not None and len(predicted) != len(Y):
        raise ValueError(f"Y has {len(Y):,} rows and predicted has {len(predicted):,}.")
    if not all(map(pd.api.types.is_numeric_dtype, pd.DataFrame(Y).dtypes)):
        raise ValueError(
            "Y must hold ratings or shares. For classes, pass pd.get_dummies of Y and of predicted."
        )
    score = distribution_scores if np.ndim(Y) == 2 and is_distribution(np.asarray(Y)) else rating_scores
    rows = []
    for train, test in folds:
        truth = _rows(Y, test)
        if predicted is None:
            mean = np.asarray(_rows(Y, train)).mean(0)
            rows.append(score(truth, np.broadcast_to(mean, truth.shape)))
        else:
            rows.append(score(truth, _rows(predicted, test)))
    return pd.DataFrame(rows)


def _rows(table: Any, numbers: np.ndarray) -> Any:
    return table.iloc[numbers] if is_labeled(table) else np.asarray(table)[numbers]
