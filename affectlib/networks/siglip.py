"""SigLIP's image and text towers, written for inference.

They read the published weights and, in float32, compute what transformers' ``SiglipModel`` does. They are
spelled out here because importing transformers would add seconds to every launch (see the book's speed page).
A `config` is one side of that model's, with its defaults filled in.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor, nn

from . import hub
from .device import OnDevice, Standardizing, choose_device, float_type

EPSILON = 1e-6


class Mlp(nn.Module):
    def __init__(self, config: dict) -> None:
        super().__init__()
        width = config["hidden_size"]
        self.fc1 = nn.Linear(width, config["intermediate_size"])
        self.gelu = nn.GELU("tanh")
        self.fc2 = nn.Linear(config["intermediate_size"], width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.fc2(self.gelu(self.fc1(tokens)))


class Layer(nn.Module):
    def __init__(self, config: dict) -> None:
        super().__init__()
        width = config["hidden_size"]
        self.heads = config["num_attention_heads"]
        self.layer_norm1 = nn.LayerNorm(width, EPSILON)
        self.qkv = nn.Linear(width, 3 * width)
        self.out_proj = nn.Linear(width, width)
        self.layer_norm2 = nn.LayerNorm(width, EPSILON)
        self.mlp = Mlp(config)

    @staticmethod
    def attention(projected: Tensor, heads: int) -> Tensor:
        """From queries, keys and values side by side, (sequences, tokens, 3 widths), to one width."""
        by_head = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in projected.chunk(3, -1))
        return F.scaled_dot_product_attention(*by_head).transpose(1, 2).flatten(2)

    def forward(self, tokens: Tensor) -> Tensor:
        attended = self.attention(self.qkv(self.layer_norm1(tokens)), self.heads)
        tokens = self.out_proj(attended).add_(tokens)
        return self.mlp(self.layer_norm2(tokens)).add_(tokens)


class Head(nn.Module):
    """Pools the patches by attention from one learned query."""

    def __init__(self, config: dict) -> None:
        super().__init__()
        width = config["hidden_size"]
        self.probe = nn.Parameter(torch.empty(1, 1, width))
        self.attention = nn.MultiheadAttention(width, config["num_attention_heads"], batch_first=True)
        self.layernorm = nn.LayerNorm(width, EPSILON)
        self.mlp = Mlp(config)

    def forward(self, tokens: Tensor) -> Tensor:
        # With one query, keys and values need not be projected per patch: the query moves to the patches'
        # space, and values are projected after pooling.
        heads = self.attention.num_heads
        head_width = self.attention.head_dim
        to_query, to_key, to_value = self.attention.in_proj_weight.view(3, heads, head_width, -1)
        query_bias, _, value_bias = self.attention.in_proj_bias.view(3, heads, head_width)
        query = (to_query @ self.probe.flatten() + query_bias) * head_width**-0.5
        logits = torch.einsum("hd,hdw->hw", query, to_key) @ tokens.mT
        mixed = logits.softmax(-1) @ tokens
        values = torch.einsum("bhw,hdw->bhd", mixed, to_value) + value_bias
        pooled = self.attention.out_proj(values.flatten(1))
        return pooled + self.mlp(self.layernorm(pooled))


class ImageTower(nn.Module):
    """From pixels in [-1, 1], (pictures, 3, side, side), to unit vectors end to end.

    They are the embedding, and the mean patch after each layer in `taps`, counted from 1.
    """

    def __init__(self, config: dict, taps: Sequence[int]) -> None:
        super().__init__()
        width = config["hidden_size"]
        patch = config["patch_size"]
        patches = (config["image_size"] // patch) ** 2
        self.taps = taps
        self.patch_embedding = nn.Conv2d(3, width, patch, patch)
        self.position_embedding = nn.Embedding.from_pretrained(torch.empty(patches, width))
        self.layers = nn.ModuleList(Layer(config) for _ in range(config["num_hidden_layers"]))
        self.post_layernorm = nn.LayerNorm(width, EPSILON)
        self.head = Head(config)

    def forward(self, pixels: Tensor) -> Tensor:
        patches = self.patch_embedding(pixels).flatten(2).mT.contiguous()
        tokens = patches + self.position_embedding.weight
        means = {}
        for number, layer in enumerate(self.layers, 1):
            tokens = layer(tokens)
            if number in self.taps:
                means[number] = F.layer_norm(tokens, tokens.shape[-1:]).mean(1)
        embedding = self.head(self.post_layernorm(tokens))
        vectors = torch.stack([embedding, *(means[number] for number in self.taps)], 1)
        return F.normalize(vectors.float(), dim=-1).flatten(1)


class TextTower(nn.Module):
    """From padded token numbers, (phrases, length), to unit vectors. It reads the last position, even padding."""

    def __init__(self, config: dict) -> None:
        super().__init__()
        width = config["hidden_size"]
        length = config["max_position_embeddings"]
        self.token_embedding = nn.Embedding.from_pretrained(torch.empty(config["vocab_size"], width))
        self.position_embedding = nn.Embedding.from_pretrained(torch.empty(length, width))
        self.layers = nn.ModuleList(Layer(config) for _ in range(config["num_hidden_layers"]))
        self.final_layer_norm = nn.LayerNorm(width, EPSILON)
        self.head = nn.Linear(width, config.get("projection_size") or width)

    def forward(self, numbers: Tensor) -> Tensor:
        tokens = self.token_embedding(numbers) + self.position_embedding.weight
        for layer in self.layers:
            tokens = layer(tokens)
        return F.normalize(self.head(self.final_layer_norm(tokens[:, -1])))


def _read_weights(paths: Iterable[Path], half: str) -> dict[str, Tensor]:
    """The tensors of one half of transformers' model, under the towers' names."""
    weights = {}
    for path in paths:
        with safe_open(path, "pt") as file:
            keys = file.keys()
            for key in keys:
                owner, _, name = key.partition(".")
                if owner != half:
                    continue
                for wrapper in ("embeddings.", "encoder.", "self_attn."):
                    name = name.replace(wrapper, "")
                weights[name] = file.get_tensor(key).float()
    for name in [name for name in weights if ".q_proj." in name]:
        parts = [weights.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
        weights[name.replace("q_proj", "qkv")] = torch.cat(parts)
    return weights


def _fill(
    tower: nn.Module, weights: dict[str, Tensor], device: torch.device, precision: str
) -> torch.dtype | None:
    """Give an empty tower its weights, and eight-bit layers where it can have them. Else, its float type."""
    tower.load_state_dict(weights, assign=True)
    tower.requires_grad_(False)
    if precision == "auto" and device.type == "cpu":
        from .int8 import quantize

        if quantize(tower):
            return None
    return float_type(device, precision)


def load_image(
    name: str, revision: str, config: dict, taps: Sequence[int], device: str, precision: str
) -> OnDevice:
    """From uint8 pictures to what an `ImageTower` gives. This `config` holds the image processor's too."""
    chosen = choose_device(device)
    files = hub.fetch_half(name, revision, hub.IMAGE)
    with torch.device("meta"):
        tower = ImageTower(config, taps)
    dtype = _fill(tower, _read_weights(files, hub.IMAGE), chosen, precision)
    return OnDevice(Standardizing(tower, config["image_mean"], config["image_std"]), chosen, dtype)


def load_text(
    name: str, revision: str, config: dict, pad_token: str, precision: str
) -> Callable[[list[str]], np.ndarray]:
    """A function from prompts to unit vectors. It runs on the CPU."""
    from tokenizers import Tokenizer

    length = config["max_position_embeddings"]
    tokenizer = Tokenizer.from_file(str(hub.fetch(name, "tokenizer.json", revision)))
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(pad_id=tokenizer.token_to_id(pad_token), length=length)

    cpu = torch.device("cpu")
    files = hub.fetch_half(name, revision, hub.TEXT)
    with torch.device("meta"):
        tower = TextTower(config)
    dtype = _fill(tower, _read_weights(files, hub.TEXT), cpu, precision)
    network = OnDevice(tower, cpu, dtype, per_stream=8)
    return lambda prompts: network(np.array([tokenizer.encode(prompt).ids for prompt in prompts]))
