"""Penalized linear fits on ready-made features: least squares, and softmax under the KL loss."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, optimize
from scipy.special import log_softmax

from .inputs import Split, scipy_on_one_thread, usable_folds

SLAB = 4096  # rows that are in float64 together


def _with_ones(F: np.ndarray) -> np.ndarray:
    return np.hstack([F, np.ones((len(F), 1), F.dtype)])


def _moments(F: np.ndarray, Y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Over `rows`, the sums of products of all pairs of columns of [F, 1, Y]."""
    size = F.shape[1] + 1 + Y.shape[1]
    sums = np.zeros((size, size))
    for slab in np.array_split(rows, len(rows) // SLAB + 1):
        design = np.hstack([_with_ones(F[slab]), Y[slab]])
        sums += design.T @ design
    return sums


def _solve_ridge(moments: np.ndarray, features: int, penalties: Sequence[float]) -> np.ndarray:
    """The weights for each penalty, which spares the intercept."""
    size = features + 1
    weights = []
    for penalty in penalties:
        normal = moments[:size, :size].copy()
        normal[np.diag_indices(features)] += penalty
        weights.append(linalg.cho_solve(linalg.cho_factor(normal), moments[:size, size:]))
    return np.array(weights)


def ridge(
    F: np.ndarray, Y: np.ndarray, penalties: Sequence[float], folds: list[Split]
) -> tuple[np.ndarray, np.ndarray]:
    """For each penalty: coefficients, (features + 1, targets), the intercept last; and held-out residuals.

    A fold's sums are those of all rows less those that it leaves out, and they serve every penalty. That is what
    makes this faster than scikit-learn's `Ridge` under `cross_val_predict`. A row with NaN in `Y` takes no part.
    """
    is_rated = ~np.isnan(Y).any(1)
    rated = np.flatnonzero(is_rated)
    total = _moments(F, Y, rated)
    residuals = []
    for train, test in usable_folds(folds, is_rated):
        left_out = _moments(F, Y, np.setdiff1d(rated, train))
        weights = _solve_ridge(total - left_out, F.shape[1], penalties)
        residuals.append(Y[test] - _with_ones(F[test]) @ weights)
    return _solve_ridge(total, F.shape[1], penalties), np.concatenate(residuals, axis=1)


def softmax_fit(F: np.ndarray, Y: np.ndarray, penalty: float, start: np.ndarray | None = None) -> np.ndarray:
    """Minimize the summed KL(Y, softmax(F W + b)) + penalty / 2 |W|^2. Returns W with b as its last row."""
    rows, emotions = Y.shape
    mean = F.mean(0, dtype=float)
    squares = np.einsum("ij,ij->j", F, F, dtype=float)
    variation = np.maximum(squares - rows * mean**2, 0)
    curvature = np.r_[variation / emotions + penalty, rows / emotions]
    step = curvature[:, None] ** -0.5  # in these units, L-BFGS converges in tens of steps
    # A hundredth of a vote keeps an emotion that nobody chose from minus infinity.
    pseudo_votes = 0.01 / emotions

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        """Here the intercept is that of centered features."""
        weights = flat.reshape(-1, emotions) * step
        coef = weights[:-1]
        intercept = weights[-1]
        logs = log_softmax(F @ coef.astype(F.dtype) + (intercept - mean @ coef), axis=1)
        logs_at_mean = log_softmax(intercept)
        value = -np.vdot(Y, logs) + penalty / 2 * np.vdot(coef, coef) - pseudo_votes * logs_at_mean.sum()
        error = np.exp(logs) - Y
        by_coef = (error.T.astype(F.dtype) @ F).T - np.outer(mean, error.sum(0)) + penalty * coef
        by_intercept = error.sum(0) + pseudo_votes * (emotions * np.exp(logs_at_mean) - 1)
        gradient = np.vstack([by_coef, by_intercept]) * step
        return value, gradient.ravel()

    W = np.zeros((F.shape[1] + 1, emotions)) if start is None else start.copy()
    W[-1] += mean @ W[:-1]
    with scipy_on_one_thread():
        best = optimize.minimize(
            loss, (W / step).ravel(), method="L-BFGS-B", jac=True, options={"ftol": 1e-7}
        )
    W = best.x.reshape(W.shape) * step
    W[-1] -= mean @ W[:-1]
    return W


def softmax_loss(F: np.ndarray, Y: np.ndarray, W: np.ndarray) -> float:
    """The summed cross-entropy of the weights that `softmax_fit` gave."""
    return -float(np.vdot(Y, log_softmax(F @ W[:-1].astype(F.dtype) + W[-1], axis=1)))


def softmax_search(
    F: np.ndarray, Y: np.ndarray, penalties: Sequence[float], folds: Sequence[Split]
) -> tuple[np.ndarray, float]:
    """`softmax_fit` at the penalty with the least held-out loss, and that penalty.

    Penalties are tried from the strongest down, each from the last solution, until the loss rises.
    """
    Y = Y / Y.sum(1, keepdims=True)  # published shares are rounded
    fits: list[np.ndarray | None] = [None] * len(folds)
    least = np.inf
    chosen = max(penalties)
    start = None
    for penalty in sorted(penalties, reverse=True):
        loss = 0.0
        for number, (train, test) in enumerate(folds):
            W = softmax_fit(F[train], Y[train], penalty, fits[number])
            fits[number] = W
            loss += softmax_loss(F[test], Y[test], W)
        if loss >= least:
            break
        least = loss
        chosen = penalty
        start = fits[0]
    return softmax_fit(F, Y, chosen, start), chosen
