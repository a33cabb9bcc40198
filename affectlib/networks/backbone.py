"""Any image model on the hub, pinned, as a source of embeddings."""

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ..features.encoders import TimmEncoder, TransformersEncoder
from ..features.placement import FIRST_INT8, INT8
from ..features.source import MIN_SIDE, Plan, Prepare, Source, network_plan
from ..pictures.borders import without_borders
from . import hub
from .halves import IMAGE, fetch_half
from .hub import BASE_NAME, LARGE_NAME
from .siglip import SiglipEncoder, fits_tower

# Raise it when a change to an encoder or tower.py changes any float32 value. Saved models are then refused.
VERSION = 1
TRIMMED = 1  # the same, for pictures/borders.py

# What the SigLIP 2 models' own files say at the pinned revisions, so that they are described without a download.
LARGE_SIZES = {
    "hidden_size": 1024,
    "intermediate_size": 4096,
    "num_attention_heads": 16,
    "num_hidden_layers": 24,
}
VISION_CONFIGS = {BASE_NAME: {}, LARGE_NAME: LARGE_SIZES | {"image_size": 256}}
PROCESSOR = {"resample": 2, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
LOGIT_SCALES = {BASE_NAME: 112.67, LARGE_NAME: 108.0497}


def _repository(name: str) -> str:
    if "/" not in name and "." not in name:
        import timm

        if not timm.is_model_pretrained(name):
            raise ValueError(f"timm has no pretrained model {name!r}. A hub name looks like 'owner/model'.")
        name = timm.models.get_pretrained_cfg_value(name, "hf_hub_id") or name
    repository = name if "/" in name else f"timm/{name}"
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository):
        raise ValueError(f"{name!r} is not the name of a model on the hub, such as 'facebook/dinov2-small'.")
    return repository


def _trimmed(prepare: Prepare, image: Image.Image) -> np.ndarray:
    return prepare(without_borders(image))


@dataclass(frozen=True, init=False)
class Backbone(Source):
    """An image model whose embedding, scaled to length 1, makes a block.

    The embedding is the model's pooled output, after its own preprocessing. A model that also reads text, such
    as SigLIP or CLIP, can be the `backbone` of `extract` and `Scorer.fit`, and then gives phrases, the prior and
    reasons too. Only safetensors weights are read, and no code from the hub is run.

    Parameters
    ----------
    name : str
        A transformers or timm model on the Hugging Face hub, or timm's name for one.
    revision : str, optional
        A commit, branch or tag, which is resolved to a commit at once. By default the one that is on this
        machine, else the latest. SigLIP 2 base and large default to the commits that this book used.
    layers : (int, int), optional
        For SigLIP models, the layers behind ``early_layer`` and ``late_layer``, counted from 1. By default a
        quarter and three quarters of the way up.
    trim : bool
        Cut plain borders off each picture first, so that a frame or padding does not change its embedding.

    Examples
    --------
    >>> import affectlib as al
    >>> dino = al.Backbone("facebook/dinov2-small")
    >>> al.extract(al.sample_photos()[["cat"]], {"dino": dino}).shape
    (1, 384)
    >>> al.SIGLIP.name, al.SIGLIP.width, al.SIGLIP.layers, al.SIGLIP.logit_scale
    ('google/siglip2-base-patch16-224', 768, (3, 9), 112.67)
    """

    name: str
    revision: str
    layers: tuple[int, ...]
    trim: bool

    def __init__(
        self, name: str, revision: str | None = None, layers: Sequence[int] | None = None, trim: bool = True
    ) -> None:
        object.__setattr__(self, "trim", bool(trim))
        object.__setattr__(self, "name", _repository(name))
        object.__setattr__(self, "revision", hub.commit(self.name, revision))
        if layers is None:
            depth = self._depth()
            layers = (math.ceil(depth / 4), math.ceil(3 * depth / 4)) if depth else ()
        object.__setattr__(self, "layers", tuple(map(int, layers)))

    @property
    def _is_described(self) -> bool:
        return self.name in VISION_CONFIGS and self.revision == hub.PINNED[self.name]

    @functools.cached_property
    def _config(self) -> dict:
        if self._is_described:
            return {"model_type": "siglip", "vision_config": VISION_CONFIGS[self.name], "text_config": {}}
        return hub.fetch_json(self.name, "config.json", self.revision)

    def _depth(self) -> int:
        """How many layers can be read."""
        return self._config["vision_config"].get("num_hidden_layers", 12) if fits_tower(self._config) else 0

    @functools.cached_property
    def _encoder(self) -> SiglipEncoder | TimmEncoder | TransformersEncoder:
        readable = all(1 <= layer <= self._depth() for layer in self.layers)
        if not readable or len(self.layers) not in (0, 2):
            raise ValueError(
                f"layers names two layers of a SigLIP model, and {self.name} has no {self.layers}."
            )
        if "pretrained_cfg" in self._config:
            return TimmEncoder(self.name, self.revision)
        if not fits_tower(self._config):
            return TransformersEncoder(self.name, self.revision)
        if self._is_described:
            processor = PROCESSOR
        else:
            processor = hub.fetch_json(self.name, "preprocessor_config.json", self.revision)
        return SiglipEncoder.described_by(self._config, processor, self.name, self.revision, self.layers)

    @property
    def signature(self) -> str:
        trimmed = f", trimmed {TRIMMED}" if self.trim else ""
        return f"backbone {VERSION}: {self.name} at {self.revision}, layers {list(self.layers)}{trimmed}"

    @property
    def width(self) -> int:
        """The length of the embedding."""
        return self._encoder.width

    @property
    def row_length(self) -> int:
        return self.width * (1 + len(self.layers))

    @property
    def reads_text(self) -> bool:
        """Whether the model embeds phrases in the same space as pictures."""
        return "text_config" in self._config and "vision_config" in self._config

    @property
    def logit_scale(self) -> float:
        """The factor, learned in the model's training, that turns a phrase's cosine into a logit."""
        if self._is_described:
            return LOGIT_SCALES[self.name]

        from safetensors import safe_open

        for path in hub.fetch_weights(self.name, self.revision):
            with safe_open(path, "pt") as file:
                names = file.keys()
                if "logit_scale" in names:
                    return math.exp(file.get_tensor("logit_scale").item())
        raise ValueError(f"{self.name} has no logit scale: it was not trained to match pictures and text.")

    @property
    def integers(self) -> str | None:
        """The eight-bit form that the network has, if any."""
        encoder = self._encoder
        return INT8 if isinstance(encoder, SiglipEncoder) and encoder.shape.can_be_rotated else None

    def plan(self, device: str, precision: str) -> Plan:
        encoder = self._encoder
        min_side = MIN_SIDE if encoder.side <= 256 else round(1.5 * encoder.side)
        prepare = functools.partial(_trimmed, encoder.prepare) if self.trim else encoder.prepare
        fetch = functools.partial(fetch_half, self.name, self.revision, IMAGE)
        return network_plan(
            encoder, self.identity, prepare, device, precision, self.integers, min_side, fetch
        )


class FirstBackbone(Backbone):
    """As saved models of format 1 have it: with their eight-bit layers, and with phrases in float32."""

    @property
    def integers(self) -> str:
        return FIRST_INT8


SIGLIP = Backbone(BASE_NAME)
LARGE = Backbone(LARGE_NAME)
