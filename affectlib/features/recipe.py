"""What a feature table is made of, as one frozen value."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from ..networks.backbone import SIGLIP, Backbone
from ..networks.classifier import Network
from ..tables import is_block_name
from .blocks import Block, Definition, build, sources_of
from .source import Source
from .vocabulary import BUILT_IN, Vocabulary, distinct_phrases

Given = str | Network | Backbone | Sequence[str]
Request = Given | Mapping[str, Given]


def _default_name(given: Given) -> str:
    if isinstance(given, str):
        return given
    if isinstance(given, Backbone):
        return "embedding"
    return "objects" if isinstance(given, Network) else "concepts"


def _named(requests: Any) -> Iterator[tuple[str, Definition]]:
    is_one = isinstance(requests, str | Source | Mapping)
    for request in [requests] if is_one else requests:
        named = request if isinstance(request, Mapping) else {_default_name(request): request}
        for name, given in named.items():
            is_phrases = not isinstance(given, str | Source)
            yield name, tuple(distinct_phrases(given)) if is_phrases else given


@dataclass(frozen=True)
class Recipe:
    """Blocks by name, with the backbone and the vocabulary that the built-in names and phrases refer to."""

    definitions: tuple[tuple[str, Definition], ...]
    backbone: Backbone = SIGLIP
    vocabulary: Vocabulary = BUILT_IN

    @classmethod
    def of(cls, requests: Self | Request | Iterable[Request], backbone: Backbone | None = None) -> Self:
        """Read the `blocks` argument of `extract`."""
        if backbone is not None and not isinstance(backbone, Backbone):
            raise ValueError(f"backbone takes an object, such as affectlib.Backbone({backbone!r}).")
        if isinstance(requests, cls):
            if backbone not in (None, requests.backbone):
                raise ValueError(f"These blocks were made with {requests.backbone.name}, and take no other.")
            return requests
        definitions: dict[str, Definition] = {}
        for name, definition in _named(requests):
            if not is_block_name(name) or definitions.setdefault(name, definition) != definition:
                raise ValueError(
                    f"Each block needs a name of its own, without '__' or a final '_': {name!r}."
                )
        if not definitions:
            raise ValueError("Name at least one block.")
        return cls(tuple(definitions.items()), backbone or SIGLIP)

    def requests(self) -> Self | list[Request]:
        """What `of` turns into this recipe: a plain list, unless that would lose the backbone or the vocabulary."""
        if self.backbone != SIGLIP or self.vocabulary != BUILT_IN:
            return self
        return [
            name if name == given else {name: list(given) if isinstance(given, tuple) else given}
            for name, given in self.definitions
        ]

    def sources(self) -> list[Source]:
        by_block = (sources_of(given, self.backbone, self.vocabulary) for _, given in self.definitions)
        return list(dict.fromkeys(source for sources in by_block for source in sources))

    def embeddings(self) -> list[tuple[str, Backbone]]:
        """The blocks that are a backbone's embedding, each with that backbone."""
        return [
            (name, given if isinstance(given, Backbone) else self.backbone)
            for name, given in self.definitions
            if isinstance(given, Backbone) or given == "embedding"
        ]

    def adding(self, name: str, definition: Definition) -> Self:
        if name in dict(self.definitions):
            raise ValueError(f"There is already a block called {name!r}.")
        return replace(self, definitions=(*self.definitions, (name, definition)))

    def only(self, name: str) -> Self:
        return replace(self, definitions=((name, dict(self.definitions)[name]),))

    def blocks(self, precision: str = "auto") -> dict[str, Block]:
        return {
            name: build(given, self.backbone, self.vocabulary, precision) for name, given in self.definitions
        }
