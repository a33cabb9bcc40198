"""Penalized linear fits on ready-made features: least squares, and softmax under the KL loss."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, optimize
from scipy.special import log_softmax

from .folds import Split


def _with_ones(F: np.ndarray) -> np.ndarray:
    return np.hstack([F, np.ones((len(F), 1), F.dtype)])


def ridge(
    F: np.ndarray, Y: np.ndarray, penalties: Sequence[float], folds: Sequence[Split]
) -> tuple[np.ndarray, np.ndarray]:
    """For each penalty: coefficients, (features + 1, targets), the intercept last; and held-out residuals."""

    def moments(rows: np.ndarray) -> np.ndarray:
        slabs = (rows[start : start + 4096] for start in range(0, len(rows), 4096))
        designs = (np.hstack([_with_ones(F[slab]), Y[slab]]) for slab in slabs)
        return sum((design.T @ design for design in designs), np.zeros((size + Y.shape[1],) * 2))

    def solve(sums: np.ndarray) -> np.ndarray:
        normals = (
            sums[:size, :size] + np.diag(np.r_[np.full(size - 1, penalty), 0]) for penalty in penalties
        )
        return np.array(
            [linalg.cho_solve(linalg.cho_factor(normal), sums[:size, size:]) for normal in normals]
        )

    size, everything = F.shape[1] + 1, np.arange(len(F))
    total = moments(everything)
    residuals = [
        Y[test] - _with_ones(F[test]) @ solve(total - moments(np.setdiff1d(everything, train)))
        for train, test in folds
    ]
    return solve(total), np.concatenate(residuals, axis=1)


def softmax_fit(F: np.ndarray, Y: np.ndarray, penalty: float, start: np.ndarray | None = None) -> np.ndarray:
    """Minimize the summed KL(Y, softmax(F W + b)) + penalty / 2 |W|^2. Returns W with b as its last row."""
    mean = F.mean(0, dtype=float)
    variance = np.maximum(np.einsum("ij,ij->j", F, F, dtype=float) - len(F) * mean**2, 0)
    # Dividing by the root of each coefficient's curvature makes L-BFGS converge in tens of steps.
    step = np.r_[variance / Y.shape[1] + penalty, len(F) / Y.shape[1]][:, None] ** -0.5
    floor = 0.01 / Y.shape[1]  # a hundredth of a vote keeps an emotion that nobody chose from minus infinity

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        W = flat.reshape(-1, Y.shape[1]) * step
        logs = log_softmax(F @ W[:-1].astype(F.dtype) + (W[-1] - mean @ W[:-1]), axis=1)
        error, base = np.exp(logs) - Y, log_softmax(W[-1])
        slope = (error.T.astype(F.dtype) @ F).T - np.outer(mean, error.sum(0)) + penalty * W[:-1]
        value = -np.vdot(Y, logs) + penalty / 2 * np.vdot(W[:-1], W[:-1]) - floor * base.sum()
        by_intercept = error.sum(0) + floor * (Y.shape[1] * np.exp(base) - 1)
        return value, (np.vstack([slope, by_intercept]) * step).ravel()

    W = np.zeros((F.shape[1] + 1, Y.shape[1])) if start is None else start.copy()
    W[-1] += mean @ W[:-1]
    best = optimize.minimize(loss, (W / step).ravel(), method="L-BFGS-B", jac=True, options={"ftol": 1e-7})
    W = best.x.reshape(W.shape) * step
    W[-1] -= mean @ W[:-1]
    return W


def softmax_search(
    F: np.ndarray, Y: np.ndarray, penalties: Sequence[float], folds: Sequence[Split]
) -> tuple[np.ndarray, float]:
    """`softmax_fit` at the penalty with the least held-out loss, and that penalty.

    Penalties are tried from the strongest down, each from the last solution, until the loss rises.
    """
    fits: list[np.ndarray | None] = [None] * len(folds)
    least, chosen, start = np.inf, max(penalties), None
    for penalty in sorted(penalties, reverse=True):
        loss = 0.0
        for number, (train, test) in enumerate(folds):
            W = fits[number] = softmax_fit(F[train], Y[train], penalty, fits[number])
            loss -= float(np.vdot(Y[test], log_softmax(F[test] @ W[:-1].astype(F.dtype) + W[-1], axis=1)))
        if loss >= least:
            break
        least, chosen, start = loss, penalty, fits[0]
    return softmax_fit(F, Y, chosen, start), chosen


def conformal_radius(residuals: np.ndarray, level: float) -> np.ndarray:
    """Per column, the ceil((n + 1) level)-th smallest held-out error; infinite if there are too few."""
    if not 0 < level < 1:
        raise ValueError(f"level is a share between 0 and 1, not {level}.")
    rank = int(np.ceil(round((len(residuals) + 1) * level, 9)))
    errors = np.vstack([np.sort(np.abs(residuals), axis=0), np.full(residuals.shape[1], np.inf)])
    return errors[rank - 1]
