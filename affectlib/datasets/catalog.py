"""The public research sets: how each is read, its terms, and its download.

Each set has one known layout, and a loader of a few lines. OASIS is also built in, without its pictures, so that
real ratings are on every machine: ``oasis.csv`` and ``oasis_trials.csv.xz`` hold the means and the single ratings
published by Kurdi, Lozano and Banaji (2017), who offer them for free use in research.
"""

import hashlib
import os
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..files import data_home
from ..pictures.duplicates import group_pictures
from ..pictures.finding import EXTENSIONS, find_pictures, visible_files
from ..pictures.reading import open_picture
from ..tables import column, in_usual_order
from . import simulated
from .dataset import CIRCUMPLEX, Dataset, Ends

BUILT_IN = "oasis_built_in"
BUILT_IN_OASIS = Path(__file__).with_name("oasis.csv")
BUILT_IN_TRIALS = Path(__file__).with_name("oasis_trials.csv.xz")
SPELLINGS = {"sad": "sadness", "content": "contentment"}  # in ArtPhoto and Abstract

# Themes that name one subject in two ways. The list is model-written.
SYNONYMS = {
    "Car crash": "Car accident",
    "Depressed face": "Sad face",
    "Depressed pose": "Sad pose",
    "Drink": "Alcohol",
    "Graveyard": "Cemetery",
    "Miserable face": "Sad face",
    "Miserable pose": "Sad pose",
    "Party": "Celebration",
    "Prison": "Jail",
    "Road": "Street",
    "Skydiving": "Parachuting",
    "Smiling face": "Happy face",
    "Sunflower": "Flowers",
    "Thunderstorm": "Lightning",
    "Weapon": "Gun",
}


class DatasetUnavailable(FileNotFoundError):
    """A research set is not on this machine, or could not be downloaded. The message says how to get it.

    Examples
    --------
    >>> import affectlib as al
    >>> try:
    ...     data = al.load_dataset("iaps")
    ... except al.DatasetUnavailable:
    ...     data = al.load_dataset("oasis")
    """


# What the loaders share


def _files(folder: Path) -> dict[str, Path]:
    """Files by their names in lower case. Archives differ in their top folder and letter case."""
    return {Path(path).name.casefold(): Path(path) for path in visible_files(folder)}


def _file(folder: Path, name: str) -> Path:
    if found := _files(folder).get(name.casefold()):
        return found
    raise DatasetUnavailable(f"it has no {name}")


def _pictures(folder: Path) -> pd.Index:
    if pictures := find_pictures(folder):
        return pd.Index(pictures, name="path")
    raise DatasetUnavailable("it has no pictures")


def _key(name: str, depth: int = 1) -> str:
    """What a picture's name in a table shares with its path: the last `depth` parts, without case or extension."""
    key = "/".join(Path(name.strip()).parts[-depth:]).casefold()
    stem, extension = os.path.splitext(key)
    return stem if extension in EXTENSIONS else key  # the ".1" of IAPS's "6570.1" is part of the name


def _by_path(table: pd.DataFrame, pictures: Iterable[str], depth: int = 1) -> pd.DataFrame:
    """The rows of `table`, which is indexed by picture name, that have a picture; indexed by its path."""
    path_of: dict[str, str] = {}
    for path in pictures:
        namesake = path_of.setdefault(_key(path, depth), path)
        if namesake != path:
            raise ValueError(
                f"{namesake} and {path} have one name, so either could be the rated one. Remove one."
            )
    paths = table.index.map({name: path_of.get(_key(str(name), depth)) for name in table.index.unique()})
    if paths.isna().all():
        raise DatasetUnavailable("its ratings name none of its pictures")
    return table.set_axis(paths.rename("path"))[paths.notna()]


def _shares(votes: pd.DataFrame) -> pd.DataFrame:
    """Each picture's votes as shares. Where the emotions are the book's eight, they take its names and order."""
    votes = votes.rename(columns=str.casefold).rename(columns=SPELLINGS)
    votes = in_usual_order(votes)
    return votes.div(votes.sum(axis=1), axis=0)


