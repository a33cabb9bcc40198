"""From entries to a `Dataset`: each picture's means and shares, and the account of the reading."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...datasets.dataset import Dataset, ends_by_name
from ...pictures.duplicates import group_pictures
from ...tables import in_usual_order, whole_counts
from .questions import FILE, ROW, RatingsError, Reading, group_sums, grouped
from .rows import AVERAGED, REJECTED, UNRATED, hold_means
from .words import SCALES, by_text, counted, folded, is_blank, plain, series

NOT_USED = "not used"


def _scales(rated: pd.DataFrame) -> tuple[dict, dict]:
    """Each scale's means by picture, and its SD and N: of the raters, or else as the file states them."""
    means = dict.fromkeys(pd.Index(SCALES).intersection(rated["scale"].unique()))
    spreads: dict = {}
    for scale, rows in grouped(rated, "scale"):
        pictures = grouped(rows, "picture")
        means[scale] = pictures["value"].mean()
        if pictures.size().max() > 1:
            stated = pictures["value"].agg(sd="std", n="count")
        else:
            stated = rows.set_index("picture").filter(["sd", "n"]).dropna(axis=1, how="all")
        spreads |= dict(stated.add_prefix(f"{scale}_"))
    return means, spreads


def _shares(votes: pd.DataFrame) -> tuple[pd.DataFrame, dict]:
    """Each emotion's share by picture, and the number of votes where the files show it."""
    ballots = grouped(votes, "picture", "rater", "emotion")["value"].sum().unstack(fill_value=0)
    names = votes["emotion"].unique().tolist()
    names = names if votes["scale"].nunique() > 1 else sorted(names)
    pictures = grouped(in_usual_order(ballots[names].set_axis(names, axis=1)), "picture")
    sums = pictures.sum()
    totals = sums.sum(axis=1)
    if pictures.size().max() > 1:
        counts = pictures.size()
        is_known = ballots.sum(axis=1).max() < 1.001
    else:
        counts = totals
        are_percent = totals.between(98, 102).all()
        is_known = not (sums % 1).any(axis=None) and totals.max() > 1 and not are_percent
    return sums.div(totals, axis=0), {"votes": counts} if is_known else {}


