"""Every chapter through papermill, on a machine with no research set."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import papermill
import pytest

import affectlib as al
from book import chapters, runs, stored

pytestmark = pytest.mark.chapters
SMALLER = {"repeats": 2, "sample": 8}


@pytest.fixture(autouse=True)
def no_research_sets(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFECTLIB_DATA", str(tmp_path / "no data"))


def outputs(notebook):
    return [output for cell in chapters.code(notebook) for output in cell.outputs]


def script(number):
    return chapters.SCRIPTS[number - 1]


def as_a_reader(number, folder, **parameters):
    """Run the notebook itself, away from the project."""
    file = script(number).with_suffix(".ipynb")
    return papermill.execute_notebook(file, None, parameters, cwd=folder, progress_bar=False, **runs.KERNEL)


@pytest.mark.parametrize("script", chapters.SCRIPTS, ids=lambda script: script.stem)
def test_chapter_runs_and_says_on_what(script):
    smaller = {name: value for name, value in SMALLER.items() if name in chapters.parameters(script)}
    run = runs.execute(script, **smaller)
    sets = chapters.datasets(script)
    lacking = [name for name in sets if name != "oasis" or chapters.needs_pictures(script)]
    shown = str(outputs(run.notebook))
    assert shown.count("uses the simulated set in place of") == len(lacking)
    assert shown.count("**Data:** `oasis`") == len(sets) - len(lacking)
    assert run.simulated == bool(lacking)
    assert [output.text for output in outputs(run.notebook) if output.get("name") == "stderr"] == []
    assert run.records.keys() >= stored.read(script).records.keys()


@pytest.mark.parametrize("count", [1, 13])
def test_first_chapter_on_a_readers_pictures(tmp_path, draw, count):
    draw(tmp_path / "2024", *(f"${n}^$.png" for n in range(count)))
    (tmp_path / "2024/broken.jpg").touch()
    shown = str(outputs(as_a_reader(1, tmp_path, pictures=2024)))
    assert f"Scored {count} of {count + 1} pictures" in shown
    assert ("only the first 12" in shown) == (count > 12)


@pytest.mark.parametrize(
    ("number", "name"), [(1, "pictures"), (12, "pictures"), (12, "ratings"), (12, "unrated")]
)
def test_a_wrong_path_says_where_it_looked(tmp_path, number, name):
    with pytest.raises(papermill.PapermillExecutionError) as error:
        as_a_reader(number, tmp_path, **{name: "holliday"})
    assert error.value.ename == "FileNotFoundError"
    assert str(tmp_path) in error.value.evalue and "holliday" in error.value.evalue


@pytest.fixture
def rated(tmp_path):
    """31 of the simulated pictures in `tmp_path`, under awkward names."""
    data = al.load_dataset("simulated")
    (tmp_path / "pictures").mkdir()
    names = {path: f"=<b>{number}$x^$" for number, path in enumerate(data.paths[:31])}
    for path, name in names.items():
        (tmp_path / "pictures" / f"{name}.png").write_bytes(Path(path).read_bytes())
    return data.emotions.join(data.ratings).loc[list(names)].rename(index=names)


def test_own_study_of_votes_with_unrated_and_damaged_pictures(tmp_path, rated, draw):
    choices = [
        (rater, name, emotion)
        for name, shares in rated.iloc[:, :8].iterrows()
        for rater, emotion in enumerate(shares.nlargest(2).index[[0, 0, 1]])
    ]
    table = pd.DataFrame(choices, columns=["Participant", "Image", "Emotion"])
    table.to_csv(tmp_path / "r.csv", sep=";", index=False)
    (tmp_path / "pictures" / f"{rated.index[0]}.png").write_bytes(b"")
    draw(tmp_path / "pictures", "=new.png")
    (tmp_path / "study-results").mkdir()
    (tmp_path / "study-results/model.npz").write_text("earlier")

    shown = outputs(as_a_reader(12, tmp_path, pictures="pictures", ratings="r.csv"))
    assert "30 readable pictures" in str(shown)
    assert "same scores: True" in str(shown)
    assert not [output for output in shown if "<b>3" in output.get("data", {}).get("text/html", "")]
    assert (tmp_path / "study-results/model.npz").read_text() == "earlier"
    left_out = pd.read_csv(tmp_path / "study-results-2/left_out.csv")
    assert left_out.reason.tolist() == ["no rating", "the file is empty"]
    assert left_out.item.str.startswith("'=").all()
    assert pd.read_csv(tmp_path / "study-results-2/scores.csv").path.tolist() == ["pictures/=new.png"]


def test_one_command_from_trials_to_a_results_folder(tmp_path, rated):
    simulated = al.load_dataset("simulated")
    names = dict(zip(simulated.paths, rated.index, strict=False))
    trials = simulated.trials.assign(picture=lambda table: table.picture.map(names)).dropna()
    trials = trials.pivot(index=["rater", "picture"], columns="scale", values="rating").reset_index()
    trials.columns = ["rater", "picture", "<i>$a^$", "beauty"]
    trials["category"] = ["=<u>1$x^$" if len(name) % 2 else "_other" for name in trials.picture]
    is_careless = trials.rater == "rater 7"
    trials.loc[is_careless, "beauty"] = 8 - trials.beauty
    trials.loc[is_careless, "rater"] = "=<b>7"
    trials.to_csv(tmp_path / "r.csv", index=False)

    (tmp_path / "elsewhere").mkdir()
    command = [sys.executable, "-m", "papermill", script(12).with_suffix(".ipynb"), "elsewhere/mine.ipynb"]
    command += ["-y", "{pictures: pictures, ratings: r.csv, drop_raters: flagged}"]
    command += ["-y", "options: {columns: {<i>$a^$: <i>$a^$}}"]
    subprocess.run(command, cwd=tmp_path, check=True)
    results = tmp_path / "study-results"

    raters = pd.read_csv(results / "raters.csv").query("dropped")
    assert raters[["rater", "scale", "reason"]].to_numpy().tolist() == [
        ["'=<b>7", "beauty", "reversed scale"]
    ]
    norms = pd.read_csv(results / "norms.csv")
    expected = trials[~is_careless].groupby("picture").beauty.mean()
    assert norms.beauty.tolist() == pytest.approx(expected[[Path(path).stem for path in norms.path]].tolist())
    assert pd.read_csv(results / "norms_all_raters.csv").beauty_n.eq(40).all()
    icc = pd.read_csv(results / "reliability.csv", index_col="scale").icc_mean["beauty"]
    methods = (results / "methods.txt").read_text()
    assert f"{icc:.3f} [" in methods and "39 raters" in methods and "For <i>$a^$," in methods
    page = (results / "report.html").read_text()
    assert "&lt;i&gt;$a^$" in page and "<i>$a" not in page and "=<u>" not in page and "=<b>" not in page
    assert str(results) in page and "same scores: True" in page
    assert page.count('src="data:image/png') == len(list(results.glob("figures/*.pdf"))) == 6

    assert not (results / "scores.csv").exists()
    picked = pd.read_csv(results / "stimuli.csv")
    assert len(picked) and picked.path.str.startswith("pictures/=").all()
    assert picked.columns.tolist() == ["path", "<i>$a^$", "beauty", "source"]
    assert al.Scorer.load(results / "model.npz").ratings.targets_ == ["<i>$a^$", "beauty"]
