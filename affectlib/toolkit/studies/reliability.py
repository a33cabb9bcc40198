"""How far a study's norms would repeat with other raters, how many raters they need, and how many a model saves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, cg

from ...datasets.dataset import Dataset

TRIAL_COLUMNS = ["rater", "picture", "scale", "rating"]


def trials_of(data: Dataset | pd.DataFrame) -> pd.DataFrame:
    """The single ratings of a data set, which may be none, or those of a table like ``Dataset.trials``."""
    if isinstance(data, Dataset):
        if data.trials is None or data.ratings is None:
            return pd.DataFrame(columns=TRIAL_COLUMNS)
        return data.trials[data.trials["scale"].isin(data.ratings.columns)]
    if not set(TRIAL_COLUMNS) <= set(data):
        raise ValueError(
            f"A table of trials needs the columns {TRIAL_COLUMNS}, and this has {list(data)[:12]}."
        )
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


TAILS = np.array([0.975, 0.025])  # for the low and the high end of a 95% interval
BLOCKS = 20  # into which the jackknife deals the pictures, and the raters
FEWEST = 4  # pictures and raters for a jackknife


@dataclass(frozen=True)
class Anova:
    """Mean squares of pictures, of raters within pictures, and of the rest (Henderson's method 3).

    With the variances p, r and e, their expected values are ``e + overlap r + per_picture p``, ``e + per_rater r``
    and ``e``. On a complete table, `overlap` is 0 and these are the usual two-way analysis.
    """

    pictures: float
    raters: float
    rest: float
    pictures_df: float
    raters_df: float
    rest_df: float
    per_picture: float
    per_rater: float = np.inf  # raters' variance is part of the rest
    overlap: float = 0

    def _ratio(self, pictures: float | np.ndarray, bias: bool) -> np.ndarray:
        raters_variance = (self.raters - self.rest) / self.per_rater
        pictures_variance = (pictures - self.rest - self.overlap * raters_variance) / self.per_picture
        return np.divide(pictures_variance, self.rest + bias * raters_variance)

    def ratio(self, bias: bool) -> float:
        """The pictures' variance over one rating's noise, which holds the raters' variance if `bias` counts."""
        return float(self._ratio(self.pictures, bias))

    def interval(self, bias: bool) -> np.ndarray:
        """The ratio's interval from the F distribution, with Satterthwaite's degrees of freedom."""
        signal = self.per_picture * self.ratio(bias)
        weight = (self.overlap + bias * signal) / self.per_rater
        parts = np.array([weight * self.raters, (1 + signal - weight) * self.rest])
        df = parts.sum() ** 2 / (parts**2 / [self.raters_df, self.rest_df]).sum()
        return self._ratio(self.pictures / stats.f.ppf(TAILS, self.pictures_df, df), bias)


def one_way(counts: np.ndarray, means: np.ndarray, squares: float) -> Anova:
    """From each picture's number of ratings and mean, and the summed `squares` around those means."""
    total = counts.sum()
    pictures_df = len(counts) - 1
    rest_df = total - len(counts)
    between = counts @ (means - np.average(means, weights=counts)) ** 2 / pictures_df
    within = squares / rest_df
    per_picture = (total - counts @ counts / total) / pictures_df
    return Anova(between, within, within, pictures_df, rest_df, rest_df, per_picture)


def two_way(panel: Panel) -> Anova:
    """Falls back on `one_way` where raters overlap too little to tell their variance from the rest."""
    counts = panel.counts
    loads = np.bincount(panel.raters)
    means = np.bincount(panel.pictures, panel.ratings) / counts
    deviations = panel.ratings - means[panel.pictures]
    squares = deviations @ deviations
    simple = one_way(counts, means, squares)

    seen = panel.table(1)
    # A graph whose nodes are the raters and then the pictures. Its parts are lists that share neither.
    nodes = len(loads) + len(counts)
    starts = np.pad(seen.indptr, (len(loads), 0))
    graph = sparse.csr_array((seen.data, seen.indices, starts), shape=(nodes, nodes))
    lists, _ = connected_components(graph, directed=False)
    raters_df = len(loads) - lists
    rest_df = simple.rest_df - raters_df
    if not (raters_df and rest_df):
        return simple

    # The raters' biases by least squares, with the pictures' means eliminated from the normal equations.
    shape = (len(loads), len(loads))
    normal = LinearOperator(
        shape, lambda biases: loads * biases - (seen @ biases / counts) @ seen, dtype=float
    )
    totals = np.bincount(panel.raters, deviations)
    biases, _ = cg(normal, totals, rtol=0, atol=1e-8 * squares**0.5 + 1e-30, M=sparse.diags_array(1 / loads))
    explained = min(biases @ totals, squares)
    return replace(
        simple,
        raters=explained / raters_df,
        rest=(squares - explained) / rest_df,
        raters_df=raters_df,
        rest_df=rest_df,
        per_rater=simple.rest_df / raters_df,
        overlap=(len(counts) - loads @ loads / loads.sum()) / simple.pictures_df,
    )


def jackknife_interval(panel: Panel, whole: Anova, bias: bool, rng: np.random.Generator) -> np.ndarray:
    """The ratio's interval from leaving out blocks of pictures, and then blocks of raters. NaN with too few."""
    offset = 1 / whole.per_picture  # makes the logarithm Fisher's z for an intraclass correlation
    variances = np.empty(2)
    dfs = np.empty(2)
    for side, units in enumerate((panel.pictures, panel.raters)):
        size = units.max() + 1
        if size < FEWEST:
            return np.full(2, np.nan)
        blocks = rng.permutation(size)[units] % BLOCKS
        ratios = [two_way(panel[blocks != block]).ratio(bias) for block in range(min(size, BLOCKS))]
        dfs[side] = len(ratios) - 1
        variances[side] = dfs[side] * np.log(np.add(ratios, offset)).var()
    df = variances.sum() ** 2 / (variances**2 / dfs).sum()
    radii = stats.t.ppf(TAILS, df) * variances.sum() ** 0.5
    return (whole.ratio(bias) + offset) * np.exp(-radii) - offset


SPLITS = 50
COLUMNS = ["model", "pictures", "raters", "per_picture"]
COLUMNS += [f"{name}{end}" for name in ("icc_single", "icc_mean") for end in ("", "_low", "_high")]
COLUMNS += ["split_half", "raters_needed", "raters_needed_high"]


def _correlation(ratio: float) -> float:
    """The reliability that goes with a ratio of signal to noise."""
    return -np.inf if ratio <= -1 else 1 - 1 / (1 + ratio)


def _split_half(panel: Panel, rng: np.random.Generator) -> float:
    """Spearman and Brown's correction is by the halves' real lengths, which differ from picture to picture."""
    raters = panel.raters.max() + 1
    in_first = rng.permuted(np.tile(np.arange(raters) % 2, (SPLITS, 1)), axis=1).T
    halves = [in_first, 1 - in_first]
    counts = np.array([panel.table(1) @ half for half in halves])  # (2, pictures, splits)
    counts[:, (counts == 0).any(axis=0)] = np.nan
    first, second = (
        panel.table(panel.ratings) @ half / count for half, count in zip(halves, counts, strict=True)
    )
    is_usable = np.isfinite(first).sum(axis=0) > 2
    if not is_usable.any():
        return np.nan
    r = pd.DataFrame(first[:, is_usable]).corrwith(pd.DataFrame(second[:, is_usable])).mean()
    lengthening = np.nanmean(1 / counts) / np.mean(1 / panel.counts)
    return _correlation(lengthening * np.divide(r, 1 - r))


def _row(anova: Anova, counts: np.ndarray, bias: bool, interval: np.ndarray, target: float) -> dict:
    per_picture = 1 / np.mean(1 / counts)
    model = "two-way" if np.isfinite(anova.per_rater) else "one-way"
    row = {"model": model, "pictures": len(counts), "per_picture": per_picture}
    ratios = {"": anova.ratio(bias), "_low": interval[0], "_high": interval[1]}
    for end, ratio in ratios.items():
        row[f"icc_single{end}"] = _correlation(ratio)
        row[f"icc_mean{end}"] = _correlation(per_picture * ratio)
    for name, ratio in (("raters_needed", ratios[""]), ("raters_needed_high", ratios["_low"])):
        needed = target / (1 - target) / np.maximum(ratio, 0)
        row[name] = np.maximum(np.ceil(needed.round(9)), 1)
    return row


def _from_trials(trials: pd.DataFrame, bias: bool, jackknife: bool, target: float, seed: int) -> dict:
    panel = Panel.of(trials)
    if (panel.counts > 1).sum() < 2:
        return {}
    rng = np.random.default_rng(seed)
    split_half = _split_half(panel, rng)
    anova = two_way(panel)
    interval = anova.interval(bias)
    if jackknife:
        low, high = jackknife_interval(panel, anova, bias, rng)
        interval = np.array([np.fmin(interval[0], low), np.fmax(interval[1], high)])
    raters = trials["rater"].nunique() or np.nan
    return _row(anova, panel.counts, bias, interval, target) | {"raters": raters, "split_half": split_half}


def _from_norms(data: Dataset, scale: str, target: float) -> dict:
    stated = pd.concat([data.ratings, data.raters], axis=1)
    stated = stated.reindex(columns=[scale, f"{scale}_sd", f"{scale}_n"]).dropna()
    means, sds, counts = stated[stated[f"{scale}_n"] > 1].to_numpy().T
    if len(means) < 2:
        return {}
    anova = one_way(counts, means, (counts - 1) @ sds**2)
    return _row(anova, counts, True, anova.interval(True), target)


def reliability(
    data: Dataset | pd.DataFrame,
    target: float = 0.9,
    *,
    consistency: bool = False,
    jackknife: bool = True,
    random_state: int = 0,
) -> pd.DataFrame:
    """Intraclass correlations and split-half reliability, a row per scale. Raters may each see only some pictures.

    Parameters
    ----------
    data : Dataset or DataFrame
        A data set with single ratings, or with each mean's SD and N; or a table like ``Dataset.trials``.
    target : float
        The reliability of the means for which ``raters_needed`` is worked out.
    consistency : bool
        Whether to forgive raters who are higher or lower throughout: ICC(3) in place of ICC(2).
    jackknife : bool
        Whether to widen the textbook's intervals to a jackknife's over raters and pictures. The textbook's take
        all raters to be equally noisy, and are too narrow for real ones.
    random_state : int
        Seeds the halves and the jackknife's blocks.

    Returns
    -------
    DataFrame
        ``icc_single`` for one rating and ``icc_mean`` for the mean of ``per_picture`` ratings, each with a 95%
        interval in ``_low`` and ``_high``; ``split_half``, corrected to full length; ``raters_needed`` per
        picture, and ``raters_needed_high`` at the interval's low end; the numbers of ``pictures`` and ``raters``;
        and the ``model``, which is "one-way" where raters cannot be told apart. What the data cannot give is missing.

    Examples
    --------
    >>> import affectlib as al
    >>> table = al.reliability(al.load_dataset("simulated"))
    >>> table.loc["valence", ["icc_single", "icc_mean", "raters_needed"]].astype(float).round(2).tolist()
    [0.56, 0.98, 8.0]
    """
    if not 0 < target < 1:
        raise ValueError(f"The target is a reliability between 0 and 1, such as 0.9, not {target!r}.")
    by_scale = dict(list(trials_of(data).groupby("scale", sort=False)))
    scales = list(by_scale)
    if isinstance(data, Dataset):
        if data.ratings is None:
            raise ValueError(f"Reliability is that of rating scales, and {data.name} has none.")
        scales = list(data.ratings)
    rows = []
    with np.errstate(divide="ignore", invalid="ignore"):  # ratings that never vary give NaN
        for scale in scales:
            if scale in by_scale:
                rows.append(_from_trials(by_scale[scale], not consistency, jackknife, target, random_state))
            else:
                rows.append(_from_norms(data, scale, target))
    table = pd.DataFrame(rows, pd.Index(scales, name="scale"), COLUMNS)
    return table.astype({"pictures": "Int64", "raters": "Int64"})


SIZES = (2, 3, 5, 10, 20)
SPARE = 3  # raters who must be left for each picture, to test against
FEWEST_PICTURES = 20  # pictures with that many
DRAW_COLUMNS = ["scale", "raters", "draw", "alone", "with_mean", "with_model"]


def _summary(panel: Panel, is_used: np.ndarray) -> tuple[np.ndarray, float]:
    """The pictures' means over some ratings, and those means' average sampling variance."""
    means = panel.means(is_used)
    counts = np.bincount(panel.pictures, is_used)
    squares = np.bincount(panel.pictures, is_used * (panel.ratings - means[panel.pictures]) ** 2)
    return means, float(np.mean(squares / (counts - 1) / counts))


def _errors(panel: Panel, is_drawn: np.ndarray, predicted: np.ndarray) -> list[float]:
    """Squared errors of the drawn raters' means: alone, shrunk to their overall mean, and to `predicted`."""
    means, noise = _summary(panel, is_drawn)
    reference, reference_noise = _summary(panel, ~is_drawn)
    estimates = [means]
    for prior in (means.mean(), predicted):
        gaps = prior - means
        weight = noise / max(np.mean(gaps**2), noise) if noise else 0
        estimates.append(means + weight * gaps)
    return [np.mean((estimate - reference) ** 2) - reference_noise for estimate in estimates]


def _saved(draws: pd.DataFrame) -> dict[str, float]:
    """A mean's squared error falls as 1 / raters, so a smaller error is worth that many more of them."""
    size = draws["raters"].iloc[0]
    errors = draws[DRAW_COLUMNS[3:]].mean()
    errors = errors.where(errors > 0)
    saved = size * (errors["alone"] / errors - 1)
    each = size * (draws["alone"] - draws["with_model"]) / errors["with_model"]
    return {
        "error_alone": errors["alone"] ** 0.5,
        "error_with_model": errors["with_model"] ** 0.5,
        "saved": saved["with_model"],
        "saved_sd": each.std(),
        "saved_by_mean": saved["with_mean"],
    }


def raters_saved(
    data: Dataset, predicted: pd.DataFrame, draws: int = 20, random_state: int = 0
) -> pd.DataFrame:
    """What `predicted` is worth as a prior for the means of 2 to 20 raters, by drawing that many of the real ones.

    `predicted` has a row per picture and a column per scale, and must be held out, as `held_out` gives it. The
    drawn raters' means are shrunk toward it, by a weight that they alone decide, and tested against the other raters.

    Returns a row per ``scale`` and number of ``raters``: the root mean squared ``error_alone`` and
    ``error_with_model``; how many more raters would have done as much, which are those ``saved``, with their SD
    over the `draws`; and ``saved_by_mean``, the baseline, for which the prior is the mean of all pictures. It is
    empty unless 20 pictures have five single ratings each.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("simulated")
    >>> predicted = al.held_out(al.KernelRegressor(), al.extract(data.paths, "hsv_histogram"), data.ratings, 5)
    >>> table = al.raters_saved(data, predicted)
    >>> bool((table["saved"] > table["saved_by_mean"]).all())
    True
    """
    rng = np.random.default_rng(random_state)
    rows = []
    for scale, trials in trials_of(data).groupby("scale", sort=False):
        panel = Panel.of(trials)
        prior = predicted.loc[np.sort(trials["picture"].unique()), scale].to_numpy()
        lineups = [panel.turns(rng) for _ in range(draws)]
        for size in SIZES:
            has_enough = panel.counts >= size + SPARE
            if has_enough.sum() < FEWEST_PICTURES:
                break
            is_kept = has_enough[panel.pictures]
            part = panel[is_kept]
            for draw, turns in enumerate(lineups):
                rows.append([scale, size, draw, *_errors(part, turns[is_kept] < size, prior[has_enough])])
    groups = pd.DataFrame(rows, columns=DRAW_COLUMNS).groupby(["scale", "raters"], sort=False)
    return pd.DataFrame([_saved(group) for _, group in groups], groups.size().index)
