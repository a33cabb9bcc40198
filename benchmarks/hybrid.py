"""HybridSVR against GridSearchCV(SVR()): 7 subsets x 8 emotions of Flickr-LDL, both on every core."""

import itertools

import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVR

import affectlib as al

from .timing import report, timed

BLOCKS = ("low_level", "objects", "places")
C = [0.1, 1, 10]
GAMMA = [0.01, 0.1, 1]
EPSILON = 0.02

Choice = tuple[tuple[str, ...], float, float]  # blocks, C, gamma


def grid_search(X: pd.DataFrame, Y: pd.DataFrame) -> list[Choice]:
    subsets = [subset for size in (1, 2, 3) for subset in itertools.combinations(BLOCKS, size)]
    chosen = []
    for emotion in Y:
        searches = {}
        for subset in subsets:
            grid = {"C": C, "gamma": GAMMA}
            search = GridSearchCV(
                SVR(epsilon=EPSILON), grid, scoring="neg_mean_squared_error", n_jobs=-1, refit=False
            )
            searches[subset] = search.fit(al.select(X, *subset).to_numpy(), Y[emotion].to_numpy())
        blocks, best = max(searches.items(), key=lambda item: item[1].best_score_)
        chosen.append((blocks, best.best_params_["C"], best.best_params_["gamma"]))
    return chosen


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
            "`GridSearchCV(SVR())`",
            theirs,
            ours,
            f"same choice for {same} of 8",
        )


if __name__ == "__main__":
    main()
