"""Dempster's rule on 40 mass functions for each of 10,000 pictures, against two packages."""

import functools

import evidencelib
import numpy as np
import pyds

from affectlib import evidence

from .timing import report, timed

FRAME = "abcd"
SUBSETS = [[name for bit, name in enumerate(FRAME) if mask >> bit & 1] for mask in range(16)]


def random_masses() -> np.ndarray:
    """What ten sources' four classifiers say about each picture: (40, pictures, 16)."""
    rng = np.random.default_rng(0)
    sources = []
    for _ in range(10):
        margins = rng.normal(0, 0.7, (10_000, 4))
        precisions = rng.uniform(0.4, 0.9, (2, 4))
        sources.append(evidence.classifier_masses(margins, precisions))
    return np.concatenate(sources)


def focal_sets(masses: list[float], separator: str) -> dict[str, float]:
    return {separator.join(subset): mass for subset, mass in zip(SUBSETS, masses, strict=True) if mass}


def main() -> None:
    task = "Combining 40 x 10,000 masses"
    masses = random_masses()
    by_picture = masses.swapaxes(0, 1).tolist()
    ours, fused = timed(evidence.combine, masses, repeats=3)

    # The packages' objects are built before the clock starts.
    functions = [[pyds.MassFunction(focal_sets(m, "")) for m in row] for row in by_picture]
    theirs, results = timed(lambda: [first.combine_conjunctive(rest) for first, *rest in functions])
    expected = [[result[subset] for subset in SUBSETS] for result in results]
    gap = np.abs(fused - expected).max()
    report(task, "py_dempster_shafer", theirs, ours, f"results differ by {gap:.0e}")

    frame = evidencelib.Frame.dst(list(FRAME))
    functions = [[frame.mass(focal_sets(m, "|")) for m in row] for row in by_picture]
    theirs, _ = timed(lambda: [functools.reduce(lambda a, b: a.dempster(b), row) for row in functions])
    report(task, "evidencelib", theirs, ours)


if __name__ == "__main__":
    main()
