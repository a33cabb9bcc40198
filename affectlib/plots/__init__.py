"""Figures. Each function draws what was computed elsewhere, on an `ax` where it needs only one."""

from .photographs import contact_sheet, itten_wheel, lines, overlay, photos
from .profiles import contributions, heat_map, top_concepts
from .results import circumplex, compare, distributions
from .style import ACCENT, COLORS, MUTED, WARM, use_style

__all__ = [
    "ACCENT",
    "COLORS",
    "MUTED",
    "WARM",
    "circumplex",
    "compare",
    "contact_sheet",
    "contributions",
    "distributions",
    "heat_map",
    "itten_wheel",
    "lines",
    "overlay",
    "photos",
    "top_concepts",
    "use_style",
]
