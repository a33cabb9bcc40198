"""Everything that stands between a picture and its row of scores, as one object that can be saved."""

import functools
import itertools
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
from ...tables import check_identities, named_concepts, select
from . import adapt, model_file
from .familiarity import Familiarity, ThumbnailCheck, thumbnail_examples

SHIPPED = {"base": Path(__file__).with_name("shipped.npz"), "large": Path(__file__).with_name("large.npz")}
AT_A_TIME = 20_000  # pictures whose features are in memory together
FEWEST = 30  # rated pictures, for `fit`
FEWEST_GROUPS = 5

Blocks = Recipe | Request | Iterable[Request]
Ratings = KernelRegressor | adapt.AdaptedRegressor
Scale = Sequence[float] | Mapping[str, Ends] | None


def check_enough(data: Dataset) -> None:
    """Refuse a study from which some scale, or the emotions, cannot be learned."""
    # Unless the user has grouped them, a group is a picture and its duplicates.
    pictures = data.groups if data.group_labels is None else group_pictures(data.paths)
    rated = pd.DataFrame({"emotions": True}, data.paths) if data.ratings is None else data.ratings.notna()
    for name, is_rated in rated.items():
        distinct = pictures[is_rated].nunique()
        if distinct < FEWEST:
            raise ValueError(
                f"Too few pictures: for {name}, {data.name} has {distinct} distinct rated ones, and a model needs "
                f"{FEWEST}. Scorer.load().adapt needs {adapt.FEWEST}, and affectlib.score none."
            )
        groups = data.groups[is_rated].nunique()
        if groups < FEWEST_GROUPS:
            raise ValueError(
                f"Too few groups: for {name}, the column given as 'group' puts the {is_rated.sum()} pictures of "
                f"{data.name} into {groups}, and a model needs {FEWEST_GROUPS}, one for each fold. A group is for "
                "pictures that are much alike, such as those of one face. For broad categories, leave 'group' out "
                "of columns=."
            )


def _check_names(scales: Iterable[Any] | None, emotions: Iterable[Any] | None = None) -> None:
    """Refuse names under which one column of the scores would hide another."""
    columns = ["path", "unfamiliar", "emotions_unfamiliar", "error"]
    for emotion in () if emotions is None else emotions:
        columns.append(str(emotion))
    for scale in () if scales is None else scales:
        columns += [str(scale), f"{scale}_low", f"{scale}_high", f"{scale}_reasons"]
    [(name, count)] = Counter(columns).most_common(1)
    if count > 1:
        raise ValueError(f"The scores would have two columns called {name!r}. Rename that scale or emotion.")


