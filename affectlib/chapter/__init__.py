"""What every chapter does: set up, show a figure with its alt text, and record figures for the prose."""

import io
import numbers
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, Markdown, display
from PIL import Image as Pillow

from ..datasets.dataset import Dataset
from ..features.extract import extract
from ..plots import use_style

GLUE = "application/papermill.record/"  # the prefix under which MyST-NB looks for glued values
GRAPHIC = ["nudity", "an erotic scene", "blood", "an open wound", "surgery", "a dead person", "a dead animal"]
GRAPHIC += ["a skin disease", "a bruised person", "excrement", "vomit"]


def start(*datasets: str) -> None:
    """Set the book's style, and say so if one of the chapter's `datasets` is the simulated one."""
    use_style()
    pd.set_option("display.float_format", "{:.3f}".format, "display.max_colwidth", 120)
    if "simulated" in datasets:
        display(
            Markdown(
                "> **This run uses the simulated set.** Its pictures and raters are drawn by code, so its "
                "numbers say nothing about people, and the prose, written for real ratings, may not match."
            )
        )


def features(
    data: Dataset, blocks: Sequence[Any], device: str = "auto", or_supplied: bool = False
) -> pd.DataFrame:
    """`extract` for a data set. With `or_supplied`, a set that has no pictures here gives its own features."""
    if data.has_pictures:
        return extract(data.paths, blocks, device)
    if or_supplied and data.features is not None:
        return data.features
    raise FileNotFoundError(f"This chapter needs the pictures of {data.name}, and only its labels are here.")


def presentable(paths: pd.Index, device: str = "auto") -> pd.Index:
    """The pictures in which SigLIP 2 sees no nudity or gore. It errs toward leaving pictures out."""
    return paths[extract(paths, {"graphic": GRAPHIC}, device).max(axis=1) < 0.08]


def show(alt: str, photo: bool = False) -> None:
    """Show the current figure with `alt` as its alt text: as JPEG if it holds a `photo`, else a small PNG."""
    drawn, packed = io.BytesIO(), io.BytesIO()
    plt.savefig(drawn, format="png", dpi=110, bbox_inches="tight", pil_kwargs={"compress_level": 0})
    plt.close()
    image = Pillow.open(drawn).convert("RGB")
    if photo:
        image.save(packed, "jpeg", quality=80, optimize=True)
    else:
        palette = image.quantize(255, method=Pillow.Quantize.MAXCOVERAGE, dither=Pillow.Dither.NONE)
        palette.save(packed, "png", optimize=True)
    display(Image(packed.getvalue(), format="jpeg" if photo else "png", alt=alt))


def glue(spec: str = ".2f", tolerance: float | None = None, **values: float | str) -> None:
    """Record `values` for the prose, which quotes one as ``{glue:text}`name```.

    Numbers are formatted by `spec`. A `tolerance` makes them headline figures: the book's check fails if a
    new run strays further than that from the stored one, or, for text, differs at all.
    """
    for name, value in values.items():
        number = isinstance(value, numbers.Real)
        record = {"value": float(value) if number else value, "tolerance": tolerance}
        display(  # in quotes, or MyST-NB would read "0.60" as a number and print 0.6
            {GLUE + "text/plain": repr(format(value, spec) if number else str(value))},
            raw=True,
            metadata={"scrapbook": {"name": name, "mime_prefix": GLUE}, "affectlib": record},
        )
