"""What a norming study shows, as tables: its raters, its reliability and its norms."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

import pandas as pd

from ...datasets.dataset import Dataset
from ..studies.reliability import COLUMNS, reliability, trials_of
from ..studies.screening import FEWEST, drop_raters, screen_raters

if TYPE_CHECKING:
    from .validation import Validation

RATER_COLUMNS = ["rater", "scale", "ratings", "flagged", "reason", "dropped"]


@dataclass
class Findings:
    """`data` is `everyone` without the dropped raters. A table that the study cannot give has no rows."""

    everyone: Dataset
    data: Dataset
    named: list[str]  # the raters who were dropped by name
    drops_flagged: bool
    target: float
    raters: pd.DataFrame
    effect: pd.DataFrame
    reliability: pd.DataFrame
    norms: pd.DataFrame
    model: "Validation | None" = None

    @property
    def scales(self) -> list[str]:
        return list(pd.DataFrame(self.data.ratings))

    @property
    def emotions(self) -> list[str]:
        return list(pd.DataFrame(self.data.emotions))

    @property
    def judged(self) -> pd.DataFrame:
        """The rows of `raters` that have enough ratings to be screened."""
        return self.raters[self.raters["ratings"] >= FEWEST]

    @property
    def flagged(self) -> pd.DataFrame:
        return self.raters[self.raters["flagged"].astype(bool)]

    @property
    def vote_agreement(self) -> tuple[float, float] | None:
        """The chance that two votes name the same emotion: for one picture, and for two pictures."""
        if "votes" not in self.norms or not self.emotions:
            return None
        counted = self.norms[self.norms["votes"] > 1]
        if len(counted) < 2:
            return None
        shares = counted[self.emotions]
        repeats = (shares**2).sum(axis=1)  # if a vote could be drawn twice
        within = ((counted["votes"] * repeats - 1) / (counted["votes"] - 1)).mean()
        pairs = len(shares) * (len(shares) - 1)
        between = ((shares.sum() ** 2).sum() - repeats.sum()) / pairs
        return within, between

    @property
    def lost(self) -> pd.Series:
        """For each picture that the files or the folder have and the norms lack, the reason."""
        left_out = self.data.left_out.reindex(columns=["item", "row", "reason", "file"])
        left_out = left_out[left_out["item"].fillna("") != ""].drop_duplicates(["item", "reason"])
        stems = {PurePath(path).stem.casefold() for path in self.data.paths}
        items = left_out["item"].astype(str).str.casefold()
        is_in_norms = items.isin(stems) | items.map(lambda item: PurePath(item).stem).isin(stems)
        lost_a_rating = left_out["reason"].isin(["marked as missing", "no emotion rating", "no rater"])
        has_no_file = left_out["reason"] == "no picture of this name"
        is_whole = has_no_file | left_out[["row", "file"]].isna().all(axis=1)
        lost = left_out[is_whole | (lost_a_rating & ~is_in_norms)]
        return lost.groupby("item", sort=False)["reason"].first()


def _effect(everyone: Dataset, raters: pd.DataFrame) -> pd.DataFrame:
    """How each scale changes without the dropped `raters` or, if there are none, without the flagged."""
    chosen = raters[raters["dropped" if raters["dropped"].any() else "flagged"].astype(bool)]
    if len(chosen) in (0, len(raters)):
        return pd.DataFrame()
    fewer = drop_raters(everyone, chosen[["rater", "scale"]])
    shifts = (pd.DataFrame(fewer.ratings) - everyone.ratings).abs()
    columns = {
        "mean_shift": shifts.mean(),
        "largest_shift": shifts.max(),
        "icc_single_with": reliability(everyone, jackknife=False)["icc_single"],
        "icc_single_without": reliability(fewer, jackknife=False)["icc_single"],
    }
    table = pd.DataFrame(columns).rename_axis("scale")
    return table[table.index.isin(chosen["scale"])]


def examine(everyone: Dataset, named: list[str], drops_flagged: bool, target: float) -> Findings:
    data = drop_raters(everyone, named)  # which refuses a name that is nobody's
    raters = pd.DataFrame(columns=RATER_COLUMNS)
    if trials_of(everyone)["rater"].nunique() > 1:
        raters = screen_raters(everyone)
        raters["dropped"] = raters["rater"].astype(str).isin(named) | (raters["flagged"] & drops_flagged)
        data = drop_raters(everyone, raters.loc[raters["dropped"], ["rater", "scale"]])
    norms = data.norms
    if data.categories is not None:
        norms.insert(0, "category", data.categories)
    table = pd.DataFrame(columns=COLUMNS) if data.ratings is None else reliability(data, target)
    return Findings(
        everyone, data, named, drops_flagged, target, raters, _effect(everyone, raters), table, norms
    )
