"""The fields of a model file, format 2. Reading one runs no code from it.

The names in this module are the format. Changing one needs a new version, a migration and a fixture.
"""

import hashlib
import json
from typing import Any

import numpy as np

from ...features import vocabulary
from ...features.blocks import Definition, Recipe
from ...features.vocabulary import BUILT_IN
from ...files import PathLike, replacing
from ...models.concept import ConceptModel
from ...models.kernel import KernelRegressor, KernelSoftmax, LearnedKernel
from ...networks import hub
from ...networks.backbone import Backbone
from ...networks.classifier import Network
from .adapt import AdaptedRegressor
from .familiarity import Familiarity, ThumbnailCheck
from .transfer import Opinions, TransferRegressor

FORMAT = "affectlib model"
VERSION = 2

INPUTS = ["feature_names_in_", "n_features_in_"]
SUPERVISED = [*INPUTS, "targets_", "flat_", "cv", "random_state", "coef_", "intercept_"]
SCALING = ["blocks_", "rooted_", "scale_", "spread_"]
REGRESSOR = [*SUPERVISED, "landmarks", "kernels_", "residuals_"]
PENALTIES = ["penalties", "penalty_"]
FIELDS: dict[type, list[str]] = {
    LearnedKernel: [*SCALING, "landmarks", "landmarks_", "random_state", "weights_", "gammas_", "noise_"],
    KernelRegressor: REGRESSOR,
    TransferRegressor: [
        *REGRESSOR,
        *["block", "opinions", "study_spread", "distances_", "mean_", "axes_"],
        *["center_", "guess_centers_", "slopes_", "explained_"],
    ],
    AdaptedRegressor: [
        *INPUTS,
        *["targets_", "flat_", "cv", "sources", "kernel_", "spreads_", "slopes_", "coef_", "intercept_"],
        *["scores_", "unrelated_", "held_out_", "residuals_"],
    ],
    Opinions: ["words", "directions", "norms", "sharpness", "readout"],
    KernelSoftmax: [*SUPERVISED, *PENALTIES, "landmarks", "kernel_"],
    ConceptModel: [
        *SUPERVISED,
        *PENALTIES,
        "prior",
        "concepts_",
        "distribution_",
        "square_coef_",
        "residuals_",
    ],
    Familiarity: [*INPUTS, "rate", "mean_", "axes_", "limits_", "media_limits_"],
    ThumbnailCheck: ["block", "rate", "directions_", "limits_"],
}
# Absent after a fit on an array, after one on distributions, and from format 1.
OPTIONAL = ("feature_names_in_", "residuals_", "media_limits_")
NESTED = {"kernel_": LearnedKernel, "opinions": Opinions}
NESTED_LISTS = {"kernels_": LearnedKernel, "sources": KernelRegressor}
CLASSES = {kind.__name__: kind for kind in FIELDS}
MODELS = {
    "ratings": KernelRegressor,
    "emotions": KernelSoftmax,
    "explainer": ConceptModel,
    "familiarity": Familiarity,
    "thumbnail_check": ThumbnailCheck,
    "emotion_familiarity": Familiarity,
}
CONSTANTS = ("prompt", "present", "power", "prior_scale", "version")


def _describe_model(model: Any) -> dict[str, Any] | None:
    if model is None:
        return None
    kind = type(model)
    if kind not in FIELDS:
        raise ValueError(f"A model file cannot hold a {kind.__name__}.")
    names = [name for name in FIELDS[kind] if hasattr(model, name) or name not in OPTIONAL]
    fields = {name: getattr(model, name) for name in names}
    for name in NESTED_LISTS.keys() & fields.keys():
        fields[name] = [_describe_model(each) for each in fields[name]]
    for name in NESTED.keys() & fields.keys():
        fields[name] = _describe_model(fields[name])
    return {"class": kind.__name__, **fields}


def _restore_model(fields: dict[str, Any] | None, usual: type) -> Any:
    """A model that names no class is of the `usual` one for its place."""
    if fields is None:
        return None
    kind = CLASSES[fields.get("class", usual.__name__)]
    model = kind()
    for name in FIELDS[kind]:
        if name in fields or name not in OPTIONAL:
            setattr(model, name, fields[name])
    for name in NESTED_LISTS.keys() & FIELDS[kind]:
        setattr(model, name, [_restore_model(each, NESTED_LISTS[name]) for each in fields[name]])
    for name in NESTED.keys() & FIELDS[kind]:
        setattr(model, name, _restore_model(fields[name], NESTED[name]))
    return model


def _describe_backbone(backbone: Backbone) -> dict[str, Any]:
    return {
        "name": backbone.name,
        "revision": backbone.revision,
        "layers": backbone.layers,
        "trim": backbone.trim,
    }


def _restore_backbone(fields: dict[str, Any]) -> Backbone:
    if "/" not in fields["name"] or not hub.is_commit(fields["revision"]):
        raise ValueError("A backbone must be pinned to a commit on the hub.")
    return Backbone(fields["name"], fields["revision"], fields["layers"], fields.get("trim", False))


def _describe_block(name: str, definition: Definition) -> dict[str, Any]:
    if isinstance(definition, Network):
        raise ValueError(f"A model file cannot hold the Network of block {name!r}. Use a Backbone.")
    if isinstance(definition, Backbone):
        return {"name": name, "backbone": _describe_backbone(definition)}
    return {"name": name, "built_in" if isinstance(definition, str) else "phrases": definition}


def _restore_block(fields: dict[str, Any]) -> Definition:
    if "backbone" in fields:
        return _restore_backbone(fields["backbone"])
    return str(fields["built_in"]) if "built_in" in fields else tuple(map(str, fields["phrases"]))


