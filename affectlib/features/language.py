"""Words and pictures: concepts from captions, pictures that fit a feeling, and where a concept is."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from PIL import Image

from ..files import PathLike
from ..pictures.reading import open_picture
from .blocks import WIDTH
from .concepts import distinct_phrases, presence
from .extract import extract
from .loading import MIN_SIDE
from .sources import Siglip
from .text import embed_phrases


def from_captions(
    captions: pd.Series | Sequence[str], phrases: Sequence[str] | None = None, min_count: int = 2
) -> pd.DataFrame:
    """A block of 0s and 1s, ``captions__<phrase>``, from a caption or a list of tags per picture.

    It marks which of `phrases` occur, as whole words in any letter case. Without `phrases`, it takes every word
    that `min_count` pictures have, apart from English filler words.

    Examples
    --------
    >>> import affectlib as al
    >>> al.from_captions(["A dog on the beach", ["dog", "rain"]]).to_dict("list")
    {'captions__dog': [1.0, 1.0]}
    """
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    given = pd.Series(captions, dtype=object).fillna("")
    texts = given.map(lambda c: " ; ".join(c) if isinstance(c, list | tuple | set) else str(c))
    tokens = texts.str.casefold().str.findall(r"\w+|;")
    if phrases is None:
        counts = tokens.map(set).explode().value_counts()
        filler = ENGLISH_STOP_WORDS - {"fire", "alone", "empty", "cry", "mill", "bill"} | {";"}
        phrases = sorted(set(counts.index[counts >= min_count]) - filler)
    spaced = " " + tokens.str.join(" ") + " "
    words = {phrase: " ".join(re.findall(r"\w+", phrase.casefold())) for phrase in distinct_phrases(phrases)}
    return pd.DataFrame(
        {f"captions__{p}": spaced.str.contains(f" {w} ", regex=False) for p, w in words.items()}, dtype=float
    )


def find_feeling(
    pictures: PathLike | Iterable[PathLike], feeling: str, top: int = 10, device: str = "auto"
) -> pd.Series:
    """The `top` pictures that best fit a phrase, with their cosine similarity to it, the best first.

    Examples
    --------
    >>> import pathlib, affectlib as al
    >>> pathlib.Path(al.find_feeling(al.sample_photos(), "a cozy morning break").index[0]).stem
    'coffee'
    """
    direction = embed_phrases(distinct_phrases([feeling]))[0]
    return (extract(pictures, "embedding", device) @ direction).nlargest(top).rename(feeling)


def concept_maps(picture: PathLike, phrases: Sequence[str], device: str = "auto") -> dict[str, np.ndarray]:
    """Where each phrase is present, as a 9 x 9 map over the picture.

    The network reads 49 overlapping windows, each a third of the picture's width and height. A cell holds the
    mean presence in the windows that cover it.

    Examples
    --------
    >>> import affectlib as al
    >>> al.concept_maps(al.sample_photos()["astronaut"], ["a smiling face"])["a smiling face"].shape
    (9, 9)
    """
    phrases, image = distinct_phrases(phrases), open_picture(picture, 3 * MIN_SIDE)
    image, step = image.resize((9 * 75, 9 * 75), Image.Resampling.BILINEAR), Siglip().plan(device, "auto")
    corners = list(np.ndindex(7, 7))
    windows = np.stack(
        [step.prepare(image.crop((75 * x, 75 * y, 75 * x + 225, 75 * y + 225))) for y, x in corners]
    )
    embeddings = np.concatenate([step.run(part)[:, :WIDTH] for part in np.split(windows, 7)])
    totals, counts = np.zeros((9, 9, len(phrases))), np.zeros((9, 9, 1))
    for (y, x), values in zip(corners, presence(embeddings, embed_phrases(phrases)), strict=True):
        totals[y : y + 3, x : x + 3] += values
        counts[y : y + 3, x : x + 3] += 1
    return dict(zip(phrases, np.moveaxis(totals / counts, -1, 0), strict=True))
