import shutil

import numpy as np
import pytest
from PIL import Image

import affectlib as al
from affectlib.files import data_home

made_up = pytest.mark.filterwarnings("ignore:.*rated pictures here")


@pytest.fixture
def home(tmp_path, monkeypatch, cache):
    monkeypatch.setenv("AFFECTLIB_DATA", str(tmp_path))
    return tmp_path


@made_up
def test_oasis_with_its_quirks(home, draw):
    draw(home / "oasis/images", "Dog 1.jpg", "Dog 12.jpg", "Dog attack 1.jpg")
    rows = ",Theme,Category,Source,Valence_mean,Valence_SD,Valence_N,Arousal_mean,Arousal_SD,Arousal_N\r"
    rows += "I1,Dog 1 ,Animal,Andr\xe9,6,1,100,4.1,2,99\rI2,Dog 12,Animal,,5,1,100,4,2,99\r"
    rows += "I3,Dog attack 1,Animal,,2,1,100,5,2,99"
    (home / "oasis/OASIS.csv").write_bytes(rows.encode("latin1"))
    data = al.load_dataset("oasis")
    assert data.groups.tolist() == [0, 0, 1]
    assert data.quadrants.tolist() == ["pleasant, aroused", "pleasant, calm", "unpleasant, aroused"]
    assert data.raters.iloc[0].tolist() == [1, 100, 2, 99]


@made_up
def test_artphoto_groups_copies(home):
    (home / "artphoto").mkdir()
    photos = al.sample_photos()
    shutil.copy(photos["flower"], home / "artphoto/awe_1.jpg")
    shutil.copy(photos["rocket"], home / "artphoto/awe_2.jpg")
    Image.open(photos["flower"]).resize((300, 200)).save(home / "artphoto/sad_3.jpg", quality=50)
    data = al.load_dataset("artphoto")
    assert data.groups.tolist() == [0, 1, 0]
    assert data.emotions.idxmax(axis=1).tolist() == ["awe", "awe", "sadness"]


@made_up
def test_abstract_columns_take_the_books_order(home, draw):
    draw(home / "abstract", "abstract_0001.jpg")
    header = ",'Amusement','Anger','Awe','Content','Disgust','Excitement','Fear','Sad'\r"
    (home / "abstract/ABSTRACT_groundTruth.csv").write_text(header + "'abstract_0001.jpg',0,1,0,3,0,0,0,0")
    emotions = al.load_dataset("abstract").emotions
    assert " ".join(emotions) == "amusement awe contentment excitement anger disgust fear sadness"
    assert emotions.iloc[0].tolist() == [0, 0, 0.75, 0, 0.25, 0, 0, 0]


@made_up
def test_emotion6_with_and_without_pictures(home, draw):
    (home / "emotion6").mkdir()
    header = "[image_filename]\t[valence]\t[arousal]\t[prob. fear]\t[prob. joy]\n"
    (home / "emotion6/ground_truth.txt").write_text(
        header + "joy/231.jpg\t8\t4\t0\t1\nfear/232.jpg\t2\t5\t.9\t.1\nfear/231.jpg\t3\t5\t1\t0"
    )
    assert not al.load_dataset("emotion6").has_pictures
    paths = draw(home / "emotion6/images", "joy/231.jpg", "fear/232.jpg", "fear/231.jpg")
    data = al.load_dataset("emotion6")
    assert data.has_pictures and data.paths.tolist() == paths
    assert [rows.tolist() for rows in data.splits()[0]] == [[0, 2], [1]]


@pytest.mark.parametrize(
    "preamble", ["", "Affective ratings\nAll subjects\n\nValence, arousal and dominance\n\n\n"]
)
def test_iaps(home, draw, preamble):
    draw(home / "iaps", "1019.jpg", "6570.JPG", "6570.1.jpg")
    rows = ["desc IAPS valmn valsd aromn arosd dom1mn dom1sd dom2mn dom2sd set"]
    rows += [f"Thing {i} {v} 1.5 6 2 4 2 . . 1" for i, v in [(1019, 3), (6570, 2), (6570.1, 7), (1019, 4)]]
    (home / "iaps/AllSubjects_1-20.txt").write_text(
        preamble + "".join(r.replace(" ", "\t") + "\\\r\n" for r in rows)
    )
    data = al.load_dataset("iaps")
    assert data.valence_arousal["valence"].tolist() == [3.5, 2, 7]
    assert data.scale == (1, 9)


def test_missing_set_says_what_to_do(home):
    with pytest.raises(al.DatasetUnavailable) as error:
        al.load_dataset("artphoto")
    assert all(part in str(error.value) for part in ("imageemotion", str(home / "artphoto")))
    with pytest.raises(ValueError, match="Choose from"):
        al.load_dataset("oasys")


def test_folds_keep_groups_whole():
    data = al.load_dataset("simulated")
    for train, test in data.folds() + data.splits(3):
        assert not set(data.groups.iloc[train]) & set(data.groups.iloc[test])
    assert sorted(np.concatenate([test for _, test in data.folds()])) == list(range(200))


