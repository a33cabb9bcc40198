import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

import affectlib as al
from affectlib.models.inputs import inner_folds


def problem(n, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        rng.normal(size=(n, 6)), columns=[f"{block}__{i}" for block in ("signal", "noise") for i in range(3)]
    )
    truth = softmax(2 * np.sin(X.to_numpy()[:, :3]), axis=1)
    return X, truth, rng.multinomial(11, truth) / 11


def test_the_kernel_is_the_most_likely_one():
    """By scikit-learn's marginal likelihood, and a prior under which each log is normal about -1 with an SD of 2."""
    X, _, votes = problem(60)
    X = al.select(X, "signal").to_numpy()
    y = votes[:, 0]
    [kernel] = al.KernelRegressor().fit(X, y).kernels_

    def loss(logs):
        weight, gamma, noise = np.exp(logs)
        covariance = weight * kernels.RBF((2 * gamma) ** -0.5) + kernels.ConstantKernel(1)
        peer = GaussianProcessRegressor(covariance, alpha=noise, optimizer=None, normalize_y=True)
        peer.fit(X / X.std(0) / np.sqrt(6), y)  # a mean squared distance of 1
        return -peer.log_marginal_likelihood_value_ + ((logs + 1) ** 2).sum() / 8

    best = minimize(loss, [0, 0, -1], method="SLSQP", bounds=[(-8, 5), (-5, 0.7), (-5, 2)])
    found = np.log([*kernel.weights_, *kernel.gammas_, kernel.noise_])
    np.testing.assert_allclose(found, best.x, atol=0.05)


def test_the_softmax_is_weighted_logistic_regression():
    X, _, Y = problem(80)
    model = al.ConceptModel([2.0], prior=False).fit(X + 3, Y)
    features = (X.to_numpy() + 3) / np.sqrt(X.var(ddof=0).sum())
    weights = Y.ravel() / 2  # the same as a penalty of 2
    peer = LogisticRegression(tol=1e-9).fit(features.repeat(3, 0), [0, 1, 2] * 80, weights)
    np.testing.assert_allclose(model.predict(X + 3), peer.predict_proba(features), atol=1e-3)


@pytest.mark.parametrize("rows", [50, 9000])
def test_least_squares_are_ridge_regression_on_the_training_rows(rows):
    X, Y, _ = problem(rows)
    ratings = 7 * Y
    folds = [(np.arange(20), np.arange(40, 50)), (np.arange(10, rows), np.arange(10))]
    model = al.ConceptModel([3.0], prior=False, cv=folds).fit(X, ratings)
    features = X.to_numpy() / np.sqrt(X.var(ddof=0).sum())
    np.testing.assert_allclose(model.predict(X), Ridge(3).fit(features, ratings).predict(features))
    errors = [
        ratings[test] - Ridge(3).fit(features[train], ratings[train]).predict(features[test])
        for train, test in folds
    ]
    np.testing.assert_allclose(model.residuals_, np.vstack(errors))


@pytest.mark.parametrize(("rated", "rank"), [(19, 18), (9, 9), (8, None)])
def test_an_intervals_radius_is_the_conformal_rank_of_the_errors(rated, rank):
    X, Y, _ = problem(19)
    Y[rated:, 0] = np.nan
    model = al.KernelRegressor().fit(X, 7 * Y)
    low, high = model.predict_interval(X[:1], 0.9)
    errors = np.sort(abs(model.residuals_[:, 0]))
    assert (high - low)[0, 0] / 2 == pytest.approx(errors[rank - 1] if rank else np.inf)


@pytest.mark.parametrize("landmarks", [2000, 120])
def test_softmax_learns_the_truth_and_ignores_the_noise_block(landmarks):
    X, truth, votes = problem(700)
    model = al.KernelSoftmax(landmarks=landmarks).fit(X[:500], votes[:500])
    assert al.metrics.kl_divergence(truth[500:], model.predict(X[500:])).mean() < 0.02
    assert model.kernel_.weights_[0] > 10 * model.kernel_.weights_[1]


def test_softmax_keeps_an_unseen_emotion_possible():
    X, _, votes = problem(60)
    assert al.KernelSoftmax().fit(X, np.c_[votes, np.zeros(60)]).predict(X).min() > 1e-8
    with pytest.raises(ValueError, match="sum to 1"):
        al.KernelSoftmax().fit(X, 11 * votes)


