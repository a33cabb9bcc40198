"""The evidence paper's fusion of classifiers (its section 3.2)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize
from scipy.special import expit, log_softmax, logit
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from .. import evidence
from .hybrid import HybridSVC
from .inputs import Classifier, block_columns, folds_among, new_data

SCORE_RULES = ("max", "min", "mean", "majority")
RULES = ("discounted", "dempster", "cautious", "yager", *SCORE_RULES)
DECISIONS = ("pignistic", "belief", "plausibility")
PRIORS = ("equal", "sizes")
EARNED = 2  # what a source has to add to the log likelihood for full trust, which keeps most useless ones out


def combine_scores(scores: np.ndarray, rule: str) -> np.ndarray:
    """Equations 6 to 9: (sources, pictures, classes) -> (pictures, classes), passing over NaN."""
    known = np.ma.masked_invalid(scores)
    if rule == "majority":
        votes = (known == known.max(2, keepdims=True)).sum(0)
        combined = votes + 1e-3 * known.mean(0)  # the mean score, too small to outweigh a vote, breaks ties
    else:
        combined = getattr(known, rule)(axis=0)
    return combined.filled(0)


def _learn_discounts(plausibilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The rates that make the held-out labels most likely. `plausibilities` is (sources, pictures, classes).

    Under Dempster's rule the classes' plausibilities multiply, which gives the loss a closed gradient.
    """
    sources, _, classes = plausibilities.shape
    doubt = 1 - plausibilities
    truth = np.eye(classes)[labels]

    def loss(trust: np.ndarray) -> tuple[float, np.ndarray]:
        discounted = np.maximum(1 - trust[:, None, None] * doubt, 1e-12)
        logs = log_softmax(np.log(discounted).sum(0), axis=1)
        value = -np.vdot(truth, logs) + EARNED * trust.sum()
        gradient = ((truth - np.exp(logs)) * doubt / discounted).sum((1, 2)) + EARNED
        return value, gradient

    trust = optimize.minimize(loss, np.full(sources, 0.5), jac=True, bounds=[(0, 1)] * sources).x
    return 1 - trust if trust.any() else np.full(sources, 0.99)


