"""A command's settings file, and the questions whose answers go into it."""

import difflib
import inspect
import json
import math
import os
import re
import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...datasets.dataset import Dataset
from ..ratings.load import load_ratings
from ..ratings.questions import KEYS, RatingsError
from ..ratings.words import SCALES, folded, is_emotion, listed, series, whole

Settings = dict[str, Any]
Kinds = Mapping[str, tuple[type, ...]]

PLACES = ("ratings", "pictures")  # the settings that name files
OF_READER = list(inspect.signature(load_ratings).parameters)[2:]
OF_NORMS: dict[str, tuple[type, ...]] = {
    "drop": (list,),
    "drop_flagged": (bool,),
    "target": (float,),
    "model": (bool,),
    "concepts": (list,),
}
SHARED: dict[str, tuple[type, ...]] = {
    "ratings": (list, str),
    "pictures": (str,),
    "scale": (list, dict),
    **dict.fromkeys(["columns", "answers", "where"], (dict,)),
    **dict.fromkeys(["picture_above", "row_names", "thousands"], (bool,)),
}
NAMES_OF_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a decimal number",
    str: "a text in quotes",
    list: "a list in [ ]",
    dict: "names and values in { }",
}


def _absolute(places: str | list[str], folder: Path) -> Any:
    if isinstance(places, list):
        return [_absolute(place, folder) for place in places]
    path = os.path.abspath(folder / os.path.expanduser(str(places)))
    if not os.path.exists(path):
        raise FileNotFoundError(f"There is no file or folder {path}.")
    return path


def _read(file: str, kinds: Kinds) -> Settings:
    try:
        settings = json.loads(Path(file).read_bytes())
    except ValueError as error:
        raise ValueError(f"{file} is not valid JSON: {error}.") from None
    if not isinstance(settings, dict):
        raise ValueError(f'{file} must hold names and values, such as {{"scale": [1, 9]}}.')
    known = [*kinds, *OF_READER]
    for name, value in settings.items():
        if name not in known:
            nearest = difflib.get_close_matches(name, known, 1) or known
            raise ValueError(f"{file} has the setting {name!r}, which is unknown. Try {', '.join(nearest)}.")
        if name in kinds and value is not None and type(value) not in kinds[name]:
            wanted = " or ".join(NAMES_OF_KINDS[kind] for kind in kinds[name])
            raise ValueError(f"In {file}, {name!r} must be {wanted}, not {json.dumps(value)}.")
    return settings


def read_settings(file: str | None, given: Mapping[str, Any], kinds: Kinds) -> Settings:
    """The settings in `file`, under those `given` on the command line, in which None and [] mean not given.

    `kinds` has the types that each of the command's own settings may have. The others go to the ratings reader.
    A relative path in `file` starts from that file's folder.
    """
    stored = {} if file is None else _read(file, {**SHARED, **kinds})
    typed = {name: value for name, value in given.items() if value not in (None, [])}
    settings = {name: value for name, value in (stored | typed).items() if value is not None}
    for name in settings.keys() & PLACES:
        folder = Path() if name in typed else Path(str(file)).parent
        settings[name] = _absolute(settings[name], folder)
    return settings


def only(settings: Settings, names: Any) -> Settings:
    return {name: value for name, value in settings.items() if name in names}


