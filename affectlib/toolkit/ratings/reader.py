"""The way from files to norms, step by step."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from .account import account
from .headers import Role
from .layouts import with_scale_columns
from .matching import Matcher
from .norms import Norms, emotion_norms, objection, scale_norms
from .options import NothingRated, Options, RatingsError, folded, listed
from .picture_column import with_picture_column
from .repeats import check_files, check_repeats
from .roles import FILE, assign
from .tables import Table, joined, read_tables, selected
from .trials import Paired, pair
from .values import MISSING


@dataclass(frozen=True)
class Study:
    """What the files say, in the tables that a ``Dataset`` documents."""

    paths: pd.Index
    emotions: pd.DataFrame | None
    ratings: pd.DataFrame | None
    raters: pd.DataFrame | None
    trials: pd.DataFrame | None
    group_labels: pd.Series | None
    reading: pd.DataFrame
    left_out: pd.DataFrame


@contextmanager
def _setting_aside(unrated: dict[str, NothingRated], files: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except NothingRated as error:
        unrated.update(dict.fromkeys(files, error))


def _check_named_headers(tables: list[Table], options: Options) -> None:
    headers = list(dict.fromkeys(header for table in tables for header in table.cells))
    present = {folded(text) for table in tables for text in [*table.cells, *table.labels.values(), FILE]}
    for header in [*options.headers(), *options.where, *(options.emotions or ())]:
        if folded(header) not in present:
            raise RatingsError(f"{tables[0].file}: there is no column {header!r}, only {headers[:40]}.")


def _read_parts(
    files: Sequence[Path], matcher: Matcher, options: Options
) -> tuple[list[tuple[Table, Paired]], dict[str, NothingRated]]:
    """Each table as it was read and as it was paired, and the files that rate nothing."""
    unrated: dict[str, NothingRated] = {}
    top = os.path.commonpath([path.absolute().parent for path in files])
    tables = []
    for path in files:
        name = os.path.relpath(path, top)
        with _setting_aside(unrated, [name]):
            tables += read_tables(path, name, matcher, options)
    laid_out = []
    for original in joined(tables):
        with _setting_aside(unrated, original.places["file"].unique()):
            table, picture = with_picture_column(selected(original, options), matcher, options)
            laid_out.append((original, with_scale_columns(table, picture, options), picture))
    if laid_out:
        _check_named_headers([table for both in laid_out for table in both[:2]], options)
    parts = []
    for original, table, picture in laid_out:
        with _setting_aside(unrated, original.places["file"].unique()):
            roles = assign(table, picture, options)
            part = pair(table, roles, matcher, options)
            check_repeats(part.table, roles, options)
            parts.append((original, part))
    if not parts:
        raise next(iter(unrated.values()))
    return parts, unrated


def _names(parts: list[Paired], kind: str) -> list[str]:
    """Valence and arousal first, then in the files' order."""
    roles = [its_role for part in parts for its_role in part.roles.values()]
    names = dict.fromkeys(its_role.name for its_role in roles if its_role.kind == kind)
    return sorted(names, key=lambda name: (name != "valence", name != "arousal"))


def _further_scales(
    parts: list[Paired], scales: dict[str, Norms], paths: pd.Index, options: Options
) -> tuple[dict[str, Norms], dict[str, str]]:
    """The columns of unknown name that prove to be scales, and the objection to each of the others."""
    further = {}
    objections = {}
    for name in _names(parts, "unknown"):
        role = Role("unknown", name)
        is_shared = any(len(part.headers(role)) > 1 and not part.table.scale_column for part in parts)
        if not name or name in scales or is_shared:
            objections[name] = "it has no name of its own"
            continue
        try:
            norms = scale_norms(parts, role, [name], options)
        except RatingsError:
            objections[name] = "not all of its cells are ratings like the others"
            continue
        if reason := objection(norms, list(scales.values()), paths):
            objections[name] = reason
        else:
            further[name] = norms
    return further, objections


