"""Cutting plain borders off a picture (frames, mats and padding), and bringing pictures to one size.

Saved models rest on this. A change to what is cut needs a new `TRIMMED` in networks/backbone.py.
"""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from PIL import Image, ImageOps

from .reading import cropped

TOLERANCE = 12  # levels by which a border's pixels may differ from its color, as JPEG noise does
STRAYS = 0.01  # share of a border's pixels, in each line, that may differ by more
RINGING = 8  # lines of a border, beside the picture, that JPEG compression may disturb
STRAIGHT = 0.4  # share of a line that must turn into picture at once, where a border ends
STRAIGHT_ALONE = 0.8  # the same, where the opposite side is not plain: this may be a horizon
SMALLEST = 16  # pixels that must be left
MOST_FRAMES = 4  # around each other
OPPOSITE = (1, 0, 3, 2)  # of top, bottom, left and right


def _has_plain_edge(image: Image.Image) -> bool:
    """A quick look, which is all that most pictures need."""
    width, height = image.size
    edges = [
        (0, 0, width, 1),
        (0, height - 1, width, height),
        (0, 0, 1, height),
        (width - 1, 0, width, height),
    ]
    return any(np.ptp(cropped(image, edge).getextrema(), axis=1).max() <= 3 * TOLERANCE for edge in edges)


def _differences(lines: np.ndarray, color: np.ndarray) -> np.ndarray:
    return np.abs(lines - color).max(axis=-1)


def _plain_lines(pixels: np.ndarray) -> int:
    """How many rows at the top are of one color."""
    color = np.median(pixels[0], axis=0).astype(np.int16)
    for row, line in enumerate(pixels):
        if (_differences(line, color) > TOLERANCE).mean() > STRAYS:
            return row
    return len(pixels)


def _border(pixels: np.ndarray, plain: int, along: slice, straight: float) -> int:
    """The width of the top border, whose first rows are `plain`; 0 unless it ends in a straight edge.

    A plain sky or backdrop gives way to its subject little by little, and is part of the picture.
    """
    if not plain:
        return 0
    near = _differences(pixels[plain - 1 : plain + RINGING + 1, along], np.median(pixels[0], axis=0))
    sharp = (near[1:] - near[:-1] > TOLERANCE).mean(axis=1)
    blurred = (near[2:] - near[:-2] > 2 * TOLERANCE).mean(axis=1)  # resizing spreads an edge over two lines
    return plain + int(sharp.argmax()) if max(sharp.max(), blurred.max()) >= straight else 0


def _widths(pixels: np.ndarray) -> list[int]:
    """Of the outermost border: top, bottom, left and right."""
    height, width, _ = pixels.shape
    turned = pixels.swapaxes(0, 1)
    sides = [pixels, pixels[::-1], turned, turned[::-1]]
    plain = [_plain_lines(side) for side in sides]
    rows = slice(plain[0], height - plain[1])
    columns = slice(plain[2], width - plain[3])
    if min(pixels[rows, columns].shape[:2]) < SMALLEST:
        return [0, 0, 0, 0]

    widths = []
    for side, along in enumerate([columns, columns, rows, rows]):
        straight = STRAIGHT if plain[OPPOSITE[side]] else STRAIGHT_ALONE
        widths.append(_border(sides[side], plain[side], along, straight))
    for side, opposite in enumerate(OPPOSITE):
        # Where a picture is as dark or as light as its border, the border that faces it tells its width.
        if not widths[side] and plain[side] and widths[opposite] <= plain[side] + RINGING:
            widths[side] = widths[opposite]
    return widths


def without_borders(image: Image.Image) -> Image.Image:
    """An RGB picture without the bands of one color, on any of its sides, that end in a straight edge."""
    for _ in range(MOST_FRAMES):
        if not _has_plain_edge(image):
            break
        top, bottom, left, right = _widths(np.asarray(image))
        size = (image.width - left - right, image.height - top - bottom)
        if size == image.size or min(size) < SMALLEST:
            break
        image = cropped(image, (left, top, left + size[0], top + size[1]))
    return image


GREY = (128, 128, 128)
LONGEST = 8192


@dataclass(frozen=True)
class Frame:
    """A (width, height) in pixels. A picture of another shape gets grey bars (``pad``) or loses its ends (``crop``)."""

    size: tuple[int, int]
    fit: str

    def __post_init__(self) -> None:
        is_pair = isinstance(self.size, tuple | list) and len(self.size) == 2
        if not is_pair or not all(isinstance(side, Integral) and 16 <= side <= LONGEST for side in self.size):
            raise ValueError(f"size is (width, height), each from 16 to {LONGEST} pixels, not {self.size!r}.")
        if self.fit not in ("pad", "crop"):
            raise ValueError(f"fit is 'pad' or 'crop', not {self.fit!r}.")
        object.__setattr__(self, "size", tuple(map(int, self.size)))

    def __call__(self, image: Image.Image) -> Image.Image:
        if self.fit == "crop":
            return ImageOps.fit(image, self.size, Image.Resampling.LANCZOS)
        factor = min(self.size[0] / image.width, self.size[1] / image.height)
        width, height = (max(1, round(factor * side)) for side in image.size)
        framed = Image.new("RGB", self.size, GREY)
        corner = ((framed.width - width) // 2, (framed.height - height) // 2)
        framed.paste(image.resize((width, height), Image.Resampling.LANCZOS), corner)
        return framed
