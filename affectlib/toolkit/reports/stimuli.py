"""Matched stimuli with their report: what ``affectlib match`` writes."""

import itertools
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...datasets.dataset import Dataset
from ...files import PathLike
from ...networks.backbone import SIGLIP
from ...pictures.borders import Frame
from ..ratings.words import counted, series
from ..studies.export import write_stimuli
from ..studies.matching import balance_table
from ..studies.screening import screen_raters
from ..studies.selection import Request, Selection, select
from .report import Report, new_folder, render, software, thumbnails

ALIKE = 0.1  # the largest d that is called matched, whatever the tolerance
SPREADS_ALIKE = 1.4
MOST_EXCLUDED = 300  # that the page shows
OF_MATCH: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(["conditions", "keep"], (dict,)),
    **dict.fromkeys(["count", "lists", "seed"], (int,)),
    **dict.fromkeys(["match", "exclude", "allow", "reject", "size"], (list,)),
    **dict.fromkeys(["predict", "unfamiliar"], (bool,)),
    "fit": (str,),
    "tolerance": (float, int),
}


def _matching(selection: Selection, balance: pd.DataFrame) -> Iterator[str]:
    """Numbers are told in standard deviations, and categories in pictures."""
    chosen = selection.chosen
    numbers = balance[balance.index.isin(chosen.columns)]
    if balance["d_conditions"].isna().all():
        yield "The conditions were not matched on anything."
    for is_matched, rows in numbers.dropna(subset="d_conditions").groupby("matched", sort=False):
        names = series(
            name if some == "all" else f"{name} ({some} only)" for name, some in rows["between"].items()
        )
        sizes = f"d = {rows['d_conditions'].max():.3f}, ratio of SDs {rows['sd_ratio'].max():.2f}"
        yield f"The conditions {'are matched on' if is_matched else 'still differ in'} {names}; at most {sizes}."
    for column, between in selection.match.items():
        if column not in numbers.index and len(between) > 1:
            counts = pd.crosstab(chosen[column], chosen["condition"])[between]
            apart = np.ptp(counts, axis=1).max()
            verdict = (
                f"differ by up to {counted(apart, 'picture')}" if apart else "have equally many pictures"
            )
            yield f"The conditions {series(between)} {verdict} of each kind ({column}: {series(counts.index, 6)})."
    if numbers["d_lists"].notna().any():
        largest = numbers["d_lists"].max()
        yield f"A condition's lists differ by at most d = {largest:.3f} in {series(numbers.index)}."


def _origin(selection: Selection, data: Dataset | None) -> Iterator[str]:
    scales = series(f"{name} from {low:g} to {high:g}" for name, (low, high) in selection.ends.items())
    if data is None:
        yield f"The pool held {counted(len(selection.pool), 'picture')}, and affectlib's model predicted {scales}."
        return
    yield f"The pool held {counted(len(data), 'rated picture')}{f' ({scales})' if scales else ''}."
    if more := len(selection.pool) - len(data):
        used = selection.chosen["values_from"].eq("predicted").sum()
        yield f"A kernel model of those stood in for the ratings of {more:,} more, of which {used} were chosen."


def _left_out(excluded: pd.DataFrame) -> str:
    if excluded.empty:
        return "No picture was left out."
    counts = excluded["reasons"].explode().value_counts()
    parts = ", ".join(f"{reason} {count}" for reason, count in counts.items())
    overlap = "; some for several reasons" if counts.sum() > len(excluded) else ""
    return f"We left out {counted(len(excluded), 'picture')} ({parts}{overlap})."


def _methods(selection: Selection, data: Dataset | None, left_out: str, matching: list[str]) -> Iterator[str]:
    request = selection.request
    yield from _origin(selection, data)
    yield from () if data is None else data.decisions.values()
    if request.exclude:
        exempt = f", apart from {len(request.allow)} that we admitted by hand" if request.allow else ""
        yield f"An image-text model, {SIGLIP.name}, screened the pictures for {series(request.exclude)}{exempt}."
    yield left_out
    rules = series(f"{name} ({rule})" for name, rule in request.conditions.items())
    lists = f", in {request.lists} equal lists," if request.lists != 1 else ""
    yield f"We chose {request.count} pictures{lists} for each condition: {rules}."
    if selection.why_ranks:
        yield selection.why_ranks
    if selection.pool["group"].duplicated().any():
        grouped = "" if data is None or data.group_labels is None else ", or rated pictures of one group,"
        yield f"Of any near-duplicates{grouped} at most one was used."
    edges = "with grey bars" if request.fit == "pad" else "cropped"
    width, height = request.size
    yield f"Pictures were measured and exported at {width} × {height} pixels, {edges} if of another shape."
    yield from matching
    yield software()


