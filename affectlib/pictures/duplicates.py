"""Grouping copies of one picture, so that no copy is tested against its twin."""

import hashlib
import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..cache import Cache
from .reading import PictureError, open_picture

SIDE = 16
ALIKE = 0.9  # correlation between two signatures above which the pictures count as copies


def _signature(path: str) -> np.ndarray:
    """A unit vector of a thumbnail's fine structure, which survives resizing and compression."""
    content, cache = Path(path).read_bytes(), Cache(f"thumbnail {SIDE}")
    key = hashlib.sha256(content).hexdigest()
    if (grey := cache.get(key)) is None:
        try:
            picture = open_picture(io.BytesIO(content), 4 * SIDE)
        except PictureError:
            return np.zeros((SIDE - 1) ** 2, np.float32)
        grey = np.asarray(picture.convert("F").resize((SIDE, SIDE), Image.Resampling.BILINEAR))
        cache.put(key, grey)
    # Differences along both axes remove horizons and vignettes, which unrelated pictures share.
    detail = np.diff(np.diff(grey.reshape(SIDE, SIDE), axis=0), axis=1).ravel()
    detail = np.sign(detail) * np.sqrt(np.abs(detail))
    if np.linalg.norm(detail) < 1:  # a blank picture is a copy only of the same file
        detail = np.random.default_rng(int(key, 16)).standard_normal(detail.size, np.float32)
    return detail / np.linalg.norm(detail)


def group_pictures(paths: pd.Index, themes: Sequence[str] | pd.Series | None = None) -> pd.Series:
    """A group number per picture. Near-identical pictures share one, and so do pictures of one theme."""
    with ThreadPoolExecutor() as pool:
        signatures = np.array(list(pool.map(_signature, paths)))
    pairs = [
        np.argwhere(signatures[start : start + 1024] @ signatures.T > ALIKE) + (start, 0)
        for start in range(0, len(paths), 1024)
    ]
    if themes is not None:
        _, first, theme = np.unique(themes, return_index=True, return_inverse=True)
        pairs.append(np.column_stack([np.arange(len(paths)), first[theme]]))
    links = np.concatenate(pairs)
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(len(paths),) * 2)
    return pd.Series(connected_components(graph, directed=False)[1], index=paths, name="group")
