"""Learning a scale from a few ratings, with another model's scores to start from."""

import copy
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, stats
from scipy.special import softmax
from sklearn.base import BaseEstimator

from ...models.inputs import IntervalMixin, Regressor, blas_threads, inner_folds, new_data, training_data
from ...models.kernel import KernelRegressor, KernelSoftmax, LearnedKernel
from ...tables import same_rows

# The prior, for ratings and scores that are standardized. Each hypothesis names a leading score with a sign, and one
# value from each of the first three tuples: the variance that is owed to all scores, to the pictures, and to noise.
OF_SCORES = (0.0, 0.1)
OF_PICTURES = (0.02, 0.2, 0.8)
OF_NOISE = (0.05, 0.15, 0.4)
SLOPE = 0.7  # expected, on the leading score
SLOPE_VARIANCE = 0.05
SAME_NAME = 0.99  # the chance that a scale follows the score of its own name, where there is one
FIRST_SCORE = 0.8  # otherwise, the chance that it follows the first score: most scales follow valence
LEAST_SHARE_SPREAD = 0.1  # so that an emotion which few of the rated pictures evoke is not magnified
GAMMA = 0.5  # of each block's RBF kernel, where pictures lie at a mean squared distance of 1


class Weights(NamedTuple):
    """A scale is intercept + standardized scores @ slopes + kernel(picture, rated pictures) @ coef."""

    intercept: float
    slopes: np.ndarray
    coef: np.ndarray


def favorite(scale: Any, scores: list[Any]) -> tuple[int, float]:
    """The number of the score that `scale` is expected to follow, and the chance that it does."""
    names = [str(score).casefold() for score in scores]
    if str(scale).casefold() in names:
        return names.index(str(scale).casefold()), SAME_NAME
    return 0, FIRST_SCORE


def _chances(scale: Any, scores: list[Any]) -> np.ndarray:
    """The prior chance that `scale` rises with each of `scores`, and then that it falls with each."""
    number, chance = favorite(scale, scores)
    chances = np.full(2 * len(scores), (1 - chance) / (2 * len(scores) - 1))
    chances[number] = chance
    return chances


def posterior(scores: np.ndarray, gram: np.ndarray, ratings: np.ndarray, chances: np.ndarray) -> Weights:
    """The mean of Gaussian processes, each weighted by its prior chance and by how likely it makes `ratings`."""
    spread = ratings.std()
    y = (ratings - ratings.mean()) / (spread or 1)
    center = scores.mean(0)
    Z = scores - center
    count = Z.shape[1]
    signs = np.hstack([np.eye(count), -np.eye(count)])
    leaders = Z @ signs  # a column per hypothesis
    errors = y[:, None] - SLOPE * leaders

    logs = []
    candidates = []  # per hypothesis, a column of all that `Weights` holds
    for of_scores, of_pictures, noise in itertools.product(OF_SCORES, OF_PICTURES, OF_NOISE):
        covariance = 1 + of_scores / count * Z @ Z.T + of_pictures * gram + noise * np.eye(len(y))
        factor = linalg.cho_factor(covariance, check_finite=False)
        solved_leaders = linalg.cho_solve(factor, leaders, check_finite=False)
        solved_errors = linalg.cho_solve(factor, errors, check_finite=False)
        # The leader's slope adds one term to the covariance, which Sherman and Morrison's formula takes in.
        gains = 1 + SLOPE_VARIANCE * (leaders * solved_leaders).sum(0)
        changes = SLOPE_VARIANCE * (leaders * solved_errors).sum(0) / gains
        duals = solved_errors - changes * solved_leaders
        log_determinants = 2 * np.log(np.diag(factor[0])).sum() + np.log(gains)
        logs.append(np.log(chances) - (log_determinants + (errors * duals).sum(0)) / 2)
        slopes = of_scores / count * Z.T @ duals + signs * (SLOPE + changes)
        candidates.append(np.vstack([duals.sum(0), slopes, of_pictures * duals]))

    mean = spread * np.hstack(candidates) @ softmax(np.concatenate(logs))
    offset, mean_slopes, coef = np.split(mean, [1, 1 + count])
    return Weights(ratings.mean() + offset[0] - center @ mean_slopes, mean_slopes, coef)


