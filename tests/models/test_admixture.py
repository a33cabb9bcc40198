import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import affectlib as al
from benchmarks.admixture import literal


def planted(seed, n=60, k=4, d=12):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.full(k, 0.5), n), rng.dirichlet(np.full(d, 0.3), k), rng


@given(st.integers(0, 1000))
def test_optimum_is_the_literal_programs(seed):
    E, P, rng = planted(seed)
    H = np.array([rng.multinomial(3, h) for h in E @ P]) / 3
    profiles = al.Admixture().fit(H, E).profiles_
    assert ((H - E @ profiles) ** 2).sum() == pytest.approx(literal(H, E), abs=1e-6)
    assert profiles.min() >= 0 and np.allclose(profiles.sum(1), 1)


def test_recovers_planted_profiles_and_inverts():
    E, P, _ = planted(0)
    H = pd.DataFrame(E @ P).add_prefix("c__")
    model = al.Admixture(inverse="nearest").fit(H, pd.DataFrame(E, columns=list("wxyz")))
    assert model.profiles_.index.tolist() == list("wxyz") and model.profiles_.columns.equals(H.columns)
    np.testing.assert_allclose(model.profiles_, P, atol=1e-4)
    np.testing.assert_allclose(model.predict(H), E, atol=1e-3)
    np.testing.assert_allclose(model.bootstrap(H, E, 3), [P] * 3, atol=1e-4)


def test_thresholds_by_hand():
    H = [[0.6, 0.35, 0.05], [0.05, 0.05, 0.9], [0.34, 0.33, 0.33]]
    E = [[1, 0], [0, 1], [1, 0]]
    model = al.Admixture(min_probability=0.35).fit(H, E)  # the third picture is left empty
    np.testing.assert_allclose(model.profiles_, [[12 / 19, 7 / 19, 0], [0, 0, 1]], atol=1e-4)
    np.testing.assert_allclose(model.predict(H)[2], [2 / 3, 1 / 3])
    assert al.Admixture(min_share=0.5).fit(H, E).kept_.tolist() == [True, False, False]
    with pytest.raises(ValueError, match="No concept is left"):
        al.Admixture(min_probability=0.95).fit(H, E)


def test_bayes_rule_by_hand():
    H = np.array([[0.8, 0.2]] * 3 + [[0.4, 0.6]])
    E = np.array([[1, 0]] * 3 + [[0, 1]])
    # Each emotion's votes for each concept, with one more picture of each at the mean emotions of 3/4 and 1/4.
    joint = np.array([[2.4 + 0.75, 0.6 + 0.75], [0.4 + 0.25, 0.6 + 0.25]])
    first, second = (joint / joint.sum(0)).T
    predicted = al.Admixture().fit(H, E).predict([[1, 0], [1, 3]])
    np.testing.assert_allclose(predicted, [first, (first + 3 * second) / 4], atol=1e-4)


def test_the_default_beats_the_mean_in_kl_where_the_nearest_mixture_does_not():
    E, P, rng = planted(0, n=600)
    H = rng.multinomial(3, E @ P)
    model = al.Admixture().fit(H[:400], E[:400])
    bayes = model.predict(H[400:])
    nearest = model.set_params(inverse="nearest").predict(H[400:])
    losses = [al.metrics.kl_divergence(E[400:], q).mean() for q in (bayes, E[:400].mean(0), nearest)]
    assert losses == sorted(losses)


@pytest.mark.parametrize("inverse", ["bayes", "nearest"])
def test_an_emotion_that_nobody_chose_changes_nothing(inverse):
    E, P, rng = planted(0)
    H = rng.multinomial(20, E @ P)
    new = rng.dirichlet(np.full(12, 5), 9)
    padded = np.insert(E, 1, 0, axis=1)
    model = al.Admixture(inverse=inverse).fit(H, padded)
    expected = al.Admixture(inverse=inverse).fit(H, E).predict(new)
    np.testing.assert_allclose(model.predict(new), np.insert(expected, 1, 0, axis=1), atol=1e-9)
    assert not model.profiles_[1].any()
    assert not model.bootstrap(H, padded, 2)[:, 1].any()


def test_an_emotion_whose_pictures_have_no_concepts_has_no_profile():
    model = al.Admixture().fit([[3, 1], [1, 3], [0, 0]], np.eye(3))
    assert not model.profiles_[2].any()
    assert model.predict([[1, 1]])[0, 2] == 0


def test_bootstrap_spreads_as_a_mean_does():
    """With one emotion per picture, a profile is the mean of that emotion's pictures."""
    H = np.random.default_rng(0).dirichlet([2, 2], 100)
    E = np.eye(2)[np.arange(100) % 2]
    draws = al.Admixture().fit(H, E).bootstrap(H, E, 80)
    assert draws[:, 0, 0].std() == pytest.approx(H[::2, 0].std() / np.sqrt(50), rel=0.25)
