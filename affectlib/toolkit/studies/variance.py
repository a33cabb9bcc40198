"""The variance of ratings, split into that of pictures, of raters and the rest, whoever rated what."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, cg

from .panel import Panel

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
