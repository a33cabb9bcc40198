"""From a folder of pictures to a reviewed selection: the pool, what is left out of it, and the usual request."""

import os
import re
import shlex
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from ...datasets.dataset import Dataset, Ends
from ...files import PathLike
from ...pictures.duplicates import group_pictures
from ...pictures.finding import find_pictures
from ..scoring.scorer import Scorer
from .export import CONTENT, find_content, measure_stimuli
from .matching import identify, match_stimuli, named_in
from .search import Unmatched

USUAL_MATCH = ("luminance", "contrast", "saturation", "complexity", "people", "bars", "category")
COUNTS = (40, 30, 24, 16, 12, 8)
UNFAMILIAR = "unfamiliar to the model"


@dataclass(frozen=True)
class Request:
    """The options of `matching_report`, in types that JSON holds. A picture's name is its path below the folder."""

    conditions: Mapping[str, str] | None = None
    count: int | None = None
    match: Sequence[Any] | None = None
    lists: int = 2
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

    def revised(self, reject: Sequence[str], allow: Sequence[str]) -> Self:
        """With further verdicts, each of which overrules an earlier one on the same picture."""
        still_out = [name for name in self.reject if _forms(name).isdisjoint(map(_plain, allow))]
        return replace(self, reject=[*still_out, *reject], allow=[*self.allow, *allow])


def _plain(name: str) -> str:
    return Path(name).as_posix()


def _forms(name: str) -> set[str]:
    return {name, Path(name).name, Path(name).stem}


class Selection(NamedTuple):
    request: Request  # with which it is made again
    pool: (
        pd.DataFrame
    )  # every picture, with its ``name``, and a list of the ``reasons`` for which it was left out
    chosen: pd.DataFrame
    match: list[Any]
    ends: dict[str, Ends]
    measures: list[str]  # the scales and the covariates


def _originals(folder: PathLike) -> pd.Index:
    """Each picture there once, without the copies that an earlier run has left among them."""
    paths = pd.Index(find_pictures(folder))
    paths = paths[[not (Path(path).absolute().parent.parent / "conditions.js").exists() for path in paths]]
    return paths[~identify(paths).duplicated()]


def _pool(
    folder: PathLike, data: Dataset | None, request: Request, device: str
) -> tuple[pd.DataFrame, dict, list]:
    """Ratings or else predictions, and covariates, for each picture; the scales' ends; and the measures' names."""
    rated = pd.DataFrame() if data is None else pd.concat([data.ratings, data.emotions], axis=1)
    unrated = _originals(folder) if data is None or request.predict else pd.Index([])
    unrated = unrated[~identify(unrated).isin(identify(rated.index))]
    paths = [*rated.index, *unrated]
    covariates = measure_stimuli(paths, request.size, request.fit, device, on_error=lambda error: None)
    readable = covariates.dropna().index
    if readable.empty:
        raise ValueError(f"There are no pictures that can be read in {os.path.abspath(folder)}.")

    pool = rated.assign(values_from="rated")
    ends = {} if data is None else data.ends
    if len(unrated):
        scorer = (
            Scorer.load() if data is None else Scorer.fit(data.subset(data.paths.isin(readable)), (), device)
        )
        ends = scorer.ends
        scores = scorer.score(unrated, device).select_dtypes(["number", "boolean"])
        pool = pd.concat([pool, scores.assign(values_from="predicted")])
    covariates = covariates.round({"bars": 2}).rename(
        columns=lambda name: f"{name}_measured" if name in pool else name
    )
    pool = pool.join(covariates)
    pool["group"] = group_pictures(pool.index, None if data is None else data.groups.reindex(pool.index))
    if data is not None and data.categories is not None:
        pool["category"] = data.categories.astype(object).reindex(pool.index).fillna("unknown")
    pool["name"] = [Path(os.path.relpath(path, os.path.expanduser(folder))).as_posix() for path in pool.index]
    pool["folder"] = pool["name"].map(os.path.dirname)
    return pool, ends, [*(ends if data is None else rated), *covariates]


def _full_names(names: pd.Series, given: Sequence[str]) -> list[str]:
    """Where it is clear which picture is meant, a name may lack its subfolder and its extension."""
    full = []
    for name in map(_plain, given):
        found = [each for each in names if each == name]
        found = found or [each for each in names if name in _forms(each)]
        if len(found) != 1:
            raise ValueError(
                f"{name!r} may be any of {found}." if found else f"No picture is called {name!r}."
            )
        full += found
    return list(dict.fromkeys(full))


def _reasons(pool: pd.DataFrame, request: Request, device: str) -> list[list[str]]:
    is_readable = pool.filter(["bars", "bars_measured"]).iloc[:, -1].notna()
    found = pd.DataFrame(index=pool.index)
    if request.exclude:
        found = find_content(pool.index[is_readable], request.exclude, device).reindex(
            pool.index, fill_value=False
        )
    if "unfamiliar" in pool and not request.unfamiliar:
        found[UNFAMILIAR] = pool["unfamiliar"].isin([True])
    found.loc[pool["name"].isin(request.allow)] = False
    found["rejected"] = pool["name"].isin(request.reject)
    found["unreadable"] = ~is_readable
    return [found.columns[row].tolist() for row in found.to_numpy()]


