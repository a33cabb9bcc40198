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
_TRANSITIONS = np.bitwise_count(_CODES ^ (_CODES << 1 | _CODES >> 7))
_UNIFORM = np.where(_TRANSITIONS <= 2, np.bitwise_count(_CODES), 9)  # each code's position in _PATTERNS


def cooccurrence(picture: Picture) -> np.ndarray:
    """Six properties of neighboring pixels' 32 grey levels, in four directions. A flat picture correlates 1."""
    grey = picture.grey
    pairs = (
        [grey[:, :-1], grey[:, 1:]],
        [grey[1:, :-1], grey[:-1, 1:]],
        [grey[1:], grey[:-1]],
        [grey[1:, 1:], grey[:-1, :-1]],
    )
    joint = np.array([cv2.calcHist(pair, [0, 1], None, [LEVELS] * 2, [0, 256] * 2) for pair in pairs], float)
    p = (joint + joint.mT).reshape(4, -1)
    p /= p.sum(1, keepdims=True)
    contrast, dissimilarity, homogeneity, mean, square, product = _WEIGHTS @ p.T
    variance = square - mean**2
    correlation = np.divide(product - mean**2, variance, out=np.ones(4), where=variance > 1e-9)
    energy = np.sqrt((p**2).sum(1))
    entropy = entr(p).sum(1)
    return np.concatenate([contrast, dissimilarity, homogeneity, energy, correlation, entropy])


def pattern_codes(grey: np.ndarray) -> np.ndarray:
    """For each inner pixel, a bit for each of 8 points on a circle around it that is at least as bright."""
    values = grey.astype(np.int16)
    height, width = grey.shape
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
    histograms = []
    for grey in (picture.grey, cv2.pyrDown(picture.grey)):
        by_code = counts(pattern_codes(grey), 256)
        by_pattern = np.bincount(_UNIFORM, by_code, len(_PATTERNS))
        histograms.append(shares(by_pattern))
    return np.concatenate(histograms)


def _coarseness(grey: np.ndarray) -> float:
    """The mean, over pixels, of the window size at which the two sides of the pixel differ most."""
    padded = cv2.copyMakeBorder(grey, 32, 32, 32, 32, cv2.BORDER_REFLECT)
    height, width = grey.shape
    strongest = np.zeros(grey.shape, np.float32)
    sizes = np.full(grey.shape, 32, np.uint8)
    for size in (2, 4, 8, 16, 32):
        means = cv2.boxFilter(padded, cv2.CV_32F, (size, size))
        before = 32 - size // 2
        after = 32 + size // 2
        across = cv2.absdiff(means[32:-32, before : before + width], means[32:-32, after : after + width])
        down = cv2.absdiff(means[before : before + height, 32:-32], means[after : after + height, 32:-32])
        contrast = cv2.max(across, down)
        np.copyto(sizes, size, where=contrast > strongest + np.float32(0.01))
        np.maximum(strongest, contrast, out=strongest)
    return float(cv2.mean(sizes)[0])


def _contrast(grey: np.ndarray) -> float:
    """The standard deviation over the fourth root of the kurtosis."""
    p = shares(counts(grey, 256))
    offsets = np.arange(256) - p @ np.arange(256)
    variance = p @ offsets**2
    fourth = p @ offsets**4
    return variance / fourth**0.25 if fourth else 0


def _directionality(strength: np.ndarray, angle: np.ndarray) -> float:
    edge_angles = angle[strength > 2].astype(np.uint8)
    if not len(edge_angles):
        return 0
    directions = shares(counts(edge_angles[None], 180))
    if not directions.any():
        return 0
    # Tamura sums the squared distance of each edge's angle from the peak; 2700 is that of uniform angles.
    distances = (np.arange(180) + 90) % 180 - 90
    spread = min(directions @ np.roll(distances, peak) ** 2 for peak in range(0, 180, 5))
    return max(0, 1 - spread / 2700)


def tamura(picture: Picture) -> np.ndarray:
    """Coarseness in pixels, contrast in grey levels, and directionality from 0 (none) to 1 (one direction)."""
    return np.array([_coarseness(picture.grey), _contrast(picture.grey), _directionality(*picture.gradient)])
