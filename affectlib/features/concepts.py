"""From SigLIP 2's embedding to named concepts: one matrix product, and a way to read it."""

import functools
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from ..emotions import EMOTIONS
from .text import embed_phrases, entries, norms, vocabulary

LOGIT_SCALE = 112.67  # SigLIP 2's own, learned in its training
PRIOR_SCALE = 70  # softer, so that several phrases share a picture
PRESENT = 0.85  # a phrase is present if it fits better than this share of the affect vocabulary
PRIOR = ["valence", "arousal", *EMOTIONS, *(f"words for {emotion}" for emotion in EMOTIONS)]


@functools.cache
def _affect() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The affect vocabulary's directions, its norms, and one direction per emotion, less their mean."""
    phrases, emotions = np.array(entries("feelings")).T
    words = np.array([embed_phrases(phrases[emotions == emotion].tolist()).mean(0) for emotion in EMOTIONS])
    return embed_phrases(vocabulary("affect")), norms().to_numpy(), words - words.mean(0)


def _similarity(embeddings: np.ndarray, directions: np.ndarray) -> np.ndarray:
    # Not a BLAS call: its threads would fight the network's, and its sums would depend on the batch.
    return np.einsum("pd,cd->pc", embeddings, directions)


def probabilities(embeddings: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Which one of the phrases fits each picture; rows sum to 1."""
    return softmax(LOGIT_SCALE * _similarity(embeddings, directions), axis=1)


def presence(embeddings: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """How strongly each phrase is in each picture: 0 if absent, about 0.5 for a picture's best built-in phrase.

    The yardstick is the affect vocabulary, over which each row has length 1. A phrase's value therefore does
    not depend on the other phrases in its list.
    """
    reference = _similarity(embeddings, _affect()[0])
    threshold = np.quantile(reference, PRESENT, axis=1, keepdims=True)
    length = np.linalg.norm((reference - threshold).clip(0) ** 1.5, axis=1, keepdims=True)
    return (_similarity(embeddings, directions) - threshold).clip(0) ** 1.5 / length


def prior(embeddings: np.ndarray) -> np.ndarray:
    """A guess from text alone: the norms of the phrases that fit, averaged; and the fit of each emotion's names."""
    directions, values, words = _affect()
    weights = softmax(PRIOR_SCALE * _similarity(embeddings, directions), axis=1)
    return np.hstack([_similarity(weights, values.T), _similarity(embeddings, words)])


def distinct_phrases(phrases: Sequence[str]) -> list[str]:
    """The phrases, trimmed, without blanks and repeats."""
    if not all(isinstance(phrase, str) for phrase in phrases):
        raise ValueError("A vocabulary is a list of phrases.")
    if not (kept := list(dict.fromkeys(filter(None, map(str.strip, phrases))))):
        raise ValueError("A vocabulary needs at least one phrase.")
    return kept