def _voted(votes: pd.DataFrame, folder: Path) -> Dataset:
    """A set with a count of votes per emotion."""
    votes = _by_path(votes, _pictures(folder))
    raters = votes.sum(axis=1).to_frame("votes")
    return Dataset("votes", votes.index, group_pictures(votes.index), _shares(votes), raters=raters)


def _rated(table: pd.DataFrame, ends: Ends, groups: pd.Series | None = None) -> Dataset:
    """A set of norms: a column per scale, and perhaps its ``<name>_sd`` and ``<name>_n``."""
    if groups is None:
        groups = group_pictures(table.index)
    raters = table.filter(regex="_(sd|n)$").astype(float)
    ratings = table.drop(columns=raters.columns).astype(float)
    return Dataset(
        "norms", table.index, groups, ratings=ratings, scale=ends, raters=None if raters.empty else raters
    )


# A loader for each set


def themes(paths: Iterable[str]) -> list[str]:
    """Each OASIS picture's theme: "Prison 2.jpg" is of the theme "Jail"."""
    names = [Path(path).stem.rstrip("0123456789 ") for path in paths]
    return [SYNONYMS.get(name, name) for name in names]


def _with_trials(oasis: Dataset) -> Dataset:
    trials = pd.read_csv(BUILT_IN_TRIALS, comment="#", dtype={"rater": str, "rating": float})
    path_of = {_key(path): path for path in oasis.paths}
    paths = trials["picture"].map({name: path_of.get(_key(name)) for name in trials["picture"].unique()})
    return replace(oasis, trials=trials.assign(picture=paths).dropna(ignore_index=True))


def built_in_oasis() -> Dataset:
    table = pd.read_csv(BUILT_IN_OASIS, index_col="path", comment="#")
    numbers, _ = pd.factorize(pd.Series(themes(table.index)))
    groups = pd.Series(numbers, table.index, name="group")
    return replace(_with_trials(_rated(table, (1, 7), groups)), name="oasis", has_pictures=False)


def _oasis(folder: Path) -> Dataset:
    # Copies circulate in Latin-1 and in UTF-8. The columns that are used are ASCII in both.
    table = pd.read_csv(_file(folder, "OASIS.csv"), index_col="Theme", encoding="latin-1")
    table = table.filter(regex="^(Valence|Arousal)_(mean|SD|N)$")
    table.columns = table.columns.str.lower().str.removesuffix("_mean")
    table = _by_path(table, _pictures(folder))
    return _with_trials(_rated(table, (1, 7), group_pictures(table.index, themes(table.index))))


def _oasis_trials(folder: Path) -> Dataset:
    """OASIS with a third scale, beauty, from another study."""
    oasis = load_dataset("oasis")
    beauty = pd.read_csv(_file(folder, "beauty.csv"), index_col="picture", dtype={"rater": str})
    beauty = _by_path(beauty.dropna(subset="beauty"), oasis.paths)
    by_picture = beauty.groupby(level="path")["beauty"].agg(beauty="mean", beauty_sd="std", beauty_n="count")
    table = pd.concat([oasis.ratings, oasis.raters], axis=1).join(by_picture)
    added = beauty.assign(picture=beauty.index, scale="beauty", rating=beauty["beauty"].astype(float))
    trials = pd.concat([oasis.trials, added], join="inner", ignore_index=True)
    return replace(_rated(table, (1, 7), oasis.groups), trials=trials, has_pictures=oasis.has_pictures)


def _flickr_ldl(folder: Path) -> Dataset:
    return _voted(pd.read_csv(_file(folder, "ground_truth.txt"), sep=r"\s+", index_col=0), folder)


def _abstract(folder: Path) -> Dataset:
    return _voted(pd.read_csv(_file(folder, "ABSTRACT_groundTruth.csv"), quotechar="'", index_col=0), folder)


def _one_emotion_each(labels: Sequence[str], paths: pd.Index) -> pd.DataFrame:
    return _shares(pd.get_dummies(pd.Series(labels, paths)))


def _artphoto(folder: Path) -> Dataset:
    paths = _pictures(folder)
    labels = [Path(path).name.partition("_")[0] for path in paths]
    return Dataset("artphoto", paths, group_pictures(paths), _one_emotion_each(labels, paths))


