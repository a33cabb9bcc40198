"""Color: moments, histograms, the correlogram, temperature, and harmony on Itten's wheel."""

import functools
import itertools

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from .picture import Picture, counts, shared, shares

HUES = (
    "red",
    "orange",
    "yellow",
    "lime",
    "green",
    "mint",
    "cyan",
    "azure",
    "blue",
    "violet",
    "magenta",
    "rose",
)
GREYS = ("black", "dark grey", "light grey", "white")
DISTANCES = (1, 3, 5, 7)
KELVINS = (2000, 3000, 4000, 5000, 6000, 7500, 10000)
FAINT = 40  # of 255: with less saturation or value, a pixel has no hue worth the name

MOMENTS = ["hue toward red", "hue toward lime", "hue spread"]
MOMENTS += ["saturation mean", "saturation spread", "saturation skew"]
MOMENTS += ["value mean", "value spread", "value skew"]
_SHADES = ("dark muted", "light muted", "dark vivid", "light vivid")
_COLORED = [f"{shade} {hue}" for hue in HUES for shade in _SHADES]
HISTOGRAM = [*_COLORED, *GREYS]
CORRELOGRAM = [f"{color} at {distance} px" for distance in DISTANCES for color in HUES + GREYS]
TEMPERATURE = ["under 2000 K", *(f"{low} to {high} K" for low, high in itertools.pairwise(KELVINS))]
TEMPERATURE += ["over 10000 K", "too dark to tell"]
OVERALL = [f"{axis} {moment}" for moment in ("mean", "spread") for axis in ("luma", "redness", "blueness")]
OVERALL += ["colorfulness", "warm share", "cool share"]

