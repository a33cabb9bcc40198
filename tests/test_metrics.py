import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial import distance
from sklearn.metrics import balanced_accuracy_score

from affectlib import metrics


@given(st.integers(0, 1000))
def test_against_scipy_and_sklearn(seed):
    p, q = np.random.default_rng(seed).dirichlet(np.ones(6), 2)
    scores = metrics.distribution_scores([p], [q])
    assert scores["KL"] == pytest.approx(stats.entropy(p, q))
    assert scores["Chebyshev"] == pytest.approx(distance.chebyshev(p, q))
    assert scores["cosine"] == pytest.approx(1 - distance.cosine(p, q))
    assert scores["intersection"] == pytest.approx(1 - distance.cityblock(p, q) / 2)
    assert scores["Bhattacharyya"] == pytest.approx(1 - distance.sqeuclidean(p**0.5, q**0.5) / 2)
    assert metrics.true_positive_rate(p > 1 / 6, q > 1 / 6) == pytest.approx(
        balanced_accuracy_score(p > 1 / 6, q > 1 / 6)
    )


def test_kl_floor_by_hand():
    assert metrics.kl_divergence([0.5, 0.5], [1, 0]) == pytest.approx(
        0.5 * np.log(0.5) + 0.5 * np.log(0.5e10)
    )


def test_tables_are_matched_by_name():
    truth = pd.DataFrame([[1, 0], [0.3, 0.7]], ["a", "b"], ["awe", "fear"])
    assert metrics.chebyshev(truth, truth.iloc[::-1, ::-1]).tolist() == [0, 0]
    assert metrics.chebyshev(truth, truth.iloc[0, ::-1]).tolist() == [0, 0.7]


def test_wrong_input():
    with pytest.raises(ValueError, match="not distributions"):
        metrics.kl_divergence([[3, 8]], [[0.5, 0.5]])
    with pytest.raises(ValueError, match="shape"):
        metrics.kl_divergence([[1, 0]], [[1, 0], [0, 1]])


def test_paired_test_without_overlap_is_students():
    a, b = np.random.default_rng(0).normal(size=(2, 10))
    assert metrics.paired_test(a, b, test_size=0)["p"] == pytest.approx(stats.ttest_rel(a, b).pvalue)


def test_raters_worth_recovers_a_panels_size():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=20_000)
    means, panel = (truth + rng.normal(0, 1.5 / np.sqrt(n), truth.shape) for n in (30, 6))
    assert metrics.raters_worth(np.corrcoef(means, panel)[0, 1], means, 1.5, 30) == pytest.approx(6, rel=0.06)


def test_a_constant_prediction_has_no_correlation():
    truth = pd.DataFrame({"valence": [1, 2, 6], "arousal": [3, 3, 3]})
    scores = metrics.rating_scores(truth, [[3, 1], [3, 2], [3, 3]])
    assert scores.to_dict() == {"valence AAD": 2, "valence r": 0, "arousal AAD": 1, "arousal r": 0}


def test_scores_that_would_broadcast_are_refused():
    with pytest.raises(ValueError, match="one score per split"):
        metrics.paired_test([1, 2, 3], [[1], [2], [3]])
    with pytest.raises(ValueError, match="on one scale"):
        metrics.reliability([[1, 2], [3, 5]], 1, 9)


def test_a_missing_rating_is_passed_over_and_a_missing_prediction_is_not():
    truth = pd.Series([1, np.nan, 2, 3], name="valence")
    assert metrics.rating_scores(truth, [2, 9, 3, 4]).tolist() == pytest.approx([1, 1])
    assert metrics.rating_scores(truth, [2, 9, np.nan, 4]).isna().all()
    assert metrics.reliability([2, 4, np.nan, 6], [2, 2, np.nan, 2], 4) == 0.75
