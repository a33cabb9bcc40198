"""Distances between pictures, and the kernel that they give."""

from collections.abc import Sequence

import numpy as np

SLAB = 1024  # rows whose float64 products are in memory together


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """(rows of A, rows of B) in float32, from float64 sums."""
    center = B.mean(0, dtype=float) if len(B) else 0
    B = B - center
    lengths_of_B = np.einsum("ij,ij->i", B, B)
    distances = np.empty((len(A), len(B)), np.float32)
    for start in range(0, len(A), SLAB):
        slab = A[start : start + SLAB] - center
        lengths = np.einsum("ij,ij->i", slab, slab)
        distances[start : start + SLAB] = lengths[:, None] - 2 * slab @ B.T + lengths_of_B
    return np.maximum(distances, 0, out=distances)


def rbf(distances: Sequence[np.ndarray], gamma: float) -> np.ndarray:
    """The kernel of several blocks side by side: their squared distances add."""
    exponents = distances[0].copy()
    for more in distances[1:]:
        exponents += more
    exponents *= -float(gamma)
    exponents.clip(-60, out=exponents)  # denormal numbers would slow the solver
    return np.exp(exponents, out=exponents)
