"""The model file: a zip of NumPy arrays and one JSON description. Reading it runs no code from it."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from ..files import PathLike, replacing
from ..models.kernel import LearnedKernel
from ..models.learners import KernelRegressor, KernelSoftmax
from ..scoring.familiarity import Familiarity
from .concept_model import ConceptModel

FORMAT, VERSION = "affectlib model", 1
# The names and these classes' attributes are the format. Changing either needs a new version and a migration.
CLASSES = {c.__name__: c for c in (ConceptModel, Familiarity, KernelRegressor, KernelSoftmax, LearnedKernel)}


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        array = np.ascontiguousarray(value.astype(str) if value.dtype == object else value)
        name = hashlib.sha256(repr((array.dtype, array.shape)).encode() + array.tobytes()).hexdigest()[:16]
        arrays[name] = (
            array  # named by content, so that the landmarks which the kernels share are stored once
        )
        return {"array": name}
    if isinstance(value, dict):
        return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return [_encode(item, arrays) for item in value]
    if type(value) in CLASSES.values():
        return {"class": type(value).__name__, "state": _encode(vars(value), arrays)}
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, arrays: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        array = arrays[value["array"]]
        return array.astype(object) if array.dtype.kind == "U" else array
    if "dict" in value:
        return {key: _decode(item, arrays) for key, item in value["dict"].items()}
    model: Any = CLASSES[value["class"]]()
    vars(model).update(_decode(value["state"], arrays))
    return model


def write(state: dict[str, Any], path: PathLike) -> None:
    arrays: dict[str, Any] = {}
    description = json.dumps({"format": FORMAT, "version": VERSION, "state": _encode(state, arrays)})
    with replacing(path) as scratch, open(scratch, "wb") as file:
        np.savez_compressed(file, description=np.frombuffer(description.encode(), np.uint8), **arrays)


def read(path: PathLike) -> dict[str, Any]:
    with Path(path).open("rb") as file:
        try:
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
            description = json.loads(arrays["description"].tobytes())
            if description["format"] == FORMAT and description["version"] <= VERSION:
                return _decode(description["state"], arrays)
        except Exception as error:  # zipfile, zlib, NumPy and json each fail in their own way
            raise ValueError(f"{path} is not an affectlib model, or is damaged.") from error
    raise ValueError(f"{path} has format version {description['version']}, and needs a newer affectlib.")
