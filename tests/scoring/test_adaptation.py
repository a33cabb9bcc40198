"""The regressor behind `Scorer.adapt`, fitted again on made-up tables."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.base import clone

import affectlib as al


@pytest.fixture(scope="module")
def adapter():
    """From a fitted model to an unfitted regressor that adapts it."""
    oasis = al.load_dataset("oasis")
    learner = al.Scorer.load().adapt(oasis.subset(oasis.groups.drop_duplicates().index[:10])).ratings
    return lambda model: clone(learner).set_params(models=[model])


@pytest.fixture(scope="module")
def world():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(700, 6))).add_prefix("block__")
    Y = X.iloc[:, :2].set_axis(["valence", "arousal"], axis=1)
    source = al.KernelRegressor().fit(X[:200], Y[:200] + 0.1 * rng.normal(size=(200, 2)))
    return source, X[200:], Y[200:] + 0.3 * rng.normal(size=(500, 2))


def test_scales_may_be_reversed_in_other_units_or_borrow_from_another(world, adapter):
    source, X, Y = world
    mine = pd.DataFrame(
        {"Valence": 50 - 20 * Y.valence, "arousal": Y.arousal - Y.valence, "calm": -Y.arousal}
    )
    model = adapter(source).fit(X[:40], mine[:40])
    errors = (mine[40:] - model.predict(X[40:])).pow(2).mean() ** 0.5
    assert (errors / mine.std() < 0.42).all()  # the noise alone leaves 0.29


def test_ten_ratings_do_no_harm_and_their_intervals_hold(world, adapter):
    source, X, Y = world
    before = np.corrcoef(source.predict(X[400:])[:, 0], Y.valence[400:])[0, 1]
    model = adapter(source)
    after, inside = [], []
    for start in range(0, 400, 10):
        rows = slice(start, start + 10)
        predicted, low, high = model.fit(X[rows], Y.valence[rows]).estimate(X[400:])
        after.append(np.corrcoef(predicted, Y.valence[400:])[0, 1])
        inside.append(Y.valence[400:].between(low, high).mean())
    assert np.mean(after) > before - 0.01
    assert 0.86 < np.mean(inside) < 0.96


def test_copies_in_one_group_do_not_narrow_the_interval(world, adapter):
    source, X, _ = world
    rows = np.arange(12).repeat(3)
    noise = np.random.default_rng(0).normal(size=12)[rows]
    copies = X.iloc[rows].reset_index(drop=True)
    grouped = adapter(source).fit(copies, noise, rows)
    assert grouped.residuals_.std() > 0.8 * noise.std() > adapter(source).fit(copies, noise).residuals_.std()


def test_the_posterior_is_that_of_each_hypothesis_written_out(world, adapter):
    source, X, Y = world
    old = slice(0, 12)
    ratings = Y.arousal.to_numpy()[old]
    model = adapter(source).fit(X[old], Y.arousal[old])
    scores = source.predict(X[:15])
    Z = (scores - model.scores_.mean(0)) / model.scores_.std(0)
    rated = stats.zscore(model.scores_)
    gram = model.kernel_.times(X[:15].to_numpy(), np.eye(12))
    y = stats.zscore(ratings)
    chances = [0.01 / 3, 0.99, 0.01 / 3, 0.01 / 3]  # that arousal rises with each score, then falls with each
    logs, guesses = [], []
    grid = itertools.product([0, 0.1], [0.02, 0.2, 0.8], [0.05, 0.15, 0.4], range(4))
    for of_scores, of_pictures, noise, number in grid:
        leader, rated_leader = (np.hstack([each, -each])[:, number] for each in (Z, rated))
        K = 1 + of_scores / 2 * Z @ rated.T + of_pictures * gram + 0.05 * np.outer(leader, rated_leader)
        covariance = 1 + of_scores / 2 * rated @ rated.T + of_pictures * gram[old]
        covariance += 0.05 * np.outer(rated_leader, rated_leader) + noise * np.eye(12)
        logs.append(
            np.log(chances[number]) + stats.multivariate_normal.logpdf(y, 0.7 * rated_leader, covariance)
        )
        guesses.append(0.7 * leader + K @ np.linalg.solve(covariance, y - 0.7 * rated_leader))
    expected = ratings.mean() + ratings.std() * softmax(logs) @ guesses
    np.testing.assert_allclose(model.predict(X[:15]), expected, atol=1e-5)


def test_a_seen_picture_gets_the_score_of_a_fit_without_it(adapter):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(41, 30))
    y = X[:, 0] + rng.normal(size=41)
    source = al.KernelRegressor().fit(X[:40], y[:40])
    kernel = source.kernels_[0]
    K = kernel.times(X[:40], np.eye(40))
    weights = np.linalg.solve(K[1:, 1:] + kernel.noise_ * np.eye(39), y[1:40] - source.intercept_)
    expected = [K[0, 1:] @ weights + source.intercept_[0], source.predict(X[40:])[0]]
    np.testing.assert_allclose(adapter(source).fit(X, y).scores_[[0, 40], 0], expected, atol=1e-4)


def test_a_picture_stays_unseen_through_two_adaptations(adapter):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 30))
    y = X[:, 0] + rng.normal(size=90)
    first = adapter(al.KernelRegressor().fit(X[:60], y[:60])).fit(X[60:], y[60:])
    second = adapter(first).fit(X[:60], y[:60])
    assert (
        np.corrcoef(second.scores_[:, 0], y[:60])[0, 1]
        < 0.75
        < np.corrcoef(first.predict(X[:60]), y[:60])[0, 1]
    )
