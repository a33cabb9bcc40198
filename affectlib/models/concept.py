"""A model whose every prediction is a sum over named concepts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator

from ..features.vocabulary import LOOKS, norms
from ..metrics import is_distribution
from ..tables import name_of
from .inputs import IntervalMixin, Regressor, Split, blas_threads, fitted_columns, new_data
from .linear import ridge, softmax_search

CLEAR = 0.15  # the presence from which a concept is worth naming as a reason
WITHHELD = "a withheld phrase about looks"
PENALTIES = tuple(2.0**power for power in range(-8, 6))


def spoken(concept: str) -> str:
    """What a reason or a plot calls a concept: its name, unless that judges a person by their looks."""
    return WITHHELD if name_of(concept) in LOOKS else concept


@dataclass(repr=False, eq=False)
class ConceptModel(IntervalMixin, Regressor, BaseEstimator):
    """Predicts baseline + the sum over concepts of (w a + v a^2), where a is the concept's presence.

    An absent concept has a = 0 and contributes nothing. The weights w are shrunk toward a fitted multiple of the
    concept's row in `prior`, and v is such a multiple, so a concept that training never saw still pulls the way its
    meaning suggests.

    `reasons` withholds the name of a built-in phrase that judges a person by their looks, and shows its term in its
    place. `contributions` names every concept.

    Parameters
    ----------
    penalties : list of float, optional
        Candidates, compared by cross-validation within the training rows.
    prior : bool or DataFrame
        Whether to use the built-in phrases' model-written guesses. Or a table of your own: a row per concept,
        indexed by its name without the block, and any numeric columns.
    cv : int or splitter
        The folds that choose the penalty and size the intervals.
    random_state : int
        Seeds the folds.
    n_jobs : int, optional
        The most threads for the fit's matrix products. By default, every core.

    Attributes
    ----------
    concepts_ : list of str
    coef_ : array (concepts, targets)
        The weights w.
    square_coef_ : array (concepts, targets)
        The weights v.
    intercept_ : array (targets,)
        The baseline: the sum for a picture with no concept.
    penalty_ : float or array (targets,)
        One for distributions, and one per target for ratings.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> X = al.extract(data, "affect")
    >>> model = al.ConceptModel().fit(X, data.ratings, data.groups)
    >>> model.reasons(X, "valence", top=2)["Dog 6.jpg"]
    'a puppy (+0.76); a baby animal (+0.30)'
    """

    penalties: Sequence[float] | None = None
    prior: bool | pd.DataFrame = True
    cv: Any = 5
    random_state: int | None = 0
    n_jobs: int | None = None

    def _meanings(self, names: list[str]) -> np.ndarray:
        """Each concept's row of the prior less the mean row, (concepts, columns). One without a row gets zeros."""
        table: Any = self.prior
        if table is None or isinstance(table, bool | np.bool_):
            if not table:
                return np.zeros((len(names), 0))
            table = norms() if self.distribution_ else norms()[["valence", "arousal"]]
        if not isinstance(table, pd.DataFrame) or not table.index.is_unique:
            raise ValueError("A prior is a table with one row per concept, indexed by the concept's name.")
        centered = table - table.mean()
        return centered.reindex(names).fillna(0).to_numpy(float)

    def _solve(self, F: np.ndarray, Y: np.ndarray, folds: list[Split]) -> np.ndarray:
        """The weights of `F`'s columns, then the intercept, at the penalty with the least held-out loss."""
        penalties = list(PENALTIES if self.penalties is None else self.penalties)
        self.penalty_: Any
        if self.distribution_:
            weights, self.penalty_ = softmax_search(F, Y, penalties, folds)
            return weights

        # Targets that the same pictures lack, which as a rule is all of them, share the costly sums.
        by_gaps = defaultdict(list)
        for number, is_missing in enumerate(np.isnan(Y).T):
            by_gaps[is_missing.tobytes()].append(number)
        weights = np.empty((F.shape[1] + 1, Y.shape[1]))
        self.penalty_ = np.empty(Y.shape[1])
        self.residuals_ = np.full((sum(len(test) for _, test in folds), Y.shape[1]), np.nan)
        for targets in by_gaps.values():
            fits, residuals = ridge(F, Y[:, targets], penalties, folds)
            for place, target in enumerate(targets):
                best = (residuals[..., place] ** 2).mean(1).argmin()
                weights[:, target] = fits[best, :, place]
                self.penalty_[target] = penalties[best]
                self.residuals_[: residuals.shape[1], target] = residuals[best, :, place]
        return weights

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn the weights.

        Parameters
        ----------
        X : array or DataFrame (pictures, concepts)
        y : array or DataFrame (pictures, targets), or 1-D
            For distributions, the sums are log odds and the prediction is their softmax. For mean ratings, the sums
            are the prediction, and NaN is a missing rating.
        groups : array or Series, optional
            Keeps related pictures in one fold.

        Returns
        -------
        self
        """
        presence, Y, folds = self._training(X, y, groups, gaps=True)
        presence = presence.astype(float)
        columns = fitted_columns(self)
        names = [name_of(column) for column in columns]
        self.concepts_ = names if len(set(names)) == len(names) else columns
        self.distribution_ = is_distribution(Y)

        # A weight on a summary is a multiple of one column of the prior, added to every concept's own weight.
        meanings = self._meanings(names)
        summaries = np.hstack([presence @ meanings, presence**2 @ meanings])
        deviations = summaries.std(0)
        summary_scales = np.where(deviations > 1e-9, deviations, np.inf) * np.sqrt(meanings.shape[1] / 2)
        presence_scale = np.sqrt(presence.var(0).sum()) or 1
        features = np.hstack([presence / presence_scale, summaries / summary_scales])
        with blas_threads(len(features), self.n_jobs):
            weights = self._solve(features, Y, folds)

        own = weights[: len(names)] / presence_scale
        multiples = weights[len(names) : -1] / summary_scales[:, None]
        linear, square = np.split(multiples, 2)
        self.coef_ = own + meanings @ linear
        self.square_coef_ = meanings @ square
        self.intercept_ = weights[-1]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Ratings or distributions.

        Parameters
        ----------
        X : array or DataFrame (pictures, concepts)

        Returns
        -------
        array (pictures, targets)
            Or (pictures,) if y was 1-D.
        """
        presence = new_data(self, X).astype(float)
        sums = presence @ self.coef_ + presence**2 @ self.square_coef_ + self.intercept_
        if self.distribution_:
            return softmax(sums, axis=1)
        return sums[:, 0] if self.flat_ else sums

    def _terms(self, presence: np.ndarray, target: Any) -> tuple[np.ndarray, float]:
        """What each concept adds to one target, (pictures, concepts), and that target's baseline."""
        if target is not None and target not in self.targets_:
            raise ValueError(f"Unknown target {target!r}. Choose from: {self.targets_}.")
        number = 0 if target is None else self.targets_.index(target)
        terms = presence * self.coef_[:, number] + presence**2 * self.square_coef_[:, number]
        return terms, self.intercept_[number]

    def contributions(self, X: ArrayLike, target: Any = None) -> pd.DataFrame:
        """What each concept adds to one target's sum.

        Parameters
        ----------
        X : array or DataFrame (pictures, concepts)
        target : str, optional
            A column of y. By default, the first.

        Returns
        -------
        DataFrame
            With the index of `X`, a column per concept, and ``(baseline)``. A row adds up to the sum.
        """
        terms, baseline = self._terms(new_data(self, X).astype(float), target)
        values = np.column_stack([terms, np.full(len(terms), baseline)])
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(values, index, [*self.concepts_, "(baseline)"])

    def reasons(self, X: ArrayLike, target: Any = None, top: int = 3) -> pd.Series:
        """For each picture, the clearly present concepts that contribute most.

        Parameters
        ----------
        X, target
            As for `contributions`.
        top : int
            The most concepts to name.

        Returns
        -------
        Series of str
            With the index of `X`, and texts such as "a puppy (+0.62); ...".
        """
        presence = new_data(self, X)
        terms, _ = self._terms(presence.astype(float), target)
        texts = []
        names = [spoken(concept) for concept in self.concepts_]
        for row in np.where(presence >= CLEAR, terms, 0):
            largest = np.argsort(-abs(row))[:top]
            shown = largest[abs(row[largest]) >= 0.005]  # smaller ones would read as 0.00
            texts.append("; ".join(f"{names[number]} ({row[number]:+.2f})" for number in shown))
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.Series(texts, index, name="reasons")
