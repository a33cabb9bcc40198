"""Pictures that are arrays or PIL images. Each decoding process imports this, so it needs no pandas."""

import threading
from dataclasses import dataclass

import numpy as np
from PIL import Image

from .color import as_seen, eight_bits
from .reading import PictureError, Refusal, check_pixels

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
