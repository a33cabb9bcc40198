"""How blocks of features are put on one footing before distances are taken. Only their values decide it."""

from collections.abc import Collection

import numpy as np


def _are_probabilities(block: np.ndarray) -> bool:
    return bool(block.min() >= 0 and np.allclose(block.sum(1), 1, atol=0.01))


def _are_unit_vectors(block: np.ndarray) -> bool:
    return np.allclose(np.linalg.norm(block, axis=1), 1, atol=0.01)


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
        if to_range is None and _are_probabilities(block):
            rooted[columns] = True
            block = np.sqrt(block)
        ranges = np.ptp(block, axis=0)
        varies = ranges > 0
        deviations = np.where(varies, block.std(0), 0)
        if to_range is None and not _are_unit_vectors(block):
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
