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
    tables = pd.concat([al.compare_groups(*study(seed)) for seed in range(400)])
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


def test_bad_input_is_named():
    predicted, rated, groups = study(0)
    cases = {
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
