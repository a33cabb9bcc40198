"""Every chapter through papermill, on a machine with no research set."""

import papermill
import pytest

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


def test_a_wrong_path_says_where_it_looked(tmp_path):
    with pytest.raises(papermill.PapermillExecutionError) as error:
        as_a_reader(1, tmp_path, pictures="holliday")
    assert error.value.ename == "FileNotFoundError"
    assert str(tmp_path) in error.value.evalue and "holliday" in error.value.evalue
