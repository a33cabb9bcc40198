"""The book's look."""

import seaborn as sns

from ..tables import name_of

ACCENT = "#0072B2"
WARM = "#D55E00"
MUTED = "#8A8A8A"

# The Okabe-Ito palette for the eight emotions. Joy, surprise and neutral only occur in Emotion6, beside
# the four unpleasant ones.
COLORS = {
    "amusement": "#E69F00",
    "awe": "#56B4E9",
    "contentment": "#009E73",
    "excitement": "#E3D51F",
    "anger": "#D55E00",
    "disgust": "#CC79A7",
    "fear": "#222222",
    "sadness": "#0072B2",
    "joy": "#DDCC77",
    "surprise": "#44AA99",
    "neutral": "#BBBBBB",
}


def plain(label: object) -> str:
    """A user's text as a label, in which dollar signs do not start a formula."""
    return str(label).replace("$", r"\$")


def concept_label(column: object) -> str:
    return plain(name_of(column))


def use_style() -> None:
    """Make matplotlib draw as the book does.

    Examples
    --------
    >>> import affectlib as al, matplotlib.pyplot as plt
    >>> al.plots.use_style()
    >>> plt.rcParams["axes.spines.top"]
    False
    """
    sns.set_theme(
        style="ticks",
        palette=[ACCENT, WARM, "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#222222", MUTED],
        font_scale=0.9,
        rc={
            "figure.figsize": (7, 3.6),
            "figure.constrained_layout.use": True,
            "figure.titlesize": 11,
            "figure.titleweight": "bold",
            "axes.titlesize": 10.5,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
        },
    )
