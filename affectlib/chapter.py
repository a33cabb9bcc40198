"""What the book's notebooks share: saying which data they use, showing figures, and judging a paper's claims."""

import io
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, Markdown, display
from PIL import Image as Pillow

from .datasets.catalog import CATALOG, DatasetUnavailable, load_dataset
from .datasets.dataset import Dataset
from .features.extract import extract
from .networks.classifier import Network
from .plots import use_style

SIMULATED = (
    "> **This run uses the simulated set.** Its pictures and raters are drawn by code, so its numbers say "
    "nothing about people, and no finding in the text applies to them."
)

type _Interval = pd.Series | Mapping[str, float]
type _Size = float | Mapping[Any, float | None] | None


# What a notebook can ask for, and how to tell whether a data set has it.
_HAS: dict[str, Callable[[Dataset], bool]] = {
    "pictures": lambda data: data.has_pictures,
    "votes": lambda data: data.votes is not None,
    "valence and arousal": lambda data: {"valence", "arousal"} <= set(pd.DataFrame(data.ratings)),
    "numbers of raters": lambda data: {"valence_n", "arousal_n"} <= set(pd.DataFrame(data.raters)),
    "single ratings": lambda data: data.trials is not None,
}


def require(data: Dataset, *needs: str) -> None:
    """Say whose ratings a notebook uses, and stop it with `DatasetUnavailable` if they lack something.

    Parameters
    ----------
    data : Dataset
    *needs : str
        Any of ``"pictures"``, ``"votes"``, ``"valence and arousal"``, ``"numbers of raters"`` and ``"single
        ratings"``.
    """
    if lacking := [need for need in needs if not _HAS[need](data)]:
        raise DatasetUnavailable(
            f"This notebook needs {' and '.join(lacking)}, which {data.name} lacks on this machine. "
            "The book's page on data says what each set holds, and how to get it."
        )
    credit = f" ({CATALOG[data.name].credit})" if data.name in CATALOG else ""
    rated = f"**Data:** `{data.name}`, ratings of {len(data):,} pictures{credit}."
    display(Markdown(SIMULATED if data.name == "simulated" else rated))


def load(name: str, pictures: bool = False) -> Dataset:
    """`load_dataset` and then `require`. A set that is absent stops the notebook.

    Parameters
    ----------
    name : str
    pictures : bool
        Whether a set without its pictures stops it too.

    Returns
    -------
    Dataset
    """
    data = load_dataset(name)
    needs = ["pictures"] if pictures else []
    require(data, *needs)
    return data


def features(data: Dataset, blocks: Sequence[Any], device: str = "auto") -> pd.DataFrame:
    """`extract`, except that a set with feature files of its own and no pictures here gives those.

    Parameters
    ----------
    data : Dataset
    blocks, device
        As for `extract`.

    Returns
    -------
    DataFrame
        A row per picture, indexed by path, with ``block__name`` columns.
    """
    if data.features is not None and not data.has_pictures:
        return data.features
    return extract(data, blocks, device)


def _checkpoint(path: Path, categories: Path | None = None) -> Network:
    architecture = re.split(r"[-.]|_places365", path.name)[0]
    return Network(architecture, "torchvision", path, categories)


def concept_blocks(objects: str | None = None, places: str | None = None) -> dict[str, str | Network]:
    """The concept paper's two blocks, from networks that a notebook's parameters name.

    Parameters
    ----------
    objects : str, optional
        The name of a torchvision model, or of a timm model with its tag. Or a checkpoint whose file name starts
        with its architecture. By default the built-in block.
    places : str, optional
        A Places365 checkpoint, with ``categories_places365.txt`` beside it. By default the built-in block.

    Returns
    -------
    dict
        ``objects`` and ``places``, for `extract`.

    Examples
    --------
    >>> import affectlib as al
    >>> al.chapter.concept_blocks()
    {'objects': 'objects', 'places': 'places'}
    """
    blocks: dict[str, str | Network] = {"objects": "objects", "places": "places"}
    if objects and Path(objects).is_file():
        blocks["objects"] = _checkpoint(Path(objects))
    elif objects:
        blocks["objects"] = Network(objects, "timm" if "." in objects else "torchvision")
    if places:
        categories = Path(places).with_name("categories_places365.txt")
        if not (Path(places).is_file() and categories.is_file()):
            raise FileNotFoundError(f"Places need both {places} and {categories}, from MIT's Places365.")
        blocks["places"] = _checkpoint(Path(places), categories)
    return blocks


