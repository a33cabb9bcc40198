"""Checking what is passed to an estimator, and recording its shape and names on the estimator."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..columns import block_positions

FLOATS = [np.float64, np.float32]


def fitted_columns(model: BaseEstimator) -> list[str]:
    """The names of the columns that `model` was fitted on, or their numbers where they had none."""
    numbers = range(model.n_features_in_)
    return [str(label) for label in getattr(model, "feature_names_in_", numbers)]


def block_columns(model: BaseEstimator) -> dict[str, np.ndarray]:
    """Column numbers by block, for the table that `model` was fitted on."""
    return block_positions(fitted_columns(model))


def check_aligned(X: Any, y: Any) -> None:
    """Refuse tables that are indexed by the same pictures in different orders."""
    tables = isinstance(X, pd.DataFrame) and isinstance(y, pd.DataFrame | pd.Series)
    if tables and X.index.inferred_type == y.index.inferred_type == "string" and not X.index.equals(y.index):  # noqa: SIM102
        if X.index.isin(y.index).any():
            raise ValueError(
                "The features and the ratings list different pictures. Use ratings.loc[X.index]."
            )


def training_data(model: Any, X: ArrayLike, Y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Checked X and 2-D Y. Sets ``targets_`` and ``flat_`` (whether Y was 1-D) on `model`."""
    check_aligned(X, Y)
    features, ratings = validate_data(
        model, X, Y, multi_output=True, y_numeric=True, dtype=FLOATS, ensure_min_samples=2
    )
    model.flat_ = ratings.ndim == 1
    ratings = ratings.reshape(len(features), -1).astype(float)
    if isinstance(Y, pd.DataFrame | pd.Series):
        model.targets_ = pd.DataFrame(Y).columns.tolist()
    else:
        model.targets_ = list(range(ratings.shape[1]))
    return features, ratings


def labelled_data(model: Any, X: ArrayLike, y: ArrayLike, **checks: Any) -> tuple[np.ndarray, np.ndarray]:
    """Checked X, and each label's position in ``classes_``, which this sets on `model`."""
    check_aligned(X, y)
    features, labels = validate_data(model, X, y, dtype=FLOATS, **checks)
    check_classification_targets(labels)
    model.classes_, positions = np.unique(labels, return_inverse=True)
    if len(model.classes_) < 2:
        raise ValueError("The labels hold only one class; a classifier needs two or more.")
    return features, positions


def new_data(model: BaseEstimator, X: ArrayLike, **checks: Any) -> np.ndarray:
    """Checked X, with the columns that `model` was fitted on."""
    check_is_fitted(model)
    return validate_data(model, X, reset=False, dtype=FLOATS, **checks)
