"""From the entries' text to numbers. Words are not numbers, and a number has to be on its scale."""

import math
import re

import numpy as np
import pandas as pd

from .questions import LABEL, RatingsError, Reading
from .words import NO_ANSWER, SHARES, by_text, is_blank, is_emotion, is_number, number, plain, words

MAX_LABELS = 40  # more words than these are free text
CODES = (66, 77, 88, 97, 98, 99, 666, 777, 888, 997, 998, 999, 9998, 9999)  # that stand for a missing rating
MANY = 30  # ratings, among which a small gap means something
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")
_REVERSED = re.compile(r"(?i)revers|\b[01]\s*=\s*(very |most )?(pleasant|happy|positive|excited|aroused)")


def _is_renumbered(label: str, value: float | None) -> bool:
    own = re.match(r"-?\d+(?=\W+[^\W\d])", label)
    return own is not None and value not in (None, int(own[0]))


def _check_words(entries: pd.DataFrame, meanings: dict[str, float | None], reading: Reading) -> None:
    options = reading.options
    labels = [text for text in entries["text"].unique() if plain(text) not in meanings and not is_blank(text)]
    # If "1 - very positive" has become a 7, then the 2 beside it needs a new number too.
    renumbered = [
        text for text in entries["text"].unique() if _is_renumbered(text, meanings.get(plain(text)))
    ]
    scales = entries["scale"][entries["text"].isin(renumbered)]
    doubtful = set(entries["text"][entries["scale"].isin(scales)].unique())
    labels = [text for text in labels if not is_number(text) or text in doubtful]
    if not labels:
        return
    is_word = entries["text"].isin(labels)
    formulas = [label for label in labels if label.startswith("=")]
    reading.refuse(entries, entries["text"].isin(formulas), "open the workbook in a spreadsheet and save it.")
    column = entries["column"][is_word].iloc[0]
    in_column = entries["column"] == column
    answers = []
    if len(labels) <= MAX_LABELS:
        mapping = dict.fromkeys(sorted(labels), ...)
        answers.append(options.answer("With each one's number, or None for no rating", answers=mapping))
        if (in_column & ~is_word).any() and not doubtful:
            its_labels = sorted(entries["text"][in_column & is_word].unique())
            missing = options.answer("If they stand for no rating", missing=its_labels)
            answers.insert(0 if all(map(NO_ANSWER.search, its_labels)) else 1, missing)
    if entries["column"].nunique() > 1:
        answers.append(options.answer("If the column holds no ratings", ignore=[column]))
    raise RatingsError(f"{reading.cell(entries, is_word)}, where a number of the scale belongs.", answers)


def _far_out(ratings: np.ndarray) -> np.ndarray:
    """The distinct values that look like codes or typing errors, where the scale's ends are not known."""
    values = np.unique(ratings)
    many = len(ratings) >= MANY
    sizes = np.unique(np.abs(values))
    factor = np.where(sizes[:-1] > 10, 5, 1.5 if many else 3)
    for size in sizes[1:][(sizes[1:] > 10) & (sizes[1:] > factor * sizes[:-1])]:
        beyond = values[np.abs(values) >= size]
        if np.mean(np.abs(ratings) >= size) <= 0.5 or np.isin(np.abs(beyond), CODES).all() or size > 1000:
            return beyond
    negative = values[values < 0]
    small_codes = (1, 7, 8, 9) if 6 <= values[-1] <= 10 else (9,)
    if len(negative) < len(values) and np.isin(-negative, CODES + small_codes).all() and len(negative):
        return negative
    is_nine_apart = many and values[-1] == 9 and values[:-1].max(initial=0) <= 7 and not np.any(values % 1)
    return values[-1:] if is_nine_apart else values[:0]


