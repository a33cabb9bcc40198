"""Files that invite a wrong reading. Each gives the right values, a question that leads to them, or an error."""

# ruff: noqa: E501
from pathlib import Path

import pandas as pd
import pytest

from affectlib import RatingsError

CASES = Path(__file__).parent / "cases"
pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.filterwarnings("ignore:Left out")]


def check(data, expected):
    table = pd.concat([data.ratings, data.emotions], axis=1).sort_index()
    assert set(table) == set(expected)
    for name, values in expected.items():
        assert table[name].tolist() == pytest.approx(values)


COUNTED = {"awe": [0.9, 0, 0.3], "fear": [0.1, 1, 0.7]}
TWO_SAMPLES = {
    "valence_us": [1.5, 5, 8],
    "arousal_us": [6.5, 3, 4],
    "valence_ch": [2.5, 5.5, 7.5],
    "arousal_ch": [4.5, 3.5, 5],
}
INTENSITIES = {"happiness": [1, 7, 6.5], "fear": [1, 7, 1.2], "sadness": [1, 7, 1.1]}


@pytest.mark.parametrize(
    ("name", "answer", "expected"),
    [
        ("third_scale.csv", None, {"valence": [1, 3, 5], "arousal": [2, 4, 6], "dominance": [3, 5, 7]}),
        ("annotated_header.csv", None, {"valence": [1, 3, 5], "arousal": [2, 4, 6]}),
        ("emotion_with_suffix.csv", None, {"awe": [.1, .1, .8], "fear": [.1, .8, .1], "sadness": [.8, .1, .1]}),
        ("intensities.csv", "If each emotion", INTENSITIES),
        ("counted_votes.csv", None, COUNTED),
        ("two_row_header.csv", None, {"valence": [2, 4, 6], "arousal": [3, 5, 7]}),
        ("scale_in_a_column.csv", None, {"valence": [7, 2, 4], "arousal": [1, 5, 3]}),
        ("stacked_files.csv", None, {"valence": [7, 6, 5], "arousal": [1, 2, 3]}),
        ("two_missing_codes.csv", "If it is a code", {"valence": [6, 4, 2.5]}),
        ("two_waves.xlsx", "For", {"valence": [1, 1, 1]}),
        ("two_waves.xlsx", "If they are parts", {"valence": [4, 4, 4]}),
        ("merged_cells.xlsx", None, {"valence": [4, 4, 4]}),
        ("formatted_to_the_last_row.xlsx", None, {"valence": [1, 4, 7]}),
        ("comment_on_three_lines.csv", None, {"valence": [1, 2, 3]}),
        ("two_samples.csv", "If each column is a scale", TWO_SAMPLES),
        ("row_per_rater.csv", "For '*'", {"rating": [2, 4, 6]}),
        ("qualtrics.csv", None, {"valence": [2, 4, 6]}),
        ("psychopy", None, {"valence": [3, 1, -3], "arousal": [-2, 1, 2]}),
    ],
)  # fmt: skip
def test_case_gives_the_right_values(study, name, answer, expected):
    check(study(CASES / name, answer), expected)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("date_for_a_rating.csv", "row 2 has '45416'"),
        ("two_numbers_in_a_cell.csv", "row 2 has '5 6'"),
        ("mixed_percent.csv", "% sign"),
        ("formulas_without_values.xlsx", "D2 has a formula without a value"),
    ],
)
def test_case_is_refused(study, name, message):
    with pytest.raises(RatingsError, match=message):
        study(CASES / name)


def test_cases_with_numbered_pictures(study):
    with pytest.raises(RatingsError, match="none of its names matches.*cat.jpg"):
        study(CASES / "row_numbers.csv", pictures="123")
    data = study(CASES / "r_row_names.tsv", "If each starts", "123")
    check(data, {"valence": [1, 4, 7], "arousal": [2, 3, 1]})


def test_cases_keep_their_spread_and_their_scales_apart(study):
    raters = study(CASES / "two_row_header.csv").raters
    assert raters["valence_n"].tolist() == [30, 31, 29]
    assert raters["valence_sd"].tolist() == [1, 1, 1]
    assert study(CASES / "counted_votes.csv").raters["votes"].tolist() == [10, 10, 10]
    data = study(CASES / "scale_in_a_column.csv", "If each is a scale", columns={"valence": "response"})
    check(data, {"valence": [7, 2, 4], "arousal": [1, 5, 3]})


VALENCE = {"valence": [2, 4, 6]}
BOTH = {"valence": [2, 4, 6], "arousal": [7, 5, 3]}
AWE_AND_FEAR = "a,awe,9|a,fear,1|b,awe,0|b,fear,10|c,awe,3|c,fear,7"
PREVIEW = 'Status,ResponseId,Q1,Q2,Q3|Type,ID,a - valence,b - valence,c - valence|"{""ImportId"":1}",x,x,x,x|'


