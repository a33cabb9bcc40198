"""How many raters a model's prediction can stand in for."""

import numpy as np
import pandas as pd

from ...datasets.dataset import Dataset
from .panel import Panel, trials_of

SIZES = (2, 3, 5, 10, 20)
SPARE = 3  # raters who must be left for each picture, to test against
FEWEST = 20  # pictures with that many
COLUMNS = ["scale", "raters", "draw", "alone", "with_mean", "with_model"]


def _summary(panel: Panel, is_used: np.ndarray) -> tuple[np.ndarray, float]:
    """The pictures' means over some ratings, and those means' average sampling variance."""
    means = panel.means(is_used)
    counts = np.bincount(panel.pictures, is_used)
    squares = np.bincount(panel.pictures, is_used * (panel.ratings - means[panel.pictures]) ** 2)
    return means, float(np.mean(squares / (counts - 1) / counts))


def _errors(panel: Panel, is_drawn: np.ndarray, predicted: np.ndarray) -> list[float]:
    """Squared errors of the drawn raters' means: alone, shrunk to their overall mean, and to `predicted`."""
    means, noise = _summary(panel, is_drawn)
    reference, reference_noise = _summary(panel, ~is_drawn)
    estimates = [means]
    for prior in (means.mean(), predicted):
        gaps = prior - means
        weight = noise / max(np.mean(gaps**2), noise) if noise else 0
        estimates.append(means + weight * gaps)
    return [np.mean((estimate - reference) ** 2) - reference_noise for estimate in estimates]


def _saved(draws: pd.DataFrame) -> dict[str, float]:
    """A mean's squared error falls as 1 / raters, so a smaller error is worth that many more of them."""
    size = draws["raters"].iloc[0]
    errors = draws[COLUMNS[3:]].mean()
    errors = errors.where(errors > 0)
    saved = size * (errors["alone"] / errors - 1)
    each = size * (draws["alone"] - draws["with_model"]) / errors["with_model"]
    return {
        "error_alone": errors["alone"] ** 0.5,
        "error_with_model": errors["with_model"] ** 0.5,
        "saved": saved["with_model"],
        "saved_sd": each.std(),
        "saved_by_mean": saved["with_mean"],
    }


def raters_saved(
    data: Dataset, predicted: pd.DataFrame, draws: int = 20, random_state: int = 0
) -> pd.DataFrame:
    """What `predicted` is worth as a prior for the means of 2 to 20 raters, by drawing that many of the real ones.

    `predicted` has a row per picture and a column per scale, and must be held out, as `held_out` gives it. The
    drawn raters' means are shrunk toward it, by a weight that they alone decide, and tested against the other raters.

    Returns a row per ``scale`` and number of ``raters``: the root mean squared ``error_alone`` and
    ``error_with_model``; how many more raters would have done as much, which are those ``saved``, with their SD
    over the `draws`; and ``saved_by_mean``, the baseline, for which the prior is the mean of all pictures. It is
    empty unless 20 pictures have five single ratings each.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("simulated")
    >>> predicted = al.held_out(al.KernelRegressor(), al.extract(data.paths, "hsv_histogram"), data.ratings, 5)
    >>> table = al.raters_saved(data, predicted)
    >>> bool((table["saved"] > table["saved_by_mean"]).all())
    True
    """
    rng = np.random.default_rng(random_state)
    rows = []
    for scale, trials in trials_of(data).groupby("scale", sort=False):
        panel = Panel.of(trials)
        prior = predicted.loc[np.sort(trials["picture"].unique()), scale].to_numpy()
        lineups = [panel.turns(rng) for _ in range(draws)]
        for size in SIZES:
            has_enough = panel.counts >= size + SPARE
            if has_enough.sum() < FEWEST:
                break
            is_kept = has_enough[panel.pictures]
            part = panel[is_kept]
            for draw, turns in enumerate(lineups):
                rows.append([scale, size, draw, *_errors(part, turns[is_kept] < size, prior[has_enough])])
    groups = pd.DataFrame(rows, columns=COLUMNS).groupby(["scale", "raters"], sort=False)
    return pd.DataFrame([_saved(group) for _, group in groups], groups.size().index)