def test_regressor_covers_and_does_not_mind_units():
    X, _, votes = problem(2400)
    model = al.KernelRegressor().fit(X[:400], votes[:400, 0])
    low, high = model.predict_interval(X[400:])
    assert np.mean((low <= votes[400:, 0]) & (votes[400:, 0] <= high)) == pytest.approx(0.9, abs=0.03)
    units = [1, 1e3, 1e-3, 1, 5, 1]
    rescaled = al.KernelRegressor().fit(X[:400] * units, 100 * votes[:400, 0] + 7)
    np.testing.assert_allclose(rescaled.predict(X[400:] * units), 100 * model.predict(X[400:]) + 7, atol=0.3)


@given(st.integers(0, 1000))
def test_contributions_add_up_and_absent_concepts_give_nothing(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        rng.normal(size=(40, 3)).clip(0), columns=["affect__a puppy", "affect__a gun", "mine__rain"]
    )
    Y = pd.DataFrame(rng.dirichlet([1, 1], 40), columns=["u", "v"])
    ratings = al.ConceptModel().fit(X, 7 * Y)
    shares = al.ConceptModel(penalties=[1]).fit(X, Y)
    terms = ratings.contributions(X, "v")
    np.testing.assert_allclose(terms.sum(axis=1), ratings.predict(X)[:, 1])
    assert not terms.to_numpy()[:, :-1][X == 0].any()
    sums = np.transpose([shares.contributions(X, name).sum(axis=1) for name in Y])
    np.testing.assert_allclose(softmax(sums, axis=1), shares.predict(X))


def test_norms_speak_for_a_concept_that_training_never_saw():
    phrases = ["a puppy", "flowers", "vomit", "a dead animal", "a kitten", "a war zone"]
    X = pd.DataFrame(np.eye(6), columns=[f"affect__{phrase}" for phrase in phrases])
    train = pd.concat([X[:4]] * 10)
    valence = [6.5, 6, 1.5, 1.5] * 10
    kitten, war = al.ConceptModel().fit(train, valence).predict(X[4:])
    assert kitten > 5 and war < 3
    assert np.ptp(al.ConceptModel(prior=False).fit(train, valence).predict(X[4:])) == 0


@pytest.mark.parametrize(
    "name",
    [
        "Admixture",
        "HybridSVR",
        "KernelSoftmax",
        "KernelRegressor",
        "ConceptModel",
        "HybridSVC",
        "EvidenceFusion",
    ],
)
def test_defaults_work_in_a_pipeline_under_cross_validation(name):
    X, truth, _ = problem(120)
    model = getattr(al, name)(random_state=1, n_jobs=1)
    pipeline = make_pipeline(MinMaxScaler(clip=True).set_output(transform="pandas"), model)
    scores = cross_validate(
        pipeline,
        X,
        truth.argmax(1) if name in ("HybridSVC", "EvidenceFusion") else truth,
        cv=2,
        error_score="raise",
    )
    assert scores["test_score"].mean() > {"KernelSoftmax": -0.05, "Admixture": 0.05}.get(name, 0.6)


@pytest.mark.filterwarnings("ignore:The least populated class")
@parametrize_with_checks(
    [
        al.HybridSVR(C=[1, 10]),
        al.HybridSVC(C=1),
        al.EvidenceFusion(C=1),
        al.KernelRegressor(),
        al.ConceptModel(),
    ]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_norms_of_ones_own():
    names = ["cake", "tea", "wasp", "mud", "sun", "hail"]
    own = pd.DataFrame({"liking": [3, 2, -3, -2, 2.5, -2.5]}, names)
    X = pd.DataFrame(np.eye(6), columns=names).add_prefix("tags__")
    model = al.ConceptModel(prior=own[::-1]).fit(pd.concat([X[:4]] * 10), [7, 6, 1, 2] * 10)
    np.testing.assert_allclose(model.predict(X[4:]), [6.5, 1.5], atol=0.4)
    with pytest.raises(ValueError, match="one row per concept"):
        al.ConceptModel(prior=pd.concat([own, own])).fit(X, np.arange(6))


@pytest.mark.parametrize("name", ["KernelRegressor", "ConceptModel"])
def test_intervals_hold_on_new_groups(name):
    """A group's pictures look alike and share a rating that nothing else predicts."""
    rng = np.random.default_rng(0)
    groups = np.arange(40).repeat(5)
    X = rng.normal(size=(40, 60))[groups] + rng.normal(0, 0.4, (200, 60))
    y = rng.normal(size=40)[groups]
    low, high = getattr(al, name)().fit(X, y, groups).predict_interval(X[:1])
    assert (high - low).item() / 2 == pytest.approx(1.64 * y.std(), rel=0.3)


def test_what_the_landmarks_miss_counts_as_noise():
    X, _, votes = problem(200)
    X = X.to_numpy()
    y = votes[:, 0]
    model = al.KernelRegressor(landmarks=8).fit(X, y)
    [kernel] = model.kernels_
    to_landmarks = kernel.times(X, np.eye(8))
    among_landmarks = kernel.times(kernel.landmarks_, np.eye(8))
    nystroem = to_landmarks @ np.linalg.solve(among_landmarks, to_landmarks.T)
    lost = kernel.weights_.sum() - nystroem.diagonal().mean()
    covariance = nystroem + (kernel.noise_ + lost) * np.eye(200) + 1e5  # 1e5: a free intercept
    expected = (nystroem + 1e5) @ np.linalg.solve(covariance, y)
    assert lost > kernel.noise_
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-4)


