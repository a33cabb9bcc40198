"""What users pass as pictures (paths, folders, arrays and PIL images), as one list."""

import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from ..files import PathLike
from ..pictures.finding import find_pictures
from ..pictures.formats import Refusal, check_pixels
from ..pictures.reading import PictureError
from ..pictures.srgb import as_seen, eight_bits

CHANNELS = (1, 3, 4)

_decoding = threading.Lock()  # Pillow decodes on first use, and one image may be in the list twice


@dataclass(frozen=True, eq=False)
class InMemory:
    """An array or a PIL image. As text it is its row label, as a path is."""

    label: str
    pixels: np.ndarray | Image.Image

    def __str__(self) -> str:
        return self.label

    def image(self) -> Image.Image:
        """Upright and in sRGB, as a file's picture would be."""
        try:
            image = _from_array(self.pixels) if isinstance(self.pixels, np.ndarray) else self.pixels
            check_pixels(*image.size)
            with _decoding:
                image.load()
            return as_seen(image)
        except (OSError, ValueError, Refusal) as error:
            raise PictureError(self.label, str(error)) from error


Input = str | InMemory
Pictures = PathLike | np.ndarray | Image.Image | Iterable[PathLike | np.ndarray | Image.Image | InMemory]


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.dtype == np.uint8:
        return Image.fromarray(array)
    white = 1 if array.dtype.kind in "bf" else 65535 if array.dtype == np.uint16 else 255
    darkest = float(array.min())
    brightest = float(array.max())
    slack = 0.001 * white  # resizing in floats overshoots a little
    if not -slack <= darkest <= brightest <= white + slack:
        raise ValueError(
            f"its values run from {darkest:g} to {brightest:g}, but an array of {array.dtype} must "
            f"hold 0 to {white}. For values from 0 to 255, pass array.astype('uint8')"
        )
    return Image.fromarray(eight_bits(array, white))


def _is_pixels(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf"


def _check_shape(array: np.ndarray) -> None:
    has_channels = array.ndim == 3 and array.shape[2] in CHANNELS
    if not array.size or not (array.ndim == 2 or has_channels):
        raise ValueError(
            f"An array of shape {array.shape} is not a picture. Pass (height, width) for grey, or (height, "
            "width, 3 or 4) for RGB or RGBA. Several grey pictures go in a list."
        )


def _items(pictures: Any) -> Iterable[Any]:
    if isinstance(pictures, pd.DataFrame):
        raise ValueError(
            "Pictures are expected here, not a DataFrame. Pass its column of paths, such as table['path'], "
            "or table.index. For a table of features, use Scorer.predict."
        )
    if _is_pixels(pictures):
        return pictures if pictures.ndim == 4 else [pictures]
    is_one = isinstance(pictures, str | bytes | Image.Image) or not isinstance(pictures, Iterable)
    return [pictures] if is_one else pictures


def gather(pictures: Pictures) -> list[Input]:
    """Folders are searched. A picture in memory is labelled by its position, as "picture 0"."""
    inputs: list[Input] = []
    for item in _items(pictures):
        if isinstance(item, str | os.PathLike):
            inputs += find_pictures(item)
        elif isinstance(item, InMemory):
            inputs.append(item)
        elif isinstance(item, Image.Image) or _is_pixels(item):
            if _is_pixels(item):
                _check_shape(item)
            inputs.append(InMemory(f"picture {len(inputs)}", item))
        else:
            raise ValueError(
                f"A picture is a path, a NumPy array or a PIL image, but number {len(inputs)} "
                f"is of type {type(item).__name__}."
            )
    return inputs


def labels(inputs: Iterable[Input]) -> pd.Index:
    return pd.Index([str(each) for each in inputs], name="path", dtype=str)
