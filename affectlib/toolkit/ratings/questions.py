"""What the user has said about the files, the error that asks for more, and the record of one reading."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...datasets.dataset import Ends
from .platforms import platform_of
from .words import by_text, folded, is_blank, listed, whole

FILE = "(file)"  # the header under which each row has its file's name
ROW = "(row)"  # its number there
ITEM = "(picture)"  # and its picture's name
LABEL = "emotion label"  # an entry's scale, where the rater chose one emotion
VOTES = "votes for "  # and before the emotion's name, where each has a number
SORTING = ("group", "category")  # these keys' columns can be something else as well
KEYS = ("picture", "rater", "label", "emotion", "scale", "rating", "votes", "response_time", *SORTING)
CHANGES = ("sheet", "missing", "answers", "repeats", "copies", "picture_above", "encoding", "thousands")


def grouped(table: Any, *keys: str) -> Any:
    return table.groupby(keys[0] if len(keys) == 1 else list(keys), observed=True, sort=False)


def group_sums(entries: pd.DataFrame, *keys: str) -> pd.Series:
    """For each entry, the sum of its group's values, which is missing if one of them is."""
    values = grouped(entries, *keys)["value"]
    is_complete = values.transform("count") == values.transform("size")
    return values.transform("sum").where(is_complete)


class Answer(NamedTuple):
    """One thing that a file may mean, and the arguments that say so. ``...`` stands for a number to fill in."""

    meaning: str
    arguments: dict[str, Any]

    def __str__(self) -> str:
        source = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        pasteable = re.sub(r"(?<=[ (=])Ellipsis(?=[,)}]|$)", "...", source)
        return f"{self.meaning}, pass {pasteable}"


class RatingsError(ValueError):
    """Ratings are wrong, or can mean two things. The message names the cause, and what would settle it.

    Attributes
    ----------
    question : str
        What stopped the reading, and where.
    answers : list of (meaning, arguments)
        What the ratings may mean, the likeliest first. `arguments` replace those of the same name in the call of
        ``load_ratings``, and hold ``...`` where a number has to be filled in. Empty if a file has to be corrected.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> twice = pd.DataFrame({"rater": "ann", "picture": ["cat.jpg", "cat.jpg"], "valence": [5, 6]})
    >>> try:
    ...     al.load_ratings(twice)
    ... except al.RatingsError as error:
    ...     first = error.answers[0]
    >>> first.arguments
    {'repeats': 'first'}
    >>> al.load_ratings(twice, **first.arguments).ratings["valence"].tolist()
    [5.0]
    """

    def __init__(self, question: str, answers: Iterable[Answer] = ()) -> None:
        super().__init__(question)
        self.question = question
        self.answers = list(answers)

    def __str__(self) -> str:
        return "\n  ".join([self.question, *map(str, self.answers)])


class NoSuchPictures(RatingsError):
    """The rated pictures are not in the folder."""


