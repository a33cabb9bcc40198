"""The chores of the chapter on matched stimuli: its pool, and what it asks for unless the reader says otherwise."""

import itertools
import json
import os
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...chapter import tell_terminal
from ...datasets.dataset import Dataset
from ...pictures.duplicates import group_pictures
from ...pictures.finding import find_pictures
from ...tables import write_table
from ..ratings.values import is_blank
from ..scoring import Scorer
from ..studies.matching import match_stimuli
from . import norming
from .study import parse_phrases, readable, readable_scores

MATCH = ["luminance", "contrast", "saturation", "complexity", "people"]
ALWAYS_MATCHED = ["category", "values_from"]
COUNTS = (40, 30, 24, 16, 12, 8)


def _is_export(folder: Path) -> bool:
    return (folder / "conditions.js").exists() and (folder / "stimuli.csv").exists()


def _originals(places: Sequence[Path]) -> Sequence[str | Path]:
    """The pictures there, without the copies that an earlier run has left among them."""
    originals = [path for path in find_pictures(places) if not any(map(_is_export, Path(path).parents[:2]))]
    return originals or places


def pool(data: Dataset | None, unrated: Sequence[Path], device: str = "auto") -> pd.DataFrame:
    """A row per picture: the ratings of `data`, or else predictions, with ``values_from``, ``group`` and ``folder``.

    The `unrated` are scored by a model of `data`, so that they are on its scales, or without it by the shipped one.
    """
    parts = []
    if data is not None:
        parts.append(pd.concat([data.ratings, data.emotions], axis=1).assign(values_from="rated"))
    if unrated:
        scorer = Scorer.load() if data is None else Scorer.fit(readable(data, device), device=device)
        scores = readable_scores(scorer.score(_originals(unrated), device))
        numbers_and_flag = scores.select_dtypes(["number", "boolean"])
        parts.append(numbers_and_flag.assign(values_from="predicted"))
    table = pd.concat(parts)
    themes = None if data is None else data.groups.reindex(table.index)
    folders = [os.path.basename(os.path.dirname(path)) for path in table.index]
    return table.assign(group=group_pictures(table.index, themes), folder=folders)


def _check_listed(table: pd.DataFrame, is_lacking: pd.Series, what: str, source: object) -> None:
    lacking = table.index[is_lacking & (table["values_from"] == "predicted")]
    if len(lacking):
        raise ValueError(
            f"{len(lacking)} unrated pictures, such as {Path(lacking[0]).name!r}, have no {what} in {source}, so the "
            f"matching could not allow for it. Give each a row with its {what} and empty ratings, or leave out predict."
        )


def with_labels(
    table: pd.DataFrame, data: Dataset, categories: Any, ratings: Any, options: Mapping[str, Any]
) -> pd.DataFrame:
    """The pool with ``category``, and with the unrated pictures in their themes' groups. They must have both."""
    if data.group_labels is not None and ratings is not None and "predicted" in table["values_from"].array:
        themes = norming.read_column(table.index, options["columns"]["group"], ratings, options)
        _check_listed(table, themes.isna(), "group", themes.name)
        table = table.assign(group=group_pictures(table.index, themes.mask(is_blank(themes))))
    if categories or ratings is None:
        labels = norming.categories(data, categories, ratings, options, table.index)
        if labels is not None:
            _check_listed(table, labels == norming.NO_CATEGORY, "category", labels.name)
            table = table.assign(category=labels)
    return table


def parse_conditions(
    conditions: Any, table: pd.DataFrame, ends: Mapping[str, tuple[float, float]]
) -> dict[str, str]:
    """Rules from a dict, or from "sad: valence < 3; glad: valence > 5".

    By default negative, neutral and positive, around the middle of the valence scale. If its `ends` are unknown or
    one of those is nearly empty, the low, middle and high pictures of valence or of the first scale.
    """
    if isinstance(conditions, str):
        pairs = [part.partition(":") for part in conditions.split(";") if part.strip()]
        if not all(rule for _, _, rule in pairs):
            raise ValueError(
                f'conditions looks like "sad: valence < 3; glad: valence > 5", not {conditions!r}.'
            )
        return {name.strip(): rule.strip() for name, _, rule in pairs}
    if conditions is not None:
        return conditions
    if "valence" in ends:
        low, high = ends["valence"]
        a, b, c, d = (f"{low + (high - low) * part / 24:.3g}" for part in (9, 10, 14, 16))
        rules = {
            "negative": f"valence < {a}",
            "neutral": f"{b} < valence < {c}",
            "positive": f"valence > {d}",
        }
        if all(table.eval(rule).sum() >= 3 * min(COUNTS) for rule in rules.values()):
            return rules
    scale = "valence" if "valence" in table else table.columns[0]
    a, b, c, d = (f"{value:.4g}" for value in table[scale].quantile([0.3, 0.35, 0.65, 0.7]))
    return {"low": f"`{scale}` <= {a}", "middle": f"{b} <= `{scale}` <= {c}", "high": f"`{scale}` >= {d}"}


