"""From an embedding to named concepts: phrases as directions in its space, and three ways to read their fit."""

import functools
import hashlib
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.special import softmax

from ..files import Cache
from ..networks.backbone import Backbone
from ..networks.hub import ModelUnavailable
from ..networks.source import check_precision
from ..tables import EMOTIONS
from .vocabulary import FOLDER, Vocabulary

TEXT_VERSION = 2  # part of the cache's key: raise it when a change to a text network changes any value
BATCH_SIZE = 256
PRIOR = ["valence", "arousal", *EMOTIONS, *(f"words for {emotion}" for emotion in EMOTIONS)]


def shipped_file(backbone: Backbone) -> Path:
    """Where the package keeps the directions of the built-in phrases."""
    return FOLDER / f"embeddings-{backbone.revision[:12]}.npz"


@functools.cache
def shipped_directions(backbone: Backbone) -> dict[str, np.ndarray]:
    """By prompt."""
    if not shipped_file(backbone).exists():
        return {}
    with np.load(shipped_file(backbone)) as file:
        return dict(zip(file["prompts"].tolist(), file["vectors"], strict=True))


@functools.lru_cache(maxsize=1)
def _text_network(backbone: Backbone, precision: str) -> Callable[[list[str]], np.ndarray]:
    try:
        return backbone.load_text(precision)
    except ModelUnavailable as error:
        raise ModelUnavailable(f"A new phrase needs the network's text half. {error}") from error


def _key(prompt: str) -> str:
    return hashlib.sha256(prompt.encode()).hexdigest()


def directions_of(
    phrases: Sequence[str], backbone: Backbone, vocabulary: Vocabulary, precision: str = "float32"
) -> np.ndarray:
    """Unit vectors: shipped, else cached, else from the text network.

    In float32 by default: the built-in phrases, on which all others are measured, are alike on every machine.
    """
    check_precision(precision)
    if not backbone.reads_text:
        raise ValueError(
            f"{backbone.name} reads no text, so it gives no phrases, places or prior. "
            "Use its 'embedding', or an image-text model such as SigLIP or CLIP."
        )
    prompts = vocabulary.prompts(phrases)
    shipped = shipped_directions(backbone)
    cache = Cache(f"text {TEXT_VERSION}: {backbone.name} at {backbone.revision}, {precision}")
    vectors = {
        prompt: shipped[prompt] if prompt in shipped else cache.get(_key(prompt)) for prompt in prompts
    }
    new = [prompt for prompt, vector in vectors.items() if vector is None]
    for batch in itertools.batched(new, BATCH_SIZE, strict=False):
        network = _text_network(backbone, precision)
        for prompt, vector in zip(batch, network(list(batch)), strict=True):
            cache.put(_key(prompt), vector)
            vectors[prompt] = vector
    return np.array([vectors[prompt] for prompt in prompts], np.float32)


def _similarity(embeddings: np.ndarray, directions: np.ndarray) -> np.ndarray:
    # Not a BLAS call: its threads would fight the network's, and its sums would depend on the batch.
    return np.einsum("pd,cd->pc", embeddings, directions)


class Probabilities:
    """Which one of the phrases fits each picture; rows sum to 1."""

    def __init__(self, phrases: Sequence[str], backbone: Backbone, vocabulary: Vocabulary) -> None:
        self.directions = directions_of(phrases, backbone, vocabulary)
        self.logit_scale = backbone.logit_scale

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        return softmax(self.logit_scale * _similarity(embeddings, self.directions), axis=1)


class Presence:
    """How strongly each phrase is in each picture: 0 if absent, about 0.5 for a picture's best built-in phrase.

    The yardstick is the affect vocabulary, over which each row has length 1. A phrase's value therefore does
    not depend on the other phrases in its list.
    """

    def __init__(
        self, phrases: Sequence[str], backbone: Backbone, vocabulary: Vocabulary, precision: str = "float32"
    ) -> None:
        self.directions = directions_of(phrases, backbone, vocabulary, precision)
        self.yardstick = directions_of(vocabulary.phrases("affect"), backbone, vocabulary)
        self.is_yardstick = np.array_equal(self.directions, self.yardstick)
        self.present = vocabulary.present
        self.power = vocabulary.power

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        reference = _similarity(embeddings, self.yardstick)
        threshold = np.quantile(reference, self.present, axis=1, keepdims=True)
        length = np.linalg.norm((reference - threshold).clip(0) ** self.power, axis=1, keepdims=True)
        fits = reference if self.is_yardstick else _similarity(embeddings, self.directions)
        excess = (fits - threshold).clip(0)
        return excess**self.power / length


class Prior:
    """A guess from text alone: the guesses of the phrases that fit, averaged; and the fit of the emotions' names."""

    def __init__(self, backbone: Backbone, vocabulary: Vocabulary) -> None:
        self.directions = directions_of(vocabulary.phrases("affect"), backbone, vocabulary)
        self.guesses = vocabulary.guesses().to_numpy()
        self.sharpness = vocabulary.prior_scale
        feelings = directions_of(vocabulary.phrases("feelings"), backbone, vocabulary)
        named = np.array([emotion for _, emotion in vocabulary.entries("feelings")])
        words = np.array([feelings[named == emotion].mean(0) for emotion in EMOTIONS])
        self.words = words - words.mean(0)

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        weights = softmax(self.sharpness * _similarity(embeddings, self.directions), axis=1)
        guesses = _similarity(weights, self.guesses.T)
        return np.hstack([guesses, _similarity(embeddings, self.words)])
