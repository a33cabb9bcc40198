"""From a ratings file's cells to one checked row per picture."""

import re

import numpy as np
import pandas as pd

from ..emotions import EMOTIONS
from .cells import MISSING, RatingsError, numbers
from .headers import DIMENSIONS, SPREAD, emotion_name

MISSING_CODES = (-9999, -999, -99, -9, 99, 999, 9999)


def _in_order(table: pd.DataFrame) -> pd.DataFrame:
    return table[list(EMOTIONS)] if set(table.columns) == set(EMOTIONS) else table


def _refuse(wrong: pd.Series, cells: pd.Series, problem: str) -> None:
    if wrong.any():
        row = wrong.idxmax()
        raise RatingsError(f"row {row} has {cells[row]!r} in the column {cells.name!r}: {problem}")


def one_hot(labels: pd.Series) -> pd.DataFrame:
    """A column per emotion, and NaN in the rows without a label."""
    names = labels.map(emotion_name)
    given = ~names.isin(MISSING)
    return _in_order(pd.get_dummies(names[given], dtype=float)).reindex(labels.index)


def _votes(cells: dict[str, pd.Series]) -> pd.DataFrame:
    """Votes or shares. An empty cell is no vote, unless the file writes its zeros out: then it is missing."""
    votes = pd.DataFrame({name: numbers(column) for name, column in cells.items()})
    text = pd.DataFrame(cells)
    if not (votes == 0).any(axis=None):
        votes = votes.mask(text == "", 0)
    grouped = text.map(re.compile(r"[1-9]\d{0,2}[.,]\d{3}").fullmatch).notna()
    others = votes.mask(grouped).fillna(0)
    counts = (others % 1 == 0).all(axis=None) and (others > 1).any(axis=None)
    for name, column in cells.items():
        _refuse(votes[name] < 0, column, "votes cannot be negative.")
        _refuse(
            grouped[name] & counts, column, "is that thousands or a fraction? Write votes without separators."
        )
    return _in_order(votes)


def _dimension(cells: pd.Series, scale: tuple[float, float] | None) -> pd.Series:
    rating = numbers(cells)
    if scale is not None:
        _refuse((rating < min(scale)) | (rating > max(scale)), cells, f"that is outside the scale {scale}.")
    else:
        coded = rating.isin(MISSING_CODES)
        far = (rating.abs() > 5 * rating[~coded].abs().max()) | ((rating < 0) & (rating[~coded].min() >= 0))
        _refuse(coded & far, cells, "is that a code for a missing rating? Empty the cell, or give scale=.")
    return rating


def _one_row_per_rater(files: pd.Series, cells: dict[str, pd.Series], average_repeats: bool) -> bool:
    """Without a column of raters, most pictures have to repeat; a few repeats may be a mistake."""
    repeated = files.duplicated(keep=False)
    if "rater" in cells or (files.value_counts() > 1).mean() > 0.5:
        return bool(repeated.any())
    if not average_repeats:
        distinct = pd.DataFrame(cells).assign(file=files).drop_duplicates()["file"]
        if distinct.duplicated().any():
            rows = distinct.index[distinct == distinct[distinct.duplicated()].iloc[0]]
            raise RatingsError(
                f"rows {rows[0]} and {rows[1]} rate the same picture differently. "
                "Remove one or, if rows are raters, add a column 'rater'."
            )
    return False


def summarize(
    files: pd.Series, cells: dict[str, pd.Series], scale: tuple[float, float] | None, average_repeats: bool
) -> tuple[dict[str, pd.DataFrame], list[tuple[int, str]]]:
    """The `Dataset` tables, indexed by path, and the (row, reason) of each rating that is missing."""
    dimensions = [name for name in DIMENSIONS if name in cells]
    rows = pd.DataFrame({name: _dimension(cells[name], scale) for name in dimensions}, files.index)
    missing = rows.isna()
    emotions: list[str] = []
    counts = {name.removeprefix("emotion:"): c for name, c in cells.items() if name.startswith("emotion:")}
    if counts or "label" in cells:
        votes = _votes(counts) if counts else one_hot(cells["label"])
        if votes.shape[1] < 2 and not dimensions:
            raise RatingsError(f"a distribution needs two emotions or more, and there is only {list(votes)}.")
        if votes.shape[1] > 1:
            missing["emotion"] = ~(votes.sum(axis=1, skipna=False) > 0)
            rows, emotions = rows.join(votes.mask(missing["emotion"], axis=0)), list(votes)

    if _one_row_per_rater(files, cells, average_repeats):
        rater = cells.get("rater", pd.Series("", files.index))
        rater = rater.where(rater != "", "row " + files.index.astype(str))
        each = rows.groupby([files, rater], sort=False).mean().groupby(level=0, sort=False)
        means, raters = each.mean(), pd.DataFrame(index=files.unique())
        for name in dimensions:
            raters[f"{name}_sd"], raters[f"{name}_n"] = each[name].std(), each[name].count()
        if emotions and (rows[emotions].sum(axis=1) <= 1).all():
            raters["votes"] = each[emotions[0]].count()
    else:
        spread = pd.DataFrame({name: numbers(cells[name]) for name in SPREAD if name in cells}, files.index)
        means, raters = (table.groupby(files, sort=False).mean() for table in (rows, spread))
        totals = means[emotions].dropna().sum(axis=1)
        if emotions and (means[emotions].dropna() % 1 == 0).all(axis=None) and totals.max() > 1:
            percentages = totals.between(98, 102).all()  # which hide the number of votes
            raters["votes"] = np.nan if percentages else totals

    means = means.dropna().rename_axis("path")
    if means.empty:
        raise RatingsError("no picture has a complete set of ratings.")
    tables = {
        "valence_arousal": means[dimensions],
        "emotions": means[emotions].div(means[emotions].sum(axis=1), axis=0),
        "raters": raters.reindex(means.index).dropna(axis=1, how="all").astype(float),
    }
    gaps = [
        (row, f"no {' or '.join(missing.columns[gap])} rating")
        for row, gap in missing[missing.any(axis=1)].iterrows()
    ]
    return {name: table for name, table in tables.items() if table.shape[1]}, gaps
