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
from affectlib.datasets.catalog import CATALOG
from book import chapters, prose, runs, stored

each_chapter = pytest.mark.parametrize("script", chapters.SCRIPTS, ids=lambda script: script.stem)


def markdown(script):
    return [cell.source for cell in jupytext.read(script).cells if cell.cell_type == "markdown"]


@each_chapter
def test_the_pair_is_in_step(script):
    assert chapters.in_step(script), f"Run: python -m book.store --prose {script.name[:2]}"


@each_chapter
def test_the_notebook_gives_its_script_line_for_line(script):
    """Otherwise JupyterLab refuses to open a notebook that git has written later than its script."""
    config = load_jupytext_config(str(script))
    assert jupytext.writes(chapters.saved(script), "py:percent", config=config) == script.read_text("utf-8")


@each_chapter
def test_prose_has_the_stored_runs_numbers(script):
    run = stored.read(script)
    for text in markdown(script):
        assert prose.fill(text, run.figures) == text
    notebook = jupytext.read(script)
    assert [parts["printed"] for _, parts in prose.solutions(notebook)] == run.printed
    assert prose.unfounded(notebook) == []
    assert not run.simulated
    assert [name for name, record in run.records.items() if record["value"] is False] == []


@pytest.mark.parametrize("page", stored.PAGES, ids=lambda page: page.name)
def test_pages_have_the_stored_runs_numbers(page):
    text = page.read_text("utf-8")
    assert prose.fill(text, stored.figures()) == text


@each_chapter
def test_stored_outputs_are_clean(script):
    notebook = stored.read(script).notebook
    if not notebook.cells:
        pytest.skip("a reader's run has replaced the stored one, and git does not have it")
    assert len(json.dumps(notebook)) < 500_000
    for cell in chapters.code(notebook):
        if "local-only" in chapters.tags(cell):
            assert all(output.data == runs.GALLERY_NOTE for output in cell.outputs)
        assert cell.outputs or ".show(" not in cell.source
        folded = cell.metadata.get("jupyter", {}).get("source_hidden", False)
        assert folded == bool({"hide-input", "remove-cell"} & set(chapters.tags(cell)))
        for output in cell.outputs:
            assert output.get("name") != "stderr"
            data = output.get("data", {})
            text = output.get("text", "") + data.get("text/plain", "") + data.get("text/markdown", "")
            assert not re.search(r"simulated set|(?<![\w.~])/\w+/\w+|<Axes|Text\(", text)
            assert not re.search(r"<NA>|\bNaN\b|\('?\w+'?,\)|\('\w+', '|\.\.\.", text)
            if any(kind.startswith("image/") for kind in data):
                assert cell.metadata.mystnb.image.alt


@each_chapter
def test_prose_is_plain_markdown(script):
    text = "\n\n".join(markdown(script))
    assert not re.search(r"\{[\w:]+\}`|```\{|:::|\$\$ \(|\{\{|!\[|<img", text)
    numbered = re.findall(r"\\qquad \((\d+\.\d+)\)\n\$\$", text)
    assert numbered == [f"{int(script.name[:2])}.{n + 1}" for n in range(len(numbered))]
    assert set(re.findall(r"Equations? (\d+\.\d+)", text)) <= set(numbered)


@each_chapter
def test_links_lead_to_files(script):
    tokens = MarkdownIt().enable("table").parse("\n\n".join(markdown(script)))
    links = [
        part.attrs["href"] for token in tokens for part in token.children or () if part.type == "link_open"
    ]
    for url in map(urlparse, links):
        assert url.scheme or (script.parent / url.path).is_file(), url.path


@each_chapter
def test_first_cell_says_how_to_run(script):
    first = markdown(script)[0]
    assert 'pip install ".[book]"' in first
    for name in set(chapters.datasets(script)) - {"oasis"}:
        has_command = re.search(rf"`%run -m affectlib data [\w ]*{name}", first)
        assert has_command or (not CATALOG[name].url and "(../book/data.md)" in first), name


@each_chapter
def test_solutions_are_folded_under_a_cell_to_work_in(script):
    notebook = jupytext.read(script)
    exercises = re.findall(r"^\*\*\d\.\*\*", "\n".join(markdown(script)), re.MULTILINE)
    solutions = prose.solutions(notebook)
    assert len(solutions) == len(exercises) >= 2
    for cell, _ in solutions:
        assert notebook.cells[notebook.cells.index(cell) - 1].cell_type == "code"


@each_chapter
def test_bookkeeping_is_one_cell(script):
    cells = chapters.code(jupytext.read(script))
    [bookkeeping] = [cell for cell in cells if "remove-cell" in chapters.tags(cell)]
    assert [cell for cell in cells if re.search(r"\b(record|claim)\(", cell.source)] == [bookkeeping]
    assert not [cell for cell in cells if "hide-cell" in chapters.tags(cell)]


@each_chapter
def test_only_public_names_are_imported(script):
    notebook = jupytext.read(script)
    solutions = [parts["code"] for _, parts in prose.solutions(notebook)]
    for node in ast.walk(ast.parse("\n".join([script.read_text("utf-8"), *solutions]))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("affectlib"):
            assert node.module == "affectlib"
            assert {alias.name for alias in node.names} <= set(al.__all__)
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "al":
            assert node.attr in al.__all__
