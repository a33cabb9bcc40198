"""From a folder of pictures to a reviewed selection: the pool, what is left out of it, and the usual request."""

import difflib
import os
import re
import shlex
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple, Self

import pandas as pd

from ...datasets.dataset import Dataset, Ends
from ...files import PathLike
from ...pictures.duplicates import group_pictures
from ...pictures.finding import find_pictures
from ..ratings.words import series
from ..scoring.scorer import Scorer
from .export import CONTENT, find_content, measure_stimuli
from .matching import identity, match_stimuli, named_in
from .search import Unmatched

USUAL_MATCH = ("luminance", "contrast", "saturation", "complexity", "people", "bars", "category")
COUNTS = (40, 30, 24, 16, 12, 8)
NO_CATEGORY = "(none)"  # which is balanced like any other, and meets no rule
UNFAMILIAR = "unfamiliar to the model"


@dataclass(frozen=True)
class Request:
    """The options of `matching_report`, in types that JSON holds. A picture's name is its path below the folder."""

    conditions: Mapping[str, str] = field(default_factory=dict)
    count: int | None = None
    match: Sequence[Any] | None = None
    lists: int | None = None
    exclude: Sequence[str] = tuple(CONTENT)
    allow: Sequence[str] = ()
    reject: Sequence[str] = ()
    size: tuple[int, int] = (800, 600)
    fit: str = "pad"
    predict: bool = False
    unfamiliar: bool = False
    tolerance: float = 0.1
    seed: int = 0
    keep: Mapping[str, tuple[str, int]] = field(default_factory=dict)  # each picture's condition and list

    def revised(self, folder: str, reject: Sequence[str], allow: Sequence[str]) -> Self:
        """With further verdicts. An earlier one ends where it is overruled, or its picture has left the `folder`."""
        out = {Path(name).as_posix() for name in reject}
        back = {Path(name).as_posix() for name in allow}
        copies = {f"{number + 1:03}.png" for number in range(len(self.keep))}
        for name in sorted(out.difference(self.keep, self.reject)):
            problem = f"{name!r} is not among the chosen pictures, so nothing replaces it."
            if name in copies:
                raise ValueError(f"{problem} That is a copy's name: give the one above it in the report.")
            if self.keep and Path(folder, name).exists():
                warnings.warn(f"{problem} It stays out of later rounds.", stacklevel=1)
        standing = {name for name in [*self.reject, *self.allow] if Path(folder, name).exists()} - out - back
        out |= standing.intersection(self.reject)
        return replace(self, reject=sorted(out), allow=sorted((back | standing) - out))


class Selection(NamedTuple):
    """`pool` has every picture, with its ``name`` and the ``reasons`` for which it was left out."""

    request: Request  # with which it is made again
    pool: pd.DataFrame
    chosen: pd.DataFrame
    match: dict[str, list[str]]  # the conditions that each column is matched between
    ends: dict[str, Ends]
    measures: list[str]  # the scales, the covariates and any category
    why_ranks: str  # a sentence, if the conditions are those by rank


def _unrated(folder: PathLike, rated: pd.Index) -> list[str]:
    """Each other picture there once, without the copies that an earlier run has left among them."""
    originals = {
        identity(path): path
        for path in reversed(find_pictures(folder))
        if not (Path(path).absolute().parent.parent / "conditions.js").exists()
    }
    return sorted(originals[file] for file in originals.keys() - rated.map(identity))


def _pool(
    folder: PathLike, data: Dataset | None, request: Request, device: str
) -> tuple[pd.DataFrame, dict, list]:
    """Ratings or else predictions, and covariates, for each picture; the scales' ends; and the measures' names."""
    rated = pd.DataFrame() if data is None else pd.concat([data.ratings, data.emotions], axis=1)
    unrated = _unrated(folder, rated.index) if data is None or request.predict else []
    paths = [*rated.index, *unrated]
    covariates = measure_stimuli(paths, request.size, request.fit, device, on_error=lambda error: None)
    is_readable = covariates["bars"].notna()
    if not is_readable.any():
        raise ValueError(f"There are no pictures that can be read in {os.path.abspath(folder)}.")

    pool = rated.assign(values_from="rated")
    ends = {} if data is None else data.ends
    if unrated:
        scorer = Scorer.load() if data is None else Scorer.fit(data.subset(is_readable), (), device)
        ends = scorer.ends
        scores = scorer.score(unrated, device).select_dtypes(["number", "boolean"])
        pool = pd.concat([pool, scores.assign(values_from="predicted")])
    covariates = covariates.round({"bars": 2}).rename(columns={name: f"{name}_measured" for name in pool})
    pool = pool.join(covariates)
    pool["group"] = group_pictures(pool.index, None if data is None else data.groups.reindex(pool.index))
    if data is not None and data.categories is not None:
        pool["category"] = data.categories.astype(object).reindex(pool.index).fillna(NO_CATEGORY)
    pool["name"] = [Path(os.path.relpath(path, folder)).as_posix() for path in pool.index]
    pool["folder"] = pool["name"].map(os.path.dirname)
    pool["reasons"] = _reasons(pool, is_readable, request, device)
    return pool, ends, [*(ends if data is None else rated), *covariates, *pool.filter(["category"])]


