"""What the estimators share: their folds, checking their tables, their threads, and their intervals."""

import functools
import numbers
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from ..tables import align, block_positions, check_identities, identities_of, is_labeled, same_rows

FLOATS = [np.float64, np.float32]
SMALL = 5000  # rows
Split = tuple[np.ndarray, np.ndarray]  # row numbers: train, test


# Folds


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
        if splitter is StratifiedGroupKFold and random_state is not None:
            # Its own shuffle loses the strata in scikit-learn 1.6, so the groups get random numbers instead.
            order = check_random_state(random_state).permutation(most)
            _, codes = np.unique(np.asarray(groups), return_inverse=True)
            groups = order.argsort()[codes]
            random_state = None
        cv = splitter(min(int(cv), most), shuffle=random_state is not None, random_state=random_state)
    rows = np.arange(len(X))  # indexing these turns lists and masks into arrays of row numbers
    splits = check_cv(cv).split(X, labels, groups)
    return [(rows[train], rows[test]) for train, test in splits]


def folds_among(folds: list[Split], present: np.ndarray) -> list[Split]:
    """`folds` for the table that keeps only the rows that are `present`."""
    new_numbers = np.cumsum(present) - 1
    return [(new_numbers[train[present[train]]], new_numbers[test[present[test]]]) for train, test in folds]


def usable_folds(folds: list[Split], is_rated: np.ndarray) -> list[Split]:
    """The `folds` that both train and test on a rated row, with only those rows."""
    rated = [(train[is_rated[train]], test[is_rated[test]]) for train, test in folds]
    usable = [(train, test) for train, test in rated if len(train) and len(test)]
    if not usable:
        raise ValueError("All ratings of a target lie in one fold or group, so none can be held out.")
    return usable


# Tables


def fitted_columns(model: BaseEstimator) -> list[str]:
    """The names of the columns that `model` was fitted on, or their numbers where they had none."""
    numbers = range(model.n_features_in_)
    return [str(label) for label in getattr(model, "feature_names_in_", numbers)]


def block_columns(model: BaseEstimator) -> dict[str, np.ndarray]:
    """Column numbers by block, for the table that `model` was fitted on."""
    return block_positions(fitted_columns(model))


def _check_training(model: Any, X: ArrayLike, y: ArrayLike, **checks: Any) -> tuple[np.ndarray, np.ndarray]:
    checked = validate_data(model, X, y, **checks)
    model.block_identities_ = identities_of(X)
    vars(model).pop("column_labels_", None)
    if isinstance(X, pd.DataFrame) and not hasattr(model, "feature_names_in_"):
        model.column_labels_ = X.columns  # scikit-learn records only strings
    return checked


