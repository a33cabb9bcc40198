import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit

import affectlib as al
from affectlib.evidence import classifier_masses

SCORE_RULES = ["max", "min", "mean", "majority"]
RULES = ["discounted", "dempster", "cautious", "yager", *SCORE_RULES]


@pytest.fixture(scope="module")
def data():
    """One strong source, and ten weak ones that all make the same mistakes."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=900)
    strong, weak = (np.eye(3)[y] + rng.normal(0, noise, (900, 3)) for noise in (0.35, 1.2))
    sources = {"strong": strong} | {f"weak{n}": weak + rng.normal(0, 0.1, weak.shape) for n in range(10)}
    return pd.concat([pd.DataFrame(v).add_prefix(f"{name}__") for name, v in sources.items()], axis=1), y


@pytest.fixture(scope="module")
def fitted(data):
    return al.EvidenceFusion().fit(data[0][:300], data[1][:300])


@pytest.fixture
def model(fitted):
    return copy.copy(fitted)


def test_equations_3_to_5_by_hand():
    masses = classifier_masses([[0.5, -2, np.nan]], [[0.8, 0.7, 0.6], [0.9, 0.95, 0.5]])[:, 0]
    expected = np.zeros((3, 8))
    expected[0, [0b001, 0b111]] = (0.4, 0.6)
    expected[1, [0b101, 0b111]] = (0.95, 0.05)
    expected[2, 0b111] = 1
    np.testing.assert_allclose(masses, expected)


def test_precision_is_held_out_and_smoothed(model, data):
    yes = model.held_out_[0, :, 1] > 0
    right = data[1][:300] == 1
    assert model.precisions_[0, 0, 1] == ((yes & right).sum() + 1) / (yes.sum() + 2)


def test_weak_sources_outvote_a_strong_one_unless_discounted(model, data):
    X = data[0][300:]
    y = data[1][300:]
    alone = (model.margins(X)[0].argmax(1) == y).mean()
    assert model.score(X, y) > alone - 0.01
    assert model.set_params(rule="dempster").score(X, y) < alone - 0.1


def test_verdict(model, data):
    verdict = model.explain(data[0][300:])
    assert (verdict.belief <= verdict.pignistic + 1e-12).all(axis=None)
    assert (verdict.pignistic <= verdict.plausibility + 1e-12).all(axis=None)
    assert verdict.conflict.between(0, 1).all() and verdict.conflict.index[0] == 300
    np.testing.assert_allclose(verdict.shares.sum(axis=1), 1)
    assert verdict.shares.mean().idxmax() == "strong"


@pytest.mark.parametrize("rule", RULES)
def test_missing_source_is_ignorance(data, rule):
    X = data[0].iloc[:, :6]
    y = data[1]
    both = al.EvidenceFusion(rule, C=1).fit(X[:150], y[:150])
    one = al.EvidenceFusion(rule, C=1).fit(X.iloc[:150, :3], y[:150])
    assert (both.predict(X[300:].assign(weak0__1=np.nan)) == one.predict(X.iloc[300:, :3])).mean() > 0.98
    assert both.predict(X[:1] * np.nan) == np.bincount(y[:150]).argmax()


def test_sources_may_be_missing_in_training(data):
    X = data[0].iloc[:, :6].copy()
    y = data[1]
    X.iloc[:300:3, 0] = np.nan
    assert al.EvidenceFusion().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.9


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("max", [0.9, 0.5]), ("min", [0.1, 0.2]), ("mean", [1.4 / 3, 1 / 3]), ("majority", [1, 2])],
)
def test_score_rules_by_hand(model, rule, expected):
    scores = np.array([[[0.9, 0.2]], [[0.4, 0.5]], [[0.1, 0.3]], [[np.nan, np.nan]]])
    model.source_scores = lambda X: np.dstack(
        [scores, 0 * scores[..., 0]]
    )  # nothing speaks for the third class
    shares = model.set_params(rule=rule).predict_proba(None)[0, :2]
    np.testing.assert_allclose(shares, np.divide(expected, sum(expected)), atol=1e-3)


@pytest.mark.parametrize("decision", ["pignistic", "belief", "plausibility"])
@pytest.mark.parametrize("saturation", [0.4, 3])
def test_the_papers_method_step_by_step(model, data, decision, saturation):
    X = data[0][300:330]
    model.set_params(rule="dempster", decision=decision, saturation=saturation)
    pairs = zip(model.margins(X) / saturation, model.precisions_, strict=True)
    fused = al.evidence.combine(np.concatenate([classifier_masses(*pair) for pair in pairs]))
    measure = getattr(al.evidence, decision)(fused)
    measure = measure if decision == "pignistic" else al.evidence.singletons(measure)
    np.testing.assert_allclose(model.predict_proba(X), measure / measure.sum(1, keepdims=True), atol=1e-7)


@pytest.mark.parametrize("rule", SCORE_RULES)
def test_simple_rules_take_the_classes_to_be_equally_common(rule):
    """Unit normals about -1 and +1: equal priors cut at 0, and priors of 9 to 1 at ln(9) / 2."""
    rng = np.random.default_rng(0)
    y = rng.random(1000) < 0.1
    x = rng.normal(np.where(y, 1, -1))[:, None]
    model = al.EvidenceFusion(rule, C=0.3, gamma=0.1).fit(x, y)
    line = np.linspace(-2, 2, 81)
    for priors, expected in (("equal", 0), ("sizes", np.log(9) / 2)):
        cut = line[model.set_params(priors=priors).predict(line[:, None])].min()
        assert cut == pytest.approx(expected, abs=0.25)


@pytest.mark.parametrize("rule", ["cautious", "yager"])
def test_other_rules_combine_the_sources(model, data, rule):
    X = data[0][300:330]
    pairs = zip(model.margins(X), model.precisions_, strict=True)
    sources = [al.evidence.combine(classifier_masses(*pair)) for pair in pairs]
    expected = al.evidence.pignistic(al.evidence.combine(sources, rule))
    np.testing.assert_allclose(model.set_params(rule=rule).predict_proba(X), expected, atol=1e-9)


def test_missing_rows_take_no_part_in_a_sources_tuning(data):
    X = data[0].iloc[:150, 3:6].copy()
    y = data[1][:150]
    present = np.arange(150) % 3 > 0
    X.iloc[~present, 0] = np.nan
    model = al.EvidenceFusion(C=1, cv=PredefinedSplit(np.arange(150) % 4)).fit(X, y)
    alone = al.EvidenceFusion(C=1, cv=PredefinedSplit(np.flatnonzero(present) % 4)).fit(
        X[present], y[present]
    )
    np.testing.assert_allclose(model.held_out_[:, present], alone.held_out_, atol=1e-6)
    np.testing.assert_allclose(model.precisions_, alone.precisions_)


def test_the_best_source_that_is_present_stands_in(model, data):
    X = data[0][300:400].copy()
    X.iloc[:, :3] = np.nan
    model.discounts_ = pd.Series([0.2] + [0.8] * 10, model.sources_)
    found = model.explain(X).belief
    model.discounts_ = pd.Series(0.2, model.sources_)
    np.testing.assert_allclose(found, model.explain(X).belief, atol=1e-5)


def test_chance_earns_no_trust():
    """Tuning makes some sources of noise look a little better than chance."""
    rng = np.random.default_rng(0)
    y = np.arange(100) % 2
    noises = rng.normal(size=(24, 100, 2))
    discounts = [al.EvidenceFusion().fit(noise, y).discounts_.item() for noise in noises]
    assert np.median(discounts) == 0.99 and np.mean(discounts) > 0.85
    assert al.EvidenceFusion().fit(rng.normal(3 * y)[:, None], y).discounts_.item() < 0.1
