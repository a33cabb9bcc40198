import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import affectlib as al

FOLDS = [(np.array([0, 1, 2]), np.array([3, 4, 5])), (np.array([3, 4, 5]), np.array([0, 1, 2]))]
PATHS = [f"{letter}.jpg" for letter in "abcdef"]


class SumOfGroups(RegressorMixin, BaseEstimator):
    """Answers with the sum of its training rows' groups, which shows what it was given."""

    def fit(self, X, y, groups=None):
        self.sum_ = -1 if groups is None else np.sum(groups)
        return self

    def predict(self, X):
        return np.full(len(X), self.sum_)


def test_held_out_gives_each_fit_its_training_rows_groups():
    X = pd.DataFrame({"x": np.arange(6.0)}, PATHS)
    groups = pd.Series([1, 1, 2, 10, 10, 20], PATHS)
    predicted = al.held_out(SumOfGroups(), X, X, FOLDS, groups)
    assert predicted["x"].to_dict() == dict(zip(PATHS, [40, 40, 40, 4, 4, 4], strict=True))


def test_the_baseline_is_the_training_rows_mean():
    Y = pd.DataFrame({"valence": [1, 2, 3, 5, 6, 10]}, PATHS)
    # The means are 2 and 7, so the errors are 3, 4, 8 and 6, 5, 4.
    assert al.fold_scores(Y, None, FOLDS)["valence AAD"].tolist() == [5, 5]


def test_held_out_keeps_groups_together_in_the_folds_that_it_makes():
    X = pd.DataFrame({"x": np.arange(6.0)}, PATHS)
    groups = pd.Series([1, 10, 1, 10, 1, 10], PATHS)
    for model in (SumOfGroups(), make_pipeline(StandardScaler(), SumOfGroups())):
        assert al.held_out(model, X, X["x"], 2, groups[::-1]).tolist() == [30, 3] * 3
    # A model that tunes nothing takes no groups.
    assert al.held_out(DummyRegressor(), X, X["x"], 2, groups).tolist() == [3, 2] * 3


def test_a_series_gives_a_series():
    valence = pd.Series([1, 2, 3, 5, 6, 10], PATHS, name="valence")
    predicted = al.held_out(DummyRegressor(), valence.to_frame(), valence, FOLDS)
    pd.testing.assert_series_equal(predicted, pd.Series([7.0] * 3 + [2.0] * 3, PATHS, name="valence"))
    for guess in (predicted, predicted.to_frame(), predicted.to_numpy(), None):
        for truth in (valence, valence.to_frame()):
            assert al.fold_scores(truth, guess, FOLDS)["valence AAD"].tolist() == [5, 5]


def test_classes_are_held_out_as_classes():
    labels = pd.Series(["awe", "awe", "fear", "fear", "awe", "fear"], PATHS)
    predicted = al.held_out(DummyClassifier(), pd.DataFrame({"x": 0}, PATHS), labels, FOLDS)
    assert predicted.tolist() == ["fear"] * 3 + ["awe"] * 3


def test_classes_are_scored_as_shares_or_refused():
    classes = pd.Series(["awe", "fear", "awe", "fear"])
    folds = [([0, 1], [2, 3])]
    with pytest.raises(ValueError, match="get_dummies"):
        al.fold_scores(classes, classes, folds)
    shares = pd.get_dummies(classes)
    assert al.fold_scores(shares, shares, folds)["accuracy"].tolist() == [1]


def test_each_scale_is_learned_and_scored_where_it_was_rated():
    Y = pd.DataFrame({"valence": [1, 2, 3, 5, 6, 10], "beauty": [2, np.nan, 4, 6, 9, np.nan]}, PATHS)
    predicted = al.held_out(DummyRegressor(), pd.DataFrame({"x": 0}, PATHS), Y, FOLDS)
    assert predicted.to_dict("list") == {"valence": [7] * 3 + [2] * 3, "beauty": [7.5] * 3 + [3] * 3}
    for guess in (predicted, None):
        assert al.fold_scores(Y, guess, FOLDS).filter(like="AAD").to_numpy().tolist() == [[5, 4.5]] * 2


def test_a_picture_without_votes_is_predicted_and_not_scored():
    awe = np.array([1, 0, np.nan, 1, 1, np.nan])
    Y = np.column_stack([awe, 1 - awe])
    masks = [(np.arange(6) < 3, np.arange(6) >= 3)]
    predicted = al.held_out(DummyRegressor(), np.zeros((6, 1)), Y, FOLDS)
    assert predicted[0].tolist() == [1] * 3 + [0.5] * 3
    assert al.fold_scores(Y, predicted, masks)["KL"].item() == pytest.approx(np.log(2))
