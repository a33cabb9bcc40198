"""Differences between groups of pictures, from predictions for all and ratings for a few."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from .reliability import effective_number, trials_of

FEWEST_RATED = 5
FEWEST_RATERS = 3  # of each group, for an interval that holds for others
PROP = 4  # ratings that the variance of all groups is worth, in a group whose own is smaller


class _Line(NamedTuple):
    """One group's regression of ratings on predictions, read at the mean prediction for all of its pictures."""

    mean: float
    weights: pd.Series  # of the rated pictures, in that mean
    errors: pd.Series  # of their mean ratings, about the line
    of_pictures: float  # the variance of the mean that is owed to which pictures are in the group
    freedom: int

    @property
    def unexplained(self) -> float:
        return self.errors @ self.errors / self.freedom

    def variance(self, usual: float) -> float:
        """Of the mean. A few ratings at a scale's end can be alike by chance, so `usual` props it up."""
        propped = (self.freedom * self.unexplained + PROP * usual) / (self.freedom + PROP)
        return max(self.unexplained, propped) * (self.weights @ self.weights) + self.of_pictures


def _line(predicted: pd.Series, rated: pd.Series) -> _Line:
    known = predicted[rated.index]
    centered = known - known.mean()
    squares = centered @ centered if np.ptp(known) else np.inf  # equal predictions say nothing
    slope = centered @ rated / squares
    weights = 1 / len(rated) + (predicted.mean() - known.mean()) * centered / squares
    return _Line(
        mean=weights @ rated,
        weights=weights,
        errors=rated - rated.mean() - slope * centered,
        of_pictures=slope**2 * predicted.var() / len(predicted),
        freedom=len(rated) - 2,
    )


def _pulls(trials: pd.DataFrame, line: _Line) -> pd.Series:
    """By rater, how far each rating makes a group's mean fall when its rater is left out."""
    own = trials.set_index("picture").loc[line.weights.index]
    by_picture = own.groupby(level=0)["rating"]
    of_picture = (own["rating"] - by_picture.transform("mean")) / (by_picture.transform("size") - 1)
    raters = max(effective_number(own["rater"]), 2)
    if_only = line.errors * raters / (raters - 1)  # a picture's only rating takes the picture along
    pulls = line.weights[own.index] * of_picture.fillna(if_only)
    return pulls.set_axis(own["rater"])


def _noise(pulls: pd.Series) -> float:
    """The summed squares of a group's pulls without the raters' offsets, which a single pull does not show."""
    by_rater = pulls.groupby(level=0, observed=True, dropna=False)
    return by_rater.transform("var").fillna(pulls**2).sum()


def _of_raters(first: pd.Series, second: pd.Series) -> tuple[float, float]:
    """From two groups' pulls, the variance of their difference by leaving out each rater.

    Second comes the part of it that is the single ratings' noise, which the scatter of the pictures' means holds too.
    """
    by_rater = pd.concat([first, -second]).groupby(level=0, observed=True, dropna=False).sum()
    share = 1 - 1 / len(by_rater)  # the jackknife's factor
    variance = share * (by_rater @ by_rater)
    return variance, min(share * (_noise(first) + _noise(second)), variance)


def _of_one_scale(rated: pd.DataFrame) -> pd.DataFrame:
    if not {"picture", "rater", "rating"} <= set(rated):
        raise ValueError(
            f"A table of single ratings needs the columns picture, rater and rating, and this has {list(rated)[:12]}. "
            "Give mean ratings as one column, such as table['valence']."
        )
    trials = trials_of(rated.assign(scale=rated.get("scale", "")))
    if trials["scale"].nunique() > 1:
        raise ValueError("Give the ratings of one scale, as trials.query(\"scale == 'valence'\") does.")
    return trials


def _check(predicted: pd.Series, rated: pd.Series, groups: pd.Series, level: float) -> None:
    for name, values in {"predicted": predicted, "rated": rated, "groups": groups}.items():
        if not isinstance(values, pd.Series):
            raise ValueError(f"{name} must be one column indexed by picture, such as table['valence'].")
        if not values.index.is_unique:
            raise ValueError(f"{name} has the picture {values.index[values.index.duplicated()][0]} twice.")
    if len(strangers := rated.index.difference(predicted.index)):
        raise ValueError(
            f"{len(strangers)} rated pictures have no prediction, such as {strangers[0]}. "
            "Index both by the same paths."
        )
    if len(strangers := predicted.index.difference(groups.index)):
        raise ValueError(
            f"{len(strangers)} predicted pictures are not in groups, such as {strangers[0]}. "
            "Index both by the same paths."
        )
    if not 0 < level < 1:
        raise ValueError(f"level is a share between 0 and 1, not {level}.")


