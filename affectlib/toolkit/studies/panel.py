"""One scale's single ratings as arrays, which is what resampling raters needs to be quick."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ...datasets.dataset import Dataset

COLUMNS = ["rater", "picture", "scale", "rating"]


def trials_of(data: Dataset | pd.DataFrame) -> pd.DataFrame:
    """The single ratings of a data set, which may be none, or those of a table like ``Dataset.trials``."""
    if isinstance(data, Dataset):
        if data.trials is None or data.ratings is None:
            return pd.DataFrame(columns=COLUMNS)
        return data.trials[data.trials["scale"].isin(data.ratings.columns)]
    if not set(COLUMNS) <= set(data):
        raise ValueError(f"A table of trials needs the columns {COLUMNS}, and this has {list(data)[:12]}.")
    trials = data.dropna(subset=["picture", "scale", "rating"])
    repeats = trials[trials.duplicated(["rater", "picture", "scale"]) & trials["rater"].notna()]
    if len(repeats):
        raise ValueError(f"A rater rates a picture twice, as in {repeats.iloc[0].to_dict()}. Average those.")
    return trials


@dataclass(frozen=True)
class Panel:
    """Each rating with its picture and rater, both numbered from 0 without gaps, in the order of the pictures."""

    pictures: np.ndarray
    raters: np.ndarray
    ratings: np.ndarray

    @classmethod
    def of(cls, trials: pd.DataFrame) -> Self:
        """Numbers follow the sorted names. A rating without a rater's name counts as one more rater's."""
        pictures, _ = pd.factorize(trials["picture"], sort=True)
        raters, names = pd.factorize(trials["rater"], sort=True)
        is_nameless = raters < 0
        raters[is_nameless] = len(names) + np.arange(is_nameless.sum())
        order = np.argsort(pictures, kind="stable")
        return cls(pictures[order], raters[order], trials["rating"].to_numpy(float)[order])

    def __getitem__(self, is_kept: np.ndarray) -> "Panel":
        return Panel(
            _closed_up(self.pictures[is_kept]), _closed_up(self.raters[is_kept]), self.ratings[is_kept]
        )

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of ratings of each picture."""
        return np.bincount(self.pictures)

    def table(self, cells: np.ndarray | float) -> sparse.csr_array:
        """(pictures, raters), with `cells` where there are ratings."""
        starts = np.r_[0, self.counts.cumsum()]
        return sparse.csr_array((np.full(self.ratings.shape, cells, float), self.raters, starts))

    def means(self, is_used: np.ndarray) -> np.ndarray:
        """Each picture's mean over the ratings that are used, of which each has some."""
        return np.bincount(self.pictures, is_used * self.ratings) / np.bincount(self.pictures, is_used)

    def turns(self, rng: np.random.Generator) -> np.ndarray:
        """Line the raters up at random. For each rating, how many raters of its picture come before its own."""
        places = rng.permutation(self.raters.max() + 1)
        order = np.argsort(self.pictures * len(places) + places[self.raters])
        counts = self.counts
        turns = np.empty_like(order)
        turns[order] = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
        return turns


def _closed_up(numbers: np.ndarray) -> np.ndarray:
    is_present = np.bincount(numbers) > 0
    return (is_present.cumsum() - 1)[numbers]
