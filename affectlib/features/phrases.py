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
    """Phrases' directions among the pictures' embeddings. The text network runs only for those it has never seen.

    Parameters
    ----------
    phrases : list of str
    backbone : Backbone
        One that reads text.
    precision : str
        As for `extract`.

    Returns
    -------
    array (phrases, the backbone's width)
        Unit vectors.

    Examples
    --------
    >>> import affectlib as al
    >>> directions = al.embed_phrases(["a puppy", "a gun"])
    >>> similarity = al.extract(al.load_dataset("oasis_built_in"), "embedding") @ directions.T
    >>> [name.split()[0] for name in similarity.idxmax()]  # the theme of each phrase's best picture
    ['Dog', 'Gun']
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
    """A block of features from what people wrote about the pictures.

    Parameters
    ----------
    captions : Series or list
        A caption, or a list of tags, per picture.
    phrases : list of str, optional
        What to look for, as whole words in any letter case.
    min_count : int
        Without `phrases`, every word that this many pictures have is taken, apart from English filler words.

    Returns
    -------
    DataFrame
        With the index of `captions`, and a column of 0s and 1s per phrase, ``captions__<phrase>``.

    Examples
    --------
    >>> import affectlib as al
    >>> al.from_captions(["A dog on the beach", "A wet dog", "The beach at night"])
       captions__beach  captions__dog
    0              1.0            1.0
    1              0.0            1.0
    2              1.0            0.0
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
    """The pictures that best fit a phrase.

    Parameters
    ----------
    pictures : Dataset, paths, folders, PIL images or arrays
    feeling : str
        Any phrase.
    top : int
        How many pictures.
    device : str
        As for `extract`.

    Returns
    -------
    Series
        Their cosine similarity to the phrase, indexed by path, the best first.

    Examples
    --------
    >>> import affectlib as al
    >>> best = al.find_feeling("photos", "a cozy morning break")
    >>> best.index[0]
    'photos/coffee.png'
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
    """Where in a picture each phrase is present.

    The network reads 49 overlapping windows, each a third of the picture's width and height.

    Parameters
    ----------
    picture : path, PIL image or array
    phrases : list of str
    device : str
        As for `extract`.

    Returns
    -------
    dict
        From each phrase to a 9 x 9 array over the picture. A cell holds the mean presence in the windows that cover
        it.

    Examples
    --------
    >>> import affectlib as al
    >>> maps = al.concept_maps("photos/astronaut.png", ["a smiling face"])
    >>> heat = maps["a smiling face"]
    >>> bool(heat[:3].mean() > heat[-3:].mean())  # the face is in the top third
    True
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
