"""What each column holds, and from there to entries: a row for each cell with an answer.

An entry has its ``line``, the picture's name as ``item``, its ``rater`` ("" for none), ``scale``, ``column`` and
``text``. Votes have an ``emotion``. Where the table has them, ``sd``, ``n`` and ``response_time`` come along as text.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .platforms import counts_from_zero
from .questions import FILE, ITEM, LABEL, ROW, VOTES, NothingRated, Options, RatingsError, Reading, Table
from .words import (
    SETS_APART,
    Role,
    by_text,
    categorical,
    distinct,
    emotion_name,
    folded,
    holds_numbers,
    is_blank,
    is_emotion,
    is_number,
    mentioned_scale,
    names_scales,
    number,
    role,
    says_answer,
    statistic,
    subject,
)

Roles = dict[str, Role]
OTHER = Role("other")


def _having(roles: Roles, *kinds: str) -> list[str]:
    return [header for header, its_role in roles.items() if its_role.kind in kinds]


def _named_role(header: str, table: Table, options: Options) -> Role:
    """What the user calls a column, else its header, else its question."""
    label = table.labels.get(header, header)
    key = options.key(header) or options.key(label)
    guess = role(header) if role(header).kind != "unknown" else role(label)
    if options.ignores(header) or header in (FILE, ITEM) or header in table.uses:
        return OTHER
    if key in options.scales:
        return Role("values", key)
    if key:
        return Role("label" if key == "emotion" else key)
    if folded(header) in map(folded, options.emotions or ()):
        return Role("emotion", guess.name if guess.kind == "emotion" else emotion_name(header))
    if table.platform.is_bookkeeping(header) or (
        options.sorts_by(header) and guess.kind in ("label", "unknown")
    ):
        return OTHER
    if header.endswith("_n") and header.removesuffix("_n") in table.labels:
        return OTHER
    if f"{header}_low" in table.labels and f"{header}_high" in table.labels:  # as in our own norms and scores
        if f"{header}_n" in table.labels or f"{header}_reasons" in table.labels:
            return Role("values", header)
        if "votes" in table.labels:
            return Role("emotion", emotion_name(header))
    if guess.kind == "unknown" and isinstance(options.scale, dict) and subject(header) in options.scale:
        return Role("values", subject(header))
    is_overruled = options.emotions is not None or guess.name in options.scales
    return OTHER if guess.kind == "emotion" and is_overruled else guess


def _roles(cells: pd.DataFrame, table: Table, options: Options) -> Roles:
    """The role of each column. A name that the cells contradict counts for nothing."""
    roles = {header: _named_role(header, table, options) for header in cells}
    given = [header for header in roles if options.key(header) or options.key(table.labels.get(header, ""))]
    taken = {roles[header] for header in given}
    numeric = {header: roles[header] for header in _having(roles, "values") if holds_numbers(cells[header])}
    for header in _having(roles, "values", "emotion", "label", "rating", "votes", "scale", "response_time"):
        kind, name = roles[header]
        if header in given:
            continue
        texts = distinct(cells[header])
        if kind == "label":
            is_real = "emotion" in header.casefold() or any(map(is_emotion, texts))
        elif kind == "values":  # beside numbers, "neg" and "pos" say how the pictures were chosen
            is_real = header in numeric or roles[header] not in numeric.values()
        else:
            is_real = folded(header) != "content" or holds_numbers(cells[header])
        if not is_real or not (texts or kind == "emotion"):
            roles[header] = OTHER
        elif roles[header] in taken or (kind == "values" and options.scales and name not in options.scales):
            roles[header] = Role("unknown")
    emotions = _having(roles, "emotion")
    if len(emotions) == 1 and (_having(roles, "values") or not _candidates(cells, roles)):
        roles[emotions[0]] = Role("unknown") if options.scales else Role("values", roles[emotions[0]].name)
    return roles


def _candidates(cells: pd.DataFrame, roles: Roles) -> list[str]:
    """The columns of numbers that could be ratings, the likeliest first."""
    headers = _having(roles, "rating", "unknown")
    if not headers:
        return []
    is_named = (cells[ITEM] != "").to_numpy()
    found = [header for header in headers if holds_numbers(cells[header][is_named])]
    found += [header for header in headers if says_answer(header) and holds_numbers(cells[header])]
    return sorted(
        dict.fromkeys(found),
        key=lambda header: (
            bool(SETS_APART.search(header)),
            not says_answer(header),
            not mentioned_scale(header),
        ),
    )


def _scales_of(roles: Roles) -> dict[str, list[str]]:
    scales = defaultdict(list)
    for header in _having(roles, "values"):
        scales[roles[header].name].append(header)
    return dict(scales)


def _what_is_rated(cells: pd.DataFrame, roles: Roles, table: Table, options: Options) -> NothingRated:
    headers = _candidates(cells, roles) or [header for header in table.origins if roles[header] != OTHER]
    if not headers or options.scales:
        return NothingRated(
            f"{table.file}: none of the columns {table.open_headers(options)[:20]} holds ratings that are known "
            "by name. Name one, as in columns={'valence': 'its header'}."
        )
    mentions = defaultdict(list)
    for header in filter(mentioned_scale, headers):
        mentions[mentioned_scale(header)].append(header)
    answers = [
        options.answer(f"For {header!r}", columns={subject(header) or "rating": header})
        for header in headers[:4]
        if not mentioned_scale(header)
    ]
    if mentions:
        first = {scale: its_headers[0] for scale, its_headers in mentions.items()}
        answers.insert(0, options.answer("For the first of each scale", columns=first))
    own = {subject(header): header for header in headers}
    if len(own) == len(headers) > 1 and "" not in own:
        answers.append(options.answer("If each column is a scale", columns=own))
    is_by_hand = (
        not (table.platform.name or table.origins or _having(roles, "rater")) and cells[ITEM].is_unique
    )
    if is_by_hand and len(headers) > 1:
        raters = options.answer(
            "If each column is one rater's", columns=dict(mentions) or {"rating": headers}
        )
        share_a_word = set.intersection(*(set(re.findall(r"[^\W\d_]+", header)) for header in headers))
        answers.insert(0 if share_a_word and not any(map(says_answer, headers)) else len(answers), raters)
        votes = options.answer("If they are votes for emotions", emotions=headers)
        totals = cells[headers].map(number).astype(float).sum(axis=1)
        answers.insert(0 if totals.nunique() == 1 else len(answers), votes)
    return NothingRated(
        f"{table.file}: no column is known as a scale by its name, and {headers[:12]} could hold ratings. "
        "In columns=, a scale gets the name that you give it.",
        answers,
    )


def _check_one_each(cells: pd.DataFrame, roles: Roles, table: Table, options: Options) -> None:
    """Two columns hold the same thing only if the user says so. Votes are complete only with all their columns."""
    scales = _scales_of(roles)
    twins = defaultdict(list)
    for header in sorted(_having(roles, "values", "emotion", "label"), key=says_answer, reverse=True):
        twins[roles[header]].append(header)
    for (kind, name), headers in twins.items():
        if len(headers) > 1 and not any(map(options.key, headers)):
            answers = [
                options.answer(f"For {header!r}", ignore=[other for other in headers if other != header])
                for header in headers[:3]
            ]
            answers += [options.answer("If all hold ratings, each of a rater or a block", columns=scales)] * (
                kind == "values"
            )
            raise RatingsError(
                f"{table.file}: the columns {headers[:12]} all look like {name or kind}.", answers
            )
    emotions = _having(roles, "emotion")
    unknown = [header for header in _candidates(cells, roles) if role(header).kind == "unknown"]
    if emotions and unknown and options.emotions is None:
        everything = [header for header in roles if header in emotions + unknown]
        own = {roles[header].name or subject(header) or header: header for header in everything}
        answers = [
            options.answer("If they are", emotions=everything),
            options.answer("If not", ignore=unknown),
            options.answer("If each is a scale of its own", columns=scales | own),
        ]
        raise RatingsError(
            f"{table.file}: are the columns {unknown} emotions too, beside {emotions}?", answers
        )


def _raters(cells: pd.DataFrame, roles: Roles, table: Table, reading: Reading) -> np.ndarray:
    """Each row's rater, or "". Of several columns, it is the one that tells most raters apart."""
    options = reading.options
    headers = options.present("rater", [*cells, ROW])
    if not headers:
        named = [header for header in table.platform.raters if header in cells] + _having(roles, "rater")
        for header in roles:  # an ID that goes with several pictures is a rater's
            if folded(header) == "id" and cells.groupby(header)[ITEM].nunique().max() > 1:
                named.append(header)
        named = [header for header in named if not options.ignores(header)]
        headers = sorted(named, key=lambda header: -cells[header].nunique())[:1]
    if table.origins and not headers:
        first = table.cells.columns[0]
        is_name = first in table.open_headers(options) and first in cells and table.cells[first].is_unique
        headers = [first if is_name and not names_scales(cells[first]) else ROW]
    if ROW in headers:
        places = reading.places.loc[cells.index]
        return (places["file"] + ", row " + places["row"].astype(str)).to_numpy(object)
    table.uses.update(dict.fromkeys(headers, "rater"))
    raters = np.full(len(cells), "", object)
    for header in headers:
        part = by_text(cells[header], lambda text: "" if is_blank(text) else text)
        raters = part if header == headers[0] else np.where(raters == "", part, raters + " " + part)
    return raters


