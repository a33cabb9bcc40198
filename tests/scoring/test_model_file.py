"""Saved models give the same scores in every release. The expected scores are those of the release that wrote each."""

import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image, ImageOps

import affectlib as al

DATA = Path(__file__).parent.parent / "data"
MODELS = {name: DATA / f"{name}.npz" for name in ("format_1", "format_2", "format_3")} | {"shipped": "base"}


def description_of(path):
    with np.load(path) as file:
        return json.loads(file["description"].tobytes())


def rewritten(path, description, folder):
    """A copy of a model file, with another description."""
    text = np.frombuffer(json.dumps(description).encode(), np.uint8)
    with np.load(path) as file:
        np.savez(folder / "model.npz", **{**file, "description": text})
    return folder / "model.npz"


def recorded_scores(name):
    return pd.DataFrame.from_dict(json.loads((DATA / f"{name}_scores.json").read_text()), "index")


def assert_scores_as_recorded(name, file):
    expected = recorded_scores(name)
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
    assert description_of(tmp_path / "again.npz")["version"] == 3
    assert_scores_as_recorded(name, tmp_path / "again.npz")


@pytest.mark.parametrize("name", MODELS)
def test_default_scores_lie_within_a_tenth_of_the_recorded_ones(name):
    expected = recorded_scores(name).select_dtypes("number")
    scores = al.score(al.sample_photos()[expected.index], MODELS[name])
    np.testing.assert_allclose(scores[expected.columns], expected, atol=0.1, rtol=0)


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
    scorer = al.Scorer.load(rewritten(MODELS["format_1"], description, tmp_path))
    built_in = {name: name for name in [*al.BEST_BLOCKS, "objects", "lbp"]}
    assert dict(scorer.blocks.definitions) == built_in | {"concepts": ("a cat", "fog")}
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


def test_the_default_features_suit_the_shipped_model_and_but_for_borders_format_1():
    cat = al.sample_photos()["cat"]
    for name in ("format_1", "shipped"):
        X = al.extract(cat, al.BEST_BLOCKS, backbone=al.Backbone(al.SIGLIP.name, trim=name == "shipped"))
        pd.testing.assert_frame_equal(al.extract(cat, al.Scorer.load(MODELS[name]).blocks), X)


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


@pytest.mark.parametrize("name", ["format_2", "format_3"])
@pytest.mark.parametrize("part", ["sources", "vocabulary"])
def test_a_model_of_other_code_is_refused(tmp_path, name, part):
    description = description_of(MODELS[name])
    recipe = description["recipe"]
    if part == "sources":
        recipe["sources"] = [text.replace("backbone 1", "backbone 0") for text in recipe["sources"]]
    else:
        recipe["vocabulary"]["version"] = 0
    with pytest.raises(ValueError, match="would not give the scores"):
        al.Scorer.load(rewritten(MODELS[name], description, tmp_path))


def test_changed_guesses_refuse_format_1(monkeypatch):
    built_in = al.Scorer(al.BEST_BLOCKS, *[None] * 5).blocks.vocabulary
    lists = dict(built_in.lists)
    lists["threats"] = (("a gun", "7.0", "4.7", "fear anger"), *lists["threats"][1:])
    changed = dataclasses.replace(built_in, lists=tuple(lists.items()))
    monkeypatch.setattr("affectlib.features.vocabulary.BUILT_IN", changed)
    with pytest.raises(ValueError, match="phrases and guesses"):
        al.Scorer.load(MODELS["format_1"])


def test_the_model_that_shipped_before_keeps_its_scores_far_from_its_pictures(tmp_path):
    """The sample photographs hardly reach the word norms. The expected scores are those of release 0.2.0."""
    al.Scorer.load(DATA / "format_2_shipped.npz").save(tmp_path / "again.npz")
    for file in (DATA / "format_2_shipped.npz", tmp_path / "again.npz"):
        scores = al.score([skimage.data.page(), skimage.data.coins()], file, "cpu", "float32")
        expected = [[4.376, 3.03, 2.757, 4.427], [4.274, 3.124, 2.841, 4.347]]
        np.testing.assert_allclose(
            scores[["valence", "arousal", "valence_low", "arousal_high"]], expected, atol=0.005
        )


def test_an_adapted_model_of_format_2_keeps_its_validity():
    """The expected figures are those of release 0.2.0."""
    validity = al.Scorer.load(DATA / "format_2_adapted.npz").validity
    expected = [30.0, 0.6602, 0.3935, 0.8244, 0.7457, 0.5939, 1.1359]
    np.testing.assert_allclose(validity.drop(columns="score").loc["valence"], expected, atol=1e-4)


def test_a_block_may_be_named_as_the_format_names_its_parts(tmp_path):
    oasis = al.load_dataset("oasis")
    few = oasis.subset(oasis.groups.drop_duplicates().index[:30])
    scorer = al.Scorer.fit(few, blocks={"class": "embedding", "array": "prior"})
    scorer.save(tmp_path / "model.npz")
    pd.testing.assert_frame_equal(al.score(few, tmp_path / "model.npz"), scorer.score(few))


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
    rewritten(MODELS["format_3"], {"format": "other", "version": 7}, tmp_path)
    for name in ("pickle", "objects.npz", "cut", "model.npz"):
        with pytest.raises(ValueError, match="not an affectlib model"):
            al.Scorer.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("change", [{"name": "../elsewhere"}, {"name": "resnet18"}, {"revision": "main"}])
def test_a_model_file_names_one_commit_on_the_hub(tmp_path, change):
    description = description_of(MODELS["format_3"])
    description["recipe"]["backbone"] |= change
    with pytest.raises(ValueError, match="not an affectlib model"):
        al.Scorer.load(rewritten(MODELS["format_3"], description, tmp_path))


def test_newer_and_oversized_files_are_refused(tmp_path, monkeypatch):
    newer = rewritten(MODELS["format_3"], {"format": "affectlib model", "version": 4}, tmp_path)
    with pytest.raises(ValueError, match="newer affectlib"):
        al.Scorer.load(newer)
    monkeypatch.setattr("affectlib.toolkit.scoring.model_file.MOST_BYTES", 10**6)
    with pytest.raises(ValueError, match="limit"):
        al.Scorer.load()


def test_a_path_object_is_a_file_and_never_a_shipped_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match="no model file"):
        al.score(al.sample_photos()["cat"], Path("base"))
