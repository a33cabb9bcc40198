"""The concept paper's hybrid models: for each target, an RBF machine on the blocks that suit it best."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from scipy.special import logit
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

from ..metrics import is_distribution, kl_divergence
from ..parallel import in_order
from ..tables import same_rows
from . import search
from .inputs import (
    Classifier,
    Regressor,
    Split,
    blas_threads,
    block_columns,
    folds_for_class,
    inner_folds,
    labeled_data,
    new_data,
    require_memory,
    training_data,
)
from .kernel import fit_scaling, scaled, squared_distances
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


# By default, C and epsilon are these multiples of the target's standard deviation.
CS = (0.3, 1, 3, 10)
EPSILON = 0.25
FLOORS = (0.001, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1)


def as_shares(outputs: np.ndarray, mean: np.ndarray, floor: float) -> np.ndarray:
    """`outputs` raised to `floor` times the `mean` shares, and normalized. A row of zeros becomes the mean."""
    shares = np.maximum(outputs, floor * mean)
    shares[~shares.any(1)] = mean
    return shares / shares.sum(1, keepdims=True)


class HybridSVR(Regressor, Hybrid):
    """One RBF support vector regressor per target, on the subset of blocks with the least held-out error.

    X is (pictures, features) with ``block__name`` columns; Y is (pictures, targets). If Y's rows are
    distributions, the outputs are raised to a floor and normalized. The concept paper's literal settings are
    ``scale=["low_level"], equal_blocks=False, floor=0``; it gives neither its grid nor its epsilon.

    Parameters
    ----------
    C, gamma : list of float, optional
        The grid, as for ``sklearn.svm.SVR`` on the scaled features. By default it follows the spread of Y and of X.
    epsilon : float, optional
        Errors up to this size cost nothing. By default, a quarter of each target's standard deviation.
    cv : int or splitter
    subsets : list of tuples of block names, optional
        By default, all.
    scale : "auto" or list of block names
        With "auto", a block of probabilities is compared by its square roots, a block of unit vectors as it is, and
        any other after standardizing its columns. With a list, the columns of those blocks are scaled to a range of
        1, and the others stay as they are. Both go by the training rows.
    random_state : int or None
        Shuffles the folds. With None they are those of ``GridSearchCV``.
    n_jobs : int
        Threads; -1 takes every core.
    equal_blocks : bool
        Whether each block is then scaled to a mean squared distance of 1, so that none drowns the others.
    floor : float, optional
        The least output for an emotion, as a part of its mean share in training. 0 is plain clipping, after which a
        row of zeros becomes the training mean. By default, the floor with the least cross-validated KL divergence.

    Attributes
    ----------
    selection_ : DataFrame
        A row per target: ``blocks``, ``C``, ``gamma`` and the cross-validated ``mse``.
    cv_results_ : DataFrame
        The same for every candidate.
    epsilon_ : array (targets,)
    floor_ : float or None
        None unless Y's rows are distributions.

    Examples
    --------
    >>> import numpy as np, pandas as pd, affectlib as al
    >>> X = pd.DataFrame(np.random.default_rng(0).random((80, 2)), columns=["color__red", "lines__count"])
    >>> al.HybridSVR().fit(X, X[["color__red"]] ** 2).selection_["blocks"].tolist()
    [('color',)]
    """

    def __init__(
        self,
        C: ArrayLike | None = None,
        gamma: ArrayLike | None = None,
        epsilon: float | None = None,
        cv: Any = 5,
        subsets: Sequence[Sequence[str]] | None = None,
        scale: str | Sequence[str] = "auto",
        random_state: int | None = 0,
        n_jobs: int | None = -1,
        equal_blocks: bool = True,
        floor: float | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.epsilon = epsilon
        self.cv = cv
        self.subsets = subsets
        self.scale = scale
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.equal_blocks = equal_blocks
        self.floor = floor

    def _target(self, y: np.ndarray, folds: list[Split]) -> Target:
        spread = y.std() if np.ptp(y) else 1
        Cs = spread * np.array(CS) if self.C is None else checked_grid("C", self.C)
        epsilon = EPSILON * spread if self.epsilon is None else self.epsilon
        return Target(y, Cs, epsilon, folds)

    def _best_floor(self, Y: np.ndarray, mean: np.ndarray) -> float:
        tested = ~np.isnan(self.held_out_).any(1)

        def divergence(floor: float) -> float:
            return kl_divergence(Y[tested], as_shares(self.held_out_[tested], mean, floor)).mean()

        return min(FLOORS, key=divergence)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, client: Any = None) -> Self:
        """Search and fit. `groups` keeps related pictures in one fold; a Dask `client` runs the search."""
        for name, value in (("epsilon", self.epsilon), ("floor", self.floor)):
            if value is not None and not 0 <= value < np.inf:
                raise ValueError(f"{name} cannot be {value}.")
        X, y, groups = same_rows(X=X, y=y, groups=groups)
        rows, Y = training_data(self, X, y)
        self._require_memory(rows)
        folds = inner_folds(self.cv, rows, groups, self.random_state)
        targets = [self._target(column, folds) for column in Y.T]
        candidates, winners = self._search(rows, targets, client)
        self.cv_results_ = candidates.rename(columns={"loss": "mse"})
        self.selection_ = winners.rename(columns={"loss": "mse"})
        self.epsilon_ = np.array([target.epsilon for target in targets])

        self.mean_ = Y.sum(0) / Y.sum() if is_distribution(Y) else None
        self.floor_ = None
        if self.mean_ is not None:
            self.floor_ = self._best_floor(Y, self.mean_) if self.floor is None else self.floor
        return self

    def _predictions(self, outputs: np.ndarray) -> np.ndarray:
        if self.mean_ is not None and self.floor_ is not None:
            return as_shares(outputs, self.mean_, self.floor_)
        return outputs[:, 0] if self.flat_ else outputs

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each target from its own subset: (pictures, targets), or (pictures,) if y was 1-D."""
        return self._predictions(self._outputs(X, ["hybrid"])["hybrid"])

    def predict_subsets(self, X: ArrayLike) -> dict[str, np.ndarray]:
        """Predictions of each subset's best machines, by a name such as "objects + places", and "hybrid"."""
        return {name: self._predictions(outputs) for name, outputs in self._outputs(X).items()}


