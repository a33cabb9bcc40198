import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, PredefinedSplit, cross_val_score
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, SVR

import affectlib as al

LITERAL = {"epsilon": 0.02, "scale": [], "equal_blocks": False, "random_state": None}


def problem(seed, n=90):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((n, 9)), columns=[f"{block}__{i}" for block in "abc" for i in range(3)])
    Y = pd.DataFrame({"one": np.sin(4 * X.a__0), "two": X.b__0 * X.c__1, "noise": 0}) + rng.normal(
        0, 0.1, (n, 3)
    )
    return X, Y


@given(st.integers(0, 1000), st.sampled_from([0.01, 1.0, 30.0]), st.sampled_from([0, 0.02, 0.5, 5]))
def test_regression_solver_matches_libsvm(seed, C, epsilon):
    X, Y = problem(seed, 50)
    train = np.arange(5, 46)
    test = np.r_[:5, 46:50]
    settings = LITERAL | {"epsilon": epsilon, "cv": [(train, test)]}
    model = al.HybridSVR([C, C / 3], 1, **settings).fit(X.to_numpy(), Y.one)
    peer = SVR(C=model.selection_.C.item(), gamma=1, epsilon=epsilon, tol=1e-6)
    held_out = clone(peer).fit(X.iloc[train], Y.one[train]).predict(X.iloc[test])
    np.testing.assert_allclose(model.held_out_[test, 0], held_out, atol=5e-3)
    np.testing.assert_allclose(model.predict(X.to_numpy()), peer.fit(X, Y.one).predict(X), atol=5e-3)


@given(st.integers(0, 1000), st.sampled_from([0.3, 10.0]))
def test_balancing_equals_repeating_the_positives(seed, C):
    X, Y = problem(seed, 40)
    y = np.where(Y.one.rank() > 30, 1.0, -1.0)
    repeated = np.r_[np.flatnonzero(y < 0), np.flatnonzero(y > 0).repeat(3)]
    model = al.HybridSVC(C, 1, subsets=[tuple("abc")], scale=[], equal_blocks=False).fit(X, y)
    expected = SVC(C=C, gamma=1, tol=1e-6).fit(X.iloc[repeated], y[repeated]).decision_function(X)
    np.testing.assert_allclose(model.margins(X)[:, 1], expected, atol=1e-2)


@pytest.mark.parametrize("seed", range(3))
def test_selects_what_grid_search_selects(seed):
    X, Y = problem(seed)
    grid = {"C": [0.1, 1, 10], "gamma": [0.1, 1]}
    model = al.HybridSVR(**grid, **LITERAL).fit(X, Y)
    subsets = [subset for size in (1, 2, 3) for subset in itertools.combinations("abc", size)]
    for number, target in enumerate(Y):
        search = GridSearchCV(SVR(epsilon=0.02), grid, scoring="neg_mean_squared_error")
        fits = {subset: clone(search).fit(al.select(X, *subset).to_numpy(), Y[target]) for subset in subsets}
        blocks, best = max(fits.items(), key=lambda item: item[1].best_score_)
        row = model.selection_.loc[target]
        assert (row.blocks, {"C": row.C, "gamma": row.gamma}) == (blocks, best.best_params_)
        assert row.mse == pytest.approx(-best.best_score_, rel=2e-3)
        np.testing.assert_allclose(
            model.predict(X)[:, number], best.predict(al.select(X, *blocks).to_numpy()), atol=5e-3
        )
        alone = fits["a",].predict(al.select(X, "a").to_numpy())
        np.testing.assert_allclose(model.predict_subsets(X)["a"][:, number], alone, atol=0.02)


def test_groups_and_scaling_use_the_training_rows():
    X, Y = problem(0)
    groups = np.arange(90) // 6
    X = al.select(X, "a").rename(columns=lambda name: name.replace("a__", "low_level__")) * [1, 1000, 0.01]
    model = al.HybridSVR(1, 1, **LITERAL | {"scale": ["low_level"]}).fit(X, Y.one, groups)
    scores = cross_val_score(
        SVR(epsilon=0.02, gamma=1),
        X / np.ptp(X, axis=0),
        Y.one,
        groups=groups,
        cv=GroupKFold(),
        scoring="neg_mean_squared_error",
    )
    assert model.selection_.mse.item() == pytest.approx(-scores.mean(), rel=2e-3)
    np.testing.assert_allclose(model.predict(X[:1]), model.predict(X)[:1], atol=1e-5)


