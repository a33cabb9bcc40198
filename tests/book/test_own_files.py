"""What the last chapters print under "On your own files" runs as it stands, on a small made-up study."""

import re
import shlex
from pathlib import Path

import jupytext
import pandas as pd
import pytest

import affectlib as al
from affectlib.toolkit.command import main
from book import chapters

SCRIPTS = {chapters.short_name(script): script for script in chapters.CHAPTERS}
PICTURES = 90  # of the study

pytestmark = pytest.mark.usefixtures("own_files")


def printed(chapter, language):
    """The section's fenced blocks in `language`."""
    prose = "\n\n".join(cell.source for cell in chapters.markdown(jupytext.read(SCRIPTS[chapter])))
    [section] = re.findall(
        r"^## (?:On your own files|Your own folder)\n(.+?)^## ", prose, re.MULTILINE | re.DOTALL
    )
    return re.findall(rf"```{language}\n(.+?)```", section, re.DOTALL)


def run_python(chapter):
    """The names that the blocks leave behind."""
    names = {"al": al}
    for block in printed(chapter, "python"):
        exec(block, names)
    return names


def run_commands(chapter):
    for line in "".join(printed(chapter, "bash")).splitlines():
        program, *arguments = shlex.split(line.replace("~/Pictures", "pictures"))
        assert program == "affectlib"
        assert main(arguments) == 0


@pytest.mark.parametrize("run", [run_python, run_commands])
def test_reliability_writes_the_norms(run):
    run("12")
    assert len(pd.read_csv("study/norms.csv")) == PICTURES
    assert pd.read_csv("study/reliability.csv")["icc_mean"].min() > 0.9


def test_adapting_saves_a_model_that_the_command_reads():
    names = run_python("13")
    assert len(names["to_rate"]) == 30
    run_commands("13")
    scores = pd.read_csv("scores.csv")
    assert len(scores) == PICTURES
    assert scores["valence"].mean() == pytest.approx(5, abs=0.2)


def test_comparing_groups_finds_the_planted_difference():
    names = run_python("14")
    assert names["groups"][names["to_rate"]].value_counts().to_dict() == {"cats": 40, "dogs": 40}
    found = names["found"].loc["cats", "dogs"]
    assert found["difference"] == pytest.approx(-1, abs=0.2)
    assert found["holds_for"] == "other raters too"


@pytest.mark.parametrize("run", [run_python, run_commands])
def test_matching_writes_an_experiment(run):
    run("15")
    conditions = pd.read_csv("experiment/conditions.csv")
    assert conditions["condition"].nunique() == 3
    assert all(Path("experiment", picture).is_file() for picture in conditions["picture"])


def test_a_million_pictures_scores_a_folder():
    """Its Python for a folder is a cell, which runs with the chapter. Its fenced block needs a cluster."""
    run_commands("16")
    assert pd.read_csv("scores.csv")["valence"].count() == PICTURES
