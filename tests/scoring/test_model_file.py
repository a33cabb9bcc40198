"""Saved models give the same scores in every release. The expected scores are those of the release that wrote each."""

import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

import affectlib as al
from affectlib.features import vocabulary
from affectlib.features.blocks import Recipe
from affectlib.networks import backbone
from affectlib.toolkit.scoring import model_file as storage
from affectlib.toolkit.scoring.scorer import SHIPPED

DATA = Path(__file__).parent.parent / "data"
MODELS = {"format_1": DATA / "format_1.npz", "format_2": DATA / "format_2.npz", "shipped": SHIPPED["base"]}


def description_of(path):
    with open(path, "rb") as file:
        return storage.read_archive(file)


def assert_scores_as_recorded(name, file):
    expected = pd.DataFrame.from_dict(json.loads((DATA / f"{name}_scores.json").read_text()), "index")
    scores = al.score(al.sample_photos()[expected.index], file, "cpu", "float32").set_axis(expected.index)
    assert scores.columns.tolist() == expected.columns.tolist()
    for column in expected.filter(like="_reasons"):  # a last digit may round either way
        for table in (scores, expected):
            table[column] = table[column].str.replace(r"\d\.\d\d", "", regex=True)
    pd.testing.assert_frame_equal(scores, expected, check_dtype=False, atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", MODELS)
def test_from_pixels_to_the_recorded_scores(name, cache, tmp_path):
    assert_scores_as_recorded(name, MODELS[name])
    al.Scorer.load(MODELS[name]).save(tmp_path / "again.npz")
    assert description_of(tmp_path / "again.npz")["version"] == 2
    assert_scores_as_recorded(name, tmp_path / "again.npz")


def test_format_1_still_sees_borders(tmp_path):
    """The expected score is that of release 0.1.0."""
    framed = ImageOps.expand(Image.open(al.sample_photos()["cat"]), 90, "black")
    al.Scorer.load(MODELS["format_1"]).save(tmp_path / "again.npz")
    for file in (MODELS["format_1"], tmp_path / "again.npz"):
        assert al.score(framed, file, "cpu", "float32").valence.item() == pytest.approx(3.9821, abs=1e-3)


def test_format_1_from_features_to_scores():
    """The fixture was fitted on 30 simulated pictures."""
    assert description_of(MODELS["format_1"])["version"] == 1
    scorer = al.Scorer.load(MODELS["format_1"])
    X = pd.DataFrame(scorer.emotions.kernel_.landmarks_[:3] * 0.9, columns=scorer.emotions.feature_names_in_)
    expected = pd.DataFrame(json.loads((DATA / "format_1.json").read_text()))
    pd.testing.assert_frame_equal(scorer.predict(X), expected, check_dtype=False, atol=1e-4)
    assert scorer.ends == {"valence": (1, 7), "arousal": (1, 7)}


def test_format_1_with_other_blocks_and_no_scale(tmp_path):
    description = description_of(MODELS["format_1"])
    state = description["state"]["dict"]
    state["blocks"] += ["objects", "lbp", {"dict": {"concepts": [" a cat", "", "a cat", "fog"]}}]
    state["scale"] = None
    storage.write_archive(description, tmp_path / "model.npz")
    scorer = al.Scorer.load(tmp_path / "model.npz")
    blocks = [*al.BEST_BLOCKS, "objects", "lbp", {"concepts": ["a cat", "fog"]}]
    assert scorer.recipe.definitions == Recipe.of(blocks).definitions
    assert scorer.ends == {}


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_format_1_with_other_classes_of_model(tmp_path):
    """A `ConceptModel` for the ratings, and for the emotions a `KernelRegressor` that was fitted on an array."""
    file = DATA / "format_1_mixed.npz"
    assert description_of(file)["version"] == 1
    assert_scores_as_recorded("format_1_mixed", file)
    al.Scorer.load(file).save(tmp_path / "again.npz")
    assert_scores_as_recorded("format_1_mixed", tmp_path / "again.npz")


def test_a_model_that_no_file_holds_is_refused(tmp_path):
    scorer = dataclasses.replace(al.Scorer.load(), emotions=al.HybridSVR())
    with pytest.raises(ValueError, match="cannot hold a HybridSVR"):
        scorer.save(tmp_path / "model.npz")


def test_the_default_recipe_is_that_of_format_1_but_for_borders():
    """Otherwise new features would not suit an old model's `predict`, nor the shipped one's."""
    for name in ("format_1", "shipped"):
        recipe = al.Scorer.load(MODELS[name]).recipe
        assert recipe.backbone.signature == al.Backbone(al.SIGLIP.name, trim=name == "shipped").signature
        assert dataclasses.replace(vocabulary.BUILT_IN, lists=recipe.vocabulary.lists) == recipe.vocabulary
        assert set(recipe.vocabulary.lists) <= set(vocabulary.BUILT_IN.lists)


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("vocabulary", {"prior_scale": 35.0}),
        ("vocabulary", {"present": 0.8}),
        ("vocabulary", {"power": 1.0}),
        ("backbone", {"layers": (4, 9)}),
    ],
)
def test_a_model_is_scored_by_its_own_recipe(tmp_path, part, change):
    scorer = al.Scorer.load()
    changed = dataclasses.replace(getattr(scorer.recipe, part), **change)
    scorer.blocks = dataclasses.replace(scorer.recipe, **{part: changed})
    scorer.save(tmp_path / "model.npz")
    reloaded = al.Scorer.load(tmp_path / "model.npz")
    assert reloaded.recipe == scorer.recipe
    cat = al.sample_photos()["cat"]
    valence = reloaded.score(cat).valence.item()
    assert abs(valence - al.score(cat).valence.item()) > 1e-3
    assert reloaded.predict(al.extract(cat, reloaded.blocks)).valence.item() == valence


