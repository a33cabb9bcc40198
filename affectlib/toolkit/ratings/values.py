"""From text to numbers, and the numbers that cannot be ratings."""

import math
import re

import numpy as np
import pandas as pd

from .options import Options, RatingsError, folded

MISSING = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "#null!", "none", "[]", ".", "-", "–", "—"}
)
CODES = (66, 77, 88, 97, 98, 99, 666, 777, 888, 997, 998, 999, 9998, 9999)  # that stand for a missing rating
MANY = 30  # ratings, among which a small gap means something

_NUMBER = re.compile(r"'?([-+]? ?(?:\d{1,3}(?:\s\d{3})+|\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?) ?(%?)'?")
_LIKERT = re.compile(r"([-+]?\d+)(?:\s*[-–=:.)(]\s*|\s+)[^\W\d]\D*|[^\W\d]\D*?(?:\(| [-–=] )([-+]?\d+)\)?")
NO_ANSWER = re.compile(r"know|applic|prefer|refus|missing|skip|answer|opinion|n/a")
_NO_RATING = re.compile(  # a spreadsheet's date, or a numbered answer that is no point of the scale
    r"\b(jan|feb|mar|mär|mrz|apr|may|mai|june?|july?|aug|sept?|o[ck]t|nov|de[cz])\b"
    rf"|{NO_ANSWER.pattern}|\bor\b"
)
_REVERSED = re.compile(r"(?i)revers|\b[01]\s*=\s*(very |most )?(pleasant|happy|positive|excited|aroused)")


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.casefold().replace("−", "-")) is not None


def number(text: str) -> float | None:
    """What "5,5", "60%" or "7 - very pleasant" stands for; NaN for a missing value, and None for other text."""
    text = folded(text).replace("−", "-")
    if text in MISSING:
        return np.nan
    if plain := _NUMBER.fullmatch(text):
        value = float(plain[1].replace(" ", "").replace(",", "."))
        return value / 100 if plain[2] else value
    labeled = _LIKERT.fullmatch(text)
    if labeled and not _NO_RATING.search(text):
        return float(labeled[1] or labeled[2])
    return None


def is_blank(cells: pd.Series) -> pd.Series:
    blanks = [text for text in cells.unique() if not isinstance(text, str) or text.casefold() in MISSING]
    return cells.isin(blanks)


def numeric_share(cells: pd.Series) -> float:
    """The share of numbers among a column's first distinct cells that are not missing."""
    values = [number(text) for text in cells.dropna().unique()[:200]]
    given = [value is not None for value in values if value is None or not np.isnan(value)]
    return sum(given) / max(len(given), 1)


def cell_error(cells: pd.Series, places: pd.DataFrame, wrong: pd.Series) -> str:
    """The start of a message about the first `wrong` cell."""
    first = wrong.idxmax()
    file, row = places.loc[first, ["file", "row"]]
    header = str(cells.name).replace("*", places.at[first, "item"]) if "item" in places else cells.name
    return f"{file}: row {row} has {cells[first]!r} in the column {header!r}"


def refuse(cells: pd.Series, places: pd.DataFrame, wrong: pd.Series, problem: str) -> None:
    if wrong.any():
        raise RatingsError(f"{cell_error(cells, places, wrong)}: {problem}")


def matches(cells: pd.Series, pattern: str) -> pd.Series:
    fitting = [text for text in cells.unique() if re.fullmatch(pattern, text)]
    return cells.isin(fitting) if fitting else pd.Series(False, cells.index)


