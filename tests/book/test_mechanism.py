"""Storing a run, and holding the prose to it, on a chapter of a few lines."""

import os
import subprocess

import jupytext
import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from book import build, chapters, prose, runs, store, stored

SCRIPT = """\
# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# Half is ?<!--half-->, which is *?*<!--size-->.

# %% tags=["parameters"]
whole = 3

# %%
from affectlib import chapter

print(whole / 2)

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# print(whole / 4)
# ```
#
# A quarter is 0.75.
#
# </details>

# %% tags=["remove-cell"]
if chapter.recording():
    chapter.record(None, ".2f", 0.1, half=whole / 2)
    chapter.record(None, size="not much")
    chapter.claim(None, positive=whole > 0)
"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    file = tmp_path_factory.mktemp("first") / "01_tiny.py"
    file.write_text(SCRIPT)
    return runs.execute(file)


@pytest.fixture
def script(tmp_path, monkeypatch, first_run):
    """The chapter, stored and committed in a project of its own."""
    monkeypatch.setattr(chapters, "ROOT", tmp_path)
    (tmp_path / "book/figures").mkdir(parents=True)
    file = tmp_path / "01_tiny.py"
    file.write_text(SCRIPT)
    store.store(file, first_run)
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m stored"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    return file


def resave(script, edit):
    notebook = chapters.saved(script)
    edit(notebook)
    nbformat.write(notebook, script.with_suffix(".ipynb"))
    os.utime(script, (0, 0))


def test_storing_rewrites_the_prose_of_both_files(script):
    assert "# Half is 1.50<!--half-->, which is *not much*<!--size-->." in script.read_text()
    assert "# ```text\n# 0.75\n# ```" in script.read_text()
    assert chapters.in_step(script)
    assert [len(cell.outputs) for cell in chapters.code(chapters.saved(script))] == [0, 1, 0]


def test_another_result_strays_and_cannot_be_stored_under_the_old_words(script):
    run = runs.execute(script, whole=-3)
    assert run.strays(stored.read(script)) == [
        "half: stored 1.5, now -1.5",
        "positive: stored True, now False",
    ]
    with pytest.raises(SystemExit, match="the claim positive is false"):
        store.store(script, run)
    assert stored.is_saved(script)


def test_tolerance_and_the_simulated_set(script):
    old = stored.read(script)
    new = stored.read(script)
    new.records["half"]["value"] = 1.59
    assert new.strays(old) == []
    new.records["half"] |= {"value": 9.0, "data": ["simulated"]}
    assert new.strays(old) == []
    with pytest.raises(SystemExit, match="simulated"):
        store.store(script, new)


def test_an_answer_needs_its_number_printed(script):
    script.write_text(script.read_text().replace("A quarter is 0.75", "A quarter is 0.25"))
    with pytest.raises(SystemExit, match="0.25"):
        store.store(script, stored.read(script))


def test_a_readers_run_does_not_lose_the_stored_one(script):
    resave(script, lambda notebook: notebook.cells[2].outputs.clear())
    assert not stored.is_saved(script)
    store.store(script, stored.read(script))
    assert stored.is_saved(script)


def test_the_last_edit_wins_in_either_file(script):
    resave(script, lambda notebook: notebook.cells[0].update(source="In the notebook"))
    assert chapters.latest(script).cells[0].source == "In the notebook"
    script.write_text(SCRIPT.replace("Half is", "In the script"))
    os.utime(script.with_suffix(".ipynb"), (0, 0))
    assert chapters.latest(script).cells[0].source.startswith("In the script")


def test_stored_outputs_never_stand_under_other_code(script, monkeypatch, capsys):
    monkeypatch.setattr(chapters, "datasets", lambda script: ["iaps"])
    monkeypatch.setattr(build, "_has_dataset", lambda name, pictures: False)
    build.choose_run(script, check=False)
    assert "stored outputs (this machine lacks iaps)" in capsys.readouterr().out
    script.write_text(script.read_text().replace("whole = 3", "whole = 5"))
    run, _ = build.choose_run(script, check=False)
    assert run.under(jupytext.read(script)).cells[2].outputs[0].text == "2.5\n"


@given(st.floats(-1e4, 1e4), st.floats(-1e4, 1e4), st.sampled_from([".2f", "+.1f", ".0%", ",.0f"]))
def test_any_figure_can_be_replaced_again(old, new, spec):
    old, new = (format(value, spec).replace("-", "−") for value in (old, new))
    text = prose.fill("In 2011, 5 (?<!--x-->), or ?<!--x-->.", {"x": old})
    assert prose.fill(text, {"x": new}) == f"In 2011, 5 ({new}<!--x-->), or {new}<!--x-->."


@pytest.mark.parametrize(
    ("text", "message"), [("1<!--y-->", "no chapter records"), ("one<!--x-->", "must follow")]
)
def test_a_mark_that_would_go_stale_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        prose.fill(text, {"x": "2"})
