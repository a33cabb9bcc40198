"""The strongest learners: a learned kernel under a softmax, and under least squares."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator

from ..alignment import same_rows
from ..metrics import is_distribution, kl_divergence
from .folds import inner_folds
from .inputs import Regressor, block_columns, in_target_order, new_data, training_data
from .kernel import LearnedKernel
from .linear import conformal_radius, ridge, softmax_search
from .resources import blas_threads


class IntervalMixin:
    """Conformal intervals for a regressor that keeps its held-out ``residuals_``."""

    predict: Any
    residuals_: np.ndarray

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper ends that hold a share `level` of new pictures' mean ratings.

        The radius comes from cross-validated errors. Pass `groups` to `fit` for it to hold on new groups.
        """
        return self.around(self.predict(X), level)

    def around(self, predicted: np.ndarray, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """`predict_interval`, for predictions that are already made."""
        if not hasattr(self, "residuals_"):
            raise ValueError("Intervals are for mean ratings such as valence, not for distributions.")
        radius = conformal_radius(self.residuals_, level)
        return predicted - radius, predicted + radius


class KernelSoftmax(Regressor, BaseEstimator):
    """Predicts a whole distribution: softmax(f(x)), with f in a learned kernel's function space.

    Minimizes the summed KL divergence plus ``penalty / 2`` times the squared norm of f, so every share is
    positive and nothing is clipped. X is (pictures, features); Y is (pictures, emotions), rows summing to 1.

    Parameters
    ----------
    penalties : list of float, optional
        Candidates, compared by cross-validation within the training rows.
    landmarks : int or array
        Up to this many rows the kernel is exact; beyond, it is approximated from this many, or from the given rows.
    cv : int or splitter
    random_state : int
        Seeds the folds and the landmarks.
    n_jobs : int, optional
        Not used: the work is matrix products, which take every core.

    Attributes
    ----------
    kernel_ : LearnedKernel
        Its ``weights_`` and ``gammas_`` follow the blocks in the order of X's columns.
    penalty_ : float

    Examples
    --------
    >>> import numpy as np, affectlib as al
    >>> x = np.linspace(0, 1, 50)[:, None]
    >>> al.KernelSoftmax().fit(x, np.hstack([x, 1 - x])).predict([[0.3]]).round(1)
    array([[0.3, 0.7]])
    """

    def __init__(
        self,
        penalties: Sequence[float] | None = None,
        landmarks: int | np.ndarray = 2000,
        cv: Any = 5,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.penalties = penalties
        self.landmarks = landmarks
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        X, y, groups = same_rows(X=X, y=y, groups=groups)
        X, Y = training_data(self, X, y)
        if not is_distribution(Y):
            raise ValueError(
                "KernelSoftmax needs a column per emotion and rows that sum to 1. Divide votes by their total, "
                "turn labels into columns with pandas.get_dummies, or use KernelRegressor for other ratings."
            )
        Y = Y / Y.sum(1, keepdims=True)
        folds = inner_folds(self.cv, X, groups, self.random_state)
        with blas_threads(0):
            self.kernel_ = LearnedKernel(self.landmarks, self.random_state).fit(X, Y, block_columns(self))
        features, basis = self.kernel_.features(X)
        # Where the outputs are nearly linear, the Gaussian process's noise variance fixes the best penalty.
        around = max(self.kernel_.noise_, 0.1) / Y.shape[1] * 2.0 ** np.arange(-8, 4)
        with blas_threads(len(X)):
            W, self.penalty_ = softmax_search(
                features.astype(np.float32, copy=False),
                Y,
                around.tolist() if self.penalties is None else self.penalties,
                folds[:1] if len(X) > 5000 else folds,
            )
        self.coef_, self.intercept_ = basis @ W[:-1], W[-1]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Distributions, (pictures, emotions)."""
        X = new_data(self, X)
        return softmax(self.kernel_.times(X, self.coef_) + self.intercept_, axis=1)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Minus the mean KL divergence, so that more is better."""
        X, y, weights = same_rows(X=X, y=y, sample_weight=sample_weight)
        divergences = kl_divergence(in_target_order(self, y), self.predict(X))
        return -float(np.average(divergences, weights=weights))


class KernelRegressor(IntervalMixin, Regressor, BaseEstimator):
    """Predicts valence, arousal or any other mean rating, by a Gaussian process per target.

    Each target learns its own kernel and noise by marginal likelihood. X is (pictures, features); Y is
    (pictures,) or (pictures, targets).

    Parameters
    ----------
    landmarks : int or array
        Up to this many rows the kernel is exact; beyond, it is approximated from this many, or from the given rows.
    cv : int or splitter
        The folds whose errors set the width of `predict_interval`.
    random_state : int
    n_jobs : int, optional
        Targets fitted at a time.

    Examples
    --------
    >>> import numpy as np, affectlib as al
    >>> x = np.linspace(0, 3, 60)[:, None]
    >>> al.KernelRegressor().fit(x, np.sin(x[:, 0])).predict([[np.pi / 2]]).round(1)
    array([1.])
    """

    def __init__(
        self,
        landmarks: int | np.ndarray = 2000,
        cv: Any = 5,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.landmarks = landmarks
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        X, y, groups = same_rows(X=X, y=y, groups=groups)
        rows, Y = training_data(self, X, y)
        folds = inner_folds(self.cv, rows, groups, self.random_state)

        def fit_one(target: np.ndarray) -> tuple[LearnedKernel, np.ndarray, float, np.ndarray]:
            kernel = LearnedKernel(self.landmarks, self.random_state).fit(rows, target, block_columns(self))
            features, basis = kernel.features(rows)
            # What the landmarks leave out of the kernel acts as further noise.
            lost = kernel.weights_.sum() - np.einsum("ij,ij->i", features, features).mean(dtype=float)
            [W], [residuals] = ridge(features, target, [kernel.noise_ + max(lost, 0)], folds)
            return kernel, basis @ W[:-1], float(W[-1, 0]), residuals

        with blas_threads(len(rows)):
            fits = Parallel(self.n_jobs, prefer="threads")(
                delayed(fit_one)(target[:, None]) for target in Y.T
            )
        self.kernels_, coefficients, intercepts, residuals = map(list, zip(*fits, strict=True))
        self.coef_, self.intercept_ = np.hstack(coefficients), np.array(intercepts)
        self.residuals_ = np.hstack(residuals)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        X = new_data(self, X)
        Y = np.hstack([kernel.times(X, self.coef_[:, [i]]) for i, kernel in enumerate(self.kernels_)])
        return (Y + self.intercept_)[:, 0] if self.flat_ else Y + self.intercept_
