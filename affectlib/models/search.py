"""The search that HybridSVR and HybridSVC share: every subset of blocks, gamma, C, target and fold."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from . import svm
from .folds import Split

Subset = tuple[str, ...]
Loss = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (truth (rows,), outputs (Cs, rows)) -> (Cs,)


def all_subsets(blocks: Sequence[str]) -> list[Subset]:
    """Every non-empty subset, the smaller ones first."""
    if len(blocks) > 6:
        raise ValueError(
            f"{len(blocks)} blocks have {2 ** len(blocks) - 1} subsets. List those to try in subsets=, "
            "such as subsets=[('objects',), ('objects', 'places')]."
        )
    return [subset for size in range(len(blocks)) for subset in itertools.combinations(blocks, size + 1)]


def rbf(distances: Sequence[np.ndarray], gamma: float) -> np.ndarray:
    """The kernel of several blocks side by side: their squared distances add."""
    kernel = distances[0].copy()
    for more in distances[1:]:
        kernel += more
    kernel *= -float(gamma)
    return np.exp(kernel.clip(-60, out=kernel), out=kernel)  # denormal numbers would slow the solver


@dataclass
class Trial:
    """What one kernel gave. `losses` is (targets, Cs); the rest is for each target's best C."""

    losses: np.ndarray
    held_out: np.ndarray  # (targets, rows), NaN for a row that no fold tests
    fits: np.ndarray  # (targets, rows + 1): coefficients on all rows, then the intercept


@dataclass
class Search:
    """The parts of the search that all kernels have in common. `Cs` is (targets, candidates)."""

    Y: np.ndarray
    Cs: np.ndarray
    epsilon: float | None
    folds: list[Split]
    loss: Loss

    def try_kernel(self, task: tuple[list[np.ndarray], float]) -> Trial:
        kernel, rows = rbf(*task), np.arange(len(self.Y))
        losses, held_out, fits = np.zeros(self.Cs.shape), [], []
        for y, Cs, total in zip(self.Y.T, self.Cs, losses, strict=True):
            outputs = np.full((len(Cs), len(y)), np.nan)
            for train, test in self.folds:
                outputs[:, test] = svm.path(kernel, y, train, Cs, self.epsilon)[0][:, test]
                total += self.loss(y[test], outputs[:, test]) / len(self.folds)
            held_out.append(outputs[total.argmin()])
            fits.append(svm.path(kernel, y, rows, Cs[[total.argmin()]], self.epsilon)[1][0])
        return Trial(losses, np.array(held_out), np.array(fits))
