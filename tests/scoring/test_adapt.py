import dataclasses
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageOps

import affectlib as al
from affectlib.files import data_home
from affectlib.toolkit.scoring.familiarity import thumbnail_examples as examples


@pytest.fixture(scope="module")
def study():
    data = al.load_dataset("simulated")
    ratings = pd.DataFrame({"gloom": 100 - 14 * data.ratings.valence, "arousal": data.ratings.arousal})
    return dataclasses.replace(
        data, ratings=ratings, scale={"gloom": (0, 100), "arousal": (1, 7)}, trials=None
    )


@pytest.fixture(scope="module")
def adapted(study):
    return al.Scorer.load().adapt(study.subset(study.paths[:50]))


def test_an_adapted_scorer_answers_on_the_new_scales(study, adapted):
    others = study.paths[50:100]
    scores = adapted.score(others)
    assert scores.columns[:3].tolist() == ["gloom", "arousal", "gloom_low"] and "valence" not in scores
    assert scores.gloom.corr(study.ratings.gloom) > 0.7
    assert study.ratings.gloom[others].between(scores.gloom_low, scores.gloom_high).mean() > 0.8
    assert scores.unfamiliar.mean() < 0.1
    assert adapted.score(al.sample_photos()["cat"]).unfamiliar.item()


def test_validity_is_of_the_rated_pictures(study, adapted):
    rated = study.ratings.iloc[:50]
    before = al.score(rated.index)
    report = adapted.validity
    assert report.score.tolist() == ["valence", "arousal"]
    assert report.r_before.gloom == pytest.approx(before.valence.corr(rated.gloom), abs=1e-4)
    assert report.eval("r_low < r_before < r_high").all()
    fitted = (adapted.score(rated.index).gloom - rated.gloom).abs().mean()
    assert fitted < report.error_after.gloom < report.error_of_mean.gloom


def test_it_is_saved_whole_and_can_be_adapted_again(study, adapted, tmp_path):
    adapted.save(tmp_path / "model.npz")
    reloaded = al.Scorer.load(tmp_path / "model.npz")
    pd.testing.assert_frame_equal(reloaded.score(study.paths[:5]), adapted.score(study.paths[:5]))
    pd.testing.assert_frame_equal(reloaded.validity, adapted.validity)
    again = reloaded.adapt(study.subset(study.paths[60:80]))
    assert again.validity.score.tolist() == ["gloom", "arousal"]


def test_pictures_that_taught_the_scorer_do_not_flatter_it(study, adapted):
    first = study.subset(study.paths[:50])
    for taught in (adapted, al.Scorer.fit(first)):
        again = taught.adapt(first)
        scores = again.score(study.paths[50:])
        assert study.ratings.gloom[50:].between(scores.gloom_low, scores.gloom_high).mean() > 0.7
        assert again.validity.error_after.gloom > 0.6 * (scores.gloom - study.ratings.gloom).abs().mean()


def test_studies_that_cannot_be_adapted_to(study):
    cases = {
        "9 unrelated rated pictures": study.subset(study.groups.drop_duplicates().index[:9]),
        "only emotions": dataclasses.replace(study, ratings=None),
        "the same gloom": dataclasses.replace(study, ratings=study.ratings.assign(gloom=3.0)),
        "takes a Dataset": study.ratings,
    }
    scorer = al.Scorer.load()
    for message, data in cases.items():
        with pytest.raises(ValueError, match=message):
            scorer.adapt(data)


def test_pictures_to_rate_pass_over_copies_and_damaged_files(tmp_path):
    for name in ("cat", "flower", "coffee"):
        shutil.copy(al.sample_photos()[name], tmp_path)
        shutil.copy(al.sample_photos()[name], tmp_path / f"{name} again.png")
    (tmp_path / "broken.jpg").touch()
    chosen = al.pictures_to_rate(tmp_path, 3)
    assert al.extract(chosen, "embedding").drop_duplicates().shape[0] == 3
    with pytest.raises(ValueError, match="there are 3 distinct"):
        al.pictures_to_rate(tmp_path, 4)
    with pytest.raises(FileNotFoundError, match="nope"):
        al.pictures_to_rate(tmp_path / "nope", 4)


def test_thumbnails_and_captions_are_flagged():
    cat = Image.open(al.sample_photos()["cat"])
    small = ImageOps.contain(cat, (32, 32))
    captioned = cat.copy()
    ImageDraw.Draw(captioned).text(
        (40, 240), "37 killed in attack", font_size=40, stroke_width=3, stroke_fill="black"
    )
    enlarged = [small.resize(cat.size, how) for how in (Image.Resampling.BICUBIC, Image.Resampling.NEAREST)]
    assert al.score([cat, small, *enlarged, captioned]).unfamiliar.tolist() == [False, True, True, True, True]


def test_a_model_that_learned_from_thumbnails_flags_none():
    cat = Image.open(al.sample_photos()["cat"])
    X = al.extract([ImageOps.contain(cat, (side, side)) for side in (32, 40, 48)], "early_layer")
    check = al.Scorer.load().thumbnail_check
    assert check.predict(X).all()
    assert not check.fit(X, al.extract(examples(), "early_layer")).predict(X).any()


def test_paintings_are_unfamiliar_for_valence_alone_and_their_intervals_hold():
    if not (data_home() / "vaps").is_dir():
        pytest.skip("vaps is not on this machine")
    vaps = al.load_dataset("vaps")
    scores = al.score(vaps)
    assert scores.unfamiliar.mean() > 0.9 and scores.emotions_unfamiliar.mean() < 0.1
    for name, ratings in vaps.valence_arousal.items():
        low, high = scores[f"{name}_low"], scores[f"{name}_high"]
        assert ratings.between(low, high).mean() >= 0.85
        assert np.median(high - low) <= 3.2
