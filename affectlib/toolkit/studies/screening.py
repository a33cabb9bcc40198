"""Finding careless raters, and the norms without them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from ...datasets.dataset import Dataset
from ..ratings.words import listed
from .reliability import trials_of

FEWEST = 10  # ratings by which a rater is judged
SURE = 2.33  # standard errors of Fisher's z: 1% on one side
# `benchmarks.screening` derives these three limits from real raters.
AGREEMENT = 0.29  # of the median rater's
VARIETY = 0.28  # of the median rater's share of answers that are not the commonest
RUN = 0.31  # of a rater's own ratings
LONGER = 4  # times the median rater's, which a run must also be
TIME = 1 / 3  # of the median rater's


def _agreement(trials: pd.DataFrame, is_trusted: pd.Series) -> pd.DataFrame:
    """Each rater's correlation with the other trusted raters' means, and the number of pictures behind it."""
    own = trials["rating"].where(is_trusted, 0)
    total = own.groupby(trials["picture"]).transform("sum")
    count = is_trusted.groupby(trials["picture"]).transform("sum")
    pairs = pd.DataFrame({"own": trials["rating"], "others": (total - own) / (count - is_trusted)}).dropna()
    by_rater = pairs.groupby(trials["rater"])
    standard = (pairs - by_rater.transform("mean")) / by_rater.transform("std").round(9).replace(0, np.nan)
    products = (standard["own"] * standard["others"]).groupby(trials["rater"])
    return pd.DataFrame(
        {"agreement": products.sum(min_count=3) / (by_rater.size() - 1), "shared": by_rater.size()}
    )


def _is_below(raters: pd.DataFrame, r: float) -> pd.Series:
    """Whether a rater's agreement is lower than `r` by more than chance."""
    gap = np.arctanh(np.clip(r, -0.999, 0.999)) - np.arctanh(raters["agreement"].clip(-0.999, 0.999))
    return gap * (raters["shared"] - 3).clip(0) ** 0.5 > SURE


def _describe(trials: pd.DataFrame) -> pd.DataFrame:
    """A row per rater of one scale."""
    by_rater = trials.groupby("rater", sort=False)
    raters = by_rater.size().to_frame("ratings")
    agreement = _agreement(trials, pd.Series(True, trials.index))
    is_reversed = _is_below(agreement, 0)
    if 0 < is_reversed.mean() < 0.5:  # in a small panel they would cancel the others out
        agreement = _agreement(trials, ~trials["rater"].isin(agreement.index[is_reversed]))
    raters = raters.join(agreement)
    answers = trials.groupby(["rater", "rating"]).size()
    raters["same_answer"] = answers.groupby("rater").max() / raters["ratings"]
    is_change = trials["rating"] != by_rater["rating"].shift()
    runs = trials.groupby(["rater", is_change.groupby(trials["rater"]).cumsum()]).size()
    raters["longest_run"] = runs.groupby("rater").max()
    raters["response_time"] = by_rater["response_time"].median() if "response_time" in trials else np.nan
    return raters


def _judge(raters: pd.DataFrame) -> pd.DataFrame:
    is_judged = raters["ratings"] >= FEWEST
    typical = raters[is_judged].median()
    is_reversed = _is_below(raters, 0)
    is_far_below = raters["agreement"] < AGREEMENT * typical["agreement"]
    is_low = is_far_below & _is_below(raters, typical["agreement"])
    is_monotonous = 1 - raters["same_answer"] < VARIETY * (1 - typical["same_answer"])
    longest_allowed = np.maximum(RUN * raters["ratings"], LONGER * max(typical["longest_run"], 2))
    is_stuck = raters["longest_run"] > longest_allowed
    signs = {
        "reversed scale": is_reversed,
        "low agreement": is_low & ~is_reversed,
        "straight-lining": is_monotonous | is_stuck,
        "too fast": raters["response_time"] < TIME * typical["response_time"],
    }
    found = pd.DataFrame(signs)
    reasons = pd.Series([", ".join(found.columns[row]) for row in found.to_numpy()], found.index, object)
    return raters.drop(columns="shared").assign(
        flagged=found.any(axis=1) & is_judged, reason=reasons.where(is_judged, "too few ratings to judge")
    )


