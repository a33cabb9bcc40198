"""Intraclass correlations: their speed beside pingouin, and how often their intervals hold the true value."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pingouin

import affectlib as al
from affectlib.toolkit.studies.reliability import Panel, jackknife_interval, two_way

from .timing import report, timed

STUDIES = 200  # for each design and kind of rater
# Lists of pictures with raters of their own, each list's pictures and raters, and the share of its cells that is seen.
DESIGNS = {
    "60 pictures, all seen by 10 raters": (1, 60, 10, 1.0),
    "Four lists of 50, each with 8 raters": (4, 50, 8, 1.0),
    "150 pictures, 40 raters who see 15% at random": (1, 150, 40, 0.15),
}

Draw = Callable[[int, int, np.random.Generator], np.ndarray]


def normal(pictures: int, raters: int, rng: np.random.Generator) -> np.ndarray:
    """The textbook's raters, with variances of 1 for pictures, 0.25 for raters and 1 for the rest."""
    return rng.normal(size=(pictures, 1)) + rng.normal(0, 0.5, raters) + rng.normal(size=(pictures, raters))


def resampled(table: np.ndarray, pictures: int, raters: int, rng: np.random.Generator) -> np.ndarray:
    rows = rng.choice(table.shape[0], pictures)
    columns = rng.choice(table.shape[1], raters)
    return table[np.ix_(rows, columns)]


def as_trials(table: np.ndarray) -> pd.DataFrame:
    pictures, raters = np.nonzero(~np.isnan(table))
    return pd.DataFrame(
        {"rater": raters, "picture": pictures, "scale": "any", "rating": table[pictures, raters]}
    )


def true_ratio(table: np.ndarray) -> float:
    """Of the population from which `resampled` draws."""
    return table.mean(axis=1).var() / table.var(axis=1).mean()


def coverage(draw: Draw, truth: float, design: tuple[int, int, int, float]) -> str:
    """The share of intervals that hold `truth`: the textbook's, and the default."""
    lists, pictures, raters, seen = design
    rng = np.random.default_rng(0)
    hits = []
    for _ in range(STUDIES):
        table = draw(lists * pictures, lists * raters, rng)
        is_in_list = np.kron(np.eye(lists), np.ones((pictures, raters))) > 0
        is_seen = is_in_list & (rng.random(table.shape) < seen)
        panel = Panel.of(as_trials(np.where(is_seen, table, np.nan)))
        anova = two_way(panel)
        low, high = anova.interval(True)
        wide_low, wide_high = jackknife_interval(panel, anova, True, rng)
        hits.append([low < truth < high, np.fmin(low, wide_low) < truth < np.fmax(high, wide_high)])
    return "{:.0%}, {:.0%}".format(*np.mean(hits, axis=0))


def speed(table: np.ndarray) -> None:
    trials = as_trials(table)
    task = f"ICCs of {table.shape[0]} pictures x {table.shape[1]} raters"
    theirs, expected = timed(pingouin.intraclass_corr, trials, "picture", "rater", "rating", repeats=3)
    for jackknife in (False, True):
        ours, found = timed(partial(al.reliability, trials, jackknife=jackknife), repeats=3)
        gap = abs(found["icc_single"].iloc[0] - expected["ICC"].iloc[1])
        report(task, "pingouin", theirs, ours, f"jackknife={jackknife}; results differ by {gap:.0e}")


def main() -> None:
    warnings.simplefilter("ignore")
    trials = al.load_dataset("oasis_trials").trials
    assert trials is not None
    populations: dict[str, tuple[Draw, float]] = {"normal": (normal, 1 / 1.25)}
    for scale, rows in trials.groupby("scale", sort=False):
        wide = rows.pivot(index="picture", columns="rater", values="rating")
        its_raters = wide.loc[:, wide.iloc[0].notna()]  # those of the first picture's list
        table = its_raters[its_raters.notna().mean(axis=1) > 0.9].dropna(axis=1).to_numpy()
        print(f"{scale}: a population of {table.shape[0]} pictures and {table.shape[1]} raters")
        populations[scale] = (partial(resampled, table), true_ratio(table))
    for shape in ((225, 100), (2000, 200)):
        speed(normal(*shape, np.random.default_rng(0)))
    print("| Design |", " | ".join(populations), "|")
    for name, design in DESIGNS.items():
        cells = [coverage(draw, truth, design) for draw, truth in populations.values()]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