def training_data(
    model: Any, X: ArrayLike, Y: ArrayLike, gaps: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Checked X and 2-D Y. Sets ``targets_`` and ``flat_`` (whether Y was 1-D) on `model`.

    With `gaps`, Y may hold NaN for a missing rating.
    """
    of_X = {"dtype": FLOATS, "ensure_min_samples": 2}
    of_Y = {"dtype": float, "ensure_2d": False, "ensure_all_finite": "allow-nan" if gaps else True}
    features, ratings = _check_training(model, X, Y, validate_separately=(of_X, of_Y))
    check_consistent_length(features, ratings)
    model.flat_ = ratings.ndim == 1
    ratings = ratings.reshape(len(features), -1).copy()
    model.targets_ = pd.DataFrame(Y if is_labeled(Y) else ratings).columns.tolist()
    for target, count in zip(model.targets_, np.isfinite(ratings).sum(0), strict=True):
        if count < 2:
            raise ValueError(f"A model needs two ratings or more of each target, and {target!r} has {count}.")
    return features, ratings


def new_data(model: BaseEstimator, X: ArrayLike, **checks: Any) -> np.ndarray:
    """Checked X, with the columns that `model` was fitted on."""
    check_is_fitted(model)
    check_identities(X, getattr(model, "block_identities_", {}))
    labels = getattr(model, "feature_names_in_", getattr(model, "column_labels_", None))
    if labels is not None and isinstance(X, pd.DataFrame):
        X = align(X, pd.Index(labels), "X", "the training table", axis=1)
        # The labels are checked, and scikit-learn would look at each of thousands of columns in turn.
        rows = X.to_numpy()
        if rows.dtype == object:  # as from nullable columns, whose pd.NA is no float
            rows = X.to_numpy(na_value=np.nan)
        return check_array(rows, dtype=FLOATS, input_name="X", estimator=model, **checks)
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

    def _training(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None, gaps: bool = False
    ) -> tuple[np.ndarray, np.ndarray, list[Split]]:
        """`training_data` in one order of rows, and the folds for tuning."""
        X, y, groups = same_rows(X=X, y=y, groups=groups)
        rows, Y = training_data(self, X, y, gaps)
        return rows, Y, inner_folds(self.cv, rows, groups, self.random_state)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R².

        Parameters
        ----------
        X, y
            As for `fit`. Missing ratings are passed over.
        sample_weight : array (pictures,), optional

        Returns
        -------
        float
            The mean over the targets.
        """
        X, y, sample_weight = same_rows(X=X, y=y, sample_weight=sample_weight)
        truth = pd.DataFrame(in_target_order(self, y)).to_numpy(float)
        predicted = pd.DataFrame(self.predict(X)).to_numpy()
        weights = np.ones(len(truth)) if sample_weight is None else np.asarray(sample_weight)
        scores = [
            r2_score(np.nan_to_num(rated), answers, sample_weight=weights * ~np.isnan(rated))
            for rated, answers in zip(truth.T, predicted.T, strict=True)
        ]
        return float(np.mean(scores))


class Classifier(ClassifierMixin):
    """scikit-learn's classifier, with a score that pairs tables by their labels."""

    def _training(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None, **checks: Any
    ) -> tuple[np.ndarray, np.ndarray, list[Split]]:
        """Checked X, each label's position in ``classes_``, which this sets, and the folds for tuning."""
        X, y, groups = same_rows(X=X, y=y, groups=groups)
        rows, labels = _check_training(self, X, y, dtype=FLOATS, **checks)
        check_classification_targets(labels)
        self.classes_, positions = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("The labels hold only one class; a classifier needs two or more.")
        return rows, positions, inner_folds(self.cv, rows, groups, self.random_state, positions)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of pictures whose class is predicted.

        Parameters
        ----------
        X, y
            As for `fit`.
        sample_weight : array (pictures,), optional

        Returns
        -------
        float
        """
        X, y, sample_weight = same_rows(X=X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)


# Threads

_pools = functools.cache(ThreadpoolController)


def blas_threads(rows: int, n_jobs: int | None = None) -> AbstractContextManager[Any]:
    """Limit the threads for matrix products to `n_jobs`, counted as joblib counts them. None sets no limit.

    A small problem gets one thread, since there NumPy's and SciPy's pools only fight each other.
    """
    if rows <= SMALL:
        n_jobs = 1
    limit = None if n_jobs in (None, -1) else effective_n_jobs(n_jobs)
    return _pools().limit(limits=limit, user_api="blas")


def scipy_on_one_thread() -> AbstractContextManager[Any]:
    """For work that goes back and forth between SciPy and NumPy, whose idle threads would slow each other."""
    own = [pool["filepath"] for pool in _pools().info() if "scipy.libs" in pool["filepath"]]
    return _pools().select(filepath=own).limit(limits=1)


# Intervals


class Estimate(NamedTuple):
    predicted: np.ndarray
    low: np.ndarray
    high: np.ndarray


def conformal_radius(residuals: np.ndarray, level: float) -> np.ndarray:
    """Per column, the ceil((n + 1) level)-th smallest held-out error; infinite if there are too few.

    NaN is a missing rating, and does not count in n.
    """
    if not 0 < level < 1:
        raise ValueError(f"level is a share between 0 and 1, not {level}.")
    counts = (~np.isnan(residuals)).sum(0)
    ranks = np.ceil(np.round((counts + 1) * level, 9)).astype(int)
    beyond = np.full(residuals.shape[1], np.inf)
    errors = np.sort(np.vstack([np.abs(residuals), beyond]), axis=0)  # NaN sorts after infinity
    return errors[ranks - 1, np.arange(len(ranks))]


class IntervalMixin:
    """Conformal intervals for a regressor that keeps its held-out ``residuals_``."""

    predict: Any
    residuals_: np.ndarray

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Intervals for new pictures' mean ratings.

        The radius comes from cross-validated errors. Pass `groups` to `fit` for it to hold on new groups.

        Parameters
        ----------
        X : array or DataFrame (pictures, features)
        level : float
            The share of the ratings that they should hold.

        Returns
        -------
        low, high : array
            Shaped as by `predict`.
        """
        _, low, high = self.estimate(X, level)
        return low, high

    def estimate(self, X: ArrayLike, level: float = 0.9) -> Estimate:
        """`predict` and `predict_interval` at once.

        Parameters
        ----------
        X, level
            As for `predict_interval`.

        Returns
        -------
        predicted, low, high : array
            As a named tuple.
        """
        predicted = self.predict(X)
        return Estimate(predicted, *self.around(predicted, level))

    def around(self, predicted: np.ndarray, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The intervals for the raters of the training pictures, around predictions that are already made.

        Parameters
        ----------
        predicted : array
            From `predict`.
        level : float
            As for `predict_interval`.

        Returns
        -------
        low, high : array
        """
        if not hasattr(self, "residuals_"):
            raise ValueError("Intervals are for mean ratings such as valence, not for distributions.")
        radius = conformal_radius(self.residuals_, level)
        return predicted - radius, predicted + radius
