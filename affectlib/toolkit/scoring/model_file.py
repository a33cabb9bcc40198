"""The model file, format 3: a zip of NumPy arrays and one JSON description that names them. Reading it runs no code.

The names in this module are the format, with the fields of `Backbone` and `Vocabulary`. Changing one needs a new
version, a migration and a fixture.
"""

import functools
import hashlib
import json
from dataclasses import asdict, replace
from typing import Any

import joblib
import numpy as np

from ...features import vocabulary
from ...features.blocks import Definition, Recipe
from ...files import PathLike, replacing
from ...models.concept import ConceptModel
from ...models.kernel import KernelRegressor, KernelSoftmax, LearnedKernel
from ...networks import hub
from ...networks.backbone import Backbone
from ...networks.classifier import Network
from .adapt import AdaptedRegressor
from .familiarity import Familiarity, ThumbnailCheck
from .transfer import TransferRegressor, WordNormRegressor

FORMAT = "affectlib model"
VERSION = 3
MOST_BYTES = 2 * 10**9  # unpacked

INPUTS = ["feature_names_in_", "n_features_in_"]
SUPERVISED = [*INPUTS, "targets_", "flat_", "cv", "coef_", "intercept_"]
PENALIZED = [*SUPERVISED, "random_state", "penalties", "penalty_"]
SCALING = ["blocks_", "rooted_", "scale_", "spread_"]
REGRESSOR = [*SUPERVISED, "random_state", "landmarks", "kernels_", "residuals_"]
INTERVALS = ["study_spread", "center_", "explained_", "mean_", "axes_", "typical_distance_"]
TRANSFER = [*REGRESSOR, *INTERVALS, "readout", "slopes_"]
VALIDITY = ["scores_", "unrelated_", "held_out_", "residuals_"]
FIELDS: dict[type, list[str]] = {
    LearnedKernel: [*SCALING, "landmarks", "landmarks_", "random_state", "weights_", "gammas_", "noise_"],
    KernelRegressor: REGRESSOR,
    TransferRegressor: TRANSFER,
    WordNormRegressor: [*TRANSFER, "directions_", "norms_", "sharpness_", "guess_centers_", "near_and_far_"],
    AdaptedRegressor: [*SUPERVISED, *VALIDITY, "models", "kernel_", "spreads_", "slopes_"],
    KernelSoftmax: [*PENALIZED, "landmarks", "kernel_"],
    ConceptModel: [*PENALIZED, "prior", "concepts_", "distribution_", "square_coef_", "residuals_"],
    Familiarity: [*INPUTS, "rate", "mean_", "axes_", "limits_", "media_limits_"],
    ThumbnailCheck: ["block", "rate", "directions_", "limits_"],
}
# Absent after a fit on an array, after one on distributions, and from format 1.
OPTIONAL = ("feature_names_in_", "residuals_", "media_limits_")
CLASSES = {kind.__name__: kind for kind in FIELDS}

# The fields that hold models, each with the class of one that names none: those of a scorer, and those within them.
PARTS = {
    "ratings": KernelRegressor,
    "emotions": KernelSoftmax,
    "explainer": ConceptModel,
    "familiarity": Familiarity,
    "thumbnail_check": ThumbnailCheck,
    "emotion_familiarity": Familiarity,
}
NESTED = {**PARTS, "kernel_": LearnedKernel, "kernels_": LearnedKernel, "models": KernelRegressor}


class Refused(Exception):
    """A file may be whole, and yet is not to be opened. The text says why, and follows the file's name."""


def _other_features(made_with: str) -> Refused:
    return Refused(
        f"would not give the scores that it was saved with: its features were made with {made_with}. "
        "Use the release of affectlib that saved it, or fit it again."
    )


# Writing


def _describe_block(name: str, definition: Definition) -> dict[str, Any]:
    if isinstance(definition, Network):
        raise ValueError(f"A model file cannot hold the Network of block {name!r}. Use a Backbone.")
    if isinstance(definition, Backbone):
        return {"name": name, "backbone": asdict(definition)}
    return {"name": name, "built_in" if isinstance(definition, str) else "phrases": definition}


def _describe_recipe(recipe: Recipe) -> dict[str, Any]:
    return {
        "blocks": [_describe_block(name, definition) for name, definition in recipe.definitions],
        "backbone": asdict(recipe.backbone),
        "vocabulary": asdict(recipe.vocabulary) | {"lists": dict(recipe.vocabulary.lists)},
        "sources": [source.signature for source in recipe.sources()],
    }


