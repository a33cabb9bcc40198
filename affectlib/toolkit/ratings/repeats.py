"""Rows that share a picture are averaged. That needs them to be answers to one question, each of one rater."""

import re
from dataclasses import replace
from itertools import combinations

import pandas as pd

from .headers import SETS_APART, role
from .options import Options
from .roles import FILE, ROW_RATER, Roles, having
from .tables import Table
from .trials import Paired
from .values import cell_error, is_blank, numeric_share

MAX_LEVELS = 12  # of a column that sorts one rater's rows into kinds
MAX_LEVELS_WITHOUT_RATERS = 4  # more are likely to be raters
REMARK = re.compile(r"(?i)comment|note|date|time")
OCCASION = re.compile(
    r"(?i)(block|phase|session|time|time.?point|wave|condition)([\W_]*(n|nr|no|number|id))?"
)


def _check_listed_labels(table: Table, keys: list[str], roles: Roles, options: Options) -> None:
    """A row for each emotion is no vote for each."""
    (label,) = having(roles, "label")
    others = [
        header
        for header in having(roles, "unknown", "rating", "unused")
        if numeric_share(table.cells[header])
    ]
    if len(keys) > 1:
        others = [header for header in others if roles[header].kind != "unused"]
    if others and not table.cells.duplicated([*keys, label]).any():
        example = table.cells[[keys[0], label, others[0]]].iloc[0].tolist()
        raise options.question(
            f"{table.file}: a picture has a row for each of several emotions, as in {example}. What is {others[0]!r}?",
            {
                "If it counts votes": {"columns": {"votes": others[0]}},
                "If it rates that emotion": {"columns": {"scale": label, "rating": others[0]}},
                "If each row is one vote": {"ignore": others},
            },
        )


def _check_weights(table: Table, roles: Roles, options: Options) -> None:
    for header in having(roles, "unused", "doubtful"):
        if role(header).kind == "votes" and numeric_share(table.cells[header]):
            raise options.question(
                f"{table.file}: pictures repeat, and the column {header!r} has numbers such as "
                f"{table.cells[header].iloc[0]!r}. If a row stands for that many raters, "
                "give a row per rater or per picture.",
                {"If each row is one rater's": {"ignore": [header]}},
            )


def _check_norms(table: Table, picture: str, roles: Roles, options: Options) -> None:
    """An experiment's list of pictures often carries their published valence into every row."""
    for answer in having(roles, "rating"):
        for header in having(roles, "values"):
            is_constant = table.cells.groupby(picture)[header].nunique().max() == 1
            if is_constant and not options.key_of(header) and numeric_share(table.cells[answer]):
                raise options.question(
                    f"{table.file}: {header!r} is the same in all rows of a picture, unlike a rater's answer.",
                    {
                        f"If the answers are in {answer!r}": {
                            "columns": {roles[header].name: answer},
                            "ignore": [header],
                        },
                        "If not": {"ignore": [answer]},
                    },
                )


def _check_raters_of_files(table: Table, keys: list[str], options: Options) -> None:
    """A program that starts each session with the same name gives all participants that name."""
    if "rater" in options.columns or table.places["file"].nunique() == 1:
        return
    visits = table.places.dropna(subset="rater").drop_duplicates(["file", "rater", "picture"])
    again = visits[visits.duplicated(["rater", "picture"])]
    for second in again[:1].itertuples():
        first = visits[(visits["rater"] == second.rater) & (visits["picture"] == second.picture)].iloc[0]
        raise options.question(
            f"{first.file} and {second.file} both have the rater {second.rater!r} rate {second.item!r}.",
            {
                "If they are different people": {"columns": {"rater": FILE}},
                "If it is one person, whose ratings are averaged": {"columns": {"rater": keys[1]}},
            },
        )


def _sorts_rows(rows: pd.DataFrame, header: str, keys: list[str], is_generic: bool) -> bool:
    """Whether a column says that rows which would be averaged are of different kinds."""
    if rows[header][:1000].nunique() > MAX_LEVELS:
        return False
    levels = rows[header].nunique()
    if not 1 < levels <= MAX_LEVELS:
        return False
    if is_generic and re.search(r"(?i)question|scale|dimension|measure|variable|attribute|task", header):
        return True
    is_repeat = rows.duplicated(keys)
    if not is_repeat.any() or rows.duplicated([*keys, header]).sum() > is_repeat.sum() / 2:
        return False
    is_text = not numeric_share(rows[header])
    if len(keys) > 1:
        return is_text or bool(OCCASION.fullmatch(header)) or (is_generic and role(header).kind == "unknown")
    is_crossed = len(rows) == levels * rows[keys[0]].nunique()
    return is_text and is_crossed and levels <= MAX_LEVELS_WITHOUT_RATERS


