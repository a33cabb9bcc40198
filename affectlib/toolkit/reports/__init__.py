"""What the chapters on a reader's own study and on matched stimuli need to leave their results."""

from . import experiment, norming, study
from .methods import methods
from .results import Results

__all__ = ["Results", "experiment", "methods", "norming", "study"]
