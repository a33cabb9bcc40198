"""Counts are shown as whole numbers, and can still be missing or infinite."""

import re

import numpy as np
import pandas as pd
import pytest

import affectlib as al

COUNTS = r"_n$|^(votes|row|pictures|raters|ratings|rated|longest_run|raters_needed(_high)?)$"


@pytest.fixture(scope="module")
def data():
    return al.load_dataset("simulated")


def test_counts_are_integers(data):
    trials = data.trials.query("scale == 'valence'")
    read = al.load_ratings(pd.concat([trials, trials[:1]]), pictures=False, scale=(1, 7))
    valence = data.ratings["valence"]
    tables = [
        data.raters,
        data.norms,
        read.norms,
        read.left_out,
        al.drop_raters(read, "rater 1").raters,
        al.reliability(data),
        al.screen_raters(data),
        al.compare_groups(valence, trials, data.groups % 2),
    ]
    for table in tables:
        counts = table.filter(regex=COUNTS)
        assert counts.size and all(map(pd.api.types.is_integer_dtype, counts.dtypes)), counts.dtypes


def test_a_missing_count_leaves_the_others_whole(data, tmp_path):
    lacks = (data.trials["picture"] == data.paths[0]) & (data.trials["scale"] == "arousal")
    read = al.load_ratings(data.trials[~lacks], pictures=False, scale=(1, 7))
    assert np.isnan(read.norms["arousal_n"].to_numpy()).sum() == 1
    assert not re.search(r"\d\.\d", read.norms["arousal_n"].reset_index(drop=True).to_string())
    assert read.norms["arousal_low"].dtype == float
    al.norming_report(read, tmp_path / "study")
    for name in ("norms", "reliability", "raters"):
        counts = pd.read_csv(tmp_path / "study" / f"{name}.csv", dtype=str).filter(regex=COUNTS)
        assert counts.size and not re.search(r"\d\.\d", counts.to_csv(index=False))


def test_raters_who_disagree_need_infinitely_many():
    rows = [(rater, picture, "valence", (rater + picture) % 3) for rater in range(3) for picture in range(3)]
    trials = pd.DataFrame(rows, columns=["rater", "picture", "scale", "rating"])
    assert al.reliability(trials)["raters_needed"].tolist() == [np.inf]
