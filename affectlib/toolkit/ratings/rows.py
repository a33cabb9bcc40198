"""Which rows count: those that the user and the platform choose, if they are trials of one kind."""

import re

import numpy as np
import pandas as pd

from .platforms import matches
from .questions import FILE, RatingsError, Reading, grouped
from .sheets import UNREAD
from .words import SETS_APART, by_text, distinct, is_blank, is_number, mentioned_scale, plain, role

MAX_LEVELS = 12  # of a column whose cells a question lists
NO = ("0", "false", "no")
NOT_CHOSEN = "not chosen by where="
NOT_FINAL = "not a final answer"
REJECTED = "marked as a preview, a test, spam or rejected"
UNRATED = "no rating in this row"
TEXT_FILE = "a .txt file, which is read only if it is named"
AVERAGED = "averaged with an earlier rating"
# Reasons for leaving out that need no warning
EXPECTED = [NOT_CHOSEN, NOT_FINAL, UNREAD, UNRATED, AVERAGED, "marked as missing", "a repeated rating"]


def chosen_lines(reading: Reading) -> np.ndarray:
    """For each line, whether ``where`` asks for it and the platform does not mark it. The user's word goes first."""
    cells = reading.cells
    platform = reading.platform
    tests = []
    for header, wanted in reading.where.items():
        levels = pd.Series(by_text(cells[header], plain))
        present = sorted(levels.unique())
        # A value that no row has is a typing error, which would lose the rows that were meant.
        if absent := [level for level in wanted if plain(level) not in present]:
            shown = f", only {present}" if len(present) <= MAX_LEVELS else ""
            raise RatingsError(f"where=: no row has {absent[0]!r} in the column {header!r}{shown}.")
        tests.append((~levels.isin(map(plain, wanted)), NOT_CHOSEN))
        shown = " or ".join(repr(level) if level != "" else "an empty cell" for level in wanted)
        reading.decide("where", f"Only rows with {shown} in the column {header!r} were used.")
    for marks, reason in [(platform.rejected, REJECTED), (platform.not_answers, NOT_FINAL)]:
        for header, pattern in marks.items():
            if header in cells and not reading.settles(header):
                tests.append((matches(cells[header], pattern), reason))
    is_kept = np.ones(len(cells), bool)
    rejected = 0
    for is_out, reason in tests:
        lines = cells.index[is_kept & is_out]
        reading.leave_out(lines, reason)
        is_kept[lines] = False
        rejected += len(lines) * (reason == REJECTED)
    if rejected:
        reading.decide(
            "platform", f"Rows that {platform.name} had {REJECTED} were left out ({rejected:,} in all)."
        )
    if not is_kept.any():
        raise RatingsError(f"{reading.file}: all rows are left out, as {reason}.")
    return is_kept


def _is_apart(header: str, cells: pd.Series) -> np.ndarray:
    """The rows that a column marks as practice, a check or excluded: by a word, or by a flag under such a header."""
    is_loop = header.endswith(".thisN")  # PsychoPy fills it for the current loop only
    if not (is_loop or SETS_APART.search(header)):
        marks = [
            text for text in distinct(cells, 10_000) if len(text.split()) < 4 and SETS_APART.search(text)
        ]
        return cells.isin(marks).to_numpy()
    if not is_loop and cells.nunique() == 2 == len(distinct(cells)) and not cells.map(plain).isin(NO).any():
        return (cells != cells.mode()[0]).to_numpy()  # as "failed" beside "passed"
    no = () if is_loop else NO
    is_flagged = by_text(cells, lambda text: not is_blank(text) and plain(text) not in no, bool)
    may_flag_the_good = re.search("(?i)attention|include", header) or not SETS_APART.search(header)
    return ~is_flagged if may_flag_the_good and is_flagged.mean() > 0.5 else is_flagged


def check_apart(entries: pd.DataFrame, others: pd.DataFrame, reading: Reading) -> None:
    """Practice, checks and excluded rows are averaged in only if the user says so."""
    marks = pd.DataFrame({header: _is_apart(header, others[header]) for header in others}, others.index)
    marks = marks.loc[:, marks.any()]
    shares = marks.groupby(entries["scale"], observed=True).mean()
    headers = marks.columns[(shares % 1 > 0).any()].tolist()  # some of a scale's rows, and not all
    if not headers:
        return
    header = min(headers, key=lambda header: (header == FILE, others[header][~marks[header]].nunique()))
    apart = others[header][marks[header]]
    kept = others[header][~marks[header]].unique().tolist()
    arguments: dict = {"ignore": apart.unique().tolist()} if header == FILE else {"where": {header: kept}}
    answers = [
        reading.answer("To leave them out", **arguments),
        reading.answer("To keep them", ignore=headers),
    ]
    cause = f"{reading.place(entries['line'][apart.index[0]])} has {apart.iloc[0]!r} under {header!r}"
    raise RatingsError(
        f"{cause}, unlike other rows with ratings. Is it practice, a check or excluded?", answers
    )


def check_kinds(entries: pd.DataFrame, others: pd.DataFrame, reading: Reading) -> None:
    """A column such as "response" holds the answers to all questions. One scale's come from one kind of trial."""
    is_open = by_text(entries["column"], lambda column: not role(column).name, bool)
    is_open &= entries["emotion"] == ""
    for (_, column), rows in grouped(entries[is_open], "scale", "column"):
        if FILE in others and len(set(map(mentioned_scale, rows["file"].unique())) - {""}) > 1:
            answers = [reading.answer("If they name the scales", columns={"scale": FILE, "rating": column})]
            answers.append(reading.answer("If all ask the same question", ignore=[FILE]))
            cause = (
                f"The answers in {column!r} come from files or sheets whose names mention different scales"
            )
            raise RatingsError(f"{cause}: {distinct(rows['file'], 4)}.", answers)
        for header in others.columns.drop(FILE, errors="ignore"):
            kinds = others[header][rows.index]
            has_scales = any(role(kind).kind == "values" for kind in distinct(kinds, 50))
            is_kind = has_scales or header in reading.platform.kinds or role(header).kind == "scale"
            if header.casefold() == "condition":  # which may also sort the pictures
                is_kind |= kinds.groupby(rows["picture"], observed=True).nunique().max() > 1
            if not (is_kind or header.casefold() == "task") or kinds.nunique() < 2:
                continue
            variety = rows["text"].groupby(kinds).unique().map(lambda texts: sum(map(is_number, texts)))
            levels = variety[variety > 0].nlargest(5).index
            answers = [reading.answer(f"For {level!r}", where={header: level}) for level in levels]
            if header not in reading.platform.kinds and "scale" not in reading.options.columns:
                each = reading.answer("If each is a scale", columns={"scale": header, "rating": column})
                answers.insert(0 if has_scales else len(answers), each)
            if not rows.duplicated(["file", "rater", "picture"]).any():
                answers.append(reading.answer("If all ask the same question", ignore=[header]))
            cause = f"The answers in {column!r} come from several kinds of trial. The column {header!r} has"
            raise RatingsError(f"{cause} {variety.index[:MAX_LEVELS].tolist()}.", answers)