def kernel_of(sources: Sequence[Any]) -> LearnedKernel:
    """The first kernel among fitted models."""
    for source in sources:
        if hasattr(source, "kernels_"):
            return source.kernels_[0]
        if hasattr(source, "kernel_"):
            return source.kernel_
    raise ValueError("Only a model that holds a KernelRegressor or a KernelSoftmax can be adapted.")


def few_shot_kernel(sources: Sequence[Any], rows: np.ndarray) -> LearnedKernel:
    """A kernel with `rows` for landmarks: equal weights, and a source's scaling, which a few rows could not give."""
    kernel = copy.copy(kernel_of(sources))
    blocks = len(kernel.blocks_)
    kernel.weights_ = np.full(blocks, 1 / blocks)
    kernel.gammas_ = np.full(blocks, GAMMA)
    kernel.landmarks = kernel.landmarks_ = rows.astype(np.float32)
    return kernel


def most_informative(scores: np.ndarray, gram: np.ndarray, count: int) -> list[int]:
    """Rows, each of which removes the most uncertainty about all rows that those before it have left."""
    Z = (scores - scores.mean(0)) / scores.std(0).clip(1e-9)
    covariance = 1 + 0.3 / Z.shape[1] * Z @ Z.T + 0.5 * gram  # a middling one of the hypotheses
    chosen: list[int] = []
    for _ in range(count):
        of_a_rating = np.diag(covariance) + OF_NOISE[1]
        gains = np.einsum("ij,ij->j", covariance, covariance) / of_a_rating
        gains[chosen] = -np.inf
        best = int(gains.argmax())
        chosen.append(best)
        covariance -= np.outer(covariance[best], covariance[best] / of_a_rating[best])
    return chosen


def as_if_unseen(source: Any, X: ArrayLike) -> np.ndarray:
    """What `source` would predict, (pictures, targets), had each picture not been among those that taught it.

    Its scores for those are too good, and would make a model that is built on them look better than it is.
    """
    rows = new_data(source, X)
    scores = source.predict(X).reshape(len(rows), -1)
    if isinstance(source, AdaptedRegressor):
        copies = source.kernel_.copies_among_landmarks(rows)
        return np.where(copies.any(1, keepdims=True), source.held_out_[copies.argmax(1)], scores)
    if isinstance(source, KernelSoftmax):
        noise = source.penalty_ * len(source.targets_)  # of the log odds, where the shares are about equal
        return softmax(np.log(scores) - source.kernel_.own_pull(rows, source.coef_, noise), axis=1)
    if isinstance(source, KernelRegressor):
        kernels = enumerate(source.kernels_)
        pulls = [
            kernel.own_pull(rows, source.coef_[:, [number]], kernel.noise_) for number, kernel in kernels
        ]
        return scores - np.hstack(pulls)
    return scores


