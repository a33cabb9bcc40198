"""The blocks that `extract` knows: each is a named view of one cached source."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..networks.backbone import SIGLIP, Backbone
from ..networks.classifier import Network
from ..pictures.framing import Frame
from .concepts import PRIOR, Presence, Prior, Probabilities
from .source import Source
from .vocabulary import BUILT_IN, Vocabulary

OBJECTS = Network("resnet50.a1_in1k")
LAYERS = ("early_layer", "late_layer")
BEST_BLOCKS = ("embedding", "prior", "affect", *LAYERS)

Definition = str | Network | Backbone | tuple[str, ...]
View = Callable[..., np.ndarray]


@dataclass(frozen=True)
class Block:
    """`view` turns rows of `source`, and of any `further` sources, into the values of `columns`."""

    source: Source
    columns: Sequence[object]
    view: View
    further: tuple[Source, ...] = ()

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.source, *self.further)


def best_blocks(backbone: Backbone) -> list[str]:
    """Those of `BEST_BLOCKS` that `backbone` can give."""
    from_text = ["prior", "affect"] if backbone.reads_text else []
    from_layers = LAYERS if backbone.layers else ()
    return ["embedding", *from_text, *from_layers]


def _of_embedding(backbone: Backbone, columns: Sequence[object], view: View = np.asarray) -> Block:
    width = backbone.width
    return Block(backbone, columns, lambda rows: view(rows[:, :width]))


def _layer(name: str, backbone: Backbone) -> Block:
    if not backbone.layers:
        raise ValueError(f"{name} is read from SigLIP models only, not from {backbone.name}.")
    width = backbone.width
    start = width * (1 + LAYERS.index(name))
    length = width**0.5  # so that the values have a mean square of 1
    return Block(backbone, range(width), lambda rows: length * rows[:, start : start + width])


def _places(backbone: Backbone, vocabulary: Vocabulary) -> Block:
    phrases = vocabulary.phrases("places")
    names = [re.sub("^(an?|the) ", "", phrase) for phrase in phrases]
    return _of_embedding(backbone, names, Probabilities(phrases, backbone, vocabulary))


def _low_level(name: str) -> Block:
    from . import low_level

    columns = low_level.columns(name)
    positions = np.array(list(columns.values()))
    return Block(low_level.LowLevel(), list(columns), lambda rows: rows[:, positions])


def covariates_block(
    backbone: Backbone = SIGLIP, vocabulary: Vocabulary = BUILT_IN, frame: Frame | None = None
) -> Block:
    from .covariates import COVARIATES, Covariates, PixelCovariates

    return Block(PixelCovariates(frame), COVARIATES, Covariates(backbone, vocabulary), (backbone,))


def sources_of(definition: Definition, backbone: Backbone, vocabulary: Vocabulary) -> tuple[Source, ...]:
    """The sources behind a block. This loads no network, and refuses an unknown name."""
    if definition == "covariates":
        from .covariates import PixelCovariates

        return (PixelCovariates(), backbone)
    return (_source_of(definition, backbone, vocabulary),)


def _source_of(definition: Definition, backbone: Backbone, vocabulary: Vocabulary) -> Source:
    if isinstance(definition, Source):
        return definition
    if definition == "objects":
        return OBJECTS
    from_backbone = ["embedding", "prior", *LAYERS, *vocabulary.names]
    if not isinstance(definition, str) or definition in from_backbone:
        return backbone

    from . import low_level

    described = ["low_level", *low_level.DESCRIPTORS]
    if definition in described:
        return low_level.LowLevel()
    known = ["objects", *from_backbone, *described, "covariates"]
    raise ValueError(
        f"Unknown block {definition!r}. Choose from: {', '.join(known)}. "
        f"For phrases of your own, pass {{'mine': [{definition!r}, ...]}}."
    )


def build(definition: Definition, backbone: Backbone, vocabulary: Vocabulary, precision: str) -> Block:
    if definition == "covariates":
        return covariates_block(backbone, vocabulary)
    source = _source_of(definition, backbone, vocabulary)
    if isinstance(source, Network):
        return Block(source, source.labels(), np.asarray)
    if not isinstance(source, Backbone):
        return _low_level(str(definition))
    if isinstance(definition, Source) or definition == "embedding":
        return _of_embedding(source, range(source.width))
    if definition in LAYERS:
        return _layer(str(definition), backbone)
    if definition == "places":
        return _places(backbone, vocabulary)
    if definition == "prior":
        return _of_embedding(backbone, PRIOR, Prior(backbone, vocabulary))
    if isinstance(definition, str):
        phrases = vocabulary.phrases(definition)
        return _of_embedding(backbone, phrases, Presence(phrases, backbone, vocabulary))
    return _of_embedding(backbone, definition, Presence(definition, backbone, vocabulary, precision))
