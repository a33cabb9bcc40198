"""A source is one pass over a picture whose result, a row of numbers, is cached."""

import functools
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from . import placement

if TYPE_CHECKING:
    from .runtime import Runner

MIN_SIDE = 336  # large JPEGs are decoded at a fraction of their size, down to this
READER = f"reader 2 at {MIN_SIDE}"  # raise the number when decoding changes
BATCH_SIZES = {"cuda": 256, "mps": 32, "cpu": 8}

_loading = threading.Lock()

Prepare = Callable[[Image.Image], np.ndarray]
Pending = Callable[[], np.ndarray]  # waits for rows, and gives them


def _as_they_are(rows: np.ndarray) -> Pending:
    return lambda: rows


@dataclass(frozen=True)
class Plan:
    """How a source is computed on this machine.

    `key` names everything that the values depend on. `prepare` runs beside the decoding, on a picture with no
    side reduced below `min_side`. `start` begins to turn a stack of its results into rows. It likes `batch_size`
    at a time, and up to `under_way` batches keep it busy. Before any new row is stored under `key`, `holds` must
    confirm that the key is still this machine's.
    """

    key: str
    prepare: Prepare
    start: Callable[[np.ndarray], Pending] = _as_they_are
    batch_size: int = 8
    min_side: int = MIN_SIDE
    under_way: int = 0
    holds: Callable[[], bool] = lambda: True

    def run(self, prepared: np.ndarray) -> np.ndarray:
        return self.start(prepared)()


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
    integers: str | None = None,
    min_side: int = MIN_SIDE,
    fetch: Callable[[], object] = lambda: None,
) -> Plan:
    """A plan that needs torch, and calls ``network.load(device, arithmetic)``, only once a picture is not cached."""

    @functools.cache
    def actual() -> placement.Placement:
        if device in ("auto", "cpu"):  # any other may be a mistake, which is better told before a download
            fetch()  # before torch is imported, so that a missing network is told at once
        return placement.ask(device, precision, integers)

    expected = placement.expect(device, precision, integers) or actual()

    @functools.cache  # the plan holds its network, however many others a run loads
    def runner() -> "Runner":
        with _loading:
            return _runner(network, identity, *actual())

    kind, _, _ = expected.device.partition(":")
    return Plan(
        f"{identity}, {expected.arithmetic}",
        prepare,
        start=lambda pixels: runner().start(pixels),
        batch_size=BATCH_SIZES[kind],
        min_side=min_side,
        under_way=(os.cpu_count() or 1) // 2 if kind == "cpu" else 0,
        holds=lambda: actual() == expected,
    )


@functools.lru_cache(maxsize=4)
def _runner(network: Any, identity: str, device: str, arithmetic: str) -> "Runner":
    """`identity` is an argument so that a checkpoint whose content has changed is read again."""
    return network.load(device, arithmetic)
