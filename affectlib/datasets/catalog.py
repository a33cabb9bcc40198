"""The public research sets: their terms, where to get them, and how each is read."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..files import data_home
from ..pictures.duplicates import group_pictures
from ..pictures.finding import find_pictures
from ..tables import column
from ..toolkit.ratings.load import from_labels, read_ratings, warn_of_left_out
from ..toolkit.ratings.options import Options
from ..toolkit.ratings.votes import one_hot
from . import built_in, simulated
from .dataset import Dataset, Ends


class DatasetUnavailable(FileNotFoundError):
    """A research set is not on this machine, or could not be downloaded."""


def _file(folder: Path, name: str) -> Path:
    """Archives differ in their top folder and letter case, so look in depth."""
    for path in sorted(folder.rglob("*")):
        if path.name.casefold() == name.casefold():
            return path
    raise DatasetUnavailable(f"it has no {name}")


def _pictures(folder: Path) -> list[str]:
    if pictures := find_pictures(folder):
        return pictures
    raise DatasetUnavailable("it has no pictures")


def _rated(folder: Path, name: str, scale: Ends | None = None, ignore: Sequence[str] = ()) -> Dataset:
    options = Options(scale, ignore=ignore, average_repeats=True)
    data = read_ratings([_file(folder, name)], folder, _pictures(folder), options)
    return replace(data, groups=group_pictures(data.paths))


def _oasis(folder: Path) -> Dataset:
    options = Options((1, 7), {"picture": "Theme"})
    data = read_ratings([_file(folder, "OASIS.csv")], folder, _pictures(folder), options)
    return replace(data, groups=group_pictures(data.paths, built_in.themes(data.paths)))


def _oasis_trials(folder: Path) -> Dataset:
    oasis = load_dataset("oasis")
    if not oasis.has_pictures:
        raise DatasetUnavailable("it needs the pictures of oasis, which `affectlib data oasis` downloads")
    files = [_file(folder, name) for name in ("valence_arousal.csv", "beauty.csv")]
    data = read_ratings(files, data_home() / "oasis", list(oasis.paths), Options((1, 7)))
    return replace(data, groups=oasis.groups[data.paths])


def _artphoto(folder: Path) -> Dataset:
    return from_labels("artphoto", {path: Path(path).name.split("_")[0] for path in _pictures(folder)})


def _emotion6_features(folder: Path) -> Iterator[pd.DataFrame]:
    for block, name in (("clip", "clip_vit_l14.npz"), ("handcrafted", "handcrafted_168.npz")):
        if not (folder / name).exists():
            continue
        with np.load(folder / name) as stored:
            table = pd.DataFrame(stored["features"].astype(np.float32), stored["filenames"])
        if block == "clip":  # unit length, like our own embedding
            table = table.div(np.linalg.norm(table, axis=1), axis=0)
        yield table.add_prefix(column(block, ""))


def _emotion6(folder: Path) -> Dataset:
    file = _file(folder, "ground_truth.txt")
    pictures = find_pictures(folder)
    names = pd.read_csv(file, sep="\t", usecols=[0]).iloc[:, 0]
    expected = [str(folder / "images" / name) for name in names]
    data = read_ratings([file], folder, pictures or expected, Options((1, 9)))
    short = ["/".join(Path(path).parts[-2:]) for path in data.paths]
    blocks = [table.loc[short].set_axis(data.paths) for table in _emotion6_features(file.parent)]
    return replace(
        data,
        groups=group_pictures(data.paths) if pictures else data.groups,
        test=pd.Series([int(Path(path).stem) > 231 for path in data.paths], data.paths),
        features=pd.concat(blocks, axis=1) if blocks else None,
        has_pictures=bool(pictures),
    )


def _twitter_votes(folder: Path) -> pd.Series:
    """Positive votes of five, by file name: from ``votes.csv``, or from its authors' three lists."""
    if any(folder.rglob("votes.csv")):
        return pd.read_csv(_file(folder, "votes.csv"), index_col="picture")["positive"]
    votes = {}
    for agreeing, word in {3: "three", 4: "four", 5: "five"}.items():  # a list holds the later ones too
        table = pd.read_csv(_file(folder, f"twitter_{word}_agrees.txt"), sep=r"\s+", header=None)
        for name, is_positive in table.to_numpy():
            votes[Path(name).name] = agreeing if is_positive else 5 - agreeing
    return pd.Series(votes)


