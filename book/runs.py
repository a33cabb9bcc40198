"""One run of a chapter: its notebook with outputs, its recorded figures, and what its solutions printed."""

import base64
import copy
import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import nbformat
import papermill
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_output
from traitlets.config import Config

from affectlib.chapter import VARIABLE

from . import chapters, prose

KERNEL: dict[str, Any] = {
    "config": Config({"KernelManager": {"transport": "ipc" if os.name == "posix" else "tcp"}}),  # no port
    "extra_arguments": ["--IPKernelApp.log_level=CRITICAL"],  # it logs its own shutdown as an error
}
FOLDED = {"hide-input", "remove-cell"}  # what the site folds or drops, JupyterLab folds
SPENT_BAR = {"text/plain": ""}  # what a progress bar leaves
LEFT_OUT = (
    "This figure shows research pictures, which may not be republished. Run the chapter with them to see it."
)
GALLERY_NOTE = {"text/markdown": f"*{LEFT_OUT}*", "text/plain": LEFT_OUT}
WIDGET = "application/vnd.jupyter.widget-view+json"
WIDGET_ALT = (
    "A still of the widget: a menu of pictures, an upload button, a box for concepts, and the scores."
)

Record = dict[str, Any]


@dataclass
class Run:
    notebook: NotebookNode
    records: dict[str, Record]
    printed: list[str]

    @property
    def figures(self) -> dict[str, str]:
        return {name: record["text"] for name, record in self.records.items()}

    @property
    def simulated(self) -> bool:
        return any("simulated" in record["data"] for record in self.records.values())

    def under(self, source: NotebookNode) -> NotebookNode:
        """The cells of `source`, which has this run's code, with this run's outputs and numbers."""
        notebook = copy.deepcopy(source)
        notebook.metadata = NotebookNode(kernelspec=source.metadata.kernelspec)
        notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
        for cell, ran in zip(chapters.code(notebook), chapters.code(self.notebook), strict=True):
            cell.outputs = ran.outputs
            cell.execution_count = ran.execution_count
        for number, cell in enumerate(notebook.cells):
            cell.id = f"cell-{number}"
            cell.metadata = _metadata(cell)
        prose.fill_chapter(notebook, self.figures, self.printed)
        return notebook

    def without_galleries(self) -> "Run":
        """Without the outputs of cells tagged ``local-only``: research pictures, for which a note stands, and paths."""
        run = copy.deepcopy(self)
        for cell in run.notebook.cells:
            if "local-only" in chapters.tags(cell):
                is_gallery = "chapter.show(" in cell.source
                cell.outputs = [new_output("display_data", GALLERY_NOTE)] if is_gallery else []
        return run

    def strays(self, stored: "Run") -> list[str]:
        """Where this run, as far as it had real data, departs from the `stored` one."""
        complaints = [
            f"{name} is in only one of the runs" for name in self.records.keys() ^ stored.records.keys()
        ]
        for name, old in stored.records.items():
            new = self.records.get(name, old)
            if "simulated" not in new["data"] and not _close(new["value"], old["value"], old["tolerance"]):
                complaints.append(f"{name}: stored {old['value']}, now {new['value']}")
        return complaints


def _close(new: object, old: object, tolerance: float | None) -> bool:
    if tolerance is None or new == old:
        return True
    return isinstance(new, float) and isinstance(old, float) and abs(new - old) <= tolerance


def _metadata(cell: NotebookNode) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    if tags := chapters.tags(cell):
        metadata["tags"] = tags
    if "lines_to_next_cell" in cell.metadata:  # without it, JupyterLab would take the pair to be out of step
        metadata["lines_to_next_cell"] = cell.metadata["lines_to_next_cell"]
    if FOLDED & set(tags):
        metadata["jupyter"] = {"source_hidden": True}
    for output in cell.get("outputs", []):
        for kind, details in output.get("metadata", {}).items():
            if kind.startswith("image/") and "alt" in details:  # MyST-NB reads alt text from the cell
                metadata["mystnb"] = {"image": {"alt": details["alt"]}}
    return metadata


def _still(output: NotebookNode) -> NotebookNode:
    """A widget needs a live kernel, so a picture of it takes its place."""
    if WIDGET not in output.get("data", {}):
        return output
    picture = base64.b64encode((chapters.ROOT / "book/_static/widget.jpg").read_bytes()).decode()
    data = {"image/jpeg": picture, "text/plain": WIDGET_ALT}
    return new_output("display_data", data, metadata={"image/jpeg": {"alt": WIDGET_ALT}})


def _text(cell: NotebookNode) -> str:
    parts = [output.get("text") or output.data["text/plain"] + "\n" for output in cell.outputs]
    return "\n".join(line.rstrip() for line in "".join(parts).rstrip().splitlines())


def execute(script: Path, **overrides: Any) -> Run:
    """Run a chapter and its solutions with papermill, in an empty folder. A failing cell raises."""
    source = chapters.latest(script)
    solutions = [new_code_cell(parts["code"]) for _, parts in prose.solutions(source)]
    source.cells += reversed(solutions)  # so that none can lean on an earlier one, which a reader may skip
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "chapter.ipynb")
        nbformat.write(source, file)
        log = Path(folder, "records.jsonl")
        log.touch()
        with mock.patch.dict(os.environ, {VARIABLE: str(log)}):
            notebook = papermill.execute_notebook(
                file, None, overrides, cwd=folder, progress_bar=False, **KERNEL
            )
        entries = [json.loads(line) for line in log.read_text("utf-8").splitlines()]
    for cell in chapters.code(notebook):
        cell.outputs = [_still(output) for output in cell.outputs if output.get("data") != SPENT_BAR]
    printed = [_text(notebook.cells.pop()) for _ in solutions]
    notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in chapters.tags(cell)]
    return Run(notebook, {entry.pop("name"): entry for entry in entries}, printed)
