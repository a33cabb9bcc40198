"""Built-in OASIS is the real one, and its features are what `extract` gives."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import affectlib as al
from affectlib.features.extract import OASIS_FILE
from book import rebuild


@pytest.fixture
def whole():
    data = al.load_dataset("oasis")
    if not data.has_pictures:
        pytest.skip("OASIS's pictures are not on this machine")
    return data


@pytest.fixture
def oasis(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("AFFECTLIB_DATA", str(tmp_path))
        return al.load_dataset("OASIS")


def cosines(a, b):
    return np.sum(a * b, axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


@pytest.mark.parametrize("block", ["embedding", "late_layer", "objects", "low_level"])
def test_the_sample_photographs_stored_rows_are_todays(block):
    """They were computed with OASIS's, so a changed recipe shows here without any research set."""
    paths = pd.Index(al.sample_photos())
    kept = al.extract(al.Dataset("oasis", paths, pd.Series(0, paths), has_pictures=False), block).to_numpy()
    fresh = al.extract(paths, block).to_numpy()
    assert cosines(kept, fresh).min() > 0.99
    assert cosines(kept - kept.mean(0), fresh - fresh.mean(0)).min() > 0.98


def test_the_script_that_rebuilds_them_lists_the_stored_sources():
    with np.load(OASIS_FILE) as file:
        signatures = file["signatures"].tolist()
        stored = {name: len(file[f"steps {number}"]) for number, name in enumerate(signatures)}
    assert stored == {source.signature: length for source, length in rebuild.row_lengths().items()}


@pytest.mark.parametrize(
    "block", [*al.BEST_BLOCKS, "objects", "places", "low_level", "covariates", {"mine": ["a dog", "water"]}]
)
def test_features_are_those_of_the_pictures(whole, oasis, block):
    chosen = np.arange(900) % 15 == 0
    kept = al.extract(oasis.subset(chosen), block)
    fresh = al.extract(whole.subset(chosen), block)
    assert kept.columns.equals(fresh.columns)
    # Another processor rounds otherwise; on the one that built the file, the share is under 0.001.
    assert np.var(kept.to_numpy() - fresh.to_numpy(), axis=0).sum() < 0.05 * fresh.var().sum()


def test_ratings_and_groups_are_the_published_ones(whole, oasis):
    assert oasis.paths.tolist() == [Path(path).name for path in whole.paths]
    assert oasis.groups.tolist() == whole.groups.tolist()
    np.testing.assert_allclose(oasis.ratings, whole.ratings, rtol=1e-6)
    np.testing.assert_allclose(oasis.raters, whole.raters[oasis.raters.columns], rtol=1e-6)


def test_rows_and_ratings_belong_together(oasis):
    X = al.extract(oasis, ["prior", "objects", {"mine": ["a dog"]}])
    assert X["prior__valence"].corr(oasis.ratings["valence"]) > 0.85
    assert X["mine__a dog"].nlargest(20).index.str.startswith("Dog").all()
    np.testing.assert_allclose(al.select(X, "objects").sum(axis=1), 1, atol=0.005)
    assert oasis.groups["Prison 1.jpg"] == oasis.groups["Jail 1.jpg"] != oasis.groups["Dog 1.jpg"]
    assert oasis.groups.nunique() == 233


def test_another_network_needs_the_pictures(oasis):
    with pytest.raises(FileNotFoundError, match="need the pictures of oasis"):
        al.extract(oasis, {"small": al.Network("resnet18.a1_in1k")})


def test_a_set_is_scored_with_or_without_its_pictures(oasis):
    scores = al.score(oasis)
    assert scores.valence.corr(oasis.ratings["valence"]) > 0.9
    simulated = al.load_dataset("simulated")
    few = simulated.subset(simulated.paths[:3])
    pd.testing.assert_frame_equal(al.score(few), al.score(few.paths))
    pd.testing.assert_series_equal(scores.dtypes, al.score(few).dtypes)


@pytest.mark.parametrize("function", [al.extract, al.score])
def test_the_paths_alone_point_to_the_set(oasis, function):
    with pytest.raises(ValueError, match="pass the data set itself"):
        function(oasis.paths[5:9])


def test_the_large_model_scores_from_its_own_networks_features(oasis):
    scorer = al.Scorer.load("large")
    assert scorer.recipe.backbone == al.Backbone("google/siglip2-large-patch16-256")
    scores = al.score(oasis, "large")
    assert scores.columns.equals(al.score(oasis.subset(oasis.paths[:2])).columns)
    assert scores.valence.corr(oasis.ratings["valence"]) > 0.95
    assert scores.unfamiliar.mean() < 0.05
