"""From a user's ratings, with or without their pictures, to a `Dataset`."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ...datasets.dataset import Dataset, Ends
from ...files import PathLike
from ...pictures.duplicates import group_pictures
from ...pictures.finding import find_pictures, visible_files
from ...tables import in_usual_order
from . import rows
from .columns import entries_of
from .means import as_dataset
from .picture_names import Pictures, paired, with_items
from .questions import ITEM, Answer, NoSuchPictures, Options, RatingsError
from .sheets import EXTENSIONS, Sources, is_json_table, read_table
from .values import with_values
from .words import emotion_name, is_emotion, listed


def _read(
    name: str, sources: Sources, pictures: Pictures, options: Options, passed_over: Sequence[str] = ()
) -> Dataset:
    reading = read_table(sources, options)
    reading.leave_out_files(passed_over, rows.TEXT_FILE)
    is_chosen = rows.chosen_lines(reading)
    cells = with_items(pictures, reading)
    entries = entries_of(cells[is_chosen[cells.index]], reading)
    entries = paired(entries, cells[ITEM], pictures, reading)
    others = reading.others(entries)
    rows.check_kinds(entries, others, reading)
    rows.check_apart(entries, others, reading)
    entries = with_values(entries, reading)
    entries = rows.with_raters(entries, reading)
    rows.check_footer(entries, reading)
    entries = rows.once_each(entries, reading)
    rows.check_agreement(entries, others, reading)
    entries = rows.without_copies(entries, reading)
    data = as_dataset(name, entries, bool(pictures.names), reading)
    empty = set(options.scales).difference(entries["scale"].unique())
    options.unread = {
        key: header for header, key in reading.keys.items() if header not in reading.uses or key in empty
    }
    return data


def _homes(pictures: Pictures) -> pd.Series:
    """The emotion, or other name, of the subfolder that holds each picture, or "" for none."""
    names = pd.Series(pictures.names, dtype=object).rename_axis("path")
    return names.map(lambda name: emotion_name(name.partition(os.sep)[0]) if os.sep in name else "")


def _class_folders(pictures: Pictures, options: Options) -> Dataset:
    """A set in which a picture's folder is its emotion."""
    folder = pictures.folder
    homes = _homes(pictures)
    names = sorted(set(homes) - {""})
    known = list(filter(is_emotion, names))
    chosen = set(map(emotion_name, options.emotions or names))
    if len(chosen) < 2 or not chosen <= set(names):
        raise RatingsError(
            f"{folder} needs a ratings file or a folder of pictures for each emotion, and has {names}."
        )
    if not options.emotions and known != names:
        answers = [options.answer("To leave those out", emotions=known)] if len(known) > 1 else []
        answers.append(options.answer("If each is an emotion", emotions=names))
        unknown = sorted(chosen.difference(known))
        raise RatingsError(
            f"{folder} has no ratings file, and its folders {unknown[:12]} are not known as emotions.",
            answers,
        )
    labels = homes[homes.isin(chosen)]
    loose = [name for path, name in pictures.names.items() if path not in labels]
    return Dataset(
        Path(folder).name,
        labels.index,
        group_pictures(labels.index),
        in_usual_order(pd.get_dummies(labels, dtype=float)),
        left_out=pd.DataFrame({"item": loose, "row": None, "reason": "not in an emotion's folder"}),
        summary=f"{len(labels):,} pictures in the folders of {len(chosen)} emotions",
    )


def _files(places: list[Path]) -> dict[str, Path]:
    """The ratings files, by their names below the folder that they share. Excel's lock files are none."""
    files = []
    for place in places:
        if place.is_file():
            files.append(place)
        elif place.is_dir():
            found = [Path(path) for path in visible_files(place)]
            found = [path for path in found if not path.name.startswith("~$")]
            tables = [path for path in found if path.suffix.lower() in EXTENSIONS]
            tables = tables or list(filter(is_json_table, found))  # which beside tables would be their copies
            texts = [path for path in found if path.suffix.lower() == ".txt"]
            files += tables + texts
        else:
            raise FileNotFoundError(f"There is no ratings file or folder {place}.")
    shared = os.path.commonpath([os.path.dirname(os.path.abspath(file)) for file in files] or [""])
    return {Path(os.path.relpath(file, shared)).as_posix(): file for file in files}


