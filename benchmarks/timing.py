"""What all benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock


def timed[T](work: Callable[..., T], *arguments: Any, repeats: int = 1) -> tuple[float, T]:
    """The shortest of `repeats` wall-clock times, in seconds, and what `work` returned."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work(*arguments)
        seconds.append(time.perf_counter() - began)
    return min(seconds), result


@contextmanager
def cold_cache() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, AFFECTLIB_CACHE=folder):
        yield


def launch(*arguments: str) -> float:
    """The seconds from launch to exit of Python with `arguments`, with an empty feature cache."""
    with cold_cache():
        seconds, _ = timed(
            lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        )
    return seconds


def report(task: str, peer: str, theirs: float, ours: float, note: str = "") -> None:
    """Print one row of the speed table."""
    print(f"| {task} | {peer} | {theirs:.3g} s | {ours:.3g} s | {theirs / ours:.1f} | {note} |", flush=True)
