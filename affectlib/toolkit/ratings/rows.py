"""Which rows count: those that the user and the platform choose, if they are trials of one kind."""

import re

import numpy as np
import pandas as pd

from .platforms import matches
from .questions import FILE, REJECTED, UNRATED, UNREAD, RatingsError, Reading, Table, grouped
from .words import (
    SETS_APART,
    by_text,
    distinct,
    folded,
    is_blank,
    is_number,
    listed,
    names_scales,
    plain,
    role,
)

MAX_LEVELS = 12  # of a column whose cells a question lists
NOT_CHOSEN = "not chosen by where="
NOT_FINAL = "not a final answer"
# Reasons for leaving out that need no warning
EXPECTED = [NOT_CHOSEN, NOT_FINAL, UNREAD, UNRATED, "marked as missing", "a repeated rating"]


def _columns(header: str, tables: list[Table]) -> list[pd.Series]:
    return [table.cells[name] for table in tables for name in table.cells if folded(name) == folded(header)]


def chosen_lines(reading: Reading) -> np.ndarray:
    """For each line, whether ``where`` asks for it and the platform does not mark it. The user's word goes first."""
    options = reading.options
    tests = []
    for header, wanted in options.where.items():
        columns = _columns(header, reading.tables)
        levels = pd.concat(columns)
        levels = pd.Series(by_text(levels, plain), levels.index)
        present = {*levels.unique(), *[""] * (len(columns) < len(reading.tables))}
        # A value that no row has is a typing error, which would lose the rows that were meant.
        if absent := [level for level in listed(wanted) if plain(level) not in present]:
            shown = f", only {sorted(present)}" if len(present) <= MAX_LEVELS else ""
            raise RatingsError(f"where=: no row has {absent[0]!r} in the column {header!r}{shown}.")
        tests.append((levels.index[~levels.isin(map(plain, listed(wanted)))], NOT_CHOSEN))
        shown = " or ".join(repr(level) if level != "" else "an empty cell" for level in listed(wanted))
        reading.decide("where", f"Only rows with {shown} in the column {header!r} were used.")
    for table in reading.tables:
        for marks, reason in [(table.platform.rejected, REJECTED), (table.platform.not_answers, NOT_FINAL)]:
            for header in marks.keys() & table.labels.keys():
                if not options.settles(header):
                    tests.append((table.cells.index[matches(table.cells[header], marks[header])], reason))
    is_kept = np.ones(len(reading.places), bool)
    for lines, reason in tests:
        reading.leave_out(lines[is_kept[lines]], reason)
        is_kept[lines] = False
    return is_kept


def other_cells(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """What else is known of the entries' lines: the columns that are neither read nor settled, and `FILE`."""
    parts = []
    for table in reading.tables:
        headers = [*table.open_headers(reading.options), FILE]
        headers = [
            header for header in headers if not (header in table.uses or reading.options.settles(header))
        ]
        parts += [table.cells[headers]] if table.uses else []
    cells = pd.concat(parts)
    return cells[cells.index.isin(entries["line"])].fillna("")


def _is_apart(cells: pd.Series) -> np.ndarray:
    """The rows that a column marks as practice, a check or excluded: by a word, or by a flag under such a header."""
    header = str(cells.name)
    is_loop = header.endswith(".thisN")  # PsychoPy fills it for the current loop only
    if not (is_loop or SETS_APART.search(header)):
        marks = [
            text for text in distinct(cells, 10_000) if len(text.split()) < 4 and SETS_APART.search(text)
        ]
        return cells.isin(marks).to_numpy()
    no = () if is_loop else ("0", "false", "no")
    is_flagged = by_text(cells, lambda text: not is_blank(text) and plain(text) not in no, bool)
    may_flag_the_good = "attention" in header.casefold() or not SETS_APART.search(header)
    return ~is_flagged if may_flag_the_good and is_flagged.mean() > 0.5 else is_flagged


def check_apart(entries: pd.DataFrame, reading: Reading) -> None:
    """Practice, checks and excluded rows are averaged in only if the user says so."""
    options = reading.options
    others = reading.others[reading.others.index.isin(entries["line"])]
    found = {}
    for header, cells in others.items():
        is_apart = _is_apart(cells)
        if is_apart.any() and not is_apart.all():
            is_entry = entries["line"].isin(others.index[is_apart])
            is_shared = entries["picture"][is_entry].isin(entries["picture"][~is_entry]).any()
            if is_shared or SETS_APART.search(header) or not header.endswith(".thisN"):
                found[header] = (cells[is_apart], cells[~is_apart].unique().tolist())
    if found:
        header = min(found, key=lambda header: (header == FILE, len(found[header][1])))
        apart, kept = found[header]
        arguments: dict = {"ignore": apart.unique().tolist()} if header == FILE else {"where": {header: kept}}
        raise RatingsError(
            f"{reading.place(apart.index[0])} has {apart.iloc[0]!r} under {header!r}, unlike other rows with "
            "ratings. Are such rows practice, checks or excluded?",
            [
                options.answer("To leave them out", **arguments),
                options.answer("To keep them", ignore=list(found)),
            ],
        )


def check_kinds(entries: pd.DataFrame, reading: Reading) -> None:
    """A column such as "response" holds the answers to all questions. One scale's come from one kind of trial."""
    options = reading.options
    others = reading.others
    of_platform = [header for table in reading.tables for header in table.platform.kinds]
    entries = entries[
        by_text(entries["column"], lambda column: not role(column).name, bool) & (entries["emotion"] == "")
    ]
    for header in others if len(entries) else ():
        has_scales = header != FILE and names_scales(others[header])
        if not (
            header in of_platform
            or has_scales
            or role(header).kind == "scale"
            or re.match("(?i)task$", header)
        ):
            continue
        for (_, column), rows in grouped(entries, "scale", "column"):
            rows = rows.assign(kind=others.loc[rows["line"], header].to_numpy())
            variety = grouped(rows, "kind")["text"].unique().map(lambda texts: sum(map(is_number, texts)))
            if len(variety) < 2:
                continue
            levels = variety[variety >= min(2, variety.max())].nlargest(5).index
            answers = [options.answer(f"For {level!r}", where={header: level}) for level in levels]
            if header not in of_platform and "scale" not in options.columns:
                each = options.answer("If each is a scale", columns={"scale": header, "rating": column})
                answers.insert(0 if has_scales else len(answers), each)
            if grouped(rows, "file", "rater", "item")["kind"].nunique().max() == 1:
                answers.append(options.answer("If all ask the same question", ignore=[header]))
            cause = f"The answers in {column!r} come from several kinds of trial. The column {header!r} has"
            raise RatingsError(f"{cause} {variety.index[:MAX_LEVELS].tolist()}.", answers)
