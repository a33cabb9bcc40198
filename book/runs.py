"""One run of a notebook: its outputs, the figures that the prose quotes, and what its solutions printed."""

import base64
import copy
import json
import os
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_output
from traitlets.config import Config

from . import chapters, prose

KERNEL: dict[str, Any] = {
    "config": Config({"KernelManager": {"transport": "ipc" if os.name == "posix" else "tcp"}}),  # no port
    "extra_arguments": ["--IPKernelApp.log_level=CRITICAL"],  # it logs its own shutdown as an error
}
FOLDS = {
    "hide-input": "source_hidden",
    "hide-output": "outputs_hidden",
}  # what the site folds, JupyterLab folds
SPENT_BAR = {"text/plain": ""}  # what a progress bar leaves
WIDGET = "application/vnd.jupyter.widget-view+json"
WIDGET_ALT = (
    "A still of the widget: a menu of pictures, an upload button, a box for concepts, and the scores."
)

# What the build asks of a kernel after the last cell.
QUESTIONS = """\
import json
print(json.dumps({{
    "figures": {{{figures}}},
    "assertions": {{{assertions}}},
    "claims": json.loads(claims.to_json(orient="index")) if "claims" in globals() else {{}},
}}))"""
DRIFT = 0.15  # how far a claim's numbers may move between machines, as a share of its interval


@dataclass
class Run:
    """`figures` and `assertions` are by their expressions. `claims` has the rows of the table of that name."""

    notebook: NotebookNode
    printed: list[str]
    figures: dict[str, str] = field(default_factory=dict)
    assertions: dict[str, bool] = field(default_factory=dict)
    claims: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def falsehoods(self) -> list[str]:
        return [f"it is false that {assertion}" for assertion, true in self.assertions.items() if not true]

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


def _quotations(script: Path) -> list[re.Match[str]]:
    """The figures of a notebook in its own prose and on the pages."""
    figures = prose.quoted(chapters.prose_of(script))
    for page in chapters.pages():
        figures += prose.quoted(page.read_text("utf-8"), chapters.short_name(script))
    return figures


def _same_claim(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Then only an answer that the results page marks as close to the line can differ."""
    allowed = DRIFT * (old["high"] - old["low"])
    return all(abs(new[name] - old[name]) <= allowed for name in ("effect", "low", "high"))


def strays(script: Path, new: Run, stored: Run) -> list[str]:
    """Where a `new` run departs from the prose, and from the claims of the `stored` one."""
    complaints = new.falsehoods
    for figure in _quotations(script):
        text = new.figures[figure["field"]]
        if not prose.agrees(figure, text):
            complaints.append(f"{figure['field']} is {text}, and the prose has {figure['shown']}")
    for claim in sorted(stored.claims | new.claims):
        before = stored.claims.get(claim)
        now = new.claims.get(claim)
        if not (before and now and _same_claim(before, now)):
            complaints.append(f"{claim}: stored {before}, now {now}")
    return complaints


def _metadata(cell: NotebookNode) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    if tags := chapters.tags(cell):
        metadata["tags"] = tags
    if "lines_to_next_cell" in cell.metadata:  # without it, JupyterLab would take the pair to be out of step
        metadata["lines_to_next_cell"] = cell.metadata["lines_to_next_cell"]
    if folds := {FOLDS[tag]: True for tag in tags if tag in FOLDS}:
        metadata["jupyter"] = folds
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


def _questions(script: Path) -> NotebookNode:
    fields = dict.fromkeys(figure["field"] for figure in _quotations(script))
    assertions = prose.ASSERTION.findall(chapters.prose_of(script))
    source = QUESTIONS.format(
        figures="".join(f'\n{each!r}: f"{{{each}}}",' for each in fields),
        assertions="".join(f"\n{each!r}: bool({each})," for each in assertions),
    )
    compile(source, f"the comments that quote {script.name}", "exec")  # before a long run, not after it
    return new_code_cell(source)


def run_cells(source: NotebookNode, parameters: dict[str, Any], folder: str | None = None) -> NotebookNode:
    """Run a notebook with papermill, in `folder` if one is given. A failing cell raises."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "notebook.ipynb")
        nbformat.write(source, file)
        notebook = papermill.execute_notebook(
            file, None, parameters, cwd=folder, progress_bar=False, **KERNEL
        )
    for cell in chapters.code(notebook):
        cell.outputs = [_still(output) for output in cell.outputs if output.get("data") != SPENT_BAR]
        cell.metadata = NotebookNode(_metadata(cell))
    return notebook


def execute(script: Path) -> Run:
    """Run a notebook as it is printed, in an empty folder, and then its prose's comments and its solutions."""
    source = chapters.latest(script)
    solutions = [new_code_cell(parts["code"]) for _, parts in prose.solutions(source)]
    source.cells.append(_questions(script))
    source.cells += reversed(solutions)  # so that none can lean on an earlier one, which a reader may skip
    with tempfile.TemporaryDirectory() as folder:
        notebook = run_cells(source, {}, folder)
    printed = [_text(notebook.cells.pop()) for _ in solutions]
    answers = json.loads(_text(notebook.cells.pop()))
    return Run(notebook, printed, **answers)
