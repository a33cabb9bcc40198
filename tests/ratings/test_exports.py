"""What experiments' files hold beside the ratings: practice, flags, footers, conditions and value labels."""

import pandas as pd
import pyreadstat
import pytest

from affectlib import RatingsError, load_ratings

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.filterwarnings("ignore:Left out")]


def valence(data):
    return data.ratings["valence"].sort_index().tolist()


@pytest.mark.parametrize(
    ("headers", "main", "apart"),
    [
        ("trials.thisN,practice.thisN", "{row},", ",0"),
        ("trials.thisN,trials_2.thisN", ",{row}", "0,"),
        ("is_practice", "0", "1"),
        ("exclude", "", "x"),
        ("attention_passed", "TRUE", "FALSE"),
        ("phase", "main", "Practice"),
    ],
)
def test_rows_that_a_column_sets_apart_are_not_averaged_in_unasked(study, headers, main, apart):
    rows = [f"1,{cells},{main.format(row=row)}" for row, cells in enumerate(["a,2", "b,4", "c,6"])]
    text = "|".join([f"participant,image,valence,{headers}", f"2,a,7,{apart}", *rows])
    assert valence(study(text, "To leave them out")) == [2, 4, 6]
    assert valence(study(text, "To keep them")) == [4.5, 4, 6]


def test_practice_with_its_own_pictures_needs_no_question(study):
    text = "rater,image,valence,phase|1,x,7,practice|1,a,2,main|1,b,4,main|2,a,4,main|1,c,6,main"
    assert valence(study(text)) == [3, 4, 6]


def test_a_flag_beside_a_column_per_picture_is_asked_about(study):
    text = "rater,exclude,a.jpg - valence,b.jpg - valence,c.jpg - valence|1,0,1,3,5|2,0,3,5,7|3,1,7,7,7"
    assert valence(study(text, "To leave them out")) == [2, 4, 6]


@pytest.mark.parametrize("header", ["time", "Block", "session_nr"])
def test_numbered_occasions_are_not_averaged_unasked(study, header):
    text = f"rater,image,valence,{header}|1,a,2,1.0|1,b,4,1.0|1,c,6,1.0|1,a,4,2.0|1,b,6,2.0|1,c,7,2.0"
    assert valence(study(text, "To use their mean")) == [3, 5, 6.5]
    assert valence(study(text, where={header: 2})) == [4, 6, 7]


@pytest.mark.parametrize("names", [("Mittelwert", "Streuung"), ("M", "SD")])
def test_a_footer_of_statistics_is_no_rater(study, names):
    raters = "rater,a.jpg - valence,b.jpg - valence,c.jpg - valence|1,1,3,5|2,2,5,7|3,2,4,7"
    with pytest.raises(RatingsError, match="row 5 .* holds means"):
        study(f"{raters}|{names[0]},1.7,4,6.3|{names[1]},0.6,1,1.2")


def test_a_rater_who_happens_to_give_the_whole_means_is_kept(study):
    data = study("rater,a.jpg - valence,b.jpg - valence,c.jpg - valence|1,1,3,5|2,3,5,7|3,2,4,6")
    assert data.raters["valence_n"].tolist() == [3, 3, 3]


@pytest.mark.parametrize("question", ["How vivid is this picture?", "Please rate the vividness"])
def test_a_question_is_not_taken_for_bookkeeping(study, question):
    data = study(f"picture,{question}|a,5|b,3|c,4", "For")
    assert data.ratings.sort_index().iloc[:, 0].tolist() == [5, 3, 4]


def test_a_table_on_its_side_keeps_its_scales_apart(study):
    data = study(",a.jpg,b.jpg,c.jpg|valence,2,4,6|arousal,7,5,3")
    assert data.ratings.sort_index().to_dict("list") == {"valence": [2, 4, 6], "arousal": [7, 5, 3]}


def test_the_number_of_a_rater_is_no_scale(study):
    data = study("persona,picture,valence|1,a,1|1,b,3|1,c,5|2,a,3|2,b,5|2,c,7", "If 'persona' names")
    assert list(data.ratings) == ["valence"]


def test_of_two_columns_for_raters_the_one_that_tells_them_apart_is_taken(study):
    data = study("Participant Public ID,Participant Private ID,image,valence|BLIND,1,a,1|BLIND,2,a,3")
    assert data.trials["rater"].tolist() == ["1", "2"]


def test_keys_and_accuracy_are_passed_over_in_silence(study):
    data = study("image,valence,Valence.ACC,key_resp.keys,slider_start|,,,space,|a,2,0,,4|b,4,0,,4|c,6,0,,4")
    assert valence(data) == [2, 4, 6]


def test_a_condition_under_the_name_of_a_scale_is_no_rating(study):
    data = study("image,valence,valence_slider.response|a,neg,2|b,neu,4|c,pos,6")
    assert valence(data) == [2, 4, 6]


def test_sliders_under_the_names_of_emotions_are_not_votes_unasked(study):
    data = study("picture,awe,fear|a,90,80|b,9,8|c,40,35", "If each emotion")
    assert data.ratings["awe"].sort_index().tolist() == [90, 9, 40]


