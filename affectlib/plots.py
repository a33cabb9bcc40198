"""Figures. Each function draws what was computed elsewhere, on an `ax` where it needs only one."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from .datasets.dataset import CIRCUMPLEX, Ends
from .files import PathLike
from .models.concept import spoken
from .pictures.borders import Frame
from .pictures.reading import open_picture
from .tables import name_of

ACCENT = "#0072B2"
WARM = "#D55E00"
MUTED = "#8A8A8A"

# The Okabe-Ito palette for the eight emotions. Joy, surprise and neutral only occur in Emotion6, beside
# the four unpleasant ones. The steps of valence run from purple through neutral's grey to green.
COLORS = {
    "amusement": "#E69F00",
    "awe": "#56B4E9",
    "contentment": "#009E73",
    "excitement": "#E3D51F",
    "anger": "#D55E00",
    "disgust": "#CC79A7",
    "fear": "#222222",
    "sadness": "#0072B2",
    "joy": "#DDCC77",
    "surprise": "#44AA99",
    "neutral": "#BBBBBB",
    "very unpleasant": "#762A83",
    "unpleasant": "#AF8DC3",
    "pleasant": "#7FBF7B",
    "very pleasant": "#1B7837",
}


def _plain(label: object) -> str:
    """A user's text as a label, in which dollar signs do not start a formula."""
    return str(label).replace("$", r"\$")


def _concept_label(column: object) -> str:
    return _plain(name_of(column))


def use_style() -> None:
    """Make matplotlib draw as the book does.

    Examples
    --------
    >>> import affectlib as al, matplotlib.pyplot as plt
    >>> al.plots.use_style()
    >>> plt.rcParams["axes.spines.top"]
    False
    """
    sns.set_theme(
        style="ticks",
        palette=[ACCENT, WARM, "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#222222", MUTED],
        font_scale=0.9,
        rc={
            "figure.figsize": (7, 3.6),
            "figure.constrained_layout.use": True,
            "figure.titlesize": 11,
            "figure.titleweight": "bold",
            "axes.titlesize": 10.5,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
        },
    )


# Scores and ratings


def _add_key(figure: Any, dot: str, baseline: str | None) -> None:
    """Once for all of a figure's panels, and only where room can be made for it."""
    if figure.legends or not figure.get_constrained_layout():
        return
    marks = [
        Line2D([], [], label=dot, color=ACCENT, alpha=0.55, marker="o", markersize=4, linestyle=""),
        Line2D([], [], label="their mean", color="black", marker="|", markersize=10, mew=1.6, linestyle=""),
    ]
    if baseline is not None:
        marks.append(Line2D([], [], label=_plain(baseline), color=MUTED, linestyle="--", linewidth=1))
    figure.legend(handles=marks, loc="outside lower center", ncols=3, handletextpad=0.4)


