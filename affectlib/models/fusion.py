"""The evidence paper's fusion of classifiers (its section 3.2)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize
from scipy.special import expit, log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from .. import evidence
from .folds import inner_folds
from .hybrid import HybridSVC
from .inputs import block_columns, labelled_data, new_data

SCORE_RULES = ("max", "min", "mean", "majority")
RULES = ("discounted", "dempster", "cautious", "yager", *SCORE_RULES)
DECISIONS = ("pignistic", "belief", "plausibility")


def classifier_masses(margins: ArrayLike, precisions: ArrayLike, saturation: float = 1) -> np.ndarray:
    """Equations 3 to 5: a mass function from each one-against-all classifier, (classes, pictures, 2**classes).

    `margins` is (pictures, classes), NaN for no output. `precisions` is (2, classes): of yes, then of no.
    Memberships rise in a line from 0 at a margin of 0 to 1 at `saturation`.
    """
    membership = np.nan_to_num(np.asarray(margins, float) / saturation).clip(-1, 1)
    masses = evidence.vacuous(membership.shape[1], membership.T.shape)
    for number, (m, x, (yes, no)) in enumerate(
        zip(masses, membership.T, np.transpose(precisions), strict=True)
    ):
        m[:, 1 << number] = x.clip(0) * yes
        m[:, -1 - (1 << number)] = (-x).clip(0) * no
        m[:, -1] = 1 - m[:, :-1].sum(1)
    return masses


def combine_scores(scores: np.ndarray, rule: str) -> np.ndarray:
    """Equations 6 to 9: (sources, pictures, classes) -> (pictures, classes), passing over NaN."""
    known = np.ma.masked_invalid(scores)
    if rule == "majority":  # the mean score, too small to outweigh a vote, breaks ties
        return ((known == known.max(2, keepdims=True)).sum(0) + 1e-3 * known.mean(0)).filled(0)
    return getattr(known, rule)(axis=0).filled(0)


def _learn_discounts(plausibilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The rates that make the held-out labels most likely. `plausibilities` is (sources, pictures, classes).

    Under Dempster's rule the classes' plausibilities multiply, which gives the loss a closed gradient. A source
    has to add 2 to the log likelihood to earn full trust, so that chance alone lets none in.
    """
    doubt, truth = 1 - plausibilities, np.eye(plausibilities.shape[2])[labels]

    def loss(trust: np.ndarray) -> tuple[float, np.ndarray]:
        discounted = np.maximum(1 - trust[:, None, None] * doubt, 1e-12)
        logs = log_softmax(np.log(discounted).sum(0), axis=1)
        slope = ((truth - np.exp(logs)) * doubt / discounted).sum((1, 2))
        return -np.vdot(truth, logs) + 2 * trust.sum(), slope + 2

    best = optimize.minimize(loss, np.full(len(doubt), 0.5), jac=True, bounds=[(0, 1)] * len(doubt))
    return 1 - best.x if best.x.any() else np.full(len(doubt), 0.99)


@dataclass(frozen=True)
class Verdict:
    """The fused evidence, a row per picture.

    `belief`, `plausibility` and `pignistic` have a column per class, and `shares` one per source: its part of
    all the mass that the sources commit to less than the whole frame.
    """

    belief: pd.DataFrame
    plausibility: pd.DataFrame
    pignistic: pd.DataFrame
    conflict: pd.Series
    shares: pd.DataFrame


