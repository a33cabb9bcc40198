"""The command that reruns the evidence paper's experiment, on a made-up set in IAPS's layout."""

import itertools
import os
import subprocess
import sys

import nbformat
import numpy as np
import pytest
from PIL import Image

from book import chapters

pytestmark = pytest.mark.chapters
PICTURES = 80


def made_up_iaps(folder):
    """Red pictures are unpleasant and striped ones arousing, so it takes two sources to name a quadrant."""
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    stripes = 60 * (np.arange(64) // 4 % 2 - 0.5)
    kinds = itertools.cycle(itertools.product((True, False), repeat=2))
    rows = []
    for number, (is_pleasant, is_arousing) in zip(range(PICTURES), kinds, strict=False):
        color = (80, 140, 80) if is_pleasant else (160, 100, 80)
        shade = rng.normal(0, 8, (48, 64)) + is_arousing * stripes
        pixels = (shade[..., None] + color).clip(0, 255).astype(np.uint8)
        name = f"{1000 + number // 2}{'.1' * (number % 2)}"
        Image.fromarray(pixels).save(folder / f"{name}.{'jpg' if number % 7 else 'JPG'}")
        # The low ratings are below the middle of IAPS's scale, and above the middle of OASIS's.
        valence = 7 if is_pleasant else 4.5
        arousal = 7 if is_arousing else 4.5
        rows.append(f"Thing {name} {valence} 1.5 {arousal} 2 4 2 . . 1")
    header = "desc IAPS valmn valsd aromn arosd dom1mn dom1sd dom2mn dom2sd set"
    table = "".join(row.replace(" ", "\t") + "\\\r\n" for row in [header, *rows, rows[0]])
    preamble = "Affective ratings\nAll subjects\n\nValence, arousal and dominance\n\n\n"
    (folder / "AllSubjects_1-20.txt").write_text(preamble + table)


def rerun(folder):
    """Run the command with the data in `folder`, and with no network on the disk or within reach."""
    empty = dict.fromkeys(("HF_HOME", "HF_HUB_CACHE", "AFFECTLIB_CACHE"), str(folder / "cache"))
    environment = os.environ | empty | {"AFFECTLIB_DATA": str(folder), "HF_HUB_OFFLINE": "1"}
    command = [
        sys.executable,
        "-m",
        "book.rerun",
        "evidence",
        "dataset=iaps",
        "repeats=2",
        "-o",
        folder / "out",
    ]
    return subprocess.run(command, cwd=chapters.ROOT, env=environment, capture_output=True, text=True)


def test_the_papers_experiment_runs_on_iaps_without_a_network(tmp_path):
    made_up_iaps(tmp_path / "iaps")
    finished = rerun(tmp_path)
    assert finished.returncode == 0, finished.stderr

    page = (tmp_path / "out/evidence.html").read_text("utf-8")
    assert "2 splits: 64 pictures to train on, 16 to test" in page
    notebook = nbformat.read(tmp_path / "out/evidence.ipynb", 4)
    assert not [cell for cell in notebook.cells if "finding" in chapters.tags(cell)]
    outputs = [output for cell in chapters.code(notebook) for output in cell.outputs]
    assert not [output for output in outputs if output.get("name") == "stderr"]

    shown = [output.get("data", {}).get("text/plain", "") for output in outputs]
    [table1] = [text for text in shown if "printed, IAPS" in text]
    evidence = [float(line.split()[-1]) for line in table1.splitlines() if "ours, iaps" in line]
    assert len(evidence) == 5  # four quadrants, and their mean
    assert min(evidence) > 90
    assert outputs[-1].data["text/html"].count("<td>Fig. 6</td>") == 3  # among the claims
    assert "`iaps`" in str(outputs) and "oasis" not in str(outputs)


def test_without_iaps_it_says_where_to_put_it(tmp_path):
    finished = rerun(tmp_path)
    assert finished.returncode == 1
    assert str(tmp_path / "iaps") in finished.stderr and "AllSubjects_1-20.txt" in finished.stderr
    assert not (tmp_path / "out").exists()
