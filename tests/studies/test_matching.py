from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import affectlib as al
from affectlib.toolkit.studies import search

THREE = {"negative": "valence < -0.5", "neutral": "-0.3 < valence < 0.3", "positive": "valence > 0.5"}
TWO = {"low": "valence < 0", "high": "valence > 0"}


@pytest.fixture
def pool():
    """Everything is confounded with valence, in its mean or in its spread."""
    rng = np.random.default_rng(0)
    valence, arousal, light, busy, lot = rng.normal(size=(5, 1200))
    table = pd.DataFrame({"valence": valence, "arousal": 0.5 * arousal + valence**2}).rename("p{}".format)
    table["light"] = 100 * (light + 0.6 * valence)
    table["busy"] = busy * np.exp(0.4 * valence)
    table["source"] = np.array(["old", "web", "own"])[np.digitize(lot + 0.5 * valence, [-0.5, 0.5])]
    table["theme"] = rng.integers(0, 300, len(table))
    return table


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(search, "ROUNDS", (10, 25, 400))


def cohen(a, b):
    return abs(a.mean() - b.mean()) / np.sqrt((a.var() + b.var()) / 2)


def largest(chosen, by, column):
    return max(cohen(a, b) for a, b in combinations([part for _, part in chosen.groupby(by)[column]], 2))


def test_three_conditions_of_forty_in_two_lists(pool):
    match = ["light", "busy", "source", {"arousal": ["negative", "positive"]}]
    chosen = al.match_stimuli(pool, THREE, 40, match, 2, groups="theme")
    assert chosen.groupby(["condition", "list"]).size().tolist() == [20] * 6
    assert chosen.theme.is_unique
    pd.testing.assert_frame_equal(chosen[pool.columns], pool.loc[chosen.index])
    for column in ("light", "busy"):
        assert largest(chosen, "condition", column) < 0.02
        spreads = chosen.groupby("condition")[column].std()
        assert spreads.max() / spreads.min() < 1.1
    assert largest(chosen.query("condition != 'neutral'"), "condition", "arousal") < 0.02
    assert largest(chosen, "condition", "arousal") > 0.5
    assert (pd.crosstab(chosen.condition, chosen.source).nunique() == 1).all()
    for name, own in chosen.groupby("condition"):
        assert own.eval(THREE[name]).all()
        assert max(largest(own, "list", column) for column in ("light", "busy", "arousal", "valence")) < 0.05
        assert pd.crosstab(own.list, own.source).diff().abs().max(axis=None) <= 1


def test_equal_conditions_come_before_equal_lists():
    table = pd.DataFrame({"valence": [-1] * 4 + [1] * 8, "kind": list("abbb") + list("aaaabbbb")})
    for seed in range(5):
        chosen = al.match_stimuli(table, TWO, 4, "kind", 2, random_state=seed)
        assert (chosen.kind == "a").sum() == 2


@pytest.mark.parametrize("seed", range(4))
def test_a_number_with_two_values_is_shared_out_evenly(pool, seed, monkeypatch):
    """An odd count suits the conditions and not their lists, and all conditions must leave it at once."""
    monkeypatch.setattr(search, "ROUNDS", (10,) * 10)
    table = pool.assign(bars=0.44 * (pool.theme % 2))
    chosen = al.match_stimuli(table, THREE, 12, ["bars", "light"], 2, random_state=seed)
    assert chosen.groupby(["condition", "list"]).bars.sum().round(6).nunique() == 1


def test_the_seed_decides_and_the_table_is_left_alone(pool, quick):
    before = pool.copy()
    first, again, other = (al.match_stimuli(pool, TWO, 20, "light", random_state=n) for n in (1, 1, 2))
    assert first.equals(again) and not first.index.equals(other.index)
    assert pool.equals(before)


