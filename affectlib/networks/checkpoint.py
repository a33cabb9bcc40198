"""A user's weights file as a state dict, without running anything from it."""

import io
import pickle
import pickletools
import re
import zipfile
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from ..files import PathLike

# DenseNets from before torch 0.4 have "denselayer1.norm.1.weight" for today's "denselayer1.norm1.weight".
DOTTED = re.compile(r"(denselayer\d+\.(?:norm|relu|conv))\.([12]\.)")
OLD_MAGIC = 0x1950A86A20F9469CFC6C
ITEM_BYTES = {"Double": 8, "Long": 8, "Float": 4, "Int": 4, "Half": 2, "BFloat16": 2, "Short": 2}
ITEM_BYTES |= {"Char": 1, "Byte": 1, "Bool": 1}


def _scan(file: io.BytesIO) -> list[tuple[str, Any, int]]:
    """The next pickle's literals and storage references, as (opcode, value, position). Nothing is built."""
    found: list[tuple[str, Any, int]] = []
    memo: dict[Any, Any] = {}
    for opcode, value, position in pickletools.genops(file):
        if opcode.name.endswith("PUT"):
            memo[value] = found[-1][1] if found else None
        elif opcode.name.endswith("GET"):
            found.append((opcode.name, memo[value], position or 0))
        elif opcode.name in ("NONE", "BINPERSID") or (value is not None and opcode.name != "PROTO"):
            found.append((opcode.name, value, position or 0))
    return found


def _repacked(content: bytes) -> io.BytesIO:
    """A file from before torch 1.6 in today's zip format, the only one that torch 2.16 reads safely.

    The old format is five pickles (a magic number, a version, a system's description, the object, the storages'
    keys) and then each storage's length and bytes. The object is copied unread, but for one field: a reference to
    a storage was ("storage", type, key, device, length, view), and now has no view.
    """
    file = io.BytesIO(content)
    if [value for _, value, _ in _scan(file)] != [OLD_MAGIC]:
        raise ValueError("it is neither a PyTorch nor a safetensors file")
    _scan(file)
    _scan(file)
    start = file.tell()
    found = _scan(file)
    pickled = bytearray(content[start : file.tell()])
    sizes = {}  # of the storages, in bytes
    references = [number for number, (opcode, _, _) in enumerate(found) if opcode == "BINPERSID"]
    for number in reversed(references):
        tag, kind, key, _, length, view = (value for _, value, _ in found[number - 6 : number])
        if tag != "storage" or view is not None:
            raise ValueError("it holds more than whole tensors and plain values")
        sizes[key] = length * ITEM_BYTES[kind.split()[1].removesuffix("Storage")]
        _, _, position = found[number - 1]
        del pickled[position - start]

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("archive/data.pkl", pickled)
        archive.writestr("archive/version", "3")
        for _, key, _ in _scan(file):
            file.read(8)  # the length again
            values = file.read(sizes[key])
            if len(values) != sizes[key]:  # which torch 2.9 would not notice
                raise ValueError("it is cut short")
            archive.writestr(f"archive/data/{key}", values)
    packed.seek(0)
    return packed


def _read_torch(path: PathLike) -> Any:
    content = Path(path).read_bytes()
    try:
        file = io.BytesIO(content) if content.startswith(b"PK") else _repacked(content)
        return torch.load(file, "cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ValueError(
            f"{path} holds more than tensors and plain values, and reading it could run code. "
            "Ask its maker for the state dict, or for a safetensors file."
        ) from error
    except (ValueError, LookupError, RuntimeError, EOFError) as error:
        raise ValueError(f"{path} cannot be read as a checkpoint: {error}") from error


def _modern(key: str) -> str:
    unwrapped = re.sub(r"(^|\.)module\.", r"\1", key)  # DataParallel's prefix, which AlexNet has inside
    return DOTTED.sub(r"\1\2", unwrapped)


def read_checkpoint(path: PathLike) -> dict[str, torch.Tensor]:
    content: Any = load_file(path) if str(path).endswith(".safetensors") else _read_torch(path)
    state = content.get("state_dict", content)
    return {_modern(key): tensor for key, tensor in state.items()}
