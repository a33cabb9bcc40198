"""The features of OASIS, which is built in without its pictures.

``python -m affectlib.features.stored`` rebuilds them, and the built-in ratings, from a whole copy of the set.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from ..datasets.dataset import Dataset
from .source import Source

FILE = Path(__file__).with_name("oasis_features.npz")
STEPS = 40  # per standard deviation of a column's square roots: far finer than the network's own rounding


def _pack(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Small whole numbers, and each column's step. Roots keep the many tiny probabilities from becoming 0."""
    roots = np.sign(rows) * np.sqrt(np.abs(rows))
    finest = np.abs(roots).max(axis=0).clip(1e-9) / np.iinfo(np.int16).max
    steps = np.maximum(roots.std(axis=0) / STEPS, finest)
    return np.round(roots / steps).astype(np.int16, order="F"), steps


def rows_by_name(source: Source, names: pd.Index) -> np.ndarray | None:
    """The stored rows of the pictures with these file names, or None if any is not stored for `source`."""
    with np.load(FILE) as file:
        signatures = file["signatures"].tolist()
        positions = pd.Index(file["names"]).get_indexer(names)
        if source.signature not in signatures or (positions < 0).any():
            return None
        number = signatures.index(source.signature)
        roots = file[f"counts {number}"][positions] * file[f"steps {number}"]
    if roots.shape[1] != source.row_length:
        return None
    return np.ascontiguousarray(roots * np.abs(roots), np.float32)


def are_names_only(paths: pd.Index) -> bool:
    """Whether `paths` are those of the built-in set, which name no files."""
    if paths.empty or Path(str(paths[0])).exists():
        return False
    with np.load(FILE) as file:
        return bool(paths.isin(file["names"]).all())


def stored_rows(data: Dataset, source: Source) -> np.ndarray:
    """What `raw_rows` would give for ``data.paths``: float32, (pictures, ``source.row_length``)."""
    names = data.paths.map(lambda path: Path(path).name)
    rows = rows_by_name(source, names) if data.name == "oasis" else None
    if rows is None:
        raise FileNotFoundError(
            f"These features need the pictures of {data.name}, and only its ratings are on this machine. "
            "`affectlib data` downloads the research sets."
        )
    return rows


def main() -> None:
    from ..datasets import built_in
    from ..datasets.catalog import load_dataset
    from ..networks.backbone import LARGE, SIGLIP, Backbone
    from ..pictures.samples import sample_photos
    from .blocks import OBJECTS
    from .extract import raw_rows
    from .low_level import LowLevel

    oasis = load_dataset("oasis")
    paths = [*oasis.paths, *sample_photos()]  # by the samples, the file can be checked on any machine
    sources = [
        SIGLIP,
        OBJECTS,
        LowLevel(),
        LARGE,
        Backbone("facebook/dinov2-small"),
        Backbone("resnet50.a1_in1k"),
    ]
    arrays: dict = {"names": [Path(path).name for path in paths]}
    arrays["signatures"] = [source.signature for source in sources]
    for number, source in enumerate(sources):
        arrays[f"counts {number}"], arrays[f"steps {number}"] = _pack(raw_rows(paths, source))
    np.savez_compressed(FILE, **arrays)
    built_in.write(oasis)


if __name__ == "__main__":
    main()
