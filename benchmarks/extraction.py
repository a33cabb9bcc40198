"""On the CPU, from JPEG files and phrases to embeddings, beside transformers and OpenVINO.

Our cache is empty, and all sides have their model loaded, except where a launch is timed.
"""

import contextlib
import functools
import statistics
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from transformers import AutoTokenizer

import affectlib as al
from affectlib.networks import hub
from affectlib.networks.backbone import LARGE

from .photos import make_photos
from .recipes import BATCH_SIZE, OpenVino, Transformers, convert, load_half, unit
from .timing import cold_cache, launch, timed

ROUNDS = 3
PEERS_DTYPE = "bfloat16" if torch.ops.mkldnn._is_mkldnn_bf16_supported() else "float32"

Recipe = Callable[[Sequence[str]], np.ndarray]


@contextlib.contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def folder_of(backbone: al.Backbone) -> Path:
    hub.fetch(backbone.name, "config.json")
    return hub.fetch(backbone.name).parent


def race(task: str, inputs: Sequence[str], recipes: Sequence[Recipe], exact: Recipe | None = None) -> None:
    """Print each side's median rate, over rounds in which they take turns; and each one's cosine to `exact`."""
    rates: list[list[float]] = [[] for _ in recipes]
    results = []
    for _ in range(ROUNDS):
        for recipe, own in zip(recipes, rates, strict=True):
            seconds, result = timed(recipe, inputs)
            own.append(len(inputs) / seconds)
            results.append(result)
    *theirs, ours = map(statistics.median, rates)
    cells = [f"{statistics.median(own):.1f} ({min(own):.1f} to {max(own):.1f})" for own in rates]
    print(f"| {task} | {' | '.join(cells)} | {' and '.join(f'{ours / each:.1f}' for each in theirs)} |")
    if exact is not None:
        expected = exact(inputs[:16])
        cosines = [(result[:16] * expected).sum(1).mean() for result in results[: len(recipes)]]
        print("  mean cosines to float32:", *(f"{cosine:.4f}" for cosine in cosines), flush=True)


def embed(paths: Sequence[str], backbone: al.Backbone, precision: str = "auto") -> np.ndarray:
    with cold_cache():
        return al.extract(paths, backbone, "cpu", precision=precision).to_numpy()


def picture_recipes(backbone: al.Backbone, file: Path, paths: Sequence[str]) -> list[Recipe]:
    vision = load_half(folder_of(backbone), "Vision", "float32")
    side = vision.config.image_size
    convert(vision, np.zeros((BATCH_SIZE, 3, side, side), np.float32), file)
    ours = functools.partial(embed, backbone=backbone)
    recipes: list[Recipe] = [Transformers(folder_of(backbone), PEERS_DTYPE), OpenVino(file), ours]
    for recipe in recipes:
        recipe(paths[:8])
    return recipes


def time_phrases(file: Path) -> None:
    folder = folder_of(al.SIGLIP)
    tokenizer = AutoTokenizer.from_pretrained(al.SIGLIP.name, revision=al.SIGLIP.revision)
    model = load_half(folder, "Text", PEERS_DTYPE)
    phrases = [f"{phrase} at night" for phrase in al.vocabulary("affect")[:128]]

    def tokens(some: Sequence[str]) -> np.ndarray:
        prompts = [f"this is a photo of {phrase}." for phrase in some]
        return tokenizer(prompts, padding="max_length", max_length=64, return_tensors="np").input_ids

    @torch.inference_mode()
    def in_transformers(some: Sequence[str]) -> np.ndarray:
        pooled = [model(batch).pooler_output for batch in torch.tensor(tokens(some)).split(16)]
        return unit(torch.cat(pooled).float().numpy())

    def ours(some: Sequence[str], precision: str = "auto") -> np.ndarray:
        with cold_cache():
            return al.embed_phrases(some, precision=precision)

    converted = OpenVino(convert(load_half(folder, "Text", "float32"), tokens(phrases[:16]), file))
    recipes: list[Recipe] = [in_transformers, functools.partial(converted.run, prepare=tokens), ours]
    for recipe in recipes:
        recipe(phrases[:32])
    race("128 new phrases", phrases, recipes, functools.partial(ours, precision="float32"))


def time_launches(task: str, paths: Sequence[str], file: Path) -> None:
    """The peers only embed, and OpenVINO's model is already converted and compiled."""
    start = "import sys; from benchmarks.recipes import *; "
    commands = [
        ["-c", f"{start}Transformers(sys.argv[1], {PEERS_DTYPE!r})(sys.argv[2:])", str(folder_of(al.SIGLIP))],
        ["-c", f"{start}OpenVino(sys.argv[1])(sys.argv[2:])", str(file)],
        ["-m", "affectlib", "score", "--device", "cpu"],
    ]
    rounds = [[launch(*command, *paths) for command in commands] for _ in range(ROUNDS)]
    print(f"| {task} |", *(f"{seconds:.1f} s |" for seconds in np.median(rounds, axis=0)), flush=True)


def accuracy_lost(backbone: al.Backbone) -> None:
    """OASIS's cross-validated r from the default arithmetic and from float32."""
    data = al.load_dataset("oasis")
    tables = {each: al.extract(data.paths, backbone, "cpu", precision=each) for each in ("auto", "float32")}
    cosines = (tables["auto"] * tables["float32"]).sum(axis=1)
    print(f"{backbone.name} on OASIS: cosine {cosines.mean():.4f}, at least {cosines.min():.4f}")
    ratings = pd.DataFrame(data.valence_arousal)
    for grouped in (False, True):
        for precision, X in tables.items():
            predicted = al.held_out(al.KernelRegressor(), X, ratings, data.folds(grouped=grouped))
            print(f"  grouped={grouped}, {precision}: r {predicted.corrwith(ratings).round(4).to_dict()}")


def main() -> None:
    warnings.simplefilter("ignore")  # converting to OpenVINO gives many
    print(f"| Per second | transformers, {PEERS_DTYPE} | OpenVINO | affectlib | Ratios |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        web = make_photos(folder / "web", 96, (500, 375))
        phone = make_photos(folder / "phone", 32, (4000, 3000))
        recipes = picture_recipes(al.SIGLIP, folder / "base.xml", web)
        race(
            "96 web pictures",
            web,
            recipes,
            functools.partial(embed, backbone=al.SIGLIP, precision="float32"),
        )
        with busy_process():
            race("32 of them, beside one busy process", web[:32], recipes)
        race("32 photos of 12 megapixels", phone, recipes)
        recipes = picture_recipes(LARGE, folder / "large.xml", web)
        race(
            "The large model, 16 pictures",
            web[:16],
            recipes,
            functools.partial(embed, backbone=LARGE, precision="float32"),
        )
        time_phrases(folder / "text.xml")
        time_launches("One picture, launch to exit", web[:1], folder / "base.xml")
        time_launches("96 pictures, launch to exit", web, folder / "base.xml")


if __name__ == "__main__":
    if sys.argv[1:] == ["accuracy"]:
        accuracy_lost(al.SIGLIP)
        accuracy_lost(LARGE)
    else:
        main()
