"""The concept paper's hybrid models: for each target, an RBF machine on the blocks that suit it best."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..parallel import in_order
from . import search
from .distances import squared_distances
from .inputs import block_columns, new_data
from .resources import blas_threads, require_memory
from .scaling import fit_scaling, scaled
from .search import Candidate, Distances, Machine, Subset, Target

GAMMAS = (0.1, 0.3, 1.0, 3.0)  # by default, over the mean squared distance between training rows
SLAB = 2048  # rows that are predicted together


def checked_grid(name: str, values: ArrayLike) -> np.ndarray:
    grid = np.atleast_1d(np.asarray(values, float))
    if not (grid.size and np.isfinite(grid).all() and grid.min() > 0):
        raise ValueError(f"{name} takes positive numbers, not {values!r}.")
    return grid


class Hybrid(BaseEstimator):
    """What `HybridSVR` and `HybridSVC` share: scaling, running the search, and the fitted machines' outputs."""

    C: ArrayLike | None
    gamma: ArrayLike | None
    subsets: Sequence[Sequence[str]] | None
    scale: str | Sequence[str]
    equal_blocks: bool
    n_jobs: int | None
    targets_: list[Any]

    def _subsets(self, blocks: list[str]) -> list[Subset]:
        if self.subsets is None:
            return search.all_subsets(blocks)
        subsets = [(subset,) if isinstance(subset, str) else tuple(subset) for subset in self.subsets]
        if not subsets or not all(subsets):
            raise ValueError("subsets needs one subset or more, each with one block or more.")
        if unknown := {block for subset in subsets for block in subset} - set(blocks):
            raise ValueError(f"subsets names {sorted(unknown)}, but X has the blocks {blocks}.")
        return subsets

    def _gammas(self, subsets: list[Subset], distances: Distances) -> dict[Subset, list[float]]:
        if self.gamma is not None:
            return dict.fromkeys(subsets, checked_grid("gamma", self.gamma).tolist())
        typical = {block: float(matrix.mean()) for block, matrix in distances.items()}
        gammas = {}
        for subset in subsets:
            total = sum(typical[block] for block in subset) or 1
            gammas[subset] = [gamma / total for gamma in GAMMAS]
        return gammas

    def _fit_scaling(self, X: np.ndarray) -> None:
        if isinstance(self.scale, str) and self.scale != "auto":
            raise ValueError(f"scale is 'auto' or a list of block names, such as [{self.scale!r}].")
        to_range = None if isinstance(self.scale, str) else self.scale
        self.rooted_, self.scale_ = fit_scaling(X, block_columns(self), to_range, self.equal_blocks)
        self.rows_ = scaled(X, self.rooted_, self.scale_)

    def _distances(self, rows: np.ndarray) -> Distances:
        """From scaled `rows` to the training rows."""
        with blas_threads(len(rows)):
            return {
                block: squared_distances(rows[:, columns], self.rows_[:, columns])
                for block, columns in block_columns(self).items()
            }

    def _require_memory(self, X: np.ndarray) -> None:
        kernels = len(block_columns(self)) + effective_n_jobs(self.n_jobs) + 1
        require_memory(self, len(X), kernels)

    def _table(self, candidates: list[list[Candidate]]) -> pd.DataFrame:
        """A row for each candidate of each target."""
        rows = [
            (target, candidate.blocks, candidate.C, candidate.gamma, candidate.loss)
            for target, own in zip(self.targets_, candidates, strict=True)
            for candidate in own
        ]
        return pd.DataFrame(rows, columns=["target", "blocks", "C", "gamma", "loss"]).set_index("target")

    def _search(self, X: np.ndarray, targets: list[Target], client: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Fit the hybrid and the best machine on each subset. Returns all candidates, and the winners."""
        threads = effective_n_jobs(self.n_jobs)
        subsets = self._subsets(list(block_columns(self)))
        self._fit_scaling(X)
        distances = self._distances(self.rows_)
        candidates = search.try_all(targets, distances, self._gammas(subsets, distances), threads, client)

        def fit_winner(number: int) -> tuple[Candidate, Machine]:
            winner = search.winner(targets[number], candidates[number], distances)
            weights = targets[number].fit(winner.kernel(distances), winner.C)
            return winner, Machine(winner.blocks, winner.gamma, weights)

        winners, machines = zip(*in_order(fit_winner, range(len(targets)), threads), strict=True)
        self.machines_ = {
            " + ".join(subset): [search.best_on(subset, own) for own in candidates] for subset in subsets
        }
        self.machines_["hybrid"] = list(machines)
        self.held_out_ = np.column_stack([winner.trial.held_out for winner in winners])
        return self._table(candidates), self._table([[winner] for winner in winners])

    def _outputs(self, X: ArrayLike, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        """The raw outputs, (rows, targets), of the named sets of machines."""
        rows = new_data(self, X)
        outputs = {name: np.empty((len(rows), len(self.targets_))) for name in names or self.machines_}
        for start in range(0, len(rows), SLAB):
            slab = slice(start, start + SLAB)
            distances = self._distances(scaled(rows[slab], self.rooted_, self.scale_))
            for name, table in outputs.items():
                table[slab] = np.column_stack(
                    [machine.outputs(distances) for machine in self.machines_[name]]
                )
        return outputs
