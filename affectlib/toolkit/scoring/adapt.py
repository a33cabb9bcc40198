"""Learning a scale from a few ratings, with another model's scores to start from, and choosing what to rate."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.special import ndtri, softmax
from sklearn.base import BaseEstimator

from ...datasets.dataset import Dataset
from ...models.inputs import (
    IntervalMixin,
    Regressor,
    Split,
    blas_threads,
    inner_folds,
    new_data,
    training_data,
)
from ...models.kernel import SAME_PICTURE, KernelSoftmax, LearnedKernel
from ...tables import same_rows

FEWEST = 10  # rated pictures: with fewer than nine errors, a 90% interval has no ends
MOST = 2000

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


Favorite = tuple[int, float]


class Weights(NamedTuple):
    """A scale is intercept + standardized scores @ slopes + kernel(picture, rated pictures) @ coef."""

    intercept: float
    slopes: np.ndarray
    coef: np.ndarray


def _favorite(scale: Any, scores: list[Any]) -> Favorite:
    """The number of the score that `scale` is expected to follow, and the chance that it does."""
    names = [str(score).casefold() for score in scores]
    if str(scale).casefold() in names:
        return names.index(str(scale).casefold()), SAME_NAME
    return 0, FIRST_SCORE


def posterior(scores: np.ndarray, gram: np.ndarray, ratings: np.ndarray, favorite: Favorite) -> Weights:
    """The mean of Gaussian processes, each weighted by its prior chance and by how likely it makes `ratings`."""
    spread = ratings.std()
    y = (ratings - ratings.mean()) / (spread or 1)
    center = scores.mean(0)
    Z = scores - center
    count = Z.shape[1]
    signs = np.hstack([np.eye(count), -np.eye(count)])
    leaders = Z @ signs  # a column per hypothesis: rising with each score, then falling with each
    errors = y[:, None] - SLOPE * leaders
    number, chance = favorite
    chances = np.full(2 * count, (1 - chance) / (2 * count - 1))
    chances[number] = chance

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


def _held_out(
    scores: np.ndarray, gram: np.ndarray, ratings: np.ndarray, favorite: Favorite, folds: list[Split]
) -> np.ndarray:
    """Each rating's prediction by the `posterior` of the other folds."""
    predicted = np.full(len(ratings), np.nan)
    for train, test in folds:
        fit = posterior(scores[train], gram[np.ix_(train, train)], ratings[train], favorite)
        predicted[test] = fit.intercept + scores[test] @ fit.slopes + gram[np.ix_(test, train)] @ fit.coef
    return predicted


def _kernel_of(models: Sequence[Any]) -> LearnedKernel:
    """The first kernel among fitted models."""
    for model in models:
        if hasattr(model, "kernels_"):
            return model.kernels_[0]
        if hasattr(model, "kernel_"):
            return model.kernel_
    raise ValueError("Only a model that holds a KernelRegressor or a KernelSoftmax can be adapted.")


def _few_shot_kernel(models: Sequence[Any], rows: np.ndarray) -> LearnedKernel:
    """A kernel with `rows` for landmarks: equal weights, and a model's scaling, which a few rows could not give."""
    kernel = copy.copy(_kernel_of(models))
    blocks = len(kernel.blocks_)
    kernel.weights_ = np.full(blocks, 1 / blocks)
    kernel.gammas_ = np.full(blocks, GAMMA)
    kernel.landmarks = kernel.landmarks_ = rows.astype(np.float32)
    return kernel


