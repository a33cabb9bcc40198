"""What the shipped models are made of: a regressor for other studies than its own, and landmarks to pass on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri, softmax
from scipy.stats import linregress
from sklearn.cluster import KMeans
from sklearn.utils import assert_all_finite

from ...models.inputs import Estimate, block_columns, conformal_radius, fitted_columns, inner_folds, new_data
from ...models.kernel import KernelRegressor, slabs
from ...tables import column, same_rows, select
from .familiarity import distance_from, held_out_distances, principal_axes

OF_KERNEL = 1 / 2  # its weight in the average
OF_GUESS = 1 / 4  # that of each of the two guesses

MOST_CLUSTERS = 400
PICTURES_PER_CLUSTER = 6
FEWEST_MEMBERS = 4


@dataclass(repr=False, eq=False)
class TransferRegressor(KernelRegressor):
    """Valence and arousal for a new study: half a `KernelRegressor`, and a quarter each of two outside guesses.

    One guess is the target's column of the block ``prior``, and the other is linear in the block ``embedding``.
    Neither learned from the training ratings, and a straight line puts each on their scale. Averaging shrinks the
    predictions, which one more line undoes. That one is fitted to held-out predictions.

    Parameters
    ----------
    readout : array (the embedding's width, targets)
        The weights of the second guess.
    study_spread : float
        The standard deviation, in points, of what another study adds to a picture's error.
    landmarks, cv, random_state, n_jobs
        As for `KernelRegressor`.

    Attributes
    ----------
    slopes_ : array (2, targets)
        What a unit of each guess adds. These, ``coef_`` and ``intercept_`` have the weights and lines multiplied in.
    """

    readout: Any = None
    study_spread: float = 0.0

    def _embeddings(self, X: ArrayLike) -> np.ndarray:
        return new_data(self, X)[:, block_columns(self)["embedding"]]

    def guesses(self, X: ArrayLike) -> np.ndarray:
        """The guess from the phrases and that from `readout`, on scales of their own: (2, pictures, targets)."""
        of_prior = [fitted_columns(self).index(column("prior", name)) for name in self.targets_]
        return np.stack([new_data(self, X)[:, of_prior], self._embeddings(X) @ self.readout])

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        X, y, groups = same_rows(X=X, y=y, groups=groups)
        assert_all_finite(y, input_name="y")  # the lines below need every rating
        super().fit(X, y, groups)
        Y = np.asarray(y, float).reshape(-1, len(self.targets_))
        embeddings = self._embeddings(X)
        folds = inner_folds(self.cv, embeddings, groups, self.random_state)
        tested = np.concatenate([test for _, test in folds])  # the order of the residuals

        guesses = self.guesses(X)
        slopes, intercepts, *_ = linregress(guesses, Y, axis=-2)
        on_scale = slopes[:, None] * guesses + intercepts[:, None]
        held_out = OF_KERNEL * (Y[tested] - self.residuals_) + OF_GUESS * on_scale.sum(0)[tested]
        gain, offset, *_ = linregress(held_out, Y[tested])

        self.coef_ = gain * OF_KERNEL * self.coef_
        self.slopes_ = gain * OF_GUESS * slopes
        self.intercept_ = gain * (OF_KERNEL * self.intercept_ + OF_GUESS * intercepts.sum(0)) + offset
        self.residuals_ = Y[tested] - (gain * held_out + offset)

        self.center_ = Y.mean(0)
        self.explained_ = (1 - self.residuals_.var(0) / Y.var(0)).clip(0.5)
        self.mean_, self.axes_ = principal_axes(embeddings)
        self.typical_distance_ = np.median(held_out_distances(embeddings, folds))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        from_kernel = super().predict(X)
        from_guesses = (self.slopes_[:, None] * self.guesses(X)).sum(0)
        return from_kernel + from_guesses.reshape(from_kernel.shape)

    def remoteness(self, X: ArrayLike) -> np.ndarray:
        """Each picture's distance from the training pictures, where a typical held-out one has 1."""
        return distance_from(self._embeddings(X), self.mean_, self.axes_) / self.typical_distance_

    def stretched(self, predicted: np.ndarray) -> np.ndarray:
        """The middles of the intervals, (pictures, targets).

        A prediction falls short of an extreme rating by the share of variance that it leaves unexplained, so this
        moves it outward by as much.
        """
        return self.center_ + (predicted - self.center_) / self.explained_

    def estimate(self, X: ArrayLike, level: float = 0.9) -> Estimate:
        """Predictions, and intervals for the mean ratings of a new study.

        The targets share one scale and one `study_spread`, so none gets a narrower interval than the least certain.
        """
        predicted = self.predict(X)
        columns = predicted.reshape(len(predicted), -1)
        own = conformal_radius(self.residuals_, level).max() * self.remoteness(X).clip(1)[:, None]
        between_studies = ndtri((1 + level) / 2) * self.study_spread
        radius = np.hypot(own, between_studies)
        middle = self.stretched(columns)
        low = np.minimum(middle - radius, columns)
        high = np.maximum(middle + radius, columns)
        return Estimate(predicted, low.reshape(predicted.shape), high.reshape(predicted.shape))


class WordNormRegressor(TransferRegressor):
    """The regressor that release 0.2.0 shipped, as far as predicting from its saved files needs it.

    Its first guess averages the norms of the words that fit the picture. The guesses count for nothing near the
    training pictures, and far from them each counts as much as the kernel model.
    """

    directions_: np.ndarray  # (words, width)
    norms_: np.ndarray  # (words, targets)
    sharpness_: float
    guess_centers_: np.ndarray  # (2, 1, targets)
    near_and_far_: np.ndarray  # in units of remoteness

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        raise ValueError("The regressor of release 0.2.0 only predicts. Fit Scorer.load().ratings instead.")

    def guesses(self, X: ArrayLike) -> np.ndarray:
        embeddings = self._embeddings(X)
        directions = self.directions_.astype(np.float32)
        from_words = []
        for slab in slabs(embeddings):
            fits = embeddings[slab] @ directions.T
            from_words.append(softmax(self.sharpness_ * fits, axis=1) @ self.norms_)
        return np.stack([np.vstack(from_words), embeddings @ self.readout])

    def predict(self, X: ArrayLike) -> np.ndarray:
        on_scale = self.center_ + self.slopes_ * (self.guesses(X) - self.guess_centers_)
        weight = np.interp(self.remoteness(X), self.near_and_far_, [0, 1 / 3])[:, None]
        return (1 - 2 * weight) * KernelRegressor.predict(self, X) + weight * on_scale.sum(0)


def average_landmarks(X: pd.DataFrame) -> np.ndarray:
    """Averages of four or more similar pictures, as `landmarks` with which a model holds no one picture's features.

    Parameters
    ----------
    X : DataFrame (pictures, features)
        The pictures are clustered by its ``embedding`` block.

    Returns
    -------
    array
        Up to 400 rows, with the columns of `X`.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> X = al.extract(data, "embedding")[::3]  # every third picture, for speed
    >>> model = al.KernelRegressor(landmarks=al.average_landmarks(X)).fit(X, data.ratings[::3])
    """
    if len(X) < PICTURES_PER_CLUSTER:
        raise ValueError(f"Averaged landmarks need {PICTURES_PER_CLUSTER} pictures, not {len(X)}.")
    count = min(MOST_CLUSTERS, len(X) // PICTURES_PER_CLUSTER)
    clusters = KMeans(count, n_init=1, random_state=0).fit_predict(select(X, "embedding").to_numpy())
    members = X.groupby(clusters)
    averages = members.mean()[members.size() >= FEWEST_MEMBERS]
    return averages.to_numpy(np.float16).astype(np.float32)  # rounded, so that a model file compresses well
