"""What `load_ratings` returns, and what its arguments do."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import affectlib as al
from affectlib.files import data_home
from affectlib.toolkit.ratings.matching import Matcher
from affectlib.toolkit.ratings.options import RatingsError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
TRIALS = (
    "rater,picture,valence,topic,rt|x,a,1,dog,500|x,a,3,dog,600|y,a,6,Dog,700|x,b,4,dog,800|y,c,5,cat,900"
)


def test_trials_have_a_row_per_rater_picture_and_scale(study):
    data = study(TRIALS)
    trials = data.trials.sort_values(["picture", "rater"])
    assert trials.columns.tolist() == ["rater", "picture", "scale", "rating", "response_time"]
    assert trials["response_time"].tolist() == [550, 700, 800, 900]
    assert trials["picture"].tolist() == data.paths[[0, 0, 1, 2]].tolist()
    assert trials[["rater", "rating"]].to_numpy().tolist() == [["x", 2], ["y", 6], ["x", 4], ["y", 5]]
    assert data.ratings["valence"].tolist() == [4, 4, 5]
    assert data.raters["valence_n"].tolist() == [2, 1, 1]
    assert study("picture,valence|a,1|b,2|c,3").trials is None


def test_every_column_is_accounted_for(study):
    data = study(TRIALS, columns={"group": "topic"})
    read_as = dict(zip(data.reading["column"], data.reading["read_as"], strict=True))
    assert read_as == {
        "rater": "rater",
        "picture": "picture",
        "valence": "valence",
        "topic": "group",
        "rt": "response time",
    }
    assert data.group_labels.tolist() == ["dog", "dog", "cat"]
    assert data.groups.tolist() == [0, 0, 1]
    with pytest.raises(RatingsError, match="row 4 puts 'a' in a second group"):
        study(TRIALS, columns={"group": "rater"})


def test_pictures_without_a_group_stay_apart(study):
    data = study("picture,valence,topic|a,1,|b,2,|c,3,cat", columns={"group": "topic"})
    assert data.groups.nunique() == 3


def test_any_scale_is_read(study):
    data = study("picture,Eeriness (mean),eeriness SD,valence,age|a,2,1,1,3|b,3,1.5,2,4|c,7,1,3,5")
    assert data.ratings.to_dict("list") == {"valence": [1, 2, 3], "eeriness": [2, 3, 7]}
    assert data.raters["eeriness_sd"].tolist() == [1, 1.5, 1]
    assert data.valence_arousal.columns.tolist() == ["valence"]
    named = study("picture,DOM,Q7|a,1,20|b,2,30|c,3,70", columns={"eeriness": "Q7"})
    assert named.ratings.to_dict("list") == {"dominance": [1, 2, 3], "eeriness": [20, 30, 70]}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("picture,valence,vivid|a,1,20|b,2,30|c,3,70", "unlike"),
        ("picture,valence,vivid|a,1,2|b,2,|c,3,7", "some pictures have no value"),
        ("picture,valence,vivid|a,1,2|b,2,?|c,3,7", "not all of its cells"),
        ("picture,valence,vivid|a,1,very|b,2,not at all|c,3,very", "words"),
        (
            "rater,picture,valence,vivid|1,a,1,2|1,b,2,2|1,c,3,2|2,a,1,5|2,b,2,5",
            "same in all rows of a rater",
        ),
        ("picture,valence,arousal|a,1,|b,2,|c,3,", "empty"),
        ("rater,a_valence,b_valence,c_valence,vivid|1,1,2,3,4", "names no picture"),
    ],
)
def test_a_possible_rating_is_not_dropped_in_silence(study, text, reason):
    with pytest.warns(UserWarning, match=f"could be a rating, but .*{reason}"):
        data = study(text)
    assert data.ratings.to_dict("list") == {"valence": [1, 2, 3]}
    assert data.reading["read_as"].iloc[-1] == "not used"
    assert len(study(text, ignore=[data.reading["column"].iloc[-1]])) == 3


def test_reversed_scales(study):
    text = "picture,valence,arousal|a,1,2|b,4,3|c,9,5"
    assert study(text, scale=(9, 1)).ratings["valence"].tolist() == [9, 6, 1]
    data = study(text, scale={"valence": (1, 9), "arousal": (5, 1)})
    assert data.ratings.to_dict("list") == {"valence": [1, 4, 9], "arousal": [4, 3, 1]}
    assert data.ends == {"valence": (1, 9), "arousal": (1, 5)}
    assert study(text, "If it is a rating", scale=(5, 1)).ends == {"valence": (1, 9), "arousal": (1, 5)}


def test_answers_in_words(study):
    data = study("picture,valence|a,Bad|b,so-so|c,good", answers={"bad": -1, "so-so": 0, "good": 1})
    assert data.ratings["valence"].tolist() == [-1, 0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"arousal": "Erregung"}}, "no column 'Erregung'"),
        ({"columns": {"picture": "Bild"}}, "no column 'Bild'"),
        ({"columns": {"valence": "rt", "arousal": "rt"}}, "twice"),
        ({"scale": {"valance": (1, 9)}}, "valance"),
        ({"scale": (1, 5, 9)}, "two ends"),
        ({"where": {"topic": "cow"}}, "no row has"),
        ({"where": {"theme": "cow"}}, "no column 'theme'"),
    ],
)
def test_wrong_arguments(study, options, message):
    with pytest.raises(ValueError, match=message):
        study(TRIALS, **options)


def write(folder, **texts):
    folder.mkdir()
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text.replace("|", "\n"))
    return folder


def test_files_are_raters_where_nothing_else_is(study, tmp_path):
    folder = write(
        tmp_path / "f", ann="picture,valence|a,1|b,2|c,3", bob="valence;picture|5;c|4;b|3;a", cut="x,y|,1"
    )
    with pytest.warns(UserWarning, match="a file that rates no picture: 1"):
        data = study(folder)
    assert data.ratings["valence"].tolist() == [2, 3, 4]
    assert set(data.trials["rater"]) == {"ann.csv", "bob.csv"}
    assert data.left_out["file"].tolist() == ["cut.csv"]


def test_files_that_share_a_raters_name(study, tmp_path):
    text = "participant,picture,valence|1,a,{}|1,b,2|1,c,3"
    folder = write(tmp_path / "f", one=text.format(1), two=text.format(3))
    assert study(folder, "If they are different").raters["valence_n"].tolist() == [2, 2, 2]
    assert study(folder, "If it is one person").trials["rating"].tolist() == [2, 2, 3]


def test_norms_among_raters_files_are_not_one_more_rater(study, tmp_path):
    folder = write(tmp_path / "f", ann="rater,picture,valence|1,a,1|1,b,2|1,c,3", list="image,valence|a,7")
    assert study(folder, "If each file is one rater's").ratings["valence"].tolist() == [4, 2, 3]


def test_a_picture_that_is_left_out_takes_its_trials_along(study):
    with pytest.warns(UserWarning, match="no arousal rating: 1"):
        data = study("rater,picture,valence,arousal|1,a,1,2|1,b,3,")
    assert data.trials["picture"].tolist() == [data.paths[0]] * 2


def test_an_emotion_that_one_file_lacks_has_no_votes_there(study, tmp_path):
    folder = write(tmp_path / "f", one="picture,emotion|a,awe|b,awe", two="label,image|fear,c")
    assert study(folder).emotions.to_dict("list") == {"awe": [1, 1, 0], "fear": [0, 0, 1]}


@pytest.mark.parametrize(
    "text",
    [
        "picture,emotion,votes|a,awe,9|a,fear,NA|b,awe,1|b,fear,3|c,awe,2|c,fear,2",
        "picture,awe,fear|a,12|b,3,9|c,6,6",
    ],
)
def test_a_missing_count_is_not_zero(study, text):
    with pytest.warns(UserWarning, match="no emotion rating: 1"):
        assert study(text).emotions["awe"].tolist() == [0.25, 0.5]


def test_a_named_scale_is_never_bookkeeping(study):
    rows = "|".join(f"{name},valence,{i}|{name},brightness,{7 - i}" for i, name in enumerate("abc", 1))
    assert study("picture,scale,rating|" + rows).ratings["brightness"].tolist() == [6, 5, 4]


def test_a_file_per_scale(study, tmp_path):
    folder = write(tmp_path / "f", one="picture,valence|a,1|b,2|c,3", two="picture,arousal|c,5|a,7")
    with pytest.warns(UserWarning, match="no arousal rating: 1"):
        data = study(sorted(folder.iterdir()))
    assert data.ratings.to_dict("list") == {"valence": [1, 3], "arousal": [7, 5]}


def test_spss_labels_and_missing_values(study, tmp_path):
    table = pd.DataFrame({"Q1": [1.0, 3.0], "Q2": [4.0, 8.0], "Q3": [5.0, 7.0]})
    labels = [f"How did it feel? - {name}.jpg" for name in "abc"]
    pyreadstat.write_sav(table, tmp_path / "r.sav", column_labels=labels, missing_ranges={"Q2": [8.0]})
    assert study(tmp_path / "r.sav", "For valence").ratings["valence"].tolist() == [2, 4, 6]


def test_workbook_errors_and_formulas_stored_as_zero(study, tmp_path):
    book = openpyxl.Workbook()
    for row in [["picture", "valence"], ["a", 1], ["b", "#DIV/0!"], ["c", "=1+2"]]:
        book.active.append(row)
    book.save(tmp_path / "r.xlsx")
    with pytest.raises(RatingsError, match="row 3 has '#DIV/0!'"):
        study(tmp_path / "r.xlsx")
    with zipfile.ZipFile(tmp_path / "r.xlsx") as old, zipfile.ZipFile(tmp_path / "zero.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<v />", b"<v>0</v>").replace(b"<v></v>", b"<v>0</v>"))
    with pytest.raises(RatingsError, match="B4.*formula without a value"):
        study(tmp_path / "zero.xlsx", missing=["#DIV/0!"])


def test_subfolders_become_emotions_only_when_they_are(tmp_path, draw, cache):
    draw(tmp_path / "set", "awe/1.jpg", "fear/1.jpg", "thumbnails/1.jpg")
    with pytest.raises(RatingsError, match=r"(?s)\['thumbnails'\] are not known.*emotions=\['awe', 'fear'\]"):
        al.load_ratings(tmp_path / "set")
    with pytest.warns(UserWarning, match="not in an emotion's folder: 1"):
        data = al.load_ratings(tmp_path / "set", emotions=["awe", "fear"])
    assert data.emotions.to_dict("list") == {"awe": [1, 0], "fear": [0, 1]}


def test_folder_prefixes_and_raw_twins():
    matcher = Matcher(["/s/img/pos/a.jpg", "/s/img/pos/a.CR2", "/s/img/neg/a.jpg", "/s/cats/1.jpg"], "/s")
    found = matcher.match(["stim/pos/a", "stim/neg/a.jpg"])
    assert found == {"stim/pos/a": ["/s/img/pos/a.jpg"], "stim/neg/a.jpg": ["/s/img/neg/a.jpg"]}
    assert matcher.match(["dogs/1.jpg", "dogs/2.jpg"]) == {}


def test_oasis_trials_give_the_published_norms():
    file = data_home() / "oasis_trials" / "valence_arousal.csv"
    if not (file.exists() and (data_home() / "oasis").is_dir()):
        pytest.skip("OASIS's trials are not on this machine")
    published = al.load_dataset("oasis")
    data = al.load_ratings(file, data_home() / "oasis", scale=(1, 7))
    for table in ("ratings", "raters"):
        np.testing.assert_allclose(getattr(data, table).loc[published.paths], getattr(published, table))
    assert data.trials["rater"].nunique() == 822
