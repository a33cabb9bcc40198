from dataclasses import replace
from unittest import mock

import nbformat
import pandas as pd
import pytest
from scipy import stats

import affectlib as al
from affectlib.toolkit.reports import methods, norming, study
from affectlib.toolkit.reports.results import Results, new_folder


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


@pytest.mark.parametrize("options", [{}, {"columns": {"group": "category"}}])
def test_none_is_a_category_and_its_column_is_said_to_be_used(tmp_path, draw, cache, options):
    draw(tmp_path, "a.jpg", "b.jpg", "c.jpg", "d.jpg")
    file = tmp_path / "r.csv"
    file.write_text(
        "rater,picture,valence,category\n1,a,1,None\n1,b,2,None\n1,c,3,x\n1,d,4,x\n2,d,4,None\n2,a,2,"
    )
    data = al.load_ratings(file, **options)
    category = norming.categories(data, None, file, options)
    assert category.tolist() == ["None", "None", "x", "x"]
    expected = "group, category" if options else "category"
    assert norming.reading(data, category).read_as.tolist() == ["rater", "picture", "valence", expected]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("stated", [["_sd", "_n"], []])
@pytest.mark.parametrize(
    "names",
    [["valence", "arousal"], ["pleasant", "My Score 2"], ["fear", "anger"], ["pleasure", "brightness"]],
)
def test_our_norms_and_scores_read_back_as_their_scales(tmp_path, draw, cache, names, stated):
    paths = pd.Index(draw(tmp_path, "a.jpg", "b.jpg", "c.jpg"), name="path")
    ratings = pd.DataFrame([[2.5, 3], [4, 5.5], [6, 2]], paths, names)
    raters = pd.DataFrame({name + end: [2.0, 3, 4] for name in names for end in stated}, paths)
    data = al.Dataset("ours", paths, pd.Series(range(3), paths), ratings=ratings, raters=raters)
    al.write_table(norming.norms(data, pd.Series(list("xxy"), paths)), tmp_path / "norms.csv")
    back = al.load_ratings(tmp_path / "norms.csv")
    assert back.ratings.equals(ratings)
    assert back.raters.equals(raters) if stated else back.raters is None

    scores = ratings.join([(ratings - 1).add_suffix("_low"), (ratings + 1).add_suffix("_high")])
    scores = scores.assign(unfamiliar=False, **{f"{name}_reasons": "very dark" for name in names}, error="")
    al.write_table(scores, tmp_path / "scores.csv")
    assert al.load_ratings(tmp_path / "scores.csv").ratings.equals(ratings)


@pytest.mark.filterwarnings("error")
def test_norms_with_emotions_of_any_name_read_back(tmp_path, draw, cache, two):
    paths = draw(tmp_path, "a.jpg", "b.jpg")
    two = replace(two, emotions=two.emotions.rename(columns={"awe": "nostalgia"}))
    al.write_table(norming.norms(two), tmp_path / "norms.csv")
    back = al.load_ratings(tmp_path / "norms.csv")
    assert list(back.ratings) == ["valence"]
    assert back.emotions.loc[paths[1]].to_dict() == pytest.approx(two.emotions.loc["b"].to_dict(), abs=1e-5)


@pytest.mark.parametrize(
    ("to_drop", "left", "sentence"),
    [
        (None, 40, "No rater was excluded."),
        ("flagged", 39, "We excluded the flagged raters"),
        (
            "rater 1, rater 2",
            38,
            "0 flagged and 2 not flagged [give your reasons]. Of the flagged raters, we kept 1.",
        ),
    ],
)
def test_the_methods_say_who_was_flagged_and_dropped_and_which_model_failed(to_drop, left, sentence):
    everyone = al.load_dataset("simulated")
    trials = everyone.trials.copy()
    is_turned = (trials.rater == "rater 3") & (trials.scale == "valence")
    trials.loc[is_turned, "rating"] = 8 - trials.rating
    data, raters = norming.screened(replace(everyone, trials=trials), to_drop)
    assert data.raters.valence_n.max() == left

    verdicts = {"kernel model": "holds", "low-level": "inconclusive"}
    by_claim = {(f"{name} better than baseline", "valence AAD"): verdicts[name] for name in verdicts}
    tables = {"raters": raters, "effect_of_dropping": pd.DataFrame(), "reliability": None}
    tables["validation"] = pd.DataFrame({"kernel model": 0.8, "low-level": -0.4}, ["valence"])
    tables["comparisons"] = pd.Series(by_claim).to_frame("verdict")
    text = methods(data, tables)
    assert sentence in text and "below 0.29 times" in text and "too fast" not in text
    assert "For valence, 1 of 40 were flagged (reversed scale 1)." in text
    assert "was 0.80 (low-level -0.40 [not shown to beat the baseline])." in text


def test_no_folder_is_used_twice(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out-2").write_text("a file")
    assert [new_folder(tmp_path / "out").name for _ in range(3)] == ["out", "out-3", "out-4"]


def test_the_report_is_of_this_run_and_waits_until_that_is_saved(tmp_path, monkeypatch, capsys):
    def save_notebook(name, text, metadata):
        output = nbformat.v4.new_output("display_data", {"text/plain": text}, metadata=metadata)
        links = nbformat.v4.new_markdown_cell(
            "[Files](../book/files.md#ratings), [a paper](https://doi.org/1)"
        )
        cells = [links, nbformat.v4.new_code_cell(outputs=[output])]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), name)

    monkeypatch.chdir(tmp_path)
    save_notebook("a.ipynb", "an earlier run", {"run": "0" * 32})
    results = Results()
    with mock.patch("affectlib.toolkit.reports.results.display") as display:
        results.save("out", {}, mock.Mock(), "")
    results.add_report()
    assert "save this notebook" in capsys.readouterr().out
    assert not (tmp_path / "out/report.html").exists()

    save_notebook("b.ipynb", "the present run", display.call_args.kwargs["metadata"])
    results.add_report()
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "the present run" in page and "Files (affectlib's" in page
    assert 'href="../' not in page and 'href="https://doi.org/1"' in page
