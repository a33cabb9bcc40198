"""Pictures to time things on."""

from pathlib import Path

import numpy as np
from PIL import Image

import affectlib as al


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