CLASSIFIER_CS = (0.1, 0.3, 1, 3, 10)


def _curve(margins: np.ndarray, is_member: np.ndarray) -> tuple[float, float]:
    """The slope and offset that turn one class's held-out `margins` into log odds."""
    tested = ~np.isnan(margins)
    margins = margins[tested]
    is_member = is_member[tested]
    # A small C gives small margins, which the penalty must not take for weak ones.
    gap = margins[is_member].mean() - margins[~is_member].mean()
    if gap <= 0:  # no better than chance
        return 0, logit(is_member.mean())
    spread = margins.std()
    curve = LogisticRegression(C=10).fit(margins[:, None] / spread, is_member)
    return curve.coef_.item() / spread, curve.intercept_.item()


def _with_rate(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(rate=1 - table["loss"]).drop(columns="loss")


class HybridSVC(Classifier, Hybrid):
    """One balanced one-against-all RBF classifier per class, on the subset of blocks that recognizes it best.

    Candidates are ranked by the mean of the positive and the negative class's recall. The parameters are those
    of `HybridSVR`, and y is (pictures,) labels. ``selection_`` and ``cv_results_`` hold that ``rate`` in place
    of ``mse``; ``held_out_`` holds the winners' cross-validated margins, (pictures, classes).

    A class that lies within one group cannot be tested on another. Its pictures are dealt over the folds, so its
    ``rate`` says nothing about new groups.

    Examples
    --------
    >>> import numpy as np, affectlib as al
    >>> x = np.linspace(-1, 1, 40)[:, None]
    >>> al.HybridSVC().fit(x, np.where(x[:, 0] > 0, "awe", "fear")).predict([[0.8]]).tolist()
    ['awe']
    """

    def __init__(
        self,
        C: ArrayLike | None = None,
        gamma: ArrayLike | None = None,
        cv: Any = 5,
        subsets: Sequence[Sequence[str]] | None = None,
        scale: str | Sequence[str] = "auto",
        random_state: int | None = 0,
        n_jobs: int | None = -1,
        equal_blocks: bool = True,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.cv = cv
        self.subsets = subsets
        self.scale = scale
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.equal_blocks = equal_blocks

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, client: Any = None) -> Self:
        """Search and fit. `groups` keeps related pictures in one fold; a Dask `client` runs the search."""
        X, y, groups = same_rows(X=X, y=y, groups=groups)
        rows, labels = labeled_data(self, X, y)
        self._require_memory(rows)
        self.targets_ = self.classes_.tolist()
        folds = inner_folds(self.cv, rows, groups, self.random_state, labels)
        Cs = checked_grid("C", CLASSIFIER_CS if self.C is None else self.C)
        members = [labels == number for number in range(len(self.classes_))]
        targets = [
            Target(np.where(is_member, 1.0, -1.0), Cs, None, folds_for_class(folds, is_member))
            for is_member in members
        ]
        candidates, winners = self._search(rows, targets, client)
        self.cv_results_ = _with_rate(candidates)
        self.selection_ = _with_rate(winners)

        # Classifiers with different blocks and C have margins on different scales: turn them into log odds.
        curves = [_curve(*pair) for pair in zip(self.held_out_.T, members, strict=True)]
        self.slopes_, self.offsets_ = np.transpose(curves)
        tested = ~np.isnan(self.held_out_.T)
        self.prior_ = np.mean(members, axis=1, where=tested)  # the class sizes that the curves have learned
        return self

    def margins(self, X: ArrayLike) -> np.ndarray:
        """Each class's classifier output, (pictures, classes); above 0 is yes."""
        return self._outputs(X, ["hybrid"])["hybrid"]

    def subset_margins(self, X: ArrayLike) -> dict[str, np.ndarray]:
        """`margins` of each subset's best classifiers, and of the "hybrid"."""
        return self._outputs(X)

    def log_odds(self, margins: np.ndarray) -> np.ndarray:
        """`margins` as each class's log odds against the rest, by a curve fitted to the held-out margins."""
        return margins * self.slopes_ + self.offsets_

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Log odds, (pictures, classes); for two classes, only the second's."""
        odds = self.log_odds(self.margins(X))
        return (odds[:, 1] - odds[:, 0]) / 2 if len(self.classes_) == 2 else odds

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class."""
        best = self.log_odds(self.margins(X)).argmax(1)
        return self.classes_[best]
