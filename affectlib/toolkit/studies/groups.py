"""Differences between groups of pictures, from predictions for all and ratings for a few."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

FEWEST_RATED = 5
PROP = 4  # ratings that the variance of all groups is worth, in a group whose own is smaller


class _Line(NamedTuple):
    """One group's regression of ratings on predictions, read at the mean prediction for all of its pictures."""

    mean: float
    unexplained: float  # the variance of the ratings about the line
    leverage: float  # how much of that reaches the mean
    of_pictures: float  # the variance of the mean that is owed to which pictures are in the group
    freedom: int

    def variance(self, usual: float) -> float:
        """Of the mean. A few ratings at a scale's end can be alike by chance, so `usual` props it up."""
        propped = (self.freedom * self.unexplained + PROP * usual) / (self.freedom + PROP)
        return max(self.unexplained, propped) * self.leverage + self.of_pictures


def _line(predicted: pd.Series, rated: pd.Series) -> _Line:
    known = predicted[rated.index].to_numpy()
    ratings = rated.to_numpy()
    centered = known - known.mean()
    squares = centered @ centered if np.ptp(known) else np.inf  # equal predictions say nothing
    slope = centered @ ratings / squares
    shift = predicted.mean() - known.mean()
    errors = ratings - ratings.mean() - slope * centered
    freedom = len(ratings) - 2
    return _Line(
        mean=ratings.mean() + slope * shift,
        unexplained=errors @ errors / freedom,
        leverage=1 / len(ratings) + shift**2 / squares,
        of_pictures=slope**2 * predicted.var() / len(predicted),
        freedom=freedom,
    )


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
    predicted: pd.Series, rated: pd.Series, groups: pd.Series, level: float = 0.95
) -> pd.DataFrame:
    """How each two groups differ in their mean rating, by prediction-powered inference.

    The intervals hold however biased the predictions are, if the rated pictures are a random sample of each
    group, and the model was neither fitted nor adapted to them. Pictures count as independent draws from their kind.

    Parameters
    ----------
    predicted : Series
        A score for every picture, on any scale. Pictures whose score or group is a missing value are left out.
    rated : Series
        Mean ratings for five or more pictures of each group. A missing value is a picture that was not rated.
    groups : Series
        Each picture's group.
    level : float
        The confidence of each interval. Several are not corrected for their number.

    Returns
    -------
    A row per pair ``first`` and ``second``: the ``difference`` of the first's mean rating from the second's, with
    ``low``, ``high`` and a two-sided ``p``; the ``uncorrected`` difference of the predictions; and how many
    pictures of the two were ``rated``.

    Examples
    --------
    The model overrates the second group by a point, and five ratings of each show it.

    >>> import numpy as np, pandas as pd, affectlib as al
    >>> truth = pd.Series(np.tile(np.arange(1.0, 6), 40))
    >>> groups = pd.Series(["a"] * 100 + ["b"] * 100)
    >>> table = al.compare_groups(truth + (groups == "b"), truth[95:105], groups)
    >>> table[["uncorrected", "difference"]].round(2).to_numpy().tolist()
    [[-1.0, 0.0]]
    """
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

    rows = {}
    for first, second in itertools.combinations(members, 2):
        variances = np.array([lines[first].variance(usual), lines[second].variance(usual)])
        freedoms = [lines[first].freedom, lines[second].freedom]
        rows[first, second] = {
            "difference": lines[first].mean - lines[second].mean,
            "error": variances.sum() ** 0.5,
            "freedom": variances.sum() ** 2 / (variances**2 / freedoms).sum(),  # Welch's
            "uncorrected": members[first].mean() - members[second].mean(),
            "rated": len(samples[first]) + len(samples[second]),
        }
    table = pd.DataFrame.from_dict(rows, "index").rename_axis(["first", "second"])
    table["low"], table["high"] = stats.t.interval(level, table.freedom, table.difference, table.error)
    table["p"] = 2 * stats.t.sf(table.difference.abs() / table.error, table.freedom)
    return table[["difference", "low", "high", "p", "uncorrected", "rated"]]