def _reasons(pool: pd.DataFrame, is_readable: pd.Series, request: Request, device: str) -> list[list[str]]:
    names = pool["name"].tolist()
    for name in {*request.reject, *request.allow}.difference(names):
        nearest = difflib.get_close_matches(name, names, 1, cutoff=0)
        raise ValueError(f"No picture is called {name!r}. The nearest name is {nearest[0]!r}.")
    found = pd.DataFrame(index=pool.index)
    if request.exclude:
        found = find_content(pool.index[is_readable], request.exclude, device)
        found = found.reindex(pool.index, fill_value=False)
    if "unfamiliar" in pool and not request.unfamiliar:
        found[UNFAMILIAR] = pool["unfamiliar"].isin([True])
    found.loc[pool["name"].isin(request.allow)] = False
    found["rejected"] = pool["name"].isin(request.reject)
    found["unreadable"] = ~is_readable
    return [found.columns[row].tolist() for row in found.to_numpy()]


def _calm(pool: pd.DataFrame, ends: Mapping[str, Ends]) -> str:
    """What is added to the rule for middling valence."""
    if not {"valence", "arousal"} <= set(pool):
        return ""
    low, high = ends.get("arousal", (0, float("inf")))
    return f" and arousal <= {min(pool['arousal'].quantile(1 / 3), (low + high) / 2):.3g}"


def _by_valence(pool: pd.DataFrame, ends: Mapping[str, Ends]) -> dict[str, str]:
    """The usual conditions, around the middle of the scale. There are none if its ends are unknown."""
    if "valence" not in ends:
        return {}
    low, high = ends["valence"]
    a, b, c, d = (f"{low + (high - low) * part / 24:.3g}" for part in (9, 10, 14, 16))
    neutral = f"{b} < valence < {c}{_calm(pool, ends)}"
    return {"negative": f"valence < {a}", "neutral": neutral, "positive": f"valence > {d}"}


def _by_rank(pool: pd.DataFrame, ends: Mapping[str, Ends]) -> dict[str, str]:
    """The low, middle and high 30% of valence, or else of the first scale."""
    calm = _calm(pool, ends)
    scale = "valence" if "valence" in pool else pool.select_dtypes("number").columns[0]
    a, b, c, d = (f"{value:.4g}" for value in pool[scale].quantile([0.3, 0.35, 0.65, 0.7]))
    name = scale if scale.isidentifier() else f"`{scale}`"
    return {"low": f"{name} <= {a}", "middle": f"{b} <= {name} <= {c}{calm}", "high": f"{name} >= {d}"}


def _check_rules(conditions: Mapping[str, str], ends: Mapping[str, Ends]) -> None:
    """A rule that sets a scale against a number beyond its ends was written for another scale."""
    number = r"(-?\d*\.?\d+)"
    for scale, (low, high) in ends.items():
        word = rf"`?\b{re.escape(scale)}\b`?"
        for name, rule in conditions.items():
            limits = re.findall(rf"{word}\s*[<>=]+\s*{number}", rule)
            limits += re.findall(rf"{number}\s*[<>=]+\s*{word}", rule)
            if any(not low <= float(limit) <= high for limit in limits):
                raise ValueError(
                    f"The rule for {name!r} is for another scale: here {scale} runs from {low:g} to {high:g}."
                )


def _match(pool: pd.DataFrame, conditions: Mapping[str, str], asked: Sequence[Any] | None) -> dict[str, Any]:
    """What was `asked`, or else what is usual, varies and is named by no rule. And ``values_from``, if it is such.

    "arousal: sad/glad" stands for ``{"arousal": ["sad", "glad"]}``.
    """
    named = {name: named_in(rule, pool) for name, rule in conditions.items()}
    free = {column for column in pool if pool[column].nunique() > 1}.difference(*named.values())
    match: dict[str, Any] = {}
    if asked is None:
        measured = [f"{name}_measured" if f"{name}_measured" in pool else name for name in USUAL_MATCH]
        match = {name: list(conditions) for name in measured if name in free}
        emotional = [name for name in conditions if "arousal" not in named[name] and name != "neutral"]
        if "arousal" in pool and len(emotional) > 1:
            match["arousal"] = emotional
    for entry in asked or ():
        if isinstance(entry, Mapping):
            match |= entry
        elif ":" in str(entry) and str(entry) not in pool:
            column, _, between = str(entry).partition(":")
            match[column.strip()] = [name.strip() for name in between.split("/")]
        else:
            match[str(entry)] = list(conditions)
    if "values_from" in free:
        match["values_from"] = list(conditions)
    return match