def test_it_finds_the_one_perfect_split_of_a_pool_that_is_used_up():
    table = pd.DataFrame({"x": [0, 4, 7, 11, 1, 2, 9, 10]})  # equal sums and sums of squares
    chosen = al.match_stimuli(table, {"a": "x >= 0", "b": table.x >= 0}, 4, ["x"])
    assert {tuple(own) for _, own in chosen.groupby("condition").x} == {(0, 4, 7, 11), (1, 2, 9, 10)}


def test_incomplete_and_unfamiliar_rows_are_passed_over(pool, quick):
    pool["light"] = pool.light.where(pool.theme % 3 > 0).mask(pool.theme % 7 == 0, np.inf)
    pool["source"] = pool.source.where(pool.theme % 5 > 0)
    pool["unfamiliar"] = pool.theme % 2 == 0
    chosen = al.match_stimuli(pool.convert_dtypes(), TWO, 30, ["light", "source"])
    assert all((chosen.theme % divisor > 0).all() for divisor in (2, 3, 5, 7))


def test_rows_without_a_group_do_not_share_one():
    table = pd.DataFrame({"x": range(5), "theme": ["a", "a", None, None, None]})
    assert len(al.match_stimuli(table, {"all": "x >= 0"}, 4, groups=table.theme[::-1])) == 4


def test_a_constant_and_a_blocks_column_can_be_matched(pool, quick):
    table = pool.rename(columns={"light": "covariates__light"}).assign(same=0.1)
    chosen = al.match_stimuli(table, TWO, 20, ["light", "same"], 2)
    assert largest(chosen, "condition", "covariates__light") < 0.02


def test_rules_take_short_names_and_arrays(pool, quick):
    table = pool.rename(columns={"valence": "prior__valence"})
    rules = {"low": "valence < 0", "high": pool.valence.to_numpy() > 0}
    chosen = al.match_stimuli(table, rules, 20, lists=2, groups=pool.theme.to_numpy())
    assert ((chosen.prior__valence > 0) == (chosen.condition == "high")).all() and chosen.theme.is_unique
    assert largest(chosen[:20], "list", "prior__valence") < 0.05


@pytest.mark.parametrize("far", [1e3, 1e12])
def test_outliers_do_not_blind_the_search(pool, far):
    pool["busy"] = pool.busy.where(pool.theme % 20 > 0, far * pool.theme)
    assert largest(al.match_stimuli(pool, TWO, 20, ["busy", "light"], 2), "condition", "busy") < 0.02


def test_ratings_among_scores_are_marked(pool):
    mixed = pd.concat([pool[:600], pool[600:].assign(unfamiliar=False)])
    chosen = al.match_stimuli(mixed, TWO, 20)
    assert (
        chosen.values_from.tolist()
        == np.where(chosen.index.isin(pool.index[:600]), "rated", "predicted").tolist()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"conditions": {**TWO, "rare": "valence > 9"}}, "'rare' needs 20 pictures: 0 of 1200"),
        ({"groups": "source"}, "'low' needs 20 .* of 3 groups"),
        ({"conditions": {**TWO, "a": "theme < 8", "b": "theme < 8"}}, "condition '[ab]' competes"),
        (
            {"match": ["light", "twin", "busy"]},
            r"^twin cannot be matched between the conditions \['low', 'high'\]",
        ),
        ({"match": ["light", "sign"]}, "^sign: .* cannot be matched"),
        ({"match": ["narrow"]}, "^narrow .* one SD is"),
        ({"match": ["lihgt"]}, "one column 'lihgt'.*light"),
        ({"match": [{"light": ["low", "hihg"]}]}, "light can be matched between any of"),
        ({"match": ["brightness"]}, "For brightness, write luminance"),
        ({"conditions": {"dark": "brightness < 0"}}, "For brightness, write luminance"),
        ({"match": ["name"]}, "name is read as .* categories"),
        ({"conditions": {"low": "valense < 0"}}, "condition 'low'.*valense"),
        ({"conditions": {"low": "valence"}}, "'low' must be true or false"),
        ({"lists": 3}, "20 pictures .* 3 equal lists"),
        ({"count": 0}, "count and lists"),
    ],
)
def test_an_impossible_request_names_its_cause(pool, quick, arguments, message):
    table = pool.assign(twin=np.sign(pool.valence) + pool.valence, sign=pool.valence > 0, name=pool.index)
    table["narrow"] = np.sign(pool.busy) * np.where(pool.valence > 0, 1, 3)
    with pytest.raises(ValueError, match=message):
        al.match_stimuli(table, **{"conditions": TWO, "count": 20, **arguments})


