"""Landmarks for a kernel model that is to be passed on."""

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from ...tables import select

MOST_CLUSTERS = 400
PICTURES_PER_CLUSTER = 6
FEWEST_MEMBERS = 4


def average_landmarks(X: pd.DataFrame) -> np.ndarray:
    """Averages of four or more similar pictures, as `landmarks` with which a model holds no one picture's features.

    Pictures are clustered by the ``embedding`` block of `X`. The result has up to 400 rows, and the columns of `X`.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> X = pd.DataFrame({"embedding__0": [0, 1, 2, 3, 4, 5, 90, 91, 92, 93, 94, 95]})
    >>> sorted(al.average_landmarks(X).ravel().tolist())
    [2.5, 92.5]
    """
    if len(X) < PICTURES_PER_CLUSTER:
        raise ValueError(f"Averaged landmarks need {PICTURES_PER_CLUSTER} pictures, not {len(X)}.")
    count = min(MOST_CLUSTERS, len(X) // PICTURES_PER_CLUSTER)
    clusters = KMeans(count, n_init=1, random_state=0).fit_predict(select(X, "embedding").to_numpy())
    members = X.groupby(clusters)
    averages = members.mean()[members.size() >= FEWEST_MEMBERS]
    return averages.to_numpy(np.float16).astype(np.float32)  # rounded, so that a model file compresses well
