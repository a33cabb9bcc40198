"""One solver for support vector regression and classification, compiled by Numba, and the tuning of its C.

Both are the problem: minimize b'Kb / 2 - y'b + epsilon |b|_1 with sum(b) = 0 and lower <= b <= upper.
A classifier has y = +-1, epsilon = 0 and one bound at 0. A held-out row has both bounds at 0, so a fold needs
no copy of the kernel, and its predictions are a by-product. The method is sequential minimal optimization
with second-order choice of pairs, stopped by the same rule as scikit-learn's.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..metrics import true_positive_rate
from ..parallel import compiled
from .inputs import Split

TOLERANCE = 1e-3
_CLOSED = 1e150  # an offset that takes a row out of the choice
_ROW = 2**24 - 1  # the bits of a ranked value that hold its row

inlined = partial(compiled, inline="always")


@inlined
def _ranked(value: float | np.floating, row: int) -> np.int64:
    """An integer that sorts like `value` and ends in `row`: a maximum of integers vectorizes, argmax not."""
    bits = np.float64(value).view(np.int64)
    ordered = bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)  # the bits of negative floats sort backward
    return (ordered & ~_ROW) | row


@inlined
def _offsets(coef: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """What the epsilon term adds to the gain of raising, and of lowering, one coefficient."""
    rise = -_CLOSED if coef >= upper else (epsilon if coef < 0 else -epsilon)
    fall = _CLOSED if coef <= lower else (-epsilon if coef > 0 else epsilon)
    return rise, fall


@inlined
def _intercept(
    coef: np.ndarray, lower: np.ndarray, upper: np.ndarray, rising: np.ndarray, falling: np.ndarray
) -> float:
    """The mean gain of the free coefficients or, without any, the middle of what the bound ones allow."""
    is_free = (coef != 0) & (lower < coef) & (coef < upper)
    if is_free.any():
        return rising[is_free].mean()
    high = rising.max()
    low = falling.min()
    if high < -_CLOSED / 2:
        return low
    if low > _CLOSED / 2:
        return high
    return (high + low) / 2


@compiled
def solve(
    kernel: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    epsilon: float,
    coef: np.ndarray,
    residual: np.ndarray,
    tolerance: float,
) -> float:
    """Improve `coef` and `residual` = y - kernel @ coef in place, and return the intercept.

    `kernel` has ones on its diagonal. `coef` must be feasible: zeros, or the solution for a smaller C.
    """
    n = len(coef)
    rise = np.empty(n)
    fall = np.empty(n)
    for t in range(n):
        rise[t], fall[t] = _offsets(coef[t], lower[t], upper[t], epsilon)
    i = 0  # the coefficient to raise
    j = 0  # the one to lower
    step = 0.0
    for _ in range(max(10_000_000, 100 * n)):
        # One pass applies the last step, and finds the coefficient that gains most from rising.
        row_i = kernel[i]
        row_j = kernel[j]
        best = _ranked(-_CLOSED, 0)
        for t in range(n):
            residual[t] -= step * (np.float64(row_i[t]) - np.float64(row_j[t]))
            best = max(best, _ranked(residual[t] + rise[t], t))
        i = int(best & _ROW)

        # Another finds its best partner, and how far the solution is from optimal.
        top = residual[i] + rise[i]
        row_i = kernel[i]
        best = np.int64(0)
        widest = np.int64(0)
        for t in range(n):
            gap = max(top - residual[t] - fall[t], 0.0)
            gain = np.float32(gap * gap) / max(np.float32(1) - row_i[t], np.float32(1e-12))
            best = max(best, _ranked(gain, t))
            widest = max(widest, np.float64(gap).view(np.int64))
        if widest < np.float64(tolerance).view(np.int64):
            break
        j = int(best & _ROW)

        # Both move by one step, which ends early at a bound or at 0.
        end_i = 0.0 if coef[i] < 0 else upper[i]
        end_j = 0.0 if coef[j] > 0 else lower[j]
        free = (top - residual[j] - fall[j]) / max(2.0 - 2.0 * row_i[j], 1e-12)
        step = min(free, end_i - coef[i], coef[j] - end_j)
        near = step * (1 + 1e-9)  # a coefficient left a rounding error from its bound would count as free
        coef[i] = end_i if near >= end_i - coef[i] else coef[i] + step
        coef[j] = end_j if near >= coef[j] - end_j else coef[j] - step
        rise[i], fall[i] = _offsets(coef[i], lower[i], upper[i], epsilon)
        rise[j], fall[j] = _offsets(coef[j], lower[j], upper[j], epsilon)
    return _intercept(coef, lower, upper, residual + rise, residual + fall)


def spread_of(y: np.ndarray) -> float:
    """The standard deviation of the values that are not NaN, or 1 if they are all the same."""
    known = y[~np.isnan(y)]
    return known.std() if np.ptp(known) else 1


@dataclass(frozen=True)
class Target:
    """One column to predict, and how to tune its machine.

    With `epsilon` None, y is +-1 and is classified, with the positives weighing as much as the negatives, which is
    the same as repeating them.
    """

    y: np.ndarray
    Cs: np.ndarray
    epsilon: float | None
    folds: list[Split]

    @cached_property
    def _filled(self) -> np.ndarray:
        return np.nan_to_num(self.y)  # a row without a rating is never trained on

    @cached_property
    def _tolerance(self) -> float:
        """scikit-learn's, unless the units of a regressor's y make that far too coarse or needlessly fine."""
        if self.epsilon is None:
            return TOLERANCE
        spread = spread_of(self.y)
        return np.clip(TOLERANCE, 1e-4 * spread, 1e-2 * spread)

    def _fit(self, kernel: np.ndarray, train: np.ndarray, Cs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fit on the `train` rows for each of `Cs`, the smallest first and each from the last solution.

        Returns the outputs for all rows, (Cs, rows), and the last fit's coefficients, followed by its intercept.
        """
        y = self._filled
        counts = np.bincount(train, minlength=len(y)).astype(float)
        if self.epsilon is None:
            positives = counts * (y > 0)
            negatives = counts * (y < 0)
            upper = positives * (negatives.sum() / positives.sum())
            lower = -negatives
        else:
            upper = counts
            lower = -counts

        epsilon = float(self.epsilon or 0)
        coef = np.zeros(len(y))
        residual = y.copy()
        outputs = np.empty((len(Cs), len(y)))
        for number in np.argsort(Cs):
            C = Cs[number]
            intercept = solve(kernel, C * lower, C * upper, epsilon, coef, residual, self._tolerance)
            outputs[number] = y - residual + intercept
        return outputs, np.append(coef, intercept)

    def _losses(self, outputs: np.ndarray, test: np.ndarray) -> np.ndarray:
        """Of each C's `outputs` for the `test` rows: the mean squared error, or one less the true positive rate."""
        truth = np.broadcast_to(self.y[test], outputs.shape)
        if self.epsilon is None:
            return 1 - true_positive_rate(truth.T, outputs.T)
        return ((outputs - truth) ** 2).mean(1)

    def tune(self, kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each C's cross-validated loss; the best C's held-out outputs, and its weights from a fit on all rows.

        A row that no fold tests has NaN for its output.
        """
        losses = np.zeros(len(self.Cs))
        held_out = np.full((len(self.Cs), len(self.y)), np.nan)
        for train, test in self.folds:
            outputs, _ = self._fit(kernel, train, self.Cs)
            held_out[:, test] = outputs[:, test]
            losses += self._losses(outputs[:, test], test) / len(self.folds)
        best = losses.argmin()
        _, weights = self._fit(kernel, np.flatnonzero(~np.isnan(self.y)), self.Cs[[best]])
        return losses, held_out[best].copy(), weights


def _can_test(folds: list[Split], side: np.ndarray) -> bool:
    """Whether some fold both trains and tests on rows for which `side` is true."""
    return any(side[train].any() and side[test].any() for train, test in folds)


def _dealt(folds: list[Split], side: np.ndarray) -> list[Split]:
    """`folds`, with the rows of `side` dealt over their test parts. A lone row is always in both parts."""
    rows = np.flatnonzero(side)
    hands = max(2, len(folds))
    dealt = []
    for number, (train, test) in enumerate(folds):
        tested = rows[number::hands] if len(rows) > 1 else rows
        trained = np.setdiff1d(rows, tested) if len(rows) > 1 else rows
        dealt.append((np.r_[train[~side[train]], trained], np.r_[test[~side[test]], tested]))
    return dealt


def folds_for_class(folds: list[Split], is_member: np.ndarray) -> list[Split]:
    """Folds that can tune a classifier of one class against the rest.

    A fold that trains on one side alone teaches nothing. If a side lies within one test part, as a class within
    one group does, no other fold tests it, and it would seem impossible to recognize.
    """
    sides = (is_member, ~is_member)
    for side in sides:
        if not _can_test(folds, side):
            folds = _dealt(folds, side)
    usable = [
        (train, test) for train, test in folds if len(test) and all(side[train].any() for side in sides)
    ]
    if not all(_can_test(usable, side) for side in sides):
        raise ValueError("No fold of cv has both a class and the rest to train on. Use more folds.")
    return usable