@pytest.mark.parametrize("floor", [0, 0.8])
def test_clipping_and_the_floor_by_hand(floor):
    """Twice the shares are no distribution, so their outputs are left as they are."""
    X, _ = problem(0, 150)
    shares = np.random.default_rng(0).multinomial(2, softmax(6 * X.to_numpy()[:, :3], axis=1)) / 2
    outputs = al.HybridSVR().fit(X, 2 * shares).predict(X) / 2
    raised = np.maximum(outputs, floor * shares.mean(0))
    assert (raised > outputs + 0.05).any()
    predicted = al.HybridSVR(floor=floor).fit(X, shares).predict(X)
    np.testing.assert_allclose(predicted, normalize(raised, "l1"), atol=0.01)


def test_a_row_of_zeros_becomes_the_mean():
    """Most votes for each emotion are 0, and so is a regressor that is too stiff to follow the others."""
    shares = np.eye(4)[[0, 0, 1, 2, 3] * 6]
    model = al.HybridSVR(C=1e-30, epsilon=0, floor=0).fit(np.zeros((30, 1)), shares)
    np.testing.assert_allclose(model.predict([[0]]), [[0.4, 0.2, 0.2, 0.2]])


def test_each_target_learns_from_the_pictures_that_have_it():
    X, Y = problem(0)
    is_rated = np.arange(90) % 3 > 0
    folds = np.arange(90) % 5
    model = al.HybridSVR(1, 1, cv=PredefinedSplit(folds), **LITERAL).fit(X, Y.assign(two=Y.two[is_rated]))
    alone = al.HybridSVR(1, 1, cv=PredefinedSplit(folds[is_rated]), **LITERAL)
    alone.fit(X[is_rated], Y.two[is_rated])
    np.testing.assert_allclose(model.predict(X)[:, 1], alone.predict(X), atol=2e-3)
    assert model.selection_.mse["two"] == pytest.approx(alone.selection_.mse.item(), rel=2e-3)


def test_the_default_beats_the_mean_in_kl_where_clipping_does_not():
    X, _ = problem(0, 500)
    votes = np.random.default_rng(0).multinomial(5, softmax(5 * X.to_numpy()[:, :6], axis=1)) / 5

    def divergence(predicted):
        return al.metrics.kl_divergence(votes[200:], predicted).mean()

    floored = al.HybridSVR().fit(X[:200], votes[:200]).predict(X[200:])
    clipped = al.HybridSVR(floor=0).fit(X[:200], votes[:200]).predict(X[200:])
    assert divergence(floored) < 0.6 * divergence(votes[:200].mean(0))
    assert divergence(clipped) > 1.2 * divergence(floored)
    assert clipped.min() == 0


@pytest.mark.parametrize("name", ["HybridSVR", "HybridSVC", "EvidenceFusion"])
def test_names_and_units_of_features_change_nothing(name):
    X, Y = problem(0, 150)
    y = Y.one if name == "HybridSVR" else Y.one > 0.5
    other = X * np.logspace(-4, 4, 9) + 3
    other.columns = [f"{block}__{i}" for block in ("tamura", "tex", "low_level") for i in range(3)]
    plain = getattr(al, name)().fit(X[:100], y[:100])
    renamed = getattr(al, name)().fit(other[:100], y[:100])
    np.testing.assert_allclose(renamed.predict(other[100:]), plain.predict(X[100:]), atol=0.01)
    assert plain.score(X[100:], y[100:]) > 0.75


@pytest.mark.parametrize("unit", [1e-5, 1e5])
def test_the_targets_units_change_nothing(unit):
    X, Y = problem(0)
    predicted = al.HybridSVR().fit(X, unit * Y.one).predict(X)
    np.testing.assert_allclose(predicted / unit, al.HybridSVR().fit(X, Y.one).predict(X), atol=0.02)


