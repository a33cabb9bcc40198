"""Phrases as directions in a backbone's embedding space.

``python -m affectlib.features.text [BACKBONE]`` adds the built-in phrases that are new to the stored embeddings.
"""

import functools
import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..files import Cache
from ..networks.backbone import SIGLIP, Backbone
from ..networks.hub import ModelUnavailable
from .placement import INT8, check_precision
from .text_encoders import encoder_of
from .vocabulary import BUILT_IN, FOLDER

VERSION = 2  # part of the cache's key: raise it when text_encoders.py changes any value
BATCH_SIZE = 256


def _file(backbone: Backbone) -> Path:
    return FOLDER / f"embeddings-{backbone.revision[:12]}.npz"


@functools.cache
def _stored(backbone: Backbone) -> dict[str, np.ndarray]:
    """The embeddings that ship with the package, by prompt."""
    if not _file(backbone).exists():
        return {}
    with np.load(_file(backbone)) as file:
        return dict(zip(file["prompts"].tolist(), file["vectors"], strict=True))


def _key(prompt: str) -> str:
    return hashlib.sha256(prompt.encode()).hexdigest()


def embed_prompts(prompts: Sequence[str], backbone: Backbone, precision: str) -> np.ndarray:
    """Unit vectors: stored, else cached, else from the text encoder."""
    check_precision(precision)
    if not backbone.reads_text:
        raise ValueError(
            f"{backbone.name} reads no text, so it gives no phrases, places or prior. "
            "Use its 'embedding', or an image-text model such as SigLIP or CLIP."
        )
    is_exact = precision == "float32" or backbone.integers != INT8
    cache = Cache(
        f"text {VERSION}: {backbone.name} at {backbone.revision}, {'exact' if is_exact else 'fast'}"
    )
    stored = _stored(backbone)
    vectors = {prompt: stored[prompt] if prompt in stored else cache.get(_key(prompt)) for prompt in prompts}
    new = [prompt for prompt, vector in vectors.items() if vector is None]
    for start in range(0, len(new), BATCH_SIZE):
        batch = new[start : start + BATCH_SIZE]
        try:
            encode = encoder_of(backbone.name, backbone.revision, is_exact)
        except ModelUnavailable as error:
            raise ModelUnavailable(f"A new phrase needs the network's text half. {error}") from error
        for prompt, vector in zip(batch, encode(batch), strict=True):
            cache.put(_key(prompt), vector)
            vectors[prompt] = vector
    return np.array([vectors[prompt] for prompt in prompts], np.float32)


def embed_phrases(phrases: Sequence[str], backbone: Backbone = SIGLIP, precision: str = "auto") -> np.ndarray:
    """Unit vectors, (phrases, the backbone's width). The text encoder runs only for phrases that it has never seen.

    `precision` is as for `extract`.

    Examples
    --------
    >>> import affectlib as al
    >>> al.embed_phrases(["a puppy", "a gun"]).shape
    (2, 768)
    """
    prompts = BUILT_IN.prompts([phrases] if isinstance(phrases, str) else phrases)
    return embed_prompts(prompts, backbone, precision)


def store(backbone: Backbone) -> None:
    """Stored vectors stay as they are, because saved models rest on them."""
    phrases = [phrase for name in BUILT_IN.names for phrase in BUILT_IN.phrases(name)]
    prompts = list(dict.fromkeys([*_stored(backbone), *BUILT_IN.prompts(phrases)]))
    vectors = embed_prompts(prompts, backbone, "float32")
    np.savez_compressed(_file(backbone), prompts=prompts, vectors=vectors.astype(np.float16))


if __name__ == "__main__":
    store(Backbone(sys.argv[1]) if sys.argv[1:] else SIGLIP)
