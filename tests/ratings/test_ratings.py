import unicodedata
from pathlib import Path

import openpyxl
import pytest

import affectlib as al
from affectlib import RatingsError

CLEAN = "picture,valence,arousal\ncafé.jpg,5.5,2\ndog.jpg,6,4.25\n6570.1.jpg,1.5,6\n"
VALUES = {"café.jpg": [5.5, 2], "dog.jpg": [6, 4.25], "6570.1.jpg": [1.5, 6]}
pytestmark = pytest.mark.usefixtures("cache")


@pytest.fixture
def load(tmp_path, draw):
    draw(tmp_path / "pictures", *VALUES)

    def read(content, **options):
        (tmp_path / "r.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return al.load_ratings(tmp_path / "r.csv", tmp_path / "pictures", **options)

    return read


def by_name(table):
    return {Path(path).name: row.tolist() for path, row in table.iterrows()}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
        CLEAN.replace("5.5", '"5,5"'),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n"),
        "Valence, arousal\nStudy 2; spring\n\n" + CLEAN,
        "Picture, valence, arousal\n" + CLEAN.replace(",", ";"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.upper(),
        CLEAN.replace(",", " , "),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace(".jpg", ""),
        CLEAN.replace(".jpg", ".png"),
        CLEAN.replace("dog", "C:\\study\\dog"),
        CLEAN.replace("picture,valence,arousal", "File name,Valence (mean),MeanArousal"),
        CLEAN.replace("picture", "Bild"),
        CLEAN + CLEAN,
        "class,picture,valence,arousal\nfood,café,5.5,2\n,dog,6,4.25\nweapon,6570.1,1.5,6\n",
    ],
)
def test_files_as_people_save_them(load, content):
    data = load(content)
    assert by_name(data.valence_arousal) == VALUES
    assert data.emotions is None


def test_workbook(load, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this study"])
    sheet = book.create_sheet("data")
    for row in [
        ["Ratings"],
        [],
        ["Picture", "Valence", "Arousal"],
        ["café", 5.5, 2],
        ["dog", 6, "4,25"],
        [6570.1, 1.5, 6],
    ]:
        sheet.append(row)
    book.save(tmp_path / "r.xlsx")
    assert by_name(al.load_ratings(tmp_path / "r.xlsx").valence_arousal) == VALUES
    book.copy_worksheet(sheet)
    book.save(tmp_path / "r.xlsx")
    with pytest.raises(RatingsError, match="sheet="):
        al.load_ratings(tmp_path / "r.xlsx")
    assert len(al.load_ratings(tmp_path / "r.xlsx", sheet="data")) == 3


def test_votes_shares_and_labels(load):
    votes = load("image,Joy,sad\ncafé,3,1\ndog,4,\n6570.1,,2\n", emotions=["Joy", "sad"])
    assert list(votes.emotions) == ["joy", "sadness"]
    assert votes.emotions.to_numpy().tolist() == [[0.75, 0.25], [1, 0], [0, 1]]
    assert votes.raters["votes"].tolist() == [4, 4, 2]
    shares = load("image,joy,sadness\ncafé,75%,25%\ndog,1,0\n6570.1,0,1\n")
    assert shares.emotions.equals(votes.emotions) and shares.raters is None
    labels = load("image,emotion\ncafé,Joy\ndog, joy.\n6570.1,SAD\n")
    assert labels.emotions.to_numpy().tolist() == [[1, 0], [1, 0], [0, 1]]


def test_empty_cell_is_missing_where_zeros_are_written(load):
    with pytest.warns(UserWarning, match="no emotion rating: 1"):
        assert len(load("image,joy,fear\ncafé,3,0\ndog,4,\n6570.1,1,2\n")) == 2


def test_one_row_per_rater(load):
    rows = "".join(
        f"{r},{p},{v},{e}\n" for p in VALUES for r, v, e in [(1, 2, "joy"), (2, 4, "joy"), (3, 6, "fear")]
    )
    data = load("participant,stimulus,valence,emotion\n" + rows)
    assert data.valence_arousal["valence"].tolist() == [4, 4, 4]
    assert data.raters.iloc[0].to_dict() == {"valence_sd": 2, "valence_n": 3, "votes": 3}
    assert data.emotions.iloc[0].to_dict() == pytest.approx({"fear": 1 / 3, "joy": 2 / 3})


def test_names_of_ones_own(load):
    data = load(
        "Bild,Valenz,Freude,Angst\ncafé,5,1,1\ndog,6,2,0\n6570.1,1,0,2\n",
        columns={"valence": "Valenz"},
        emotions=["Freude", "Angst"],
    )
    assert data.valence_arousal["valence"].tolist() == [5, 6, 1]
    assert data.emotions["freude"].tolist() == [0.5, 1, 0]


def test_what_is_left_out_is_reported_and_shifts_nothing(load):
    with pytest.warns(UserWarning, match="Left out"):
        data = load("picture,valence\ncat.jpg,1\ncafé.jpg,NA\ndog.jpg,6\n")
    assert by_name(data.valence_arousal) == {"dog.jpg": [6]}
    assert data.left_out.fillna(0).to_numpy().tolist() == [
        ["cat.jpg", 2, "no picture of this name"],
        ["", 3, "no rating in this row"],
        ["6570.1.jpg", 0, "no rating"],
        ["café.jpg", 0, "no rating"],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("4.25", "high"), "row 3 has 'high' in the column 'arousal'"),
        (CLEAN.replace("4.25", "inf"), "row 3 has 'inf'"),
        (CLEAN.replace("4.25", "4,25"), "row 3 has 4 cells"),
        (CLEAN.replace("4.25", "-99"), "row 3 .* code for a missing"),
        (CLEAN + "dog.jpg,1,1\n", "row 3 and row 5 rate the same picture"),
        (CLEAN + "dog.png,1,1\n", "row 3 and row 5.* both match"),
        (CLEAN.replace("café", '"café'), "row 2 opens a quote"),
        (CLEAN.replace("arousal", "Valence mean"), "all look like valence"),
        ("picture,joy,fear\n\ndog,2,-1\n", "row 3 .* negative"),
        ('picture,joy,fear\ndog,"1,204",37\n', "row 2 .* thousands"),
        ('picture,joy,fear\ndog,"1,000",37\n', "row 2 .* thousands"),
        ("picture,joy,fear,nostalgia\ndog,2,1,5\n", "nostalgia"),
        ("picture,size\ndog,2\n", "holds ratings"),
        ("picture,valence\ncat,2\n", "none of its names"),
        ("picture,valence\n", "no rows"),
        ("dog.jpg,2,3\n", "no header"),
        ("", "no header"),
    ],
)
def test_ambiguity_names_its_cause(load, content, message):
    with pytest.raises(RatingsError, match=f"r.csv: .*{message}"):
        load(content)