class AdaptedRegressor(IntervalMixin, Regressor, BaseEstimator):
    """Each target is a linear map of all that the fitted `sources` predict, plus a kernel model of what is left.

    Parameters
    ----------
    sources : list of fitted models
        A `KernelRegressor`, a `KernelSoftmax` or both, which take the same X. They are not fitted again.
    cv : int or splitter
        The folds whose errors set the width of `predict_interval`.

    Attributes
    ----------
    slopes_ : array (scores, targets)
        The linear map, per standard deviation of each score among the rated pictures.
    scores_ : array (pictures, scores)
        The sources' scores for the rated pictures, as if they had seen none of them.
    unrelated_ : int
        How many groups the rated pictures make.
    held_out_ : array (pictures, targets)
        Each rated picture's prediction from the other folds.
    """

    def __init__(self, sources: Any = (), cv: Any = 10) -> None:
        self.sources = sources
        self.cv = cv

    def __sklearn_clone__(self) -> Self:
        """The sources stay fitted."""
        return type(self)(self.sources, self.cv)

    @property
    def score_names(self) -> list[Any]:
        return [name for source in self.sources for name in source.targets_]

    def _spreads(self, scores: np.ndarray) -> np.ndarray:
        are_shares = [isinstance(source, KernelSoftmax) for source in self.sources for _ in source.targets_]
        return np.maximum(scores.std(0), np.where(are_shares, LEAST_SHARE_SPREAD, 1e-9))

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        X, y, groups = same_rows(X=X, y=y, groups=groups)
        rows, Y = training_data(self, X, y)
        scores = self.scores_ = np.hstack([as_if_unseen(source, X) for source in self.sources])
        self.unrelated_ = len(rows) if groups is None else len(np.unique(groups))
        self.spreads_ = self._spreads(scores)
        scores = scores / self.spreads_
        self.kernel_ = few_shot_kernel(self.sources, rows)
        gram = self.kernel_.times(rows, np.eye(len(rows)))
        folds = inner_folds(self.cv, rows, groups, 0)

        self.held_out_ = np.full(Y.shape, np.nan)
        fits = []
        with blas_threads(len(rows)):
            for number, name in enumerate(self.targets_):
                chances = _chances(name, self.score_names)
                fits.append(posterior(scores, gram, Y[:, number], chances))
                for train, test in folds:
                    fit = posterior(scores[train], gram[np.ix_(train, train)], Y[train, number], chances)
                    from_pictures = gram[np.ix_(test, train)] @ fit.coef
                    self.held_out_[test, number] = fit.intercept + scores[test] @ fit.slopes + from_pictures
        self.residuals_ = Y - self.held_out_
        self.intercept_ = np.array([fit.intercept for fit in fits])
        self.slopes_ = np.column_stack([fit.slopes for fit in fits])
        self.coef_ = np.column_stack([fit.coef for fit in fits])
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        from_pictures = self.kernel_.times(new_data(self, X), self.coef_)
        scores = np.column_stack([source.predict(X) for source in self.sources])
        Y = self.intercept_ + scores / self.spreads_ @ self.slopes_ + from_pictures
        return Y[:, 0] if self.flat_ else Y


def with_landmarks(X: pd.DataFrame, sources: Sequence[Any]) -> pd.DataFrame:
    """`X` and the pictures that `sources` remember, since a few rated ones show too few concepts."""
    remembered = pd.DataFrame(kernel_of(sources).landmarks_, columns=X.columns)
    return pd.concat([X, remembered], ignore_index=True)


def validity_of(model: AdaptedRegressor) -> pd.DataFrame:
    """The table that `Scorer.validity` describes."""
    reach = stats.norm.ppf(0.975) / np.sqrt(model.unrelated_ - 3)  # of Fisher's z
    rows = {}
    for name, held_out, errors in zip(model.targets_, model.held_out_.T, model.residuals_.T, strict=True):
        ratings = held_out + errors
        count = len(ratings)
        number, _ = favorite(name, model.score_names)
        before = np.corrcoef(model.scores_[:, number], ratings)[0, 1]
        low, high = np.tanh(np.arctanh(before) + [-reach, reach])
        mean_of_others = (ratings.sum() - ratings) / (count - 1)
        rows[name] = {
            "pictures": model.unrelated_,
            "score": model.score_names[number],
            "r_before": before,
            "r_low": low,
            "r_high": high,
            "r_after": np.corrcoef(held_out, ratings)[0, 1],
            "error_after": np.abs(errors).mean(),
            "error_of_mean": np.abs(ratings - mean_of_others).mean(),
        }
    return pd.DataFrame.from_dict(rows, "index").rename_axis("scale")
