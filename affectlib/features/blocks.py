"""The blocks that `extract` knows, and the recipe that lists those of one feature table."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..networks.backbone import SIGLIP, Backbone
from ..networks.classifier import Network
from ..networks.source import Source
from ..pictures.borders import Frame
from ..tables import is_block_name
from .concepts import PRIOR, Presence, Prior, Probabilities
from .vocabulary import BUILT_IN, Vocabulary, distinct_phrases

OBJECTS = Network("resnet50.a1_in1k")
LAYERS = ("early_layer", "late_layer")
BEST_BLOCKS = ("embedding", "prior", "affect", *LAYERS)


@dataclass(frozen=True, eq=False)
class Block:
    """A view of cached rows: `view` gets the rows of each of `sources`, and gives the values of `columns`."""

    sources: tuple[Source, ...]
    columns: Sequence[object]
    view: Callable[..., np.ndarray] = np.asarray


Single = str | Network | Backbone | Block
Definition = Single | tuple[str, ...]  # the tuple holds phrases
Given = Single | Sequence[str]
Request = Given | Mapping[str, Given]


def best_blocks(backbone: Backbone) -> list[str]:
    """Those of `BEST_BLOCKS` that `backbone` can give."""
    from_text = ["prior", "affect"] if backbone.reads_text else []
    from_layers = LAYERS if backbone.layers else ()
    return ["embedding", *from_text, *from_layers]


def covariates_block(
    backbone: Backbone = SIGLIP, vocabulary: Vocabulary = BUILT_IN, frame: Frame | None = None
) -> Block:
    """Of the pictures as they are or, with a `frame`, as they will be shown."""
    from .covariates import COVARIATES, Covariates, PixelCovariates

    return Block((PixelCovariates(frame), backbone), COVARIATES, Covariates(backbone, vocabulary))


def _default_name(given: Given) -> str:
    if isinstance(given, str):
        return given
    if isinstance(given, Backbone):
        return "embedding"
    return "objects" if isinstance(given, Network) else "concepts"


def _named(requests: Any) -> Iterator[tuple[str, Definition]]:
    is_one = isinstance(requests, Single | Mapping)
    for request in [requests] if is_one else requests:
        named = request if isinstance(request, Mapping) else {_default_name(request): request}
        for name, given in named.items():
            is_phrases = not isinstance(given, Single)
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

    def sources(self) -> list[Source]:
        by_block = (self._sources_of(definition) for _, definition in self.definitions)
        return list(dict.fromkeys(source for sources in by_block for source in sources))

    def identities(self) -> dict[str, str]:
        """For each block, what decides its values and cannot be told from the names of its columns."""
        identities = {}
        for name, definition in self.definitions:
            signatures = " and ".join(source.signature for source in self._sources_of(definition))
            identities[name] = f"{definition} of {signatures}" if definition in LAYERS else signatures
        return identities

    def blocks(self, precision: str = "auto") -> dict[str, Block]:
        """`precision` is for phrases of the user's own, which are embedded here."""
        return {name: self._block(definition, precision) for name, definition in self.definitions}

    def _sources_of(self, definition: Definition) -> tuple[Source, ...]:
        """This loads no network, and refuses an unknown name."""
        from_backbone = ["embedding", "prior", *LAYERS, *self.vocabulary.names]
        if isinstance(definition, Block):
            return definition.sources
        if isinstance(definition, Source):
            return (definition,)
        if isinstance(definition, tuple) or definition in from_backbone:
            return (self.backbone,)
        if definition == "objects":
            return (OBJECTS,)

        from . import covariates, low_level  # only now, as they import OpenCV

        described = ["low_level", *low_level.DESCRIPTORS]
        if definition in described:
            return (low_level.LowLevel(),)
        if definition == "covariates":
            return (covariates.PixelCovariates(), self.backbone)
        known = ["objects", *from_backbone, *described, "covariates"]
        raise ValueError(
            f"Unknown block {definition!r}. Choose from: {', '.join(known)}. "
            f"For phrases of your own, pass {{'mine': [{definition!r}, ...]}}."
        )

    def _block(self, definition: Definition, precision: str) -> Block:
        if isinstance(definition, Block):
            return definition
        sources = self._sources_of(definition)
        source = sources[0]
        if isinstance(source, Network):
            return Block(sources, source.labels())
        if definition in LAYERS:
            return self._layer(str(definition))
        if isinstance(source, Backbone):
            width = source.width
            columns, view = self._reading(definition, precision) or (range(width), np.asarray)
            return Block(sources, columns, lambda rows: view(rows[:, :width]))

        if definition == "covariates":
            return covariates_block(self.backbone, self.vocabulary)

        from . import low_level

        positions = low_level.columns(str(definition))
        numbers = np.array(list(positions.values()))
        return Block(sources, list(positions), lambda rows: rows[:, numbers])

    def _layer(self, name: str) -> Block:
        if not self.backbone.layers:
            raise ValueError(f"{name} is read from SigLIP models only, not from {self.backbone.name}.")
        width = self.backbone.width
        start = width * (1 + LAYERS.index(name))
        length = width**0.5  # so that the values have a mean square of 1
        return Block((self.backbone,), range(width), lambda rows: length * rows[:, start : start + width])

    def _reading(self, definition: Definition, precision: str) -> tuple[Sequence[object], Callable] | None:
        """The columns of a block that is read from the embedding, and how. None for the embedding itself."""
        if isinstance(definition, tuple):
            return definition, Presence(definition, self.backbone, self.vocabulary, precision)
        if definition == "prior":
            return PRIOR, Prior(self.backbone, self.vocabulary)
        if definition not in self.vocabulary.names:
            return None
        phrases = self.vocabulary.phrases(str(definition))
        if definition == "places":
            names = [re.sub("^(an?|the) ", "", phrase) for phrase in phrases]
            return names, Probabilities(phrases, self.backbone, self.vocabulary)
        return phrases, Presence(phrases, self.backbone, self.vocabulary)
