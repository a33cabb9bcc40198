"""A chapter's data: the real set where this machine has it, else the simulated one under a notice."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from IPython.display import Markdown, display

from ..datasets.catalog import CATALOG, DatasetUnavailable, canonical, load_dataset
from ..datasets.dataset import Dataset
from ..features.extract import extract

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