_LEVELS = np.arange(256)
_HUE_NUMBER = (_LEVELS * 2 + 15) // 30 % 12  # centered, so that red holds both ends of the scale
_FIRST_SHADE = (len(_SHADES) * _HUE_NUMBER).astype(np.uint8)
# From a position in HISTOGRAM to one in HUES + GREYS.
_WITHOUT_SHADE = np.where(_LEVELS < 48, _LEVELS // 4, _LEVELS - 36).astype(np.uint8)
_SRGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


@shared
def _named_colors(picture: Picture) -> np.ndarray:
    """Each pixel's position in `HISTOGRAM`."""
    hue, saturation, value = (np.asarray(channel, np.uint8) for channel in cv2.split(picture.hsv))
    shade = (saturation >> 7) * np.uint8(2) + (value >> 7)
    colored = cv2.LUT(hue, _FIRST_SHADE) + shade
    grey = len(_COLORED) + (value >> 6)
    return np.where(np.minimum(saturation, value) < FAINT, grey, colored)


@shared
def _hue_weights(picture: Picture) -> np.ndarray:
    """Chroma, from 0 to 1 per pixel, summed by hue (180 steps) and divided by the number of pixels."""
    hue, saturation, value = cv2.split(picture.hsv)
    chroma = cv2.multiply(saturation, value, scale=1 / 255)
    joint = cv2.calcHist([hue, chroma], [0, 1], None, [180, 256], [0, 180, 0, 256])
    sums = joint @ (_LEVELS / 255).astype(np.float32)
    return sums.astype(float) / hue.size


def hsv_moments(picture: Picture) -> np.ndarray:
    """Mean, standard deviation and cube root of the third moment. Hue is a vector as long as its chroma."""
    weights = _hue_weights(picture)
    mean = weights @ np.exp(1j * np.radians(2 * np.arange(180)))
    moments = [mean.real, mean.imag, weights.sum() - abs(mean)]
    for channel in cv2.split(picture.hsv)[1:]:
        p = shares(counts(channel, 256))
        center = p @ _LEVELS / 255
        offsets = _LEVELS / 255 - center
        moments += [center, np.sqrt(p @ offsets**2), np.cbrt(p @ offsets**3)]
    return np.array(moments)


def hsv_histogram(picture: Picture) -> np.ndarray:
    """Shares of 12 hues at two saturations and two values, and of four greys."""
    return shares(counts(_named_colors(picture), len(HISTOGRAM)))


def _color_pairs(sides: list[np.ndarray]) -> np.ndarray:
    return cv2.calcHist(sides, [0, 1], None, [16, 16], [0, 16, 0, 16])


def correlogram(picture: Picture) -> np.ndarray:
    """The chance that a pixel, so far to the side, above or below one of a color, has that color too.

    A color with under 1% of the pixels counts as having 1%, so that a few stray pixels score near 0.
    """
    colors = cv2.LUT(_named_colors(picture), _WITHOUT_SHADE)
    chances = []
    for distance in DISTANCES:
        across = [colors[:, :-distance], colors[:, distance:]]
        down = [colors[:-distance], colors[distance:]]
        joint = _color_pairs(across) + _color_pairs(down)
        joint = joint + joint.T
        chances.append(joint.diagonal() / np.maximum(joint.sum(1), 0.01 * joint.sum()))
    return np.concatenate(chances)


def _chromaticity(srgb: np.ndarray) -> np.ndarray:
    """CIE 1960 (u, v) as u + iv, for colors from 0 to 1."""
    linear = np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    x, y, z = _SRGB_TO_XYZ @ linear.T
    return ((4 * x + 6j * y) / (x + 15 * y + 3 * z)).astype(np.complex64)


def _black_body(kelvins: np.ndarray) -> np.ndarray:
    """The same for black bodies, by Krystek's rational fit, which holds from 1,000 to 15,000 K."""
    u = 0.860117757 + 1.54118254e-4 * kelvins + 1.28641212e-7 * kelvins**2
    u /= 1 + 8.42420235e-4 * kelvins + 7.08145163e-7 * kelvins**2
    v = 0.317398726 + 4.22806245e-5 * kelvins + 4.20481691e-8 * kelvins**2
    v /= 1 - 2.89741816e-5 * kelvins + 1.61456053e-7 * kelvins**2
    return (u + 1j * v).astype(np.complex64)


@functools.cache
def _temperature_bins() -> np.ndarray:
    """For each cell of a 32 x 32 x 32 grid of sRGB, the bin of the nearest black body."""
    grid = (np.indices((32, 32, 32)).reshape(3, -1).T + 0.5) / 32
    kelvins = np.geomspace(1000, 15000, 80)
    distances = np.abs(_chromaticity(grid)[:, None] - _black_body(kelvins))
    bins = np.searchsorted(KELVINS, kelvins[distances.argmin(1)])
    too_dark = grid.max(1) < FAINT / 255
    return np.where(too_dark, len(TEMPERATURE) - 1, bins)


def color_temperature(picture: Picture) -> np.ndarray:
    """Shares of pixels by correlated color temperature: low is reddish, high is bluish."""
    cells = cv2.calcHist([picture.rgb], [0, 1, 2], None, [32] * 3, [0, 256] * 3)
    return shares(np.bincount(_temperature_bins(), cells.ravel(), len(TEMPERATURE)))


def overall_color(picture: Picture) -> np.ndarray:
    """Means and spreads of luma and the two color differences, colorfulness, and warm and cool shares."""
    mean, spread = cv2.meanStdDev(cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2YCrCb))
    colorfulness = _hue_weights(picture).sum()
    hues = hsv_histogram(picture)[: len(_COLORED)].reshape(len(HUES), -1).sum(1)
    warm = hues[[11, 0, 1, 2]].sum()  # rose to yellow
    cool = hues[4:9].sum()  # green to blue
    return np.r_[mean.ravel() / 255, spread.ravel() / 255, colorfulness, warm, cool]


# Red, orange, yellow, green, blue and violet stand 60 degrees apart on the painters' wheel.
HSV_STOPS = (0, 30, 60, 120, 240, 280, 360)
WHEEL_STOPS = (0, 60, 120, 180, 240, 300, 360)


def dominant_hues(picture: Picture) -> np.ndarray:
    """The angles on Itten's wheel at which chroma peaks at a fifth of its highest peak or more."""
    weights = _hue_weights(picture)
    if weights.sum() < 0.02:
        return np.empty(0)
    wheel = np.interp(2 * np.arange(180), HSV_STOPS, WHEEL_STOPS).round().astype(int) % 360
    density = gaussian_filter1d(np.bincount(wheel, weights, 360), 10, mode="wrap")
    peaks = (density > np.roll(density, 1)) & (density >= np.roll(density, -1))
    high = density >= density.max() / 5
    return np.flatnonzero(peaks & high).astype(float)


def harmony(picture: Picture) -> np.ndarray:
    """How regular and centered the polygon of dominant hues is, from 0 to 1. With no polygon, 0.

    The product of 1 - the distance of the corners' mean from the center, and 1 - how far the gaps between
    corners are from equal.
    """
    angles = dominant_hues(picture)
    if len(angles) < 2:
        return np.zeros(1)
    gaps = np.diff(angles, append=angles[0] + 360) / 360
    equal = 1 / len(angles)
    regular = 1 - np.abs(gaps - equal).sum() / (2 - 2 * equal)
    corners = np.exp(1j * np.radians(angles))
    centered = 1 - abs(corners.mean())
    return np.array([regular * centered])