def _on_scale(entries: pd.DataFrame, scale: str, scales: list[str], reading: Reading) -> pd.Series:
    """One scale's values from low to high, checked against its ends, or else against each other."""
    options = reading.options
    values = entries["value"]
    ends = options.ends(scale)
    low = math.floor(min([values.min(), *(ends or ())]))
    high = max(math.ceil(max([values.max(), *(ends or ())])), low + 1)
    known = {name: options.ends(name) for name in scales if options.ends(name)}
    is_reversed = ends is not None and ends[0] > ends[1]
    strays = values[~values.between(*sorted(ends))].unique() if ends else _far_out(values.to_numpy())
    if len(strays):
        codes = [int(value) if value.is_integer() else value for value in sorted(strays.tolist())]
        span = (high, low) if is_reversed else (low, high)
        answers = [
            options.answer("If it is a rating, with the scale's true ends", scale=known | {scale: span})
        ]
        if len(codes) <= MAX_LABELS:
            answers.insert(0 if len(codes) < 3 else 1, options.answer("If it is a code", missing=codes))
        problem = f"outside the scale {tuple(ends)}" if ends else "far from the other ratings"
        raise RatingsError(
            f"{reading.cell(entries, values.isin(strays))}, which is {problem}. "
            "Is that a typing error, or a code for a missing rating?",
            answers,
        )
    for header in [] if ends else filter(_REVERSED.search, entries["column"].unique()):
        answers = [options.answer("If it does", scale={scale: (high, low)})]
        answers.append(options.answer("If not", scale={scale: (low, high)}))
        raise RatingsError(
            f"Does the column {header!r} run from high to low? Check the scale's ends:", answers
        )
    if not is_reversed:
        return values
    reading.decide("scale", f"The {scale} ratings were reversed, so that higher numbers mean more.")
    return sum(ends or ()) - values


def _from_positions(entries: pd.DataFrame, is_position: np.ndarray, reading: Reading) -> pd.Series:
    options = reading.options
    if options.first_button is None:
        lowest = min(options.ends(entries["scale"][is_position].iloc[0]) or [1])
        answers = [options.answer(f"If the first stands for {lowest:g}", first_button=lowest)]
        answers.append(options.answer("If for another number", first_button=...))
        cause = reading.cell(entries, is_position)
        raise RatingsError(
            f"{cause}, which is the position of a button. jsPsych counts those from 0.", answers
        )
    reading.decide("first_button", f"Response buttons were numbered from {options.first_button:g}.")
    return entries["value"] + options.first_button * is_position


def _times(texts: pd.Series) -> np.ndarray:
    """In the file's unit. Beside 850, "2,400" has a separator of thousands. A time of 0 was not recorded."""
    given = [text for text in texts.unique() if is_number(text)]
    others = [text for text in given if not _THOUSANDS.fullmatch(text)]
    is_grouped = all(map(str.isdecimal, others)) and 100 <= max(map(int, others), default=0) < 1000
    times = by_text(texts, lambda text: number(re.sub("[.,]", "", text) if is_grouped else text), float)
    return np.where(times > 0, times, np.nan)


def _check_votes(votes: pd.DataFrame, entries: pd.DataFrame, reading: Reading) -> None:
    """Numbers under emotions' names are votes if they add up. Intensities would make a row of 1s equal one of 7s."""
    options = reading.options
    reading.refuse(
        votes, votes["value"] < 0, "votes cannot be negative. If it is a code, pass it in missing=."
    )
    totals = (
        votes.assign(value=votes["value"].fillna(-np.inf))
        .groupby(["line", "item"], observed=True)["value"]
        .sum()
    )
    totals = totals[totals > 0]
    are_whole = not (votes["value"] % 1).any()
    are_shares = (np.isclose(totals, 1, 0.06) | np.isclose(totals, 100, 0.06)).all()
    if are_shares or (are_whole and (totals.nunique() == 1 or votes["value"].max() == 1)):
        return
    is_grouped = by_text(votes["text"], _THOUSANDS.fullmatch, bool)
    if not (votes["value"][~is_grouped] % 1).any():
        reading.refuse(votes, is_grouped, "is that thousands or a fraction? Write votes without separators.")
    headers = votes["column"].unique().tolist()
    say_so = all(
        SHARES.intersection(words(header)) or "%" in header or options.key(header) for header in headers
    )
    if options.emotions is not None or say_so:
        return
    rated = entries[entries["scale"] != LABEL].drop_duplicates("column")
    scales = {row.emotion or row.scale: row.column for row in rated.itertuples()}
    answers = [
        options.answer("If they are votes or shares, to be divided by their sum", emotions=headers),
        options.answer("If each emotion was rated on its own scale", columns=scales),
    ]
    if not are_whole or votes["value"].min() > 0 or (votes["rater"] != "").any():
        answers.reverse()
    if codes := [code for code in _far_out(votes["value"].dropna().to_numpy()).tolist() if code in CODES]:
        answers = [options.answer("If they hold a code for a missing value", missing=codes), *answers]
    place = reading.place(totals.idxmin()[0], totals.idxmax()[0])
    raise RatingsError(
        f"{place}: the columns {headers} add up to {totals.min():g} and {totals.max():g}.", answers
    )