@pytest.mark.parametrize(
    ("name", "pictures", "groups"),
    [("oasis", 900, 233), ("artphoto", 806, 780), ("abstract", 280, 280), ("vaps", 139, 139)],
)
def test_real_sets_have_their_documented_sizes(name, pictures, groups):
    if not (data_home() / name).is_dir():
        pytest.skip(f"{name} is not on this machine")
    data = al.load_dataset(name)
    assert (len(data), data.groups.nunique()) == (pictures, groups)


def test_real_emotion6_reproduces_table_2():
    if not (data_home() / "emotion6").is_dir():
        pytest.skip("emotion6 is not on this machine")
    data = al.load_dataset("emotion6")
    assert np.bincount(data.emotions.to_numpy().argmax(1)).tolist() == [31, 245, 329, 638, 308, 104, 325]
    assert data.test.sum() == 594


@made_up
def test_vaps(home, draw):
    draw(home / "vaps/images", "10124.jpg", "10130.jpg")
    (home / "vaps/ratings.csv").write_text("picture,valence,liking\n10130.jpg,4.35,4\n10124.jpg,2.6,3.6")
    data = al.load_dataset("vaps")
    assert data.ratings.sort_index().to_dict("list") == {"valence": [2.6, 4.35], "liking": [3.6, 4]}
    assert data.ends["liking"] == (1, 7)


@made_up
def test_twitter_from_its_lists_or_from_votes(home, draw):
    draw(home / "twitter/images", "a.jpg", "b.jpg", "c.jpg", "d.jpg", "unrated.jpg")
    (home / "twitter/twitter_three_agrees.txt").write_text("d.jpg 0\na.jpg 1\nb.jpg 0\nc.jpg 1\n")
    (home / "twitter/twitter_four_agrees.txt").write_text("a.jpg 1\r\nb.jpg 0\r\nd.jpg 0\r\n")
    (home / "twitter/twitter_five_agrees.txt").write_text("a.jpg 1\nd.jpg 0\n")
    assert al.load_dataset("twitter").ratings.positive.tolist() == [1, 0.2, 0.6, 0]
    (home / "twitter/votes.csv").write_text("picture,positive,negative\nb.jpg,4,1\na.jpg,2,3")
    assert al.load_dataset("twitter").ratings.positive.tolist() == [0.4, 0.8]


def test_fi_from_embeddings_or_from_folders(home, draw):
    (home / "fi").mkdir()
    names = ["fear/1.jpg", "awe/1.jpg", "fear/2.jpg"]
    np.savez(home / "fi/siglip2_base.npz", filenames=names, features=np.eye(3), groups=[0, 1, 0])
    data = al.load_dataset("fi")
    assert data.emotions.idxmax(axis=1).tolist() == ["fear", "awe", "fear"]
    assert data.features["embedding__1"].tolist() == data.groups.tolist() == [0, 1, 0]
    assert not data.has_pictures
    draw(home / "fi/images", *names)
    assert al.load_dataset("fi").emotions.idxmax(axis=1).tolist() == ["awe", "fear", "fear"]


def test_a_file_managers_leavings_are_not_a_set(home, draw):
    draw(home / "oasis", "__MACOSX/Dog 1.jpg", ".thumbnails/Dog 1.jpg", "._Dog 1.jpg")
    for name in (".DS_Store", "Thumbs.db", "desktop.ini"):
        (home / "oasis" / name).write_text("x")
    data = al.load_dataset("oasis")
    assert len(data) == 900 and not data.has_pictures


@made_up
def test_a_set_in_another_layout_is_refused(home, draw):
    draw(home / "flickr_ldl", "a/1.jpg", "b/1.jpg")
    (home / "flickr_ldl/ground_truth.txt").write_text("name Awe Fear \r\n1.jpg 3 1\r\n")
    with pytest.raises(ValueError, match="have one name"):
        al.load_dataset("flickr_ldl")
    (home / "flickr_ldl/b/1.jpg").unlink()
    assert al.load_dataset("flickr_ldl").emotions.to_dict("list") == {"awe": [0.75], "fear": [0.25]}
    draw(home / "iaps", "1019.jpg")
    (home / "iaps/AllSubjects_1-20.txt").write_text("IAPS\tvalmn\n1019\t3\n")
    with pytest.raises(ValueError, match="not laid out as those of iaps"):
        al.load_dataset("iaps")


def test_the_built_in_single_ratings_give_the_published_norms(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFECTLIB_DATA", str(tmp_path))
    oasis = al.load_dataset("oasis")
    assert oasis.trials.rater.nunique() == 822
    for scale, rows in oasis.trials.groupby("scale"):
        by_picture = rows.groupby("picture").rating
        assert (by_picture.mean() - oasis.ratings[scale]).abs().max() < 1e-5
        assert (by_picture.size() == oasis.raters[f"{scale}_n"].sort_index()).all()


def test_the_trials_set_needs_only_beauty(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFECTLIB_DATA", str(tmp_path))
    (tmp_path / "oasis_trials").mkdir()
    (tmp_path / "oasis_trials/beauty.csv").write_text("rater,picture,beauty\n1,Dog 1.jpg,2\n2,Dog 1.jpg,5\n")
    data = al.load_dataset("oasis_trials")
    assert data.ratings.beauty.dropna().to_dict() == {"Dog 1.jpg": 3.5}
    assert data.trials.scale.unique().tolist() == ["valence", "arousal", "beauty"]
