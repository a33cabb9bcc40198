"""Rebuild what ships in the package beside the models: OASIS's ratings and features, and the phrases' directions."""

import argparse
import lzma
from pathlib import Path

import numpy as np
import pandas as pd

import affectlib as al
from affectlib.datasets.catalog import BUILT_IN_TRIALS
from affectlib.features import concepts
from affectlib.features.blocks import OBJECTS, Block
from affectlib.features.covariates import FROM_PIXELS, PixelCovariates
from affectlib.features.extract import OASIS_FILE
from affectlib.features.vocabulary import BUILT_IN
from affectlib.files import data_home
from affectlib.networks import hub
from affectlib.networks.backbone import LARGE
from affectlib.networks.source import Source

OASIS_RATINGS = Path(al.__file__).parent / "datasets" / "oasis.csv"
CREDIT = (
    "# OASIS, by Kurdi, Lozano and Banaji (2017), doi:10.3758/s13428-016-0715-3. Free for use in research.\n"
)
STEPS = 40  # per standard deviation of a column's square roots: far finer than the network's own rounding


def row_lengths() -> dict[Source, int]:
    """The sources whose rows are stored."""
    backbones = [al.SIGLIP, LARGE, al.Backbone(hub.DINO_NAME), al.Backbone(hub.RESNET_NAME)]
    lengths: dict[Source, int] = {each: each.width * (1 + len(each.layers)) for each in backbones}
    lengths[OBJECTS] = len(OBJECTS.labels())
    lengths[al.low_level.LowLevel()] = sum(len(names) for _, names in al.low_level.DESCRIPTORS.values())
    lengths[PixelCovariates()] = len(FROM_PIXELS)
    return lengths


def pack(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Small whole numbers, and each column's step. Roots keep the many tiny probabilities from becoming 0."""
    roots = np.sign(rows) * np.sqrt(np.abs(rows))
    finest = np.abs(roots).max(axis=0).clip(1e-9) / np.iinfo(np.int16).max
    steps = np.maximum(roots.std(axis=0) / STEPS, finest)
    return np.round(roots / steps).astype(np.int16, order="F"), steps


def store_oasis() -> None:
    oasis = al.load_dataset("oasis")
    if not oasis.has_pictures:
        raise SystemExit("This needs the pictures of OASIS: affectlib data oasis")
    paths = [*oasis.paths, *al.sample_photos()]  # by the samples, the file can be checked on any machine
    lengths = row_lengths()
    arrays: dict = {"names": [Path(path).name for path in paths]}
    arrays["signatures"] = [source.signature for source in lengths]
    for number, (source, length) in enumerate(lengths.items()):
        rows = al.extract(paths, Block((source,), range(length))).to_numpy()
        arrays[f"counts {number}"], arrays[f"steps {number}"] = pack(rows)
    np.savez_compressed(OASIS_FILE, **arrays)

    table = pd.concat([oasis.ratings, oasis.raters], axis=1).rename(index=lambda path: Path(path).name)
    OASIS_RATINGS.write_text(CREDIT + table.to_csv(float_format="%.7g", lineterminator="\n"), "utf-8")


def store_trials() -> None:
    """From osf.io/bv43g, reshaped to a row per rating, with its raters numbered and nothing else about them."""
    trials = pd.read_csv(data_home() / "oasis_trials" / "valence_arousal.csv")
    trials = trials.rename(columns={"dimension": "scale"})[["rater", "picture", "scale", "rating"]]
    text = CREDIT + trials.to_csv(index=False, lineterminator="\n")
    BUILT_IN_TRIALS.write_bytes(lzma.compress(text.encode(), preset=9 | lzma.PRESET_EXTREME))


def store_phrases() -> None:
    """Directions that are already stored stay as they are, because saved models rest on them."""
    phrases = [phrase for name in BUILT_IN.names for phrase in BUILT_IN.phrases(name)]
    for backbone in (al.SIGLIP, LARGE):
        fresh = al.embed_phrases(phrases, backbone, "float32")
        stored = concepts.shipped_directions(backbone)
        directions = stored | dict(zip(BUILT_IN.prompts(phrases), fresh, strict=True))
        vectors = np.array(list(directions.values()), np.float16)
        np.savez_compressed(concepts.shipped_file(backbone), prompts=list(directions), vectors=vectors)


def main() -> None:
    jobs = {"oasis": store_oasis, "trials": store_trials, "phrases": store_phrases}
    parser = argparse.ArgumentParser(prog="python -m book.rebuild", description=__doc__)
    parser.add_argument("what", choices=jobs)
    jobs[parser.parse_args().what]()


if __name__ == "__main__":
    main()
