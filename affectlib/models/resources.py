"""How many threads and how much memory a fit may take."""

import functools
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import psutil
from sklearn.base import BaseEstimator
from threadpoolctl import ThreadpoolController

SMALL = 5000  # rows

_pools = functools.cache(ThreadpoolController)


def blas_threads(rows: int) -> AbstractContextManager[Any]:
    """One BLAS thread for small problems, where NumPy's and SciPy's pools only fight each other."""
    return _pools().limit(limits=1, user_api="blas") if rows <= SMALL else nullcontext()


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
