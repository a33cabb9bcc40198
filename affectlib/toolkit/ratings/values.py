"""From the entries' text to numbers. Words are not numbers, and a number has to be on its scale."""

import re
from collections.abc import Mapping
from itertools import filterfalse

import numpy as np
import pandas as pd

from .platforms import counts_from_zero
from .questions import LABEL, RatingsError, Reading, group_sums, grouped, scales_of
from .words import (
    NO_ANSWER,
    SHARES,
    by_text,
    holds_numbers,
    is_blank,
    is_emotion,
    is_number,
    number,
    plain,
    role,
    series,
    whole,
    words,
)

MAX_LABELS = 40  # more words than these are free text
MAX_CODES = 5  # more numbers than these beyond a scale are not offered as codes
MANY = 30  # ratings, among which an unused point of the scale is worth a question
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}([.,]\d+)*")
_REVERSED = re.compile(r"(?i)revers|\b[01]\s*=\s*(very |most )?(pleasant|happy|positive|excited|aroused)")

Meanings = dict[str, float | None]  # by a cell's plain text, the user's number, or None for no rating


def _check_words(entries: pd.DataFrame, meanings: Meanings, reading: Reading) -> None:
    def is_renumbered(label: str) -> bool:
        own = re.match(r"-?\d+(?=\W+[^\W\d])", label)
        return own is not None and meanings.get(plain(label)) not in (None, int(own[0]))

    texts = entries["text"]
    # If "1 - very positive" has become a 7, then the 2 beside it needs a new number too.
    is_doubtful = entries["scale"].isin(entries["scale"][by_text(texts, is_renumbered, bool)])
    is_word = by_text(texts, lambda text: plain(text) not in meanings and not is_blank(text), bool)
    is_word &= is_doubtful | ~by_text(texts, is_number, bool)
    if not is_word.any():
        return
    labels = sorted(texts[is_word].unique())
    answers = []
    if all(map(NO_ANSWER.search, labels)) and not is_doubtful.any():
        answers.append(reading.answer("If they stand for no rating", missing=labels))
    if len(labels) <= MAX_LABELS:
        meaning = "With each one's number, or None for no rating"
        answers.append(reading.answer(meaning, answers=dict.fromkeys(labels, ...)))
    column = entries["column"][is_word].iloc[0]
    has_others = entries["column"].nunique() > 1 or reading.doubts
    if has_others and not holds_numbers(texts[entries["column"] == column]):
        position = 0 if reading.doubts else len(answers)
        answers.insert(position, reading.answer("If the column holds no ratings", ignore=[column]))
    raise RatingsError(f"{reading.cell(entries[is_word])}, where a number of the scale belongs.", answers)


def _far_out(ratings: pd.Series) -> np.ndarray:
    """The distinct values that are worth a question, where the scale's ends are not known: those beyond a gap."""
    values = np.sort(ratings.unique())
    sizes = np.unique(abs(values))
    beyond = sizes[1:][sizes[1:] > np.maximum(10, 3 * sizes[:-1])]
    if len(beyond) and not 1000 > abs(ratings).median() >= beyond[0]:
        return values[abs(values) >= beyond[0]]
    if values[0] in (-1, -8, -9) and values[-1] > 3 and values[1] >= 0:
        return values[:1]
    gaps = np.diff(values)
    is_detached = len(ratings) >= MANY and values[-1] < 20 and gaps[-1:].sum() > gaps[:-1].max(initial=1)
    return values[-1:] if is_detached else values[:0]


def _check_scale(entries: pd.DataFrame, scale: str, known: dict, reading: Reading) -> None:
    """One scale's values have to lie within its `known` ends, or else near each other."""
    values = entries["value"]
    ends = known.get(scale, ())
    to_fill_in = known | {scale: (..., ...)}  # the ratings need not reach the ends
    strays = values[~values.between(*sorted(ends))].unique() if ends else _far_out(values)
    if len(strays):
        answers = [reading.answer("If it is a rating, with the scale's true ends", scale=to_fill_in)]
        if len(strays) <= MAX_CODES:
            codes = list(map(whole, sorted(strays.tolist())))
            answers.insert(0 if len(codes) < 3 else 1, reading.answer("If it is a code", missing=codes))
        is_one_lower = ends and min(ends) == 1 and strays.tolist() == [0] and values.max() <= max(ends) - 1
        if is_one_lower and reading.options.first_button is None:
            shifted = reading.answer("If all answers were recorded from 0, a point too low", first_button=1)
            answers.insert(0, shifted)
        problem = f"outside the scale {tuple(ends)}" if ends else "far from the other ratings"
        cause = f"{reading.cell(entries[values.isin(strays)])}, which is {problem}."
        raise RatingsError(f"{cause} Is that a typing error, or a code for a missing rating?", answers)
    header = entries["column"].iloc[0]
    if not ends and _REVERSED.search(header):
        answer = reading.answer("With the scale's ends, first the one that means least", scale=to_fill_in)
        raise RatingsError(f"Does the column {header!r} run from high to low?", [answer])


