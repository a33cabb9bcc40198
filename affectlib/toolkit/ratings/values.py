"""From the entries' text to numbers. Words are not numbers, and a number has to be on its scale."""

import math
import re

import numpy as np
import pandas as pd

from .questions import LABEL, RatingsError, Reading, grouped
from .words import NO_ANSWER, SHARES, by_text, is_blank, is_emotion, is_number, number, plain, words

MAX_LABELS = 40  # more words than these are free text
CODES = (66, 77, 88, 97, 98, 99, 666, 777, 888, 997, 998, 999, 9998, 9999)  # that stand for a missing rating
MANY = 30  # ratings, among which a small gap means something
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")
_REVERSED = re.compile(r"(?i)revers|\b[01]\s*=\s*(very |most )?(pleasant|happy|positive|excited|aroused)")

Meanings = dict[
    str, float | None
]  # by a cell's plain text, its number as the user gave it, or None for no rating


def _check_words(entries: pd.DataFrame, meanings: Meanings, reading: Reading) -> None:
    def is_renumbered(label: str) -> bool:
        own = re.match(r"-?\d+(?=\W+[^\W\d])", label)
        return own is not None and meanings.get(plain(label)) not in (None, int(own[0]))

    options = reading.options
    texts = entries["text"]
    reading.refuse(entries, texts.str.startswith("="), "open the workbook in a spreadsheet and save it.")
    # If "1 - very positive" has become a 7, then the 2 beside it needs a new number too.
    is_doubtful = entries["scale"].isin(entries["scale"][by_text(texts, is_renumbered, bool)])
    is_word = by_text(texts, lambda text: plain(text) not in meanings and not is_blank(text), bool)
    is_word &= is_doubtful | ~by_text(texts, is_number, bool)
    if not is_word.any():
        return
    labels = sorted(texts[is_word].unique())
    column = entries["column"][is_word].iloc[0]
    answers = []
    if len(labels) <= MAX_LABELS:
        mapping = dict.fromkeys(labels, ...)
        answers.append(options.answer("With each one's number, or None for no rating", answers=mapping))
        if entries["column"][is_word].isin(entries["column"][~is_word]).all() and not is_doubtful.any():
            missing = options.answer("If they stand for no rating", missing=labels)
            answers.insert(0 if all(map(NO_ANSWER.search, labels)) else 1, missing)
    if entries["column"].nunique() > 1:
        answers.append(options.answer("If the column holds no ratings", ignore=[column]))
    raise RatingsError(f"{reading.cell(entries, is_word)}, where a number of the scale belongs.", answers)


def _far_out(ratings: pd.Series) -> np.ndarray:
    """The distinct values that look like codes or typing errors, where the scale's ends are not known."""
    values = np.unique(ratings)
    many = len(ratings) >= MANY
    sizes = np.unique(abs(values))
    factor = np.where(sizes[:-1] > 10, 5, 1.5 if many else 3)
    for size in sizes[1:][sizes[1:] > np.maximum(10, factor * sizes[:-1])]:
        beyond = values[abs(values) >= size]
        if ratings.abs().median() < size or np.isin(abs(beyond), CODES).all() or size > 1000:
            return beyond
    if many and values[-1] == 9 and np.isin(values[:-1], range(8)).all():
        return values[-1:]
    negative = values[values < 0]
    small_codes = (1, 7, 8, 9) if 6 <= values[-1] <= 10 else (9,)
    return negative if np.isin(-negative, CODES + small_codes).all() else values[:0]


