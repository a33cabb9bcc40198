"""A regressor that is to be used on other studies than the one it learned from."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri, softmax
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans

from ...models.inputs import Estimate, block_columns, conformal_radius, inner_folds, new_data
from ...models.kernel import SLAB, KernelRegressor
from ...tables import same_rows, select
from .familiarity import distance_from, held_out_distances, principal_axes

NEAR_AND_FAR = (0.5, 0.8, 0.97)  # quantiles of held-out distances: typical, still near, and far


class Opinions(BaseEstimator):
    """Two guesses at each target from an embedding, made from other people's ratings, on scales of their own.

    The first averages the `norms`, (words, targets), of the `words` whose `directions` fit the picture, weighted by
    a softmax of `sharpness` times the cosine. The second is linear, with the weights `readout`, (width, targets).
    """

    def __init__(
        self,
        words: Any = None,
        directions: Any = None,
        norms: Any = None,
        sharpness: float = 50.0,
        readout: Any = None,
    ) -> None:
        self.words = words
        self.directions = directions
        self.norms = norms
        self.sharpness = sharpness
        self.readout = readout

    def guesses(self, embeddings: np.ndarray) -> np.ndarray:
        """(2, pictures, targets)."""
        directions = self.directions.astype(np.float32)
        from_words = []
        for start in range(0, len(embeddings), SLAB):
            fits = embeddings[start : start + SLAB] @ directions.T
            from_words.append(softmax(self.sharpness * fits, axis=1) @ self.norms)
        return np.stack([np.vstack(from_words), embeddings @ self.readout])


class TransferRegressor(KernelRegressor):
    """A `KernelRegressor` that leans on outside `opinions`, and widens its intervals, far from its training pictures.

    Parameters
    ----------
    block : str
        The block of X that holds the embedding.
    opinions : Opinions
        Each is put on the training ratings' scale by a straight line. Their weight is 0 for a picture as near as
        four in five held-out ones, and grows until they and the kernel model count the same.
    study_spread : float
        The standard deviation, in points, of what another study adds to a picture's error.
    landmarks, cv, random_state, n_jobs
        As for `KernelRegressor`.
    """

    def __init__(
        self,
        block: str = "",
        opinions: Any = None,
        study_spread: float = 0.0,
        landmarks: int | np.ndarray = 2000,
        cv: Any = 5,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(landmarks, cv, random_state, n_jobs)
        self.block = block
        self.opinions = opinions
        self.study_spread = study_spread

    def _embeddings(self, X: ArrayLike) -> np.ndarray:
        return new_data(self, X)[:, block_columns(self)[self.block]]

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        X, y, groups = same_rows(X=X, y=y, groups=groups)
        super().fit(X, y, groups)
        Y = np.asarray(y, float).reshape(-1, len(self.targets_))
        embeddings = self._embeddings(X)

        folds = inner_folds(self.cv, embeddings, groups, self.random_state)
        self.distances_ = np.quantile(held_out_distances(embeddings, folds), NEAR_AND_FAR)
        self.mean_, self.axes_ = principal_axes(embeddings)

        guesses = self.opinions.guesses(embeddings)
        self.center_ = Y.mean(0)
        self.guess_centers_ = guesses.mean(1, keepdims=True)
        covariances = ((guesses - self.guess_centers_) * (Y - self.center_)).mean(1, keepdims=True)
        self.slopes_ = covariances / guesses.var(1, keepdims=True)
        self.explained_ = (1 - self.residuals_.var(0) / Y.var(0)).clip(0.5)
        return self

    def _remoteness(self, embeddings: np.ndarray) -> np.ndarray:
        return distance_from(embeddings, self.mean_, self.axes_) / self.distances_[0]

    def remoteness(self, X: ArrayLike) -> np.ndarray:
        """Each picture's distance from the training pictures, where a typical held-out one has 1."""
        return self._remoteness(self._embeddings(X))

    def _blend(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The predictions, and each picture's remoteness."""
        own = super().predict(X)
        embeddings = self._embeddings(X)
        remoteness = self._remoteness(embeddings)
        guesses = self.opinions.guesses(embeddings)
        on_scale = self.center_ + self.slopes_ * (guesses - self.guess_centers_)
        typical, near, far = self.distances_
        weight = np.interp(remoteness * typical, [near, far], [0, 1 / 3])[:, None]
        blended = (1 - 2 * weight) * own.reshape(len(own), -1) + weight * on_scale.sum(0)
        return blended.reshape(own.shape), remoteness

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._blend(X)[0]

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
        predicted, remoteness = self._blend(X)
        columns = predicted.reshape(len(predicted), -1)
        own = conformal_radius(self.residuals_, level).max() * remoteness.clip(1)[:, None]
        between_studies = ndtri((1 + level) / 2) * self.study_spread
        radius = np.hypot(own, between_studies)
        middle = self.stretched(columns)
        low = np.minimum(middle - radius, columns)
        high = np.maximum(middle + radius, columns)
        return Estimate(predicted, low.reshape(predicted.shape), high.reshape(predicted.shape))


MOST_CLUSTERS = 400
PICTURES_PER_CLUSTER = 6
FEWEST_MEMBERS = 4


def average_landmarks(X: pd.DataFrame) -> np.ndarray:
    """Averages of four or more similar pictures, as `landmarks` with which a model holds no one picture's features.

    Pictures are clustered by the ``embedding`` block of `X`. The result has up to 400 rows, and the columns of `X`.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> X = pd.DataFrame({"embedding__0": [0, 1, 2, 3, 4, 5, 90, 91, 92, 93, 94, 95]})
    >>> sorted(al.average_landmarks(X).ravel().tolist())
    [2.5, 92.5]
    """
    if len(X) < PICTURES_PER_CLUSTER:
        raise ValueError(f"Averaged landmarks need {PICTURES_PER_CLUSTER} pictures, not {len(X)}.")
    count = min(MOST_CLUSTERS, len(X) // PICTURES_PER_CLUSTER)
    clusters = KMeans(count, n_init=1, random_state=0).fit_predict(select(X, "embedding").to_numpy())
    members = X.groupby(clusters)
    averages = members.mean()[members.size() >= FEWEST_MEMBERS]
    return averages.to_numpy(np.float16).astype(np.float32)  # rounded, so that a model file compresses well
