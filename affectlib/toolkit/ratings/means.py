"""From entries to a `Dataset`: each picture's means and shares, and the account of the reading."""

import os
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...datasets.dataset import Dataset, ends_by_name
from ...pictures.duplicates import group_pictures
from ...tables import EMOTIONS
from .picture_names import Pictures
from .questions import FILE, REJECTED, ROW, UNRATED, RatingsError, Reading, grouped
from .words import SCALES, folded, is_blank

NOT_USED = "not used"


def in_order(votes: pd.DataFrame) -> pd.DataFrame:
    return votes[list(EMOTIONS)] if set(votes.columns) == set(EMOTIONS) else votes


def _paths(entries: pd.DataFrame) -> pd.Index:
    """The pictures in the order of the files."""
    first_lines = grouped(entries, "picture")["line"].min()
    return pd.Index(first_lines.sort_values(kind="stable").index.tolist(), name="path")


def _scales(rated: pd.DataFrame) -> tuple[dict[str, pd.Series], dict[str, pd.Series]]:
    """Each scale's means by picture, and its SD and N: of the raters, or else as the file states them."""
    means = {}
    spreads: dict[str, pd.Series] = {}
    for scale, rows in grouped(rated, "scale"):
        pictures = grouped(rows, "picture")
        means[scale] = pictures["value"].mean()
        stated = pictures[rows.columns.intersection(["sd", "n"])].first().dropna(axis=1, how="all")
        if pictures.size().max() > 1:
            stated = pictures["value"].agg(sd="std", n="count")
        spreads |= dict(stated.add_prefix(f"{scale}_").items())
    known_first = [scale for scale in SCALES if scale in means]
    return dict.fromkeys(known_first) | means, spreads


