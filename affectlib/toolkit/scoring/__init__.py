"""From pictures straight to scores: the fitted `Scorer`, its file format, and the model that ships."""
