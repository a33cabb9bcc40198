"""Long jobs: running tasks on threads, processes or a Dask cluster, compiling loops, and showing progress."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor
from tqdm import tqdm

DELAY = 2  # seconds before a progress bar appears


def in_order[Task, Result](
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    workers: int = 1,
    client: Any = None,
    processes: bool = False,
) -> Generator[Result]:
    """Yield `work(task)` in the order of `tasks`, with only a few under way, so that memory stays flat.

    With a Dask `client` the cluster does the work, and repeats the tasks of a worker that dies.
    """
    if client is not None:
        pool = client.get_executor(pure=False)
        workers = max(1, sum(client.nthreads().values()))
    elif processes:  # loky's, which unlike the standard library's does not run the user's script again
        pool = ProcessPoolExecutor(workers, env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    else:
        pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    with pool:
        try:
            for task in tasks:
                pending.append(pool.submit(work, task))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """`function` compiled by Numba on first use, so that it runs beside other threads.

    The machine code is kept on disk, if the installation or the user's home has a folder that can be written.
    """
    import numba

    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # Numba found no such folder
        return numba.njit(function, **options)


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
    """A bar that appears only in a long run, and leaves nothing behind."""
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
