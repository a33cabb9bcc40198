"""The concept paper's hybrid classifier (its section 6.1)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from ..tables import same_rows
from .folds import folds_for_class, inner_folds
from .hybrid import Hybrid, checked_grid
from .inputs import Classifier, labeled_data
from .search import Target

CS = (0.1, 0.3, 1, 3, 10)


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
        Cs = checked_grid("C", CS if self.C is None else self.C)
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
