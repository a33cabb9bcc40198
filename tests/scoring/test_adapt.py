import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageOps
from sklearn.base import clone

import affectlib as al
from affectlib.files import data_home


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


@pytest.mark.parametrize("model", ["base", Path(__file__).parents[1] / "data" / "format_2_shipped.npz"])
def test_oasis_does_not_flatter_the_shipped_model(model):
    oasis = al.load_dataset("oasis")
    anchors = oasis.subset(oasis.paths[::6])
    scorer = al.Scorer.load(model)
    seen = scorer.score(anchors)[["valence", "arousal"]].corrwith(anchors.ratings)
    X = al.extract(oasis, scorer.blocks)
    # Near its own pictures the old regressor, which cannot be fitted again, is a plain kernel model.
    learner = clone(scorer.ratings).set_params(landmarks=2000) if model == "base" else al.KernelRegressor()
    honest = al.held_out(learner, X, oasis.valence_arousal, oasis.folds(grouped=False)[:5])
    honest = honest.loc[anchors.paths].corrwith(anchors.valence_arousal)
    before = scorer.adapt(anchors).validity.r_before
    assert ((before - honest).abs() < 0.025).all() and (seen - before > 0.025).all()


def test_each_scale_is_adapted_to_the_pictures_that_have_it(study, tmp_path):
    few = study.subset(study.paths[:50])
    has_gloom = np.arange(50) % 5 < 2
    gaps = dataclasses.replace(few, ratings=few.ratings.assign(gloom=few.ratings.gloom.where(has_gloom)))
    al.Scorer.load().adapt(gaps).save(tmp_path / "model.npz")
    scorer = al.Scorer.load(tmp_path / "model.npz")
    scores = scorer.score(study.paths[50:])
    for scale, data in {"gloom": few.subset(has_gloom), "arousal": few}.items():
        alone = al.Scorer.load().adapt(data)
        columns = [scale, f"{scale}_low", f"{scale}_high"]
        # Not exactly: the scores are standardized over all pictures.
        gap = (scores[columns] - alone.score(study.paths[50:])[columns]).abs().mean()
        assert (gap < 0.1 * data.ratings[scale].std()).all()
        pd.testing.assert_series_equal(scorer.validity.loc[scale], alone.validity.loc[scale], rtol=0.1)
    assert scorer.adapt(few).validity.notna().all(axis=None)


def test_studies_that_cannot_be_adapted_to(study):
    cases = {
        "9 unrelated rated pictures": study.subset(study.groups.drop_duplicates().index[:9]),
        "For gloom, simulated has 3 ": dataclasses.replace(
            study,
            ratings=study.ratings.assign(gloom=study.ratings.gloom[study.groups.drop_duplicates().index[:3]]),
        ),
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


def test_pictures_to_rate_stand_for_the_subjects_and_the_range_of_feeling():
    oasis = al.load_dataset("oasis")
    themes = oasis.paths.map(lambda path: Path(path).stem.rsplit(" ", 1)[0])
    pool = oasis.subset(themes.isin(["Dog", "Lake", "Fireworks"]))  # 31, 17 and 7, and nearly all pleasant
    chosen = al.pictures_to_rate(pool, 4)
    subjects = [Path(path).stem.split()[0] for path in chosen]
    assert subjects[0] == "Dog" and set(subjects) == {"Dog", "Lake", "Fireworks"}
    assert pool.ratings.valence[chosen].min() < 2


def test_pictures_to_rate_of_nothing_readable(tmp_path):
    (tmp_path / "broken.jpg").touch()
    with pytest.raises(ValueError, match="None of the pictures could be read"):
        al.pictures_to_rate(tmp_path, 1)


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
    pictures = [Image.open(path) for path in al.sample_photos()]
    X = al.extract([ImageOps.contain(picture, (32, 32)) for picture in pictures], al.BEST_BLOCKS)
    shipped = al.Scorer.load()
    assert shipped.thumbnail_check.predict(X).mean() > 0.7
    groups = pd.Series(range(len(X)), X.index)
    learned = al.Scorer.from_models(al.BEST_BLOCKS, None, shipped.ratings, None, X, groups, shipped.explainer)
    assert not learned.thumbnail_check.predict(X).any()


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
