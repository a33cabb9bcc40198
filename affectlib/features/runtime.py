"""Running a network: in streams on a CPU, and in the largest batches that fit on a GPU."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .placement import FLOATS
from .source import Pending
from .streams import streams


class _TrueFloat32:
    """Suspends the settings under which torch rounds float32 products to fewer bits, while any thread is inside."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.inside = 0
        self.suspended: list[tuple[Any, str]] = []

    def __enter__(self) -> None:
        backends: Any = torch.backends
        settings = (backends.cudnn.conv, backends.cuda.matmul, backends.mkldnn.conv, backends.mkldnn.matmul)
        with self.lock:
            self.inside += 1
            for setting in settings:
                if setting.fp32_precision in ("tf32", "bf16"):
                    self.suspended.append((setting, setting.fp32_precision))
                    setting.fp32_precision = "ieee"

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.inside -= 1
            while self.suspended and not self.inside:
                setting, before = self.suspended.pop()
                setting.fp32_precision = before


_true_float32 = _TrueFloat32()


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
    """That of the first layer, which gets the pixels."""
    return next(model.parameters()).dtype


class Runner:
    """Runs `model` on a stack of pictures, and gives float32 rows that have been through `finish`."""

    def __init__(
        self,
        model: nn.Module,
        device: str,
        arithmetic: str,
        finish: Callable[[Tensor], Tensor] = lambda rows: rows,
        per_stream: int = 2,
    ) -> None:
        self.device = torch.device(device)
        self.model = model.eval()
        if arithmetic in FLOATS:
            self.model.to(self.device, getattr(torch, arithmetic))
        self.finish = finish
        self.per_stream = per_stream
        self.largest = 2**16  # no batch of this size has yet run out of memory

    def _forward(self, pixels: Tensor) -> np.ndarray:
        with torch.inference_mode(), _true_float32:
            rows = self.model(pixels.to(self.device))
            return self.finish(rows.float()).cpu().numpy()

    def _run(self, pixels: np.ndarray) -> np.ndarray:
        """Run all pictures, halving the batch for good whenever the device runs out of memory."""
        while True:
            batches = torch.from_numpy(pixels).split(self.largest)
            try:
                return np.concatenate([self._forward(batch) for batch in batches])
            except RuntimeError as error:  # CUDA has its own subclass for this, MPS has not
                if "out of memory" not in str(error) or len(batches[0]) == 1:
                    raise
            self.largest = len(batches[0]) // 2

    def start(self, pixels: np.ndarray) -> Pending:
        """A CPU's streams go on in the background. A GPU is done when this returns."""
        if self.device.type != "cpu":
            rows = self._run(pixels)
            return lambda: rows
        starts = range(0, len(pixels), self.per_stream)
        shares = [streams().submit(self._run, pixels[start : start + self.per_stream]) for start in starts]
        return lambda: np.concatenate([share.result() for share in shares])

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return self.start(pixels)()
