"""The search behind `match_stimuli`.

A cell is one list of one condition. The cost is the sum over terms t of ``s[:, t] @ costs[:, :, t] @ s[:, t]``,
where ``s[c, t]`` is the sum of term t over the pictures of cell c. While one cell trades with another, or with the
rest of the pool, that is the squared distance of its sum from a point, and a tabu search comes close to it.
"""

import numpy as np
from scipy.spatial.distance import cdist

from ...models.svm import compiled

SEATS = 32  # of a cell, and
OFFERS = 224  # of the other pictures, take part in one trade, so that its time does not depend on the pool
RESTS = 8  # the most steps for which a picture that was just given away cannot come back


@compiled
def _closest(
    points: np.ndarray,
    apart: np.ndarray,
    groups: np.ndarray,
    size: int,
    offset: np.ndarray,
    rests: np.ndarray,
) -> np.ndarray:
    """`size` of `points`, of different groups, whose sum makes up for the `offset` that the first `size` have.

    Each step makes the best swap that is allowed, even one for the worse. `apart` holds the squared distances.
    """
    held = np.arange(size)
    best = held.copy()
    lowest = (offset**2).sum()
    free_from = np.zeros(len(points), np.int64)
    holder = np.full(groups.max() + 1, -1)
    holder[groups[held]] = held
    pull = np.empty(len(points))
    for step, rest in enumerate(rests):
        for point in range(len(points)):
            along = 0.0
            for term in range(len(offset)):
                along += points[point, term] * offset[term]
            pull[point] = 2 * along
        least, best_seat, new = np.inf, -1, -1
        for point in range(len(points)):
            if free_from[point] > step:
                continue
            rival = holder[groups[point]]  # the one seat that it can take, if its group has one
            for seat in range(size) if rival < 0 else range(rival, rival + 1):
                old = held[seat]
                rise = apart[point, old] + pull[point] - pull[old]
                if rise < least and old != point and free_from[old] <= step:
                    least, best_seat, new = rise, seat, point
        if new < 0:
            continue
        old = held[best_seat]
        held[best_seat] = new
        holder[groups[old]] = -1
        holder[groups[new]] = best_seat
        free_from[old] = step + 1 + rest
        free_from[new] = step + 1 + rest // 2
        offset = offset + points[new] - points[old]
        if (offset**2).sum() < lowest:
            lowest = (offset**2).sum()
            best = held.copy()
    return best


def sweep(
    seats: np.ndarray,
    terms: np.ndarray,
    costs: np.ndarray,
    eligible: np.ndarray,
    groups: np.ndarray,
    steps: int,
    rng: np.random.Generator,
) -> None:
    """Let each cell of `seats`, (cells, size), trade with the pool and with one other cell, in place.

    `terms` is (pool, terms), `costs` is (cells, cells, terms), and `eligible` is (cells, pool).
    """
    pool = len(seats)  # as a further cell, which costs nothing and takes any picture
    costs = np.pad(costs, ((0, 1), (0, 1), (0, 0)))
    for cell in rng.permutation(pool):
        partners = [other for other in range(pool) if other != cell and eligible[cell, seats[other]].any()]
        for other in [pool, *rng.permutation(partners)[:1]]:
            if other == pool:
                own = rng.permutation(seats[cell])[:SEATS]
                is_free = np.ones(groups.max() + 1, bool)
                is_free[groups[seats]] = False
                is_free[groups[own]] = True
                is_offered = eligible[cell] & is_free[groups]
                is_offered[own] = False
                offered = np.flatnonzero(is_offered)
            else:
                own = rng.permutation(seats[cell][eligible[other, seats[cell]]])[:SEATS]
                offered = seats[other][eligible[cell, seats[other]]]
            if not len(own) or not len(offered):
                continue
            traded = np.concatenate([own, rng.choice(offered, min(len(offered), OFFERS), replace=False)])

            slope = ((costs[cell] - costs[other])[:pool] * terms[seats].sum(axis=1)).sum(axis=0)
            curvature = costs[cell, cell] + costs[other, other] - 2 * costs[cell, other]
            counts = curvature > 1e-12
            stretch = np.sqrt(curvature[counts])
            points = np.ascontiguousarray(terms[traded][:, counts] * stretch)
            _, its_groups = np.unique(groups[traded], return_inverse=True)
            rests = rng.integers(1, RESTS + 1, steps)
            apart = cdist(points, points, "sqeuclidean")
            kept = traded[_closest(points, apart, its_groups, len(own), slope[counts] / stretch, rests)]

            given = np.setdiff1d(own, kept)
            taken = np.setdiff1d(kept, own)
            seats[cell, np.isin(seats[cell], given)] = taken
            if other != pool:
                seats[other, np.isin(seats[other], taken)] = given
