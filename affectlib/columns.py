"""The columns of a feature table are called ``block__name``. Only this module knows that."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

SEPARATOR = "__"
UNNAMED = "features"  # the block of a column that names none


def column(block: str, name: object) -> str:
    return f"{block}{SEPARATOR}{name}"


def is_block_name(block: str) -> bool:
    """Whether `block` can be read back from its columns."""
    return block_of(column(block, "")) == block


def block_of(label: object) -> str:
    block, separator, _ = str(label).partition(SEPARATOR)
    return block if separator else UNNAMED


def name_of(label: object) -> str:
    return str(label).split(SEPARATOR, 1)[-1]


def block_positions(labels: Iterable[object]) -> dict[str, np.ndarray]:
    """Column numbers by block, in the order in which the blocks first occur."""
    positions: dict[str, list[int]] = {}
    for number, label in enumerate(labels):
        positions.setdefault(block_of(label), []).append(number)
    return {block: np.array(numbers) for block, numbers in positions.items()}


def select(X: pd.DataFrame, *blocks: str) -> pd.DataFrame:
    """The columns of the named blocks.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> al.select(pd.DataFrame(columns=["objects__cup", "places__bar"]), "places").columns.tolist()
    ['places__bar']
    """
    owners = X.columns.map(block_of)
    if unknown := set(blocks) - set(owners):
        raise ValueError(f"The table has no block {sorted(unknown)}, only {list(owners.unique())}.")
    return X.loc[:, owners.isin(blocks)]


def named_concepts(X: pd.DataFrame) -> pd.DataFrame:
    """The ``affect`` and ``concepts`` blocks, with a phrase that is in both only once.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> al.named_concepts(pd.DataFrame(columns=["embedding__0", "affect__fog", "concepts__fog"])).columns.tolist()
    ['affect__fog']
    """
    named = X.loc[:, X.columns.map(block_of).isin(["affect", "concepts"])]
    return named.loc[:, ~named.columns.map(name_of).duplicated()]
