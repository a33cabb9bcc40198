"""The concept paper's hybrid models: for each target, an RBF machine on the blocks that suit it best."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import psutil
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from scipy.special import logit
from sklearn.base import BaseEstimator, is_classifier
from sklearn.linear_model import LogisticRegression

from ..metrics import is_distribution, kl_divergence
from ..parallel import in_order
from .inputs import (
    Classifier,
    Regressor,
    blas_threads,
    block_columns,
    new_data,
    usable_folds,
)
from .kernel import fit_scaling, scaled, slabs, squared_distances
from .svm import Target, folds_for_class, spread_of

Subset = tuple[str, ...]
Distances = dict[str, np.ndarray]  # squared, by block

# The default grid. The gammas are divided by the mean squared distance between training rows. A regressor's C and
# epsilon are multiples of its target's standard deviation.
GAMMAS = (0.1, 0.3, 1.0, 3.0)
REGRESSOR_CS = (0.3, 1, 3, 10)
CLASSIFIER_CS = (0.1, 0.3, 1, 3, 10)
EPSILON = 0.25
FLOORS = (0.001, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1)

# The blocks that the paper scales, in ours and in Emotion6's features. One setting may name them for any table.
DESCRIPTORS = {"low_level", "handcrafted"}
MOST_BLOCKS = 6  # whose subsets are all tried


def _checked_grid(name: str, values: ArrayLike) -> np.ndarray:
    grid = np.atleast_1d(np.asarray(values, float))
    if not (grid.size and np.isfinite(grid).all() and grid.min() > 0):
        raise ValueError(f"{name} takes positive numbers, not {values!r}.")
    return grid


def _rbf(distances: Distances, blocks: Subset, gamma: float) -> np.ndarray:
    """The kernel of several blocks side by side: their squared distances add."""
    exponents = distances[blocks[0]].copy()
    for block in blocks[1:]:
        exponents += distances[block]
    exponents *= -gamma
    exponents.clip(-60, out=exponents)  # denormal numbers would slow the solver
    return np.exp(exponents, out=exponents)


@dataclass(frozen=True)
class Machine:
    """One target's support vector machine on one kernel, fitted at the C with the least of `losses`."""

    blocks: Subset
    gamma: float
    losses: np.ndarray
    held_out: np.ndarray
    weights: np.ndarray  # a coefficient per training row, then the intercept


def _machines(targets: list[Target], task: tuple[Distances, Subset, float]) -> list[Machine]:
    """A machine per target. One kernel serves them all, and every fold and C."""
    distances, blocks, gamma = task
    kernel = _rbf(distances, blocks, gamma)
    return [Machine(blocks, gamma, *target.tune(kernel)) for target in targets]