@pytest.mark.parametrize(
    ("text", "answer", "expected"),
    [
        # Headers
        (",valence|a,2|b,4|c,6", None, VALENCE),
        ("picture,N valence,valence mean,valence SE|a,3,2,1|b,3,4,1|c,2,6,1", None, VALENCE),
        ("picture,number of valence ratings,valence|a,9,2|b,8,4|c,9,6", None, VALENCE),
        ("picture,n,valence mean,x|a,3,2,|b,3,4,|c,4,6,", None, VALENCE),
        ("picture,Mean,,SD,|,valence,arousal,valence,arousal|a,2,7,1,1|b,4,5,1,1|c,6,3,1,1", None, BOTH),
        (",valence,valence,arousal,arousal|,mean,std,mean,std|picture,,,,|a,2,1,7,1|b,4,1,5,1|c,6,1,3,1", None, BOTH),
        ("picture,valence,SD,arousal,SD|a,2,1,7,1|b,4,1,5,1|c,6,1,3,1", None, BOTH),
        ("image,valence,participant,session|,,p1,p1|a,2,p1,p1|b,4,p1,p1|c,6,p1,p1", None, VALENCE),
        # A column per rater, or per picture
        ("picture,rater1,rater2|a,1,3|b,4,4|c,5,7", "If each column is one rater's", {"rating": [2, 4, 6]}),
        ("picture,valence_1,valence_2|a,1,3|b,4,4|c,5,7", "If all hold", VALENCE),
        ("id,a_val,a_aro,b_val,b_aro,c_val,c_aro,a_rt,b_rt|1,2,7,4,5,,,500,600|2,2,7,,,6,3,500,600", "If each picture has", BOTH),
        ("id,a.jpg,,b.jpg,,c.jpg,|,valence,arousal,valence,arousal,valence,arousal|1,2,7,4,5,6,3", None, BOTH),
        ("participant,scale,a.jpg,b.jpg,c.jpg|1,valence,2,4,6|1,arousal,7,5,3", None, BOTH),
        (PREVIEW + "Survey Preview,R0,7,7,7|IP Address,R1,2,4,6", "If each picture has", VALENCE),
        # Rows that must not be averaged
        ("subject,phase,image,valence|1,practice,a,7|1,main,a,2|1,main,b,4|1,main,c,6", "To leave them out", VALENCE),
        ("picture,statistic,valence|a,mean,2|a,sd,1|b,mean,4|b,sd,1|c,mean,6|c,sd,1", "For 'mean'", VALENCE),
        ("picture,Bewerter,valence|a,x,1|a,y,3|b,x,4|b,y,4|c,x,5|c,y,7", "If 'Bewerter' names", VALENCE),
        ("rater,image,valence,slider.response|1,a,5,1|2,a,5,3|1,b,1,4|2,b,1,4|1,c,3,6", "If the answers", VALENCE),
        ("subject,image,screen,zone,response|1,a,fixation,cross,|1,a,valence,moved,7|1,a,valence,end,2|1,b,valence,end,4|2,c,valence,end,6|END OF FILE", "For 'end'", VALENCE),
        ("picture,scale,mean,sd,n|a,valence,2,1,9|a,arousal,7,1,9|b,valence,4,1,9|b,arousal,5,1,9|c,valence,6,1,9|c,arousal,3,1,9", None, BOTH),
        ("rater,picture,scale,rating|1,a,ｖａｌｅｎｃｅ,1|2,a,Valence,3|1,b,valence,4|1,c,valence,6", None, VALENCE),
        # Emotions
        ("picture,emotion,total|" + AWE_AND_FEAR, "If 'total' counts", COUNTED),
        ("picture,emotion,n_raters|" + AWE_AND_FEAR, None, COUNTED),
        ("picture,emotion,rating|" + AWE_AND_FEAR, "If it rates", {"awe": [9, 0, 3], "fear": [1, 10, 7]}),
        ("picture,emotion,strength|" + AWE_AND_FEAR, "If it rates", {"awe": [9, 0, 3], "fear": [1, 10, 7]}),
        ("rater,picture,emotion,felt|1,a,awe,yes|1,a,fear,no|2,b,awe,no|2,b,fear,yes", "For 'yes'", {"awe": [1, 0], "fear": [0, 1]}),
        ("picture,joy,fear|a,0,1|a,0,7|b,8,8|b,2,2", ["If each emotion", "If each row"], {"joy": [0, 5], "fear": [4, 5]}),
        ("picture,joy,fear|a,1,1|b,7,7|c,6,2", "If they are votes", {"joy": [.5, .5, .75], "fear": [.5, .5, .25]}),
        ("picture,positive,negative|a,0,5|b,4,1", "If they are votes", {"positive": [0, .8], "negative": [1, .2]}),
        ("picture,joy,fear,other|a,1,0,3", "If they are", {"joy": [.25], "fear": [0], "other": [.75]}),
        # Values
        ("rater,picture,valence|1,a,-1|1,b,4|1,c,7|2,a,2|2,c,5", "If it is a code", VALENCE),
        ("rater,picture,valence|1,a,2|1,b,44|1,c,7|2,b,4|2,c,5", "If it is a code", VALENCE),
        ("picture,valence|" + "a,2|b,4|c,6|" * 10 + "a,9", "If it is a code", VALENCE),
        ("picture,valence|" + "a,2|b,4|c,6|" * 10 + "a,11", "If it is a code", VALENCE),
        ("picture,valence|a,2|b,4|c,60", "If it is a rating", {"valence": [2, 4, 60]}),
        ("picture,valence|a,3|b,40|c,99", None, {"valence": [3, 40, 99]}),
        ("picture,valence|a,2|a,8 - don't know|b,4|b,4|c,6", ["If they stand for no"], VALENCE),
        ("picture,rater,valence|a,1,1|,2,3|b,1,2|,2,6|c,1,6", "If they rate the picture", VALENCE),
        ("picture,valence|a,2|b,4|c,6||picture,arousal|a,7|b,5|c,3", None, BOTH),
        ("picture,valence,arousal|a,2,low|b,4,high|c,6,3", "If the column holds no", VALENCE),
        ("picture,valence|https://example.org/s/a.jpg?x=1,2|<img src='img/b.jpg'>,4|..\\c.jpg,6", None, VALENCE),
    ],
)  # fmt: skip
def test_relative_gives_the_right_values(study, text, answer, expected):
    check(study(text, answer), expected)


