"""A tower's layers in eight-bit matrix products, for x86 processors.

Each token has its own scale, so a picture's features do not depend on its batch. A Hadamard rotation spreads the
few huge activations over other inputs before rounding, and the weights are rotated to match. On a processor with
bfloat16, attention uses that, and weights have eight bits. On older ones they have seven, because AVX2 adds pairs
of products in 16 bits.

The steps between the products come first. They are compiled so that each reads its table once, one token at a
time, whose row stays in the processor's nearest cache. A product arrives without its row's step and its bias, and
the next function applies them. bfloat16, which NumPy lacks, is held in uint16: it is the upper half of a float32.
"""

import functools
from typing import Any

import numpy as np
import torch
from numba import float32, int16, int32, uint8, uint16, uint32, uint64
from torch import Tensor, nn

from .. import parallel
from . import device

ZERO = 128  # the byte that stands for 0
LOG2_E = 1 / np.log(2)
LINEAR = -2 * np.sqrt(2 / np.pi) * LOG2_E
CUBIC = 0.044715 * LINEAR

compiled = functools.partial(parallel.compiled, fastmath=True)
inlined = functools.partial(compiled, inline="always")

Rounded = tuple[np.ndarray, np.ndarray]  # bytes, (rows, inputs), and the value of one step in each row


@inlined
def _narrow(value: np.float32) -> np.uint16:
    return uint16((np.float32(value).view(np.uint32) + uint32(0x8000)) >> uint32(16))


@inlined
def _widen(half: np.uint16) -> np.float32:
    return np.uint32(uint32(half) << uint32(16)).view(np.float32)


@inlined
def _ordered(half: np.integer) -> np.int16:
    """A bfloat16 as an integer that sorts as it does, and back again. Integers' maxima compile to faster code."""
    bits = int16(half)
    return int16(bits ^ ((bits >> 15) & 0x7FFF))


@inlined
def _two_to(power: Any) -> np.float32:
    """Within 0.01%, by a cubic and a sum on the exponent's bits. Unlike exp, it runs on many values at once."""
    power = min(max(power, float32(-60)), float32(60))
    whole = np.floor(power)
    rest = power - whole
    cubic = float32(0.999925) + rest * (
        float32(0.695834) + rest * (float32(0.226067) + rest * float32(0.078025))
    )
    return np.int32(np.float32(cubic).view(np.int32) + (np.int32(whole) << 23)).view(np.float32)


@inlined
def _mix_fours(source: np.ndarray, target: np.ndarray, start: int, apart: int) -> None:
    """Hadamard's matrix of order 4, over the four runs of length `apart` from `start` on."""
    for offset in range(apart):
        a = uint64(start + offset)  # unsigned, so that no index needs the check for a negative one
        b = a + uint64(apart)
        c = b + uint64(apart)
        d = c + uint64(apart)
        upper_sum = source[a] + source[b]
        upper_difference = source[a] - source[b]
        lower_sum = source[c] + source[d]
        lower_difference = source[c] - source[d]
        target[a] = float32(0.5) * (upper_sum + lower_sum)
        target[b] = float32(0.5) * (upper_difference + lower_difference)
        target[c] = float32(0.5) * (upper_sum - lower_sum)
        target[d] = float32(0.5) * (upper_difference - lower_difference)


