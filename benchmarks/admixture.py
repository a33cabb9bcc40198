"""The reduced program against the paper's literal one, on Flickr-LDL's 205 places."""

import cvxpy as cp
import numpy as np
from scipy import sparse

import affectlib as al

from .timing import report, timed


def literal(H: np.ndarray, E: np.ndarray) -> float:
    """The paper's Equation 1 with its (pictures x concepts) rows, kept sparse. Returns the optimum."""
    k = E.shape[1]
    d = H.shape[1]
    x = cp.Variable(k * d)
    errors = sparse.kron(E, sparse.eye(d), "csc") @ x - H.ravel()
    constraints = [x >= 0, sparse.kron(sparse.eye(k), np.ones(d)) @ x == 1]
    return cp.Problem(cp.Minimize(cp.sum_squares(errors)), constraints).solve(cp.CLARABEL)


def main() -> None:
    data = al.load_dataset("flickr_ldl")
    places = al.extract(data.paths, "places").to_numpy(float)
    H = places / places.sum(1, keepdims=True)
    E = np.asarray(data.emotions)
    theirs, optimum = timed(literal, H, E, repeats=2)
    ours, model = timed(al.Admixture().fit, H, E, repeats=5)
    gap = abs(((H - E @ model.profiles_) ** 2).sum() - optimum)
    report(
        f"Admixture, {len(H)} pictures", "literal program, cvxpy", theirs, ours, f"optima differ by {gap:.0e}"
    )


if __name__ == "__main__":
    main()
