"""A model for a norming study: the concepts that go with its ratings, and how well those can be predicted."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from sklearn.base import clone

from ...datasets.dataset import Dataset, Split
from ...evaluation import held_out
from ...features.extract import extract
from ...metrics import paired_test
from ...parallel import progress_bar
from ...pictures.reading import PictureError
from ...tables import name_of, named_concepts
from ..scoring.scorer import Scorer, check_enough

FOLDS = 5
SEEN = 5  # pictures in which a concept must be seen, to be on the map
STRONGEST = 6  # concepts on the map for each scale or emotion


@dataclass
class Validation:
    scorer: Scorer
    data: Dataset  # the pictures that could be read
    tables: dict[str, pd.DataFrame]


def category_means(rated: pd.DataFrame, categories: pd.Series, folds: Sequence[Split]) -> pd.DataFrame:
    """Each picture's guess from the training rows of its fold: their mean in its category, or else in all."""
    parts = []
    for train, test in folds:
        known = rated.iloc[train]
        guesses = known.groupby(categories.iloc[train]).mean().reindex(categories.iloc[test])
        parts.append(guesses.fillna(known.mean()).set_axis(rated.index[test]))
    return pd.concat(parts).loc[rated.index]


def _concept_map(X: pd.DataFrame, rated: pd.DataFrame) -> pd.DataFrame:
    """The correlations of each target's strongest concepts with all targets."""
    concepts = named_concepts(X).rename(columns=name_of)
    common = concepts.loc[:, ((concepts > 0).sum() >= SEEN) & (concepts.std() > 0)]
    r = pd.DataFrame({name: common.corrwith(values) for name, values in rated.items() if values.std() > 0})
    strongest = [
        values[values.abs().nlargest(STRONGEST).index].sort_values(ascending=False) for _, values in r.items()
    ]
    return r.loc[list(dict.fromkeys(name for values in strongest for name in values.index))].rename_axis(
        "concept"
    )


def _compare(rated: pd.DataFrame, guesses: dict[str, pd.DataFrame], fold: pd.Series) -> pd.DataFrame:
    """A row per target and method: r, the mean absolute error, and how far the model's error lies below that."""
    rows = {}
    for target, truth in rated.items():
        errors = pd.DataFrame({method: (table[target] - truth).abs() for method, table in guesses.items()})
        by_fold = errors.groupby(fold).mean().dropna()
        for method, table in guesses.items():
            row = {"error": by_fold[method].mean(), "error_sd": by_fold[method].std()}
            if method != "overall mean":  # which varies only from fold to fold
                row["r"] = truth.corr(table[target])
            if method != "model":
                gain = paired_test(by_fold[method], by_fold["model"], 1 / FOLDS)
                row |= {"gain": gain["mean"], "gain_low": gain["low"], "gain_high": gain["high"]}
            rows[target, method] = row
    return pd.DataFrame.from_dict(rows, "index").rename_axis(["target", "method"])


def _readable(data: Dataset, device: str) -> Dataset:
    if not data.has_pictures:
        raise ValueError("A model needs the pictures. Give their folder.")
    check_enough(data)
    errors: list[PictureError] = []
    extract(data, "embedding", device, on_error=errors.append)
    return data.subset(~data.paths.isin([error.path for error in errors]))


def validate(everything: Dataset, concepts: Sequence[str], device: str) -> Validation:
    data = _readable(everything, device)
    scorer = Scorer.fit(data, concepts, device)
    X = extract(data, scorer.blocks, device)
    tasks = [table for table in (data.ratings, data.emotions) if table is not None]
    rated = pd.concat(tasks, axis=1)
    folds = data.folds(FOLDS)
    fold = pd.concat([pd.Series(number, data.paths[test]) for number, (_, test) in enumerate(folds, 1)])

    predictions = []
    with progress_bar(len(tasks), True, "model", desc="Cross-validation") as bar:
        for model, Y in zip(scorer.models, tasks, strict=True):
            predictions.append(held_out(clone(model), X, Y, folds, data.groups))
            bar.update()
    guesses = {"model": pd.concat(predictions, axis=1)}
    guesses["overall mean"] = category_means(rated, pd.Series(0, data.paths), folds)
    categories = pd.Series(data.categories, data.paths, object)
    if categories.nunique() > 1:
        guesses["category means"] = category_means(rated, categories, folds)

    table = _compare(rated, guesses, fold)
    if categories.nunique() > 1:
        paired = guesses["model"].where(rated.notna())
        within = [values - values.groupby(categories).transform("mean") for values in (rated, paired)]
        r_within = within[0].corrwith(within[1])
        table["r_within_categories"] = pd.concat({"model": r_within}).swaplevel()
    by_picture = pd.concat({"rated": rated, **guesses}, axis=1).swaplevel(axis=1)
    by_picture["fold", ""] = fold
    tables = {"concepts": _concept_map(X, rated), "validation": table, "held_out": by_picture}
    return Validation(scorer, data, tables)
