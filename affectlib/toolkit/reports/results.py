"""The folder of results that a study leaves."""

import html
import itertools
import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import psutil
from IPython.display import display
from matplotlib.figure import Figure

from ...chapter import show, tell_terminal
from ...files import PathLike
from ...tables import write_table
from ..scoring import Scorer


def new_folder(name: PathLike) -> Path:
    """Make `name`, or "name-2" and so on if it holds files, so that no earlier result is overwritten."""
    first = Path(str(name)).expanduser()
    first.parent.mkdir(parents=True, exist_ok=True)
    later = (Path(f"{first if first.name else first.absolute()}-{number}") for number in itertools.count(2))
    for folder in itertools.chain([first], later):
        with suppress(FileExistsError):
            folder.mkdir(exist_ok=True)
            if not any(folder.iterdir()):
                (folder / "figures").mkdir()  # of two runs at once, only one can
                break
    return folder


def _notebooks() -> Iterator[Path]:
    """Where the running notebook may be, which a kernel is not told: in papermill's command, or in this folder."""
    arguments = [argument for parent in psutil.Process().parents()[:2] for argument in parent.cmdline()]
    for folder in (Path(), Path(os.environ.get("PWD", ""))):  # they differ under papermill's --cwd
        yield from (folder / argument for argument in arguments if argument.endswith(".ipynb"))
        yield from folder.glob("*.ipynb")


def _as_page(file: Path) -> str:
    import nbformat
    from nbconvert import HTMLExporter

    notebook = nbformat.read(file, 4)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):  # nbconvert would lose it
            image = f'<img alt="{html.escape(alt)}" src="data:image/png;base64,{output.data["image/png"]}">'
            output.data = {"text/html": image}
    tags = {"enabled": True, "remove_cell_tags": ["remove-cell"], "remove_input_tags": ["hide-input"]}
    exporter = HTMLExporter(config={"TagRemovePreprocessor": tags}, require_js_url="")
    page, _ = exporter.from_notebook_node(notebook, {"metadata": {"name": "Your own study"}})
    link_into_book = (
        r'<a href="(?!#|https?:)(?:\.\./)?([^"]*)">(.*?)</a>'  # the book is not beside the report
    )
    return re.sub(link_into_book, r"\2 (affectlib's <code>\1</code>)", page)


class Results:
    """Collects a run's figures, and writes them with its tables and model into a `folder` of their own."""

    def __init__(self) -> None:
        self.figures: dict[str, Figure] = {}
        self.folder = Path()
        self._mark = ""  # by which the saved notebook is known as this run's

    def show(self, name: str, alt: str) -> None:
        """`chapter.show`, keeping the figure under `name`."""
        self.figures[name] = plt.gcf()
        show(alt)

    def save(
        self, name: PathLike, tables: Mapping[str, pd.DataFrame | None], scorer: Scorer, methods: str
    ) -> None:
        """Write everything into a new folder called `name`, or "name-2" and so on."""
        self.folder = new_folder(name)
        scorer.save(self.folder / "model.npz")
        (self.folder / "methods.txt").write_text(methods + "\n", "utf-8", "backslashreplace")
        for stem, table in tables.items():
            if table is not None:
                write_table(table, self.folder / f"{stem}.csv")
        with plt.rc_context({"pdf.fonttype": 42}):  # text that stays editable
            for (stem, figure), kind in itertools.product(self.figures.items(), ("png", "pdf")):
                figure.savefig(self.folder / "figures" / f"{stem}.{kind}", dpi=300, bbox_inches="tight")
        self._mark = uuid.uuid4().hex
        display({"text/plain": f"Saved in {self.folder.resolve()}"}, metadata={"run": self._mark}, raw=True)

    def add_report(self) -> None:
        """Add the notebook as ``report.html``, as it was last saved. papermill saves it after every cell."""
        if not self._mark:
            raise ValueError("Save the results first.")
        report = self.folder / "report.html"
        readable = (file for file in _notebooks() if os.path.isfile(file) and os.access(file, os.R_OK))
        notebook = next((file for file in readable if self._mark.encode() in file.read_bytes()), None)
        if notebook is None:
            print("For report.html, save this notebook and run this cell again.")
        elif not report.exists():
            report.write_text(_as_page(notebook), "utf-8", "backslashreplace")
        tell_terminal(f"The results are in {self.folder.resolve()}")