def _emotion6_features(folder: Path, paths: pd.Index) -> pd.DataFrame | None:
    """The blocks that others computed, where their files lie in `folder`."""
    blocks = []
    for block, name in (("clip", "clip_vit_l14.npz"), ("handcrafted", "handcrafted_168.npz")):
        if not (folder / name).exists():
            continue
        with np.load(folder / name) as stored:
            table = pd.DataFrame(stored["features"].astype(np.float32), stored["filenames"])
        if block == "clip":  # unit length, like our own embedding
            table = table.div(np.linalg.norm(table, axis=1), axis=0)
        blocks.append(_by_path(table, paths, depth=2).loc[paths].add_prefix(column(block, "")))
    return pd.concat(blocks, axis=1) if blocks else None


def _emotion6(folder: Path) -> Dataset:
    file = _file(folder, "ground_truth.txt")
    table = pd.read_csv(file, sep="\t", index_col=0)
    table.columns = table.columns.str.strip("[] ").str.removeprefix("prob. ")
    pictures = find_pictures(folder)
    table = _by_path(table, pictures or [str(folder / "images" / name) for name in table.index], depth=2)
    paths = table.index
    groups = group_pictures(paths) if pictures else pd.Series(range(len(paths)), paths, name="group")
    return replace(
        _rated(table[list(CIRCUMPLEX)], (1, 9), groups),
        emotions=_shares(table.drop(columns=list(CIRCUMPLEX))),
        test=pd.Series([int(Path(path).stem) > 231 for path in paths], paths),
        features=_emotion6_features(file.parent, paths),
        has_pictures=bool(pictures),
    )


def _iaps(folder: Path) -> Dataset:
    file = _file(folder, "AllSubjects_1-20.txt")
    names = {"valmn": "valence", "valsd": "valence_sd", "aromn": "arousal", "arosd": "arousal_sd"}
    preamble, _, _ = file.read_text("latin-1").partition("valmn")
    table = pd.read_csv(
        file, sep="\t", skiprows=preamble.count("\n"), dtype={"IAPS": str}, na_values=".", encoding="latin-1"
    )
    table = table.groupby("IAPS", sort=False)[list(names)].mean()  # twelve pictures are listed twice
    found = _by_path(table.rename(columns=names), _pictures(folder))
    if len(found) < len(table):
        warnings.warn(f"iaps has {len(found)} rated pictures here, not {len(table)}.", stacklevel=3)
    return _rated(found, (1, 9))


def _vaps(folder: Path) -> Dataset:
    table = pd.read_csv(_file(folder, "ratings.csv"), index_col=0).rename(columns=str.casefold)
    return _rated(_by_path(table.select_dtypes("number"), _pictures(folder)), (1, 7))


def _twitter_votes(folder: Path) -> pd.Series:
    """Positive votes of five, by file name: from ``votes.csv``, or from its authors' three lists."""
    if file := _files(folder).get("votes.csv"):
        return pd.read_csv(file, index_col="picture")["positive"]
    votes = {}
    for agreeing, word in {3: "three", 4: "four", 5: "five"}.items():  # a list holds the later ones too
        table = pd.read_csv(_file(folder, f"twitter_{word}_agrees.txt"), sep=r"\s+", header=None)
        for name, is_positive in table.to_numpy():
            votes[Path(name).name] = agreeing if is_positive else 5 - agreeing
    return pd.Series(votes)


def _twitter(folder: Path) -> Dataset:
    pictures = _pictures(folder)
    table = _by_path(_twitter_votes(folder).to_frame("positive") / 5, pictures)
    table = table.loc[pictures.intersection(table.index)]  # in one order, whichever file gave the votes
    return _rated(table, (0, 1))


def _fi(folder: Path) -> Dataset:
    if pictures := find_pictures(folder):
        paths = pd.Index(pictures, name="path")
        groups = group_pictures(paths)
        features = None
    else:
        with np.load(_file(folder, "siglip2_base.npz")) as stored:
            paths = pd.Index([str(folder / name) for name in stored["filenames"]], name="path")
            groups = pd.Series(stored["groups"], paths, name="group")
            features = pd.DataFrame(stored["features"].astype(np.float32), paths)
        features = features.add_prefix(column("embedding", ""))
    emotions = _one_emotion_each([Path(path).parent.name for path in paths], paths)
    return Dataset("fi", paths, groups, emotions, features=features, has_pictures=bool(pictures))


