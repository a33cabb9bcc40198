"""Today's library against what release 0.2.0 computed."""

import numpy as np
import pandas as pd
import pytest

import affectlib as al
from tests.released import observations

RECORDED = dict(np.load(observations.HERE / "recorded.npz"))


@pytest.mark.parametrize("block", observations.BLOCKS)
def test_each_block_keeps_its_columns_and_values(block):
    table = observations.features(block)
    expected = RECORDED[f"values of {block}"]
    assert table.columns.tolist() == RECORDED[f"columns of {block}"].tolist()
    np.testing.assert_allclose(table, expected, rtol=0, atol=1e-3 * abs(expected).max())


@pytest.mark.parametrize(("name", "expected"), RECORDED["pixel hashes"].tolist())
def test_each_awkward_picture_keeps_its_pixels(name, expected):
    assert observations.pixel_hash(name) == expected


@pytest.mark.parametrize("estimator", observations.ESTIMATORS)
def test_each_estimator_keeps_its_predictions(estimator):
    expected = RECORDED[f"predictions of {estimator}"]
    np.testing.assert_allclose(observations.predictions(estimator), expected, rtol=0, atol=2e-3)


def assert_scores_as_recorded(scores, model, tolerance):
    expected = pd.read_csv(observations.DATA / f"{model}_scores.csv")
    assert scores.columns.tolist() == expected.columns.tolist()
    numbers = expected.drop(columns="error").select_dtypes("number").columns
    np.testing.assert_allclose(scores[numbers], expected[numbers], rtol=0, atol=tolerance)
    if tolerance < 0.01:
        assert scores["unfamiliar"].tolist() == expected["unfamiliar"].tolist()


@pytest.mark.parametrize("model", observations.MODELS)
def test_the_command_gives_a_saved_models_scores(model):
    assert_scores_as_recorded(observations.command_scores(model, "auto"), model, 0.1)


@pytest.mark.parametrize("model", observations.MODELS)
def test_a_saved_model_keeps_its_float32_scores_and_can_be_saved_again(model, tmp_path):
    original = observations.DATA / f"{model}.npz"
    al.Scorer.load(original).save(tmp_path / "again.npz")
    for file in (original, tmp_path / "again.npz"):
        scores = al.score(al.sample_photos(), file, "cpu", "float32")
        assert_scores_as_recorded(scores.reset_index(), model, 0.005)
