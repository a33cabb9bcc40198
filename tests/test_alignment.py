"""Wherever two pandas objects meet, their order does not matter, or they are refused."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_validate

import affectlib as al
from affectlib import metrics

ROWS = 40
INDEXES = {
    "paths": pd.Index([f"{number}.jpg" for number in range(ROWS)]),
    "range": pd.RangeIndex(ROWS),
    "numbers": pd.Index(1000 - 7 * np.arange(ROWS)),
    "levels": pd.MultiIndex.from_product([["a", "b"], range(ROWS // 2)]),
}
FOLDS = list(KFold(2).split(range(ROWS)))
CLASSIFIERS = ["HybridSVC", "EvidenceFusion"]
MODELS = ["Admixture", "HybridSVR", "KernelSoftmax", "KernelRegressor", "ConceptModel", *CLASSIFIERS]
METRICS = [
    "kl_divergence",
    "bhattacharyya",
    "chebyshev",
    "cosine",
    "intersection",
    "dominant_accuracy",
    "distribution_scores",
    "rating_scores",
]


class Study:
    """Random tables with one index, and named or numbered columns."""

    def __init__(self, seed=0, index="paths", named=True):
        self.rng = np.random.default_rng(seed)
        rows = INDEXES[index]
        features = self.rng.dirichlet(np.ones(4), ROWS)
        emotions = ["awe", "fear", "joy"] if named else None
        self.X = pd.DataFrame(features, rows, ["a__0", "a__1", "b__0", "b__1"] if named else None)
        self.Y = pd.DataFrame(features @ self.rng.dirichlet(np.ones(3), 4), rows, emotions)
        self.guess = pd.DataFrame(self.rng.dirichlet(np.ones(3), ROWS), rows, emotions)
        self.groups = pd.Series(self.rng.permutation(ROWS) // 4, rows)
        self.weights = pd.Series(self.rng.uniform(1, 9, ROWS), rows)

    def rows_shuffled(self, table):
        return table.sample(frac=1, random_state=self.rng)

    def shuffled(self, table):
        table = self.rows_shuffled(table)
        return table if table.ndim == 1 else table.iloc[:, np.roll(np.arange(table.shape[1]), 1)]


studies = st.builds(Study, st.integers(0, 1000), st.sampled_from(list(INDEXES)), st.booleans())


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=6)
@given(studies)
def test_models_do_not_mind_the_order(name, study):
    X = study.X
    y = study.Y.iloc[:, 0].rank() > ROWS / 2 if name in CLASSIFIERS else study.Y
    groups = {} if name == "Admixture" else {"groups": study.groups}
    expected = getattr(al, name)(n_jobs=1).fit(X, y, **groups)
    shuffled_groups = {key: study.shuffled(value) for key, value in groups.items()}
    model = getattr(al, name)(n_jobs=1).fit(X, study.rows_shuffled(y), **shuffled_groups)

    for learned in ("held_out_", "residuals_", "penalty_"):  # these depend on the groups
        np.testing.assert_array_equal(getattr(model, learned, 0), getattr(expected, learned, 0))
    np.testing.assert_allclose(model.predict(X.iloc[:, ::-1]), expected.predict(X))
    score = model.score(study.shuffled(X), study.shuffled(y), study.shuffled(study.weights))
    assert score == pytest.approx(
        expected.score(X, y.to_numpy(), study.weights.to_numpy()), rel=1e-4, abs=1e-7
    )


@settings(max_examples=6)
@given(studies)
def test_bootstrap_does_not_mind_the_order(study):
    model = al.Admixture().fit(study.X, study.Y)
    found = model.bootstrap(study.X.iloc[:, ::-1], study.shuffled(study.Y), 2)
    np.testing.assert_allclose(found, model.bootstrap(study.X, study.Y, 2), atol=1e-6)


def test_reasons_do_not_mind_the_order_of_columns():
    study = Study()
    model = al.ConceptModel(prior=False).fit(study.X, study.Y)
    assert model.reasons(study.X.iloc[:, ::-1]).equals(model.reasons(study.X))


@given(studies)
def test_metrics_do_not_mind_the_order(study):
    truth = study.Y
    for name in METRICS:
        metric = getattr(metrics, name)
        for guess in (study.guess, study.guess.mean()):
            np.testing.assert_allclose(metric(truth, study.shuffled(guess)), metric(truth, guess.to_numpy()))
    yes = study.guess > 0.3
    assert metrics.true_positive_rate(yes, study.shuffled(yes)).tolist() == [1, 1, 1]

    means = truth.iloc[:, 0]
    assert metrics.rating_scores(means, study.shuffled(means)).iloc[0] == 0
    assert metrics.rating_scores(means.to_frame(), study.shuffled(means)).iloc[0] == 0
    assert metrics.paired_test(means + 1, study.shuffled(means))[["low", "high"]].tolist() == pytest.approx(
        [1, 1]
    )
    sd = study.guess.iloc[:, 0] / 10
    in_order = (means.to_numpy(), sd.to_numpy(), study.weights.to_numpy())
    shuffled = (means, study.shuffled(sd), study.shuffled(study.weights))
    assert metrics.reliability(*shuffled) == metrics.reliability(*in_order)
    assert metrics.raters_worth(0.3, *shuffled) == metrics.raters_worth(0.3, *in_order)


@given(studies)
def test_evaluation_does_not_mind_the_order(study):
    ratings = 7 * study.Y
    scores = al.fold_scores(ratings, study.shuffled(ratings), FOLDS)
    np.testing.assert_allclose(scores, [[0, 1] * 3] * 2)
    found = al.held_out(Ridge(), study.rows_shuffled(study.X), ratings, 2)
    pd.testing.assert_frame_equal(found, al.held_out(Ridge(), study.X, ratings, FOLDS))


def test_row_numbers_are_refused_for_tables_in_two_orders():
    study = Study()
    with pytest.raises(ValueError, match="could mean either"):
        al.held_out(Ridge(), study.X, study.Y[::-1], FOLDS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda Y: Y.reset_index(drop=True), r"only in \w+: '0.jpg'.*: 0, 1, 2 and 37 more.*to_numpy"),
        (lambda Y: Y.rename({"3.jpg": "3.png"}), "'3.jpg'.*'3.png'"),
        (lambda Y: Y[1:], "different rows"),
        (lambda Y: pd.concat([Y, Y[:1]]), "repeats '0.jpg'"),
        (lambda Y: Y.set_axis(INDEXES["levels"]), "different rows"),
    ],
)
def test_other_rows_are_refused(change, message):
    study = Study()
    with pytest.raises(ValueError, match=message):
        al.Admixture().fit(study.X, change(study.Y))
    with pytest.raises(ValueError, match=message):
        metrics.cosine(study.Y, change(study.Y))


def test_other_columns_are_refused():
    study = Study()
    model = al.Admixture().fit(study.X, study.Y)
    renamed = study.Y.rename(columns={"joy": "anger"})
    with pytest.raises(ValueError, match="different columns.*'joy'"):
        metrics.rating_scores(study.Y, renamed)
    with pytest.raises(ValueError, match="different columns.*'joy'.*'anger'"):
        model.score(study.X, renamed)
    with pytest.raises(ValueError, match="different columns.*'b__1'"):
        model.predict(study.X.iloc[:, :3])
    assert not metrics.chebyshev(study.Y, study.Y.assign(error="")).any()


def test_repeated_labels_in_one_order_are_paired_as_they_stand():
    study = Study()
    draw = study.rng.integers(ROWS, size=ROWS)
    X = study.X.iloc[draw]
    Y = study.Y.iloc[draw]
    expected = al.Admixture().fit(X.to_numpy(), Y.to_numpy()).profiles_
    np.testing.assert_allclose(al.Admixture().fit(X, Y).profiles_, expected, atol=1e-6)
    with pytest.raises(ValueError, match="repeats"):
        al.Admixture().fit(X, Y[::-1])


def test_an_array_leaves_the_other_tables_to_be_aligned():
    study = Study()
    X = study.X.to_numpy()
    found = al.HybridSVR().fit(X, study.Y, study.groups[::-1])
    np.testing.assert_array_equal(found.held_out_, al.HybridSVR().fit(X, study.Y, study.groups).held_out_)


@pytest.mark.parametrize("index", list(INDEXES))
def test_cross_validate_cannot_slice_two_orders_into_a_wrong_score(index):
    study = Study(index=index)
    model = al.ConceptModel(prior=False)
    assert cross_validate(model, study.X, study.Y, cv=2)["test_score"].min() > 0.9
    with pytest.raises(ValueError, match="different rows"):
        cross_validate(model, study.X, study.shuffled(study.Y), cv=2)