def _parse_entry(text: str) -> Any:
    name, colon, between = text.partition(":")
    return {name.strip(): [each.strip() for each in between.split("/")]} if colon else text


def _entry_as_text(entry: Any) -> str:
    if not isinstance(entry, dict):
        return str(entry)
    return ", ".join(f"{name}: {'/'.join(map(str, between))}" for name, between in entry.items())


def parse_match(match: Any, table: pd.DataFrame, conditions: Mapping[str, str]) -> list[Any]:
    """A list, or as in "faces, arousal: sad/glad". By default, what the conditions do not name of `MATCH` and arousal.

    ``category`` and ``values_from`` are added, if they vary in the pool and no condition names them.
    """
    varied = re.findall(r"\w+", " ".join(conditions.values()))
    if match is None:
        match = [name for name in MATCH if name not in varied]
        for pair in (["negative", "positive"], ["low", "high"]):
            if "arousal" in table and "arousal" not in varied and set(pair) <= conditions.keys():
                match.append({"arousal": pair})
    entries = [match] if isinstance(match, dict) else match
    if isinstance(match, str):
        entries = [text if text in table else _parse_entry(text) for text in parse_phrases(match)]
    mixed = [name for name in table.filter(ALWAYS_MATCHED) if table[name].nunique() > 1]
    return [*entries, *(name for name in mixed if name not in entries and name not in varied)]


def parse_size(size: Any) -> tuple[int, ...]:
    """From "800x600", "800, 600" or a list."""
    return tuple(map(int, re.findall(r"\d+", str(size))))


def within_reach(
    table: pd.DataFrame, conditions: Mapping[str, str], match: list[Any], count: int | None, **settings: Any
) -> int:
    """`count`, or without it the largest usual one, if `match_stimuli` can meet it with `settings`.

    If not, the error names the variables at fault, and gives a parameter ``match`` that was seen to work.
    """
    lists = settings["lists"]
    usual = list(dict.fromkeys(max(2, each // max(lists, 1)) * lists for each in COUNTS))
    by_name = {next(iter(entry)) if isinstance(entry, dict) else entry: entry for entry in match}
    optional = {name: entry for name, entry in by_name.items() if name not in ALWAYS_MATCHED}
    obstacles: dict[str, ValueError] = {}
    while True:
        entries = [entry for name, entry in by_name.items() if name not in obstacles]
        refusals = []
        for each in usual if count is None else [count]:
            try:
                match_stimuli(table, conditions, each, entries, **settings)
            except ValueError as refusal:
                refusals.append(refusal)
                continue
            if not obstacles:
                return each
            rest = ", ".join(
                _entry_as_text(entry) for name, entry in optional.items() if name not in obstacles
            )
            raise ValueError(
                f"This pool cannot be matched on {', '.join(obstacles)}. {next(iter(obstacles.values()))}\n"
                f"If the conditions may differ in that, this gives {each} pictures each: -p match {shlex.quote(rest)}"
            )
        blamed = [
            (name, refusal)
            for refusal in refusals
            for name in optional
            if name not in obstacles and re.match(f"{re.escape(name)}(:.*)? cannot", str(refusal))
        ]
        if not blamed:
            raise refusals[-1]
        [(worst, _)] = Counter(name for name, _ in blamed).most_common(1)
        obstacles[worst] = dict(blamed)[worst]


def save_request(folder: Path, request: Mapping[str, Any], raters: pd.DataFrame | None) -> None:
    """Keep the `request` and the `raters` in `folder`, and tell the terminal what is there."""
    (folder / "settings.json").write_text(json.dumps(request, indent=1, default=str) + "\n", "ascii")
    lines = [f"Chose {request['count']} pictures for each of"]
    lines += [f"  {name}: {rule}" for name, rule in request["conditions"].items()]
    lines.append(f"matched on {', '.join(map(_entry_as_text, request['match'])) or 'nothing'}.")
    if raters is not None:
        write_table(raters, folder / "raters.csv")
        if kept := raters.loc[raters["flagged"] & ~raters["dropped"], "rater"].nunique():
            lines.append(
                f"Flagged raters whose ratings count: {kept}. See raters.csv, and -p drop_raters flagged."
            )
    tell_terminal("\n".join([*lines, f"The results are in {folder}"]))


def unused_name(name: Any) -> Path:
    """`name`, or "name-2" and so on, so that no earlier result is overwritten."""
    first = Path(str(name)).expanduser().absolute()
    later = (Path(f"{first}-{number}") for number in itertools.count(2))
    return next(folder for folder in itertools.chain([first], later) if not os.path.lexists(folder))


def is_named(paths: pd.Index, names: Any) -> list[bool]:
    """Which of `paths` have one of the file `names`, with or without the extension. Each must be there."""
    wanted = set(parse_phrases(names))
    forms = [{path, Path(path).name, Path(path).stem} for path in paths]
    if unknown := wanted.difference(*forms):
        raise ValueError(f"No picture of the pool is called {sorted(unknown)}.")
    return [not wanted.isdisjoint(own) for own in forms]
