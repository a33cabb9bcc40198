"""Dempster-Shafer evidence theory, vectorized over pictures.

A mass function over n hypotheses is an array whose last axis has 2**n entries. An entry's index is its
subset's bit mask: 0 is the empty set, 0b101 is "hypothesis 0 or 2", and the last is the whole frame.
"""

import functools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

MAX_HYPOTHESES = 20
MAX_VALUES = 2**29  # 4 GB of float64
RULES = ("dempster", "conjunctive", "yager", "cautious")

# Each transform for one hypothesis. For more, it is the Kronecker power.
_SUPERSETS = ((1, 1), (0, 1))
_FROM_SUPERSETS = ((1, -1), (0, 1))
_SUBSETS = ((1, 0), (1, 1))


def _check_size(hypotheses: int, functions: int = 1) -> None:
    if hypotheses > MAX_HYPOTHESES or functions * 2**hypotheses > MAX_VALUES:
        raise ValueError(
            f"The frame is too large: {functions:,} mass function(s) over {hypotheses} hypotheses have "
            f"2**{hypotheses} values each. Merge hypotheses, or pass fewer pictures at a time."
        )


def _checked(masses: ArrayLike) -> np.ndarray:
    m = np.asarray(masses)
    size = m.shape[-1] if m.ndim else 0
    if size < 2 or size & (size - 1):
        raise ValueError(f"The last axis needs one entry per subset (2, 4, 8, ...), not {size}.")
    _check_size(size.bit_length() - 1, m.size // size)
    m = m.astype(float, copy=False)
    if m.size and not m.min() >= -1e-12:
        raise ValueError("Masses cannot be negative or NaN.")
    totals = m.reshape(-1, size) @ np.ones(size)
    if (wrong := np.abs(totals - 1) > 1e-6).any():
        raise ValueError(f"Masses must sum to 1, and one function's sum to {totals[wrong][0]:.6g}.")
    return m


@functools.cache
def _matrix(factor: tuple[tuple[int, int], ...], bits: int) -> np.ndarray:
    return functools.reduce(np.kron, [np.array(factor, float)] * bits)


def _transform(values: np.ndarray, factor: tuple[tuple[int, int], ...]) -> np.ndarray:
    """Sum over each subset's supersets or subsets, or undo that, four hypotheses at a time."""
    shape = values.shape
    hypotheses = shape[-1].bit_length() - 1
    for done in range(0, hypotheses, 4):
        matrix = _matrix(factor, min(4, hypotheses - done))
        if done:
            values = matrix @ values.reshape(-1, len(matrix), 2**done)
        else:
            values = values.reshape(-1, len(matrix)) @ matrix.T
    return values.reshape(shape)


def _log_commonality(m: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(_transform(m, _SUPERSETS), 0))


def _from_log_commonality(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Masses normalized over the non-empty subsets, and their total before that."""
    logs[..., 0] = -np.inf
    shift = np.maximum(logs.max(-1, keepdims=True), -1e300)
    m = _transform(np.exp(logs - shift), _FROM_SUPERSETS).clip(0)
    m[..., 0] = 0
    total = m.sum(-1, keepdims=True)
    m[..., -1:] += total == 0  # total conflict leaves ignorance
    normalized = m / np.where(total > 0, total, 1)
    unshifted_total = total * np.exp(np.minimum(shift, 0))
    return normalized, np.minimum(unshifted_total, 1)


def _cautious(masses: np.ndarray) -> np.ndarray:
    if not (masses[..., -1] > 0).all():
        raise ValueError(
            "The cautious rule needs some mass on the whole frame in every source: use discount."
        )
    log_weights = (-_transform(_log_commonality(m), _FROM_SUPERSETS) for m in masses)
    least = functools.reduce(np.minimum, log_weights)
    combined, _ = _from_log_commonality(-_transform(least, _SUPERSETS))
    return combined


def mass_function(frame: Sequence[str], masses: Mapping[str | Iterable[str], float]) -> np.ndarray:
    """Build a mass function.

    Parameters
    ----------
    frame : list of str
        The n hypotheses.
    masses : dict
        From a hypothesis, or a tuple of them, to its mass. What is left over goes to the whole frame.

    Returns
    -------
    array (2**n,)

    Examples
    --------
    >>> import affectlib as al
    >>> al.evidence.mass_function(["joy", "fear"], {"joy": 0.6})
    array([0. , 0.6, 0. , 0.4])
    """
    _check_size(len(frame))
    m = np.zeros(2 ** len(frame))
    bits = {name: 1 << number for number, name in enumerate(frame)}
    for subset, mass in masses.items():
        names = {subset} if isinstance(subset, str) else set(subset)
        if not names <= bits.keys():
            raise ValueError(f"{sorted(names - bits.keys())} is not in the frame {list(frame)}.")
        m[sum(bits[name] for name in names)] += mass
    if (rest := 1 - m.sum()) > 1e-12:
        m[-1] += rest
    return _checked(m)


def subset_names(frame: Sequence[str]) -> list[str]:
    """A label for each entry of a mass function.

    Parameters
    ----------
    frame : list of str
        The n hypotheses.

    Returns
    -------
    list of 2**n str

    Examples
    --------
    >>> import affectlib as al
    >>> al.evidence.subset_names(["joy", "fear"])
    ['nothing', 'joy', 'fear', 'joy or fear']
    """
    _check_size(len(frame))
    members = ([name for bit, name in enumerate(frame) if mask >> bit & 1] for mask in range(2 ** len(frame)))
    return [" or ".join(names) or "nothing" for names in members]


def vacuous(hypotheses: int, shape: tuple[int, ...] = ()) -> np.ndarray:
    """Ignorance: all mass on the whole frame.

    Parameters
    ----------
    hypotheses : int
        Their number, n.
    shape : tuple of int
        The leading axes, for several mass functions.

    Returns
    -------
    array (..., 2**n)

    Examples
    --------
    >>> import affectlib as al
    >>> al.evidence.vacuous(2)
    array([0., 0., 0., 1.])
    """
    _check_size(hypotheses, int(np.prod(shape)))
    m = np.zeros((*shape, 2**hypotheses))
    m[..., -1] = 1
    return m


def classifier_masses(margins: ArrayLike, precisions: ArrayLike, saturation: float = 1) -> np.ndarray:
    """A mass function from each one-against-all classifier, by the evidence paper's Equations 3 to 5.

    Membership times precision goes to the class after a yes, and to all the other classes after a no. The rest goes
    to the whole frame.

    Parameters
    ----------
    margins : array (pictures, classes)
        The classifiers' outputs: above 0 is yes, and NaN is no output.
    precisions : array (2, classes)
        Of each classifier's yes, then of its no.
    saturation : float
        A membership rises in a line from 0 at a margin of 0 to 1 at this margin.

    Returns
    -------
    array (classes, pictures, 2**classes)

    Examples
    --------
    >>> import affectlib as al
    >>> al.evidence.classifier_masses([[0.5, -2]], precisions=[[0.8, 0.7], [0.9, 0.6]])[:, 0]
    array([[0. , 0.4, 0. , 0.6],
           [0. , 0.6, 0. , 0.4]])
    """
    outputs = np.asarray(margins, float)
    rates = np.asarray(precisions, float)
    if outputs.ndim != 2 or outputs.shape[1] < 2 or rates.shape != (2, outputs.shape[1]):
        raise ValueError(
            "margins is (pictures, classes) and precisions is (2, classes), for two classes or more. "
            f"They are {outputs.shape} and {rates.shape}."
        )
    if not (((rates >= 0) & (rates <= 1)).all() and saturation > 0):
        raise ValueError("A precision is between 0 and 1, and saturation is positive.")
    pictures, classes = outputs.shape
    memberships = np.nan_to_num(outputs / saturation).clip(-1, 1)
    yes = memberships.clip(0) * rates[0]
    no = (-memberships).clip(0) * rates[1]
    masses = vacuous(classes, (classes, pictures))
    frame = 2**classes - 1
    for number, m in enumerate(masses):
        own = 1 << number
        m[:, own] = yes[:, number]
        m[:, frame - own] = no[:, number]
        m[:, frame] = 1 - yes[:, number] - no[:, number]
    return masses


def combine(masses: ArrayLike, rule: str = "dempster") -> np.ndarray:
    """Combine several sources' evidence.

    Under total conflict, where Dempster's rule is undefined, the result is ignorance (`vacuous`) and `conflict` is 1.
    Products are taken as sums of logarithms, so many sources do not underflow.

    Parameters
    ----------
    masses : array (sources, ..., 2**n)
    rule : str
        ``"conjunctive"`` leaves the conflict on the empty set, ``"dempster"`` divides it out, and ``"yager"`` gives
        it to the whole frame. Denoeux's ``"cautious"`` rule, normalized, counts repeated evidence once, and needs
        some mass on the whole frame in every source.

    Returns
    -------
    array (..., 2**n)

    Examples
    --------
    >>> import affectlib as al
    >>> color = al.evidence.mass_function(["joy", "fear"], {"joy": 0.6})
    >>> texture = al.evidence.mass_function(["joy", "fear"], {"fear": 0.5})
    >>> al.evidence.combine([color, texture]).round(3)
    array([0.   , 0.429, 0.286, 0.286])
    """
    if rule not in RULES:
        raise ValueError(f"Unknown rule {rule!r}. Choose from: {', '.join(RULES)}.")
    sources = _checked(masses)
    if sources.ndim < 2 or not len(sources):
        raise ValueError("combine needs one source or more along the first axis.")
    if rule == "cautious":
        return _cautious(sources)
    log_product = functools.reduce(np.add, map(_log_commonality, sources))
    m, agreement = _from_log_commonality(log_product)
    if rule != "dempster":
        m *= agreement
        m[..., 0 if rule == "conjunctive" else -1] += 1 - agreement[..., 0]
    return m


def conflict(masses: ArrayLike) -> np.ndarray:
    """The mass that the sources' combination puts on the empty set.

    Parameters
    ----------
    masses : array (sources, ..., 2**n)

    Returns
    -------
    array (...)
        From 0 to 1.

    Examples
    --------
    >>> import affectlib as al
    >>> float(al.evidence.conflict([[0, 0.6, 0, 0.4], [0, 0, 0.5, 0.5]]).round(3))
    0.3
    """
    return combine(masses, "conjunctive")[..., 0]


def discount(masses: ArrayLike, rate: ArrayLike) -> np.ndarray:
    """Weaken evidence, by moving a share of all mass to the whole frame.

    Parameters
    ----------
    masses : array (..., 2**n)
    rate : float or array
        That share: 0 changes nothing, 1 leaves ignorance. An array follows the leading axes of `masses`, as one rate
        per source does.

    Returns
    -------
    array (..., 2**n)

    Examples
    --------
    >>> import affectlib as al
    >>> al.evidence.discount([0, 0.6, 0, 0.4], 0.5)
    array([0. , 0.3, 0. , 0.7])
    """
    m = _checked(masses)
    rates = np.asarray(rate, float)
    if not ((rates >= 0) & (rates <= 1)).all() or rates.ndim >= m.ndim:
        raise ValueError("A discount rate is between 0 and 1, and there is at most one per mass function.")
    rates = rates.reshape(rates.shape + (1,) * (m.ndim - rates.ndim))
    m = m * (1 - rates)
    m[..., -1:] += rates
    return m


def belief(masses: ArrayLike) -> np.ndarray:
    """For each subset, the mass that implies it.

    Parameters
    ----------
    masses : array (..., 2**n)

    Returns
    -------
    array (..., 2**n)

    Examples
    --------
    >>> import affectlib as al
    >>> al.evidence.belief([0, 0.6, 0, 0.4])
    array([0. , 0.6, 0. , 1. ])
    """
    m = _checked(masses).copy()
    m[..., 0] = 0
    return _transform(m, _SUBSETS)


def plausibility(masses: ArrayLike) -> np.ndarray:
    """For each subset, the mass that does not contradict it.

    Parameters
    ----------
    masses : array (..., 2**n)

    Returns
    -------
    array (..., 2**n)

    Examples
    --------
    >>> import affectlib as al
    >>> al.evidence.plausibility([0, 0.6, 0, 0.4])
    array([0. , 1. , 0.4, 1. ])
    """
    beliefs = belief(masses)
    return (beliefs[..., -1:] - beliefs[..., ::-1]).clip(0)


def singletons(values: ArrayLike) -> np.ndarray:
    """The entries of the single hypotheses.

    Parameters
    ----------
    values : array (..., 2**n)
        Masses, beliefs or plausibilities.

    Returns
    -------
    array (..., n)

    Examples
    --------
    >>> import affectlib as al
    >>> al.evidence.singletons(al.evidence.plausibility([0, 0.6, 0, 0.4]))
    array([1. , 0.4])
    """
    values = np.asarray(values)
    return values[..., 1 << np.arange(values.shape[-1].bit_length() - 1)]


def pignistic(masses: ArrayLike) -> np.ndarray:
    """Probabilities, from sharing each subset's mass equally among its hypotheses.

    Parameters
    ----------
    masses : array (..., 2**n)

    Returns
    -------
    array (..., n)
        Uniform under total conflict.

    Examples
    --------
    >>> import affectlib as al
    >>> al.evidence.pignistic([0, 0.6, 0, 0.4])
    array([0.8, 0.2])
    """
    m = _checked(masses)
    members = np.bitwise_count(np.arange(m.shape[-1])).clip(1)
    shares = singletons(_transform(m / members, _SUPERSETS))
    shares += ~shares.any(-1, keepdims=True)
    return shares / shares.sum(-1, keepdims=True)
