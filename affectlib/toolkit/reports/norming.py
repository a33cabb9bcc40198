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

from ...datasets.dataset import Dataset
from ...files import data_home
from ...plots import plain
from ..ratings.account import NOT_USED
from ..ratings.categories import read_categories
from ..ratings.cells import EXTENSIONS
from ..ratings.load import ratings_files, top_folders
from ..ratings.matching import Matcher
from ..ratings.options import Options, RatingsError, folded, listed
from ..studies.reliability import reliability
from ..studies.screening import drop_raters, screen_raters
from .study import existing, parse_phrases

NO_CATEGORY = "(none)"


def _matcher(paths: pd.Index) -> Matcher:
    return Matcher(list(paths), os.path.commonpath([os.path.dirname(path) for path in paths]) or ".")


def read_column(paths: pd.Index, headers: Any, ratings: Any, options: Mapping[str, Any]) -> pd.Series:
    """A column of the files in `ratings`, which may go by several `headers`. NaN for `paths` that have no row."""
    files = ratings_files(ratings if isinstance(ratings, list) else [ratings])
    layout = Options(
        **{key: options[key] for key in ("columns", "sheet", "where", "row_names") if key in options}
    )
    parts = [read_categories(files, str(header), _matcher(paths), layout) for header in listed(headers)]
    cells = pd.concat(parts).groupby(level=0).max()
    return cells.reindex(paths).rename(f"the column {str(listed(headers)[0])!r}")


def _labels(
    data: Dataset, paths: pd.Index, given: Any, ratings: Any, options: Mapping[str, Any]
) -> pd.Series | None:
    if given is None and ratings is None and data.name in ("oasis", "oasis_trials"):
        given = next((data_home() / "oasis").rglob("OASIS.csv"), None)
    if given is not None and (ratings is None or Path(str(given)).suffix.lower() in EXTENSIONS):
        file = existing(given)
        return read_column(paths, "category", file, {}).rename(file.name)
    if ratings is None or data.reading is None:
        return None
    if given is not None:
        return read_column(paths, given, ratings, options)
    if not ratings_files(ratings if isinstance(ratings, list) else [ratings]):
        return None
    headers = [header for header in data.reading["column"].unique() if "categor" in header.casefold()]
    for header in headers:
        with suppress(RatingsError):  # it may sort trials or raters, not pictures
            return read_column(paths, header, ratings, options)
    if data.group_labels is not None:
        return read_column(paths, options["columns"]["group"], ratings, options)
    return pd.Series(top_folders(Path(_matcher(paths).folder), list(paths)), name="the pictures' folders")


def categories(
    data: Dataset, given: Any, ratings: Any, options: Mapping[str, Any], paths: pd.Index | None = None
) -> pd.Series | None:
    """Each picture's category, under a name that says where it is from. None unless there are two or more.

    `given` is a column of the files in `ratings`, or a file with a column ``category``. By default it is a column
    with that word in its header, else the one given as ``group``, else the pictures' subfolders. `paths` are the
    pictures, if they are not those of `data`.
    """
    paths = data.paths if paths is None else paths
    labels = _labels(data, paths, given, ratings, options)
    if labels is None:
        return None
    labels = labels.reindex(paths).fillna(NO_CATEGORY).replace("", NO_CATEGORY)
    if (labels.value_counts() > 1).sum() > 1:
        return labels
    if given is not None:
        raise ValueError(
            f"Categories need two or more of several pictures each, which {labels.name} does not give."
        )
    return None


def reading(data: Dataset, category: pd.Series | None) -> pd.DataFrame | None:
    """What each column was read as, counting the one that `category` is from."""
    if data.reading is None or category is None:
        return data.reading
    table = data.reading.copy()
    is_source = [folded(f"the column {header!r}") == folded(category.name) for header in table["column"]]
    uses = table.loc[is_source, "read_as"] + ", category"
    table.loc[is_source, "read_as"] = uses.str.removeprefix(f"{NOT_USED}, ")
    table.loc[is_source, "note"] = ""
    return table


def category_means(rated: pd.DataFrame, category: pd.Series) -> pd.DataFrame:
    """For each picture, the mean of the others in its category or, if it is alone there, of all others."""
    by_category = rated.groupby(category)
    others = by_category.transform("size") - 1
    means = (by_category.transform("sum") - rated).div(others.where(others > 0), axis=0)
    return means.fillna((rated.sum() - rated) / (len(rated) - 1))


def screened(everyone: Dataset, to_drop: Any) -> tuple[Dataset, pd.DataFrame | None]:
    """The data without the raters `to_drop`, "flagged" or names; and `screen_raters`'s table, with ``dropped``.

    Without single ratings by named raters, there is no table.
    """
    names = [] if to_drop == "flagged" else parse_phrases(to_drop)
    if everyone.trials is None or everyone.trials["rater"].isna().all():
        return drop_raters(everyone, names), None
    raters = screen_raters(everyone)
    data = drop_raters(everyone, raters if to_drop == "flagged" else names)
    is_dropped = raters["flagged"] if to_drop == "flagged" else raters["rater"].astype(str).isin(names)
    return data, raters.assign(dropped=is_dropped)


def effect_of_dropping(data: Dataset, raters: pd.DataFrame) -> pd.DataFrame:
    """How each scale's means and ICC change without the dropped `raters`, or else the flagged. Empty if none remain."""
    if raters["dropped"].any():
        raters = raters.assign(flagged=raters["dropped"])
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
    """A row per picture: each mean with its SD, N and 95% t interval, and each share with its Wilson interval.

    A scale has all its columns, if empty ones, since `load_ratings` knows it by them.
    """
    raters = pd.DataFrame() if data.raters is None else data.raters
    columns = {} if category is None else {"category": category.reindex(data.paths)}
    for name, means in () if data.ratings is None else data.ratings.items():
        stated = raters.reindex(data.paths, columns=[f"{name}_sd", f"{name}_n"]).astype(float)
        counts = stated[f"{name}_n"]
        radius = stats.t.ppf(0.975, counts - 1) * stated[f"{name}_sd"] / counts**0.5
        columns |= {name: means, **stated, f"{name}_low": means - radius, f"{name}_high": means + radius}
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