def compare_groups(
    predicted: pd.Series, rated: pd.DataFrame | pd.Series, groups: pd.Series, level: float = 0.95
) -> pd.DataFrame:
    """How each two groups differ in their mean rating, by prediction-powered inference.

    The intervals hold however biased the predictions are, if the rated pictures are a random sample of each
    group, and the model was neither fitted nor adapted to them. Pictures count as independent draws from their kind,
    and so do raters, where single ratings name them.

    Parameters
    ----------
    predicted : Series
        A score for every picture, on any scale. Pictures whose score or group is a missing value are left out.
    rated : DataFrame or Series
        Ratings of five or more pictures of each group. Give the single ratings of one scale, in the columns
        ``picture``, ``rater`` and ``rating``; or, if you lack them, each picture's mean. Missing values are left out.
    groups : Series
        Each picture's group.
    level : float
        The confidence of each interval. Several are not corrected for their number.

    Returns
    -------
    DataFrame
        A row per pair, indexed by ``first`` and ``second``: the ``difference``, the first's mean rating less the
        second's, with ``low``, ``high`` and a two-sided ``p``; the ``uncorrected`` difference of the predictions; how
        many pictures of the two were ``rated``; and whom the interval ``holds_for``. That is "other raters too" if
        each group has three named raters who share the work, and otherwise "these raters alone".

    Examples
    --------
    The model overrates the second group by a point, and four raters show it on five pictures of each.

    >>> import numpy as np, pandas as pd, affectlib as al
    >>> truth = pd.Series(np.tile(np.arange(1.0, 6), 40))
    >>> groups = pd.Series(["a"] * 100 + ["b"] * 100)
    >>> rows = [(picture, rater, truth[picture] + rater) for picture in range(95, 105) for rater in range(4)]
    >>> trials = pd.DataFrame(rows, columns=["picture", "rater", "rating"])
    >>> row = al.compare_groups(truth + (groups == "b"), trials, groups).loc["a", "b"]
    >>> print(row.uncorrected, abs(row.difference).round(2), row.holds_for)
    -1.0 0.0 other raters too
    """
    trials = None
    if isinstance(rated, pd.DataFrame):
        trials = _of_one_scale(rated)
        rated = trials.groupby("picture", observed=True)["rating"].mean()
    _check(predicted, rated, groups, level)
    groups = groups.reindex(predicted.index)
    rated = rated.dropna().astype(float)
    members = dict(list(predicted.dropna().astype(float).groupby(groups, observed=True)))
    if len(members) < 2:
        raise ValueError(f"A comparison needs two groups, and there is only {list(members)}.")
    samples = {name: rated[rated.index.isin(scores.index)] for name, scores in members.items()}
    for name, sample in samples.items():
        if len(sample) < FEWEST_RATED:
            raise ValueError(
                f"The group {name!r} has {len(sample)} rated pictures, and needs {FEWEST_RATED}."
            )
    if all(sample.nunique() < 2 for sample in samples.values()):
        raise ValueError(
            "Within each group all ratings are the same, which gives no interval. Have more rated."
        )
    lines = {name: _line(members[name], samples[name]) for name in members}
    usual = float(np.mean([line.unexplained for line in lines.values()]))
    pulls = {} if trials is None else {name: _pulls(trials, line) for name, line in lines.items()}

    rows = {}
    for first, second in itertools.combinations(members, 2):
        parts = [(lines[name].variance(usual), lines[name].freedom) for name in (first, second)]
        raters = min(effective_number(pulls[name].index) for name in (first, second)) if pulls else 0
        counted_twice = 0.0
        if raters >= FEWEST_RATERS:
            variance, counted_twice = _of_raters(pulls[first], pulls[second])
            parts.append((variance, raters - 1))
        variances, freedoms = np.transpose(parts)
        total = variances.sum() - counted_twice
        freedom = total**2 / (variances**2 / freedoms).sum()  # Satterthwaite's
        difference = lines[first].mean - lines[second].mean
        radius = special.stdtrit(freedom, (1 + level) / 2) * total**0.5
        rows[first, second] = {
            "difference": difference,
            "low": difference - radius,
            "high": difference + radius,
            "p": 2 * special.stdtr(freedom, -abs(difference) / total**0.5),
            "uncorrected": members[first].mean() - members[second].mean(),
            "rated": len(samples[first]) + len(samples[second]),
            "holds_for": "other raters too" if raters >= FEWEST_RATERS else "these raters alone",
        }
    return pd.DataFrame.from_dict(rows, "index").rename_axis(["first", "second"])
