"""The search behind `match_stimuli`: a first choice that fills every condition, then swaps that make them alike.

A cell is one list of one condition, and its seats hold row numbers of the pool. The cost is the sum over terms t of
``s[:, t] @ costs[:, :, t] @ s[:, t]``, where ``s[c, t]`` is the sum of term t over the pictures of cell c. While one
cell trades with another, or with the rest of the pool, that is the squared distance of its sum from a point, and a
tabu search comes close to it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

from ...parallel import compiled

# The search ends once it is within these.
AIM = 0.01  # standardized difference between conditions
LIST_AIM = 0.0125  # the same between lists, for each list that there is
SPREAD_AIM = 0.05  # by how much one SD may exceed another
COUNT_AIM = 0.25  # pictures of a category: none

# In the cost, against a sum that is one SD off: a sum of squares that is, and one picture too many of a category.
SPREAD_WEIGHT = 0.012
CATEGORY_WEIGHT = 4


ROUNDS = (10, 25, 50, 100, 200, 400, 800, 1600, 3200, 3200)  # the steps of each trade, round by round
FAIR_TRY = 400  # steps after which a fault of HOPELESS times the aim ends the search
HOPELESS = 25
SWEEPS = 8  # in a round

SEATS = 32  # of a cell, and
OFFERS = 224  # of the other pictures, take part in one trade, so that its time does not depend on the pool
RESTS = 8  # the most steps for which a picture that was just given away cannot come back


def pooled_sd(parts: Sequence[np.ndarray]) -> float:
    return float(np.sqrt(np.mean([part.var(ddof=1) if len(part) > 1 else 0 for part in parts])))


def difference(parts: Sequence[np.ndarray]) -> float:
    """The largest standardized difference (Cohen's d) between the means of any two parts."""
    means = np.array([part.mean() for part in parts])
    variances = np.array([pooled_sd([part]) ** 2 for part in parts])
    gaps = np.abs(means[:, None] - means)
    is_real = gaps > 1e-12 * np.abs(means).max()  # not the rounding of a constant
    with np.errstate(divide="ignore"):
        return float(
            np.max(gaps[is_real] / np.sqrt((variances[:, None] + variances) / 2)[is_real], initial=0)
        )


def sd_ratio(parts: Sequence[np.ndarray]) -> float:
    """The largest standard deviation over the smallest."""
    spreads = [pooled_sd([part]) if np.ptp(part) else 0 for part in parts]
    if not max(spreads):
        return 1.0
    return max(spreads) / min(spreads) if min(spreads) else np.inf


class Gap(NamedTuple):
    """`size` is a multiple of what the search aims at. `fault` says how it exceeds the tolerance, if it does."""

    size: float
    fault: str


@dataclass(frozen=True)
class Comparison:
    """One variable that some conditions are to agree on: its part of the cost, and how far they are from it.

    `values` has one for each picture of the pool. `conditions` gives the number of each by its name.
    """

    name: str
    values: np.ndarray
    is_category: bool
    conditions: dict[Any, int]

    def terms(self, seats: np.ndarray, firmness: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each term's values in the pool, and its cost matrix over the cells. `seats` is (conditions, lists, size)."""
        conditions, lists, _ = seats.shape
        numbers = list(self.conditions.values())
        inside = np.isin(np.arange(conditions), numbers).repeat(lists).astype(float)
        condition_mean = inside * np.kron(np.eye(conditions), np.full((lists, lists), 1 / lists))
        between = lists * (condition_mean - np.outer(inside, inside) / inside.sum())
        within = np.diag(inside) - condition_mean
        if self.is_category:
            # Equal conditions come first, even where their lists must then differ by an odd picture.
            yield self.values, firmness * CATEGORY_WEIGHT * (4 * between + within)
            return
        seated = self.values[seats[numbers]]
        unit = pooled_sd([own.ravel() for own in seated])
        if unit <= 1e-12 * np.abs(seated).max():  # constant within each condition
            unit = np.nanstd(self.values) or 1
        standard = np.nan_to_num(self.values - seated.mean()) / unit
        for_means = between + within * (AIM / LIST_AIM) ** 2
        yield standard, for_means
        yield standard**2, SPREAD_WEIGHT * for_means  # equal squares make equal spreads

    def gaps(self, seats: np.ndarray, tolerance: float) -> Iterator[Gap]:
        seated = self.values[seats[list(self.conditions.values())]]
        wholes = [own.ravel() for own in seated]
        between = f"{self.name} cannot be matched between the conditions {list(self.conditions)}"
        yield self._gap(wholes, AIM, tolerance, between)
        if not self.is_category:
            ratio = sd_ratio(wholes)
            fault = f"{between}: in the closest choice found, one SD is {ratio:.2f} times another"
            yield Gap((ratio - 1) / SPREAD_AIM, fault if ratio > 1 + 4 * tolerance else "")
        lists = seats.shape[1]
        for condition, own in zip(self.conditions, seated, strict=True):
            within = f"{self.name} cannot be matched between the lists of {condition!r}"
            gap = self._gap(list(own), lists * LIST_AIM, lists * tolerance, within)
            is_odd_one = self.is_category and np.ptp(own.sum(axis=1)) == 1
            yield Gap(0, "") if is_odd_one else gap

    def _gap(self, parts: list[np.ndarray], aim: float, tolerance: float, subject: str) -> Gap:
        if self.is_category:
            counts = [int(part.sum()) for part in parts]
            fault = f"{subject}: the closest choice found has {counts} such pictures"
            is_fault = np.ptp(counts) > max(1, tolerance * len(parts[0]) / 4)
            return Gap(np.ptp(counts) / COUNT_AIM, fault if is_fault else "")
        apart = difference(parts)
        means = ", ".join(f"{part.mean():.3g}" for part in parts)
        fault = f"{subject}: in the closest choice found, the means ({means}) are {apart:.2f} SD apart"
        return Gap(apart / aim, fault if apart > tolerance else "")


def first_seating(
    eligible: Mapping[Any, np.ndarray], groups: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Random row numbers, (conditions, count), all of different groups. If there is any such choice, it finds one."""
    shuffled = rng.permutation(groups.max() + 1)[groups]
    offers = np.zeros((len(eligible), groups.max() + 1), bool)
    for offer, rows in zip(offers, eligible.values(), strict=True):
        offer[shuffled[rows]] = True
    offers &= offers.cumsum(axis=1) <= len(eligible) * count  # no condition can need more than these
    seat_offers = csr_array(offers)[np.repeat(np.arange(len(eligible)), count)]
    seated = maximum_bipartite_matching(seat_offers, "column").reshape(len(eligible), count)

    is_short = (seated < 0).any(axis=1)
    if is_short.any():
        for _ in eligible:  # add the conditions that hold what the short ones could use
            wanted = np.flatnonzero(offers[is_short].any(axis=0))
            is_short |= np.isin(seated, wanted).any(axis=1)
        names = " and ".join(repr(name) for name, short in zip(eligible, is_short, strict=True) if short)
        raise ValueError(
            f"The conditions {names} compete for the same pictures or groups: together they can have "
            f"{(seated[is_short] >= 0).sum()}, and need {is_short.sum() * count}. Lower count, or widen them."
        )

    seats = np.empty_like(seated, np.int64)
    for number, rows in enumerate(eligible.values()):
        candidates = rng.permutation(np.flatnonzero(rows))
        one_of_group = dict(zip(shuffled[candidates].tolist(), candidates.tolist(), strict=True))
        seats[number] = [one_of_group[group] for group in rng.permutation(seated[number])]
    return seats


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


def _sweep(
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


def best_seating(
    seats: np.ndarray,
    comparisons: list[Comparison],
    eligible: np.ndarray,
    groups: np.ndarray,
    tolerance: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """The best `seats`, (conditions, lists, size), of ever longer rounds."""
    _, lists, size = seats.shape
    by_cell = eligible.repeat(lists, axis=0)
    results = []
    for steps in ROUNDS:
        # Once categories are held equal, their mix cannot change. So at first they are held loosely.
        firmness = min(1, steps / FAIR_TRY) ** 2
        terms = [term for each in comparisons for term in each.terms(seats, firmness) if term[1].any()]
        if not terms:
            return seats
        values = np.column_stack([values for values, _ in terms])
        costs = np.dstack([matrix for _, matrix in terms])
        seats = seats.copy()
        for _ in range(SWEEPS):
            _sweep(seats.reshape(-1, size), values, costs, by_cell, groups, steps, rng)

        gaps = [gap for comparison in comparisons for gap in comparison.gaps(seats, tolerance)]
        faults = sorted((gap for gap in gaps if gap.fault), reverse=True)
        sizes = sorted((gap.size for gap in gaps), reverse=True)
        results.append((faults, sizes, seats))
        is_done = not faults and sizes[0] <= 1
        is_hopeless = faults and faults[0].size > HOPELESS and steps >= FAIR_TRY
        if is_done or is_hopeless:
            break
    faults, _, seats = min(results, key=lambda result: (bool(result[0]), result[1]))
    if faults:
        raise ValueError(
            f"{faults[0].fault}. Widen the conditions or the pool, change count, match on less, "
            f"or raise tolerance from {tolerance}."
        )
    return seats
