import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import affectlib as al

WITHHELD = "a withheld phrase about looks"
LOOKS = ["an attractive woman", "an attractive man", "a seductive look", "a silly face", "a graceful pose"]
LOOKS += ["an old person", "a homeless person", "a sick person"]


@pytest.mark.parametrize(
    "last", ["mine__rain", "mine__a puppy"]
)  # a repeated name keeps every block's prefix
def test_a_term_about_looks_keeps_its_place_and_size_and_loses_its_name(last):
    columns = ["affect__a puppy", "affect__a sick person", "affect__an old person", last]
    X = pd.DataFrame(np.random.default_rng(0).random((60, 4)), columns=columns)
    model = al.ConceptModel([1e-6], prior=False).fit(X, X @ [1, -2, 0.5, 0.25])
    picture = pd.DataFrame([[1, 1, 1, 1]], columns=columns)
    puppy = model.concepts_[0]
    assert model.reasons(picture).item() == f"{WITHHELD} (-2.00); {puppy} (+1.00); {WITHHELD} (+0.50)"

    ax = al.plots.contributions(model.contributions(picture).iloc[0], top=3)
    assert [label.get_text() for label in ax.get_yticklabels()] == [WITHHELD, puppy, WITHHELD, "(all others)"]
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], [-2, 1, 0.5, 0.25], atol=1e-3)
    assert len({bar.get_y() for bar in ax.patches}) == 4


def test_the_shipped_model_names_none_of_the_eight():
    explainer = al.Scorer.load().explainer
    X = pd.DataFrame(0.0, LOOKS, explainer.feature_names_in_)
    for phrase in LOOKS:
        X.loc[phrase, f"affect__{phrase}"] = 1
    terms = explainer.contributions(X)
    assert explainer.reasons(X).tolist() == [f"{WITHHELD} ({terms.loc[each, each]:+.2f})" for each in LOOKS]


@given(st.integers(0, 1000))
def test_each_scale_is_learned_from_the_pictures_that_have_it(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((80, 3)), columns=["cake", "wasp", "tea"])
    Y = 4 + X @ rng.normal(size=(3, 3)) + rng.normal(0, 0.1, (80, 3))
    Y.loc[rng.random(80) < 0.4, [0, 2]] = np.nan
    model = al.ConceptModel([1e-9]).fit(X, Y)
    for number, ratings in Y.items():
        rated = ratings.notna()
        weights, *_ = np.linalg.lstsq(X[rated].assign(one=1), ratings[rated], rcond=None)
        np.testing.assert_allclose([*model.coef_[:, number], model.intercept_[number]], weights, atol=1e-6)
        assert np.isfinite(model.residuals_[:, number]).sum() == rated.sum()
    low, high = model.predict_interval(X)
    assert (high - low < 0.7).all()


def test_a_scale_with_one_rating_is_named():
    X = pd.DataFrame(np.eye(6))
    with pytest.raises(ValueError, match="'calm' has 1"):
        al.ConceptModel().fit(X, pd.DataFrame({"valence": range(6), "calm": [1, *[np.nan] * 5]}))
