import dataclasses
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image, ImageDraw

import affectlib as al

EMOTIONS = ("amusement", "awe", "contentment", "excitement", "anger", "disgust", "fear", "sadness")


@pytest.fixture(scope="module")
def study():
    return al.load_dataset("simulated")


def test_shipped_model_on_the_samples():
    scores = al.score(al.sample_photos()).set_axis(al.sample_photos().index)
    assert scores.columns[:10].tolist() == ["valence", "arousal", *EMOTIONS] and scores.columns[-1] == "error"
    np.testing.assert_allclose(scores[list(EMOTIONS)].sum(axis=1), 1)
    assert scores.eval(
        "1 <= valence_low < valence < valence_high <= 7 and 1 <= arousal_low < arousal_high"
    ).all()
    assert scores.arousal.idxmin() == "bricks" and scores.valence["flower"] > 5
    assert "a launch into the sky" in scores.arousal_reasons["rocket"]
    assert not scores.unfamiliar[["flower", "temple", "cat", "coffee"]].any()


def test_scores_hardly_depend_on_the_arithmetic():
    fast, exact = (al.score(al.sample_photos(), precision=p).iloc[:, :14] for p in ("auto", "float32"))
    assert (fast - exact).abs().to_numpy().mean() < 0.02
    assert (fast - exact).abs().to_numpy().max() < 0.1


def test_screenshot_scan_and_blank_are_flagged(tmp_path):
    screen = Image.new("RGB", (640, 400), "white")
    pen = ImageDraw.Draw(screen)
    pen.rectangle((0, 0, 640, 28), "#dddddd")
    pen.rectangle((0, 28, 130, 400), "#24303c")
    pen.text((8, 6), "File   Edit   View   Help", "black", font_size=14)
    pen.multiline_text(
        (150, 40),
        "\n".join(f"Inbox ({n})   Re: meeting notes   10:{n}" for n in range(20, 38)),
        "black",
        font_size=14,
    )
    pictures = [
        screen,
        Image.fromarray(skimage.data.page()),
        *(Image.new("RGB", (300, 200), c) for c in ("white", "black", "grey", "red")),
    ]
    for number, picture in enumerate(pictures):
        picture.save(tmp_path / f"{number}.png")
    assert al.score(tmp_path).unfamiliar.tolist() == [True] * 6


@pytest.mark.parametrize("without", ["emotions", "ratings"])
def test_saved_model_reloads_to_the_same_scores(study, tmp_path, without):
    scorer = al.Scorer.fit(dataclasses.replace(study, **{without: None}), ["a puppy", "=stars"])
    scorer.save(tmp_path / "model.npz")
    pd.testing.assert_frame_equal(
        al.score(study.paths[:9], tmp_path / "model.npz"), scorer.score(study.paths[:9])
    )


@pytest.fixture(scope="module")
def small(study):
    """Forty pictures, rated on three scales that the library has never heard of."""
    paths = study.paths[:40]
    valence, arousal = study.ratings.loc[paths, ["valence", "arousal"]].to_numpy().T
    ratings = pd.DataFrame({"beauty": 10 * valence, "dominance": arousal - 4, "open": valence}, paths)
    ends = {"beauty": (30, 50), "dominance": (1, -1)}
    return al.Dataset("small", paths, study.groups[paths], ratings=ratings, scale=ends)


def test_scores_follow_the_scales_each_within_its_own_ends(small, tmp_path):
    al.Scorer.fit(small).save(tmp_path / "model.npz")
    scores = al.score(small.paths, tmp_path / "model.npz")
    scales = ["beauty", "dominance", "open"]
    intervals = [f"{name}_{end}" for name in scales for end in ("low", "high")]
    reasons = [f"{name}_reasons" for name in scales]
    assert scores.columns.tolist() == [*scales, *intervals, "unfamiliar", *reasons, "error"]
    for name, ends in {"beauty": [30, 50], "dominance": [-1, 1]}.items():
        for column in (name, f"{name}_low", f"{name}_high"):
            assert scores[column].between(*ends).all()
        assert scores[name].agg(["min", "max"]).tolist() == ends
    assert scores.open.corr(small.ratings.open) > 0.95 and scores.open.max() > 5

    command = [sys.executable, "-m", "affectlib", "score", small.paths[0], "--model", tmp_path / "model.npz"]
    assert subprocess.check_output(command, encoding="utf-8-sig").startswith(
        '"path","beauty","dominance","open","beauty_low"'
    )


@pytest.mark.parametrize("name", ["error", "path", "unfamiliar", "valence_low", "valence_reasons", "fear"])
def test_a_scale_cannot_hide_another_column(study, name):
    with pytest.raises(ValueError, match=f"two columns called '{name}'"):
        al.Scorer.fit(dataclasses.replace(study, ratings=study.ratings.assign(**{name: 1.0})))


