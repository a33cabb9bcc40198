"""Networks that run in their own library, timm or transformers, with that library's preprocessing.

They are loaded from fetched safetensors files only, and never with code from the hub.
"""

import functools
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn

from . import hub

# Entries of a config that make transformers look for code or weights elsewhere.
REDIRECTS = ("transformers_weights", "quantization_config", "configuration_files")

_importing = threading.Lock()  # transformers imports its parts on first use, which is not safe in threads


def timm_model(name: str, weights: Mapping[str, Tensor], **options: Any) -> Any:
    """The architecture that timm knows by `name`, with `weights`. A missing or unknown key is an error."""
    import timm

    model = timm.create_model(name, **options)
    model.load_state_dict(weights)
    return model


def _redirects(config: dict) -> Iterator[str]:
    for key, value in config.items():
        names_a_kernel = "_implementation" in key and "/" in str(value)
        if names_a_kernel or (key in REDIRECTS and value):
            yield key
        elif isinstance(value, dict):
            yield from _redirects(value)


def _folder(name: str, revision: str, *filenames: str) -> Path:
    """The folder that holds a model's config and `filenames`."""
    if found := list(_redirects(hub.fetch_json(name, "config.json", revision))):
        raise ValueError(
            f"{name} cannot be a backbone: its config asks for outside code or files ({found[0]})."
        )
    for filename in filenames:
        hub.fetch(name, filename, revision)
    return hub.fetch(name, "config.json", revision).parent


def _from_pretrained(loader: Any, folder: Path, **options: Any) -> Any:
    """Without transformers' chatter, which is as it was afterwards."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if had_bars:
        logging.disable_progress_bar()
    try:
        return loader.from_pretrained(folder, trust_remote_code=False, local_files_only=True, **options)
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def _transformers_model(name: str, revision: str) -> tuple[Any, bool]:
    """The model without its task's head, in float32, and whether its pooler has trained weights."""
    from transformers import AutoModel

    folder = _folder(name, revision)
    hub.fetch_weights(name, revision)
    options = {"use_safetensors": True, "dtype": "float32", "output_loading_info": True}
    model, report = _from_pretrained(AutoModel, folder, **options)
    missing = sorted(report["missing_keys"])
    if untrained := [key for key in missing if not key.startswith("pooler.")]:
        raise ValueError(f"{name} cannot be a backbone: its file has no weights for {untrained[0]}.")
    return model.eval(), not missing


@functools.cache
def _transform(name: str, revision: str) -> Callable[[Image.Image], Tensor]:
    config = hub.fetch_json(name, "config.json", revision)
    if "pretrained_cfg" in config:
        from timm.data import create_transform, resolve_data_config

        return create_transform(**resolve_data_config(pretrained_cfg=config["pretrained_cfg"]))

    from transformers import AutoImageProcessor

    processor = _from_pretrained(AutoImageProcessor, _folder(name, revision, "preprocessor_config.json"))
    return lambda image: processor(image, return_tensors="pt")["pixel_values"][0]


def prepare(name: str, revision: str, image: Image.Image) -> np.ndarray:
    """The model's input, (3, height, width)."""
    with _importing:
        transform = _transform(name, revision)
    return transform(image).numpy()


class ImageEmbedding(nn.Module):
    """From what `prepare` gives to the model's pooled output."""

    def __init__(self, name: str, revision: str) -> None:
        super().__init__()
        self.is_timm = "pretrained_cfg" in hub.fetch_json(name, "config.json", revision)
        if self.is_timm:
            weights = load_file(hub.fetch(name, hub.WEIGHTS, revision))
            self.model = timm_model(f"local-dir:{_folder(name, revision)}", weights)
            self.model.reset_classifier(0)  # so that it gives what the classifier would get
        else:
            self.model, self.has_pooler = _transformers_model(name, revision)

    def forward(self, pixels: Tensor) -> Tensor:
        first_weights = next(self.parameters())
        pixels = pixels.to(first_weights.dtype)
        if self.is_timm:
            return self.model(pixels)
        if hasattr(self.model, "get_image_features"):  # projected into the space that it shares with text
            return self.model.get_image_features(pixel_values=pixels).pooler_output
        output = self.model(pixel_values=pixels)
        hidden = output.last_hidden_state
        if not self.has_pooler:  # a ViT that was saved as a classifier, which reads its first token
            return hidden[:, 0]
        if output.get("pooler_output") is not None:
            return output.pooler_output.flatten(1)
        return hidden.mean((2, 3)) if hidden.ndim == 4 else hidden.mean(1)


def load_text(name: str, revision: str) -> Callable[[list[str]], np.ndarray]:
    """A function from prompts to unit vectors."""
    from transformers import PreTrainedTokenizerFast  # AutoTokenizer would build the tokenizer a second time

    model, _ = _transformers_model(name, revision)
    if not hasattr(model, "get_text_features"):
        raise ValueError(f"{name} does not embed text beside pictures, so it cannot score phrases.")
    folder = _folder(name, revision, "tokenizer.json", "tokenizer_config.json")
    tokenizer = _from_pretrained(PreTrainedTokenizerFast, folder)
    length = model.config.text_config.max_position_embeddings

    @torch.inference_mode()
    def embed(prompts: list[str]) -> np.ndarray:
        tokens = tokenizer(
            prompts, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        )
        return nn.functional.normalize(model.get_text_features(**tokens).pooler_output).numpy()

    return embed
