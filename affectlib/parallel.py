"""Running tasks on this machine's threads or processes, or on a Dask cluster, through one function."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_order(
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    workers: int = 1,
    client: Any = None,
    ahead: int = 0,
    processes: bool = False,
) -> Iterator[Result]:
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
                if len(pending) > 2 * workers + ahead:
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
