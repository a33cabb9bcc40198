"""Downloading a research set: whole, or not at all."""

import hashlib
import shutil
import tempfile
import zipfile
from pathlib import Path

import pandas as pd
import pooch

from ..files import data_home
from ..pictures.reading import open_picture
from .catalog import DatasetUnavailable, ResearchSet, by_hand, is_here, research_set
from .dataset import Dataset


def fingerprint(data: Dataset) -> str:
    """A SHA-256 of the pictures' names and their ratings, whatever the order and the folders."""
    table = pd.concat([data.emotions, data.ratings], axis=1).sort_index(axis=1)
    table = table.rename(index=lambda path: Path(path).name.casefold()).sort_index()
    text = table.to_csv(float_format="%.6f", lineterminator="\n")
    return hashlib.sha256(text.encode()).hexdigest()


def _check(folder: Path, entry: ResearchSet) -> None:
    data = entry.read(folder)
    if len(data) < entry.sizes[0]:
        raise ValueError(f"it holds {len(data)} rated pictures, not {entry.sizes[0]}")
    if entry.fingerprint not in (None, fingerprint(data)):
        raise ValueError("its names or ratings differ from those of the copy that this book used")
    for path in data.paths:
        open_picture(path, 64)


def download(name: str) -> Path:
    """Fetch a set into ``AFFECTLIB_DATA``. It takes its place once every picture is there and decodes."""
    entry = research_set(name)
    target = data_home() / name
    if entry.url is None:
        raise DatasetUnavailable(f"{name} cannot be downloaded. {by_hand(name)}")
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
            _check(unpacked, entry)
        except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
            cause = "no connection" if "Connection" in type(error).__name__ else error
            raise DatasetUnavailable(f"Could not download {name} ({cause}). {by_hand(name)}") from error
        shutil.move(unpacked, target)  # or into it, if it is there with files of another kind
    return target
