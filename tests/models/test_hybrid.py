import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.svm import SVC, SVR

import affectlib as al
from affectlib.models import svm
from affectlib.models.distances import squared_distances
from affectlib.models.search import rbf


def problem(seed, n=90):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((n, 9)), columns=[f"{block}__{i}" for block in "abc" for i in range(3)])
    Y = pd.DataFrame({"one": np.sin(4 * X.a__0), "two": X.b__0 * X.c__1, "noise": 0}) + rng.normal(
        0, 0.1, (n, 3)
    )
    return X, Y


@given(st.integers(0, 1000), st.sampled_from([0.01, 1.0, 30.0]), st.sampled_from([0, 0.02, 0.5, 5]))
def test_regression_solver_matches_libsvm(seed, C, epsilon):
    X, Y = problem(seed, 50)
    train = np.arange(5, 46)
    outputs, _ = svm.path(
        rbf_kernel(X, gamma=1).astype("f4"), Y.one.to_numpy(), train, np.array([C, C / 3]), epsilon
    )
    expected = SVR(C=C, gamma=1, epsilon=epsilon, tol=1e-6).fit(X.iloc[train], Y.one[train]).predict(X)
    np.testing.assert_allclose(outputs[0], expected, atol=5e-3)


@given(st.integers(0, 1000), st.sampled_from([0.3, 10.0]))
def test_balancing_equals_repeating_the_positives(seed, C):
    X, Y = problem(seed, 40)
    y = np.where(Y.one.rank() > 30, 1.0, -1.0)
    repeated = np.r_[np.flatnonzero(y < 0), np.flatnonzero(y > 0).repeat(3)]
    outputs, _ = svm.path(rbf_kernel(X, gamma=1).astype("f4"), y, np.arange(40), np.array([C]), None)
    expected = SVC(C=C, gamma=1, tol=1e-6).fit(X.iloc[repeated], y[repeated]).decision_function(X)
    np.testing.assert_allclose(outputs[0], expected, atol=1e-2)


@pytest.mark.parametrize("seed", range(3))
def test_selects_what_grid_search_selects(seed):
    (X, Y), grid = problem(seed), {"C": [0.1, 1, 10], "gamma": [0.1, 1]}
    model = al.HybridSVR(**grid).fit(X, Y)
    subsets = [subset for size in (1, 2, 3) for subset in itertools.combinations("abc", size)]
    for number, target in enumerate(Y):
        search = GridSearchCV(SVR(epsilon=0.02), grid, scoring="neg_mean_squared_error")
        fits = {subset: clone(search).fit(al.select(X, *subset).to_numpy(), Y[target]) for subset in subsets}
        blocks, best = max(fits.items(), key=lambda item: item[1].best_score_)
        row = model.selection_.loc[target]
        assert (row.blocks, {"C": row.C, "gamma": row.gamma}) == (blocks, best.best_params_)
        assert row.mse == pytest.approx(-best.best_score_, rel=2e-3)
        np.testing.assert_allclose(
            model.predict(X)[:, number], best.predict(al.select(X, *blocks).to_numpy()), atol=5e-3
        )
        alone = fits["a",].predict(al.select(X, "a").to_numpy())
        np.testing.assert_allclose(model.predict_subsets(X)["a"][:, number], alone, atol=0.02)


def test_groups_and_scaling_use_the_training_rows():
    (X, Y), groups = problem(0), np.arange(90) // 6
    X = al.select(X, "a").rename(columns=lambda name: name.replace("a__", "low_level__")) * [1, 1000, 0.01]
    model = al.HybridSVR(1, 1).fit(X, Y.one, groups)
    scores = cross_val_score(
        SVR(epsilon=0.02, gamma=1),
        X / np.ptp(X, axis=0),
        Y.one,
        groups=groups,
        cv=GroupKFold(),
        scoring="neg_mean_squared_error",
    )
    assert model.selection_.mse.item() == pytest.approx(-scores.mean(), rel=2e-3)
    np.testing.assert_allclose(model.predict(X[:1]), model.predict(X)[:1], atol=1e-5)


def test_clipping_by_hand():
    model = al.HybridSVR(cv=2).fit([[0], [1], [2], [3]], [[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    finished = model._finish(np.array([[0.6, -0.1, 0.2], [-1, -1, 0]]))
    np.testing.assert_allclose(finished, [[0.75, 0, 0.25], [0.5, 0.25, 0.25]])


def test_classifier_picks_each_class_its_blocks():
    X, _ = problem(0, 300)
    y = np.where(X.a__0 > 0.8, "rare", np.where(X.b__0 > 0.5, "high", "low"))
    model = al.HybridSVC().fit(X[:200], y[:200])
    blocks = model.selection_.blocks
    assert blocks["high"] == blocks["low"] == ("a", "b") and "a" in blocks["rare"]
    assert model.score(X[200:], y[200:]) > 0.85


@pytest.mark.parametrize("name", ["HybridSVR", "HybridSVC", "EvidenceFusion"])
def test_too_many_rows_fail_at_once(name):
    with pytest.raises(MemoryError, match="KernelSoftmax"):
        getattr(al, name)().fit(np.zeros((2_000_000, 1)), np.arange(2_000_000) % 2)


def test_ratings_in_another_order_are_refused():
    X, Y = (table.rename(index=str) for table in problem(0))
    with pytest.raises(ValueError, match="different pictures"):
        al.HybridSVR().fit(X, Y[::-1])


def test_scikit_learns_solver_decides_a_near_tie():
    """These Cs differ by less than either solver's tolerance can tell."""
    X, Y = problem(0)
    X = X.to_numpy()[:, :3]
    Cs = np.linspace(1, 1.002, 6).tolist()
    model = al.HybridSVR(Cs, 1).fit(X, Y.one)
    peer = GridSearchCV(SVR(kernel="precomputed", epsilon=0.02), {"C": Cs}, scoring="neg_mean_squared_error")
    peer.fit(rbf([squared_distances(X, X)], 1), Y.one)
    assert model.selection_.C.item() == peer.best_params_["C"]
    assert model.selection_.mse.item() == pytest.approx(-peer.best_score_, rel=1e-9)
