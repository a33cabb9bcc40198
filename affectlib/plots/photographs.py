"""Figures that show pictures, and what was found in them."""

import math
from collections.abc import Iterable

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from ..files import PathLike
from ..pictures.framing import Frame
from ..pictures.reading import open_picture
from .style import plain


def photos(paths: Iterable[PathLike], titles: Iterable[object], columns: int = 4) -> np.ndarray:
    """A grid of pictures, each cropped to 4:3. Returns the axes.

    Examples
    --------
    >>> import affectlib as al
    >>> axes = al.plots.photos(al.sample_photos(), al.sample_photos().index)
    >>> axes.shape, axes[0, 2].get_title(), axes[0, 2].images[0].get_array().shape
    ((2, 4), 'cat', (300, 400, 3))
    """
    pairs = list(zip(paths, map(plain, titles), strict=True))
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
    """All of `chosen`, which is indexed by path, uncropped: an axes for each condition's each list. Returns them.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> chosen = pd.DataFrame({"condition": ["a", "a", "b"], "list": 1}, al.sample_photos()[:3])
    >>> [ax.get_title("left") for ax in al.plots.contact_sheet(chosen)]
    ['a, list 1: pictures 1 to 2', 'b, list 1: pictures 3 to 3']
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
        ax.set_title(plain(title), loc="left")
        ax.set_axis_off()
    return axes[:, 0]


def overlay(image: np.ndarray, heat: ArrayLike, top: float | None = None, ax: Axes | None = None) -> Axes:
    """`image`, dimmed wherever `heat`, a map of any size, falls short of `top` (by default its maximum).

    Examples
    --------
    >>> import numpy as np, affectlib as al
    >>> picture, veil = al.plots.overlay(np.zeros((30, 40, 3), np.uint8), [[0, 1, 2]]).images
    >>> veil.get_array()[..., 3].tolist()  # its opacity
    [[0.88, 0.44, 0.0]]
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
    """`segments`, (lines, 4), over `image` in grey: orange where `oblique`, else blue.

    Examples
    --------
    >>> import numpy as np, affectlib as al
    >>> [line] = al.plots.lines(np.zeros((30, 40, 3), np.uint8), np.array([[1, 2, 20, 25]]), [True]).lines
    >>> line.get_xydata().tolist(), line.get_color()
    ([[1.0, 2.0], [20.0, 25.0]], '#FFB000')
    """
    if ax is None:
        _, ax = plt.subplots()
    ax.imshow(image.mean(2), cmap="gray", vmin=0, vmax=400)
    for (x0, y0, x1, y1), slanted in zip(segments, oblique, strict=True):
        ax.plot([x0, x1], [y0, y1], color="#FFB000" if slanted else "#56C4FF", linewidth=1.4)
    ax.set_axis_off()
    return ax


def itten_wheel(angles: ArrayLike, ax: Axes | None = None) -> Axes:
    """The painters' wheel, red at the top, and the polygon of the hues at `angles`, in degrees.

    Examples
    --------
    >>> import affectlib as al
    >>> al.plots.itten_wheel([0, 90]).lines[0].get_xydata().round(2).tolist()
    [[0.0, 0.75], [0.75, 0.0], [0.0, 0.75]]
    """
    from ..features.low_level.color import HSV_STOPS, WHEEL_STOPS

    if ax is None:
        _, ax = plt.subplots(figsize=(3, 3))
    hues = np.interp(np.arange(0, 360, 30), WHEEL_STOPS, HSV_STOPS) / 360
    colors = hsv_to_rgb(np.c_[hues, np.full(12, 0.85), np.full(12, 0.95)])
    ax.pie(np.ones(12), colors=list(colors), startangle=105, counterclock=False, wedgeprops={"width": 0.25})
    corners = np.radians(np.r_[angles, np.asarray(angles)[:1]])
    ax.plot(0.75 * np.sin(corners), 0.75 * np.cos(corners), "o-", color="black", markersize=5)
    ax.plot(0, 0, "+", color="grey")
    return ax
