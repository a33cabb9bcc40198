"""Everything that stands between a picture and its row of scores, as one object that can be saved."""

import functools
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..columns import named_concepts, select
from ..datasets.dataset import Dataset, Ends, ends_by_name
from ..features.backbone import Backbone
from ..features.blocks import best_blocks
from ..features.extract import extract
from ..features.gathering import Input, Pictures, gather
from ..features.recipe import Recipe, Request
from ..features.vocabulary import distinct_phrases
from ..files import PathLike
from ..models.learners import KernelRegressor, KernelSoftmax
from ..pictures.duplicates import group_pictures
from ..pictures.reading import PictureError
from . import storage
from .concept_model import ConceptModel
from .familiarity import Familiarity

SHIPPED = Path(__file__).parent / "shipped.npz"
FEWEST = 30
FEWEST_GROUPS = 5
AT_A_TIME = 20_000  # pictures whose features are in memory together

Blocks = Recipe | Request | Iterable[Request]
Scale = Sequence[float] | Mapping[str, Ends] | None


def check_enough(data: Dataset) -> None:
    """Refuse a study from which nothing can be learned."""
    groups = data.groups.nunique()
    # Unless the user has grouped them, a group is a picture and its duplicates.
    distinct = groups if data.group_labels is None else group_pictures(data.paths).nunique()
    if distinct < FEWEST:
        raise ValueError(
            f"Too few pictures: {data.name} has {distinct} distinct rated ones, and a model needs "
            f"{FEWEST}. affectlib.score needs no ratings."
        )
    if groups < FEWEST_GROUPS:
        raise ValueError(
            f"Too few groups: the column given as 'group' puts the {len(data)} pictures of {data.name} into {groups}, "
            f"and a model needs {FEWEST_GROUPS}, one for each fold. A group is for pictures that are much alike, "
            "such as those of one face. For broad categories, leave 'group' out of columns=."
        )


def _check_names(scales: Iterable[Any], emotions: Iterable[Any]) -> None:
    """Refuse names under which one column of the scores would hide another."""
    columns = ["path", "unfamiliar", "error", *map(str, emotions)]
    for scale in scales:
        columns += [str(scale), f"{scale}_low", f"{scale}_high", f"{scale}_reasons"]
    for name, count in Counter(columns).items():
        if count > 1:
            raise ValueError(
                f"The scores would have two columns called {name!r}. Rename that scale or emotion."
            )


def _check_recipe(recipe: Recipe) -> None:
    if not recipe.embeddings():
        raise ValueError("A Scorer needs the block 'embedding' or a Backbone, to tell unfamiliar pictures.")


def _targets(model: KernelRegressor | KernelSoftmax | None) -> list[Any]:
    return [] if model is None else model.targets_