def _group_labels(parts: list[Paired], paths: pd.Index, options: Options) -> pd.Series | None:
    wanted = [folded(header) for header in listed(options.columns.get("group"))]
    frames = [
        part.table.places.assign(group=cells)
        for part in parts
        for header, cells in part.table.cells.items()
        if folded(header) in wanted
    ]
    if not wanted:
        return None
    if not frames:
        raise RatingsError(
            f"{parts[0].table.file}: with a column per picture, no column can group the pictures."
        )
    rows = pd.concat(frames, ignore_index=True).drop_duplicates(["picture", "group"])
    rows = rows[~rows["group"].map(folded).isin(MISSING)]
    keys = rows["group"].map(folded)
    rows["group"] = rows["group"].groupby(keys).transform("first")  # "Dog" and "dog" are one group
    rows = rows.drop_duplicates(["picture", "group"])
    if rows["picture"].duplicated().any():
        second = rows[rows["picture"].duplicated()].iloc[0]
        groups = rows.loc[rows["picture"] == second.picture, "group"].tolist()
        raise RatingsError(
            f"{second.file}: row {second.row} puts {second['item']!r} in a second group: {groups}. "
            "The column for 'group' has to group pictures, not raters."
        )
    return rows.set_index("picture")["group"].reindex(paths)


def _left_out(
    parts: list[Paired], norms: dict[str, Norms], unrated: Sequence[str], matcher: Matcher
) -> pd.DataFrame:
    places = pd.concat([part.table.places.drop_duplicates("picture") for part in parts])
    named = places.drop_duplicates("picture")
    gaps = []
    for name, its_norms in norms.items():
        is_rated = named["picture"].isin(its_norms.means.index)
        is_listed = named["picture"].isin(its_norms.gaps["picture"])
        gaps.append(its_norms.gaps)
        gaps.append(named[~is_rated & ~is_listed].assign(reason=f"no {name} rating"))
    rated = set(named["picture"])
    pictures = [os.path.relpath(path, matcher.folder) for path in matcher.paths if path not in rated]
    frames = [
        *(part.unpaired for part in parts),
        pd.concat(gaps).sort_values(["file", "row"], kind="stable"),
        pd.DataFrame({"item": unrated, "file": unrated, "reason": "a file that rates no picture"}),
        pd.DataFrame({"item": pictures, "reason": "no rating"}),
    ]
    return pd.concat(frames, ignore_index=True)[["item", "row", "reason", "file"]].astype({"row": "Int64"})


def _side_by_side(tables: list[pd.DataFrame], paths: pd.Index) -> pd.DataFrame | None:
    columns = {name: column.reindex(paths) for table in tables for name, column in table.items()}
    table = pd.DataFrame(columns, paths, dtype=float).dropna(axis=1, how="all")
    return table if table.shape[1] else None


def _trials(scales: dict[str, Norms], paths: pd.Index) -> pd.DataFrame | None:
    frames = [norms.trials for norms in scales.values() if norms.trials is not None]
    if not frames:
        return None
    trials = pd.concat(frames, ignore_index=True)
    trials = trials.filter(["rater", "picture", "scale", "rating", "response_time"])
    return trials[trials["picture"].isin(paths)].reset_index(drop=True)


def read_study(files: Sequence[Path], matcher: Matcher, options: Options) -> Study:
    """Pair the ratings in `files` with the matcher's pictures. No picture is opened."""
    tables, unrated = _read_parts(files, matcher, options)
    parts = [part for _, part in tables]
    check_files(parts, options)
    names = _names(parts, "values")
    scales = {name: scale_norms(parts, Role("values", name), names, options) for name in names}
    emotions = emotion_norms(parts, options)
    required = scales | ({"emotion": emotions} if emotions else {})

    named = [picture for part in parts for picture in part.table.places["picture"].unique()]
    paths = pd.Index(named, name="path").unique()
    for norms in required.values():
        paths = paths[paths.isin(norms.means.index)]
    if paths.empty:
        counts = {name: len(norms.means) for name, norms in required.items()}
        raise RatingsError(
            f"{files[0].name}: no picture has a complete set of ratings. Pictures with each: {counts}."
        )
    further, objections = _further_scales(parts, scales, paths, options)
    scales |= further
    if isinstance(options.scale, dict) and (absent := options.scale.keys() - scales.keys()):
        raise RatingsError(
            f"scale= names {sorted(absent)}, but the scales that were read are {list(scales)}."
        )

    accounts = [account(table, part.table, part.roles, objections, options) for table, part in tables]
    left_out = _left_out(parts, required, list(unrated), matcher)
    if len(files) == 1 and len(listed(options.sheet)) <= 1:
        left_out = left_out.drop(columns="file")
    raters = [norms.raters for norms in scales.values()]
    if emotions:
        raters.append(emotions.raters)
    return Study(
        paths=paths,
        emotions=emotions.means.reindex(paths) if emotions else None,
        ratings=_side_by_side([norms.means for norms in scales.values()], paths),
        raters=_side_by_side(raters, paths),
        trials=_trials(scales, paths),
        group_labels=_group_labels(parts, paths, options),
        reading=pd.concat(accounts, ignore_index=True),
        left_out=left_out,
    )
