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

from .timing import timed

SIZES = (100, 1000)
RATERS = 30
CONDITIONS = {"low": "valence < 4", "high": "valence >= 4"}
SHOWN = (800, 600)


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
    assert data.ratings is not None
    table = data.ratings.join(al.measure_stimuli(data.paths, SHOWN))
    count = len(data) // 10
    chosen = al.match_stimuli(table, CONDITIONS, count, ["luminance"])
    predicted = al.score(folder)[["valence", "arousal"]]
    few = data.subset(data.paths[: 3 * count])

    def python(*arguments: object) -> None:
        command = [sys.executable, "-m", *map(str, arguments)]
        subprocess.run(command, cwd=folder.parent, check=True, capture_output=True)

    def command(*arguments: object) -> None:
        python("affectlib", *arguments, "--scale", 1, 7, "-o", tempfile.mkdtemp(dir=folder.parent))

    matching = ["--count", count, "--match", "luminance", "--lists", 1]
    matching += [f"--condition={name}: {rule}" for name, rule in CONDITIONS.items()]
    return {
        "`load_ratings`": lambda: al.load_ratings(file, folder, scale=(1, 7)),
        "`screen_raters`": lambda: al.screen_raters(data),
        "`reliability`": lambda: al.reliability(data),
        "`raters_saved`": lambda: al.raters_saved(data, predicted),
        "`score`": lambda: al.score(folder),
        "`Scorer.fit`": lambda: al.Scorer.fit(data),
        "`pictures_to_rate`, three in ten": lambda: al.pictures_to_rate(data, 3 * count),
        "`Scorer.adapt`, to those": lambda: al.Scorer.load().adapt(few),
        "`measure_stimuli`": lambda: al.measure_stimuli(data.paths, SHOWN),
        "`find_content`": lambda: al.find_content(data.paths, ["nudity", "gore"]),
        "`match_stimuli`, two tenths": lambda: al.match_stimuli(table, CONDITIONS, count, ["luminance"]),
        "`export_stimuli`, those": lambda: al.export_stimuli(chosen, folder.with_name(f"out{count}"), SHOWN),
        "`affectlib score`, launch to exit": lambda: python("affectlib", "score", folder),
        "`affectlib norms`": lambda: command("norms", file),
        "`affectlib norms --pictures`": lambda: command("norms", file, "--pictures", folder),
        "The same with `--model`": lambda: command("norms", file, "--pictures", folder, "--model"),
        "`affectlib match`, two tenths": lambda: command("match", folder, "--ratings", file, *matching),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        by_size = pd.DataFrame({size: steps(write_study(Path(scratch, str(size)), size)) for size in SIZES})
        for name, works in by_size.iterrows():
            print(f"| {name} |", *(f"{timed(work)[0]:.2f} s |" for work in works), flush=True)


if __name__ == "__main__":
    main()