@pytest.mark.parametrize("distance", [0, 0.06])
def test_copies_do_not_pass_for_ratings_without_noise(distance):
    """A copy that was resized or saved again lies at a small squared `distance`, where the mean one is 1."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 4)) @ rng.normal(size=(4, 20)) + rng.normal(size=(150, 20))
    y = X[:, 0] / X[:, 0].std() + rng.normal(size=150)
    rows = np.r_[:150, :40]
    [clean] = al.KernelRegressor().fit(X, y).kernels_
    with_copies = X[rows]
    with_copies[150:] += rng.choice([-1, 1], (40, 20)) * X.std(0) * np.sqrt(2 * distance)
    [copied] = al.KernelRegressor().fit(with_copies, y[rows]).kernels_
    assert copied.noise_ == pytest.approx(clean.noise_, rel=0.2)


@pytest.mark.parametrize("name", ["Admixture", "HybridSVR", "KernelSoftmax", "ConceptModel"])
def test_no_model_predicts_an_emotion_that_nobody_chose(name):
    X, _, votes = problem(120)
    model = getattr(al, name)().fit(X[:80].abs(), np.c_[votes[:80], np.zeros(80)])
    assert model.predict(X[80:].abs())[:, -1].max() < 0.005


@pytest.mark.parametrize("name", ["KernelSoftmax", "ConceptModel"])
@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 2), (1, 1)])
def test_n_jobs_limits_the_threads_of_a_large_fit(name, n_jobs, expected, monkeypatch):
    X, _, votes = problem(5001)
    threads = []

    def watched(*arguments, **options):
        threads.append(max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"))
        options["options"] = {"maxfun": 1, "maxiter": 1}
        return minimize(*arguments, **options)

    monkeypatch.setattr("scipy.optimize.minimize", watched)
    settings = {"landmarks": 10} if name == "KernelSoftmax" else {}
    with threadpool_limits(2, "blas"):
        getattr(al, name)([1], n_jobs=n_jobs, **settings).fit(al.select(X, "signal"), votes)
    assert threads[-1] == expected


@pytest.mark.parametrize("name", ["KernelSoftmax", "ConceptModel"])
def test_groups_keep_the_penalty_from_rewarding_memory(name):
    rng = np.random.default_rng(0)
    groups = np.arange(30).repeat(4)
    X = rng.normal(size=(30, 10))[groups] + rng.normal(0, 0.2, (120, 10))
    Y = rng.dirichlet([1, 1, 1], 30)[groups]
    assert getattr(al, name)([0.01, 100]).fit(X, Y).penalty_ == 0.01
    assert getattr(al, name)([0.01, 100]).fit(X, Y, groups).penalty_ == 100


def test_each_rating_gets_its_own_penalty():
    rng = np.random.default_rng(0)
    X = rng.random((60, 20))
    Y = np.c_[X.sum(1), rng.normal(size=60)]
    assert al.ConceptModel([0.01, 1000]).fit(X, Y).penalty_.tolist() == [0.01, 1000]


def test_reasons_are_the_largest_terms_of_clearly_present_concepts():
    X = pd.DataFrame(np.random.default_rng(0).random((60, 4)), columns=["cake", "wasp", "tea", "fire"])
    model = al.ConceptModel([1e-6]).fit(X, X @ [1, -2, 0.5, -30])
    picture = pd.DataFrame([[1, 1, 1, 0.1]], columns=X.columns)
    assert model.reasons(picture, top=2).item() == "wasp (-2.00); cake (+1.00)"


def test_the_prior_is_the_built_in_norms_wherever_their_zero_lies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((40, 12)), columns=al.norms().index[::20][:12]).add_prefix("affect__")
    y = rng.normal(size=40)
    shifted = al.norms()[["valence", "arousal"]] + 100
    np.testing.assert_allclose(
        al.ConceptModel().fit(X, y).coef_, al.ConceptModel(prior=shifted).fit(X, y).coef_
    )


def test_landmarks_are_drawn_from_all_rows():
    x = np.linspace(0, 12, 300)[:, None]
    y = np.sin(x[:, 0])
    assert al.KernelRegressor(landmarks=30).fit(x, y).kernels_[0].landmarks_.max() > 9


def test_on_many_rows_a_wide_block_can_take_the_kernel_over(monkeypatch):
    """On the tuning sample only the narrow block shows its worth."""
    monkeypatch.setattr("affectlib.models.kernel.SMALL", 500)
    monkeypatch.setattr("affectlib.models.kernel.TUNING_ROWS", 40)
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(2000, 30))
    signal = wide.sum(1) / 30**0.5
    narrow = np.column_stack([signal + 0.7 * rng.normal(size=2000), rng.normal(size=(2000, 2))])
    X = pd.DataFrame(wide).add_prefix("wide__").join(pd.DataFrame(narrow).add_prefix("narrow__"))
    Y = np.column_stack([signal > 0, signal <= 0]).astype(float)
    model = al.KernelSoftmax(landmarks=60).fit(X[:1500], Y[:1500])
    monkeypatch.setattr("affectlib.models.kernel.LearnedKernel.rivals", lambda self: [])
    unchallenged = al.KernelSoftmax(landmarks=60).fit(X[:1500], Y[:1500])
    assert model.score(X[1500:], Y[1500:]) > unchallenged.score(X[1500:], Y[1500:]) + 0.02


@pytest.mark.parametrize("random_state", [0, None])
def test_each_target_is_predicted_by_its_own_kernel(random_state):
    """With a seed the kernels share their landmarks, and without one they do not."""
    X = np.random.default_rng(0).normal(size=(80, 3))
    Y = np.column_stack([np.sin(3 * X[:, 0]), X[:, 1]])
    model = al.KernelRegressor(landmarks=30, random_state=random_state).fit(X, Y)
    for number, kernel in enumerate(model.kernels_):
        expected = kernel.times(X, model.coef_)[:, number] + model.intercept_[number]
        np.testing.assert_allclose(model.predict(X)[:, number], expected, atol=1e-6)


@pytest.mark.parametrize("landmarks", [2000, 50])
def test_each_scale_learns_from_the_pictures_that_have_it(landmarks):
    X, _, votes = problem(150)
    Y = pd.DataFrame(votes[:, :2], columns=["whole", "partial"])
    is_rated = np.arange(150) % 3 > 0
    Y.loc[~is_rated, "partial"] = np.nan
    folds = np.arange(150) % 5
    model = al.KernelRegressor(landmarks, PredefinedSplit(folds)).fit(X, Y)
    whole = al.KernelRegressor(landmarks, PredefinedSplit(folds)).fit(X, Y.whole)
    partial = al.KernelRegressor(landmarks, PredefinedSplit(folds[is_rated])).fit(
        X[is_rated], Y.partial[is_rated]
    )
    np.testing.assert_allclose(
        model.estimate(X), np.stack([whole.estimate(X), partial.estimate(X)], -1), atol=1e-6
    )
    assert np.isnan(model.residuals_).sum(0).tolist() == [0, 50]
    scores = [whole.score(X, Y.whole), partial.score(X[is_rated], Y.partial[is_rated])]
    assert model.score(X, Y) == pytest.approx(np.mean(scores))
    with pytest.raises(ValueError, match="'partial' has 0"):
        al.KernelRegressor().fit(X, Y.assign(partial=np.nan))


def test_shuffled_folds_of_groups_keep_the_classes_in_proportion():
    groups = np.arange(120) // 3
    labels = groups % 2
    folds = inner_folds(4, labels[:, None], groups, 0, labels)
    others = inner_folds(4, labels[:, None], groups, 1, labels)
    assert [labels[test].mean() for _, test in folds + others] == [0.5] * 8
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)
    assert folds[0][1].tolist() != others[0][1].tolist()