def test_default_scaling_by_hand():
    rng = np.random.default_rng(0)
    mixed = rng.normal(size=(60, 30)) * np.logspace(-2, 2, 30)
    shares = rng.dirichlet([5, 1, 0.2], 60)
    directions = normalize(rng.normal(size=(60, 3)) * [1, 3, 9])
    y = shares[:, 0] + directions[:, 1]
    blocks = {"a": mixed, "b": shares, "c": directions}
    X = pd.concat([pd.DataFrame(values).add_prefix(f"{name}__") for name, values in blocks.items()], axis=1)
    model = al.HybridSVR(1, 0.5, subsets=[("a", "b", "c")]).fit(X, y)

    compared = [mixed / mixed.std(0), np.sqrt(shares), directions]
    equal = np.hstack([block / np.sqrt(cdist(block, block, "sqeuclidean").mean()) for block in compared])
    expected = SVR(C=1, gamma=0.5, epsilon=0.25 * y.std()).fit(equal, y).predict(equal)
    np.testing.assert_allclose(model.predict(X), expected, atol=5e-3)


def test_default_folds_are_shuffled_and_seeded():
    x = np.linspace(0, 6, 100)[:, None]
    first, second = (al.HybridSVR().fit(x, np.sin(x[:, 0])).selection_ for _ in range(2))
    assert first.equals(second)
    assert first.mse.item() < 0.05  # folds in file order would have to extrapolate


