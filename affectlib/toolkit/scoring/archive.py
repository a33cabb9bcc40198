"""The container of a model file: a zip of NumPy arrays and one JSON description that names them."""

import hashlib
import json
from typing import Any

import numpy as np

from ...files import PathLike, replacing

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
