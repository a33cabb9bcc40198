"""Dempster's rule on 40 mass functions for each of 10,000 pictures, against two packages."""

import functools

import evidencelib
import numpy as np
import pyds

from affectlib import evidence

from .timing import report, timed

FRAME = "abcd"
SUBSETS = [[name for bit, name in enumerate(FRAME) if mask >> bit & 1] for mask in range(16)]


def main() -> None:
    rng = np.random.default_rng(0)
    sources = [
        evidence.classifier_masses(rng.normal(0, 0.7, (10_000, 4)), rng.uniform(0.4, 0.9, (2, 4)))
        for _ in range(10)
    ]
    masses, frame = np.concatenate(sources), evidencelib.Frame.dst(list(FRAME))
    focal = [
        [{"".join(SUBSETS[s]): m[s] for s in np.flatnonzero(m)} for m in row]
        for row in masses.swapaxes(0, 1).tolist()
    ]
    ours, fused = timed(evidence.combine, masses, repeats=3)

    # The packages' objects are built before the clock starts.
    theirs = [[pyds.MassFunction(m) for m in row] for row in focal]
    seconds, results = timed(lambda: [first.combine_conjunctive(rest) for first, *rest in theirs])
    gap = np.abs(fused - [[result[subset] for subset in SUBSETS] for result in results]).max()
    report(
        "Combining 40 x 10,000 masses", "py_dempster_shafer", seconds, ours, f"results differ by {gap:.0e}"
    )

    theirs = [[frame.mass({"|".join(key): v for key, v in m.items()}) for m in row] for row in focal]
    seconds, _ = timed(lambda: [functools.reduce(lambda a, b: a.dempster(b), row) for row in theirs])
    report("Combining 40 x 10,000 masses", "evidencelib", seconds, ours)


if __name__ == "__main__":
    main()