@dataclass(repr=False)
class Scorer:
    """Fitted models for ratings and emotions, with an explainer and a check for unfamiliar pictures.

    Make one with `fit` or `load`. The kernel models predict. The reasons come from a `ConceptModel` that was
    fitted to their predictions, so they approximate those and do not add up to them.

    Attributes
    ----------
    blocks : list or Recipe
        What to pass to `extract` for the features that `predict` takes.
    scale : (low, high), dict or None
        The ends of every scale, or of each by its name.
    ratings : KernelRegressor or None
    emotions : KernelSoftmax or None
    explainer : ConceptModel or None
        Reads the blocks ``affect`` and ``concepts``. Without either it is None, and there are no reasons.
    familiarity : Familiarity

    Examples
    --------
    >>> import pathlib, tempfile, affectlib as al
    >>> data, file = al.load_dataset("simulated"), pathlib.Path(tempfile.mkdtemp(), "model.npz")
    >>> al.Scorer.fit(data).save(file)
    >>> al.Scorer.load(file).score(data.paths[:2]).columns[:3].tolist()
    ['valence', 'arousal', 'amusement']
    """

    blocks: Blocks
    scale: Scale
    ratings: KernelRegressor | None
    emotions: KernelSoftmax | None
    explainer: ConceptModel | None
    familiarity: Familiarity

    @property
    def recipe(self) -> Recipe:
        """The blocks, with the backbone and the vocabulary behind them."""
        return Recipe.of(self.blocks)

    @property
    def ends(self) -> dict[str, Ends]:
        """The (low, high) to which each scale is clipped, where they are known."""
        return ends_by_name(self.scale, _targets(self.ratings))

    @classmethod
    def fit(
        cls,
        data: Dataset,
        concepts: Sequence[str] = (),
        device: str = "auto",
        *,
        backbone: Backbone | None = None,
        blocks: Blocks | None = None,
    ) -> "Scorer":
        """Learn every scale of ``data.ratings``, and its emotions. `concepts` are phrases to add to the built-in ones.

        `backbone` and `blocks` are as for `extract`. The default is those of `BEST_BLOCKS` that the backbone has.
        """
        check_enough(data)
        _check_names(
            () if data.ratings is None else data.ratings, () if data.emotions is None else data.emotions
        )
        if blocks is None:
            blocks = best_blocks(Recipe.of("embedding", backbone).backbone)
        recipe = Recipe.of(blocks, backbone)
        if len(concepts):
            recipe = recipe.adding("concepts", tuple(distinct_phrases(concepts)))
        _check_recipe(recipe)

        X = extract(data, recipe, device)
        ratings = None if data.ratings is None else KernelRegressor().fit(X, data.ratings, data.groups)
        emotions = None if data.emotions is None else KernelSoftmax().fit(X, data.emotions, data.groups)
        return cls.from_models(recipe, data.scale, ratings, emotions, X, data.groups)

    @classmethod
    def from_models(
        cls,
        blocks: Blocks,
        scale: Scale,
        ratings: KernelRegressor | None,
        emotions: KernelSoftmax | None,
        X: pd.DataFrame,
        groups: pd.Series,
    ) -> "Scorer":
        """Add the explainer and the familiarity check, fitted on the features `X`, to fitted models."""
        explained = ratings or emotions
        if explained is None:
            raise ValueError("There are no ratings to learn from.")
        recipe = Recipe.of(blocks)
        _check_recipe(recipe)
        _check_names(_targets(ratings), _targets(emotions))

        explainer = None
        concepts = named_concepts(X)
        if not concepts.empty:
            predicted = pd.DataFrame(explained.predict(X), X.index, explained.targets_)
            explainer = ConceptModel().fit(concepts, predicted, groups)
        block, backbone = recipe.embeddings()[0]
        familiarity = Familiarity(backbone=backbone, vocabulary=recipe.vocabulary)
        familiarity.fit(select(X, block), groups=groups)
        return cls(recipe.requests(), scale, ratings, emotions, explainer, familiarity)

    around = from_models  # its name in release 0.1.0

    def save(self, path: PathLike) -> None:
        """Write the versioned model file, which holds arrays and JSON and no pickle."""
        storage.write(self, path)

    @classmethod
    def load(cls, path: PathLike = SHIPPED) -> "Scorer":
        """Read a model file; by default, the one that ships in the package."""
        return cls(**storage.read(path))

    def _rate(self, X: pd.DataFrame) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """The columns of the means, and of their intervals."""
        means: dict[str, np.ndarray] = {}
        intervals: dict[str, np.ndarray] = {}
        if self.ratings is None:
            return means, intervals
        middle = self.ratings.predict(X).reshape(len(X), -1)
        low, high = self.ratings.around(middle)
        for number, name in enumerate(self.ratings.targets_):
            ends = self.ends.get(name, (-np.inf, np.inf))
            means[name] = middle[:, number].clip(*ends)
            intervals[f"{name}_low"] = low[:, number].clip(*ends)
            intervals[f"{name}_high"] = high[:, number].clip(*ends)
        return means, intervals

    def _shares(self, X: pd.DataFrame) -> dict[str, np.ndarray]:
        if self.emotions is None:
            return {}
        return dict(zip(self.emotions.targets_, self.emotions.predict(X).T, strict=True))

    def _reasons(self, X: pd.DataFrame, shares: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """For each scale; or, without scales, for each picture's leading emotion."""
        if self.explainer is None:
            return {}
        concepts = named_concepts(X)
        texts = {name: self.explainer.reasons(concepts, name).to_numpy() for name in self.explainer.targets_}
        if self.ratings is not None:
            return {f"{name}_reasons": each for name, each in texts.items()}
        leading = np.argmax([shares[name] for name in texts], axis=0)
        return {"emotion_reasons": np.array(list(texts.values()))[leading, np.arange(len(X))]}

    def predict(self, X: pd.DataFrame) -> pd.DataFrame:
        """The scores for features of `blocks`, without the ``error`` column."""
        means, intervals = self._rate(X)
        shares = self._shares(X)
        block, _ = self.recipe.embeddings()[0]
        unfamiliar = pd.array(self.familiarity.predict(select(X, block)), "boolean")
        columns = {**means, **shares, **intervals, "unfamiliar": unfamiliar, **self._reasons(X, shares)}
        return pd.DataFrame(columns, X.index)

    def _score_some(self, pictures: Sequence[Input], device: str, precision: str) -> pd.DataFrame:
        errors: list[PictureError] = []
        X = extract(pictures, self.recipe, device, precision=precision, on_error=errors.append)
        unread = X.iloc[:, 0].isna().to_numpy()
        scores = self.predict(X.fillna(0))
        scores.loc[unread] = None
        causes = np.full(len(X), "", object)
        causes[unread] = [error.reason for error in errors]
        return scores.assign(error=causes.tolist())

    def score(self, pictures: Pictures, device: str = "auto", precision: str = "auto") -> pd.DataFrame:
        """A row per picture, as described for `affectlib.score`."""
        if isinstance(pictures, Dataset) and not pictures.has_pictures:
            return self.predict(extract(pictures, self.recipe)).assign(error="")
        found = gather(pictures)
        if not found:
            place = f" in {os.path.abspath(pictures)}" if isinstance(pictures, str | os.PathLike) else ""
            raise ValueError(f"There are no pictures to score{place}.")
        if all(isinstance(each, str) and not os.path.lexists(each) for each in found):
            others = f", nor any of the {len(found) - 1} other paths" if found[1:] else ""
            raise FileNotFoundError(f"There is no file or folder {os.path.abspath(str(found[0]))}{others}.")
        starts = range(0, len(found), AT_A_TIME)
        return pd.concat(
            [self._score_some(found[start : start + AT_A_TIME], device, precision) for start in starts]
        )


_shipped = functools.cache(Scorer.load)


def score(
    pictures: Pictures, model: PathLike | None = None, device: str = "auto", precision: str = "auto"
) -> pd.DataFrame:
    """Predict what pictures evoke, with the model that ships in the package or a saved `model` file.

    `pictures` are a `Dataset`, paths, folders, arrays or PIL images. If no path exists, that is an error.

    Returns a row per picture, indexed by path: ``valence`` and ``arousal`` from 1 to 7; the eight emotions'
    shares; 90% intervals in ``valence_low`` to ``arousal_high``; the flag ``unfamiliar``; the top
    ``valence_reasons`` and ``arousal_reasons``; and ``error``, which is empty unless the file could not be read.
    A model of your own has the same columns for its own scales and emotions.

    Examples
    --------
    >>> import affectlib as al
    >>> scores = al.score(al.sample_photos()[["flower", "bricks"]])
    >>> bool(scores.valence.iloc[0] > scores.valence.iloc[1]), scores.valence_reasons.iloc[0][:7]
    (True, 'flowers')
    """
    scorer = _shipped() if model is None else Scorer.load(model)
    return scorer.score(pictures, device, precision)