def ratings_of(settings: Settings) -> Dataset:
    """Read them. The reader's own warnings speak of Python, and the report lists what was left out."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Left out of|The columns .* could be ratings")
        data = load_ratings(settings["ratings"], settings.get("pictures", False), **only(settings, OF_READER))
    if data.reading is not None and (unread := data.reading.query("note != ''")["column"].tolist()):
        headers = data.reading.groupby("read_as")["column"].first()
        read = headers.filter(["rating", *data.ends]).to_dict()
        example = json.dumps({"columns": read | {unread[0]: unread[0]}}, ensure_ascii=False)
        advice = f"To read them, give each scale's header in a file for --settings, as in {example}"
        warnings.warn(
            f"The columns {unread[:20]} could be ratings, and were not used. {advice}", stacklevel=1
        )
    return data


def _ask(prompt: str) -> str:
    print(prompt, end="", file=sys.stderr, flush=True)
    try:
        return input().strip()
    except EOFError:
        raise ValueError("Nobody answered.") from None


def _typed_number(prompt: str, can_be_none: bool = False) -> float | None:
    while True:
        typed = _ask(f"  {prompt}: ")
        if can_be_none and typed.lower() == "none":
            return None
        with suppress(ValueError):
            value = float(typed.replace(",", "."))
            if math.isfinite(value):
                return whole(value)


def _filled_in(value: Any, name: str = "", is_inner: bool = False) -> Any:
    """`value` with a number, typed by the user, for each ``...`` in it."""
    if isinstance(value, dict):
        return {key: _filled_in(part, key, bool(name)) for key, part in value.items()}
    if value == (..., ...):
        return [_typed_number(f"The end that means {end} ({name})") for end in ("least", "most")]
    if value is not ...:
        return value
    if is_inner:
        return _typed_number(f"The number for {name!r}, or 'none' if it is no rating", can_be_none=True)
    return _typed_number("The number")


def _named(columns: Settings, given: Settings) -> Settings:
    """`columns` with a name, typed by the user, for each scale whose name the reader has made up."""
    roles = set(KEYS) if "scale" in columns else set(KEYS) - {"rating"}
    named: Settings = {}
    for key, headers in columns.items():
        name = key if key in {*given, *roles, *SCALES} or is_emotion(key) else ""
        while not name:
            prompt = (
                f"  What was rated in {series(map(repr, listed(headers)), 2)}, such as valence? [{key}]: "
            )
            name = folded(_ask(prompt)) or key
            if name != key and name in {*KEYS, *columns, *named}:
                print("  That name is taken.", file=sys.stderr)
                name = ""
        named[name] = headers
    return named


def _question(error: RatingsError) -> str:
    """With settings in place of Python's arguments."""
    return re.sub(rf"(?<![\w'])(?:its )?({'|'.join(OF_READER)})=(?!\w)", r'the setting "\1"', error.question)


def _answer_at_terminal(error: RatingsError, settings: Settings) -> Settings:
    print(f"\n{_question(error)}", file=sys.stderr)
    choices = {str(position): answer for position, answer in enumerate(error.answers, 1)}
    for position, answer in choices.items():
        print(f"  {position}. {answer.meaning}", file=sys.stderr)
    typed = ""
    while typed not in choices:
        typed = _ask("Your choice (Ctrl+C stops): ")
    arguments = _filled_in(choices[typed].arguments)
    if "columns" in arguments:
        arguments["columns"] = _named(arguments["columns"], settings.get("columns", {}))
    return arguments


def _what_to_set(error: RatingsError, file: str | None) -> str:
    lines = [_question(error)]
    for answer in error.answers:
        entry = json.dumps(answer.arguments, ensure_ascii=False, default=lambda blank: "\0")
        lines.append(f"  {answer.meaning}: " + entry.replace(json.dumps("\0"), "NUMBER"))
    offered = [answer.arguments.get("columns", {}) for answer in error.answers]
    if any("rating" in columns and "scale" not in columns for columns in offered):
        lines.append('In place of "rating", write what was rated.')
    if any("scale" in answer.arguments for answer in error.answers):
        lines.append('With "scale" in a file, leave out --scale, which would overrule it.')
    if file is None:
        lines.append("Save the answer in a file such as answers.json, and add --settings answers.json.")
    else:
        lines.append(f"Add the answer to those in {file}, in place of any of the same name.")
    return "\n".join([*lines, "At a terminal, you are asked instead."])


def asking[Result](work: Callable[[Settings], Result], settings: Settings, file: str | None) -> Result:
    """Do `work` until the ratings raise no more questions. Answers from a terminal are added to `settings`."""
    while True:
        try:
            return work(settings)
        except RatingsError as error:
            if not error.answers:
                raise ValueError(_question(error)) from None
            if not sys.stdin.isatty():
                raise ValueError(_what_to_set(error, file)) from None
            settings.update(_answer_at_terminal(error, settings))
