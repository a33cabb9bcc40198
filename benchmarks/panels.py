"""Whether the statistics hold for small panels, by drawing panels from OASIS's real raters. Needs oasis_trials.

OASIS has four lists of 225 pictures, each rated by about 100 people. Those are our populations. Raters are drawn
with replacement, so that the list's own means and variances are exactly the truth, and so are pictures where a
method counts them as sampled. Give the names of some parts to run only those, and ``--seed`` for other panels.
"""

import argparse
import itertools
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

import affectlib as al
from affectlib.files import data_home

SCALES = ("valence", "arousal")
STUDIES = 200  # behind each cell
SEEN = 0.6  # of the pictures, by each rater of an incomplete design


@cache
def oasis() -> al.Dataset:
    return al.load_dataset("oasis_trials")


@cache
def embedding() -> pd.DataFrame:
    return al.extract(oasis(), "embedding")


@cache
def populations(scale: str) -> list[pd.DataFrame]:
    """For each list, a complete table of (pictures, raters). The few raters who skipped a picture are left out."""
    trials = oasis().trials
    assert trials is not None
    wide = trials[trials["scale"] == scale].pivot(index="picture", columns="rater", values="rating")
    wide = wide.loc[:, wide.count() == wide.count().max()]
    its_list = wide.notna().idxmax(axis=1)  # named for its first rater
    return [table.dropna(axis=1) for _, table in wide.groupby(its_list)]


def panel(table: np.ndarray, raters: int, rng: np.random.Generator) -> np.ndarray:
    return table[:, rng.choice(table.shape[1], raters)]


