"""The concept paper's linear admixture model (its section 5)."""

from dataclasses import dataclass
from typing import Self

import cvxpy as cp
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import nnls
from sklearn.base import BaseEstimator
from sklearn.preprocessing import normalize

from ..metrics import is_distribution
from ..tables import same_rows
from .inputs import Regressor, in_target_order, new_data, training_data


def solve_profiles(H: np.ndarray, E: np.ndarray) -> np.ndarray:
    """Minimize |H - E P|^2 over P, (emotions, concepts), whose rows are distributions.

    The pictures enter only through E'E and E'H, so the program's size does not depend on their number.
    """
    n, d = H.shape
    k = E.shape[1]
    x = cp.Variable(k * d)  # d * P, row by row: values near 1 suit the solver's tolerances
    curvature = sparse.kron(E.T @ E * (k / n), sparse.eye(d), "csc")
    pull = (2 * d * k / n * E.T @ H).ravel()
    objective = cp.quad_form(x, curvature, assume_PSD=True) - pull @ x
    row_sums = sparse.kron(sparse.eye(k), np.ones(d)) @ x
    problem = cp.Problem(cp.Minimize(objective), [x >= 0, row_sums == d])
    problem.solve(cp.CLARABEL, tol_gap_rel=1e-11, iterative_refinement_enable=False)
    if x.value is None:
        raise RuntimeError(f"The solver found no profiles ({problem.status}).")
    return normalize(np.reshape(x.value, (k, d)).clip(0), "l1")


