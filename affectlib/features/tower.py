"""SigLIP's image tower, written for inference.

It reads the published weights and, in float32, computes what transformers' ``SiglipVisionModel`` does. It is
spelled out here because importing transformers would add seconds to every launch (see the book's speed page).
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor, nn

from .siglip import Shape

EPSILON = 1e-6


class Mlp(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.fc1 = nn.Linear(shape.width, shape.mlp_width)
        self.gelu = nn.GELU("tanh")
        self.fc2 = nn.Linear(shape.mlp_width, shape.width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.fc2(self.gelu(self.fc1(tokens)))


class Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.layer_norm1 = nn.LayerNorm(shape.width, EPSILON)
        self.qkv = nn.Linear(shape.width, 3 * shape.width)
        self.out_proj = nn.Linear(shape.width, shape.width)
        self.layer_norm2 = nn.LayerNorm(shape.width, EPSILON)
        self.mlp = Mlp(shape)

    def _attend(self, tokens: Tensor) -> Tensor:
        parts = self.qkv(tokens).chunk(3, -1)
        query, key, value = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        attended = F.scaled_dot_product_attention(query, key, value)
        return self.out_proj(attended.transpose(1, 2).flatten(2))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = self._attend(self.layer_norm1(tokens)).add_(tokens)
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


class Tower(nn.Module):
    """From pixels in [-1, 1], (pictures, 3, side, side), to unit vectors end to end.

    They are the embedding, and the mean patch after each layer in `taps`, counted from 1.
    """

    def __init__(self, shape: Shape, taps: Sequence[int]) -> None:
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


def read_weights(paths: Iterable[Path]) -> dict[str, Tensor]:
    """The image side's tensors, from files that hold the text side's too."""
    weights: dict[str, Tensor] = {}
    for path in paths:
        with safe_open(path, "pt") as file:
            names = file.keys()
            weights |= {name: file.get_tensor(name) for name in names if name.startswith("vision_model.")}
    return weights


def from_weights(weights: Mapping[str, Tensor], shape: Shape, taps: Sequence[int]) -> Tower:
    """Build the tower from transformers' state dict. A missing or unknown key is an error."""
    state = {}
    for key, tensor in weights.items():
        for wrapper in ("vision_model.", "embeddings.", "encoder.", "self_attn."):
            key = key.replace(wrapper, "")
        state[key] = tensor.float()
    for key in [key for key in state if ".q_proj." in key]:
        parts = [state.pop(key.replace("q_proj", f"{part}_proj")) for part in "qkv"]
        state[key.replace("q_proj", "qkv")] = torch.cat(parts)
    with torch.device("meta"):
        tower = Tower(shape, taps)
    tower.load_state_dict(state, assign=True)
    return tower.eval().requires_grad_(False)
