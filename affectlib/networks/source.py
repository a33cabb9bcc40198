"""A source is one pass over a picture whose result, a row of numbers, is cached."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from .device import OnDevice

MIN_SIDE = 336
READER = 3  # raise it when decoding changes, which empties the cache


def check_precision(precision: str) -> None:
    if precision not in ("auto", "float32"):
        raise ValueError(f"precision is 'auto' or 'float32', not {precision!r}.")


class Source(ABC):
    """Sources are frozen, and equal by value. One that is not a `NetworkSource` gives its row from `prepare`."""

    @property
    @abstractmethod
    def signature(self) -> str:
        """Everything that decides the row of a decoded picture. A saved model insists on it."""

    def cache_key(self, precision: str) -> str:
        return f"{self.signature}, reader {READER}"

    @property
    def min_side(self) -> int:
        """A large JPEG is decoded at a fraction of its size, down to this."""
        return MIN_SIDE

    @abstractmethod
    def prepare(self, image: Image.Image) -> np.ndarray:
        """The work on one picture, which runs beside the decoding.

        Parameters
        ----------
        image : PIL image

        Returns
        -------
        array
            The pixels for a network or, for a source without one, the picture's row.
        """


class NetworkSource(Source):
    """A source whose `prepare` gives the pixels for a network."""

    def cache_key(self, precision: str) -> str:
        return f"{super().cache_key(precision)}, {precision}"

    @abstractmethod
    def load(self, device: str, precision: str) -> "OnDevice":
        """The network. This is the step that imports torch, so cached pictures never reach it.

        Parameters
        ----------
        device, precision : str
            As for `extract`.

        Returns
        -------
        function
            From a stack of `prepare`'s arrays to a row for each.
        """
