"""A progress bar that appears only in a long run, and leaves nothing behind."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

DELAY = 2  # seconds


class _NotebookLine:
    """A stream that shows its latest line as a notebook's output. JupyterLab would paint stderr red."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        if not text.strip():
            return
        bundle = {"text/plain": text.strip()}
        if self.handle is None:
            self.handle = display(bundle, raw=True, display_id=True)
        else:
            self.handle.update(bundle, raw=True)

    def flush(self) -> None:
        pass

    def clear(self) -> None:
        if self.handle is not None:
            self.handle.update({"text/plain": ""}, raw=True)


def _in_kernel() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def progress_bar(total: int, wanted: bool, unit: str = "picture", **options: Any) -> Iterator[tqdm]:
    line = _NotebookLine()
    in_kernel = _in_kernel()
    in_terminal = sys.stderr is not None and sys.stderr.isatty()
    visible = wanted and (in_kernel or in_terminal)
    stream = line if in_kernel else sys.stderr
    try:
        with tqdm(
            total=total, unit=unit, file=stream, delay=DELAY, leave=False, disable=not visible, **options
        ) as bar:
            yield bar
    finally:
        line.clear()
