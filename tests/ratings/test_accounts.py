"""No file, rater or argument is passed over in silence, and no two programs' files are read by one's rules."""

import json
from pathlib import Path

import pandas as pd
import pytest

import affectlib as al

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.filterwarnings("ignore:Left out")]

JSPSYCH = """subject,trial_type,task,stimulus,response
1,image-button-response,valence,img/a.jpg,0
1,image-button-response,valence,img/b.jpg,6
"""
GORILLA = """Participant Private ID,Participant Status,Screen,Response,image
1,complete,valence,3,a.jpg
1,complete,valence,9,b.jpg
2,rejected,valence,5,a.jpg
2,rejected,valence,5,b.jpg
"""
PLAIN = pd.DataFrame({"rater": [1, 1, 2, 2], "picture": ["a.jpg", "b.jpg"] * 2, "valence": [1, 6, 3, 8]})


@pytest.fixture(autouse=True)
def exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("js.csv").write_text(JSPSYCH)
    Path("gorilla.csv").write_text(GORILLA)


def question(*arguments, **options):
    with pytest.raises(al.RatingsError) as error:
        al.load_ratings(*arguments, **options)
    return error.value


def test_two_programs_are_pooled_by_the_recipe_in_the_refusal(tmp_path, draw, cache):
    draw(tmp_path / "pictures", "a.jpg", "b.jpg")
    refusal = question(["js.csv", "gorilla.csv"], "pictures", first_button=1, where={"Screen": "valence"})
    assert "jsPsych (js.csv) and Gorilla (gorilla.csv)" in refusal.question
    recipe = "\n".join(map(str.strip, refusal.question.splitlines()[1:]))
    for file, answers in {"js.csv": "PICTURES, first_button=1", "gorilla.csv": "PICTURES"}.items():
        names = {
            "ONE_PROGRAMS_FILES": file,
            "PICTURES": "pictures",
            "NEW_FILE": f"new_{file}",
        }
        exec(recipe.replace("PICTURES", answers), names)
    saved = ["new_js.csv", "new_gorilla.csv"]
    other_people = question(saved, "pictures").answers[0]  # as both have a rater 1
    assert al.load_ratings(saved, "pictures", **other_people.arguments).ratings["valence"].tolist() == [2, 8]


def test_files_and_raters_of_which_nothing_is_used_are_in_the_summary():
    both = ["js.csv", "gorilla.csv"]
    data = al.load_ratings(both, **question(both).answers[1].arguments)
    assert data.summary.endswith("2 rows not used; nothing used from 1 rater and 1 file")
    PLAIN.assign(phase="main").to_csv("a.csv", index=False)
    PLAIN.assign(rater=PLAIN["rater"] + 2).to_csv("b.csv", index=False)
    data = al.load_ratings(["a.csv", "b.csv"], where={"phase": "main"})
    assert data.summary.endswith("4 rows not used; nothing used from 2 raters and 1 file")


def test_each_file_may_name_its_scales_in_another_column():
    Path("older.csv").write_text(
        GORILLA.replace("Screen", "Screen Name")
        .replace("1,complete,valence,3", "3,complete,valence,5")
        .replace("1,complete", "3,complete")
    )
    pd.read_csv("gorilla.csv").assign(**{"Component Name": "Slider"}).to_csv("gorilla.csv", index=False)
    data = al.load_ratings(["gorilla.csv", "older.csv"])
    assert data.ratings.to_dict("list") == {"valence": [4, 9]}


def test_rejections_are_counted_in_people():
    assert (
        "all answers of 1 participant, which Gorilla" in al.load_ratings("gorilla.csv").decisions["platform"]
    )
    work = PLAIN.rename(columns={"rater": "WorkerId"}).assign(
        AssignmentStatus=["Approved"] + ["Rejected"] * 3
    )
    sentence = al.load_ratings(work).decisions["platform"]
    assert "all answers of 1 participant and some answers of 1 participant" in sentence


@pytest.mark.parametrize(
    "idle",
    [
        {"ignore": ["pilot.csv"]},
        {"missing": [99]},
        {"answers": {"good": 2}},
        {"sheet": ["Study 2"]},
        {"repeats": "mean"},
        {"copies": "drop"},
        {"thousands": True},
        {"picture_above": True},
        {"encoding": "shift_jis"},
        {"columns": {"votes": "age"}},
    ],
    ids=lambda idle: next(iter(idle)),
)
def test_an_argument_without_effect_is_named(idle):
    with pytest.warns(UserWarning, match="Without effect") as caught:
        al.load_ratings(PLAIN.assign(age=30), **idle)
    [(name, value)] = idle.items()
    assert f": {name}={value!r}." in str(caught[0].message)


