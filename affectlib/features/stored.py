"""Rows of a source that come with a data set, for a set whose pictures are not on this machine."""

import numpy as np

from ..datasets.dataset import Dataset
from .source import Source


def stored_rows(data: Dataset, source: Source) -> np.ndarray:
    """What `raw_rows` would give for ``data.paths``: float32, (pictures, ``source.row_length``)."""
    raise FileNotFoundError(
        f"These features need the pictures of {data.name}, and only its ratings are on this machine."
    )
