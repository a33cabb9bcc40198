"""SigLIP models, which run in our own tower. Describing one needs no torch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from PIL import Image

from . import hub

if TYPE_CHECKING:
    from .runtime import Runner

# Settings of transformers' SiglipVisionConfig for which the tower has only the usual value.
FIXED = {
    "hidden_act": "gelu_pytorch_tanh",
    "layer_norm_eps": 1e-6,
    "num_channels": 3,
    "vision_use_head": True,
}


def fits_tower(config: dict) -> bool:
    if config.get("model_type") != "siglip":
        return False
    return all(config["vision_config"].get(name, usual) == usual for name, usual in FIXED.items())


@dataclass(frozen=True)
class Shape:
    """The sizes of a tower. `side` and `patch` are in pixels."""

    width: int
    mlp_width: int
    heads: int
    depth: int
    side: int
    patch: int


@dataclass(frozen=True)
class SiglipEncoder:
    """Gives the embedding, then the mean patch after each of `layers`, as unit vectors end to end."""

    name: str
    revision: str
    layers: tuple[int, ...]
    shape: Shape
    resample: int
    mean: tuple[float, ...]
    std: tuple[float, ...]

    @classmethod
    def described_by(
        cls, config: dict, processor: dict, name: str, revision: str, layers: tuple[int, ...]
    ) -> Self:
        vision = config["vision_config"]
        shape = Shape(  # a config lists only what differs from these defaults
            width=vision.get("hidden_size", 768),
            mlp_width=vision.get("intermediate_size", 3072),
            heads=vision.get("num_attention_heads", 12),
            depth=vision.get("num_hidden_layers", 12),
            side=vision.get("image_size", 224),
            patch=vision.get("patch_size", 16),
        )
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

    def load(self, device: Any, arithmetic: str) -> "Runner":
        from . import int8, tower
        from .runtime import Runner, Standardizing

        weights = tower.read_weights(hub.fetch_weights(self.name, self.revision))
        model = tower.from_weights(weights, self.shape, self.layers)
        if arithmetic == "int8":
            int8.quantize(model)
        return Runner(Standardizing(model, self.mean, self.std), device, arithmetic)