def test_rating_outside_the_scale(load):
    with pytest.raises(RatingsError, match="row 3 .* outside"):
        load(CLEAN, scale=(1, 5.5))


@pytest.mark.filterwarnings("ignore:Left out")
def test_names_that_could_mean_another_file(load, draw, tmp_path):
    draw(tmp_path / "pictures", "dog.png", "cats/1.jpg", "2.jpg")
    with pytest.raises(RatingsError, match="row 2: 'dog' matches two files"):
        load("picture,valence\ndog,1\n")
    assert by_name(load("picture,valence\ndog.png,1\ndogs/1.jpg,2\n").valence_arousal) == {"dog.png": [1]}
    assert by_name(load(",picture,valence\n1,2,7\n2,1,3\n").valence_arousal) == {"2.jpg": [7], "1.jpg": [3]}
    with pytest.raises(RatingsError, match="(?s)If 'id' names them.*If 'number' names them"):
        load("id,number,valence\n1,2,7\n2,1,3\n")


@pytest.mark.filterwarnings("ignore:Left out")
def test_numbers_that_a_spreadsheet_has_rewritten(load, draw, tmp_path):
    draw(tmp_path / "pictures", "007.jpg", "1019.jpg", "6570.jpg")
    found = by_name(load("picture;valence\n7;1\n1019.0;2\n6570,1;3\n").valence_arousal)
    assert found == {"007.jpg": [1], "1019.jpg": [2], "6570.1.jpg": [3]}


def test_folder_per_class(tmp_path, draw):
    draw(tmp_path / "set", "Awe/1.jpg", "sad/1.jpg", "sad/more/2.jpg", "loose.jpg")
    with pytest.warns(UserWarning, match="not in an emotion's folder: 1"):
        data = al.load_ratings(tmp_path / "set")
    assert data.emotions.idxmax(axis=1).tolist() == ["awe", "sadness", "sadness"]