def _describe_model(model: Any) -> dict[str, Any]:
    kind = type(model)
    if kind not in FIELDS:
        raise ValueError(f"A model file cannot hold a {kind.__name__}.")
    names = [name for name in FIELDS[kind] if hasattr(model, name) or name not in OPTIONAL]
    return {"class": kind.__name__, **{name: getattr(model, name) for name in names}}


def write(scorer: Any, path: PathLike) -> None:
    """Each array becomes an entry of the zip, and ``{"array": name}`` takes its place in the description."""
    arrays: dict[str, Any] = {}

    def as_json(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            return _describe_model(value)
        array = np.ascontiguousarray(value.astype(str) if value.dtype == object else value)
        name = joblib.hash(array)  # so that the landmarks which the kernels share are stored once
        arrays[name] = array
        return {"array": name}

    description = {
        "format": FORMAT,
        "version": VERSION,
        "recipe": _describe_recipe(scorer.blocks),
        "ends": [{"scale": name, "low": low, "high": high} for name, (low, high) in scorer.ends.items()],
        **{name: getattr(scorer, name) for name in PARTS},
    }
    text = json.dumps(description, default=as_json)
    with replacing(path) as scratch, open(scratch, "wb") as file:
        np.savez_compressed(file, description=np.frombuffer(text.encode(), np.uint8), **arrays)


# Reading


def read(path: PathLike) -> dict[str, Any]:
    """The arguments of `Scorer`."""
    with open(path, "rb") as file:
        try:
            description = _unpack(file)
            if description["format"] != FORMAT:
                raise ValueError(f"The format is {description['format']!r}.")
            if description["version"] > VERSION:
                raise Refused(f"has format version {description['version']}, and needs a newer affectlib.")
            if description["version"] == 1:
                description = _from_format_1(description)
            if description["version"] == 2:
                description["ratings"] = _from_format_2(description["ratings"])
            return _restore(description)
        except Refused as error:
            raise ValueError(f"{path} {error}") from None
        except Exception as error:  # zipfile, zlib, NumPy and json each fail in their own way
            raise ValueError(f"{path} is not an affectlib model, or is damaged.") from error


def _unpack(file: Any) -> Any:
    """The description, with its arrays back in their places. Nothing is unpickled."""
    entries: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
    if sum(entry.file_size for entry in entries.zip.infolist()) > MOST_BYTES:
        raise Refused(f"is not an affectlib model: it unpacks to over the limit of {MOST_BYTES / 1e9:g} GB.")

    @functools.cache
    def array(name: str) -> np.ndarray:
        values = entries[name]
        return values.astype(object) if values.dtype.kind == "U" else values

    def with_arrays(fields: dict[str, Any]) -> Any:
        is_array = len(fields) == 1 and isinstance(fields.get("array"), str)
        return array(fields["array"]) if is_array else fields

    return json.loads(entries["description"].tobytes(), object_hook=with_arrays)


def _restore(description: dict[str, Any]) -> dict[str, Any]:
    recipe = _restore_recipe(description["recipe"])
    parts = {name: _restore_field(name, description.get(name), recipe) for name in PARTS}
    return {"blocks": recipe, "scale": _restore_scale(description["ends"], parts["ratings"]), **parts}


def _restore_field(name: str, value: Any, recipe: Recipe) -> Any:
    """A plain value as it is; a model, or a list of them, with what the file says once for all in its `recipe`."""
    if name not in NESTED or value is None:
        return value
    if isinstance(value, list):
        return [_restore_field(name, each, recipe) for each in value]
    kind = CLASSES[value.get("class", NESTED[name].__name__)]
    model = kind()
    for field in FIELDS[kind]:
        if field in value or field not in OPTIONAL:
            setattr(model, field, _restore_field(field, value[field], recipe))
    model.block_identities_ = recipe.identities()
    if kind is Familiarity:
        _, backbone = recipe.embeddings()[0]
        model.set_params(backbone=backbone, vocabulary=recipe.vocabulary)
    return model


def _restore_backbone(fields: dict[str, Any]) -> Backbone:
    if "/" not in fields["name"] or not hub.is_commit(fields["revision"]):
        raise ValueError("A backbone must be pinned to a commit on the hub.")
    return Backbone(fields["name"], fields["revision"], fields["layers"], fields.get("trim", False))


def _restore_block(fields: dict[str, Any]) -> Definition:
    if "backbone" in fields:
        return _restore_backbone(fields["backbone"])
    return str(fields["built_in"]) if "built_in" in fields else tuple(map(str, fields["phrases"]))


def _restore_vocabulary(fields: dict[str, Any]) -> vocabulary.Vocabulary:
    if fields["version"] != vocabulary.VERSION:
        raise _other_features(f"version {fields['version']} of the formulas for concepts")
    lists = tuple((name, tuple(map(tuple, entries))) for name, entries in fields["lists"].items())
    return replace(vocabulary.Vocabulary(**fields), lists=lists)


def _restore_recipe(fields: dict[str, Any]) -> Recipe:
    definitions = tuple((block["name"], _restore_block(block)) for block in fields["blocks"])
    recipe = Recipe(
        definitions, _restore_backbone(fields["backbone"]), _restore_vocabulary(fields["vocabulary"])
    )
    for source in recipe.sources():
        if source.signature not in fields["sources"]:
            raise _other_features(f"{fields['sources']}, where this release has {source.signature!r}")
    return recipe


def _restore_scale(entries: list[dict[str, Any]], ratings: Any) -> Any:
    """One pair of ends if it holds for every scale, and otherwise each scale's by its name."""
    ends = {entry["scale"]: (entry["low"], entry["high"]) for entry in entries}
    if not ends:
        return None
    pairs = {ends.get(name) for name in ratings.targets_}
    return pairs.pop() if len(pairs) == 1 else ends


# From format 2, which release 0.2.0 wrote


def _from_format_2(model: Any) -> Any:
    """Only two classes of regressor had other fields. The shipped one of that release now has another name."""
    match model:
        case {"class": "AdaptedRegressor"}:
            return model | {
                "models": [_from_format_2(each) for each in model["sources"]],
                "unrelated_": np.full(len(model["targets_"]), model["unrelated_"]),
            }
        case {"class": "TransferRegressor", "opinions": opinions, "distances_": distances}:
            return model | {
                "class": "WordNormRegressor",
                "readout": opinions["readout"],
                "directions_": opinions["directions"],
                "norms_": opinions["norms"],
                "sharpness_": opinions["sharpness"],
                "typical_distance_": distances[0],
                "near_and_far_": distances[1:] / distances[0],
            }
    return model


# From format 1, which recorded only the names of blocks. What those names meant in release 0.1.0 is written out
# here, and must never follow a change elsewhere in the library.

FIRST_BACKBONE = {
    "name": "google/siglip2-base-patch16-224",
    "revision": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "layers": [3, 9],
}
FIRST_SOURCES = [
    "backbone 1: google/siglip2-base-patch16-224 at 75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2, layers [3, 9]",
    "network 1: timm resnet50.a1_in1k at 767268603ca0cb0bfe326fa87277f19c419566ef, ImageNet classes",
    "low-level 1",
]
FIRST_CONSTANTS = {
    "prompt": "this is a photo of {}.",
    "present": 0.85,
    "power": 1.5,
    "prior_scale": 70.0,
    "version": 1,
}
FIRST_LISTS = "actions atmosphere expressions feelings non_photos places pleasures subjects threats"
FIRST_DIGEST = "cf4b473539700361"  # of those lists


def _from_format_1(description: dict[str, Any]) -> dict[str, Any]:
    """The description in format 2."""
    state = _unwrapped(description["state"])
    lists = {name: vocabulary.BUILT_IN.entries(name) for name in FIRST_LISTS.split()}
    if hashlib.sha256(json.dumps(lists).encode()).hexdigest()[:16] != FIRST_DIGEST:
        raise _other_features("the phrases and guesses of release 0.1.0, and the installed ones differ")
    definitions = Recipe.of(state["blocks"]).definitions
    recipe = {
        "blocks": [_describe_block(name, definition) for name, definition in definitions],
        "backbone": FIRST_BACKBONE,
        "vocabulary": {"lists": lists, **FIRST_CONSTANTS},
        "sources": FIRST_SOURCES,
    }
    return state | {"version": 2, "recipe": recipe, "ends": _first_ends(state)}


def _unwrapped(value: Any) -> Any:
    """Format 1 wrapped a dict as ``{"dict": ...}``, and a model as ``{"class": ..., "state": ...}``."""
    if isinstance(value, list):
        return [_unwrapped(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "class" in value:
        return {"class": value["class"], **_unwrapped(value["state"])}
    return {key: _unwrapped(item) for key, item in value["dict"].items()}


def _first_ends(state: dict[str, Any]) -> list[dict[str, Any]]:
    """One pair of ends held for all scales."""
    if state["ratings"] is None or state["scale"] is None:
        return []
    low, high = sorted(state["scale"])
    return [{"scale": name, "low": low, "high": high} for name in state["ratings"]["targets_"]]
