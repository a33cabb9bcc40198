"""The strongest learners: a learned kernel under a softmax, and under least squares."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator

from ..metrics import is_distribution, kl_divergence
from ..tables import same_rows
from .folds import Split, inner_folds
from .inputs import Regressor, block_columns, in_target_order, new_data, training_data
from .intervals import IntervalMixin
from .kernel import SCALING_ROWS, LearnedKernel, each_times
from .linear import ridge, softmax_fit, softmax_loss, softmax_search
from .resources import SMALL, blas_threads, thread_limit

MIDDLING = 0.1  # the penalty under which rival kernels are compared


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
        The most threads for the fit's matrix products. By default, every core.

    Attributes
    ----------
    kernel_ : LearnedKernel
        Its ``weights_`` and ``gammas_`` follow the blocks in the order of X's columns. Beyond 5,000 rows,
        held-out rows decide between the learned weights and ones that favor a wide block.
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

    def _penalties(self, emotions: int) -> Sequence[float]:
        if self.penalties is not None:
            return self.penalties
        # Where the outputs are nearly linear, the Gaussian process's noise variance fixes the best penalty.
        expected = max(self.kernel_.noise_, 0.1) / emotions
        return [expected * 2.0**power for power in range(-8, 4)]

    def _loss(self, kernel: LearnedKernel, rows: np.ndarray, Y: np.ndarray, fold: Split) -> float:
        """The held-out loss with `kernel`, at a middling penalty."""
        train = fold[0][:SCALING_ROWS]
        test = fold[1][:SCALING_ROWS]
        features, basis = kernel.features(rows[train])
        weights = softmax_fit(features.astype(np.float32, copy=False), Y[train], MIDDLING)
        return softmax_loss(kernel.times(rows[test], basis.astype(np.float32)), Y[test], weights)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn the kernel, then the softmax. `groups` keeps related pictures in one fold."""
        X, y, groups = same_rows(X=X, y=y, groups=groups)
        rows, Y = training_data(self, X, y)
        if not is_distribution(Y):
            raise ValueError(
                "KernelSoftmax needs a column per emotion and rows that sum to 1. Divide votes by their total, "
                "turn labels into columns with pandas.get_dummies, or use KernelRegressor for other ratings."
            )
        Y = Y / Y.sum(1, keepdims=True)
        folds = inner_folds(self.cv, rows, groups, self.random_state)
        if len(rows) > SMALL:
            folds = folds[:1]  # which tests enough rows to choose a penalty

        self.kernel_: LearnedKernel = LearnedKernel(self.landmarks, self.random_state)
        with thread_limit(1):  # it is tuned on a small sample
            self.kernel_.fit(rows, Y, block_columns(self))
        with thread_limit(self.n_jobs), blas_threads(len(rows)):
            if len(rows) > SMALL and (rivals := self.kernel_.rivals()):
                candidates = [self.kernel_, *rivals]
                self.kernel_ = min(candidates, key=lambda kernel: self._loss(kernel, rows, Y, folds[0]))
            features, basis = self.kernel_.features(rows)
            features = features.astype(np.float32, copy=False)
            weights, self.penalty_ = softmax_search(features, Y, self._penalties(Y.shape[1]), folds)
        self.coef_ = basis @ weights[:-1]
        self.intercept_ = weights[-1]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Distributions, (pictures, emotions)."""
        rows = new_data(self, X)
        log_odds = self.kernel_.times(rows, self.coef_) + self.intercept_
        return softmax(log_odds, axis=1)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Minus the mean KL divergence, so that more is better."""
        X, y, weights = same_rows(X=X, y=y, sample_weight=sample_weight)
        divergences = kl_divergence(in_target_order(self, y), self.predict(X))
        return -float(np.average(divergences, weights=weights))


class _Process(NamedTuple):
    """One target's fitted Gaussian process."""

    kernel: LearnedKernel
    coef: np.ndarray  # (landmarks, 1)
    intercept: float
    residuals: np.ndarray  # (held-out rows, 1)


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

    def _fit_target(self, rows: np.ndarray, target: np.ndarray, folds: list[Split]) -> _Process:
        kernel = LearnedKernel(self.landmarks, self.random_state).fit(rows, target, block_columns(self))
        features, basis = kernel.features(rows)
        # What the landmarks leave out of the kernel acts as further noise.
        kept_variance = np.einsum("ij,ij->i", features, features).mean(dtype=float)
        lost_variance = max(kernel.weights_.sum() - kept_variance, 0)
        [weights], [residuals] = ridge(features, target, [kernel.noise_ + lost_variance], folds)
        return _Process(kernel, basis @ weights[:-1], float(weights[-1, 0]), residuals)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit each target. `groups` keeps related pictures in one of the folds that size the intervals."""
        X, y, groups = same_rows(X=X, y=y, groups=groups)
        rows, Y = training_data(self, X, y)
        folds = inner_folds(self.cv, rows, groups, self.random_state)
        tasks = (delayed(self._fit_target)(rows, target[:, None], folds) for target in Y.T)
        with blas_threads(len(rows)):
            processes = Parallel(self.n_jobs, prefer="threads")(tasks)
        self.kernels_ = [process.kernel for process in processes]
        self.coef_ = np.hstack([process.coef for process in processes])
        self.intercept_ = np.array([process.intercept for process in processes])
        self.residuals_ = np.hstack([process.residuals for process in processes])
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Mean ratings: (pictures, targets), or (pictures,) if y was 1-D."""
        rows = new_data(self, X)
        Y = each_times(self.kernels_, rows, self.coef_) + self.intercept_
        return Y[:, 0] if self.flat_ else Y
