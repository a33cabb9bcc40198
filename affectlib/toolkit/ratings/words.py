"""What a header or a cell says on its own, and how counts and lists are put into words."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import filterfalse, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...tables import EMOTIONS


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


MISSING = _set("na n/a #n/a <na> nan nat null #null! none undefined [] . - – —") | {""}
_NUMBER = re.compile(r"'?([-+]? ?(?:\d{1,3}(?:\s\d{3})+|\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?) ?(%?)'?")

_SYNONYMS = {
    "amused": "amusement",
    "content": "contentment",
    "excited": "excitement",
    "angry": "anger",
    "disgusted": "disgust",
    "afraid": "fear",
    "sad": "sadness",
    "happy": "happiness",
    "surprised": "surprise",
}
_EMOTIONS = {*EMOTIONS, *_SYNONYMS.values(), *_set("joy neutral contempt love trust anticipation")}
_SHORT = {
    "val": "valence",
    "pleasantness": "valence",
    "pleasure": "valence",
    "aro": "arousal",
    "dom": "dominance",
}
SCALES = ("valence", "arousal", "dominance", "beauty", "liking")
MEANS = _set("mean means mn m avg average")
_STATISTICS = {"sd": _set("sd std stdev stddev deviation"), "n": _set("n count number raters")}
_ANSWERS = MEANS | _set(
    "rating ratings score value response responses resp answer slider key keys button pressed"
)
_FILLERS = _ANSWERS | _set("of to scale standard dev sam input spreadsheet")
SHARES = _set("prob probability p votes vote n count share percent pct proportion freq frequency")
_NAMING = _set("id name number no nr code item public private url")
_NOUNS = {
    "picture": _set(
        "picture pictures image images img pic photo stimulus stimuli stim file filename path filepath iaps"
    ),
    "rater": _set(
        "rater participant subject subj worker annotator respondent viewer observer pid ppt vp proband"
    ),
    "label": _set("emotion label class feeling"),
    "scale": _set("dimension question measure attribute"),
}
# These decide nothing. Numbers under them are just not offered as ratings, and not warned of.
_BOOKKEEPING = _NAMING | _set(
    "time timestamp duration date order index se sem var variance min max ci low high rank acc corr correct start "
    "total sum age sex gender trial trials row unnamed width height size set list year session block run version "
    "theme category group condition luminance brightness contrast entropy attempt"
)
NO_ANSWER = re.compile(r"(?i)know|applic|prefer|refus|missing|skip|answer|opinion|n/a")
# A header or a cell that may set rows apart from the study proper. It leads to a question.
SETS_APART = re.compile(r"(?i)practi[cs]e|\bprac|training|warm.?up|übung|exclu|^include|attention|catch")


def folded(text: object) -> str:
    return " ".join(str(text).casefold().split())


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if pd.api.types.is_list_like(value) else [value]


def counted(count: float, noun: str) -> str:
    """Such as "1 rater" and "1,200 raters"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def series(parts: Iterable[object], most: int | None = None) -> str:
    """Such as "a, b and c" or, where two are the `most`, "a, b and 7 more"."""
    texts = [str(part) for part in parts]
    if most is not None and len(texts) > most + 1:
        texts[most:] = [f"{len(texts) - most:,} more"]
    if len(texts) < 2:
        return "".join(texts)
    return f"{', '.join(texts[:-1])} and {texts[-1]}"


def by_text(cells: Any, function: Callable[[Any], Any], dtype: type = object) -> np.ndarray:
    """`function` of each cell, computed once for each distinct one. No cell may be NaN."""
    codes, texts = pd.factorize(cells)
    return np.array([function(text) for text in texts], dtype)[codes]


def categorical(texts: Any, count: int = 1) -> pd.Categorical:
    """A column of texts, or one text `count` times, in the form that is quick to compare and to group by."""
    if isinstance(texts, str):
        return categorical([texts]).repeat(count)
    if isinstance(getattr(texts, "dtype", None), pd.CategoricalDtype):
        return pd.Categorical(texts)
    codes, levels = pd.factorize(np.asarray(texts, object))
    return pd.Categorical.from_codes(codes, pd.Index(levels, object))


def distinct(cells: pd.Series, limit: int | None = 200) -> list[str]:
    """A column's first distinct cells that are not blank."""
    return list(islice(filterfalse(is_blank, cells.unique()), limit))


def plain(text: object) -> str:
    """One spelling of a name or a level: "007", "7.0" and "7.0e+00" are "7", and "Main" is "main"."""
    name = folded("" if text is None else text)
    if re.fullmatch(r"\d[.,]\d+e\+\d\d", name):
        name = f"{number(name):.12g}"
    digits = re.fullmatch(r"(-?)0*(\d+)(?:[.,]0+|[.,](\d+))?", name)
    return digits[1] + ".".join(filter(None, digits.groups()[1:])) if digits else name


