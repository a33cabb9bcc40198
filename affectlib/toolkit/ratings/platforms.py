"""What is particular to the programs that run studies."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .words import by_text

NEVER = "(?!)"
_WRAPPED = re.compile(r"""^\[?['"]?(?:num_)?([\d.]+)['"]?\]?$""")


@dataclass(frozen=True)
class Platform:
    """A program's exports. Patterns have to match a whole header or cell.

    Attributes
    ----------
    known_by : a pattern for a header that only this program writes
    raters : its headers for the rater, the surest first
    bookkeeping : a pattern for its headers that hold no answer. Their cells are never shown.
    not_answers : by header, a pattern for the cells of rows that log something other than a final answer
    rejected : the same for rows that are not a participant's, or not accepted
    kinds : headers that tell kinds of trial apart. One scale's ratings come from one kind.
    from_zero : by header, a pattern for the cells of rows whose `positions` count from 0
    positions : a pattern for the headers of those answers
    """

    name: str = ""
    known_by: str = NEVER
    raters: tuple[str, ...] = ()
    bookkeeping: str = NEVER
    not_answers: Mapping[str, str] = field(default_factory=dict)
    rejected: Mapping[str, str] = field(default_factory=dict)
    kinds: tuple[str, ...] = ()
    from_zero: Mapping[str, str] = field(default_factory=dict)
    positions: str = NEVER


PLATFORMS = (
    Platform(
        "Qualtrics",
        known_by="ResponseI[dD]|StartDate|IPAddress",
        bookkeeping=r"(Start|End|Recorded)Date|Status|IPAddress|Progress|Duration.*|Finished|Recipient.*"
        r"|External.*Reference|Location.*|DistributionChannel|UserLanguage"
        r"|.*(First Click|Last Click|Page Submit|Click Count)",
        rejected={
            "Status": "(?i)1|2|8|9|12|17|40|.*(preview|test|spam).*",
            "DistributionChannel": "preview|test",
        },
    ),
    Platform(
        "Gorilla",
        known_by="Participant.Private.ID",
        raters=("Participant Private ID", "Participant.Private.ID"),
        bookkeeping=r"Participant.(?!P).*|(Event|UTC|Local|Experiment|Tree|Repeat|Schedule|Absolute|Onset|Clock)\W.*"
        r"|Task.Version|Screen.(Number|Counter|ID)|Object.(Number|ID)|Reaction.Onset|Response.(Onset|Duration)"
        r"|Incorrect|Dishonest|Timed.Out|[XY].Coordinate",
        not_answers={
            "Response Type": "action|info|continue|timedOut",
            "Zone Type": "response_slider_(?!endValue).*",
        },
        rejected={"Participant Status": "rejected"},
        kinds=("Zone Type", "Component Name"),
    ),
    Platform(
        "MTurk",
        known_by="AssignmentStatus|HITId",
        raters=("WorkerId",),
        bookkeeping=r"(?!WorkerId|Input\.|Answer\.)[A-Z]\w+",
        rejected={"AssignmentStatus": "Rejected"},
    ),
    Platform(
        "PsychoPy",
        known_by=r"psychopyVersion|.+\.(thisN|thisRepN|keys|response)",
        raters=("participant",),
        bookkeeping=r".+\.(started|stopped|duration|corr|ran|order|x|y|time|(left|mid|right)Button|this(?!N).+)"
        r"|thisRow\.t|frameRate|date|expStart",
    ),
    Platform(
        "OpenSesame",
        known_by="subject_nr|opensesame_version",
        raters=("jatosStudyResultId", "subject_nr"),
        bookkeeping=r"(count|time|correct|total|live|canvas|font|form|sound|opensesame)_.*|acc(uracy)?|avg_rt"
        r"|average_response_time|subject_parity|repeat_cycle|round_decimals|datetime|logfile|experiment_.*",
    ),
    Platform(
        "jsPsych",
        known_by=r"trial_type|responses?\..+",
        bookkeeping="trial_index|time_elapsed|internal_node_id|plugin_version|slider_start|ip|user_agent",
        kinds=("trial_type",),
        from_zero={"trial_type": "(html|image|canvas|audio|video)-button-response|survey-likert"},
        positions=r"button_pressed|responses?(\..+)?",
    ),
)


def platform_of(headers: Iterable[str]) -> Platform:
    for platform in PLATFORMS:
        if any(re.fullmatch(platform.known_by, header) for header in headers):
            return platform
    return Platform()


def matches(cells: pd.Series, pattern: str) -> np.ndarray:
    return by_text(cells, lambda text: re.fullmatch(pattern, text), bool)


def _json_object(text: str) -> dict[str, Any]:
    try:
        return json.loads(text) if text.startswith("{") else {}
    except (ValueError, RecursionError):
        return {}


def unwrapped(cells: pd.DataFrame) -> pd.DataFrame:
    """Answers out of what is written around them.

    PsychoPy writes a key as ``['7']`` or ``num_7``. jsPsych writes a survey as one JSON object, whose answers each
    get a column here, such as ``response.valence``.
    """
    for header in cells.filter(regex=r"\.(keys|rt)$|^Response$"):
        numbers = by_text(cells[header], lambda text: _WRAPPED.sub(r"\1", text))
        cells[header] = pd.Series(numbers, cells.index, object)
    for header in cells.columns.intersection(["response", "responses"]):
        codes, texts = pd.factorize(cells[header])
        objects = pd.DataFrame(list(map(_json_object, texts)), dtype=object)
        answers = objects.map(str).where(objects.notna(), "").add_prefix(f"{header}.").astype(object)
        answers = answers.iloc[codes].set_axis(cells.index)
        cells[header] = cells[header].mask((answers != "").any(axis=1), "")
        cells = pd.concat([cells, answers.drop(columns=cells.columns, errors="ignore")], axis=1)
    return cells


def counts_from_zero(entries: pd.DataFrame, cells: pd.DataFrame, platform: Platform) -> np.ndarray:
    """The entries that hold the position of a button. Without their kind of trial, a survey's answers do."""
    is_position = matches(entries["column"], platform.positions)
    for header, pattern in platform.from_zero.items():
        if header in cells:
            is_position &= matches(cells[header], pattern)[entries["line"]]
        else:
            is_position &= matches(entries["column"], r".+\..+")
    return is_position