def screen_raters(data: Dataset | pd.DataFrame) -> pd.DataFrame:
    """Flag raters who look careless beside the others, with the reason. Nobody is dropped.

    Parameters
    ----------
    data : Dataset or DataFrame
        A data set with single ratings by named raters, or a table like ``Dataset.trials``.

    Returns
    -------
    DataFrame
        A numbered row per ``rater`` and ``scale``, which are columns: the number of ``ratings``; ``agreement``, the
        correlation with the other raters' means; ``same_answer``, the share of the commonest one; the ``longest_run``
        of one answer; the median ``response_time``; whether the rater is ``flagged``; and the ``reason``, which names
        any of "reversed scale", "low agreement", "straight-lining" and "too fast", or is "too few ratings to judge".

    Examples
    --------
    >>> import affectlib as al
    >>> raters = al.screen_raters(al.load_dataset("oasis_built_in"))
    >>> raters.loc[raters["flagged"], ["rater", "scale", "reason"]].head(2)
       rater    scale                          reason
    34    61  valence                   low agreement
    77   132  valence  low agreement, straight-lining
    """
    trials = trials_of(data).dropna(subset="rater").reset_index(drop=True)
    if trials.empty:
        raise ValueError("Screening needs single ratings, with a column or a file for each rater's name.")
    trials["picture"], _ = pd.factorize(trials["picture"])  # far quicker to group by than paths
    tables = {scale: _judge(_describe(rows)) for scale, rows in trials.groupby("scale", sort=False)}
    return pd.concat(tables, names=["scale"]).swaplevel().reset_index()


def _named(trials: pd.DataFrame, raters: pd.DataFrame | Iterable[object] | str | int) -> np.ndarray:
    """Which trials are those of `raters`. A name that is nobody's is an error."""
    if not isinstance(raters, pd.DataFrame):
        raters = pd.DataFrame({"rater": listed(raters)}, dtype=object)
    if "flagged" in raters:
        raters = raters[raters["flagged"]]
    keys = ["rater", "scale"] if "scale" in raters else ["rater"]
    wanted = pd.MultiIndex.from_frame(raters[keys].astype(str))
    present = pd.MultiIndex.from_frame(trials[keys].astype(str))
    if len(unknown := wanted.difference(present)):
        examples = trials["rater"].dropna().unique()[:5].tolist()
        raise ValueError(f"There is no rater {unknown[0][0]!r}. The raters have names such as {examples}.")
    return present.isin(wanted)


def drop_raters(data: Dataset, raters: pd.DataFrame | Iterable[object] | str | int) -> Dataset:
    """Work out the means, SDs, Ns and trials of a study's rating scales without some raters.

    Parameters
    ----------
    data : Dataset
        With single ratings by named raters.
    raters : list of names, or DataFrame
        Names are dropped on every scale. From the table of `screen_raters`, the flagged raters are dropped on the
        scales on which they are flagged.

    Returns
    -------
    Dataset
        Its ``summary`` and ``decisions["drop_raters"]`` say how much was dropped. A picture that loses all its
        ratings on one scale is NaN there, and one that is left with neither ratings nor votes joins ``left_out``.
        Votes for emotions stay as they are.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> al.drop_raters(data, al.screen_raters(data)).decisions["drop_raters"]
    'We dropped 16,646 of 184,939 ratings, by 74 of the raters.'
    """
    trials = trials_of(data)
    is_dropped = _named(trials, raters)
    if data.ratings is None or not is_dropped.any():
        return data
    kept = trials[~is_dropped].reset_index(drop=True)
    dropped = trials[is_dropped]
    means = data.ratings.copy()
    spreads = pd.DataFrame(data.raters, data.paths, copy=True)
    for scale in dropped["scale"].unique():
        by_picture = kept[kept["scale"] == scale].groupby("picture")["rating"]
        means[scale] = by_picture.mean()
        spreads[f"{scale}_sd"] = by_picture.std()
        spreads[f"{scale}_n"] = by_picture.size()
    is_rated = pd.concat([means, data.emotions], axis=1).notna().any(axis=1)
    if not is_rated.any():
        raise ValueError("Without those raters, no picture has a rating.")
    news = (
        f"dropped {len(dropped):,} of {len(trials):,} ratings, by {dropped['rater'].nunique()} of the raters"
    )
    sentences = f"{data.decisions.get('drop_raters', '')} We {news}."
    fewer = replace(
        data,
        ratings=means,
        raters=spreads,
        trials=kept,
        summary=f"{data.summary}; {news}".removeprefix("; "),
        decisions={**data.decisions, "drop_raters": sentences.strip()},
    )
    return fewer.subset(is_rated | ~data.paths.isin(dropped["picture"]), "only dropped raters")