def _doubts(selection: Selection, data: Dataset | None, earlier: Request) -> Iterator[str]:
    now = selection.request
    if selection.why_ranks:
        yield f"{selection.why_ranks} To set your own, use --condition."
    if earlier.lists is None and now.lists == 1:
        yield "There is one list, as the pool could not be matched in two."
    moved = [name for name, place in earlier.keep.items() if now.keep.get(name) != tuple(place)]
    if further := [name for name in moved if name not in now.reject]:
        yield f"Besides those rejected, {counted(len(further), 'picture')} had to go or move: {series(further)}."
    if "valence" in selection.pool and "arousal" not in selection.pool and not earlier.conditions:
        yield "Arousal was not rated, so the pictures of middling valence may not be calm."
    reach = [
        (selection.pool[scale].max() - low) / (high - low) for scale, (low, high) in selection.ends.items()
    ]
    if data is not None and max(reach, default=1) < 0.8:
        yield "No mean rating is in the top fifth of its scale. Check that the scale's ends are right."
    if data is not None and len(data.left_out):
        counts = data.left_out["reason"].value_counts()
        notes = [data.summary, *(f"{why}: {count:,}" for why, count in counts.items())]
        yield f"Noted in reading the ratings: {'; '.join(filter(None, notes))}."
    if data is not None and data.trials is not None and data.trials["rater"].notna().any():
        raters = screen_raters(data)
        if flagged := raters.loc[raters["flagged"], "rater"].nunique():
            yield f"The means include {counted(flagged, 'rater')} whom 'affectlib norms' would flag as careless."


def _as_word(text: str) -> str:
    """For a POSIX shell or, on Windows, for PowerShell. A leading dash would make it an option."""
    text = f"./{text}" if text.startswith("-") else text
    return "'{}'".format(re.sub("(['‘’])", r"\1\1", text)) if os.name == "nt" else shlex.quote(text)


def _next_name(folder: Path) -> str:
    """A name beside `folder` that is not taken, such as experiment-3 after experiment-2."""
    stem = re.sub(r"-\d\d?$", "", folder.name)
    names = (f"{stem}-{number}" for number in itertools.count(2))
    return next(name for name in names if name != folder.name and not os.path.lexists(folder.with_name(name)))


def stimuli_report(
    pictures: PathLike, data: Dataset | None, request: Request, folder: Path, device: str
) -> Report:
    """The unsaved report. Its page gives a command for when it is in `folder`."""
    pictures = os.path.abspath(os.path.expanduser(pictures))
    selection = select(pictures, data, request, device)
    chosen = selection.chosen
    excluded = selection.pool.loc[selection.pool["reasons"].astype(bool), ["name", "reasons"]]
    left_out = _left_out(excluded)
    excluded["reason"] = excluded.pop("reasons").map(", ".join)
    balance = balance_table(chosen, selection.match)
    balance["matched"] = (balance["d_conditions"] <= ALIKE) & (balance["sd_ratio"] <= SPREADS_ALIKE)
    others = balance_table(chosen, [name for name in selection.measures if name not in selection.match])
    matching = list(_matching(selection, balance))
    methods = " ".join(_methods(selection, data, left_out, matching))

    is_new = ~chosen["name"].isin(request.keep) & bool(request.keep)
    outcome = f"Chose {selection.request.count} pictures for each of {series(selection.request.conditions)}"
    outcome += f". New since the last run: {is_new.sum()}." if request.keep else "."
    doubts = list(_doubts(selection, data, request))
    summary = [outcome, *_origin(selection, data), left_out, *matching]

    shown = excluded.sort_values("reason", kind="stable")[:MOST_EXCLUDED]
    tables = {"chosen": chosen, "balance": balance, "not_matched": others, "excluded": excluded}
    values = {
        "title": f"Stimuli: {folder.name}",
        "summary": summary,
        "doubts": doubts,
        "left_out": left_out,
        "methods": methods,
        "request": selection.request,
        "is_new": is_new,
        "shown": shown,
        "thumbnails": thumbnails([*chosen.index, *shown.index], 240),
        "word": _as_word,
        "settings": f"{folder.name}/settings.json",
        "output": _next_name(folder),
    }
    frame = Frame(request.size, request.fit)
    files = {
        "pictures": lambda path: write_stimuli(chosen.drop(columns="name"), path.parent, frame),
        "balance.csv": balance,
        "not_matched.csv": others,
        "excluded.csv": excluded.rename_axis("path"),
    }
    settings = {"pictures": pictures, **asdict(selection.request)}
    return Report(render("stimuli.html", values | tables), methods, tables, files, settings, summary + doubts)


