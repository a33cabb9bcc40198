"""Ordinary accidents, each of which must end in the true means or in a question."""

import pandas as pd
import pytest

import affectlib as al

TRUE = {"a.jpg": 2, "b.jpg": 6}


def write(folder, **files):
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_text(text.replace("|", "\n"))
    return folder


def settled(source, **options):
    """Take the first answer to each of up to three questions."""
    for _ in range(3):
        try:
            return al.load_ratings(source, False, **options)
        except al.RatingsError as error:
            options |= error.answers[0].arguments
    return al.load_ratings(source, False, **options)


def survey(folder, labels):
    names = ",".join(f"{loop}_Q1" for loop in range(1, len(labels) + 1))
    ratings = [",".join(str(2 * loop + shift) for loop in range(1, len(labels) + 1)) for shift in (-1, 1)]
    rows = f"ResponseId,{names}|Response ID,{','.join(labels)}|R_1,{ratings[0]}|R_2,{ratings[1]}"
    return write(folder, r_csv=rows)


def test_a_file_for_each_scale(tmp_path):
    header = "rater,image,rating|"
    write(tmp_path, valence_csv=header + "1,a.jpg,2|1,b.jpg,6", arousal_csv=header + "2,a.jpg,5|2,b.jpg,3")
    assert settled(tmp_path).ratings.to_dict() == {"valence": TRUE, "arousal": {"a.jpg": 5, "b.jpg": 3}}


def test_conditions_that_share_pictures_are_not_pooled_unasked(tmp_path):
    write(tmp_path, r_csv="rater,image,condition,rating|1,a.jpg,V,2|1,b.jpg,V,6|2,a.jpg,A,5|2,b.jpg,A,3")
    with pytest.raises(al.RatingsError, match="'condition'"):
        al.load_ratings(tmp_path, columns={"liking": "rating"})


@pytest.mark.parametrize(
    "labels",
    [
        ["Valence: how pleasant?"] * 3,
        [f"https://x.example/Graphic.php?IM={name} - Valence: how pleasant?" for name in "abc"],
        ["a.jpg - Valence: nice?", "b.jpg - Valence: how pleasant?", "c.jpg - Valence: how pleasant?"],
    ],
    ids=["no names", "names in a query", "one reworded"],
)
def test_each_loop_of_a_survey_is_a_picture(tmp_path, labels):
    assert settled(survey(tmp_path, labels)).ratings.valence.tolist() == [2, 4, 6]


def test_files_may_call_the_rater_differently(tmp_path):
    write(tmp_path, x_csv="participant,image,valence|1,a.jpg,1|1,b.jpg,5")
    write(tmp_path, y_csv="subject,image,valence|2,a.jpg,3|2,b.jpg,7")
    data = al.load_ratings(tmp_path)
    assert data.ratings.valence.to_dict() == TRUE and set(data.trials.rater) == {"1", "2"}


def test_two_rated_pictures_in_a_row_get_no_answer_that_mixes_them():
    table = pd.DataFrame(
        {"image_1": ["a.jpg", "b.jpg"], "image_2": ["c.jpg", "d.jpg"], "valence_1": 1, "valence_2": 9}
    )
    with pytest.raises(al.RatingsError, match="Reshape") as error:
        al.load_ratings(table)
    assert error.value.answers == []


def test_a_text_file_in_the_folder_is_listed(tmp_path):
    write(tmp_path, x_csv="image,valence|a.jpg,2|b.jpg,6", y_txt="image,valence|c.jpg,1")
    with pytest.warns(match="a .txt file"):
        assert al.load_ratings(tmp_path).left_out.file.tolist() == ["y.txt"]


def test_a_failed_check_is_asked_about(tmp_path):
    rows = "1,a.jpg,1,passed|1,b.jpg,5,passed|2,a.jpg,3,passed|2,b.jpg,7,passed|3,a.jpg,9,failed"
    write(tmp_path, r_csv="rater,image,valence,attention_check|" + rows)
    assert settled(tmp_path).ratings.valence.to_dict() == TRUE


@pytest.mark.parametrize("raters", [{}, {"rater": [1, 1, 1, 1, 1, 1]}])
def test_a_question_shows_nobodys_address(raters):
    addresses = ["ann@x.example"] * 3 + ["bob@x.example"] * 3
    table = pd.DataFrame(
        {"mail": addresses, "image": ["a.jpg", "b.jpg", "c.jpg"] * 2, "valence": [1, 5, 2, 3, 7, 2]}
    )
    with pytest.raises(al.RatingsError) as error:
        al.load_ratings(table.assign(**raters))
    assert "@" not in str(error.value)
    assert settled(table.assign(**raters)).raters.valence_n.tolist() == [2, 2, 2]


def test_a_mean_is_not_offered_as_a_rater():
    table = pd.DataFrame({"picture": list(TRUE), "ann": [1, 5], "bob": [3, 7], "Mean": [2, 6]})
    with pytest.raises(al.RatingsError) as error:
        al.load_ratings(table)
    [by_rater] = [answer for answer in error.value.answers if "one rater's" in answer.meaning]
    assert by_rater.arguments == {"columns": {"rating": ["ann", "bob"]}}
