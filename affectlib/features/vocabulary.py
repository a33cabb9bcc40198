"""The built-in phrases, the guesses beside them, and the constants with which they are read."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..tables import EMOTIONS

FOLDER = Path(__file__).parent / "vocabularies"
AFFECT = ("actions", "expressions", "atmosphere", "threats", "pleasures", "subjects")
# These judge a person by their looks. They count in a prediction, but reasons and plots withhold their names.
LOOKS = frozenset(
    {"an attractive woman", "an attractive man", "a seductive look", "a silly face", "a graceful pose"}
    | {"an old person", "a homeless person", "a sick person"}
)

VERSION = 1  # of the formulas in concepts.py. Raise it when one changes; saved models are then refused.

Entry = tuple[str, ...]  # a phrase, then whatever is noted about it


@dataclass(frozen=True, repr=False)
class Vocabulary:
    """All that turns an embedding into concepts, apart from the backbone. A saved model holds its own, whole."""

    lists: tuple[tuple[str, tuple[Entry, ...]], ...]
    prompt: str = "this is a photo of {}."
    present: float = 0.85  # a phrase is present if it fits better than this share of the affect phrases
    power: float = 1.5  # on the excess, so that the few best phrases stand out
    prior_scale: float = 70.0  # softer than the logit scale, so that several phrases share a picture
    version: int = VERSION

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self.lists)} lists>"

    @property
    def names(self) -> list[str]:
        return ["affect", *dict(self.lists)]

    def entries(self, name: str) -> list[Entry]:
        if name == "affect":
            return [entry for part in AFFECT for entry in self.entries(part)]
        if name not in self.names:
            raise ValueError(f"Unknown vocabulary {name!r}. Choose from: {', '.join(self.names)}.")
        return list(dict(self.lists)[name])

    def phrases(self, name: str) -> list[str]:
        return [entry[0] for entry in self.entries(name)]

    def prompts(self, phrases: Iterable[str]) -> list[str]:
        return [self.prompt.replace("{}", phrase.strip().lower()) for phrase in phrases]

    def guesses(self) -> pd.DataFrame:
        rows = {}
        for phrase, valence, arousal, emotions in self.entries("affect"):
            evoked = np.isin(EMOTIONS, emotions.split())
            rows[phrase] = [float(valence), float(arousal), *(evoked / evoked.sum())]
        return pd.DataFrame.from_dict(rows, "index", columns=["valence", "arousal", *EMOTIONS])


def _read(path: Path) -> tuple[Entry, ...]:
    lines = path.read_text("utf-8").splitlines()
    return tuple(tuple(line.split(" | ")) for line in lines if line.strip() and not line.startswith("#"))


BUILT_IN = Vocabulary(tuple((path.stem, _read(path)) for path in sorted(FOLDER.glob("*.txt"))))


def vocabulary(name: str) -> list[str]:
    """The phrases of a built-in vocabulary.

    Parameters
    ----------
    name : str
        ``actions``, ``expressions``, ``atmosphere``, ``threats``, ``pleasures`` or ``subjects``; ``affect``, which
        joins those six; or ``feelings``, ``places``, ``media`` or ``non_photos``.

    Returns
    -------
    list of str

    Examples
    --------
    >>> import affectlib as al
    >>> al.vocabulary("threats")[:2]
    ['a gun', 'a knife']
    """
    return BUILT_IN.phrases(name)


def norms() -> pd.DataFrame:
    """Model-written guesses of what each phrase of the affect vocabulary evokes.

    Returns
    -------
    DataFrame
        Indexed by phrase: ``valence`` and ``arousal`` from 1 to 7, and the eight emotions' shares.

    Examples
    --------
    >>> import affectlib as al
    >>> al.norms().loc["a puppy", ["valence", "amusement"]].tolist()
    [6.4, 0.5]
    """
    return BUILT_IN.guesses()


def distinct_phrases(phrases: Iterable[str]) -> list[str]:
    """The phrases, trimmed, without blanks and repeats. A lone string is one phrase."""
    given = [phrases] if isinstance(phrases, str) else list(phrases)
    if not all(isinstance(phrase, str) for phrase in given):
        raise ValueError("A vocabulary is a list of phrases.")
    trimmed = [phrase.strip() for phrase in given if phrase.strip()]
    if not trimmed:
        raise ValueError("A vocabulary needs at least one phrase.")
    return list(dict.fromkeys(trimmed))