def _describe_recipe(recipe: Recipe) -> dict[str, Any]:
    constants = {name: getattr(recipe.vocabulary, name) for name in CONSTANTS}
    return {
        "blocks": [_describe_block(name, definition) for name, definition in recipe.definitions],
        "backbone": _describe_backbone(recipe.backbone),
        "vocabulary": {"lists": dict(recipe.vocabulary.lists), **constants},
        "sources": [source.signature for source in recipe.sources()],
    }


def _restore_vocabulary(fields: dict[str, Any]) -> vocabulary.Vocabulary:
    if fields["version"] != vocabulary.VERSION:
        raise Incompatible(f"version {fields['version']} of the formulas for concepts")
    lists = tuple((name, tuple(map(tuple, entries))) for name, entries in fields["lists"].items())
    return vocabulary.Vocabulary(lists, **{name: fields[name] for name in CONSTANTS})


def _restore_recipe(fields: dict[str, Any]) -> Recipe:
    definitions = tuple((block["name"], _restore_block(block)) for block in fields["blocks"])
    recipe = Recipe(
        definitions, _restore_backbone(fields["backbone"]), _restore_vocabulary(fields["vocabulary"])
    )
    for source in recipe.sources():
        if source.signature not in fields["sources"]:
            raise Incompatible(f"{fields['sources']}, where this release has {source.signature!r}")
    return recipe


def _restore_scale(entries: list[dict[str, Any]], ratings: Any) -> Any:
    """One pair of ends if it holds for every scale, and otherwise each scale's by its name."""
    ends = {entry["scale"]: (entry["low"], entry["high"]) for entry in entries}
    if not ends:
        return None
    pairs = {ends.get(name) for name in ratings.targets_}
    return pairs.pop() if len(pairs) == 1 else ends


def _restore(description: dict[str, Any]) -> dict[str, Any]:
    recipe = _restore_recipe(description["recipe"])
    models = {name: _restore_model(description.get(name), kind) for name, kind in MODELS.items()}
    _, backbone = recipe.embeddings()[0]
    for check in (models["familiarity"], models["emotion_familiarity"]):
        if check is not None:
            check.set_params(backbone=backbone, vocabulary=recipe.vocabulary)
    scale = _restore_scale(description["ends"], models["ratings"])
    return {"blocks": recipe, "scale": scale, **models}


def write(scorer: Any, path: PathLike) -> None:
    description = {
        "format": FORMAT,
        "version": VERSION,
        "recipe": _describe_recipe(scorer.recipe),
        "ends": [{"scale": name, "low": low, "high": high} for name, (low, high) in scorer.ends.items()],
        **{name: _describe_model(getattr(scorer, name)) for name in MODELS},
    }
    write_archive(description, path)


def read(path: PathLike) -> dict[str, Any]:
    """The arguments of `Scorer`."""
    with open(path, "rb") as file:
        try:
            description = read_archive(file)
            if description["format"] != FORMAT:
                raise ValueError(f"The format is {description['format']!r}.")
            if description["version"] == 1:
                description = from_format_1(description)
            if description["version"] <= VERSION:
                return _restore(description)
        except Incompatible as error:
            raise ValueError(
                f"{path} would not give the scores that it was saved with: its features were made with {error}. "
                "Use the release of affectlib that saved it, or fit it again."
            ) from None
        except TooLarge as error:
            raise ValueError(f"{path} is not an affectlib model: {error}.") from None
        except Exception as error:  # zipfile, zlib, NumPy and json each fail in their own way
            raise ValueError(f"{path} is not an affectlib model, or is damaged.") from error
    raise ValueError(f"{path} has format version {description['version']}, and needs a newer affectlib.")


MOST_BYTES = 2 * 10**9  # unpacked


class TooLarge(ValueError):
    """A file would unpack to more than any model needs."""


def write_archive(description: dict[str, Any], path: PathLike) -> None:
    """Each array in `description` becomes an entry of the zip, and ``{"array": name}`` takes its place."""
    arrays: dict[str, Any] = {}

    def as_json(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise ValueError(f"A model file cannot hold a {type(value).__name__}.")
        array = np.ascontiguousarray(value.astype(str) if value.dtype == object else value)
        # Named by content, so that the landmarks which the kernels share are stored once.
        layout = repr((array.dtype, array.shape)).encode()
        name = hashlib.sha256(layout + array.tobytes()).hexdigest()[:16]
        arrays[name] = array
        return {"array": name}

    text = json.dumps(description, default=as_json)
    with replacing(path) as scratch, open(scratch, "wb") as file:
        np.savez_compressed(file, description=np.frombuffer(text.encode(), np.uint8), **arrays)


def read_archive(file: Any) -> Any:
    """The description, with its arrays back in their places. Nothing is unpickled."""
    entries: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
    if sum(entry.file_size for entry in entries.zip.infolist()) > MOST_BYTES:
        raise TooLarge(f"it unpacks to more than the limit of {MOST_BYTES / 1e9:g} GB")
    arrays: dict[str, np.ndarray] = {}

    def with_arrays(fields: dict[str, Any]) -> Any:
        name = fields.get("array")
        if len(fields) != 1 or not isinstance(name, str):
            return fields
        if name not in arrays:
            array = entries[name]
            arrays[name] = array.astype(object) if array.dtype.kind == "U" else array
        return arrays[name]

    return json.loads(entries["description"].tobytes(), object_hook=with_arrays)


BACKBONE = {
    "name": "google/siglip2-base-patch16-224",
    "revision": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "layers": [3, 9],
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
