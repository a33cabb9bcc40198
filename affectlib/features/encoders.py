"""Image models that run in their own library, timm or transformers, with that library's preprocessing."""

import functools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from ..files import Cache
from ..networks import hub
from . import pretrained

if TYPE_CHECKING:
    from .runtime import Runner

_importing = threading.Lock()  # transformers imports its parts on first use, which is not safe in threads


@dataclass(frozen=True)
class LibraryEncoder(ABC):
    name: str
    revision: str

    @abstractmethod
    def transform(self) -> Callable[[Image.Image], Any]:
        """From a picture to a tensor, (3, height, width)."""

    @abstractmethod
    def model(self) -> tuple[Any, Callable[[Any, Any], Any]]:
        """The torch module, and a function from it and a batch to pooled vectors."""

    def prepare(self, image: Image.Image) -> np.ndarray:
        with _importing:
            transform = _transform(self)
        return transform(image).numpy()

    def load(self, device: str, arithmetic: str) -> "Runner":
        from .runtime import Embedding, Runner

        return Runner(Embedding(*self.model()), device, arithmetic)

    @property
    def width(self) -> int:
        return _sizes(self)[0]

    @property
    def side(self) -> int:
        return _sizes(self)[1]


@functools.cache
def _transform(encoder: LibraryEncoder) -> Callable[[Image.Image], Any]:
    return encoder.transform()


@functools.cache
def _sizes(encoder: LibraryEncoder) -> tuple[int, int]:
    """The embedding's length and the input's side. Configs name them in many ways, so the model is tried once."""
    cache = Cache(f"sizes of {encoder.name}")
    sizes = cache.get(encoder.revision)
    if sizes is None:
        sizes = np.array(_try_out(encoder))
        cache.put(encoder.revision, sizes)
    return int(sizes[0]), int(sizes[1])


def _try_out(encoder: LibraryEncoder) -> tuple[int, int]:
    gradient = Image.linear_gradient("L").convert("RGB")
    wide = encoder.prepare(gradient.resize((400, 300)))
    tall = encoder.prepare(gradient.resize((300, 400)))
    if wide.ndim != 3 or wide.shape != tall.shape:
        raise ValueError(f"{encoder.name} cannot be a backbone: it does not bring pictures to one size.")
    first, second = encoder.load("cpu", "float32")(np.stack([wide, wide]))
    if not np.allclose(first, second, atol=1e-4):
        raise ValueError(
            f"{encoder.name} cannot be a backbone: it gives a picture a new embedding each time."
        )
    return len(first), max(wide.shape)


class TimmEncoder(LibraryEncoder):
    """The embedding is what the classifier would get."""

    def _untrained(self) -> Any:
        import timm

        folder = hub.fetch(self.name, "config.json", self.revision).parent
        return timm.create_model(f"local-dir:{folder}", pretrained=False)

    def transform(self) -> Callable[[Image.Image], Any]:
        from timm.data import create_transform, resolve_data_config

        config = hub.fetch_json(self.name, "config.json", self.revision)
        return create_transform(**resolve_data_config(pretrained_cfg=config["pretrained_cfg"]))

    def model(self) -> tuple[Any, Callable[[Any, Any], Any]]:
        from safetensors.torch import load_file

        model = self._untrained()
        model.load_state_dict(load_file(hub.fetch(self.name, hub.WEIGHTS, self.revision)))
        model.reset_classifier(0)
        return model, lambda model, pixels: model(pixels)


class TransformersEncoder(LibraryEncoder):
    """The embedding is the projected one of an image-text model, and otherwise the pooled output."""

    def transform(self) -> Callable[[Image.Image], Any]:
        processor = pretrained.image_processor(self.name, self.revision)
        return lambda image: processor(image, return_tensors="pt")["pixel_values"][0]

    def model(self) -> tuple[Any, Callable[[Any, Any], Any]]:
        model, has_pooler = pretrained.model(self.name, self.revision)
        if hasattr(model, "get_image_features"):
            return model, _projected
        return model, _pooled if has_pooler else _class_token


def _projected(model: Any, pixels: Any) -> Any:
    return model.get_image_features(pixel_values=pixels).pooler_output


def _pooled(model: Any, pixels: Any) -> Any:
    """A model that does not pool gives the mean over its positions."""
    output = model(pixel_values=pixels)
    if output.get("pooler_output") is not None:
        return output.pooler_output.flatten(1)
    hidden = output.last_hidden_state
    return hidden.mean((2, 3)) if hidden.ndim == 4 else hidden.mean(1)


def _class_token(model: Any, pixels: Any) -> Any:
    """For a ViT that was saved as a classifier: it reads this token, and its pooler was never trained."""
    return model(pixel_values=pixels).last_hidden_state[:, 0]
