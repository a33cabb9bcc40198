"""Adapting to 30 and 300 ratings, beside a Gaussian process from scikit-learn; and comparing groups."""

import warnings

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, WhiteKernel
from sklearn.model_selection import cross_val_predict

import affectlib as al

from .timing import report, timed


def adapting(data: al.Dataset, count: int) -> None:
    scorer = al.Scorer.load()
    few = data.subset(data.paths[:count])
    X = al.extract(few, scorer.blocks)
    y = pd.DataFrame(few.ratings).iloc[:, 0]
    model = clone(scorer.adapt(few).ratings)

    def peer() -> None:
        inputs = al.select(X, "embedding").assign(valence=scorer.predict(X)["valence"]).to_numpy()
        process = GaussianProcessRegressor(0.1 * DotProduct() + 1.0 * RBF() + WhiteKernel(), normalize_y=True)
        cross_val_predict(process, inputs, y, cv=10)
        process.fit(inputs, y)

    theirs, _ = timed(peer, repeats=2)
    ours, _ = timed(model.fit, X, y, repeats=2)
    whole, _ = timed(scorer.adapt, few)
    report(f"Adapting to {count} ratings", "scikit-learn", theirs, ours, f"all of adapt: {whole:.1f} s")


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)  # the peer's search often ends at a bound
    tweets = al.load_dataset("twitter")
    for count in (30, 300):
        adapting(tweets, count)
    choosing, _ = timed(al.pictures_to_rate, tweets, 30)
    print(f"pictures_to_rate, 30 of {len(tweets)}: {choosing:.1f} s")
    scores = pd.Series(np.random.default_rng(0).normal(size=1_000_000))
    groups = pd.Series(scores.index % 10)
    comparing, _ = timed(al.compare_groups, scores, scores[:1000].round(), groups)
    print(f"compare_groups, a million pictures: {comparing:.1f} s")


if __name__ == "__main__":
    main()
