"""The account of what each column of the files was read as."""

import pandas as pd

from .headers import Role, own_name, role, scale_within
from .options import Options, folded, listed
from .roles import UNUSED, Roles
from .tables import Table
from .values import numeric_share

NOT_USED = "not used"
_READ_AS = {
    "picture": "picture",
    "rater": "rater",
    "label": "emotion label",
    "scale": "name of the scale",
    "votes": "votes for the label",
    "response_time": "{} response time",
    "values": "{}",
    "unknown": "{}",
    "sd": "{} SD",
    "n": "{} N",
    "emotion": "votes for {}",
}
_DOUBTS = {"rating": "its header names no scale", "overruled": "another column was chosen"}


def _doubt(header: str, its_role: Role, objections: dict[str, str], options: Options) -> str | None:
    """A warning's text, if the column could hold ratings and is not used."""
    reasons = _DOUBTS | {"doubtful": its_role.name, "unknown": objections.get(its_role.name, "")}
    if not reasons.get(its_role.kind):
        return None
    name = own_name(header)
    if not name or name in options.columns or its_role.kind == "overruled":
        name = "another scale"
    use = options.pasteable(columns={name: header})
    ignore = options.pasteable(ignore=[header])
    return f"{header!r} could be a rating, but {reasons[its_role.kind]}. Pass {use} or {ignore}"


def _outside(header: str, table: Table, options: Options) -> Role:
    """The role of a column beside a column per picture."""
    if options.ignores(header):
        return Role("ignored")
    could_be_rating = role(header).kind in ("unknown", "values", "rating") or scale_within(header)
    if could_be_rating and numeric_share(table.cells[header]) >= 0.5:
        return Role("doubtful", "it names no picture")
    return UNUSED


def account(
    original: Table, table: Table, roles: Roles, objections: dict[str, str], options: Options
) -> pd.DataFrame:
    """A row per column of `original`, from which `table` was laid out. A ``note`` is something to warn of."""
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
        for made in made_from.get(header, [header]):
            its_role = roles[made] if made in roles else _outside(header, original, options)
            if doubt := _doubt(made, its_role, objections, options):
                doubts.append(doubt)
            elif its_role.kind in _READ_AS and not (
                its_role.kind in ("sd", "n") and its_role.name in objections
            ):
                uses.append(_READ_AS[its_role.kind].format(its_role.name).strip())
        if folded(header) in map(folded, listed(options.columns.get("group"))):
            uses.append("group")
            doubts = []
        if options.selects_by(header):
            uses.append("choice of rows")
            doubts = []
        example = next((text for text in cells.iloc[:1000] if text), "")
        read_as = ", ".join(dict.fromkeys(uses)) or NOT_USED
        rows.append([file, header, example, read_as, "\n  ".join(doubts)])
    return pd.DataFrame(rows, columns=["file", "column", "example", "read_as", "note"])
