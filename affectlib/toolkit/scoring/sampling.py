"""Which pictures to have rated, when only a few can be."""

import numpy as np
import pandas as pd

from ...datasets.dataset import Dataset
from ...features.extract import extract
from ...files import PathLike
from ...pictures.inputs import Pictures, existing
from .adapt import few_shot_kernel, most_informative
from .scorer import Scorer

MOST_CANDIDATES = 2000
COPIES = 0.975  # the kernel between two pictures above which they are one


def pictures_to_rate(
    pictures: Pictures, count: int = 30, model: Scorer | PathLike = "base", device: str = "auto"
) -> pd.Index:
    """The `count` pictures whose ratings would teach `Scorer.adapt` most about all `pictures`, the best first.

    Of more than 2,000 pictures, a seeded sample of 2,000 is considered. Unreadable files and copies are passed
    over. For `compare_groups`, have a random sample rated instead.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("simulated")
    >>> chosen = al.pictures_to_rate(data, 10)
    >>> len(chosen), bool(data.groups[chosen].nunique() >= 9)
    (10, True)
    """
    scorer = model if isinstance(model, Scorer) else Scorer.load(model)
    X = extract(_candidates(pictures), scorer.recipe, device, on_error=lambda error: None).dropna()
    rows = X.to_numpy()
    gram = few_shot_kernel(scorer.models, rows).times(rows, np.eye(len(rows))) if len(rows) else np.eye(0)
    is_new = ~np.tril(gram > COPIES, -1).any(1)
    if not 1 <= count <= is_new.sum():
        raise ValueError(f"count is {count}, and there are {is_new.sum():,} distinct readable pictures.")
    X = X[is_new]
    scores = scorer.models[0].predict(X).reshape(len(X), -1)
    return X.index[most_informative(scores, gram[np.ix_(is_new, is_new)], count)]


def _candidates(pictures: Pictures) -> Pictures:
    if isinstance(pictures, Dataset) and not pictures.has_pictures:
        return pictures
    found = existing(pictures)
    order = np.random.default_rng(0).permutation(len(found))
    return [found[number] for number in np.sort(order[:MOST_CANDIDATES])]
