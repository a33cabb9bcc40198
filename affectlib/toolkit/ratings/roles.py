"""Deciding what each column is, from the user's arguments, its header and its cells."""

import re
from collections import defaultdict

from .headers import Role, emotion_name, is_emotion, is_response_time, mentions, own_name, role, scale_within
from .options import NothingRated, Options, folded, listed
from .tables import Table
from .values import is_blank, matches, numeric_share

FILE = "(file)"  # in `columns`: the rater is known by the file's name
ROW_RATER = "(rater)"  # the header that a layout gives to raters who are known by their row
KEYS = ("picture", "rater", "label", "group", "scale", "rating", "votes", "response_time")
UNUSED = Role("unused")
GRADES = re.compile(r"(?i)not at all|\b(very|somewhat|slightly|moderately|extremely|a lot|a little)\b|agree")

Roles = dict[str, Role]


def _given_role(key: str) -> Role:
    if key in (*KEYS, "emotion"):
        return Role("label" if key == "emotion" else key)
    if statistic := re.fullmatch(r"(.+)_(sd|n)", key):
        return Role(statistic[2], statistic[1])
    return Role("values", key)


def _says_n(header: str) -> bool:
    return "n" in re.split(r"[\W_]+", header.casefold())


def _role_beside_interval(header: str, table: Table) -> Role | None:
    """An interval's ends are no scales. In the norms and scores that we write, they also show what is one."""
    stem, _, suffix = header.rpartition("_")
    for name, part in ((header, "values"), (stem, suffix)):
        if not all(column in table.cells for column in (name, f"{name}_low", f"{name}_high")):
            continue
        if part in ("low", "high", "reasons"):
            return Role("ignored")
        if "path" not in table.cells or part not in ("values", "sd", "n"):
            continue
        if f"{name}_n" in table.cells or f"{name}_reasons" in table.cells:
            return Role(part, name)
        if "votes" in table.cells and part == "values":
            return Role("emotion", emotion_name(name))
    return None


def named_role(header: str, table: Table, options: Options) -> Role:
    """What a column is called: by the user, else by its header, else by its label."""
    if key := options.key_of(header) or options.key_of(table.labels.get(header, header)):
        return _given_role(key)
    is_for_sorting = folded(header) in map(folded, [*listed(options.columns.get("group")), *options.where])
    if options.ignores(header) or (is_for_sorting and role(header).kind in ("unknown", "label")):
        return Role("ignored")
    if folded(header) in map(folded, options.emotions or ()):
        return Role("emotion", role(header).name if role(header).kind == "emotion" else emotion_name(header))
    guess = _role_beside_interval(header, table) or role(header)
    label = role(table.labels.get(header, ""))
    if guess.kind == "unknown" and label.kind in ("values", "emotion", "picture", "rater"):
        guess = label
    if guess.kind == "unknown" and isinstance(options.scale, dict) and guess.name in options.scale:
        return Role("values", guess.name)
    if guess.kind == "emotion" and guess.name in options.columns:
        return Role("n" if _says_n(header) else "overruled", guess.name)
    if guess.kind == "emotion" and options.emotions is not None:
        return Role("overruled", guess.name)
    # Another file of the study may call the same thing by its usual name.
    keys = [key for key in options.columns if key != "group" and _given_role(key) == guess]
    rivals = [other for other in table.cells if options.key_of(other) in keys] if keys else []
    return Role("overruled", guess.name) if rivals else guess


def having(roles: Roles, *kinds: str) -> list[str]:
    return [header for header, its_role in roles.items() if its_role.kind in kinds]


