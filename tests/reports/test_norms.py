"""`affectlib norms` and `al.norming_report`."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

import affectlib as al
from affectlib.toolkit.command import main

NINE = ["--scale", "1", "9"]
FILES = ["methods.txt", "norms.csv", "raters.csv", "reliability.csv", "report.html", "settings.json"]


def trials(raters=6, pictures=20, seed=0):
    rng = np.random.default_rng(seed)
    names = [[f"r{n}" for n in range(raters)], [f"p{n}.png" for n in range(pictures)]]
    table = pd.MultiIndex.from_product(names, names=["rater", "picture"]).to_frame(index=False)
    truth = np.tile(rng.permutation(np.linspace(1, 9, pictures)), raters)
    return table.assign(valence=(truth + rng.normal(0, 1, len(table))).round().clip(1, 9))


def turned(table, *raters):
    return table.assign(valence=table.valence.mask(table.rater.isin(raters), 10 - table.valence))


def report_on(table, reading=None, **options):
    return al.norming_report(al.load_ratings(table, scale=(1, 9), **(reading or {})), **options)


def norms(*arguments):
    return main(["norms", *map(str, arguments)])


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trials().to_csv("r.csv", index=False)


# The command and its folder


def test_ratings_and_their_scale_are_enough_and_no_network_is_loaded():
    code = "import sys; from affectlib.toolkit.command import main; main(); print('torch' in sys.modules)"
    environment = os.environ | {"PYTHONPATH": str(Path(al.__file__).parents[1])}
    run = subprocess.check_output(
        [sys.executable, "-c", code, "norms", "r.csv", *NINE], env=environment, text=True
    )
    assert (
        run.splitlines()[0]
        == "Read for valence: 120 ratings of 20 pictures by 6 raters (lowest 1, highest 9)."
    )
    assert run.splitlines()[5:] == ["", "The report is study/report.html", "False"]
    assert sorted(os.listdir("study")) == FILES
    written = pd.read_csv("study/norms.csv", index_col="path")
    assert written.columns.tolist() == ["valence", "valence_sd", "valence_n", "valence_low", "valence_high"]
    expected = trials().groupby("picture", sort=False).valence
    assert written.valence.tolist() == pytest.approx(expected.mean().tolist(), abs=1e-5)
    assert written.valence_sd.tolist() == pytest.approx(expected.std().tolist(), abs=1e-5)


def test_the_settings_repeat_a_run_from_any_folder(tmp_path, monkeypatch):
    assert norms("r.csv", *NINE, "--drop", "r2", "--target", "0.8") == 0
    os.mkdir("elsewhere")
    monkeypatch.chdir("elsewhere")
    assert norms("--settings", "../study/settings.json", "-o", "again") == 0
    for name in FILES:
        assert Path("again", name).read_bytes() == (tmp_path / "study" / name).read_bytes()
    assert pd.read_csv("again/norms.csv").valence_n.eq(5).all()


def test_the_norms_can_be_read_back():
    norms("r.csv", *NINE)
    assert norms("study/norms.csv", *NINE, "-o", "again") == 0
    pd.testing.assert_frame_equal(pd.read_csv("again/norms.csv"), pd.read_csv("study/norms.csv"), atol=1e-4)
    assert "jackknife" not in Path("again/methods.txt").read_text()


def test_an_earlier_folder_is_never_touched(capsys):
    os.mkdir("study")
    Path("study/notes.txt").write_text("mine")
    assert norms("r.csv", *NINE) == 1
    assert "already exists" in capsys.readouterr().err
    assert os.listdir("study") == ["notes.txt"]


def test_a_failure_leaves_no_folder_so_that_a_retry_works():
    def full_disk(path):
        raise OSError("No space left")

    report = report_on(trials())
    with pytest.raises(OSError, match="No space"):
        replace(report, files=report.files | {"last": full_disk}).save("study")
    assert os.listdir() == ["r.csv"]
    report.save("study")
    assert sorted(os.listdir("study")) == FILES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"model": "false"}', "must be true or false"),
        ('{"row_names": "false"}', "must be true or false"),
        ('{"repeat": "first"}', "Try repeats"),
        ("{'model': False}", "not valid JSON"),
        ('{"pictures": "lost"}', "no file or folder"),
        ('{"drop": ["r9"]}', "no rater 'r9'"),
        ('{"model": true}', "needs the pictures"),
    ],
)
def test_a_wrong_setting_is_named_and_nothing_is_written(capsys, text, message):
    Path("s.json").write_text(text)
    assert norms("r.csv", *NINE, "--settings", "s.json") == 1
    assert message in capsys.readouterr().err
    assert not os.path.exists("study")


# Questions


@pytest.fixture
def twice():
    second = trials(seed=1)
    pd.concat([trials(), second]).to_csv("r.csv", index=False)


def test_without_a_terminal_the_error_gives_settings_that_work(twice, capsys):
    assert norms("r.csv", *NINE) == 1
    offered = re.findall(r"\{.*\}", capsys.readouterr().err)
    assert '{"repeats": "first"}' in offered
    for number, answer in enumerate(offered):
        Path("s.json").write_text(answer)
        assert norms("r.csv", *NINE, "--settings", "s.json", "-o", number) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_at_a_terminal_questions_are_numbered_and_the_answers_recorded(twice, monkeypatch, capsys):
    keyboard, terminal = os.openpty()
    with open(keyboard, "w") as keys, open(terminal) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        print("yes", "1", "1", "one", "1", "9", sep="\n", file=keys, flush=True)
        assert norms("r.csv") == 0
    assert "\n  1. " in capsys.readouterr().err
    recorded = json.loads(Path("study/settings.json").read_text())
    assert (recorded["repeats"], recorded["scale"]) == ("first", [1, 9])


def test_at_a_terminal_the_scale_gets_a_name(monkeypatch, capsys):
    buttons = trials().eval("response = valence - 1").drop(columns="valence")
    buttons.assign(trial_type="image-button-response").to_csv("r.csv", index=False)
    typed = iter(["1", "rater", "Valence", "1"])
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda: next(typed))
    assert norms("r.csv", *NINE) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("Read for valence: 120 ratings") and "columns=" not in printed.err
    assert ".0" not in Path("study/settings.json").read_text()


def test_equal_numbers_of_raters_are_whole_in_the_page_and_the_file():
    report = report_on(trials(14, 140), folder="study")
    assert pd.read_csv("study/reliability.csv", dtype=str)["per_picture"].tolist() == ["14"]
    assert '<td class="wide">14<' in report.html and "14.0" not in report.html


@pytest.mark.filterwarnings("error")
def test_the_norms_of_a_scale_without_a_name_read_back():
    table = trials().rename(columns={"valence": "response"})
    report_on(table, {"columns": {"rating": "response"}}, folder="study")
    assert list(al.load_ratings("study/norms.csv", False).ratings) == ["rating"]


# The page


def test_the_page_needs_nothing_else_and_keeps_text_as_text(tmp_path, draw):
    table = turned(trials(), "r1").replace({"r1": "=<b>1", "p0.png": "a<i $x^$.png"})
    table.rename(columns={"valence": "<u>$a^$"}).to_csv("<s>.csv", index=False)
    draw(tmp_path / "pictures", *table.picture.unique())
    Path("pictures/p1.png").write_bytes(b"")
    Path("s.json").write_text(json.dumps({"columns": {"<u>$a^$": "<u>$a^$"}}))
    assert norms("<s>.csv", *NINE, "--pictures", "pictures", "--settings", "s.json") == 0
    source = Path("study/report.html").read_text()
    page = BeautifulSoup(source, "html.parser")
    assert not page.select("i, u, s, script, link, code") and str(tmp_path) not in source
    assert all(text in page.get_text() for text in ("=<b>1", "a<i $x^$.png", "<u>$a^$", "cannot be opened"))
    assert all(image["src"].startswith("data:") for image in page.select("img"))
    assert len(page.select(".norms img")) == 19
    assert all(page.select(link["href"]) for link in page.select("a"))
    assert len(page.select(".summary li")) == 5
    assert pd.read_csv("study/raters.csv").query("flagged").rater.tolist() == ["'=<b>1"]


# Every sentence is true


def test_a_clean_study_recites_no_rule_and_no_model():
    report = report_on(trials())
    icc = al.reliability(al.load_ratings(trials())).loc["valence"]
    assert (
        f"ICC was {icc.icc_mean:.2f} [{icc.icc_mean_low:.2f}, {icc.icc_mean_high:.2f}] for" in report.methods
    )
    assert "flagged none" in report.methods and "jackknife" in report.methods
    assert not re.search("median rater|model|exclu|speed|torch", report.methods)


@pytest.mark.parametrize(
    ("table", "absent"),
    [
        (trials(raters=2), "jackknife|Brackets"),
        (trials(pictures=5), "screened|flag"),
        (trials(raters=1), "screened|ICC|interval|Shrout"),
        (trials().assign(valence=5), "ICC|agreement"),
        (trials().groupby("picture").valence.mean().reset_index(), "screened|ICC|interval|raters"),
    ],
    ids=["two raters", "five pictures", "one rater", "no variance", "means alone"],
)
def test_no_step_is_described_that_did_not_run(table, absent):
    assert not re.search(absent, report_on(table, {"copies": "keep"}).methods)


def test_a_mean_of_passes_is_not_called_one_rating():
    methods = report_on(pd.concat([trials(seed=n) for n in range(3)]), {"repeats": "mean"}).methods
    assert re.search("averaged|mean of", methods.split("We screened")[0])
    assert "had 6 raters" in methods and "one rating" not in methods


@pytest.mark.parametrize(
    ("options", "left", "said", "unsaid"),
    [
        ({}, 8, ["The flagged raters were kept"], "exclu"),
        ({"drop_flagged": True}, 6, ["We excluded the flagged raters", "by 6 raters"], "kept"),
        (
            {"drop": ["r0"]},
            7,
            ["We excluded 1 rater on all", "other flagged raters were kept"],
            "excluded the",
        ),
        ({"drop": ["r0", "r1", "r5"]}, 5, ["We excluded 3 raters", "by 5 raters"], "kept"),
    ],
)
def test_exclusions_are_told_as_they_were_made(options, left, said, unsaid):
    report = report_on(turned(trials(raters=8), "r0", "r1"), **options)
    assert report.tables["norms"].valence_n.eq(left).all()
    assert "flagged 2." in report.methods and f"had {left} raters" in report.methods
    assert all(words in report.methods for words in said) and unsaid not in report.methods


@pytest.mark.filterwarnings("ignore:Left out")
def test_every_picture_that_the_norms_lack_is_counted(tmp_path, draw):
    table = trials()
    table.loc[table.picture == "p2.png", "valence"] = 99
    table.loc[0, "valence"] = 99
    table = table[(table.picture != "p3.png") | (table.rater == "r0")]
    draw(tmp_path / "pictures", *(f"p{n}.png" for n in range(18)), "new.png")
    report = report_on(table, {"pictures": "pictures", "missing": [99]}, drop=["r0"])
    assert len(report.tables["norms"]) == 16
    for words in [
        "2 pictures whose file",
        "1 picture with no rating",
        "1 picture whose ratings",
        "1 picture that only",
    ]:
        assert words in report.methods and words in report.summary[4]


def test_agreement_of_votes_by_hand():
    votes = pd.DataFrame({"picture": ["a.png", "b.png"], "awe": [3, 1], "fear": [0, 2]})
    report = al.norming_report(al.load_ratings(votes, emotions=["awe", "fear"]))
    # Of three pairs, all agree on a and one on b. Of the nine pairs across the two, three do.
    assert "67% of pairs of votes agreed for the same picture, and 33% for different" in report.methods
    assert list(report.files) == ["norms.csv"]


@settings(max_examples=12)
@given(st.integers(1, 5), st.integers(1, 14), st.floats(0.3, 1), st.booleans(), st.integers(0, 99))
def test_any_small_study_with_holes_gives_its_means_in_whole_sentences(raters, pictures, share, drops, seed):
    table = trials(raters, pictures, seed)
    table = table.assign(arousal=table.valence.sample(frac=0.6, random_state=seed) // 2 + 1)
    table = table.sample(max(1, round(share * len(table))), random_state=seed).dropna(axis=1, how="all")
    report = report_on(table, {"copies": "keep"}, drop_flagged=drops)
    text = BeautifulSoup(report.html, "html.parser").body.get_text(" ")
    assert not re.search(r"\b(nan|inf|None)\b|<NA>|\b1 (raters|pictures|ratings)", text)
    assert len(report.summary) == 5
    if not drops:
        means = table.groupby("picture").valence.mean()
        assert report.tables["norms"].valence.to_dict() == pytest.approx(means.to_dict())


# The model


def test_a_model_and_its_rivals_are_tested_in_the_same_folds(tmp_path):
    data = al.load_dataset("simulated")
    os.mkdir("pictures")
    paths = [shutil.copy(path, "pictures") for path in data.paths[:33]]
    Path(paths[0]).write_bytes(b"")
    table = data.ratings.head(33).assign(
        picture=[Path(path).name for path in paths], category=list("abc") * 11
    )
    table.iloc[1, 1] = np.nan
    mine = al.load_ratings(table.reset_index(drop=True), "pictures", scale=(1, 7))
    report = al.norming_report(mine, "study", model=True)

    assert len(report.tables["norms"]) == 33 and "the 32 pictures that could be read" in report.methods
    held_out = report.tables["held_out"]
    rated = held_out["valence", "rated"]
    categories = mine.categories[held_out.index]
    for path, fold in held_out["fold"].items():
        is_training = held_out["fold"] != fold
        rivals = held_out["valence"].loc[path]
        assert rivals["overall mean"] == pytest.approx(rated[is_training].mean())
        assert rivals["category means"] == pytest.approx(
            rated[is_training & (categories == categories[path])].mean()
        )
    r = np.corrcoef(rated, held_out["valence", "model"])[0, 1]
    assert f"held-out r was {r:.2f} for valence" in report.methods
    assert al.score(paths[1], "study/model.npz").valence.notna().all()
