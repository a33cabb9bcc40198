"""How the shipped model is made. ``python -m affectlib.scoring.train`` rebuilds it from the research sets."""

import numpy as np
import pandas as pd

from ..datasets.catalog import load_dataset
from ..features.blocks import BEST_BLOCKS
from ..features.extract import extract
from ..models.learners import KernelRegressor, KernelSoftmax
from .landmarks import average_landmarks
from .scorer import SHIPPED, Scorer

EMOTION_SETS = ("flickr_ldl", "artphoto", "abstract")


def train() -> Scorer:
    """Valence and arousal from OASIS; emotions from the other three; reasons and familiarity from all."""
    oasis = load_dataset("oasis")
    others = [load_dataset(name) for name in EMOTION_SETS]
    groups = pd.concat([data.name + data.groups.astype(str) for data in (oasis, *others)])
    X = extract(groups.index, BEST_BLOCKS)
    landmarks = average_landmarks(X)

    rated = pd.DataFrame(oasis.valence_arousal)
    ratings = KernelRegressor(landmarks).fit(X.loc[oasis.paths], rated, oasis.groups)
    ratings.residuals_ = np.sort(np.abs(ratings.residuals_), axis=0)  # their order would give ratings away
    votes = pd.concat([data.emotions for data in others])
    emotions = KernelSoftmax(landmarks=landmarks).fit(X.loc[votes.index], votes, groups[votes.index])
    return Scorer.from_models(BEST_BLOCKS, oasis.ends, ratings, emotions, X, groups)


if __name__ == "__main__":
    train().save(SHIPPED)
    print(f"Wrote {SHIPPED.name}, {SHIPPED.stat().st_size / 1e6:.1f} MB")
