"""The stored run of each notebook, which the prose describes.

Its outputs are in the notebook, where any reader's run replaces them. So its figures are kept apart, in
``book/figures``, with a digest by which the notebook can be known.
"""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from . import chapters
from .runs import Run


def _file(script: Path) -> Path:
    return chapters.ROOT / "book" / "figures" / f"{script.stem}.json"


def _summary(script: Path) -> dict[str, Any]:
    if not _file(script).exists():
        return {"digest": None, "printed": []}
    return json.loads(_file(script).read_bytes())


def _digest(notebook: NotebookNode) -> str:
    cells = [
        [cell.source, [output.get("text") or output.get("data") for output in cell.outputs]]
        for cell in chapters.code(notebook)
    ]
    return hashlib.sha256(json.dumps(cells, sort_keys=True).encode()).hexdigest()


def is_saved(script: Path) -> bool:
    """Whether the notebook on disk holds the stored run's code and outputs."""
    return _digest(chapters.saved(script)) == _summary(script)["digest"]


def _committed(script: Path) -> NotebookNode | None:
    if shutil.which("git") is None:
        return None
    shown = subprocess.run(
        ["git", "show", f"HEAD:./{script.stem}.ipynb"], cwd=script.parent, capture_output=True
    )
    return None if shown.returncode else nbformat.reads(shown.stdout.decode(), 4)


def read(script: Path) -> Run:
    """The stored run. Where a reader's run has replaced its outputs they come from git, or are lacking."""
    summary = _summary(script)
    digest = summary.pop("digest")
    notebook = chapters.saved(script) if is_saved(script) else _committed(script)
    if notebook is None or _digest(notebook) != digest:
        notebook = nbformat.v4.new_notebook()
    return Run(notebook, **summary)


def fits(run: Run, source: NotebookNode) -> bool:
    """Whether `run` has outputs for exactly the code of `source`."""
    return [cell.source for cell in chapters.code(run.notebook)] == [
        cell.source for cell in chapters.code(source)
    ]


def write(script: Path, notebook: NotebookNode, run: Run) -> None:
    nbformat.write(notebook, script.with_suffix(".ipynb"))
    summary = vars(run) | {"digest": _digest(notebook)}
    del summary["notebook"]
    _file(script).write_text(json.dumps(summary, indent=1, ensure_ascii=False) + "\n", "utf-8")