def compare(
    scores: pd.DataFrame,
    xlabel: str,
    baseline: str | None = None,
    ax: Axes | None = None,
    dot: str = "one split or fold",
) -> Axes:
    """Compare methods: a row for each, with a dot per split and a bar at their mean.

    Parameters
    ----------
    scores : DataFrame (splits, methods)
    xlabel : str
    baseline : str, optional
        The column that is grey, and whose mean runs through the plot as a dashed line.
    ax : Axes, optional
        By default, a new figure's.
    dot : str
        What the key calls a dot. Only a figure with constrained layout gets a key.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> scores = pd.DataFrame({"model": [0.21, 0.25, 0.22], "training mean": [0.48, 0.53, 0.50]})
    >>> ax = al.plots.compare(scores, "KL (nats)", baseline="training mean")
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
    ax.set_yticks(range(scores.shape[1]), map(_plain, scores.columns))
    ax.set(xlabel=_plain(xlabel), ylim=(scores.shape[1] - 0.5, -0.5))
    ax.grid(axis="y", color="#EEEEEE")
    ax.set_axisbelow(True)
    _add_key(ax.figure, dot, baseline)
    return ax


def distributions(shares: pd.DataFrame, xlabel: str = "Share of votes", ax: Axes | None = None) -> Axes:
    """A stacked bar per row of shares.

    Parameters
    ----------
    shares : DataFrame (rows, emotions)
    xlabel : str
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import affectlib as al
    >>> ax = al.plots.distributions(al.load_dataset("oasis_built_in").votes.head())
    """
    if ax is None:
        _, ax = plt.subplots(figsize=(7, max(2.4, 1.1 + 0.3 * len(shares))))
    if set(shares) <= set(COLORS):
        colors = [COLORS[name] for name in shares]
    else:
        colors = sns.color_palette("husl", shares.shape[1])
    labeled = shares.rename(index=_plain, columns=_plain)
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
    """A dot per picture, with valence across and arousal up.

    Parameters
    ----------
    ratings : DataFrame (pictures, scales)
        If it lacks valence or arousal, its first two columns are drawn.
    scale : (low, high), dict or None
        The ends of both scales, or of each by name. Where they are known, they are the axis's limits and a line marks
        their midpoint.
    ax : Axes, optional
    **style
        For matplotlib's ``scatter``.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> ax = al.plots.circumplex(data.ratings, data.scale)
    """
    names = CIRCUMPLEX if set(CIRCUMPLEX) <= set(ratings) else tuple(ratings.columns[:2])
    if len(names) < 2:
        raise ValueError(f"A plane needs two scales, and the table has only {list(names)}.")
    if ax is None:
        _, ax = plt.subplots(figsize=(4.8, 4.6))
    across, up = names
    ax.scatter(ratings[across], ratings[up], **{"s": 10, "alpha": 0.6, "linewidths": 0, **style})
    for axis, name, midline in (("x", across, ax.axvline), ("y", up, ax.axhline)):
        label = _plain(name).capitalize()
        ends = scale.get(name) if isinstance(scale, Mapping) else scale
        if ends is not None:
            label += f" ({ends[0]:g} to {ends[1]:g})"
            midline(sum(ends) / 2, color=MUTED, linewidth=0.8, zorder=0)
            ax.set(**{f"{axis}lim": ends})
        ax.set(**{f"{axis}label": label})
    ax.set_box_aspect(1)
    return ax


# Concepts: which go with each emotion or scale, and what they add to a prediction


def _staircase(profiles: pd.DataFrame, top: int) -> pd.DataFrame:
    """Each row's `top` concepts, as rows that are sorted by the column in which they are largest."""
    leaders = [row.abs().nlargest(top).index for _, row in profiles.iterrows()]
    table = profiles[pd.unique(np.concatenate(leaders))].T
    order = np.lexsort([-table.max(axis=1), table.to_numpy().argmax(1)])
    return table.iloc[order]


def heat_map(
    profiles: pd.DataFrame, top: int = 10, label: str = "Probability in the profile", ax: Axes | None = None
) -> Axes:
    """A heat map of the concepts that stand out for each emotion. Negative values are red.

    Parameters
    ----------
    profiles : DataFrame (emotions, concepts)
    top : int
        How many concepts each emotion brings, by their absolute size.
    label : str
        For the color bar.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> model = al.Admixture().fit(al.extract(data, "places"), data.votes)
    >>> ax = al.plots.heat_map(model.profiles_, top=5)
    """
    table = _staircase(profiles, top).rename(index=_concept_label, columns=_plain)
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
    """A panel of bars per emotion, for its largest concepts.

    Parameters
    ----------
    profiles : DataFrame (emotions, concepts)
    top : int
        Bars in a panel.
    xlabel : str

    Returns
    -------
    array of Axes (rows, 2)

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> model = al.Admixture().fit(al.extract(data, "places"), data.votes)
    >>> axes = al.plots.top_concepts(model.profiles_)
    """
    rows = math.ceil(len(profiles) / 2)
    figure, axes = plt.subplots(rows, 2, figsize=(7.2, 0.7 + rows * (0.55 + 0.18 * top)), squeeze=False)
    for ax, (emotion, profile) in zip(axes.flat, profiles.iterrows(), strict=False):
        best = profile.nlargest(top)[::-1]
        ax.barh([_concept_label(column) for column in best.index], best, color=COLORS.get(emotion, ACCENT))
        ax.set_title(_plain(emotion), loc="left")
        ax.locator_params("x", nbins=4)
    axes.flat[-1].set_visible(len(profiles) % 2 == 0)
    figure.supxlabel(xlabel, fontsize="medium")
    return axes


