"""Where a network runs and in what arithmetic, known without torch.

The arithmetic is part of the cache's key, and only torch can tell it. Importing torch takes as long as scoring a
thousand cached pictures, so its last answer is kept in the cache too.
"""

import sys
from typing import NamedTuple

import numpy as np

from ..files import Cache

INT8 = "int8 and float32"
INT8_AND_BFLOAT16 = "int8 and bfloat16"
FIRST_INT8 = "int8"  # see first_int8.py
FLOATS = ("float32", "float16", "bfloat16")


class Placement(NamedTuple):
    device: str
    arithmetic: str


def check_precision(precision: str) -> None:
    if precision not in ("auto", "float32"):
        raise ValueError(f"precision is 'auto' or 'float32', not {precision!r}.")


def _memory(device: str, precision: str, integers: str | None) -> Cache:
    return Cache(f"placement of {device}, {precision}, {integers}")


def recall(device: str, precision: str, integers: str | None) -> Placement | None:
    codes = _memory(device, precision, integers).get("last")
    return None if codes is None else Placement(*bytes(codes.astype(np.uint8)).decode().split("|"))


def ask(device: str, precision: str, integers: str | None) -> Placement:
    """Ask torch, and keep the answer."""
    from ..networks.device import choose_arithmetic, choose_device

    chosen = choose_device(device)
    placement = Placement(str(chosen), choose_arithmetic(chosen, precision, integers))
    if placement != recall(device, precision, integers):
        codes = np.frombuffer("|".join(placement).encode(), np.uint8)
        _memory(device, precision, integers).put("last", codes)
    return placement


def expect(device: str, precision: str, integers: str | None) -> Placement | None:
    """The answer, if it can be had without importing torch."""
    if "torch" in sys.modules:
        return ask(device, precision, integers)
    return recall(device, precision, integers)
