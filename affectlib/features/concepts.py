"""From an embedding to named concepts: one matrix product, and a way to read it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from ..networks.backbone import Backbone
from ..tables import EMOTIONS
from .phrases import embed_prompts
from .vocabulary import Vocabulary

PRIOR = ["valence", "arousal", *EMOTIONS, *(f"words for {emotion}" for emotion in EMOTIONS)]


def _similarity(embeddings: np.ndarray, directions: np.ndarray) -> np.ndarray:
    # Not a BLAS call: its threads would fight the network's, and its sums would depend on the batch.
    return np.einsum("pd,cd->pc", embeddings, directions)


def directions_of(
    phrases: Sequence[str], backbone: Backbone, vocabulary: Vocabulary, precision: str = "float32"
) -> np.ndarray:
    """In float32 by default: the built-in phrases, on which all others are measured, are alike on every machine."""
    return embed_prompts(vocabulary.prompts(phrases), backbone, precision)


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
    """A guess from text alone: the norms of the phrases that fit, averaged; and the fit of each emotion's names."""

    def __init__(self, backbone: Backbone, vocabulary: Vocabulary) -> None:
        self.directions = directions_of(vocabulary.phrases("affect"), backbone, vocabulary)
        self.norms = vocabulary.norms().to_numpy()
        self.scale = vocabulary.prior_scale
        feelings = directions_of(vocabulary.phrases("feelings"), backbone, vocabulary)
        named = np.array([emotion for _, emotion in vocabulary.entries("feelings")])
        words = np.array([feelings[named == emotion].mean(0) for emotion in EMOTIONS])
        self.words = words - words.mean(0)

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        weights = softmax(self.scale * _similarity(embeddings, self.directions), axis=1)
        guesses = _similarity(weights, self.norms.T)
        return np.hstack([guesses, _similarity(embeddings, self.words)])