def _precisions(held_out: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How often each classifier's yes and its no were right, smoothed: (sources, 2, classes)."""
    is_member = np.eye(held_out.shape[2], dtype=bool)[labels]
    answers = np.stack([held_out > 0, held_out <= 0], axis=1)  # NaN is neither
    right = answers & [is_member, ~is_member]
    return (right.sum(2) + 1) / (answers.sum(2) + 2)


@dataclass(frozen=True)
class Verdict:
    """The fused evidence, a row per picture.

    Attributes
    ----------
    belief : DataFrame (pictures, classes)
    plausibility : DataFrame (pictures, classes)
    pignistic : DataFrame (pictures, classes)
    conflict : Series
    shares : DataFrame (pictures, sources)
        Each source's part of all the mass that the sources commit to less than the whole frame.
    """

    belief: pd.DataFrame
    plausibility: pd.DataFrame
    pignistic: pd.DataFrame
    conflict: pd.Series
    shares: pd.DataFrame


@dataclass(repr=False, eq=False)
class EvidenceFusion(Classifier, BaseEstimator):
    """An SVM per source and class, each weighted by its held-out precision, fused by evidence theory.

    The SVMs do not depend on `rule`, `decision`, `saturation` or `priors`, so ``set_params(rule=...)`` compares rules
    on one fitted model.

    Parameters
    ----------
    rule : str
        ``"discounted"``: Dempster's rule after discounting each source by a rate learned from held-out outputs.
        ``"dempster"``: the paper's method. Also ``"cautious"``, ``"yager"``, and the rules on the SVMs'
        probabilities: ``"max"``, ``"min"``, ``"mean"``, ``"majority"``.
    decision : "pignistic", "belief" or "plausibility"
        The measure by which the evidence rules choose a class.
    saturation : float
        The SVM output at which a membership reaches 1.
    C, gamma, cv, random_state, n_jobs
        As for `HybridSVC`, whose default scaling each source gets.
    priors : "equal" or "sizes"
        For the rules on probabilities. With "equal", every class is taken to be as common as any other, as the
        SVMs behind the evidence rules take it; this suits balanced accuracy. "sizes" follows the training
        classes' sizes, which suits plain accuracy.

    Attributes
    ----------
    sources_ : list of str
    precisions_ : array (sources, 2, classes)
        Of each classifier's yes and no: (right + 1) / (answers + 2), so never 0 or 1.
    discounts_ : Series
        By source: 0 is full trust, 1 is ignored.
    held_out_ : array (sources, pictures, classes)
        Cross-validated SVM outputs for the training rows.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> X = al.extract(data, ["places", "lbp"])
    >>> model = al.EvidenceFusion().fit(X[::5], data.quadrants[::5], data.groups[::5])  # every fifth, for speed
    >>> model.predict(X.loc[["Beach 1.jpg", "Fire 9.jpg"]]).tolist()
    ['pleasant, calm', 'unpleasant, aroused']
    >>> model.discounts_.idxmin()  # the most trusted source
    'places'
    """

    rule: str = "discounted"
    decision: str = "pignistic"
    saturation: float = 1
    C: ArrayLike | None = None
    gamma: ArrayLike | None = None
    cv: Any = 5
    random_state: int | None = 0
    n_jobs: int | None = -1
    priors: str = "equal"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_settings(self) -> None:
        for name, choices in (("rule", RULES), ("decision", DECISIONS), ("priors", PRIORS)):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} is one of {choices}, not {getattr(self, name)!r}.")
        if not self.saturation > 0:
            raise ValueError(f"saturation is positive, not {self.saturation!r}.")

    def _sources(self, X: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Per source, which rows have it, and its columns of those rows."""
        for columns in block_columns(self).values():
            present = ~np.isnan(X[:, columns]).any(1)
            yield present, X[np.ix_(present, columns)]

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit every source's SVMs.

        Parameters
        ----------
        X : DataFrame (pictures, features)
            Each block of ``block__name`` columns is a source. One with NaN in a picture's row counts as ignorance
            there.
        y : array or Series (pictures,)
            The labels.
        groups : array or Series, optional
            Keeps related pictures in one fold.

        Returns
        -------
        self
        """
        self._check_settings()
        rows, labels, folds = self._training(X, y, groups, ensure_all_finite="allow-nan")
        classes = len(self.classes_)
        evidence.vacuous(classes, (classes, len(rows)))  # too large a frame fails here, before any training
        self.sources_ = list(block_columns(self))
        self.prior_ = np.bincount(labels) / len(labels)

        self.machines_: list[HybridSVC] = []
        self.held_out_ = np.full((len(self.sources_), len(rows), classes), np.nan)
        for number, (present, block) in enumerate(self._sources(rows)):
            if len(set(labels[present])) < classes:
                source = self.sources_[number]
                raise ValueError(f"The source {source!r} is missing for every picture of a class.")
            machine = HybridSVC(self.C, self.gamma, folds_among(folds, present), n_jobs=self.n_jobs)
            machine.fit(block, labels[present])
            self.machines_.append(machine)
            self.held_out_[number, present] = machine.held_out_

        self.precisions_ = _precisions(self.held_out_, labels)
        plausibilities = evidence.singletons(evidence.plausibility(self._masses(self.held_out_)))
        self.discounts_ = pd.Series(_learn_discounts(plausibilities, labels), self.sources_)
        return self

    def margins(self, X: ArrayLike) -> np.ndarray:
        """The SVMs' outputs.

        Parameters
        ----------
        X : DataFrame (pictures, features)

        Returns
        -------
        array (sources, pictures, classes)
            NaN where a source is missing.
        """
        rows = new_data(self, X, ensure_all_finite="allow-nan")
        self._check_settings()
        margins = np.full((len(self.sources_), len(rows), len(self.classes_)), np.nan)
        for number, (present, block) in enumerate(self._sources(rows)):
            if present.any():
                margins[number, present] = self.machines_[number].margins(block)
        return margins

    def _masses(self, margins: np.ndarray) -> np.ndarray:
        """Each source's classifiers combined by Dempster's rule: (sources, pictures, 2**classes)."""
        masses = []
        for outputs, precisions in zip(margins, self.precisions_, strict=True):
            by_classifier = evidence.classifier_masses(outputs, precisions, self.saturation)
            masses.append(evidence.combine(by_classifier))
        return np.array(masses)

    def _discounted(self, masses: np.ndarray) -> np.ndarray:
        """Rates are relative to the best source that a picture has, which then stands in for missing ones."""
        learned = 1 - self.discounts_.to_numpy()
        speaks = masses[..., -1] < 1
        trust = (learned[:, None] + 1e-6) * speaks
        relative = trust / trust.max(0).clip(1e-9)
        return evidence.discount(masses, 1 - relative * learned.max())

    def explain(self, X: ArrayLike) -> Verdict:
        """The fused evidence behind the predictions. The rules on probabilities have none.

        Parameters
        ----------
        X : DataFrame (pictures, features)

        Returns
        -------
        Verdict
            Each picture's belief, plausibility, pignistic probability and conflict, and each source's share.
        """
        if self.rule in SCORE_RULES:
            raise ValueError(f"The rule {self.rule!r} combines scores, and has no belief or conflict.")
        masses = self._masses(self.margins(X))
        if self.rule == "discounted":
            masses = self._discounted(masses)
        fused = evidence.combine(masses, "dempster" if self.rule == "discounted" else self.rule)
        committed = (1 - masses[..., -1].T).clip(0)
        shares = committed / committed.sum(1, keepdims=True).clip(1e-12)
        index = X.index if isinstance(X, pd.DataFrame) else None
        by_class = partial(pd.DataFrame, index=index, columns=self.classes_)
        return Verdict(
            belief=by_class(evidence.singletons(fused)),  # only its own mass implies a single class
            plausibility=by_class(evidence.singletons(evidence.plausibility(fused))),
            pignistic=by_class(evidence.pignistic(fused)),
            conflict=pd.Series(evidence.conflict(masses), index, name="conflict"),
            shares=pd.DataFrame(shares, index, self.sources_),
        )

    def source_scores(self, X: ArrayLike) -> np.ndarray:
        """Each SVM's probability for its class under `priors`.

        Parameters
        ----------
        X : DataFrame (pictures, features)

        Returns
        -------
        array (sources, pictures, classes)
            NaN where a source is missing.
        """
        scores = []
        for margins, machine in zip(self.margins(X), self.machines_, strict=True):
            log_odds = machine.log_odds(margins)
            if self.priors == "equal":
                log_odds += logit(1 / len(self.classes_)) - logit(machine.prior_)
            scores.append(expit(log_odds))
        return np.array(scores)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The measure named by `decision` or, under a rule on probabilities, their combination.

        Parameters
        ----------
        X : DataFrame (pictures, features)

        Returns
        -------
        array (pictures, classes)
            Normalized, so that rows sum to 1.
        """
        if self.rule in SCORE_RULES:
            scores = combine_scores(self.source_scores(X), self.rule)
        else:
            verdict = self.explain(X)
            scores = getattr(verdict, self.decision).to_numpy(copy=True)
        scores += 1e-12 * self.prior_  # without evidence, the commonest class wins
        return scores / scores.sum(1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each picture's class under `rule`.

        Parameters
        ----------
        X : DataFrame (pictures, features)

        Returns
        -------
        array (pictures,)
        """
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]
