"""How far a study's norms would repeat with other raters, and how many raters they need."""

import numpy as np
import pandas as pd

from ...datasets.dataset import Dataset
from .panel import Panel, trials_of
from .variance import Anova, jackknife_interval, one_way, two_way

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
