"""The two questions that are asked of a claim, and what a notebook asks of its data."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import affectlib as al
from affectlib import chapter, metrics


def interval(low, high):
    return pd.Series({"mean": (low + high) / 2, "low": low, "high": high})


def answers(low, high, **size):
    return tuple(chapter.verdict({"test": interval(low, high)}, **size).loc["test", ["effect?", "as large?"]])


@pytest.mark.parametrize("kind", ["claimed", "smallest"])
@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (3, 4, ("yes", "yes")),
        (1, 3, ("yes", "possibly")),
        (1, 2, ("yes", "possibly")),
        (0.5, 1, ("yes", "no")),
        (-1, 3, ("not shown", "possibly")),
        (0, 1, ("not shown", "no")),
        (-3, -1, ("reversed", "no")),
    ],
)
def test_the_rule(low, high, kind, expected):
    assert answers(low, high, **{kind: 2}) == expected


@given(st.floats(-5, 5), st.floats(0, 5), st.floats(0.01, 5))
def test_no_answer_goes_against_a_value_in_the_interval(low, width, claimed):
    high = low + width
    is_there, is_as_large = answers(low, high, claimed=claimed)
    assert (is_there == "not shown") == (low <= 0 <= high)
    assert is_as_large != "no" or high < claimed
    assert is_as_large != "yes" or low >= claimed


def test_one_split_decides_nothing():
    table = chapter.verdict({"ahead": metrics.paired_test([9], [1])}, 2)
    assert table.loc["ahead", ["effect?", "as large?"]].tolist() == ["not shown", "possibly"]


def test_the_papers_size_comes_before_ours():
    tests = {"KL": interval(1, 3), "accuracy": interval(1, 3)}
    table = chapter.verdict(tests, claimed={"KL": 4}, smallest=0.5)
    assert table["as large?"].tolist() == ["no", "yes"]
    assert table["smallest"].isna().tolist() == [True, False]


@pytest.mark.parametrize("claimed", [0, -1, float("nan"), None])
def test_a_claim_that_cannot_fail_is_refused(claimed):
    with pytest.raises(ValueError, match="above 0|needs a size"):
        answers(1, 2, claimed=claimed)


def test_drawings_get_no_verdict():
    table = chapter.verdict({"test": interval(1, 2)}, 1, data=al.load_dataset("simulated"))
    assert list(table) == ["effect", "low", "high", "paper"]


def test_a_set_that_lacks_something_stops_the_notebook():
    oasis = al.load_dataset("oasis_built_in")
    chapter.require(oasis, "votes", "valence and arousal", "numbers of raters", "single ratings")
    with pytest.raises(al.DatasetUnavailable, match="needs pictures, which oasis lacks"):
        chapter.require(oasis, "votes", "pictures")
