import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import affectlib as al
from affectlib.tables import as_csv
from affectlib.toolkit.command import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(al.sample_photos()["flower"], "=1+1.jpg")
    Path("cut.jpg").write_bytes(Path("=1+1.jpg").read_bytes()[:9000])
    Path("empty.jpg").touch()
    shutil.copy(al.sample_photos()["cat"], "zoë, <b>.PNG")
    return tmp_path


def run(*arguments, **environment):
    command = [sys.executable, "-m", "affectlib", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_bad_files_get_a_row_and_the_rest_are_scored_offline(folder):
    al.score("=1+1.jpg")  # fetches the model if need be
    result = run(
        "score", "=1+1.jpg", "cut.jpg", "empty.jpg", "zoë, <b>.PNG", "-o", "s.csv", HF_HUB_OFFLINE="1"
    )
    assert result.returncode == 0 and result.stderr.startswith("Scored 2 of 4 pictures. 2 could not be read")
    scores = pd.read_csv("s.csv", index_col="path")
    assert scores.index.tolist() == ["./=1+1.jpg", "cut.jpg", "empty.jpg", "zoë, <b>.PNG"]
    assert scores.valence.isna().tolist() == scores.error.notna().tolist() == [False, True, True, False]
    assert "truncated" in scores.error["cut.jpg"] and "empty" in scores.error["empty.jpg"]
    assert scores.valence.iloc[3] == pytest.approx(al.score("zoë, <b>.PNG").valence.item(), abs=1e-4)


def test_missing_model_says_what_to_fetch(folder):
    empty = str(folder / ".caches")
    result = run("score", ".", HF_HUB_OFFLINE="1", HF_HOME=empty, HF_HUB_CACHE=empty, AFFECTLIB_CACHE=empty)
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert "affectlib fetch base" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.jpg", "-o", "s.csv"], f"{os.sep}absent.jpg"),
        (["none", "-o", "s.csv"], "no pictures in none"),
        (["empty.jpg", "-o", "s.csv"], "s.csv is unchanged"),
        ([".", "-o", "s.csv", "--device", "tpu"], "no device"),
        ([".", "-o", "s.csv", "--model", "cut.jpg"], "not an affectlib model"),
        ([".", "-o", "s.csv", "--model", "larg"], "'base' and 'large'"),
        ([".", "-o", "cut.jpg"], "must be a .csv"),
        ([".", "-o", "nowhere/s.csv"], "folder is missing"),
    ],
)
def test_mistakes_get_one_line_and_lose_nothing(folder, capsys, arguments, message):
    Path("s.csv").write_text("earlier")
    Path("none").mkdir()
    assert main(["score", *arguments]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line and Path("s.csv").read_text() == "earlier"


def test_help_imports_nothing_heavy():
    result = run("--help", PYTHONPROFILEIMPORTTIME="1")
    assert "score" in result.stdout and "numpy" not in result.stderr


def test_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError("No space left on device")

    (tmp_path / "s.csv").write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        al.write_table(pd.DataFrame({"a": [1]}), tmp_path / "s.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@given(st.text('=+-@\t ,;"a1', min_size=1))
def test_no_text_becomes_a_formula(text):
    header, row = csv.reader(as_csv(pd.DataFrame({text: [text], "path": [text]})).decode().splitlines())
    assert all(
        cell.endswith(text) and not cell.lstrip().startswith(tuple("=+-@")) for cell in [header[0], *row]
    )


def test_samples_need_no_file(capsys):
    assert main(["score", "--samples"]) == 0
    assert capsys.readouterr().err.startswith("Scored 8 of 8")
    with pytest.raises(SystemExit, match="2"):
        main(["score"])