def contributions(
    terms: pd.Series, top: int = 6, xlabel: str = "Contribution (scale points)", ax: Axes | None = None
) -> Axes:
    """Bars for what the concepts add to one prediction.

    A phrase that judges a person by their looks keeps its bar and its place, and its name is withheld.

    Parameters
    ----------
    terms : Series
        One row of `ConceptModel.contributions`.
    top : int
        How many of the largest get a bar. One more bar holds the sum of the other concepts.
    xlabel : str
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> X = al.extract(data, "affect")
    >>> terms = al.ConceptModel().fit(X, data.ratings).contributions(X, "valence")
    >>> ax = al.plots.contributions(terms.loc["Dog 6.jpg"])
    """
    if ax is None:
        _, ax = plt.subplots(figsize=(6, 1.3 + 0.25 * top))
    present = terms[terms != 0].drop("(baseline)", errors="ignore")
    largest = present[present.abs().nlargest(top).index]
    rest = present.sum() - largest.sum()
    colors = [ACCENT if value > 0 else WARM for value in largest]
    labels = [*(_plain(spoken(concept)) for concept in largest.index), "(all others)"]
    ax.barh(range(len(labels)), [*largest, rest], tick_label=labels, color=[*colors, MUTED])
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set(xlabel=xlabel, ylim=(len(largest) + 0.6, -0.6))
    return ax


# Pictures, and what was found in them


def photos(paths: Iterable[PathLike], titles: Iterable[object], columns: int = 4) -> np.ndarray:
    """A grid of pictures, each cropped to 4:3.

    Parameters
    ----------
    paths : list of paths
    titles : list
        One for each picture.
    columns : int

    Returns
    -------
    array of Axes (rows, columns)

    Examples
    --------
    >>> import affectlib as al
    >>> paths = al.sample_photos()
    >>> axes = al.plots.photos(paths, paths.index)
    """
    pairs = list(zip(paths, map(_plain, titles), strict=True))
    rows = max(1, math.ceil(len(pairs) / columns))
    title_lines = max((title.count("\n") + 1 for _, title in pairs), default=1)
    width = min(7.4, 2.05 * columns)
    row_height = 0.73 * width / columns + 0.17 * title_lines + 0.1
    _, axes = plt.subplots(rows, columns, figsize=(width, 0.4 + rows * row_height), squeeze=False)
    for ax in axes.flat:
        ax.set_axis_off()
    for ax, (path, title) in zip(axes.flat, pairs, strict=False):
        ax.imshow(ImageOps.fit(open_picture(path, 300), (400, 300), centering=(0.5, 0.2)))
        ax.set_title(title, fontsize=9)
    return axes


def contact_sheet(chosen: pd.DataFrame, columns: int = 10) -> np.ndarray:
    """All the pictures that were chosen for an experiment, uncropped.

    Parameters
    ----------
    chosen : DataFrame
        Indexed by path, with the columns ``condition`` and ``list``, as from `match_stimuli`.
    columns : int
        Pictures in a row.

    Returns
    -------
    array of Axes
        One for each list of each condition.

    Examples
    --------
    >>> import affectlib as al
    >>> table = al.measure_stimuli(al.sample_photos())
    >>> chosen = al.match_stimuli(table, {"dark": "luminance < 0.4", "light": "luminance > 0.4"}, count=2)
    >>> axes = al.plots.contact_sheet(chosen, columns=4)
    """
    cells = chosen.groupby(["condition", "list"], sort=False).indices
    cells = dict(sorted(cells.items(), key=lambda cell: cell[1][0]))
    rows = [math.ceil(len(positions) / columns) for positions in cells.values()]
    height = 7.5 / columns * sum(rows) + 0.35 * len(rows)
    _, axes = plt.subplots(len(rows), figsize=(10, height), height_ratios=rows, squeeze=False)
    frame = Frame((156, 116), "pad")
    for ax, count, ((condition, number), positions) in zip(axes.flat, rows, cells.items(), strict=True):
        sheet = Image.new("RGB", (160 * columns, 120 * count), "white")
        for place, path in enumerate(chosen.index[positions]):
            row, column = divmod(place, columns)
            sheet.paste(frame(open_picture(path, 156)), (160 * column, 120 * row))
        ax.imshow(sheet)
        title = f"{condition}, list {number}: pictures {positions[0] + 1} to {positions[-1] + 1}"
        ax.set_title(_plain(title), loc="left")
        ax.set_axis_off()
    return axes[:, 0]


