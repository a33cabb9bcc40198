from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import affectlib as al

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def published(table, scale=(1, 7)):
    """Only the mean, SD and N of each row of ratings."""
    cells = pd.DataFrame(table, dtype=float).rename(str)
    stated = pd.DataFrame({"joy_sd": cells.std(axis=1), "joy_n": cells.count(axis=1)})
    means = cells.mean(axis=1).to_frame("joy")
    return al.Dataset(
        "s", cells.index, pd.Series(0, cells.index), None, means, scale, stated, has_pictures=False
    )


def test_the_ends_are_where_the_score_test_rejects():
    # The mean is a sixth of the way up. The squares are 6 / 36, of a possible 3 * 5 / 36.
    row = published([[1, 1, 2, 4]] + [[4, 4, 4, 4]] * 3).norms.iloc[0]
    dispersion = (6 / 36 + 1 / 12) / (15 / 36 + 1 / 4)

    def excess(mean):
        return abs(2 - mean) / np.sqrt(dispersion * (mean - 1) * (7 - mean) / 4) - stats.t.ppf(0.975, 4)

    expected = [2, 2**0.5, 4, optimize.brentq(excess, 1.001, 2), optimize.brentq(excess, 2, 6.999)]
    assert row.index.tolist() == ["joy", "joy_sd", "joy_n", "joy_low", "joy_high"]
    assert row.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    "chances",
    [
        [0.85, 0.09, 0.03, 0.01, 0, 0.01, 0.01],
        [0, 0, 0.01, 0.04, 0.1, 0.25, 0.6],
        [0.01, 0.01, 0.04, 0.8, 0.1, 0.03, 0.01],
        [0.85, 0, 0, 0, 0, 0, 0.15],
    ],
    ids=["floor", "ceiling", "neutral", "yes or no"],
)
def test_ten_raters_intervals_hold(chances):
    norms = published(np.random.default_rng(0).choice(np.arange(1, 8), (4000, 10), p=chances)).norms
    truth = np.arange(1, 8) @ chances
    assert ((norms.joy_low < truth) & (truth < norms.joy_high)).mean() > 0.92


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.sampled_from([1, 1, 1, 4, 7]), min_size=2, max_size=12), st.integers(1, 80))
def test_an_interval_has_width_inside_the_scale_in_any_unit(ratings, factor):
    row = published([ratings]).norms.iloc[0]
    assert 1 <= row.joy_low <= row.joy <= row.joy_high <= 7
    assert row.joy_high - row.joy_low > 0.5
    stretched = published([np.multiply(ratings, factor)], (factor, 7 * factor)).norms.iloc[0]
    assert stretched.joy_high == pytest.approx(factor * row.joy_high)


def test_what_is_unknown_is_missing():
    data = published([[1, 2], [3, None], [None, None]])
    assert data.norms[["joy", "joy_low", "joy_high"]].notna().sum(axis=1).tolist() == [3, 1, 0]
    assert replace(data, raters=None).norms.count().tolist() == [2, 0, 0, 0, 0]
    assert replace(data, ratings=None).norms.shape == (3, 0)


def test_without_ends_the_single_ratings_stand_in_and_else_it_is_the_t_interval():
    ratings = [1, 1, 2, 7]
    data = published([ratings], None)
    assert data.norms.iloc[0, 3:].tolist() == pytest.approx(
        stats.ttest_1samp(ratings, 0).confidence_interval()
    )
    trials = pd.DataFrame({"rater": None, "picture": "0", "scale": "joy", "rating": ratings})
    assert replace(data, trials=trials).norms.equals(published([ratings]).norms)


def test_shares_have_wilsons_interval():
    data = al.load_dataset("simulated")
    norms = data.norms
    assert norms.index.name == "path" and norms.columns[-1] == "votes"
    for _, row in norms[:20].iterrows():
        test = stats.binomtest(round(row.fear * row.votes), int(row.votes))
        assert [row.fear_low, row.fear_high] == pytest.approx(test.proportion_ci(method="wilson"), abs=1e-6)
