"""The command that reruns the concept paper's hybrid, on a made-up Emotion6 and AlexNets with random weights."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
import torch
import torchvision
from bs4 import BeautifulSoup
from PIL import Image

from book import chapters

pytestmark = pytest.mark.chapters

SCRIPT = chapters.ROOT / "notebooks/research/hybrid.py"
EMOTIONS = ["anger", "disgust", "fear", "joy", "sadness", "surprise", "neutral"]
TRAINING = [1, 2, 3, 230, 231]
TESTING = [232, 233, 330]


def write_emotion6(folder):
    """The official download's layout, in which brighter pictures are more pleasant. Gives the ratings."""
    rng = np.random.default_rng(0)
    rows = {}
    for keyword in EMOTIONS[:6]:
        (folder / "images" / keyword).mkdir(parents=True)
        for number in TRAINING + TESTING:
            name = f"{keyword}/{number}.jpg"
            brightness = rng.uniform()
            pixels = 170 * brightness + rng.uniform(0, 85, (48, 64, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(folder / "images" / name)
            votes = rng.multinomial(15, rng.dirichlet(np.ones(7)))
            rows[name] = [1 + 8 * brightness, rng.uniform(3, 7), *votes / 15]
    columns = ["[valence]", "[arousal]", *(f"[prob. {emotion}]" for emotion in EMOTIONS)]
    table = pd.DataFrame(rows, columns).T
    table.to_csv(folder / "ground_truth.txt", sep="\t", index_label="[image_filename]")
    return table


def write_alexnet(file, classes):
    """As the Places365 checkpoint has it, but in half the bytes."""
    with torch.device("meta"):
        shapes = torchvision.models.alexnet(num_classes=classes).state_dict()
    state = {}
    for key, tensor in shapes.items():
        spread = (2 / tensor[0].numel()) ** 0.5 if tensor.ndim > 1 else 0.01
        state[key.replace("features.", "features.module.")] = (spread * torch.randn(tensor.shape)).half()
    torch.save({"epoch": 90, "state_dict": state}, file)


def table_after(notebook, code):
    """The cells' text in the table that the one cell with this `code` shows, under its last row of headings."""
    [cell] = [cell for cell in chapters.code(notebook) if code in cell.source]
    table = BeautifulSoup(cell.outputs[-1].data["text/html"], "html.parser")
    headings = [heading.text for heading in table.select("thead tr")[-1].select("th")]
    rows = {row.th.text: [value.text for value in row.select("td")] for row in table.select("tbody tr")}
    return pd.DataFrame(rows, headings[1:]).T


def numbers(column):
    return pd.to_numeric(column, errors="coerce")


def test_the_first_cells_command_reruns_the_paper_from_emotion6_alone(tmp_path, rerun_as_printed):
    ratings = write_emotion6(tmp_path / "data/emotion6")
    torch.manual_seed(0)
    write_alexnet(tmp_path / "alexnet.pth", 1000)
    write_alexnet(tmp_path / "alexnet_places365.pth.tar", 365)
    rerun_as_printed(SCRIPT, "objects=alexnet.pth", "repeats=2")

    page = (tmp_path / "reruns/hybrid.html").read_text("utf-8")
    assert "628 low_level, 1000 objects, 365 places" in page
    assert "30 training and 18 test pictures" in page
    notebook = nbformat.read(tmp_path / "reruns/hybrid.ipynb", 4)
    assert not [cell for cell in notebook.cells if "finding" in chapters.tags(cell)]

    is_test = ratings.index.str.contains("|".join(f"/{number}.jpg" for number in TESTING))
    valence = ratings["[valence]"]
    baseline = (valence[is_test] - valence[~is_test].mean()).abs().mean()
    errors = numbers(table_after(notebook, "TABLE_5 = {")["valence"].iloc[:, 1])  # the printed one is first
    assert errors["baseline"] == pytest.approx(baseline, abs=0.001)
    assert errors["hybrid"] < baseline / 2
    divergences = numbers(table_after(notebook, "TABLE_3 = {")["KL"].iloc[:, 1])
    assert (divergences > 0).sum() == 9  # seven subsets, the hybrid and the baseline

    claims = table_after(notebook, "claims = ")
    assert set(re.findall(r"Data:\*\* `(\w+)`", str(notebook))) == {"emotion6"}
    assert set(claims["as large?"]) <= {"yes", "no", "possibly"}
    figures = claims[["effect", "low", "high"]].apply(numbers)
    assert figures.notna().all(axis=None)
    effect, low, high = figures.loc["Concepts beat low-level features, for valence"]
    assert effect == pytest.approx(100 * (1 - errors["objects + places"] / errors["low_level"]), rel=0.02)
    assert low < effect < high
    papers_gains = numbers(claims["paper"].filter(like="Low-level features add"))
    assert papers_gains.tolist() == pytest.approx([0.6, 1.5, 10.7], abs=0.05)
