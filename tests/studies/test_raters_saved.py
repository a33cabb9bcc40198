from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import affectlib as al

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def study(ratings, predicted):
    """From a row per picture and a column per rater."""
    paths = pd.Index([f"{number}.jpg" for number in range(len(ratings))])
    trials = pd.MultiIndex.from_product([paths, range(ratings.shape[1])]).to_frame(
        False, ["picture", "rater"]
    )
    trials = trials.assign(scale="beauty", rating=ratings.ravel())
    means = pd.DataFrame({"beauty": ratings.mean(axis=1)}, paths)
    data = al.Dataset("made up", paths, pd.Series(0, paths), ratings=means, trials=trials)
    return data, pd.DataFrame({"beauty": predicted}, paths)[::-1]


def test_a_prediction_is_worth_what_it_saves_new_raters():
    rng = np.random.default_rng(0)
    truth = rng.normal(4, 1, (2000, 1))
    predicted = rng.normal(truth[:, 0], 0.8)
    table = al.raters_saved(*study(rng.normal(truth, 2, (2000, 100)), predicted)).loc["beauty"]
    assert table.index.tolist() == [2, 3, 5, 10, 20] and set(table.refused) == {""}
    for raters, row in table.iterrows():
        alone = rng.normal(truth, 2, (2000, raters)).mean(axis=1)
        helped = np.average([alone, predicted], axis=0, weights=[raters, row.saved])
        errors = np.std([alone, helped] - truth.T, axis=1)
        assert [row.error_alone, row.error_with_model] == pytest.approx(errors, rel=0.06)
    assert [row.saved, row.saved_by_mean] == pytest.approx([2**2 / 0.8**2, 2**2], rel=0.1)
    assert row.saved_sd == pytest.approx(row.saved * (2 / 2000) ** 0.5, rel=0.2)  # as for any variance


def test_gaps_and_nameless_raters_are_no_obstacle():
    rng = np.random.default_rng(0)
    data, predicted = study(rng.normal(size=(110, 30)), rng.normal(size=110))
    expected = al.raters_saved(data.subset(data.paths[:105]), predicted)
    nameless = replace(data, trials=data.trials.assign(rater=None))
    pd.testing.assert_frame_equal(al.raters_saved(nameless, predicted[5:]), expected)
    assert expected.saved.notna().all()
    assert al.raters_saved(replace(data, trials=None), predicted).empty


def test_a_refusal_says_what_is_missing():
    rng = np.random.default_rng(0)
    ratings = rng.normal(size=(100, 30))
    useless = rng.normal(size=100)
    data, predicted = study(ratings, useless)
    cases = [
        ("100 pictures", data, predicted[1:]),
        ("30 or more ratings", *study(ratings[:, 1:], useless)),
        ("or more ratings", *study(ratings + 1, useless / 10)),  # precise, but for the panel's offset
    ]
    for reason, *arguments in cases:
        row = al.raters_saved(*arguments).iloc[0]
        assert reason in row.refused and row.drop("refused").isna().all()


def test_predictions_for_other_pictures_or_scales_are_an_error():
    data = al.load_dataset("simulated")
    for wrong in (data.ratings.reset_index(drop=True), data.ratings["valence"].rename(None)):
        with pytest.raises(ValueError, match="predicted needs rows such as"):
            al.raters_saved(data, wrong)
