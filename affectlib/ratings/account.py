"""The account of what each column of the files was read as."""

import pandas as pd

from .headers import Role, role, scale_within
from .options import Options, folded, listed
from .roles import Roles
from .tables import Table
from .values import numeric_share

NOT_USED = "not used"
COLUMNS = ["file", "column", "example", "read_as", "note"]
_READ_AS = {
    "picture": "picture",
    "rater": "rater",
    "label": "emotion label",
    "scale": "name of the scale",
    "votes": "votes for the label",
    "values": "{}",
    "unknown": "{}",
    "sd": "{} SD",
    "n": "{} N",
    "emotion": "votes for {}",
}
_NOTES = {"ignored": "as asked", "empty": "it is empty"}
_DOUBTS = {
    "rating": "its header names no scale",
    "overruled": "another column was chosen",
    "doubtful": "each picture has only one label",
}


def _doubt(header: str, its_role: Role, objections: dict[str, str], options: Options) -> str | None:
    """A warning's text, if the column could hold ratings and is not used."""
    reason = objections.get(its_role.name) if its_role.kind == "unknown" else _DOUBTS.get(its_role.kind)
    if its_role.kind == "empty" and its_role.name:
        return f"{header!r} is empty."
    if reason is None:
        return None
    name = its_role.name if its_role.kind == "unknown" else ""
    if not name or name in options.columns:
        name = "another scale"
    use = options.pasteable(columns={name: header})
    ignore = options.pasteable(ignore=[header])
    return f"{header!r} could be a rating, but {reason}. To use it, pass {use}; if not, {ignore}."


def _outside(header: str, table: Table, options: Options) -> Role:
    """The role of a column beside a column per picture."""
    if options.ignores(header):
        return Role("ignored")
    could_be_rating = role(header).kind in ("unknown", "values", "rating") or scale_within(header)
    return Role("outside" if could_be_rating and numeric_share(table.cells[header]) >= 0.5 else "unused")


def account(
    original: Table, table: Table, roles: Roles, objections: dict[str, str], options: Options
) -> pd.DataFrame:
    """A row per column of `original`, from which `table` was laid out. ``doubt`` is what to warn of."""
    files = original.places["file"].unique()
    file = files[0] if len(files) == 1 else f"{files[0]} and {len(files) - 1} more"
    made_from: dict[str, list[str]] = {}
    for made, headers in table.origins.items():
        for header in headers if made in roles else ():
            made_from.setdefault(header, []).append(made)
    rows = []
    for header, cells in original.cells.items():
        uses = []
        doubts = []
        notes = []
        for made in made_from.get(header, [header]):
            its_role = roles[made] if made in roles else _outside(header, original, options)
            doubt = _doubt(made, its_role, objections, options)
            if its_role.kind == "outside":
                doubt = f"{header!r} could be a rating, but names no picture."
            if doubt:
                doubts.append(doubt)
            elif its_role.kind in _READ_AS and its_role.name not in objections:
                uses.append(_READ_AS[its_role.kind].format(its_role.name))
            elif its_role.kind in _NOTES:
                notes.append(_NOTES[its_role.kind])
        if folded(header) in map(folded, listed(options.columns.get("group"))):
            uses.append("group")
        example = next((text for text in cells.iloc[:1000] if text), "")
        read_as = ", ".join(dict.fromkeys(uses)) or NOT_USED
        rows.append([file, header, example, read_as, " ".join(doubts + notes), " ".join(doubts)])
    return pd.DataFrame(rows, columns=[*COLUMNS, "doubt"])
