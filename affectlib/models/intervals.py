"""Conformal intervals from a regressor's held-out errors."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Estimate(NamedTuple):
    predicted: np.ndarray
    low: np.ndarray
    high: np.ndarray


def conformal_radius(residuals: np.ndarray, level: float) -> np.ndarray:
    """Per column, the ceil((n + 1) level)-th smallest held-out error; infinite if there are too few."""
    if not 0 < level < 1:
        raise ValueError(f"level is a share between 0 and 1, not {level}.")
    rank = int(np.ceil(round((len(residuals) + 1) * level, 9)))
    if rank > len(residuals):
        return np.full(residuals.shape[1], np.inf)
    errors = np.sort(np.abs(residuals), axis=0)
    return errors[rank - 1]


class IntervalMixin:
    """Conformal intervals for a regressor that keeps its held-out ``residuals_``."""

    predict: Any
    residuals_: np.ndarray

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper ends that hold a share `level` of new pictures' mean ratings.

        The radius comes from cross-validated errors. Pass `groups` to `fit` for it to hold on new groups.
        """
        _, low, high = self.estimate(X, level)
        return low, high

    def estimate(self, X: ArrayLike, level: float = 0.9) -> Estimate:
        """The predictions, and the lower and upper ends of their intervals."""
        predicted = self.predict(X)
        return Estimate(predicted, *self.around(predicted, level))

    def around(self, predicted: np.ndarray, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The intervals for the raters of the training pictures, around predictions that are already made."""
        if not hasattr(self, "residuals_"):
            raise ValueError("Intervals are for mean ratings such as valence, not for distributions.")
        radius = conformal_radius(self.residuals_, level)
        return predicted - radius, predicted + radius