def test_scorer_on_a_backbone_without_text(small, tmp_path):
    dino = al.Backbone("facebook/dinov2-small")
    for options in ({"backbone": dino}, {"blocks": ["lbp", {"dino": dino}]}):
        scorer = al.Scorer.fit(small, **options)
        scorer.save(tmp_path / "model.npz")
        pictures = [small.paths[0], al.sample_photos()["cat"]]
        scores = al.score(pictures, tmp_path / "model.npz")
        pd.testing.assert_frame_equal(
            scores.drop(columns="error"), scorer.predict(al.extract(pictures, scorer.blocks))
        )
        assert scores.unfamiliar.tolist() == [False, True]
        assert scores.filter(like="reasons").empty
    with pytest.raises(ValueError, match="reads no text"):
        al.Scorer.fit(small, ["a puppy"], backbone=dino)


def test_a_scorer_needs_an_embedding(small):
    with pytest.raises(ValueError, match="needs the block"):
        al.Scorer.fit(small, blocks="lbp")


def test_a_scorer_with_a_network_scores_but_is_not_saved(small, tmp_path):
    scorer = al.Scorer.fit(small, blocks=["embedding", al.Network("resnet18.a1_in1k")])
    assert scorer.score(small.paths).open.corr(small.ratings.open) > 0.9
    with pytest.raises(ValueError, match="cannot hold the Network"):
        scorer.save(tmp_path / "model.npz")


def test_a_scorer_from_its_parts():
    shipped = al.Scorer.load()
    assert shipped.scale == (1, 7)
    parts = [shipped.ratings, None, shipped.explainer, shipped.familiarity]
    flower = al.sample_photos()["flower"]
    assert al.Scorer(al.BEST_BLOCKS, (1, 4.5), *parts).score(flower).valence.item() == 4.5
    assert dataclasses.replace(shipped, scale=(1, 4.5)).score(flower).valence.item() == 4.5


def test_ends_of_one_scale_do_not_spread_to_another(tmp_path):
    dataclasses.replace(al.Scorer.load(), scale={"arousal": (1, 3)}).save(tmp_path / "model.npz")
    assert al.Scorer.load(tmp_path / "model.npz").ends == {"arousal": (1, 3)}


def test_scorer_from_models_that_are_already_fitted(small):
    X = al.extract(small, ["embedding", "affect"])
    model = al.KernelRegressor().fit(X, small.ratings.open)
    scorer = al.Scorer.from_models(["embedding", "affect"], (3, 5), model, None, X, small.groups)
    np.testing.assert_allclose(scorer.score(small.paths).open, model.predict(X).clip(3, 5))
    pd.testing.assert_frame_equal(al.extract(small, scorer.blocks), X)


def test_missing_paths_say_where_they_were_sought(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match=re.escape(str(tmp_path / "photos"))):
        al.score(["photos", "other.jpg"])
    scores = al.score(["gone.jpg", al.sample_photos()["cat"]])
    assert str(tmp_path) in scores.error["gone.jpg"]
    assert scores.valence.isna().tolist() == [True, False]


def test_pictures_in_memory_keep_their_places_across_batches(monkeypatch, cache):
    monkeypatch.setattr("affectlib.toolkit.scoring.scorer.AT_A_TIME", 2)
    cat = al.sample_photos()["cat"]
    scores = al.score([cat, np.full((9, 9), 7.0), al.read_image(cat), Image.open(cat)])
    assert scores.index.tolist() == [cat, "picture 1", "picture 2", "picture 3"]
    assert (scores.error != "").tolist() == [False, True, False, False]
    np.testing.assert_allclose(scores.valence.iloc[2:], scores.valence[cat], atol=1e-3)


def test_too_few_pictures(study):
    with pytest.raises(ValueError, match="Too few pictures.* 29"):
        al.Scorer.fit(dataclasses.replace(study, groups=study.groups % 29))


def test_picking_stimuli():
    scores = pd.DataFrame(
        {"valence": [6, 6.1, 5.5, 6, 2], "unfamiliar": [False, False, False, True, False]}, list("abcde")
    )
    assert al.pick_stimuli(scores, valence=(5, 7)).index.tolist() == ["a", "b", "c"]
    assert al.pick_stimuli(
        scores, groups=pd.Series([0, 0, 1, 2, 3], scores.index), valence=(5, 7)
    ).index.tolist() == ["a", "c"]


def test_an_empty_folder_is_named(tmp_path):
    with pytest.raises(ValueError, match=re.escape(f"no pictures to score in {tmp_path}")):
        al.score(tmp_path)


