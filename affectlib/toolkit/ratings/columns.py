"""What each column holds, and from there to entries: a row for each cell with an answer.

An entry has its ``line`` and ``file``, the picture's name as ``item``, its ``rater`` ("" for none), ``scale``,
``column`` and ``text``. Votes have an ``emotion``. Where the table has them, ``sd``, ``n`` and ``response_time`` come
along as text.
"""

import functools
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from .questions import FILE, ITEM, LABEL, ROW, VOTES, Answer, RatingsError, Reading
from .words import (
    MEANS,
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
    role,
    says_answer,
    statistic,
    subject,
    words,
)

Roles = dict[str, Role]
OTHER = Role("other")
UNKNOWN = Role("unknown")


def _having(roles: Roles, *kinds: str) -> list[str]:
    return [header for header, its_role in roles.items() if its_role.kind in kinds]


def _role(header: str, cells: pd.Series, reading: Reading) -> Role:
    """What the user calls a column, else its header, else its question. A name that the cells contradict is void."""
    options = reading.options
    labels = reading.labels
    key = reading.keys.get(header)
    guess = role(header) if role(header) != UNKNOWN else role(labels.get(header, ""))
    if options.ignores(header) or header in reading.uses:
        return OTHER
    if key:
        return Role("values", key) if key in options.scales else Role("label" if key == "emotion" else key)
    if header in reading.emotions:
        return Role("emotion", guess.name or emotion_name(header))
    if f"{header}_low" in labels:  # as in our own norms and scores
        if f"{header}_n" in labels or f"{header}_reasons" in labels:
            return Role("values", header)
        if "votes" in labels:
            return Role("emotion", emotion_name(header))
    stem, _, suffix = header.rpartition("_")
    if not reading.is_free(header) or (stem in labels and suffix in ("n", "low", "high")):
        return OTHER
    if guess.kind == "label":
        is_sorting = header in [*reading.where, *reading.named("group"), *reading.named("category")]
        is_real = "emotion" in header.casefold() or any(map(is_emotion, distinct(cells)))
        return guess if is_real and not is_sorting and "label" not in options.columns else OTHER
    if guess.kind == "emotion":
        is_overruled = options.emotions or guess.name in options.scales
        return OTHER if is_overruled or (distinct(cells) and not holds_numbers(cells)) else guess
    is_overruled = guess.kind in options.columns or (guess.kind == "values" and options.scales)
    return UNKNOWN if is_overruled or not any(cells) else guess


def _roles(cells: pd.DataFrame, reading: Reading) -> Roles:
    roles = {header: _role(header, cells[header], reading) for header in cells}
    numeric = [header for header in _having(roles, "values") if holds_numbers(cells[header])]
    # Beside numbers, "neg" and "pos" say how the pictures were chosen.
    for header in _having(roles, "values"):
        if header not in [*numeric, *reading.keys] and roles[header] in map(roles.get, numeric):
            roles[header] = OTHER
    emotions = _having(roles, "emotion")
    if len(emotions) == 1 and (_having(roles, "values") or not _candidates(cells, roles)):
        roles[emotions[0]] = UNKNOWN if reading.options.scales else Role("values", roles[emotions[0]].name)
    return roles


def _candidates(cells: pd.DataFrame, roles: Roles) -> list[str]:
    """The columns of numbers that could be ratings, the likeliest first."""
    found = []
    for header in _having(roles, "rating", "unknown"):
        column = cells[header]
        if holds_numbers(column[cells[ITEM] != ""]) or (says_answer(header) and holds_numbers(column)):
            found.append(header)
    return sorted(found, key=lambda header: (bool(SETS_APART.search(header)), not says_answer(header)))


def _take_turns(cells: pd.DataFrame, headers: list[str]) -> bool:
    """Whether no row fills two of these columns, as when they belong to different blocks or files."""
    return len(headers) > 1 and (cells[headers] != "").sum(axis=1).max() == 1


def _mentioned_scales(cells: pd.DataFrame, headers: list[str]) -> dict[str, Any]:
    """Each scale that `headers` mention, with the first of its columns or, if they take turns, with all."""
    mentions = defaultdict(list)
    for header in filter(mentioned_scale, headers):
        mentions[mentioned_scale(header)].append(header)
    return {scale: own if _take_turns(cells, own) else own[0] for scale, own in mentions.items()}


def _answers_with_scales(headers: list[str], scales: dict, roles: Roles, reading: Reading) -> list[Answer]:
    """The answers by which one, some or all of `headers` are scales."""
    of_mentioned = [reading.answer("For the first of each scale", columns=scales)] if scales else []

    of_one = []
    unknown = [header for header in headers if not mentioned_scale(header)]
    for header in unknown[:4]:
        columns = {subject(header) or "rating": header}
        if naming := _having(roles, "scale"):
            columns = {"scale": naming[0], "rating": header}
        of_one.append(reading.answer(f"For {header!r}", columns=columns))

    own = {subject(header): header for header in headers}
    are_distinct = len(own) == len(headers) and "" not in own
    of_all = []
    if are_distinct and 1 < len(headers) <= 12:
        of_all = [reading.answer("If each column is a scale", columns=own)]

    # Where no header stands out as the answer, all of the columns are likelier than one.
    return of_mentioned + (of_one + of_all if any(map(says_answer, headers)) else of_all + of_one)


