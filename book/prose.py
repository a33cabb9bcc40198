"""The computed parts of the prose: recorded figures, and what the exercises' solutions print.

A figure is plain text with a comment behind it, which no Markdown viewer shows: ``0.80<!--hybrid_bc-->``. Words
stand in emphasis, as in ``*does not hold*<!--verdict-->``. Other pages add the chapter: ``<!--06.hybrid_bc-->``.
"""

import re
from collections.abc import Mapping

from nbformat import NotebookNode

FIGURE = re.compile(r"(?:(?P<stars>\*{1,2})[^*\n]+(?P=stars)|[-+−]?\d[\d.,]*%?|\?)<!--(?P<name>[\w.]+)-->")
MARK = re.compile(r"<!--[\w.]+-->")
SOLUTION = re.compile(
    r"<details>\n<summary>Solution</summary>\n\n```python\n(?P<code>.+?)\n```\n\n"
    r"(?:It prints:\n\n```text\n(?P<printed>.*?)\n```\n\n)?(?P<answer>[^`].*\.)\n\n</details>",
    re.DOTALL,
)
MEASURED = re.compile(r"\d+\.\d+%?|\d+%")


def fill(text: str, figures: Mapping[str, str]) -> str:
    """`text` with each marked figure replaced by the one of that name."""

    def replace(match: re.Match[str]) -> str:
        name = match["name"]
        if name not in figures:
            raise ValueError(f"The prose quotes {name!r}, which no chapter records.")
        stars = match["stars"] or ""
        return f"{stars}{figures[name]}{stars}<!--{name}-->"

    filled, count = FIGURE.subn(replace, text)
    if count != len(MARK.findall(text)):
        loose = MARK.findall(FIGURE.sub("", text))
        raise ValueError(f"{loose[0]} must follow a number, words in emphasis, or a question mark.")
    return filled


def solutions(notebook: NotebookNode) -> list[tuple[NotebookNode, re.Match[str]]]:
    """The cells that hold a solution, each with its ``code``, what that ``printed``, and its ``answer``."""
    found = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and "<summary>Solution" in cell.source:
            if not (match := SOLUTION.fullmatch(cell.source)):
                raise ValueError(
                    f"A solution is code and then a sentence, in a cell of its own:\n{cell.source}"
                )
            found.append((cell, match))
    return found


def fill_chapter(notebook: NotebookNode, figures: Mapping[str, str], printed: list[str]) -> None:
    """Put a run's `figures`, and what each solution `printed`, into the notebook's prose."""
    for (cell, parts), text in zip(solutions(notebook), printed, strict=True):
        cell.source = (
            f"<details>\n<summary>Solution</summary>\n\n```python\n{parts['code']}\n```\n\n"
            f"It prints:\n\n```text\n{text}\n```\n\n{parts['answer']}\n\n</details>"
        )
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = fill(cell.source, figures)


def unfounded(notebook: NotebookNode) -> list[str]:
    """The numbers in the solutions' answers that neither their code nor its output shows."""
    return [
        number
        for _, parts in solutions(notebook)
        for number in MEASURED.findall(FIGURE.sub("", parts["answer"]))
        if number not in parts["code"] + (parts["printed"] or "")
    ]
