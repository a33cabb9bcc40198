"""Storing the ratings of the built-in OASIS."""

from pathlib import Path

import pandas as pd

from .catalog import BUILT_IN_OASIS as RATINGS
from .dataset import Dataset


def write(oasis: Dataset) -> None:
    """Store the ratings of `oasis`, a whole copy with its pictures."""
    table = pd.concat([oasis.ratings, oasis.raters], axis=1).rename(index=lambda path: Path(path).name)
    credit = "# OASIS, by Kurdi, Lozano and Banaji (2017), doi:10.3758/s13428-016-0715-3. Free for use in research.\n"
    RATINGS.write_text(credit + table.to_csv(float_format="%.7g", lineterminator="\n"), "utf-8")
