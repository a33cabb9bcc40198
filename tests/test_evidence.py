import functools
import itertools

import numpy as np
import pyds
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectlib import evidence as ev


@st.composite
def sources(draw, doubt=0.0):
    """Three mass functions over 1 to 5 hypotheses, with about half their subsets empty-handed."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    size = 2 ** draw(st.integers(1, 5))
    masses = rng.random((3, size)) * (rng.random((3, size)) < 0.5)
    masses[:, 0] = 0
    masses[:, -1] += doubt + ~masses.any(1)
    return masses / masses.sum(1, keepdims=True)


def members(mask):
    return [bit for bit in range(5) if mask >> bit & 1]


def to_pyds(m):
    return pyds.MassFunction([(members(mask), mass) for mask, mass in enumerate(m) if mass])


def brute_force(a, b):
    out = np.zeros_like(a)
    for i, j in itertools.product(range(len(a)), repeat=2):
        out[i & j] += a[i] * b[j]
    return out


@given(sources())
def test_rules_match_the_sum_over_subsets(masses):
    joint = functools.reduce(brute_force, masses)
    np.testing.assert_allclose(ev.combine(masses, "conjunctive"), joint, atol=1e-12)
    np.testing.assert_allclose(
        ev.combine(masses, "yager"), np.r_[0, joint[1:-1], joint[-1] + joint[0]], atol=1e-12
    )
    if joint[1:].any():
        np.testing.assert_allclose(ev.combine(masses), np.r_[0, joint[1:] / joint[1:].sum()], atol=1e-10)


@given(sources(doubt=0.2))
def test_matches_py_dempster_shafer(masses):
    a, b, c = map(to_pyds, masses)
    subsets = [members(mask) for mask in range(masses.shape[1])]
    fused = ev.combine(masses)
    theirs = a & b & c
    np.testing.assert_allclose(fused, [theirs[s] for s in subsets], atol=1e-10)
    np.testing.assert_allclose(ev.belief(fused), [theirs.bel(s) for s in subsets], atol=1e-10)
    np.testing.assert_allclose(ev.plausibility(fused), [theirs.pl(s) for s in subsets], atol=1e-10)
    np.testing.assert_allclose(
        ev.pignistic(fused), [theirs.pignistic()[{h}] for h in subsets[-1]], atol=1e-10
    )
    weights = [m.weight_function() for m in (a, b, c)]  # its own cautious rule fails on weights above 1
    simple = np.zeros((len(subsets) - 1, len(subsets)))
    for mask, row in enumerate(simple):
        row[-1] = min(w[frozenset(subsets[mask])] for w in weights)
        row[mask] = 1 - row[-1]
    expected = functools.reduce(brute_force, simple)[1:]
    np.testing.assert_allclose(ev.combine(masses, "cautious")[1:], expected / expected.sum(), atol=1e-8)


@given(sources(doubt=0.2), st.sampled_from(ev.RULES))
def test_commutative_and_associative(masses, rule):
    whole = ev.combine(masses, rule)
    np.testing.assert_allclose(ev.combine(masses[[2, 0, 1]], rule), whole, atol=1e-10)
    if rule != "yager":
        np.testing.assert_allclose(
            ev.combine([ev.combine(masses[:2], rule), masses[2]], rule), whole, atol=1e-6
        )


@given(sources(doubt=0.2))
def test_ignorance_changes_nothing_and_caution_counts_once(masses):
    m = masses[0]
    for rule in ("dempster", "conjunctive", "yager"):
        np.testing.assert_allclose(ev.combine([m, ev.discount(masses[1], 1)], rule), m, atol=1e-12)
    np.testing.assert_allclose(ev.combine([m, m, m], "cautious"), m, atol=1e-9)


def test_pictures_are_independent():
    masses = np.random.default_rng(0).dirichlet(np.ones(8), (3, 2, 5))
    np.testing.assert_allclose(ev.combine(masses)[1, 3], ev.combine(masses[:, 1, 3]))
    np.testing.assert_allclose(ev.discount(masses, [0, 0.5, 1])[1], ev.discount(masses[1], 0.5))


def test_many_sources_do_not_underflow():
    fused = ev.combine([[0, 0.999, 0, 0.001]] * 500 + [[0, 0, 0.999, 0.001]] * 500 + [[0, 0.5, 0, 0.5]])
    np.testing.assert_allclose(fused, [0, 2 / 3, 1 / 3, 0], atol=1e-8)


@pytest.mark.filterwarnings("error")
def test_total_conflict():
    masses = [[0, 1, 0, 0], [0, 0, 1, 0]]
    assert ev.combine(masses).tolist() == [0, 0, 0, 1] and ev.conflict(masses) == 1
    assert ev.pignistic(ev.combine(masses, "conjunctive")).tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ev.combine([[0, 0.5, 0.5]]), "one entry per subset"),
        (lambda: ev.combine([[0, 1.5, -0.5, 0]]), "negative"),
        (lambda: ev.combine([[0, np.nan, 0, 1]]), "NaN"),
        (lambda: ev.combine([[0, 0.2, 0, 0.2]]), "sum to 0.4"),
        (lambda: ev.combine([0, 1]), "one source or more"),
        (lambda: ev.combine([[0, 1]], "pcr"), "Unknown rule"),
        (lambda: ev.combine([[0, 1, 0, 0]], "cautious"), "whole frame"),
        (lambda: ev.combine(np.broadcast_to(0.0, (2, 2**40))), "too large"),
        (lambda: ev.vacuous(18, (10**6,)), "too large"),
        (lambda: ev.discount([0, 1], 2), "between 0 and 1"),
        (lambda: ev.mass_function("ab", {"c": 1}), "not in the frame"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ValueError, match=message):
        call()
