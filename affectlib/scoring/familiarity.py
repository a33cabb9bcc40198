"""Telling whether a picture is like those that a model was trained on."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.extmath import randomized_svd

from ..features.text import AFFECT, embed_phrases, vocabulary
from ..models.folds import inner_folds
from ..models.inputs import new_data, training_data

MARGIN = 1.1  # an ordinary photograph from another source lies a little further out than a held-out one


def _subspace(embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = embeddings.mean(0)
    return mean, randomized_svd(embeddings - mean, min(64, max(1, len(embeddings) // 4)), random_state=0)[2]


def _distance(embeddings: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return np.linalg.norm((embeddings - mean) - (embeddings - mean) @ axes.T @ axes, axis=1)


def _not_a_photo(embeddings: np.ndarray) -> np.ndarray:
    """How much better a phrase such as "a screenshot" fits than any phrase that names a subject."""
    subjects = [phrase for name in AFFECT if name != "atmosphere" for phrase in vocabulary(name)]
    odd, usual = (embeddings @ embed_phrases(phrases).T for phrases in (vocabulary("non_photos"), subjects))
    return odd.max(1) - usual.max(1)


class Familiarity(BaseEstimator):
    """Flags embeddings, (pictures, 768), that are unlike the training pictures.

    A picture is unfamiliar if it lies far from the training pictures' principal axes, or reads as a screenshot,
    scan or blank. Each limit is a tenth above what all but `rate` of held-out training pictures stay under.
    """

    def __init__(self, rate: float = 0.01) -> None:
        self.rate = rate

    def fit(self, X: ArrayLike, y: None = None, groups: ArrayLike | None = None) -> Self:
        embeddings, _ = training_data(self, X, np.zeros(len(np.asarray(X))))
        folds = inner_folds(5, embeddings, groups, 0)
        held_out = np.concatenate(
            [_distance(embeddings[test], *_subspace(embeddings[train])) for train, test in folds]
        )
        self.mean_, self.axes_ = _subspace(embeddings)
        limits = np.quantile([held_out, _not_a_photo(embeddings)], 1 - self.rate, axis=1, method="higher")
        self.limits_ = limits.clip(0) * MARGIN
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """True for each unfamiliar picture."""
        embeddings = new_data(self, X)
        return (
            np.c_[_distance(embeddings, self.mean_, self.axes_), _not_a_photo(embeddings)] > self.limits_
        ).any(1)
