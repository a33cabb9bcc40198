"""Reading ratings: a million trials beside plain pandas, many columns, and many files.

Run with ``python -m benchmarks.ratings``. Each reading runs in a process of its own, for its peak memory.
"""

import multiprocessing
import resource
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from affectlib.toolkit.ratings.load import load_ratings

from .timing import cold_cache, report, timed

PICTURES = 1000
RATERS = 1000


def write_study(folder: Path) -> None:
    """Each rater rates each picture on two scales, in one row with a trial number and a reaction time."""
    rng = np.random.default_rng(0)
    names = [f"picture_{number}.png" for number in range(PICTURES)]
    for name in names:
        Image.fromarray(rng.integers(0, 256, (24, 32, 3), np.uint8)).save(folder / name)
    rows = PICTURES * RATERS
    trials = {
        "participant": np.repeat([f"p{number}" for number in range(RATERS)], PICTURES),
        "trial": np.tile(np.arange(PICTURES), RATERS),
        "picture": np.tile(names, RATERS),
        "valence": rng.integers(1, 10, rows),
        "arousal": rng.integers(1, 10, rows),
        "rt": rng.integers(300, 9000, rows),
    }
    pd.DataFrame(trials).to_csv(folder / "trials.csv", index=False)


def wide_and_many(folder: Path) -> dict[str, Path]:
    """A survey with 12,000 columns for 6,000 pictures, and a file for each of 1,000 raters."""
    rng = np.random.default_rng(0)
    headers = [f"{number}.png - {scale}" for number in range(6000) for scale in ("valence", "arousal")]
    pd.DataFrame(rng.integers(1, 10, (30, len(headers))), columns=headers).to_csv(folder / "wide.csv")
    (folder / "raters").mkdir()
    for rater in range(RATERS):
        trials = {"picture": [f"{number}.png" for number in range(100)], "valence": rng.integers(1, 10, 100)}
        pd.DataFrame(trials).to_csv(folder / "raters" / f"{rater}.csv", index=False)
    return {"12,000 columns of 30 raters": folder / "wide.csv", "1,000 files of 100 rows": folder / "raters"}


def with_pandas(folder: Path) -> np.ndarray:
    """Means, spreads and counts, with nothing checked and no picture opened."""
    by_picture = pd.read_csv(folder / "trials.csv").groupby("picture", sort=False)
    statistics = by_picture[["valence", "arousal"]].agg(["mean", "std", "count"])
    return statistics.xs("mean", axis=1, level=1).to_numpy()


def with_affectlib(folder: Path) -> np.ndarray:
    with cold_cache():
        return np.asarray(load_ratings(folder / "trials.csv").ratings)


def _measure(read: Callable[[Path], np.ndarray], folder: Path) -> tuple[float, float, np.ndarray]:
    seconds, means = timed(read, folder)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (10**6 if sys.platform == "darwin" else 10**6 / 1024), means


def main() -> None:
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool,
    ):
        pool.submit(write_study, Path(name)).result()
        their_time, their_peak, their_means = pool.submit(_measure, with_pandas, Path(name)).result()
        our_time, our_peak, our_means = pool.submit(_measure, with_affectlib, Path(name)).result()
    np.testing.assert_allclose(our_means, their_means)
    note = f"peak {our_peak:.0f} MB, against {their_peak:.0f} MB"
    report("Read a million trial rows", "pandas, unchecked", their_time, our_time, note)

    with tempfile.TemporaryDirectory() as name:
        for what, place in wide_and_many(Path(name)).items():
            print(f"Read {what}: {timed(load_ratings, place)[0]:.1f} s")


if __name__ == "__main__":
    main()
