import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import affectlib as al
from book import chapters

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


@pytest.fixture
def rerun_as_printed(tmp_path, cache):
    """Run the command in a notebook's first cell with further settings: offline, in `tmp_path`, on its ``data``."""
    (tmp_path / "categories_places365.txt").write_text("".join(f"/p/place_{n} {n}\n" for n in range(365)))
    environment = {
        "AFFECTLIB_DATA": str(tmp_path / "data"),
        "PYTHONPATH": str(chapters.ROOT),
        "HF_HUB_CACHE": str(tmp_path / "no networks"),
        "HF_HUB_OFFLINE": "1",
    }

    def rerun(script, *settings):
        first_cell = chapters.latest(script).cells[0].source
        [command] = re.findall(r"```bash\npython (.+?)```", first_cell, re.DOTALL)
        arguments = [*shlex.split(command.replace("\\\n", "")), *settings]
        subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=os.environ | environment, check=True)

    return rerun
