"""Figures of scores and ratings."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..datasets.dataset import CIRCUMPLEX, Ends
from .style import ACCENT, COLORS, MUTED, plain


def _add_key(figure: Any, dot: str, baseline: str | None) -> None:
    """Once for all of a figure's panels, and only where room can be made for it."""
    if figure.legends or not figure.get_constrained_layout():
        return
    marks = [
        Line2D([], [], label=dot, color=ACCENT, alpha=0.55, marker="o", markersize=4, linestyle=""),
        Line2D([], [], label="their mean", color="black", marker="|", markersize=10, mew=1.6, linestyle=""),
    ]
    if baseline is not None:
        marks.append(Line2D([], [], label=plain(baseline), color=MUTED, linestyle="--", linewidth=1))
    figure.legend(handles=marks, loc="outside lower center", ncols=3, handletextpad=0.4)


def compare(
    scores: pd.DataFrame,
    xlabel: str,
    baseline: str | None = None,
    ax: Axes | None = None,
    dot: str = "one split or fold",
) -> Axes:
    """One row per column of `scores` (splits, methods): a dot per split and a bar at their mean.

    The column named `baseline` is grey, and its mean runs through the plot as a dashed line. In a figure with
    constrained layout, a key at the bottom explains the marks, and calls a dot `dot`.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> scores = pd.DataFrame({"model": [0.25, 0.5], "mean": [0.5, 1.0]})
    >>> ax = al.plots.compare(scores, "KL (nats)", baseline="mean")
    >>> ax.collections[0].get_offsets()[:, 0].tolist(), float(ax.lines[0].get_xdata()[0])
    ([0.25, 0.5], 0.75)
    """
    if ax is None:
        _, ax = plt.subplots(figsize=(7, 1.5 + 0.3 * scores.shape[1]), layout="constrained")
    for row, (name, values) in enumerate(scores.items()):
        color = MUTED if name == baseline else ACCENT
        jitter = np.linspace(-0.15, 0.15, len(values) + 2)[1:-1]
        ax.scatter(values, row + jitter, s=14, color=color, alpha=0.55, linewidths=0)
        ax.vlines(values.mean(), row - 0.33, row + 0.33, color="black", linewidth=1.6)
    if baseline is not None:
        ax.axvline(scores[baseline].mean(), color=MUTED, linestyle="--", linewidth=1, zorder=0)
    ax.set_yticks(range(scores.shape[1]), map(plain, scores.columns))
    ax.set(xlabel=plain(xlabel), ylim=(scores.shape[1] - 0.5, -0.5))
    ax.grid(axis="y", color="#EEEEEE")
    ax.set_axisbelow(True)
    _add_key(ax.figure, dot, baseline)
    return ax


def distributions(shares: pd.DataFrame, xlabel: str = "Share of votes", ax: Axes | None = None) -> Axes:
    """A stacked bar per row of `shares`, (rows, emotions).

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> ax = al.plots.distributions(pd.DataFrame({"awe": [0.75], "fear": [0.25]}, ["cliff"]))
    >>> [(float(bar.get_x()), float(bar.get_width())) for bar in ax.patches]
    [(0.0, 0.75), (0.75, 0.25)]
    """
    if ax is None:
        _, ax = plt.subplots(figsize=(7, max(2.4, 1.1 + 0.3 * len(shares))))
    if set(shares) <= set(COLORS):
        colors = [COLORS[name] for name in shares]
    else:
        colors = sns.color_palette("husl", shares.shape[1])
    labeled = shares.rename(index=plain, columns=plain)
    labeled.plot.barh(stacked=True, color=colors, width=0.8, linewidth=0.5, ax=ax)
    ax.set(xlim=(0, 1), xlabel=xlabel, ylabel="")
    ax.invert_yaxis()
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1, labelspacing=0.3)
    return ax


def circumplex(
    ratings: pd.DataFrame,
    scale: Ends | Mapping[str, Ends] | None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """A dot per picture: valence across and arousal up or, if `ratings` lacks one, its first two columns.

    `scale` holds the ends of both scales, or of each by name. Where they are known, they are the axis's limits
    and a line marks their midpoint. `style` goes to ``scatter``.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> ratings = pd.DataFrame({"beauty": [2, 6], "dominance": [5, 3]})
    >>> ax = al.plots.circumplex(ratings, {"dominance": (1, 9)})
    >>> ax.get_xlabel(), ax.get_ylabel(), ax.collections[0].get_offsets().tolist()
    ('Beauty', 'Dominance (1 to 9)', [[2.0, 5.0], [6.0, 3.0]])
    """
    names = CIRCUMPLEX if set(CIRCUMPLEX) <= set(ratings) else tuple(ratings.columns[:2])
    if len(names) < 2:
        raise ValueError(f"A plane needs two scales, and the table has only {list(names)}.")
    if ax is None:
        _, ax = plt.subplots(figsize=(4.8, 4.6))
    across, up = names
    ax.scatter(ratings[across], ratings[up], **{"s": 10, "alpha": 0.6, "linewidths": 0, **style})
    for axis, name, midline in (("x", across, ax.axvline), ("y", up, ax.axhline)):
        label = plain(name).capitalize()
        ends = scale.get(name) if isinstance(scale, Mapping) else scale
        if ends is not None:
            label += f" ({ends[0]:g} to {ends[1]:g})"
            midline(sum(ends) / 2, color=MUTED, linewidth=0.8, zorder=0)
            ax.set(**{f"{axis}lim": ends})
        ax.set(**{f"{axis}label": label})
    ax.set_box_aspect(1)
    return ax
