"""The concept paper's hybrid models: for each target, an RBF machine on the blocks that suit it best."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVR

from ..metrics import is_distribution, true_positive_rate
from ..parallel import in_order
from . import svm
from .distances import squared_distances
from .folds import Split, inner_folds
from .inputs import block_columns, labelled_data, new_data, training_data
from .resources import blas_threads, require_memory
from .search import Loss, Search, Subset, Trial, all_subsets, rbf

# Blocks whose columns have different units.
MIXED_UNITS = (
    *("low_level", "handcrafted", "hsv_moments", "hsv_histogram", "correlogram", "color_temperature"),
    *("tamura", "cooccurrence", "lbp", "line_orientations", "harmony", "dynamism"),
)
GAMMAS = (0.1, 0.3, 1.0, 3.0)  # by default, over the mean squared distance between training rows
CLOSE = 1.002  # candidates within this factor of the least error are as good as the solver can tell


def _squared_error(truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return ((outputs - truth) ** 2).mean(1)


def _miss_rate(truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return 1 - true_positive_rate(np.broadcast_to(truth, outputs.shape).T, outputs.T)


def _grid(name: str, values: ArrayLike) -> np.ndarray:
    grid = np.atleast_1d(np.asarray(values, float))
    if not (grid.size and np.isfinite(grid).all() and grid.min() > 0):
        raise ValueError(f"{name} takes positive numbers, not {values!r}.")
    return grid


class _Hybrid(BaseEstimator):
    C: ArrayLike | None
    gamma: ArrayLike | None
    subsets: Sequence[Sequence[str]] | None
    scale: Sequence[str]
    n_jobs: int | None
    targets_: list[Any]

    def _distances(self, X: np.ndarray) -> dict[str, np.ndarray]:
        A, B = X / self.range_, self.rows_ / self.range_
        with blas_threads(len(X)):
            return {block: squared_distances(A[:, c], B[:, c]) for block, c in block_columns(self).items()}

    def _subsets(self, blocks: list[str]) -> list[Subset]:
        if self.subsets is None:
            return all_subsets(blocks)
        subsets = [(subset,) if isinstance(subset, str) else tuple(subset) for subset in self.subsets]
        if unknown := {block for subset in subsets for block in subset} - set(blocks):
            raise ValueError(f"subsets names {sorted(unknown)}, but X has the blocks {blocks}.")
        return subsets

    def _settle(self, table: pd.DataFrame, search: Search, distances: dict[str, np.ndarray]) -> pd.Series:
        """One target's winner among its candidates in `table`."""
        return table.loc[table["loss"].idxmin()]

    def _search(
        self,
        X: np.ndarray,
        Y: np.ndarray,
        epsilon: float | None,
        folds: list[Split],
        loss: Loss,
        client: Any,
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Fit the hybrid and the best machine on each subset. Returns all candidates, and the winners."""
        blocks, threads = block_columns(self), effective_n_jobs(self.n_jobs)
        subsets = self._subsets(list(blocks))
        require_memory(self, len(X), len(blocks) + threads + 1)
        self.rows_, self.range_ = X.copy(), np.ones(X.shape[1])
        for block in blocks.keys() & set(self.scale):
            spans = np.ptp(X[:, blocks[block]], axis=0)
            self.range_[blocks[block]] = np.where(spans > 0, spans, 1)
        distances = self._distances(X)
        typical = {block: float(matrix.mean()) for block, matrix in distances.items()}

        def gammas(subset: Subset) -> np.ndarray:
            usual = np.divide(GAMMAS, sum(typical[block] for block in subset) or 1)
            return usual if self.gamma is None else _grid("gamma", self.gamma)

        usual = np.outer(np.where(np.ptp(Y, axis=0) > 0, Y.std(0), 1), [0.3, 1, 3, 10])
        usual = usual if epsilon is not None else np.tile([0.1, 0.3, 1, 3, 10], (Y.shape[1], 1))
        Cs = usual if self.C is None else np.tile(_grid("C", self.C), (Y.shape[1], 1))
        search = Search(Y, Cs, epsilon, folds, loss)
        kernels = [(subset, float(gamma)) for subset in subsets for gamma in gammas(subset)]
        tasks = (([distances[block] for block in subset], gamma) for subset, gamma in kernels)
        trials: list[Trial] = list(in_order(search.try_kernel, tasks, threads, client))

        table = pd.DataFrame(
            [  # in GridSearchCV's order, in which the first of equals wins
                (target, subset, Cs[target, c], gamma, trials[k].losses[target, c], k)
                for target in range(Y.shape[1])
                for subset in subsets
                for c in range(Cs.shape[1])
                for k, (owner, gamma) in enumerate(kernels)
                if owner == subset
            ],
            columns=["target", "blocks", "C", "gamma", "loss", "trial"],
        )
        best = table.loc[table.groupby(["blocks", "target"], sort=False)["loss"].idxmin()]
        self.machines_: dict[str, list[tuple[Subset, float, np.ndarray]]] = {}
        for row in best.itertuples():
            machine = (row.blocks, row.gamma, trials[row.trial].fits[row.target])
            self.machines_.setdefault(" + ".join(row.blocks), []).append(machine)

        def finish(candidates: pd.DataFrame) -> tuple[pd.Series, np.ndarray]:
            row = self._settle(candidates, search, distances)
            kernel = rbf([distances[block] for block in row.blocks], row.gamma)
            _, [fit] = svm.path(kernel, Y[:, row.target], np.arange(len(X)), np.array([row.C]), epsilon)
            return row, fit

        winners = list(in_order(finish, (rows for _, rows in table.groupby("target")), threads))
        self.machines_["hybrid"] = [(row.blocks, row.gamma, fit) for row, fit in winners]
        self.held_out_ = np.column_stack([trials[row.trial].held_out[row.target] for row, _ in winners])
        chosen = pd.DataFrame([row for row, _ in winners])
        for result in (table, chosen):
            result.index = pd.Index([self.targets_[number] for number in result.pop("target")], name="target")
        return table.drop(columns="trial"), chosen.drop(columns="trial")

    def _outputs(self, X: ArrayLike, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        """The raw outputs, (rows, targets), of the named sets of machines."""
        rows = new_data(self, X)
        outputs = {name: np.empty((len(rows), len(self.targets_))) for name in names or self.machines_}

        def machines() -> Iterator[tuple[np.ndarray, Subset, float, np.ndarray]]:
            return (
                (out[:, t], *m) for name, out in outputs.items() for t, m in enumerate(self.machines_[name])
            )

        for start in range(0, len(rows), 2048):
            distances = self._distances(rows[start : start + 2048])
            for column, subset, gamma, fit in machines():
                column[start : start + 2048] = rbf([distances[b] for b in subset], gamma) @ fit[:-1] + fit[-1]
        return outputs


class HybridSVR(MultiOutputMixin, RegressorMixin, _Hybrid):
    """One RBF support vector regressor per target, on the subset of blocks with the least held-out error.

    X is (pictures, features) with ``block__name`` columns; Y is (pictures, targets). If Y's rows are
    distributions, predictions are clipped at 0 and normalized, and an all-zero row becomes the training mean.

    Parameters
    ----------
    C, gamma : list of float, optional
        The grid, as for ``sklearn.svm.SVR``. By default it follows the spread of Y and of X.
    epsilon : float
        Errors up to this size cost nothing.
    cv : int or splitter
    subsets : list of tuples of block names, optional
        By default, all.
    scale : list of block names
        These blocks' columns are scaled to a range of 1 on the training rows.
    random_state : int, optional
        Shuffles the folds. Without it they are those of ``GridSearchCV``.
    n_jobs : int
        Threads; -1 takes every core.

    Attributes
    ----------
    selection_ : DataFrame
        A row per target: ``blocks``, ``C``, ``gamma`` and the cross-validated ``mse``.
    cv_results_ : DataFrame
        The same for every candidate.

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
        epsilon: float = 0.02,
        cv: Any = 5,
        subsets: Sequence[Sequence[str]] | None = None,
        scale: Sequence[str] = MIXED_UNITS,
        random_state: int | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.epsilon = epsilon
        self.cv = cv
        self.subsets = subsets
        self.scale = scale
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, client: Any = None) -> Self:
        """Search and fit. `groups` keeps related pictures in one fold; a Dask `client` runs the search."""
        if not self.epsilon >= 0:
            raise ValueError(f"epsilon cannot be {self.epsilon}.")
        X, Y = training_data(self, X, y)
        self.mean_ = Y.mean(0) / Y.mean(0).sum() if is_distribution(Y) else None
        folds = inner_folds(self.cv, X, groups, self.random_state)
        tables = self._search(X, Y, self.epsilon, folds, _squared_error, client)
        self.cv_results_, self.selection_ = (table.rename(columns={"loss": "mse"}) for table in tables)
        return self

    def _settle(self, table: pd.DataFrame, search: Search, distances: dict[str, np.ndarray]) -> pd.Series:
        """Two solvers stop at slightly different points, so scikit-learn's own decides a near tie."""
        close = table[table["loss"] <= CLOSE * table["loss"].min()].nsmallest(8, "loss").sort_index()
        if len(close) > 1:
            for label, row in close.iterrows():
                kernel, y = (
                    rbf([distances[block] for block in row.blocks], row.gamma),
                    search.Y[:, row.target],
                )
                errors = []
                with config_context(assume_finite=True, skip_parameter_validation=True):
                    for train, test in search.folds:
                        columns = kernel.take(train, 1)
                        model = SVR(kernel="precomputed", C=row.C, epsilon=self.epsilon).fit(
                            columns[train], y[train]
                        )
                        errors.append(np.mean((model.predict(columns[test]) - y[test]) ** 2))
                close.loc[label, "loss"] = np.mean(errors)
        return close.loc[close["loss"].idxmin()]

    def _finish(self, outputs: np.ndarray) -> np.ndarray:
        if self.mean_ is not None:
            outputs = np.where(outputs.max(1, keepdims=True) > 0, outputs.clip(0), self.mean_)
            outputs /= outputs.sum(1, keepdims=True)
        return outputs[:, 0] if self.flat_ else outputs

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._finish(self._outputs(X, ["hybrid"])["hybrid"])

    def predict_subsets(self, X: ArrayLike) -> dict[str, np.ndarray]:
        """Predictions of each subset's best machines, by a name such as "objects + places", and "hybrid"."""
        return {name: self._finish(outputs) for name, outputs in self._outputs(X).items()}


