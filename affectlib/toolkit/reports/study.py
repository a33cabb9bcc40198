"""The chores of the chapters that take a reader's own files: parameters and checks."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from ...datasets.dataset import Dataset, Ends
from ...features.extract import extract
from ...pictures.finding import find_pictures
from ...pictures.reading import PictureError
from ..scoring.scorer import check_enough

NUMBER = r"(?<![\d.])-?\d+(?:\.\d+)?"


def existing(parameter: Any) -> Any:
    """A parameter as a path, or a list of them. One that leads nowhere is an error that says where it looked."""
    if parameter is None:
        return None
    if isinstance(parameter, list | tuple):
        return [existing(item) for item in parameter]
    path = Path(str(parameter)).expanduser()  # papermill turns the folder "2024" into a number
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path.absolute()}.")
    return path


def parse_scale(scale: Any) -> Any:
    """The two ends from "1, 9", "1-9", "-4 to 4" or a list, in the order given; or a dict of such, by scale."""
    if scale is None:
        return None
    if isinstance(scale, dict):
        return {name: parse_scale(ends) for name, ends in scale.items()}
    ends = tuple(map(float, re.findall(NUMBER, str(scale))))
    if len(ends) != 2:
        raise ValueError(f'A range needs two numbers, such as "1, 9", not {scale!r}.')
    return ends


def parse_region(region: str | None, ratings: pd.DataFrame) -> dict[str, Ends]:
    """Ranges from "valence 5 7, arousal 1 3", for any of the scales in `ratings`.

    By default, the upper half of valence and the lower half of arousal or, without those, the upper half of the
    first scale.
    """
    if region is None:
        halves = {"valence": [0.5, 1], "arousal": [0, 0.5]}
        halves = {name: half for name, half in halves.items() if name in ratings} or {
            ratings.columns[0]: [0.5, 1]
        }
        limits = {name: ratings[name].quantile(half) for name, half in halves.items()}
        # Half the pictures may share one rating, and a range needs a width.
        return {name: (low, max(high, low + 1e-6)) for name, (low, high) in limits.items()}
    scales = {name.casefold(): name for name in ratings}
    longest_first = sorted(scales, key=len, reverse=True)
    before, *parts = re.split(f"({'|'.join(map(re.escape, longest_first))})", region.casefold())
    if before.strip() or not parts:
        raise ValueError(
            f'region looks like "{ratings.columns[0]} 5 7", with any of {list(ratings)}; not {region!r}.'
        )
    ranges = {scales[name]: parse_scale(ends) for name, ends in zip(parts[::2], parts[1::2], strict=True)}
    return {name: (min(ends), max(ends)) for name, ends in ranges.items()}


def parse_phrases(concepts: Any) -> list[str]:
    """The phrases in a list, or in a text with commas between them."""
    parts = (
        concepts
        if isinstance(concepts, list | tuple)
        else str("" if concepts is None else concepts).split(",")
    )
    return [text for part in parts if (text := str(part).strip())]


def readable(data: Dataset, device: str = "auto") -> Dataset:
    """`data` without the pictures that cannot be read, which join its ``left_out``. Refuses if too few remain."""
    errors: list[PictureError] = []
    extract(data.paths, "embedding", device, on_error=errors.append)
    reasons = {error.path: error.reason for error in errors}
    kept = data.subset(~data.paths.isin(list(reasons)), reasons)
    check_enough(kept)
    return kept


def readable_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """The rows of `scores` that have no error. Says how many they are, and refuses if there are none."""
    errors = scores["error"][scores["error"] != ""]
    examples = [f"{Path(path).name}: {reason}" for path, reason in errors.head(3).items()]
    if len(errors) == len(scores):
        raise ValueError(f"No picture could be read. {'; '.join(examples)}")
    print(f"Scored {len(scores) - len(errors)} of {len(scores)} pictures.", *examples, sep="\n  ")
    return scores[scores["error"] == ""]


def without_rating(data: Dataset, pictures: Path | None, ratings: Path | list[Path] | None) -> list[Path]:
    """The pictures that ``load_ratings(ratings, pictures)`` left out of `data`: not listed, or lacking a rating."""
    place = pictures or (ratings[0] if isinstance(ratings, list) else ratings)
    if place is None:
        return []
    folder = place if place.is_dir() else place.parent
    return [Path(path) for path in find_pictures(folder) if path not in data.paths]
