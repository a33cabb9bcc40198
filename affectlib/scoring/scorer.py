"""Everything that stands between a picture and its row of scores, as one object that can be saved."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..columns import named_concepts, select
from ..datasets.dataset import Dataset
from ..features.blocks import BEST_BLOCKS
from ..features.extract import extract
from ..files import PathLike
from ..models.learners import KernelRegressor, KernelSoftmax
from ..pictures.finding import find_pictures
from ..pictures.reading import PictureError
from ..scoring.familiarity import Familiarity
from . import storage
from .concept_model import ConceptModel

SHIPPED = Path(__file__).parent / "shipped.npz"
FEWEST = 30
AT_A_TIME = 20_000  # pictures whose features are in memory together


def check_enough(data: Dataset) -> None:
    """Refuse a study from which nothing can be learned."""
    if data.groups.nunique() < FEWEST:
        raise ValueError(
            f"Too few pictures: {data.name} has {data.groups.nunique()} distinct rated ones, and a model needs "
            f"{FEWEST}. affectlib.score needs no ratings."
        )


@dataclass(repr=False)
class Scorer:
    """Fitted models for ratings and emotions, with an explainer and a check for unfamiliar pictures.

    Make one with `fit` or `load`. The kernel models predict. The reasons come from a `ConceptModel` that was
    fitted to their predictions, so they approximate those and do not add up to them.

    Examples
    --------
    >>> import pathlib, tempfile, affectlib as al
    >>> data, file = al.load_dataset("simulated"), pathlib.Path(tempfile.mkdtemp(), "model.npz")
    >>> al.Scorer.fit(data).save(file)
    >>> al.Scorer.load(file).score(data.paths[:2]).columns[:3].tolist()
    ['valence', 'arousal', 'amusement']
    """

    blocks: list[Any]
    scale: Sequence[float] | None
    ratings: KernelRegressor | None
    emotions: KernelSoftmax | None
    explainer: ConceptModel
    familiarity: Familiarity

    @classmethod
    def fit(cls, data: Dataset, concepts: Sequence[str] = (), device: str = "auto") -> "Scorer":
        """Learn whatever `data` has ratings for. `concepts` are phrases to add to the built-in ones."""
        check_enough(data)
        blocks: list[Any] = [*BEST_BLOCKS, *([{"concepts": list(concepts)}] if len(concepts) else [])]
        X = extract(data.paths, blocks, device)
        ratings = (
            None
            if data.valence_arousal is None
            else KernelRegressor().fit(X, data.valence_arousal, data.groups)
        )
        emotions = None if data.emotions is None else KernelSoftmax().fit(X, data.emotions, data.groups)
        return cls.around(blocks, data.scale, ratings, emotions, X, data.groups)

    @classmethod
    def around(
        cls,
        blocks: list[Any],
        scale: Sequence[float] | None,
        ratings: KernelRegressor | None,
        emotions: KernelSoftmax | None,
        X: pd.DataFrame,
        groups: pd.Series,
    ) -> "Scorer":
        """Add the explainer and the familiarity check, fitted on the features `X`, to fitted models."""
        model = ratings or emotions
        if model is None:
            raise ValueError("There are no ratings to learn from.")
        predicted = pd.DataFrame(model.predict(X), X.index, model.targets_)
        explainer = ConceptModel().fit(named_concepts(X), predicted, groups)
        return cls(
            blocks,
            scale,
            ratings,
            emotions,
            explainer,
            Familiarity().fit(select(X, "embedding"), groups=groups),
        )

    def save(self, path: PathLike) -> None:
        """Write the versioned model file, which holds arrays and JSON and no pickle."""
        storage.write(vars(self), path)

    @classmethod
    def load(cls, path: PathLike = SHIPPED) -> "Scorer":
        """Read a model file; by default, the one that ships in the package."""
        return cls(**storage.read(path))

    def predict(self, X: pd.DataFrame) -> pd.DataFrame:
        """The scores for features of `blocks`, without the ``error`` column."""
        means: dict[str, Any] = {}
        extras: dict[str, Any] = {}
        if self.ratings is not None:
            middle = self.ratings.predict(X)
            lowest, highest = sorted(self.scale or (-np.inf, np.inf))
            bounded = np.clip([middle, *self.ratings.around(middle)], lowest, highest)
            for name, (mean, low, high) in zip(
                self.ratings.targets_, bounded.transpose(2, 0, 1), strict=True
            ):
                means[name], extras[f"{name}_low"], extras[f"{name}_high"] = mean, low, high
        extras["unfamiliar"] = pd.array(self.familiarity.predict(select(X, "embedding")), "boolean")
        if self.emotions is not None:
            shares = self.emotions.predict(X)
            means |= dict(zip(self.emotions.targets_, shares.T, strict=True))
        concepts = named_concepts(X)
        reasons = {
            name: self.explainer.reasons(concepts, name).to_numpy() for name in self.explainer.targets_
        }
        if self.ratings is not None:
            extras |= {f"{name}_reasons": texts for name, texts in reasons.items()}
        else:
            extras["emotion_reasons"] = np.array(list(reasons.values()))[shares.argmax(1), np.arange(len(X))]
        return pd.DataFrame(means | extras, X.index)

    def score(
        self, pictures: PathLike | Iterable[PathLike], device: str = "auto", precision: str = "auto"
    ) -> pd.DataFrame:
        """A row per picture, as described for `affectlib.score`."""
        if not (paths := find_pictures(pictures)):
            raise ValueError("There are no pictures to score.")
        parts = []
        for start in range(0, len(paths), AT_A_TIME):
            errors: list[PictureError] = []
            batch = paths[start : start + AT_A_TIME]
            X = extract(batch, self.blocks, device, precision=precision, on_error=errors.append)
            reasons = {error.path: error.reason for error in errors}
            scores = self.predict(X.fillna(0))
            scores.loc[X.index.isin(list(reasons))] = None
            parts.append(scores.assign(error=[reasons.get(path, "") for path in batch]))
        return pd.concat(parts)


_shipped = functools.cache(Scorer.load)


def score(
    pictures: PathLike | Iterable[PathLike],
    model: PathLike | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> pd.DataFrame:
    """Predict what pictures evoke, with the model that ships in the package or a saved `model` file.

    Returns a row per picture, indexed by path: ``valence`` and ``arousal`` from 1 to 7; the eight emotions'
    shares; 90% intervals in ``valence_low`` to ``arousal_high``; the flag ``unfamiliar``; the top
    ``valence_reasons`` and ``arousal_reasons``; and ``error``, which is empty unless the file could not be read.

    Examples
    --------
    >>> import affectlib as al
    >>> scores = al.score(al.sample_photos()[["flower", "bricks"]])
    >>> bool(scores.valence.iloc[0] > scores.valence.iloc[1]), scores.valence_reasons.iloc[0][:7]
    (True, 'flowers')
    """
    return (_shipped() if model is None else Scorer.load(model)).score(pictures, device, precision)
