import dataclasses

import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import affectlib as al
from affectlib.toolkit.studies.reliability import Panel, two_way

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:The inplace keyword")
JUDGES = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]


def long(table):
    """Trials from a row per picture and a column per rater."""
    cells = pd.DataFrame(table).rename_axis(index="picture", columns="rater").stack().dropna()
    return cells.rename("rating").reset_index().assign(scale="valence")


def drawn(rng, pictures=30, raters=8, seen=1.0):
    """Variances of 1 for pictures, 0.49 for raters and 1 for the rest."""
    table = rng.normal(size=(pictures, 1)) + rng.normal(0, 0.7, raters) + rng.normal(size=(pictures, raters))
    return np.where(rng.random(table.shape) < seen, table, np.nan)


def row(trials, **options):
    return al.reliability(trials, **options).iloc[0]


@pytest.mark.parametrize(
    "table", [JUDGES, drawn(np.random.default_rng(0)), drawn(np.random.default_rng(1), 9, 2)]
)
@pytest.mark.parametrize("position", [0, 1, 2], ids=["one-way", "agreement", "consistency"])
def test_a_complete_table_equals_pingouin(table, position, monkeypatch):
    monkeypatch.setitem(pingouin.options, "round.column.CI95", None)
    trials = long(table)
    theirs = pingouin.intraclass_corr(trials, "picture", "rater", "rating")
    ours = row(trials if position else trials.assign(rater=None), consistency=position == 2, jackknife=False)
    assert ours.model == ("two-way" if position else "one-way")
    for name, expected in (("icc_single", theirs.iloc[position]), ("icc_mean", theirs.iloc[position + 3])):
        found = ours[[name, f"{name}_low", f"{name}_high"]].tolist()
        assert found == pytest.approx([expected["ICC"], *expected["CI95"]], abs=1e-8)


def test_by_hand():
    # The mean squares are 8 for pictures, 6 for raters and 2 for the rest, so the variances are 3, 4/3 and 2.
    found = row(long([[1, 3], [4, 4], [4, 8]]), target=0.8)
    assert found[["icc_single", "icc_mean"]].tolist() == pytest.approx([9 / 19, 9 / 14])
    assert found.raters_needed == 5  # 4 * (10/3) / 3, rounded up
    r = np.corrcoef([1, 4, 4], [3, 4, 8])[0, 1]
    assert found.split_half == pytest.approx(2 * r / (1 + r))


def test_mean_squares_of_two_lists_with_gaps_are_those_of_least_squares():
    table = drawn(np.random.default_rng(0), seen=0.8)
    table[:15, 4:] = table[15:, :4] = np.nan
    trials = long(table)
    dummies = pd.get_dummies(trials[["picture", "rater"]].astype(str)).to_numpy(float)
    effects, _, rank, _ = np.linalg.lstsq(dummies, trials.rating)
    anova = two_way(Panel.of(trials))
    assert anova.rest_df == len(trials) - rank
    assert anova.rest * anova.rest_df == pytest.approx(((trials.rating - dummies @ effects) ** 2).sum())


def test_incomplete_designs_are_unbiased_and_covered():
    rng = np.random.default_rng(0)
    anovas = [two_way(Panel.of(long(drawn(rng, 60, 30, 0.2)))) for _ in range(200)]
    assert np.mean([anova.ratio(True) for anova in anovas]) == pytest.approx(1 / 1.49, abs=0.04)
    lows, highs = np.transpose([anova.interval(True) for anova in anovas])
    assert 0.9 < np.mean((lows < 1 / 1.49) & (highs > 1 / 1.49)) < 0.99


def test_unequal_raters_widen_the_interval():
    rng = np.random.default_rng(0)
    trials = long(rng.normal(size=(400, 1)) + rng.normal(size=(400, 8)) * [0.3, 0.3, 0.5, 1, 1, 1, 2, 3])
    textbook = row(trials, jackknife=False)
    ours = row(trials)
    assert ours.icc_single == textbook.icc_single
    assert ours.icc_single_high - ours.icc_single_low > 3 * (
        textbook.icc_single_high - textbook.icc_single_low
    )


@settings(max_examples=8)
@given(st.integers(0, 99), st.floats(0.1, 50), st.floats(-9, 9))
def test_order_and_units_make_no_difference(seed, factor, shift):
    trials = long(drawn(np.random.default_rng(seed), 8, 5, 0.8))
    changed = trials.sample(frac=1, random_state=seed).assign(rating=lambda t: t.rating * factor + shift)
    pd.testing.assert_frame_equal(al.reliability(changed), al.reliability(trials))


def test_norms_with_sd_and_n_give_the_one_way_result():
    data = al.load_dataset("simulated")
    from_norms = al.reliability(dataclasses.replace(data, trials=None))
    from_trials = al.reliability(data.trials.assign(rater=None), jackknife=False)
    pd.testing.assert_frame_equal(
        from_norms.drop(columns="split_half"), from_trials.drop(columns="split_half")
    )
    assert from_norms["split_half"].isna().all()
    assert al.reliability(dataclasses.replace(data, trials=None, raters=None)).isna().all(axis=None)


def test_the_extremes():
    assert row(long([[n] * 5 for n in range(6)]))[["icc_single", "icc_mean", "raters_needed"]].tolist() == [
        1,
        1,
        1,
    ]
    assert np.isnan(row(long(np.full((6, 5), 4))).icc_mean)
    assert row(long([[1, 7], [7, 1], [3, 4]])).raters_needed == np.inf
    assert row(long([[1], [2], [3]])).isna().all()


def test_bad_input_is_named():
    trials = long(JUDGES)
    with pytest.raises(ValueError, match="twice"):
        al.reliability(pd.concat([trials, trials]))
    with pytest.raises(ValueError, match="needs the columns"):
        al.reliability(trials.drop(columns="scale"))
    with pytest.raises(ValueError, match="between 0 and 1"):
        al.reliability(trials, 90)


def test_uneven_halves_are_corrected_by_their_lengths():
    found = row(long(drawn(np.random.default_rng(0), 2000, 300, 0.012)), jackknife=False)
    assert found.split_half == pytest.approx(found.icc_mean, abs=0.03)