def test_a_table_is_no_list_of_places():
    with pytest.raises(ValueError, match="not a DataFrame"):
        al.find_pictures(pd.DataFrame({"path": ["a.jpg"]}))


def test_familiarity_pairs_groups_by_label(small):
    X = al.extract(small, "embedding")
    groups = pd.Series(np.arange(len(X)) // 4, X.index)
    shuffled = groups.sample(frac=1, random_state=0)
    expected = al.Familiarity().fit(X, groups=groups).limits_
    assert al.Familiarity().fit(X, groups=shuffled).limits_.tolist() == expected.tolist()


def test_every_part_is_fitted_with_the_groups(small, monkeypatch):
    given = {}
    for kind in (al.KernelRegressor, al.KernelSoftmax, al.ConceptModel, al.Familiarity):

        def fit(self, X, y=None, groups=None, original=kind.fit):
            given[type(self)] = groups
            return original(self, X, y, groups)

        monkeypatch.setattr(kind, "fit", fit)
    emotions = al.load_dataset("simulated").emotions.loc[small.paths]
    al.Scorer.fit(dataclasses.replace(small, emotions=emotions))
    assert len(given) == 4
    assert all(groups is small.groups for groups in given.values())


def test_without_scales_the_reasons_are_for_the_leading_emotion(small, study):
    scorer = al.Scorer.fit(dataclasses.replace(small, ratings=None, emotions=study.emotions.loc[small.paths]))
    X = al.extract(small.paths[:8], scorer.blocks)
    scores = scorer.predict(X)
    for path, emotion in scores[list(EMOTIONS)].idxmax(axis=1).items():
        assert scores.emotion_reasons[path] == scorer.explainer.reasons(al.named_concepts(X), emotion)[path]


def test_features_of_another_backbone_are_refused():
    oasis = dataclasses.replace(al.load_dataset("oasis"), has_pictures=False)
    few = oasis.subset(oasis.groups.drop_duplicates().index[:30])
    other = al.extract(few, "affect", backbone=al.Scorer.load("large").blocks.backbone)
    X = al.extract(few, ["embedding", "affect"])
    X.attrs.clear()  # as after a join, so that only the scorer's recipe knows the backbone
    model = al.KernelRegressor().fit(X, few.ratings.valence)
    scorer = al.Scorer.from_models(["embedding", "affect"], None, model, None, X, few.groups)
    for predict in (scorer.predict, al.Scorer.load().predict, al.Scorer.load().explainer.predict):
        with pytest.raises(ValueError, match="'affect' was made by.*large"):
            predict(other)


def test_an_old_model_refuses_features_that_it_did_not_learn_from():
    """Release 0.1.0 did not cut borders off."""
    old = al.Scorer.load(Path(__file__).parents[1] / "data" / "format_1.npz")
    cat = al.sample_photos()["cat"]
    with pytest.raises(ValueError, match="with its .blocks"):
        old.predict(al.extract(cat, al.BEST_BLOCKS))
    assert old.predict(al.extract(cat, old.blocks)).valence.item() == old.score(cat).valence.item()


def test_each_scale_is_fitted_on_the_pictures_that_have_it(study, tmp_path):
    few = study.subset(study.paths[:90])
    is_rated = np.arange(90) % 3 > 0
    ratings = few.ratings[["valence", "arousal"]].assign(valence=few.ratings.valence.where(is_rated))
    al.Scorer.fit(dataclasses.replace(few, ratings=ratings, emotions=None)).save(tmp_path / "model.npz")
    scores = al.score(study.paths[90:], tmp_path / "model.npz")
    assert scores.notna().all(axis=None)
    for scale in ratings:
        rated = ratings[scale].dropna()
        alone = al.KernelRegressor().fit(al.extract(rated.index, al.BEST_BLOCKS), rated)
        expected = alone.predict(al.extract(scores.index, al.BEST_BLOCKS)).clip(1, 7)
        np.testing.assert_allclose(scores[scale], expected, atol=1e-3)

    sparse = ratings.assign(arousal=ratings.arousal[few.groups.drop_duplicates().index[:12]])
    with pytest.raises(ValueError, match="for arousal, simulated has 12 distinct"):
        al.Scorer.fit(dataclasses.replace(few, ratings=sparse))


def test_ratings_without_pictures_say_what_is_missing():
    names = pd.Index([f"face {number}" for number in range(40)])
    ratings = pd.DataFrame({"valence": np.arange(40.0)}, names)
    data = al.Dataset("faces", names, pd.Series(range(40), names), ratings=ratings, has_pictures=False)
    for use in (al.Scorer.fit, al.Scorer.load().adapt, al.score, al.pictures_to_rate):
        with pytest.raises(FileNotFoundError, match="need the pictures of faces"):
            use(data)