def _on_scale(entries: pd.DataFrame, scale: str, known: dict, reading: Reading) -> pd.Series:
    """One scale's values from low to high, checked against its `known` ends, or else against each other."""
    options = reading.options
    values = entries["value"]
    ends = known.get(scale, ())
    is_reversed = bool(ends) and ends[0] > ends[1]
    span = (math.floor(min([values.min(), *ends])), math.ceil(max([values.max(), *ends])))
    strays = values[~values.between(*sorted(ends))].unique() if ends else _far_out(values)
    if len(strays):
        wider = known | {scale: span[::-1] if is_reversed else span}
        answers = [options.answer("If it is a rating, with the scale's true ends", scale=wider)]
        if len(strays) <= MAX_LABELS:
            codes = [int(value) if value.is_integer() else value for value in sorted(strays.tolist())]
            answers.insert(0 if len(codes) < 3 else 1, options.answer("If it is a code", missing=codes))
        problem = f"outside the scale {tuple(ends)}" if ends else "far from the other ratings"
        cause = f"{reading.cell(entries, values.isin(strays))}, which is {problem}."
        raise RatingsError(f"{cause} Is that a typing error, or a code for a missing rating?", answers)
    for header in [] if ends else filter(_REVERSED.search, entries["column"].unique()):
        answers = [
            options.answer("If it does", scale={scale: span[::-1]}),
            options.answer("If not", scale={scale: span}),
        ]
        raise RatingsError(
            f"Does the column {header!r} run from high to low? Check the scale's ends:", answers
        )
    if is_reversed:
        reading.decide("scale", f"The {scale} ratings were reversed, so that higher numbers mean more.")
    return sum(ends) - values if is_reversed else values


def _first_button(entries: pd.DataFrame, reading: Reading) -> float:
    options = reading.options
    if options.first_button is None:
        lowest = min(options.ends(entries["scale"].iloc[0]) or [1])
        answers = [options.answer(f"If the first stands for {lowest:g}", first_button=lowest)]
        answers.append(options.answer("If for another number", first_button=...))
        cause = f"{reading.cell(entries)}, which is the position of a button. jsPsych counts those from 0."
        raise RatingsError(cause, answers)
    reading.decide("first_button", f"Response buttons were numbered from {options.first_button:g}.")
    return options.first_button


def _check_votes(votes: pd.DataFrame, scales: dict, reading: Reading) -> None:
    """Numbers under emotions' names are votes if they add up. Intensities would make a row of 1s equal one of 7s."""
    options = reading.options
    values = votes["value"].dropna()
    reading.refuse(
        votes, votes["value"] < 0, "votes cannot be negative. If it is a code, pass it in missing=."
    )
    totals = grouped(votes.fillna({"value": -np.inf}), "line", "item")["value"].sum()
    totals = totals[totals > 0]
    if (np.isclose(totals, 1, 0.06) | np.isclose(totals, 100, 0.06)).all():
        return
    is_grouped = by_text(votes["text"], _THOUSANDS.fullmatch, bool)
    are_whole = not (votes["value"][~is_grouped] % 1).any()
    reading.refuse(
        votes, is_grouped & are_whole, "is that thousands or a fraction? Write votes without separators."
    )
    headers = votes["column"].unique().tolist()
    say_so = all(
        SHARES.intersection(words(header)) or "%" in header or options.key(header) for header in headers
    )
    codes = [code for code in CODES if code in _far_out(values)]
    # A table of one row per picture holds means or counts, and means are not whole. Sliders run to 100.
    is_table = (votes["rater"] == "").all() and not votes.duplicated(["picture", "scale"]).any()
    are_counts = (
        are_whole and is_table and values.min() == 0 and not (codes or values.max() <= 100 < totals.max())
    )
    if (
        options.emotions
        or say_so
        or are_counts
        or (are_whole and (totals.nunique() == 1 or values.max() == 1))
    ):
        return
    own = dict(grouped(votes, "emotion")["column"].first())
    answers = [
        options.answer("If they are votes or shares, to be divided by their sum", emotions=headers),
        options.answer("If each emotion was rated on its own scale", columns=scales | own),
    ]
    if not are_whole or values.min() > 0 or (votes["rater"] != "").any():
        answers.reverse()
    if codes:
        answers.insert(0, options.answer("If they hold a code for a missing value", missing=codes))
    place = reading.place(totals.idxmin()[0], totals.idxmax()[0])
    raise RatingsError(
        f"{place}: the columns {headers} add up to {totals.min():g} and {totals.max():g}.", answers
    )


