"""Telling a picture that has too few pixels, even where it was enlarged again."""

from typing import Self

import numpy as np
import pandas as pd
from PIL import Image, ImageOps
from sklearn.base import BaseEstimator

from ...tables import select

SIDE = 64  # pixels along the longer side of the thumbnails from which the check learns
BLOCKS = 40  # the same, for those whose pixels are enlarged into squares


def examples() -> list[Image.Image]:
    """Four photographs, then a thumbnail of each, and then a smaller one that is enlarged into blocks."""
    from sklearn.datasets import load_sample_images

    whole = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    sharp = [*whole, *(image.crop((160, 100, 480, 400)) for image in whole)]
    smooth = [ImageOps.contain(image, (SIDE, SIDE)) for image in sharp]
    tiny = [ImageOps.contain(image, (BLOCKS, BLOCKS)) for image in sharp]
    blocky = [image.resize((450, 350), Image.Resampling.NEAREST) for image in tiny]
    return [*sharp, *smooth, *blocky]


class ThumbnailCheck(BaseEstimator):
    """Flags pictures that lie far along either direction in `block` in which shrinking moves a picture."""

    def __init__(self, block: str = "early_layer", rate: float = 0.005) -> None:
        self.block = block
        self.rate = rate

    def fit(self, X: pd.DataFrame, of_examples: pd.DataFrame) -> Self:
        """Learn the directions from the features of `examples`. A model that learned from thumbnails flags none."""
        rows = select(of_examples, self.block).to_numpy()
        means = rows.reshape(3, -1, rows.shape[1]).mean(1)
        self.directions_ = means[1:] - means[0]
        whole_way = (self.directions_**2).sum(1)
        halfway = self.directions_ @ means[0] + whole_way / 2
        usual = np.quantile(self._along(X), 1 - self.rate, axis=0, method="higher")
        self.limits_ = np.maximum(halfway, usual + whole_way / 20)
        return self

    def _along(self, X: pd.DataFrame) -> np.ndarray:
        return select(X, self.block).to_numpy() @ self.directions_.T

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return (self._along(X) > self.limits_).any(1)
