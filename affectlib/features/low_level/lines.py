"""Lines and edges: the Hough orientation histogram, dynamism, and edge directions over a grid."""

import cv2
import numpy as np

from .picture import Picture, shared, shares

SHORTEST = 20  # pixels at the working size
UPRIGHT = 15  # degrees from the horizontal or vertical within which a line is not oblique
ORIENTATIONS = [f"{angle} degrees" for angle in range(0, 180, 15)]
EDGES = [f"row {r + 1} column {c + 1} at {a * 22.5:g} degrees" for r, c, a in np.ndindex(8, 8, 8)]


def _angles(lines: np.ndarray) -> np.ndarray:
    x0, y0, x1, y1 = lines.T
    return np.degrees(np.arctan2(y0 - y1, x1 - x0)) % 180


def _apart(a: np.ndarray, b: np.ndarray | float) -> np.ndarray:
    return np.abs((a - b + 90) % 180 - 90)


def _lengths(lines: np.ndarray) -> np.ndarray:
    return np.hypot(*(lines[:, 2:] - lines[:, :2]).T)


def _without_echoes(lines: np.ndarray) -> np.ndarray:
    """A slanted edge is a staircase, which is found twice: drop segments that lie along a longer one."""
    lines = lines[np.argsort(-_lengths(lines), kind="stable")]
    ends = lines[:, ::2] + 1j * lines[:, 1::2]
    lengths = _lengths(lines)
    # Every segment's two ends in every segment's own axes: real along it, imaginary across.
    seen = (ends[:, :, None] - ends[:, 0]) * lengths / (ends[:, 1] - ends[:, 0])
    middle = seen.real.mean(1)
    beside = (np.abs(seen.imag).max(1) <= 2) & (middle > 0) & (middle < lengths)
    echoes = np.tril(beside, -1).any(1)
    return lines[~echoes]


@shared
def find_lines(picture: Picture) -> np.ndarray:
    """Straight segments, (lines, 4) as x0, y0, x1, y1, by the probabilistic Hough transform.

    The transform also strings unrelated edges together in foliage and gravel, so a segment is kept only if
    the edges along it run its way.
    """
    smooth = cv2.GaussianBlur(picture.grey, (5, 5), 1)
    edges = cv2.Canny(smooth, 40, 100, L2gradient=True)
    least = SHORTEST * 3 // 4
    found = cv2.HoughLinesP(edges, 1, np.pi / 120, threshold=least, minLineLength=least, maxLineGap=2)
    lines = np.empty((0, 4)) if found is None else found.reshape(-1, 4).astype(float)

    _, edge_angles = picture.gradient
    x, y = np.linspace(lines[:, :2], lines[:, 2:], 12).round().astype(int).T
    along = _apart(edge_angles[y, x], _angles(lines)[:, None]) < 12
    real = along.mean(1) >= 0.7
    long = _lengths(lines) >= SHORTEST
    return _without_echoes(lines[real & long])


def line_orientations(picture: Picture) -> np.ndarray:
    """Shares of the lines' length in 12 bins, centered on 0, 15, ... 165 degrees. Zeros without lines."""
    lines = find_lines(picture)
    bins = np.round(_angles(lines) / 15).astype(int) % 12
    return shares(np.bincount(bins, _lengths(lines), 12))


def is_oblique(lines: np.ndarray) -> np.ndarray:
    return np.minimum(_apart(_angles(lines), 0), _apart(_angles(lines), 90)) > UPRIGHT


def dynamism(picture: Picture) -> np.ndarray:
    """The number of oblique lines over the number of lines, or 0 without lines."""
    oblique = is_oblique(find_lines(picture))
    return np.array([oblique.sum() / max(len(oblique), 1)])


def edge_grid(picture: Picture) -> np.ndarray:
    """The root of the mean gradient strength in 8 directions, in each cell of an 8 x 8 grid."""
    strength, angle = picture.gradient
    rows, columns = (np.arange(side, dtype=np.int32) * 8 // side for side in strength.shape)
    cells = 8 * rows[:, None] + columns
    directions = (angle / 22.5 + 0.5).astype(np.int32) & 7
    bins = 8 * cells + directions
    sums = np.bincount(bins.ravel(), strength.ravel(), len(EDGES))
    return np.sqrt(sums * 64 / strength.size)
