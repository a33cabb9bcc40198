"""What users pass as pictures (paths, folders, arrays, PIL images or a data set), as one list."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from ..datasets.dataset import Dataset
from ..features import stored
from ..files import PathLike
from .finding import find_pictures
from .memory import InMemory, Input

CHANNELS = (1, 3, 4)

Pictures = (
    Dataset | PathLike | np.ndarray | Image.Image | Iterable[PathLike | np.ndarray | Image.Image | InMemory]
)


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
    if isinstance(pictures, pd.Index) and stored.are_names_only(pictures):
        raise ValueError(
            "These are the names of OASIS's pictures, and no such files are here. Its features are built in: "
            "pass the data set itself, not its paths."
        )
    if _is_pixels(pictures):
        return pictures if pictures.ndim == 4 else [pictures]
    is_one = isinstance(pictures, str | bytes | Image.Image) or not isinstance(pictures, Iterable)
    return [pictures] if is_one else pictures


def gather(pictures: Pictures) -> list[Input]:
    """Folders are searched. A picture in memory is labelled by its position, as "picture 0"."""
    if isinstance(pictures, Dataset):
        return list(pictures.paths)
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


def existing(pictures: Pictures) -> list[Input]:
    """`gather`, but it is an error if there is no picture, or if no path exists."""
    found = gather(pictures)
    if not found:
        place = f" in {os.path.abspath(pictures)}" if isinstance(pictures, str | os.PathLike) else ""
        raise ValueError(f"There are no pictures to score{place}.")
    if all(isinstance(each, str) and not os.path.lexists(each) for each in found):
        others = f", nor any of the {len(found) - 1} other paths" if found[1:] else ""
        raise FileNotFoundError(f"There is no file or folder {os.path.abspath(str(found[0]))}{others}.")
    return found


def labels(inputs: Iterable[Input]) -> pd.Index:
    return pd.Index([str(each) for each in inputs], name="path", dtype=str)
