"""What `load_ratings` returns, and what its arguments do."""

import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import affectlib as al
from affectlib import RatingsError
from affectlib.files import data_home

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
TRIALS = (
    "rater,picture,valence,topic,rt|x,a,1,dog,500|x,a,3,dog,600|y,a,6,Dog,700|x,b,4,dog,800|y,c,5,cat,900"
)


def test_trials_have_a_row_per_rater_picture_and_scale(study):
    data = study(TRIALS, repeats="mean")
    trials = data.trials.sort_values(["picture", "rater"])
    assert trials.columns.tolist() == ["rater", "picture", "scale", "rating", "response_time"]
    assert trials["response_time"].tolist() == [550, 700, 800, 900]
    assert trials["picture"].tolist() == data.paths[[0, 0, 1, 2]].tolist()
    assert trials[["rater", "rating"]].to_numpy().tolist() == [["x", 2], ["y", 6], ["x", 4], ["y", 5]]
    assert data.ratings["valence"].tolist() == [4, 4, 5]
    assert data.raters["valence_n"].tolist() == [2, 1, 1]
    assert study("picture,valence|a,1|b,2|c,3").trials is None


def test_every_column_is_accounted_for(study):
    data = study(TRIALS, columns={"group": "topic"}, repeats="first")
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
        study(TRIALS, columns={"group": "rater"}, repeats="first")


def test_pictures_without_a_group_stay_apart(study):
    data = study("picture,valence,topic|a,1,|b,2,|c,3,cat", columns={"group": "topic"})
    assert data.groups.nunique() == 3


def test_a_scale_is_known_by_name_or_named(study):
    text = "picture,Eeriness (mean),eeriness SD,DOM,age|a,2,1,1,3|b,3,1.5,2,4|c,7,1,3,5"
    with pytest.warns(UserWarning, match=r"\['Eeriness \(mean\)'\] .* not used"):
        assert study(text).ratings.to_dict("list") == {"dominance": [1, 2, 3]}
    with pytest.warns(UserWarning, match=r"\['DOM'\] .* not used"):
        data = study(text, columns={"eeriness": "Eeriness (mean)"})
    assert data.ratings.to_dict("list") == {"eeriness": [2, 3, 7]}
    assert data.raters["eeriness_sd"].tolist() == [1, 1.5, 1]
    assert data.reading["read_as"].tolist() == ["picture", "eeriness", "eeriness SD", "not used", "not used"]
    assert list(study(text, ignore="Eeriness (mean)").ratings) == ["dominance"]


def test_reversed_scales(study):
    text = "picture,valence,arousal|a,1,2|b,4,3|c,9,5"
    assert study(text, scale=(9, 1)).ratings["valence"].tolist() == [9, 6, 1]
    data = study(text, scale={"valence": (1, 9), "arousal": (5, 1)})
    assert data.ratings.to_dict("list") == {"valence": [1, 4, 9], "arousal": [4, 3, 1]}
    assert data.ends == {"valence": (1, 9), "arousal": (1, 5)}
    data = study(text, "If it is a rating", true_ends=(9, 1), scale=(5, 1))
    assert data.ratings.to_dict("list") == {"valence": [9, 6, 1], "arousal": [4, 3, 1]}
    assert data.ends == {"valence": (1, 9), "arousal": (1, 5)}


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
    assert study(folder, "If each file has other").raters["valence_n"].tolist() == [2, 2, 2]
    assert study(folder, "To use their mean").trials["rating"].tolist() == [2, 2, 3]


def test_norms_among_raters_files_are_not_one_more_rater(study, tmp_path):
    folder = write(tmp_path / "f", ann="rater,picture,valence|1,a,1|1,b,2|1,c,3", list="picture,valence|a,7")
    assert study(folder, "If each is one rater's").ratings["valence"].tolist() == [4, 2, 3]


def test_a_picture_that_lacks_one_scale_keeps_its_others(study):
    data = study("rater,picture,valence,arousal|1,a,1,2|1,b,3,|1,c,,4")
    np.testing.assert_array_equal(data.ratings, [[1, 2], [3, np.nan], [np.nan, 4]])
    assert len(data.trials) == 4


def test_an_emotion_that_one_file_lacks_has_no_votes_there(study, tmp_path):
    folder = write(tmp_path / "f", one="picture,emotion|a,awe|b,awe", two="label,image|fear,c")
    assert study(folder, "If all hold").emotions.to_dict("list") == {"awe": [1, 1, 0], "fear": [0, 0, 1]}


@pytest.mark.parametrize(
    "text",
    [
        "picture,emotion,votes|a,awe,9|a,fear,NA|b,awe,1|b,fear,3|c,awe,2|c,fear,2",
        "picture,awe,fear|a,12|b,3,9|c,6,6",
    ],
)
def test_a_missing_count_is_not_zero(study, text):
    with pytest.warns(UserWarning, match="no emotion rating"):
        assert study(text).emotions["awe"].tolist() == [0.25, 0.5]


