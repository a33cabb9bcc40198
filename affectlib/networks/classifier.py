"""A classifier from timm or torchvision as a source of class probabilities, with its maker's weights or a user's."""

import functools
import hashlib
import io
import pickle
import pickletools
import re
import zipfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from ..files import PathLike
from . import hub
from .source import NetworkSource

if TYPE_CHECKING:
    from .device import OnDevice

VERSION = 1  # raise it when a change here changes any value
# As torchvision names them, which takes seconds to import.
IMAGENET = Path(__file__).with_name("imagenet.txt")

# DenseNets from before torch 0.4 have "denselayer1.norm.1.weight" for today's "denselayer1.norm1.weight".
DOTTED = re.compile(r"(denselayer\d+\.(?:norm|relu|conv))\.([12]\.)")
OLD_MAGIC = 0x1950A86A20F9469CFC6C
ITEM_BYTES = {"Double": 8, "Long": 8, "Float": 4, "Int": 4, "Half": 2, "BFloat16": 2, "Short": 2}
ITEM_BYTES |= {"Char": 1, "Byte": 1, "Bool": 1}


def _class_name(line: str) -> str:
    if not line.startswith("/"):
        return line.strip()
    path = line.split()[0]  # Places365 writes "/a/apartment_building/outdoor 8"
    return path[3:].replace("/", " ").replace("_", " ")


@dataclass(frozen=True)
class Network(NetworkSource):
    """A classifier whose probabilities make a block, as in ``extract(paths, {"objects": Network(...)})``.

    Parameters
    ----------
    architecture : str
        A timm model with its tag, or a torchvision model such as ``"alexnet"``.
    library : "timm" or "torchvision"
    checkpoint : path, optional
        Weights in place of the published ones: safetensors, or a PyTorch file, of which only tensors and plain
        values are read. A missing or unknown key is an error.
    categories : path, optional
        A text file with a class on each line, in place of ImageNet's. With a torchvision checkpoint and
        ``categories_places365.txt``, this reads the official Places365 networks, and resizes as they expect.

    Examples
    --------
    >>> import affectlib as al
    >>> small = al.Network("resnet18.a1_in1k")
    >>> X = al.extract("photos/coffee.png", {"objects": small})
    >>> X.idxmax(axis=1).item()
    'objects__espresso'
    """

    architecture: str
    library: str = "timm"
    checkpoint: PathLike | None = None
    categories: PathLike | None = None

    def __post_init__(self) -> None:
        if self.library not in ("timm", "torchvision"):
            raise ValueError(f"library is 'timm' or 'torchvision', not {self.library!r}.")

    def labels(self) -> list[str]:
        """The classes' names.

        Returns
        -------
        list of str
            In the order of the block's columns.
        """
        if self.categories is None:
            return IMAGENET.read_text("utf-8").splitlines()
        lines = Path(self.categories).read_text("utf-8-sig").splitlines()
        names = [_class_name(line) for line in lines if line.strip()]
        counts = Counter(names)
        return [f"{name} {number}" if counts[name] > 1 else name for number, name in enumerate(names)]

    def _published(self) -> Any:
        from torchvision.models import get_model_weights

        return get_model_weights(self.architecture).DEFAULT

    @functools.cached_property
    def _inputs(self) -> dict[str, Any]:
        """What the network expects, under timm's names."""
        if self.library == "timm":
            import timm

            config = timm.get_pretrained_cfg(self.architecture)
            if config is None:
                raise ValueError(f"timm has no model {self.architecture!r}.")
            return config.to_dict()
        steps = self._published().transforms()
        places = self.categories is not None
        return {
            "input_size": steps.crop_size,
            "crop_pct": 224 / 256 if places else steps.crop_size[0] / steps.resize_size[0],
            "crop_mode": "squash" if places else "center",
            "interpolation": steps.interpolation.value,
            "mean": steps.mean,
            "std": steps.std,
        }

    def _repository(self) -> str:
        usual = f"timm/{self.architecture}"
        return usual if usual in hub.PINNED else self._inputs["hf_hub_id"]

    def _weights(self) -> str:
        if self.checkpoint is not None:
            with open(self.checkpoint, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        if self.library == "torchvision":
            return self._published().url
        repository = self._repository()
        return hub.PINNED.get(repository) or hub.fetch(repository).parent.name

    @property
    def signature(self) -> str:
        classes = "ImageNet" if self.categories is None else len(self.labels())
        return (
            f"network {VERSION}: {self.library} {self.architecture} at {self._weights()}, {classes} classes"
        )

    def prepare(self, image: Image.Image) -> np.ndarray:
        """The middle of the picture, or of its largest square, at the network's size.

        Parameters
        ----------
        image : PIL image

        Returns
        -------
        array of uint8 (side, side, 3)
        """
        size = self._inputs["input_size"][-1]
        share = min(self._inputs["crop_pct"], 1)
        is_squashed = self._inputs["crop_mode"] == "squash"
        width = share * (image.width if is_squashed else min(image.size))
        height = share * (image.height if is_squashed else min(image.size))
        left = (image.width - width) / 2
        top = (image.height - height) / 2
        resample = Image.Resampling[self._inputs["interpolation"].upper()]
        return np.asarray(image.resize((size, size), resample, (left, top, left + width, top + height)))

    def load(self, device: str, precision: str) -> "OnDevice":
        from torchvision.models import get_model

        from .device import OnDevice, Standardizing, choose_device, float_type
        from .libraries import timm_model

        chosen = choose_device(device)
        classes = len(self.labels())
        if self.library == "timm":
            weights = read_checkpoint(self.checkpoint or hub.fetch(self._repository()))
            model = timm_model(self.architecture, weights, num_classes=classes)
        elif self.checkpoint:
            model = get_model(self.architecture, num_classes=classes)
            model.load_state_dict(read_checkpoint(self.checkpoint))
        else:
            model = get_model(self.architecture, weights="DEFAULT", num_classes=classes)
        model = Standardizing(model, self._inputs["mean"], self._inputs["std"])
        return OnDevice(
            model, chosen, float_type(chosen, precision), finish=lambda logits: logits.softmax(-1)
        )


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
    import torch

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


def read_checkpoint(path: PathLike) -> dict[str, Any]:
    """A weights file as a state dict, without running anything from it."""
    from safetensors.torch import load_file

    content: Any = load_file(path) if str(path).endswith(".safetensors") else _read_torch(path)
    state = content.get("state_dict", content)
    return {_modern(key): tensor for key, tensor in state.items()}
