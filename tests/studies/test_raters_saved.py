import numpy as np
import pandas as pd
import pytest

import affectlib as al


def study(raters, model_sd):
    """True means with an SD of 1, raters whose noise has an SD of 2, and a model that errs by `model_sd`."""
    rng = np.random.default_rng(0)
    paths = pd.Index([f"{number}.jpg" for number in range(2000)])
    truth = pd.Series(rng.normal(4, 1, len(paths)), paths)
    trials = pd.MultiIndex.from_product([paths, range(raters)]).to_frame(False, ["picture", "rater"])
    trials = trials.assign(scale="beauty", rating=rng.normal(truth[trials["picture"]], 2))
    data = al.Dataset("made up", paths, pd.Series(0, paths), ratings=truth.to_frame("beauty"), trials=trials)
    return data, (truth + rng.normal(0, model_sd, len(paths))).to_frame("beauty")[::-1]


def test_a_prior_saves_the_raters_variance_over_its_own():
    table = al.raters_saved(*study(40, 0.5), draws=5).loc["beauty"]
    assert table.index.tolist() == [2, 3, 5, 10, 20]
    assert table["error_alone"].tolist() == pytest.approx(2 / table.index**0.5, rel=0.05)
    assert table["saved"].tolist() == pytest.approx([2**2 / 0.5**2] * 5, rel=0.2)
    assert table["saved_by_mean"][:3].tolist() == pytest.approx([2**2] * 3, rel=0.15)


def test_a_useless_model_saves_and_costs_nothing():
    table = al.raters_saved(*study(8, 50), draws=2)
    assert table.loc["beauty"].index.tolist() == [2, 3, 5]
    assert table["saved"].abs().max() < 0.05


def test_too_few_raters_give_no_rows():
    assert al.raters_saved(*study(4, 0.5)).empty
