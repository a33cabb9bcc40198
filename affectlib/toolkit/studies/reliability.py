"""How far a study's norms would repeat with other raters, how many raters they need, and how many a model saves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, cg

from ...datasets.dataset import Dataset
from ...tables import whole_counts

TRIAL_COLUMNS = ["rater", "picture", "scale", "rating"]
FEWEST = 3  # raters, and pictures, for a jackknife that holds
BLOCKS = 20  # into which the jackknife deals the pictures, and the raters
TAILS = np.array([0.975, 0.025])  # for the low and the high end of a 95% interval
STEPS = 30  # toward the raters' offsets by least squares
SPLITS = 50
NAMELESS = "none: it needs single ratings by named raters"


def effective_number(names: pd.Series | pd.Index | np.ndarray) -> int:
    """How many names with equal shares would be as diverse as these (Kish's number). The missing ones are one."""
    shares = pd.Series(names).value_counts(normalize=True, dropna=False)
    return round(1 / (shares @ shares))


def satterthwaite(variances: np.ndarray, freedoms: np.ndarray) -> float:
    """The degrees of freedom of a sum of variances."""
    return variances.sum() ** 2 / (variances**2 / freedoms).sum()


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
    trials = data.dropna(subset=["picture", "scale", "rating"]).astype({"rating": float})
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


def _closed_up(numbers: np.ndarray) -> np.ndarray:
    is_present = np.bincount(numbers) > 0
    return (is_present.cumsum() - 1)[numbers]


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

    def counted(self, consistency: bool) -> float:
        """The share of the raters' variance that is noise. Only offsets that all pictures share can be forgiven."""
        return self.overlap if consistency else 1

    def ratio(self, consistency: bool, factor: float | np.ndarray = 1) -> np.ndarray:
        """The pictures' variance over one rating's noise, with their mean square divided by `factor`."""
        of_raters = (self.raters - self.rest) / self.per_rater
        of_pictures = (self.pictures / factor - self.rest - self.overlap * of_raters) / self.per_picture
        return np.divide(of_pictures, self.rest + self.counted(consistency) * of_raters)

    def interval(self, consistency: bool) -> np.ndarray:
        """The ratio's interval from the F distribution."""
        signal = self.per_picture * self.ratio(consistency)
        weight = (self.overlap + self.counted(consistency) * signal) / self.per_rater
        parts = np.array([weight * self.raters, (1 + signal - weight) * self.rest])
        freedom = satterthwaite(parts, np.array([self.raters_df, self.rest_df]))
        return self.ratio(consistency, special.fdtri(self.pictures_df, freedom, TAILS))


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

    # The raters' offsets by least squares, with the pictures' means eliminated from the normal equations. Along a
    # chain of lists they take a step per link to settle, but the squares that they explain settle within a few.
    shape = (len(loads), len(loads))
    normal = LinearOperator(
        shape, lambda offsets: loads * offsets - (seen @ offsets / counts) @ seen, dtype=float
    )
    totals = np.bincount(panel.raters, deviations)
    tolerance = 1e-8 * squares**0.5 + 1e-30
    offsets, _ = cg(normal, totals, rtol=0, atol=tolerance, maxiter=STEPS, M=sparse.diags_array(1 / loads))
    explained = min(offsets @ totals, squares)
    return replace(
        simple,
        raters=explained / raters_df,
        rest=(squares - explained) / rest_df,
        raters_df=raters_df,
        rest_df=rest_df,
        per_rater=simple.rest_df / raters_df,
        overlap=(len(counts) - loads @ loads / loads.sum()) / simple.pictures_df,
    )


def _jackknife(panel: Panel, whole: Anova, consistency: bool, rng: np.random.Generator) -> np.ndarray:
    """The ratio's interval from leaving out blocks of pictures, and then of raters. It holds the F interval."""
    shift = 1 / whole.per_picture  # makes the logarithm Fisher's z for an intraclass correlation
    parts = []
    for units in (panel.pictures, panel.raters):
        blocks = rng.permutation(units.max() + 1)[units] % BLOCKS
        ratios = [two_way(panel[blocks != block]).ratio(consistency) for block in range(blocks.max() + 1)]
        variance = blocks.max() * np.log(np.add(ratios, shift)).var()
        parts.append((variance, effective_number(blocks) - 1))
    variances, freedoms = np.transpose(parts)
    radii = special.stdtrit(satterthwaite(variances, freedoms), TAILS) * variances.sum() ** 0.5
    ends = (whole.ratio(consistency) + shift) * np.exp(-radii) - shift
    return np.sort([*ends, *whole.interval(consistency)])[[0, -1]]


COLUMNS = ["model", "pictures", "raters", "per_picture"]
COLUMNS += [f"{name}{end}" for name in ("icc_single", "icc_mean") for end in ("", "_low", "_high")]
COLUMNS += ["split_half", "raters_needed", "raters_needed_high", "form", "interval"]


def _correlation(ratio: float) -> float:
    """The reliability that goes with a ratio of signal to noise."""
    return -np.inf if ratio <= -1 else 1 - 1 / (1 + ratio)


def _split_half(panel: Panel, rng: np.random.Generator) -> float:
    """Spearman and Brown's correction is by the halves' real lengths, which differ from picture to picture."""
    sides = np.arange(panel.raters.max() + 1) % 2
    in_first = rng.permuted(np.tile(sides, (SPLITS, 1)), axis=1).T
    halves = np.hstack([in_first, 1 - in_first])
    counts = panel.table(1) @ halves  # (pictures, 2 * splits)
    first, second = map(pd.DataFrame, np.hsplit(panel.table(panel.ratings) @ halves / counts, 2))
    has_both = first.notna() & second.notna()
    r = np.float64(first.corrwith(second)[has_both.sum() > 2].mean())
    lengthening = np.mean(1 / counts, where=np.tile(has_both, 2)) / np.mean(1 / panel.counts)
    return _correlation(lengthening * r / (1 - r))


def _needed(ratio: float, target: float) -> float:
    raters = target / (1 - target) / np.maximum(ratio, 0)
    return np.maximum(np.ceil(raters.round(9)), 1)


def _row(
    anova: Anova, counts: np.ndarray, consistency: bool, ends: np.ndarray | None, method: str, target: float
) -> dict:
    ratio = float(anova.ratio(consistency))
    if ends is None or np.isnan(ends).any():
        ends = np.full(2, np.nan)
        method = method if method.startswith("none") else "none: it is undefined for these ratings"
    is_two_way = np.isfinite(anova.per_rater)
    forgiven = "partial consistency" if anova.overlap else "consistency"
    per_picture = round(1 / np.mean(1 / counts), 9)  # so that equal counts give a whole number
    row = {
        "model": "two-way" if is_two_way else "one-way",
        "form": forgiven if consistency and is_two_way else "agreement",
        "interval": method,
        "pictures": len(counts),
        "per_picture": per_picture,
        "raters_needed": _needed(ratio, target),
        "raters_needed_high": _needed(ends[0], target),
    }
    for suffix, value in {"": ratio, "_low": ends[0], "_high": ends[1]}.items():
        row[f"icc_single{suffix}"] = _correlation(value)
        row[f"icc_mean{suffix}"] = _correlation(per_picture * value)
    return row


def _from_trials(trials: pd.DataFrame, consistency: bool, jackknife: bool, target: float, seed: int) -> dict:
    panel = Panel.of(trials)
    if (panel.counts > 1).sum() < 2:
        return {}
    rng = np.random.default_rng(seed)
    split_half = _split_half(panel, rng)
    anova = two_way(panel)
    raters = trials["rater"].nunique()
    if not jackknife:
        ends, method = anova.interval(consistency), "F"
    elif not raters:
        ends, method = None, NAMELESS
    elif min(effective_number(trials["rater"]), effective_number(panel.pictures)) < FEWEST:
        ends, method = None, f"none: it needs {FEWEST} raters and {FEWEST} pictures"
    else:
        lowest = min(0, float(anova.ratio(consistency)))  # the true ratio is never below 0
        ends, method = _jackknife(panel, anova, consistency, rng).clip(lowest), "jackknife"
    row = _row(anova, panel.counts, consistency, ends, method, target)
    return row | {"raters": raters or None, "split_half": split_half}


def _from_norms(norms: pd.DataFrame, scale: str, jackknife: bool, target: float) -> dict:
    stated = norms[[scale, f"{scale}_sd", f"{scale}_n"]].dropna()
    means, sds, counts = stated[stated[f"{scale}_n"] > 1].to_numpy(float).T
    if len(means) < 2:
        return {}
    anova = one_way(counts, means, (counts - 1) @ sds**2)
    ends, method = (None, NAMELESS) if jackknife else (anova.interval(False), "F")
    return _row(anova, counts, False, ends, method, target)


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
        Whether to forgive raters who are higher or lower throughout: ICC(3) in place of ICC(2). Where pictures have
        different raters, part of those offsets stays in the means, and that part still counts as noise.
    jackknife : bool
        With False, the intervals are the textbook's, from the F distribution. Those take all raters to be equally
        noisy, and are far too narrow for real ones.
    random_state : int
        Seeds the halves and the jackknife's blocks.

    Returns
    -------
    DataFrame
        What the data cannot give is missing.

        - ``icc_single`` for one rating, and ``icc_mean`` for the mean of ``per_picture`` ratings, each with a 95%
          interval in ``_low`` and ``_high``; and the numbers of ``pictures`` and ``raters``. Where pictures have
          unequal numbers of ratings, ``per_picture`` is their harmonic mean.
        - ``model``: "two-way", or "one-way", ICC(1), where raters are nameless or overlap too little.
        - ``form``: "agreement", "consistency", or "partial consistency" where not all pictures share their raters.
        - ``interval``: "jackknife", for the F interval widened to a jackknife's over raters and pictures; "F"; or
          "none: " and the reason.
        - ``split_half``, corrected to full length: the mean over 50 random halvings of the raters.
        - ``raters_needed`` per picture for the `target`, and ``raters_needed_high`` at the interval's low end.
          They are infinite for an ICC of 0 or less.

    Examples
    --------
    >>> import affectlib as al
    >>> table = al.reliability(al.load_dataset("oasis_built_in"))
    >>> table[["icc_single", "icc_mean"]].round(2)
             icc_single  icc_mean
    scale
    valence        0.54      0.99
    arousal        0.19      0.96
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
                rows.append(_from_trials(by_scale[scale], consistency, jackknife, target, random_state))
            else:
                rows.append(_from_norms(data.norms, scale, jackknife, target))
    table = pd.DataFrame(rows, pd.Index(scales, name="scale"), COLUMNS)
    table = table.astype({"pictures": "Int64", "raters": "Int64", "interval": object})
    return whole_counts(table, "^raters_needed|^per_picture").fillna({"interval": "none: there is no ICC"})


SIZES = np.array([2, 3, 5, 10, 20])
# What a saving needs in order to be right within a third, as `benchmarks.panels` measures it.
FEWEST_PICTURES = 100
FEWEST_RATINGS = 30  # of each picture
MARGIN = 6  # ratings of each picture for each rater who is saved
SAVINGS = ["error_alone", "error_with_model", "saved", "saved_sd", "saved_by_mean"]


def _savings(trials: pd.DataFrame, predicted: pd.Series | None, draws: int, seed: int) -> pd.DataFrame:
    """Errors are against the panel's means, whose noise adds to them, and subtracts where the model learned it."""
    pictures = trials.groupby("picture", observed=True)["rating"].agg(["mean", "var", "size"])
    pictures = pictures.assign(predicted=predicted).dropna()
    table = pd.DataFrame(index=pd.Index(SIZES, name="raters"), columns=SAVINGS, dtype=float)
    if len(pictures) < FEWEST_PICTURES:
        return table.assign(
            refused=f"it needs {FEWEST_PICTURES} pictures with a prediction and several ratings"
        )
    means, variances, counts, predictions = pictures.to_numpy(float).T
    noise = variances.mean()
    errors = predictions - means
    # Without the mean error: a panel that happens to rate high hides the saving, and would pass for large enough.
    needed = max(FEWEST_RATINGS, MARGIN * noise / errors.var())
    if round(1 / np.mean(1 / counts)) < needed:
        return table.assign(refused=f"it needs {np.ceil(needed):.0f} or more ratings of each picture")
    squares = errors**2
    saved = noise / squares.mean()
    drawn = np.random.default_rng(seed).choice(len(pictures), (draws, len(pictures)))
    return table.assign(
        error_alone=(noise / SIZES) ** 0.5,
        error_with_model=(noise / (SIZES + saved)) ** 0.5,
        saved=saved,
        saved_sd=np.std(variances[drawn].sum(axis=1) / squares[drawn].sum(axis=1)),
        saved_by_mean=noise / means.var(ddof=1),
        refused="",
    )


def raters_saved(
    data: Dataset, predicted: pd.DataFrame, draws: int = 200, random_state: int = 0
) -> pd.DataFrame:
    """How many raters a prediction is worth: the variance of one rating over the prediction's squared error.

    A new picture's mean of k ratings, averaged with its prediction in the ratio of k to ``saved``, is as good as a
    mean of k + ``saved`` ratings.

    A model learns its raters' quirks, which a small panel cannot tell from the truth. So a scale needs 100 pictures
    with 30 single ratings each, and six times as many as are saved. Otherwise its numbers are NaN, and ``refused``
    says why. Without single ratings, there are no rows.

    Parameters
    ----------
    data : Dataset
    predicted : DataFrame (pictures, scales)
        It must be held out, as `held_out` gives it.
    draws : int
        Resamplings of the pictures, for ``saved_sd``.
    random_state : int
        Seeds them.

    Returns
    -------
    DataFrame
        Indexed by ``scale`` and k, the number of ``raters``, from 2 to 20: the root mean squared ``error_alone`` and
        ``error_with_model``; the raters ``saved``, with its SD in ``saved_sd``; ``saved_by_mean``, the baseline, for
        which the prediction is the mean of all pictures; and ``refused``.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> predicted = al.held_out(al.ConceptModel(), al.extract(data, "affect"), data.ratings, data.folds())
    >>> table = al.raters_saved(data, predicted)
    >>> print(table.loc[("valence", 5), "saved"].round(1))
    4.5
    """
    predicted = pd.DataFrame(predicted)
    has_pictures = predicted.index.isin(data.paths).any()
    has_scales = predicted.columns.isin(pd.DataFrame(data.ratings).columns).any()
    if not (has_pictures and has_scales):
        raise ValueError(
            f"predicted needs rows such as {data.paths[0]!r} and a column for a scale of {data.name}. "
            f"It has the rows {predicted.index[:2].tolist()} and the columns {predicted.columns[:8].tolist()}."
        )
    tables = {
        scale: _savings(trials, predicted.get(scale), draws, random_state)
        for scale, trials in trials_of(data).groupby("scale", sort=False, observed=True)
    }
    return pd.concat(tables, names=["scale"]) if tables else pd.DataFrame(columns=[*SAVINGS, "refused"])