def _whole_ballots(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """A missing count is not 0, so it takes the other counts of its row along. One emotion alone is no choice."""
    votes = entries[entries["emotion"] != ""]
    is_whole = group_sums(votes, "picture", "rater") > 0
    is_whole &= votes["emotion"].nunique() > 1
    return reading.drop(entries, entries.index.isin(votes.index[~is_whole]), "no emotion rating")


def _picture_cells(key: str, entries: pd.DataFrame, paths: pd.Index, reading: Reading) -> pd.Series | None:
    """Each picture's group or category. A column that is merely called "category" may sort the raters instead."""
    headers = reading.named(key) or [header for header in reading.free if folded(header) == key == "category"]
    if not headers:
        return None
    cells = reading.cells[headers[0]].to_numpy()[entries["line"]]
    rows = entries.assign(cell=cells, level=by_text(cells, folded))
    rows = rows[by_text(cells, lambda cell: cell == "None" or not is_blank(cell), bool)]
    rows = rows.drop_duplicates(["picture", "level"])
    for row in rows[rows["picture"].duplicated()].itertuples():
        if key in reading.options.columns:
            raise RatingsError(
                f"{reading.place(row.line)} puts {row.item!r} in a second {key}, {row.cell!r}."
            )
        return None
    reading.uses.setdefault(headers[0], key)
    spelled = grouped(rows, "level")["cell"].transform("first")
    return spelled.set_axis(rows["picture"].tolist()).rename(key).reindex(paths)


def _account(reading: Reading) -> pd.DataFrame:
    """A row per column. Only the cells of ratings and pictures are shown, since others may be personal."""
    doubts = {name for doubt in reading.doubts for name in reading.origins.get(doubt, [doubt])}
    more = reading.cells[FILE].nunique() - 1
    file = f"{reading.file} and {more} more" if more else reading.file
    rows = []
    for header in reading.labels:
        use = reading.uses.get(header, "choice of rows" if header in reading.where else NOT_USED)
        example = "" if use in (NOT_USED, "rater") else next(filter(None, reading.cells[header]), "")[:200]
        rows.append(
            [file, header, example, use, "could be a rating" if use == NOT_USED and header in doubts else ""]
        )
    return pd.DataFrame(rows, columns=["file", "column", "example", "read_as", "note"])


def _left_out(entries: pd.DataFrame, paths: pd.Index, reading: Reading) -> tuple[pd.DataFrame, int]:
    """Every file, row and picture that was not used, and the number of rows of which nothing was."""
    listed = pd.concat(reading.left_out)
    unused = reading.cells[~reading.cells.index.isin(entries["line"])]
    unlisted = unused[~unused.index.isin(listed.index)]
    rates_some = unlisted[FILE].isin([*entries["file"].unique(), *listed[FILE].unique()])
    reading.leave_out(unlisted.index[rates_some], UNRATED)
    reading.leave_out(unlisted.index[~rates_some], "a file that rates no picture")
    names = [name for path, name in reading.pictures.items() if path not in paths]
    rows = pd.concat(reading.left_out).sort_index(kind="stable").rename(columns={FILE: "file", ROW: "row"})
    unrated = pd.DataFrame({"item": names, "reason": "no rating"}, dtype=object)
    table = pd.concat([rows, unrated], ignore_index=True).infer_objects()
    has_files = len({*rows["file"].unique(), *entries["file"].unique()}) > 1
    count = len(unused.index.difference(listed.index[listed["reason"] == AVERAGED]))
    table = whole_counts(table.astype({"row": float}), "^row$")
    return table[["item", "row", "reason", "file"][: 4 if has_files else 3]], count


def _absent(entries: pd.DataFrame, reading: Reading) -> Counter[str]:
    """How many raters, files and sheets gave nothing that was used. The platform's rejections are noted, in people."""
    listed = pd.concat(reading.left_out)
    raters = pd.Series(by_text(reading.raters(), plain), dtype=object)
    is_absent = ~raters.isin(raters[entries["line"]].unique())
    rejected = raters[listed.index[listed["reason"] == REJECTED]]
    if len(rejected):
        people = rejected.mask(rejected == "", rejected.index.to_series())  # a nameless row is one person's
        people = people.drop_duplicates()
        is_whole = is_absent[people.index] | (rejected[people.index] == "")
        counts = {"all answers": is_whole.sum(), "some answers": (~is_whole).sum()}
        whose = series(
            f"{part} of {counted(count, 'participant')}" for part, count in counts.items() if count
        )
        reading.decide("platform", f"We left out {whose}, which {reading.platform.name} had {REJECTED}.")
    absent = Counter(rater=0 if ROW in reading.uses else raters[is_absent & (raters != "")].nunique())
    files = set(listed[FILE]).difference(entries["file"].unique())
    return absent + Counter("sheet" if name.endswith("]") else "file" for name in files)


def _summary(entries: pd.DataFrame, has_raters: bool, unused: int, absent: Counter[str]) -> str:
    rated = entries["value"][entries["emotion"] == ""]
    ballots = entries[entries["emotion"] != ""].drop_duplicates(["picture", "rater"])
    parts = [counted(len(rated), "mean" if hold_means(entries) else "rating")] if len(rated) else []
    if len(ballots):
        parts.append(f"{counted(len(ballots), 'row')} of votes")
    summary = f"{series(parts)} of {counted(entries['picture'].nunique(), 'picture')}"
    if has_raters:
        summary += f" by {counted(entries['rater'].nunique(), 'rater')}"
    if len(rated):
        summary += f" (lowest {rated.min():g}, highest {rated.max():g})"
    if unused:
        summary += f"; {counted(unused, 'row')} not used"
    if absent:
        summary += f"; nothing used from {series(counted(count, noun) for noun, count in absent.items())}"
    return summary


def as_dataset(name: str, entries: pd.DataFrame, has_pictures: bool, reading: Reading) -> Dataset:
    entries = _whole_ballots(entries, reading)
    if entries.empty:
        raise RatingsError(
            f"{reading.file}: all of its ratings are missing, or are votes for one emotion alone."
        )
    first_lines = grouped(entries, "picture")["line"].min()
    paths = pd.Index(first_lines.sort_values(kind="stable").index.tolist(), name="path")
    is_vote = entries["emotion"] != ""
    means, spreads = _scales(entries[~is_vote])
    shares, counts = _shares(entries[is_vote]) if is_vote.any() else (None, {})

    names = ["rater", "picture", "scale"]
    trials = entries[~is_vote & (entries["rater"] != "")].filter([*names, "value", "response_time"])
    trials = (
        trials.astype(dict.fromkeys(names, object)).rename(columns={"value": "rating"}).reset_index(drop=True)
    )
    are_nameless = ROW in reading.named("rater")
    if are_nameless:
        trials["rater"] = None
    labels = _picture_cells("group", entries, paths, reading)
    categories = _picture_cells("category", entries, paths, reading)
    if has_pictures:
        groups = group_pictures(paths, labels)
    else:
        themes = pd.Series(labels, paths, object)
        themes = np.where(themes.notna(), themes, np.arange(len(paths)))
        groups = pd.Series(pd.factorize(themes)[0], paths, name="group")
    left_out, unused = _left_out(entries, paths, reading)
    has_raters = (entries["rater"] != "").all() and not are_nameless
    summary = _summary(entries, has_raters, unused, _absent(entries, reading))
    scale = reading.options.scale
    if scale is not None:
        scale = ends_by_name(scale, list(means)) if isinstance(scale, Mapping) else (min(scale), max(scale))
    return Dataset(
        name,
        paths,
        groups,
        emotions=None if shares is None else shares.reindex(paths),
        ratings=pd.DataFrame(means).reindex(paths) if means else None,
        scale=scale,
        raters=pd.DataFrame(spreads | counts).reindex(paths) if spreads or counts else None,
        has_pictures=has_pictures,
        left_out=left_out,
        trials=trials if len(trials) else None,
        reading=_account(reading),
        group_labels=labels,
        categories=categories,
        summary=summary,
        decisions=reading.decisions,
    )
