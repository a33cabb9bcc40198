"""The eight emotions of the research sets, the pleasant ones first."""

EMOTIONS = ("amusement", "awe", "contentment", "excitement", "anger", "disgust", "fear", "sadness")
