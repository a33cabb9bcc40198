"""From pictures to a feature table.

Threads or processes read each picture, look it up in the cache, and decode it if need be. Meanwhile two more
threads take turns to run batches through the networks, to store their rows, and to view those as blocks.
"""

import functools
import hashlib
import io
import itertools
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from PIL import Image

from ..datasets.dataset import Dataset
from ..files import Cache, PathLike
from ..networks.backbone import Backbone
from ..networks.hub import ModelUnavailable
from ..networks.source import NetworkSource, Source, check_precision
from ..parallel import in_order, progress_bar
from ..pictures.finding import find_pictures
from ..pictures.reading import InMemory, Input, PictureError, open_picture, picture_bytes
from ..tables import column
from .blocks import Block, Recipe, Request

OASIS_FILE = Path(__file__).with_name("oasis_features.npz")
CHANNELS = (1, 3, 4)
# Threads decode at most about 1,500 pictures a second between them, and processes take a second to start.
PICTURES_FOR_PROCESSES = 1500
CORES_FOR_PROCESSES = 4

Pictures = (
    Dataset | PathLike | np.ndarray | Image.Image | Iterable[PathLike | np.ndarray | Image.Image | InMemory]
)
OnError = Callable[[PictureError], object]
Part = tuple[np.ndarray, list[PictureError]]  # consecutive rows of the table, and why some are NaN

_loading = threading.Lock()


