"""The recipe of the shipped model. ``python -m affectlib.scoring.train`` rebuilds it from the research sets."""

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from ..columns import select
from ..datasets.catalog import load_dataset
from ..features.blocks import BEST_BLOCKS
from ..features.extract import extract
from ..models.learners import KernelRegressor, KernelSoftmax
from .scorer import SHIPPED, Scorer

SETS = ("oasis", "flickr_ldl", "artphoto", "abstract")
FEWEST_MEMBERS = 4


def centers(X: pd.DataFrame) -> np.ndarray:
    """Averages of four or more similar pictures, so that the model holds no single picture's features."""
    embeddings = select(X, "embedding").to_numpy()
    clusters = KMeans(min(400, len(X) // 6), n_init=1, random_state=0).fit_predict(embeddings)
    members = X.groupby(clusters)
    return members.mean()[members.size() >= FEWEST_MEMBERS].to_numpy(np.float16).astype(np.float32)


def train() -> Scorer:
    """Valence and arousal from OASIS; emotions from the other three; reasons and familiarity from all."""
    oasis, *others = sets = [load_dataset(name) for name in SETS]
    groups = pd.concat([data.name + data.groups.astype(str) for data in sets])
    X = extract(groups.index, BEST_BLOCKS)
    landmarks, votes = centers(X), pd.concat([data.emotions for data in others])
    ratings = KernelRegressor(landmarks).fit(
        X.loc[oasis.paths], pd.DataFrame(oasis.valence_arousal), oasis.groups
    )
    emotions = KernelSoftmax(landmarks=landmarks).fit(X.loc[votes.index], votes, groups[votes.index])
    ratings.residuals_ = np.sort(
        np.abs(ratings.residuals_), axis=0
    )  # their order would give the ratings away
    return Scorer.around(list(BEST_BLOCKS), oasis.scale, ratings, emotions, X, groups)


if __name__ == "__main__":
    train().save(SHIPPED)
    print(f"Wrote {SHIPPED.name}, {SHIPPED.stat().st_size / 1e6:.1f} MB")
