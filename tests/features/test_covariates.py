import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import affectlib as al
from affectlib.features.covariates import ENERGIES, FROM_PIXELS, NOT_PEOPLE, PEOPLE, PixelCovariates


def measure(pixels):
    image = Image.fromarray(np.asarray(pixels, np.uint8)).convert("RGB")
    return pd.Series(PixelCovariates().prepare(image), FROM_PIXELS)


def test_half_red_and_half_white():
    pixels = np.full((256, 512, 3), 255)
    pixels[:, :256, 1:] = 0
    found = measure(pixels)
    assert found.luminance == pytest.approx((0.299 + 1) / 2, abs=0.002)
    assert found.contrast == pytest.approx((1 - 0.299) / 2, abs=0.002)
    assert found.saturation == 0.5
    assert found.complexity == 1 / 256  # one edge, a pixel wide


@pytest.mark.parametrize("width", [400, 512, 2048])
@pytest.mark.parametrize(("cycles", "band"), [(7, 0), (9, 1), (31, 1), (33, 2)])
def test_a_grating_is_in_its_band_at_any_resolution(width, cycles, band):
    wave = 128 + 102 * np.cos(2 * np.pi * cycles * (np.arange(width) + 0.5) / width)
    expected = np.eye(3)[band] * 0.4 / np.sqrt(2)
    lying = np.tile(wave.round(), (width // 2, 1))
    np.testing.assert_allclose(measure(lying)[ENERGIES], expected, atol=0.01)
    np.testing.assert_allclose(measure(lying.T)[ENERGIES], expected, atol=0.01)


@given(st.integers(1, 30), st.integers(1, 900), st.integers(0, 99))
def test_the_bands_add_up_to_the_contrast(height, width, seed):
    found = measure(np.random.default_rng(seed).integers(0, 256, (height, width, 3)))
    assert found.between(0, 1).all()
    assert np.linalg.norm(found[ENERGIES]) == pytest.approx(found.contrast, abs=1e-5)


def test_the_block_sees_a_person_and_is_what_measure_stimuli_gives():
    paths = al.sample_photos()[["astronaut", "cat", "bricks"]]
    block = al.extract(paths, "covariates")
    plain = al.measure_stimuli(paths)
    assert block.equals(plain.add_prefix("covariates__"))
    assert plain.people.iloc[0] > 0.3 and plain.people.iloc[1:].max() < 0.1
    assert plain.faces.idxmax() == paths["astronaut"]


def test_its_phrases_are_built_in():
    assert {*PEOPLE, *NOT_PEOPLE} <= set(al.vocabulary("affect"))
