import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import softmax
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, PredefinedSplit, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

import affectlib as al
from affectlib.models import inputs, linear
from affectlib.models.inputs import conformal_radius
from affectlib.models.kernel import _tuning_loss, squared_distances


def problem(n, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        rng.normal(size=(n, 6)), columns=[f"{block}__{i}" for block in ("signal", "noise") for i in range(3)]
    )
    truth = softmax(2 * np.sin(X.to_numpy()[:, :3]), axis=1)
    return X, truth, rng.multinomial(11, truth) / 11


def test_marginal_likelihood_and_its_gradient():
    X, Y, _ = problem(30)
    distances = squared_distances(X.to_numpy(), X.to_numpy())[None]
    theta = np.log([0.7, 0.125, 0.2])
    kernel = 0.7 * kernels.RBF(2) + kernels.ConstantKernel(1)
    expected = (
        GaussianProcessRegressor(kernel, alpha=0.2, optimizer=None).fit(X, Y).log_marginal_likelihood_value_
    )
    value, gradient = _tuning_loss(theta, distances, Y)
    assert value - ((theta + 1) ** 2).sum() / 8 + Y.size / 2 * np.log(2 * np.pi) == pytest.approx(
        -expected, rel=1e-5
    )
    np.testing.assert_allclose(
        gradient, approx_fprime(theta, lambda t: _tuning_loss(t, distances, Y)[0], 1e-3), rtol=0.01
    )


def test_softmax_fit_is_weighted_logistic_regression():
    X, _, Y = problem(80)
    W = linear.softmax_fit(X.to_numpy() + 3, Y, 2.0)
    peer = LogisticRegression(C=0.5, tol=1e-9).fit(X.to_numpy().repeat(3, 0) + 3, [0, 1, 2] * 80, Y.ravel())
    np.testing.assert_allclose(
        softmax((X + 3) @ W[:-1] + W[-1], axis=1), peer.predict_proba(X.to_numpy() + 3), atol=1e-3
    )


def test_ridge_matches_sklearn():
    X, Y, _ = problem(50)
    [W], [residuals] = linear.ridge(X.to_numpy(), Y, [3.0], list(KFold().split(X)))
    np.testing.assert_allclose(W[:-1].T, Ridge(3).fit(X, Y).coef_)
    np.testing.assert_allclose(residuals, Y - cross_val_predict(Ridge(3), X, Y))


def test_conformal_rank_by_hand():
    errors = -np.arange(1.0, 20)[:, None]
    assert conformal_radius(errors, 0.9) == 18
    assert conformal_radius(errors[:8], 0.9) == np.inf
    with_gaps = np.hstack([errors, np.where(errors < -9, np.nan, errors), np.nan * errors])
    assert conformal_radius(with_gaps, 0.9).tolist() == [18, 9, np.inf]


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


def test_copies_do_not_pass_for_ratings_without_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 4)) @ rng.normal(size=(4, 20)) + rng.normal(size=(150, 20))
    y = X[:, 0] / X[:, 0].std() + rng.normal(size=150)
    rows = np.r_[:150, :40]
    [clean] = al.KernelRegressor().fit(X, y).kernels_
    [copied] = al.KernelRegressor().fit(X[rows], y[rows]).kernels_
    assert copied.noise_ == pytest.approx(clean.noise_, rel=0.2)


@pytest.mark.parametrize("name", ["Admixture", "HybridSVR", "KernelSoftmax", "ConceptModel"])
def test_no_model_predicts_an_emotion_that_nobody_chose(name):
    X, _, votes = problem(120)
    model = getattr(al, name)().fit(X[:80].abs(), np.c_[votes[:80], np.zeros(80)])
    assert model.predict(X[80:].abs())[:, -1].max() < 0.005


@pytest.mark.parametrize("name", ["KernelSoftmax", "ConceptModel"])
@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 2), (1, 1)])
def test_n_jobs_limits_the_threads_of_a_large_fit(name, n_jobs, expected, monkeypatch):
    X, _, votes = problem(40)
    threads = set()
    softmax_fit = linear.softmax_fit

    def watched(*arguments):
        threads.add(max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"))
        return softmax_fit(*arguments)

    monkeypatch.setattr(linear, "softmax_fit", watched)
    monkeypatch.setattr(inputs, "SMALL", 10)
    with threadpool_limits(2, "blas"):
        getattr(al, name)([1], n_jobs=n_jobs).fit(X, votes)
    assert threads == {expected}


@pytest.mark.parametrize("name", ["KernelSoftmax", "ConceptModel"])
def test_groups_keep_the_penalty_from_rewarding_memory(name):
    rng = np.random.default_rng(0)
    groups = np.arange(30).repeat(4)
    X = rng.normal(size=(30, 10))[groups] + rng.normal(0, 0.2, (120, 10))
    Y = rng.dirichlet([1, 1, 1], 30)[groups]
    assert getattr(al, name)([0.01, 100]).fit(X, Y).penalty_ == 0.01
    assert getattr(al, name)([0.01, 100]).fit(X, Y, groups).penalty_ == 100


def test_ridge_trains_only_on_the_training_rows():
    X, Y, _ = problem(50)
    X = X.to_numpy()
    _, [residuals] = linear.ridge(X, Y, [3.0], [(np.arange(20), np.arange(40, 50))])
    np.testing.assert_allclose(residuals, Y[40:] - Ridge(3).fit(X[:20], Y[:20]).predict(X[40:]))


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
