"""The eight-bit layers with which saved models of format 1 are scored.

Any other order of the arithmetic rounds otherwise, and moves a score by some hundredths. So nothing here may change.
"""

from typing import Any

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

SPAN = 16


class Int8Linear(nn.Module):
    """`linear` in integers, after rotating runs of `span` inputs."""

    def __init__(self, linear: Any, span: int = SPAN) -> None:
        super().__init__()
        self.rotation = torch.tensor(hadamard(span) / span**0.5, dtype=torch.float32)
        weight = self._rotated(linear.weight)
        self.bias = linear.bias
        self.scales = weight.abs().amax(1).clamp(1e-12) / 63
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        whole = (weight / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(whole, None)

    def _rotated(self, rows: Tensor) -> Tensor:
        if len(self.rotation) == 1:
            return rows.clone()
        runs = rows.reshape(-1, len(self.rotation))
        return (runs @ self.rotation).view(rows.shape)

    def forward(self, tokens: Tensor) -> Tensor:
        rows = self._rotated(tokens.flatten(0, -2))
        largest = torch.maximum(rows.amax(1, True), -rows.amin(1, True))
        step = largest.clamp_(1e-12) / 127
        # 128 is the zero point, and the half makes the cast round.
        whole = torch.addcmul(torch.tensor(128.5), rows, 1 / step, out=rows).to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 128, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        torch.addcmul(self.bias, products, step, out=products)
        return products.view(*tokens.shape[:-1], -1)


def quantize(tower: Any) -> None:
    """Swap the linear layers of an `ImageTower` in place."""
    for layer in tower.layers:
        layer.qkv = Int8Linear(layer.qkv)
        layer.out_proj = Int8Linear(layer.out_proj, span=1)
        layer.mlp.fc1 = Int8Linear(layer.mlp.fc1)
        layer.mlp.fc2 = Int8Linear(layer.mlp.fc2)
        layer.mlp.gelu = nn.GELU()  # within 0.001 of the tanh form, and much faster on a CPU
