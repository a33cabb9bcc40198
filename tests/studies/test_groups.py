import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import affectlib as al


def study(seed, size=150, rated=12):
    """The first group is truly 0.3 higher, and predicted lower."""
    rng = np.random.default_rng(seed)
    groups = pd.Series(np.repeat(["a", "b"], size))
    signal = rng.normal(size=2 * size)
    truth = signal + 0.3 * (groups == "a") + rng.normal(size=2 * size) * np.where(groups == "a", 0.4, 0.7)
    return 0.5 * signal + (groups == "b"), truth.groupby(groups).head(rated), groups


def test_difference_is_that_of_two_regression_lines():
    predicted, rated, groups = study(0)
    means = []
    for name in "ab":
        known = rated[groups == name]
        line = stats.linregress(predicted[known.index], known)
        means.append(line.intercept + line.slope * predicted[groups == name].mean())
    row = al.compare_groups(predicted, rated, groups).loc["a", "b"]
    assert row.difference == pytest.approx(means[0] - means[1])
    assert row.uncorrected < -0.8 and row.rated == 24


def test_intervals_hold_and_beat_the_ratings_alone():
    tables = pd.concat([al.compare_groups(*study(seed)) for seed in range(300)])
    assert 0.93 < tables.eval("low < 0.3 < high").mean() < 0.98
    assert (tables.p < 0.05).equals(tables.eval("low > 0 or high < 0"))
    ratings_alone = 2 * stats.t.ppf(0.975, 22) * np.sqrt((1.16 + 1.49) / 12)
    assert tables.eval("high - low").median() < 0.7 * ratings_alone


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.floats(0.1, 50), st.floats(-9, 9), st.integers(0, 99))
def test_order_and_the_predictions_scale_or_bias_change_nothing(factor, bias, seed):
    predicted, rated, groups = study(1)
    moved = (factor * predicted + bias * (groups == "a")).sample(frac=1, random_state=seed)
    result = al.compare_groups(moved, rated[::-1].reindex(groups.index), groups)
    expected = al.compare_groups(predicted, rated, groups)
    np.testing.assert_allclose(result.iloc[:, :4], expected.iloc[:, :4], atol=1e-9)


def panel(rated, groups, raters, rng):
    """Single ratings around `rated`, by raters who each have an offset, and a liking of their own for group a."""
    likings = np.outer(groups[rated.index] == "a", rng.normal(size=raters))
    table = rng.normal(rated.to_numpy()[:, None] + rng.normal(size=raters) + likings)
    cells = pd.DataFrame(table, rated.index).rename_axis(index="picture", columns="rater")
    return cells.stack().rename("rating").reset_index()


@pytest.mark.parametrize("design", ["a panel for each group", "one rating of each picture"])
def test_intervals_hold_where_raters_share_the_pictures_out(design):
    rng = np.random.default_rng(0)
    tables = []
    for seed in range(40):
        predicted, rated, groups = study(seed, rated=100)
        trials = panel(rated, groups, 10, rng)
        is_seen = {
            "a panel for each group": (trials.rater < 5) == (trials.picture < 150),
            "one rating of each picture": trials.rater == trials.picture % 5,
        }
        tables.append(al.compare_groups(predicted, trials[is_seen[design]], groups))
    assert pd.concat(tables).eval("low < 0.3 < high").mean() >= 0.9


def test_where_only_raters_differ_it_is_the_paired_t_interval():
    groups = pd.Series(np.repeat(["a", "b"], 2000))
    likings = [0.2, 1.5, -0.4, 0.9, 0.3]
    offsets = [3, -1, 0, 2, 5]
    table = np.random.default_rng(0).normal(np.outer(groups == "a", likings) + offsets, 1e-3)
    trials = (
        pd.DataFrame(table).rename_axis(index="picture", columns="rater").stack().reset_index(name="rating")
    )
    row = al.compare_groups(pd.Series(0, groups.index), trials, groups).iloc[0]
    test = stats.ttest_1samp(likings, 0)
    assert [row.low, row.high, row.p] == pytest.approx([*test.confidence_interval(), test.pvalue], abs=2e-3)


def test_two_raters_or_nameless_ones_speak_for_themselves_alone():
    predicted, rated, groups = study(0)
    trials = panel(rated, groups, 5, np.random.default_rng(0))
    for few in (
        trials[trials.rater < 2],
        trials.assign(rater=None),
        trials.query("picture < 150 or rater == 0"),
    ):
        expected = al.compare_groups(predicted, few.groupby("picture").rating.mean(), groups)
        pd.testing.assert_frame_equal(al.compare_groups(predicted, few, groups), expected)


def test_bad_input_is_named():
    predicted, rated, groups = study(0)
    trials = panel(rated, groups, 3, np.random.default_rng(0))
    cases = {
        "one scale": (predicted, trials.assign(scale=trials.rater), groups),
        "needs the columns": (predicted, rated.to_frame(), groups),
        "'b' has 4 rated": (predicted, rated[:16], groups),
        "have no prediction": (predicted, rated.rename(str), groups),
        "needs two groups": (predicted, rated, groups.replace("b", "a")),
        "one column": (predicted.to_frame(), rated, groups),
        "twice": (predicted, pd.concat([rated, rated]), groups),
        "all ratings are the same": (predicted, 0 * rated + (groups == "a"), groups),
        "5 predicted pictures are not in groups": (predicted, rated, groups[5:]),
    }
    for message, arguments in cases.items():
        with pytest.raises(ValueError, match=message):
            al.compare_groups(*arguments)