def test_a_picture_that_is_listed_twice_is_refused(pool):
    with pytest.raises(ValueError, match="'p0' has an earlier row too"):
        al.match_stimuli(pd.concat([pool, pool]), TWO)


@pytest.mark.parametrize("spelling", ["./a.jpg", "{here}/a.jpg", "link.jpg", "hard.jpg", Path("a.jpg")])
def test_one_file_under_two_spellings_is_one_picture(tmp_path, monkeypatch, draw, spelling):
    monkeypatch.chdir(tmp_path)
    draw(tmp_path, "a.jpg", "b.jpg")
    Path("link.jpg").symlink_to("a.jpg")
    Path("hard.jpg").hardlink_to("a.jpg")
    other = spelling.format(here=tmp_path) if isinstance(spelling, str) else spelling
    table = pd.DataFrame({"x": [1, 1, 1.5]}, ["a.jpg", other, "b.jpg"])
    with pytest.raises(ValueError, match="has an earlier row too"):
        al.match_stimuli(table, {"all": "x > 0"}, 2)
    assert al.pick_stimuli(table, x=(0, 2)).index.tolist() == ["a.jpg", "b.jpg"]


@pytest.mark.parametrize("rule", ["kind != 'a'", "not kind == 'a'", "kind not in ['a']"])
@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_a_missing_category_meets_no_rule(rule, dtype):
    table = pd.DataFrame({"kind": pd.Series(["a", "b", "c", None, None], dtype=dtype)})
    assert al.match_stimuli(table, {"other": rule}, 2).index.tolist() == [1, 2]
    with pytest.raises(ValueError, match="needs 3 pictures"):
        al.match_stimuli(table, {"other": rule}, 3)


def test_picking_keeps_the_rated_rows_of_a_mixed_table():
    rated = pd.DataFrame({"valence": [6.0]}, ["rated"])
    scored = pd.DataFrame({"valence": [6.1, 6.2], "unfamiliar": [True, False]}, ["strange", "scored"])
    assert al.pick_stimuli(pd.concat([rated, scored]), valence=(5, 7)).index.tolist() == ["rated", "scored"]


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.integers(0, 4)), min_size=4, max_size=7))
def test_seating_fails_only_where_trying_everything_does(rows):
    a, b, groups = map(np.array, zip(*rows, strict=True))

    def is_valid(seats):
        return a[seats[:2]].all() and b[seats[2:]].all() and len(set(groups[seats])) == 4

    try:
        chosen = al.match_stimuli(pd.DataFrame({"theme": groups}), {"a": a, "b": b}, 2, groups="theme")
    except ValueError:
        assert not any(is_valid(list(seats)) for seats in permutations(range(len(rows)), 4))
    else:
        assert is_valid(chosen.index)


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_overlapping_conditions_keep_their_rules_and_groups(seed, lists):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.random(90), "y": rng.random(90), "theme": rng.integers(0, 30, 90)})
    conditions = {"a": "x < 0.6", "b": "x > 0.3"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "ROUNDS", (10,))
        chosen = al.match_stimuli(table, conditions, 6, "y", lists, groups="theme", tolerance=np.inf)
    assert len(chosen) == chosen.theme.nunique() == 12
    assert all(own.eval(conditions[name]).all() for name, own in chosen.groupby("condition"))


MATCH = ["light", "busy", "source", {"arousal": ["negative", "positive"]}]


def places(chosen):
    return set(zip(chosen.index, chosen.condition, chosen["list"], strict=True))