def _by_cells(header: str, guess: Role, table: Table) -> Role:
    """A name that the cells contradict counts for nothing."""
    is_named_scale = table.scale_column and header in table.origins
    if is_named_scale and guess.kind == "emotion":
        return Role("values", guess.name)  # each was asked about on its own
    if is_named_scale and guess.kind in ("bookkeeping", "id"):
        guess = Role("unknown", own_name(header))
    if guess.kind in ("bookkeeping", "picture", "id"):
        return UNUSED
    if guess.kind in ("ignored", "rater", "label"):
        return UNUSED if guess.kind == "label" and is_blank(table.cells[header]).all() else guess
    cells = table.cells[header]
    share = numeric_share(cells)
    if guess.kind == "emotion":
        is_description = folded(header) == "content" and not share
        return UNUSED if is_description else guess
    if not share and is_blank(cells).all():
        return Role("doubtful", "it is empty") if guess.kind == "values" else UNUSED
    if guess.kind == "rating" and not share and cells[~is_blank(cells)].nunique() == 1:
        return UNUSED  # the key that ends the instructions
    if share >= 0.5 or guess.kind in ("values", "rating") or (share and guess.kind in ("sd", "n")):
        return guess
    levels = cells.dropna().unique()
    in_words = len(levels) <= 12 and sum(bool(GRADES.search(level)) for level in levels) > 1
    return Role("doubtful", "its answers are words") if in_words else UNUSED


def _settle_emotions(table: Table, roles: Roles, options: Options) -> None:
    emotions = having(roles, "emotion")
    for header in emotions:  # "fear N" beside "fear mean" counts raters
        twins = [other for other in emotions if roles[other] == roles[header]]
        if len(twins) > 1 and _says_n(header):
            roles[header] = Role("n", roles[header].name)
    emotions = having(roles, "emotion")
    unknown = having(roles, "unknown")
    if len(emotions) == 1 and (not unknown or having(roles, "values")):
        roles[emotions[0]] = Role("values", roles[emotions[0]].name)
    elif emotions and unknown and options.emotions is None:
        everything = [header for header in roles if header in emotions + unknown]
        answers = {"If they are": {"emotions": everything}}
        if len(emotions) > 1:
            answers["If not"] = {"emotions": emotions}
        scales = {"columns": {roles[header].name or header: header for header in everything}}
        raise options.question(
            f"{table.file}: are the columns {unknown} emotions too, beside {emotions}?",
            {**answers, "If each is a scale of its own": scales},
        )


def _settle_label(table: Table, picture: str, roles: Roles, options: Options) -> None:
    for header in having(roles, "label"):
        if options.key_of(header):
            continue
        # Beside other ratings, a column called "label" or "class" may describe the picture, not a feeling.
        has_emotions = any(map(is_emotion, table.cells[header].dropna().unique()))
        is_feeling = has_emotions or "emotion" in header.casefold()
        rivals = having(roles, "values") or len(having(roles, "label")) > 1
        if having(roles, "emotion") or (rivals and not is_feeling):
            roles[header] = UNUSED
    for header in having(roles, "votes"):
        has_labels = bool(having(roles, "label"))
        is_listing = has_labels and table.cells.duplicated([picture, *having(roles, "rater")]).any()
        if not is_listing and not options.key_of(header):
            roles[header] = Role("doubtful", "each picture has only one label") if has_labels else UNUSED


def _settle_conditions(table: Table, roles: Roles, options: Options) -> None:
    """Beside ratings in numbers, "high" and "low" under a scale's name say how the pictures were chosen."""
    scales = having(roles, "values")
    in_words = [header for header in scales if not matches(table.cells[header].dropna(), r"(?s).*\d.*").any()]
    if options.answers or in_words == scales:
        return
    for header in in_words:
        if not options.key_of(header):
            roles[header] = Role("doubtful", "its answers are words")


def _settle_twins(table: Table, roles: Roles, options: Options) -> None:
    """Two columns may have one role only if the user lists them, or one tells all the raters apart."""
    twins = defaultdict(list)
    for header in having(roles, "rater", "label", "votes", "values", "emotion", "sd", "n"):
        twins[roles[header]].append(header)
    for (kind, name), headers in twins.items():
        if len(headers) == 1 or all(map(options.key_of, headers)):
            continue
        if kind == "values" and table.scale_column and all(header in table.origins for header in headers):
            continue
        pairs = len(table.cells[headers].drop_duplicates())
        counts = table.cells[headers].nunique()
        if kind == "rater" and counts.max() == pairs:
            roles.update(dict.fromkeys(counts.index.drop(counts.idxmax()), UNUSED))
            continue
        key = {"values": name, "sd": f"{name}_sd", "n": f"{name}_n"}.get(kind, kind)
        answers: dict[str, dict] = {f"For {header!r}": {"columns": {key: header}} for header in headers[:3]}
        if kind == "emotion":
            answers = {"For the first": {"ignore": headers[1:]}}
        if kind == "values":
            answers["If each is one rater's"] = {"columns": {key: headers}}
        raise options.question(
            f"{table.file}: the columns {headers[0]!r} and {headers[1]!r} both look like {name or kind}, "
            f"as in {table.cells[headers[:2]].iloc[0].tolist()}.",
            answers,
        )


