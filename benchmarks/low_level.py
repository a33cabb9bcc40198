"""The descriptors that scikit-image also has, on the same 256-pixel pictures and one core."""

import cv2
import numpy as np
from skimage import color as skcolor
from skimage import feature, transform

import affectlib as al
from affectlib.features.low_level import color, lines, texture
from affectlib.features.low_level.picture import Picture

from .timing import report, timed


def with_skimage(rgb: np.ndarray) -> None:
    grey = (255 * skcolor.rgb2gray(rgb)).astype(np.uint8)
    np.histogramdd(skcolor.rgb2hsv(rgb).reshape(-1, 3), (12, 2, 2), [(0, 1)] * 3)
    matrix = feature.graycomatrix(
        grey >> 3, [1], np.radians([0, 45, 90, 135]), 32, symmetric=True, normed=True
    )
    for name in texture.PROPERTIES:
        feature.graycoprops(matrix, name)
    for scale in (grey, grey[::2, ::2]):
        np.bincount(feature.local_binary_pattern(scale, 8, 1, "uniform").astype(int).ravel())
    angles = np.linspace(-np.pi / 2, np.pi / 2, 120, endpoint=False)
    transform.probabilistic_hough_line(feature.canny(grey, 1, 40, 100), 15, 15, 2, angles, rng=0)


def with_affectlib(rgb: np.ndarray) -> None:
    picture = Picture(rgb)
    for descriptor in (color.hsv_histogram, texture.cooccurrence, texture.lbp, lines.line_orientations):
        descriptor(picture)


def main() -> None:
    cv2.setNumThreads(1)
    images = [Picture(al.read_image(path)).rgb for path in al.load_dataset("flickr_ldl").paths[:200]]
    theirs, _ = timed(lambda: list(map(with_skimage, images)), repeats=2)
    ours, _ = timed(lambda: list(map(with_affectlib, images)), repeats=2)
    report("HSV histogram, co-occurrence, LBP and Hough lines, 200 pictures", "scikit-image", theirs, ours)


if __name__ == "__main__":
    main()
