"""Texture: grey-level co-occurrence, local binary patterns and Tamura's measures."""

import cv2
import numpy as np
from scipy.special import entr

from .picture import Picture, counts, shares

LEVELS = 32
PROPERTIES = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation", "entropy")
COOCCURRENCE = [f"{name} at {angle} degrees" for name in PROPERTIES for angle in (0, 45, 90, 135)]
_PATTERNS = [f"{count} of 8 neighbors as bright" for count in range(9)] + ["irregular"]
LBP = [f"{scale}, {pattern}" for scale in ("fine", "coarse") for pattern in _PATTERNS]
TAMURA = ["coarseness", "contrast", "directionality"]

_I, _J = np.indices((LEVELS, LEVELS)).reshape(2, -1)
_WEIGHTS = np.array([(_I - _J) ** 2, np.abs(_I - _J), 1 / (1 + (_I - _J) ** 2), _I, _I**2, _I * _J])
_CODES = np.arange(256, dtype=np.uint8)
_UNIFORM = np.where(np.bitwise_count(_CODES ^ (_CODES << 1 | _CODES >> 7)) <= 2, np.bitwise_count(_CODES), 9)


def cooccurrence(picture: Picture) -> np.ndarray:
    """Six properties of neighboring pixels' 32 grey levels, in four directions. A flat picture correlates 1."""
    g = picture.grey
    pairs = ([g[:, :-1], g[:, 1:]], [g[1:, :-1], g[:-1, 1:]], [g[1:], g[:-1]], [g[1:, 1:], g[:-1, :-1]])
    joint = np.array([cv2.calcHist(pair, [0, 1], None, [LEVELS] * 2, [0, 256] * 2) for pair in pairs], float)
    p = (joint + joint.mT).reshape(4, -1)
    p /= p.sum(1, keepdims=True)
    contrast, dissimilarity, homogeneity, mean, square, product = _WEIGHTS @ p.T
    variance = square - mean**2
    correlation = np.divide(product - mean**2, variance, out=np.ones(4), where=variance > 1e-9)
    return np.concatenate(
        [contrast, dissimilarity, homogeneity, np.sqrt((p**2).sum(1)), correlation, entr(p).sum(1)]
    )


def pattern_codes(grey: np.ndarray) -> np.ndarray:
    """For each inner pixel, a bit for each of 8 points on a circle around it that is at least as bright."""
    values, (height, width) = grey.astype(np.int16), grey.shape
    ring = ((1, 2), (0, 2), (0, 1), (0, 0), (1, 0), (2, 0), (2, 1), (2, 2))
    steps = [values[y : height - 2 + y, x : width - 2 + x] - values[1:-1, 1:-1] for y, x in ring]
    codes = np.zeros(steps[0].shape, np.uint8)
    for bit, step in enumerate(steps):
        if bit % 2:  # bilinear interpolation in integers, so that a flat area has no rounding noise
            step = 70 * step + 29 * (steps[bit - 1] + steps[(bit + 1) % 8])
        codes += (step >= 0).view(np.uint8) * np.uint8(1 << bit)
    return codes


def lbp(picture: Picture) -> np.ndarray:
    """Shares of the ten rotation-invariant uniform patterns, at the working size and at half of it."""
    scales = (picture.grey, cv2.pyrDown(picture.grey))
    return np.concatenate([shares(np.bincount(_UNIFORM, counts(pattern_codes(g), 256), 10)) for g in scales])


def _coarseness(grey: np.ndarray) -> float:
    """The mean, over pixels, of the window size at which the two sides of the pixel differ most."""
    padded = cv2.copyMakeBorder(grey, 32, 32, 32, 32, cv2.BORDER_REFLECT)
    height, width = grey.shape
    strongest, sizes = np.zeros(grey.shape, np.float32), np.full(grey.shape, 32, np.uint8)
    for size in (2, 4, 8, 16, 32):
        means = cv2.boxFilter(padded, cv2.CV_32F, (size, size))
        before, after = 32 - size // 2, 32 + size // 2
        rows, columns = means[32:-32], means[:, 32:-32]
        contrast = cv2.max(
            cv2.absdiff(rows[:, before : before + width], rows[:, after : after + width]),
            cv2.absdiff(columns[before : before + height], columns[after : after + height]),
        )
        np.copyto(sizes, size, where=contrast > strongest + np.float32(0.01))
        np.maximum(strongest, contrast, out=strongest)
    return float(cv2.mean(sizes)[0])


def tamura(picture: Picture) -> np.ndarray:
    """Coarseness in pixels, contrast in grey levels, and directionality from 0 (none) to 1 (one direction)."""
    p = shares(counts(picture.grey, 256))
    offsets = np.arange(256) - p @ np.arange(256)
    variance, fourth = p @ offsets**2, p @ offsets**4
    strength, angle = picture.gradient
    directions = (
        shares(counts(angle[strength > 2].astype(np.uint8)[None], 180))
        if strength.max() > 2
        else np.zeros(180)
    )
    # Tamura sums the squared distance of each edge's angle from the peak; 2700 is that of uniform angles.
    distances = (np.arange(180) + 90) % 180 - 90
    spread = min(directions @ np.roll(distances, peak) ** 2 for peak in range(0, 180, 5))
    directionality = max(0, 1 - spread / 2700) if directions.any() else 0
    return np.array([_coarseness(picture.grey), variance / fourth**0.25 if fourth else 0, directionality])
