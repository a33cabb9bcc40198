"""Distances between pictures within one block of features."""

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
