"""The compiled steps against NumPy and torch, and whole layers against float32."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import hadamard
from scipy.special import softmax

import affectlib as al
from affectlib.networks import int8, siglip

needs_avx2 = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs AVX2"
)
tables = st.builds(
    lambda seed, rows, sixteens, size: np.float32(
        size * np.random.default_rng(seed).standard_t(3, (rows, 16 * sixteens))
    ),
    st.integers(0, 999),
    st.integers(1, 5),
    st.integers(1, 70),
    st.sampled_from([0.01, 1, 50]),
)


def assert_rounds(found, expected, levels=127):
    whole, steps = found
    rotated = np.asarray(expected, float) @ np.kron(hadamard(16) / 4, np.eye(expected.shape[1] // 16))
    np.testing.assert_allclose(steps, np.abs(rotated).max(1) / levels, rtol=1e-3, atol=1e-12)
    assert np.abs(whole - 128.0 - rotated / steps[:, None]).max() < 0.55


def halves(table):
    return torch.tensor(table).bfloat16()


@given(tables, st.sampled_from([63, 127]))
def test_rounding_follows_a_hadamard_rotation(table, levels):
    assert_rounds(int8.rounded(table, levels), table, levels)


def test_a_row_of_zeros_stays_zero():
    whole, steps = int8.rounded(np.zeros((1, 16), np.float32), 127)
    assert (whole == 128).all() and np.isfinite(steps).all()


@given(tables)
def test_layer_normalization(table):
    gain, shift = np.random.default_rng(0).normal(size=(2, table.shape[1])).astype(np.float32)
    expected = F.layer_norm(torch.tensor(table), gain.shape, torch.tensor(gain), torch.tensor(shift), 1e-6)
    assert_rounds(int8.normalized(table, gain, shift, 1e-6), expected.numpy())


@given(tables)
def test_gelu(table):
    steps = np.arange(1, len(table) + 1, dtype=np.float32)
    bias = np.linspace(-1, 1, table.shape[1], dtype=np.float32)
    expected = F.gelu(torch.tensor(table * steps[:, None] + bias), approximate="tanh")
    assert_rounds(int8.activated(table, steps, bias), expected.numpy())


@given(tables, st.sampled_from([-2000, 0, 2000]))
def test_softmax_whatever_the_sign_of_its_logits(table, offset):
    logits = halves(table + offset)
    expected = softmax(logits.double().numpy() / 8, axis=1)
    totals = int8.exponentiate(logits.view(torch.uint16).numpy(), 1 / 8)
    np.testing.assert_allclose(logits.float().numpy() / totals[:, None], expected, rtol=0.005, atol=1e-12)


@needs_avx2
@pytest.mark.parametrize("has_bfloat16", [False, True])
def test_a_layer_is_near_float32_and_ignores_its_batch(has_bfloat16):
    if not int8.works(has_bfloat16):
        pytest.skip("this processor overflows with eight-bit weights")
    torch.manual_seed(0)
    layer = siglip.Layer(
        {"hidden_size": 48, "intermediate_size": 80, "num_attention_heads": 3}
    ).requires_grad_(False)
    layer.qkv.weight *= 4  # so that attention is far from even
    tokens = torch.randn(3, 21, 48)
    expected = layer(tokens)
    fast = int8.Int8Layer(layer, has_bfloat16)
    found = fast(tokens.clone())
    assert (found - expected).norm() < 0.05 * (expected - tokens).norm()
    assert torch.equal(fast(tokens[1:2].clone()), found[1:2])


def distance_from_float32(layers):
    """Other `layers` make another backbone, which is loaded anew."""
    cat = al.sample_photos()["cat"]
    found = al.extract(cat, al.Backbone(al.SIGLIP.name, layers=layers), "cpu")
    return np.linalg.norm(found - al.extract(cat, "embedding", "cpu", precision="float32"))


@pytest.mark.parametrize("fault", ["missing", "wrong"])
def test_int8_falls_back_to_floats(monkeypatch, cache, fault):
    def multiply(self, inputs):
        if fault == "missing":
            raise AttributeError("'onednn' object has no attribute 'qlinear_pointwise'")
        return np.zeros((16, 16)), np.ones(16), None

    monkeypatch.setattr(int8, "works", int8.works.__wrapped__)
    monkeypatch.setattr(int8.Product, "__call__", multiply)
    monkeypatch.setattr("affectlib.networks.siglip.float_type", lambda device, precision: torch.float32)
    assert distance_from_float32((2, len(fault))) < 1e-5


@needs_avx2
def test_int8_is_the_default_where_it_can_run(monkeypatch, cache):
    monkeypatch.setattr("affectlib.networks.siglip.float_type", lambda device, precision: torch.float32)
    assert 1e-3 < distance_from_float32((2, 3)) < 0.1
