import numpy as np
import pandas as pd
import pytest

import affectlib as al
from affectlib.toolkit.scoring.transfer import Opinions, TransferRegressor

WIDTH = 40


def test_opinions_by_hand():
    opinions = Opinions(None, np.eye(2), np.array([[1.0], [5.0]]), np.log(3), np.array([[2.0], [7.0]]))
    # The fits 1 and 0 weigh 3 to 1.
    np.testing.assert_allclose(opinions.guesses(np.array([[1.0, 0.0]])).ravel(), [2, 2])


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    spreads = np.r_[np.ones(4), np.full(WIDTH - 4, 0.05)]
    X = pd.DataFrame(spreads * rng.normal(size=(2100, WIDTH))).add_prefix("vector__")
    y = X.iloc[:, 0] + 0.6 * rng.normal(size=len(X))
    first = np.eye(WIDTH)[:1]
    opinions = Opinions(None, np.vstack([first, -first]), np.array([[9.0], [1.0]]), 0.1, -5 * first.T)
    return TransferRegressor("vector", opinions).fit(X[:120], y[:120]), X, y


def test_near_pictures_get_the_kernel_model_and_far_ones_the_mean_of_three(fitted):
    model, X, y = fitted
    plain = al.KernelRegressor().fit(X[:120], y[:120])
    np.testing.assert_allclose(model.predict(X[:5]), plain.predict(X[:5]))
    far = X[:120] + np.r_[0, np.ones(WIDTH - 1)]
    lines = [
        np.polyval(np.polyfit(guess, y[:120], 1), guess)
        for guess in model.opinions.guesses(far.to_numpy())[:, :, 0]
    ]
    np.testing.assert_allclose(model.predict(far), (plain.predict(far) + sum(lines)) / 3)


def test_intervals_grow_with_distance_and_with_the_spread_between_studies(fitted):
    model, X, _ = fitted
    pair = pd.concat([X[:1], X[:1] + np.r_[np.zeros(4), np.full(WIDTH - 4, 0.2)]])
    own = np.sort(np.abs(model.residuals_.ravel()))[108]  # the 109th of 120
    remoteness = model.remoteness(pair)[1]
    assert remoteness > 1.5
    other_study = TransferRegressor()
    vars(other_study).update(vars(model), study_spread=0.5)
    low, high = other_study.predict_interval(pair)
    np.testing.assert_allclose((high - low) / 2, np.hypot([own, own * remoteness], 0.5 * 1.6449), rtol=1e-3)


def test_intervals_hold_for_extreme_ratings(fitted):
    model, X, y = fitted
    extreme = y[120:].abs() > 1.5
    predicted, low, high = model.estimate(X[120:])
    assert y[120:].between(low, high)[extreme].mean() > 0.83
    assert y[120:].between(*model.around(predicted))[extreme].mean() < 0.75
