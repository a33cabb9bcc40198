"""From a user's ratings file and folder of pictures to a `Dataset`."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..files import PathLike
from ..pictures.duplicates import group_pictures
from ..pictures.finding import find_pictures
from ..ratings import values
from ..ratings.cells import MISSING, RatingsError, numbers, read_table
from ..ratings.headers import DIMENSIONS, ROLES, emotion_name, is_emotion, role
from ..ratings.matching import Matcher
from .dataset import Dataset


def _is_numeric(column: pd.Series) -> bool:
    try:
        return bool(numbers(column).notna().any())
    except RatingsError:
        return False


def _picture_column(table: pd.DataFrame, roles: list[str | None], matcher: Matcher) -> int:
    """The column whose names find the most pictures. One that is called so goes before the others."""
    for wanted in (("picture",), ("other", None)):
        found = {i: table.iloc[:, i].drop_duplicates() for i, r in enumerate(roles) if r in wanted}
        hits = {i: sum(bool(matcher.candidates(name)) for name in names) for i, names in found.items()}
        best = [i for i, count in hits.items() if count and count >= max(hits.values()) / 2]
        if (
            len(best) > 1
            and len({tuple(map(str, map(matcher.candidates, table.iloc[:, i]))) for i in best}) > 1
        ):
            names = list(table.columns[best])
            raise RatingsError(
                f"the columns {names} all name pictures. Choose with columns={{'picture': ...}}."
            )
        if best:
            return best[0]
        if found:  # a column called "picture" that matches nothing must not hand over to row numbers
            break
    raise RatingsError("none of its names matches a picture in the folder.")


def _by_role(table: pd.DataFrame, roles: list[str | None], emotions_given: bool) -> dict[str, pd.Series]:
    columns: dict[str, pd.Series] = {}
    for (header, column), name in zip(table.items(), roles, strict=True):
        if name in columns:
            raise RatingsError(
                f"the columns {columns[name].name!r} and {header!r} both look like {name.split(':')[-1]}. "
                "Rename one, or choose with columns=."
            )
        if name not in (None, "other", "picture"):
            columns[str(name)] = column
    if any(name.startswith("emotion:") for name in columns):
        columns.pop("label", None)
        unknown = [
            h for (h, c), r in zip(table.items(), roles, strict=True) if h and not r and _is_numeric(c)
        ]
        if unknown and not emotions_given:
            raise RatingsError(
                f"are the columns {unknown} emotions too? List the emotions with emotions=[...]."
            )
    elif not columns.keys() & {"label", *DIMENSIONS}:
        raise RatingsError(
            f"none of the columns {list(table.columns)} holds ratings that are known by name. "
            "Name them with columns={'valence': ...} or emotions=[...]."
        )
    return columns


def read_ratings(
    file: Path,
    folder: Path,
    pictures: Sequence[str],
    scale: tuple[float, float] | None = None,
    columns: Mapping[str, str] | None = None,
    emotions: Sequence[str] | None = None,
    sheet: str | None = None,
    average_repeats: bool = False,
) -> Dataset:
    """Pair `file` with `pictures`, which lie under `folder`. No picture is opened, and none is grouped."""
    if unknown := set(columns or ()) - set(ROLES):
        raise ValueError(f"columns= takes the keys {ROLES}, not {sorted(unknown)}.")
    given = {header.strip().casefold(): name for name, header in (columns or {}).items()}
    given |= {header.strip().casefold(): f"emotion:{emotion_name(header)}" for header in emotions or ()}

    def role_of(header: str) -> str | None:
        guess = role(header)
        overruled = guess in given.values() or (emotions is not None and str(guess).startswith("emotion:"))
        return given.get(header.casefold(), "other" if overruled else guess)

    try:
        table = read_table(file, lambda header: role_of(header) not in (None, "other"), sheet)
        if absent := given.keys() - {header.casefold() for header in table.columns}:
            raise RatingsError(f"there is no column {sorted(absent)}, only {list(table.columns)}.")
        if table.empty:
            raise RatingsError("there are no rows under the header.")
        matcher, roles = Matcher(pictures, str(folder)), [role_of(header) for header in table.columns]
        position = _picture_column(table, roles, matcher)
        roles[position], names = "picture", table.iloc[:, position]
        files = matcher.pair(names)
        cells = _by_role(table[files.notna()], roles, emotions is not None)
        if "label" in cells and "label" not in given.values() and cells.keys() & set(DIMENSIONS):
            # Beside valence, a column called "label" or "class" may well describe the picture, not a feeling.
            texts = [str(cells["label"].name), *cells["label"].unique()]
            if "emotion" not in texts[0].casefold() and not any(map(is_emotion, texts)):
                del cells["label"]
        tables, gaps = values.summarize(files.dropna(), cells, scale, average_repeats)
    except RatingsError as error:
        raise RatingsError(f"{file.name}: {error}") from None

    paths = next(iter(tables.values())).index
    left_out = [
        (names[row], row, "no name" if names[row].casefold() in MISSING else "no picture of this name")
        for row in files.index[files.isna()]
    ]
    left_out += [(names[row], row, reason) for row, reason in gaps]
    unrated = set(pictures) - set(files)
    left_out += [(os.path.relpath(path, folder), None, "no rating") for path in pictures if path in unrated]
    return Dataset(
        file.stem,
        paths,
        pd.Series(range(len(paths)), paths, name="group"),
        emotions=tables.get("emotions"),
        ratings=tables.get("valence_arousal"),
        raters=tables.get("raters"),
        scale=scale,
        left_out=pd.DataFrame(left_out, columns=["item", "row", "reason"]).astype({"row": "Int64"}),
    )


def from_labels(name: str, labels: Mapping[str, str]) -> Dataset:
    """A set in which each picture, a key of `labels`, has one emotion."""
    paths = pd.Index(list(labels), name="path")
    emotions = values.one_hot(pd.Series(list(labels.values()), paths))
    return Dataset(name, paths, group_pictures(paths), emotions)


def _class_folders(folder: Path, pictures: list[str]) -> Dataset:
    parts = {path: Path(path).relative_to(folder).parts for path in pictures}
    labels = {path: part[0] for path, part in parts.items() if len(part) > 1}
    classes = {emotion_name(label) for label in labels.values()}
    if len(classes) < 2 or classes & {"train", "test"}:
        raise RatingsError(f"{folder} needs one folder of pictures per emotion, and has {sorted(classes)}.")
    loose = [(part[0], None, "not in an emotion's folder") for part in parts.values() if len(part) == 1]
    return replace(
        from_labels(folder.name, labels), left_out=pd.DataFrame(loose, columns=["item", "row", "reason"])
    )


def warn_of_left_out(data: Dataset) -> None:
    if len(data.left_out):
        counts = "; ".join(
            f"{reason}: {count}" for reason, count in data.left_out.reason.value_counts().items()
        )
        warnings.warn(f"Left out of {data.name} ({counts}). See the data set's .left_out.", stacklevel=3)


def load_ratings(
    ratings: PathLike,
    pictures: PathLike | None = None,
    *,
    scale: tuple[float, float] | None = None,
    columns: Mapping[str, str] | None = None,
    emotions: Sequence[str] | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read your own study. Whatever cannot be paired is listed in ``left_out``, with a warning.

    Parameters
    ----------
    ratings : path
        A CSV, TSV or xlsx file with a row per picture or per rater, holding votes, probabilities, labels, or
        valence and arousal. Or a folder with one folder of pictures per emotion.
    pictures : path, optional
        The pictures' folder, searched in depth. By default, the one that holds `ratings`.
    scale : (low, high), optional
        The ends of the valence and arousal scale. A rating outside them is an error.
    columns : dict, optional
        Headers that are not recognized, as in ``{"picture": "Bild", "valence": "Valenz"}``.
    emotions : list of str, optional
        The headers of the emotion columns, where some are not recognized.
    sheet : str, optional
        Which sheet of a workbook, where several hold ratings.

    Examples
    --------
    >>> import pathlib, tempfile, affectlib as al
    >>> file = pathlib.Path(tempfile.mkdtemp(), "ratings.csv")
    >>> _ = file.write_text("Picture;Valence\\n" + "".join(f"{name};5,5\\n" for name in al.sample_photos().index))
    >>> data = al.load_ratings(file, pathlib.Path(al.sample_photos()["cat"]).parent)
    >>> len(data), float(data.valence_arousal.valence.mean())
    (8, 5.5)
    """
    file = Path(ratings).expanduser()
    folder = Path(pictures).expanduser() if pictures is not None else file if file.is_dir() else file.parent
    if not file.exists():
        raise FileNotFoundError(f"There is no ratings file or folder {file}.")
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no folder of pictures {folder}.")
    if not (found := find_pictures(file if file.is_dir() else folder)):
        raise RatingsError(f"There are no pictures in {folder}.")
    if file.is_dir():
        data = _class_folders(file, found)
    else:
        data = read_ratings(file, folder, found, scale, columns, emotions, sheet)
        data = replace(data, groups=group_pictures(data.paths))
    warn_of_left_out(data)
    return data