def _embedding_of(recipe: Recipe) -> tuple[str, Backbone]:
    """The block by which pictures are told to be unfamiliar, and its backbone."""
    if not recipe.embeddings():
        raise ValueError("A Scorer needs the block 'embedding' or a Backbone, to tell unfamiliar pictures.")
    return recipe.embeddings()[0]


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
    blocks : Recipe
        The blocks, with the backbone and the vocabulary behind them. Pass it to `extract` for the features that
        `predict` takes.
    scale : (low, high), dict or None
        The ends of every scale, or of each by its name.
    ratings : KernelRegressor or None
    emotions : KernelSoftmax or None
    explainer : ConceptModel or None
        Reads the blocks ``affect`` and ``concepts``. Without either it is None, and there are no reasons.
    familiarity : Familiarity
        Sets the column ``unfamiliar`` for pictures unlike the training pictures.
    thumbnail_check : ThumbnailCheck or None
        Sets both flags for thumbnails.
    emotion_familiarity : Familiarity or None
        Where other pictures taught the emotions than the scales, it gives ``emotions_unfamiliar``.

    Examples
    --------
    >>> import affectlib as al
    >>> scorer = al.Scorer.load()  # the default model, or the path of a saved one
    >>> scores = scorer.score("photos")
    >>> scores.columns[:3].tolist()
    ['valence', 'arousal', 'amusement']
    """

    blocks: Recipe
    scale: Scale
    ratings: Ratings | None
    emotions: KernelSoftmax | None
    explainer: ConceptModel | None
    familiarity: Familiarity
    thumbnail_check: ThumbnailCheck | None = None
    emotion_familiarity: Familiarity | None = None

    def __post_init__(self) -> None:
        self.blocks = Recipe.of(self.blocks)

    @property
    def recipe(self) -> Recipe:
        """The same as `blocks`."""
        return self.blocks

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
        """Learn every scale of a study, and its emotions.

        Parameters
        ----------
        data : Dataset
            Each scale is learned from the pictures that have it, of which there must be 30, in five groups or more.
        concepts : list of str
            Phrases to add to the built-in ones.
        device, backbone
            As for `extract`.
        blocks : list, optional
            As for `extract`. By default, those of `BEST_BLOCKS` that the backbone has.

        Returns
        -------
        Scorer

        Examples
        --------
        >>> import affectlib as al
        >>> data = al.load_dataset("simulated")  # or your own, from al.load_ratings
        >>> al.Scorer.fit(data).save("model.npz")
        >>> scores = al.score("photos", model="model.npz")
        >>> scores.columns[:3].tolist()
        ['valence', 'arousal', 'amusement']
        """
        check_enough(data)
        _check_names(data.ratings, data.emotions)
        if blocks is None:
            blocks = best_blocks(Recipe.of("embedding", backbone).backbone)
        recipe = Recipe.of(blocks, backbone)
        if len(concepts):
            recipe = recipe.adding("concepts", tuple(distinct_phrases(concepts)))
        _embedding_of(recipe)  # refuses before the slow part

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
        """Make a scorer of models that you have fitted.

        Parameters
        ----------
        blocks : list or Recipe
            What `extract` was given for `X`. It must include ``embedding`` or a `Backbone`.
        scale : (low, high), dict or None
            The ends of every scale, or of each by its name.
        ratings : KernelRegressor or None
        emotions : KernelSoftmax or None
            One of the two models is needed.
        X : DataFrame (pictures, features)
            The training pictures, on which the checks for unfamiliar pictures are fitted.
        groups : Series
            Their groups.
        explainer : ConceptModel, optional
            By default, one is fitted to the predictions for `X`.

        Returns
        -------
        Scorer
        """
        explained = ratings or emotions
        if explained is None:
            raise ValueError("There are no ratings to learn from.")
        recipe = Recipe.of(blocks)
        block, backbone = _embedding_of(recipe)
        _check_names(_targets(ratings), _targets(emotions))

        explainer = explainer or imitate(explained, X, groups)
        familiarity = Familiarity(backbone=backbone, vocabulary=recipe.vocabulary)
        familiarity.fit(select(X, block), groups=groups)
        check = ThumbnailCheck("early_layer" if "early_layer" in dict(recipe.definitions) else block)
        check.fit(X, extract(thumbnail_examples(), recipe.only(check.block), progress=False))
        return cls(recipe, scale, ratings, emotions, explainer, familiarity, check)

    def adapt(self, data: Dataset, device: str = "auto") -> "Scorer":
        """A scorer for the scales and raters of your own study.

        Each scale is learned from all of this scorer's scores and from the pictures, so it may have any name and any
        ends. Pictures that taught this scorer get the scores that it would give without them.

        Parameters
        ----------
        data : Dataset
            From 10 to 2,000 rated pictures. A picture may lack some scales.
        device : str
            As for `extract`.

        Returns
        -------
        Scorer
            A new one, without emotions. Its intervals are those of held-out errors on `data`, and its `validity` says
            how good it is.

        Examples
        --------
        >>> import affectlib as al
        >>> simulated = al.load_dataset("simulated")
        >>> data = simulated.subset(simulated.paths[:20])  # or your own, from al.load_ratings
        >>> adapted = al.Scorer.load().adapt(data)
        >>> adapted.score("photos").columns[:3].tolist()
        ['valence', 'arousal', 'valence_low']
        >>> adapted.validity["pictures"].tolist()
        [20, 20]
        """
        adapt.check_adaptable(data)
        _check_names(data.ratings)
        X = extract(data, self.blocks, device)
        ratings = adapt.AdaptedRegressor(self.models).fit(X, pd.DataFrame(data.ratings), data.groups)
        explainer = imitate(ratings, adapt.with_landmarks(X, self.models))
        return self.from_models(self.blocks, data.scale, ratings, None, X, data.groups, explainer)

    @property
    def validity(self) -> pd.DataFrame:
        """For a scorer from `adapt`: how well each scale is predicted on the rated pictures, with the columns below.

        ``r_before`` is its correlation with the ``score`` of the same name, or else with valence, in the model
        that was adapted; ``r_low`` and ``r_high`` bound it with 95% confidence. ``r_after`` and ``error_after`` are
        for adapted predictions of held-out pictures, and ``error_of_mean`` for answering the other pictures' mean.
        Copies and members of one group count as one of the ``pictures``.
        """
        if not isinstance(self.ratings, adapt.AdaptedRegressor):
            raise AttributeError("Only a scorer from adapt has a validity. For others, see al.held_out.")
        return self.ratings.validity()

    def save(self, path: PathLike) -> None:
        """Write the versioned model file, which holds arrays and JSON and no pickle.

        Parameters
        ----------
        path : path
            Such as ``"model.npz"``.
        """
        model_file.write(self, path)

    @classmethod
    def load(cls, path: PathLike = "base") -> "Scorer":
        """Read a model file.

        Parameters
        ----------
        path : path
            One from `save`, or one that ships in the package: ``"base"`` or ``"large"``.

        Returns
        -------
        Scorer
        """
        if _is_shipped(path):
            path = SHIPPED[str(path)]
        if not os.path.lexists(path):
            raise FileNotFoundError(
                f"There is no model file {os.path.abspath(path)}. The shipped models are 'base' and 'large'."
            )
        return cls(**model_file.read(path))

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
        block, _ = _embedding_of(self.blocks)
        is_thumbnail = False if self.thumbnail_check is None else self.thumbnail_check.predict(X)
        checks = {"unfamiliar": self.familiarity, "emotions_unfamiliar": self.emotion_familiarity}
        return {
            name: pd.array(check.predict(select(X, block)) | is_thumbnail, "boolean")
            for name, check in checks.items()
            if check is not None
        }

    def predict(self, X: pd.DataFrame) -> pd.DataFrame:
        """Score pictures whose features you already have.

        Parameters
        ----------
        X : DataFrame
            From `extract` with this scorer's `blocks`. Other features are refused.

        Returns
        -------
        DataFrame
            With the index of `X`, and the columns of `score` except ``error``.
        """
        check_identities(X, self.blocks.identities())
        means, intervals = self._rate(X)
        shares = self._shares(X)
        columns = {**means, **shares, **intervals, **self._flags(X), **self._reasons(X, shares)}
        return pd.DataFrame(columns, X.index)

    def _score_some(self, pictures: Sequence[Input], device: str, precision: str) -> pd.DataFrame:
        errors: list[PictureError] = []
        X = extract(pictures, self.blocks, device, precision=precision, on_error=errors.append)
        unread = X.iloc[:, 0].isna().to_numpy()
        scores = self.predict(X.fillna(0))
        scores.loc[unread] = None
        causes = np.full(len(X), "", object)
        causes[unread] = [error.reason for error in errors]
        return scores.assign(error=causes.tolist())

    def score(self, pictures: Pictures, device: str = "auto", precision: str = "auto") -> pd.DataFrame:
        """Predict what pictures evoke.

        Parameters
        ----------
        pictures, device, precision
            As for `affectlib.score`.

        Returns
        -------
        DataFrame
            A row per picture, indexed by path, with the columns of `affectlib.score` for this scorer's scales and
            emotions.
        """
        if isinstance(pictures, Dataset) and not pictures.has_pictures:
            return self.predict(extract(pictures, self.blocks)).assign(error="")
        batches = itertools.batched(existing(pictures), AT_A_TIME, strict=False)
        return pd.concat([self._score_some(batch, device, precision) for batch in batches])


@functools.cache
def _shipped(name: str) -> Scorer:
    """Read once, since people call `score` in loops."""
    return Scorer.load(name)


def score(
    pictures: Pictures, model: PathLike | None = None, device: str = "auto", precision: str = "auto"
) -> pd.DataFrame:
    """Predict what pictures evoke.

    Arousal is that of OASIS's raters, whom pleasant and unpleasant pictures both stir. In some studies only
    unpleasant ones do, and no flag shows it. `Scorer.adapt` learns what your raters mean.

    Parameters
    ----------
    pictures : Dataset, paths, folders, PIL images or arrays
        If no path exists, that is an error.
    model : path, optional
        ``"base"``, the default; the slower and better ``"large"``; or a file from `Scorer.save`.
    device, precision : str
        As for `extract`.

    Returns
    -------
    DataFrame
        A row per picture, indexed by path. A model of your own has these columns for its own scales and emotions.

        - ``valence`` and ``arousal``, from 1 to 7.
        - ``amusement`` to ``sadness``: the eight emotions' shares.
        - ``valence_low`` to ``arousal_high``: 90% intervals for a new study's mean ratings.
        - ``unfamiliar`` and ``emotions_unfamiliar``: whether the picture is unlike those that taught each part.
        - ``valence_reasons`` and ``arousal_reasons``: the concepts that count most.
        - ``error``: empty, unless the file could not be read.

    Examples
    --------
    >>> import affectlib as al
    >>> scores = al.score("photos")  # or whatever your folder is called
    >>> scores[["valence", "arousal"]].head(3).round()
                          valence  arousal
    path
    photos/astronaut.png      5.0      4.0
    photos/bricks.png         4.0      2.0
    photos/cat.png            5.0      4.0
    >>> coffee = al.score("photos/coffee.png")  # or one file
    >>> coffee["valence_reasons"].item()
    'a hot drink (+0...'
    """
    model = "base" if model is None else model
    scorer = _shipped(str(model)) if _is_shipped(model) else Scorer.load(model)
    return scorer.score(pictures, device, precision)


def pictures_to_rate(
    pictures: Pictures, count: int = 30, model: Scorer | PathLike = "base", device: str = "auto"
) -> pd.Index:
    """The pictures whose ratings would teach `Scorer.adapt` most about all the others.

    For `compare_groups`, have a random sample rated instead.

    Parameters
    ----------
    pictures : Dataset, paths, folders, PIL images or arrays
        Of more than 2,000, a seeded sample of 2,000 is considered. Unreadable files and copies are passed over.
    count : int
    model : Scorer or path
        The one that will be adapted.
    device : str
        As for `extract`.

    Returns
    -------
    Index
        `count` paths, the best first.

    Examples
    --------
    >>> import affectlib as al
    >>> chosen = al.pictures_to_rate("photos", count=3)
    >>> len(chosen)
    3
    >>> al.pictures_to_rate(al.load_dataset("oasis_built_in"), count=3).tolist()
    ['Lion 4.jpg', 'Dead bodies 3.jpg', 'Office supplies 2.jpg']
    """
    scorer = model if isinstance(model, Scorer) else Scorer.load(model)
    if not isinstance(pictures, Dataset) or pictures.has_pictures:
        found = existing(pictures)
        order = np.random.default_rng(0).permutation(len(found))
        pictures = [found[number] for number in np.sort(order[: adapt.MOST])]
    X = extract(pictures, scorer.blocks, device, on_error=lambda error: None).dropna()
    return adapt.most_informative(scorer.models, X, count)
