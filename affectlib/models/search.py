"""The search that HybridSVR and HybridSVC share: every subset of blocks, gamma, C, target and fold."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.svm import SVR

from ..metrics import true_positive_rate
from ..parallel import in_order
from . import svm
from .inputs import Split

Subset = tuple[str, ...]
Distances = dict[str, np.ndarray]  # squared, by block

MOST_BLOCKS = 6
NEAR_TIE = 1.002  # candidates within this factor of the least error are as good as the solver can tell
MOST_TIES = 8

_loss = attrgetter("loss")


def rbf(distances: Sequence[np.ndarray], gamma: float) -> np.ndarray:
    """The kernel of several blocks side by side: their squared distances add."""
    exponents = distances[0].copy()
    for more in distances[1:]:
        exponents += more
    exponents *= -float(gamma)
    exponents.clip(-60, out=exponents)  # denormal numbers would slow the solver
    return np.exp(exponents, out=exponents)


def all_subsets(blocks: Sequence[str]) -> list[Subset]:
    """Every non-empty subset, the smaller ones first."""
    if len(blocks) > MOST_BLOCKS:
        raise ValueError(
            f"{len(blocks)} blocks have {2 ** len(blocks) - 1} subsets. List those to try in subsets=, "
            f"such as subsets={[tuple(blocks[:1]), tuple(blocks[:2])]}."
        )
    return [subset for size in range(len(blocks)) for subset in itertools.combinations(blocks, size + 1)]


@dataclass(frozen=True)
class Target:
    """One column to predict, and how to tune its machine. With `epsilon` None, y is +-1 and is classified."""

    y: np.ndarray
    Cs: np.ndarray
    epsilon: float | None
    folds: list[Split]

    def losses(self, outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each C's `outputs` on `rows`, the mean squared error, or one less the true positive rate."""
        if self.epsilon is not None:
            return ((outputs - self.y[rows]) ** 2).mean(1)
        truth = np.broadcast_to(self.y[rows], outputs.shape)
        return 1 - true_positive_rate(truth.T, outputs.T)

    def fit(self, kernel: np.ndarray, C: float) -> np.ndarray:
        """The coefficients of a machine that is fitted on all rows, then its intercept."""
        _, [weights] = svm.path(kernel, self.y, np.arange(len(self.y)), np.array([C]), self.epsilon)
        return weights


@dataclass(frozen=True)
class Trial:
    """What one kernel gave for one target: a loss for each C, and the rest for the best C."""

    losses: np.ndarray
    held_out: np.ndarray  # an output per row, NaN for a row that no fold tests
    weights: np.ndarray


@dataclass(frozen=True)
class Candidate:
    """One setting for one target."""

    blocks: Subset
    C: float
    gamma: float
    loss: float
    trial: Trial

    def kernel(self, distances: Distances) -> np.ndarray:
        return rbf([distances[block] for block in self.blocks], self.gamma)


@dataclass(frozen=True)
class Machine:
    """A fitted support vector machine. `weights` has a coefficient per training row, then the intercept."""

    blocks: Subset
    gamma: float
    weights: np.ndarray

    def outputs(self, distances: Distances) -> np.ndarray:
        kernel = rbf([distances[block] for block in self.blocks], self.gamma)
        return kernel @ self.weights[:-1] + self.weights[-1]


def _cross_validate(target: Target, kernel: np.ndarray) -> Trial:
    losses = np.zeros(len(target.Cs))
    held_out = np.full((len(target.Cs), len(target.y)), np.nan)
    for train, test in target.folds:
        outputs, _ = svm.path(kernel, target.y, train, target.Cs, target.epsilon)
        held_out[:, test] = outputs[:, test]
        losses += target.losses(outputs[:, test], test) / len(target.folds)
    best = losses.argmin()
    return Trial(losses, held_out[best].copy(), target.fit(kernel, target.Cs[best]))


def _try_kernel(targets: list[Target], task: tuple[list[np.ndarray], float]) -> list[Trial]:
    kernel = rbf(*task)
    return [_cross_validate(target, kernel) for target in targets]


def try_all(
    targets: list[Target], distances: Distances, gammas: dict[Subset, list[float]], threads: int, client: Any
) -> list[list[Candidate]]:
    """Each target's candidates in GridSearchCV's order, in which the first of equals wins."""
    kernels = [(subset, gamma) for subset in gammas for gamma in gammas[subset]]
    tasks = (([distances[block] for block in subset], gamma) for subset, gamma in kernels)
    results = in_order(functools.partial(_try_kernel, targets), tasks, threads, client)
    trials = dict(zip(kernels, results, strict=True))

    candidates: list[list[Candidate]] = [[] for _ in targets]
    for number, target in enumerate(targets):
        for subset in gammas:
            for (place, C), gamma in itertools.product(enumerate(target.Cs), gammas[subset]):
                trial = trials[subset, gamma][number]
                candidates[number].append(Candidate(subset, C, gamma, trial.losses[place], trial))
    return candidates


def best_on(subset: Subset, candidates: list[Candidate]) -> Machine:
    """The best machine among those that use exactly `subset`."""
    best = min((candidate for candidate in candidates if candidate.blocks == subset), key=_loss)
    return Machine(subset, best.gamma, best.trial.weights)


def _loss_by_scikit_learn(target: Target, candidate: Candidate, distances: Distances) -> float:
    kernel = candidate.kernel(distances)
    model = SVR(kernel="precomputed", C=candidate.C, epsilon=target.epsilon, tol=svm.tolerance_for(target.y))
    errors = []
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for train, test in target.folds:
            columns = kernel.take(train, 1)
            model.fit(columns[train], target.y[train])
            errors.append(np.mean((model.predict(columns[test]) - target.y[test]) ** 2))
    return float(np.mean(errors))


def winner(target: Target, candidates: list[Candidate], distances: Distances) -> Candidate:
    """The best candidate. Two solvers stop at slightly different errors, so scikit-learn's decides a near tie."""
    best = min(candidates, key=_loss)
    if target.epsilon is None:
        return best
    losses = np.array([candidate.loss for candidate in candidates])
    leaders = np.sort(np.argsort(losses, kind="stable")[:MOST_TIES])
    tied = [candidates[number] for number in leaders if losses[number] <= NEAR_TIE * best.loss]
    if len(tied) == 1:
        return best
    again = [replace(rival, loss=_loss_by_scikit_learn(target, rival, distances)) for rival in tied]
    return min(again, key=_loss)