def _scale_column(cells: pd.DataFrame, roles: Roles, table: Table, options: Options) -> str | None:
    """The column that names the scale of each row's rating."""
    if given := options.present("scale", cells):
        return given[0]
    if _having(roles, "values") and "rating" not in options.columns:
        return None
    free = [
        header for header in roles if not (options.ignores(header) or header in (FILE, ITEM, *table.uses))
    ]
    found = [header for header in free if names_scales(cells[header])] or _having(roles, "scale")
    if len(found) > 1 and len(cells[found].drop_duplicates()) > cells[found].nunique().min():
        answers = [options.answer(f"For {header!r}", columns={"scale": header}) for header in found]
        raise RatingsError(f"{table.file}: the columns {found} all name scales.", answers)
    return next(iter(found), None)


def _rated(
    cells: pd.DataFrame, roles: Roles, table: Table, reading: Reading
) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each scale, a column that holds it, and the rows in which it does."""
    options = reading.options
    every_row = np.ones(len(cells), bool)
    for header in _having(roles, "values"):
        yield roles[header].name, header, every_row
    given = options.present("rating", cells)
    column = _scale_column(cells, roles, table, options)
    if column is None:
        yield from (("rating", header, every_row) for header in given)
        return
    headers = given or [
        header for header in _having(roles, "rating") if any(map(is_number, distinct(cells[header])))
    ]
    if not given and len(headers) != 1:
        headers = headers or _candidates(cells, roles)
        answers = [options.answer(f"For {header!r}", columns={"rating": header}) for header in headers[:4]]
        answers.append(options.answer("If it does not say what was rated", ignore=[column]))
        raise NothingRated(
            f"{table.file}: the column {column!r} names scales. Which holds their ratings?", answers
        )
    table.uses[column] = "name of the scale"
    for level, rows in cells.groupby(column, sort=False).indices.items():
        is_level = np.isin(np.arange(len(cells)), rows)
        for header in headers:
            is_scale = roles[column].kind == "scale" and level and holds_numbers(cells[header][is_level])
            if role(level).kind == "values" or is_scale:
                yield role(level).name or subject(level) or folded(level), header, is_level
            else:
                is_lost = is_level & (cells[ITEM] != "") & by_text(cells[header], is_number, bool)
                reason = f"no known scale; columns={{'scale': {column!r}}} reads all"
                reading.leave_out(cells.index[is_lost].unique(), reason)


def _companions(header: str, scale: str, rated: list[str], roles: Roles, options: Options) -> dict[str, str]:
    """The columns with the SD, the N and the response time of a rated column."""
    found = {}
    for kind in ("sd", "n"):
        stated = [other for other in roles if statistic(other) == kind and not options.ignores(other)]
        stated = [other for other in stated if other not in rated and roles[other].kind != "rater"]
        bare = [other for other in stated if not subject(other)]
        own = _having(roles, f"{scale}_{kind}") or [other for other in stated if other == f"{header}_{kind}"]
        own = own or [other for other in stated if subject(other) == subject(header) and other not in bare]
        found[kind] = own or ([bare[rated.index(header)]] if len(bare) == len(rated) else [])
    times = [other for other in _having(roles, "response_time") if not SETS_APART.search(other)]
    component = header.partition(".")[0] + "."
    own = [other for other in times if other.startswith(component) or mentioned_scale(other) == scale]
    found["response_time"] = own or [other for other in times if len(times) > 1 or not mentioned_scale(other)]
    return {kind: headers[0] for kind, headers in found.items() if len(headers) == 1}


def entries_of(cells: pd.DataFrame, table: Table, reading: Reading) -> list[pd.DataFrame]:
    """The entries of a table, whose `cells` have a column `ITEM`. What its columns are is noted in `table`."""
    options = reading.options
    roles = _roles(cells, table, options)
    _check_one_each(cells, roles, table, options)
    raters = _raters(cells, roles, table, reading)
    roles.update((header, Role("rater")) for header, use in table.uses.items() if use == "rater")
    rated = list(_rated(cells, roles, table, reading))
    rated_headers = list(dict.fromkeys(header for _, header, _ in rated))
    has_raters = any(raters)
    shared = {"item": categorical(cells[ITEM]), "rater": categorical(raters)}
    every_row = np.ones(len(cells), bool)
    frames = []

    def add(scale: str, header: str, rows: np.ndarray, **others: Any) -> None:
        columns = shared | {"scale": scale, "column": header, "text": cells[header], "emotion": ""} | others
        frame = pd.DataFrame({"line": cells.index})
        for name, texts in columns.items():
            is_one = isinstance(texts, str)
            frame[name] = (
                texts if name in shared and not is_one else categorical(texts, len(cells) if is_one else 1)
            )
        if not scale.startswith(VOTES):
            rows = rows & ~by_text(frame["text"], is_blank, bool)
        frames.append(frame[rows])

    for scale, header, rows in rated:
        others: dict[str, Any] = {}
        for kind, other in _companions(header, scale, rated_headers, roles, options).items():
            if holds_numbers(cells[other]) and not table.platform.is_bookkeeping(other):
                others[kind] = cells[other].to_numpy()
                table.note(other, f"{scale} {kind.upper()}" if len(kind) < 3 else "response time")
        if not has_raters and sum(name == scale and its_rows is rows for name, _, its_rows in rated) > 1:
            others["rater"] = header
        if (is_position := counts_from_zero(cells, header, table.platform)).any():
            others["position"] = np.where(is_position, "yes", "")
        add(scale, header, rows, **others)
        table.note(header, scale)
    for header in _having(roles, "emotion"):
        name = roles[header].name
        add(VOTES + name, header, every_row, emotion=name)
        table.note(header, VOTES + name)
    for header in [] if _having(roles, "emotion") else _having(roles, "label"):
        if header in table.uses:
            continue
        labels = by_text(cells[header], emotion_name)
        counts = _having(roles, "votes")[:1]
        if counts and (options.key(counts[0]) or not cells[ITEM].is_unique):
            for name in distinct(pd.Series(labels)):
                add(VOTES + name, counts[0], labels == name, emotion=labels)
            table.note(counts[0], "votes for the label")
        else:
            add(LABEL, header, every_row, emotion=labels)
        table.note(header, LABEL)
    if not any(map(len, frames)):
        raise _what_is_rated(cells, roles, table, options)
    for header in _candidates(cells, roles):
        is_expected = role(header).kind == "values" or not options.scales
        if header not in table.uses and is_expected:
            table.doubts.append(header)
    return frames
