from dataclasses import replace

import pandas as pd
import pytest

import affectlib as al
from affectlib.toolkit.scoring.scorer import check_enough

PATHS = pd.Index(["s/a.jpg", "s/b.jpg", "s/c.jpg"], name="path")
RATINGS = pd.DataFrame({"valence": [1.0, 2, 3], "dominance": [4.0, 5, 6]}, PATHS)
GROUPS = pd.Series([0, 0, 1], PATHS)


def test_valence_arousal_follows_the_ratings():
    data = al.Dataset("s", PATHS, GROUPS, None, RATINGS, (1, 7))
    assert data.valence_arousal.equals(RATINGS[["valence"]])
    assert replace(data, ratings=RATINGS + 1).valence_arousal["valence"].tolist() == [2, 3, 4]
    assert replace(data, ratings=None).valence_arousal is None


def test_a_picture_that_lacks_a_rating_has_no_quadrant():
    ratings = pd.DataFrame({"valence": [7, None, 1], "arousal": [7, 7, None]}, PATHS)
    quadrants = al.Dataset("s", PATHS, GROUPS, ratings=ratings, scale=(1, 7)).quadrants
    assert quadrants.dropna().to_dict() == {"s/a.jpg": "pleasant, aroused"}


def test_subset_keeps_all_tables_in_step():
    trials = pd.DataFrame({"rater": "x", "picture": PATHS, "scale": "valence", "rating": [1, 2, 3]})
    tables = {"emotions": RATINGS, "ratings": RATINGS, "raters": RATINGS, "features": RATINGS}
    tables |= {"test": GROUPS > 0, "group_labels": GROUPS}
    data = al.Dataset("s", PATHS, GROUPS, trials=trials, **tables)
    shuffled_mask = pd.Series([False, True, True], PATHS[[1, 0, 2]])
    for chosen in (["s/c.jpg", "s/a.jpg"], [True, False, True], shuffled_mask):
        part = data.subset(chosen, {"s/b.jpg": "damaged"})
        for name in ["groups", *tables]:
            assert getattr(part, name).index.tolist() == part.paths.tolist() == ["s/a.jpg", "s/c.jpg"]
        assert part.trials["rating"].tolist() == [1, 3]
        assert part.left_out[["item", "reason"]].to_numpy().tolist() == [["b.jpg", "damaged"]]
    with pytest.raises(ValueError, match="d.jpg is not a picture of s"):
        data.subset(["d.jpg"])


def test_tables_in_another_order_are_put_in_that_of_the_paths():
    data = al.load_dataset("simulated")
    turned = replace(data, ratings=data.ratings[::-1], groups=data.groups[::-1])
    assert turned.ratings.equals(data.ratings)
    assert turned.groups.equals(data.groups)


def in_categories(count):
    data = al.load_dataset("simulated")
    labels = pd.Series(range(len(data)), data.paths) % count
    return replace(data, groups=labels, group_labels=labels)


def test_few_groups_are_named_as_the_cause():
    with pytest.raises(ValueError, match="4 groups, too few for 5 folds"):
        in_categories(4).folds()
    with pytest.raises(ValueError, match="Too few groups.* 200 pictures .* into 4"):
        check_enough(in_categories(4))


def test_grouped_pictures_count_one_by_one():
    data = in_categories(5)
    check_enough(data)
    with pytest.raises(ValueError, match="has 29 distinct"):
        check_enough(data.subset(data.paths[:29]))


@pytest.mark.parametrize(
    ("scale", "counts"),
    [
        ((1, 7), [2, 1, 1, 1, 2]),
        ((1, 5), [1, 1, 1, 1, 1]),
        ((1, 9), [2, 2, 1, 2, 2]),
        ((0, 10), [3, 1, 3, 1, 3]),
    ],
)
def test_single_ratings_are_votes_in_five_steps_that_mirror_each_other(scale, counts):
    every_rating = range(scale[0], scale[1] + 1)
    trials = pd.DataFrame({"picture": "a.jpg", "rater": every_rating, "valence": every_rating})
    votes = al.load_ratings(trials, scale=scale).votes
    assert (votes.iloc[0] * len(every_rating)).tolist() == pytest.approx(counts)


def test_the_built_in_oasis_is_the_same_beside_a_download(tmp_path, monkeypatch, draw):
    monkeypatch.setenv("AFFECTLIB_DATA", str(tmp_path))
    draw(tmp_path / "oasis", "Acorns 1.jpg")
    oasis = al.load_dataset("oasis_built_in")
    assert len(oasis) == 900 and not oasis.has_pictures
    acorns = oasis.trials.query("picture == 'Acorns 1.jpg' and scale == 'valence'")["rating"]
    assert oasis.votes.loc["Acorns 1.jpg", "very pleasant"] == pytest.approx((acorns >= 6).mean())
