"""The concept paper's hybrid regressor (its section 6)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..metrics import is_distribution, kl_divergence
from ..tables import same_rows
from .folds import Split, inner_folds
from .hybrid import Hybrid, checked_grid
from .inputs import Regressor, training_data
from .search import Target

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
