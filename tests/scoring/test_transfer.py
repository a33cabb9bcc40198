"""The shipped models' regressor, fitted again on made-up tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GroupKFold

import affectlib as al

WIDTH = 40
TRAIN = slice(0, 120)


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    spreads = np.r_[np.ones(4), np.full(WIDTH - 4, 0.05)]
    X = pd.DataFrame(spreads * rng.normal(size=(2100, WIDTH))).add_prefix("embedding__")
    Y = pd.DataFrame({"valence": 4 + X.iloc[:, 0], "arousal": 3 + X.iloc[:, 1] / 2})
    X[["prior__arousal", "prior__valence"]] = 9 * Y[["arousal", "valence"]] + rng.normal(0, 9, Y.shape)
    Y += rng.normal(0, [0.6, 0.3], Y.shape)
    readout = -5 * (np.eye(WIDTH, 2) + np.eye(WIDTH, 2, -2))
    model = clone(al.Scorer.load().ratings).set_params(readout=readout, landmarks=2000, study_spread=0.0)
    return model.fit(X[TRAIN], Y[TRAIN], np.arange(120) % 30), X, Y


@pytest.mark.parametrize(("number", "scale"), list(enumerate(["valence", "arousal"])))
def test_the_fixed_average_written_out(fitted, number, scale):
    model, X, Y = fitted
    y = Y[scale][TRAIN].to_numpy()
    plain = al.KernelRegressor().fit(X[TRAIN], y)
    guesses = [X[f"prior__{scale}"], al.select(X, "embedding") @ model.readout[:, number]]
    from_phrases, from_votes = (np.polyval(np.polyfit(guess[TRAIN], y, 1), guess) for guess in guesses)
    outside = from_phrases / 4 + from_votes / 4

    kernel = plain.kernels_[0]
    gram = kernel.times(X[TRAIN].to_numpy(), np.eye(120)) + 1e6  # the constant frees the intercept
    held_out = np.empty(120)
    for train, test in GroupKFold(5, shuffle=True, random_state=0).split(y, groups=np.arange(120) % 30):
        ridge = KernelRidge(kernel.noise_, kernel="precomputed").fit(gram[np.ix_(train, train)], y[train])
        held_out[test] = ridge.predict(gram[np.ix_(test, train)]) / 2 + outside[test]
    line = np.polyfit(held_out, y, 1)

    assert line[0] > 1.1
    expected = np.polyval(line, plain.predict(X) / 2 + outside)
    np.testing.assert_allclose(model.predict(X)[:, number], expected, atol=1e-3)
    errors = y - np.polyval(line, held_out)
    np.testing.assert_allclose(np.sort(model.residuals_[:, number]), np.sort(errors), atol=1e-3)


def test_intervals_grow_with_distance_and_with_the_spread_between_studies(fitted):
    model, X, Y = fitted
    pair = pd.concat([X[:1], X[:1] + np.r_[np.zeros(4), np.full(WIDTH - 4, 0.2), 0, 0]])
    own = np.sort(np.abs(model.residuals_[:, 0]))[108]  # the 109th of 120, for the less certain scale
    remoteness = model.remoteness(pair)[1]
    assert remoteness > 1.5
    other_study = clone(model).set_params(study_spread=0.5).fit(X[TRAIN], Y[TRAIN], np.arange(120) % 30)
    low, high = other_study.predict_interval(pair)
    for radius in (high - low).T / 2:
        np.testing.assert_allclose(radius, np.hypot([own, own * remoteness], 0.5 * 1.6449), rtol=1e-3)


def test_intervals_hold_for_extreme_ratings(fitted):
    """Their middle rests on the share of variance explained, which takes some hundred pictures to estimate."""
    unfitted, X, Y = fitted
    model = clone(unfitted).fit(X[:400], Y[:400])
    valence = Y.valence[400:]
    extreme = (valence - 4).abs() > 1.5
    predicted, low, high = model.estimate(X[400:])
    inside = valence.between(low[:, 0], high[:, 0])
    assert inside.mean() > 0.87 and inside[extreme].mean() > 0.87
    plain_low, plain_high = model.around(predicted)
    assert valence.between(plain_low[:, 0], plain_high[:, 0])[extreme].mean() < 0.83


def test_both_sizes_ship_that_regressor():
    assert type(al.Scorer.load("large").ratings) is type(al.Scorer.load("base").ratings)


def test_a_missing_rating_is_refused_and_spoils_no_prediction(fitted):
    model, X, Y = fitted
    with pytest.raises(ValueError, match="y contains NaN"):
        clone(model).fit(X[TRAIN], Y[TRAIN].mask(Y[TRAIN] > 5))


def test_the_regressor_of_an_old_file_is_not_fitted_again(fitted):
    _, X, Y = fitted
    old = al.Scorer.load(Path(__file__).parents[1] / "data" / "format_2_shipped.npz")
    with pytest.raises(ValueError, match="only predicts"):
        clone(old.ratings).fit(X, Y)


def test_no_landmark_stands_for_fewer_than_four_pictures():
    X = pd.DataFrame({"embedding__0": [*range(9), 900, 901, 902], "prior__valence": [2] * 9 + [7] * 3})
    assert al.average_landmarks(X).tolist() == [[4, 2]]
    with pytest.raises(ValueError, match="need 6 pictures"):
        al.average_landmarks(X[:5])