@dataclass
class Options:
    """The keyword arguments of ``load_ratings``."""

    scale: Ends | Mapping[str, Ends] | None
    columns: dict[str, str | Sequence[str]]
    emotions: list[str]
    sheet: list[str]
    missing: list[float | str]
    answers: dict[str, float | None]
    ignore: list[str]
    where: dict[str, Any]
    repeats: str | None
    copies: str | None
    first_button: float | Mapping[str, float] | None
    picture_above: bool | None
    encoding: str | None
    row_names: bool | None
    thousands: bool | None

    def __post_init__(self) -> None:
        for pair in self.scale.values() if isinstance(self.scale, Mapping) else [self.scale]:
            ends = set(filter(pd.api.types.is_number, listed(pair)))
            if pair is not None and not (len(ends) == len(listed(pair)) == 2):
                raise ValueError(f"A scale needs its two ends, such as (1, 9), not {pair!r}.")
        if self.repeats not in (None, "first", "mean"):
            raise ValueError(f"repeats= takes 'first' or 'mean', not {self.repeats!r}.")
        if self.copies not in (None, "drop", "keep"):
            raise ValueError(f"copies= takes 'drop' or 'keep', not {self.copies!r}.")
        self.scales = [key for key in self.columns if key not in KEYS and not key.endswith(("_sd", "_n"))]
        self.is_found = dict.fromkeys(map(folded, self.ignore), False)  # by each name to ignore
        self.applied: set[str] = set()  # the arguments that have had an effect
        self.unread: dict[str, str] = {}  # the entries of `columns` that have had none

    def ignores(self, name: str) -> bool:
        if folded(name) not in self.is_found:
            return False
        self.is_found[folded(name)] = True
        return True

    def idle(self) -> dict[str, Any]:
        """The arguments that ask for a change, and have found nothing to change."""
        idle = {name: getattr(self, name) for name in CHANGES if name not in self.applied}
        idle["columns"] = self.unread
        idle["ignore"] = [name for name in self.ignore if not self.is_found[folded(name)]]
        return {name: value for name, value in idle.items() if value and value != "keep"}

    def ends(self, scale: str) -> Ends | None:
        """As given, so that a reversed scale has its higher number first."""
        ends = self.scale.get(scale) if isinstance(self.scale, Mapping) else self.scale
        return None if ends is None else (whole(ends[0]), whole(ends[1]))

    def answer(self, meaning: str, **arguments: Any) -> Answer:
        """An answer whose arguments hold what the user has already given for them."""
        for name, value in arguments.items():
            given = getattr(self, name)
            if name == "columns":  # a header gets a new key
                taken = [folded(header) for headers in value.values() for header in listed(headers)]
                given = {key: old for key, old in given.items() if folded(listed(old)[0]) not in taken}
            if name in ("missing", "ignore"):
                arguments[name] = given + value
            elif isinstance(given, Mapping) and isinstance(value, Mapping):
                arguments[name] = {**given, **value}
        return Answer(meaning, arguments)


