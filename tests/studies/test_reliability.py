import dataclasses

import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import affectlib as al
from benchmarks.panels import chain, seconds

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
    assert (ours.form, ours.interval) == ("consistency" if position == 2 else "agreement", "F")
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


def two_lists():
    table = drawn(np.random.default_rng(0), seen=0.8)
    table[:15, 4:] = table[15:, :4] = np.nan
    return long(table)


@pytest.mark.parametrize(
    ("trials", "tolerance"), [(two_lists(), 1e-8), (chain(50), 1e-4)], ids=["lists", "chain"]
)
def test_the_variances_are_those_of_hendersons_equations(trials, tolerance):
    """Each sum of squares y'Qy has the expected value tr(QV), which is linear in the three variances."""
    y = trials.rating.to_numpy()
    of_pictures, of_raters = (pd.get_dummies(trials[name]).to_numpy(float) for name in ("picture", "rater"))
    designs = [np.ones((len(y), 1)), of_pictures, np.hstack([of_pictures, of_raters])]
    projections = [design @ np.linalg.pinv(design, 1e-9) for design in designs]
    forms = np.diff([*projections, np.eye(len(y))], axis=0)
    traces = [[np.sum(form @ z * z) for z in (of_pictures, of_raters)] + [form.trace()] for form in forms]
    variances = np.linalg.solve(traces, forms @ y @ y)
    assert row(trials).icc_single == pytest.approx(variances[0] / variances.sum(), abs=tolerance)


def test_a_chain_of_lists_takes_time_in_proportion_to_its_size():
    assert seconds(chain(2000)) < 12 * seconds(chain(200))


def test_incomplete_designs_are_unbiased_and_covered():
    rng = np.random.default_rng(0)
    found = pd.concat([al.reliability(long(drawn(rng, 60, 30, 0.2)), jackknife=False) for _ in range(80)])
    assert found.icc_single.mean() == pytest.approx(1 / 2.49, abs=0.02)
    assert found.eval("icc_single_low < 1 / 2.49 < icc_single_high").mean() > 0.88


def test_where_no_interval_would_hold_the_table_says_why():
    table = drawn(np.random.default_rng(0))
    two_did_the_work = np.where((np.arange(8) < 2) | (np.arange(30)[:, None] < 1), table, np.nan)
    cases = {
        "raters and": [long(table[:, :2]), long(table[:2]), long(two_did_the_work)],
        "named raters": [
            long(table).assign(rater=None),
            dataclasses.replace(al.load_dataset("simulated"), trials=None),
        ],
        "undefined": [long([[n] * 6 for n in range(6)])],
    }
    for reason, studies in cases.items():
        for found in map(row, studies):
            assert found.interval.startswith("none: ") and reason in found.interval
            assert found.icc_mean <= 1 and found.filter(regex="_(low|high)$").isna().all()


def test_consistency_is_called_partial_where_pictures_have_different_raters():
    assert row(two_lists(), consistency=True).form == "partial consistency"


@settings(max_examples=8)
@given(st.integers(0, 99), st.floats(0.1, 50), st.floats(-9, 9))
def test_order_and_units_make_no_difference(seed, factor, shift):
    trials = long(drawn(np.random.default_rng(seed), 8, 5, 0.8))
    changed = trials.sample(frac=1, random_state=seed).assign(rating=lambda t: t.rating * factor + shift)
    pd.testing.assert_frame_equal(al.reliability(changed), al.reliability(trials))


def test_norms_with_sd_and_n_give_the_one_way_result():
    data = al.load_dataset("simulated")
    from_norms = al.reliability(dataclasses.replace(data, trials=None), jackknife=False)
    from_trials = al.reliability(data.trials.assign(rater=None), jackknife=False)
    pd.testing.assert_frame_equal(
        from_norms.drop(columns="split_half"), from_trials.drop(columns="split_half")
    )
    assert from_norms.split_half.isna().all()
    assert al.reliability(dataclasses.replace(data, trials=None, raters=None)).icc_mean.isna().all()


def test_the_extremes():
    perfect = row(long([[n] * 5 for n in range(6)]))
    assert perfect[["icc_single", "icc_mean", "raters_needed"]].tolist() == [1, 1, 1]
    assert np.isnan(row(long(np.full((6, 5), 4))).icc_mean)
    assert row(long([[1, 7], [7, 1], [3, 4]])).raters_needed == np.inf
    assert row(long([[1], [2], [3]])).dropna().to_dict() == {"interval": "none: there is no ICC"}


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


def test_an_interval_goes_no_lower_than_a_reliability_can():
    trials = al.load_dataset("oasis").trials.query("scale == 'valence'")
    row = al.reliability(trials[trials.rater.isin(trials.rater.unique()[:3])]).loc["valence"]
    assert row.icc_mean_low == 0 < row.icc_mean < row.icc_mean_high