def extract(
    paths: Pictures,
    blocks: Recipe | Request | Iterable[Request] = ("objects", "places"),
    device: str = "auto",
    *,
    backbone: Backbone | None = None,
    precision: str = "auto",
    batch_size: int | None = None,
    on_error: OnError | None = None,
    client: Any = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Compute pictures' features.

    Results are cached per picture by its content, the network and the settings.

    Parameters
    ----------
    paths : a `Dataset`, or one or more paths, folders to search, PIL images or arrays
        An array is (height, width) or (height, width, 3 or 4), in RGB order, with integers from 0 to 255 or
        floats from 0 to 1. A row is labelled by its path, or else by its position, as ``"picture 0"``.
    blocks : list
        Names of built-in blocks, and dicts from a name of your own to a list of phrases, a `Backbone` or a
        `Network`.
    device : str
        ``"auto"`` takes CUDA, else Apple's MPS, else the CPU.
    backbone : Backbone, optional
        The model behind ``embedding``, the layers, ``places``, ``prior`` and all phrases. By default `SIGLIP`.
    precision : "auto" or "float32"
        ``"auto"`` is float16 on a GPU, and on an x86 CPU int8 for SigLIP and, where it is native, bfloat16
        for other networks. New phrases are embedded on the CPU, in int8 too. The cache keeps the two apart.
    batch_size : int, optional
        By default 256 on CUDA, which halves by itself when the GPU runs out of memory. On a CPU it matters
        little: each core takes two pictures at a time.
    on_error : function, optional
        Is called with the `PictureError` of each picture that cannot be read or measured, whose row is then NaN.
        Without it, the first such error is raised.
    client : dask.distributed.Client, optional
        Run on this cluster. Its workers must see the pictures under the same paths.
    progress : bool
        Show a bar, once a run has taken two seconds.

    Returns
    -------
    DataFrame
        A row per picture, in the order given, indexed by ``path``, with columns named ``block__name``. Its
        ``attrs["blocks"]`` says what made each block, by which a fitted model refuses a block of the same name from
        another network.

    Examples
    --------
    >>> import affectlib as al
    >>> X = al.extract("photos", ["embedding", "places"])
    >>> X.shape  # pictures, features
    (8, 973)
    >>> phrases = {"mine": ["a pet", "a launch pad"]}
    >>> mine = al.extract(["photos/cat.png", "photos/rocket.jpg"], [phrases])
    >>> mine.idxmax(axis=1).tolist()
    ['mine__a pet', 'mine__a launch pad']
    """
    check_precision(precision)
    if str(device).partition(":")[0] not in ("auto", "cpu", "cuda", "mps"):
        raise ValueError(f"There is no device {device!r}. Choose from: auto, cpu, cuda, mps.")
    if batch_size is not None and batch_size < 1:
        raise ValueError(f"batch_size cannot be {batch_size}.")
    recipe = Recipe.of(blocks, backbone)
    named = recipe.blocks(precision)
    columns = [column(name, each) for name, block in named.items() for each in block.columns]
    views = list(named.values())
    pictures = gather(paths)

    if isinstance(paths, Dataset) and not paths.has_pictures:
        values = _view(views, {source: _stored_rows(paths, source) for source in recipe.sources()})
    else:
        compute = functools.partial(_compute, recipe.sources(), views, device, precision, batch_size)
        parts = compute(pictures) if client is None else _on_cluster(compute, pictures, client)
        values = np.empty((len(pictures), len(columns)), np.float32)
        done = 0
        with closing(parts), progress_bar(len(pictures), progress) as bar:
            for rows, errors in parts:
                for error in errors:
                    if on_error is None:
                        raise error
                    on_error(error)
                values[done : done + len(rows)] = rows
                done += len(rows)
                bar.update(len(rows))

    labels = pd.Index([str(picture) for picture in pictures], name="path", dtype=str)
    table = pd.DataFrame(values, labels, columns, copy=False)
    table.attrs["blocks"] = recipe.identities()
    return table


def _view(blocks: Sequence[Block], rows: Mapping[Source, np.ndarray]) -> np.ndarray:
    """The blocks' values side by side, from the rows of their sources."""
    values = [block.view(*(rows[source] for source in block.sources)) for block in blocks]
    return np.hstack(values, dtype=np.float32)


# Computing


@dataclass
class _Picture:
    """By each source's number: its row or, until that is known, what the source has prepared. Or else an error."""

    label: str
    key: str = ""
    rows: dict[int, np.ndarray] = field(default_factory=dict)
    prepared: dict[int, np.ndarray] = field(default_factory=dict)
    error: PictureError | None = None


def _read(given: Input, sources: Sequence[Source], caches: Sequence[Cache]) -> _Picture:
    """The key is a hash of the very content that is decoded, whatever happens to the file meanwhile."""
    if isinstance(given, InMemory):
        image = given.image()
        content = f"pixels {image.size}".encode() + image.tobytes()
    else:
        content = picture_bytes(given)

    @functools.cache
    def decoded(min_side: int) -> Image.Image:
        return image if isinstance(given, InMemory) else open_picture(io.BytesIO(content), min_side)

    picture = _Picture(str(given), hashlib.sha256(content).hexdigest())
    for number, source in enumerate(sources):
        row = caches[number].get(picture.key)
        if row is None:
            picture.prepared[number] = source.prepare(decoded(source.min_side))
        else:
            picture.rows[number] = row
    return picture


def _read_share(share: Sequence[Input], sources: Sequence[Source], caches: Sequence[Cache]) -> list[_Picture]:
    """Whatever goes wrong with one picture is that picture's error."""
    pictures = []
    for given in share:
        try:
            pictures.append(_read(given, sources, caches))
        except ModelUnavailable:
            raise
        except Exception as error:
            reason = error.reason if isinstance(error, PictureError) else f"could not be measured ({error!r})"
            pictures.append(_Picture(str(given), error=PictureError(str(given), reason)))
    return pictures


@functools.lru_cache(maxsize=4)
def _network(source: NetworkSource, signature: str, device: str, precision: str) -> Any:
    """`signature` is an argument so that a checkpoint whose content has changed is read again."""
    return source.load(device, precision)


def _compute(
    sources: Sequence[Source],
    blocks: Sequence[Block],
    device: str,
    precision: str,
    batch_size: int | None,
    pictures: Sequence[Input],
) -> Generator[Part]:
    """The table in order. Closing this generator ends its threads and processes."""
    caches = [Cache(source.cache_key(precision)) for source in sources]
    networks: dict[int, Any] = {}  # each is loaded at the first picture that needs it

    def batches(read: Iterable[_Picture]) -> Iterator[list[_Picture]]:
        batch = []
        for picture in read:
            for number in picture.prepared.keys() - networks.keys():
                source = sources[number]
                if isinstance(source, NetworkSource):
                    with _loading:
                        networks[number] = _network(source, source.signature, device, precision)
            batch.append(picture)
            usual = max((network.batch_size for network in networks.values()), default=16)
            if len(batch) >= (batch_size or usual):
                yield batch
                batch = []
        if batch:
            yield batch

    def finish(batch: list[_Picture]) -> Part:
        for number, cache in enumerate(caches):
            new = [picture for picture in batch if number in picture.prepared]
            if not new:
                continue
            prepared = np.stack([picture.prepared.pop(number) for picture in new])
            network = networks.get(number, np.asarray)
            rows = network(prepared)
            for picture, row in zip(new, rows, strict=True):
                if np.isfinite(row).all():
                    picture.rows[number] = row
                    cache.put(picture.key, row)
                else:
                    picture.error = PictureError(
                        picture.label, 'its features overflowed: try precision="float32"'
                    )
        return _part(batch, sources, blocks)

    workers = min(cpu_count(), 16)
    in_processes = len(pictures) > PICTURES_FOR_PROCESSES and workers > CORES_FOR_PROCESSES
    shares = itertools.batched(pictures, 16 if in_processes else 4, strict=False)
    read_share = functools.partial(_read_share, sources=sources, caches=caches)
    with closing(in_order(read_share, shares, workers, processes=in_processes)) as read:
        yield from in_order(finish, batches(itertools.chain.from_iterable(read)), workers=2)


def _part(batch: Sequence[_Picture], sources: Sequence[Source], blocks: Sequence[Block]) -> Part:
    width = sum(len(block.columns) for block in blocks)
    values = np.full((len(batch), width), np.nan, np.float32)
    sound = [position for position, picture in enumerate(batch) if picture.error is None]
    if sound:
        rows = {
            source: np.stack([batch[position].rows[number] for position in sound])
            for number, source in enumerate(sources)
        }
        values[sound] = _view(blocks, rows)
    return values, [picture.error for picture in batch if picture.error]


def _on_cluster(compute: Callable, pictures: Sequence[Input], client: Any) -> Generator[Part]:
    workers = max(1, len(client.nthreads()))
    # A Dask worker cannot start processes, so a share stays below PICTURES_FOR_PROCESSES.
    size = int(np.clip(len(pictures) // (4 * workers), 8, 1024))
    shares = itertools.batched(pictures, size, strict=False)
    finished = in_order(lambda share: list(compute(share)), shares, client=client)
    yield from itertools.chain.from_iterable(finished)


# OASIS, which is built in without its pictures


def _stored_rows(data: Dataset, source: Source) -> np.ndarray:
    """``python -m book.rebuild oasis`` stores them, as whole multiples of a step in each column's square root."""
    with np.load(OASIS_FILE) as file:
        signatures = file["signatures"].tolist()
        positions = pd.Index(file["names"]).get_indexer([Path(path).name for path in data.paths])
        if data.name != "oasis" or source.signature not in signatures or (positions < 0).any():
            raise FileNotFoundError(
                f"These features need the pictures of {data.name}, and only its ratings are here. Pass their "
                "folder to load_ratings or, for a research set, download them with `affectlib data`."
            )
        number = signatures.index(source.signature)
        roots = file[f"counts {number}"][positions] * file[f"steps {number}"]
    return np.ascontiguousarray(roots * np.abs(roots), np.float32)


def _are_stored_names(paths: pd.Index) -> bool:
    if paths.empty or Path(str(paths[0])).exists():
        return False
    with np.load(OASIS_FILE) as file:
        return bool(paths.isin(file["names"]).all())


# What users pass as pictures


def _is_pixels(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf"


def _check_shape(array: np.ndarray) -> None:
    has_channels = array.ndim == 3 and array.shape[2] in CHANNELS
    if not array.size or not (array.ndim == 2 or has_channels):
        raise ValueError(
            f"An array of shape {array.shape} is not a picture. Pass (height, width) for grey, or (height, "
            "width, 3 or 4) for RGB or RGBA. Several grey pictures go in a list."
        )


def _items(pictures: Any) -> Iterable[Any]:
    if isinstance(pictures, pd.DataFrame):
        raise ValueError(
            "Pictures are expected here, not a DataFrame. Pass its column of paths, such as table['path'], "
            "or table.index. For a table of features, use Scorer.predict."
        )
    if isinstance(pictures, pd.Index) and _are_stored_names(pictures):
        raise ValueError(
            "These are the names of OASIS's pictures, and no such files are here. Its features are built in: "
            "pass the data set itself, not its paths."
        )
    if _is_pixels(pictures):
        return pictures if pictures.ndim == 4 else [pictures]
    is_one = isinstance(pictures, str | bytes | Image.Image) or not isinstance(pictures, Iterable)
    return [pictures] if is_one else pictures


def gather(pictures: Pictures) -> list[Input]:
    """Folders are searched. A picture in memory is labelled by its position, as "picture 0"."""
    if isinstance(pictures, Dataset):
        return list(pictures.paths)
    inputs: list[Input] = []
    for item in _items(pictures):
        if isinstance(item, str | os.PathLike):
            inputs += find_pictures(item)
        elif isinstance(item, InMemory):
            inputs.append(item)
        elif isinstance(item, Image.Image) or _is_pixels(item):
            if _is_pixels(item):
                _check_shape(item)
            inputs.append(InMemory(f"picture {len(inputs)}", item))
        else:
            raise ValueError(
                f"A picture is a path, a NumPy array or a PIL image, but number {len(inputs)} "
                f"is of type {type(item).__name__}."
            )
    return inputs


def existing(pictures: Pictures) -> list[Input]:
    """`gather`, but it is an error if there is no picture, or if no path exists."""
    found = gather(pictures)
    if not found:
        place = f" in {os.path.abspath(pictures)}" if isinstance(pictures, str | os.PathLike) else ""
        raise ValueError(f"There are no pictures to score{place}.")
    if all(isinstance(each, str) and not os.path.lexists(each) for each in found):
        others = f", nor any of the {len(found) - 1} other paths" if found[1:] else ""
        raise FileNotFoundError(f"There is no file or folder {os.path.abspath(str(found[0]))}{others}.")
    return found
