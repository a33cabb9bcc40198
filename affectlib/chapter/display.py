"""How a chapter shows its tables and figures."""

import io
import sys

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, display
from PIL import Image as Pillow

from ..plots import use_style
from .records import recording


def start() -> None:
    """Draw figures and print tables as the book does."""
    use_style()
    pd.set_option("display.float_format", "{:.3f}".format)
    pd.set_option("display.max_colwidth", 120)


def tell_terminal(text: str) -> None:
    """Print to papermill's terminal. The notebook gets the text some time later."""
    if not recording():
        print(f"\n{text}", file=sys.__stdout__, flush=True)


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