@inlined
def _rotate(row: np.ndarray, scratch: np.ndarray) -> None:
    """Mix each value with those that lie multiples of a sixteenth of the row away, in place."""
    quarter = len(row) // 4
    _mix_fours(row, scratch, 0, quarter)
    for part in range(4):
        _mix_fours(scratch, row, part * quarter, quarter // 4)


@compiled
def _round(row: np.ndarray, scratch: np.ndarray, levels: int, whole: np.ndarray) -> Any:
    """Rotate `row`, fill `whole` with it in up to `levels` steps either side of ZERO, and return the step."""
    _rotate(row, scratch)
    largest = int32(0)  # without their sign bit, floats are in the order of their bits
    for i in range(len(row)):
        largest = max(largest, int32(np.float32(row[i]).view(np.int32) & 0x7FFFFFFF))
    step = max(np.int32(largest).view(np.float32), float32(1e-12)) / float32(levels)
    per_unit = float32(1) / step
    for i in range(len(row)):
        whole[i] = uint8(int32(row[i] * per_unit + float32(ZERO + 0.5)))
    return step


@compiled
def _blanks(rows: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Room for a `Rounded`, for one row, and for its rotation."""
    whole = np.empty((rows, width), np.uint8)
    return whole, np.empty(rows, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)


@compiled
def rounded(table: np.ndarray, levels: int) -> Rounded:
    whole, steps, row, scratch = _blanks(*table.shape)
    for number in range(len(table)):
        for i in range(len(row)):
            row[i] = table[number, i]
        steps[number] = _round(row, scratch, levels, whole[number])
    return whole, steps


@compiled
def normalized(tokens: np.ndarray, gain: np.ndarray, shift: np.ndarray, epsilon: float) -> Rounded:
    """Layer normalization."""
    whole, steps, row, scratch = _blanks(*tokens.shape)
    width = len(row)
    for number in range(len(tokens)):
        total = float32(0)
        for i in range(width):
            total += tokens[number, i]
        mean = total / float32(width)
        squares = float32(0)
        for i in range(width):
            row[i] = tokens[number, i] - mean
            squares += row[i] * row[i]
        scale = float32(1 / np.sqrt(squares / width + epsilon))
        for i in range(width):
            row[i] = row[i] * scale * gain[i] + shift[i]
        steps[number] = _round(row, scratch, 127, whole[number])
    return whole, steps


@compiled
def activated(products: np.ndarray, input_steps: np.ndarray, bias: np.ndarray) -> Rounded:
    """GELU in its tanh form, which is x / (1 + 2^(LINEAR x + CUBIC x^3))."""
    whole, steps, row, scratch = _blanks(*products.shape)
    for number in range(len(products)):
        step = input_steps[number]
        for i in range(len(row)):
            x = products[number, i] * step + bias[i]
            row[i] = x / (float32(1) + _two_to(x * (float32(LINEAR) + float32(CUBIC) * x * x)))
        steps[number] = _round(row, scratch, 127, whole[number])
    return whole, steps


@compiled
def add_to(tokens: np.ndarray, products: np.ndarray, steps: np.ndarray, bias: np.ndarray) -> None:
    for number in range(len(tokens)):
        step = steps[number]
        for i in range(len(bias)):
            tokens[number, i] += products[number, i] * step + bias[i]


@compiled
def by_head(products: np.ndarray, steps: np.ndarray, bias: np.ndarray, length: int, heads: int) -> np.ndarray:
    """Queries, keys and values in bfloat16: (3, sequences, heads, `length`, a head's width)."""
    width = len(bias) // (3 * heads)
    parts = products.reshape(len(products), 3, heads, width)
    biases = bias.reshape(3, heads, width)
    result = np.empty((3, len(products) // length, heads, length, width), np.uint16)
    for number in range(len(products)):
        sequence, token = divmod(number, length)
        step = steps[number]
        for kind in range(3):
            for head in range(heads):
                for i in range(width):
                    value = parts[number, kind, head, i] * step + biases[kind, head, i]
                    result[kind, sequence, head, token, i] = _narrow(value)
    return result


@compiled
def exponentiate(logits: np.ndarray, scale: float) -> np.ndarray:
    """Put the numerators of each row's softmax in place of bfloat16 `logits`, and return the denominators."""
    totals = np.empty(len(logits), np.float32)
    factor = float32(scale * LOG2_E)
    for number in range(len(logits)):
        highest = int16(-0x8000)
        for i in range(logits.shape[1]):
            highest = max(highest, _ordered(logits[number, i]))
        largest = _widen(uint16(_ordered(highest)))
        total = float32(0)
        for i in range(logits.shape[1]):
            weight = _two_to((_widen(logits[number, i]) - largest) * factor)
            total += weight
            logits[number, i] = _narrow(weight)
        totals[number] = total
    return totals


@compiled
def by_token(sums: np.ndarray, totals: np.ndarray) -> Rounded:
    """From weighted sums in bfloat16, (sequences, heads, length, width), and their weights' totals to rows."""
    sequences, heads, length, width = sums.shape
    whole, steps, row, scratch = _blanks(sequences * length, heads * width)
    parts = row.reshape(heads, width)
    for number in range(len(whole)):
        sequence, token = divmod(number, length)
        for head in range(heads):
            share = float32(1) / totals[sequence, head, token]
            for i in range(width):
                parts[head, i] = _widen(sums[sequence, head, token, i]) * share
        steps[number] = _round(row, scratch, 127, whole[number])
    return whole, steps


class Product:
    """The weights of `linear` in integers."""

    def __init__(self, linear: Any, has_bfloat16: bool) -> None:
        whole, steps = rounded(linear.weight.numpy(), 127 if has_bfloat16 else 63)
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

    def __init__(self, layer: Any, has_bfloat16: bool) -> None:
        super().__init__()
        self.heads = layer.heads
        self.attention = layer.attention
        self.attend = self._attend_in_bfloat16 if has_bfloat16 else self._attend_in_float32
        self.norm1 = (layer.layer_norm1.weight.numpy(), layer.layer_norm1.bias.numpy(), layer.layer_norm1.eps)
        self.norm2 = (layer.layer_norm2.weight.numpy(), layer.layer_norm2.bias.numpy(), layer.layer_norm2.eps)
        self.qkv = Product(layer.qkv, has_bfloat16)
        self.out_proj = Product(layer.out_proj, has_bfloat16)
        self.fc1 = Product(layer.mlp.fc1, has_bfloat16)
        self.fc2 = Product(layer.mlp.fc2, has_bfloat16)

    def _attend_in_bfloat16(self, inputs: Rounded, length: int) -> Rounded:
        """In two plain products, which take a fifth of the time of torch's fused attention."""
        parts = by_head(*self.qkv(inputs), length, self.heads)
        query, key, value = torch.from_numpy(parts).view(torch.bfloat16)
        weights = query @ key.mT
        totals = exponentiate(_bits(weights).reshape(-1, length), query.shape[-1] ** -0.5)
        return by_token(_bits(weights @ value), totals.reshape(query.shape[:-1]))

    def _attend_in_float32(self, inputs: Rounded, length: int) -> Rounded:
        products, steps, bias = map(torch.from_numpy, self.qkv(inputs))
        torch.addcmul(bias, products, steps[:, None], out=products)
        attended = self.attention(products.unflatten(0, (-1, length)), self.heads)
        return rounded(attended.flatten(0, 1).numpy(), 127)

    def forward(self, tokens: Tensor) -> Tensor:
        rows = tokens.view(-1, tokens.shape[-1]).numpy()
        attended = self.attend(normalized(rows, *self.norm1), tokens.shape[1])
        add_to(rows, *self.out_proj(attended))
        hidden = activated(*self.fc1(normalized(rows, *self.norm2)))
        add_to(rows, *self.fc2(hidden))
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
        products, steps, _ = Product(linear, has_bfloat16)(rounded(tokens.numpy(), 127))
    except (AttributeError, RuntimeError, TypeError):
        return False
    expected = linear(tokens).numpy()
    return bool(np.linalg.norm(products * steps[:, None] - expected) < 0.02 * np.linalg.norm(expected))


def quantize(tower: Any) -> bool:
    """Swap the layers of a tower in place, if they and this processor allow it. Says whether it did."""
    mlp_width, width = tower.layers[0].mlp.fc1.weight.shape
    can_be_rotated = width % 16 == 0 and mlp_width % 16 == 0
    has_bfloat16 = device.has_bfloat16() and works(True)
    if not (can_be_rotated and works(has_bfloat16)):
        return False
    tower.layers = nn.ModuleList(Int8Layer(layer, has_bfloat16) for layer in tower.layers)
    if has_bfloat16 and hasattr(tower, "patch_embedding"):
        tower.patch_embedding.bfloat16()
    return True