# The catalog


@dataclass(frozen=True)
class ResearchSet:
    """A research set. `sizes` are the numbers of pictures that a whole copy can have.

    A download must have the `fingerprint`, a checksum of names and ratings, where one is known. The archives'
    own checksums are not known.
    """

    credit: str
    terms: str
    url: str | None
    sizes: tuple[int, ...]
    read: Callable[[Path], Dataset]
    fingerprint: str | None = None
    files: str = ""  # what to ask its authors for, where there is no address


_TERMS = "For research only. Do not redistribute."
CATALOG = {
    "oasis": ResearchSet(
        "Kurdi, Lozano and Banaji, 2017",
        "Free for use in research, with credit. Includes nudity and violence.",
        "https://osf.io/download/uxvpb/",
        (900,),
        _oasis,
    ),
    "oasis_trials": ResearchSet(
        "Kurdi, Lozano and Banaji, 2017; Brielmann and Pelli, 2019",
        _TERMS,
        None,
        (900,),
        _oasis_trials,
        files="beauty.csv, made as the book's page on data says",
    ),
    "flickr_ldl": ResearchSet(
        "Yang, Sun and Sun, 2017",
        f"{_TERMS} This is a third party's copy of part of the set.",
        "https://github.com/Abivishaq/dataset_flickrr/archive/ffc7d2849c2bcf21fb3e19c189d1f39f91326107.zip",
        (1050, 11150),
        _flickr_ldl,
        "6667fefe38aa3b6e7fa940e4349d9989b558a28db43e5a1421853a4fdd48448c",
    ),
    "artphoto": ResearchSet(
        "Machajdik and Hanbury, 2010",
        f"{_TERMS} The pictures may be under copyright.",
        "https://www.imageemotion.org/testImages_artphoto.zip",
        (806,),
        _artphoto,
        "d94614ce757977c235cb8ef1d5da984bc5127bbee2cb45a974b37313ea0bd55a",
    ),
    "abstract": ResearchSet(
        "Machajdik and Hanbury, 2010",
        f"{_TERMS} The pictures may be under copyright.",
        "https://www.imageemotion.org/testImages_abstract.zip",
        (280,),
        _abstract,
        "546767ec7b9d589614aade02dd354ca58f430ef579cdd6dbdf7da3100e264a32",
    ),
    "emotion6": ResearchSet(
        "Peng, Chen, Sadovnik and Gallagher, 2015",
        _TERMS,
        "http://chenlab.ece.cornell.edu/people/kuanchuan/publications/Emotion6.zip",
        (1980,),
        _emotion6,
    ),
    "iaps": ResearchSet(
        "Lang and colleagues",
        "Released only under a signed agreement.",
        None,
        (),
        _iaps,
        files="the pictures and AllSubjects_1-20.txt",
    ),
    "vaps": ResearchSet(
        "Fekete, Pelowski, Specker, Brieber, Rosenberg and Leder, 2022",
        _TERMS,
        None,
        (139, 999),
        _vaps,
        files="the paintings, and their mean ratings saved as ratings.csv",
    ),
    "twitter": ResearchSet(
        "You, Luo, Jin and Yang, 2015",
        f"{_TERMS} The pictures are unscreened.",
        None,
        (1269,),
        _twitter,
        files="the pictures and the three lists such as twitter_five_agrees.txt",
    ),
    "fi": ResearchSet("You, Luo, Jin and Yang, 2016", _TERMS, None, (), _fi, files="a folder per emotion"),
}


def research_set(name: str) -> ResearchSet:
    if name not in CATALOG:
        raise ValueError(
            f"Unknown data set {name!r}. Choose from: {', '.join(CATALOG)}, {BUILT_IN}, simulated."
        )
    return CATALOG[name]


def _by_hand(name: str) -> str:
    """How to get a set without our downloader."""
    origin = CATALOG[name].url or f"its authors ({CATALOG[name].files})"
    return f"Get it from {origin} and unpack it into {data_home() / name}."


def is_here(name: str) -> bool:
    """Whether a set's folder holds a picture or a table. What a file manager leaves behind is neither."""
    folder = data_home() / name
    files = visible_files(folder) if folder.is_dir() else []
    return any(Path(file).suffix.lower() in {*EXTENSIONS, ".csv", ".txt", ".npz"} for file in files)


