"""Grouping copies of one picture, so that no copy is tested against its twin.

This compares pixels, because a data set is grouped before any network has run. Where features are at hand,
`LearnedKernel.copies_among_landmarks` tells copies by those.
"""

import hashlib
import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..files import Cache
from .reading import PictureError, open_picture, picture_bytes

SIDE = 16
ALIKE = 0.9  # correlation between two signatures above which the pictures count as copies
BLOCK = 1024  # pictures compared with all others at a time


def _thumbnail(path: str) -> tuple[str, np.ndarray]:
    """The hash of a picture's file, and its grey levels: (SIDE, SIDE)."""
    content = picture_bytes(path)
    key = hashlib.sha256(content).hexdigest()
    cache = Cache(f"thumbnail {SIDE}, reader 3")
    grey = cache.get(key)
    if grey is None:
        picture = open_picture(io.BytesIO(content), 4 * SIDE)
        grey = np.asarray(picture.convert("F").resize((SIDE, SIDE), Image.Resampling.BILINEAR))
        cache.put(key, grey)
    return key, grey.reshape(SIDE, SIDE)


def _signature(path: str) -> np.ndarray:
    """A unit vector of a thumbnail's fine structure, which survives resizing and compression."""
    try:
        key, grey = _thumbnail(path)
    except PictureError:  # like nothing else
        return np.zeros((SIDE - 1) ** 2, np.float32)
    # Differences along both axes remove horizons and vignettes, which unrelated pictures share.
    detail = np.diff(np.diff(grey, axis=0), axis=1).ravel()
    detail = np.sign(detail) * np.sqrt(np.abs(detail))
    if np.linalg.norm(detail) < 1:  # a blank picture is a copy only of the same file
        detail = np.random.default_rng(int(key, 16)).standard_normal(detail.size, np.float32)
    return detail / np.linalg.norm(detail)


def group_pictures(paths: pd.Index, themes: Sequence[str] | pd.Series | None = None) -> pd.Series:
    """A group number per picture. Near-identical pictures share one, and so do pictures of one theme.

    A picture whose theme is missing shares it with no other.
    """
    with ThreadPoolExecutor() as pool:
        signatures = np.array(list(pool.map(_signature, paths)))
    pairs = []
    for start in range(0, len(paths), BLOCK):
        alike = signatures[start : start + BLOCK] @ signatures.T > ALIKE
        pairs.append(np.argwhere(alike) + (start, 0))
    if themes is not None:
        positions = pd.Series(np.arange(len(paths)))
        first_of_theme = positions.groupby(np.asarray(themes, object)).transform("first")
        pairs.append(np.column_stack([positions, first_of_theme.fillna(positions).astype(int)]))
    links = np.concatenate(pairs)
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(len(paths), len(paths)))
    _, groups = connected_components(graph, directed=False)
    return pd.Series(groups, index=paths, name="group")