@pytest.mark.parametrize("name", ["HybridSVC", "EvidenceFusion"])
@pytest.mark.parametrize(
    ("sizes", "groups"),
    [
        ([40, 40, 10], np.r_[np.arange(80) // 4, [99] * 10]),
        ([40, 40, 2], np.r_[np.arange(80) // 4, [99] * 2]),
        ([40, 20], np.r_[np.arange(40) // 4, [99] * 20]),
        ([20, 20, 20], np.arange(60) // 20),
        ([20, 20], np.arange(40) // 20),
        ([40, 40, 3], None),
    ],
)
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_class_within_one_group_is_recognized(name, sizes, groups):
    rng = np.random.default_rng(0)
    y = np.arange(len(sizes)).repeat(sizes)
    X, new = np.eye(3)[y] + rng.normal(0, 0.1, (2, len(y), 3))
    model = getattr(al, name)().fit(X, y, groups)
    assert model.predict(new).tolist() == y.tolist()


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_class_of_one_picture_is_recognized():
    y = np.r_[[0] * 20, [1] * 20, 2]
    X = np.eye(3)[y] + np.random.default_rng(0).normal(0, 0.1, (41, 3))
    assert al.HybridSVC().fit(X, y).predict(X).tolist() == y.tolist()


def test_classifier_picks_each_class_its_blocks():
    X, _ = problem(0, 300)
    y = np.where(X.a__0 > 0.8, "rare", np.where(X.b__0 > 0.5, "high", "low"))
    model = al.HybridSVC().fit(X[:200], y[:200])
    blocks = model.selection_.blocks
    assert blocks["high"] == blocks["low"] == ("a", "b") and "a" in blocks["rare"]
    assert model.score(X[200:], y[200:]) > 0.85


@pytest.mark.parametrize("name", ["HybridSVR", "HybridSVC", "EvidenceFusion"])
def test_too_many_rows_fail_at_once(name):
    with pytest.raises(MemoryError, match="KernelSoftmax"):
        getattr(al, name)().fit(np.zeros((2_000_000, 1)), np.arange(2_000_000) % 2)


def test_the_first_of_equal_candidates_wins():
    X, Y = problem(0)
    twins = pd.DataFrame({"a__0": X.a__0, "b__0": X.a__0})
    for subsets in (["a", "b"], ["b", "a"]):
        model = al.HybridSVR(subsets=subsets).fit(twins, Y.one)
        assert model.selection_.blocks.item() == (subsets[0],)
        assert model.selection_.mse.item() == model.cv_results_.mse.min()


def test_the_floor_follows_the_noise():
    X = np.random.default_rng(0).random((150, 3))
    exact = softmax(6 * X, axis=1)
    one_vote = np.random.default_rng(0).multinomial(1, softmax(2 * X, axis=1))
    assert al.HybridSVR(epsilon=0).fit(X, exact).floor_ <= 0.03
    assert al.HybridSVR().fit(X, one_vote).floor_ >= 0.3


def test_many_rows_are_predicted_as_few_are():
    X, Y = problem(0)
    model = al.HybridSVR(1, 1).fit(X, Y)
    np.testing.assert_allclose(
        model.predict(pd.concat([X] * 50)), np.tile(model.predict(X), (50, 1)), atol=1e-6
    )


def test_the_default_grid_follows_the_data():
    X, Y = problem(0)
    X = 100 * al.select(X, "a")
    tried = al.HybridSVR(scale=[], equal_blocks=False).fit(X, Y.one).cv_results_
    typical = cdist(X, X, "sqeuclidean").mean()
    np.testing.assert_allclose(tried.gamma.unique() * typical, [0.1, 0.3, 1, 3], rtol=1e-5)
    np.testing.assert_allclose(tried.C.unique() / Y.one.std(ddof=0), [0.3, 1, 3, 10])


@pytest.mark.parametrize("name", ["HybridSVC", "EvidenceFusion"])
def test_classifiers_are_not_tested_on_their_training_groups(name):
    """A group's pictures look alike and share a label that nothing else predicts."""
    rng = np.random.default_rng(0)
    groups = np.arange(40).repeat(4)
    X = rng.normal(size=(40, 20))[groups] + rng.normal(0, 0.1, (160, 20))
    y = groups % 2
    right = (getattr(al, name)().fit(X, y, groups).held_out_[..., 1] > 0) == y
    assert right.mean() < 0.75


def test_a_classifier_below_chance_is_ignored_and_not_inverted():
    """Each point's neighbors are of the other class, so held-out margins point the wrong way."""
    x = np.arange(30.0)[:, None]
    y = np.arange(30) % 2
    model = al.HybridSVC(10, 1, scale=[], equal_blocks=False).fit(x, y)
    assert model.selection_.rate.max() < 0.3
    assert not model.decision_function(x).any()


def test_log_odds_do_not_depend_on_the_size_of_the_margins():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    x = rng.normal(2 * y - 1)[:, None]
    tiny, small = (al.HybridSVC(C, 0.3).fit(x, y).decision_function([[-1], [1]]) for C in (1e-5, 1e-3))
    np.testing.assert_allclose(tiny, small, atol=0.1)
    assert tiny[1] > 1


def test_the_prediction_minds_the_classes_sizes():
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.1
    model = al.HybridSVC(1, 0.1).fit(rng.normal(2 * y - 1)[:, None], y)
    assert model.margins([[0.5]])[0, 1] > 0
    assert model.predict([[0.5], [2]]).tolist() == [False, True]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scale": "a"}, r"such as \['a'\]"),
        (
            {"scale": ["a", "low-level"]},
            r"scale names \['low-level'\], but X has the blocks \['a', 'b', 'c'\]",
        ),
        ({"floor": -1}, "floor cannot"),
        ({"epsilon": np.nan}, "epsilon cannot"),
        ({"C": [1, 0]}, "positive"),
        ({"subsets": []}, "one subset or more"),
        ({"subsets": [("a", "z")]}, r"names \['z'\]"),
    ],
)
def test_wrong_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        al.HybridSVR(**settings).fit(*problem(0))


def test_one_group_is_refused():
    with pytest.raises(ValueError, match="one group"):
        al.HybridSVR().fit(*problem(0), groups=np.zeros(90))


def test_the_papers_scaling_leaves_a_table_without_descriptors_as_it_is():
    X, Y = problem(0)
    papers = al.HybridSVR(1, 1, scale=["low_level", "handcrafted"]).fit(X, Y)
    np.testing.assert_array_equal(papers.predict(X), al.HybridSVR(1, 1, scale=[]).fit(X, Y).predict(X))