def _twitter(folder: Path) -> Dataset:
    votes = _twitter_votes(folder)
    paths = pd.Index([path for path in _pictures(folder) if Path(path).name in votes.index], name="path")
    if paths.empty:
        raise DatasetUnavailable("its votes name none of its pictures")
    shares = votes[[Path(path).name for path in paths]].to_numpy() / 5
    ratings = pd.DataFrame({"positive": shares}, paths)
    return Dataset("twitter", paths, group_pictures(paths), ratings=ratings, scale=(0, 1))


def _fi(folder: Path) -> Dataset:
    if pictures := find_pictures(folder):
        return from_labels("fi", {path: Path(path).parent.name for path in pictures})
    with np.load(_file(folder, "siglip2_base.npz")) as stored:
        names = stored["filenames"].tolist()
        paths = pd.Index([str(folder / name) for name in names], name="path")
        features = pd.DataFrame(stored["features"].astype(np.float32), paths)
        groups = pd.Series(stored["groups"], paths, name="group")
    emotions = one_hot(pd.Series([name.partition("/")[0] for name in names], paths))
    features = features.add_prefix(column("embedding", ""))
    return Dataset("fi", paths, groups, emotions, features=features, has_pictures=False)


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
        files="valence_arousal.csv and beauty.csv, made as the book's page on data says",
    ),
    "flickr_ldl": ResearchSet(
        "Yang, Sun and Sun, 2017",
        f"{_TERMS} This is a third party's copy of part of the set.",
        "https://github.com/Abivishaq/dataset_flickrr/archive/ffc7d2849c2bcf21fb3e19c189d1f39f91326107.zip",
        (1050, 11150),
        lambda folder: _rated(folder, "ground_truth.txt"),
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
        lambda folder: _rated(folder, "ABSTRACT_groundTruth.csv"),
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
        lambda folder: _rated(folder, "AllSubjects_1-20.txt", (1, 9), ignore=("dom1mn", "dom2mn")),
        files="the pictures and AllSubjects_1-20.txt",
    ),
    "vaps": ResearchSet(
        "Fekete, Pelowski, Specker, Brieber, Rosenberg and Leder, 2022",
        _TERMS,
        None,
        (139, 999),
        lambda folder: _rated(folder, "ratings.csv", (1, 7)),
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


def source(name: str) -> ResearchSet:
    if name not in CATALOG:
        raise ValueError(f"Unknown data set {name!r}. Choose from: {', '.join(CATALOG)}, simulated.")
    return CATALOG[name]


def by_hand(name: str) -> str:
    """How to get a set without our downloader."""
    origin = source(name).url or f"its authors ({source(name).files})"
    return (
        f"Get it from {origin} and unpack it into {data_home() / name}. "
        'To run without it, use dataset="simulated".'
    )


def canonical(name: str) -> str:
    """A set's name as the catalog spells it: "Flickr-LDL" is "flickr_ldl"."""
    return name.strip().casefold().replace("-", "_")


def load_dataset(name: str) -> Dataset:
    """Load a research set, or the ``simulated`` one.

    The sets are ``oasis``, ``oasis_trials``, ``flickr_ldl``, ``artphoto``, ``abstract``, ``emotion6``, ``iaps``,
    ``vaps``, ``twitter`` and ``fi``. They are read from a folder of that name under ``AFFECTLIB_DATA``. Nothing
    is downloaded here: ``affectlib data`` does that, after showing the terms. OASIS is built in without its
    pictures: `extract` then gives features that were computed beforehand.

    Examples
    --------
    >>> import affectlib as al
    >>> al.load_dataset("simulated").emotions.shape
    (200, 8)
    """
    name = canonical(name)
    if name == "simulated":
        return simulated.load()
    entry = source(name)
    folder = data_home() / name
    if name == "oasis" and not any(folder.glob("*")):
        return built_in.load()
    try:
        if not folder.is_dir():
            raise DatasetUnavailable("it has no folder")
        data = replace(entry.read(folder), name=name)
    except DatasetUnavailable as error:
        command = f" `affectlib data {name}` downloads it. By hand:" if entry.url else ""
        raise DatasetUnavailable(
            f"{name} is not on this machine: {error}.{command} {by_hand(name)}"
        ) from None
    if not entry.sizes:
        warn_of_left_out(data)
    elif len(data) not in entry.sizes:
        warnings.warn(f"{name} has {len(data)} rated pictures here, not {entry.sizes[-1]}.", stacklevel=2)
    return data