class EvidenceFusion(ClassifierMixin, BaseEstimator):
    """An SVM per source and class, each weighted by its held-out precision, fused by evidence theory.

    X is (pictures, features), and each block of ``block__name`` columns is a source. A source with NaN in a
    picture's row counts as ignorance there. `rule`, `decision` and `saturation` act only when predicting, so
    ``set_params(rule=...)`` compares rules on the same fitted SVMs.

    Parameters
    ----------
    rule : str
        ``"discounted"``: Dempster's rule after discounting each source by a rate learned from held-out outputs.
        ``"dempster"``: the paper's method. Also ``"cautious"``, ``"yager"``, and the rules on the SVMs'
        probabilities: ``"max"``, ``"min"``, ``"mean"``, ``"majority"``.
    decision : "pignistic", "belief" or "plausibility"
    saturation : float
        The SVM output at which a membership reaches 1.
    C, gamma, cv, random_state, n_jobs
        As for `HybridSVC`.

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
    >>> import numpy as np, pandas as pd, affectlib as al
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=["signal__x", "noise__x"])
    >>> model = al.EvidenceFusion().fit(X, np.where(X["signal__x"] > 0, "calm", "tense"))
    >>> model.discounts_.round(1).to_dict()
    {'signal': 0.0, 'noise': 1.0}
    """

    def __init__(
        self,
        rule: str = "discounted",
        decision: str = "pignistic",
        saturation: float = 1,
        C: ArrayLike | None = None,
        gamma: ArrayLike | None = None,
        cv: Any = 5,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.rule = rule
        self.decision = decision
        self.saturation = saturation
        self.C = C
        self.gamma = gamma
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_settings(self) -> None:
        if self.rule not in RULES or self.decision not in DECISIONS or not self.saturation > 0:
            raise ValueError(
                f"rule is one of {RULES}, decision one of {DECISIONS}, and saturation is positive."
            )

    def _sources(self, X: np.ndarray) -> list[tuple[np.ndarray, pd.DataFrame]]:
        """Per source, which rows have it, and those rows."""
        sources = []
        for block, columns in block_columns(self).items():
            present = ~np.isnan(X[:, columns]).any(1)
            sources.append((present, pd.DataFrame(X[np.ix_(present, columns)]).add_prefix(f"{block}__")))
        return sources

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        self._check_settings()
        X, labels = labelled_data(self, X, y, ensure_all_finite="allow-nan")
        classes = len(self.classes_)
        evidence.vacuous(classes, (classes, len(X)))  # too large a frame fails here, before any training
        self.sources_, self.prior_ = list(block_columns(self)), np.bincount(labels) / len(labels)
        self.machines_: list[HybridSVC] = []
        self.held_out_ = np.full((len(self.sources_), len(X), classes), np.nan)
        folds, truth = (
            inner_folds(self.cv, X, groups, self.random_state, labels),
            np.eye(classes)[labels] > 0,
        )
        for number, (present, rows) in enumerate(self._sources(X)):
            if len(set(labels[present])) < classes:
                raise ValueError(
                    f"The source {self.sources_[number]!r} is missing for every picture of a class."
                )
            position = np.cumsum(present) - 1
            own = [[position[part[present[part]]] for part in fold] for fold in folds]
            machine = HybridSVC(self.C, self.gamma, [f for f in own if all(map(len, f))], n_jobs=self.n_jobs)
            self.machines_.append(machine.fit(rows, labels[present]))
            self.held_out_[number, present] = machine.held_out_
        answers = np.stack([self.held_out_ > 0, self.held_out_ <= 0], axis=1)
        self.precisions_ = ((answers & [truth, ~truth]).sum(2) + 1) / (answers.sum(2) + 2)
        plausibilities = evidence.singletons(evidence.plausibility(self._masses(self.held_out_)))
        self.discounts_ = pd.Series(_learn_discounts(plausibilities, labels), self.sources_)
        return self

    def margins(self, X: ArrayLike) -> np.ndarray:
        """The SVMs' outputs, (sources, pictures, classes); NaN where a source is missing."""
        rows = new_data(self, X, ensure_all_finite="allow-nan")
        self._check_settings()
        margins = np.full((len(self.sources_), len(rows), len(self.classes_)), np.nan)
        for out, machine, (present, table) in zip(margins, self.machines_, self._sources(rows), strict=True):
            if present.any():
                out[present] = machine.margins(table)
        return margins

    def _masses(self, margins: np.ndarray) -> np.ndarray:
        pairs = zip(margins, self.precisions_, strict=True)
        return np.array([evidence.combine(classifier_masses(*pair, self.saturation)) for pair in pairs])

    def explain(self, X: ArrayLike) -> Verdict:
        """Each picture's belief, plausibility, pignistic probability and conflict, and each source's share."""
        masses = self._masses(self.margins(X))
        if self.rule in SCORE_RULES:
            raise ValueError(f"The rule {self.rule!r} combines scores, and has no belief or conflict.")
        if self.rule == "discounted":
            # Rates are relative to the best source that a picture has, which then stands in for missing ones.
            trust = (1 - self.discounts_.to_numpy()[:, None] + 1e-6) * (masses[..., -1] < 1)
            masses = evidence.discount(
                masses, 1 - trust / trust.max(0).clip(1e-9) * (1 - self.discounts_.min())
            )
        fused = evidence.combine(masses, "dempster" if self.rule == "discounted" else self.rule)
        index, committed = X.index if isinstance(X, pd.DataFrame) else None, (1 - masses[..., -1].T).clip(0)
        return Verdict(
            pd.DataFrame(evidence.singletons(evidence.belief(fused)), index, self.classes_),
            pd.DataFrame(evidence.singletons(evidence.plausibility(fused)), index, self.classes_),
            pd.DataFrame(evidence.pignistic(fused), index, self.classes_),
            pd.Series(evidence.conflict(masses), index, name="conflict"),
            pd.DataFrame(committed / committed.sum(1, keepdims=True).clip(1e-12), index, self.sources_),
        )

    def source_scores(self, X: ArrayLike) -> np.ndarray:
        """Each SVM's probability for its class, (sources, pictures, classes); NaN where a source is missing."""
        pairs = zip(self.machines_, self.margins(X), strict=True)
        return expit([machine.log_odds(margins) for machine, margins in pairs])

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The decision measure, normalized: (pictures, classes)."""
        if self.rule in SCORE_RULES:
            scores = combine_scores(self.source_scores(X), self.rule)
        else:
            verdict = self.explain(X)
            scores = getattr(verdict, self.decision).to_numpy(copy=True)
        scores += 1e-12 * self.prior_  # without evidence, the commonest class wins
        return scores / scores.sum(1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]
