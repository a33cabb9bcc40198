"""A chapter's two paired files, and what its parameters say that it needs."""

import ast
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from nbformat import NotebookNode

ROOT = Path(__file__).resolve().parent.parent
SCRIPTS = sorted((ROOT / "notebooks").glob("[0-9]*.py"))


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def code(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def saved(script: Path) -> NotebookNode:
    """The notebook that is paired with `script`, as it is on disk."""
    return nbformat.read(script.with_suffix(".ipynb"), 4)


def in_step(script: Path) -> bool:
    """Whether both files have the same cells and tags."""

    def inputs(notebook: NotebookNode) -> list[object]:
        return [(cell.cell_type, cell.source.strip(), tags(cell)) for cell in notebook.cells]

    return inputs(jupytext.read(script)) == inputs(saved(script))


def latest(script: Path) -> NotebookNode:
    """The chapter's cells without outputs, from whichever of its files holds the last edit."""
    paired = script.with_suffix(".ipynb")
    if not paired.exists() or paired.stat().st_mtime <= script.stat().st_mtime or in_step(script):
        return jupytext.read(script)
    edited = saved(script)
    edited.metadata = jupytext.read(script).metadata
    return jupytext.reads(jupytext.writes(edited, "py:percent"), "py:percent")


def _parameters_cell(script: Path) -> NotebookNode:
    [cell] = [cell for cell in latest(script).cells if "parameters" in tags(cell)]
    return cell


def parameters(script: Path) -> dict[str, Any]:
    """The defaults in a chapter's one parameters cell."""
    lines = [line for line in ast.parse(_parameters_cell(script).source).body if isinstance(line, ast.Assign)]
    return {ast.unparse(line.targets[0]): ast.literal_eval(line.value) for line in lines}


def datasets(script: Path) -> list[str]:
    """The data sets that a chapter uses: the values of the parameters whose name ends in ``dataset``."""
    return [value for name, value in parameters(script).items() if name.endswith("dataset")]


def needs_pictures(script: Path) -> bool:
    """Whether stored features cannot stand in for the pictures of the chapter's data."""
    return "needs-pictures" in tags(_parameters_cell(script))
