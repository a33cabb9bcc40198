"""What a study and its features must be for a `Scorer` to learn from them."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ...datasets.dataset import Dataset
from ...features.recipe import Recipe
from ...pictures.duplicates import group_pictures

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