@pytest.mark.filterwarnings("error")
def test_a_review_fills_only_the_gaps_and_brings_no_rejected_picture_back(pool, quick):
    chosen = al.match_stimuli(pool, THREE, 40, MATCH, 2, groups="theme")
    rejected = []
    for number in (1, 0, 7, 1, 20):
        keep = chosen.drop(chosen.sample(number, random_state=number).index)
        rejected += chosen.index.difference(keep.index).tolist()
        chosen = al.match_stimuli(pool, THREE, 40, MATCH, 2, groups="theme", keep=keep)
        assert places(keep) <= places(chosen) and not chosen.index.isin(rejected).any()
        assert chosen.theme.nunique() == 120
        assert max(largest(chosen, "condition", column) for column in ("light", "busy")) <= 0.1
        assert all(own.eval(THREE[name]).all() for name, own in chosen.groupby("condition"))


def test_a_picture_that_left_the_table_is_a_gap(pool, quick, recwarn):
    chosen = al.match_stimuli(pool, TWO, 20, "light")
    again = al.match_stimuli(pool.drop(chosen.index[0]), TWO, 20, "light", keep=chosen)
    assert places(chosen) - places(again) == places(chosen[:1]) and not recwarn


def test_where_the_gap_cannot_be_matched_the_fewest_others_change_and_are_named():
    """Only a5 and b5 are bright, so once a5 is rejected b5 must go too."""
    light = [1, 2, 3, 4, 5, 60, 6]
    table = pd.DataFrame({"valence": [-1] * 7 + [1] * 7, "light": light * 2})
    table.index = [f"{side}{number}" for side in "ab" for number in range(7)]
    chosen = table.drop(["a6", "b6"]).assign(condition=["low"] * 6 + ["high"] * 6, list=1)
    with pytest.warns(UserWarning, match=r"^1 of .*\['b5'\]"):
        again = al.match_stimuli(table.drop("a5"), TWO, 6, "light", keep=chosen.drop("a5"))
    assert again.index.equals(table.index.drop(["a5", "b5"]))
    with pytest.raises(ValueError, match="light cannot be matched"):
        al.match_stimuli(table.drop(["a5", "b6"]), TWO, 6, "light", keep=chosen.drop("a5"))


def test_a_kept_picture_gives_way_where_a_gap_needs_its_group():
    table = pd.DataFrame({"valence": [-1, -1, 1, 1, 1], "theme": list("xyyzw")}, list("abcde"))
    keep = table.loc[list("acd")].assign(condition=["low", "high", "high"], list=1)
    with pytest.warns(UserWarning, match=r"\['c'\]"):
        assert al.match_stimuli(table, TWO, 2, groups="theme", keep=keep).index.tolist() == list("abde")


@pytest.mark.parametrize("arguments", [{"count": 10}, {"lists": 2}, {"conditions": THREE}])
def test_pictures_to_keep_need_a_place(pool, quick, arguments):
    chosen = al.match_stimuli(pool, TWO, 20)
    with pytest.raises(ValueError, match="20 pictures to keep in list 1 of .* have no place"):
        al.match_stimuli(pool, **{"conditions": TWO, "count": 20, **arguments}, keep=chosen)


def test_balance_table_by_hand():
    chosen = pd.DataFrame({"condition": list("aaaabbbbcccc"), "list": [1, 1, 2, 2] * 3})
    chosen["x"] = [0, 2, 1, 3, 0, 4, 2, 6, 50, 52, 50, 52]
    chosen["kind"] = list("uuuvuuvvuvuv")
    table = al.balance_table(chosen, [{"x": ["a", "b"]}, "kind"])
    x = table.loc["x"]
    assert x[["a mean", "b mean", "c mean", "sd_ratio"]].tolist() == pytest.approx([1.5, 3, 51, 2])
    assert x.d_conditions == pytest.approx(1.5 / np.sqrt((5 / 3 + 20 / 3) / 2))
    assert x.d_lists == pytest.approx(1 / np.sqrt(2))
    assert table.loc["kind: u", ["a mean", "b mean"]].tolist() == [0.75, 0.5]
    assert table.between.tolist() == ["a, b", "all", "all"]