class Reading:
    """The rows of all files as one table of text, and the record of how it is read.

    Attributes
    ----------
    cells : the table, with the columns `FILE` and `ROW`. Its index numbers the *lines* of all files.
    labels : the question that goes with each header, or else the header again
    free : the headers that may hold something about the study, and whose cells a question may show
    keys, where, emotions : the user's ``columns``, ``where`` and ``emotions``, by the table's own headers
    unclaimed : the `free` headers that are not among the `keys`
    origins : the headers that fit a pattern such as "* - valence"
    uses, doubts : what a header was read as, and those that may be ratings too
    pictures : the name of each picture that the folder or the table has, by its path
    """

    def __init__(self, options: Options, cells: pd.DataFrame, labels: dict[str, str]) -> None:
        self.options = options
        self.answer = options.answer
        self.cells = cells
        self.labels = labels
        self.file = cells[FILE].iloc[0]
        self.platform = platform_of(labels)
        self.free = list(filter(self.is_free, labels))
        self.spellings = defaultdict(list)
        for header, label in labels.items():
            for text in {folded(header), folded(label)}:
                self.spellings[text].append(header)
        self.keys: dict[str, str] = {}
        for key in options.columns:
            for header in self.named(key):
                if key not in SORTING and self.keys.setdefault(header, key) != key:
                    raise ValueError(f"columns= names the header {header!r} twice.")
        self.unclaimed = [header for header in self.free if header not in self.keys]
        self.where = {self.find(name)[0]: listed(levels) for name, levels in options.where.items()}
        self.emotions = self.find(*options.emotions)
        self.origins: dict[str, list[str]] = {}
        self.uses: dict[str, str] = {}
        self.doubts: list[str] = []
        self.pictures: dict[str, str] = {}
        self.left_out: list[pd.DataFrame] = []
        self.decisions: dict[str, str] = {}

    def is_free(self, header: str) -> bool:
        is_ours = header in (FILE, ROW, ITEM)
        is_bookkeeping = re.fullmatch(self.platform.bookkeeping, header)
        return not (self.options.ignores(header) or is_ours or is_bookkeeping)

    def find(self, *names: str) -> list[str]:
        """The headers that the user means, as they are spelled, else in any letter case or by their questions."""
        headers = []
        for name in map(str, names):
            if not (folded(name) in self.spellings or "*" in name or name in (FILE, ROW)):
                raise RatingsError(f"{self.file}: there is no column {name!r}, only {self.free[:30]}.")
            headers += [name] if name in self.labels else self.spellings.get(folded(name), [name])
        return headers

    def named(self, key: str) -> list[str]:
        """The headers that ``columns`` has under a key."""
        return self.find(*listed(self.options.columns.get(key)))

    def settles(self, header: str) -> bool:
        """Whether the user has said what to do about the rows that this column tells apart."""
        return self.options.ignores(header) or header in self.where

    def others(self, entries: pd.DataFrame) -> pd.DataFrame:
        """What else is known of each entry's row: the columns that are neither read nor settled."""
        headers = [
            header for header in [*self.free, FILE] if not (header in self.uses or self.settles(header))
        ]
        return self.cells[headers].loc[entries["line"]].set_axis(entries.index)

    def having(self, use: str) -> list[str]:
        return [header for header, its_use in self.uses.items() if its_use == use]

    def raters(self) -> pd.Series:
        """Each line's rater, or "", by the columns that were read as that."""
        headers = self.having("rater")
        if ROW in headers:
            return self.cells[FILE].astype(str) + ", row " + self.cells[ROW].astype(str)
        names = np.full(len(self.cells), "", object)
        for header in headers:
            own = self.cells[header].to_numpy()
            names = own if header == headers[0] else names + " " + own
        return pd.Series(by_text(names, lambda name: "" if is_blank(name) else name.strip()), dtype=object)

    def note(self, header: str, use: str) -> None:
        self.uses |= dict.fromkeys([header, *self.origins.get(header, ())], use)

    def decide(self, key: str, sentence: str) -> None:
        self.decisions[key] = f"{self.decisions.get(key, '')} {sentence}".strip()

    def place(self, *lines: int) -> str:
        """ "a.csv: row 2", or "a.csv: row 2 and row 5"."""
        files = grouped(self.cells.loc[list(lines), [FILE, ROW]].drop_duplicates(), FILE)[ROW]
        return " and ".join(f"{file}: row {' and row '.join(map(str, rows))}" for file, rows in files)

    def cell(self, entries: pd.DataFrame) -> str:
        """Where the first entry stands, and what it has."""
        entry = entries.iloc[0]
        column = entry["column"].replace("*", entry["item"])
        return f"{self.place(entry['line'])} has {entry['text'][:100]!r} in the column {column!r}"

    def refuse(self, wrong: pd.DataFrame, problem: str) -> None:
        if len(wrong):
            raise RatingsError(f"{self.cell(wrong)}: {problem}")

    def leave_out(self, lines: Any, reason: str, items: Any = "") -> None:
        rows = self.cells.loc[lines, [FILE, ROW]].assign(item=items, reason=reason)
        self.left_out.append(rows.astype(object))

    def leave_out_files(self, files: Sequence[str], reason: str) -> None:
        columns = {FILE: files, ROW: None, "item": "", "reason": reason}
        self.left_out.append(pd.DataFrame(columns, np.full(len(files), -1), dtype=object))

    def drop(self, entries: pd.DataFrame, is_dropped: Any, reason: str) -> pd.DataFrame:
        """`entries` without some, which are listed."""
        if not is_dropped.any():
            return entries
        dropped = entries.loc[is_dropped, ["line", "item"]].drop_duplicates()
        self.leave_out(dropped["line"], reason, dropped["item"].to_numpy())
        return entries[~is_dropped]


def scales_of(entries: pd.DataFrame) -> dict[str, list[str]]:
    """The scales that were read, as ``columns`` would name them."""
    columns = grouped(entries[entries["emotion"] == ""], "scale")["column"]
    return {scale: headers.unique().tolist() for scale, headers in columns}
