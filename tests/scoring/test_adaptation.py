import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel

import affectlib as al
from affectlib.toolkit.scoring import adapt as adaptation
from affectlib.toolkit.scoring.adapt import AdaptedRegressor, most_informative, posterior


def test_the_posterior_is_that_of_each_hypothesis_written_out():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(15, 3))
    gram = rbf_kernel(rng.normal(size=(15, 4)), gamma=0.2)
    ratings = 3 + scores[:, 1] + rng.normal(size=15)
    chances = rng.dirichlet(np.ones(6))
    old = slice(0, 12)
    Z = scores - scores[old].mean(0)
    y = stats.zscore(ratings[old])
    logs, guesses = [], []
    grid = itertools.product(adaptation.OF_SCORES, adaptation.OF_PICTURES, adaptation.OF_NOISE, range(6))
    for of_scores, of_pictures, noise, number in grid:
        leader = np.hstack([Z, -Z])[:, number]
        K = 1 + of_scores / 3 * Z @ Z.T + of_pictures * gram + 0.05 * np.outer(leader, leader)
        covariance = K[old, old] + noise * np.eye(12)
        logs.append(
            np.log(chances[number]) + stats.multivariate_normal.logpdf(y, 0.7 * leader[old], covariance)
        )
        guesses.append(0.7 * leader + K[:, old] @ np.linalg.solve(covariance, y - 0.7 * leader[old]))
    expected = ratings[old].mean() + ratings[old].std() * softmax(logs) @ guesses
    fit = posterior(scores[old], gram[old, old], ratings[old], chances)
    np.testing.assert_allclose(fit.intercept + scores @ fit.slopes + gram[:, old] @ fit.coef, expected)


@pytest.fixture(scope="module")
def world():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(700, 6))).add_prefix("block__")
    Y = X.iloc[:, :2].set_axis(["valence", "arousal"], axis=1)
    source = al.KernelRegressor().fit(X[:200], Y[:200] + 0.1 * rng.normal(size=(200, 2)))
    return source, X[200:], Y[200:] + 0.3 * rng.normal(size=(500, 2))


def test_scales_may_be_reversed_in_other_units_or_borrow_from_another(world):
    source, X, Y = world
    mine = pd.DataFrame(
        {"Valence": 50 - 20 * Y.valence, "arousal": Y.arousal - Y.valence, "calm": -Y.arousal}
    )
    model = AdaptedRegressor([source]).fit(X[:40], mine[:40])
    errors = (mine[40:] - model.predict(X[40:])).pow(2).mean() ** 0.5
    assert (errors / mine.std() < 0.42).all()  # the noise alone leaves 0.29


def test_ten_ratings_do_no_harm_and_their_intervals_hold(world):
    source, X, Y = world
    before = np.corrcoef(source.predict(X[400:])[:, 0], Y.valence[400:])[0, 1]
    model = clone(AdaptedRegressor([source]))
    after, inside = [], []
    for start in range(0, 400, 10):
        rows = slice(start, start + 10)
        predicted, low, high = model.fit(X[rows], Y.valence[rows]).estimate(X[400:])
        after.append(np.corrcoef(predicted, Y.valence[400:])[0, 1])
        inside.append(Y.valence[400:].between(low, high).mean())
    assert np.mean(after) > before - 0.01
    assert 0.86 < np.mean(inside) < 0.96


def test_copies_in_one_group_do_not_narrow_the_interval(world):
    source, X, _ = world
    rows = np.arange(12).repeat(3)
    noise = np.random.default_rng(0).normal(size=12)[rows]
    copies = X.iloc[rows].reset_index(drop=True)
    grouped = AdaptedRegressor([source]).fit(copies, noise, rows)
    assert (
        grouped.residuals_.std()
        > 0.8 * noise.std()
        > AdaptedRegressor([source]).fit(copies, noise).residuals_.std()
    )


def test_a_seen_picture_gets_the_score_of_a_fit_without_it():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(41, 30))
    y = X[:40, 0] + rng.normal(size=40)
    source = al.KernelRegressor().fit(X[:40], y)
    kernel = source.kernels_[0]
    K = kernel.times(X[:40], np.eye(40))
    weights = np.linalg.solve(K[1:, 1:] + kernel.noise_ * np.eye(39), y[1:] - source.intercept_)
    expected = [K[0, 1:] @ weights + source.intercept_[0], source.predict(X[40:])[0]]
    np.testing.assert_allclose(adaptation.as_if_unseen(source, X[[0, 40]])[:, 0], expected, atol=1e-4)


def test_the_most_informative_rows_stand_for_the_clusters_the_largest_first():
    cluster = np.repeat([0, 1, 2], [3, 20, 8])
    gram = np.equal.outer(cluster, cluster).astype(float)
    assert cluster[most_informative(np.zeros((31, 1)), gram, 3)].tolist() == [1, 2, 0]