def test_a_reversed_scale_is_turned_about_its_own_middle(study):
    text = "picture,valence (1=pleasant 9=unpleasant)|a,8|b,6|c,4"
    check(study(text, "With the scale's ends", true_ends=(9, 1)), VALENCE)


@pytest.mark.parametrize(
    "text",
    [
        "rater,picture,Skala,Wert|1,a,Valenz,2|1,a,Erregung,7|1,b,Valenz,4|1,b,Erregung,5",
        "rater,picture,question,Wert|1,a,Valenz,2|2,a,Erregung,7|1,b,Valenz,4|2,b,Erregung,5",
    ],
)
def test_scales_under_unknown_names_are_not_averaged(study, text):
    data = study(text, "If each is a scale", columns={"valence": "Wert"})
    check(data, {"valenz": [2, 4], "erregung": [7, 5]})


@pytest.mark.parametrize(
    "text",
    [
        ",valence|1,2|2,4|3,6",
        "trial,valence|3,6|1,2|2,4",
        "image order,valence|1,2|2,4|3,6",
        "id,title,valence|2,cat,4|1,dog,2|3,cow,6",
        "ResponseId,1_valence,2_valence,3_valence|R,2,4,6",
    ],
)
def test_small_numbers_pair_pictures_only_when_asked_to(study, text):
    check(study(text, "If", "123"), VALENCE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("picture;valence|a;05. Mai|b;3,25", "row 2 has '05. Mai'"),
        ("picture;valence|a;2-Jan|b;3,25", "row 2 has '2-Jan'"),
        ("picture;valence|a;4.686.274|b;3,25", "row 2 has '4.686.274'"),
        ("picture;valence|a;4686|b;3.25|c;4752", "row 2 has '4686'"),
        ("picture,valence|a,5-6|b,3", "row 2 has '5-6'"),
        ("picture,valence|a,60%|b,30", "row 3 has '30'.*% sign"),
        ("picture,valence,valence SD|a,5,-99|b,3,1", "row 2 .*negative"),
        ("picture,valence,valence n|a,1,10|a,3,90|b,1,10|b,3,90", "row 2 and row 3 rate the same picture"),
        ('picture,valence,comment|a,1,"dark|b,2,|c,3,ok"', "row 2 opens a quote"),
        ("picture,valence,notes|a,1,|b,4,25,|c,3,ok", "row 3 has 4 cells"),
        ("picture,valence|a,1|b,2|Arousal|picture,valence|a,7|b,6", "row 2 and row 6 rate the same"),
        ("picture,valence,picture,arousal|a,1,c,5|b,2,b,6|c,3,a,7", "all name pictures"),
        ("left,right,valence|a.jpg,b.jpg,1|b.jpg,c.jpg,2", "all name pictures"),
        ("picture,emotion|a,awe;fear|b,fear|c,awe", "row 2 .*several emotions"),
        ("rater,a.jpg - valence,b.jpg - valence|1,3,x", "row 2 has 'x' in the column 'b.jpg - valence'"),
        ("a,awe|b,fear|c,awe", r"among \['a', 'awe'\]"),
        ("picture,joy,fear|a,3,1|b,99,99|c,0,2", "add up to 2 and 198.*missing="),
        ("who,a.jpg_valence,b.jpg_valence|x,1,4|y,3,4|Mean,2,4|SD,1.4,0", "row 4 .* holds means"),
    ],
)
def test_relative_is_refused(study, text, message):
    with pytest.raises(RatingsError, match=message):
        study(text)
