"""The kernel learners against scikit-learn's ways to do the same."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, ParameterGrid
from threadpoolctl import threadpool_limits

import affectlib as al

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


def main() -> None:
    data = al.load_dataset("flickr_ldl")
    X = al.extract(data.paths, "embedding").to_numpy()
    Y = np.asarray(data.emotions)
    [(train, test)] = data.splits(1)
    compare_softmax(X, Y, train, test)
    pleasant = Y[:, :4].sum(1)
    compare_regressor(X, pleasant, train, test)


if __name__ == "__main__":
    main()
