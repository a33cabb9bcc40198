"""The strongest learners: a kernel that learns how much each block matters, under a softmax and under least squares.

First come the distances between pictures, then the kernel, then the two estimators.
"""

import copy
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy import linalg, optimize
from scipy.spatial.distance import squareform
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.metrics import euclidean_distances

from ..metrics import is_distribution, kl_divergence
from ..tables import same_rows
from .inputs import (
    SMALL,
    IntervalMixin,
    Regressor,
    Split,
    blas_threads,
    block_columns,
    folds_among,
    in_target_order,
    new_data,
)
from .linear import ridge, softmax_fit, softmax_loss, softmax_search

SCALING_ROWS = 20_000
TUNING_ROWS = 1500
SLAB = 2048  # rows whose kernel is in memory together
# Rows this near, where the mean squared distance is 1, are one picture, perhaps resized or saved again.
SAME_PICTURE = 0.1
LEAD = 0.9  # the share of all weight that one block has in a rival kernel
MIDDLING = 0.1  # the penalty under which rival kernels are compared


# Distances


def slabs(X: np.ndarray) -> list[slice]:
    return [slice(start, start + SLAB) for start in range(0, len(X), SLAB)]


def fit_scaling(
    X: np.ndarray,
    blocks: dict[str, np.ndarray],
    to_range: Collection[str] | None = None,
    equal_blocks: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """For each column of X, whether to take its square root, and what to divide it by after that.

    Blocks of probabilities are compared by their square roots, blocks of unit vectors as they are, and all others
    after standardizing their columns. If `to_range` is given, the columns of those blocks get a range of 1 instead,
    and the others stay as they are. With `equal_blocks`, every block then gets a mean squared distance of 1.
    """
    rooted = np.zeros(X.shape[1], bool)
    divisors = np.ones(X.shape[1])
    for name, columns in blocks.items():
        block = X[:, columns].astype(float)
        are_probabilities = block.min() >= 0 and np.allclose(block.sum(1), 1, atol=0.01)
        if to_range is None and are_probabilities:
            rooted[columns] = True
            block = np.sqrt(block)
        ranges = np.ptp(block, axis=0)
        varies = ranges > 0
        deviations = np.where(varies, block.std(0), 0)
        are_unit_vectors = np.allclose(np.linalg.norm(block, axis=1), 1, atol=0.01)
        if to_range is None and not are_unit_vectors:
            divisors[columns] = np.where(varies, deviations, 1)
        elif to_range is not None and name in to_range:
            divisors[columns] = np.where(varies, ranges, 1)
        if equal_blocks:
            mean_squared_distance = 2 * np.sum((deviations / divisors[columns]) ** 2)
            divisors[columns] *= np.sqrt(mean_squared_distance) or 1
    return rooted, divisors


def scaled(X: np.ndarray, rooted: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    """X under the scaling that `fit_scaling` returned, in float64."""
    X = X.astype(float)
    X[:, rooted] = np.sqrt(X[:, rooted].clip(0))
    X /= divisors
    return X


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """(rows of A, rows of B) in float32, from float64 sums."""
    center = B.mean(0, dtype=float)  # a large constant column would swamp the sums
    B = B - center
    distances = np.empty((len(A), len(B)), np.float32)
    for slab in slabs(A):
        distances[slab] = euclidean_distances(A[slab] - center, B, squared=True)
    return distances


def _are_copies(distances: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """For each pair of rows, whether they are one picture. `distances` holds a matrix per block."""
    return np.less(sum(distances), SAME_PICTURE * len(distances))


# The kernel


def _from_logs(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The blocks' weights, the blocks' gammas and the noise variance, of which `theta` holds the logs."""
    weights, gammas = np.exp(theta[:-1]).reshape(2, -1)
    return weights, gammas, float(np.exp(theta[-1]))


def _tuning_loss(theta: np.ndarray, distances: np.ndarray, Y: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the log marginal likelihood of a Gaussian process with a weak prior on `theta`, and its gradient.

    `distances` is (blocks, pairs), with each pair of rows once, in the order of `squareform`.
    """
    weights, gammas, noise = _from_logs(theta)
    targets = Y.shape[1]
    kernels = distances * -gammas[:, None].astype(np.float32)
    np.exp(kernels, out=kernels)
    between_rows = (weights.astype(np.float32) @ kernels).astype(float)
    covariance = squareform(between_rows + 1)  # 1: the intercept
    np.fill_diagonal(covariance, weights.sum() + 1 + noise)
    root = np.linalg.cholesky(covariance, upper=True).T  # unlike SciPy's, it lets other threads run
    alpha = linalg.cho_solve((root, True), Y, check_finite=False)
    value = 0.5 * np.vdot(Y, alpha) + targets * np.log(np.diag(root)).sum()

    lower_of_inverse, _ = linalg.lapack.dpotri(root, lower=True, overwrite_c=True)
    by_covariance = targets * lower_of_inverse.T - alpha @ alpha.T
    by_diagonal = 0.5 * np.trace(by_covariance)
    by_pair = squareform(by_covariance, checks=False).astype(np.float32)  # from above the diagonal
    by_weight = weights * (kernels @ by_pair + by_diagonal)
    kernels *= distances
    by_gamma = -weights * gammas * (kernels @ by_pair)
    gradient = np.r_[by_weight, by_gamma, noise * by_diagonal]

    from_prior = theta + 1  # each log is normal about -1, with a variance of 4
    return value + (from_prior**2).sum() / 8, gradient + from_prior / 4


def _most_likely(distances: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The weights, gammas and noise for standardized `Y`. `distances` is (blocks, rows, rows)."""
    blocks = len(distances)
    of_pairs = np.stack([squareform(matrix, checks=False) for matrix in distances])
    start = np.log([1 / blocks] * blocks + [0.7] * blocks + [0.2])
    bounds = [(-8, 5)] * blocks + [(-5, 0.7)] * blocks + [(-5, 2)]
    best = optimize.minimize(
        _tuning_loss,
        start,
        (of_pairs, Y),
        method="L-BFGS-B",
        jac=True,
        bounds=bounds,
        options={"ftol": 1e-4},
    )
    return _from_logs(best.x)


@dataclass(repr=False, eq=False)
class LearnedKernel(BaseEstimator):
    """A sum of one RBF kernel per block, with the weights and widths that make the ratings most likely.

    `fit_scaling` first scales the blocks. Beyond `landmarks` rows, Nystroem's method approximates the kernel.
    """

    landmarks: int | np.ndarray = 2000
    random_state: int | None = 0

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        return scaled(X, self.rooted_, self.scale_)

    def _distances(self, X: np.ndarray, Z: np.ndarray) -> list[np.ndarray]:
        return [squared_distances(X[:, columns], Z[:, columns]) for columns in self.blocks_.values()]

    def _without_copies(self, X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of `rows` that repeat no earlier one, and their distances. A copy would hide the ratings' noise."""
        sample = self._scaled(X[rows])
        distances = np.stack(self._distances(sample, sample))
        is_copy = np.tril(_are_copies(distances), -1).any(1)
        if is_copy.mean() >= 0.25:  # in few dimensions, most rows have a close neighbor that is no copy
            return rows, distances
        return rows[~is_copy], distances[:, ~is_copy][:, :, ~is_copy]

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
        for slab in slabs(X):
            yield slab, self._distances(self._scaled(X[slab]), landmarks)

    def _of(self, distances: list[np.ndarray]) -> np.ndarray:
        terms = zip(self.weights_.tolist(), self.gammas_.tolist(), distances, strict=True)
        return np.asarray(sum(weight * np.exp(-gamma * squared) for weight, gamma, squared in terms))

    def _measures_like(self, other: "LearnedKernel") -> bool:
        names = ("rooted_", "scale_", "landmarks_")
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in names)

    def at(self, X: np.ndarray) -> np.ndarray:
        """kernel(X, landmarks), in float32."""
        return np.vstack([self._of(distances) for _, distances in self._slabs(X)])

    def times(self, X: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """kernel(X, landmarks) @ matrix. Rows of `matrix` beyond the landmarks are padding."""
        matrix = matrix[: len(self.landmarks_)]
        product = np.empty((len(X), matrix.shape[1]), matrix.dtype)
        for slab, distances in self._slabs(X):
            product[slab] = self._of(distances) @ matrix
        return product

    def copies_among_landmarks(self, X: np.ndarray) -> np.ndarray:
        """(rows, landmarks): whether the two are one picture."""
        return _are_copies(self._distances(self._scaled(X), self._scaled(self.landmarks_)))

    def own_pull(self, X: np.ndarray, coef: np.ndarray, noise: float) -> np.ndarray:
        """How much of ``times(X, coef)`` a Gaussian process owes to having been trained on each row itself."""
        pull = np.zeros((len(X), coef.shape[1]))
        copies = self.copies_among_landmarks(X)
        if not copies.any():
            return pull
        precision = linalg.inv(self.at(self.landmarks_) + noise * np.eye(len(self.landmarks_)))
        influence = self.times(X, precision)
        for row in np.flatnonzero(copies.any(1)):
            own = np.flatnonzero(copies[row])
            pull[row] = influence[row, own] @ linalg.solve(precision[np.ix_(own, own)], coef[own])
        return pull

    def features(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features whose products give the kernel, and the matrix that `times` turns into them."""
        gram = self.at(self.landmarks_)
        values, vectors = np.linalg.eigh(gram.astype(float))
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


# The estimators


@dataclass(repr=False, eq=False)
class KernelSoftmax(Regressor, BaseEstimator):
    """Predicts a whole distribution: softmax(f(x)), with f in a learned kernel's function space.

    Minimizes the summed KL divergence plus ``penalty / 2`` times the squared norm of f, so every share is positive
    and nothing is clipped.

    Parameters
    ----------
    penalties : list of float, optional
        Candidates, compared by cross-validation within the training rows.
    landmarks : int or array
        Up to this many rows the kernel is exact; beyond, it is approximated from this many, or from the given rows.
    cv : int or splitter
        The folds that choose the penalty.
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
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> X = al.extract(data, "embedding")
    >>> model = al.KernelSoftmax().fit(X[::3], data.votes[::3], data.groups[::3])  # every third, for speed
    >>> model.predict(X.loc[["Lake 17.jpg"]]).round(1)  # from very unpleasant to very pleasant
    array([[0. , 0. , 0.1, 0.3, 0.6]])
    """

    penalties: Sequence[float] | None = None
    landmarks: int | np.ndarray = 2000
    cv: Any = 5
    random_state: int | None = 0
    n_jobs: int | None = None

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
        """Learn the kernel, then the softmax.

        Parameters
        ----------
        X : array or DataFrame (pictures, features)
            Each block of ``block__name`` columns gets its own weight and width.
        y : array or DataFrame (pictures, emotions)
            Rows sum to 1.
        groups : array or Series, optional
            Keeps related pictures in one fold.

        Returns
        -------
        self
        """
        rows, Y, folds = self._training(X, y, groups)
        if not is_distribution(Y):
            raise ValueError(
                "KernelSoftmax needs a column per emotion and rows that sum to 1. Divide votes by their total, "
                "turn labels into columns with pandas.get_dummies, or use KernelRegressor for other ratings."
            )
        if len(rows) > SMALL:
            folds = folds[:1]  # which tests enough rows to choose a penalty

        self.kernel_: LearnedKernel = LearnedKernel(self.landmarks, self.random_state)
        with blas_threads(TUNING_ROWS):
            self.kernel_.fit(rows, Y, block_columns(self))
        with blas_threads(len(rows), self.n_jobs):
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
        """Each picture's distribution.

        Parameters
        ----------
        X : array or DataFrame (pictures, features)

        Returns
        -------
        array (pictures, emotions)
        """
        rows = new_data(self, X)
        log_odds = self.kernel_.times(rows, self.coef_) + self.intercept_
        return softmax(log_odds, axis=1)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Minus the mean KL divergence, so that more is better.

        Parameters
        ----------
        X, y
            As for `fit`.
        sample_weight : array (pictures,), optional

        Returns
        -------
        float
        """
        X, y, weights = same_rows(X=X, y=y, sample_weight=sample_weight)
        divergences = kl_divergence(in_target_order(self, y), self.predict(X))
        return -float(np.average(divergences, weights=weights))


@dataclass(repr=False, eq=False)
class KernelRegressor(IntervalMixin, Regressor, BaseEstimator):
    """Predicts valence, arousal or any other mean rating, by a Gaussian process per target.

    Each target learns its own kernel and noise by marginal likelihood.

    Parameters
    ----------
    landmarks : int or array
        Up to this many rows the kernel is exact; beyond, it is approximated from this many, or from the given rows.
    cv : int or splitter
        The folds whose errors set the width of `predict_interval`.
    random_state : int
        Seeds the folds and the landmarks.
    n_jobs : int, optional
        Targets fitted at a time.

    Attributes
    ----------
    residuals_ : array (held-out pictures, targets)
        Ratings less their cross-validated predictions, fold after fold. NaN pads a target with fewer ratings.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> X = al.extract(data, "embedding")
    >>> model = al.KernelRegressor().fit(X[::3], data.ratings[::3], data.groups[::3])  # every third, for speed
    >>> model.predict(X.loc[["Sunset 4.jpg"]]).round(1)  # valence and arousal
    array([[6.5, 4. ]])
    """

    landmarks: int | np.ndarray = 2000
    cv: Any = 5
    random_state: int | None = 0
    n_jobs: int | None = -1

    def _fit_target(self, rows: np.ndarray, target: np.ndarray, folds: list[Split]) -> tuple[Any, ...]:
        """The kernel, a coefficient per landmark, the intercept and the residuals."""
        is_rated = ~np.isnan(target)
        rows = rows if is_rated.all() else rows[is_rated]  # a copy of all rows may take gigabytes
        ratings = target[is_rated, None]
        kernel = LearnedKernel(self.landmarks, self.random_state).fit(rows, ratings, block_columns(self))
        features, basis = kernel.features(rows)
        # What the landmarks leave out of the kernel acts as further noise.
        kept_variance = np.einsum("ij,ij->i", features, features).mean(dtype=float)
        lost_variance = max(kernel.weights_.sum() - kept_variance, 0)
        noise = kernel.noise_ + lost_variance
        [weights], [errors] = ridge(features, ratings, [noise], folds_among(folds, is_rated))
        return kernel, basis @ weights[:-1, 0], weights[-1, 0], errors[:, 0]

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit each target.

        Parameters
        ----------
        X : array or DataFrame (pictures, features)
            Each block of ``block__name`` columns gets its own weight and width.
        y : array or DataFrame (pictures, targets), or 1-D
            NaN is a missing rating: each target learns from the pictures that have it.
        groups : array or Series, optional
            Keeps related pictures in one of the folds that size the intervals.

        Returns
        -------
        self
        """
        rows, Y, folds = self._training(X, y, groups, gaps=True)
        tasks = (delayed(self._fit_target)(rows, target, folds) for target in Y.T)
        with blas_threads(len(rows)):
            fits = Parallel(self.n_jobs, prefer="threads")(tasks)
        kernels, coefs, intercepts, residuals = zip(*fits, strict=True)
        self.kernels_ = list(kernels)
        # A target with fewer ratings has fewer landmarks, and zeros fill the rest of its column.
        self.coef_ = np.array(list(zip_longest(*coefs, fillvalue=0)))
        self.intercept_ = np.array(intercepts)
        self.residuals_ = np.array(list(zip_longest(*residuals, fillvalue=np.nan)))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Mean ratings.

        Parameters
        ----------
        X : array or DataFrame (pictures, features)

        Returns
        -------
        array (pictures, targets)
            Or (pictures,) if y was 1-D.
        """
        rows = new_data(self, X)
        Y = each_times(self.kernels_, rows, self.coef_) + self.intercept_
        return Y[:, 0] if self.flat_ else Y
