import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import affectlib as al

FOLDERS = ("cats", "dogs")
PER_FOLDER = 45
RATERS = 6
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    """Chromium, with nothing to reach but loopback."""
    with sync_playwright() as playwright:
        program = shutil.which("google-chrome") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Two folders in ``pictures``, and ``ratings.csv``, in which the dogs are a point more pleasant."""
    root = tmp_path_factory.mktemp("study")
    rng = np.random.default_rng(0)
    drawings = iter(al.load_dataset("simulated").paths)
    rows = []
    for bonus, folder in enumerate(FOLDERS):
        (root / "pictures" / folder).mkdir(parents=True)
        for valence in np.linspace(1.5, 7.5, PER_FOLDER) + bonus:
            drawing = Path(next(drawings))
            name = f"{folder}/{drawing.name}"
            shutil.copy(drawing, root / "pictures" / name)
            arousal = 2 + abs(valence - 5)
            for rater in range(RATERS):
                answers = rng.normal([valence, arousal], 0.5).round().clip(1, 9)
                rows.append((f"rater{rater}", name, *answers))
    ratings = pd.DataFrame(rows, columns=["rater", "picture", "valence", "arousal"])
    ratings.to_csv(root / "ratings.csv", index=False)
    return root


@pytest.fixture
def own_files(study, tmp_path, monkeypatch):
    """Work in a copy of the study."""
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