def test_a_named_scale_is_never_bookkeeping(study):
    rows = "|".join(f"{name},valence,{i}|{name},brightness,{7 - i}" for i, name in enumerate("abc", 1))
    assert study("picture,scale,rating|" + rows).ratings["brightness"].tolist() == [6, 5, 4]


def test_a_file_per_scale(study, tmp_path):
    folder = write(tmp_path / "f", one="picture,valence|a,1|b,2|c,3", two="picture,arousal|c,5|a,7")
    data = study(sorted(folder.iterdir()))
    np.testing.assert_array_equal(data.ratings, [[1, 7], [2, np.nan], [3, 5]])


def test_spss_labels_and_missing_values(study, tmp_path):
    table = pd.DataFrame({"Q1": [1.0, 3.0], "Q2": [4.0, 8.0], "Q3": [5.0, 7.0]})
    labels = [f"How did it feel? - {name}.jpg" for name in "abc"]
    pyreadstat.write_sav(table, tmp_path / "r.sav", column_labels=labels, missing_ranges={"Q2": [8.0]})
    assert study(tmp_path / "r.sav", "For").ratings["how_did_it_feel"].tolist() == [2, 4, 6]


def test_workbook_errors_and_formulas_stored_as_zero(study, tmp_path):
    book = openpyxl.Workbook()
    for row in [["picture", "valence"], ["a", 1], ["b", "#DIV/0!"], ["c", "=1+2"]]:
        book.active.append(row)
    book.save(tmp_path / "r.xlsx")
    with pytest.raises(RatingsError, match="B4 has a formula"):
        study(tmp_path / "r.xlsx")
    with zipfile.ZipFile(tmp_path / "r.xlsx") as old, zipfile.ZipFile(tmp_path / "zero.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<v />", b"<v>0</v>").replace(b"<v></v>", b"<v>0</v>"))
    with pytest.raises(RatingsError, match="B4 has a formula without a value"):
        study(tmp_path / "zero.xlsx", missing=["#DIV/0!"])


def test_subfolders_become_emotions_only_when_they_are(tmp_path, draw, cache):
    draw(tmp_path / "set", "awe/1.jpg", "fear/1.jpg", "thumbnails/1.jpg")
    with pytest.raises(RatingsError, match=r"(?s)\['thumbnails'\] are not known.*emotions=\['awe', 'fear'\]"):
        al.load_ratings(tmp_path / "set")
    with pytest.warns(UserWarning, match="not in an emotion's folder: 1"):
        data = al.load_ratings(tmp_path / "set", emotions=["awe", "fear"])
    assert data.emotions.to_dict("list") == {"awe": [1, 0], "fear": [0, 1]}


def test_a_name_and_a_file_have_to_end_alike(tmp_path, draw):
    paths = draw(tmp_path, "pos/a.jpg", "pos/a.CR2", "pos/b.jpg", "1300.jpg")
    names = ["stim/pos/a", "neg/b.jpg", "1.3000000e+03"]
    with pytest.warns(UserWarning, match="no picture of this name: 1"):
        data = al.load_ratings(pd.DataFrame({"picture": names, "valence": [1, 2, 3]}), tmp_path)
    assert data.ratings["valence"].to_dict() == {paths[0]: 1, paths[3]: 3}
    with pytest.raises(RatingsError, match="none of its names"):
        al.load_ratings(pd.DataFrame({"picture": ["neg/a.jpg"], "valence": [1]}), tmp_path)


def test_oasis_trials_give_the_published_norms():
    file = data_home() / "oasis_trials" / "valence_arousal.csv"
    if not (file.exists() and (data_home() / "oasis").is_dir()):
        pytest.skip("OASIS's trials are not on this machine")
    published = al.load_dataset("oasis")
    data = al.load_ratings(file, data_home() / "oasis", scale=(1, 7))
    for table in ("ratings", "raters"):
        np.testing.assert_allclose(getattr(data, table).loc[published.paths], getattr(published, table))
    assert data.trials["rater"].nunique() == 822


def test_a_data_frame_needs_no_pictures():
    table = pd.DataFrame(
        {"valence": [1.5, np.nan, 7], "category": list("xyx")}, pd.Index([7, 8, 9], name="image")
    )
    with pytest.warns(UserWarning, match="no rating: 1"):
        data = al.load_ratings(table, columns={"group": "category"})
    assert data.left_out["item"].tolist() == ["", "8"]
    assert data.ratings["valence"].to_dict() == {"7": 1.5, "9": 7}
    assert not data.has_pictures and data.groups.tolist() == [0, 0]
    assert data.summary == "2 ratings of 2 pictures (lowest 1.5, highest 7); 1 row not used"


def test_pictures_beside_the_ratings_are_taken_only_if_they_are_the_rated_ones(tmp_path, draw):
    (tmp_path / "r.csv").write_text("picture,valence\na.jpg,1")
    draw(tmp_path, "plot.png")
    assert al.load_ratings(tmp_path / "r.csv").paths.tolist() == ["a.jpg"]
    (tmp_path / "plot.png").rename(tmp_path / "a.jpg")
    assert al.load_ratings(tmp_path / "r.csv").paths.tolist() == [str(tmp_path / "a.jpg")]
    assert al.load_ratings(tmp_path / "r.csv", False).paths.tolist() == ["a.jpg"]


