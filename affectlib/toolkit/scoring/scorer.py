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

from ...datasets.dataset import Dataset, Ends, ends_by_name
from ...features.blocks import Recipe, Request, best_blocks
from ...features.extract import Input, Pictures, existing, extract
from ...features.vocabulary import distinct_phrases
from ...files import PathLike
from ...models.concept import ConceptModel
from ...models.kernel import KernelRegressor, KernelSoftmax
from ...networks.backbone import Backbone
from ...pictures.duplicates import group_pictures
from ...pictures.reading import PictureError
from ...tables import named_concepts, select
from . import model_file as storage
from .adapt import AdaptedRegressor, few_shot_kernel, most_informative, validity_of, with_landmarks
from .familiarity import Familiarity, ThumbnailCheck, thumbnail_examples

FEWEST = 30
FEWEST_GROUPS = 5
FEWEST_TO_ADAPT = 10  # with fewer than nine errors, a 90% interval has no ends
MOST_TO_ADAPT = 2000


def check_enough(data: Dataset) -> None:
    """Refuse a study from which nothing can be learned."""
    groups = data.groups.nunique()
    # Unless the user has grouped them, a group is a picture and its duplicates.
    distinct = groups if data.group_labels is None else group_pictures(data.paths).nunique()
    if distinct < FEWEST:
        raise ValueError(
            f"Too few pictures: {data.name} has {distinct} distinct rated ones, and a model needs "
            f"{FEWEST}. Scorer.load().adapt needs {FEWEST_TO_ADAPT}, and affectlib.score none."
        )
    if groups < FEWEST_GROUPS:
        raise ValueError(
            f"Too few groups: the column given as 'group' puts the {len(data)} pictures of {data.name} into {groups}, "
            f"and a model needs {FEWEST_GROUPS}, one for each fold. A group is for pictures that are much alike, "
            "such as those of one face. For broad categories, leave 'group' out of columns=."
        )


def check_names(scales: Iterable[Any], emotions: Iterable[Any]) -> None:
    """Refuse names under which one column of the scores would hide another."""
    columns = ["path", "unfamiliar", "emotions_unfamiliar", "error", *map(str, emotions)]
    for scale in scales:
        columns += [str(scale), f"{scale}_low", f"{scale}_high", f"{scale}_reasons"]
    for name, count in Counter(columns).items():
        if count > 1:
            raise ValueError(
                f"The scores would have two columns called {name!r}. Rename that scale or emotion."
            )


def check_recipe(recipe: Recipe) -> None:
    if not recipe.embeddings():
        raise ValueError("A Scorer needs the block 'embedding' or a Backbone, to tell unfamiliar pictures.")


def check_adaptable(data: Dataset) -> None:
    if not isinstance(data, Dataset):
        raise ValueError(f"adapt takes a Dataset, as load_ratings gives, not a {type(data).__name__}.")
    if data.ratings is None:
        raise ValueError(f"adapt learns rating scales, and {data.name} has only emotions. Use Scorer.fit.")
    if len(data) > MOST_TO_ADAPT:
        raise ValueError(f"adapt takes up to {MOST_TO_ADAPT:,} pictures. For {len(data):,}, use Scorer.fit.")
    if (groups := data.groups.nunique()) < FEWEST_TO_ADAPT:
        counted = "unrelated rated pictures" if data.group_labels is None else "groups in its column 'group'"
        raise ValueError(f"{data.name} has {groups} {counted}, and adapt needs {FEWEST_TO_ADAPT}.")
    for name, ratings in data.ratings.items():
        if ratings.nunique() < 2:
            raise ValueError(
                f"Every picture has the same {name}, so there is nothing to learn. Leave it out."
            )
    check_names(data.ratings, ())


SHIPPED = {"base": Path(__file__).with_name("shipped.npz"), "large": Path(__file__).with_name("large.npz")}
AT_A_TIME = 20_000  # pictures whose features are in memory together

Blocks = Recipe | Request | Iterable[Request]
Ratings = KernelRegressor | AdaptedRegressor
Scale = Sequence[float] | Mapping[str, Ends] | None


def _is_shipped(model: PathLike) -> bool:
    return isinstance(model, str) and model in SHIPPED and not os.path.isfile(model)


def _targets(model: Ratings | KernelSoftmax | None) -> list[Any]:
    return [] if model is None else model.targets_


