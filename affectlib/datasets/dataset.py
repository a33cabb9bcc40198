"""The container that every loader returns."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..tables import STEPS, align, is_labeled, whole_counts

BY_PICTURE = ("groups", "emotions", "ratings", "raters", "test", "features", "group_labels", "categories")
COUNTS = "^votes$|_n$"  # among the columns of `raters` and `norms`
CIRCUMPLEX = ("valence", "arousal")
QUADRANTS = ("pleasant, aroused", "unpleasant, aroused", "unpleasant, calm", "pleasant, calm")
Z = 1.959964  # the normal distribution's quantile for a 95% interval
EVEN = 1 / 3  # the dispersion of ratings that are spread evenly over a scale

Split = tuple[np.ndarray, np.ndarray]
Ends = tuple[float, float]


def ends_by_name(scale: Sequence[float] | Mapping[str, Ends] | None, names: list[str]) -> dict[str, Ends]:
    """The (low, high) of each of `names` that `scale` covers: one pair for all, or a pair by name."""
    if scale is None:
        return {}
    given = scale if isinstance(scale, Mapping) else dict.fromkeys(names, scale)
    return {name: (min(given[name]), max(given[name])) for name in names if name in given}


def _wilson(shares: pd.Series, weight: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The two p for which ``(shares - p) ** 2 == weight * p * (1 - p)``."""
    center = shares + weight / 2
    radius = (weight * shares * (1 - shares) + weight**2 / 4) ** 0.5
    low = (center - radius) / (1 + weight)
    high = (center + radius) / (1 + weight)
    return low.clip(0, shares), high.clip(shares, 1)  # against rounding


def _interval(
    means: pd.Series, sds: pd.Series, counts: pd.Series, ends: Ends | None
) -> tuple[pd.Series, pd.Series]:
    """The 95% intervals of one scale's means.

    With a mean at the share p of the way between the ends, ratings have a variance of at most p (1 - p). Their
    dispersion is the part of that which they reach. A few can be alike by chance, so it counts one more rating.
    """
    from scipy.special import stdtrit

    freedom = counts.where(counts > 1) - 1
    if ends is None:
        radius = stdtrit(freedom, 0.975) * sds / counts**0.5
        return means - radius, means + radius
    bottom, top = ends
    width = top - bottom
    shares = ((means - bottom) / width).clip(0, 1)
    squares = freedom * (sds / width) ** 2
    possible = (freedom * shares * (1 - shares)).where(squares.notna())
    usual = max(EVEN, squares.sum() / (possible.sum() + 1 / 4))
    dispersion = (squares + usual / 4) / (possible + 1 / 4)
    low, high = _wilson(shares, stdtrit(counts, 0.975) ** 2 * dispersion / counts)
    return bottom + width * low, bottom + width * high


def _nothing_left_out() -> pd.DataFrame:
    return pd.DataFrame(columns=["item", "row", "reason"])