def _what_is_rated(cells: pd.DataFrame, roles: Roles, reading: Reading) -> RatingsError:
    headers = _candidates(cells, roles) or list(reading.origins)
    cause = f"{reading.file}: no column is known as a scale by its name"
    if not headers or reading.options.scales:
        return RatingsError(f"{cause} and holds ratings, among {reading.free[:20]}. Name one in columns=.")
    scales = _mentioned_scales(cells, headers)
    answers = _answers_with_scales(headers, scales, roles, reading)

    # With a row per picture and no rater, the columns may be raters or emotions. Single ratings are whole numbers.
    is_by_picture = cells[ITEM].is_unique and not (reading.platform.name or _having(roles, "rater"))
    singles = [header for header in headers if MEANS.isdisjoint(words(header))]
    if is_by_picture and len(scales) <= 1 and len(singles) > 1:
        scale = next(iter(scales), "rating")
        by_rater = reading.answer("If each column is one rater's", columns={scale: singles})
        are_whole = all(map(str.isdecimal, distinct(cells[singles[0]])))
        answers.insert(0 if are_whole else len(answers), by_rater)
        if not scales:
            answers.append(reading.answer("If they are votes for emotions", emotions=headers))

    advice = "A scale gets the name that you give it, such as 'valence'."
    return RatingsError(f"{cause}, and {headers[:12]} could hold ratings. {advice}", answers)


def _check_one_each(cells: pd.DataFrame, roles: Roles, reading: Reading) -> None:
    """Two columns hold the same thing only if the user says so. Votes are complete only with all their columns."""
    twins = defaultdict(list)
    for header in sorted(_having(roles, "values", "emotion", "label"), key=says_answer, reverse=True):
        twins[roles[header]].append(header)
    scales = {name: headers for (kind, name), headers in twins.items() if kind == "values"}
    for (kind, name), headers in twins.items():
        if len(headers) > 1 and headers[0] not in reading.keys:
            answers = []
            for header in headers[:3]:
                others = [other for other in headers if other != header]
                answers.append(reading.answer(f"For {header!r}", ignore=others))
            if kind != "emotion":
                meaning = "If all hold ratings, each of a rater or a block"
                position = 0 if _take_turns(cells, headers) else len(answers)
                answers.insert(position, reading.answer(meaning, columns=scales | {name or kind: headers}))
            raise RatingsError(
                f"{reading.file}: the columns {headers[:12]} all look like {name or kind}.", answers
            )
    emotions = _having(roles, "emotion")
    if emotions and not reading.emotions:
        unknown = [header for header in _candidates(cells, roles) if role(header) == UNKNOWN]
        own = {roles[header].name or subject(header) or header: header for header in emotions + unknown}
        answers = [reading.answer("If they are", emotions=emotions + unknown)]
        answers.append(reading.answer("If not", ignore=unknown))
        answers.append(reading.answer("If each is a scale of its own", columns=scales | own))
        if unknown:
            raise RatingsError(
                f"{reading.file}: are the columns {unknown} emotions too, beside {emotions}?", answers
            )


def _raters(cells: pd.DataFrame, roles: Roles, reading: Reading) -> np.ndarray:
    """Each row's rater, or "". The column that tells most raters apart counts, with those that fill its gaps."""
    headers = reading.named("rater")
    if not headers:
        found = cells.columns.intersection(reading.platform.raters).tolist() + _having(roles, "rater")
        for header in _having(roles, "id"):  # an ID that goes with several pictures is a rater's
            if cells.groupby(header)[ITEM].nunique().max() > 1:
                found.append(header)
        for header in sorted(found, key=lambda header: -cells[header].nunique()):
            if not headers or _take_turns(cells, [*headers, header]):
                headers.append(header)
    if reading.origins and not headers:
        headers = [ROW]
    reading.uses |= dict.fromkeys(headers, "rater")
    return reading.raters().to_numpy()[cells.index]


def _scales_by_row(cells: pd.DataFrame, roles: Roles, reading: Reading) -> dict[str, Any]:
    """The columns of ratings whose header names no scale, each with the scale that another column names by row."""
    given = reading.named("rating")
    headers = given or [header for header in _candidates(cells, roles) if roles[header].kind == "rating"]
    if not given and (len(headers) != 1 or reading.options.scales):
        return {}
    is_rated = by_text(cells[headers[0]], is_number, bool)
    rated = cells[is_rated]
    if not given and (rated[_having(roles, "values")] != "").any(axis=None):  # these rows have their rating
        return {}
    found = reading.named("scale") or _having(roles, "scale")
    for header in filter(reading.is_free, cells):
        if {role(level).kind for level in distinct(rated[header], 50)} == {"values"}:
            found.append(header)
    if not found:
        return dict.fromkeys(given, "rating")
    reading.note(found[0], "name of the scale")
    levels = cells[found[0]].astype(object)
    for header in found[1:]:  # another file may name its scales in another column
        if header != FILE and not ((levels != "") & (cells[header] != "")).any():
            reading.note(header, "name of the scale")
            levels = levels + cells[header]
    names = {}
    for level in levels[is_rated].unique():
        known = mentioned_scale(level) if found[0] == FILE else role(level).name
        names[level] = known or subject(level) or folded(level) or "rating"
    return dict.fromkeys(headers, by_text(levels, lambda level: names.get(level, "")))


