"""The chores of the chapter "Your own study": its parameters, its checks and its folder of results."""

import itertools
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..datasets.dataset import Dataset
from ..features.extract import extract
from ..files import PathLike, cache_home, replacing
from ..metrics import reliability
from ..pictures.reading import PictureError

NUMBER = r"(?<![\d.])-?\d+(?:\.\d+)?"


def parse_scale(scale: Any) -> tuple[float, float] | None:
    """The two ends from "1, 9", "1-9", "-4 to 4" or a list."""
    if scale is None:
        return None
    ends = sorted(map(float, re.findall(NUMBER, str(scale))))
    if len(ends) != 2:
        raise ValueError(f'scale needs two numbers, such as "1, 9", not {scale!r}.')
    return ends[0], ends[1]


def parse_region(region: str | None, ratings: pd.DataFrame) -> dict[str, Any]:
    """Ranges from "valence 5 7, arousal 1 3". By default, the upper half of valence and the lower of arousal."""
    if region is None:
        return {
            name: tuple(r.quantile([0.5, 1] if name == "valence" else [0, 0.5]))
            for name, r in ratings.items()
        }
    ranges = {
        name: parse_scale(ends) for name, ends in re.findall(r"(valence|arousal)([^va]*)", region.lower())
    }
    if not ranges:
        raise ValueError(f'region looks like "valence 5 7, arousal 1 3", not {region!r}.')
    return ranges


def readable(data: Dataset, device: str = "auto") -> Dataset:
    """`data` without the pictures that cannot be read, which join its ``left_out``."""
    errors: list[PictureError] = []
    extract(data.paths, "embedding", device, on_error=errors.append)
    if not errors:
        return data
    kept = ~data.paths.isin([error.path for error in errors])
    tables: dict[str, Any] = {
        name: getattr(data, name) for name in ("paths", "groups", "emotions", "ratings", "raters")
    }
    damaged = pd.DataFrame([{"item": Path(error.path).name, "reason": error.reason} for error in errors])
    tables = {name: table[kept] for name, table in tables.items() if table is not None}
    return replace(data, **tables, left_out=pd.concat([data.left_out, damaged], ignore_index=True))


def agreement(data: Dataset) -> pd.Series:
    """Whatever measures of agreement between raters the file allows; empty if none."""
    raters = data.raters if data.raters is not None else pd.DataFrame()
    found: dict[str, float] = {}
    for name, means in data.valence_arousal.items() if data.valence_arousal is not None else ():
        if f"{name}_sd" in raters and f"{name}_n" in raters:
            share = reliability(means, raters[f"{name}_sd"], raters[f"{name}_n"])
            found |= {
                f"{name}: reliability of the means": share,
                f"{name}: noise ceiling (r)": max(share, 0) ** 0.5,
            }
    if data.emotions is not None and "votes" in raters and (raters["votes"] > 1).any():
        n = raters["votes"].where(raters["votes"] > 1)
        found["two raters of one picture agree"] = ((n * (data.emotions**2).sum(axis=1) - 1) / (n - 1)).mean()
        found["raters of different pictures agree"] = (data.emotions.mean() ** 2).sum()
    return pd.Series(found, dtype=float)


def new_folder(name: PathLike) -> Path:
    """Make `name`, or "name-2" and so on if it holds files, so that no earlier result is overwritten."""
    first = Path(name).expanduser().absolute()
    candidates = itertools.chain([first], (first.with_name(f"{first.name}-{n}") for n in itertools.count(2)))
    folder = next(
        path for path in candidates if not path.exists() or (path.is_dir() and not any(path.iterdir()))
    )
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def demonstration(data: Dataset) -> tuple[str, Path, tuple[float, float] | None]:
    """The folder, an untidy ratings file and the scale of a study of 150 of `data`'s pictures."""
    table = pd.concat([t for t in (data.valence_arousal, data.raters) if t is not None], axis=1)
    folder = os.path.commonpath(list(data.paths))
    table = table.sample(150, random_state=0).rename(
        index=lambda path: os.path.splitext(os.path.relpath(path, folder))[0]
    )
    table.loc["a misspelled name"] = table.iloc[0]
    file = cache_home() / "demonstration.csv"
    with replacing(file) as scratch:
        scratch.write_text(
            "Our study\n\n" + table.to_csv(sep=";", decimal=",", index_label="Picture"), "utf-8"
        )
    return folder, file, data.scale


def readable_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """The rows of `scores` that have no error. Says how many they are, and refuses if there are none."""
    errors = scores["error"][scores["error"] != ""]
    examples = [f"{Path(path).name}: {reason}" for path, reason in errors.head(3).items()]
    if len(errors) == len(scores):
        raise ValueError(f"No picture could be read. {'; '.join(examples)}")
    print(f"Scored {len(scores) - len(errors)} of {len(scores)} pictures.", *examples, sep="\n  ")
    return scores[scores["error"] == ""]
