"""A study's steps at a usual size and at ten times that, through the library and the commands.

The pictures are Flickr-LDL's, with their features cached. The ratings are simulated: 30 raters on two scales.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import affectlib as al

from .timing import cold_cache, timed

SIZES = (100, 1000)
RATERS = 30
CONDITIONS = {"low": "valence < 4", "high": "valence >= 4"}


def write_study(folder: Path, count: int) -> Path:
    """Pictures in `folder`, and a file of trials that scatter around their predicted ratings."""
    folder.mkdir()
    for path in al.load_dataset("flickr_ldl").paths[:: 1000 // count][:count]:
        shutil.copy(path, folder)
    scores = al.score(folder)[["valence", "arousal"]]
    means = 4 + (scores - scores.median()) / scores.std()
    trials = means.loc[means.index.repeat(RATERS)]
    trials = (trials + np.random.default_rng(0).normal(size=trials.shape)).round().clip(1, 7)
    trials = trials.assign(rater=np.tile([f"r{number}" for number in range(RATERS)], count))
    trials.rename(index=lambda path: Path(path).name).to_csv(folder / "trials.csv", index_label="picture")
    return folder / "trials.csv"


def steps(file: Path) -> dict[str, Callable[[], object]]:
    folder = file.parent
    data = al.load_ratings(file, folder, scale=(1, 7))
    few = data.subset(data.paths[: len(data) * 3 // 10])

    def command(*arguments: object) -> None:
        words = [sys.executable, "-m", "affectlib", *map(str, arguments)]
        subprocess.run(words, cwd=folder.parent, check=True, capture_output=True)

    def study(*arguments: object) -> None:
        command(*arguments, "--scale", 1, 7, "-o", tempfile.mkdtemp(dir=folder.parent))

    def match() -> None:
        conditions = [f"--condition={name}: {rule}" for name, rule in CONDITIONS.items()]
        study("match", folder, "--ratings", file, "--count", len(data) // 10, *conditions)

    return {
        "`affectlib score`": lambda: command("score", folder),
        "`affectlib norms`": lambda: study("norms", file),
        "`affectlib norms --pictures`": lambda: study("norms", file, "--pictures", folder),
        "The same with `--model`": lambda: study("norms", file, "--pictures", folder, "--model"),
        "`affectlib match`, two tenths": match,
        "The same, with no features cached": cold_cache()(match),
        "`Scorer.fit`": lambda: al.Scorer.fit(data),
        "`Scorer.adapt`, to three tenths": lambda: al.Scorer.load().adapt(few),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        by_size = pd.DataFrame({size: steps(write_study(Path(scratch, str(size)), size)) for size in SIZES})
        for name, works in by_size.iterrows():
            print(f"| {name} |", *(f"{timed(work)[0]:.2f} s |" for work in works), flush=True)


if __name__ == "__main__":
    main()
