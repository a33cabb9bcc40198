"""What an adapted scorer needs beside its model: a report, and pictures to find its reasons on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from .adapt import AdaptedRegressor, favorite, kernel_of


def with_landmarks(X: pd.DataFrame, sources: Sequence[Any]) -> pd.DataFrame:
    """`X` and the pictures that `sources` remember, since a few rated ones show too few concepts."""
    remembered = pd.DataFrame(kernel_of(sources).landmarks_, columns=X.columns)
    return pd.concat([X, remembered], ignore_index=True)


def validity_of(model: AdaptedRegressor) -> pd.DataFrame:
    """The table that `Scorer.validity` describes."""
    reach = stats.norm.ppf(0.975) / np.sqrt(model.unrelated_ - 3)  # of Fisher's z
    rows = {}
    for name, held_out, errors in zip(model.targets_, model.held_out_.T, model.residuals_.T, strict=True):
        ratings = held_out + errors
        count = len(ratings)
        number, _ = favorite(name, model.score_names)
        before = np.corrcoef(model.scores_[:, number], ratings)[0, 1]
        low, high = np.tanh(np.arctanh(before) + [-reach, reach])
        mean_of_others = (ratings.sum() - ratings) / (count - 1)
        rows[name] = {
            "pictures": model.unrelated_,
            "score": model.score_names[number],
            "r_before": before,
            "r_low": low,
            "r_high": high,
            "r_after": np.corrcoef(held_out, ratings)[0, 1],
            "error_after": np.abs(errors).mean(),
            "error_of_mean": np.abs(ratings - mean_of_others).mean(),
        }
    return pd.DataFrame.from_dict(rows, "index").rename_axis("scale")