def _times(texts: pd.Series) -> np.ndarray:
    """In the file's unit. Beside 850, "2,400" has a separator of thousands. A time of 0 was not recorded."""
    others = [text for text in texts.unique() if is_number(text) and not _THOUSANDS.fullmatch(text)]
    is_grouped = all(map(str.isdecimal, others)) and 100 <= max(map(int, others), default=0) < 1000
    times = by_text(texts, lambda text: number(re.sub("[.,]", "", text) if is_grouped else text), float)
    return np.where(times > 0, times, np.nan)


def _stated(entries: pd.DataFrame, kind: str, meanings: Meanings, reading: Reading) -> np.ndarray:
    """The SDs or the Ns. An N of 99 is a count, even where 99 marks a missing rating."""
    stated = by_text(entries[kind], number, float)
    is_missing = by_text(
        entries[kind], lambda text: is_blank(text) or meanings.get(plain(text), 0) is None, bool
    )
    is_valid = stated >= 0
    if kind == "n":
        is_valid &= stated % 1 == 0
        is_missing &= ~is_valid
    problem = "that cannot be negative or have separators. If it is a code, pass it in missing=."
    reading.refuse(entries, ~is_valid & ~is_missing, problem, kind)
    return np.where(is_missing, np.nan, stated)


def with_values(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The entries with a ``value``, and with numbers for their ``sd``, ``n`` and ``response_time``.

    A missing rating is dropped, and a missing count of votes is NaN.
    """
    options = reading.options
    meanings = {plain(text): value for text, value in options.answers.items() if value is not ...}
    meanings |= dict.fromkeys(map(plain, options.missing))
    texts = entries["text"]
    is_label = entries["scale"] == LABEL
    is_vote = (entries["emotion"] != "") & ~is_label
    parts = by_text(
        entries["emotion"], lambda text: sum(map(is_emotion, re.split(r"[,;|/+&]| and ", text))), int
    )
    reading.refuse(entries, parts > 1, "that is several emotions. Give each a row or a column.")
    _check_words(entries[~is_label], meanings, reading)
    values = by_text(texts, lambda text: meanings.get(plain(text), number(text)), float)
    is_given = by_text(texts, lambda text: plain(text) in meanings, bool)
    values[is_label & ~is_given] = 1
    if not (values[is_vote] == 0).any():  # a file that writes no zeros leaves those cells empty
        values[is_vote & (texts == "")] = 0
    is_percent = texts.str.endswith("%")
    is_beside = entries["column"].isin(entries["column"][is_percent])
    reading.refuse(entries, is_beside & ~is_percent & (values > 1), "others in its column have a % sign.")
    if "position" in entries and (is_position := (entries["position"] != "") & ~is_given).any():
        values[is_position] += _first_button(entries[is_position], reading)
    given = {text: meanings[plain(text)] for text in sorted(texts[is_given].unique())}
    if codes := ", ".join(repr(text) for text, value in given.items() if value is None):
        reading.decide("missing", f"Answers of {codes} were treated as missing.")
    if pairs := ", ".join(f"{text!r} as {value:g}" for text, value in given.items() if value is not None):
        reading.decide("answers", f"Answers were scored as numbers: {pairs}.")
    entries = entries.assign(value=values)
    scales = reading.scales(entries)
    if is_vote.any():
        _check_votes(entries[is_vote], scales, reading)
    entries = reading.drop(entries, np.isnan(values) & ~is_vote, "marked as missing")

    if isinstance(options.scale, dict) and (unknown := options.scale.keys() - scales.keys()):
        raise RatingsError(f"scale= has {sorted(unknown)}, but the scales that were read are {list(scales)}.")
    known = {scale: options.ends(scale) for scale in scales if options.ends(scale)}
    for scale, rows in grouped(entries.loc[entries["emotion"] == ""], "scale"):
        entries.loc[rows.index, "value"] = _on_scale(rows, scale, known, reading)
    for kind in entries.columns.intersection(["sd", "n"]):
        entries[kind] = _stated(entries, kind, meanings, reading)
    if "response_time" in entries:
        entries["response_time"] = _times(entries["response_time"])
    return entries
