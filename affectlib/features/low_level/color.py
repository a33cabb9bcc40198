"""Color: moments, histograms, the correlogram, temperature, and harmony on Itten's wheel."""

import functools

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
MOMENTS += [
    f"{channel} {moment}" for channel in ("saturation", "value") for moment in ("mean", "spread", "skew")
]
HISTOGRAM = [f"{v} {s} {hue}" for hue in HUES for s in ("muted", "vivid") for v in ("dark", "light")] + [
    *GREYS
]
CORRELOGRAM = [f"{color} at {distance} px" for distance in DISTANCES for color in HUES + GREYS]
TEMPERATURE = ["under 2000 K", *(f"{a} to {b} K" for a, b in zip(KELVINS, KELVINS[1:], strict=False))]
TEMPERATURE += ["over 10000 K", "too dark to tell"]
OVERALL = [f"{axis} {moment}" for moment in ("mean", "spread") for axis in ("luma", "redness", "blueness")]
OVERALL += ["colorfulness", "warm share", "cool share"]

_LEVELS = np.arange(256)
_HUE_BIN = (((_LEVELS * 2 + 15) // 30 % 12) * 4).astype(
    np.uint8
)  # centered, so red holds both ends of the scale


@shared
def _named_colors(picture: Picture) -> np.ndarray:
    """Each pixel's position in `HISTOGRAM`."""
    hue, saturation, value = (np.asarray(channel, np.uint8) for channel in cv2.split(picture.hsv))
    colored = cv2.LUT(hue, _HUE_BIN) + (saturation >> 7) * np.uint8(2) + (value >> 7)
    return np.where(np.minimum(saturation, value) < FAINT, 48 + (value >> 6), colored)


@shared
def _hue_weights(picture: Picture) -> np.ndarray:
    """Chroma, from 0 to 1 per pixel, summed by hue (180 steps) and divided by the number of pixels."""
    hue, saturation, value = cv2.split(picture.hsv)
    chroma = cv2.multiply(saturation, value, scale=1 / 255)
    joint = cv2.calcHist([hue, chroma], [0, 1], None, [180, 256], [0, 180, 0, 256])
    return (joint @ (_LEVELS / 255).astype(np.float32)).astype(float) / hue.size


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
    return shares(counts(_named_colors(picture), 52))


def correlogram(picture: Picture) -> np.ndarray:
    """The chance that a pixel, so far to the side, above or below one of a color, has that color too.

    A color with under 1% of the pixels counts as having 1%, so that a few stray pixels score near 0.
    """
    colors = cv2.LUT(
        _named_colors(picture), np.where(_LEVELS < 48, _LEVELS // 4, _LEVELS - 36).astype(np.uint8)
    )
    chances = []
    for d in DISTANCES:
        pairs = [[colors[:, :-d], colors[:, d:]], [colors[:-d], colors[d:]]]
        joint = np.add(*(cv2.calcHist(pair, [0, 1], None, [16, 16], [0, 16, 0, 16]) for pair in pairs))
        joint = joint + joint.T
        chances.append(joint.diagonal() / np.maximum(joint.sum(1), 0.01 * joint.sum()))
    return np.concatenate(chances)


@functools.cache
def _temperature_bins() -> np.ndarray:
    """For each cell of a 32 x 32 x 32 grid of sRGB, the bin of the nearest black body in CIE 1960 (u, v)."""
    grid = (np.indices((32, 32, 32)).reshape(3, -1).T + 0.5) / 32
    linear = np.where(grid < 0.04045, grid / 12.92, ((grid + 0.055) / 1.055) ** 2.4)
    x, y, z = (
        np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]) @ linear.T
    )
    uv = ((4 * x + 6j * y) / (x + 15 * y + 3 * z)).astype(np.complex64)
    t = np.geomspace(1000, 15000, 80)  # the range of Krystek's rational fit to the black bodies' curve
    u = (0.860117757 + 1.54118254e-4 * t + 1.28641212e-7 * t**2) / (
        1 + 8.42420235e-4 * t + 7.08145163e-7 * t**2
    )
    v = (0.317398726 + 4.22806245e-5 * t + 4.20481691e-8 * t**2) / (
        1 - 2.89741816e-5 * t + 1.61456053e-7 * t**2
    )
    nearest = t[np.abs(uv[:, None] - (u + 1j * v).astype(np.complex64)).argmin(1)]
    return np.where(grid.max(1) < FAINT / 255, len(KELVINS) + 1, np.searchsorted(KELVINS, nearest))


def color_temperature(picture: Picture) -> np.ndarray:
    """Shares of pixels by correlated color temperature: low is reddish, high is bluish."""
    cells = cv2.calcHist([picture.rgb], [0, 1, 2], None, [32] * 3, [0, 256] * 3)
    return shares(np.bincount(_temperature_bins(), cells.ravel(), len(TEMPERATURE)))


def overall_color(picture: Picture) -> np.ndarray:
    """Means and spreads of luma and the two color differences, colorfulness, and warm and cool shares."""
    mean, spread = (v.ravel() / 255 for v in cv2.meanStdDev(cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2YCrCb)))
    hues = hsv_histogram(picture)[:48].reshape(12, 4).sum(1)
    return np.r_[mean, spread, _hue_weights(picture).sum(), hues[[11, 0, 1, 2]].sum(), hues[4:9].sum()]


# Red, orange, yellow, green, blue and violet stand 60 degrees apart on the painters' wheel.
HSV_STOPS, WHEEL_STOPS = (0, 30, 60, 120, 240, 280, 360), (0, 60, 120, 180, 240, 300, 360)


def dominant_hues(picture: Picture) -> np.ndarray:
    """The angles on Itten's wheel at which chroma peaks at a fifth of its highest peak or more."""
    weights = _hue_weights(picture)
    if weights.sum() < 0.02:
        return np.empty(0)
    wheel = np.interp(2 * np.arange(180), HSV_STOPS, WHEEL_STOPS).round().astype(int) % 360
    density = gaussian_filter1d(np.bincount(wheel, weights, 360), 10, mode="wrap")
    peaks = (
        (density > np.roll(density, 1)) & (density >= np.roll(density, -1)) & (density >= density.max() / 5)
    )
    return np.flatnonzero(peaks).astype(float)


def harmony(picture: Picture) -> np.ndarray:
    """How regular and centered the polygon of dominant hues is, from 0 to 1. With no polygon, 0.

    The product of 1 - the distance of the corners' mean from the center, and 1 - how far the gaps between
    corners are from equal.
    """
    angles = dominant_hues(picture)
    if len(angles) < 2:
        return np.zeros(1)
    gaps, equal = np.diff(angles, append=angles[0] + 360) / 360, 1 / len(angles)
    regular = 1 - np.abs(gaps - equal).sum() / (2 - 2 * equal)
    return np.array([regular * (1 - abs(np.exp(1j * np.radians(angles)).mean()))])
