"""HybridSVR against SVR(kernel="precomputed"): 7 subsets x 8 emotions of Flickr-LDL, both on every core."""

import itertools

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVR

import affectlib as al

from .timing import report, timed

BLOCKS = ("low_level", "objects", "places")
C = [0.1, 1, 10]
GAMMA = [0.01, 0.1, 1]
EPSILON = 0.02

Choice = tuple[tuple[str, ...], float, float]  # blocks, C, gamma


def fold_errors(columns: np.ndarray, gamma: float, Y: np.ndarray) -> np.ndarray:
    """The cross-validated squared errors of one kernel, which is computed once: (values of C, emotions)."""
    kernel = rbf_kernel(columns, gamma=gamma)
    errors = np.zeros((len(C), Y.shape[1]))
    for train, test in KFold(5).split(Y):
        among_train = kernel[np.ix_(train, train)]
        with_test = kernel[np.ix_(test, train)]
        for row, emotion in np.ndindex(errors.shape):
            svr = SVR(kernel="precomputed", C=C[row], epsilon=EPSILON).fit(among_train, Y[train, emotion])
            errors[row, emotion] += np.mean((svr.predict(with_test) - Y[test, emotion]) ** 2)
    return errors


def grid_search(X: pd.DataFrame, Y: pd.DataFrame) -> list[Choice]:
    subsets = [subset for size in (1, 2, 3) for subset in itertools.combinations(BLOCKS, size)]
    kernels = list(itertools.product(subsets, GAMMA))
    jobs = [
        delayed(fold_errors)(al.select(X, *subset).to_numpy(float), gamma, Y.to_numpy())
        for subset, gamma in kernels
    ]
    errors = np.concatenate(Parallel(n_jobs=-1)(jobs))
    choices = [(subset, cost, gamma) for subset, gamma in kernels for cost in C]
    return [choices[best] for best in errors.argmin(axis=0)]


def hybrid(X: pd.DataFrame, Y: pd.DataFrame) -> list[Choice]:
    """The same search: on the columns as they are, in the peer's folds."""
    model = al.HybridSVR(C, GAMMA, EPSILON, scale=[], equal_blocks=False, random_state=None)
    selection = model.fit(X, Y).selection_
    return list(selection[["blocks", "C", "gamma"]].itertuples(index=False, name=None))


def main() -> None:
    data = al.load_dataset("flickr_ldl")
    features = al.extract(data.paths, BLOCKS)
    emotions = pd.DataFrame(data.emotions)
    hybrid(features.iloc[:30], emotions.iloc[:30])  # Numba compiles once per installation
    grid_search(features.iloc[:30], emotions.iloc[:30])  # and joblib starts its workers
    for rows in (200, 735):
        X = features.iloc[:rows].copy()
        Y = emotions.iloc[:rows]
        low_level = al.select(X, "low_level")
        X[low_level.columns] = minmax_scale(low_level)
        ours, selected = timed(hybrid, X, Y)
        theirs, expected = timed(grid_search, X, Y)
        same = sum(a == b for a, b in zip(selected, expected, strict=True))
        report(
            f"Hybrid SVR search, {rows} pictures",
            '`SVR(kernel="precomputed")`',
            theirs,
            ours,
            f"same choice for {same} of 8",
        )


if __name__ == "__main__":
    main()
