"""The rule for verdicts."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from affectlib import chapter, metrics


def interval(low, high):
    return pd.Series({"mean": (low + high) / 2, "low": low, "high": high})


def judged(low, high, claimed):
    return chapter.verdict({"test": interval(low, high)}, claimed).verdict.item()


@pytest.mark.parametrize(
    ("low", "high", "claimed", "expected"),
    [
        (1, 3, 2, "holds"),
        (3, 4, 2, "holds"),
        (1, 2, 2, "holds"),
        (0.5, 1, 2, "holds, but smaller"),
        (-1, 1, 2, "does not hold"),
        (-3, -1, 2, "does not hold"),
        (-1, 3, 2, "inconclusive"),
        (0, 2, 2, "inconclusive"),
        (0.1, 0.2, None, "holds"),
        (-9, 0.1, None, "inconclusive"),
        (0, 0, None, "inconclusive"),
        (-2, -0.1, None, "does not hold"),
    ],
)
def test_the_rule(low, high, claimed, expected):
    assert judged(low, high, claimed) == expected


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.floats(-5, 5), st.floats(0, 5), st.floats(0.01, 5))
def test_no_verdict_goes_against_a_value_in_the_interval(low, width, claimed):
    high = low + width
    words = judged(low, high, claimed)
    if low <= claimed <= high:
        assert words in {"holds", "inconclusive"}
    if low <= 0:
        assert words in {"does not hold", "inconclusive"}


def test_one_split_decides_nothing():
    tests = {"ahead": metrics.paired_test([9], [1]), "behind": metrics.paired_test([1], [9])}
    assert chapter.verdict(tests, 2).verdict.tolist() == ["inconclusive", "inconclusive"]


def test_the_table_shows_each_tests_evidence():
    table = chapter.verdict({"KL": interval(-1, 3), "accuracy": interval(-1, 2)}, {"accuracy": 4, "KL": 2})
    assert table.loc["KL"].tolist() == [1, -1, 3, 2, "inconclusive"]
    assert table.loc["accuracy"].tolist() == [0.5, -1, 2, 4, "does not hold"]
    assert "paper" not in chapter.verdict({"KL": interval(-1, 3)})


@pytest.mark.parametrize("claimed", [0, -1, float("nan")])
def test_a_claim_with_the_wrong_sign_is_refused(claimed):
    with pytest.raises(ValueError, match="above 0"):
        judged(1, 2, claimed)


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (["holds", "holds"], "holds"),
        (["holds, but smaller", "holds"], "holds"),
        (["holds, but smaller"], "holds, but smaller"),
        (["does not hold", "does not hold"], "does not hold"),
        (["does not hold", "does not hold", "inconclusive"], "inconclusive"),
        (["holds", "does not hold"], "inconclusive"),
        ([], "inconclusive"),
    ],
)
def test_a_verdict_has_to_survive_every_setting(verdicts, expected):
    assert chapter.overall(verdicts) == expected