def numbers(cells: pd.Series, places: pd.DataFrame, options: Options) -> pd.Series:
    """A column's numbers, NaN where missing. Other text is an error."""
    codes = {number(str(code)) for code in options.missing} - {None}
    said = {folded(text): value for text, value in options.answers.items()}
    said |= {folded(code): np.nan for code in options.missing}
    positions, texts = pd.factorize(cells)
    values = [said.get(folded(text), number(text)) for text in texts]
    words = [text for text, value in zip(texts, values, strict=True) if value is None or value is ...]
    if words:
        cause = cell_error(cells, places, cells == words[0])
        if words[0].startswith("="):
            raise RatingsError(
                f"{cause}: a formula without a value. Open the workbook in a spreadsheet and save it."
            )
        raise options.question(
            f"{cause}, where a number belongs. Correct the cell, or:",
            {
                "If it marks a missing rating": {"missing": words[:12]},
                "If it is an answer, with its number for the dots": {
                    "answers": dict.fromkeys(words[:12], ...)
                },
                "If the column holds no ratings": {"ignore": [cells.name]},
            },
        )
    kept = np.array([np.nan if value in codes else value for value in values], float)
    return pd.Series(kept[positions], cells.index, name=cells.name)


def far_out(ratings: np.ndarray) -> np.ndarray:
    """The distinct values that lie too far from the rest to be on its scale."""
    values = np.unique(ratings)
    if len(values) < 2:
        return values[:0]
    many = len(ratings) >= MANY
    sizes = np.unique(np.abs(values))
    below = sizes[:-1]
    factor = np.where(below > 10, 5, 1.5 if many else 3)
    for size in sizes[1:][(sizes[1:] > 10) & (sizes[1:] > factor * below)]:
        beyond = values[np.abs(values) >= size]
        if np.mean(np.abs(ratings) >= size) <= 0.5 or np.isin(np.abs(beyond), CODES).all() or size > 1000:
            return beyond
    negative = values[values < 0]
    small_codes = (1, 7, 8, 9) if 6 <= values[-1] <= 10 and (many or len(negative) == 1) else (9,)
    if 0 < len(negative) < len(values) and np.isin(-negative, CODES + small_codes).all():
        return negative
    if many and values[-1] == 9 and values[-2] <= 7 and np.all(values % 1 == 0):
        return values[-1:]
    return values[:0]


def _check_direction(entries: pd.DataFrame, name: str, options: Options) -> None:
    for header in filter(_REVERSED.search, entries["column"].unique()):
        low = math.floor(entries["value"].min())
        high = max(math.ceil(entries["value"].max()), low + 1)
        raise options.question(
            f"{entries.file.iloc[0]}: does the column {header!r} run from high to low? Check the scale's ends:",
            {"If it does": {"scale": {name: (high, low)}}, "If not": {"scale": {name: (low, high)}}},
        )


def on_scale(entries: pd.DataFrame, name: str, scales: list[str], options: Options) -> pd.Series:
    """The ``value`` of each entry, low to high, checked against the scale's ends or else the other values."""
    values = entries["value"]
    given = values.dropna().to_numpy()
    ends = options.ends(name)
    if ends is None and len(given):
        _check_direction(entries, name, options)
    strays = far_out(given) if ends is None else np.unique(given[(given < min(ends)) | (given > max(ends))])
    if not len(strays):
        return sum(ends) - values if ends and ends[0] > ends[1] else values
    first = entries[values.isin(strays)].iloc[0]
    problem = f"outside the scale {tuple(ends)}" if ends else "far from the other ratings"
    codes = [int(value) if value.is_integer() else value for value in strays[:12].tolist()]
    span = (math.floor(min([given.min(), *(ends or ())])), math.ceil(max([given.max(), *(ends or ())])))
    every_scale = {scale: options.ends(scale) for scale in scales if options.ends(scale)}
    every_scale[name] = span[::-1] if ends and ends[0] > ends[1] else span
    raise options.question(
        f"{first.file}: row {first.row} has '{first.value:g}' in the column {first.column!r}, which is {problem}. "
        "Is that a typing error, or a code for a missing rating?",
        {
            "If it is a code": {"missing": codes},
            "If it is a rating, with the scale's true ends": {"scale": every_scale},
        },
    )
