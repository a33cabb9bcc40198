"""Choosing pictures for an experiment."""

import pandas as pd


def pick_stimuli(
    scores: pd.DataFrame, count: int = 10, groups: pd.Series | None = None, **ranges: tuple[float, float]
) -> pd.DataFrame:
    """Up to `count` rows of `scores` inside the given ranges, those nearest the region's center first.

    Pictures that are flagged as unfamiliar are passed over, and with `groups` so are all but one of each group.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> scores = pd.DataFrame({"valence": [5.2, 6.0, 3.0], "arousal": [2.0, 2.1, 2.0]}, ["a", "b", "c"])
    >>> al.pick_stimuli(scores, valence=(5, 7), arousal=(1, 3)).index.tolist()
    ['b', 'a']
    """
    if not ranges or ranges.keys() - set(scores) or any(low >= high for low, high in ranges.values()):
        raise ValueError("Give (low, high) for one or more of the table's columns, such as valence=(5, 7).")
    offsets = pd.DataFrame(index=scores.index)  # from the center, 1 at the region's edge
    for name, (low, high) in ranges.items():
        offsets[name] = (2 * scores[name] - low - high) / (high - low)
    inside = (offsets.abs() <= 1 + 1e-9).all(axis=1)
    if "unfamiliar" in scores:
        inside &= ~scores["unfamiliar"].fillna(True).astype(bool)
    distances = (offsets[inside] ** 2).sum(axis=1).to_numpy()
    picked = scores[inside].iloc[distances.argsort(kind="stable")]
    if groups is not None:
        its_groups = groups.loc[picked.index]
        is_repeat = its_groups.duplicated() & its_groups.notna()
        picked = picked[~is_repeat.to_numpy()]
    return picked.head(count)
