"""A classifier from timm or torchvision as a source of class probabilities."""

import functools
import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from ..features.source import Plan, Source, network_plan
from ..files import PathLike
from . import hub

if TYPE_CHECKING:
    from ..features.runtime import Runner

VERSION = 1  # raise it when a change here changes any value


def _cropped(image: Image.Image, size: int, share: float, squash: bool, resample: int) -> np.ndarray:
    """The central `share` of the picture, or of its largest square, at `size` pixels."""
    width = share * (image.width if squash else min(image.size))
    height = share * (image.height if squash else min(image.size))
    left = (image.width - width) / 2
    top = (image.height - height) / 2
    return np.asarray(image.resize((size, size), resample, (left, top, left + width, top + height)))


def _class_name(line: str) -> str:
    if not line.startswith("/"):
        return line.strip()
    path = line.split()[0]  # Places365 writes "/a/apartment_building/outdoor 8"
    return path[3:].replace("/", " ").replace("_", " ")


def _digest(path: PathLike) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Network(Source):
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
    >>> al.extract(al.sample_photos()[["coffee"]], {"objects": small}).iloc[0].idxmax()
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
        """The classes' names, in the order of the block's columns."""
        if self.categories is None:
            from torchvision.models import ResNet50_Weights

            return ResNet50_Weights.DEFAULT.meta["categories"]
        lines = Path(self.categories).read_text("utf-8-sig").splitlines()
        names = [_class_name(line) for line in lines if line.strip()]
        counts = Counter(names)
        return [f"{name} {number}" if counts[name] > 1 else name for number, name in enumerate(names)]

    def _published(self) -> Any:
        from torchvision.models import get_model_weights

        return get_model_weights(self.architecture).DEFAULT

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
        return usual if usual in hub.PINNED else self._inputs()["hf_hub_id"]

    def _weights(self) -> str:
        if self.checkpoint is not None:
            return _digest(self.checkpoint)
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

    @property
    def row_length(self) -> int:
        return len(self.labels())

    def plan(self, device: str, precision: str) -> Plan:
        inputs = self._inputs()
        crop = {
            "size": inputs["input_size"][-1],
            "share": min(inputs["crop_pct"], 1),
            "squash": inputs["crop_mode"] == "squash",
            "resample": int(Image.Resampling[inputs["interpolation"].upper()]),
        }
        prepare = functools.partial(_cropped, **crop)
        return network_plan(self, f"{self.identity}, {crop}", prepare, device, precision)

    def load(self, device: str, arithmetic: str) -> "Runner":
        import timm
        import torchvision

        from ..features.runtime import Runner, Standardizing
        from .checkpoint import read_checkpoint

        file = self.checkpoint
        if self.library == "timm":
            model = timm.create_model(self.architecture, num_classes=self.row_length)
            file = file or hub.fetch(self._repository())
        else:
            weights = None if file else "DEFAULT"
            model = torchvision.models.get_model(
                self.architecture, weights=weights, num_classes=self.row_length
            )
        if file is not None:
            model.load_state_dict(read_checkpoint(file), strict=True)
        inputs = self._inputs()
        model = Standardizing(model, inputs["mean"], inputs["std"])
        return Runner(model, device, arithmetic, finish=lambda logits: logits.softmax(-1))
