import numpy as np
import pandas as pd
import pytest

import affectlib as al

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def panel(raters=20, pictures=80):
    """A column per careful rater."""
    rng = np.random.default_rng(0)
    table = rng.normal(rng.uniform(1.5, 6.5, (pictures, 1)), 0.9, (pictures, raters)).round().clip(1, 7)
    return pd.DataFrame(table).rename_axis(index="picture", columns="rater")


def long(table):
    return table.stack().dropna().rename("rating").reset_index().assign(scale="valence")


def reasons(trials):
    return al.screen_raters(trials).query("flagged").set_index("rater")["reason"].to_dict()


def test_each_kind_gets_its_reason():
    table = panel()
    table[0] = 8 - table[0]
    table[1] = np.random.default_rng(1).integers(1, 8, len(table))
    table[2] = 4
    table.loc[50:, 3] = 5
    trials = long(table)
    trials["response_time"] = np.where(trials["rater"] == 4, 0.4, 2)
    expected = ["reversed scale", "low agreement", "straight-lining", "straight-lining", "too fast"]
    assert reasons(trials) == dict(enumerate(expected))


def test_figures_by_hand():
    table = pd.DataFrame([[1, 2, 4], [1, 3, None], [1, 5, 7], [6, 6, 6], [1, None, None]])
    first = al.screen_raters(long(table.rename_axis(index="picture", columns="rater"))).iloc[0]
    assert first.agreement == pytest.approx(np.corrcoef([1, 1, 1, 6], [3, 3, 6, 6])[0, 1])
    assert first[["ratings", "same_answer", "longest_run"]].tolist() == [5, 0.8, 3]
    assert first[["flagged", "reason"]].tolist() == [False, "too few ratings to judge"]


def test_one_reversed_rater_of_three_does_not_taint_the_others():
    table = panel(3)
    table[0] = 8 - table[0]
    assert reasons(long(table)) == {0: "reversed scale"}
    assert al.screen_raters(long(table))["agreement"][1:].min() > 0.6


def test_what_all_raters_do_is_no_sign_of_carelessness():
    at_the_floor = (panel() - 5).clip(1)
    assert reasons(long(at_the_floor)) == {}
    in_blocks = panel().where(lambda table: table.mean(axis=1) > 4, 1, axis=0).sort_values(0)
    assert reasons(long(in_blocks)) == {}


def test_screening_needs_names():
    with pytest.raises(ValueError, match="each rater's name"):
        al.screen_raters(long(panel()).assign(rater=None))


@pytest.fixture
def small(tmp_path, draw, cache):
    draw(tmp_path, "a.jpg", "b.jpg", "c.jpg")
    rows = "rater,picture,valence,arousal\n1,a,1,1\n2,a,3,2\n3,a,7,6\n1,b,2,2\n2,b,4,4\n1,c,5,5"
    (tmp_path / "r.csv").write_text(rows)
    return al.load_ratings(tmp_path / "r.csv")


def test_dropping_by_name(small):
    fewer = al.drop_raters(small, 1)
    assert fewer.ratings.to_numpy().tolist() == [[5, 4], [4, 4]]
    assert fewer.raters["valence_n"].tolist() == [2, 1]
    assert fewer.raters["valence_sd"].iloc[0] == pytest.approx(8**0.5)
    assert fewer.left_out[["item", "reason"]].to_numpy().tolist() == [["c.jpg", "only dropped raters"]]
    assert small.ratings["valence"].tolist() == pytest.approx([11 / 3, 3, 5])


def test_dropping_by_table_keeps_to_the_flagged_scale(small):
    table = al.screen_raters(small)
    assert al.drop_raters(small, table) is small
    table["flagged"] = (table["rater"] == "3") & (table["scale"] == "arousal")
    assert al.drop_raters(small, table).ratings.iloc[0].tolist() == pytest.approx([11 / 3, 1.5])


def test_a_picture_stays_while_it_has_any_rating(small):
    flagged = pd.DataFrame({"rater": [1], "scale": ["arousal"], "flagged": [True]})
    fewer = al.drop_raters(small, flagged)
    assert fewer.norms.iloc[2].dropna().to_dict() == {"valence": 5, "valence_n": 1}
    assert fewer.left_out.empty and al.reliability(fewer).icc_mean.notna().tolist() == [True, False]


def test_each_dropping_is_accounted_for(small):
    fewer = al.drop_raters(al.drop_raters(small, 3), 1)
    first, second = (
        "dropped 2 of 12 ratings, by 1 of the raters",
        "dropped 6 of 10 ratings, by 1 of the raters",
    )
    assert fewer.summary.endswith(f"{first}; {second}") and fewer.summary.startswith(small.summary)
    assert fewer.decisions == {**small.decisions, "drop_raters": f"We {first}. We {second}."}


def test_dropping_nobody_known_or_everybody_is_an_error(small):
    with pytest.raises(ValueError, match="no rater 'p1'"):
        al.drop_raters(small, ["1", "p1"])
    with pytest.raises(ValueError, match="no picture has a rating"):
        al.drop_raters(small, [1, 2, 3])
