"""Every notebook through papermill, on a machine with no research set."""

import papermill
import pytest

from book import chapters, runs, stored

pytestmark = pytest.mark.chapters


@pytest.fixture(autouse=True)
def no_research_sets(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFECTLIB_DATA", str(tmp_path / "no data"))


def outputs(notebook):
    return [output for cell in chapters.code(notebook) for output in cell.outputs]


def script(number):
    return chapters.CHAPTERS[number - 1]


def as_a_reader(number, folder, **parameters):
    """Run the notebook itself, away from the project."""
    file = script(number).with_suffix(".ipynb")
    return papermill.execute_notebook(file, None, parameters, cwd=folder, progress_bar=False, **runs.KERNEL)


def warnings(notebook):
    return [output.text for output in outputs(notebook) if output.get("name") == "stderr"]


@pytest.mark.parametrize("script", chapters.CHAPTERS, ids=lambda script: script.stem)
def test_a_readers_run_is_the_printed_page(script, tmp_path, monkeypatch):
    if "device" not in chapters.parameters(script):  # it promises to need no network
        for variable in ("HF_HOME", "HF_HUB_CACHE", "AFFECTLIB_CACHE"):
            monkeypatch.setenv(variable, str(tmp_path / "empty"))
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    run = runs.execute(script)
    assert runs.strays(script, run, stored.read(script)) == []
    assert warnings(run.notebook) == []


@pytest.mark.parametrize("script", chapters.RESEARCH, ids=lambda script: script.stem)
def test_a_research_notebook_runs_on_the_simulated_set_and_gives_no_verdict(script, tmp_path):
    parameters = {name: "simulated" for name in chapters.parameters(script) if name.endswith("dataset")}
    notebook = runs.run_cells(chapters.latest(script), parameters | {"repeats": 2}, tmp_path)
    shown = str(outputs(notebook))
    assert "uses the simulated set" in shown
    assert "effect?" not in shown and "as large?" not in shown
    assert warnings(notebook) == []


@pytest.mark.parametrize("name", ["associations", "hybrid", "benchmarks"])
def test_a_research_notebook_stops_without_its_set(name, tmp_path):
    source = chapters.latest(chapters.ROOT / f"notebooks/research/{name}.py")
    with pytest.raises(papermill.PapermillExecutionError, match="affectlib data ") as error:
        runs.run_cells(source, {}, tmp_path)
    assert error.value.ename == "DatasetUnavailable" and error.value.exec_count <= 3


def test_a_chapter_stops_on_a_set_that_is_absent(tmp_path):
    with pytest.raises(papermill.PapermillExecutionError, match="iaps is not on this machine"):
        as_a_reader(2, tmp_path, dataset="iaps")


@pytest.mark.parametrize("count", [1, 13])
def test_first_chapter_on_a_readers_pictures(tmp_path, draw, count):
    draw(tmp_path / "2024", *(f"${n}^$.png" for n in range(count)))
    (tmp_path / "2024/broken.jpg").touch()
    shown = str(outputs(as_a_reader(1, tmp_path, pictures=2024)))
    assert f"Scored {count} of {count + 1} pictures" in shown
    assert f"shows {min(count, 12)} of the {count} in" in shown


def test_a_wrong_path_says_where_it_looked(tmp_path):
    with pytest.raises(papermill.PapermillExecutionError) as error:
        as_a_reader(1, tmp_path, pictures="holliday")
    assert error.value.ename == "FileNotFoundError"
    assert str(tmp_path) in error.value.evalue and "holliday" in error.value.evalue