def in_design(
    table: np.ndarray, design: str, raters: int, lists: int, rng: np.random.Generator
) -> np.ndarray:
    """The ratings of a new panel, with NaN for what a rater does not see. Each of `lists` has `raters` of its own."""
    if design == "lists":
        is_seen = np.kron(np.eye(lists), np.ones((len(table) // lists, raters))) > 0
    else:
        is_seen = rng.random((len(table), raters)) < (1 if design == "complete" else SEEN)
    return np.where(is_seen, panel(table, is_seen.shape[1], rng), np.nan)


def as_trials(table: np.ndarray, labels: pd.Index | None = None) -> pd.DataFrame:
    rows, raters = np.nonzero(~np.isnan(table))
    pictures = rows if labels is None else labels[rows]
    return pd.DataFrame({"rater": raters, "picture": pictures, "scale": "any", "rating": table[rows, raters]})


def as_norms(table: np.ndarray, scale: tuple[int, int] | None) -> al.Dataset:
    """A data set that has only each picture's mean, SD and N, as a publication does."""
    cells = pd.DataFrame(table).rename(str)
    stated = pd.DataFrame({"any_sd": cells.std(axis=1), "any_n": cells.count(axis=1)})
    means = cells.mean(axis=1).to_frame("any")
    groups = pd.Series(range(len(cells)), cells.index)
    return al.Dataset("panel", cells.index, groups, ratings=means, scale=scale, raters=stated)


def coverage(intervals: list[tuple] | np.ndarray) -> str:
    """Of (low, truth, high): the share that holds, and the median width."""
    low, truth, high = np.transpose(intervals)
    is_given = ~np.isnan(low)
    if not is_given.any():
        return "none"
    share = np.mean(((low <= truth) & (truth <= high))[is_given])
    return f"{share:.0%} ({np.median((high - low)[is_given]):.2f})"


def print_table(cell: Callable[..., str], rows: list[tuple], sizes: tuple[int, ...], seed: int) -> None:
    print("| | Scale |", " | ".join(f"{size} raters" for size in sizes), "|")
    for row, scale in itertools.product(rows, SCALES):
        cells = [cell(scale, size, *row, np.random.default_rng([seed, size])) for size in sizes]
        print("|", ", ".join(map(str, row)), "|", scale, "|", " | ".join(cells), "|", flush=True)


@cache
def categories() -> pd.Series:
    published = pd.read_csv(next((data_home() / "oasis").rglob("OASIS.csv")))
    by_name = published["Category"].set_axis(published["Theme"].str.strip())
    return oasis().paths.to_series().str.extract(r"([^/\\]+)\.jpg$")[0].map(by_name)


@cache
def predictions_by_others(scale: str, number: int) -> pd.Series:
    """For one list, from a model of the other three, which have other raters."""
    own = populations(scale)[number].index
    means = oasis().norms[scale]
    model = al.KernelRegressor().fit(embedding().drop(own), means.drop(own))
    return pd.Series(np.asarray(model.predict(embedding().loc[own])), own)


def groups(scale: str, raters: int, given: str, design: str, rated: int, rng: np.random.Generator) -> str:
    """Two of OASIS's categories, with 500 predicted pictures each, of which some are `rated`."""
    names = pd.Series(np.repeat(["first", "second"], 500))
    sample = names.groupby(names).head(rated).index
    intervals = []
    for study in range(STUDIES):
        table = populations(scale)[study % 4]
        category = categories()[table.index].to_numpy()
        members = [np.flatnonzero(category == name) for name in rng.permutation(np.unique(category))[:2]]
        means = table.to_numpy().mean(axis=1)
        truth = means[members[0]].mean() - means[members[1]].mean()
        drawn = np.concatenate([rng.choice(rows, 500) for rows in members])
        predicted = pd.Series(predictions_by_others(scale, study % 4).to_numpy()[drawn])
        trials = as_trials(in_design(table.to_numpy()[drawn[sample]], design, raters, 2, rng), sample)
        ratings = trials if given == "trials" else trials.groupby("picture")["rating"].mean()
        row = al.compare_groups(predicted, ratings, names).iloc[0]
        intervals.append((row["low"], truth, row["high"]))
    return coverage(intervals)


def correlations(table: np.ndarray) -> tuple[float, float]:
    """Of one rating in a population: ICC(2,1), and ICC(3,1)."""
    of_pictures = table.mean(axis=1).var()
    noise = table.var(axis=1).mean()
    return of_pictures / (of_pictures + noise), of_pictures / (of_pictures + noise - table.mean(axis=0).var())


def reliability(scale: str, raters: int, given: str, design: str, rng: np.random.Generator) -> str:
    """The interval of one rating's ICC, from 120 pictures."""
    intervals = []
    for study in range(STUDIES):
        table = populations(scale)[study % 4].to_numpy()
        ratings = in_design(table[rng.choice(len(table), 120)], design, raters, 4, rng)
        data = as_norms(ratings, None) if given == "F from SD and N" else as_trials(ratings)
        row = al.reliability(data, consistency=given == "consistency", jackknife=given[0] != "F").iloc[0]
        truth = correlations(table)[given == "consistency"]
        intervals.append((row["icc_single_low"], truth, row["icc_single_high"]))
    return coverage(intervals)


def consistency(scale: str, raters: int, design: str, rng: np.random.Generator) -> str:
    """The mean ICC(3,k), beside the correlation at which the means repeat with a new panel."""
    found = []
    for study in range(STUDIES):
        table = populations(scale)[study % 4].to_numpy()[:200]
        first, second = (in_design(table, design, raters, 8, rng) for _ in range(2))
        stated = al.reliability(as_trials(first), consistency=True, jackknife=False)["icc_mean"].iloc[0]
        found.append((stated, pd.DataFrame(first).mean(axis=1).corr(pd.DataFrame(second).mean(axis=1))))
    return "{:.2f} for {:.2f}".format(*np.mean(found, axis=0))


def norms(scale: str, raters: int, method: str, pictures: str, rng: np.random.Generator) -> str:
    """Of all pictures, or of the ten that are nearest to an end. Without the scale's ends, it is the t interval."""
    tables = [populations(scale)[study % 4].to_numpy() for study in range(STUDIES)]
    ratings = np.vstack([panel(table, raters, rng) for table in tables])
    found = as_norms(ratings, None if method == "t" else (1, 7)).norms
    found["truth"] = np.concatenate([table.mean(axis=1) for table in tables])
    if pictures == "ends":
        found = found.loc[(found["truth"] - 4).abs().nlargest(10 * STUDIES // 4).index]
    return coverage(found[["any_low", "truth", "any_high"]].to_numpy())


@cache
def smoother(scale: str, number: int) -> np.ndarray:
    """The matrix that turns a list's mean ratings into held-out predictions, by kernel ridge in five folds by theme."""
    data = oasis().subset(populations(scale)[number].index)
    features = embedding().loc[data.paths].to_numpy(float)
    centered = features - features.mean(axis=0)
    kernel = centered @ centered.T / centered.var(axis=0).sum() + 10  # the constant fits the intercept
    matrix = pd.DataFrame(0.0, data.paths, data.paths)
    for train, test in data.folds():
        weights = np.linalg.solve(kernel[train][:, train] + 0.4 * np.eye(len(train)), kernel[train][:, test])
        matrix.iloc[test, train] = weights.T
    pictures = populations(scale)[number].index
    return matrix.loc[pictures, pictures].to_numpy()


def saved(scale: str, raters: int, rng: np.random.Generator) -> str:
    """The model learns from the panel alone. Its true worth is that for new raters, against the population's means."""
    found = []
    for study in range(STUDIES):
        table = populations(scale)[study % 4].to_numpy()
        ratings = panel(table, raters, rng)
        data = as_norms(ratings, None)
        data = replace(data, trials=as_trials(ratings, data.paths))
        predicted = smoother(scale, study % 4) @ ratings.mean(axis=1)
        stated = al.raters_saved(data, pd.DataFrame({"any": predicted}, data.paths))["saved"].iloc[0]
        found.append((stated, table.var(axis=1).mean() / np.mean((predicted - table.mean(axis=1)) ** 2)))
    given = pd.DataFrame(found, columns=["stated", "truth"]).dropna()
    if given.empty:
        return "refused"
    is_right = (given["stated"] / given["truth"] - 1).abs() < 1 / 3
    medians = "{:.1f} for {:.1f}".format(*given.median())
    return f"{medians}; {len(given) / STUDIES:.0%} given, {is_right.mean():.0%} of them right"


def chain(seed: int) -> None:
    """Lists of 20 pictures, of which half are the next list's too, each with five raters of its own."""
    for lists in (100, 1000):
        raters = np.arange(5 * lists).repeat(20)
        pictures = raters // 5 * 10 + np.tile(np.arange(20), 5 * lists)
        rng = np.random.default_rng(seed)
        ratings = rng.normal(rng.normal(size=10 * lists + 10)[pictures] + rng.normal(size=5 * lists)[raters])
        began = time.process_time()
        al.reliability(
            pd.DataFrame({"rater": raters, "picture": pictures, "scale": "any", "rating": ratings})
        )
        print(f"{lists} lists: {time.process_time() - began:.2f} s of CPU")


SIZES = (3, 5, 10, 20)
# A part's cells, the further arguments of each row, and each column's number of raters.
TABLES: dict[str, tuple[Callable[..., str], list[tuple], tuple[int, ...]]] = {
    "norms": (norms, [("t", "all"), ("t", "ends"), ("score", "all"), ("score", "ends")], SIZES),
    "groups": (groups, [("trials", "complete", 20), ("trials", "complete", 100)], SIZES),
    "groups_by_lists": (groups, [("trials", "lists", 100)], (10,)),
    "groups_from_means": (groups, [("means", "complete", 20), ("means", "complete", 100)], (10,)),
    "reliability": (reliability, [("jackknife", "complete")], SIZES),
    "designs": (reliability, [("jackknife", "incomplete"), ("jackknife", "lists")], (5,)),
    "textbook": (reliability, [("F", "complete"), ("F from SD and N", "complete")], (3, 10)),
    "consistency": (consistency, [("complete",), ("incomplete",), ("lists",)], (5,)),
    "saved": (saved, [()], (8, 30, 50, 100)),
}
PARTS = {name: partial(print_table, *table) for name, table in TABLES.items()} | {"chain": partial(chain)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for part in arguments.parts:
        print(f"\n{part}")
        PARTS[part](arguments.seed)