@dataclass(frozen=True, repr=False)
class Dataset:
    """Pictures and their ratings. The tables with a row per picture are indexed by `paths`, in its order.

    Attributes
    ----------
    name : str
    paths : Index of str
    groups : Series
        Pictures that share a group (duplicates, one OASIS theme) belong in one fold.
    emotions : DataFrame or None
        The share of viewers who chose each emotion; rows sum to 1.
    ratings : DataFrame or None
        Mean ratings, a column per scale: valence, arousal, dominance, beauty or whatever was rated.
        NaN where a picture lacks that scale.
    scale : (low, high), dict or None
        The ends of every scale, or of each by its name.
    raters : DataFrame or None
        What is known of the raters: ``votes`` per picture; for each scale, ``<name>_sd`` and ``<name>_n``.
    test : Series of bool or None
        The test pictures, where the set has a fixed split.
    features : DataFrame or None
        Features that came with the set, in ``block__name`` columns.
    has_pictures : bool
        False where only the ratings are on this machine. `paths` then holds the pictures' names.
    left_out : DataFrame
        The files, rows and pictures that were not used: ``item``, ``row`` in the file, ``reason``, and ``file``
        where there are several.
    trials : DataFrame or None
        Single ratings, where the files have them: ``rater``, ``picture`` (one of `paths`), ``scale``, ``rating``,
        and ``response_time`` where it was recorded, in the files' unit. The rater is missing where the files do not
        tell raters apart. Each scale's rows keep the files' order.
    reading : DataFrame or None
        A row per column of the files: ``file``, ``column``, an ``example``, what it was ``read_as``, a ``note``.
    group_labels : Series or None
        Each picture's cell in the column that was given as ``group``.
    categories : Series or None
        Each picture's category, from the column that is called ``category`` or was given as that.
    summary : str
        What ``load_ratings`` read, in one line.
    decisions : dict
        What was decided in reading, a sentence each for a methods paragraph. The key is ``"platform"``, or the
        argument of ``load_ratings`` that decided it: ``"where"``, ``"repeats"``, ``"answers"`` and so on.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> data.ratings.head(2).round(2)
                  valence  arousal
    path
    Acorns 1.jpg     4.69     2.35
    Acorns 2.jpg     4.52     2.23
    """

    name: str
    paths: pd.Index
    groups: pd.Series
    emotions: pd.DataFrame | None = None
    ratings: pd.DataFrame | None = None
    scale: Ends | Mapping[str, Ends] | None = None
    raters: pd.DataFrame | None = None
    test: pd.Series | None = None
    features: pd.DataFrame | None = None
    has_pictures: bool = True
    left_out: pd.DataFrame = field(default_factory=_nothing_left_out)
    _: KW_ONLY
    trials: pd.DataFrame | None = None
    reading: pd.DataFrame | None = None
    group_labels: pd.Series | None = None
    categories: pd.Series | None = None
    summary: str = ""
    decisions: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in BY_PICTURE:
            table = getattr(self, name)
            if is_labeled(table) and set(table.index) == set(self.paths):
                object.__setattr__(self, name, align(table, pd.Index(self.paths), name, "paths"))
        if isinstance(self.raters, pd.DataFrame):
            object.__setattr__(self, "raters", whole_counts(self.raters, COUNTS))

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        tables = [table for table in (self.emotions, self.ratings) if table is not None]
        rated = [name for table in tables for name in table.columns]
        pictures = "pictures" if self.has_pictures else "rows without pictures"
        return f"<{self.name}: {len(self)} {pictures} in {self.groups.nunique()} groups; {', '.join(rated)}>"

    @property
    def valence_arousal(self) -> pd.DataFrame | None:
        """The columns ``valence`` and ``arousal`` of `ratings`, or None if it has neither."""
        if self.ratings is None or not self.ratings.columns.isin(CIRCUMPLEX).any():
            return None
        return self.ratings.filter(CIRCUMPLEX)

    @property
    def votes(self) -> pd.DataFrame | None:
        """How each picture's viewers divide, in rows that sum to 1, or None if that is not known.

        These are the `emotions`, where the set has them. Otherwise they are the single ratings of valence, counted
        in five equal steps of the scale. From 1 to 7, the steps are 1 to 2, 3, 4, 5, and 6 to 7.

        Examples
        --------
        >>> import affectlib as al
        >>> al.load_dataset("oasis").votes.columns.tolist()
        ['very unpleasant', 'unpleasant', 'neutral', 'pleasant', 'very pleasant']
        """
        if self.emotions is not None or self.trials is None or "valence" not in self.ends:
            return self.emotions
        valence = self.trials[self.trials["scale"] == "valence"]
        low, high = self.ends["valence"]
        from_middle = (valence["rating"] - (low + high) / 2) * len(STEPS) / (high - low)
        steps = from_middle.round().clip(-2, 2)
        shares = pd.crosstab(valence["picture"], steps, normalize="index")
        shares = shares.reindex(columns=range(-2, 3), fill_value=0.0)
        return shares.set_axis(list(STEPS), axis=1).reindex(self.paths)

    @property
    def ends(self) -> dict[str, Ends]:
        """The (low, high) of each scale whose ends are known."""
        return ends_by_name(self.scale, [] if self.ratings is None else list(self.ratings))

    @property
    def norms(self) -> pd.DataFrame:
        """A row per picture, with each mean rating, each share of votes, and their 95% intervals.

        A scale has the columns ``<name>``, ``<name>_sd``, ``<name>_n``, ``<name>_low`` and ``<name>_high``; an emotion
        has its share with ``_low`` and ``_high``, where the number of ``votes`` is known. What is unknown is NaN.

        A mean's interval is the Wilson score interval with an estimated dispersion (quasi-binomial), and a share's is
        the plain Wilson score interval. The first needs only the mean, the SD, an N of two or more, and the scale's
        ends, within which it stays. For unknown ends, the lowest and highest single rating stand in. With neither,
        it is Student's t interval.

        Examples
        --------
        >>> import affectlib as al
        >>> norms = al.load_dataset("oasis_built_in").norms
        >>> norms.filter(like="valence").round(2).to_dict("records")[0]
        {'valence': 4.69, 'valence_sd': 0.95, 'valence_n': 102, 'valence_low': 4.49, 'valence_high': 4.87}
        """
        raters = pd.DataFrame(self.raters, self.paths)
        columns: dict[str, pd.Series] = {}
        for name, means in pd.DataFrame(self.ratings).items():
            stated = raters.reindex(columns=[f"{name}_sd", f"{name}_n"]).astype(float)
            columns |= {name: means, **stated}
            interval = _interval(means, stated[f"{name}_sd"], stated[f"{name}_n"], self._known_ends(name))
            columns[f"{name}_low"], columns[f"{name}_high"] = interval
        for name, shares in pd.DataFrame(self.emotions).items():
            columns[name] = shares
            if "votes" in raters:
                weight = Z**2 / raters["votes"].astype(float)
                columns[f"{name}_low"], columns[f"{name}_high"] = _wilson(shares, weight)
        norms = pd.DataFrame(columns | dict(raters.filter(["votes"])), self.paths)
        return whole_counts(norms, COUNTS).rename_axis("path")

    def _known_ends(self, name: str) -> Ends | None:
        if name in self.ends or self.trials is None:
            return self.ends.get(name)
        given = self.trials.loc[self.trials["scale"] == name, "rating"]
        return (given.min(), given.max()) if given.nunique() > 1 else None

    @property
    def quadrants(self) -> pd.Series:
        """Each picture's quadrant of the circumplex, or NaN without both ratings. The midpoint counts as low."""
        if self.ratings is None or not set(CIRCUMPLEX) <= self.ends.keys():
            raise ValueError(f"Quadrants need valence, arousal and their scale, which {self.name} lacks.")
        pleasant = self.ratings["valence"] > np.mean(self.ends["valence"])
        aroused = self.ratings["arousal"] > np.mean(self.ends["arousal"])
        number = np.where(aroused, np.where(pleasant, 0, 1), np.where(pleasant, 3, 2))
        quadrants = pd.Series(np.array(QUADRANTS)[number], index=self.paths, name="quadrant")
        has_both = self.ratings[list(CIRCUMPLEX)].notna().all(axis=1)
        return quadrants.where(has_both)

    def subset(self, pictures: Iterable[Any], reason: str | Mapping[str, str] | None = None) -> Self:
        """The set with only some pictures.

        Parameters
        ----------
        pictures : list of paths, or a truth value per picture
        reason : str or dict, optional
            One for all, or one by path. With it, the other pictures are added to `left_out`.

        Returns
        -------
        Dataset
            With all tables in step, and the pictures in their old order.

        Examples
        --------
        >>> import affectlib as al
        >>> data = al.load_dataset("oasis_built_in")
        >>> data.subset(data.ratings["valence"] > 4)
        <oasis: 589 rows without pictures in 177 groups; valence, arousal>
        """
        chosen = pictures if isinstance(pictures, pd.Series) else pd.Series(list(pictures))
        if not pd.api.types.is_bool_dtype(chosen):
            wanted = pd.Index([os.fspath(path) for path in chosen])
            if not wanted.isin(self.paths).all():
                raise ValueError(f"{wanted[~wanted.isin(self.paths)][0]} is not a picture of {self.name}.")
            is_kept = self.paths.isin(wanted)
        elif isinstance(pictures, pd.Series):
            is_kept = chosen.loc[self.paths].to_numpy(bool)
        else:
            is_kept = chosen.to_numpy(bool)
        paths = self.paths[is_kept]
        changes: dict[str, Any] = {"paths": paths}
        for name in BY_PICTURE:
            table = getattr(self, name)
            changes[name] = None if table is None else table[is_kept]
        if self.trials is not None:
            changes["trials"] = self.trials[self.trials["picture"].isin(paths)].reset_index(drop=True)
        if reason is not None and not is_kept.all():
            dropped = self.paths[~is_kept]
            reasons = reason if isinstance(reason, str) else [reason[path] for path in dropped]
            added = pd.DataFrame({"item": dropped.map(os.path.basename), "reason": reasons})
            changes["left_out"] = pd.concat([self.left_out, added], ignore_index=True)
        return replace(self, **changes)

    def splits(self, repeats: int = 10, test_size: float = 0.3, grouped: bool = True) -> list[Split]:
        """Seeded random splits or, if the set has a fixed split, only that.

        Parameters
        ----------
        repeats : int
        test_size : float
            The share of the groups that is tested on.
        grouped : bool
            With False, each picture is a group of its own.

        Returns
        -------
        list of (train, test)
            Arrays of row numbers.
        """
        from sklearn.model_selection import GroupShuffleSplit

        if self.test is not None:
            return [(np.flatnonzero(~self.test), np.flatnonzero(self.test))]
        splitter = GroupShuffleSplit(repeats, test_size=test_size, random_state=0)
        return list(splitter.split(self.paths, groups=self.groups if grouped else np.arange(len(self))))

    def folds(self, count: int = 5, grouped: bool = True, random_state: int = 0) -> list[Split]:
        """Shuffled folds that test each picture once.

        Parameters
        ----------
        count : int
        grouped : bool
            Whether the pictures of a group stay in one fold.
        random_state : int

        Returns
        -------
        list of (train, test)
            Arrays of row numbers.
        """
        from sklearn.model_selection import GroupKFold

        if grouped and self.groups.nunique() < count:
            raise ValueError(
                f"{self.name} has {self.groups.nunique()} groups, too few for {count} folds. "
                "Ask for fewer, or pass grouped=False."
            )
        splitter = GroupKFold(count, shuffle=True, random_state=random_state)
        return list(splitter.split(self.paths, groups=self.groups if grouped else np.arange(len(self))))