def _by_bayes(H: np.ndarray, profiles: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """The mean of p(emotion | concept) over each picture's concepts. `votes` is the sum of each emotion's shares."""
    # Laplace's smoothing: each concept fills one more picture, which has the mean emotions. Without it, a rare
    # concept rules out every emotion that it happened not to meet.
    pictures = votes.sum()
    joint = votes[:, None] * (profiles + 1 / pictures)
    posteriors = joint / joint.sum(0)
    return H @ posteriors.T


def _by_nearest_mixture(H: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """For each row h, the distribution e that minimizes |h - e P|."""
    # On the simplex, e P - h = e (P - h), and that minimum is a non-negative fit, rescaled.
    ones = np.ones(len(profiles))
    goal = np.r_[np.zeros(H.shape[1]), 1]
    E = np.empty((len(H), len(profiles)))
    for number, h in enumerate(H):
        design = np.vstack([(profiles - h).T, ones])
        E[number], _ = nnls(design, goal)
    return normalize(E, "l1")


def _require_distributions(E: np.ndarray) -> None:
    if not is_distribution(E):
        raise ValueError("Admixture needs a column per emotion and rows that sum to 1.")


@dataclass(repr=False, eq=False)
class Admixture(Regressor, BaseEstimator):
    """Explains each picture's concepts h as a mixture of one concept profile per emotion: h = e P.

    A picture that is left without concepts takes no part, and is predicted as the training mean. An emotion that
    nobody chose has a profile of zeros, and is never predicted.

    Parameters
    ----------
    min_probability : float
        Smaller probabilities become 0.
    min_share : float
        Concepts that are detected (above chance and `min_probability`) in a smaller share of the training
        pictures are dropped.
    random_state, n_jobs : int
        For `bootstrap`.
    inverse : "bayes" or "nearest"
        How `predict` inverts the model, with the same profiles. By Bayes' rule, each concept c gives an emotion a
        share in proportion to its mean share times (P[emotion, c] + 1 / pictures), and these are averaged with
        the weights h. The nearest mixture is the e that minimizes ``|h - e P|``: exact without noise, and far
        too sure with it. Either needs several pictures per concept to beat the mean.

    Attributes
    ----------
    profiles_ : (emotions, concepts)
        A DataFrame if X was one, else an array.
    kept_ : array of bool (concepts,)
        Which concepts passed the filter of `min_share`.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> model = al.Admixture().fit(al.extract(data, "places"), data.votes)
    >>> model.profiles_.loc[["very unpleasant", "unpleasant"]].idxmax(axis=1).tolist()
    ['places__garbage dump', 'places__cemetery']
    """

    min_probability: float = 0
    min_share: float = 0
    random_state: int | None = 0
    n_jobs: int | None = -1
    inverse: str = "bayes"

    def _check_inverse(self) -> None:
        if self.inverse not in ("bayes", "nearest"):
            raise ValueError(f"inverse is 'bayes' or 'nearest', not {self.inverse!r}.")

    def _detected(self, H: np.ndarray, kept: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The kept columns as distributions, after the threshold; zeros where nothing is left."""
        if H.min() < 0:
            raise ValueError("Negative values in data: Admixture needs concept probabilities or counts.")
        H = normalize(H.astype(float), "l1")
        H[self.min_probability * (1 - 1e-9) > H] = 0
        return normalize(H[:, kept], "l1")

    def _solve(self, H: np.ndarray, E: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The profiles, and each emotion's summed share in the pictures that took part."""
        H = self._detected(H, self.kept_)
        informative = H.any(1)
        if not informative.any():
            raise ValueError("No concept is left after the thresholds. Lower min_probability or min_share.")
        H = H[informative]
        E = E[informative]
        chosen = E.any(0)
        profiles = np.zeros((E.shape[1], len(self.kept_)))
        profiles[np.ix_(chosen, self.kept_)] = solve_profiles(H, E[:, chosen])
        return profiles, E.sum(0)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the profiles.

        Parameters
        ----------
        X : array or DataFrame (pictures, concepts)
            Probabilities or counts. Each row is normalized.
        y : array or DataFrame (pictures, emotions)
            Rows sum to 1.

        Returns
        -------
        self
        """
        self._check_inverse()
        X, y = same_rows(X=X, y=y)
        H, E = training_data(self, X, y)
        _require_distributions(E)
        above_chance = self._detected(H) > 1 / H.shape[1]
        self.kept_ = above_chance.mean(0) >= self.min_share
        self.mean_ = E.sum(0) / E.sum()
        self.profiles_, self.votes_ = self._solve(H, E)
        if isinstance(X, pd.DataFrame):
            self.profiles_ = pd.DataFrame(self.profiles_, self.targets_, X.columns)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Invert the model: each picture's emotion distribution, from its concepts. See `inverse`.

        Parameters
        ----------
        X : array or DataFrame (pictures, concepts)

        Returns
        -------
        array (pictures, emotions)
        """
        self._check_inverse()
        H = self._detected(new_data(self, X), self.kept_)
        chosen = self.votes_ > 0
        profiles = np.asarray(self.profiles_)[np.ix_(chosen, self.kept_)]
        E = np.zeros((len(H), len(chosen)))
        if self.inverse == "bayes":
            E[:, chosen] = _by_bayes(H, profiles, self.votes_[chosen])
        else:
            E[:, chosen] = _by_nearest_mixture(H, profiles)
        E[~H.any(1)] = self.mean_
        return E

    def bootstrap(self, X: ArrayLike, y: ArrayLike, repeats: int = 100) -> np.ndarray:
        """Profiles fitted on pictures drawn with replacement, with the concepts that `fit` has kept.

        Parameters
        ----------
        X, y
            As for `fit`.
        repeats : int

        Returns
        -------
        array (repeats, emotions, concepts)
        """
        X, y = same_rows(X=X, y=y)
        H = new_data(self, X)
        E = np.asarray(in_target_order(self, y), float)
        if E.shape != (len(H), len(self.targets_)):
            raise ValueError(
                f"y has the shape {E.shape}, for {len(H)} pictures and {len(self.targets_)} emotions."
            )
        _require_distributions(E)
        draws = np.random.default_rng(self.random_state).integers(len(H), size=(repeats, len(H)))
        tasks = (delayed(self._solve)(H[rows], E[rows]) for rows in draws)
        fits = Parallel(self.n_jobs, prefer="threads")(tasks)
        return np.array([profiles for profiles, _ in fits])
