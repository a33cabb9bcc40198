import gc
import os

import matplotlib
import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

# Some mirrors ask for a timeout of years, on which the hub's HTTP client overflows as it connects.
os.environ["HF_HUB_ETAG_TIMEOUT"] = "600"
matplotlib.use("Agg")
gc.set_threshold(100_000)  # with PyTorch and transformers loaded, each full collection is slow
settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty feature cache."""
    monkeypatch.setenv("AFFECTLIB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def draw():
    """Write small pictures of noise under a folder, each different from all others."""
    rng = np.random.default_rng(0)

    def write(folder, *names):
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(rng.integers(0, 256, (24, 32, 3), np.uint8)).save(folder / name, "png")
        return [str(folder / name) for name in names]

    return write
