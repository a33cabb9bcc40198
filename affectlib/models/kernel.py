"""A kernel that learns how much each block of features matters."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg, optimize
from sklearn.base import BaseEstimator

from .distances import squared_distances
from .scaling import fit_scaling, scaled

TUNING_ROWS = 1500
SLAB = 2048
COPY = (
    0.05  # rows this near, of a mean distance of 1, are one picture: it would pass for ratings without noise
)


def _evidence(theta: np.ndarray, distances: np.ndarray, Y: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the log marginal likelihood of a Gaussian process with a weak prior on `theta`, and its gradient.

    `theta` holds the logs of the blocks' weights, the blocks' gammas, and the noise variance.
    """
    (weights, gammas), noise = np.exp(theta[:-1]).reshape(2, -1), np.exp(theta[-1])
    parts = np.exp(distances * -gammas[:, None, None].astype(np.float32))
    covariance = np.tensordot(weights.astype(np.float32), parts, 1).astype(float) + 1  # 1: the intercept
    covariance.flat[:: len(Y) + 1] += noise
    root = linalg.cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    alpha = linalg.cho_solve((root, True), Y, check_finite=False)
    value = 0.5 * np.vdot(Y, alpha) + Y.shape[1] * np.log(np.diag(root)).sum()
    inverse = linalg.lapack.dpotri(root, lower=True, overwrite_c=True)[0]
    # One triangle of the inverse, doubled, stands for the whole in a product with a symmetric matrix.
    inverse.flat[:: len(Y) + 1] *= 0.5
    slope = (Y.shape[1] * inverse.T - 0.5 * alpha @ alpha.T).astype(np.float32)
    parts *= slope
    by_weight = weights * parts.sum((1, 2), dtype=float)
    by_gamma = -weights * gammas * (parts * distances).sum((1, 2), dtype=float)
    gradient = np.r_[by_weight, by_gamma, noise * np.trace(slope, dtype=float)]
    return value + ((theta + 1) ** 2).sum() / 8, gradient + (theta + 1) / 4


class LearnedKernel(BaseEstimator):
    """A sum of one RBF kernel per block, with the weights and widths that make the ratings most likely.

    Blocks of probabilities are compared by their square roots, blocks of unit vectors as they are, and all
    others after standardizing their columns. Beyond `landmarks` rows, Nystroem's method approximates it.
    """

    def __init__(self, landmarks: int | np.ndarray = 2000, random_state: int | None = 0) -> None:
        self.landmarks = landmarks
        self.random_state = random_state

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        return scaled(X, self.rooted_, self.scale_)

    def _distances(self, X: np.ndarray, Z: np.ndarray) -> Iterator[np.ndarray]:
        return (squared_distances(X[:, columns], Z[:, columns]) for columns in self.blocks_.values())

    def fit(self, X: np.ndarray, Y: np.ndarray, blocks: dict[str, np.ndarray]) -> "LearnedKernel":
        order = np.random.default_rng(self.random_state).permutation(len(X))
        sample, rows = X[order[:20000]], order[:TUNING_ROWS]
        self.blocks_ = blocks
        self.rooted_, self.scale_ = fit_scaling(sample, blocks)

        self.spread_ = float(np.sqrt(Y.var(0).mean())) or 1.0
        tuning = self._scaled(X[rows])
        distances = np.stack(list(self._distances(tuning, tuning)))
        copies = np.tril(distances.mean(0) < COPY, -1).any(1)
        if copies.mean() < 0.25:  # in few dimensions, most rows have a close neighbor that is no copy
            rows, distances = rows[~copies], np.ascontiguousarray(distances[:, ~copies][:, :, ~copies])
        start = np.log(np.r_[np.full(len(blocks), 1 / len(blocks)), np.full(len(blocks), 0.7), 0.2])
        data = (distances, (Y[rows] - Y.mean(0)) / self.spread_)
        bounds = [(-8, 5)] * len(blocks) + [(-5, 0.7)] * len(blocks) + [(-5, 2)]
        best = optimize.minimize(
            _evidence, start, data, "L-BFGS-B", True, bounds=bounds, options={"ftol": 1e-4}
        )
        self.weights_, self.gammas_ = np.exp(best.x[:-1]).reshape(2, -1)
        self.noise_ = float(np.exp(best.x[-1]))
        given = isinstance(self.landmarks, np.ndarray)
        self.landmarks_ = np.asarray(
            self.landmarks if given else X[np.sort(order[: self.landmarks])], np.float32
        )
        return self

    def times(self, X: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """kernel(X, landmarks) @ matrix, a slab of rows at a time."""
        landmarks, out = self._scaled(self.landmarks_), np.empty((len(X), matrix.shape[1]), matrix.dtype)
        for start in range(0, len(X), SLAB):
            distances = self._distances(self._scaled(X[start : start + SLAB]), landmarks)
            terms = zip(self.weights_.tolist(), self.gammas_.tolist(), distances, strict=True)
            out[start : start + SLAB] = sum(w * np.exp(-gamma * d) for w, gamma, d in terms) @ matrix
        return out

    def features(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features whose products give the kernel, and the matrix that `times` turns into them."""
        gram = self.times(self.landmarks_, np.eye(len(self.landmarks_), dtype=np.float32))
        values, vectors = linalg.eigh(gram.astype(float), driver="evd")
        kept = values > 1e-7 * values[-1]
        basis = vectors[:, kept] / np.sqrt(values[kept])
        exact = len(X) == len(gram) and np.array_equal(X.astype(np.float32), self.landmarks_)
        return (
            vectors[:, kept] * np.sqrt(values[kept]) if exact else self.times(X, basis.astype(np.float32))
        ), basis
