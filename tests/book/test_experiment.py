import json
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

import affectlib as al
from affectlib.toolkit.reports import experiment, study
from affectlib.toolkit.studies import search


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


def test_no_variable_is_given_up_and_the_match_in_the_refusal_works(table, monkeypatch):
    monkeypatch.setattr(search, "ROUNDS", (10,))
    table["twin"] = table.valence
    table["mirror"] = -table.valence
    rules = {"a": "valence < 2", "b": "valence > 5"}
    assert 30 <= table.eval(rules["a"]).sum() < 40
    possible = ["luminance", {"arousal": ["a", "b"]}]
    for count in (None, 16):
        with pytest.raises(ValueError, match="matched on (twin, mirror|mirror, twin)") as refusal:
            experiment.within_reach(table, rules, ["twin", *possible, "mirror"], count, lists=2)
        [advice] = shlex.split(str(refusal.value).partition("-p match ")[2])
        assert experiment.parse_match(advice, table, rules) == possible
        reached = experiment.within_reach(table, rules, possible, count, lists=2)
        assert reached in (16, 24, 30) and f"gives {reached} pictures" in str(refusal.value)


def test_the_request_is_kept_and_told_with_the_flagged_raters(tmp_path, capfd):
    request = {"conditions": {"sad": "valence < 3"}, "match": ["faces"], "count": 8, "seed": 1}
    raters = pd.DataFrame(
        {"rater": list("abc"), "flagged": [True, True, False], "dropped": [True, False, False]}
    )
    experiment.save_request(tmp_path, request, raters)
    assert json.loads((tmp_path / "settings.json").read_text()) == request
    assert pd.read_csv(tmp_path / "raters.csv").equals(raters)
    told = capfd.readouterr().out
    for part in ("8 pictures", "sad: valence < 3", "faces", "ratings count: 1", str(tmp_path)):
        assert part in told


@pytest.mark.filterwarnings("ignore:Left out")
def test_unrated_pictures_keep_the_labels_of_their_rows_and_need_one(tmp_path, draw, cache):
    paths = draw(tmp_path, *(f"{name}.jpg" for name in "abcdef"))
    file = tmp_path / "r.csv"
    file.write_text("picture,valence,arousal,kind,theme\na,1,2,x,t\nb,2,3,y,\nc,,,x,T\nd,3,,y,\ne,,,y,u")
    options = {"columns": {"group": "theme"}}
    data = al.load_ratings(file, **options)
    assert list(map(str, study.without_rating(data, None, file))) == paths[2:]

    table = pd.DataFrame({"values_from": ["rated"] * 2 + ["predicted"] * 4}, paths)
    listed = experiment.with_labels(table[:5], data, "kind", file, options)
    assert listed.category.tolist() == list("xyxyy") and listed.group.tolist() == [0, 1, 0, 2, 3]
    with pytest.raises(ValueError, match="'f.jpg', have no group in the column 'theme'"):
        experiment.with_labels(table, data, None, file, options)
    with pytest.raises(ValueError, match="'f.jpg', have no category in the column 'kind'"):
        experiment.with_labels(table, al.load_ratings(file), "kind", file, {})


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
