"""``al.low_level`` holds the low-level blocks: the evidence paper's ten sources, and the concept paper's 628 values.

`SOURCES` names the ten. A descriptor is a function of a `Picture`, in one of the modules `color`, `lines`,
`texture` and `composition`.

Examples
--------
>>> import affectlib as al
>>> X = al.extract(al.sample_photos(), al.low_level.SOURCES)
>>> X.columns[-1]
'dynamism__share of oblique lines'
"""

import zlib
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ...networks.source import Source
from . import color, composition, lines, texture
from .picture import Picture

VERSION = 1  # raise it when any descriptor's values change. Saved models that use one are then refused.

DESCRIPTORS = {
    "hsv_moments": (color.hsv_moments, color.MOMENTS),
    "hsv_histogram": (color.hsv_histogram, color.HISTOGRAM),
    "correlogram": (color.correlogram, color.CORRELOGRAM),
    "color_temperature": (color.color_temperature, color.TEMPERATURE),
    "tamura": (texture.tamura, texture.TAMURA),
    "cooccurrence": (texture.cooccurrence, texture.COOCCURRENCE),
    "lbp": (texture.lbp, texture.LBP),
    "line_orientations": (lines.line_orientations, lines.ORIENTATIONS),
    "harmony": (color.harmony, ["harmony"]),
    "dynamism": (lines.dynamism, ["share of oblique lines"]),
    "overall_color": (color.overall_color, color.OVERALL),
    "composition": (composition.composition, composition.COMPOSITION),
    "saliency": (composition.saliency, composition.SALIENCY),
    "edges": (lines.edge_grid, lines.EDGES),
}
SOURCES = list(DESCRIPTORS)[:10]
GROUPS = {
    "texture": ["cooccurrence"],
    "composition": ["composition"],
    "saliency": ["saliency"],
    "color": ["hsv_moments", "hsv_histogram", "color_temperature", "overall_color", "harmony"],
    "edges": ["edges"],
}

_COLUMNS = [(descriptor, name) for descriptor, (_, names) in DESCRIPTORS.items() for name in names]


def describe(rgb: np.ndarray) -> np.ndarray:
    """Every descriptor of one picture, end to end."""
    picture = Picture(rgb)
    return np.concatenate([compute(picture) for compute, _ in DESCRIPTORS.values()], dtype=np.float32)


def columns(block: str) -> dict[str, int]:
    """The names of a block's columns, and where each stands in what `describe` returns."""
    if block != "low_level":
        return {name: number for number, (owner, name) in enumerate(_COLUMNS) if owner == block}
    return {
        f"{group}: {name}": number
        for group, descriptors in GROUPS.items()
        for descriptor in descriptors
        for name, number in columns(descriptor).items()
    }


@dataclass(frozen=True)
class LowLevel(Source):
    """All descriptors as one source."""

    @property
    def signature(self) -> str:
        return f"low-level {VERSION}"

    def cache_key(self, precision: str) -> str:
        """With the layout of the row, which a new descriptor changes and a saved model does not depend on."""
        layout = zlib.crc32(repr(_COLUMNS).encode())
        return f"{super().cache_key(precision)}, layout {layout:08x}"

    def prepare(self, image: Image.Image) -> np.ndarray:
        return describe(np.asarray(image))