def _settle_times(table: Table, roles: Roles) -> None:
    """A time is a scale's if its header names the scale, or the slider or key that gave the rating.

    Failing that, a table's only time is that of all its ratings.
    """
    if having(roles, "response_time"):
        return
    timed = [header for header in having(roles, "unused") if is_response_time(header)]
    timed = [header for header in timed if numeric_share(table.cells[header]) >= 0.5]
    for rated in having(roles, "values", "unknown"):
        scale = roles[rated].name
        component = f"{table.origins.get(rated, [rated])[0].partition('.')[0]}."
        own = [header for header in timed if header.startswith(component) or mentions(header, scale)]
        if len(own) == 1:
            roles[own[0]] = Role("response_time", "" if table.scale_column else scale)
    if len(timed) == 1 and having(roles, "values") and not having(roles, "response_time"):
        roles[timed[0]] = Role("response_time")


def _ask_what_is_rated(table: Table, roles: Roles, options: Options) -> Exception:
    candidates = having(roles, "rating") or having(roles, "unknown", "overruled")
    cause = (
        f"{table.file}: none of the columns {list(table.cells)[:12]} holds ratings that are known by name."
    )
    if not candidates:
        return NothingRated(f"{cause} Name them, as in columns={{'valence': {list(table.cells)[-1]!r}}}.")
    example = table.cells[candidates[0]].dropna().iloc[0]
    cause += f" The column {candidates[0]!r} has numbers such as {example!r}: which scale is that?"
    if candidates == ["*"]:
        cause = f"{table.file}: it has a column per picture, such as {table.origins['*'][0]!r}, and names no scale."
    own = {roles[header].name: header for header in candidates}
    mentioned = {scale_within(header) or roles[header].name: header for header in candidates[::-1]}
    answers: dict[str, dict] = {}
    if "" not in own and len(own) == len(candidates):
        answers["If each column is a scale of that name"] = {"columns": own}
    if any(map(scale_within, candidates)):
        answers["For the first of each scale"] = {"columns": dict(sorted(mentioned.items()))}
    else:
        answers["For valence, or with another scale's name"] = {"columns": {"valence": candidates[0]}}
    if len(candidates) > 1:
        answers["If each column is one rater's"] = {"columns": {"valence": candidates}}
        answers["If they are votes for emotions"] = {"emotions": candidates}
    return options.question(cause, answers)


def assign(table: Table, picture: str, options: Options) -> Roles:
    """The role of each column. An ``unknown`` one holds numbers, and may yet prove to be a scale.

    Beside the kinds that a header can have, a column is ``unused``, ``ignored`` by the user, ``overruled`` by
    the user's choice of another, or ``doubtful``, with the reason as its name.
    """
    roles = {}
    for header in table.cells:
        guess = named_role(header, table, options)
        roles[header] = guess if options.key_of(header) else _by_cells(header, guess, table)
    roles[picture] = Role("picture")
    if table.scale_column:
        roles[table.scale_column] = Role("scale")
    if FILE in listed(options.columns.get("rater")):
        roles.update(dict.fromkeys(having(roles, "rater"), UNUSED))
    _settle_conditions(table, roles, options)
    _settle_emotions(table, roles, options)
    _settle_label(table, picture, roles, options)
    if not having(roles, "values", "emotion", "label"):
        raise _ask_what_is_rated(table, roles, options)
    scales = {roles[header].name for header in having(roles, "values", "unknown")}
    for header in having(roles, "sd", "n"):
        if roles[header].name not in scales - {""}:
            roles[header] = UNUSED
    _settle_twins(table, roles, options)
    _settle_times(table, roles)
    return roles