def imitate(model: Any, X: pd.DataFrame, groups: pd.Series | None = None) -> ConceptModel | None:
    """A `ConceptModel` that is fitted to the predictions of `model` for `X`; None if `X` has no named concepts."""
    concepts = named_concepts(X)
    if concepts.empty:
        return None
    predicted = pd.DataFrame(model.predict(X), X.index, model.targets_)
    return ConceptModel().fit(concepts, predicted, groups)


@dataclass(repr=False)
class Scorer:
    """Fitted models for ratings and emotions, with an explainer and a check for unfamiliar pictures.

    Make one with `fit`, `load` or `adapt`. The kernel models predict. The reasons come from a `ConceptModel` that was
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
        With `thumbnail_check`, it gives the column ``unfamiliar``.
    emotion_familiarity : Familiarity or None
        Where other pictures taught the emotions than the scales, it gives ``emotions_unfamiliar``.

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
    ratings: Ratings | None
    emotions: KernelSoftmax | None
    explainer: ConceptModel | None
    familiarity: Familiarity
    thumbnail_check: ThumbnailCheck | None = None
    emotion_familiarity: Familiarity | None = None

    @property
    def recipe(self) -> Recipe:
        """The blocks, with the backbone and the vocabulary behind them."""
        return Recipe.of(self.blocks)

    @property
    def models(self) -> list[Ratings | KernelSoftmax]:
        """Those of `ratings` and `emotions` that it has."""
        return [model for model in (self.ratings, self.emotions) if model is not None]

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
        check_names(
            () if data.ratings is None else data.ratings, () if data.emotions is None else data.emotions
        )
        if blocks is None:
            blocks = best_blocks(Recipe.of("embedding", backbone).backbone)
        recipe = Recipe.of(blocks, backbone)
        if len(concepts):
            recipe = recipe.adding("concepts", tuple(distinct_phrases(concepts)))
        check_recipe(recipe)

        X = extract(data, recipe, device)
        ratings = None if data.ratings is None else KernelRegressor().fit(X, data.ratings, data.groups)
        emotions = None if data.emotions is None else KernelSoftmax().fit(X, data.emotions, data.groups)
        return cls.from_models(recipe, data.scale, ratings, emotions, X, data.groups)

    @classmethod
    def from_models(
        cls,
        blocks: Blocks,
        scale: Scale,
        ratings: Ratings | None,
        emotions: KernelSoftmax | None,
        X: pd.DataFrame,
        groups: pd.Series,
        explainer: ConceptModel | None = None,
    ) -> "Scorer":
        """Add the familiarity check, and an explainer unless one is given, both fitted on the features `X`."""
        explained = ratings or emotions
        if explained is None:
            raise ValueError("There are no ratings to learn from.")
        recipe = Recipe.of(blocks)
        check_recipe(recipe)
        check_names(_targets(ratings), _targets(emotions))

        explainer = explainer or imitate(explained, X, groups)
        block, backbone = recipe.embeddings()[0]
        familiarity = Familiarity(backbone=backbone, vocabulary=recipe.vocabulary)
        familiarity.fit(select(X, block), groups=groups)
        check = ThumbnailCheck("early_layer" if "early_layer" in dict(recipe.definitions) else block)
        check.fit(X, extract(thumbnail_examples(), recipe.only(check.block), progress=False))
        return cls(recipe, scale, ratings, emotions, explainer, familiarity, check)

    def adapt(self, data: Dataset, device: str = "auto") -> "Scorer":
        """A scorer for the scales and raters of `data`, from 10 to 2,000 rated pictures.

        Each scale is learned from all of this scorer's scores and from the pictures, so it may have any name and
        any ends. The intervals are those of held-out errors on `data`, and `validity` says how good the result is.
        Pictures that taught this scorer get the scores that it would give without them.

        Examples
        --------
        >>> import affectlib as al
        >>> data = al.load_dataset("simulated")
        >>> adapted = al.Scorer.load().adapt(data.subset(data.paths[:20]))
        >>> adapted.score(data.paths[1]).columns[:3].tolist(), adapted.validity["pictures"].tolist()
        (['valence', 'arousal', 'valence_low'], [20, 20])
        """
        check_adaptable(data)
        X = extract(data, self.recipe, device)
        ratings = AdaptedRegressor(self.models).fit(X, pd.DataFrame(data.ratings), data.groups)
        explainer = imitate(ratings, with_landmarks(X, self.models))
        return self.from_models(self.recipe, data.scale, ratings, None, X, data.groups, explainer)

    @property
    def validity(self) -> pd.DataFrame:
        """For a scorer from `adapt`: how well each scale is predicted on the rated pictures, with the columns below.

        ``r_before`` is its correlation with the ``score`` of the same name, or else with valence, in the model
        that was adapted; ``r_low`` and ``r_high`` bound it with 95% confidence. ``r_after`` and ``error_after`` are
        for adapted predictions of held-out pictures, and ``error_of_mean`` for answering the other pictures' mean.
        Copies and members of one group count as one of the ``pictures``.
        """
        if not isinstance(self.ratings, AdaptedRegressor):
            raise AttributeError("Only a scorer from adapt has a validity. For others, see al.held_out.")
        return validity_of(self.ratings)

    def save(self, path: PathLike) -> None:
        """Write the versioned model file, which holds arrays and JSON and no pickle."""
        storage.write(self, path)

    @classmethod
    def load(cls, path: PathLike = "base") -> "Scorer":
        """Read a model file, or one that ships in the package: ``"base"`` or ``"large"``."""
        if _is_shipped(path):
            path = SHIPPED[str(path)]
        if not os.path.lexists(path):
            raise FileNotFoundError(
                f"There is no model file {os.path.abspath(path)}. The shipped models are 'base' and 'large'."
            )
        return cls(**storage.read(path))

    def _rate(self, X: pd.DataFrame) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """The columns of the means, and of their intervals."""
        means: dict[str, np.ndarray] = {}
        intervals: dict[str, np.ndarray] = {}
        if self.ratings is None:
            return means, intervals
        middle, low, high = (part.reshape(len(X), -1) for part in self.ratings.estimate(X))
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

    def _flags(self, X: pd.DataFrame) -> dict[str, Any]:
        block, _ = self.recipe.embeddings()[0]
        is_thumbnail = False if self.thumbnail_check is None else self.thumbnail_check.predict(X)
        checks = {"unfamiliar": self.familiarity, "emotions_unfamiliar": self.emotion_familiarity}
        return {
            name: pd.array(check.predict(select(X, block)) | is_thumbnail, "boolean")
            for name, check in checks.items()
            if check is not None
        }

    def predict(self, X: pd.DataFrame) -> pd.DataFrame:
        """The scores for features of `blocks`, without the ``error`` column."""
        means, intervals = self._rate(X)
        shares = self._shares(X)
        columns = {**means, **shares, **intervals, **self._flags(X), **self._reasons(X, shares)}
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
        found = existing(pictures)
        starts = range(0, len(found), AT_A_TIME)
        return pd.concat(
            [self._score_some(found[start : start + AT_A_TIME], device, precision) for start in starts]
        )


@functools.cache
def _shipped(name: str) -> Scorer:
    return Scorer.load(SHIPPED[name])


def score(
    pictures: Pictures, model: PathLike | None = None, device: str = "auto", precision: str = "auto"
) -> pd.DataFrame:
    """Predict what pictures evoke, with the default model, the slower and better ``"large"`` one, or a saved file.

    `pictures` are a `Dataset`, paths, folders, arrays or PIL images. If no path exists, that is an error.

    Returns a row per picture, indexed by path: ``valence`` and ``arousal`` from 1 to 7; the eight emotions'
    shares; 90% intervals for a new study's mean ratings in ``valence_low`` to ``arousal_high``; the flags
    ``unfamiliar`` and ``emotions_unfamiliar``, for pictures unlike those that taught each part; the top
    ``valence_reasons`` and ``arousal_reasons``; and ``error``, which is empty unless the file could not be read.
    A model of your own has the same columns for its own scales and emotions.

    Examples
    --------
    >>> import affectlib as al
    >>> scores = al.score(al.sample_photos()[["flower", "bricks"]])
    >>> bool(scores.valence.iloc[0] > scores.valence.iloc[1]), scores.valence_reasons.iloc[0][:7]
    (True, 'flowers')
    """
    if model is None:
        scorer = _shipped("base")
    elif _is_shipped(model):
        scorer = _shipped(str(model))
    else:
        scorer = Scorer.load(model)
    return scorer.score(pictures, device, precision)


MOST_CANDIDATES = 2000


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
    kernel = few_shot_kernel(scorer.models, rows)
    gram = kernel.times(rows, np.eye(len(rows)))
    is_new = ~np.tril(kernel.copies_among_landmarks(rows), -1).any(1)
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
