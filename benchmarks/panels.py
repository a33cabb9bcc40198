"""Whether the statistics hold for small panels, by drawing panels from OASIS's real raters, who are built in.

OASIS has four lists of 225 pictures, each rated by about 100 people. Those are our populations. Raters are drawn
with replacement, so that the list's own means and variances are exactly the truth, and so are pictures where a
method counts them as sampled. Give the names of some parts to run only those, and ``--seed`` for other panels.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

import affectlib as al
from affectlib.datasets.catalog import built_in_oasis

SCALES = ("valence", "arousal")
SEEN = 0.6  # of the pictures, by each rater of an incomplete design
LISTS = {"lists": 4, "short lists": 20}  # by design, if each list has raters of its own

oasis = cache(built_in_oasis)


@cache
def embedding() -> pd.DataFrame:
    return al.extract(oasis(), "embedding")


@dataclass
class Population:
    """One list on one scale."""

    scale: str
    pictures: pd.Index
    ratings: np.ndarray  # (pictures, raters), complete

    @cached_property
    def means(self) -> np.ndarray:
        return self.ratings.mean(axis=1)

    @cached_property
    def predicted(self) -> np.ndarray:
        """By a model of the other three lists, which have other raters."""
        others = oasis().norms[self.scale].drop(self.pictures)
        model = al.KernelRegressor().fit(embedding().loc[others.index], others)
        return np.asarray(model.predict(embedding().loc[self.pictures]))

    @cached_property
    def subjects(self) -> np.ndarray:
        """Each picture's cluster, of four."""
        return KMeans(4, n_init=5, random_state=0).fit_predict(embedding().loc[self.pictures])

    @cached_property
    def smoother(self) -> np.ndarray:
        """The matrix that turns mean ratings into held-out predictions, by kernel ridge in five folds by theme."""
        features = embedding().loc[self.pictures].to_numpy(float)
        centered = features - features.mean(axis=0)
        kernel = centered @ centered.T / centered.var(axis=0).sum() + 10  # the constant fits the intercept
        matrix = np.zeros_like(kernel)
        for train, test in oasis().subset(self.pictures).folds():
            ridge = kernel[np.ix_(train, train)] + 0.4 * np.eye(len(train))
            matrix[np.ix_(test, train)] = np.linalg.solve(ridge, kernel[np.ix_(train, test)]).T
        return matrix


@cache
def populations(scale: str) -> list[Population]:
    """The few raters who skipped a picture are left out."""
    trials = oasis().trials
    assert trials is not None
    wide = trials[trials["scale"] == scale].pivot(index="picture", columns="rater", values="rating")
    wide = wide.loc[oasis().paths, wide.count() == wide.count().max()]
    its_list = wide.notna().idxmax(axis=1)  # named for its first rater
    tables = [table.dropna(axis=1) for _, table in wide.groupby(its_list)]
    return [Population(scale, table.index, table.to_numpy()) for table in tables]


