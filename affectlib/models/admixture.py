"""The concept paper's linear admixture model (its section 5)."""

from typing import Self

import cvxpy as cp
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import nnls
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin

from ..metrics import is_distribution
from .inputs import new_data, training_data


def solve_profiles(H: np.ndarray, E: np.ndarray) -> np.ndarray:
    """Minimize |H - E P|^2 over P, (emotions, concepts), whose rows are distributions.

    The pictures enter only through E'E and E'H, so the program's size does not depend on their number.
    """
    (n, d), k = H.shape, E.shape[1]
    x = cp.Variable(k * d)  # d * P, row by row: values near 1 suit the solver's tolerances
    curvature = sparse.kron(E.T @ E * (k / n), sparse.eye(d), "csc")
    objective = cp.quad_form(x, curvature, assume_PSD=True) - (2 * d * k / n * E.T @ H).ravel() @ x
    problem = cp.Problem(cp.Minimize(objective), [x >= 0, sparse.kron(sparse.eye(k), np.ones(d)) @ x == d])
    problem.solve(cp.CLARABEL, tol_gap_rel=1e-11, iterative_refinement_enable=False)
    if x.value is None:
        raise RuntimeError(f"The solver found no profiles ({problem.status}).")
    profiles = np.asarray(x.value).reshape(k, d).clip(0)
    return profiles / profiles.sum(1, keepdims=True)


class Admixture(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Explains each picture's concepts h as a mixture of one concept profile per emotion: h = e P.

    H is (pictures, concepts), probabilities or counts, and each row is normalized. E is (pictures, emotions),
    rows summing to 1. A picture that is left without concepts takes no part.

    Parameters
    ----------
    min_probability : float
        Smaller probabilities become 0.
    min_share : float
        Concepts that are detected (above chance and `min_probability`) in a smaller share of the training
        pictures are dropped.
    random_state, n_jobs : int
        For `bootstrap`.

    Attributes
    ----------
    profiles_ : (emotions, concepts)
        A DataFrame if H was one, else an array.

    Examples
    --------
    >>> import affectlib as al
    >>> al.Admixture().fit([[0.8, 0.2], [0.5, 0.5]], [[1, 0], [0.5, 0.5]]).profiles_.round(3)
    array([[0.8, 0.2],
           [0.2, 0.8]])
    """

    def __init__(
        self,
        min_probability: float = 0,
        min_share: float = 0,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.min_probability = min_probability
        self.min_share = min_share
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _detected(self, H: np.ndarray, kept: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The kept columns as distributions, after the threshold; zeros where nothing is left."""
        if H.min() < 0:
            raise ValueError("Negative values in data: Admixture needs concept probabilities or counts.")
        H = H.astype(float)
        H = np.where(self.min_probability * H.sum(1, keepdims=True) * (1 - 1e-9) <= H, H, 0)[:, kept]
        return H / np.maximum(H.sum(1, keepdims=True), 1e-300)

    def _solve(self, H: np.ndarray, E: np.ndarray) -> np.ndarray:
        H = self._detected(H, self.kept_)
        if not (informative := H.any(1)).any():
            raise ValueError("No concept is left after the thresholds. Lower min_probability or min_share.")
        profiles = np.zeros((E.shape[1], len(self.kept_)))
        profiles[:, self.kept_] = solve_profiles(H[informative], E[informative])
        return profiles

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        H, E = training_data(self, X, y)
        if not is_distribution(E):
            raise ValueError("Admixture needs a column per emotion and rows that sum to 1.")
        self.kept_ = (self._detected(H) > 1 / H.shape[1]).mean(0) >= self.min_share
        self.mean_ = E.mean(0) / E.mean(0).sum()
        self.profiles_ = self._solve(H, E)
        if isinstance(X, pd.DataFrame):
            self.profiles_ = pd.DataFrame(self.profiles_, self.targets_, X.columns)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Invert the model: the emotion distribution whose mixture is nearest to each picture's concepts."""
        H = new_data(self, X)
        H, profiles = self._detected(H, self.kept_), np.asarray(self.profiles_)[:, self.kept_]
        target = np.r_[np.zeros(H.shape[1]), 1]
        # On the simplex, e P - h = e (P - h), and that minimum is a non-negative fit, rescaled.
        E = np.array([nnls(np.vstack([(profiles - h).T, np.ones(len(profiles))]), target)[0] for h in H])
        return np.where(H.any(1, keepdims=True), E / E.sum(1, keepdims=True), self.mean_)

    def bootstrap(self, X: ArrayLike, y: ArrayLike, repeats: int = 100) -> np.ndarray:
        """Profiles fitted on pictures drawn with replacement: (repeats, emotions, concepts)."""
        H, E = new_data(self, X), np.asarray(y, float)
        draws = np.random.default_rng(self.random_state).integers(len(H), size=(repeats, len(H)))
        fits = (delayed(self._solve)(H[rows], E[rows]) for rows in draws)
        return np.array(Parallel(self.n_jobs, prefer="threads")(fits))
