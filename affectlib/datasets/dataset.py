"""The container that every loader returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

CIRCUMPLEX = ("valence", "arousal")
QUADRANTS = ("pleasant, aroused", "unpleasant, aroused", "unpleasant, calm", "pleasant, calm")

Split = tuple[np.ndarray, np.ndarray]
Ends = tuple[float, float]


@dataclass(frozen=True, repr=False)
class Dataset:
    """Pictures and their ratings. Every table is indexed by `paths`, in the same order.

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
    scale : (low, high), dict or None
        The ends of every scale, or of each by its name.
    raters : DataFrame or None
        What is known of the raters: ``votes`` per picture; for each scale, ``<name>_sd`` and ``<name>_n``.
    test : Series of bool or None
        The test pictures, where the set has a fixed split.
    features : DataFrame or None
        Features that came with the set, in ``block__name`` columns.
    has_pictures : bool
        False where only the labels are on this machine.
    left_out : DataFrame
        Ratings and pictures that could not be paired: ``item``, ``row`` in the file, ``reason``.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("simulated")
    >>> train, test = data.splits(1)[0]
    >>> set(data.groups.iloc[train]) & set(data.groups.iloc[test])
    set()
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
    left_out: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["item", "row", "reason"]))

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        rated = [name for t in (self.emotions, self.ratings) if t is not None for name in t.columns]
        pictures = "pictures" if self.has_pictures else "rows without pictures"
        return f"<{self.name}: {len(self)} {pictures} in {self.groups.nunique()} groups; {', '.join(rated)}>"

    @property
    def valence_arousal(self) -> pd.DataFrame | None:
        """The columns ``valence`` and ``arousal`` of `ratings`, or None if it has neither."""
        if self.ratings is None or not self.ratings.columns.isin(CIRCUMPLEX).any():
            return None
        return self.ratings.filter(CIRCUMPLEX)

    @property
    def ends(self) -> dict[str, Ends]:
        """The (low, high) of each scale whose ends are known."""
        if self.ratings is None or self.scale is None:
            return {}
        given = self.scale if isinstance(self.scale, Mapping) else dict.fromkeys(self.ratings, self.scale)
        return {name: (min(given[name]), max(given[name])) for name in self.ratings if name in given}

    @property
    def quadrants(self) -> pd.Series:
        """Each picture's quadrant of the circumplex. A rating at the scale's midpoint counts as low."""
        if self.ratings is None or not set(CIRCUMPLEX) <= self.ends.keys():
            raise ValueError(f"Quadrants need valence, arousal and their scale, which {self.name} lacks.")
        pleasant = self.ratings["valence"] > np.mean(self.ends["valence"])
        aroused = self.ratings["arousal"] > np.mean(self.ends["arousal"])
        number = np.where(aroused, np.where(pleasant, 0, 1), np.where(pleasant, 3, 2))
        return pd.Series(np.array(QUADRANTS)[number], index=self.paths, name="quadrant")

    def splits(self, repeats: int = 10, test_size: float = 0.3, grouped: bool = True) -> list[Split]:
        """Seeded (train, test) row numbers: the set's fixed split, or else `repeats` random ones."""
        from sklearn.model_selection import GroupShuffleSplit

        if self.test is not None:
            return [(np.flatnonzero(~self.test), np.flatnonzero(self.test))]
        splitter = GroupShuffleSplit(repeats, test_size=test_size, random_state=0)
        return list(splitter.split(self.paths, groups=self.groups if grouped else np.arange(len(self))))

    def folds(self, count: int = 5, grouped: bool = True, random_state: int = 0) -> list[Split]:
        """Shuffled (train, test) row numbers that test each picture once."""
        from sklearn.model_selection import GroupKFold

        splitter = GroupKFold(count, shuffle=True, random_state=random_state)
        return list(splitter.split(self.paths, groups=self.groups if grouped else np.arange(len(self))))
