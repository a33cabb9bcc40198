"""How far a picture lies from the principal axes of the training pictures."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ...models.folds import Split
from ...models.resources import scipy_on_one_thread

MOST_AXES = 64


def principal_axes(embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the axes."""
    mean = embeddings.mean(0)
    count = min(MOST_AXES, max(1, len(embeddings) // 4))
    with scipy_on_one_thread():
        _, _, axes = randomized_svd(embeddings - mean, count, random_state=0)
    return mean, axes


def distance_from(embeddings: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    centered = embeddings - mean
    return np.linalg.norm(centered - centered @ axes.T @ axes, axis=1)


def held_out_distances(embeddings: np.ndarray, folds: list[Split]) -> np.ndarray:
    """Each test row's distance from the axes of its fold's training rows, fold after fold."""
    return np.concatenate(
        [distance_from(embeddings[test], *principal_axes(embeddings[train])) for train, test in folds]
    )
