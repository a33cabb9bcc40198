"""Phrases of your own: their directions, concepts from captions, pictures that fit one, and where it is."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from ..networks.backbone import SIGLIP, Backbone
from ..networks.source import MIN_SIDE
from ..pictures.reading import InMemory, open_picture
from ..tables import column
from .concepts import directions_of
from .extract import Pictures, extract, gather
from .vocabulary import BUILT_IN, distinct_phrases

MEANINGFUL = {"fire", "alone", "empty", "cry", "mill", "bill"}  # though scikit-learn lists them as filler
BREAK = ";"  # between tags, so that no phrase spans two

GRID = 9  # cells along a side of a concept map
WINDOW = 3  # cells along a side of what the network reads at once
CELL = 75  # pixels


def embed_phrases(phrases: Sequence[str], backbone: Backbone = SIGLIP, precision: str = "auto") -> np.ndarray:
    """Unit vectors, (phrases, the backbone's width). The text network runs only for phrases that it has never seen.

    `precision` is as for `extract`.

    Examples
    --------
    >>> import affectlib as al
    >>> al.embed_phrases(["a puppy", "a gun"]).shape
    (2, 768)
    """
    return directions_of([phrases] if isinstance(phrases, str) else phrases, backbone, BUILT_IN, precision)


def _counter(**options: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(preprocessor=str.casefold, token_pattern=rf"\w+|{BREAK}", binary=True, **options)


def _as_text(caption: object) -> str:
    return BREAK.join(caption) if isinstance(caption, list | tuple | set) else str(caption)


def _common_words(texts: pd.Series, min_count: int) -> list[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    filler = (ENGLISH_STOP_WORDS - MEANINGFUL) | {BREAK}
    try:
        counter = _counter(stop_words=list(filler), min_df=int(min_count)).fit(texts)
    except ValueError as error:
        raise ValueError(f"No word is in {min_count} captions. Lower min_count, or pass phrases.") from error
    return counter.get_feature_names_out().tolist()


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
    texts = pd.Series(captions, dtype=object).fillna("").map(_as_text)
    phrases = distinct_phrases(_common_words(texts, min_count) if phrases is None else phrases)
    terms = [" ".join(re.findall(r"\w+", phrase.casefold())) for phrase in phrases]
    most_words = 1 + max(term.count(" ") for term in terms)
    counter = _counter(vocabulary=set(terms), ngram_range=(1, most_words), dtype=float)
    marks = counter.transform(texts)
    positions = [counter.vocabulary_[term] for term in terms]
    columns = [column("captions", phrase) for phrase in phrases]
    return pd.DataFrame(marks[:, positions].toarray(), texts.index, columns, copy=False)


def find_feeling(pictures: Pictures, feeling: str, top: int = 10, device: str = "auto") -> pd.Series:
    """The `top` pictures that best fit a phrase, with their cosine similarity to it, the best first.

    Examples
    --------
    >>> import pathlib, affectlib as al
    >>> pathlib.Path(al.find_feeling(al.sample_photos(), "a cozy morning break").index[0]).stem
    'coffee'
    """
    [direction] = embed_phrases(distinct_phrases([feeling]))
    similarity = extract(pictures, "embedding", device) @ direction
    return similarity.nlargest(top).rename(feeling)


def _open_one(picture: Pictures) -> Image.Image:
    found = gather(picture)
    if len(found) != 1:
        raise ValueError(f"A concept map is for one picture, not {len(found)}.")
    [only] = found
    return only.image() if isinstance(only, InMemory) else open_picture(only, WINDOW * MIN_SIDE)


def concept_maps(picture: Pictures, phrases: Sequence[str], device: str = "auto") -> dict[str, np.ndarray]:
    """Where each phrase is present, as a 9 x 9 map over the picture.

    The network reads 49 overlapping windows, each a third of the picture's width and height. A cell holds the
    mean presence in the windows that cover it.

    Examples
    --------
    >>> import affectlib as al
    >>> al.concept_maps(al.sample_photos()["astronaut"], ["a smiling face"])["a smiling face"].shape
    (9, 9)
    """
    phrases = distinct_phrases(phrases)
    image = _open_one(picture).resize((GRID * CELL, GRID * CELL), Image.Resampling.BILINEAR)
    corners = list(np.ndindex(GRID - WINDOW + 1, GRID - WINDOW + 1))
    windows = [image.crop((CELL * x, CELL * y, CELL * (x + WINDOW), CELL * (y + WINDOW))) for y, x in corners]
    untrimmed = Backbone(SIGLIP.name, trim=False)  # a window's plain part is no border
    presence = extract(windows, [phrases], device, backbone=untrimmed).to_numpy()

    totals = np.zeros((len(phrases), GRID, GRID))
    counts = np.zeros((GRID, GRID))
    for (y, x), values in zip(corners, presence, strict=True):
        totals[:, y : y + WINDOW, x : x + WINDOW] += values[:, None, None]
        counts[y : y + WINDOW, x : x + WINDOW] += 1
    return dict(zip(phrases, totals / counts, strict=True))
