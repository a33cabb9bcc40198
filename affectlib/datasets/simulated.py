"""A data set drawn by code, with planted concepts and simulated raters."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from ..files import cache_home, replacing
from ..tables import EMOTIONS
from .dataset import CIRCUMPLEX, Dataset

PICTURES = 200
VOTERS = 11
RATERS = 40
RATER_SD = 1.0

# One motif per emotion: its shape, color, valence and arousal.
MOTIFS = {
    "pink balloons": ("circle", (245, 110, 170), 5.8, 4.3),
    "blue peaks": (3, (70, 130, 220), 5.4, 3.4),
    "green hills": ("circle", (70, 180, 90), 6.0, 2.0),
    "yellow stars": ("star", (250, 215, 50), 5.9, 5.8),
    "red spikes": ("star", (210, 30, 30), 2.1, 5.7),
    "brown blots": (6, (120, 95, 35), 2.2, 3.6),
    "black bars": ("bar", (15, 15, 20), 2.0, 5.2),
    "grey blocks": (4, (115, 120, 135), 2.6, 2.1),
}


def planted() -> pd.DataFrame:
    """The truth: how much of each picture each motif makes up. Motif i evokes emotion i."""
    rng = np.random.default_rng(0)
    shares = 0.4 * rng.dirichlet(np.full(len(MOTIFS), 0.25), PICTURES)
    shares[np.arange(PICTURES), np.arange(PICTURES) % len(MOTIFS)] += 0.6
    return pd.DataFrame(shares, columns=list(MOTIFS))


def _draw(number: int, shares: np.ndarray, valence: float) -> Image.Image:
    rng = np.random.default_rng([1, number])
    background = 110 + 20 * valence + rng.integers(-15, 15, 3)
    picture = Image.new("RGB", (256, 192), tuple(background.astype(int)))
    pen = ImageDraw.Draw(picture)
    for motif in rng.choice(len(MOTIFS), 14, p=shares):
        shape, color, _, _ = list(MOTIFS.values())[motif]
        x, y, radius = rng.uniform((15, 15, 12), (241, 177, 32)).tolist()
        if shape == "circle":
            pen.circle((x, y), radius, color)
        elif shape == "bar":
            pen.line((x - radius, y - 2 * radius, x + radius, y + 2 * radius), color, 7)
        elif shape == "star":
            tips = radius * np.tile([1.2, 0.45], 5) * np.exp(2j * np.pi * np.arange(10) / 10)
            pen.polygon([(x + tip.real, y + tip.imag) for tip in tips], color)
        else:
            pen.regular_polygon((x, y, radius), int(shape), fill=color)
    return picture


def load() -> Dataset:
    """Draw the pictures into the cache folder, if they are not there, and let the raters rate them."""
    shares = planted().to_numpy()
    rng = np.random.default_rng(2)
    truth = shares @ np.array([motif[2:] for motif in MOTIFS.values()])
    folder = cache_home() / "simulated-1"  # the number changes with the drawing
    folder.mkdir(parents=True, exist_ok=True)
    paths = pd.Index([str(folder / f"{number:03}.png") for number in range(PICTURES)], name="path")
    for number, path in enumerate(paths):
        if not Path(path).exists():
            with replacing(path) as scratch:
                _draw(number, shares[number], truth[number, 0]).save(scratch, "png")
    ratings = rng.normal(truth, RATER_SD, (RATERS, *truth.shape)).round().clip(1, 7)
    votes = rng.multinomial(VOTERS, shares)
    raters = pd.DataFrame({"votes": VOTERS}, paths)
    for name, spread in zip(CIRCUMPLEX, ratings.std(0, ddof=1).T, strict=True):
        raters[f"{name}_sd"] = spread
        raters[f"{name}_n"] = RATERS
    each = pd.MultiIndex.from_product([[f"rater {n}" for n in range(1, RATERS + 1)], paths, CIRCUMPLEX])
    trials = each.to_frame(index=False, name=["rater", "picture", "scale"]).assign(rating=ratings.ravel())
    groups = np.arange(PICTURES) % (PICTURES // 5)  # five pictures of one main motif
    return Dataset(
        "simulated",
        paths,
        groups=pd.Series(groups, paths, name="group"),
        emotions=pd.DataFrame(votes / VOTERS, paths, list(EMOTIONS)),
        ratings=pd.DataFrame(ratings.mean(0), paths, list(CIRCUMPLEX)),
        scale=(1, 7),
        raters=raters,
        trials=trials,
    )
