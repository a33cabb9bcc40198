"""The screening rules on OASIS's raters: limits from the odd-numbered ones, hits and false alarms on the others."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import affectlib as al
from affectlib.toolkit.studies import screening

STUDIES = 40  # for each scale and length
RATERS = 60

Careless = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _from_halfway(own: np.ndarray, other: np.ndarray | np.integer) -> np.ndarray:
    return np.where(np.arange(len(own)) < len(own) / 2, own, other)


# Each turns a real rater's answers, from 1 to 7, into those of a careless one.
KINDS: dict[str, Careless] = {
    "random keys": lambda own, rng: rng.integers(1, 8, len(own)),
    "own answers, shuffled": lambda own, rng: rng.permutation(own),
    "up and down the scale": lambda own, rng: 1 + np.abs(np.arange(len(own)) % 12 - 6),
    "one key, nine times in ten": lambda own, rng: np.where(
        rng.random(len(own)) < 0.9, rng.integers(1, 8), own
    ),
    "scale reversed": lambda own, rng: 8 - own,
    "one key from halfway": lambda own, rng: _from_halfway(own, rng.integers(1, 8)),
    "random keys from halfway": lambda own, rng: _from_halfway(own, rng.integers(1, 8, len(own))),
}


def limits(trials: pd.DataFrame) -> None:
    """The limits beyond which lie 5%, 2% and 1% of the raters."""
    raters = al.screen_raters(trials).assign(variety=lambda table: 1 - table["same_answer"])
    figures = raters[["agreement", "variety"]]
    relative = figures / figures.groupby(raters["scale"]).transform("median")
    print(f"AGREEMENT {relative['agreement'].quantile(0.05):.2f}, in use {screening.AGREEMENT}")
    print(f"VARIETY {relative['variety'].quantile(0.02):.2f}, in use {screening.VARIETY}")
    runs = raters["longest_run"] / raters["ratings"]
    print(f"RUN {runs.quantile(0.99):.2f}, in use {screening.RUN}")


def study(trials: pd.DataFrame, pictures: int, rng: np.random.Generator) -> pd.Series:
    """Whether each of 60 raters is flagged, by kind. One of each kind is planted, in place of a real one."""
    names = rng.choice(trials["rater"].unique(), RATERS, replace=False)
    drawn = trials[trials["rater"].isin(names)]
    shown = pd.Series(drawn["picture"].unique()).sample(frac=pictures / 225, random_state=rng)
    drawn = drawn[drawn["picture"].isin(shown)].copy()
    planted = dict(zip(names, KINDS, strict=False))
    for name, kind in planted.items():
        is_theirs = drawn["rater"] == name
        drawn.loc[is_theirs, "rating"] = KINDS[kind](drawn.loc[is_theirs, "rating"].to_numpy(), rng)
    raters = al.screen_raters(drawn)
    return raters["flagged"].set_axis(raters["rater"].map(planted).fillna("real raters, unchanged"))


def main() -> None:
    trials = al.load_dataset("oasis_trials").trials
    assert trials is not None
    is_odd = trials["rater"].astype(int) % 2 == 1
    limits(trials[is_odd])
    rng = np.random.default_rng(0)
    rates = {}
    for pictures in (225, 40):
        for scale, rows in trials[~is_odd].groupby("scale", sort=False):
            flags = pd.concat([study(rows, pictures, rng) for _ in range(STUDIES)])
            rates[f"{scale}, {pictures}"] = flags.groupby(level=0).mean()
    print(pd.DataFrame(rates).loc[[*KINDS, "real raters, unchanged"]].map("{:.0%}".format).to_string())


if __name__ == "__main__":
    main()
