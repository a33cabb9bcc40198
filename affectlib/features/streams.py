"""Independent streams of one thread each, in which networks run on a CPU.

Threads that share one operation wait for the slowest of them, hundreds of times for each picture. So one busy
program beside them stalls them all. Streams never wait for each other.
"""

import functools
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import torch
from joblib import cpu_count


def _keep_to_one_thread(all_started: threading.Barrier) -> None:
    torch.get_num_threads()  # torch sets a thread up at its first use, which would undo the next line
    torch.set_num_threads(1)
    all_started.wait()


@functools.lru_cache(maxsize=1)
def _started(threads: int, process: int) -> ThreadPoolExecutor:
    """`process` is an argument because a forked process has none of its parent's threads."""
    count = min(threads, cpu_count())
    pool = ThreadPoolExecutor(count, "affectlib stream")
    list(pool.map(_keep_to_one_thread, [threading.Barrier(count)] * count))
    torch.set_num_threads(threads)  # threads that start later take the number that was set last
    return pool


def streams() -> ThreadPoolExecutor:
    """As many as torch has threads, so ``OMP_NUM_THREADS`` and ``torch.set_num_threads`` limit them."""
    return _started(torch.get_num_threads(), os.getpid())
