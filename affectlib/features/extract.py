"""From pictures to a feature table."""

import functools
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from typing import Any

import numpy as np
import pandas as pd

from ..datasets.dataset import Dataset
from ..networks.backbone import Backbone
from ..pictures.inputs import Pictures, gather, labels
from ..pictures.reading import PictureError
from ..tables import column
from . import stored
from .blocks import Block
from .extractor import Extractor, HardwareChanged, Parts, view
from .placement import check_precision
from .progress import progress_bar
from .recipe import Recipe, Request
from .source import Source

OnError = Callable[[PictureError], object]


def _collect(
    run: Callable[[], Parts], shape: tuple[int, int], on_error: OnError | None, progress: bool
) -> np.ndarray:
    """The table that `run` gives. It starts again, once, if it finds that its cached rows are another machine's."""
    table = np.empty(shape, np.float32)
    reported = 0  # rows whose errors have been passed on
    while True:
        done = 0
        with suppress(HardwareChanged), closing(run()) as parts, progress_bar(len(table), progress) as bar:
            for values, errors in parts:
                unread = done + np.flatnonzero(np.isnan(values[:, 0]))
                for error in errors[np.searchsorted(unread, reported) :]:
                    if on_error is None:
                        raise error
                    on_error(error)
                table[done : done + len(values)] = values
                done += len(values)
                reported = max(reported, done)
                bar.update(len(values))
            return table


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
    """Compute features: a row per picture, in the order given, with columns named ``block__name``.

    Results are cached per picture by its content, the model and the settings.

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
        for other networks. New phrases are embedded on the CPU, in int8 too. The cache keeps each apart.
    batch_size : int, optional
        By default 256 on CUDA, which halves by itself when the GPU runs out of memory. On a CPU it matters
        little: each core takes two pictures at a time.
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
    check_precision(precision)
    if batch_size is not None and batch_size < 1:
        raise ValueError(f"batch_size cannot be {batch_size}.")
    named = Recipe.of(blocks, backbone).blocks(precision)
    return table_of(paths, named, device, precision, batch_size, on_error, client, progress)


def table_of(
    paths: Pictures,
    named: Mapping[str, Block],
    device: str = "auto",
    precision: str = "auto",
    batch_size: int | None = None,
    on_error: OnError | None = None,
    client: Any = None,
    progress: bool = True,
) -> pd.DataFrame:
    """`extract`, for blocks that are already built."""
    pictures = gather(paths)
    extractor = Extractor(list(named.values()), device, precision, batch_size)
    if isinstance(paths, Dataset) and not paths.has_pictures:
        rows = {source: stored.stored_rows(paths, source) for source in extractor.sources}
        table = view(extractor.blocks, rows)
    else:
        run = extractor.here if client is None else functools.partial(extractor.on_cluster, client=client)
        table = _collect(lambda: run(pictures), (len(pictures), extractor.width), on_error, progress)
    columns = [column(name, each) for name, block in named.items() for each in block.columns]
    return pd.DataFrame(table, labels(pictures), columns, copy=False)


def raw_rows(paths: Pictures, source: Source, device: str = "auto", precision: str = "auto") -> np.ndarray:
    """The cached rows of one source, of which its blocks are views: (pictures, ``source.row_length``)."""
    pictures = gather(paths)
    extractor = Extractor([Block(source, range(source.row_length), np.asarray)], device, precision)
    return _collect(lambda: extractor.here(pictures), (len(pictures), extractor.width), None, progress=True)
