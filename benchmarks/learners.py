"""The kernel learners and their ridge solver against scikit-learn's ways to do the same."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, ParameterGrid, cross_val_predict
from threadpoolctl import threadpool_limits

import affectlib as al
from affectlib.models.concept import PENALTIES
from affectlib.models.inputs import Split, blas_threads
from affectlib.models.linear import ridge

from .timing import report, timed


def softmax_by_grid(X: np.ndarray, Y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Kernel logistic regression, with a weighted row per picture and emotion, tuned over 3 x 3 settings."""

    def fit_predict(train: np.ndarray, test: np.ndarray, gamma: float, C: float) -> np.ndarray:
        kernel = Nystroem(gamma=gamma, n_components=len(train)).fit(X[train])
        rows, emotions = Y[train].nonzero()
        weights = C * Y[train][rows, emotions]  # the same as dividing the penalty by C
        model = LogisticRegression(max_iter=500)
        model.fit(kernel.transform(X[train])[rows], emotions, weights)
        return model.predict_proba(kernel.transform(test))

    def loss(setting: dict[str, float]) -> float:
        total = 0.0
        for train, test in KFold().split(X):
            total += al.metrics.kl_divergence(Y[test], fit_predict(train, X[test], **setting)).sum()
        return total

    settings = ParameterGrid({"gamma": [0.5, 1, 2], "C": [3, 10, 30]})
    best = min(settings, key=loss)
    return fit_predict(np.arange(len(X)), new, **best)


def compare_softmax(X: np.ndarray, Y: np.ndarray, train: np.ndarray, test: np.ndarray) -> None:
    with threadpool_limits(1):  # the peer is several times faster so
        theirs, expected = timed(softmax_by_grid, X[train], Y[train], X[test])
    ours, found = timed(lambda: al.KernelSoftmax().fit(X[train], Y[train]).predict(X[test]))
    their_loss = al.metrics.kl_divergence(Y[test], expected).mean()
    our_loss = al.metrics.kl_divergence(Y[test], found).mean()
    task = f"`KernelSoftmax`, {len(train)} pictures"
    report(
        task,
        "tuned `Nystroem` + `LogisticRegression`",
        theirs,
        ours,
        f"KL {their_loss:.3f} and {our_loss:.3f}",
    )


def compare_regressor(X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> None:
    peer = GaussianProcessRegressor(1.0 * RBF() + WhiteKernel(), normalize_y=True)
    theirs, _ = timed(peer.fit, X[train], y[train])
    ours, model = timed(al.KernelRegressor().fit, X[train], y[train])
    note = f"R² {peer.score(X[test], y[test]):.3f} and {model.score(X[test], y[test]):.3f}"
    report(f"`KernelRegressor`, {len(train)} pictures", "`GaussianProcessRegressor`", theirs, ours, note)


def ridge_by_scikit_learn(
    F: np.ndarray, Y: np.ndarray, penalties: list[float], folds: list[Split]
) -> np.ndarray:
    """The fits and held-out residuals of `ridge`. With a copy of Y per penalty, one fit serves them all.

    RidgeCV does not do this job: its fast path leaves out one row at a time, which ignores groups, and with folds it
    is a grid search that keeps no residuals.
    """
    copies = np.tile(Y, len(penalties))
    model = Ridge(np.repeat(penalties, Y.shape[1]))
    model.fit(F, copies)
    predicted = cross_val_predict(model, F, copies, cv=folds)
    return copies - predicted.reshape(copies.shape)


def compare_ridge(rows: int, features: int, targets: int, penalties: list[float]) -> None:
    rng = np.random.default_rng(0)
    F = rng.normal(0, features**-0.5, (rows, features))
    Y = rng.normal(size=(rows, targets))
    folds = list(KFold().split(F))
    repeats = 5 if rows < 5000 else 1
    with blas_threads(rows):
        theirs, expected = timed(ridge_by_scikit_learn, F, Y, penalties, folds, repeats=repeats)
        ours, (_, residuals) = timed(ridge, F, Y, penalties, folds, repeats=repeats)
    gap = np.abs(np.hstack(list(residuals)) - expected).max()
    task = f"Ridge with held-out errors, {rows:,} x {features:,}, penalties: {len(penalties)}"
    report(task, "`cross_val_predict(Ridge())`", theirs, ours, f"errors differ by {gap:.0e}")


def main() -> None:
    data = al.load_dataset("flickr_ldl")
    X = al.extract(data.paths, "embedding").to_numpy()
    Y = np.asarray(data.emotions)
    [(train, test)] = data.splits(1)
    compare_softmax(X, Y, train, test)
    pleasant = Y[:, :4].sum(1)
    compare_regressor(X, pleasant, train, test)

    # The sizes at which ConceptModel and KernelRegressor call it, for OASIS and for a large set.
    compare_ridge(900, 350, 2, list(PENALTIES))
    compare_ridge(900, 900, 1, [0.1])
    compare_ridge(20_000, 350, 2, list(PENALTIES))
    compare_ridge(20_000, 2000, 1, [0.1])


if __name__ == "__main__":
    main()