@pytest.mark.parametrize("name", ["format_1", "format_2"])
@pytest.mark.parametrize("module", [backbone, vocabulary])
def test_changed_code_refuses_a_model(monkeypatch, name, module):
    monkeypatch.setattr(module, "VERSION", 2)
    with pytest.raises(ValueError, match="would not give the scores"):
        al.Scorer.load(MODELS[name])


def test_changed_norms_refuse_format_1(monkeypatch):
    lists = dict(vocabulary.BUILT_IN.lists)
    lists["threats"] = (("a gun", "7.0", "4.7", "fear anger"), *lists["threats"][1:])
    monkeypatch.setattr(storage, "BUILT_IN", vocabulary.Vocabulary(tuple(lists.items())))
    with pytest.raises(ValueError, match="phrases and norms"):
        al.Scorer.load(MODELS["format_1"])


def test_a_stray_attribute_is_not_saved(tmp_path):
    scorer = al.Scorer.load()
    scorer.ratings.training_rows_ = np.arange(5)
    scorer.save(tmp_path / "model.npz")
    assert "training_rows_" not in description_of(tmp_path / "model.npz")["ratings"]


def test_other_files_are_refused_and_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "pickle").write_bytes(pickle.dumps(Trap()))
    np.savez(tmp_path / "objects.npz", description=np.array([Trap()]))
    (tmp_path / "cut").write_bytes(MODELS["format_1"].read_bytes()[:5000])
    storage.write_archive({"format": "other", "version": 7}, tmp_path / "other")
    for name in ("pickle", "objects.npz", "cut", "other"):
        with pytest.raises(ValueError, match="not an affectlib model"):
            al.Scorer.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("change", [{"name": "../elsewhere"}, {"name": "resnet18"}, {"revision": "main"}])
def test_a_model_file_names_one_commit_on_the_hub(tmp_path, change):
    description = description_of(SHIPPED["base"])
    description["recipe"]["backbone"] |= change
    storage.write_archive(description, tmp_path / "model.npz")
    with pytest.raises(ValueError, match="not an affectlib model"):
        al.Scorer.load(tmp_path / "model.npz")


def test_newer_and_oversized_files_are_refused(tmp_path, monkeypatch):
    storage.write_archive({"format": storage.FORMAT, "version": 99}, tmp_path / "new")
    with pytest.raises(ValueError, match="newer affectlib"):
        al.Scorer.load(tmp_path / "new")
    monkeypatch.setattr(storage, "MOST_BYTES", 10**6)
    with pytest.raises(ValueError, match="limit"):
        al.Scorer.load()


def test_a_path_object_is_a_file_and_never_a_shipped_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match="no model file"):
        al.score(al.sample_photos()["cat"], Path("base"))
