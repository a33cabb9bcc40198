"""Where a network runs, in what arithmetic, and in batches of what size."""

import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from . import int8


def choose_device(device: str = "auto") -> torch.device:
    """CUDA, else Apple's MPS, else the CPU; or the device that is named, if this machine has it.

    Examples
    --------
    >>> import affectlib as al
    >>> al.choose_device("cpu")
    device(type='cpu')
    """
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [name for name, there in present.items() if there]
    if device == "auto":
        return torch.device(usable[0])
    kind, _, number = str(device).partition(":")
    count = torch.cuda.device_count() if kind == "cuda" else 1
    if kind not in usable or (number and number not in map(str, range(count))):
        raise ValueError(f"There is no device {device!r} here. Choose from: auto, {', '.join(usable)}.")
    return torch.device(device)


def _has_bfloat16() -> bool:
    try:
        return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    except (AttributeError, RuntimeError):  # both are private to torch
        return False


def choose_arithmetic(device: torch.device, precision: str, quantizable: bool) -> str:
    """The fastest arithmetic that the hardware has, unless `precision` asks for float32."""
    if precision == "float32":
        return precision
    if device.type != "cpu":
        return "float16"
    if platform.machine().lower() not in ("x86_64", "amd64") or not torch.backends.mkldnn.is_available():
        return "float32"
    if quantizable and int8.works():
        return "int8"
    return "bfloat16" if _has_bfloat16() else "float32"


@contextmanager
def _true_float32() -> Iterator[None]:
    """Suspend the settings under which torch rounds float32 products to fewer bits."""
    backends: Any = torch.backends
    settings = (backends.cudnn.conv, backends.cuda.matmul, backends.mkldnn.conv, backends.mkldnn.matmul)
    rounding = [(each, each.fp32_precision) for each in settings if each.fp32_precision in ("tf32", "bf16")]
    for setting, _ in rounding:
        setting.fp32_precision = "ieee"
    try:
        yield
    finally:
        for setting, before in rounding:
            setting.fp32_precision = before


class Standardizing(nn.Module):
    """`model` for uint8 pictures, (pictures, height, width, 3), which are cheap to send to a GPU."""

    def __init__(self, model: Any, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.model = model.to(memory_format=torch.channels_last)
        self.center = 255 * torch.tensor(mean)
        self.spread = 255 * torch.tensor(std)

    def forward(self, pixels: Tensor) -> Tensor:
        standard = (pixels - self.center.to(pixels.device)) / self.spread.to(pixels.device)
        return self.model(standard.to(_dtype(self)).permute(0, 3, 1, 2))


class Embedding(nn.Module):
    """``pool(model, pixels)`` at length 1, for pictures that the model's library has prepared."""

    def __init__(self, model: nn.Module, pool: Callable[[Any, Tensor], Tensor]) -> None:
        super().__init__()
        self.model = model
        self.pool = pool

    def forward(self, pixels: Tensor) -> Tensor:
        pooled = self.pool(self.model, pixels.to(_dtype(self)))
        return nn.functional.normalize(pooled.float())


def _dtype(model: nn.Module) -> torch.dtype:
    return next(model.parameters()).dtype


class Runner:
    """Runs `model` on a stack of pictures, and gives float32 rows that have been through `finish`."""

    def __init__(
        self,
        model: nn.Module,
        device: torch.device,
        arithmetic: str,
        finish: Callable[[Tensor], Tensor] = lambda rows: rows,
    ) -> None:
        dtype = torch.float32 if arithmetic == "int8" else getattr(torch, arithmetic)
        self.model = model.eval().to(device, dtype)
        self.device = device
        self.finish = finish
        self.largest = 2**16  # no batch of this size has yet run out of memory

    def _forward(self, pixels: Tensor) -> np.ndarray:
        with torch.inference_mode(), _true_float32():
            rows = self.model(pixels.to(self.device))
            return self.finish(rows.float()).cpu().numpy()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """Run all pictures, halving the batch for good whenever the device runs out of memory."""
        while True:
            batches = torch.from_numpy(pixels).split(self.largest)
            try:
                return np.concatenate([self._forward(batch) for batch in batches])
            except RuntimeError as error:  # CUDA has its own subclass for this, MPS has not
                if "out of memory" not in str(error) or len(batches[0]) == 1:
                    raise
            self.largest = len(batches[0]) // 2
