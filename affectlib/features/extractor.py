"""Decoding, running the networks and storing, side by side."""

import functools
import itertools
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from joblib import cpu_count

from ..files import Cache
from ..parallel import in_order
from ..pictures.inputs import Input
from ..pictures.reading import PictureError
from .blocks import Block
from .loading import Loaded, Step, load
from .source import Pending, Plan, Source

T = TypeVar("T")
Part = tuple[np.ndarray, list[PictureError]]  # consecutive rows of the table, and why some are NaN
Parts = Generator[Part, None, None]  # closing it ends its threads and processes


def _batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(itertools.islice(iterator, size)):
        yield batch


def _worth_processes(pictures: int, cores: int) -> bool:
    """Threads decode at most about 1,500 pictures a second between them; processes take a second to start."""
    return pictures > 1500 and cores > 4


def view(blocks: Sequence[Block], rows: Mapping[Source, np.ndarray]) -> np.ndarray:
    """The blocks' values side by side, from the rows of their sources."""
    values = [block.view(*(rows[source] for source in block.sources)) for block in blocks]
    return np.hstack(values, dtype=np.float32)


class HardwareChanged(Exception):
    """The run began with cached rows of an arithmetic that this machine no longer uses. A new run will not."""


class Started(NamedTuple):
    batch: list[Loaded]
    pending: dict[int, Pending]  # by source number, the rows of the pictures that were not cached


def _start(batch: list[Loaded], plans: Sequence[Plan]) -> Started:
    pending = {}
    for number, plan in enumerate(plans):
        if inputs := [picture.prepared[number] for picture in batch if number in picture.prepared]:
            if not plan.holds():
                raise HardwareChanged
            pending[number] = plan.start(np.stack(inputs))
    return Started(batch, pending)


def _store(batch: list[Loaded], number: int, rows: np.ndarray, cache: Cache) -> None:
    if not np.isfinite(rows).all():
        raise FloatingPointError('A network overflowed. Try precision="float32".')
    new = [picture for picture in batch if number in picture.prepared]
    for picture, row in zip(new, rows, strict=True):
        picture.rows[number] = row
        cache.put(picture.key, row)


def _decode(
    pictures: Sequence[Input], steps: Sequence[Step], batch_size: int
) -> Generator[list[Loaded], None, None]:
    workers = min(cpu_count(), 16)
    processes = _worth_processes(len(pictures), workers)
    share = 16 if processes else 4
    loader = functools.partial(load, steps=steps)
    ahead = 2 * batch_size // share
    shares = in_order(loader, _batches(pictures, share), workers, ahead=ahead, processes=processes)
    yield from _batches(itertools.chain.from_iterable(shares), batch_size)


@dataclass(frozen=True)
class Extractor:
    blocks: Sequence[Block]
    device: str = "auto"
    precision: str = "auto"
    batch_size: int | None = None

    @property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(source for block in self.blocks for source in block.sources))

    @property
    def width(self) -> int:
        return sum(len(block.columns) for block in self.blocks)

    def _finish(self, started: Started, steps: Sequence[Step]) -> Part:
        batch = started.batch
        for number, wait in started.pending.items():
            _store(batch, number, wait(), steps[number].cache)
        values = np.full((len(batch), self.width), np.nan, np.float32)
        read = [position for position, picture in enumerate(batch) if picture.error is None]
        if read:
            rows = {
                source: np.stack([batch[position].rows[number] for position in read])
                for number, source in enumerate(self.sources)
            }
            values[read] = view(self.blocks, rows)
        return values, [picture.error for picture in batch if picture.error]

    def _run(self, pictures: Sequence[Input], plans: Sequence[Plan]) -> Parts:
        steps = [Step(Cache(plan.key), plan.prepare, plan.min_side) for plan in plans]
        batch_size = self.batch_size or max(plan.batch_size for plan in plans)
        with closing(_decode(pictures, steps, batch_size)) as batches:
            started = (_start(batch, plans) for batch in batches)
            under_way = max(plan.under_way for plan in plans)
            yield from in_order(functools.partial(self._finish, steps=steps), started, ahead=under_way)

    def here(self, pictures: Sequence[Input]) -> Parts:
        """The table in order. While the networks run, one side decodes and the other stores."""
        plans = [source.plan(self.device, self.precision) for source in self.sources]
        return self._run(pictures, plans)

    def _on_worker(self, pictures: Sequence[Input]) -> list[Part]:
        with suppress(HardwareChanged):
            return list(self.here(pictures))
        return list(self.here(pictures))

    def on_cluster(self, pictures: Sequence[Input], client: Any) -> Parts:
        workers = max(1, len(client.nthreads()))
        # A Dask worker cannot start processes, so a share stays below what `_worth_processes` asks for.
        share = int(np.clip(len(pictures) // (4 * workers), 8, 1024))
        finished = in_order(self._on_worker, _batches(pictures, share), client=client)
        yield from itertools.chain.from_iterable(finished)
