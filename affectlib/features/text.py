"""Phrases as directions in SigLIP 2's embedding space.

``python -m affectlib.features.text`` rebuilds the stored embeddings after a built-in vocabulary has changed.
"""

import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..cache import Cache
from ..emotions import EMOTIONS
from .hub import SIGLIP, fetch

FOLDER = Path(__file__).parent / "vocabularies"
AFFECT = ("actions", "expressions", "atmosphere", "threats", "pleasures", "subjects")
BUILT_IN = ("places", "feelings", "non_photos", *AFFECT)
PROMPT = "this is a photo of {}."


def entries(name: str) -> list[list[str]]:
    """The lines of a built-in vocabulary: the phrase, then whatever is noted about it."""
    if name == "affect":
        return [entry for part in AFFECT for entry in entries(part)]
    if name not in BUILT_IN:
        raise ValueError(f"Unknown vocabulary {name!r}. Choose from: affect, {', '.join(BUILT_IN)}.")
    lines = (FOLDER / f"{name}.txt").read_text("utf-8").splitlines()
    return [line.split(" | ") for line in lines if line[0] != "#"]


def vocabulary(name: str) -> list[str]:
    """The phrases of a built-in vocabulary; ``"affect"`` joins the six that were written for affect.

    Examples
    --------
    >>> import affectlib as al
    >>> al.vocabulary("threats")[:2]
    ['a gun', 'a knife']
    """
    return [entry[0] for entry in entries(name)]


def norms() -> pd.DataFrame:
    """For each phrase of the affect vocabulary, model-written guesses of valence, arousal and emotions.

    Examples
    --------
    >>> import affectlib as al
    >>> al.norms().loc["a puppy", ["valence", "amusement"]].tolist()
    [6.4, 0.5]
    """
    rows = {}
    for phrase, valence, arousal, emotions in entries("affect"):
        shares = np.isin(EMOTIONS, emotions.split())
        rows[phrase] = [float(valence), float(arousal), *(shares / shares.sum())]
    return pd.DataFrame.from_dict(rows, "index", columns=["valence", "arousal", *EMOTIONS])


def _prompts(phrases: Sequence[str]) -> list[str]:
    return [PROMPT.format(phrase.strip().lower()) for phrase in phrases]


@functools.cache
def _stored() -> dict[str, np.ndarray]:
    with np.load(FOLDER / "embeddings.npz") as file:
        return dict(zip(file["prompts"].tolist(), file["vectors"], strict=True))


@functools.cache
def _encoder() -> tuple[Any, Any]:
    import torch
    from safetensors import safe_open
    from tokenizers import Tokenizer
    from transformers import SiglipTextConfig, SiglipTextModel

    tokenizer = Tokenizer.from_file(fetch(SIGLIP, "tokenizer.json"))
    tokenizer.enable_truncation(64)
    tokenizer.enable_padding(length=64)
    with torch.device("meta"):
        model = SiglipTextModel(SiglipTextConfig(vocab_size=256000, bos_token_id=None, eos_token_id=None))
    with safe_open(fetch(SIGLIP), "pt") as file:
        state = {key: file.get_tensor("text_model." + key) for key in model.state_dict()}
    model.load_state_dict(state, assign=True)
    return tokenizer, model.eval()


def _encode(prompts: Sequence[str]) -> np.ndarray:
    import torch

    tokenizer, model = _encoder()
    tokens = torch.tensor([encoding.ids for encoding in tokenizer.encode_batch(list(prompts))])
    with torch.inference_mode():
        pooled = [
            model(batch, position_ids=torch.arange(64)[None]).pooler_output for batch in tokens.split(32)
        ]
    return torch.nn.functional.normalize(torch.cat(pooled)).numpy()


def embed_phrases(phrases: Sequence[str]) -> np.ndarray:
    """Unit vectors, (phrases, 768). The text encoder runs only for phrases that it has never seen.

    Examples
    --------
    >>> import affectlib as al
    >>> al.embed_phrases(["a puppy", "a gun"]).shape
    (2, 768)
    """
    prompts, cache = _prompts(phrases), Cache(f"{SIGLIP} text")
    keys = {prompt: hashlib.sha256(prompt.encode()).hexdigest() for prompt in prompts}
    found: dict[str, Any] = {p: _stored()[p] if p in _stored() else cache.get(k) for p, k in keys.items()}
    if new := [prompt for prompt, vector in found.items() if vector is None]:
        for prompt, vector in zip(new, _encode(new), strict=True):
            cache.put(keys[prompt], vector)
            found[prompt] = vector
    return np.array([found[prompt] for prompt in prompts], np.float32)


if __name__ == "__main__":
    texts = _prompts([phrase for name in BUILT_IN for phrase in vocabulary(name)])
    np.savez_compressed(FOLDER / "embeddings.npz", prompts=texts, vectors=_encode(texts).astype(np.float16))
