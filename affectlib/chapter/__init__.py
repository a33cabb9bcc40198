"""What the book's chapters share: their data, their figures' alt text, and the numbers that their prose quotes."""

from . import study
from .data import features, load, presentable
from .display import show, start
from .records import claim, record, recording
from .verdicts import overall, verdict

__all__ = [
    "claim",
    "features",
    "load",
    "overall",
    "presentable",
    "record",
    "recording",
    "show",
    "start",
    "study",
    "verdict",
]
