"""From a user's ratings files and folder of pictures to a `Dataset`."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...datasets.dataset import Dataset, Ends
from ...files import PathLike
from ...pictures.duplicates import group_pictures
from ...pictures.finding import find_pictures, natural_order
from .cells import EXTENSIONS
from .headers import emotion_name, is_emotion
from .matching import Matcher
from .options import Options, RatingsError, listed
from .reader import read_study
from .votes import one_hot


def read_ratings(files: Sequence[Path], folder: Path, pictures: Sequence[str], options: Options) -> Dataset:
    """Pair `files` with `pictures`, which lie under `folder`. No picture is opened, and none is grouped."""
    study = read_study(files, Matcher(pictures, str(folder)), options)
    name = files[0].stem if len(files) == 1 else files[0].absolute().parent.name
    if notes := [note for note in study.reading["note"].unique() if note]:
        doubts = "\n  ".join(notes[:20])
        warnings.warn(
            f"Columns of {name} were not used. See the data set's .reading.\n  {doubts}", stacklevel=3
        )
    scale = options.scale
    if isinstance(scale, Mapping):
        scale = {key: (min(ends), max(ends)) for key, ends in scale.items()}
    elif scale is not None:
        scale = (min(scale), max(scale))
    return Dataset(
        name,
        study.paths,
        groups=pd.Series(range(len(study.paths)), study.paths, name="group"),
        emotions=study.emotions,
        ratings=study.ratings,
        scale=scale,
        raters=study.raters,
        left_out=study.left_out,
        trials=study.trials,
        reading=study.reading,
        group_labels=study.group_labels,
    )


def from_labels(name: str, labels: Mapping[str, str]) -> Dataset:
    """A set in which each picture, a key of `labels`, has one emotion."""
    paths = pd.Index(list(labels), name="path")
    emotions = one_hot(pd.Series(list(labels.values()), paths))
    return Dataset(name, paths, group_pictures(paths), emotions)


def top_folders(folder: Path, pictures: list[str]) -> dict[str, str]:
    """The subfolder of `folder` that holds each picture; "" for none."""
    parts = {path: Path(path).relative_to(folder).parts for path in pictures}
    return {path: its_parts[0] if len(its_parts) > 1 else "" for path, its_parts in parts.items()}


def _class_folders(folder: Path, pictures: list[str], options: Options) -> Dataset:
    homes = top_folders(folder, pictures)
    names = sorted(set(homes.values()) - {""})
    known = [name for name in names if is_emotion(name)]
    if options.emotions is None and len(names) > 1 and known != names:
        answers = {"If each is an emotion": {"emotions": names}}
        if len(known) > 1:
            answers["To leave those out"] = {"emotions": known}
        unknown = [name for name in names if name not in known]
        raise options.question(
            f"{folder} has no ratings file, and its folders {unknown[:12]} are not known as emotions.",
            answers,
        )
    chosen = set(map(emotion_name, options.emotions or names))
    if len(chosen) < 2 or not chosen <= set(map(emotion_name, names)):
        raise RatingsError(
            f"{folder} needs a ratings file or a folder of pictures for each emotion, and has {names}."
        )
    labels = {path: home for path, home in homes.items() if emotion_name(home) in chosen}
    loose = [os.path.relpath(path, folder) for path in pictures if path not in labels]
    left_out = pd.DataFrame({"item": loose, "row": None, "reason": "not in an emotion's folder"})
    read_as = [emotion_name(name) if emotion_name(name) in chosen else "not used" for name in names]
    reading = pd.DataFrame(
        {"file": folder.name, "column": names, "example": "", "read_as": read_as, "note": ""}
    )
    return replace(from_labels(folder.name, labels), left_out=left_out, reading=reading)


def _tables_in(folder: Path) -> list[Path]:
    """The ratings files in a folder or, if it has none itself, below it. Hidden and lock files are none."""
    for pattern in ("*", "**/*"):
        paths = [
            path for path in folder.glob(pattern) if path.suffix.lower() in EXTENSIONS and path.is_file()
        ]
        paths = [
            path
            for path in paths
            if not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        ]
        if paths:
            return sorted(paths, key=lambda path: natural_order(str(path)))
    return []


def ratings_files(places: Iterable[Path]) -> list[Path]:
    return [file for place in places for file in (_tables_in(place) if place.is_dir() else [place])]


def _has_emotion_folders(folder: Path, pictures: list[str], options: Options) -> bool:
    names = set(map(emotion_name, top_folders(folder, pictures).values()))
    given = set(map(emotion_name, options.emotions or ()))
    return sum(is_emotion(name) or name in given for name in names) > 1


def warn_of_left_out(data: Dataset) -> None:
    if len(data.left_out):
        counts = data.left_out["reason"].value_counts()
        summary = "; ".join(f"{reason}: {count}" for reason, count in counts.items())
        warnings.warn(f"Left out of {data.name} ({summary}). See the data set's .left_out.", stacklevel=3)


def load_ratings(
    ratings: PathLike | Iterable[PathLike],
    pictures: PathLike | None = None,
    *,
    scale: Ends | Mapping[str, Ends] | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    emotions: Sequence[str] | None = None,
    sheet: str | Sequence[str] | None = None,
    missing: Sequence[float | str] | None = None,
    answers: Mapping[str, float] | None = None,
    ignore: Sequence[str] | None = None,
    where: Mapping[str, object] | None = None,
    row_names: bool | None = None,
) -> Dataset:
    """Read your own study.

    The result's ``reading`` says what each column was read as, and its ``left_out`` what could not be paired.
    Where a file can mean two things, the error gives the argument that settles it.

    Parameters
    ----------
    ratings : path or list of paths
        Text files, workbooks or SPSS files, or a folder of them. Or a folder with a folder of pictures per emotion.
    pictures : path, optional
        The pictures' folder, searched in depth. By default, the one that holds `ratings`.
    scale : (low, high) or dict, optional
        The ends of every scale, or of each by its name. A rating outside them is an error. ``(9, 1)`` says
        that 9 stood for the low end, and the ratings are turned around.
    columns : dict, optional
        Headers by what they hold, as in ``{"picture": "Bild", "dominance": "DOM", "group": "category"}``. The
        keys are ``picture``, ``rater``, ``label``, ``votes``, ``group``, ``scale``, ``rating``,
        ``response_time``, or a scale's name, also with ``_sd`` or ``_n``.
    emotions : list of str, optional
        The columns that hold votes or shares, or the folders that are emotions.
    sheet : str or list of str, optional
        Which sheets of a workbook, where several hold ratings.
    missing : list, optional
        Numbers or words that stand for a missing rating, as in ``[99, "skipped"]``.
    answers : dict, optional
        The number for each answer in words, as in ``{"unpleasant": 1, "neutral": 2, "pleasant": 3}``.
    ignore : list of str, optional
        Columns to leave out without a warning.
    where : dict, optional
        Use only the rows with these cells, as in ``{"phase": "main", "sex": ["f", "m"]}``.
    row_names : bool, optional
        Whether each row starts with a name that has no header, as R writes them.

    Examples
    --------
    >>> import pathlib, tempfile, affectlib as al
    >>> file = pathlib.Path(tempfile.mkdtemp(), "ratings.csv")
    >>> _ = file.write_text("Picture;Valence\\n" + "".join(f"{name};5,5\\n" for name in al.sample_photos().index))
    >>> data = al.load_ratings(file, pathlib.Path(al.sample_photos()["cat"]).parent)
    >>> len(data), float(data.ratings["valence"].mean())
    (8, 5.5)
    >>> data.reading["read_as"].tolist()
    ['picture', 'valence']
    """
    options = Options(
        scale=dict(scale) if isinstance(scale, Mapping) else scale,
        columns=dict(columns or {}),
        emotions=None if emotions is None else listed(emotions),
        sheet=sheet,
        missing=listed(missing),
        answers=dict(answers or {}),
        ignore=listed(ignore),
        where=dict(where or {}),
        row_names=row_names,
    )
    given = [ratings] if isinstance(ratings, str | os.PathLike) else list(ratings)
    places = list(dict.fromkeys(Path(place).expanduser() for place in given))
    if not places:
        raise FileNotFoundError("The list of ratings files is empty.")
    for place in places:
        if not (place.is_file() or place.is_dir()):
            raise FileNotFoundError(f"There is no ratings file or folder {place.absolute()}.")
    first = places[0]
    folder = first if first.is_dir() else first.parent
    if pictures is not None:
        folder = Path(pictures).expanduser()
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no folder of pictures {folder.absolute()}.")
    files = ratings_files(places)
    if not files:
        folder = first
    found = find_pictures(folder)
    if not found:
        raise RatingsError(f"There are no pictures in {folder}{'' if files else ', and no ratings files'}.")
    if not files or (places == [folder] and _has_emotion_folders(folder, found, options)):
        data = _class_folders(folder, found, options)
    else:
        data = read_ratings(files, folder, found, options)
        data = replace(data, groups=group_pictures(data.paths, data.group_labels))
    warn_of_left_out(data)
    return data
