import shutil

import numpy as np
import pandas as pd
import pytest

import affectlib as al
from affectlib.chapter import experiment
from affectlib.studies import equating


@pytest.fixture
def table():
    values = np.random.default_rng(0).uniform(1, 9, (300, 3))
    return pd.DataFrame(values, columns=["valence", "arousal", "luminance"]).assign(values_from="rated")


def test_default_conditions_follow_the_scale_and_claim_no_more_than_they_know(table):
    rules = experiment.parse_conditions(None, table, {"valence": (1, 9)})
    assert rules == {
        "negative": "valence < 4",
        "neutral": "4.33 < valence < 5.67",
        "positive": "valence > 6.33",
    }
    all_pleasant = table.query("valence > 5")
    liking = table.rename(columns={"valence": "my liking"})
    for pool, ends in [(table, {}), (all_pleasant, {"valence": (1, 9)}), (liking, {})]:
        rules = experiment.parse_conditions(None, pool, ends)
        shares = {name: pool.eval(rule).mean() for name, rule in rules.items()}
        assert shares == pytest.approx({"low": 0.3, "middle": 0.3, "high": 0.3}, abs=0.01)


def test_what_conditions_vary_is_not_matched_by_default(table):
    rules = experiment.parse_conditions("low: people < 0.5; high: people > 0.5;", table, {})
    expected = ["luminance", "contrast", "saturation", "complexity", {"arousal": ["low", "high"]}]
    assert experiment.parse_match(None, table, rules) == expected
    table.loc[0, "values_from"] = "predicted"
    assert experiment.parse_match("faces, folder", table, rules) == ["faces", "folder", "values_from"]


def test_only_a_default_variable_is_given_up_and_never_in_silence(table, capsys, monkeypatch):
    monkeypatch.setattr(equating, "ROUNDS", (10,))
    table["twin"] = table.valence
    rules = {"a": "valence < 2", "b": "valence > 5"}
    assert 30 <= table.eval(rules["a"]).sum() < 40
    count, match = experiment.within_reach(table, rules, ["twin", "luminance"], True, lists=2)
    assert match == ["luminance"] and count in (24, 30)
    assert "NOT MATCHED: twin" in capsys.readouterr().out
    with pytest.raises(ValueError, match="twin cannot be matched"):
        experiment.within_reach(table, rules, ["twin", "luminance"], False, lists=2)


def test_an_earlier_runs_copies_stay_out_of_the_pool(tmp_path):
    photo = tmp_path / "cat.png"
    shutil.copy(al.sample_photos()["cat"], photo)
    chosen = pd.DataFrame({"condition": "a", "list": 1}, [str(photo)])
    earlier = al.export_stimuli(chosen, experiment.unused_name(tmp_path / "out"), (40, 30))
    pool = experiment.pool(None, [tmp_path])
    assert pool.values_from.to_dict() == {str(photo): "predicted"}
    assert experiment.unused_name(earlier) == tmp_path / "out-2"


def test_a_name_to_leave_out_must_be_there():
    paths = pd.Index(["a/one.jpg", "a/two.jpg", "a/3.png"])
    assert experiment.is_named(paths, "one, 3.png") == [True, False, True]
    with pytest.raises(ValueError, match="tow"):
        experiment.is_named(paths, "tow")
