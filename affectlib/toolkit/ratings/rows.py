"""Which rows count: those that the user and the platform choose, if they are trials of one kind."""

import re

import numpy as np
import pandas as pd

from .platforms import matches
from .questions import FILE, REJECTED, UNRATED, UNREAD, Options, RatingsError, Reading, Table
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
EXPECTED = (
    NOT_CHOSEN,
    NOT_FINAL,
    UNREAD,
    UNRATED,
    "marked as missing",
    "a repeated rating",
)  # and not warned of


def check_where(tables: list[Table], reading: Reading) -> None:
    """A value that no row has is a typing error, which would lose the rows that were meant."""
    for header, wanted in reading.options.where.items():
        columns = [
            table.cells[name] for table in tables for name in table.cells if folded(name) == folded(header)
        ]
        levels = list(dict.fromkeys(level for column in columns for level in column.unique()))
        present = set(map(_level, levels + [""] * (len(columns) < len(tables))))
        if absent := [value for value in listed(wanted) if _level(value) not in present]:
            shown = f", only {levels}" if len(levels) <= MAX_LEVELS else ""
            raise RatingsError(f"where=: no row has {absent[0]!r} in the column {header!r}{shown}.")
        chosen = " or ".join(map(repr, listed(wanted)))
        reading.decide("where", f"Only rows with {chosen} in the column {header!r} were used.")


def _level(cell: object) -> str:
    return "" if cell is None else plain(cell)


def chosen_lines(table: Table, reading: Reading) -> pd.Index:
    """The lines that ``where`` asks for and the platform does not mark. The user's word on a column goes first."""
    options = reading.options
    cells = table.cells
    platform = table.platform
    tests = []
    where = {folded(header): list(map(_level, listed(levels))) for header, levels in options.where.items()}
    for header in cells:
        if folded(header) in where:
            is_wanted = pd.Index(by_text(cells[header], _level)).isin(where[folded(header)])
            tests.append((~is_wanted, NOT_CHOSEN))
    for marks, reason in [(platform.rejected, REJECTED), (platform.not_answers, NOT_FINAL)]:
        headers = [header for header in marks if header in cells and not options.settles(header)]
        tests += [(matches(cells[header], marks[header]), reason) for header in headers]
    is_kept = np.ones(len(cells), bool)
    for is_out, reason in tests:
        reading.leave_out(cells.index[is_kept & is_out], reason)
        is_kept &= ~is_out
    return cells.index[is_kept]


def other_cells(tables: list[Table], entries: pd.DataFrame, options: Options) -> pd.DataFrame:
    """What else is known of the entries' lines: the columns that are neither read nor settled, and `FILE`."""
    parts = []
    for table in tables:
        headers = [header for header in table.open_headers(options) if header not in table.uses] + [FILE]
        headers = [header for header in headers if not options.settles(header)]
        parts.append(table.cells.loc[table.cells.index.isin(entries["line"]), headers])
    return pd.concat([part for part in parts if len(part)]).fillna("")


def _is_apart(cells: pd.Series) -> np.ndarray:
    """The rows that a column marks as practice, a check or excluded: by a word, or by a flag under such a header."""
    header = str(cells.name)
    is_loop = header.endswith(".thisN")  # PsychoPy fills it for the current loop only
    if not (is_loop or SETS_APART.search(header)):
        words = [
            text for text in distinct(cells, 10_000) if len(text.split()) < 4 and SETS_APART.search(text)
        ]
        return cells.isin(words).to_numpy()
    no = () if is_loop else ("0", "false", "no")
    is_flagged = by_text(cells, lambda text: not is_blank(text) and plain(text) not in no, bool)
    may_flag_the_good = "attention" in header.casefold() or not SETS_APART.search(header)
    return ~is_flagged if may_flag_the_good and is_flagged.mean() > 0.5 else is_flagged


def check_apart(entries: pd.DataFrame, others: pd.DataFrame, reading: Reading) -> None:
    """Practice, checks and excluded rows are averaged in only if the user says so."""
    options = reading.options
    found = {}
    for header, cells in others.items():
        is_apart = _is_apart(cells)
        if is_apart.any() and not is_apart.all():
            is_entry = entries["line"].isin(others.index[is_apart])
            is_shared = entries["picture"][is_entry].isin(entries["picture"][~is_entry]).any()
            if is_shared or SETS_APART.search(header) or not header.endswith(".thisN"):
                found[header] = (cells[is_apart], cells[~is_apart].unique().tolist())
    if not found:
        return
    header = min(found, key=lambda header: len(found[header][1]) + 0.5 * (header == FILE))
    apart, kept = found[header]
    leave = options.answer("To leave them out", where={header: kept})
    if header == FILE:
        leave = options.answer("To leave them out", ignore=apart.unique().tolist())
    raise RatingsError(
        f"{reading.place(apart.index[0])} has {apart.iloc[0]!r} under {header!r}, unlike other rows with ratings. "
        "Are such rows practice, checks or excluded?",
        [leave, options.answer("To keep them", ignore=list(found))],
    )


def check_kinds(entries: pd.DataFrame, others: pd.DataFrame, tables: list[Table], reading: Reading) -> None:
    """A column such as "response" holds the answers to all questions. One scale's come from one kind of trial."""
    options = reading.options
    of_platform = {header for table in tables for header in table.platform.kinds}
    general = [column for column in entries["column"].unique() if not role(column).name]
    entries = entries[entries["column"].isin(general) & (entries["emotion"] == "")]
    for header in others if len(entries) else ():
        names_kinds = role(header).kind == "scale" or re.fullmatch("(?i)task|screen", header)
        if not (header in of_platform or names_kinds or (header != FILE and names_scales(others[header]))):
            continue
        for (scale, column), rows in entries.groupby(["scale", "column"], observed=True):
            kinds = others.loc[rows["line"], header].to_numpy()
            variety = (
                rows["text"].groupby(kinds, sort=False).agg(lambda texts: sum(map(is_number, texts.unique())))
            )
            if len(variety) < 2:
                continue
            levels = (
                variety[variety >= min(2, variety.max())].sort_values(ascending=False, kind="stable").index
            )
            answers = [options.answer(f"For {level!r}", where={header: level}) for level in levels[:5]]
            if header not in of_platform and "scale" not in options.columns:
                each = options.answer("If each is a scale", columns={"scale": header, "rating": column})
                answers.insert(0 if names_scales(others[header]) else len(answers), each)
            keys = rows[["rater", "item"]]
            if len(keys.drop_duplicates()) == len(keys.assign(kind=kinds).drop_duplicates()):
                answers.append(options.answer("If all ask the same question", ignore=[header]))
            raise RatingsError(
                f"{reading.place(rows['line'].iloc[0])}: {scale} in the column {column!r} comes from several kinds "
                f"of trial. The column {header!r} has {variety.index[:MAX_LEVELS].tolist()}.",
                answers,
            )
