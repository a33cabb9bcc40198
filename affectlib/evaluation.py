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
    """Each picture's prediction by a copy of `model` that never saw it.

    Parameters
    ----------
    model : scikit-learn estimator
    X : DataFrame (pictures, features)
    Y : DataFrame or Series
        Ratings, shares or classes. NaN is a missing rating: each scale is learned from the pictures that have it, and
        predicted for all.
    folds : list of (train, test) row numbers, or int
        As `Dataset.folds` gives them, or how many to make.
    groups : Series, optional
        Pictures of one group stay together in the model's own tuning, and in folds that are made here.

    Returns
    -------
    DataFrame or Series
        Like `Y`, and with its labels.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> X = al.extract(data, "affect")
    >>> al.held_out(al.ConceptModel(), X, data.ratings, data.folds(), data.groups).tail(2).round(1)
                 valence  arousal
    path
    Yoga 5.jpg       5.6      3.4
    Zebra 1.jpg      5.1      4.1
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
    """Score held-out predictions, fold by fold.

    Parameters
    ----------
    Y : DataFrame or Series
        Mean ratings, or shares that sum to 1. A picture counts on each scale on which it was rated.
    predicted : DataFrame, Series or None
        As `held_out` gives them. None scores the baseline of always answering the training rows' mean.
    folds : list of (train, test)
        Row numbers of `Y`.

    Returns
    -------
    DataFrame
        A row per fold, from 0. The columns are those of `metrics.distribution_scores` for shares, and otherwise those
        of `metrics.rating_scores`.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> folds = data.folds(3)
    >>> predicted = al.held_out(al.ConceptModel(), al.extract(data, "affect"), data.ratings, folds)
    >>> al.fold_scores(data.ratings, predicted, folds).round(2)
       valence AAD  valence r  arousal AAD  arousal r
    0         0.42       0.88         0.36       0.83
    1         0.41       0.92         0.30       0.89
    2         0.43       0.88         0.33       0.86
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