def load_dataset(name: str) -> Dataset:
    """Load a research set, or the ``simulated`` one.

    A set is read from a folder of its name under ``AFFECTLIB_DATA``. Nothing is downloaded here: ``affectlib data``
    does that, after showing the terms. OASIS is built in without its pictures: `extract` then gives features that
    were computed beforehand.

    Parameters
    ----------
    name : str
        ``oasis``, ``oasis_trials``, ``flickr_ldl``, ``artphoto``, ``abstract``, ``emotion6``, ``iaps``, ``vaps``,
        ``twitter``, ``fi`` or ``simulated``. ``oasis_built_in`` is the built-in copy even where the pictures have
        been downloaded, so it is the same on every machine.

    Returns
    -------
    Dataset
        A set that is absent raises `DatasetUnavailable`.

    Examples
    --------
    >>> import affectlib as al
    >>> al.load_dataset("oasis_built_in")
    <oasis: 900 rows without pictures in 233 groups; valence, arousal>
    """
    name = name.strip().casefold().replace("-", "_")  # "Flickr-LDL" is "flickr_ldl"
    if name == "simulated":
        return simulated.load()
    if name == BUILT_IN:
        return built_in_oasis()
    entry = research_set(name)
    folder = data_home() / name
    if name == "oasis" and not is_here(name):
        return built_in_oasis()
    try:
        if not is_here(name):
            raise DatasetUnavailable("none of its files are there")
        data = replace(entry.read(folder), name=name)
    except DatasetUnavailable as error:
        command = f" `affectlib data {name}` downloads it. By hand:" if entry.url else ""
        raise DatasetUnavailable(
            f"{name} is not on this machine: {error}.{command} {_by_hand(name)}"
        ) from None
    except KeyError as error:
        raise ValueError(f"The ratings in {folder} are not laid out as those of {name}: {error}.") from error
    if entry.sizes and len(data) not in entry.sizes:
        warnings.warn(f"{name} has {len(data)} rated pictures here, not {entry.sizes[-1]}.", stacklevel=2)
    return data


# Downloading a set: whole, or not at all


def fingerprint(data: Dataset) -> str:
    """A SHA-256 of the pictures' names and their ratings, whatever the order and the folders."""
    table = pd.concat([data.emotions, data.ratings], axis=1).sort_index(axis=1)
    table = table.rename(index=lambda path: Path(path).name.casefold()).sort_index()
    text = table.to_csv(float_format="%.6f", lineterminator="\n")
    return hashlib.sha256(text.encode()).hexdigest()


def _check_download(folder: Path, entry: ResearchSet) -> None:
    data = entry.read(folder)
    if len(data) < entry.sizes[0]:
        raise ValueError(f"it holds {len(data)} rated pictures, not {entry.sizes[0]}")
    if entry.fingerprint not in (None, fingerprint(data)):
        raise ValueError("its names or ratings differ from those of the copy that this book used")
    for path in data.paths:
        open_picture(path, 64)


def download(name: str) -> Path:
    """Fetch a set into ``AFFECTLIB_DATA``. It takes its place once every picture is there and decodes."""
    import pooch

    entry = research_set(name)
    target = data_home() / name
    if entry.url is None:
        raise DatasetUnavailable(f"{name} cannot be downloaded. {_by_hand(name)}")
    if is_here(name):
        raise FileExistsError(
            f"{target} already holds pictures or tables. Move them away to download {name} again."
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    pooch.get_logger().setLevel("WARNING")
    with tempfile.TemporaryDirectory(prefix=".download-", dir=target.parent) as scratch:
        unpacked = Path(scratch, name)
        try:
            downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=2**16, timeout=(5, 30))
            archive = pooch.retrieve(entry.url, None, "archive.zip", scratch, downloader=downloader)
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(unpacked)  # drops ".." and leading slashes, and makes no links
            _check_download(unpacked, entry)
        except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
            cause = "no connection" if "Connection" in type(error).__name__ else error
            raise DatasetUnavailable(f"Could not download {name} ({cause}). {_by_hand(name)}") from error
        shutil.move(unpacked, target)  # or into it, if it is there with files of another kind
    return target
