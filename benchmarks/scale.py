"""Time and peak memory of every model at 1,000 rows and more, each in its own process, on random features."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from scipy.special import softmax

import affectlib as al
from affectlib.tables import column

from .timing import timed

TARGETS = {
    "Admixture": "emotions",
    "ConceptModel": "ratings",
    "KernelSoftmax": "emotions",
    "KernelRegressor": "ratings",
    "HybridSVR": "emotions",
    "HybridSVC": "classes",
    "EvidenceFusion": "classes",
}
EXACT_KERNELS = ("HybridSVR", "HybridSVC", "EvidenceFusion")


def random_study(rows: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """Two blocks of 100 columns that follow 8 hidden causes; 8 emotions, 2 ratings and 4 classes."""
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(rows, 8))
    blocks = []
    for _ in "ab":
        signal = causes @ rng.normal(0, 0.4, (8, 100))
        blocks.append(softmax(signal + rng.normal(0, 0.5, signal.shape), axis=1))
    columns = [column(block, number) for block in "ab" for number in range(100)]
    X = pd.DataFrame(np.hstack(blocks, dtype=np.float32), columns=columns)
    noisy = causes + rng.normal(0, 0.5, causes.shape)
    votes = rng.multinomial(11, softmax(causes, axis=1))
    return X, {"emotions": votes / 11, "ratings": noisy[:, :2], "classes": noisy[:, :4].argmax(1)}


def measure(name: str, rows: int) -> str:
    X, targets = random_study(rows)
    model = getattr(al, name)()
    seconds, _ = timed(model.fit, X, targets[TARGETS[name]])
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kilobytes
    return f"{seconds:.1f} s, {gigabytes:.1f} GB"


def main() -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in TARGETS:
            sizes = (1_000, 10_000) if name in EXACT_KERNELS else (1_000, 10_000, 100_000)
            cells = [pool.submit(measure, name, rows).result() for rows in sizes]
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
