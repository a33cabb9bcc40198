"""A source is one pass over a picture whose result, a row of numbers, is cached."""

import functools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from .runtime import Runner

MIN_SIDE = 336  # large JPEGs are decoded at a fraction of their size, down to this
READER = f"reader 2 at {MIN_SIDE}"  # raise the number when decoding changes
BATCH_SIZES = {"cuda": 256, "mps": 32, "cpu": 4}

_loading = threading.Lock()

Prepare = Callable[[Image.Image], np.ndarray]


@dataclass(frozen=True)
class Plan:
    """How a source is computed on this machine.

    `key` names everything that the values depend on. `prepare` runs beside the decoding, on a picture with no
    side reduced below `min_side`. `run` turns a stack of its results into rows, and likes `batch_size` at a time.
    """

    key: str
    prepare: Prepare
    run: Callable[[np.ndarray], np.ndarray]
    batch_size: int = 8
    min_side: int = MIN_SIDE


class Source(ABC):
    """The base of `Backbone`, `Network` and the low-level descriptors. Sources are frozen, and equal by value."""

    @property
    @abstractmethod
    def signature(self) -> str:
        """Everything that decides the row of a decoded picture. A saved model insists on it."""

    @property
    def identity(self) -> str:
        """Everything that decides the row of a file, apart from the device and its arithmetic."""
        return f"{self.signature}, {READER}"

    @property
    @abstractmethod
    def row_length(self) -> int: ...

    @abstractmethod
    def plan(self, device: str, precision: str) -> Plan: ...


def network_plan(
    network: Any,
    identity: str,
    prepare: Prepare,
    device: str,
    precision: str,
    quantizable: bool = False,
    min_side: int = MIN_SIDE,
) -> Plan:
    """A plan that calls ``network.load(device, arithmetic)`` only once a picture is not in the cache."""
    from .runtime import choose_arithmetic, choose_device

    place = choose_device(device)
    arithmetic = choose_arithmetic(place, precision, quantizable)

    @functools.cache  # the plan holds its network, however many others a run loads
    def runner() -> "Runner":
        with _loading:
            return _runner(network, identity, place, arithmetic)

    def run(pixels: np.ndarray) -> np.ndarray:
        return runner()(pixels)

    return Plan(f"{identity}, {arithmetic}", prepare, run, BATCH_SIZES[place.type], min_side)


@functools.lru_cache(maxsize=4)
def _runner(network: Any, identity: str, device: Any, arithmetic: str) -> "Runner":
    """`identity` is an argument so that a checkpoint whose content has changed is read again."""
    return network.load(device, arithmetic)