def _shares(votes: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """Each emotion's share by picture, and the number of votes where the files show it."""
    ballots = grouped(votes, "picture", "rater", "emotion")["value"].sum().unstack(fill_value=0)
    is_listed = votes["scale"].nunique() > 1
    names = votes["emotion"].unique().tolist()
    ballots = in_order(ballots[names if is_listed else sorted(names)])
    ballots.columns = list(ballots.columns)
    pictures = grouped(ballots, "picture")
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
    is_vote = entries["emotion"] != ""
    votes = entries[is_vote]
    is_void = grouped(votes.fillna({"value": -np.inf}), "picture", "rater")["value"].transform("sum") <= 0
    if votes["emotion"].nunique() == 1:
        if is_vote.all():
            raise RatingsError(f"{reading.cell(votes)}, and a distribution needs two emotions or more.")
        return entries[~is_vote]
    return reading.drop(entries, entries.index.isin(votes.index[is_void]), "no emotion rating")


def _picture_cells(key: str, entries: pd.DataFrame, reading: Reading) -> pd.Series | None:
    """Each picture's group or category. A column that is merely called "category" may sort the raters instead."""
    options = reading.options
    wanted = list(
        map(folded, options.named(key) or ["category"] * (key == "category" and not options.ignores(key)))
    )
    found = [
        (table, header) for table in reading.tables for header in table.labels if folded(header) in wanted
    ]
    if not found:
        return None
    cells = pd.concat([table.cells[header] for table, header in found])
    rows = (
        entries[["line", "item", "picture"]].assign(cell=cells.reindex(entries["line"]).to_numpy()).dropna()
    )
    rows = rows.drop_duplicates(["picture", "cell"])
    rows["level"] = rows["cell"].map(folded)
    is_given = ~rows["cell"].map(is_blank).astype(bool)
    is_none = (rows["level"] == "none") & ~rows["picture"].isin(rows["picture"][is_given])
    rows = rows[is_given | (is_none & (key == "category"))].drop_duplicates(["picture", "level"])
    for row in rows[rows["picture"].duplicated()][:1].itertuples():
        if key in options.columns:
            raise RatingsError(
                f"{reading.place(row.line)} puts {row.item!r} in a second {key}, {row.cell!r}."
            )
        return None
    for table, header in found:
        table.note(header, key)
    spelled = rows.groupby("level")["cell"].transform("first")
    return spelled.set_axis(rows["picture"].tolist()).rename(key).reindex(_paths(entries))


def _account(reading: Reading) -> pd.DataFrame:
    """A row per column. Only the cells of ratings and pictures are shown, since others may be personal."""
    rows = []
    for table in reading.tables:
        count = table.cells[FILE].nunique()
        file = table.file if count == 1 else f"{table.file} and {count - 1} more"
        doubts = {name for doubt in table.doubts for name in table.origins.get(doubt, [doubt])}
        for header in table.labels:
            is_choice = folded(header) in map(folded, reading.options.where)
            use = table.uses.get(header, "choice of rows" if is_choice else NOT_USED)
            example = "" if use in (NOT_USED, "rater") else next(filter(None, table.cells[header]), "")
            note = "could be a rating" if use == NOT_USED and header in doubts else ""
            rows.append([file, header, example[:200], use, note])
    return pd.DataFrame(rows, columns=["file", "column", "example", "read_as", "note"])


def _left_out(entries: pd.DataFrame, pictures: Pictures, reading: Reading) -> tuple[pd.DataFrame, int]:
    """Every file, row and picture that was not used, and the number of rows of which nothing was."""
    is_used = np.zeros(len(reading.places), bool)
    is_used[entries["line"]] = True
    is_used[reading.averaged] = True
    listed_lines = np.concatenate([part.index for part in reading.left_out])
    reading.leave_out(reading.places.index[~is_used].difference(listed_lines), UNRATED)
    unrated = pd.Index(pictures.paths).difference(entries["picture"].unique().tolist(), sort=False)
    names = [os.path.relpath(path, pictures.folder) for path in unrated]
    rows = pd.concat(reading.left_out).sort_index(kind="stable")
    table = pd.concat([rows, pd.DataFrame({"item": names, "reason": "no rating"})], ignore_index=True)
    has_files = reading.places["file"].nunique() > 1 or len(reading.left_out[0])
    return table[["item", "row", "reason", "file"][: 4 if has_files else 3]], (~is_used).sum()


def _summary(entries: pd.DataFrame, trials: pd.DataFrame | None, unused: int) -> str:
    rated = entries["value"][entries["emotion"] == ""]
    voted = entries[entries["emotion"] != ""]
    counts = {"ratings": len(rated), "rows of votes": (~voted.duplicated(["picture", "rater"])).sum()}
    summary = " and ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    summary += f" of {entries['picture'].nunique():,} pictures"
    if (entries["rater"] != "").all() and (trials is None or trials["rater"].notna().all()):
        summary += f" by {entries['rater'].nunique():,} raters"
    if len(rated):
        summary += f", from {rated.min():g} to {rated.max():g}"
    if unused:
        summary += f"; {unused:,} rows not used"
    return re.sub(r"(?<![\d,])(1 (rating|row|picture|rater))s", r"\1", summary)


def _trials(rated: pd.DataFrame, reading: Reading) -> pd.DataFrame | None:
    names = ["rater", "picture", "scale"]
    trials = rated.filter([*names, "value", "response_time"])[rated["rater"] != ""].reset_index(drop=True)
    trials = trials.astype(dict.fromkeys(names, object)).rename(columns={"value": "rating"})
    if ROW in reading.options.named("rater"):
        trials["rater"] = None
    return trials if len(trials) else None


def as_dataset(name: str, entries: pd.DataFrame, pictures: Pictures, reading: Reading) -> Dataset:
    entries = _whole_ballots(entries, reading)
    if entries.empty:
        raise RatingsError(f"{reading.tables[0].file}: all of its ratings are missing.")
    paths = _paths(entries)
    is_vote = entries["emotion"] != ""
    means, spreads = _scales(entries[~is_vote])
    shares, counts = _shares(entries[is_vote]) if is_vote.any() else (None, {})
    trials = _trials(entries[~is_vote], reading)
    labels = _picture_cells("group", entries, reading)
    categories = _picture_cells("category", entries, reading)
    if pictures.paths:
        groups = group_pictures(paths, labels)
    else:
        themes = pd.Series(labels, paths, object).fillna(pd.Series(range(len(paths)), paths))
        groups = pd.Series(pd.factorize(themes)[0], paths, name="group")
    left_out, unused = _left_out(entries, pictures, reading)
    platforms = dict.fromkeys(
        table.platform.name for table in reading.tables if table.uses and table.platform.name
    )
    if rejected := (left_out["reason"] == REJECTED).sum():
        sentence = f"Rows that {' or '.join(platforms)} had {REJECTED} were left out ({rejected:,} in all)."
        reading.decide("platform", sentence)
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
        has_pictures=bool(pictures.paths),
        left_out=left_out,
        trials=trials,
        reading=_account(reading),
        group_labels=labels,
        categories=categories,
        summary=_summary(entries, trials, unused),
        decisions=reading.decisions,
    )
