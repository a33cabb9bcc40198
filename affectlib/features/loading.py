"""The work beside the network: read a picture, look it up in the cache, and decode it if need be."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from ..files import Cache
from ..pictures.memory import InMemory, Input
from ..pictures.reading import PictureError, open_picture, picture_bytes
from .source import Prepare


@dataclass(frozen=True)
class Step:
    """The part of a source's plan that goes to the decoding threads or processes."""

    cache: Cache
    prepare: Prepare
    min_side: int


@dataclass
class Loaded:
    """One picture: by source number, the rows that were cached and the inputs for the others. Or an error."""

    key: str = ""
    rows: dict[int, np.ndarray] = field(default_factory=dict)
    prepared: dict[int, np.ndarray] = field(default_factory=dict)
    error: PictureError | None = None


def _read(picture: Input) -> tuple[str, Callable[[int], Image.Image]]:
    """The hash of a picture's content, and a function that decodes that same content, whatever the file does."""
    if isinstance(picture, InMemory):
        image = picture.image()
        digest = hashlib.sha256(f"pixels {image.size}".encode())
        digest.update(image.tobytes())
        return digest.hexdigest(), lambda min_side: image
    content = picture_bytes(picture)
    return hashlib.sha256(content).hexdigest(), lambda min_side: open_picture(io.BytesIO(content), min_side)


def _load(picture: Input, steps: Sequence[Step]) -> Loaded:
    key, decode = _read(picture)
    loaded = Loaded(key)
    decoded: dict[int, Image.Image] = {}
    for number, step in enumerate(steps):
        row = step.cache.get(loaded.key)
        if row is not None:
            loaded.rows[number] = row
            continue
        if step.min_side not in decoded:
            decoded[step.min_side] = decode(step.min_side)
        loaded.prepared[number] = step.prepare(decoded[step.min_side])
    return loaded


def load(pictures: Sequence[Input], steps: Sequence[Step]) -> list[Loaded]:
    results = []
    for picture in pictures:
        try:
            results.append(_load(picture, steps))
        except PictureError as error:
            results.append(Loaded(error=PictureError(str(picture), error.reason)))
    return results
