"""Finding a sheet's header, whether it has one row, two or three."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from .cells import Row, Sheet
from .headers import Role, role
from .matching import Matcher
from .options import NothingRated, Options, RatingsError, folded
from .values import MISSING, is_number

HEADER_WITHIN = 50  # rows searched for the header
STATISTICS = (Role("rating"), Role("sd"), Role("votes"))  # what "M", "SD" and "N" say on their own


def _is_known(header: str, options: Options) -> bool:
    named = options.key_of(header) or folded(header) in map(folded, options.emotions or ())
    return bool(named) or role(header).kind != "unknown"


def _header_score(row: Row, matcher: Matcher, options: Options) -> int:
    """High for known names or several pictures' names; below 0 for a row of data."""
    texts = {cell for cell in row if cell and not is_number(cell)}
    has_number = any(map(is_number, row))
    pictures = [text for text in texts if matcher.candidates(text) and role(text).kind != "picture"]
    known = {role(text) for text in texts if _is_known(text, options) and text not in pictures}
    score = 2 * len(known) + any(known_role.kind == "picture" for known_role in known) - has_number
    if not has_number and len({matcher.within(text) for text in texts} - {None}) > 1:
        return score + 4
    return score - 3 * bool(pictures)


def _header_row(rows: list[Row], matcher: Matcher, options: Options) -> int:
    scores: dict[int, tuple[int, int]] = {}
    for number, row in enumerate(rows[:HEADER_WITHIN]):
        filled = sum(map(bool, row))
        best_score, best_filled = max(scores.values(), default=(0, 0))
        if best_score >= 4 and filled >= best_filled and any(map(is_number, row)):
            break  # the data have begun
        if filled > 1 or (filled == 1 and len(row) == 2 and not row[0]):  # an index has no name
            scores[number] = (_header_score(row, matcher, options), filled)
    if not scores:
        raise NothingRated("no header found: no row has two cells.")
    number = max(scores, key=scores.__getitem__)
    if scores[number][0] < 0:
        raise RatingsError(
            f"no header found. The file needs a row of column names above {list(rows[number][:6])}."
        )
    return number


def _two_rows(upper: Row, lower: Row, matcher: Matcher) -> list[str] | None:
    """One header from two rows such as "Valence" over "M" and "SD", or None if these are not such rows."""
    if any(is_number(cell) or matcher.candidates(cell) for cell in lower) or not any(upper[1:]):
        return None
    counts = Counter(filter(None, lower))
    if any(role(cell).kind == "values" for cell in counts if counts[cell] == 1):
        return None  # a whole header under a title
    header = []
    heading = ""
    spans = False
    for above, below in zip_longest(upper, lower, fillvalue=""):
        is_statistic = role(below) in STATISTICS and not re.search(r"\d", below)
        is_part = is_statistic or (counts[below] > 1 and folded(below) not in MISSING)
        spans = spans or (is_part and bool(heading) and above in ("", heading))
        heading = above or heading
        header.append(f"{heading} {below}".strip() if is_part else below or above)
    return header if spans else None


def find_header(sheet: Sheet, matcher: Matcher, options: Options) -> tuple[Sequence[str], Row, int]:
    """The header, its labels, and the position of the first row below them."""
    rows = sheet.head(HEADER_WITHIN + 1)
    if sheet.labels:
        return rows[0], sheet.labels, 1
    for number, row in enumerate(rows[:HEADER_WITHIN]):
        if number >= 2 and row and row[0].startswith('{"ImportId"'):  # Qualtrics
            return rows[number - 2], rows[number - 1], number + 1
    number = _header_row(rows, matcher, options)
    for lower in (number + 1, number):
        if 0 < lower < len(rows) and (header := _two_rows(rows[lower - 1], rows[lower], matcher)):
            return header, (), lower + 1
    return rows[number], (), number + 1