def usual_conditions(pool: pd.DataFrame, ends: Mapping[str, Ends]) -> dict[str, str]:
    """Around the middle of the valence scale or, if that is unknown or one end is rare, by rank on the first scale."""
    calm = ""
    if {"valence", "arousal"} <= set(pool):
        low, high = ends.get("arousal", (0, float("inf")))
        calm = f" and arousal <= {min(pool['arousal'].quantile(1 / 3), (low + high) / 2):.3g}"
    if "valence" in ends:
        low, high = ends["valence"]
        a, b, c, d = (f"{low + (high - low) * part / 24:.3g}" for part in (9, 10, 14, 16))
        rules = {
            "negative": f"valence < {a}",
            "neutral": f"{b} < valence < {c}{calm}",
            "positive": f"valence > {d}",
        }
        if all(pool.eval(rule).sum() >= 3 * min(COUNTS) for rule in rules.values()):
            return rules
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
            limits = re.findall(rf"{word}\s*[<>=]+\s*{number}", rule) + re.findall(
                rf"{number}\s*[<>=]+\s*{word}", rule
            )
            if any(not low <= float(limit) <= high for limit in limits):
                raise ValueError(
                    f"The rule for {name!r} is for another scale: here {scale} runs from {low:g} to {high:g}."
                )


def _entries(given: Any, pool: pd.DataFrame) -> list[Any]:
    """Each for one column. "arousal: sad/glad" stands for ``{"arousal": ["sad", "glad"]}``."""
    if isinstance(given, Mapping):
        return [{column: between} for column, between in given.items()]
    column, colon, between = str(given).partition(":")
    if given in pool or not colon:
        return [given]
    return [{column.strip(): [name.strip() for name in between.split("/")]}]


def _matched(pool: pd.DataFrame, conditions: Mapping[str, str], asked: Sequence[Any] | None) -> list[Any]:
    """What was `asked` or else is usual, and ``values_from``. Only what varies, and no rule names, is added."""
    named = {name: named_in(rule, pool) for name, rule in conditions.items()}
    free = [column for column in pool if pool[column].nunique() > 1 and column not in sum(named.values(), [])]
    match = [entry for given in asked or () for entry in _entries(given, pool)]
    if asked is None:
        measured = [f"{name}_measured" if f"{name}_measured" in pool else name for name in USUAL_MATCH]
        match = [name for name in measured if name in free]
        emotional = [name for name in conditions if "arousal" not in named[name] and name != "neutral"]
        if "arousal" in pool and len(emotional) > 1:
            match.append({"arousal": emotional})
    if "values_from" in free and "values_from" not in match:
        match.append("values_from")
    return match


def variable(entry: Any) -> str:
    """The column of an entry of `match`."""
    return next(iter(entry)) if isinstance(entry, Mapping) else entry


def _choose(pool: pd.DataFrame, request: Request, match: list[Any]) -> pd.DataFrame:
    """The largest usual selection. If a variable is in the way, the error gives a shorter `match` that works."""
    kept = pd.DataFrame(request.keep.values(), list(request.keep), ["condition", "list"])
    keep = pool[["name"]].join(kept, "name", "inner")
    options: dict[str, Any] = {
        "groups": "group",
        "keep": keep,
        "tolerance": request.tolerance,
        "random_state": request.seed,
    }
    usual = dict.fromkeys(max(2, count // max(request.lists, 1)) * request.lists for count in COUNTS)
    obstacles: dict[str, Unmatched] = {}
    while True:
        rest = [entry for entry in match if variable(entry) not in obstacles]
        refusals: list[ValueError] = []
        for count in usual if request.count is None else [request.count]:
            try:
                chosen = match_stimuli(pool, request.conditions or {}, count, rest, request.lists, **options)
            except ValueError as refusal:
                refusals.append(refusal)
                continue
            if not obstacles:
                return chosen
            texts = [
                entry if isinstance(entry, str) else f"{variable(entry)}: {'/'.join(entry[variable(entry)])}"
                for entry in rest
            ]
            raise ValueError(
                f"This pool cannot be matched on {', '.join(obstacles)}. {next(iter(obstacles.values()))}\n"
                f"If the conditions may differ in that, this gives {count} pictures each: --match {shlex.join(texts)}"
            )
        optional = set(map(variable, rest)) - {"values_from"}
        blamed = [each for each in refusals if isinstance(each, Unmatched) and each.column in optional]
        if not blamed:
            raise refusals[-1]
        [(worst, _)] = Counter(each.column for each in blamed).most_common(1)
        obstacles[worst] = next(each for each in blamed if each.column == worst)


def select(folder: PathLike, data: Dataset | None, request: Request, device: str) -> Selection:
    pool, ends, measures = _pool(folder, data, request, device)
    reject = _full_names(pool["name"], request.reject)
    allow = [name for name in _full_names(pool["name"], request.allow) if name not in reject]
    conditions = request.conditions or usual_conditions(pool, ends)
    _check_rules(conditions, ends)
    request = replace(request, conditions=conditions, reject=reject, allow=allow)
    pool["reasons"] = _reasons(pool, request, device)

    # Under its own name, the flag would make the search pass over the pictures that were allowed.
    left = (
        pool[~pool["reasons"].astype(bool)]
        .drop(columns="reasons")
        .rename(columns={"unfamiliar": "_unfamiliar"})
    )
    match = _matched(left, conditions, request.match)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* to keep had to change")  # the report names them
            chosen = _choose(left, request, match).rename(columns={"_unfamiliar": "unfamiliar"})
    except ValueError as refusal:
        notes = [
            f"Predictions run from {low:g} to {high:g}." for low, high in set(ends.values()) if data is None
        ]
        if unfamiliar := pool["reasons"].tolist().count([UNFAMILIAR]):
            notes.append(f"{unfamiliar} pictures were left out as {UNFAMILIAR}; --unfamiliar uses them.")
        raise ValueError("\n".join([str(refusal), *notes])) from None
    places = {
        name: (condition, number)
        for name, condition, number in chosen[["name", "condition", "list"]].to_numpy()
    }
    request = replace(request, count=len(chosen) // len(conditions), keep=places)
    return Selection(request, pool, chosen, match, ends, measures)
