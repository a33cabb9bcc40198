"""What the user has said about the files, the error that asks for more, and the record of one reading."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from ...datasets.dataset import Ends
from .platforms import Platform
from .words import folded, listed

FILE = "(file)"  # the header under which each row has its file's name
ROW = "(row)"  # in `columns`: each row is another rater's
ITEM = "(picture)"  # the header under which each row has its picture's name
LABEL = "emotion label"  # an entry's scale, where the rater chose one emotion
VOTES = "votes for "  # and before the emotion's name, where each has a number
UNREAD = "a file or sheet that is empty, ignored or not chosen"
REJECTED = "marked as a preview, a test, spam or rejected"
UNRATED = "no rating in this row"
SORTING = ("group", "category")  # these keys' columns can be something else as well
KEYS = ("picture", "rater", "label", "emotion", "scale", "rating", "votes", "response_time", *SORTING)

Arguments = dict[str, Any]


def grouped(table: Any, *keys: str) -> Any:
    return table.groupby(keys[0] if len(keys) == 1 else list(keys), observed=True, sort=False)


class Answer(NamedTuple):
    """One thing that a file may mean, and the arguments that say so. ``...`` stands for a number to fill in."""

    meaning: str
    arguments: Arguments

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


class NothingRated(RatingsError):
    """A table rates no picture. Among others, that is a questionnaire or a session that was broken off."""


@dataclass(frozen=True)
class Options:
    """The keyword arguments of ``load_ratings``."""

    scale: Ends | Mapping[str, Ends] | None
    columns: Mapping[str, str | Sequence[str]]
    emotions: Sequence[str] | None
    sheet: str | Sequence[str] | None
    missing: Sequence[float | str]
    answers: Mapping[str, float | None]
    ignore: Sequence[str]
    where: Mapping[str, Any]
    repeats: str | None
    copies: str | None
    first_button: float | None
    picture_above: bool | None
    encoding: str | None
    row_names: bool | None

    def __post_init__(self) -> None:
        for pair in self.scale.values() if isinstance(self.scale, Mapping) else [self.scale]:
            ends = [end for end in listed(pair) if pd.api.types.is_number(end)]
            if pair is not None and not (len(set(ends)) == len(listed(pair)) == 2):
                raise ValueError(f"A scale needs its two ends, such as (1, 9), not {pair!r}.")
        if self.repeats not in (None, "first", "mean"):
            raise ValueError(f"repeats= takes 'first' or 'mean', not {self.repeats!r}.")
        if self.copies not in (None, "drop", "keep"):
            raise ValueError(f"copies= takes 'drop' or 'keep', not {self.copies!r}.")
        if len(self.keys) < sum(len(self.named(key)) for key in self.columns if key not in SORTING):
            raise ValueError(f"columns= names one header twice: {self.columns}.")

    def named(self, key: str) -> list[str]:
        """The headers that `columns` has under a key."""
        return [str(header) for header in listed(self.columns.get(key))]

    @cached_property
    def keys(self) -> dict[str, str]:
        """The key of each folded header in `columns`."""
        return {
            folded(header): key for key in self.columns if key not in SORTING for header in self.named(key)
        }

    @cached_property
    def scales(self) -> list[str]:
        """The scales that `columns` names."""
        return [key for key in self.columns if key not in KEYS and not key.endswith(("_sd", "_n"))]

    @cached_property
    def ignored(self) -> set[str]:
        return set(map(folded, self.ignore))

    def key(self, header: str) -> str | None:
        return self.keys.get(folded(header))

    def present(self, key: str, headers: Iterable[str]) -> list[str]:
        """Those of `headers` that `columns` has under a key, in its order."""
        spellings = {folded(header): header for header in headers} if key in self.columns else {}
        found = [spellings[name] for name in map(folded, self.named(key)) if name in spellings]
        return [header for header in found if not self.ignores(header)]

    def ignores(self, name: str) -> bool:
        return folded(name) in self.ignored

    def sorts_by(self, header: str) -> bool:
        return folded(header) in map(folded, [*self.where, *self.named("group"), *self.named("category")])

    def settles(self, header: str) -> bool:
        """Whether the user has said what to do about the rows that this column tells apart."""
        return self.ignores(header) or folded(header) in map(folded, self.where)

    def ends(self, scale: str) -> Ends | None:
        """As given, so that a reversed scale has its higher number first."""
        return self.scale.get(scale) if isinstance(self.scale, Mapping) else self.scale

    def answer(self, meaning: str, **arguments: Any) -> Answer:
        """An answer whose arguments hold what the user has already given for them."""
        for name, value in arguments.items():
            given = getattr(self, name)
            if name in ("missing", "ignore"):
                arguments[name] = [*given, *value]
            elif name == "columns":
                taken = {folded(header) for headers in value.values() for header in listed(headers)}
                kept = [
                    key for key in given if key in SORTING or taken.isdisjoint(map(folded, self.named(key)))
                ]
                arguments[name] = {key: given[key] for key in kept} | value
            elif isinstance(given, Mapping):
                arguments[name] = {**given, **value}
        return Answer(meaning, arguments)


@dataclass
class Table:
    """The rows of all files that have the same headers, indexed by line, with a column `FILE`.

    `labels` has the question that goes with each header. The rest is filled in as the table is read: `origins` has
    the headers that fit a pattern, `uses` what a header was read as, and `doubts` those that may be ratings too.
    """

    cells: pd.DataFrame
    labels: dict[str, str]
    platform: Platform
    origins: dict[str, list[str]] = field(default_factory=dict)
    uses: dict[str, str] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)

    @property
    def file(self) -> str:
        return self.cells[FILE].iloc[0]

    def open_headers(self, options: Options) -> list[str]:
        """Those that may hold something about the study, and whose cells a question may show."""
        return [
            name for name in self.labels if not (options.ignores(name) or self.platform.is_bookkeeping(name))
        ]

    def note(self, header: str, use: str) -> None:
        for name in {header, *self.origins.get(header, ())}:
            earlier = self.uses.get(name, use).split(", ")
            self.uses[name] = ", ".join(dict.fromkeys([*earlier, use]))


@dataclass
class Reading:
    """The record of one reading.

    A *line* numbers the rows of all files, and `places` has its ``file`` and ``row``. `others` has, by line, the
    cells that were not read.
    """

    options: Options
    tables: list[Table]
    places: pd.DataFrame
    left_out: list[pd.DataFrame] = field(default_factory=list)
    others: pd.DataFrame = field(default_factory=pd.DataFrame)
    averaged: list[int] = field(default_factory=list)  # lines that count though no entry keeps their number
    decisions: dict[str, str] = field(default_factory=dict)

    def decide(self, key: str, sentence: str) -> None:
        self.decisions[key] = f"{self.decisions.get(key, '')} {sentence}".strip()

    def place(self, *lines: int) -> str:
        """ "a.csv: row 2", or "a.csv: row 2 and row 5"."""
        files = self.places.loc[list(lines)].drop_duplicates().groupby("file", sort=False)["row"]
        return " and ".join(f"{file}: row {' and row '.join(map(str, rows))}" for file, rows in files)

    def cell(self, entries: pd.DataFrame, is_meant: Any = slice(None), content: str = "text") -> str:
        """Where the first entry that is meant stands, and what it has."""
        entry = entries[is_meant].iloc[0]
        column = f"the column {entry['column'].replace('*', entry['item'])!r}"
        if content != "text":
            column = f"the {content.upper()} of {column}"
        return f"{self.place(entry['line'])} has {entry[content][:100]!r} in {column}"

    @staticmethod
    def scales(entries: pd.DataFrame) -> dict[str, list[str]]:
        """The scales that were read, as ``columns`` would name them."""
        columns = grouped(entries.loc[entries["emotion"] == "", ["scale", "column"]], "scale")[
            "column"
        ].unique()
        return {scale: list(headers) for scale, headers in columns.items()}

    def refuse(self, entries: pd.DataFrame, is_wrong: Any, problem: str, content: str = "text") -> None:
        if is_wrong.any():
            raise RatingsError(f"{self.cell(entries, is_wrong, content)}: {problem}")

    def leave_out(self, lines: Any, reason: str, items: Any = "") -> None:
        if len(lines):
            self.left_out.append(self.places.loc[lines].assign(item=items, reason=reason))

    def drop(self, entries: pd.DataFrame, is_dropped: Any, reason: str) -> pd.DataFrame:
        """`entries` without some, which are listed."""
        if not is_dropped.any():
            return entries
        dropped = entries.loc[is_dropped, ["line", "item"]].drop_duplicates()
        self.leave_out(dropped["line"], reason, dropped["item"].to_numpy())
        return entries[~is_dropped]
