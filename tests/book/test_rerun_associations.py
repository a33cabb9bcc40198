"""The command that reruns the concept paper's associations, on a made-up Emotion6 and networks with random weights."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
import torch
import torchvision
from bs4 import BeautifulSoup
from PIL import Image

import affectlib as al
from book import chapters

pytestmark = pytest.mark.chapters

SCRIPT = chapters.ROOT / "notebooks/research/associations.py"
EMOTIONS = ["anger", "disgust", "fear", "joy", "sadness", "surprise", "neutral"]
COLORS = [(200, 0, 0), (0, 200, 0), (0, 0, 0), (200, 200, 0), (0, 0, 200), (200, 200, 200)]
NUMBERS = range(226, 236)  # 231 is the last that trains


def write_emotion6(folder):
    """The official download's layout, in which a picture's color decides most of its votes. Gives the votes."""
    rng = np.random.default_rng(0)
    rows = {}
    for position, color in enumerate(COLORS):
        (folder / "images" / EMOTIONS[position]).mkdir(parents=True)
        for number in NUMBERS:
            name = f"{EMOTIONS[position]}/{number}.jpg"
            pixels = color + rng.integers(0, 55, (24, 32, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(folder / "images" / name)
            chances = 0.04 + 0.72 * (np.arange(7) == position)
            rows[name] = rng.multinomial(15, chances) / 15
    votes = pd.DataFrame(rows, [f"[prob. {emotion}]" for emotion in EMOTIONS]).T
    ratings = pd.DataFrame(5.0, votes.index, ["[valence]", "[arousal]"])
    ratings.join(votes).to_csv(folder / "ground_truth.txt", sep="\t", index_label="[image_filename]")
    return votes


def write_checkpoint(file, classes):
    """A ResNet-18 as the Places365 checkpoints have it, whose answers vary with the picture."""
    model = torchvision.models.resnet18(num_classes=classes)
    model.fc.weight.data *= 5
    state = {f"module.{key}": tensor for key, tensor in model.state_dict().items()}
    torch.save({"epoch": 90, "state_dict": state}, file)


def rows_shown(notebook, code):
    """The text of the rows, headings first, in the table that the one cell with this `code` shows."""
    [cell] = [cell for cell in chapters.code(notebook) if code in cell.source]
    table = BeautifulSoup(cell.outputs[-1].data["text/html"], "html.parser")
    return [[entry.text for entry in row.select("th, td")] for row in table.select("tr")]


def test_the_first_cells_command_reruns_the_paper_from_emotion6_alone(tmp_path, rerun_as_printed):
    votes = write_emotion6(tmp_path / "data/emotion6")
    torch.manual_seed(0)
    write_checkpoint(tmp_path / "resnet18-random.pth", 1000)
    write_checkpoint(tmp_path / "resnet18_places365.pth.tar", 365)
    rerun_as_printed(SCRIPT, "objects=resnet18-random.pth", "places=resnet18_places365.pth.tar", "repeats=4")

    page = (tmp_path / "reruns/associations.html").read_text("utf-8")
    assert re.search(r"objects: \d+ of 1000 pass the filter\s+places: \d+ of 365 pass", page)
    assert "On Flickr-LDL" not in page
    notebook = nbformat.read(tmp_path / "reruns/associations.ipynb", 4)

    is_test = votes.index.str.contains(r"/23[2-5]\.jpg")
    expected = al.metrics.kl_divergence(votes[is_test], votes[~is_test].mean()).mean()
    _, (_, contender, divergence, *_), *_ = rows_shown(notebook, "by_split = {}")
    assert contender == "baseline"
    assert float(divergence) == pytest.approx(expected, abs=0.001)

    headings, *rows = rows_shown(notebook, "claims = ")
    claims = pd.DataFrame(rows, columns=headings).set_index("")
    assert len(claims) == 4
    assert re.findall(r"Data:\*\* `(\w+)`", str(notebook)) == ["emotion6"]
    figures = claims[["effect", "low", "high"]].astype(float)
    assert figures.effect.between(figures.low, figures.high).all()
    _, low, high = figures.loc["The linear model cannot predict"]
    assert low < high  # though there is only one split
    assert claims.loc["Single concepts go strongly with particular emotions", "effect?"] == "yes"
    assert claims.loc["The linear model cannot predict", "effect?"] == "reversed"