def _designs(request: Request) -> Iterator[tuple[int, int]]:
    """Counts and numbers of lists, in the order in which they are tried."""
    for lists in (2, 1) if request.lists is None else [request.lists]:
        usual = dict.fromkeys(max(2, count // max(lists, 1)) * lists for count in COUNTS)
        for count in usual if request.count is None else [request.count]:
            yield count, lists


def _largest(pool: pd.DataFrame, request: Request, match: dict[str, Any]) -> pd.DataFrame:
    """The first design that can be matched, or else a refusal for the variable that is most often at fault."""
    kept = pd.DataFrame(request.keep.values(), list(request.keep), ["condition", "list"])
    keep = pool[["name"]].join(kept, "name", "inner")
    options: dict[str, Any] = {"keep": keep, "tolerance": request.tolerance, "random_state": request.seed}
    rules = dict(request.conditions)
    for name, rule in request.conditions.items():
        if "category" in named_in(rule, pool):
            rules[name] = f"({rule}) and category != {NO_CATEGORY!r}"
    refusals = []
    for count, lists in _designs(request):
        try:
            with warnings.catch_warnings(action="ignore"):  # the report names what had to change
                return match_stimuli(pool, rules, count, match, lists, groups="group", **options)
        except ValueError as refusal:
            refusals.append(refusal)
    blamed = [each for each in refusals if isinstance(each, Unmatched)]
    if not blamed:
        raise refusals[-1]
    worst = mode(each.column for each in blamed)
    raise next(each for each in blamed if each.column == worst)


def _choose(pool: pd.DataFrame, request: Request, match: dict[str, Any]) -> pd.DataFrame:
    """If variables are in the way, the error gives a shorter `match` that works."""
    rest = dict(match)
    obstacles = []
    while True:
        try:
            chosen = _largest(pool, request, rest)
            break
        except Unmatched as refusal:
            if refusal.column not in rest or refusal.column == "values_from":
                raise
            del rest[refusal.column]
            obstacles.append(refusal)
    if not obstacles:
        return chosen
    words = [
        column if between == list(request.conditions) else f"{column}: {'/'.join(between)}"
        for column, between in rest.items()
    ]
    raise ValueError(
        f"{obstacles[0]}\nIf the conditions may differ in {', '.join(each.column for each in obstacles)}, this "
        f"gives {len(chosen) // len(request.conditions)} pictures each: --match {shlex.join(words)}"
    )


def _default_conditions(
    pool: pd.DataFrame, left: pd.DataFrame, ends: Mapping[str, Ends], request: Request
) -> dict[str, str]:
    """Ranks stand in only where the usual conditions have few pictures, and those that are `left` cannot be matched."""
    usual = _by_valence(pool, ends)
    if not usual:
        return _by_rank(pool, ends)
    if all(pool.eval(rule).sum() >= 3 * min(COUNTS) for rule in usual.values()):
        return usual
    with suppress(ValueError):
        _largest(left, replace(request, conditions=usual), _match(left, usual, request.match))
        return usual
    return _by_rank(pool, ends)


def _why_ranks(pool: pd.DataFrame, ends: Mapping[str, Ends]) -> str:
    ranks = (
        "The conditions are the low, middle and high 30% of the pool, and not negative, neutral and positive"
    )
    if usual := _by_valence(pool, ends):
        counts = series(f"{pool.eval(rule).sum()} {name}" for name, rule in usual.items())
        return f"{ranks}: its {counts} pictures were too few to match."
    return f"{ranks}, as {'the ends of the scale were not given' if 'valence' in pool else 'valence was not rated'}."


def select(folder: PathLike, data: Dataset | None, request: Request, device: str) -> Selection:
    pool, ends, measures = _pool(folder, data, request, device)
    # With the flag, the search would pass over the unfamiliar pictures that were allowed.
    left = pool[~pool["reasons"].astype(bool)].drop(columns=["reasons", "unfamiliar"], errors="ignore")
    conditions = request.conditions or _default_conditions(pool, left, ends, request)
    _check_rules(conditions, ends)
    request = replace(request, conditions=conditions)
    why_ranks = _why_ranks(pool, ends) if conditions == _by_rank(pool, ends) else ""
    match = _match(left, conditions, request.match)
    try:
        places = _choose(left, request, match)[["condition", "list"]]
    except ValueError as refusal:
        notes = [str(refusal), "Predictions run from 1 to 7."] if data is None else [str(refusal)]
        if why_ranks:
            notes.append(why_ranks)
        if unfamiliar := pool["reasons"].tolist().count([UNFAMILIAR]):
            notes.append(f"{unfamiliar} pictures were left out as {UNFAMILIAR}; --unfamiliar uses them.")
        raise ValueError("\n".join(notes)) from None
    chosen = pool.loc[places.index].drop(columns="reasons").join(places)
    keep = dict(zip(chosen["name"], places.itertuples(index=False, name=None), strict=True))
    request = replace(
        request, count=len(chosen) // len(conditions), lists=int(places["list"].max()), keep=keep
    )
    return Selection(request, pool, chosen, match, ends, measures, why_ranks)