def test_first_button_has_an_effect_or_is_refused():
    assert question(PLAIN, first_button=1).answers[0].arguments == {"first_button": None}
    from_zero = PLAIN.assign(valence=PLAIN["valence"] - 1)
    first = question(from_zero, scale=(1.0, 9.0)).answers[0]
    assert al.load_ratings(from_zero, scale=(1, 9), **first.arguments).ratings["valence"].tolist() == [2, 7]
    assert ".0" not in str(question(from_zero, scale=(1.0, 9.0)))


def test_jspsychs_json_is_read_like_its_csv():
    trials = pd.read_csv("js.csv").to_dict("records")
    survey = {
        "subject": 1,
        "trial_type": "survey-text",
        "response": {"name": "x"},
        "view_history": [],
        "rt": None,
    }
    Path("saved").mkdir()
    Path("saved/1.json").write_text(json.dumps([survey, *trials], indent=1))
    Path("saved/answers.json").write_text('{"first_button": 1}')
    for place in ("saved", "saved/1.json"):
        assert al.load_ratings(place, first_button=1).ratings["valence"].tolist() == [1, 7]
    Path("saved/1.json").write_text(json.dumps(trials)[:-5])
    assert "not valid JSON" in question("saved").question


@pytest.mark.parametrize(("index", "across"), [("picture", "rater"), ("rater", "picture")])
def test_a_pivot_table_is_turned_back(index, across):
    trials = PLAIN.assign(arousal=[2, 3, 4, None])
    long = trials.melt(["rater", "picture"], var_name="scale", value_name="rating")
    wide = trials.pivot(index=index, columns=across)
    for table in (
        wide,
        wide.swaplevel(axis=1),
        long.pivot(index=index, columns=[across, "scale"], values="rating"),
    ):
        table.to_csv("pivot.csv")
        for source in (table, "pivot.csv"):
            data = al.load_ratings(source)
            assert data.ratings.to_dict("list") == {"valence": [2, 7], "arousal": [3, 3]}
            assert data.trials["rater"].nunique() == 2


THREE_KINDS = """subject,trial_type,task,stimulus,response
1,image-button-response,valence,a.jpg,0
1,image-slider-response,arousal,a.jpg,60
1,survey-likert,liking,a.jpg,"{""liking"":4}"
2,image-button-response,valence,a.jpg,2
2,image-slider-response,arousal,a.jpg,80
2,survey-likert,liking,a.jpg,"{""liking"":6}"
"""
THREE_ENDS = {"valence": (-4, 4), "arousal": (0, 100), "liking": (1, 7)}


@pytest.mark.parametrize("first_button", [None, -4, 1, {"valence": -4}])
def test_each_scales_buttons_start_at_its_own_end(first_button):
    Path("js.csv").write_text(THREE_KINDS)
    answer = question("js.csv", scale=THREE_ENDS, first_button=first_button).answers[0]
    data = al.load_ratings("js.csv", scale=THREE_ENDS, **answer.arguments)
    assert data.ratings.iloc[0].to_dict() == {"valence": -3, "arousal": 70, "liking": 6}


def test_no_answer_takes_the_ratings_range_for_the_scales_ends():
    Path("js.csv").write_text(THREE_KINDS)
    answers = question("js.csv", scale=(1, 9), first_button=1).answers
    [ends] = [answer.arguments["scale"] for answer in answers if "scale" in answer.arguments]
    assert ends == {"valence": (1, 9), "liking": (1, 9), "arousal": (..., ...)}
    [answer] = question(PLAIN.rename(columns={"valence": "valence (1=pleasant 9=unpleasant)"})).answers
    assert answer.arguments == {"scale": {"valence": (..., ...)}}


def test_a_named_scale_without_ratings_is_told():
    Path("js.csv").write_text(THREE_KINDS)
    columns = {"valence": "response", "liking": "response.liking"}
    with pytest.warns(UserWarning, match="Without effect.*'liking'"):
        al.load_ratings("js.csv", columns=columns, where={"task": "valence"}, first_button=1)


def test_a_pivot_tables_margins_are_no_rater_or_picture():
    table = PLAIN.pivot_table(["valence"], "picture", "rater", margins=True)
    for part in (
        table,
        table.drop("All"),
        table.iloc[:, :-1].rename(index=lambda name: name[:3].strip(".j")),
    ):
        part.to_csv("pivot.csv")
        assert "holds means" in question("pivot.csv", picture_above=False).question
