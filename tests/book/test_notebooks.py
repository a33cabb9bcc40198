"""What every chapter's files must be, to read well in JupyterLab, on GitHub and in the site."""

import ast
import json
import re
from urllib.parse import urlparse

import jupytext
import pytest
from jupytext.config import load_jupytext_config
from markdown_it import MarkdownIt

import affectlib as al
from book import chapters, prose, runs, stored


def each(scripts):
    return pytest.mark.parametrize("script", scripts, ids=lambda script: script.stem)


each_notebook = each(chapters.SCRIPTS)


def markdown(script):
    return [cell.source for cell in chapters.markdown(jupytext.read(script))]


@each_notebook
def test_the_pair_is_in_step(script):
    assert chapters.in_step(script), f"Run: python -m book.store --prose {chapters.short_name(script)}"


@each_notebook
def test_the_notebook_gives_its_script_line_for_line(script):
    """Otherwise JupyterLab refuses to open a notebook that git has written later than its script."""
    config = load_jupytext_config(str(script))
    assert jupytext.writes(chapters.saved(script), "py:percent", config=config) == script.read_text("utf-8")


@each_notebook
def test_prose_has_the_stored_runs_numbers(script):
    run = stored.read(script)
    for text in markdown(script):
        assert prose.fill(text, run.figures) == text
    notebook = jupytext.read(script)
    assert [parts["printed"] for _, parts in prose.solutions(notebook)] == run.printed
    assert prose.unfounded(notebook) == []
    assert run.assertions.keys() == set(prose.ASSERTION.findall("\n".join(markdown(script))))
    assert run.falsehoods == []
    for page in chapters.pages():
        text = page.read_text("utf-8")
        assert prose.fill(text, run.figures, chapters.short_name(script)) == text


@pytest.mark.parametrize("page", chapters.pages(), ids=lambda page: page.name)
def test_a_page_quotes_only_notebooks_that_exist(page):
    names = {chapters.short_name(script) for script in chapters.SCRIPTS}
    text = re.sub("`[^`]+`", "", page.read_text("utf-8"))
    assert {mark["notebook"] for mark in prose.MARK.finditer(text)} <= names
    assert not re.search(r"\S<!--", prose.without_marks(text))


@each_notebook
def test_stored_outputs_are_clean(script):
    notebook = stored.read(script).notebook
    if not notebook.cells:
        pytest.skip("a reader's run has replaced the stored one, and git does not have it")
    assert len(json.dumps(notebook)) < 500_000
    for cell in chapters.code(notebook):
        assert cell.outputs or ".show(" not in cell.source
        folded = cell.metadata.get("jupyter", {})
        assert folded.keys() == {runs.FOLDS[tag] for tag in chapters.tags(cell) if tag in runs.FOLDS}
        for output in cell.outputs:
            assert output.get("name") != "stderr"
            data = output.get("data", {})
            text = output.get("text", "") + data.get("text/plain", "") + data.get("text/markdown", "")
            assert not re.search(r"simulated set|(?<![\w.~])/\w+/\w+|<Axes|Text\(", text)
            assert not re.search(r"<NA>|\bNaN\b|\('?\w+'?,\)|\('\w+', '|\.\.\.", text)
            if any(kind.startswith("image/") for kind in data):
                assert cell.metadata.mystnb.image.alt


@each_notebook
def test_prose_is_plain_markdown(script):
    text = prose.without_marks("\n\n".join(markdown(script)))
    assert "<!--" not in text
    assert not re.search(r"\{[\w:]+\}`|```\{|:::|\$\$ \(|\{\{|!\[|<img", text)
    numbered = re.findall(r"\\qquad \((\d+\.\d+)\)\n\$\$", text)
    assert numbered == [f"{chapters.short_name(script)}.{n + 1}" for n in range(len(numbered))]
    assert script in chapters.RESEARCH or set(re.findall(r"Equations? (\d+\.\d+)", text)) <= set(numbered)


@each_notebook
def test_links_lead_to_files(script):
    tokens = MarkdownIt().enable("table").parse("\n\n".join(markdown(script)))
    links = [
        part.attrs["href"] for token in tokens for part in token.children or () if part.type == "link_open"
    ]
    for url in map(urlparse, links):
        assert url.scheme or (script.parent / (url.path or script.name)).is_file(), url.path


@each_notebook
def test_first_cell_says_how_to_run(script):
    first = markdown(script)[0]
    assert 'pip install ".[book]"' in first


@each(chapters.CHAPTERS)
def test_solutions_are_folded_under_a_cell_to_work_in(script):
    notebook = jupytext.read(script)
    exercises = re.findall(r"^\*\*\d\.\*\*", "\n".join(markdown(script)), re.MULTILINE)
    solutions = prose.solutions(notebook)
    assert len(solutions) == len(exercises) >= 2
    for cell, _ in solutions:
        assert notebook.cells[notebook.cells.index(cell) - 1].cell_type == "code"


@each(chapters.CHAPTERS)
def test_a_chapter_is_short_and_has_no_branches(script):
    notebook = jupytext.read(script)
    visible = [cell for cell in chapters.code(notebook) if "hide-input" not in chapters.tags(cell)]
    lines = [line for cell in visible for line in cell.source.splitlines() if line.strip()]
    assert len(notebook.cells) <= 37 and len(lines) <= 130
    assert [line for line in lines if re.match(r"if |try:", line)] == []
    assert not {"remove-cell", "hide-cell"} & {tag for cell in notebook.cells for tag in chapters.tags(cell)}
    assert chapters.parameters(script).get("dataset", "oasis_built_in") == "oasis_built_in"


@each(chapters.RESEARCH)
def test_only_findings_speak_of_the_stored_run(script):
    for cell in chapters.markdown(jupytext.read(script)):
        assert "finding" in chapters.tags(cell) or prose.without_marks(cell.source) == cell.source


@each_notebook
def test_only_public_names_are_imported(script):
    notebook = jupytext.read(script)
    solutions = [parts["code"] for _, parts in prose.solutions(notebook)]
    for node in ast.walk(ast.parse("\n".join([script.read_text("utf-8"), *solutions]))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("affectlib"):
            assert node.module == "affectlib"
            assert {alias.name for alias in node.names} <= set(al.__all__)
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "al":
            assert node.attr in al.__all__