def with_values(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The entries with a ``value``, and with numbers for their ``sd``, ``n`` and ``response_time``.

    A missing rating is dropped, and a missing count of votes is NaN.
    """
    options = reading.options
    meanings = {plain(text): value for text, value in options.answers.items() if value is not ...}
    meanings |= {plain(code): None for code in options.missing}
    codes = {number(text) for text, value in meanings.items() if value is None} - {None}

    def value_of(text: str) -> float | None:
        value = meanings.get(plain(text), number(text))
        return None if value in codes and plain(text) not in meanings else value

    is_label = entries["scale"] == LABEL
    several = by_text(
        entries["emotion"], lambda text: sum(map(is_emotion, re.split(r"[,;|/+&]| and ", text))) > 1, bool
    )
    reading.refuse(entries, several, "that is several emotions. Give each a row or a column.")
    _check_words(entries[~is_label], meanings, reading)
    values = by_text(entries["text"], value_of, float)
    is_coded = by_text(
        entries["text"], lambda text: meanings.get(plain(text), 0) is None or number(text) in codes, bool
    )
    values[is_label] = np.where(is_coded[is_label], np.nan, 1)
    is_vote = (entries["emotion"] != "") & ~is_label
    if not (values[is_vote] == 0).any():  # a file that writes no zeros leaves those cells empty
        values[is_vote & (entries["text"] == "")] = 0
    entries = entries.assign(value=values)
    if is_coded.any():
        shown = ", ".join(map(repr, entries["text"][is_coded].unique()))
        reading.decide("missing", f"Answers of {shown} were treated as missing ({is_coded.sum():,} in all).")
    if mapped := {
        text: value_of(text) for text in entries["text"][~is_coded].unique() if plain(text) in meanings
    }:
        pairs = ", ".join(f"{text!r} as {mapped[text]:g}" for text in sorted(mapped))
        reading.decide("answers", f"Answers were scored as numbers: {pairs}.")
    entries = reading.drop(entries, np.isnan(values) & ~is_vote, "marked as missing")

    is_percent = by_text(entries["text"], lambda text: text.endswith("%"), bool)
    is_beside = entries["column"].isin(entries["column"][is_percent])
    reading.refuse(
        entries, is_beside & ~is_percent & (entries["value"] > 1), "others in its column have a % sign."
    )
    if "position" in entries:
        is_position = (entries["position"] == "yes") & ~entries["text"].isin(mapped)
        if is_position.any():
            entries["value"] = _from_positions(entries, is_position.to_numpy(), reading)
    if is_vote.any():
        _check_votes(entries[(entries["emotion"] != "") & (entries["scale"] != LABEL)], entries, reading)
    scales = entries["scale"][entries["emotion"] == ""].unique().tolist()
    if (
        unknown := [name for name in options.scale if name not in scales]
        if isinstance(options.scale, dict)
        else []
    ):
        raise RatingsError(f"scale= has {unknown}, but the scales that were read are {scales}.")
    for scale in scales:
        is_scale = entries["scale"] == scale
        entries.loc[is_scale, "value"] = _on_scale(entries[is_scale], scale, scales, reading)

    for kind in entries.columns.intersection(["sd", "n"]):
        stated = by_text(entries[kind], number, float)
        # An N of 99 is a count, even where 99 marks a missing rating.
        is_missing = by_text(
            entries[kind], lambda text: is_blank(text) or meanings.get(plain(text), 0) is None, bool
        )
        is_missing &= ~((stated > 0) & (kind == "n"))
        is_valid = (stated >= 0) & ((stated % 1 == 0) | (kind == "sd"))
        problem = "that cannot be. Write it without separators or, if it is a code, pass it in missing=."
        reading.refuse(entries, ~is_valid & ~is_missing, problem, kind)
        entries[kind] = np.where(is_missing, np.nan, stated)
    if "response_time" in entries:
        entries["response_time"] = _times(entries["response_time"])
    return entries
