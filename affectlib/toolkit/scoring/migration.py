"""From format 1 to format 2.

Format 1 recorded only the names of blocks. What those names meant in release 0.1.0 is written out here, and must
never follow a change elsewhere in the library.
"""

import hashlib
import json
from typing import Any

from ...features.vocabulary import BUILT_IN

BACKBONE = {
    "name": "google/siglip2-base-patch16-224",
    "revision": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "layers": [3, 9],
    "first": True,
}
SOURCES = [
    "backbone 1: google/siglip2-base-patch16-224 at 75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2, layers [3, 9]",
    "network 1: timm resnet50.a1_in1k at 767268603ca0cb0bfe326fa87277f19c419566ef, ImageNet classes",
    "low-level 1",
]
CONSTANTS = {
    "prompt": "this is a photo of {}.",
    "present": 0.85,
    "power": 1.5,
    "prior_scale": 70.0,
    "version": 1,
}
LISTS = (
    "actions",
    "atmosphere",
    "expressions",
    "feelings",
    "non_photos",
    "places",
    "pleasures",
    "subjects",
    "threats",
)
LISTS_DIGEST = "cf4b473539700361"


class Incompatible(Exception):
    """A model rests on features that this release does not compute. The text says which."""


def _lists() -> dict[str, Any]:
    lists = {name: BUILT_IN.entries(name) for name in LISTS}
    if hashlib.sha256(json.dumps(lists).encode()).hexdigest()[:16] != LISTS_DIGEST:
        raise Incompatible("the phrases and norms of release 0.1.0, and the installed ones differ")
    return lists


def _unwrapped(value: Any) -> Any:
    """Format 1 wrapped a dict as ``{"dict": ...}``, and a model as ``{"class": ..., "state": ...}``."""
    if isinstance(value, list):
        return [_unwrapped(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "class" in value:
        return {"class": value["class"], **_unwrapped(value["state"])}
    return {key: _unwrapped(item) for key, item in value["dict"].items()}


def _blocks(requests: Any) -> list[dict[str, Any]]:
    named: dict[str, Any] = {}
    for request in requests if isinstance(requests, list) else [requests]:
        if isinstance(request, dict):
            named |= request
        else:
            named[request if isinstance(request, str) else "concepts"] = request
    blocks: list[dict[str, Any]] = []
    for name, given in named.items():
        if isinstance(given, str):
            blocks.append({"name": name, "built_in": given})
        else:
            trimmed = [phrase.strip() for phrase in given if phrase.strip()]
            blocks.append({"name": name, "phrases": list(dict.fromkeys(trimmed))})
    return blocks


def _ends(state: dict[str, Any]) -> list[dict[str, Any]]:
    """One pair of ends held for all scales."""
    if state["ratings"] is None or state["scale"] is None:
        return []
    low, high = sorted(state["scale"])
    return [{"scale": name, "low": low, "high": high} for name in state["ratings"]["targets_"]]


def from_format_1(description: dict[str, Any]) -> dict[str, Any]:
    state = _unwrapped(description["state"])
    recipe = {
        "blocks": _blocks(state["blocks"]),
        "backbone": BACKBONE,
        "vocabulary": {"lists": _lists(), **CONSTANTS},
        "sources": SOURCES,
    }
    models = {name: state[name] for name in ("ratings", "emotions", "explainer", "familiarity")}
    return {"format": description["format"], "version": 2, "recipe": recipe, "ends": _ends(state), **models}
