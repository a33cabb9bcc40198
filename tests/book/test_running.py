"""Every chapter through papermill, on a machine with no research set."""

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


def test_own_study_of_other_scales_holds_nothing_of_ours(tmp_path, rated):
    table = pd.DataFrame({"beauty": rated.valence, "dominance": rated.arousal})
    table.to_csv(tmp_path / "r.csv", index_label="picture")
    as_a_reader(12, tmp_path, pictures="pictures", ratings="r.csv")
    results = tmp_path / "study-results"
    assert not (results / "scores.csv").exists()
    picked = pd.read_csv(results / "stimuli.csv")
    assert len(picked) and picked.path.str.startswith("pictures/=").all()
    assert picked.columns.tolist() == ["path", "beauty", "dominance", "source"]
    assert al.Scorer.load(results / "model.npz").ratings.targets_ == ["beauty", "dominance"]
