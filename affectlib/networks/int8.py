"""A tower's layers in eight-bit matrix products, for x86 processors.

Each token has its own scale, so a picture's features do not depend on its batch. A Hadamard rotation spreads the
few huge activations over other inputs before rounding, and the weights are rotated to match.

On a processor with bfloat16, attention uses that, and weights have eight bits. On older ones they have seven,
because AVX2 adds pairs of products in 16 bits.
"""

import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from . import rowwise
from .rowwise import ZERO, Rounded
from .tower import EPSILON, Layer, attention


class Product:
    """The weights of `linear` in integers."""

    def __init__(self, linear: Any, has_bfloat16: bool) -> None:
        whole, steps = rowwise.rounded(linear.weight.numpy(), 127 if has_bfloat16 else 63)
        whole -= ZERO
        self.packed = torch.ops.onednn.qlinear_prepack(torch.from_numpy(whole.view(np.int8)), None)
        self.steps = torch.from_numpy(steps)
        self.zeros = torch.zeros(len(steps), dtype=torch.long)
        self.bias = linear.bias.numpy()

    def __call__(self, inputs: Rounded) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The products, each row's step and the bias. The outputs are ``products * steps[:, None] + bias``."""
        whole, steps = inputs
        weights = (self.packed, self.steps, self.zeros)
        products = torch.ops.onednn.qlinear_pointwise(
            torch.from_numpy(whole), 1.0, ZERO, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return products.numpy(), steps, self.bias


def _bits(halves: Tensor) -> np.ndarray:
    return halves.view(torch.uint16).numpy()


class Int8Layer(nn.Module):
    """What `layer` computes. It overwrites its input."""

    def __init__(self, layer: Layer, has_bfloat16: bool) -> None:
        super().__init__()
        self.heads = layer.heads
        self.attend = self._attend_in_bfloat16 if has_bfloat16 else self._attend_in_float32
        self.norm1 = (layer.layer_norm1.weight.numpy(), layer.layer_norm1.bias.numpy(), EPSILON)
        self.norm2 = (layer.layer_norm2.weight.numpy(), layer.layer_norm2.bias.numpy(), EPSILON)
        self.qkv = Product(layer.qkv, has_bfloat16)
        self.out_proj = Product(layer.out_proj, has_bfloat16)
        self.fc1 = Product(layer.mlp.fc1, has_bfloat16)
        self.fc2 = Product(layer.mlp.fc2, has_bfloat16)

    def _attend_in_bfloat16(self, inputs: Rounded, length: int) -> Rounded:
        """In two plain products, which take a fifth of the time of torch's fused attention."""
        parts = rowwise.by_head(*self.qkv(inputs), length, self.heads)
        query, key, value = torch.from_numpy(parts).view(torch.bfloat16)
        weights = query @ key.mT
        totals = rowwise.exponentiate(_bits(weights).reshape(-1, length), query.shape[-1] ** -0.5)
        return rowwise.by_token(_bits(weights @ value), totals.reshape(query.shape[:-1]))

    def _attend_in_float32(self, inputs: Rounded, length: int) -> Rounded:
        products, steps, bias = map(torch.from_numpy, self.qkv(inputs))
        torch.addcmul(bias, products, steps[:, None], out=products)
        attended = attention(products.unflatten(0, (-1, length)), self.heads)
        return rowwise.rounded(attended.flatten(0, 1).numpy(), 127)

    def forward(self, tokens: Tensor) -> Tensor:
        rows = tokens.view(-1, tokens.shape[-1]).numpy()
        attended = self.attend(rowwise.normalized(rows, *self.norm1), tokens.shape[1])
        rowwise.add_to(rows, *self.out_proj(attended))
        hidden = rowwise.activated(*self.fc1(rowwise.normalized(rows, *self.norm2)))
        rowwise.add_to(rows, *self.fc2(hidden))
        return tokens


@functools.cache
def works(has_bfloat16: bool) -> bool:
    """Whether this processor and this torch give right answers. The operators are private to torch."""
    linear = nn.Linear(64, 16, device="meta")
    linear.weight = nn.Parameter(torch.arange(1024.0).square().sin().view(16, 64), requires_grad=False)
    linear.bias = nn.Parameter(torch.zeros(16), requires_grad=False)
    tokens = linear.weight.data
    try:
        if not torch.cpu._is_avx2_supported():
            return False
        products, steps, _ = Product(linear, has_bfloat16)(rowwise.rounded(tokens.numpy(), 127))
    except (AttributeError, RuntimeError, TypeError):
        return False
    expected = linear(tokens).numpy()
    return bool(np.linalg.norm(products * steps[:, None] - expected) < 0.02 * np.linalg.norm(expected))


def quantize(tower: Any, has_bfloat16: bool) -> None:
    """Swap the layers of a tower in place."""
    tower.layers = nn.ModuleList(Int8Layer(layer, has_bfloat16) for layer in tower.layers)
    if has_bfloat16 and hasattr(tower, "patch_embedding"):
        tower.patch_embedding.bfloat16()
