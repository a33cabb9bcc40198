"""Intraclass correlations beside pingouin's. `benchmarks.panels` measures how often their intervals hold."""

import warnings

import numpy as np
import pingouin

import affectlib as al

from .panels import as_trials
from .timing import report, timed


def speed(table: np.ndarray) -> None:
    trials = as_trials(table)
    task = f"ICCs of {table.shape[0]} pictures x {table.shape[1]} raters"
    theirs, expected = timed(pingouin.intraclass_corr, trials, "picture", "rater", "rating", repeats=3)
    ours, found = timed(al.reliability, trials, repeats=3)
    gap = abs(found["icc_single"].iloc[0] - expected["ICC"].iloc[1])
    report(task, "pingouin", theirs, ours, f"results differ by {gap:.0e}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    of_pictures = rng.normal(size=(2000, 1))
    of_raters = rng.normal(0, 0.5, 200)
    speed(rng.normal(of_pictures + of_raters))
