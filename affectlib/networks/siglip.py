"""SigLIP models, which run in our own towers. Describing one needs no torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from PIL import Image

from ..features.placement import FIRST_INT8, FLOATS, INT8_AND_BFLOAT16
from .halves import IMAGE, TEXT, fetch_half

if TYPE_CHECKING:
    from ..features.runtime import Runner

# Settings of transformers' configs for which the towers have only the usual value.
FIXED = {
    "hidden_act": "gelu_pytorch_tanh",
    "layer_norm_eps": 1e-6,
    "num_channels": 3,
    "vision_use_head": True,
}


def fits_tower(config: dict, side: str = "vision_config") -> bool:
    if config.get("model_type") != "siglip":
        return False
    return all(config[side].get(name, usual) == usual for name, usual in FIXED.items())


@dataclass(frozen=True)
class Shape:
    """The sizes of a tower's layers."""

    width: int
    mlp_width: int
    heads: int
    depth: int

    @property
    def can_be_rotated(self) -> bool:
        """Whether the eight-bit layers fit, which mix their inputs in sixteens."""
        return self.width % 16 == 0 and self.mlp_width % 16 == 0


@dataclass(frozen=True)
class ImageShape(Shape):
    side: int  # in pixels
    patch: int


@dataclass(frozen=True)
class TextShape(Shape):
    words: int
    length: int  # in tokens
    output_width: int


def _layer_sizes(config: dict) -> dict[str, int]:
    """A config lists only what differs from the defaults."""
    return {
        "width": config.get("hidden_size", 768),
        "mlp_width": config.get("intermediate_size", 3072),
        "heads": config.get("num_attention_heads", 12),
        "depth": config.get("num_hidden_layers", 12),
    }


def text_shape(config: dict) -> TextShape:
    text = config["text_config"]
    sizes = _layer_sizes(text)
    return TextShape(
        **sizes,
        words=text.get("vocab_size", 32000),
        length=text.get("max_position_embeddings", 64),
        output_width=text.get("projection_size") or sizes["width"],
    )


def _tower(name: str, revision: str, half: str, build: Callable[[], Any], arithmetic: str) -> Any:
    from .tower import from_weights, read_weights

    tower = from_weights(read_weights(fetch_half(name, revision, half), half), build)
    if arithmetic == FIRST_INT8:
        from ..features import first_int8

        first_int8.quantize(tower)
    elif arithmetic not in FLOATS:
        from . import int8

        int8.quantize(tower, arithmetic == INT8_AND_BFLOAT16)
    return tower


def load_text_tower(name: str, revision: str, shape: TextShape, arithmetic: str) -> "Runner":
    from ..features.runtime import Runner
    from .tower import TextTower

    tower = _tower(name, revision, TEXT, lambda: TextTower(shape), arithmetic)
    return Runner(tower, "cpu", arithmetic, per_stream=8)


@dataclass(frozen=True)
class SiglipEncoder:
    """Gives the embedding, then the mean patch after each of `layers`, as unit vectors end to end."""

    name: str
    revision: str
    layers: tuple[int, ...]
    shape: ImageShape
    resample: int
    mean: tuple[float, ...]
    std: tuple[float, ...]

    @classmethod
    def described_by(
        cls, config: dict, processor: dict, name: str, revision: str, layers: tuple[int, ...]
    ) -> Self:
        vision = config["vision_config"]
        side = vision.get("image_size", 224)
        shape = ImageShape(**_layer_sizes(vision), side=side, patch=vision.get("patch_size", 16))
        mean = tuple(processor["image_mean"])
        std = tuple(processor["image_std"])
        return cls(name, revision, layers, shape, processor["resample"], mean, std)

    @property
    def width(self) -> int:
        return self.shape.width

    @property
    def side(self) -> int:
        return self.shape.side

    def prepare(self, image: Image.Image) -> np.ndarray:
        return np.asarray(image.resize((self.side, self.side), self.resample))

    def load(self, device: str, arithmetic: str) -> "Runner":
        from ..features.runtime import Runner, Standardizing
        from .tower import ImageTower

        tower = _tower(
            self.name, self.revision, IMAGE, lambda: ImageTower(self.shape, self.layers), arithmetic
        )
        return Runner(Standardizing(tower, self.mean, self.std), device, arithmetic)