def matching_report(
    pictures: Dataset | PathLike, folder: PathLike | None = None, *, device: str = "auto", **options: Any
) -> Report:
    """Choose matched conditions, as ``affectlib match`` does.

    Parameters
    ----------
    pictures : Dataset or path
        A data set with ratings and pictures, or a folder of pictures, whose values are then predicted from 1 to 7.
    folder : path, optional
        A new folder to save the report and the experiment's files in.
    device : str, default "auto"
        As for `extract`.
    **options
        The parameters below, by name.
    conditions : dict, optional
        Each one's rule, as text: ``{"sad": "valence < 3"}``. By default negative, calm neutral and positive.
    count : int, optional
        Pictures per condition. By default the largest of 40, 30, 24, 16, 12 and 8 that can be matched.
    match : list, optional
        What is to be alike, as for `match_stimuli`. By default luminance, contrast, saturation, complexity, people,
        bars and category, and arousal between the emotional conditions.
    lists : int, optional
        Equal parts of each condition. By default 2, or 1 if no count can be matched in two.
    tolerance : float, default 0.1
        The largest standardized difference between two conditions.
    exclude : list of str, default ["nudity", "gore", "snakes", "spiders"]
        Content to leave out, as for `find_content`.
    size : (width, height), default (800, 600)
        Of the copies, in pixels.
    fit : "pad" or "crop", default "pad"
        Whether a picture of another shape gets grey bars, or loses its ends.
    reject, allow : list of str, optional
        Names of pictures to leave out, and to have in the pool although they would be left out.
    keep : dict, optional
        An earlier report's ``settings["keep"]``. Only its gaps are filled.
    predict : bool, default False
        Let the unrated pictures in the data set's folder compete, by a model of its ratings.
    unfamiliar : bool, default False
        Use predictions that are flagged as unfamiliar.
    seed : int, default 0
        Seeds the search. Another gives another selection.

    Returns
    -------
    Report
        Its ``tables`` are ``chosen``, ``balance``, ``not_matched`` and ``excluded``.

    Examples
    --------
    >>> import affectlib as al
    >>> conditions = {"sad": "valence < 4", "glad": "valence > 4"}
    >>> data = al.load_dataset("simulated")
    >>> report = al.matching_report(data, conditions=conditions, count=8, match=["contrast"], size=(80, 60))
    >>> report.tables["balance"]["matched"].to_dict()
    {'contrast': True}
    """
    request = Request(**options)
    target = Path("experiment") if folder is None else new_folder(folder)
    if not isinstance(pictures, Dataset):
        report = stimuli_report(pictures, None, request, target, device)
    elif not pictures.has_pictures:
        raise ValueError(
            f"Matching needs the pictures of {pictures.name}. Pass their folder to load_ratings."
        )
    else:
        home = os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in pictures.paths])
        report = stimuli_report(home, pictures, request, target, device)
        _add_ratings(report, pictures, home)
    if folder is not None:
        report.save(folder)
    return report


def _add_ratings(report: Report, data: Dataset, home: str) -> None:
    """A data set does not know its files. So that ``--settings`` repeats the run, its means are saved too."""
    means = pd.concat([data.ratings, data.emotions], axis=1)
    table = means.assign(picture=[os.path.relpath(path, home) for path in data.paths], group=data.groups)
    if data.categories is not None:
        table["category"] = data.categories
    report.files["ratings.csv"] = table.reset_index(drop=True)
    report.settings |= {
        "ratings": "ratings.csv",
        "scale": data.ends,
        "columns": {name: name for name in table},
    }