def test_categories(study):
    text = "rater,picture,valence,{}|1,a,1,Dog|1,b,2,None|1,c,3,dog|2,a,2,"
    assert study(text.format("Category")).categories.tolist() == ["Dog", "None", "Dog"]
    assert study(text.format("kind")).categories is None
    data = study(text.format("kind"), columns={"category": "kind"})
    assert data.subset(data.paths[1:]).categories.tolist() == ["None", "Dog"]
    assert data.groups.nunique() == 3
    of_raters = "rater,picture,valence,category|1,a,1,old|1,b,2,old|1,c,2,old|2,a,2,young"
    assert study(of_raters).categories is None
    with pytest.raises(RatingsError, match="second category"):
        study(of_raters, columns={"category": "category"})


def test_what_was_decided_stays_with_the_data(study):
    text = "rater,picture,valence,part|1,a,bad,x|1,a,3,x|1,b,9,x|2,b,2,x|1,c,4,x|2,c,1,y"
    data = study(text, where={"part": "x"}, answers={"bad": 1}, missing=[9], repeats="mean", scale=(5, 1))
    assert data.ratings["valence"].tolist() == [4, 4, 2]
    assert data.decisions == {
        "where": "Only rows with 'x' in the column 'part' were used.",
        "missing": "Answers of '9' were treated as missing.",
        "answers": "Answers were scored as numbers: 'bad' as 1.",
        "scale": "The valence ratings were reversed, so that higher numbers mean more.",
        "repeats": "Repeated ratings were averaged (1 beyond the first).",
    }
    assert data.summary == "3 ratings of 3 pictures by 2 raters (lowest 2, highest 4); 2 rows not used"
    assert data.left_out["row"].tolist() == [3, 4, 7]


def test_plain_numbers_do_not_stay_beside_renumbered_labels(study):
    with pytest.raises(RatingsError) as error:
        study("picture,valence|a,1 - good|b,2|c,7 - bad", answers={"1 - good": 7, "7 - bad": 1})
    assert error.value.answers[0].arguments == {"answers": {"1 - good": 7, "7 - bad": 1, "2": ...}}


def test_raters_called_max_and_min(study):
    data = study("rater,a.jpg - valence,b.jpg - valence,c.jpg - valence|Max,1,3,5|Min,3,5,7")
    assert data.ratings["valence"].tolist() == [2, 4, 6]


def test_a_trace_of_the_gaze_beside_the_ratings(study):
    trace = "[" + "[512.5, 384.5], " * 12_500 + "]"
    data = study(f'picture,gaze,valence|a,"{trace}",2|b,"{trace}",4|c,,6')
    assert data.ratings["valence"].tolist() == [2, 4, 6]


def test_names_in_shift_jis(tmp_path, draw):
    paths = draw(tmp_path / "pictures", "犬.jpg", "猫.jpg")
    (tmp_path / "r.csv").write_text("picture,valence\n犬.jpg,2\n猫.jpg,6", "shift_jis")
    with pytest.raises(RatingsError, match="encoding="):
        al.load_ratings(tmp_path / "r.csv", tmp_path / "pictures")
    assert (
        al.load_ratings(tmp_path / "r.csv", tmp_path / "pictures", encoding="shift_jis").paths.tolist()
        == paths
    )


@pytest.mark.parametrize("stated", [["_sd", "_n"], []])
@pytest.mark.parametrize("names", [["valence", "My Score 2"], ["fear", "anger"], ["pleasure", "brightness"]])
def test_our_norms_and_scores_read_back(tmp_path, names, stated):
    paths = pd.Index(["a.jpg", "b.jpg", "c.jpg"], name="path")
    ratings = pd.DataFrame([[2.5, 3], [4, 5.5], [6, np.nan]], paths, names)
    raters = pd.DataFrame({name + end: [2.0, 3, 4] for name in names for end in stated}, paths)
    emotions = pd.DataFrame({"nostalgia": [0.25, 1, 0], "awe": [0.75, 0, 1]}, paths)
    data = al.Dataset(
        "ours", paths, pd.Series(range(3), paths), emotions, ratings, (1, 7), raters.assign(votes=4)
    )
    al.write_table(data.norms, tmp_path / "norms.csv")
    back = al.load_ratings(tmp_path / "norms.csv")
    assert back.ratings.equals(ratings) and back.emotions.equals(emotions)
    assert not stated or back.raters.iloc[:2, :4].astype(float).equals(raters.iloc[:2])

    scores = ratings.join([(ratings - 1).add_suffix("_low"), (ratings + 1).add_suffix("_high")])
    scores = scores.assign(unfamiliar=False, **{f"{name}_reasons": "very dark" for name in names}, error="")
    al.write_table(scores, tmp_path / "scores.csv")
    assert al.load_ratings(tmp_path / "scores.csv").ratings.equals(ratings)


def test_reading_loads_no_torch():
    code = "import sys, pandas, affectlib; affectlib.load_ratings(pandas.DataFrame({'image': ['a'], 'valence': 1}))"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
