"""The chores of the chapter on matched stimuli: its pool, and what it asks for unless the reader says otherwise."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..datasets.dataset import Dataset
from ..pictures.duplicates import group_pictures
from ..pictures.finding import find_pictures
from ..scoring import Scorer
from ..studies.equating import match_stimuli
from .study import parse_phrases, readable, readable_scores

MATCH = ["luminance", "contrast", "saturation", "complexity", "people"]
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


def parse_match(match: Any, table: pd.DataFrame, conditions: Mapping[str, str]) -> list[Any]:
    """A list, or names with commas between. By default, what the conditions do not name of `MATCH` and arousal.

    ``category`` and ``values_from`` are added, if they vary in the pool and no condition names them.
    """
    varied = re.findall(r"\w+", " ".join(conditions.values()))
    if match is None:
        match = [name for name in MATCH if name not in varied]
        for pair in (["negative", "positive"], ["low", "high"]):
            if "arousal" in table and "arousal" not in varied and set(pair) <= conditions.keys():
                match.append({"arousal": pair})
    entries = (
        parse_phrases(match) if isinstance(match, str) else [match] if isinstance(match, dict) else match
    )
    mixed = [name for name in table.filter(["category", "values_from"]) if table[name].nunique() > 1]
    return [*entries, *(name for name in mixed if name not in entries and name not in varied)]


def parse_size(size: Any) -> tuple[int, ...]:
    """From "800x600", "800, 600" or a list."""
    return tuple(map(int, re.findall(r"\d+", str(size))))


def within_reach(
    table: pd.DataFrame, conditions: Mapping[str, str], match: list[Any], may_drop: bool, **settings: Any
) -> tuple[int, list[Any]]:
    """The largest usual count that `match_stimuli` can meet with `settings`, and what it is then matched on.

    If there is none and it `may_drop`, the variable that was most often at fault is given up, and it says so.
    """
    lists = settings["lists"]
    counts = list(dict.fromkeys(max(2, each // max(lists, 1)) * lists for each in COUNTS))
    by_name = {next(iter(entry)) if isinstance(entry, dict) else entry: entry for entry in match}
    at_fault: Counter[str] = Counter()
    for count in counts:
        try:
            match_stimuli(table, conditions, count, match, **settings)
            return count, match
        except ValueError as error:
            refusal = error
        at_fault.update(name for name in by_name if re.match(f"{re.escape(name)}(:.*)? cannot", str(refusal)))
    if not (may_drop and at_fault):
        raise refusal
    [(worst, _)] = at_fault.most_common(1)
    print(f"NOT MATCHED: {worst}. This pool is too small or too one-sided for it.")
    fewer = [entry for name, entry in by_name.items() if name != worst]
    return within_reach(table, conditions, fewer, len(fewer) > 1, **settings)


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
