"""The notebooks: the two paired files of each, and its parameters."""

import ast
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from nbformat import NotebookNode

ROOT = Path(__file__).resolve().parent.parent
CHAPTERS = sorted((ROOT / "notebooks").glob("[0-9]*.py"))
RESEARCH = sorted((ROOT / "notebooks" / "research").glob("*.py"))
SCRIPTS = CHAPTERS + RESEARCH


def short_name(script: Path) -> str:
    """What pages and commands call a notebook: a chapter's number, such as "6", or a research notebook's name."""
    return script.stem.partition("_")[0].lstrip("0")


def pages() -> list[Path]:
    """The pages without code, which may quote a notebook's figures."""
    return [*ROOT.glob("README.md"), *sorted((ROOT / "book").glob("*.md"))]


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def code(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def markdown(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "markdown"]


def saved(script: Path) -> NotebookNode:
    """The notebook that is paired with `script`, as it is on disk."""
    return nbformat.read(script.with_suffix(".ipynb"), 4)


def in_step(script: Path) -> bool:
    """Whether both files have the same cells and tags."""

    def inputs(notebook: NotebookNode) -> list[object]:
        return [(cell.cell_type, cell.source.strip(), tags(cell)) for cell in notebook.cells]

    return inputs(jupytext.read(script)) == inputs(saved(script))


def latest(script: Path) -> NotebookNode:
    """The notebook's cells without outputs, from whichever of its files holds the last edit."""
    paired = script.with_suffix(".ipynb")
    if not paired.exists() or paired.stat().st_mtime <= script.stat().st_mtime or in_step(script):
        return jupytext.read(script)
    edited = saved(script)
    edited.metadata = jupytext.read(script).metadata
    return jupytext.reads(jupytext.writes(edited, "py:percent"), "py:percent")


def prose_of(script: Path) -> str:
    """The text of all its Markdown cells."""
    return "\n".join(cell.source for cell in markdown(latest(script)))


def parameters(script: Path) -> dict[str, Any]:
    """The defaults in a notebook's one parameters cell."""
    [cell] = [cell for cell in latest(script).cells if "parameters" in tags(cell)]
    lines = [line for line in ast.parse(cell.source).body if isinstance(line, ast.Assign)]
    return {ast.unparse(line.targets[0]): ast.literal_eval(line.value) for line in lines}
