"""Run a research notebook on other data or with other settings, such as a paper's own.

What the notebook says of its stored run is left out, so that the new tables stand under no other data's findings.
"""

import argparse
import ast
import re
from pathlib import Path
from typing import Any

import nbformat
from nbconvert import HTMLExporter
from nbformat.v4 import new_markdown_cell
from papermill import PapermillExecutionError

from . import chapters, runs

LINK_INTO_BOOK = re.compile(r"\[(?P<words>[^][]+)\]\((?!\w+:)[^)\s]+\)")


def _value(text: str) -> Any:
    """A number, None or the like where `text` spells one, and otherwise the text."""
    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return text


def rerun(script: Path, parameters: dict[str, Any], folder: Path) -> Path:
    """Write the run into `folder` as a notebook and as a page, and give the page."""
    source = chapters.latest(script)
    source.cells = [cell for cell in source.cells if "finding" not in chapters.tags(cell)]
    for cell in chapters.markdown(source):
        cell.source = LINK_INTO_BOOK.sub(r"\g<words>", cell.source)
    settings = chapters.parameters(script) | parameters
    lines = [f"    {name} = {value!r}" for name, value in settings.items()]
    source.cells.insert(1, new_markdown_cell("\n".join(["**This run's settings:**", "", *lines])))
    notebook = runs.run_cells(source, parameters)
    html, _ = HTMLExporter(exclude_input=True).from_notebook_node(notebook)
    folder.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, folder / f"{script.stem}.ipynb")
    page = folder / f"{script.stem}.html"
    page.write_text(html, "utf-8")
    return page


def main() -> None:
    scripts = {script.stem: script for script in chapters.RESEARCH}
    parser = argparse.ArgumentParser(prog="python -m book.rerun", description=__doc__)
    parser.add_argument("notebook", choices=scripts)
    parser.add_argument(
        "settings", nargs="*", metavar="NAME=VALUE", help="its parameters, as in dataset=iaps"
    )
    parser.add_argument("-o", "--output", type=Path, default="reruns", help="the folder (default: reruns)")
    args = parser.parse_args()

    script = scripts[args.notebook]
    known = chapters.parameters(script)
    parameters = {}
    for setting in args.settings:
        name, equals, text = setting.partition("=")
        if name not in known or not equals:
            parser.error(f"{setting} is not NAME=VALUE with one of these names: {', '.join(known)}")
        parameters[name] = _value(text)
    repeats = parameters.get("repeats", 2)
    if not isinstance(repeats, int) or repeats < 2:
        parser.error("repeats is a whole number from 2 up, since an interval needs two splits.")
    if earlier := list(args.output.glob(f"{script.stem}.*")):
        parser.error(f"{earlier[0]} is there already. Choose another folder with -o.")
    try:
        print(f"Wrote {rerun(script, parameters, args.output)}, and the notebook beside it.")
    except PapermillExecutionError as error:
        raise SystemExit(f"{error.ename}: {error.evalue}") from None


if __name__ == "__main__":
    main()