def _first_buttons(entries: pd.DataFrame, reading: Reading) -> np.ndarray:
    """For each entry, the rating that a position of 0 stands for. One number serves only scales that start alike."""
    given = reading.options.first_button
    lowest = {scale: min(reading.options.ends(scale) or [1]) for scale in entries["scale"].unique()}
    start_alike = len(set(lowest.values())) == 1
    firsts = given if isinstance(given, Mapping) else dict.fromkeys(lowest, given if start_alike else None)
    is_open = by_text(entries["scale"], lambda scale: firsts.get(scale) is None, bool)
    if is_open.any():
        if start_alike and not isinstance(given, Mapping):
            first = min(lowest.values())
            offers: dict = {f"If the first stands for {first:g}": first, "If for another number": ...}
        else:
            offers = {"If each scale's first stands for its lowest rating": lowest}
            offers["If for other numbers"] = dict.fromkeys(lowest, ...)
        answers = [reading.answer(meaning, first_button=offer) for meaning, offer in offers.items()]
        cause = f"{reading.cell(entries[is_open])}, which is the position of a button. jsPsych counts those from 0."
        raise RatingsError(cause, answers)
    starts = [f"{firsts[scale]:g} for {scale}" for scale in lowest]
    numbering = series(starts) if isinstance(given, Mapping) else f"{given:g}"
    reading.decide("first_button", f"Response buttons were numbered from {numbering}.")
    return by_text(entries["scale"], firsts.get, float)


def _check_votes(votes: pd.DataFrame, scales: dict, reading: Reading) -> None:
    """Numbers under emotions' names are votes if they add up. Intensities would make a row of 1s equal one of 7s."""
    values = votes["value"].dropna()
    reading.refuse(
        votes[votes["value"] < 0], "votes cannot be negative. If it is a code, pass it in missing=."
    )
    ballots = votes[group_sums(votes, "line", "item") > 0]
    totals = grouped(ballots, "line", "item")["value"].sum()
    headers = votes["column"].unique().tolist()
    say_so = all(
        SHARES.intersection(words(header)) or "%" in header or header in reading.keys for header in headers
    )
    are_shares = (np.isclose(totals, 1, 0.06) | np.isclose(totals, 100, 0.06)).all()
    are_whole = not (values % 1).any()
    add_up = totals.nunique() == 1 or values.max() == 1
    for header in reading.free:
        if role(header).kind == "votes":  # as the column "n"
            stated = reading.cells[header][totals.index.get_level_values("line")]
            add_up |= (by_text(stated, number, float) == totals).all()
    if reading.emotions or say_so or are_shares or (are_whole and add_up):
        return
    own = dict(grouped(votes, "emotion")["column"].first())
    answers = [reading.answer("If each emotion was rated on its own scale", columns=scales | own)]
    as_votes = reading.answer("If they are votes or shares, to be divided by their sum", emotions=headers)
    may_be_counts = are_whole and values.min() == 0 and (votes["rater"] == "").all()
    answers.insert(0 if may_be_counts else 1, as_votes)
    place = reading.place(totals.idxmin()[0], totals.idxmax()[0])
    cause = f"{place}: the columns {headers} add up to {totals.min():g} and {totals.max():g}."
    raise RatingsError(f"{cause} A code for a missing value belongs in missing=.", answers)


def _amounts(entries: pd.DataFrame, name: str, reading: Reading) -> np.ndarray:
    """Times or counts, in which "2,400" may be 2400. It is 2.4 if other cells show that, as "0,85" or "1200" does."""
    texts = entries[name].unique().tolist()
    found = next(filter(None, map(_THOUSANDS.fullmatch, texts)), None)
    others = filter(is_number, filterfalse(_THOUSANDS.fullmatch, texts))
    mark = ""
    if found and not any(re.match(rf"\d{{4}}|\d*[{found[1]}]", text) for text in others):
        if reading.options.thousands is None:
            answers = [reading.answer("If it separates thousands", thousands=True)]
            answers.append(reading.answer("If it is a decimal mark", thousands=False))
            place = reading.place(entries["line"][entries[name] == found[0]].iloc[0])
            raise RatingsError(f"{place} has {found[0]!r}. Is that thousands, or a fraction?", answers)
        reading.options.applied.add("thousands")
        mark = found[1] if reading.options.thousands else ""
    return by_text(entries[name], lambda text: number(text.replace(mark, "")), float)


