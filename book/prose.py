"""The computed parts of the prose: its figures and assertions, and what the exercises' solutions print.

A figure is plain text with an f-string's field in a comment behind it, which no Markdown viewer shows:
``0.80<!--{scores.BC.mean():.2f}-->``. Words stand in emphasis, as in ``*joy*<!--{commonest}-->``. A page adds the
notebook: ``0.80<!--6 {scores.BC.mean():.2f}-->``. A finding that is told in words is held by
``<!--assert ours < baseline-->``.

A later run may differ by one in a figure's last digit, or by what follows the field: ``<!--{share:.0%} ±3-->``, or
``±any``.
"""

import re
from collections.abc import Mapping
from decimal import Decimal

from nbformat import NotebookNode

NUMBER = re.compile(r"[-+−]?\d(?:[\d.,]*\d)?%?")
MARK = re.compile(
    r"<!--(?:(?P<notebook>\w+) )?\{(?P<field>(?:(?!-->).)+)\}(?: ±(?P<tolerance>[\d.]+|any))?-->"
)
FIGURE = re.compile(
    rf"(?P<shown>(?P<stars>\*\*?)[^*\n<]+(?P=stars)|{NUMBER.pattern}|\?)(?P<mark>{MARK.pattern})"
)
ASSERTION = re.compile(r"<!--assert (.+?)-->")
SOLUTION = re.compile(
    r"<details>\n<summary>Solution</summary>\n\n```python\n(?P<code>.+?)\n```\n\n"
    r"(?:It prints:\n\n```text\n(?P<printed>.*?)\n```\n\n)?(?P<answer>[^`].*\.)\n\n</details>",
    re.DOTALL,
)
MEASURED = re.compile(r"\d+\.\d+%?|\d+%")


def quoted(text: str, notebook: str | None = None) -> list[re.Match[str]]:
    """The figures that `text` quotes from a `notebook` or, with None, from the notebook that it is part of."""
    if loose := MARK.search(FIGURE.sub("", text)):
        raise ValueError(f"{loose[0]} must follow a number, words in emphasis, or a question mark.")
    return [figure for figure in FIGURE.finditer(text) if figure["notebook"] == notebook]


def fill(text: str, figures: Mapping[str, str], notebook: str | None = None) -> str:
    """`text` with what it quotes from `notebook` replaced by `figures`, which has the text of each field."""
    for figure in reversed(quoted(text, notebook)):
        if figure["field"] not in figures:
            raise ValueError(f"The run has no {figure['mark']}. Store the notebook again, without --prose.")
        new = figures[figure["field"]]
        if NUMBER.fullmatch(new):
            new = new.replace("-", "−")
        stars = figure["stars"] or ""
        text = f"{text[: figure.start()]}{stars}{new}{stars}{text[figure.start('mark') :]}"
    return text


def _number(text: str) -> Decimal:
    return Decimal(text.replace("−", "-").replace(",", "").removesuffix("%"))


def agrees(figure: re.Match[str], new: str) -> bool:
    """Whether the text of a `new` run is near enough to the `figure` that the prose shows."""
    shown = figure["shown"].strip("*")
    if figure["tolerance"] == "any":
        return True
    if not (NUMBER.fullmatch(shown) and NUMBER.fullmatch(new)):
        return shown == new
    last_digit = Decimal(10) ** int(_number(shown).as_tuple().exponent)
    tolerance = Decimal(figure["tolerance"] or last_digit)
    return abs(_number(new) - _number(shown)) <= tolerance


def without_marks(text: str) -> str:
    return ASSERTION.sub("", MARK.sub("", text))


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