def overlay(image: np.ndarray, heat: ArrayLike, top: float | None = None, ax: Axes | None = None) -> Axes:
    """A picture, dimmed where a map is low.

    Parameters
    ----------
    image : array (height, width, 3)
    heat : 2-D array
        Of any size, such as one of `concept_maps`.
    top : float, optional
        The heat from which nothing is dimmed. By default, the maximum.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import affectlib as al
    >>> path = al.sample_photos()["astronaut"]
    >>> maps = al.concept_maps(path, ["a smiling face"])
    >>> ax = al.plots.overlay(al.read_image(path), maps["a smiling face"])
    """
    if ax is None:
        _, ax = plt.subplots()
    values = np.asarray(heat, float)
    brightness = values / (top or values.max() or 1)
    veil = np.zeros((*values.shape, 4))
    veil[..., 3] = 0.88 * (1 - brightness).clip(0, 1)
    extent = ax.imshow(image).get_extent()
    ax.imshow(veil, extent=extent, interpolation="bicubic")
    ax.set_axis_off()
    return ax


def lines(image: np.ndarray, segments: np.ndarray, oblique: np.ndarray, ax: Axes | None = None) -> Axes:
    """Line segments over a picture in grey.

    Parameters
    ----------
    image : array (height, width, 3)
    segments : array (lines, 4)
        The ends of each in pixels: x0, y0, x1, y1.
    oblique : array of bool (lines,)
        Which are orange. The others are blue.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import affectlib as al
    >>> picture = al.low_level.Picture(al.read_image(al.sample_photos()["rocket"]))
    >>> segments = al.low_level.lines.find_lines(picture)
    >>> ax = al.plots.lines(picture.rgb, segments, al.low_level.lines.is_oblique(segments))
    """
    if ax is None:
        _, ax = plt.subplots()
    ax.imshow(image.mean(2), cmap="gray", vmin=0, vmax=400)
    for (x0, y0, x1, y1), slanted in zip(segments, oblique, strict=True):
        ax.plot([x0, x1], [y0, y1], color="#FFB000" if slanted else "#56C4FF", linewidth=1.4)
    ax.set_axis_off()
    return ax


def itten_wheel(angles: ArrayLike, ax: Axes | None = None) -> Axes:
    """The painters' color wheel, with the polygon of some hues.

    Parameters
    ----------
    angles : array (hues,)
        In degrees, clockwise from red at the top.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import affectlib as al
    >>> picture = al.low_level.Picture(al.read_image(al.sample_photos()["flower"]))
    >>> ax = al.plots.itten_wheel(al.low_level.color.dominant_hues(picture))
    """
    from .features.low_level.color import HSV_STOPS, WHEEL_STOPS

    if ax is None:
        _, ax = plt.subplots(figsize=(3, 3))
    hues = np.interp(np.arange(0, 360, 30), WHEEL_STOPS, HSV_STOPS) / 360
    colors = hsv_to_rgb(np.c_[hues, np.full(12, 0.85), np.full(12, 0.95)])
    ax.pie(np.ones(12), colors=list(colors), startangle=105, counterclock=False, wedgeprops={"width": 0.25})
    corners = np.radians(np.r_[angles, np.asarray(angles)[:1]])
    ax.plot(0.75 * np.sin(corners), 0.75 * np.cos(corners), "o-", color="black", markersize=5)
    ax.plot(0, 0, "+", color="grey")
    return ax
