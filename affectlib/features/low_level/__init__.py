"""The low-level blocks: the evidence paper's ten sources, and the concept paper's 628 values."""

import numpy as np

from . import color, composition, lines, texture
from .picture import Picture

VERSION = 1  # part of the cache's key: raise it when any descriptor's values change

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
