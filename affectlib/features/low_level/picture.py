"""A picture at the working size, with the conversions that the low-level descriptors share."""

from collections.abc import Callable
from functools import cached_property, wraps

import cv2
import numpy as np

SIDE = 256
LEAST = 16


class Picture:
    """A picture as the low-level descriptors take it. Every conversion is computed once, when one first asks for it.

    Parameters
    ----------
    rgb : array of uint8 (height, width, 3)
        It is resized to 256 pixels on its longer side. The shorter keeps its ratio down to 16 pixels.

    Examples
    --------
    >>> import affectlib as al
    >>> picture = al.low_level.Picture(al.read_image(al.sample_photos()["flower"]))
    >>> picture.rgb.shape, len(al.low_level.color.dominant_hues(picture))
    ((171, 256, 3), 2)
    """

    def __init__(self, rgb: np.ndarray) -> None:
        factor = SIDE / max(rgb.shape[:2])
        height, width = (max(LEAST, round(factor * side)) for side in rgb.shape[:2])
        self.rgb = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
        self.results: dict[object, np.ndarray] = {}

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)

    @cached_property
    def hsv(self) -> np.ndarray:
        """uint8, with hue in steps of 2 degrees (0 to 179)."""
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2HSV)

    @cached_property
    def gradient(self) -> tuple[np.ndarray, np.ndarray]:
        """The strength of the grey gradient, and the angle of the edge across it.

        Angles are in degrees, counterclockwise from the horizontal as the picture is seen, from 0 to 180.
        """
        smooth = cv2.GaussianBlur(self.grey.astype(np.float32), (5, 5), 1)
        across = cv2.Scharr(smooth, -1, 1, 0, scale=1 / 32)
        down = cv2.Scharr(smooth, -1, 0, 1, scale=1 / 32)
        strength, angle = cv2.cartToPolar(down, across, angleInDegrees=True)
        strength[strength < 0.01] = 0  # rounding noise in flat areas
        return strength, angle - np.float32(180) * (angle >= 180)


def shared(compute: Callable[[Picture], np.ndarray]) -> Callable[[Picture], np.ndarray]:
    """Compute once per picture what several descriptors use."""

    @wraps(compute)
    def once(picture: Picture) -> np.ndarray:
        if compute not in picture.results:
            picture.results[compute] = compute(picture)
        return picture.results[compute]

    return once


def counts(values: np.ndarray, bins: int) -> np.ndarray:
    """How often each of 0 to `bins` - 1 occurs in a uint8 image."""
    return cv2.calcHist([values], [0], None, [bins], [0, bins]).ravel().astype(float)


def shares(weights: np.ndarray) -> np.ndarray:
    """`weights` over their sum, or zeros."""
    return weights / (weights.sum() or 1)
