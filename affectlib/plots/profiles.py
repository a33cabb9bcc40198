"""Figures of concepts: which go with each emotion or scale, and what they add to a prediction."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..features.vocabulary import LOOKS
from .style import ACCENT, COLORS, MUTED, WARM, concept_label, plain


def _staircase(profiles: pd.DataFrame, top: int) -> pd.DataFrame:
    """Each row's `top` concepts, as rows that are sorted by the column in which they are largest."""
    leaders = [row.abs().nlargest(top).index for _, row in profiles.iterrows()]
    table = profiles[pd.unique(np.concatenate(leaders))].T
    order = np.lexsort([-table.max(axis=1), table.to_numpy().argmax(1)])
    return table.iloc[order]


def heat_map(
    profiles: pd.DataFrame, top: int = 10, label: str = "Probability in the profile", ax: Axes | None = None
) -> Axes:
    """The union of each row's `top` concepts, from `profiles`, (emotions, concepts). Negative values are red.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> profiles = pd.DataFrame([[0.2, 0.1, 0.7], [0.1, 0.8, 0.1]], ["awe", "fear"], ["bar", "alley", "canyon"])
    >>> [label.get_text() for label in al.plots.heat_map(profiles, top=1).get_yticklabels()]
    ['canyon', 'alley']
    """
    table = _staircase(profiles, top).rename(index=concept_label, columns=plain)
    if ax is None:
        _, ax = plt.subplots(figsize=(2.4 + 0.2 * table.shape[1], 2.2 + 0.17 * len(table)))
    limit = np.quantile(table.abs(), 0.99)
    bar = {"label": label, "location": "bottom", "pad": 0.015, "aspect": 14, "ticks": MaxNLocator(3)}
    if table.min(axis=None) < 0:
        colors = {"vmin": -limit, "cmap": "RdBu", "cbar_kws": bar | {"extend": "both"}}
    else:
        colors = {"vmin": 0, "cmap": "Blues", "cbar_kws": bar | {"extend": "max"}}
    sns.heatmap(table, vmax=limit, yticklabels=True, ax=ax, **colors)
    ax.tick_params(length=0, labelsize=9.5)
    ax.tick_params("x", labelrotation=90 if table.shape[1] > 1 else 0)
    return ax


def top_concepts(
    profiles: pd.DataFrame, top: int = 5, xlabel: str = "Probability in the profile"
) -> np.ndarray:
    """A panel of bars per row of `profiles`, (emotions, concepts). Returns the axes.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> profiles = pd.DataFrame([[0.9, 0.1], [0.2, 0.8]], ["awe", "fear"], ["canyon", "alley"])
    >>> [float(ax.patches[0].get_width()) for ax in al.plots.top_concepts(profiles, top=1).flat]
    [0.9, 0.8]
    """
    rows = math.ceil(len(profiles) / 2)
    figure, axes = plt.subplots(rows, 2, figsize=(7.2, 0.7 + rows * (0.55 + 0.18 * top)), squeeze=False)
    for ax, (emotion, profile) in zip(axes.flat, profiles.iterrows(), strict=False):
        best = profile.nlargest(top)[::-1]
        ax.barh([concept_label(column) for column in best.index], best, color=COLORS.get(emotion, ACCENT))
        ax.set_title(plain(emotion), loc="left")
        ax.locator_params("x", nbins=4)
    axes.flat[-1].set_visible(len(profiles) % 2 == 0)
    figure.supxlabel(xlabel, fontsize="medium")
    return axes


def contributions(
    terms: pd.Series, top: int = 6, xlabel: str = "Contribution (scale points)", ax: Axes | None = None
) -> Axes:
    """One row of `ConceptModel.contributions`: the `top` largest, and the sum of the other concepts.

    Phrases that judge a person by their looks are always among the others.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> terms = pd.Series({"a puppy": 0.5, "rain": -1.0, "fog": 0.25, "grass": 0.125, "(baseline)": 4.1})
    >>> [float(bar.get_width()) for bar in al.plots.contributions(terms, top=2).patches]
    [-1.0, 0.5, 0.375]
    """
    if ax is None:
        _, ax = plt.subplots(figsize=(6, 1.3 + 0.25 * top))
    present = terms[terms != 0].drop("(baseline)", errors="ignore")
    named = present[~present.index.isin(LOOKS)]
    largest = named[named.abs().nlargest(top).index]
    rest = present.sum() - largest.sum()
    colors = [ACCENT if value > 0 else WARM for value in largest]
    ax.barh([*map(plain, largest.index), "(all others)"], [*largest, rest], color=[*colors, MUTED])
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set(xlabel=xlabel, ylim=(len(largest) + 0.6, -0.6))
    return ax
