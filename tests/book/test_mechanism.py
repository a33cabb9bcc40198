"""Storing a run, and holding the prose to it, on a chapter of a few lines."""

import os
import subprocess
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import Mock

import jupytext
import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from papermill import PapermillExecutionError

from book import build, chapters, prose, rerun, runs, store, stored

SCRIPT = """\
# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# Half is ?<!--{whole / 2:.2f} ±0.1-->, which is *?*<!--{size}-->.<!--assert whole > 0-->

# %% tags=["parameters"]
whole = 3

# %%
size = "not much"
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
    assert (
        "# Half is 1.50<!--{whole / 2:.2f} ±0.1-->, which is *not much*<!--{size}-->." in script.read_text()
    )
    assert "# ```text\n# 0.75\n# ```" in script.read_text()
    assert chapters.in_step(script)
    assert [len(cell.outputs) for cell in chapters.code(chapters.saved(script))] == [0, 1]


def test_another_result_strays_and_cannot_be_stored_under_the_old_words(script):
    script.write_text(script.read_text().replace("whole = 3", "whole = -3"))
    run = runs.execute(script)
    assert runs.strays(script, run, stored.read(script)) == [
        "it is false that whole > 0",
        "whole / 2:.2f is -1.50, and the prose has 1.50",
    ]
    with pytest.raises(SystemExit, match="it is false that whole > 0"):
        store.store(script, run)
    assert stored.is_saved(script)


@pytest.mark.parametrize(
    ("text", "new", "expected"),
    [
        ("0.80<!--{x}-->", "0.81", True),
        ("0.80<!--{x}-->", "0.78", False),
        ("−0.01<!--{x}-->", "+0.00", True),
        ("−1.0<!--{x}-->", "1.0", False),
        ("1,200<!--{x}-->", "1,202", False),
        ("233<!--{x} ±0-->", "234", False),
        ("56%<!--{x} ±3-->", "59%", True),
        ("56%<!--{x} ±3-->", "60%", False),
        ("56<!--{x} ±any-->", "700", True),
        ("0.80<!--{x}-->", "nan", False),
        ("*joy*<!--{x}-->", "joy", True),
        ("**joy**<!--{x}-->", "fear", False),
    ],
)
def test_how_far_a_new_run_may_stray(text, new, expected):
    [figure] = prose.quoted(text)
    assert prose.agrees(figure, new) == expected


@pytest.mark.parametrize(
    ("change", "strays"), [({"low": 1.2}, False), ({"low": 1.4}, True), ({"effect": 1.6}, True)]
)
def test_a_claim_keeps_nearly_its_numbers(script, change, strays):
    claim = {"effect": 2, "low": 1, "high": 3}
    old = replace(stored.read(script), claims={"a": claim})
    new = replace(old, claims={"a": claim | change})
    assert bool(runs.strays(script, new, old)) == strays


def test_a_page_quotes_what_the_notebook_does_not(script):
    page = script.parent / "README.md"
    page.write_text("Twice is ?<!--1 {2 * whole}-->, not 7<!--2 {other}-->.")
    with pytest.raises(ValueError, match="without --prose"):
        store.store(script, stored.read(script))
    store.store(script, runs.execute(script))
    assert page.read_text() == "Twice is 6<!--1 {2 * whole}-->, not 7<!--2 {other}-->."


def test_a_rerun_leaves_out_the_stored_findings(script):
    script.write_text(script.read_text().replace("# %% [markdown]", '# %% [markdown] tags=["finding"]', 1))
    page = rerun.rerun(script, {"whole": 247}, script.parent / "out").read_text("utf-8")
    assert "123.5" in page and "whole = 247" in page and "Half is" not in page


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


def test_stored_outputs_never_stand_under_other_code(script, monkeypatch):
    monkeypatch.setattr(chapters, "RESEARCH", [script])
    assert build.choose_run(script, check=False).origin == "stored outputs"
    script.write_text(script.read_text().replace("whole = 3", "whole = 5"))
    run = build.choose_run(script, check=False).shown
    assert run.under(jupytext.read(script)).cells[2].outputs[0].text == "2.5\n"


@pytest.mark.parametrize("name", ["DatasetUnavailable", "ModelUnavailable", "KeyError"])
def test_only_what_the_machine_lacks_excuses_a_run(script, monkeypatch, name):
    monkeypatch.setattr(runs, "execute", Mock(side_effect=PapermillExecutionError(1, 1, "", name, "", [])))
    with pytest.raises(PapermillExecutionError) if name == "KeyError" else nullcontext():
        outcome = build.choose_run(script, check=True)
        assert outcome.shown == stored.read(script) and outcome.strays == []


@given(st.floats(-1e4, 1e4), st.floats(-1e4, 1e4), st.sampled_from([".2f", "+.1f", ".0%", ",.0f"]))
def test_any_figure_can_be_replaced_again(old, new, spec):
    old, new = (format(value, spec).replace("-", "−") for value in (old, new))
    text = prose.fill("In 2011, 5 (?<!--{x}-->), or ?<!--{x}-->.", {"x": old})
    assert prose.fill(text, {"x": new}) == f"In 2011, 5 ({new}<!--{{x}}-->), or {new}<!--{{x}}-->."


@pytest.mark.parametrize(("text", "message"), [("1<!--{y}-->", "has no"), ("one<!--{x}-->", "must follow")])
def test_a_mark_that_would_go_stale_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        prose.fill(text, {"x": "2"})
