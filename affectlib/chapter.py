"""What the book's chapters share: their data, their figures, the numbers that their prose quotes, and verdicts."""

import io
import json
import math
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, Markdown, display
from PIL import Image as Pillow

from .datasets.catalog import CATALOG, DatasetUnavailable, canonical, load_dataset
from .datasets.dataset import Dataset
from .features.extract import extract
from .plots import use_style

GRAPHIC = ["nudity", "an erotic scene", "blood", "an open wound", "surgery", "a dead person", "a dead animal"]
GRAPHIC += ["a skin disease", "a bruised person", "excrement", "vomit"]
INVENTED = (
    "Its pictures and raters are drawn by code, so its numbers say nothing about people "
    "and will not match the prose, which describes the real data."
)


def _notice(name: str, cause: str) -> str:
    notice = f"> **This run uses the simulated set in place of `{name}`.** {INVENTED}\n>\n> {cause}"
    if CATALOG[name].url:
        notice += f" To get them, run `%run -m affectlib data {name}` in a cell, then run the chapter again."
    else:
        notice += f" Ask its authors for {CATALOG[name].files}, and put them in `AFFECTLIB_DATA/{name}`."
    return notice + " Saving replaces the stored outputs with this run's; `git restore` brings them back."


def _description(data: Dataset) -> str:
    if data.name == "simulated":
        return f"> **This run uses the simulated set.** {INVENTED}"
    rated = f"**Data:** `{data.name}`, real ratings of {len(data):,} pictures ({CATALOG[data.name].credit})."
    return rated if data.has_pictures else f"{rated} Stored features stand in for the pictures."


def load(name: str, pictures: bool = False) -> Dataset:
    """`load_dataset`, saying which data the run uses.

    The simulated set stands in for a set that is not on this machine, or that lacks its `pictures` if the
    chapter needs them.
    """
    try:
        data = load_dataset(name)
    except DatasetUnavailable:
        cause = "The real ratings are not on this machine."
    else:
        if data.has_pictures or not pictures:
            display(Markdown(_description(data)))
            return data
        cause = "This chapter needs the pictures themselves, which are not on this machine."
    display(Markdown(_notice(canonical(name), cause)))
    return load_dataset("simulated")


def features(data: Dataset, blocks: Sequence[Any], device: str = "auto") -> pd.DataFrame:
    """`extract`, except that a set with feature files of its own and no pictures here gives those."""
    if data.features is not None and not data.has_pictures:
        return data.features
    return extract(data, blocks, device)


def presentable(paths: pd.Index, device: str = "auto") -> pd.Index:
    """The pictures in which SigLIP 2 sees no nudity or gore. It errs toward leaving pictures out."""
    return paths[extract(paths, {"graphic": GRAPHIC}, device).max(axis=1) < 0.08]


def start() -> None:
    """Draw figures and print tables as the book does."""
    use_style()
    pd.set_option("display.float_format", "{:.3f}".format)
    pd.set_option("display.max_colwidth", 120)


def show(alt: str, photo: bool = False) -> None:
    """Show the current figure with `alt` as its alt text: as JPEG if it holds a `photo`, else a small PNG."""
    drawn = io.BytesIO()
    plt.savefig(drawn, format="png", dpi=110, bbox_inches="tight", pil_kwargs={"compress_level": 0})
    plt.close()
    image = Pillow.open(drawn).convert("RGB")
    packed = io.BytesIO()
    if photo:
        image.save(packed, "jpeg", quality=80, optimize=True)
    else:
        palette = image.quantize(255, method=Pillow.Quantize.MAXCOVERAGE, dither=Pillow.Dither.NONE)
        palette.save(packed, "png", optimize=True)
    display(Image(packed.getvalue(), format="jpeg" if photo else "png", alt=alt))


VARIABLE = "AFFECTLIB_RECORDS"  # the file to which records are added, a line of JSON each

Origin = Dataset | Sequence[Dataset] | None


def recording() -> bool:
    """Whether the book's build is running this chapter, and not a reader."""
    return VARIABLE in os.environ


def _write(origin: Origin, name: str, **fields: Any) -> None:
    sets = [origin] if isinstance(origin, Dataset) else origin or []
    entry = {"name": name, "data": [data.name for data in sets], **fields}
    with open(os.environ[VARIABLE], "a", encoding="utf-8") as file:
        print(json.dumps(entry), file=file)


def record(origin: Origin, spec: str = "", tolerance: float | None = 0, **values: float | str) -> None:
    """Record `values`, computed from the data in `origin`, for the prose to quote in the format `spec`.

    The book's check fails if a new run strays from the stored one by more than `tolerance`, or gives other
    words. None is for what may change freely, such as a time.
    """
    for name, value in values.items():
        text = format(value, spec)
        if isinstance(value, numbers.Real):
            _write(origin, name, value=float(value), text=text.replace("-", "−"), tolerance=tolerance)
        else:
            _write(origin, name, value=text, text=text, tolerance=tolerance)


def claim(origin: Origin, **statements: object) -> None:
    """Record whether what the prose says in words is true. A run in which it is not cannot be stored."""
    for name, true in statements.items():
        _write(origin, name, value=bool(true), text="", tolerance=0)


type _Interval = pd.Series | Mapping[str, float]


def _judge(low: float, high: float, claimed: float) -> str:
    if low > 0:
        return "holds, but smaller" if high < claimed else "holds"
    if high < 0 or high < claimed:
        return "does not hold"
    return "inconclusive"


def verdict(
    tests: Mapping[Any, _Interval] | pd.DataFrame, claimed: float | Mapping[Any, float | None] | None = None
) -> pd.DataFrame:
    """Judge a claim by each of `tests`: a row each, with ``effect``, ``low``, ``high``, ``paper`` and ``verdict``.

    A test is an effect's ``mean`` and its interval from ``low`` to ``high``, as `metrics.paired_test` gives
    them, with the sign chosen so that the claim predicts more than 0. `claimed` is the size that the paper
    reports: one for all tests, one by each test's name, or None if it gives none.

    The claim *holds* if the interval lies above 0 (*but smaller*, if it also lies below the paper's size). It
    *does not hold* if the interval lies below the paper's size or, without one, below 0. Anything else is
    *inconclusive*, and so is a single split, which has no interval.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> gain = pd.Series({"mean": 0.0, "low": -0.01, "high": 0.01})
    >>> al.chapter.verdict({"small": gain, "large": gain}, {"small": 0.005, "large": 0.02})["verdict"].tolist()
    ['inconclusive', 'does not hold']
    """
    rows = {}
    for name, test in tests.items():
        size = claimed[name] if isinstance(claimed, Mapping) else claimed
        if size is None:
            size = math.nan
        elif not size > 0:
            raise ValueError(f"A claimed effect is above 0, not {size}. Turn the difference around.")
        words = _judge(test["low"], test["high"], size)
        rows[name] = (test["mean"], test["low"], test["high"], size, words)
    table = pd.DataFrame(rows.values(), pd.Index(list(rows)), ["effect", "low", "high", "paper", "verdict"])
    return table.drop(columns="paper") if table["paper"].isna().all() else table


def overall(verdicts: Iterable[str]) -> str:
    """The verdict on which all of a claim's settings agree, if only in direction. Otherwise "inconclusive".

    Examples
    --------
    >>> import affectlib as al
    >>> al.chapter.overall(["does not hold", "inconclusive"])
    'inconclusive'
    """
    found = set(verdicts)
    if found == {"holds", "holds, but smaller"}:
        return "holds"
    return found.pop() if len(found) == 1 else "inconclusive"
