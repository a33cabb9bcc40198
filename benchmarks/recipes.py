"""What an informed user would otherwise run to get SigLIP 2 embeddings.

Each recipe decodes JPEGs at a reduced size, as we do, and imports only what it needs, since its launch is timed.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

BATCH_SIZE = 4  # the fastest on two cores, for both libraries


def pixels_of(paths: Sequence[str], side: int) -> np.ndarray:
    """Bytes, (pictures, 3, side, side)."""
    arrays = []
    for path in paths:
        image = Image.open(path)
        image.draft("RGB", (336, 336))
        arrays.append(np.asarray(image.convert("RGB").resize((side, side), Image.Resampling.BILINEAR)))
    return np.ascontiguousarray(np.stack(arrays).transpose(0, 3, 1, 2))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def load_half(folder: str | Path, half: str, dtype: str) -> Any:
    """transformers' "Vision" or "Text" model."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return getattr(transformers, f"Siglip{half}Model").from_pretrained(folder, dtype=dtype).eval()


class Transformers:
    """transformers' model in `dtype`, in batches from a DataLoader with `workers` processes."""

    def __init__(
        self,
        folder: str | Path,
        dtype: str,
        device: str = "cpu",
        batch_size: int = BATCH_SIZE,
        workers: int = 0,
    ) -> None:
        self.model = load_half(folder, "Vision", dtype).to(device)
        self.side = self.model.config.image_size
        self.options = {"batch_size": batch_size, "num_workers": workers, "pin_memory": device == "cuda"}

    def __call__(self, paths: Sequence[str]) -> np.ndarray:
        import torch

        loader_class: Any = torch.utils.data.DataLoader
        loader = loader_class(
            list(paths), collate_fn=lambda some: torch.from_numpy(pixels_of(some, self.side)), **self.options
        )
        pooled = []
        with torch.inference_mode():
            for batch in loader:
                pixels = batch.to(self.model.device, non_blocking=True) / 127.5 - 1
                pooled.append(self.model(pixels.to(self.model.dtype)).pooler_output)
        return unit(torch.cat(pooled).float().cpu().numpy())


def _openvino() -> Any:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # or importing it reports to its makers
    import openvino

    return openvino


def convert(model: Any, example: np.ndarray, file: Path) -> Path:
    """Save the pooled output of a transformers model in OpenVINO's format, with eight-bit weights."""
    import torch

    class Pooled(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, inputs: torch.Tensor) -> torch.Tensor:
            return self.model(inputs).pooler_output

    openvino = _openvino()
    exported = torch.export.export(Pooled().eval(), (torch.tensor(example),))
    converted = openvino.convert_model(exported)
    converted.reshape(list(example.shape))
    import nncf  # only now that its reports are off

    compressed = nncf.compress_weights(converted, mode=nncf.CompressWeightsMode.INT8_SYM)
    openvino.save_model(compressed, file)
    return file


class OpenVino:
    """A converted model in OpenVINO's streams, with its activations rounded to eight bits as it runs."""

    def __init__(self, file: str | Path) -> None:
        openvino = _openvino()
        settings = {
            "PERFORMANCE_HINT": "THROUGHPUT",
            "INFERENCE_PRECISION_HINT": "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": "128",
            "CACHE_DIR": str(Path(file).parent),
        }
        compiled = openvino.Core().compile_model(str(file), "CPU", settings)
        self.shape = list(compiled.input().shape)
        self.queue = openvino.AsyncInferQueue(compiled)

    def run(self, items: Sequence[Any], prepare: Any) -> np.ndarray:
        """Each batch is prepared while earlier ones run. The last is filled up."""
        size = self.shape[0]
        rows = {}
        self.queue.set_callback(
            lambda done, start: rows.update({start: done.get_output_tensor().data.copy()})
        )
        for start in range(0, len(items), size):
            self.queue.start_async(np.resize(prepare(items[start : start + size]), self.shape), start)
        self.queue.wait_all()
        return unit(np.vstack([rows[start] for start in sorted(rows)])[: len(items)])

    def __call__(self, paths: Sequence[str]) -> np.ndarray:
        return self.run(paths, lambda some: pixels_of(some, self.shape[-1]) / np.float32(127.5) - 1)