def _votes(cells: pd.DataFrame, roles: Roles, reading: Reading) -> dict[str, Any]:
    """The columns of votes or labels, each with its scale."""
    labels = [header for header in _having(roles, "label") if header not in reading.uses]
    counts = _having(roles, "votes")
    if emotions := _having(roles, "emotion"):
        is_voted = (cells[emotions] != "").any(axis=1)
        return {header: np.where(is_voted, VOTES + roles[header].name, "") for header in emotions}
    if labels and counts and (counts[0] in reading.keys or not cells[ITEM].is_unique):
        reading.note(labels[0], LABEL)
        return {counts[0]: by_text(cells[labels[0]], lambda label: label and VOTES + emotion_name(label))}
    return dict.fromkeys(labels, LABEL)


def _companions(header: str, scale: str, rated: list[str], roles: Roles, reading: Reading) -> dict[str, str]:
    """The columns with the SD, the N and the response time of a rated column."""
    found = {}
    unread = [other for other in roles if other not in reading.uses and reading.is_free(other)]
    for kind in ("sd", "n"):
        stated = [other for other in unread if statistic(other) == kind]
        bare = [other for other in stated if not subject(other)]
        own = _having(roles, f"{scale}_{kind}") or [other for other in stated if other == f"{header}_{kind}"]
        own = own or [other for other in stated if subject(other) == subject(header) != ""]
        found[kind] = own or ([bare[rated.index(header)]] if len(bare) == len(rated) else [])
    times = [other for other in _having(roles, "response_time") if not SETS_APART.search(other)]
    component = header.partition(".")[0] + "."
    own = [other for other in times if other.startswith(component) or mentioned_scale(other) == scale]
    found["response_time"] = own or [other for other in times if len(times) > 1 or not mentioned_scale(other)]
    return {kind: headers[0] for kind, headers in found.items() if len(headers) == 1}


def entries_of(cells: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The entries of `cells`, which have a column `ITEM`. What each column is read as is noted in `reading`."""
    roles = _roles(cells, reading)
    _check_one_each(cells, roles, reading)
    raters = categorical(_raters(cells, roles, reading))
    rated = {header: roles[header].name for header in _having(roles, "values")}
    rated |= _scales_by_row(cells, roles, reading)
    scales = rated | _votes(cells, roles, reading)
    if not scales:
        raise _what_is_rated(cells, roles, reading)
    uses = {header: scale if isinstance(scale, str) else "rating" for header, scale in rated.items()}
    for header in scales:
        reading.note(header, uses.get(header, f"{VOTES}{roles[header].name or 'the label'}"))
    # Each of these becomes a column of the entries. It has a text, or one for each row, by the column that is read.
    sources: dict[str, dict[str, Any]] = defaultdict(dict, scale=scales, text=dict(cells[list(scales)]))
    companions = {header: _companions(header, uses[header], list(rated), roles, reading) for header in rated}
    column = functools.cache(lambda header: categorical(cells[header]))
    for header, its_companions in companions.items():
        for kind, other in its_companions.items():
            sources[kind][header] = column(other)
            reading.note(
                other, "response time" if kind == "response_time" else f"{uses[header]} {kind.upper()}"
            )
    twins = Counter(uses.values())
    has_raters = any(raters.categories)
    for header in scales:
        sources["rater"][header] = raters if has_raters or twins[uses.get(header, "")] < 2 else header
    entries = pd.DataFrame({"line": np.tile(cells.index, len(scales))})
    rows = np.tile(np.arange(len(cells)), len(scales))
    entries["item"] = categorical(cells[ITEM])[rows]
    entries["file"] = categorical(cells[FILE])[rows]
    entries["column"] = categorical(list(scales)).repeat(len(cells))
    for name, texts in sources.items():
        parts = [categorical(texts.get(header, ""), len(cells)) for header in scales]
        entries[name] = union_categoricals(parts)
    is_vote = entries["scale"].str.startswith(VOTES)
    entries = entries[(entries["scale"] != "") & (is_vote | ~by_text(entries["text"], is_blank, bool))]
    if entries.empty:
        raise _what_is_rated(cells, roles, reading)
    for header in _candidates(cells, roles):
        if header not in reading.uses and (role(header).kind == "values" or not reading.options.scales):
            reading.doubts.append(header)
    levels = entries["scale"].cat
    emotions = categorical([scale.partition(VOTES)[2] for scale in levels.categories])[levels.codes]
    if LABEL in levels.categories:
        labels = by_text(entries["text"], emotion_name)
        emotions = categorical(np.where(entries["scale"] == LABEL, labels, emotions))
    return entries.assign(emotion=emotions)
