"""Finding what an experiment should not show."""

from collections.abc import Iterable

import pandas as pd

from ...features.extract import OnError, extract
from ...features.vocabulary import distinct_phrases
from ...pictures.inputs import Pictures
from ...tables import select

# Model-written. Any other name is a phrase of its own.
CONTENT = {
    "nudity": ["nudity", "an erotic scene"],
    "gore": ["blood", "an open wound", "surgery", "a dead person", "a dead animal", "a skin disease"],
    "snakes": ["a snake"],
    "spiders": ["a spider"],
}
# Of presence. book/stimuli.md says how they were set, and what they miss.
THRESHOLD = 0.1
THRESHOLDS = {"gore": 0.2}


def find_content(
    paths: Pictures,
    names: Iterable[str] = tuple(CONTENT),
    device: str = "auto",
    *,
    on_error: OnError | None = None,
) -> pd.DataFrame:
    """Whether SigLIP 2 sees each of `names` in each picture: a column of truth values per name.

    A name is ``nudity``, ``gore``, ``snakes``, ``spiders`` or any phrase. It misses some pictures, so look at those
    that you use. With `on_error`, as for `extract`, an unreadable picture is true in every column.

    Examples
    --------
    >>> import affectlib as al
    >>> al.find_content(al.sample_photos()[["cat", "rocket"]], ["gore", "a cat"]).to_numpy().tolist()
    [[False, True], [False, False]]
    """
    blocks = {name: f"content {number}" for number, name in enumerate(distinct_phrases(names))}
    phrases = {block: CONTENT.get(name.casefold(), [name]) for name, block in blocks.items()}
    presence = extract(paths, phrases, device, on_error=on_error)
    found = {}
    for name, block in blocks.items():
        is_absent = select(presence, block) < THRESHOLDS.get(name.casefold(), THRESHOLD)
        found[name] = ~is_absent.all(axis=1)
    return pd.DataFrame(found)
