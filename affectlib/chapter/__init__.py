"""What the book's chapters share: their data, their figures' alt text, and the numbers that their prose quotes."""

from . import experiment, norming, study
from .data import features, load, presentable
from .display import show, start
from .methods import methods
from .records import claim, record, recording
from .results import Results
from .verdicts import overall, verdict

__all__ = [
    "Results",
    "claim",
    "experiment",
    "features",
    "load",
    "methods",
    "norming",
    "overall",
    "presentable",
    "record",
    "recording",
    "show",
    "start",
    "study",
    "verdict",
]
