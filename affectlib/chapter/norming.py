"""The tables of the chapter on a reader's own study, and the categories that it validates within."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from ..datasets.dataset import Dataset
from ..datasets.own import ratings_files, top_folders
from ..files import data_home
from ..plots.style import plain
from ..ratings.categories import read_categories
from ..ratings.cells import EXTENSIONS
from ..ratings.matching import Matcher
from ..ratings.options import Options, RatingsError
from ..studies.reliability import reliability
from ..studies.screening import drop_raters
from .study import existing

NO_CATEGORY = "(none)"


def _labels(data: Dataset, given: Any, ratings: Any, options: Mapping[str, Any]) -> pd.Series | None:
    folder = os.path.commonpath([os.path.dirname(path) for path in data.paths]) or "."
    matcher = Matcher(list(data.paths), folder)
    if given is None and ratings is None and data.name in ("oasis", "oasis_trials"):
        given = next((data_home() / "oasis").rglob("OASIS.csv"), None)
    if given is not None and (ratings is None or Path(str(given)).suffix.lower() in EXTENSIONS):
        file = existing(given)
        return read_categories([file], "category", matcher, Options()).rename(file.name)
    if ratings is None or data.reading is None:
        return None
    files = ratings_files(ratings if isinstance(ratings, list) else [ratings])
    layout = Options(
        **{key: options[key] for key in ("columns", "sheet", "where", "row_names") if key in options}
    )
    if given is not None:
        return read_categories(files, str(given), matcher, layout).rename(f"the column {given!r}")
    for header in data.reading["column"].unique():
        if "categor" in header.casefold():
            with suppress(RatingsError):  # it may sort trials or raters, not pictures
                return read_categories(files, header, matcher, layout).rename(f"the column {header!r}")
    if data.group_labels is not None:
        return data.group_labels.rename("the column of groups")
    return (
        pd.Series(top_folders(Path(folder), list(data.paths)), name="the pictures' folders")
        if files
        else None
    )


def categories(data: Dataset, given: Any, ratings: Any, options: Mapping[str, Any]) -> pd.Series | None:
    """Each picture's category, under a name that says where it is from. None unless there are two or more.

    `given` is a column of the files in `ratings`, or a file with a column ``category``. By default it is a column
    with that word in its header, else the one given as ``group``, else the pictures' subfolders.
    """
    labels = _labels(data, given, ratings, options)
    if labels is None:
        return None
    labels = labels.reindex(data.paths).fillna(NO_CATEGORY).replace("", NO_CATEGORY)
    if (labels.value_counts() > 1).sum() > 1:
        return labels
    if given is not None:
        raise ValueError(
            f"Categories need two or more of several pictures each, which {labels.name} does not give."
        )
    return None


def category_means(rated: pd.DataFrame, category: pd.Series) -> pd.DataFrame:
    """For each picture, the mean of the others in its category or, if it is alone there, of all others."""
    by_category = rated.groupby(category)
    others = by_category.transform("size") - 1
    means = (by_category.transform("sum") - rated).div(others.where(others > 0), axis=0)
    return means.fillna((rated.sum() - rated) / (len(rated) - 1))


def effect_of_dropping(data: Dataset, raters: Any) -> pd.DataFrame:
    """For each scale, how the means and the ICC of one rating change without `raters`. Empty if nobody is left."""
    try:
        fewer = drop_raters(data, raters)
    except ValueError:
        return pd.DataFrame()
    assert data.ratings is not None and fewer.ratings is not None
    shifts = (fewer.ratings - data.ratings).abs()
    columns = {
        "r": fewer.ratings.corrwith(data.ratings),
        "mean_shift": shifts.mean(),
        "largest_shift": shifts.max(),
    }
    columns["icc_single_with"] = reliability(data, jackknife=False)["icc_single"]
    columns["icc_single_without"] = reliability(fewer, jackknife=False)["icc_single"]
    return pd.DataFrame(columns).rename_axis("scale")


def norms(data: Dataset, category: pd.Series | None = None) -> pd.DataFrame:
    """A row per picture: each mean with its SD, N and 95% t interval, and each share with its Wilson interval."""
    raters = pd.DataFrame() if data.raters is None else data.raters
    columns = {} if category is None else {"category": category}
    for name, means in () if data.ratings is None else data.ratings.items():
        stated = raters.filter([f"{name}_sd", f"{name}_n"])
        columns |= {name: means, **stated}
        if stated.shape[1] == 2:
            counts = stated[f"{name}_n"]
            radius = stats.t.ppf(0.975, counts - 1) * stated[f"{name}_sd"] / counts**0.5
            columns |= {f"{name}_low": means - radius, f"{name}_high": means + radius}
    for name, shares in () if data.emotions is None else data.emotions.items():
        columns[name] = shares
        if "votes" in raters:
            weight = stats.norm.ppf(0.975) ** 2 / raters["votes"]
            center = (shares + weight / 2) / (1 + weight)
            radius = (weight * shares * (1 - shares) + weight**2 / 4) ** 0.5 / (1 + weight)
            columns |= {f"{name}_low": center - radius, f"{name}_high": center + radius}
    return pd.DataFrame(columns | dict(raters.filter(["votes"]))).rename_axis("path")


def vote_agreement(data: Dataset) -> pd.DataFrame | None:
    """The chance that two raters choose the same emotion, for one picture and for two. None without counts."""
    if data.emotions is None or data.raters is None or "votes" not in data.raters:
        return None
    votes = data.raters["votes"].where(data.raters["votes"] > 1)
    with_replacement = (data.emotions**2).sum(axis=1)
    same = ((votes * with_replacement - 1) / (votes - 1)).mean()
    return pd.DataFrame({"same_picture": [same], "different_pictures": (data.emotions.mean() ** 2).sum()})


def panels(names: Any, title: str, xlabel: str, ylabel: str) -> dict[str, Axes]:
    """A figure with a panel for each of `names`, three to a row."""
    names = list(names)
    rows = -(-len(names) // 3)
    figure = plt.figure(figsize=(7.4, 0.9 + 2.1 * rows))
    figure.suptitle(title)
    figure.supxlabel(xlabel, size="medium")
    figure.supylabel(ylabel, size="medium")
    return {
        name: figure.add_subplot(rows, min(len(names), 3), number, title=plain(name))
        for number, name in enumerate(names, 1)
    }
