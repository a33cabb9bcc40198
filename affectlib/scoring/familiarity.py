"""Telling whether a picture is like those that a model was trained on."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import validate_data

from ..alignment import same_rows
from ..features.backbone import SIGLIP, Backbone
from ..features.concepts import directions_of
from ..features.vocabulary import AFFECT, BUILT_IN, Vocabulary
from ..models.folds import inner_folds
from ..models.inputs import new_data

MARGIN = 1.1  # an ordinary photograph from another source lies a little further out than a held-out one
MOST_AXES = 64


def _subspace(embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the principal axes."""
    mean = embeddings.mean(0)
    count = min(MOST_AXES, max(1, len(embeddings) // 4))
    _, _, axes = randomized_svd(embeddings - mean, count, random_state=0)
    return mean, axes


def _distance(embeddings: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    centered = embeddings - mean
    return np.linalg.norm(centered - centered @ axes.T @ axes, axis=1)


class Familiarity(BaseEstimator):
    """Flags embeddings, (pictures, width), that are unlike the training pictures.

    A picture is unfamiliar if it lies far from the training pictures' principal axes, or reads as a screenshot,
    scan or blank. Each limit is a tenth above what all but `rate` of held-out training pictures stay under.

    Parameters
    ----------
    rate : float
    backbone : Backbone or None
        What made the embeddings. With None, or one that reads no text, only the distance counts.
    vocabulary : Vocabulary
        The phrases for photographs and for other pictures; by default the built-in ones.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("simulated")
    >>> drawings = al.Familiarity().fit(al.extract(data, "embedding"), groups=data.groups)
    >>> drawings.predict(al.extract([data.paths[0], al.sample_photos()["cat"]], "embedding")).tolist()
    [False, True]
    """

    def __init__(
        self, rate: float = 0.01, backbone: Backbone | None = SIGLIP, vocabulary: Vocabulary = BUILT_IN
    ) -> None:
        self.rate = rate
        self.backbone = backbone
        self.vocabulary = vocabulary

    def _not_a_photo(self, embeddings: np.ndarray) -> np.ndarray:
        """How much better a phrase such as "a screenshot" fits than any phrase that names a subject."""
        if self.backbone is None or not self.backbone.reads_text:
            return np.zeros(len(embeddings), embeddings.dtype)
        if embeddings.shape[1] != self.backbone.width:
            raise ValueError(
                f"These are not embeddings of {self.backbone.name}. Pass their backbone, or None."
            )
        lists = [name for name in AFFECT if name != "atmosphere"]
        subjects = [phrase for name in lists for phrase in self.vocabulary.phrases(name)]
        usual = directions_of(subjects, self.backbone, self.vocabulary)
        odd = directions_of(self.vocabulary.phrases("non_photos"), self.backbone, self.vocabulary)
        return (embeddings @ odd.T).max(1) - (embeddings @ usual.T).max(1)

    def fit(self, X: ArrayLike, y: None = None, groups: ArrayLike | None = None) -> Self:
        """Pictures that share a group are held out together."""
        X, groups = same_rows(X=X, groups=groups)
        embeddings = validate_data(self, X, dtype=[np.float64, np.float32], ensure_min_samples=2)
        distances = []
        for train, test in inner_folds(5, embeddings, groups, 0):
            distances.append(_distance(embeddings[test], *_subspace(embeddings[train])))
        measures = [np.concatenate(distances), self._not_a_photo(embeddings)]
        limits = np.quantile(measures, 1 - self.rate, axis=1, method="higher")
        self.limits_ = limits.clip(0) * MARGIN
        self.mean_, self.axes_ = _subspace(embeddings)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """True for each unfamiliar picture."""
        embeddings = new_data(self, X)
        far = _distance(embeddings, self.mean_, self.axes_) > self.limits_[0]
        odd = self._not_a_photo(embeddings) > self.limits_[1]
        return far | odd
