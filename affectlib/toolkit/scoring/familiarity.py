"""Telling whether a picture is like those that a model was trained on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image, ImageOps
from sklearn.base import BaseEstimator
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import validate_data

from ...features.concepts import directions_of
from ...features.vocabulary import AFFECT, BUILT_IN, Vocabulary
from ...models.inputs import Split, inner_folds, new_data, scipy_on_one_thread
from ...networks.backbone import SIGLIP, Backbone
from ...tables import same_rows, select

MOST_AXES = 64


def principal_axes(embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the axes."""
    mean = embeddings.mean(0)
    count = min(MOST_AXES, max(1, len(embeddings) // 4))
    with scipy_on_one_thread():
        _, _, axes = randomized_svd(embeddings - mean, count, random_state=0)
    return mean, axes


def distance_from(embeddings: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    centered = embeddings - mean
    return np.linalg.norm(centered - centered @ axes.T @ axes, axis=1)


def held_out_distances(embeddings: np.ndarray, folds: list[Split]) -> np.ndarray:
    """Each test row's distance from the axes of its fold's training rows, fold after fold."""
    return np.concatenate(
        [distance_from(embeddings[test], *principal_axes(embeddings[train])) for train, test in folds]
    )


MARGIN = 1.1  # an ordinary photograph from another source lies a little further out than a held-out one
UNUSUAL = 3.5  # standard deviations above the training pictures, in how well a medium fits


@dataclass(repr=False, eq=False)
class Familiarity(BaseEstimator):
    """Flags pictures that are unlike the training pictures, by their embeddings.

    A picture is unfamiliar if it lies far from the training pictures' principal axes, or reads as a screenshot,
    scan or blank. Each limit is a tenth above what all but `rate` of held-out training pictures stay under. A
    painting, a drawing or a picture with a caption is unfamiliar too, unless the training pictures include such.

    Parameters
    ----------
    rate : float
        The share of held-out training pictures that may lie beyond a limit, before its tenth is added.
    backbone : Backbone or None
        What made the embeddings. With None, or one that reads no text, only the distance counts.
    vocabulary : Vocabulary
        The phrases for photographs and for other pictures; by default the built-in ones.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("simulated")  # drawings
    >>> X = al.extract(data, "embedding")
    >>> check = al.Familiarity().fit(X, groups=data.groups)
    >>> new = al.extract([data.paths[0], "photos/cat.png"], "embedding")
    >>> check.predict(new).tolist()
    [False, True]
    """

    rate: float = 0.01
    backbone: Backbone | None = SIGLIP
    vocabulary: Vocabulary = BUILT_IN

    def _fits(self, embeddings: np.ndarray, lists: Iterable[str]) -> np.ndarray:
        """(pictures, the phrases of those lists)."""
        assert self.backbone is not None
        if embeddings.shape[1] != self.backbone.width:
            raise ValueError(
                f"These are not embeddings of {self.backbone.name}. Pass their backbone, or None."
            )
        phrases = [phrase for name in lists for phrase in self.vocabulary.phrases(name)]
        return embeddings @ directions_of(phrases, self.backbone, self.vocabulary).T

    def _oddness(self, embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How much better the likes of "a screenshot" fit than any subject; and each medium, than the average one."""
        media = np.zeros((len(embeddings), 0))
        if self.backbone is None or not self.backbone.reads_text:
            return np.zeros(len(embeddings), embeddings.dtype), media
        subjects = self._fits(embeddings, [name for name in AFFECT if name != "atmosphere"])
        if "media" in self.vocabulary.names:
            media = self._fits(embeddings, ["media"]) - subjects.mean(1, keepdims=True)
        return self._fits(embeddings, ["non_photos"]).max(1) - subjects.max(1), media

    def fit(self, X: ArrayLike, y: None = None, groups: ArrayLike | None = None) -> Self:
        """Learn the limits.

        Parameters
        ----------
        X : array or DataFrame (pictures, width)
            The training pictures' embeddings.
        y : None
            Ignored.
        groups : array or Series, optional
            Pictures that share a group are held out together.

        Returns
        -------
        self
        """
        X, groups = same_rows(X=X, groups=groups)
        embeddings = validate_data(self, X, dtype=[np.float64, np.float32], ensure_min_samples=2)
        distances = held_out_distances(embeddings, inner_folds(5, embeddings, groups, 0))
        not_a_photo, media = self._oddness(embeddings)
        limits = np.quantile([distances, not_a_photo], 1 - self.rate, axis=1, method="higher")
        self.limits_ = limits.clip(0) * MARGIN
        usual = np.quantile(media, 1 - self.rate / 2, axis=0, method="higher")
        self.media_limits_ = np.maximum(usual + media.std(0) / 10, media.mean(0) + UNUSUAL * media.std(0))
        self.mean_, self.axes_ = principal_axes(embeddings)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Which pictures are unfamiliar.

        Parameters
        ----------
        X : array or DataFrame (pictures, width)

        Returns
        -------
        array of bool (pictures,)
        """
        embeddings = new_data(self, X)
        not_a_photo, media = self._oddness(embeddings)
        far = distance_from(embeddings, self.mean_, self.axes_) > self.limits_[0]
        other_medium = (media > getattr(self, "media_limits_", np.inf)).any(1)  # format 1 has no such limits
        return far | (not_a_photo > self.limits_[1]) | other_medium


SIDE = 64  # pixels along the longer side of the thumbnails from which the check learns
BLOCKS = 40  # the same, for those whose pixels are enlarged into squares


def thumbnail_examples() -> list[Image.Image]:
    """Four photographs, then a thumbnail of each, and then a smaller one that is enlarged into blocks."""
    from sklearn.datasets import load_sample_images

    whole = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    sharp = [*whole, *(image.crop((160, 100, 480, 400)) for image in whole)]
    smooth = [ImageOps.contain(image, (SIDE, SIDE)) for image in sharp]
    tiny = [ImageOps.contain(image, (BLOCKS, BLOCKS)) for image in sharp]
    blocky = [image.resize((450, 350), Image.Resampling.NEAREST) for image in tiny]
    return [*sharp, *smooth, *blocky]


@dataclass
class ThumbnailCheck:
    """Flags pictures that lie far along either direction in `block` in which shrinking moves a picture."""

    block: str = "early_layer"
    rate: float = 0.005

    def fit(self, X: pd.DataFrame, of_examples: pd.DataFrame) -> Self:
        """Learn from the features of `thumbnail_examples`. A model that learned from thumbnails flags none."""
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