def _stated(entries: pd.DataFrame, kind: str, meanings: Meanings, reading: Reading) -> np.ndarray:
    """The SDs or the Ns. An N of 99 is a count, even where 99 marks a missing rating."""
    stated = _amounts(entries, kind, reading) if kind == "n" else by_text(entries[kind], number, float)
    is_missing = by_text(entries[kind], lambda text: is_blank(text) or plain(text) in meanings, bool)
    is_valid = (stated >= 0) & (stated % 1 == 0 if kind == "n" else ~is_missing)
    problem = f"its {kind.upper()} cannot be a word or be negative, nor an N a fraction. A code belongs in missing=."
    reading.refuse(entries[~is_valid & ~is_missing], problem)
    return np.where(is_valid, stated, np.nan)


def _numbers(entries: pd.DataFrame, meanings: Meanings, reading: Reading) -> np.ndarray:
    """What each entry's text stands for. A label is one vote."""
    texts = entries["text"]
    is_label = entries["scale"] == LABEL
    is_vote = (entries["emotion"] != "") & ~is_label
    parts = by_text(
        entries["emotion"], lambda text: sum(map(is_emotion, re.split(r"[,;|/+&]| and ", text))), int
    )
    reading.refuse(entries[parts > 1], "that is several emotions. Give each a row or a column.")
    _check_words(entries[~is_label], meanings, reading)
    values = by_text(texts, lambda text: meanings.get(plain(text), number(text)), float)
    is_given = by_text(texts, lambda text: plain(text) in meanings, bool)
    values[is_label & ~is_given] = 1
    values[is_vote & ~is_given] = _amounts(entries[is_vote & ~is_given], "text", reading)
    if not (values[is_vote] == 0).any():  # a file that writes no zeros leaves those cells empty
        values[is_vote & (texts == "")] = 0
    is_percent = texts.str.endswith("%")
    is_beside = entries["column"].isin(entries["column"][is_percent])
    reading.refuse(entries[is_beside & ~is_percent & (values > 1)], "others in its column have a % sign.")
    is_position = counts_from_zero(entries, reading.cells, reading.platform) & ~is_given
    if reading.options.first_button is not None and not is_position.any():
        is_position = ((entries["emotion"] == "") & ~is_given).to_numpy()
        if not (values[is_position] == 0).any():
            cause = f"{reading.file}: first_button= is for answers that count from 0, and nothing shows that these do."
            raise RatingsError(cause, [reading.answer("To read them as they stand", first_button=None)])
    if is_position.any():
        values[is_position] += _first_buttons(entries[is_position], reading)
    given = {text: meanings[plain(text)] for text in sorted(texts[is_given].unique())}
    if codes := ", ".join(repr(text) for text, value in given.items() if value is None):
        reading.decide("missing", f"Answers of {codes} were treated as missing.")
    if pairs := ", ".join(f"{text!r} as {value:g}" for text, value in given.items() if value is not None):
        reading.decide("answers", f"Answers were scored as numbers: {pairs}.")
    return values


def with_values(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The entries with a ``value``, and with numbers for their ``sd``, ``n`` and ``response_time``.

    A missing rating is dropped, and a missing count of votes is NaN.
    """
    options = reading.options
    codes: Meanings = dict.fromkeys(map(plain, options.missing))
    meanings = {plain(text): value for text, value in options.answers.items() if value is not ...} | codes
    texts = {plain(text) for name in entries.filter(["text", "sd", "n"]) for text in entries[name].unique()}
    for name in ("missing", "answers"):
        if not texts.isdisjoint(map(plain, getattr(options, name))):
            options.applied.add(name)
    entries = entries.assign(value=_numbers(entries, meanings, reading))
    scales = scales_of(entries)
    is_vote = (entries["emotion"] != "") & (entries["scale"] != LABEL)
    if is_vote.any():
        _check_votes(entries[is_vote], scales, reading)
    entries = reading.drop(entries, entries["value"].isna() & ~is_vote, "marked as missing")
    if isinstance(options.scale, dict) and (unknown := options.scale.keys() - scales.keys()):
        raise RatingsError(f"scale= has {sorted(unknown)}, but the scales that were read are {list(scales)}.")
    known = {scale: ends for scale in scales if (ends := options.ends(scale))}
    for scale, rows in grouped(entries[entries["emotion"] == ""], "scale"):
        _check_scale(rows, scale, known, reading)
        if scale in known and known[scale][0] > known[scale][1]:
            entries.loc[rows.index, "value"] = sum(known[scale]) - rows["value"]
            reading.decide("scale", f"The {scale} ratings were reversed, so that higher numbers mean more.")
    for kind in entries.columns.intersection(["sd", "n"]):
        entries[kind] = _stated(entries, kind, codes, reading)
    if "response_time" in entries:
        times = _amounts(entries, "response_time", reading)
        entries["response_time"] = np.where(times > 0, times, np.nan)  # a time of 0 was not recorded
    return entries