def test_value_labels_name_pictures_and_emotions(study, tmp_path):
    table = pd.DataFrame({"picture": [1, 2, 3], "emotion": [1, 1, 2], "valence": [1, 2, 3]})
    labels = {
        "picture": {1: "3.jpg", 2: "1.jpg", 3: "2.jpg"},
        "emotion": {1: "fear", 2: "awe"},
        "valence": {1: "sad", 2: "neutral", 3: "happy"},
    }
    pyreadstat.write_sav(table, str(tmp_path / "r.sav"), variable_value_labels=labels)
    with pytest.raises(RatingsError, match="'happy': ..., 'neutral': ..., 'sad': ..."):
        study(tmp_path / "r.sav", pictures="123")
    data = study(tmp_path / "r.sav", pictures="123", answers={"sad": 1, "neutral": 2, "happy": 3})
    assert valence(data) == [2, 3, 1]
    assert data.emotions["awe"].sort_index().tolist() == [0, 1, 0]


def test_a_code_that_is_labeled_as_no_answer_is_not_averaged_in(study, tmp_path):
    table = pd.DataFrame({"rater": [1, 2, 3], "picture": "a", "valence": [3, 5, 0]})
    labels = {"valence": {0: "Don't know", 1: "unpleasant"}}
    pyreadstat.write_sav(table, str(tmp_path / "r.sav"), variable_value_labels=labels)
    with pytest.raises(RatingsError, match="row 4"):
        study(tmp_path / "r.sav")
    assert valence(study(tmp_path / "r.sav", "If they stand for no")) == [4]


def test_numbers_that_cannot_be_read_are_no_condition(study):
    with pytest.raises(RatingsError, match="row 2 .* where a number of the scale belongs"):
        study("image,valence,arousal|a,2.1 (0.9),3|b,4.0 (1.1),4")


@pytest.mark.parametrize(
    ("text", "options", "times"),
    [
        ("rater,image,valence,RT (ms)|1,a,2,500|2,a,4,timeout|3,a,4,0|4,a,4,7", {}, [500, None, None, 7]),
        ("rater,image,scale,rating,Reaction Time|1,a,valence,2,5|1,a,arousal,4,6", {}, [5, 6]),
        ("rater,image,aro_rt,val_rt,valence,arousal|1,a,6,5,2,4|2,a,8,7,2,4", {}, [5, 7, 6, 8]),
        (
            "rater,image,s.response,s.rt,key.rt|1,a,2,5,9|2,a,3,6,9",
            {"columns": {"awe": "s.response"}},
            [5, 6],
        ),
        ("rater,image,valence,arousal,valence_rt|1,a,2,4,5|2,a,2,4,6", {}, [5, 6, None, None]),
        ("rater,image,valence,ms|1,a,2,500|2,a,4,600", {"columns": {"response_time": "ms"}}, [500, 600]),
    ],
)
def test_response_times_go_with_their_scale(study, text, options, times):
    data = study(text, **options)
    assert data.trials["response_time"].fillna(-1).tolist() == [time or -1 for time in times]
    assert data.reading["read_as"].str.endswith("response time").any()


def test_of_two_times_that_name_no_scale_neither_is_guessed(study):
    assert "response_time" not in study("rater,image,valence,rt1,rt2|1,a,2,5,6|2,a,3,5,6").trials


def test_a_pattern_does_not_fit_the_inside_of_a_word():
    table = pd.DataFrame({"ID": [471, 340], "Income": [2, 1], "I1": [4, 5], "I2": [1, 3]})
    assert load_ratings(table, columns={"valence": "I*"}).ratings["valence"].to_dict() == {"1": 4.5, "2": 2}


def test_the_buttons_of_instructions_rate_no_picture(study):
    text = "stimulus,valence|<p>Welcome</p>,0|<p>Ready?</p>,0|a.jpg,2|b.jpg,4|c.jpg,6|<p>Thanks</p>,0"
    assert valence(study(text)) == [2, 4, 6]


def test_questions_about_each_picture_become_scales_in_one_round():
    headers = [f"How {word}? - {name}" for word in ("pleasant", "vivid") for name in ("Dog 1", "Cat 2")]
    table = pd.DataFrame([[1, 2, 3, 4], [2, 3, 4, 5]], columns=headers)
    with pytest.raises(RatingsError) as error:
        load_ratings(table)
    (answer,) = error.value.answers
    ratings = load_ratings(table, **answer.arguments).ratings
    assert ratings.to_dict("list") == {"how_pleasant": [1.5, 2.5], "how_vivid": [3.5, 4.5]}


def test_one_stray_word_is_no_reason_to_offer_to_ignore_its_column():
    with pytest.raises(RatingsError) as error:
        load_ratings(pd.DataFrame({"picture": list("abc"), "awe": [1, "about 2", 0], "fear": [3, 2, 4]}))
    assert [list(answer.arguments) for answer in error.value.answers] == [["answers"]]


def test_the_drawing_of_a_scale_is_not_the_rated_picture(study):
    assert valence(study("picture,legend,valence|a,sam.png,2|b,sam.png,4|c,sam.png,6")) == [2, 4, 6]