class Hybrid(BaseEstimator):
    """What `HybridSVR` and `HybridSVC` share: scaling, the search, and the fitted machines' outputs."""

    def _check_memory(self, rows: int) -> None:
        """Stop at once if the distances by block, and a kernel per thread, cannot fit."""
        matrices = len(block_columns(self)) + effective_n_jobs(self.n_jobs) + 1
        needed = 4 * matrices * rows**2
        free = psutil.virtual_memory().available
        if needed > 0.8 * free:
            raise MemoryError(
                f"{type(self).__name__} uses exact kernels, which for {rows:,} rows need {needed / 1e9:,.1f} GB; "
                f"{free / 1e9:.1f} GB are free. Fit it on a sample, or use KernelSoftmax (distributions, labels) "
                "or KernelRegressor (valence, arousal), which approximate the kernel."
            )

    def _check_blocks(self, argument: str, names: set[str]) -> None:
        blocks = list(block_columns(self))
        if unknown := sorted(names.difference(blocks)):
            raise ValueError(f"{argument} names {unknown}, but X has the blocks {blocks}.")

    def _subsets(self) -> list[Subset]:
        """Those that were asked for or else all, the smaller ones first."""
        if self.subsets is not None:
            subsets = [(subset,) if isinstance(subset, str) else tuple(subset) for subset in self.subsets]
            if not subsets or not all(subsets):
                raise ValueError("subsets needs one subset or more, each with one block or more.")
            self._check_blocks("subsets", set().union(*subsets))
            return subsets
        blocks = tuple(block_columns(self))
        if len(blocks) > MOST_BLOCKS:
            raise ValueError(
                f"{len(blocks)} blocks have {2 ** len(blocks) - 1} subsets. List those to try in subsets=, "
                f"such as subsets={[blocks[:1], blocks[:2]]}."
            )
        return [subset for size in range(len(blocks)) for subset in itertools.combinations(blocks, size + 1)]

    def _fit_scaling(self, X: np.ndarray) -> None:
        to_range = None
        if not isinstance(self.scale, str):
            to_range = set(self.scale)
            self._check_blocks("scale", to_range - DESCRIPTORS)
        elif self.scale != "auto":
            raise ValueError(f"scale is 'auto' or a list of block names, such as [{self.scale!r}].")
        self.rooted_, self.scale_ = fit_scaling(X, block_columns(self), to_range, self.equal_blocks)
        self.rows_ = scaled(X, self.rooted_, self.scale_)

    def _distances(self, rows: np.ndarray) -> Distances:
        """From scaled `rows` to the training rows."""
        with blas_threads(len(rows)):
            return {
                block: squared_distances(rows[:, columns], self.rows_[:, columns])
                for block, columns in block_columns(self).items()
            }

    def _gammas(self, distances: Distances) -> list[float]:
        """The grid for the subset whose `distances` these are."""
        if self.gamma is not None:
            return _checked_grid("gamma", self.gamma).tolist()
        typical = sum(float(matrix.mean()) for matrix in distances.values()) or 1
        return [gamma / typical for gamma in GAMMAS]

    def _search(self, X: np.ndarray, targets: list[Target], client: Any) -> None:
        """Try every subset, gamma and C for every target. Keep each subset's best machines, and the best of those."""
        self._check_memory(len(X))
        subsets = self._subsets()
        self._fit_scaling(X)
        distances = self._distances(self.rows_)
        tasks = []
        for subset in subsets:
            own = {block: distances[block] for block in subset}  # a Dask worker is sent no more than it needs
            tasks += [(own, subset, gamma) for gamma in self._gammas(own)]
        work = functools.partial(_machines, targets)
        by_kernel = in_order(work, tasks, effective_n_jobs(self.n_jobs), client)

        # A row per candidate in GridSearchCV's order, in which the first of equals wins.
        candidates = []
        for number, machines in enumerate(zip(*by_kernel, strict=True)):
            for subset, of_subset in itertools.groupby(machines, lambda machine: machine.blocks):
                for (place, C), machine in itertools.product(enumerate(targets[number].Cs), of_subset):
                    candidates.append((number, subset, C, machine.gamma, machine.losses[place], machine))
        table = pd.DataFrame(candidates, columns=["number", "blocks", "C", "gamma", "loss", "machine"])
        contests = {" + ".join(subset): rows for subset, rows in table.groupby("blocks", sort=False)}
        contests["hybrid"] = table
        winners = {name: rows.groupby("number")["loss"].idxmin() for name, rows in contests.items()}
        self.machines_ = {name: table["machine"][rows].tolist() for name, rows in winners.items()}
        self.held_out_ = np.column_stack([machine.held_out for machine in self.machines_["hybrid"]])

        measure = {"rate": 1 - table["loss"]} if is_classifier(self) else {"mse": table["loss"]}
        names = pd.Index(self.targets_, name="target", tupleize_cols=False).take(table["number"])
        self.cv_results_ = table[["blocks", "C", "gamma"]].assign(**measure).set_axis(names)
        self.selection_ = self.cv_results_.iloc[winners["hybrid"]]

    def _outputs(self, X: ArrayLike, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        """The raw outputs, (rows, targets), of the named sets of machines."""
        rows = new_data(self, X)
        outputs = {name: np.empty((len(rows), len(self.targets_))) for name in names or self.machines_}
        for slab in slabs(rows):
            distances = self._distances(scaled(rows[slab], self.rooted_, self.scale_))
            for name, table in outputs.items():
                for number, machine in enumerate(self.machines_[name]):
                    kernel = _rbf(distances, machine.blocks, machine.gamma)
                    table[slab, number] = kernel @ machine.weights[:-1] + machine.weights[-1]
        return outputs


def _as_shares(outputs: np.ndarray, mean: np.ndarray, floor: float) -> np.ndarray:
    """`outputs` raised to `floor` times the `mean` shares, and normalized. A row of zeros becomes the mean."""
    shares = np.maximum(outputs, floor * mean)
    shares[~shares.any(1)] = mean
    return shares / shares.sum(1, keepdims=True)


@dataclass(repr=False, eq=False)
class HybridSVR(Regressor, Hybrid):
    """One RBF support vector regressor per target, on the subset of blocks with the least held-out error.

    For distributions, the outputs are raised to a floor and normalized. The concept paper's literal settings are
    ``scale=["low_level"], equal_blocks=False, floor=0``; it gives neither its grid nor its epsilon.

    Parameters
    ----------
    C, gamma : list of float, optional
        The grid, as for ``sklearn.svm.SVR`` on the scaled features. By default it follows the spread of Y and of X.
    epsilon : float, optional
        Errors up to this size cost nothing. By default, a quarter of each target's standard deviation.
    cv : int or splitter
        The folds of the search.
    subsets : list of tuples of block names, optional
        By default, all.
    scale : "auto" or list of block names
        With "auto", a block of probabilities is compared by its square roots, a block of unit vectors as it is, and
        any other after standardizing its columns. With a list, the columns of those blocks are scaled to a range of
        1, and the others stay as they are. Both go by the training rows. A block that X lacks is refused, except
        "low_level" and "handcrafted", so that the paper's setting serves for any table.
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
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> X = al.extract(data, ["places", "lbp"])
    >>> model = al.HybridSVR().fit(X[::5], data.ratings[::5], data.groups[::5])  # every fifth picture, for speed
    >>> model.predict(X.loc[["Sunset 4.jpg"]]).round(1)  # valence and arousal
    array([[6.1, 4.2]])
    >>> model.selection_.loc["valence", "blocks"]
    ('places', 'lbp')
    """

    C: ArrayLike | None = None
    gamma: ArrayLike | None = None
    epsilon: float | None = None
    cv: Any = 5
    subsets: Sequence[Sequence[str]] | None = None
    scale: str | Sequence[str] = "auto"
    random_state: int | None = 0
    n_jobs: int | None = -1
    equal_blocks: bool = True
    floor: float | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, client: Any = None) -> Self:
        """Search and fit.

        Parameters
        ----------
        X : DataFrame (pictures, features)
            With ``block__name`` columns. An array is one block.
        y : array or DataFrame (pictures, targets), or 1-D
            Mean ratings or distributions. NaN is a missing rating: each target learns from the pictures that have it.
        groups : array or Series, optional
            Keeps related pictures in one fold.
        client : dask.distributed.Client, optional
            Runs the search.

        Returns
        -------
        self
        """
        for name, value in (("epsilon", self.epsilon), ("floor", self.floor)):
            if value is not None and not 0 <= value < np.inf:
                raise ValueError(f"{name} cannot be {value}.")
        rows, Y, folds = self._training(X, y, groups, gaps=True)
        targets = []
        for ratings in Y.T:
            spread = spread_of(ratings)
            Cs = spread * np.array(REGRESSOR_CS) if self.C is None else _checked_grid("C", self.C)
            epsilon = EPSILON * spread if self.epsilon is None else self.epsilon
            targets.append(Target(ratings, Cs, epsilon, usable_folds(folds, ~np.isnan(ratings))))
        self._search(rows, targets, client)
        self.epsilon_ = np.array([target.epsilon for target in targets])

        self.floor_: float | None = None
        complete = Y[~np.isnan(Y).any(1)]
        if is_distribution(complete):
            self.mean_ = complete.sum(0) / complete.sum()
            self.floor_ = self._best_floor(Y) if self.floor is None else self.floor
        return self

    def _best_floor(self, Y: np.ndarray) -> float:
        tested = ~np.isnan(self.held_out_).any(1)

        def divergence(floor: float) -> float:
            return kl_divergence(Y[tested], _as_shares(self.held_out_[tested], self.mean_, floor)).mean()

        return min(FLOORS, key=divergence)

    def _predictions(self, outputs: np.ndarray) -> np.ndarray:
        if self.floor_ is not None:
            return _as_shares(outputs, self.mean_, self.floor_)
        return outputs[:, 0] if self.flat_ else outputs

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each target from its own subset.

        Parameters
        ----------
        X : DataFrame (pictures, features)

        Returns
        -------
        array (pictures, targets)
            Or (pictures,) if y was 1-D.
        """
        return self._predictions(self._outputs(X, ["hybrid"])["hybrid"])

    def predict_subsets(self, X: ArrayLike) -> dict[str, np.ndarray]:
        """Predictions of each subset's best machines.

        Parameters
        ----------
        X : DataFrame (pictures, features)

        Returns
        -------
        dict
            From a name such as "objects + places", or "hybrid", to an array as from `predict`.
        """
        return {name: self._predictions(outputs) for name, outputs in self._outputs(X).items()}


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
    weights = np.full(len(margins), 10)  # a tenth of the usual penalty, whose name varies with scikit-learn
    curve = LogisticRegression().fit(margins[:, None] / spread, is_member, weights)
    return curve.coef_.item() / spread, curve.intercept_.item()


@dataclass(repr=False, eq=False)
class HybridSVC(Classifier, Hybrid):
    """One balanced one-against-all RBF classifier per class, on the subset of blocks that recognizes it best.

    Candidates are ranked by their ``rate``, the mean of the positive and the negative class's recall.

    A class that lies within one group cannot be tested on another. Its pictures are dealt over the folds, so its
    ``rate`` says nothing about new groups.

    Parameters
    ----------
    C, gamma, cv, subsets, scale, random_state, n_jobs, equal_blocks
        As for `HybridSVR`, but the default grid of C is fixed.

    Attributes
    ----------
    selection_ : DataFrame
        A row per class: ``blocks``, ``C``, ``gamma`` and the cross-validated ``rate``.
    cv_results_ : DataFrame
        The same for every candidate.
    held_out_ : array (pictures, classes)
        The winners' cross-validated margins.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> X = al.extract(data, ["places", "lbp"])
    >>> model = al.HybridSVC().fit(X[::5], data.quadrants[::5], data.groups[::5])  # every fifth, for speed
    >>> model.predict(X.loc[["Beach 1.jpg", "Fire 9.jpg"]]).tolist()
    ['pleasant, calm', 'unpleasant, aroused']
    """

    C: ArrayLike | None = None
    gamma: ArrayLike | None = None
    cv: Any = 5
    subsets: Sequence[Sequence[str]] | None = None
    scale: str | Sequence[str] = "auto"
    random_state: int | None = 0
    n_jobs: int | None = -1
    equal_blocks: bool = True

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, client: Any = None) -> Self:
        """Search and fit.

        Parameters
        ----------
        X, groups, client
            As for `HybridSVR.fit`.
        y : array or Series (pictures,)
            The labels.

        Returns
        -------
        self
        """
        rows, labels, folds = self._training(X, y, groups)
        self.targets_ = self.classes_.tolist()
        Cs = _checked_grid("C", CLASSIFIER_CS if self.C is None else self.C)
        members = [labels == number for number in range(len(self.classes_))]
        targets = [
            Target(np.where(is_member, 1.0, -1.0), Cs, None, folds_for_class(folds, is_member))
            for is_member in members
        ]
        self._search(rows, targets, client)

        # Classifiers with different blocks and C have margins on different scales: turn them into log odds.
        curves = [_curve(*pair) for pair in zip(self.held_out_.T, members, strict=True)]
        self.slopes_, self.offsets_ = np.transpose(curves)
        tested = ~np.isnan(self.held_out_.T)
        self.prior_ = np.mean(members, axis=1, where=tested)  # the class sizes that the curves have learned
        return self

    def margins(self, X: ArrayLike) -> np.ndarray:
        """Each class's classifier output.

        Parameters
        ----------
        X : DataFrame (pictures, features)

        Returns
        -------
        array (pictures, classes)
            Above 0 is yes.
        """
        return self._outputs(X, ["hybrid"])["hybrid"]

    def subset_margins(self, X: ArrayLike) -> dict[str, np.ndarray]:
        """The outputs of each subset's best classifiers.

        Parameters
        ----------
        X : DataFrame (pictures, features)

        Returns
        -------
        dict
            From a name such as "objects + places", or "hybrid", to an array as from `margins`.
        """
        return self._outputs(X)

    def log_odds(self, margins: np.ndarray) -> np.ndarray:
        """Each class's log odds against the rest, by a curve fitted to the held-out margins.

        Parameters
        ----------
        margins : array (pictures, classes)

        Returns
        -------
        array (pictures, classes)
        """
        return margins * self.slopes_ + self.offsets_

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Each class's log odds.

        Parameters
        ----------
        X : DataFrame (pictures, features)

        Returns
        -------
        array (pictures, classes)
            For two classes (pictures,), with only the second's.
        """
        odds = self.log_odds(self.margins(X))
        return (odds[:, 1] - odds[:, 0]) / 2 if len(self.classes_) == 2 else odds

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class.

        Parameters
        ----------
        X : DataFrame (pictures, features)

        Returns
        -------
        array (pictures,)
        """
        best = self.log_odds(self.margins(X)).argmax(1)
        return self.classes_[best]
