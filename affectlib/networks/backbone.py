"""Any image model on the hub, pinned, as a source of embeddings."""

import functools
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from ..files import Cache
from ..pictures.borders import without_borders
from . import hub
from .hub import BASE_NAME, LARGE_NAME
from .source import MIN_SIDE, NetworkSource

if TYPE_CHECKING:
    from .device import OnDevice

# Raise it when a change here, in siglip.py or in libraries.py changes any float32 value. Saved models are
# then refused.
VERSION = 1
TRIMMED = 1  # the same, for pictures/borders.py

# transformers' defaults for SigLIP, since a config lists only what differs. Our towers need the first four as they are.
FIXED = {
    "hidden_act": "gelu_pytorch_tanh",
    "layer_norm_eps": 1e-6,
    "num_channels": 3,
    "vision_use_head": True,
}
DEFAULTS = {
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_attention_heads": 12,
    "num_hidden_layers": 12,
    "image_size": 224,
    "patch_size": 16,
    "vocab_size": 32000,
    "max_position_embeddings": 64,
}

# What the SigLIP 2 models' own files say at the pinned revisions, so that they are described without a download.
VISION_CONFIGS = {
    BASE_NAME: {},
    LARGE_NAME: {
        "hidden_size": 1024,
        "intermediate_size": 4096,
        "num_attention_heads": 16,
        "num_hidden_layers": 24,
        "image_size": 256,
    },
}
PROCESSOR = {"resample": 2, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
LOGIT_SCALES = {BASE_NAME: 112.67, LARGE_NAME: 108.0497}


def _tower_config(config: dict, side: str) -> dict | None:
    """One side of a model's config with its defaults, or None if our towers cannot run it."""
    if config.get("model_type") != "siglip":
        return None
    is_usual = all(config[side].get(name, usual) == usual for name, usual in FIXED.items())
    return DEFAULTS | config[side] if is_usual else None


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


@dataclass(frozen=True, init=False)
class Backbone(NetworkSource):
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
    >>> X = al.extract("photos/cat.png", {"dino": dino})
    >>> X.columns[[0, -1]].tolist()
    ['dino__0', 'dino__383']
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
            depth = self._depth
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

    @functools.cached_property
    def _tower(self) -> dict | None:
        """The config of the image tower and its processor, for a model that runs in siglip.py."""
        config = _tower_config(self._config, "vision_config")
        if config is None:
            return None
        if self._is_described:
            return PROCESSOR | config
        return hub.fetch_json(self.name, "preprocessor_config.json", self.revision) | config

    @property
    def _depth(self) -> int:
        """How many layers can be read."""
        return self._tower["num_hidden_layers"] if self._tower else 0

    @functools.cached_property
    def _sizes(self) -> tuple[int, int]:
        """The embedding's length and the input's side."""
        are_readable = all(1 <= layer <= self._depth for layer in self.layers)
        if not are_readable or len(self.layers) not in (0, 2):
            raise ValueError(
                f"layers names two layers of a SigLIP model, and {self.name} has no {self.layers}."
            )
        if self._tower:
            return self._tower["hidden_size"], self._tower["image_size"]
        cache = Cache(f"sizes of {self.name}")
        sizes = cache.get(self.revision)
        if sizes is None:
            sizes = self._try_out()
            cache.put(self.revision, sizes)
        return int(sizes[0]), int(sizes[1])

    def _try_out(self) -> np.ndarray:
        """Other models' configs name their sizes in many ways, so the model is run once."""
        gradient = Image.linear_gradient("L").convert("RGB")
        wide = self.prepare(gradient.resize((400, 300)))
        tall = self.prepare(gradient.resize((300, 400)))
        if wide.ndim != 3 or wide.shape != tall.shape:
            raise ValueError(f"{self.name} cannot be a backbone: it does not bring pictures to one size.")
        network = self.load("cpu", "float32")
        first, second = network(np.stack([wide, wide]))
        if not np.allclose(first, second, atol=1e-4):
            raise ValueError(
                f"{self.name} cannot be a backbone: it gives a picture a new embedding each time."
            )
        return np.array([len(first), max(wide.shape)])

    @property
    def signature(self) -> str:
        trimmed = f", trimmed {TRIMMED}" if self.trim else ""
        return f"backbone {VERSION}: {self.name} at {self.revision}, layers {list(self.layers)}{trimmed}"

    @property
    def width(self) -> int:
        """The length of the embedding."""
        width, _ = self._sizes
        return width

    @property
    def min_side(self) -> int:
        _, side = self._sizes
        return MIN_SIDE if side <= 256 else round(1.5 * side)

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

    def prepare(self, image: Image.Image) -> np.ndarray:
        if self.trim:
            image = without_borders(image)
        if self._tower:
            side = self._tower["image_size"]
            return np.asarray(image.resize((side, side), self._tower["resample"]))

        from . import libraries

        return libraries.prepare(self.name, self.revision, image)

    def load(self, device: str, precision: str) -> "OnDevice":
        """The image network.

        Parameters
        ----------
        device, precision : str
            As for `extract`.

        Returns
        -------
        function
            From a stack of `prepare`'s arrays to a row for each: the embedding, then the mean patch after each of
            `layers`, as unit vectors end to end.
        """
        if self._tower:
            from . import siglip

            return siglip.load_image(self.name, self.revision, self._tower, self.layers, device, precision)

        from torch.nn.functional import normalize

        from .device import OnDevice, choose_device, float_type
        from .libraries import ImageEmbedding

        chosen = choose_device(device)
        model = ImageEmbedding(self.name, self.revision)
        return OnDevice(model, chosen, float_type(chosen, precision), finish=normalize)

    def load_text(self, precision: str) -> Callable[[list[str]], np.ndarray]:
        """The text network.

        Parameters
        ----------
        precision : str
            As for `extract`.

        Returns
        -------
        function
            From a list of prompts to their unit vectors.
        """
        config = _tower_config(hub.fetch_json(self.name, "config.json", self.revision), "text_config")
        tokenizer = hub.fetch_json(self.name, "tokenizer_config.json", self.revision)
        has_no_mask = tokenizer.get("model_input_names") == ["input_ids"]
        if config and has_no_mask:
            from . import siglip

            return siglip.load_text(self.name, self.revision, config, tokenizer["pad_token"], precision)

        from . import libraries

        return libraries.load_text(self.name, self.revision)


SIGLIP = Backbone(BASE_NAME)
LARGE = Backbone(LARGE_NAME)
