"""Adapting to 300 ratings, beside a Gaussian process from scikit-learn."""

import warnings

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
    adapting(al.load_dataset("twitter"), 300)


if __name__ == "__main__":
    main()
