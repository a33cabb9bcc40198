"""OASIS without its pictures, so that real ratings are on every machine; and its themes.

The means, spreads and counts in ``oasis.csv`` are those published by Kurdi, Lozano and Banaji (2017), who offer
them for free use in research. ``python -m affectlib.features.stored`` rebuilds that file and the features.
"""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from .dataset import CIRCUMPLEX, Dataset

RATINGS = Path(__file__).with_name("oasis.csv")

# Themes that name one subject in two ways. The list is model-written.
SYNONYMS = {
    "Car crash": "Car accident",
    "Depressed face": "Sad face",
    "Depressed pose": "Sad pose",
    "Drink": "Alcohol",
    "Graveyard": "Cemetery",
    "Miserable face": "Sad face",
    "Miserable pose": "Sad pose",
    "Party": "Celebration",
    "Prison": "Jail",
    "Road": "Street",
    "Skydiving": "Parachuting",
    "Smiling face": "Happy face",
    "Sunflower": "Flowers",
    "Thunderstorm": "Lightning",
    "Weapon": "Gun",
}


def themes(paths: Iterable[str]) -> list[str]:
    """Each OASIS picture's theme: "Prison 2.jpg" is of the theme "Jail"."""
    names = [Path(path).stem.rstrip("0123456789 ") for path in paths]
    return [SYNONYMS.get(name, name) for name in names]


def load() -> Dataset:
    table = pd.read_csv(RATINGS, index_col="path", comment="#")
    numbers, _ = pd.factorize(pd.Series(themes(table.index)))
    return Dataset(
        "oasis",
        table.index,
        groups=pd.Series(numbers, table.index, name="group"),
        ratings=table[list(CIRCUMPLEX)],
        scale=(1, 7),
        raters=table.drop(columns=list(CIRCUMPLEX)).astype(float),
        has_pictures=False,
    )


def write(oasis: Dataset) -> None:
    """Store the ratings of `oasis`, a whole copy with its pictures."""
    table = pd.concat([oasis.ratings, oasis.raters], axis=1).rename(index=lambda path: Path(path).name)
    credit = "# OASIS, by Kurdi, Lozano and Banaji (2017), doi:10.3758/s13428-016-0715-3. Free for use in research.\n"
    RATINGS.write_text(credit + table.to_csv(float_format="%.7g", lineterminator="\n"), "utf-8")
