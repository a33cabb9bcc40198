"""From pictures straight to scores: the fitted `Scorer`, its file format, and the model that ships."""

from .scorer import Scorer, score

__all__ = ["Scorer", "score"]