def is_blank(text: object) -> bool:
    return str(text).casefold() in MISSING


def number(text: str) -> float | None:
    """What "5,5" or "60%" stands for, or None for anything but a number."""
    found = _NUMBER.fullmatch(text.lower().replace("−", "-"))
    if found is None:
        return None
    value = float("".join(found[1].split()).replace(",", "."))
    return value / 100 if found[2] else value


def whole(value: float) -> float:
    """So that 9.0 is printed as 9."""
    return int(value) if value % 1 == 0 else value


def is_number(text: str) -> bool:
    return number(text) is not None


def holds_numbers(cells: pd.Series) -> bool:
    """Whether at least half of a column's distinct cells are numbers."""
    texts = distinct(cells)
    return 2 * sum(map(is_number, texts)) >= len(texts) > 0


def emotion_name(text: str) -> str:
    """One spelling for an emotion: "Sad " is "sadness"."""
    name = folded(unicodedata.normalize("NFKC", text)).strip(".,;:!' ")
    return _SYNONYMS.get(name, name)


def is_emotion(text: str) -> bool:
    return emotion_name(text) in _EMOTIONS


@functools.lru_cache(2**16)
def words(header: str) -> tuple[str, ...]:
    """A header's words, without a remark such as "(1=calm, 9=excited)", or the "#2" of a repeated one."""
    text = unicodedata.normalize("NFKC", header)
    text = re.sub(r"(?<=\S)\s*[(\[][^()\[\]]*[\d?][^()\[\]]*[)\]]| #\d+$", "", text)
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()
    text = re.sub(r"^((?:val|aro|dom)\d?)(mn|sd)$", r"\1 \2", text)  # IAPS
    return tuple(_SHORT.get(word, word) for word in re.findall(r"[^\W_]+", text))


def statistic(header: str) -> str | None:
    """ "sd" or "n", if the header says so."""
    return next((name for name, its_words in _STATISTICS.items() if its_words & set(words(header))), None)


def subject(header: str) -> str:
    """What a header is about: "Vividness (mean)" and "vividness SD" are both about "vividness"."""
    others = _FILLERS.union(*_STATISTICS.values())
    return "_".join(dict.fromkeys(word for word in words(header) if word not in others))


def mentioned_scale(header: str) -> str:
    """The well-known scale that a longer header mentions: "val_mean_us" mentions valence."""
    scales = [scale for scale in SCALES if scale in " ".join(words(header))]
    return scales[0] if len(scales) == 1 else ""


def says_answer(header: str) -> bool:
    return not _ANSWERS.isdisjoint(words(header))


class Role(NamedTuple):
    """What a column is. `name` is that of its scale or emotion.

    The kinds are ``picture``, ``rater`` and ``response_time``; the ``values`` of a scale, its ``sd`` and its ``n``;
    a ``rating`` on the ``scale`` that another column names; the votes for an ``emotion``; a ``label`` and its
    ``votes``; an ``id`` of either; ``unknown``; and ``other``, which is no rating.
    """

    kind: str
    name: str = ""


@functools.lru_cache(2**16)
def role(header: str) -> Role:
    """What the header alone says."""
    every_word = words(header)
    said = set(filterfalse(str.isdigit, every_word)) - _FILLERS
    if re.search(r"\b(rt\d*|latency|(response|reaction) time)\b", " ".join(every_word)):
        return Role("response_time")
    if every_word == ("response", "id"):
        return Role("rater")
    if every_word == ("id",):
        return Role("id")
    if is_emotion(emotion := " ".join(said - SHARES - {"total", "sum"})):
        return Role("emotion", emotion_name(emotion))
    if len(said) == 1 and said <= set(SCALES):
        return Role("values", said.pop())
    if (says_answer(header) or header == "*") and said <= _NOUNS["picture"]:
        return Role("rating")
    for kind, nouns in _NOUNS.items():  # "rater 2" holds that rater's ratings
        if said & nouns and said <= nouns | _NAMING and not (says_answer(header) or re.search(r"\d", header)):
            return Role(kind)
    if said & (SHARES | {"raters"}) and said <= SHARES | {"number", "total", "raters"}:
        return Role("votes")
    is_question = "?" in header or len(header.split()) > 3
    is_bookkeeping = statistic(header) or (said & _BOOKKEEPING and "rating" not in every_word)
    if is_bookkeeping and not is_question:
        return Role("other")
    return Role("scale" if every_word == ("scale",) else "unknown")
