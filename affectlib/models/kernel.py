"""A kernel that learns how much each block of features matters."""

import copy
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg, optimize
from sklearn.base import BaseEstimator

from .distances import squared_distances
from .scaling import fit_scaling, scaled

SCALING_ROWS = 20_000
TUNING_ROWS = 1500
SLAB = 2048  # rows whose kernel is in memory together
# Rows this near, of a mean distance of 1, are one picture. Its copies would pass for ratings without noise.
COPY = 0.05
SEEN = 0.1  # the same, for a picture that may have been saved again or resized since
LEAD = 0.9  # the share of all weight that one block has in a rival kernel


def _from_logs(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The blocks' weights, the blocks' gammas and the noise variance, of which `theta` holds the logs."""
    weights, gammas = np.exp(theta[:-1]).reshape(2, -1)
    return weights, gammas, float(np.exp(theta[-1]))


def _tuning_loss(theta: np.ndarray, distances: np.ndarray, Y: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the log marginal likelihood of a Gaussian process with a weak prior on `theta`, and its gradient."""
    weights, gammas, noise = _from_logs(theta)
    rows, targets = Y.shape
    diagonal = np.diag_indices(rows)
    kernels = np.exp(distances * -gammas[:, None, None].astype(np.float32))
    covariance = np.tensordot(weights.astype(np.float32), kernels, 1).astype(float) + 1  # 1: the intercept
    covariance[diagonal] += noise
    root = linalg.cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    alpha = linalg.cho_solve((root, True), Y, check_finite=False)
    value = 0.5 * np.vdot(Y, alpha) + targets * np.log(np.diag(root)).sum()

    inverse, _ = linalg.lapack.dpotri(root, lower=True, overwrite_c=True)
    # One triangle of the inverse, doubled, stands for the whole in a product with a symmetric matrix.
    inverse[diagonal] *= 0.5
    by_covariance = (targets * inverse.T - 0.5 * alpha @ alpha.T).astype(np.float32)
    terms = np.multiply(kernels, by_covariance, out=kernels)
    by_weight = weights * terms.sum((1, 2), dtype=float)
    by_gamma = -weights * gammas * (terms * distances).sum((1, 2), dtype=float)
    by_noise = noise * np.trace(by_covariance, dtype=float)
    gradient = np.r_[by_weight, by_gamma, by_noise]

    from_prior = theta + 1  # each log is normal about -1, with a variance of 4
    return value + (from_prior**2).sum() / 8, gradient + from_prior / 4


def _most_likely(distances: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The weights, gammas and noise for standardized `Y`. `distances` is (blocks, rows, rows)."""
    blocks = len(distances)
    start = np.log([1 / blocks] * blocks + [0.7] * blocks + [0.2])
    bounds = [(-8, 5)] * blocks + [(-5, 0.7)] * blocks + [(-5, 2)]
    best = optimize.minimize(
        _tuning_loss,
        start,
        (distances, Y),
        method="L-BFGS-B",
        jac=True,
        bounds=bounds,
        options={"ftol": 1e-4},
    )
    return _from_logs(best.x)


class LearnedKernel(BaseEstimator):
    """A sum of one RBF kernel per block, with the weights and widths that make the ratings most likely.

    `fit_scaling` first scales the blocks. Beyond `landmarks` rows, Nystroem's method approximates the kernel.
    """

    def __init__(self, landmarks: int | np.ndarray = 2000, random_state: int | None = 0) -> None:
        self.landmarks = landmarks
        self.random_state = random_state

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        return scaled(X, self.rooted_, self.scale_)

    def _distances(self, X: np.ndarray, Z: np.ndarray) -> Iterator[np.ndarray]:
        return (squared_distances(X[:, columns], Z[:, columns]) for columns in self.blocks_.values())

    def _without_copies(self, X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of `rows` that repeat no earlier one, and their distances by block."""
        sample = self._scaled(X[rows])
        distances = np.stack(list(self._distances(sample, sample)))
        is_copy = np.tril(distances.mean(0) < COPY, -1).any(1)
        if is_copy.mean() >= 0.25:  # in few dimensions, most rows have a close neighbor that is no copy
            return rows, distances
        distinct = distances[:, ~is_copy][:, :, ~is_copy]
        return rows[~is_copy], np.ascontiguousarray(distinct)

    def fit(self, X: np.ndarray, Y: np.ndarray, blocks: dict[str, np.ndarray]) -> "LearnedKernel":
        order = np.random.default_rng(self.random_state).permutation(len(X))
        self.blocks_ = blocks
        self.rooted_, self.scale_ = fit_scaling(X[order[:SCALING_ROWS]], blocks)
        self.spread_ = float(np.sqrt(Y.var(0).mean())) or 1.0

        rows, distances = self._without_copies(X, order[:TUNING_ROWS])
        standardized = (Y[rows] - Y.mean(0)) / self.spread_
        self.weights_, self.gammas_, self.noise_ = _most_likely(distances, standardized)

        landmarks = self.landmarks
        if not isinstance(landmarks, np.ndarray):
            landmarks = X[np.sort(order[:landmarks])]
        self.landmarks_ = np.asarray(landmarks, np.float32)
        return self

    def rivals(self) -> list["LearnedKernel"]:
        """Copies in which one of the two blocks with the most weight times columns has nearly all the weight.

        The weights were tuned on a sample, which favors narrow blocks. Wide ones gain more from more rows.
        """
        if len(self.blocks_) < 2:
            return []
        widths = np.array([len(columns) for columns in self.blocks_.values()])
        rivals = []
        for leader in np.argsort(-self.weights_ * widths)[:2]:
            rival = copy.copy(self)
            rival.weights_ = (1 - LEAD) * self.weights_
            rival.weights_[leader] += LEAD * self.weights_.sum()
            rivals.append(rival)
        return rivals

    def _slabs(self, X: np.ndarray) -> Iterator[tuple[slice, list[np.ndarray]]]:
        """A slab of rows at a time, with its distances from the landmarks by block."""
        landmarks = self._scaled(self.landmarks_)
        for start in range(0, len(X), SLAB):
            slab = slice(start, start + SLAB)
            yield slab, list(self._distances(self._scaled(X[slab]), landmarks))

    def _of(self, distances: list[np.ndarray]) -> np.ndarray:
        terms = zip(self.weights_.tolist(), self.gammas_.tolist(), distances, strict=True)
        return np.asarray(sum(weight * np.exp(-gamma * squared) for weight, gamma, squared in terms))

    def _measures_like(self, other: "LearnedKernel") -> bool:
        names = ("rooted_", "scale_", "landmarks_")
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in names)

    def times(self, X: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """kernel(X, landmarks) @ matrix."""
        product = np.empty((len(X), matrix.shape[1]), matrix.dtype)
        for slab, distances in self._slabs(X):
            product[slab] = self._of(distances) @ matrix
        return product

    def copies_among_landmarks(self, X: np.ndarray) -> np.ndarray:
        """(rows, landmarks): whether the two are one picture."""
        distances = self._distances(self._scaled(X), self._scaled(self.landmarks_))
        return np.less(sum(distances), SEEN * len(self.blocks_))

    def own_pull(self, X: np.ndarray, coef: np.ndarray, noise: float) -> np.ndarray:
        """How much of ``times(X, coef)`` a Gaussian process owes to having been trained on each row itself."""
        pull = np.zeros((len(X), coef.shape[1]))
        copies = self.copies_among_landmarks(X)
        if not copies.any():
            return pull
        identity = np.eye(len(self.landmarks_))
        precision = linalg.inv(self.times(self.landmarks_, identity) + noise * identity)
        influence = self.times(X, precision)
        for row in np.flatnonzero(copies.any(1)):
            own = np.flatnonzero(copies[row])
            pull[row] = influence[row, own] @ linalg.solve(precision[np.ix_(own, own)], coef[own])
        return pull

    def features(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features whose products give the kernel, and the matrix that `times` turns into them."""
        gram = self.times(self.landmarks_, np.eye(len(self.landmarks_), dtype=np.float32))
        values, vectors = linalg.eigh(gram.astype(float), driver="evd")
        kept = values > 1e-7 * values[-1]
        roots = np.sqrt(values[kept])
        basis = vectors[:, kept] / roots
        is_exact = len(X) == len(gram) and np.array_equal(X.astype(np.float32), self.landmarks_)
        if is_exact:
            return vectors[:, kept] * roots, basis
        return self.times(X, basis.astype(np.float32)), basis


def each_times(kernels: Sequence[LearnedKernel], X: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Each kernel times its own column of `matrix`. Those that were fitted with one seed share their distances."""
    first, *others = kernels
    if not all(first._measures_like(other) for other in others):
        return np.hstack([kernel.times(X, matrix[:, [number]]) for number, kernel in enumerate(kernels)])
    product = np.empty((len(X), len(kernels)), matrix.dtype)
    for slab, distances in first._slabs(X):
        for number, kernel in enumerate(kernels):
            product[slab, number] = kernel._of(distances) @ matrix[:, number]
    return product
