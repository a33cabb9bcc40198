"""Phrases as directions in a backbone's embedding space.

``python -m affectlib.features.text [BACKBONE]`` adds the built-in phrases that are new to the stored embeddings.
"""

import functools
import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..cache import Cache
from . import pretrained
from .backbone import SIGLIP, Backbone
from .vocabulary import BUILT_IN, FOLDER

VERSION = 1  # part of the cache's key: raise it when `_encode` changes any value
BATCH_SIZE = 32


def _file(backbone: Backbone) -> Path:
    return FOLDER / f"embeddings-{backbone.revision[:12]}.npz"


@functools.cache
def _stored(backbone: Backbone) -> dict[str, np.ndarray]:
    """The embeddings that ship with the package, by prompt."""
    if not _file(backbone).exists():
        return {}
    with np.load(_file(backbone)) as file:
        return dict(zip(file["prompts"].tolist(), file["vectors"], strict=True))


@functools.lru_cache(maxsize=1)
def _encoder(name: str, revision: str) -> tuple[Any, Any]:
    model, _ = pretrained.model(name, revision)
    if not hasattr(model, "get_text_features"):
        raise ValueError(f"{name} does not embed text beside pictures, so it cannot score phrases.")
    return pretrained.tokenizer(name, revision), model


def _encode(prompts: Sequence[str], backbone: Backbone) -> np.ndarray:
    import torch

    tokenizer, model = _encoder(backbone.name, backbone.revision)
    length = model.config.text_config.max_position_embeddings  # SigLIP reads the last position, even padding
    tokens = tokenizer(
        list(prompts), padding="max_length", truncation=True, max_length=length, return_tensors="pt"
    )
    with torch.inference_mode():
        pooled = model.get_text_features(**tokens).pooler_output
    return torch.nn.functional.normalize(pooled).numpy()


def _key(prompt: str) -> str:
    return hashlib.sha256(prompt.encode()).hexdigest()


def embed_prompts(prompts: Sequence[str], backbone: Backbone) -> np.ndarray:
    """Unit vectors: stored, else cached, else from the text encoder."""
    if not backbone.reads_text:
        raise ValueError(
            f"{backbone.name} reads no text, so it gives no phrases, places or prior. "
            "Use its 'embedding', or an image-text model such as SigLIP or CLIP."
        )
    cache = Cache(f"text {VERSION}: {backbone.name} at {backbone.revision}")
    stored = _stored(backbone)
    vectors = {prompt: stored[prompt] if prompt in stored else cache.get(_key(prompt)) for prompt in prompts}
    new = [prompt for prompt, vector in vectors.items() if vector is None]
    for start in range(0, len(new), BATCH_SIZE):
        batch = new[start : start + BATCH_SIZE]
        for prompt, vector in zip(batch, _encode(batch, backbone), strict=True):
            cache.put(_key(prompt), vector)
            vectors[prompt] = vector
    return np.array([vectors[prompt] for prompt in prompts], np.float32)


def embed_phrases(phrases: Sequence[str], backbone: Backbone = SIGLIP) -> np.ndarray:
    """Unit vectors, (phrases, the backbone's width). The text encoder runs only for phrases that it has never seen.

    Examples
    --------
    >>> import affectlib as al
    >>> al.embed_phrases(["a puppy", "a gun"]).shape
    (2, 768)
    """
    return embed_prompts(BUILT_IN.prompts([phrases] if isinstance(phrases, str) else phrases), backbone)


def store(backbone: Backbone) -> None:
    """Stored vectors stay as they are, because saved models rest on them."""
    phrases = [phrase for name in BUILT_IN.names for phrase in BUILT_IN.phrases(name)]
    prompts = list(dict.fromkeys([*_stored(backbone), *BUILT_IN.prompts(phrases)]))
    vectors = embed_prompts(prompts, backbone)
    np.savez_compressed(_file(backbone), prompts=prompts, vectors=vectors.astype(np.float16))


if __name__ == "__main__":
    store(Backbone(sys.argv[1]) if sys.argv[1:] else SIGLIP)