def _pictures_in(folder: Path) -> Pictures:
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no folder of pictures {folder.absolute()}.")
    if paths := find_pictures(folder):
        return Pictures(str(folder), paths)
    raise NoSuchPictures(f"There are no pictures in {folder}.")


def _load(ratings: Any, pictures: PathLike | Literal[False] | None, options: Options) -> Dataset:
    given = _pictures_in(Path(pictures).expanduser()) if pictures else Pictures()
    if isinstance(ratings, pd.DataFrame):
        return _read("ratings", {"DataFrame": ratings}, given, options)
    ratings = listed(ratings)
    if not all(isinstance(place, str | os.PathLike) for place in ratings):
        raise TypeError("load_ratings takes paths or one DataFrame, such as pd.concat or .to_frame() gives.")
    places = [Path(place).expanduser() for place in ratings]
    if not places:
        raise FileNotFoundError("The list of ratings files is empty.")
    files = _files(places)
    texts = [name for name, file in files.items() if file not in places and file.suffix.lower() == ".txt"]
    files = {name: file for name, file in files.items() if name not in texts}
    texts = [name for name in texts if not options.ignores(name)]
    folder = places[0] if places[0].is_dir() else places[0].parent
    if all(map(options.ignores, files)):
        return _class_folders(_pictures_in(folder), options)
    first = next(iter(files.values()))
    name = first.stem if len(files) == 1 else folder.absolute().name
    if pictures is None:
        with suppress(NoSuchPictures, PermissionError):  # the pictures beside the ratings may be others
            nearby = _pictures_in(folder)
            if places == [folder] and sum(map(is_emotion, set(_homes(nearby)))) > 1:
                answers = [Answer("If the files hold the ratings", {"pictures": str(folder)})]
                answers.append(options.answer("If the folders give the emotions", ignore=list(files)))
                raise RatingsError(f"{folder} has folders of emotions, and also {list(files)[:5]}.", answers)
            return _read(name, files, nearby, options, texts)
    return _read(name, files, given, options, texts)


def _warn(data: Dataset, options: Options) -> None:
    if idle := options.idle():
        arguments = ", ".join(f"{name}={value!r}" for name, value in idle.items())
        warnings.warn(f"Without effect, as nothing in the ratings fits: {arguments}.", stacklevel=3)
    counts = data.left_out["reason"].value_counts().drop(rows.EXPECTED, errors="ignore")
    if len(counts):
        summary = "; ".join(f"{reason}: {count}" for reason, count in counts.items())
        warnings.warn(f"Left out of {data.name} ({summary}). See the data set's .left_out.", stacklevel=3)
    names = data.paths.map(os.path.basename)
    if not data.has_pictures and data.trials is not None and names.has_duplicates:
        twins = data.paths[names == names[names.duplicated()][0]].tolist()
        advice = "If they are one, give the pictures' folder."
        warnings.warn(f"{twins[:2]} were taken for two pictures. {advice}", stacklevel=3)
    account = pd.DataFrame(data.reading, columns=["column", "note"])
    if doubts := account["column"][account["note"] != ""].unique().tolist():
        advice = "Name all scales in columns=, or pass these in ignore=."
        warnings.warn(
            f"The columns {doubts[:20]} could be ratings, and were not used. {advice}",
            stacklevel=3,
        )


