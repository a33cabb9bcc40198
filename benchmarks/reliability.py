"""Intraclass correlations beside pingouin's. `benchmarks.panels` measures how often their intervals hold."""

import warnings
from functools import partial

import numpy as np
import pingouin

import affectlib as al

from .panels import as_trials
from .timing import report, timed


def speed(table: np.ndarray) -> None:
    trials = as_trials(table)
    task = f"ICCs of {table.shape[0]} pictures x {table.shape[1]} raters"
    theirs, expected = timed(pingouin.intraclass_corr, trials, "picture", "rater", "rating", repeats=3)
    for jackknife in (False, True):
        ours, found = timed(partial(al.reliability, trials, jackknife=jackknife), repeats=3)
        gap = abs(found["icc_single"].iloc[0] - expected["ICC"].iloc[1])
        report(task, "pingouin", theirs, ours, f"jackknife={jackknife}; results differ by {gap:.0e}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    for pictures, raters in ((225, 100), (2000, 200)):
        speed(rng.normal(rng.normal(size=(pictures, 1)) + rng.normal(0, 0.5, raters)))
