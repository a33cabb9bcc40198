"""Fetching ahead of time all that a model may later need."""

from collections.abc import Iterator, Sequence

from ..networks import hub
from ..networks.halves import IMAGE, TEXT, fetch_half
from .connection import patiently

SIGLIP_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json"]
FILES = {
    "base": SIGLIP_FILES,
    "resnet": ["config.json", hub.WEIGHTS],
    "dinov2": ["config.json", "preprocessor_config.json", hub.WEIGHTS],
    "large": SIGLIP_FILES,
}
REPOSITORIES = {name: repository for repository, name in hub.SHORT_NAMES.items()}


def fetch_models(names: Sequence[str]) -> Iterator[str]:
    """Fetch the models with these short names, or all, and yield each one's repository once it is here."""
    if unknown := [name for name in names if name not in FILES]:
        raise ValueError(f"There is no model {unknown[0]!r}. Choose from: {', '.join(FILES)}.")
    for name in names or FILES:
        repository = REPOSITORIES[name]
        with patiently():
            for filename in FILES[name]:
                hub.fetch(repository, filename)
            if hub.WEIGHTS not in FILES[name]:
                fetch_half(repository, hub.PINNED[repository], IMAGE)
                fetch_half(repository, hub.PINNED[repository], TEXT)
        yield repository