def panel(table: np.ndarray, raters: int, rng: np.random.Generator, design: str = "complete") -> np.ndarray:
    """The ratings of new raters, with NaN for what one does not see. Each of several lists has that many."""
    if lists := LISTS.get(design):
        is_seen = np.kron(np.eye(lists), np.ones((len(table) // lists, raters))) > 0
    else:
        is_seen = rng.random((len(table), raters)) < {"complete": 1, "incomplete": SEEN}[design]
    drawn = rng.choice(table.shape[1], is_seen.shape[1])
    return np.where(is_seen, table[:, drawn], np.nan)


def as_trials(table: np.ndarray, labels: pd.Index | None = None) -> pd.DataFrame:
    rows, raters = np.nonzero(~np.isnan(table))
    pictures = rows if labels is None else labels[rows]
    return pd.DataFrame({"rater": raters, "picture": pictures, "scale": "any", "rating": table[rows, raters]})


def as_norms(table: np.ndarray, scale: tuple[int, int] | None = None) -> al.Dataset:
    """A data set that has only each picture's mean, SD and N, as a publication does."""
    cells = pd.DataFrame(table).rename(str)
    stated = pd.DataFrame({"any_sd": cells.std(axis=1), "any_n": cells.count(axis=1)})
    means = cells.mean(axis=1).to_frame("any")
    groups = pd.Series(range(len(cells)), cells.index)
    return al.Dataset("panel", cells.index, groups, ratings=means, scale=scale, raters=stated)


# One study each: what the library states about a new panel, beside the truth.


def norms(
    of: Population, raters: int, rng: np.random.Generator, pictures: int = 225, ends_known: bool = True
) -> pd.DataFrame:
    """The intervals of that many pictures, those farthest from the scale's middle."""
    rows = np.argsort(-np.abs(of.means - 4))[:pictures]
    found = as_norms(panel(of.ratings[rows], raters, rng), (1, 7) if ends_known else None).norms
    return pd.DataFrame({"low": found["any_low"], "high": found["any_high"], "truth": of.means[rows]})


def groups(
    of: Population,
    raters: int,
    rng: np.random.Generator,
    rated: int = 20,
    design: str = "complete",
    extremes: bool = False,
    means_only: bool = False,
) -> pd.DataFrame:
    """Two subjects, or the lowest and highest third by prediction. Each has 500 pictures, and some are `rated`."""
    if extremes:
        members = np.array_split(np.argsort(of.predicted), 3)[::2]
    else:
        members = [np.flatnonzero(of.subjects == subject) for subject in rng.permutation(4)[:2]]
    drawn = np.concatenate([rng.choice(rows, 500) for rows in members])
    names = pd.Series(np.repeat(["first", "second"], 500))
    sample = names.groupby(names).head(rated).index
    trials = as_trials(panel(of.ratings[drawn[sample]], raters, rng, design), sample)
    ratings = trials.groupby("picture")["rating"].mean() if means_only else trials
    found = al.compare_groups(pd.Series(of.predicted[drawn]), ratings, names)
    return found.assign(truth=of.means[members[0]].mean() - of.means[members[1]].mean())


def reliability(
    of: Population,
    raters: int,
    rng: np.random.Generator,
    pictures: int = 120,
    design: str = "complete",
    consistency: bool = False,
    jackknife: bool = True,
) -> pd.DataFrame:
    """The interval of one rating's ICC."""
    drawn = of.ratings[rng.choice(len(of.ratings), pictures)]
    trials = as_trials(panel(drawn, raters, rng, design))
    found = al.reliability(trials, consistency=consistency, jackknife=jackknife)
    forgiven = of.ratings.mean(axis=0).var() if consistency else 0
    truth = of.means.var() / (of.ratings.var() - forgiven)
    return pd.DataFrame({"low": found["icc_single_low"], "high": found["icc_single_high"], "truth": truth})


def consistency(of: Population, raters: int, rng: np.random.Generator, design: str) -> pd.DataFrame:
    """ICC(3,k), beside the correlation at which the means repeat with a new panel."""
    first, second = (panel(of.ratings[:200], raters, rng, design) for _ in range(2))
    stated = al.reliability(as_trials(first), consistency=True, jackknife=False)["icc_mean"]
    truth = pd.DataFrame(first).mean(axis=1).corr(pd.DataFrame(second).mean(axis=1))
    return pd.DataFrame({"stated": stated, "truth": truth})


def saved(
    of: Population, raters: int, rng: np.random.Generator, pictures: int = 225, own_model: bool = True
) -> pd.DataFrame:
    """Of a model that learns from the panel, or from others. The truth is its worth against the population's means."""
    ratings = panel(of.ratings, raters, rng)
    predicted = of.smoother @ ratings.mean(axis=1) if own_model else of.predicted
    rows = rng.permutation(len(ratings))[:pictures]
    data = as_norms(ratings[rows])
    data = replace(data, trials=as_trials(ratings[rows], data.paths))
    stated = al.raters_saved(data, pd.DataFrame({"any": predicted[rows]}, data.paths))["saved"][:1]
    truth = of.ratings.var(axis=1).mean() / np.mean((predicted - of.means) ** 2)
    return pd.DataFrame({"stated": stated, "truth": truth})


def repeated(
    study: Callable[..., pd.DataFrame], scale: str, raters: int, times: int, seed: int = 0, **options: object
) -> pd.DataFrame:
    """The findings of that many studies, which take the lists in turn."""
    rng = np.random.default_rng([seed, raters])
    lists = populations(scale)
    return pd.concat([study(lists[turn % len(lists)], raters, rng, **options) for turn in range(times)])


def coverage(found: pd.DataFrame) -> float:
    """The share of the given intervals that hold the truth."""
    given = found.dropna(subset="low")
    return given["truth"].between(given["low"], given["high"]).mean()


def misjudged(found: pd.DataFrame) -> float:
    """The share of all studies that are told a figure which is off by more than a third."""
    return ((found["stated"] / found["truth"] - 1).abs() > 1 / 3).mean()


def summary(found: pd.DataFrame) -> str:
    """Of intervals, the coverage and the median width. Of figures, the medians."""
    given = found.dropna()
    if given.empty:
        return "refused"
    if "low" in found:
        text = f"{coverage(given):.0%} ({(given['high'] - given['low']).median():.2f})"
    else:
        text = f"{given['stated'].median():.2f} for {given['truth'].median():.2f}, {misjudged(found):.0%} off"
    return text if len(given) == len(found) else f"{text}, {1 - len(given) / len(found):.0%} refused"


def print_table(
    study: Callable[..., pd.DataFrame], sizes: tuple[int, ...], rows: list[dict], times: int, seed: int
) -> None:
    print("| | Scale |", " | ".join(f"{size} raters" for size in sizes), "|")
    for options in rows:
        for scale in SCALES:
            cells = [summary(repeated(study, scale, size, times, seed, **options)) for size in sizes]
            print(f"| {options} | {scale} |", " | ".join(cells), "|", flush=True)


def chain(lists: int) -> pd.DataFrame:
    """Made-up trials. Each list has three raters and six pictures, of which three are the next list's too."""
    rng = np.random.default_rng(0)
    raters = np.arange(3 * lists).repeat(6)
    pictures = raters // 3 * 3 + np.tile(np.arange(6), 3 * lists)
    ratings = rng.normal(rng.normal(size=3 * lists + 3)[pictures] + rng.normal(size=3 * lists)[raters])
    return pd.DataFrame({"rater": raters, "picture": pictures, "scale": "any", "rating": ratings})


def seconds(trials: pd.DataFrame) -> float:
    began = time.process_time()
    al.reliability(trials)
    return time.process_time() - began


def print_chains(times: int, seed: int) -> None:
    for lists in (500, 5000):
        print(f"{lists} lists: {seconds(chain(lists)):.2f} s of CPU")


SIZES = (3, 5, 10, 20)
DESIGNS = [{"design": "incomplete"}, {"design": "lists"}]
# A part's study, each column's number of raters, and each row's options.
TABLES: dict[str, tuple[Callable[..., pd.DataFrame], tuple[int, ...], list[dict]]] = {
    "norms": (norms, SIZES, [{}, {"pictures": 5}, {"pictures": 5, "ends_known": False}]),
    "groups": (groups, SIZES, [{}, {"rated": 100}, {"rated": 100, "extremes": True}]),
    "groups_small": (groups, SIZES, [{"rated": 5}]),
    "groups_designs": (groups, SIZES, DESIGNS),
    "groups_from_means": (groups, SIZES, [{"means_only": True}, {"means_only": True, "rated": 100}]),
    "reliability": (reliability, SIZES, [{}, {"jackknife": False}]),
    "reliability_small": (reliability, SIZES, [{"pictures": 10}, {"pictures": 4}]),
    "reliability_designs": (reliability, (3, 5, 10), DESIGNS),
    "reliability_consistency": (reliability, SIZES, [{"consistency": True}]),
    "consistency": (consistency, (5,), [{"design": "complete"}, *DESIGNS, {"design": "short lists"}]),
    "saved": (saved, (20, 30, 50, 100), [{}, {"pictures": 100}, {"own_model": False}]),
}
PARTS: dict[str, Callable] = {name: partial(print_table, *table) for name, table in TABLES.items()}
PARTS["chain"] = print_chains

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--studies", type=int, default=200, help="behind each cell")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for part in arguments.parts:
        print(f"\n{part}")
        PARTS[part](arguments.studies, arguments.seed)
