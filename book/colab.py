"""Copies of the chapters that install what they need. The workflow publishes them on a branch, for Colab to open."""

import copy
import posixpath
import re
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from . import chapters

BRANCH = "colab"
STEPS = (
    "run the next cell first. It adds what Colab lacks and replaces nothing, so it needs no restart. "
    "On Colab this notebook runs on Google's machine, and whatever you upload goes there"
)
# Unconstrained, pip would take the newest pillow-heif, and with it replace the Pillow that Colab has already imported.
INSTALL = """\
%pip list --format=freeze > installed.txt
%pip install --quiet --constraint installed.txt "affectlib[notebooks] @ git+{address}\""""
RELATIVE_LINK = re.compile(r"\]\((?!\w+:|#)(?P<target>[^)\s]+)\)")
HOW_TO_INSTALL = re.compile(
    r"follow \[Setup\]\(\S+\), or run `pip install \"\.\[book\]\"` in the project's folder"
)


def standalone(notebook: NotebookNode, script: Path, address: str) -> NotebookNode:
    """`notebook` with a cell that installs affectlib from `address`, and with links that lead there."""
    folder = script.parent.relative_to(chapters.ROOT).as_posix()

    def absolute(link: re.Match[str]) -> str:
        path = posixpath.normpath(f"{folder}/{link['target']}")
        return f"]({address}/blob/HEAD/{path})"

    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            text = HOW_TO_INSTALL.sub(STEPS, cell.source)
            cell.source = RELATIVE_LINK.sub(absolute, text)
    install = new_code_cell(INSTALL.format(address=address), id="install")
    notebook.cells.insert(1, install)
    return notebook
