"""The sum over concepts, joined to the norms of the built-in phrases."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...features.vocabulary import LOOKS, norms
from ...models.concept import ConceptRegressor
from ...tables import named_concepts


class ConceptModel(ConceptRegressor):
    """Predicts baseline + the sum over concepts of (w a + v a^2), where a is the concept's presence.

    An absent concept has a = 0 and contributes nothing. The weights w are shrunk toward a fitted multiple of
    the concepts' `norms`, and v is such a multiple, so a concept that training never saw still pulls the way its
    meaning suggests. X is (pictures, concepts). If Y's rows are distributions, the sums are log odds and the
    prediction is their softmax; otherwise the sums are the prediction.

    `reasons` never names a built-in phrase that judges a person by their looks. `contributions` has every concept.

    Parameters
    ----------
    penalties : list of float, optional
        Candidates, compared by cross-validation within the training rows.
    prior : bool or DataFrame
        Whether to use the built-in phrases' model-written norms. Or norms of your own: a row per concept, indexed
        by its name without the block, and any numeric columns.
    cv : int or splitter
    random_state : int
    n_jobs : int, optional
        The most threads for the fit's matrix products. By default, every core.

    Attributes
    ----------
    concepts_ : list of str
    coef_ : array (concepts, targets)
        The weights w.
    square_coef_ : array (concepts, targets)
        The weights v.
    intercept_ : array (targets,)
        The baseline: the sum for a picture with no concept.

    Examples
    --------
    >>> import pandas as pd, affectlib as al
    >>> X = pd.DataFrame({"tags__cake": [1, 0, 1, 0] * 9, "tags__wasp": [0, 0, 1, 1] * 9})
    >>> model = al.ConceptModel().fit(X, 4 + 2 * X["tags__cake"] - X["tags__wasp"])
    >>> model.contributions(X).iloc[0].round(1).abs().to_dict()
    {'cake': 2.0, 'wasp': 0.0, '(baseline)': 4.0}
    """

    _unspoken = LOOKS

    def __init__(
        self,
        penalties: Sequence[float] | None = None,
        prior: bool | pd.DataFrame = True,
        cv: Any = 5,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(penalties, prior, cv, random_state, n_jobs)

    def _norms(self) -> pd.DataFrame | None:
        if not isinstance(self.prior, bool | np.bool_):
            return self.prior
        if not self.prior:
            return None
        return norms() if self.distribution_ else norms()[["valence", "arousal"]]


def imitate(model: Any, X: pd.DataFrame, groups: pd.Series | None = None) -> ConceptModel | None:
    """A `ConceptModel` that is fitted to the predictions of `model` for `X`; None if `X` has no named concepts."""
    concepts = named_concepts(X)
    if concepts.empty:
        return None
    predicted = pd.DataFrame(model.predict(X), X.index, model.targets_)
    return ConceptModel().fit(concepts, predicted, groups)
