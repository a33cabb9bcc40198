"""What a column's name says about its content."""

import functools
import re
import unicodedata
from typing import NamedTuple

from ...tables import EMOTIONS


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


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
_SCALES = _set("valence arousal dominance beauty liking") | _SHORT.keys()
_STATISTICS = {
    "sd": "sd",
    "std": "sd",
    "stdev": "sd",
    "stddev": "sd",
    "deviation": "sd",
    "n": "n",
    "count": "n",
    "number": "n",
}
_ANSWER = _set("mean mn m avg average rating ratings score value response resp answer slider key keys")
_FILLER = _ANSWER | _set("of to scale standard dev sam")
_SHARES = _set("prob probability p votes vote n count share percent pct proportion freq frequency")
_NAMING = _set("id name number no nr code item public private url")
_NOUNS = {
    "picture": _set(
        "picture pictures image images img pic photo stimulus stimuli stim file filename path filepath iaps"
    ),
    "rater": _set(
        "rater participant subject subj worker annotator respondent viewer observer pid ppt vp proband"
    ),
    "label": _set("emotion label class feeling"),
}
# Words that rule out a rating even beside a scale's name, and words that do so only on their own.
_NEVER_RATED = _set(
    "rt time timestamp duration latency started stopped onset click clicks submit date order index "
    "se sem var variance min max ci rank raters acc corr cresp start"
)
_BOOKKEEPING = _set(
    "total sum age sex gender trial trials row unnamed this width height size set list year session block run version "
    "notes comment comments theme category group condition progress finished status latitude longitude frame "
    "luminance brightness contrast entropy correct attempt"
)
# A header or a cell that sets rows apart from the study proper. PsychoPy fills "thisN" for the current loop only.
SETS_APART = re.compile(r"(?i)practi[cs]e|\bprac|training|warm.?up|übung|exclu|attention|catch|\.thisN$")


class Role(NamedTuple):
    """What a column is. `name` is that of its scale or emotion.

    The kinds are ``picture``, ``rater``, ``label``, ``group``, ``id`` and ``bookkeeping``; ``values`` of a
    scale, its ``sd`` and its ``n``; votes for an ``emotion``; a ``rating`` or ``votes`` whose ``scale`` or label
    another column names; the ``response_time`` of a scale, or of all; and ``unknown``.
    """

    kind: str
    name: str = ""


@functools.lru_cache(4096)
def emotion_name(text: str) -> str:
    """One spelling for an emotion: "Sad " is "sadness"."""
    name = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip(".,;:!' ")
    return _SYNONYMS.get(name, name)


def is_emotion(text: str) -> bool:
    return emotion_name(text) in _EMOTIONS


def _words(header: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", header)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).casefold()
    spaced = re.sub(r"^((?:val|aro|dom)\d?)(mn|sd)$", r"\1 \2", spaced)  # IAPS
    return re.findall(r"[^\W\d_]+|\d+", spaced)


def says_shares(header: str) -> bool:
    return "%" in header or not _SHARES.isdisjoint(_words(header))


def scale_within(header: str) -> str | None:
    """The well-known scale that a longer header mentions: "val_mean_us" mentions valence."""
    scales = {_SHORT.get(word, word) for word in _words(header) if word in _SCALES}
    return scales.pop() if len(scales) == 1 else None


def mentions(header: str, scale: str) -> bool:
    return scale_within(header) == scale or set(_words(header)) > set(scale.split("_"))


def is_response_time(header: str) -> bool:
    is_time = re.search(r"\b(rt|latency|(response|reaction) time)\b", " ".join(_words(header)))
    return bool(is_time) and not SETS_APART.search(header)


def own_name(header: str) -> str:
    """The name of a scale that is not well known: "Vividness (mean)" is "vividness"."""
    return "_".join(word for word in _words(header) if word not in _FILLER and word not in _STATISTICS)


def _plain_role(header: str) -> Role:
    every_word = {word for word in _words(header) if not word.isdigit()}
    words = every_word - _FILLER
    subject = words - _STATISTICS.keys()
    statistics = {_STATISTICS[word] for word in words - subject}
    emotion = " ".join(words - _SHARES - {"total", "sum"})
    if every_word == {"response", "id"}:  # Qualtrics
        return Role("rater")
    if is_emotion(emotion):
        return Role("emotion", emotion_name(emotion))
    if len(subject) == 1 and subject <= _SCALES and len(statistics) <= 1:
        return Role(statistics.pop() if statistics else "values", scale_within(header) or "")
    if len(words) == 1 and words <= _NOUNS["rater"] and re.search(r"\d", header):  # one rater's ratings
        return Role("unknown", "_".join(_words(header)))
    for kind, nouns in _NOUNS.items():
        if words & nouns and words <= nouns | _NAMING and not every_word & (_ANSWER - {"response", "value"}):
            return Role(kind)
    if every_word & _ANSWER and words <= _NOUNS["picture"]:
        return Role("rating")
    if words <= _SHARES | {"number", "total", "raters"} and words & (_SHARES | {"raters"}):
        return Role("votes")
    if words and words <= _NAMING:
        return Role("id")
    is_question = "?" in header or len(header.split()) > 3
    is_rating = is_question or bool(every_word & (_SCALES | _EMOTIONS | {"rating"}))
    if words & _NEVER_RATED or (words & (_BOOKKEEPING | {"id"}) and not is_rating):
        return Role("bookkeeping")
    name = emotion_name(own_name(header))
    return Role(statistics.pop() if len(statistics) == 1 else "unknown", name)


@functools.lru_cache(4096)
def role(header: str) -> Role:
    """What the header alone says. A remark in brackets, such as "(1=calm, 9=excited)", is passed over."""
    whole = _plain_role(header)
    remark = re.search(r"(?<=\S)\s*[(\[][^)\]]*[)\]]", header)
    if remark and (whole.kind == "unknown" or "=" in remark[0]):
        bare = _plain_role(header.replace(remark[0], ""))
        return bare if bare.name or bare.kind in _NOUNS else whole
    return whole
