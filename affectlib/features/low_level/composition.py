"""Composition: what draws the eye, and where in the frame it is."""

import cv2
import numpy as np
from scipy import fft
from scipy.special import entr

from .picture import Picture, shared

SIDE = 64
COMPOSITION = ["on the thirds", "in the center", "on the rising diagonal", "on the falling diagonal"]
COMPOSITION += ["left-right symmetry", "top-bottom symmetry", "weight to the right", "weight to the bottom"]
SALIENCY = ["salient area", "peak", "entropy", "spread"]

_Y, _X = (np.indices((SIDE, SIDE)) + 0.5) / SIDE - 0.5
_DISTANCES = (np.hypot(abs(_X) - 1 / 6, abs(_Y) - 1 / 6), np.hypot(_X, _Y), _X + _Y, _X - _Y)
_REGIONS = np.exp(-np.square(_DISTANCES) / (2 * 0.1**2))


@shared
def _thumbnail(picture: Picture) -> np.ndarray:
    return cv2.resize(picture.grey.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)


@shared
def saliency_map(picture: Picture) -> np.ndarray:
    """A 64 x 64 map that sums to 1, by the spectral residual: what is left once the spectrum is flattened."""
    grey = _thumbnail(picture)
    if np.ptp(grey) < 1:
        return np.full(grey.shape, 1 / grey.size)
    spectrum = fft.fft2(grey - grey.mean())
    # The constant keeps the exact zeros in a drawing's spectrum from ruling the average of logarithms.
    amplitudes = np.log(np.abs(spectrum) + SIDE)
    typical = cv2.blur(np.pad(amplitudes, 1, "wrap"), (3, 3))[1:-1, 1:-1]
    residual = fft.ifft2(spectrum / np.exp(typical))
    salience = cv2.GaussianBlur(np.abs(residual) ** 2, (0, 0), 2.5)
    return salience / salience.sum(dtype=float)


def composition(picture: Picture) -> np.ndarray:
    """Salience near the thirds, the center and the diagonals; mirror symmetry; salience's center of mass."""
    salience = saliency_map(picture)
    grey = _thumbnail(picture)
    in_regions = (_REGIONS * salience).sum((1, 2))
    symmetry = [1 - np.abs(grey - np.flip(grey, axis)).mean() / 255 for axis in (1, 0)]
    center = [(salience * axis).sum() for axis in (_X, _Y)]
    return np.r_[in_regions, symmetry, center]


def saliency(picture: Picture) -> np.ndarray:
    """The area over twice the mean salience; the peak over the mean; entropy; distance from the center of mass."""
    salience = saliency_map(picture)
    area = (salience > 2 / salience.size).mean()
    peak = salience.max() * salience.size
    entropy = entr(salience).sum() / np.log(salience.size)
    variances = [(salience * axis**2).sum() - (salience * axis).sum() ** 2 for axis in (_X, _Y)]
    return np.array([area, peak, entropy, np.sqrt(sum(variances))])
