"""How many threads and how much memory a fit may take."""

import functools
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import psutil
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from threadpoolctl import ThreadpoolController

SMALL = 5000  # rows

_pools = functools.cache(ThreadpoolController)


def thread_limit(n_jobs: int | None) -> AbstractContextManager[Any]:
    """At most `n_jobs` threads for matrix products, counted as joblib counts them. None sets no limit."""
    if n_jobs is None or n_jobs == -1:
        return nullcontext()
    return _pools().limit(limits=effective_n_jobs(n_jobs), user_api="blas")


def scipy_on_one_thread() -> AbstractContextManager[Any]:
    """For work that goes back and forth between SciPy and NumPy, whose idle threads would slow each other."""
    files = [pool["filepath"] for pool in _pools().info()]
    own = [file for file in files if "scipy.libs" in file]
    return _pools().select(filepath=own).limit(limits=1)


def blas_threads(rows: int) -> AbstractContextManager[Any]:
    """One thread for small problems, where NumPy's and SciPy's pools only fight each other."""
    return thread_limit(1 if rows <= SMALL else None)


def require_memory(model: BaseEstimator, rows: int, matrices: int) -> None:
    """Stop at once if `matrices` exact kernels over `rows` rows cannot fit."""
    needed = 4 * matrices * rows**2
    free = psutil.virtual_memory().available
    if needed > 0.8 * free:
        raise MemoryError(
            f"{type(model).__name__} uses exact kernels, which for {rows:,} rows need {needed / 1e9:,.1f} GB; "
            f"{free / 1e9:.1f} GB are free. Fit it on a sample, or use KernelSoftmax (distributions, labels) "
            "or KernelRegressor (valence, arousal), which approximate the kernel."
        )
