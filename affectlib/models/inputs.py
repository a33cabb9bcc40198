"""Checking what is passed to an estimator, and recording its shape and names on the estimator."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ..tables import align, block_positions, check_identities, identities_of, is_labeled, same_rows

FLOATS = [np.float64, np.float32]


def fitted_columns(model: BaseEstimator) -> list[str]:
    """The names of the columns that `model` was fitted on, or their numbers where they had none."""
    numbers = range(model.n_features_in_)
    return [str(label) for label in getattr(model, "feature_names_in_", numbers)]


def block_columns(model: BaseEstimator) -> dict[str, np.ndarray]:
    """Column numbers by block, for the table that `model` was fitted on."""
    return block_positions(fitted_columns(model))


def _check_training(model: Any, X: ArrayLike, y: ArrayLike, **checks: Any) -> tuple[np.ndarray, np.ndarray]:
    checked = validate_data(model, X, y, dtype=FLOATS, **checks)
    model.block_identities_ = identities_of(X)
    vars(model).pop("column_labels_", None)
    if isinstance(X, pd.DataFrame) and not hasattr(model, "feature_names_in_"):
        model.column_labels_ = X.columns  # scikit-learn records only strings
    return checked


def training_data(model: Any, X: ArrayLike, Y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Checked X and 2-D Y. Sets ``targets_`` and ``flat_`` (whether Y was 1-D) on `model`."""
    features, ratings = _check_training(model, X, Y, multi_output=True, y_numeric=True, ensure_min_samples=2)
    model.flat_ = ratings.ndim == 1
    ratings = ratings.reshape(len(features), -1).astype(float)
    if is_labeled(Y):
        model.targets_ = pd.DataFrame(Y).columns.tolist()
    else:
        model.targets_ = list(range(ratings.shape[1]))
    return features, ratings


def labeled_data(model: Any, X: ArrayLike, y: ArrayLike, **checks: Any) -> tuple[np.ndarray, np.ndarray]:
    """Checked X, and each label's position in ``classes_``, which this sets on `model`."""
    features, labels = _check_training(model, X, y, **checks)
    check_classification_targets(labels)
    model.classes_, positions = np.unique(labels, return_inverse=True)
    if len(model.classes_) < 2:
        raise ValueError("The labels hold only one class; a classifier needs two or more.")
    return features, positions


def new_data(model: BaseEstimator, X: ArrayLike, **checks: Any) -> np.ndarray:
    """Checked X, with the columns that `model` was fitted on."""
    check_is_fitted(model)
    check_identities(X, getattr(model, "block_identities_", {}))
    labels = getattr(model, "feature_names_in_", getattr(model, "column_labels_", None))
    if labels is not None and isinstance(X, pd.DataFrame):
        X = align(X, pd.Index(labels), "X", "the training table", axis=1)
        # The labels are checked, and scikit-learn would look at each of thousands of columns in turn.
        return check_array(
            X.to_numpy(na_value=np.nan), dtype=FLOATS, input_name="X", estimator=model, **checks
        )
    return validate_data(model, X, reset=False, dtype=FLOATS, **checks)


def in_target_order(model: Any, y: Any) -> Any:
    """Ratings with their columns in the order of the fitted `model`'s predictions."""
    check_is_fitted(model)
    if not isinstance(y, pd.DataFrame):
        return y
    targets = pd.Index(model.targets_)
    fitted_without_names = model.targets_ == list(range(len(targets)))
    if fitted_without_names and not y.columns.isin(targets).any():
        return y
    return align(y, targets, "y", "the training ratings", axis=1)


class Regressor(MultiOutputMixin, RegressorMixin):
    """scikit-learn's regressor, with a score that pairs tables by their labels."""

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R², averaged over the targets."""
        X, y, sample_weight = same_rows(X=X, y=y, sample_weight=sample_weight)
        return super().score(X, in_target_order(self, y), sample_weight)


class Classifier(ClassifierMixin):
    """scikit-learn's classifier, with a score that pairs tables by their labels."""

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of pictures whose class is predicted."""
        X, y, sample_weight = same_rows(X=X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)
