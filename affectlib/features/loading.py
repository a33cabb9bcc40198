"""The work beside the network: read a file, look it up in the cache, and decode it once if need be."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from ..cache import Cache
from ..pictures.reading import PictureError, open_picture

MIN_SIDE = 336  # large JPEGs are decoded at a fraction of their size, down to this
READER = f"reader 1 at {MIN_SIDE}"  # part of every recipe: raise the number when decoding changes

Step = tuple[Cache, Callable[[Image.Image], np.ndarray]]


@dataclass
class Loaded:
    """One picture: by source number, the rows that were cached and the inputs for the others. Or an error."""

    key: str = ""
    rows: dict[int, np.ndarray] = field(default_factory=dict)
    inputs: dict[int, np.ndarray] = field(default_factory=dict)
    error: PictureError | None = None


def _load(path: str, steps: Sequence[Step]) -> Loaded:
    try:
        with open(path, "rb") as file:
            content = file.read()  # the same bytes are hashed and decoded, even if the file changes meanwhile
    except OSError as error:
        return Loaded(error=PictureError(path, error.strerror or str(error)))
    loaded, image = Loaded(hashlib.sha256(content).hexdigest()), None
    for number, (cache, prepare) in enumerate(steps):
        if (row := cache.get(loaded.key)) is not None:
            loaded.rows[number] = row
            continue
        try:
            image = image or open_picture(io.BytesIO(content), MIN_SIDE)
        except PictureError as error:
            return Loaded(error=PictureError(path, error.reason))
        loaded.inputs[number] = prepare(image)
    return loaded


def load(paths: Sequence[str], steps: Sequence[Step]) -> list[Loaded]:
    return [_load(path, steps) for path in paths]
