import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin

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