def _is_set_apart(cells: pd.Series) -> pd.Series:
    """The rows that a column marks as practice, a check or excluded: by a word, or by a flag under such a header."""
    levels = cells.dropna().unique()
    if not SETS_APART.search(str(cells.name)):
        return cells.isin(list(filter(SETS_APART.search, levels[:MAX_LEVELS])))
    is_flagged = cells == max(levels) if len(levels) == 2 else ~is_blank(cells)
    return is_flagged if is_flagged.mean() <= 0.5 else ~is_flagged  # "passed" and "failed" flag opposite rows


def _check_set_apart(table: Table, rows: pd.DataFrame, picture: str, roles: Roles, options: Options) -> None:
    others = {}
    for header in having(roles, "unused", "unknown", "doubtful"):
        could_mark = SETS_APART.search(header) or rows[header][:1000].nunique() <= MAX_LEVELS
        if not could_mark or options.selects_by(header) or REMARK.search(header):
            continue
        is_apart = _is_set_apart(rows[header])
        if is_apart.any() and rows.loc[is_apart, picture].isin(rows.loc[~is_apart, picture]).any():
            others[header] = rows.loc[~is_apart, header].unique().tolist()
    if others:
        header = min(others, key=lambda header: len(others[header]))
        cause = cell_error(rows[header], table.places, _is_set_apart(rows[header]))
        raise options.question(
            f"{cause}, unlike other rows of the same picture. Are such rows practice, checks or excluded?",
            {
                "To leave them out": {"where": {header: others[header]}},
                "To average them in": {"ignore": list(others)},
            },
        )


def _check_kinds(table: Table, rated: str, keys: list[str], roles: Roles, options: Options) -> None:
    rows = table.cells[~is_blank(table.cells[rated])]
    is_generic = roles[rated].kind == "values" and role(rated).kind != "values" and not table.scale_column
    for header in having(roles, "unused", "unknown"):
        is_remark = REMARK.search(header) and not OCCASION.fullmatch(header)
        if is_remark or options.selects_by(header) or not _sorts_rows(rows, header, keys, is_generic):
            continue
        levels = rows[header].value_counts().index.tolist()
        answers = {f"To use only the rows with {level!r}": {"where": {header: level}} for level in levels[:4]}
        if is_generic:
            answers["If those are scales"] = {"columns": {"scale": header, "rating": rated}}
        if len(keys) == 1:
            answers["If those are raters"] = {"columns": {"rater": header}}
        raise options.question(
            f"{table.file}: one picture's {rated!r} comes in several kinds: the column {header!r} has {levels}.",
            {**answers, "To average them": {"ignore": [header]}},
        )
    _check_set_apart(table, rows, keys[0], roles, options)


def check_repeats(table: Table, roles: Roles, options: Options) -> None:
    keys = having(roles, "picture") + having(roles, "rater")
    if len(keys) == 1 and table.places["file"].nunique() > 1:  # each file may be one rater's
        table = replace(table, cells=table.cells.assign(**{FILE: table.places["file"]}))
        keys.append(FILE)
    if options.average_repeats or not table.cells.duplicated(keys[0]).any():
        return
    is_counted = having(roles, "votes") and having(roles, "label")
    if having(roles, "label") and not is_counted and table.cells.duplicated(keys, keep=False).mean() > 0.5:
        _check_listed_labels(table, keys, roles, options)
    if len(keys) == 1 and not table.scale_column and having(roles, "values"):
        _check_weights(table, roles, options)
    if len(keys) > 1 and keys[1] != ROW_RATER:
        _check_raters_of_files(table, keys, options)
    _check_norms(table, keys[0], roles, options)
    for header in having(roles, "values") or having(roles, "emotion", "label")[:1]:
        _check_kinds(table, header, keys + having(roles, "label") if is_counted else keys, roles, options)


def check_files(parts: list[Paired], options: Options) -> None:
    """Among raters' files there may lie a list of the stimuli with published norms, or a table of results."""
    if FILE in options.headers():
        return
    for first, second in combinations(parts, 2):
        if having(first.roles, "rater") and having(second.roles, "rater"):
            continue
        rated = {first.roles[header] for header in having(first.roles, "values", "emotion", "label")}
        if rated.isdisjoint(second.roles.values()):
            continue
        shared = first.table.places[first.table.places["picture"].isin(second.table.places["picture"])]
        if len(shared):
            raise options.question(
                f"{first.table.file} and {second.table.file} both rate {shared['item'].iloc[0]!r}, but have different "
                "columns. If one is not a rater's file, leave it out of the list of files.",
                {"If each file is one rater's": {"columns": {"rater": FILE}}},
            )
