"""Where a network runs and in what arithmetic: in streams on a CPU, and in the largest batches that fit on a GPU."""

import functools
import os
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from joblib import cpu_count
from torch import Tensor, nn

GPU_BATCH_SIZES = {"cuda": 256, "mps": 32}

_starting = threading.Lock()


def _try_out(device: str) -> None:
    """Torch also finds GPUs for which it has no kernels, and only a computation tells."""
    try:
        torch.ones(1, device=device).add(1).item()
    except Exception as error:  # drivers and builds of torch each fail in their own way
        cause, _, _ = str(error).strip().partition("\n")
        raise ValueError(f"This PyTorch cannot compute on {device} ({cause}).") from error


def choose_device(device: str = "auto") -> torch.device:
    """The device on which networks will run.

    Parameters
    ----------
    device : str
        ``"auto"`` takes CUDA, else Apple's MPS, else the CPU. It passes over a GPU on which the installed PyTorch
        cannot compute, with a warning. Naming a device that this machine lacks is an error.

    Returns
    -------
    torch.device

    Examples
    --------
    >>> import affectlib as al
    >>> device = al.choose_device()
    >>> device.type in ("cuda", "mps", "cpu")
    True
    """
    is_present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    present = [name for name in is_present if is_present[name]]
    if device == "auto":
        try:
            return choose_device(present[0])
        except ValueError as error:
            warnings.warn(f"{error} The CPU is used.", stacklevel=1)
            return torch.device("cpu")
    kind, _, number = str(device).partition(":")
    count = torch.cuda.device_count() if kind == "cuda" else 1
    if kind not in present or (number and number not in map(str, range(count))):
        raise ValueError(f"There is no device {device!r} here. Choose from: auto, {', '.join(present)}.")
    _try_out(device)
    return torch.device(device)


def has_bfloat16() -> bool:
    """Whether the CPU computes in it natively."""
    try:
        return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    except (AttributeError, RuntimeError):  # both are private to torch
        return False


def float_type(device: torch.device, precision: str) -> torch.dtype:
    """The fastest that the hardware has, unless `precision` asks for float32."""
    if precision == "float32":
        return torch.float32
    if device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if has_bfloat16() else torch.float32


class _TrueFloat32:
    """Suspends the settings under which torch rounds float32 products to fewer bits, while any thread is inside.

    A setting that nobody has made shows its parent's value, and writing that back would cut it off from its
    parent. So they are changed from the top down: one that has not followed its parent has a value of its own.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.inside = 0
        self.suspended: list[tuple[Any, str]] = []

    def __enter__(self) -> None:
        top: Any = torch.backends
        operations = (top.cudnn.conv, top.cuda.matmul, top.mkldnn.conv, top.mkldnn.matmul)
        with self.lock:
            self.inside += 1
            for setting in (top, top.cudnn, *operations):
                if setting.fp32_precision != "ieee":
                    self.suspended.append((setting, setting.fp32_precision))
                    setting.fp32_precision = "ieee"

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.inside -= 1
            while self.suspended and not self.inside:
                setting, before = self.suspended.pop()
                setting.fp32_precision = before


_true_float32 = _TrueFloat32()


def _keep_to_one_thread(all_started: threading.Barrier) -> None:
    torch.get_num_threads()  # torch sets a thread up at its first use, which would undo the next line
    torch.set_num_threads(1)
    all_started.wait()


@functools.lru_cache(maxsize=1)
def _streams(threads: int, process: int) -> ThreadPoolExecutor:
    """Independent streams of one thread each. `process` is an argument because a fork has none of its parent's.

    Threads that share one operation wait for the slowest of them, hundreds of times for each picture. So one busy
    program beside them stalls them all. Streams never wait for each other.
    """
    count = min(threads, cpu_count())
    pool = ThreadPoolExecutor(count, "affectlib stream")
    list(pool.map(_keep_to_one_thread, [threading.Barrier(count)] * count))
    torch.set_num_threads(threads)  # threads that start later take the number that was set last
    return pool


class Standardizing(nn.Module):
    """`model` for uint8 pictures, (pictures, height, width, 3), which are cheap to send to a GPU."""

    def __init__(self, model: Any, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.model = model.to(memory_format=torch.channels_last)
        self.center = 255 * torch.tensor(mean)
        self.spread = 255 * torch.tensor(std)

    def forward(self, pixels: Tensor) -> Tensor:
        standard = (pixels - self.center.to(pixels.device)) / self.spread.to(pixels.device)
        first_weights = next(self.parameters())
        return self.model(standard.to(first_weights.dtype).permute(0, 3, 1, 2))


class OnDevice:
    """A network that is ready to run: called with a stack of inputs, from any thread, it gives float32 rows.

    `model` is cast to `dtype`, unless that is None. `finish` is applied to its output, in float32.
    """

    def __init__(
        self,
        model: nn.Module,
        device: torch.device,
        dtype: torch.dtype | None,
        finish: Callable[[Tensor], Tensor] = lambda rows: rows,
        per_stream: int = 2,
    ) -> None:
        self.device = torch.empty(0, device=device).device  # with its number: each thread has its own default
        self.model = model.eval().to(self.device, dtype)
        self.arithmetic = _true_float32 if dtype == torch.float32 else nullcontext()
        self.finish = finish
        self.per_stream = per_stream
        self.batch_size = GPU_BATCH_SIZES.get(device.type, 2 * per_stream * cpu_count())
        self.largest = 2**16  # no batch of this size has yet run out of memory
        self.busy = threading.Lock()

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        if self.device.type != "cpu":
            with self.busy:
                return self._run(inputs)
        # As many as torch has threads, so OMP_NUM_THREADS and torch.set_num_threads limit them.
        with _starting:
            streams = _streams(torch.get_num_threads(), os.getpid())
        shares = np.split(inputs, range(self.per_stream, len(inputs), self.per_stream))
        return np.concatenate(list(streams.map(self._run, shares)))

    def _run(self, inputs: np.ndarray) -> np.ndarray:
        """Run all inputs, halving the batch for good whenever the device runs out of memory."""
        while True:
            batches = torch.from_numpy(inputs).split(self.largest)
            try:
                return np.concatenate([self._forward(batch) for batch in batches])
            except RuntimeError as error:  # CUDA has its own subclass for this, MPS has not
                if "out of memory" not in str(error) or len(batches[0]) == 1:
                    raise
            self.largest = len(batches[0]) // 2

    def _forward(self, batch: Tensor) -> np.ndarray:
        with torch.inference_mode(), self.arithmetic:
            rows = self.model(batch.to(self.device))
            return self.finish(rows.float()).cpu().numpy()
