"""Telling a picture that has too few pixels, even where it was enlarged again."""

from typing import Self

import numpy as np
import pandas as pd
from PIL import Image, ImageOps
from sklearn.base import BaseEstimator
from sklearn.datasets import load_sample_images

from ..columns import select

SIDE = 64  # pixels along the longer side of the thumbnails from which the check learns


def examples() -> list[Image.Image]:
    """Four photographs, and then a thumbnail of each."""
    whole = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    sharp = [*whole, *(image.crop((160, 100, 480, 400)) for image in whole)]
    return [*sharp, *(ImageOps.contain(image, (SIDE, SIDE)) for image in sharp)]


class ThumbnailCheck(BaseEstimator):
    """Flags pictures that lie far along the direction in `block` in which shrinking moves a picture."""

    def __init__(self, block: str = "early_layer", rate: float = 0.005) -> None:
        self.block = block
        self.rate = rate

    def fit(self, X: pd.DataFrame, of_examples: pd.DataFrame) -> Self:
        """Learn the direction from the features of `examples`. A model that learned from thumbnails flags none."""
        sharp, small = np.split(select(of_examples, self.block).to_numpy(), 2)
        self.direction_ = (small - sharp).mean(0)
        halfway = (small + sharp).mean(0) @ self.direction_ / 2
        usual = np.quantile(self._blur(X), 1 - self.rate, method="higher")
        self.limit_ = float(max(halfway, usual + 0.05 * self.direction_ @ self.direction_))
        return self

    def _blur(self, X: pd.DataFrame) -> np.ndarray:
        return select(X, self.block).to_numpy() @ self.direction_

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self._blur(X) > self.limit_
