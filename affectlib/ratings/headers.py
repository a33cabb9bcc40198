"""What a column's name says about its content."""

import re
import unicodedata

from ..emotions import EMOTIONS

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
_EMOTIONS = {*EMOTIONS, *_SYNONYMS.values(), "joy", "neutral", "contempt", "love", "trust", "anticipation"}
_DIMENSIONS = {"valence": "valence", "val": "valence", "pleasantness": "valence", "pleasure": "valence"}
_DIMENSIONS |= {"arousal": "arousal", "aro": "arousal"}
_STATISTICS = {"sd": "_sd", "std": "_sd", "stdev": "_sd", "n": "_n", "count": "_n"}
_FILLER = {"mean", "mn", "m", "avg", "average", "rating", "ratings", "score", "of", "to", "scale"}
_SHARES = {"prob", "probability", "p", "votes", "vote", "n", "count", "share", "percent", "pct"}
_NAMING = {"id", "name", "number", "no", "nr", "code"}
_PICTURE = {"picture", "pictures", "image", "images", "img", "pic", "photo", "stimulus", "stimuli", "stim"}
_PICTURE |= {"file", "filename", "path", "filepath", "iaps"}
_RATER = {
    "rater",
    "participant",
    "subject",
    "subj",
    "worker",
    "annotator",
    "respondent",
    "viewer",
    "observer",
}
_LABEL = {"emotion", "label", "class", "feeling"}
_OTHER = {"total", "sum", "raters", "age", "trial", "rt", "order", "index", "row", "width", "height", "set"}
_OTHER |= {"dominance", "year", "date", "time", "session", "block", "unnamed", "notes", "comment", "theme"}

DIMENSIONS = ("valence", "arousal")
SPREAD = ("valence_sd", "valence_n", "arousal_sd", "arousal_n")
ROLES = ("picture", "rater", "label", *DIMENSIONS, *SPREAD)


def emotion_name(text: str) -> str:
    """One spelling for an emotion: "Sad " is "sadness"."""
    name = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip(".,;:! ")
    return _SYNONYMS.get(name, name)


def is_emotion(text: str) -> bool:
    return emotion_name(text) in _EMOTIONS


def role(header: str) -> str | None:
    """One of `ROLES`, ``"emotion:<name>"``, ``"other"`` for bookkeeping, or None if the name says nothing."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold()
    words = set(re.findall(r"[^\W\d_]+", re.sub(r"^(val|aro)(mn|sd)$", r"\1 \2", spaced))) - _FILLER
    if len(dimension := {_DIMENSIONS[word] for word in words & _DIMENSIONS.keys()}) == 1:
        rest = words - _DIMENSIONS.keys()
        if len(rest) <= 1 and rest <= _STATISTICS.keys():
            return dimension.pop() + "".join(_STATISTICS[word] for word in rest)
    if len(rest := words - _SHARES) == 1 and (name := emotion_name(rest.pop())) in _EMOTIONS:
        return f"emotion:{name}"
    for name, terms in (("picture", _PICTURE), ("rater", _RATER), ("label", _LABEL)):
        if words & terms and words <= terms | _NAMING:
            return name
    return "other" if words & _OTHER or (words and words <= _NAMING | _SHARES) else None
