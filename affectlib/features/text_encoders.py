"""From prompts to unit vectors: in our own tower for SigLIP, and in transformers for any other model."""

import functools
from collections.abc import Callable

import numpy as np

from ..networks import hub
from ..networks.siglip import fits_tower, load_text_tower, text_shape
from . import placement, pretrained

Encode = Callable[[list[str]], np.ndarray]


def _in_own_tower(name: str, revision: str, config: dict, settings: dict, is_exact: bool) -> Encode:
    from tokenizers import Tokenizer

    shape = text_shape(config)
    tokenizer = Tokenizer.from_file(str(hub.fetch(name, "tokenizer.json", revision)))
    tokenizer.enable_truncation(shape.length)
    tokenizer.enable_padding(pad_id=tokenizer.token_to_id(settings["pad_token"]), length=shape.length)
    arithmetic = "float32"
    if shape.can_be_rotated and not is_exact:
        arithmetic = placement.ask("cpu", "auto", placement.INT8).arithmetic
    tower = load_text_tower(name, revision, shape, arithmetic)
    return lambda prompts: tower(np.array([tokenizer.encode(prompt).ids for prompt in prompts]))


def _in_transformers(name: str, revision: str) -> Encode:
    import torch

    model, _ = pretrained.model(name, revision)
    if not hasattr(model, "get_text_features"):
        raise ValueError(f"{name} does not embed text beside pictures, so it cannot score phrases.")
    tokenizer = pretrained.tokenizer(name, revision)
    length = model.config.text_config.max_position_embeddings

    @torch.inference_mode()
    def encode(prompts: list[str]) -> np.ndarray:
        tokens = tokenizer(
            prompts, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        )
        return torch.nn.functional.normalize(model.get_text_features(**tokens).pooler_output).numpy()

    return encode


@functools.lru_cache(maxsize=1)
def encoder_of(name: str, revision: str, is_exact: bool) -> Encode:
    config = hub.fetch_json(name, "config.json", revision)
    settings = hub.fetch_json(name, "tokenizer_config.json", revision)
    has_no_mask = settings.get("model_input_names") == ["input_ids"]
    if has_no_mask and fits_tower(config, "text_config"):
        return _in_own_tower(name, revision, config, settings, is_exact)
    return _in_transformers(name, revision)
