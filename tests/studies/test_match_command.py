"""`affectlib match` and its report, on small drawn pictures."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import affectlib as al
from affectlib.toolkit.command import main
from affectlib.toolkit.studies import search, selection

ODD = ["it's $HOME `id`.png", '<i title="x" & y.png', "-dash.png", "in here/a  b.png"]
RATED = ["pool", "--ratings", "r.csv", "--scale", "1", "9"]
SMALL = ["--size", "40", "30", "--exclude"]
TWO = ["--condition", "sad: valence < 5", "--condition", "glad: valence > 5", "--count", "8"]


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    """Pleasant pictures are brighter and more often upright. The network is not run: nobody is in them."""
    rng = np.random.default_rng(0)
    names = [*ODD, *(f"{number}.png" for number in range(236))]
    table = pd.DataFrame({"picture": names, "valence": rng.uniform(1, 9, 240).round(2)})
    table["arousal"] = rng.uniform(1, 9, 240).round(2)
    table.loc[2::3, "valence"] = rng.uniform(4.5, 5.5, 80).round(2)
    (tmp_path / "pool/in here").mkdir(parents=True)
    for name, valence in zip(names, table.valence, strict=True):
        shape = (32, 24, 3) if rng.random() < valence / 12 else (24, 32, 3)
        pixels = rng.normal(100 + 5 * valence + rng.normal(0, 25), rng.uniform(10, 40), shape)
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(tmp_path / "pool" / name)
    table.to_csv(tmp_path / "r.csv", index=False)

    def without_network(paths, *frame, on_error):
        from affectlib.toolkit.studies import export

        with monkeypatch.context() as patch:
            pixels = export.Block((export.PixelCovariates(export.Frame(*frame[:2])),), export.FROM_PIXELS)
            patch.setattr(export, "covariates_block", lambda frame: pixels)
            return al.measure_stimuli(paths, *frame, on_error=on_error)

    monkeypatch.setattr(selection, "measure_stimuli", without_network)
    monkeypatch.setattr(search, "ROUNDS", (10, 25, 50))
    monkeypatch.chdir(tmp_path)
    return table.set_index("picture")


def chosen_in(folder):
    table = pd.read_csv(f"{folder}/stimuli.csv")
    return table.set_index(table.path.map(lambda path: os.path.relpath(path, "pool")))


def text_of(path):
    with open(path, encoding="utf-8") as file:
        return file.read()


def test_the_default_neutral_pictures_are_calm_and_two_conditions_are_marked(study, monkeypatch):
    monkeypatch.setattr(search, "ROUNDS", (10,) * 10)
    assert main(["match", *RATED, *SMALL, "--count", "12"]) == 0
    chosen = chosen_in("experiment")
    assert chosen.groupby(["condition", "list"]).size().tolist() == [6] * 6
    assert chosen.query("condition == 'neutral'").arousal.max() <= study.arousal.quantile(1 / 3) + 0.01
    assert chosen.groupby("condition").bars.mean().round(6).nunique() == 1
    balance = pd.read_csv("experiment/balance.csv", index_col=0)
    assert balance.between[["bars", "arousal"]].tolist() == ["all", "negative, positive"]
    assert "between negative, positive only" in text_of("experiment/report.html")
    assert "arousal (negative, positive only)" in text_of("experiment/methods.txt")
    assert os.getcwd() not in text_of("experiment/report.html")
    assert pd.read_csv("experiment/conditions.csv").columns.tolist() == [
        "picture",
        "condition",
        "list_number",
        "values_from",
    ]


def test_settings_repeat_a_run_and_rejections_add_up(capsys):
    main(["match", *RATED, *SMALL, *TWO, "--match", "luminance", "-o", "a"])
    first = chosen_in("a")
    main(["match", "--settings", "a/settings.json", "-o", "same"])
    assert text_of("same/stimuli.csv") == text_of("a/stimuli.csv")
    one, two = [name for name in first.index if name not in ODD][:2]
    main(["match", "--settings", "a/settings.json", "--reject", one, "-o", "b"])
    main(["match", "--settings", "b/settings.json", "--reject", two, "-o", "c"])
    assert set(first.index.difference(chosen_in("c").index)) == {one, two}
    assert "New since the last run: 1." in capsys.readouterr().out
    main(["match", "--settings", "c/settings.json", "--allow", one, "-o", "d"])
    assert pd.read_csv("d/excluded.csv").name.tolist() == [two]
    os.remove(f"pool/{two}")
    assert main(["match", "--settings", "d/settings.json", "-o", "e"]) == 0


def test_rejecting_a_picture_that_was_not_chosen_is_not_silent(study, capsys):
    main(["match", *RATED, *SMALL, *TWO, "--match", "-o", "a"])
    assert "saved as pictures/001.png" in text_of("a/report.html")
    other = study.index.difference([*chosen_in("a").index, *ODD])[0]
    with pytest.warns(match="not among the chosen"):
        assert main(["match", "--settings", "a/settings.json", "--reject", other, "-o", "b"]) == 0
    shutil.copy("pool/1.png", "pool/001.png")
    assert main(["match", "--settings", "a/settings.json", "--reject", "001.png", "-o", "c"]) == 1
    assert "a copy's name" in capsys.readouterr().err


@pytest.mark.parametrize(("negative", "first"), [(12, "negative"), (3, "low")])
def test_ranks_stand_in_only_if_they_must_and_say_why(study, capsys, negative, first):
    study["valence"] = np.r_[[2] * negative, np.linspace(4.5, 8, 240 - negative)]
    study.to_csv("r.csv")
    assert main(["match", *RATED, *SMALL, "--match"]) == 0
    assert chosen_in("experiment").condition.iloc[0] == first
    printed = capsys.readouterr().out
    main(["match", "--settings", "experiment/settings.json", "-o", "again"])
    for text in (printed, text_of("experiment/methods.txt"), text_of("again/methods.txt")):
        assert (f"its {negative} negative, " in text) == (first == "low")


def test_further_changes_are_named():
    data = al.load_ratings("r.csv", "pool", scale=(1, 9))
    options = {"conditions": {"sad": "valence < 5", "glad": "valence > 5"}, "count": 8, "size": (40, 30)}
    loose = al.matching_report(data, match=[], exclude=[], **options)
    assert "not matched on anything" in loose.methods
    strict = al.matching_report(
        data, match=["luminance", "bars"], exclude=[], keep=loose.settings["keep"], **options
    )
    gone = loose.settings["keep"].keys() - strict.settings["keep"].keys()
    assert 0 < len(gone) < 8 and all(name in strict.summary[-1] for name in gone)


def test_a_report_from_a_notebook_is_repeated_by_the_command():
    data = al.load_ratings("r.csv", "pool", scale=(1, 9))
    report = al.matching_report(data, "a", count=8, match=["luminance"], exclude=[], size=(40, 30))
    assert main(["match", "--settings", "a/settings.json", "-o", "b"]) == 0
    assert chosen_in("b").index.tolist() == report.tables["chosen"].name.tolist()
    assert chosen_in("b").values_from.eq("rated").all()


def test_a_set_that_is_not_matched_is_not_called_so(capsys):
    assert main(["match", *RATED, *SMALL, *TWO, "--match", "valence", "--tolerance", "1000"]) == 0
    for text in (
        capsys.readouterr().out,
        text_of("experiment/methods.txt"),
        text_of("experiment/report.html"),
    ):
        assert "still differ in valence" in text and "are matched" not in text


def test_a_pool_that_makes_no_two_lists_makes_one(study):
    study["valence"] = [1] * 7 + [4] + [9] * 232  # one list would get the 4
    study.to_csv("r.csv")
    assert main(["match", *RATED, *SMALL, *TWO, "--match", "--lists", "2"]) == 1
    assert main(["match", *RATED, *SMALL, *TWO, "--match"]) == 0
    assert chosen_in("experiment")["list"].eq(1).all()
    assert json.loads(text_of("experiment/settings.json"))["lists"] == 1
    assert "lists" not in text_of("experiment/methods.txt")


def test_categories_are_told_in_pictures(study):
    study["category"] = np.where(study.valence > 5, "dog", "cat")
    study.loc[study.valence.nlargest(3).index, "category"] = "cat"
    study.loc[study.valence.nsmallest(4).index, "category"] = "dog"
    study.to_csv("r.csv")
    assert main(["match", *RATED, *SMALL, *TWO, "--match", "category"]) == 0
    methods = text_of("experiment/methods.txt")
    assert "sad and glad differ by up to 1 picture of each kind (category: cat and dog)." in methods
    assert "are matched" not in methods


def test_a_refusal_writes_nothing_and_its_advice_works(capsys):
    apart = ["--condition", "sad: valence < 3", "--condition", "glad: valence > 7", "--count", "8"]
    assert main(["match", *RATED, *SMALL, *apart, "--match", "valence", "arousal: sad/glad"]) == 1
    message = capsys.readouterr().err
    assert "may differ in valence" in message and "--match arousal" in message
    assert sorted(os.listdir()) == ["pool", "r.csv"]
    assert main(["match", *RATED, *SMALL, *apart, "--match", "arousal"]) == 0


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--match", "brightness"], "write luminance"),
        (["--reject", "235"], "No picture is called '235'. The nearest name is '235.png'"),
        (["--condition", "sad: valence < 30"], "another scale: here valence runs from 1 to 9"),
        (["-o", "pool"], "already exists"),
    ],
)
def test_a_mistake_is_named(capsys, more, message):
    assert main(["match", *RATED, *SMALL, *more]) == 1
    assert message in capsys.readouterr().err


def test_a_rule_for_nine_points_never_meets_predictions(capsys, draw, tmp_path):
    with pytest.raises(SystemExit):
        main(["match", "pool", "--scale", "1", "9"])
    assert "predicted from 1 to 7" in capsys.readouterr().err
    draw(tmp_path, "few/a.png")
    assert main(["match", "few", "--condition", "glad: 6 < valence < 8"]) == 1
    assert "valence runs from 1 to 7" in capsys.readouterr().err


def test_what_is_left_out_has_a_reason_and_can_be_taken_back(monkeypatch, study):
    def snakes_in_ones(paths, names, device):
        return pd.DataFrame({"snakes": paths.str.endswith("/1.png") | paths.str.endswith("/11.png")}, paths)

    monkeypatch.setattr(selection, "find_content", snakes_in_ones)
    open("pool/2.png", "w").close()
    main(["match", *RATED, *SMALL, "snakes", *TWO, "--match", "--allow", "11.png"])
    excluded = pd.read_csv("experiment/excluded.csv", index_col="name")
    assert excluded.reason.to_dict() == {"1.png": "snakes", "2.png": "unreadable"}
    assert "We left out 2 pictures" in text_of("experiment/methods.txt")


def test_clicked_names_stay_text_in_the_page_and_in_the_shell(study, tmp_path):
    keep = {name: ["all", 1] for name in ODD}
    settings = {"conditions": {"all": "valence >= 1"}, "count": 4, "lists": 1, "keep": keep, "match": []}
    (tmp_path / "s.json").write_text(json.dumps(settings))
    os.mkdir("my $tudy-2")
    main(["match", *RATED, *SMALL, "--settings", "s.json", "-o", "my $tudy"])
    with sync_playwright() as playwright:
        program = shutil.which("google-chrome") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.goto((tmp_path / "my $tudy/report.html").as_uri())
        assert sorted(page.locator(".picture > span").all_text_contents()) == sorted(ODD)
        assert page.locator("#review").is_hidden()
        for picture in page.locator(".picture img").all():
            picture.click()
        command = page.locator("#command").inner_text()
    shell = subprocess.run(
        ["sh", "-c", f"printf '%s\\n' {command}"], capture_output=True, text=True, check=True
    )
    assert main(shell.stdout.splitlines()[1:]) == 0
    assert sorted(json.loads(text_of("my $tudy-3/settings.json"))["reject"]) == sorted(ODD)
    assert not chosen_in("my $tudy-3").index.isin(ODD).any()


def test_a_picture_without_a_category_meets_no_rule_about_it(study):
    kinds = pd.Series(["animal", "object", None, None] * 60, study.index)
    study.assign(category=kinds).to_csv("r.csv")
    rules = ["--condition", "sad: valence < 5", "--condition", "glad: valence > 5 and category != 'animal'"]
    assert main(["match", *RATED, *rules, "--count", "8", "--match", *SMALL]) == 0
    chosen = pd.read_csv("experiment/stimuli.csv")
    assert set(chosen.query("condition == 'glad'").category) == {"object"}
    assert "category" in (Path("experiment") / "not_matched.csv").read_text()