class HybridSVC(ClassifierMixin, _Hybrid):
    """One balanced one-against-all RBF classifier per class, on the subset of blocks that recognizes it best.

    Candidates are ranked by the mean of the positive and the negative class's recall. The parameters are those
    of `HybridSVR`, and y is (pictures,) labels. ``selection_`` and ``cv_results_`` hold that ``rate`` in place
    of ``mse``; ``held_out_`` holds the winners' cross-validated margins, (pictures, classes).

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
        scale: Sequence[str] = MIXED_UNITS,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.cv = cv
        self.subsets = subsets
        self.scale = scale
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, client: Any = None) -> Self:
        """Search and fit. `groups` keeps related pictures in one fold; a Dask `client` runs the search."""
        X, labels = labelled_data(self, X, y)
        self.targets_ = self.classes_.tolist()
        folds = inner_folds(self.cv, X, groups, self.random_state, labels)
        signs = 2 * np.eye(len(self.classes_))[labels] - 1
        tables = self._search(X, signs, None, folds, _miss_rate, client)
        self.cv_results_, self.selection_ = (
            t.assign(rate=1 - t["loss"]).drop(columns="loss") for t in tables
        )
        # Classifiers with different blocks and C have margins on different scales: turn them into log odds.
        pairs = zip(np.nan_to_num(self.held_out_.T), signs.T, strict=True)
        curves = [LogisticRegression(C=10).fit(margins[:, None], truth) for margins, truth in pairs]
        self.slopes_, self.offsets_ = np.array([(c.coef_.item(), c.intercept_.item()) for c in curves]).T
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
