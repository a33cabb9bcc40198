"""What the user has said about the files, and the error that asks for more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Ends = tuple[float, float]
Arguments = dict[str, Any]


class RatingsError(ValueError):
    """A ratings file is wrong or ambiguous. The message names the cause, and what would settle it."""


class NothingRated(RatingsError):
    """A file rates no picture. Among other files, that is a session that was broken off."""


def folded(text: object) -> str:
    return " ".join(str(text).casefold().split())


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str | int | float) else list(value)


@dataclass(frozen=True)
class Options:
    """The arguments of ``load_ratings``. `average_repeats` is for norms that list a picture twice."""

    scale: Ends | Mapping[str, Ends] | None = None
    columns: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    emotions: Sequence[str] | None = None
    sheet: str | Sequence[str] | None = None
    missing: Sequence[float | str] = ()
    answers: Mapping[str, float] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    where: Mapping[str, Any] = field(default_factory=dict)
    row_names: bool | None = None
    average_repeats: bool = False

    def __post_init__(self) -> None:
        pairs = self.scale.values() if isinstance(self.scale, Mapping) else [self.scale]
        for pair in pairs:
            ends = listed(pair)
            if pair is not None and (len(ends) != 2 or ends[0] == ends[1] or isinstance(ends[0], str)):
                raise ValueError(f"A scale needs its two ends, such as (1, 9), not {pair!r}.")
        headers = [folded(header) for header in self.headers()]
        if len(set(headers)) < len(headers) and "group" not in self.columns:
            raise ValueError(f"columns= names one header twice: {self.columns}.")

    def ends(self, scale: str) -> Ends | None:
        """As given, so that a reversed scale has its higher number first."""
        return self.scale.get(scale) if isinstance(self.scale, Mapping) else self.scale

    def key_of(self, header: str) -> str | None:
        """The key under which `columns` names this header."""
        for key, headers in self.columns.items():
            if key != "group" and folded(header) in map(folded, listed(headers)):
                return key
        return None

    def headers(self) -> list[str]:
        return [str(header) for given in self.columns.values() for header in listed(given)]

    def patterns(self) -> list[str]:
        """The headers in which "*" stands for a picture's name."""
        return [header for header in self.headers() if "*" in header]

    def ignores(self, header: str) -> bool:
        return folded(header) in map(folded, self.ignore)

    def selects_by(self, header: str) -> bool:
        return folded(header) in map(folded, self.where)

    def pasteable(self, **arguments: Any) -> str:
        """The arguments as Python source, each with what the user has already given for it."""
        parts = []
        for name, value in arguments.items():
            given = getattr(self, name)
            if name in ("missing", "ignore"):
                value = [*given, *value]
            elif isinstance(given, Mapping):
                kept = {
                    key: item
                    for key, item in given.items()
                    if name != "columns" or item not in value.values()
                }
                value = kept | value
            parts.append(f"{name}={value!r}".replace(": Ellipsis", ": ..."))
        return ", ".join(parts)

    def question(self, cause: str, answers: Mapping[str, Arguments]) -> RatingsError:
        """An error with a line for each thing that the file may mean, and the arguments that say so."""
        lines = [f"  {case}, pass {self.pasteable(**arguments)}" for case, arguments in answers.items()]
        return RatingsError("\n".join([cause, *lines]))
