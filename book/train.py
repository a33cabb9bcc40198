"""How the shipped models are made. ``python -m book.train [large]`` rebuilds one."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import Ridge

from affectlib.datasets.catalog import load_dataset
from affectlib.datasets.dataset import Dataset
from affectlib.features.blocks import BEST_BLOCKS, Recipe
from affectlib.features.extract import extract
from affectlib.files import data_home
from affectlib.models.kernel import KernelSoftmax
from affectlib.networks.backbone import LARGE, SIGLIP
from affectlib.tables import select
from affectlib.toolkit.scoring.familiarity import Familiarity
from affectlib.toolkit.scoring.scorer import SHIPPED, Scorer, imitate
from affectlib.toolkit.scoring.transfer import TransferRegressor, average_landmarks

BACKBONES = {"base": SIGLIP, "large": LARGE}
EMOTION_SETS = ("flickr_ldl", "artphoto", "abstract")
VOTED_BY_VIEWERS = ("flickr_ldl", "abstract")
POLES = {
    "valence": ["amusement", "awe", "contentment", "excitement"],
    "arousal": ["amusement", "excitement", "anger", "disgust", "fear"],
}


def _glasgow_norms() -> pd.DataFrame:
    return pd.read_csv(data_home() / "words" / "glasgow_norms.csv", index_col="word", keep_default_na=False)


def _rounded(values: np.ndarray, step: float | np.ndarray) -> np.ndarray:
    """With few distinct values, so that the model's file compresses well."""
    steps = 2 ** np.floor(np.log2(step))
    return (np.round(values / steps) * steps).astype(np.float16)


def _readout(X: pd.DataFrame, votes: pd.DataFrame) -> np.ndarray:
    """From the embedding to the share of votes for the pleasant emotions, and for the stirring ones."""
    shares = pd.DataFrame({scale: votes[emotions].sum(axis=1) for scale, emotions in POLES.items()})
    return Ridge(3).fit(select(X.loc[votes.index], "embedding"), shares).coef_.T


def _implied_valence(study: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The mean valence, from 1 to 7, of the emotions' names for which viewers voted; and its sampling variance."""
    assert study.emotions is not None and study.raters is not None
    of_words = _glasgow_norms()["valence"].rename({"content (happy)": "contentment"})
    of_emotions = 1 + (of_words[study.emotions.columns] - 1) * 6 / 8
    mean = study.emotions @ of_emotions
    between_viewers = study.emotions @ of_emotions**2 - mean**2
    return mean.to_numpy(), (between_viewers / (study.raters["votes"] - 1)).to_numpy()


def _study_spread(model: TransferRegressor, X: pd.DataFrame, oasis: Dataset, others: list[Dataset]) -> float:
    """The error on a set that is left out of the model, beyond the model's own and that of counting few votes."""
    variances = []
    for study in others:
        if study.name not in VOTED_BY_VIEWERS:
            continue
        rest = pd.concat([data.emotions for data in others if data is not study])
        without = clone(model).set_params(readout=_readout(X, rest))
        without.fit(X.loc[oasis.paths], oasis.valence_arousal, oasis.groups)
        rows = X.loc[study.paths]
        valence, of_sampling = _implied_valence(study)
        errors = valence - without.stretched(without.predict(rows))[:, 0]
        own = without.residuals_[:, 0].var() / without.explained_[0] * without.remoteness(rows).clip(1) ** 2
        variances.append(np.mean(errors**2 - of_sampling - own))
    return float(np.sqrt(np.mean(variances)))


def train(name: str) -> Scorer:
    """Emotions from three sets. Valence and arousal from OASIS, helped by those and by the phrases."""
    recipe = Recipe.of(BEST_BLOCKS, BACKBONES[name])
    oasis = load_dataset("oasis")
    others = [load_dataset(each) for each in EMOTION_SETS]
    groups = pd.concat([data.name + data.groups.astype(str) for data in (oasis, *others)])
    X = extract(groups.index, recipe)
    rated = X.loc[oasis.paths]
    votes = pd.concat([data.emotions for data in others])
    voted = X.loc[votes.index]

    landmarks = _rounded(rated.to_numpy(), rated.std().to_numpy().clip(1e-4) / 8).astype(np.float32)
    ratings = TransferRegressor(landmarks, readout=_readout(X, votes))
    ratings.fit(rated, pd.DataFrame(oasis.valence_arousal), oasis.groups)
    ratings.study_spread = _study_spread(ratings, X, oasis, others)
    emotions = KernelSoftmax(landmarks=average_landmarks(X)).fit(voted, votes, groups[votes.index])

    explainer = imitate(ratings, X, groups)
    scorer = Scorer.from_models(recipe, oasis.ends, ratings, emotions, rated, oasis.groups, explainer)
    of_emotions = Familiarity(backbone=recipe.backbone)
    of_emotions.fit(select(voted, "embedding"), groups=groups[votes.index])
    return replace(scorer, emotion_familiarity=of_emotions)


if __name__ == "__main__":
    chosen = sys.argv[1] if sys.argv[1:] else "base"
    train(chosen).save(SHIPPED[chosen])
    print(f"Wrote {SHIPPED[chosen].name}, {SHIPPED[chosen].stat().st_size / 1e6:.1f} MB")
