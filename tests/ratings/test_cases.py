"""Files modelled on real exports. Each gives the true means, or a question whose answer leads to them."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import affectlib as al

CASES = Path(__file__).parent / "cases"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# A file, the arguments to start with, a word from each question that it takes, and the means of a.jpg and b.jpg.
# The first answer is followed, and has to be right.
TRUTH = [
    ("rated_twice.csv", {}, ["same picture"], {"valence": [1, 7]}),
    ("two_sessions.csv", {}, ["row 2 and row 6"], {"valence": [1, 7]}),
    ("same_id_in_two_files", {}, ["s2.csv"], {"valence": [2, 6], "valence_n": [2, 2]}),
    ("practice_in_its_own_file", {}, ["practice"], {"valence": [1, 4]}),
    ("slider_moves.csv", {}, [], {"valence": [1, 7]}),
    (
        "jspsych_sliders_and_buttons.csv",
        {"columns": {"liking": "response"}},
        ["trial_type"],
        {"liking": [3, 6]},
    ),
    ("rater_called_id.csv", {}, ["'session'"], {"valence": [1, 7], "valence_n": [2, 2]}),
    ("rater_spelled_twice.csv", {}, [], {"valence": [2, 6], "valence_n": [2, 2]}),
    ("file_downloaded_twice", {}, ["p1 (1).csv"], {"valence": [2, 6]}),
    ("class_beside_answer.csv", {}, ["agree"], {"sadness": [1, 0.5], "happiness": [0, 0.5]}),
    ("norms_beside_answer.csv", {}, ["agree"], {"arousal": [2.5, 5.5]}),
    ("numbers_that_are_no_ratings.csv", {}, [], {"valence": [2, 6]}),
    (
        "two_samples_with_limits.csv",
        {"columns": {"valence": "val_mean_de"}},
        [],
        {"valence": [2.1, 6.2], "valence_sd": [1, 1.1], "valence_n": [40, 41]},
    ),
    ("bare_sd_and_n.csv", {}, [], {"valence": [2, 6], "valence_sd": [1.1, 1.3], "valence_n": [30, 32]}),
    ("raters_under_one_header.csv", {}, ["Valence Eve"], {"valence": [3, 5]}),
    ("lacks_one_scale.csv", {}, [], {"valence": [2, 6], "dominance": [4, np.nan]}),
    ("psychopy_slider_and_keys.csv", {}, ["slider.response"], {"rating": [1, 7]}),
    ("labels_run_backwards.csv", {}, ["Very Positive"], {"valence": [7, 1]}),
    ("labels_for_no_answer.csv", {}, ["cannot say"], {"valence": [1, 7]}),
    ("code_equals_a_count.csv", {"missing": [99]}, [], {"valence": [2, 6], "valence_n": [99, 101]}),
    ("thousands_in_times.csv", {}, ["thousands"], {"valence": [2, 6]}),
    ("formula_gives_empty_text.xlsx", {}, [], {"valence": [2, 6]}),
    ("files_in_a_subfolder", {}, [], {"valence": [2, 6]}),
    ("mturk_rejected.csv", {}, [], {"valence": [1, 3]}),
    ("qualtrics_numeric_status.csv", {}, [], {"valence": [1, 4]}),
    ("qualtrics_preview.xlsx", {}, [], {"valence": [2, 6]}),
    (
        "jspsych_buttons.csv",
        {"columns": {"valence": "response"}, "scale": (1, 9)},
        ["from 0"],
        {"valence": [3, 8]},
    ),
    ("jspsych_likert.csv", {}, ["from 0"], {"valence": [1, 7]}),
    ("jspsych_picture_in_row_before.csv", {}, ["names no picture"], {"valence": [1, 7]}),
    ("jspsych_two_images.csv", {}, ["sam.png"], {"valence": [1, 7]}),
    ("opensesame_counts.csv", {}, [], {"valence": [2, 6], "valence_n": [2, 2]}),
    ("psychopy_keys.csv", {}, [], {"valence": [1, 7]}),
]
LABELS = {"1 - Very Positive": 7, "7 - Very Negative": 1}


def as_saved(answer):
    """An answer's arguments as they come back from a settings file, with the user's numbers filled in."""
    text = json.dumps(answer.arguments, default=lambda dots: {...: "?"}[dots])
    arguments = json.loads(text.replace('["?", "?"]', "[-1000, 100000]").replace('"?"', "1"))
    if "answers" in arguments:
        arguments["answers"] = {label: LABELS.get(label) for label in arguments["answers"]}
    return arguments


@pytest.mark.parametrize("has_pictures", [False, True])
@pytest.mark.parametrize(("name", "arguments", "questions", "expected"), TRUTH)
def test_the_first_answers_give_the_true_means(
    tmp_path, draw, has_pictures, name, arguments, questions, expected
):
    draw(tmp_path, "a.jpg", "b.jpg", "sam.png")
    pictures = tmp_path if has_pictures else None
    for word in questions:
        with pytest.raises(al.RatingsError) as error:
            al.load_ratings(CASES / name, pictures, **arguments)
        assert word in error.value.question
        arguments = arguments | as_saved(error.value.answers[0])
    data = al.load_ratings(CASES / name, pictures, **arguments)
    assert [Path(path).name for path in data.paths] == ["a.jpg", "b.jpg"]
    assert data.has_pictures == has_pictures
    means = pd.concat([data.ratings, data.emotions], axis=1)
    assert set(means) == {name for name in expected if not name.endswith(("_sd", "_n"))}
    found = pd.concat([means, data.raters], axis=1)
    np.testing.assert_allclose(found[list(expected)].T, list(expected.values()))


def follow(source, arguments, asked=()):
    """Take every answer to every question."""
    try:
        return [al.load_ratings(source, False, **arguments)]
    except al.RatingsError as error:
        question, answers = str(error), error.answers
    assert question not in asked and len(asked) < 3, (arguments, question)
    ends = [follow(source, arguments | as_saved(answer), (*asked, question)) for answer in answers]
    return sum(ends, [])


@pytest.mark.parametrize("source", sorted(CASES.iterdir()), ids=lambda path: path.name)
def test_no_answer_leads_to_the_same_question_or_a_fourth(source):
    for data in follow(source, {}):
        assert len(data) and data.summary


def test_no_cell_is_shown_that_is_not_needed(tmp_path):
    with pytest.raises(al.RatingsError) as error:
        al.load_ratings(CASES / "personal_details.csv")
    assert "192.0.2.1" not in str(error.value)
    table = pd.DataFrame(
        {"rater": ["Ann Lee", "Bo Yu"], "mail": ["a@example.org", "b@example.org"], "zip": [9021, 77]}
    )
    with warnings.catch_warnings(record=True) as caught:
        data = al.load_ratings(table.assign(picture="a.jpg", valence=[1, 2]))
    shown = f"{data.reading.to_csv()}{data.left_out.to_csv()}{[warning.message for warning in caught]}"
    assert not any(cell in shown for cell in ["Ann", "example.org", "9021"])


def test_times_with_separators_of_thousands():
    data = al.load_ratings(CASES / "thousands_in_times.csv", thousands=True)
    assert data.trials["response_time"].tolist() == [2400, 3100, 850, 920]


def test_pictures_side_by_side_are_asked_about_without_a_folder():
    with pytest.raises(al.RatingsError, match="all name pictures"):
        al.load_ratings(
            pd.DataFrame({"left": ["a.jpg", "b.jpg"], "right": ["c.jpg", "d.jpg"], "valence": [1, 2]})
        )