def load_ratings(
    ratings: PathLike | Iterable[PathLike] | pd.DataFrame,
    pictures: PathLike | Literal[False] | None = None,
    *,
    scale: Ends | Mapping[str, Ends] | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    emotions: Sequence[str] | None = None,
    sheet: str | Sequence[str] | None = None,
    missing: Sequence[float | str] | None = None,
    answers: Mapping[str, float | None] | None = None,
    ignore: Sequence[str] | None = None,
    where: Mapping[str, object] | None = None,
    repeats: Literal["first", "mean"] | None = None,
    copies: Literal["drop", "keep"] | None = None,
    first_button: float | Mapping[str, float] | None = None,
    picture_above: bool | None = None,
    encoding: str | None = None,
    row_names: bool | None = None,
    thousands: bool | None = None,
) -> Dataset:
    """Read your own study.

    Where the ratings can mean two things, a `RatingsError` gives the arguments that settle it. An argument that
    finds nothing to change gets a warning.

    Parameters
    ----------
    ratings : path, list of paths or DataFrame
        Text files, jsPsych's JSON, workbooks or SPSS files, or a folder of them. Or a folder with a folder of
        pictures per emotion.
    pictures : path or False, optional
        The pictures' folder, searched in depth. By default it is the one that holds `ratings`, if the pictures are
        there. If not, or with False, rows are indexed by the pictures' names.
    scale : (low, high) or dict, optional
        The ends of every scale, or of each by its name. A rating outside them is an error. ``(9, 1)`` says
        that 9 stood for the low end, and the ratings are turned around.
    columns : dict, optional
        Headers by what they hold, as in ``{"picture": "Bild", "dominance": "DOM", "group": "theme"}``. The keys are
        ``picture``, ``rater``, ``label``, ``votes``, ``group``, ``category``, ``scale``, ``rating``,
        ``response_time``, or a scale's name, also with ``_sd`` or ``_n``. If it names scales, only those are read.
        In a pattern such as ``"* - valence"``, the star stands for the picture's name.
    emotions : list of str, optional
        The columns that hold votes or shares, or the folders that are emotions.
    sheet : str or list of str, optional
        Which sheets of a workbook, where several hold ratings.
    missing : list, optional
        Numbers or words that stand for a missing rating, as in ``[99, "skipped"]``. Empty cells, ``NA``, ``None``
        and ``.`` need none.
    answers : dict, optional
        The number for each answer in words, or None for no rating: ``{"bad": 1, "good": 2, "unsure": None}``.
    ignore : list of str, optional
        Columns, files, sheets or pictures' names to pass over.
    where : dict, optional
        Use only the rows with these cells, as in ``{"phase": "main", "sex": ["f", "m"]}``.
    repeats : "first" or "mean", optional
        What counts where a rater rated a picture more than once.
    copies : "drop" or "keep", optional
        Whether raters whose answers are all the same are copies, or different people.
    first_button : number or dict, optional
        The rating that a recorded 0 stands for: in jsPsych's buttons and Likert items, or else in all ratings.
        Scales that start at different numbers each need their own, as in ``{"valence": -4, "liking": 1}``.
    picture_above : bool, optional
        Whether a row that names no picture rates the last one named above it.
    encoding : str, optional
        That of text files, such as ``"shift_jis"``. UTF-8, UTF-16 and Windows-1252 need none.
    row_names : bool, optional
        Whether each row starts with a name that has no header, as R writes them.
    thousands : bool, optional
        Whether the mark in a time or a count such as "2,400" separates thousands, where its column leaves that open.

    Returns
    -------
    Dataset
        Its ``summary`` says what was read, its ``reading`` what each column was read as, and its ``left_out`` which
        rows were not used.

    Examples
    --------
    >>> import affectlib as al
    >>> al.load_dataset("oasis_built_in").trials.to_csv("ratings.csv", index=False)  # stands in for your file
    >>> data = al.load_ratings("ratings.csv", scale=(1, 7))
    >>> data.summary
    '184,939 ratings of 900 pictures by 822 raters (lowest 1, highest 7)'
    >>> data.ratings.loc["Acorns 1.jpg"].round(2).to_dict()
    {'valence': 4.69, 'arousal': 2.35}
    """
    options = Options(
        dict(scale) if isinstance(scale, Mapping) else scale,
        dict(columns or {}),
        listed(emotions),
        listed(sheet),
        listed(missing),
        dict(answers or {}),
        listed(ignore),
        dict(where or {}),
        repeats,
        copies,
        first_button,
        picture_above,
        encoding,
        row_names,
        thousands,
    )
    data = _load(ratings, pictures, options)
    _warn(data, options)
    return data