def as_if_unseen(model: Any, X: ArrayLike) -> np.ndarray:
    """What `model` would predict, (pictures, targets), had each picture not been among those that taught it.

    Its scores for those are too good, and would make a model that is built on them look better than it is.
    """
    rows = new_data(model, X)
    if isinstance(model, AdaptedRegressor):
        scores = model.from_scores(rows, np.hstack([as_if_unseen(inner, X) for inner in model.models]))
        copies = model.kernel_.copies_among_landmarks(rows).astype(float)
        counts = copies @ np.isfinite(model.held_out_)  # of copies that were rated on each scale
        return np.divide(copies @ np.nan_to_num(model.held_out_), counts, out=scores, where=counts > 0)
    scores = model.predict(X).reshape(len(rows), -1)
    if isinstance(model, KernelSoftmax):
        noise = model.penalty_ * len(model.targets_)  # of the log odds, where the shares are about equal
        return softmax(np.log(scores) - model.kernel_.own_pull(rows, model.coef_, noise), axis=1)
    for number, kernel in enumerate(getattr(model, "kernels_", ())):
        scores[:, [number]] -= kernel.own_pull(rows, model.coef_[:, [number]], kernel.noise_)
    return scores


@dataclass(repr=False, eq=False)
class AdaptedRegressor(IntervalMixin, Regressor, BaseEstimator):
    """Each target is a linear map of all that the fitted `models` predict, plus a kernel model of what is left.

    NaN is a missing rating: each target learns from the pictures that have it.

    Parameters
    ----------
    models : list of fitted models
        A `KernelRegressor`, a `KernelSoftmax` or both, which take the same X. They are not fitted again.
    cv : int or splitter
        The folds whose errors set the width of `predict_interval`.

    Attributes
    ----------
    slopes_ : array (scores, targets)
        The linear map, per standard deviation of each score among the rated pictures.
    scores_ : array (pictures, scores)
        The models' scores for the rated pictures, as if they had seen none of them.
    unrelated_ : array (targets,)
        How many groups each target's rated pictures make.
    held_out_ : array (pictures, targets)
        Each rating's prediction from the other folds.
    """

    models: Any = ()
    cv: Any = 10

    def __sklearn_clone__(self) -> Self:
        """The models stay fitted."""
        return type(self)(self.models, self.cv)

    @property
    def score_names(self) -> list[Any]:
        return [name for model in self.models for name in model.targets_]

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        X, y, groups = same_rows(X=X, y=y, groups=groups)
        rows, Y = training_data(self, X, y, gaps=True)
        self.scores_ = np.hstack([as_if_unseen(model, X) for model in self.models])
        are_shares = [isinstance(model, KernelSoftmax) for model in self.models for _ in model.targets_]
        self.spreads_ = np.maximum(self.scores_.std(0), np.where(are_shares, LEAST_SHARE_SPREAD, 1e-9))
        scores = self.scores_ / self.spreads_
        self.kernel_ = _few_shot_kernel(self.models, rows)
        gram = self.kernel_.at(rows).astype(float)

        self.intercept_ = np.zeros(Y.shape[1])
        self.slopes_ = np.zeros((scores.shape[1], Y.shape[1]))
        self.coef_ = np.zeros(Y.shape)
        self.held_out_ = np.full(Y.shape, np.nan)
        self.unrelated_ = np.zeros(Y.shape[1], int)
        for number, name in enumerate(self.targets_):
            rated = np.flatnonzero(np.isfinite(Y[:, number]))
            its_groups = None if groups is None else np.asarray(groups)[rated]
            folds = inner_folds(self.cv, rated, its_groups, 0)
            study = (scores[rated], gram[np.ix_(rated, rated)], Y[rated, number])
            favorite = _favorite(name, self.score_names)
            with blas_threads(len(rated)):
                weights = posterior(*study, favorite)
                self.held_out_[rated, number] = _held_out(*study, favorite, folds)
            self.intercept_[number] = weights.intercept
            self.slopes_[:, number] = weights.slopes
            self.coef_[rated, number] = weights.coef
            self.unrelated_[number] = len(rated if its_groups is None else set(its_groups))
        self.residuals_ = Y - self.held_out_
        return self

    def from_scores(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The predictions, (pictures, targets), for features and the models' scores."""
        return self.intercept_ + scores / self.spreads_ @ self.slopes_ + self.kernel_.times(rows, self.coef_)

    def predict(self, X: ArrayLike) -> np.ndarray:
        scores = np.column_stack([model.predict(X) for model in self.models])
        Y = self.from_scores(new_data(self, X), scores)
        return Y[:, 0] if self.flat_ else Y

    def validity(self) -> pd.DataFrame:
        """The table that `Scorer.validity` describes."""
        ratings = pd.DataFrame(self.held_out_ + self.residuals_)
        leaders = [_favorite(name, self.score_names)[0] for name in self.targets_]
        before = ratings.corrwith(pd.DataFrame(self.scores_[:, leaders]))
        reach = ndtri(0.975) / np.sqrt(self.unrelated_ - 3)  # of Fisher's z
        mean_of_others = (ratings.sum() - ratings) / (ratings.count() - 1)
        columns = {
            "pictures": self.unrelated_,
            "score": [self.score_names[number] for number in leaders],
            "r_before": before,
            "r_low": np.tanh(np.arctanh(before) - reach),
            "r_high": np.tanh(np.arctanh(before) + reach),
            "r_after": ratings.corrwith(pd.DataFrame(self.held_out_)),
            "error_after": np.nanmean(np.abs(self.residuals_), axis=0),
            "error_of_mean": (ratings - mean_of_others).abs().mean(),
        }
        return pd.DataFrame(columns).set_axis(self.targets_).rename_axis("scale")


def check_adaptable(data: Dataset) -> None:
    """Refuse a study that has too few ratings of some scale to adapt to, or too many."""
    if not isinstance(data, Dataset):
        raise ValueError(f"adapt takes a Dataset, as load_ratings gives, not a {type(data).__name__}.")
    if data.ratings is None:
        raise ValueError(f"adapt learns rating scales, and {data.name} has only emotions. Use Scorer.fit.")
    if len(data) > MOST:
        raise ValueError(f"adapt takes up to {MOST:,} pictures. For {len(data):,}, use Scorer.fit.")
    counted = "unrelated rated pictures" if data.group_labels is None else "groups in its column 'group'"
    for name, ratings in data.ratings.items():
        groups = data.groups[ratings.notna()].nunique()
        if groups < FEWEST:
            raise ValueError(f"For {name}, {data.name} has {groups} {counted}, and adapt needs {FEWEST}.")
        if ratings.nunique() < 2:
            raise ValueError(
                f"Every picture has the same {name}, so there is nothing to learn. Leave it out."
            )


def with_landmarks(X: pd.DataFrame, models: Sequence[Any]) -> pd.DataFrame:
    """`X` and the pictures that `models` remember, since a few rated ones show too few concepts to find reasons."""
    remembered = pd.DataFrame(_kernel_of(models).landmarks_, columns=X.columns)
    return pd.concat([X, remembered], ignore_index=True)


def most_informative(models: Sequence[Any], X: pd.DataFrame, count: int) -> pd.Index:
    """Distinct pictures, each of which removes the most uncertainty about all that those before it have left."""
    if X.empty:
        raise ValueError("None of the pictures could be read.")
    rows = X.to_numpy()
    gram = _few_shot_kernel(models, rows).at(rows).astype(float)
    is_new = ~np.tril(gram > np.exp(-GAMMA * SAME_PICTURE), -1).any(1)
    if not 1 <= count <= is_new.sum():
        raise ValueError(f"count is {count}, and there are {is_new.sum():,} distinct readable pictures.")
    X = X[is_new]
    scores = models[0].predict(X).reshape(len(X), -1)
    Z = (scores - scores.mean(0)) / scores.std(0).clip(1e-9)
    covariance = 1 + 0.3 / Z.shape[1] * Z @ Z.T + 0.5 * gram[np.ix_(is_new, is_new)]  # a middling hypothesis

    chosen: list[int] = []
    for _ in range(count):
        of_a_rating = np.diag(covariance) + OF_NOISE[1]
        gains = np.einsum("ij,ij->j", covariance, covariance) / of_a_rating
        gains[chosen] = -np.inf
        best = int(gains.argmax())
        chosen.append(best)
        covariance -= np.outer(covariance[best], covariance[best] / of_a_rating[best])
    return X.index[chosen]
