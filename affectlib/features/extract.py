"""From picture files to a feature table."""

import functools
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from joblib import cpu_count
from tqdm import tqdm

from ..cache import Cache
from ..files import PathLike
from ..parallel import in_order
from ..pictures.finding import find_pictures
from ..pictures.reading import PictureError
from .blocks import Block, Request, resolve
from .loading import READER, Loaded, load

T = TypeVar("T")
Rows = tuple[np.ndarray, list[PictureError]]


def _batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(itertools.islice(iterator, size)):
        yield batch


def _worth_processes(pictures: int, cores: int) -> bool:
    """Threads decode at most about 1,500 pictures a second between them; processes take a second to start."""
    return pictures > 1500 and cores > 4


def _stream(
    paths: Sequence[str], blocks: Sequence[Block], device: str, precision: str, batch_size: int | None
) -> Iterator[Rows]:
    """Batches of the table, in order. While the networks run, one side decodes and the other stores."""
    sources = list(dict.fromkeys(block.source for block in blocks))
    passes = [source.plan(device, precision) for source in sources]
    steps = [(Cache(f"{step.recipe} {READER}"), step.prepare) for step in passes]

    def compute(batch: list[Loaded]) -> list[Loaded]:
        for number, step in enumerate(passes):
            if new := [picture for picture in batch if number in picture.inputs]:
                rows = step.run(np.stack([picture.inputs[number] for picture in new]))
                if not np.isfinite(rows).all():
                    raise FloatingPointError(f'{step.recipe} overflowed. Try precision="float32".')
                for picture, row in zip(new, rows, strict=True):
                    picture.rows[number] = row
        return batch

    def store(batch: list[Loaded]) -> Rows:
        for picture in batch:
            for number in picture.inputs:
                steps[number][0].put(picture.key, picture.rows[number])
        values = np.full((len(batch), sum(len(block.columns) for block in blocks)), np.nan, np.float32)
        if read := [row for row, picture in enumerate(batch) if picture.error is None]:
            cached = {s: np.stack([batch[row].rows[n] for row in read]) for n, s in enumerate(sources)}
            values[read] = np.hstack([block.view(cached[block.source]) for block in blocks])
        return values, [picture.error for picture in batch if picture.error]

    size, workers = batch_size or max(step.batch for step in passes), min(cpu_count(), 16)
    processes = _worth_processes(len(paths), workers)
    loader, share = functools.partial(load, steps=steps), 16 if processes else 4
    chunks = in_order(loader, _batches(paths, share), workers, ahead=2 * size // share, processes=processes)
    return in_order(store, map(compute, _batches(itertools.chain.from_iterable(chunks), size)))


def _on_worker(paths: Sequence[str], **settings: Any) -> list[Rows]:
    return list(_stream(paths, **settings))


def extract(
    paths: PathLike | Iterable[PathLike],
    blocks: Request | Iterable[Request] = ("objects", "places"),
    device: str = "auto",
    *,
    precision: str = "auto",
    batch_size: int | None = None,
    on_error: Callable[[PictureError], object] | None = None,
    client: Any = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Compute features: a row per path, in the order given, with columns named ``block__name``.

    Results are cached per picture by its content, the model and the settings.

    Parameters
    ----------
    paths : paths of pictures, or of folders to search
    blocks : list
        Names of built-in blocks, and dicts from a name of your own to a list of phrases or a `Network`.
    device : str
        ``"auto"`` takes CUDA, else Apple's MPS, else the CPU.
    precision : "auto" or "float32"
        ``"auto"`` is float16 on a GPU, and on an x86 CPU int8 for SigLIP 2 and, where it is native, bfloat16
        for classifiers. The cache keeps each apart.
    batch_size : int, optional
        By default 4 on a CPU and 256 on CUDA. It halves by itself when a GPU runs out of memory.
    on_error : function, optional
        Is called with the `PictureError` of each unreadable picture, whose row is then NaN. Without it, the
        first such error is raised.
    client : dask.distributed.Client, optional
        Run on this cluster. Its workers must see the pictures under the same paths.
    progress : bool
        Show a bar, once a run has taken two seconds.

    Examples
    --------
    >>> import affectlib as al
    >>> X = al.extract(al.sample_photos()[["cat", "rocket"]], ["places", {"mine": ["a pet", "a launch pad"]}])
    >>> X.shape, X.filter(like="mine__").idxmax(axis=1).tolist()
    ((2, 207), ['mine__a pet', 'mine__a launch pad'])
    """
    if precision not in ("auto", "float32"):
        raise ValueError(f"precision is 'auto' or 'float32', not {precision!r}.")
    if batch_size is not None and batch_size < 1:
        raise ValueError(f"batch_size cannot be {batch_size}.")
    files, named = find_pictures(paths), resolve(blocks)
    settings: dict[str, Any] = {"blocks": list(named.values()), "device": device, "precision": precision}
    settings["batch_size"] = batch_size
    if client is None:
        parts = _stream(files, **settings)
    else:
        # A Dask worker cannot start processes, so a share stays below what `_worth_processes` asks for.
        share = int(np.clip(len(files) // (4 * len(client.nthreads()) or 1), 8, 1024))
        work = functools.partial(_on_worker, **settings)
        parts = (rows for done in in_order(work, _batches(files, share), client=client) for rows in done)

    columns = [f"{name}__{column}" for name, block in named.items() for column in block.columns]
    table, done = np.empty((len(files), len(columns)), np.float32), 0
    visible = progress and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    with tqdm(total=len(files), unit="picture", delay=2, leave=False, disable=not visible) as bar:
        for values, errors in parts:
            for error in errors:
                if on_error is None:
                    raise error
                on_error(error)
            table[done : done + len(values)] = values
            done += len(values)
            bar.update(len(values))
    return pd.DataFrame(table, pd.Index(files, name="path", dtype=str), columns, copy=False)
