from unittest import mock

import nbformat
import pandas as pd
import pytest
from scipy import stats

import affectlib as al
from affectlib.chapter import norming, study
from affectlib.chapter.results import Results, new_folder


@pytest.mark.parametrize(
    ("text", "ends"),
    [("1, 9", (1, 9)), ("1-9", (1, 9)), ("-4 to 4", (-4, 4)), ("9, 1", (9, 1)), ([0, 0.5], (0, 0.5))],
)
def test_scale(text, ends):
    assert study.parse_scale(text) == ends


def test_region():
    ratings = pd.DataFrame({"beauty": [1, 2, 7], "valence": [1, 3, 5], "arousal": [2, 4, 6]})
    assert study.parse_region("Valence 5 7, beauty 3.5-1", ratings) == {"valence": (5, 7), "beauty": (1, 3.5)}
    assert study.parse_region(None, ratings) == {"valence": (3, 5), "arousal": (2, 4)}
    assert study.parse_region(None, ratings[["beauty"]]) == {"beauty": (2, 7)}


def test_the_default_region_of_a_scale_at_its_floor_holds_pictures():
    ratings = pd.DataFrame({"arousal": [1, 1, 1, 5]})
    assert len(al.pick_stimuli(ratings, **study.parse_region(None, ratings))) == 3


@pytest.mark.parametrize("region", ["valence 5", "dominance 1 3", "valence 5 7, dominance 1 3"])
def test_no_part_of_a_region_is_passed_over(region):
    with pytest.raises(ValueError, match="two numbers|looks like"):
        study.parse_region(region, pd.DataFrame({"valence": [1]}))


@pytest.fixture
def two():
    paths = pd.Index(["a", "b"])
    return al.Dataset(
        "two pictures",
        paths,
        pd.Series([0, 1], paths),
        emotions=pd.DataFrame({"awe": [1, 1 / 3], "fear": [0, 2 / 3]}, paths),
        ratings=pd.DataFrame({"valence": [3, 5]}, paths),
        raters=pd.DataFrame({"votes": 3, "valence_sd": 1, "valence_n": 3}, paths),
    )


def test_agreement_of_votes_by_hand(two):
    # Of three pairs of raters, all agree on "a" and one on "b".
    assert norming.vote_agreement(two).iloc[0].tolist() == pytest.approx([2 / 3, 5 / 9])


def test_the_norms_intervals_are_scipys(two):
    norms = norming.norms(two).loc["b"]
    assert norms[["valence_low", "valence_high"]].tolist() == pytest.approx(
        stats.ttest_1samp([4, 5, 6], 0).confidence_interval()
    )
    assert norms[["awe_low", "awe_high"]].tolist() == pytest.approx(
        stats.binomtest(1, 3).proportion_ci(method="wilson")
    )


def test_a_categorys_mean_leaves_the_picture_itself_out():
    rated = pd.DataFrame({"valence": [1, 2, 6, 7], "arousal": [0, 0, 3, 1]})
    means = norming.category_means(rated, pd.Series(list("aaab")))
    assert means.to_dict("list") == {"valence": [4, 3.5, 1.5, 3], "arousal": [1.5, 1.5, 0, 1]}


@pytest.mark.parametrize(
    ("header", "given", "options", "expected"),
    [
        ("Picture category", None, {}, "xyxy"),
        ("kind", "Kind", {}, "xyxy"),
        ("kind", None, {"columns": {"group": "kind"}}, "xyxy"),
        ("kind", None, {}, "ppqq"),
        ("kind", "list.csv", {}, ["u", "u", "(none)", "(none)"]),
    ],
)
def test_where_categories_come_from(tmp_path, draw, cache, monkeypatch, header, given, options, expected):
    monkeypatch.chdir(tmp_path)
    draw(tmp_path / "pictures", "p/a.jpg", "p/b.jpg", "q/c.jpg", "q/d.jpg")
    file = tmp_path / "r.csv"
    file.write_text(f"rater,picture,valence,{header}\n1,a,1,x\n1,b,2,y\n1,c,3,X\n1,d,4,y\n2,a,2,x")
    (tmp_path / "list.csv").write_text("Category;file\nu;b.jpg\nu;a.jpg\n;c.jpg")
    data = al.load_ratings(file, "pictures", **options)
    assert norming.categories(data, given, file, options).tolist() == list(expected)


def test_a_column_that_does_not_sort_pictures_is_refused_only_if_asked_for(tmp_path, draw, cache):
    draw(tmp_path, "a.jpg", "b.jpg")
    file = tmp_path / "r.csv"
    file.write_text("rater,picture,valence,category\n1,a,1,old\n1,b,2,old\n2,a,2,young")
    data = al.load_ratings(file)
    assert norming.categories(data, None, file, {}) is None
    with pytest.raises(ValueError, match="'a.jpg' several categories"):
        norming.categories(data, "category", file, {})
    with pytest.raises(ValueError, match="no column 'theme'"):
        norming.categories(data, "theme", file, {})


def test_no_folder_is_used_twice(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out-2").write_text("a file")
    assert [new_folder(tmp_path / "out").name for _ in range(3)] == ["out", "out-3", "out-4"]


def test_the_report_is_of_this_run_and_waits_until_that_is_saved(tmp_path, monkeypatch, capsys):
    def save_notebook(name, text, metadata):
        output = nbformat.v4.new_output("display_data", {"text/plain": text}, metadata=metadata)
        nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[output])]), name)

    monkeypatch.chdir(tmp_path)
    save_notebook("a.ipynb", "an earlier run", {"run": "0" * 32})
    results = Results()
    with mock.patch("affectlib.chapter.results.display") as display:
        results.save("out", {}, mock.Mock(), "")
    results.add_report()
    assert "save this notebook" in capsys.readouterr().out
    assert not (tmp_path / "out/report.html").exists()

    save_notebook("b.ipynb", "the present run", display.call_args.kwargs["metadata"])
    results.add_report()
    assert "the present run" in (tmp_path / "out/report.html").read_text("utf-8")
