"""SigLIP's image and text towers, written for inference.

They read the published weights and, in float32, compute what transformers' ``SiglipModel`` does. They are
spelled out here because importing transformers would add seconds to every launch (see the book's speed page).
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor, nn

from .siglip import ImageShape, Shape, TextShape

EPSILON = 1e-6


class Mlp(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.fc1 = nn.Linear(shape.width, shape.mlp_width)
        self.gelu = nn.GELU("tanh")
        self.fc2 = nn.Linear(shape.mlp_width, shape.width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.fc2(self.gelu(self.fc1(tokens)))


def attention(projected: Tensor, heads: int) -> Tensor:
    """From queries, keys and values side by side, (sequences, tokens, 3 widths), to (sequences, tokens, width)."""
    query, key, value = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in projected.chunk(3, -1))
    return F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)


class Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.layer_norm1 = nn.LayerNorm(shape.width, EPSILON)
        self.qkv = nn.Linear(shape.width, 3 * shape.width)
        self.out_proj = nn.Linear(shape.width, shape.width)
        self.layer_norm2 = nn.LayerNorm(shape.width, EPSILON)
        self.mlp = Mlp(shape)

    def forward(self, tokens: Tensor) -> Tensor:
        attended = attention(self.qkv(self.layer_norm1(tokens)), self.heads)
        tokens = self.out_proj(attended).add_(tokens)
        return self.mlp(self.layer_norm2(tokens)).add_(tokens)


class Head(nn.Module):
    """Pools the patches by attention from one learned query."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.probe = nn.Parameter(torch.empty(1, 1, shape.width))
        self.attention = nn.MultiheadAttention(shape.width, shape.heads, batch_first=True)
        self.layernorm = nn.LayerNorm(shape.width, EPSILON)
        self.mlp = Mlp(shape)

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

    def __init__(self, shape: ImageShape, taps: Sequence[int]) -> None:
        super().__init__()
        patches = (shape.side // shape.patch) ** 2
        self.taps = taps
        self.patch_embedding = nn.Conv2d(3, shape.width, shape.patch, shape.patch)
        self.position_embedding = nn.Embedding.from_pretrained(torch.empty(patches, shape.width))
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.depth))
        self.post_layernorm = nn.LayerNorm(shape.width, EPSILON)
        self.head = Head(shape)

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

    def __init__(self, shape: TextShape) -> None:
        super().__init__()
        self.token_embedding = nn.Embedding.from_pretrained(torch.empty(shape.words, shape.width))
        self.position_embedding = nn.Embedding.from_pretrained(torch.empty(shape.length, shape.width))
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.depth))
        self.final_layer_norm = nn.LayerNorm(shape.width, EPSILON)
        self.head = nn.Linear(shape.width, shape.output_width)

    def forward(self, numbers: Tensor) -> Tensor:
        tokens = self.token_embedding(numbers) + self.position_embedding.weight
        for layer in self.layers:
            tokens = layer(tokens)
        return F.normalize(self.head(self.final_layer_norm(tokens[:, -1])))


def read_weights(paths: Iterable[Path], half: str) -> dict[str, Tensor]:
    """The tensors whose names start with `half`, under the rest of their names."""
    prefix = f"{half}."
    weights: dict[str, Tensor] = {}
    for path in paths:
        with safe_open(path, "pt") as file:
            names = file.keys()
            weights |= {n.removeprefix(prefix): file.get_tensor(n) for n in names if n.startswith(prefix)}
    return weights


def from_weights(weights: Mapping[str, Tensor], build: Callable[[], nn.Module]) -> nn.Module:
    """The tower that `build` makes, with the weights of transformers' own. A missing or unknown key is an error."""
    state = {}
    for key, tensor in weights.items():
        for wrapper in ("embeddings.", "encoder.", "self_attn."):
            key = key.replace(wrapper, "")
        state[key] = tensor.float()
    for key in [key for key in state if ".q_proj." in key]:
        parts = [state.pop(key.replace("q_proj", f"{part}_proj")) for part in "qkv"]
        state[key.replace("q_proj", "qkv")] = torch.cat(parts)
    with torch.device("meta"):
        tower = build()
    tower.load_state_dict(state, assign=True)
    return tower.eval().requires_grad_(False)
