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


def question(source, **options):
    with pytest.raises(al.RatingsError) as error:
        al.load_ratings(source, **options)
    return error.value


def test_whole_numbers_under_emotions_are_votes_only_if_they_add_up():
    table = pd.DataFrame({"picture": list(TRUE), "awe": [0, 6], "fear": [5, 6]})
    assert [list(answer.arguments) for answer in question(table).answers] == [["emotions"], ["columns"]]
    assert question(table.assign(n=[5, 11], total=[5, 12])).answers
    assert al.load_ratings(table.assign(n=[5, 12])).emotions.awe.tolist() == [0, 0.5]
    assert al.load_ratings(table.assign(fear=[12, 6])).emotions.awe.tolist() == [0, 0.5]


@pytest.mark.parametrize(
    ("cells", "thousands", "times"),
    [
        (["2,400", "0,85"], None, [2.4, 0.85]),
        (["2.400", "1200"], None, [2.4, 1200]),
        (["2,400", "850"], True, [2400, 850]),
        (["2,400", "850"], False, [2.4, 850]),
        (["2.400", "7"], True, [2400, 7]),
        (["2,400.5", "850.5"], True, [2400.5, 850.5]),
    ],
)
def test_a_mark_before_three_digits_is_proved_or_asked_about(cells, thousands, times):
    table = pd.DataFrame({"rater": 1, "picture": list(TRUE), "valence": [2, 6], "rt": cells})
    if thousands is not None:
        assert "thousands" in question(table).question
    assert al.load_ratings(table, thousands=thousands).trials.response_time.tolist() == times


def test_a_thousand_raters_are_not_one():
    table = pd.DataFrame({"picture": list(TRUE), "valence": [2, 6], "valence N": ["1,000", "998"]})
    assert settled(table).raters.valence_n.tolist() == [1000, 998]


def test_a_ratings_file_beside_folders_of_emotions_is_not_passed_over(tmp_path, draw, cache):
    draw(tmp_path, "happy/a.jpg", "sad/b.jpg")
    write(tmp_path, r_csv="image,valence|a.jpg,2|b.jpg,6")
    rated, sorted_ = [al.load_ratings(tmp_path, **arguments) for _, arguments in question(tmp_path).answers]
    assert rated.ratings.valence.tolist() == [2, 6]
    assert sorted_.emotions.happiness.tolist() == [1, 0]


def test_a_rater_named_only_in_the_first_row_loses_no_ratings():
    table = pd.DataFrame({"rater": ["ann", "", "bob", ""], "image": [*TRUE] * 2, "valence": [1, 5, 3, 7]})
    assert "names no rater" in question(table).question
    assert settled(table).ratings.valence.to_dict() == TRUE


def test_some_names_may_lack_their_extension():
    table = pd.DataFrame({"rater": [1, 1, 2, 2], "image": [*TRUE, "a", "b"], "valence": [1, 5, 3, 7]})
    assert al.load_ratings(table).ratings.valence.to_dict() == TRUE


def test_a_row_of_means_is_no_picture():
    assert (
        "holds means"
        in question(pd.DataFrame({"image": ["a", "b", "Overall"], "valence": [2, 6, 4]})).question
    )


def test_rows_that_are_not_to_be_included_are_asked_about():
    table = pd.DataFrame({"rater": [1, 1, 2], "image": [*TRUE, "a.jpg"], "valence": [2, 6, 7]})
    assert settled(table.assign(include=[True, True, False])).ratings.valence.to_dict() == TRUE


def test_one_of_two_equal_headers_can_be_named(tmp_path):
    write(tmp_path, r_csv="image,valence,image|a.jpg,2,c.jpg|b.jpg,6,d.jpg")
    assert settled(tmp_path).ratings.valence.to_dict() == TRUE


def test_a_sheet_can_be_ignored(tmp_path):
    trials = pd.DataFrame({"rater": 1, "image": list(TRUE), "valence": [2, 6]})
    with pd.ExcelWriter(tmp_path / "r.xlsx") as book:
        trials.to_excel(book, sheet_name="raw", index=False)
        trials.drop(columns="rater").assign(valence=4).to_excel(book, sheet_name="old", index=False)
    assert settled(tmp_path, sheet=["raw", "old"]).ratings.valence.to_dict() == TRUE


@pytest.mark.parametrize(
    ("text", "means"),
    [
        ("rater,image,Valenz,Erregung|1,a.jpg,2,5|1,b.jpg,6,3", [[2, 5], [6, 3]]),
        ("image,P1,P2|a.jpg,1,3|b.jpg,5,7", [[2], [6]]),
        ("image,valence_all,valence_men|a.jpg,2.5,3.1|b.jpg,6.5,7.1", [[2.5], [6.5]]),
        ("rater,image,valence,valence_rating|1,a.jpg,1,|1,b.jpg,5,|2,a.jpg,,3|2,b.jpg,,7", [[2], [6]]),
        ("rater,image,emotion,strength|1,a.jpg,awe,2|1,a.jpg,fear,5", [[2, 5]]),
        ("ResponseId,1_Q1,2_Q1|Response ID,x?IM=7 - Nice?,x?IM=3 - Nice!|R,2,6", [[2], [6]]),
    ],
)
def test_the_first_answer_keeps_all_ratings(tmp_path, text, means):
    assert settled(write(tmp_path, r_csv=text)).ratings.to_numpy().tolist() == means


def test_the_cells_of_a_column_that_no_raters_share_are_not_shown():
    table = pd.DataFrame({"rater": 1, "ip": ["192.0.2.1", "192.0.2.2"], "image": "a.jpg", "valence": [1, 3]})
    assert "192" not in str(question(table))


def test_what_is_no_table_is_told_so(tmp_path):
    assert "not a table" in question(write(tmp_path, r_csv="rt\0response\n1")).question
    with pytest.raises(TypeError, match="pd.concat"):
        al.load_ratings([pd.DataFrame(), pd.DataFrame()])


def test_one_name_in_the_folders_of_two_computers_gets_a_warning():
    table = pd.DataFrame({"rater": [1, 2], "image": ["C:/lab/a.jpg", "D:/a.jpg"], "valence": [1, 3]})
    with pytest.warns(match="two pictures"):
        al.load_ratings(table)


def test_means_of_unequal_samples_are_not_averaged():
    table = pd.DataFrame({"image": "a.jpg", "valence": [1, 5], "valence N": [30, 10]})
    assert [answer.arguments for answer in question(table, repeats="mean").answers] == [{"repeats": "first"}]
