"""Cross-validation that keeps the pictures' names."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.model_selection import GroupKFold, check_cv, cross_val_predict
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


def _among(rows: np.ndarray, is_rated: pd.Series) -> np.ndarray:
    """The numbers of those `rows` that are rated."""
    numbers = np.arange(len(is_rated))[rows]
    return numbers[is_rated.iloc[numbers]]


def held_out(
    model: BaseEstimator,
    X: pd.DataFrame,
    Y: pd.DataFrame | pd.Series,
    folds: Folds | int,
    groups: pd.Series | None = None,
) -> Any:
    """Each picture's prediction by a copy of `model` that never saw it, with the labels of `Y`.

    `folds` is a list of (train, test) row numbers, or how many folds to make. `groups` stay together in the
    model's own tuning, and in folds that are made here. A Series of ratings or classes gives a Series. NaN in `Y`
    is a missing rating: each scale is learned from the pictures that have it, and predicted for all.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("simulated")
    >>> al.held_out(al.KernelSoftmax(), al.extract(data.paths, "lbp"), data.emotions, data.folds()).shape
    (200, 8)
    """
    Y, features, groups = same_rows(Y=Y, X=X, groups=groups)
    is_count = isinstance(folds, Integral)
    if features is not X and not is_count:
        raise ValueError(
            "X and Y have the same rows in different orders, so the folds' row numbers could mean either. "
            "Put both in the order for which the folds were made, as with X.loc[Y.index]."
        )

    splitter = GroupKFold(folds) if is_count and groups is not None else folds
    splits = list(check_cv(splitter, Y, classifier=is_classifier(model)).split(features, Y, groups))
    index = next((each.index for each in (Y, X) if is_labeled(each)), None)
    ratings = pd.DataFrame(Y, index)
    is_rated = ratings.notna().all(axis=1)
    if ratings[~is_rated].notna().any(axis=None):  # the scales were rated for different pictures
        by_scale = [held_out(model, features, ratings[[scale]], splits, groups) for scale in ratings]
        return pd.concat(by_scale, axis=1)

    splits = [(_among(train, is_rated), test) for train, test in splits]
    argument = None if groups is None else _groups_argument(model)
    params = {argument: groups} if argument else None
    predicted = cross_val_predict(model, features, Y, cv=splits, params=params)
    if np.ndim(Y) == 1:
        return pd.Series(predicted, index, name=getattr(Y, "name", None))
    return pd.DataFrame(predicted, index, ratings.columns)


def fold_scores(
    Y: pd.DataFrame | pd.Series, predicted: pd.DataFrame | pd.Series | None, folds: Folds
) -> pd.DataFrame:
    """A row of metrics per fold. With `predicted` None, those of always answering the training rows' mean.

    `folds` holds row numbers of `Y`. A picture counts on each scale on which it was rated.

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
    ratings = pd.DataFrame(Y)
    if not all(map(pd.api.types.is_numeric_dtype, ratings.dtypes)):
        raise ValueError(
            "Y must hold ratings or shares. For classes, pass pd.get_dummies of Y and of predicted."
        )
    is_rated = ratings.notna().any(axis=1)
    score = distribution_scores if is_distribution(ratings[is_rated].to_numpy()) else rating_scores
    rows = []
    for train, test in folds:
        tested = _among(test, is_rated)
        if predicted is None:
            rows.append(score(ratings.iloc[tested], ratings.iloc[train].mean()))
        else:
            rows.append(score(_rows(Y, tested), _rows(predicted, tested)))
    return pd.DataFrame(rows)


def _rows(table: Any, numbers: np.ndarray) -> Any:
    return table.iloc[numbers] if is_labeled(table) else np.asarray(table)[numbers]
