"""What a user would otherwise run to get SigLIP 2 embeddings, and pictures to run it on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import SiglipImageProcessor, SiglipVisionModel, logging

import affectlib as al
from affectlib.features.hub import fetch


def make_photos(folder: Path, count: int, size: tuple[int, int]) -> list[str]:
    """Distinct JPEGs: crops of the sample photographs, with a sensor's grain so that they are as slow to decode."""
    rng = np.random.default_rng(0)
    samples = [Image.open(path).convert("RGB") for path in al.sample_photos()]
    folder.mkdir()
    paths = [folder / f"{number}.jpg" for number in range(count)]
    grain = rng.integers(-6, 7, (size[1], size[0], 1), np.int16)
    for number, path in enumerate(paths):
        if number < 256:
            photo = samples[number % len(samples)]
            box = np.multiply(photo.size * 2, [0, 0, 0.75, 0.75] + rng.uniform(0, 0.25, 4))
            pixels = np.asarray(photo.resize(size, box=tuple(box))) + grain
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path, quality=90)
        else:  # bytes after a JPEG's end change its hash, so that the cache cannot help
            path.write_bytes(paths[number % 256].read_bytes() + str(number).encode())
    return list(map(str, paths))


class Usual:
    """transformers' processor and model in float32, in batches from a DataLoader with `workers` processes."""

    def __init__(self, device: str, batch_size: int, workers: int) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        fetch(al.SIGLIP.name, "config.json")
        self.model: Any = SiglipVisionModel.from_pretrained(fetch(al.SIGLIP.name).parent)
        self.model.to(device).eval()
        self.processor = SiglipImageProcessor(resample=Image.Resampling.BILINEAR)
        self.device = device
        self.batch_size = batch_size
        self.workers = workers

    def _pixels(self, paths: list[str]) -> torch.Tensor:
        images = [Image.open(path).convert("RGB") for path in paths]
        return self.processor(images, return_tensors="pt").pixel_values

    @torch.inference_mode()
    def __call__(self, paths: Sequence[str]) -> np.ndarray:
        loader: Any = torch.utils.data.DataLoader(
            list(paths),  # type: ignore[arg-type]
            self.batch_size,
            num_workers=self.workers,
            collate_fn=self._pixels,
            pin_memory=self.device == "cuda",
        )
        pooled = [self.model(batch.to(self.device, non_blocking=True)).pooler_output for batch in loader]
        return torch.nn.functional.normalize(torch.cat(pooled)).cpu().numpy()