def start() -> None:
    """Draw figures and print tables as the book does."""
    use_style()
    pd.set_option("display.float_format", "{:.3f}".format)
    pd.set_option("display.max_colwidth", 120)


def show(alt: str, photo: bool = False) -> None:
    """Show the current figure, and close it.

    Parameters
    ----------
    alt : str
        Its alt text.
    photo : bool
        Whether it holds a photograph. It is then a JPEG, and otherwise a small PNG.
    """
    drawn = io.BytesIO()
    plt.gcf().savefig(drawn, format="png", dpi=110, bbox_inches="tight", pil_kwargs={"compress_level": 0})
    plt.close()
    image = Pillow.open(drawn).convert("RGB")
    packed = io.BytesIO()
    if photo:
        image.save(packed, "jpeg", quality=80, optimize=True)
    else:
        palette = image.quantize(255, method=Pillow.Quantize.MAXCOVERAGE, dither=Pillow.Dither.NONE)
        palette.save(packed, "png", optimize=True)
    display(Image(packed.getvalue(), format="jpeg" if photo else "png", metadata={"alt": alt}))


def _size(sizes: _Size, name: Any) -> float:
    size = sizes.get(name) if isinstance(sizes, Mapping) else sizes
    if size is not None and not size > 0:
        raise ValueError(f"The size of an effect is above 0, not {size}. Turn the difference around.")
    return math.nan if size is None else size


def _is_there(test: _Interval) -> str:
    if test["low"] > 0:
        return "yes"
    return "reversed" if test["high"] < 0 else "not shown"


def _is_as_large(test: _Interval, size: float) -> str:
    if test["low"] >= size:
        return "yes"
    return "no" if test["high"] < size else "possibly"


def verdict(
    tests: Mapping[Any, _Interval] | pd.DataFrame,
    claimed: _Size = None,
    smallest: _Size = None,
    data: Dataset | None = None,
) -> pd.DataFrame:
    """Ask two questions of each of `tests`: is there an effect, and is it as large as claimed?

    Parameters
    ----------
    tests : dict, or DataFrame with a column per test
        By name, an effect's ``mean`` and its interval from ``low`` to ``high``, as `metrics.paired_test` gives them,
        with the sign chosen so that the claim predicts more than 0.
    claimed : float or dict, optional
        The size that the paper reports: one for all tests, or one by each test's name.
    smallest : float or dict, optional
        Likewise the smallest effect of interest, which counts where the paper reports no size.
    data : Dataset, optional
        If it is the simulated set, the two answers are left out.

    Returns
    -------
    DataFrame
        A row per test: the ``effect``, ``low``, ``high``, its size in ``paper`` or ``smallest``, and two answers.
        ``effect?`` is *yes* if the interval lies above 0, *reversed* if below, and otherwise *not shown*. ``as
        large?`` is *yes* if it lies above the size, *no* if below, and otherwise *possibly*.

    Examples
    --------
    >>> import affectlib as al
    >>> gain = al.metrics.paired_test([0.62, 0.65, 0.63, 0.66], [0.60, 0.62, 0.61, 0.63])
    >>> al.chapter.verdict({"gain in accuracy": gain}, claimed=0.05).round(3)
                      effect   low  high  paper effect? as large?
    gain in accuracy   0.025  0.01  0.04   0.05     yes        no
    """
    rows = {}
    for name, test in tests.items():
        paper = _size(claimed, name)
        least = _size(smallest, name) if math.isnan(paper) else math.nan
        size = least if math.isnan(paper) else paper
        if math.isnan(size):
            raise ValueError(f"{name} needs a size to be judged against: claimed, or smallest.")
        answers = _is_there(test), _is_as_large(test, size)
        rows[name] = (test["mean"], test["low"], test["high"], paper, least, *answers)
    columns = ["effect", "low", "high", "paper", "smallest", "effect?", "as large?"]
    table = pd.DataFrame(rows.values(), pd.Index(list(rows)), columns)
    unused = [name for name in ("paper", "smallest") if table[name].isna().all()]
    if data is not None and data.name == "simulated":
        unused += ["effect?", "as large?"]
    return table.drop(columns=unused)
