"""The search behind `match_stimuli`: a first choice that fills every condition, then swaps that make them alike.

A cell is one list of one condition, and its seats hold row numbers of the pool. The cost is the sum over terms t of
``s[:, t] @ costs[:, :, t] @ s[:, t]``, where ``s[c, t]`` is the sum of term t over the pictures of cell c. While one
cell trades with another, or with the rest of the pool, that is the squared distance of its sum from a point, and a
tabu search comes close to it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching, min_weight_full_bipartite_matching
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
STRESS = 3  # after a round, what is at fault weighs this much more
REFILLS = 5  # short rounds to fill some seats
FEW = 3  # further pictures, after which it asks whether any choice will do, and tries one suspect only
SUSPECTS = 8  # kept pictures that are each tried as the next to go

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


class Unmatched(ValueError):
    """The search found no choice that is alike in `column`."""

    column: Any


class Gap(NamedTuple):
    """`size` is a multiple of what the search aims at, and `excess` how far it is past its limit, in limits."""

    size: float
    excess: float
    fault: str  # what to say, if it is past
    is_of_lists: bool = False


@dataclass(frozen=True)
class Comparison:
    """One statistic that some conditions are to agree on: its term of the cost, and how far they are from it.

    `values` has one for each picture of the pool. `conditions` gives the number of each by its name.
    """

    column: Any
    name: str
    values: np.ndarray
    kind: Literal["count", "mean", "spread"]
    conditions: dict[Any, int]

    def term(self, seats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The term's values in the pool, and two cost matrices over the cells: for conditions, and for lists."""
        conditions, lists, _ = seats.shape
        numbers = list(self.conditions.values())
        inside = np.isin(np.arange(conditions), numbers).repeat(lists).astype(float)
        condition_mean = inside * np.kron(np.eye(conditions), np.full((lists, lists), 1 / lists))
        between = lists * (condition_mean - np.outer(inside, inside) / inside.sum())
        within = np.diag(inside) - condition_mean
        if self.kind == "count":
            # Equal conditions come first, even where their lists must then differ by an odd picture.
            return self.values, CATEGORY_WEIGHT * np.array([4 * between, within])
        seated = self.values[seats[numbers]]
        unit = pooled_sd([own.ravel() for own in seated])
        if unit <= 1e-12 * np.abs(seated).max():  # constant within each condition
            unit = np.nanstd(self.values) or 1
        standard = np.nan_to_num(self.values - seated.mean()) / unit
        costs = np.array([between, within * (AIM / LIST_AIM) ** 2])
        if self.kind == "spread":
            return standard**2, SPREAD_WEIGHT * costs  # equal squares make equal spreads
        return standard, costs

    def gaps(self, seats: np.ndarray, tolerance: float) -> Iterator[Gap]:
        seated = self.values[seats[list(self.conditions.values())]]
        wholes = [own.ravel() for own in seated]
        between = f"{self.name} cannot be matched between the conditions {list(self.conditions)}"
        if self.kind == "spread":
            ratio = sd_ratio(wholes)
            fault = f"{between}: in the closest choice found, one SD is {ratio:.2f} times another"
            yield Gap((ratio - 1) / SPREAD_AIM, (ratio - 1) / (4 * tolerance) - 1, fault)
            return
        yield self._gap(wholes, AIM, tolerance, between)
        lists = seats.shape[1]
        for condition, own in zip(self.conditions, seated, strict=True):
            within = f"{self.name} cannot be matched between the lists of {condition!r}"
            is_odd_one = self.kind == "count" and np.ptp(own.sum(axis=1)) == 1
            if not is_odd_one:
                yield self._gap(list(own), lists * LIST_AIM, lists * tolerance, within)._replace(
                    is_of_lists=True
                )

    def _gap(self, parts: list[np.ndarray], aim: float, tolerance: float, subject: str) -> Gap:
        if self.kind == "count":
            counts = [int(part.sum()) for part in parts]
            fault = f"{subject}: the closest choice found has {counts} such pictures"
            limit = max(1, tolerance * len(parts[0]) / 4)
            return Gap(np.ptp(counts) / COUNT_AIM, np.ptp(counts) / limit - 1, fault)
        apart = difference(parts)
        means = ", ".join(f"{part.mean():.3g}" for part in parts)
        fault = f"{subject}: in the closest choice found, the means ({means}) are {apart:.2f} SD apart"
        return Gap(apart / aim, apart / tolerance - 1, fault)


def first_seating(
    eligible: Mapping[Any, np.ndarray], groups: np.ndarray, kept: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Row numbers, all of different groups: as many of `kept` as can stay, and random ones for the other seats.

    `kept` is (conditions, count), with -1 for a gap. If there is any such choice, this finds one.
    """
    count = kept.shape[1]
    shuffled = rng.permutation(groups.max() + 1)[groups]
    offers = np.zeros((len(eligible), groups.max() + 1), bool)
    for offer, rows in zip(offers, eligible.values(), strict=True):
        offer[shuffled[rows]] = True
    offers &= offers.cumsum(axis=1) <= kept.size  # no condition can need more than these
    seat_offers = csr_array(offers)[np.repeat(np.arange(len(eligible)), count)]
    seated = maximum_bipartite_matching(seat_offers, "column").reshape(kept.shape)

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

    seated = rng.permuted(seated, axis=1)
    is_kept = kept >= 0
    if is_kept.any():
        prices = (2 * seat_offers).tolil()
        prices[np.flatnonzero(is_kept), shuffled[kept[is_kept]]] = 1
        seated = min_weight_full_bipartite_matching(prices.tocsr())[1].reshape(kept.shape)

    seats = np.empty_like(seated, np.int64)
    for number, rows in enumerate(eligible.values()):
        candidates = [*rng.permutation(np.flatnonzero(rows)), *kept[number, is_kept[number]]]
        last_of_group = dict(zip(shuffled[candidates], candidates, strict=True))
        seats[number] = [last_of_group[group] for group in seated[number]]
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


class Choice(NamedTuple):
    """A seating, (conditions, lists, size), and how far it is from a match."""

    sizes: list[float]  # of all gaps, the largest first
    faults: list[tuple[Gap, int]]  # each with its comparison's number, the largest first
    seats: np.ndarray

    @property
    def at_fault(self) -> tuple[list[int], list[int]]:
        """An index into the weights, which are (comparisons, 2)."""
        return [number for _, number in self.faults], [int(gap.is_of_lists) for gap, _ in self.faults]


def _rank(choice: Choice) -> tuple[float, list[float]]:
    return sum(gap.excess for gap, _ in choice.faults), choice.sizes


@dataclass(frozen=True)
class Search:
    """`eligible` is (conditions, pool), and `groups` has a number for each picture of the pool."""

    comparisons: list[Comparison]
    eligible: np.ndarray
    groups: np.ndarray
    tolerance: float
    rng: np.random.Generator

    def best(self, seats: np.ndarray) -> np.ndarray:
        """The best seating of ever longer rounds, in which any picture may go."""
        is_category = [[comparison.kind == "count"] for comparison in self.comparisons]
        stress = np.ones((len(self.comparisons), 2))
        choices = []
        for steps in ROUNDS:
            # Once categories are held equal, their mix cannot change. So at first they are held loosely.
            weights = stress * np.where(is_category, min(1, steps / FAIR_TRY) ** 2, 1)
            choice = self._round(seats, np.ones(seats.shape, bool), weights, steps)
            choices.append(choice)
            seats = choice.seats
            is_done = not choice.faults and max(choice.sizes) <= 1
            is_hopeless = steps >= FAIR_TRY and any(gap.size > HOPELESS for gap, _ in choice.faults)
            if is_done or is_hopeless:
                break
            stress[choice.at_fault] *= STRESS
        choice = min(choices, key=_rank)
        if choice.faults:
            gap, number = choice.faults[0]
            refusal = Unmatched(
                f"{gap.fault}. Widen the conditions or the pool, change count, match on less, "
                f"or raise tolerance from {self.tolerance}."
            )
            refusal.column = self.comparisons[number].column
            raise refusal
        return choice.seats

    def mended(self, seats: np.ndarray, is_gap: np.ndarray) -> np.ndarray:
        """A seating within the tolerance that differs from `seats` in the gaps, and in as few others as it can find.

        It opens one further seat at a time, and afterwards puts back each picture that need not have gone.
        """
        choice = self._refill(seats, is_gap)
        is_open = is_gap.copy()
        numbers = np.arange(seats.size).reshape(seats.shape)
        while choice.faults and not is_open.all():
            further = (is_open & ~is_gap).sum()
            if further == FEW:
                self.best(seats)  # if nothing will do, this says so sooner
            suspects = self._in_the_way(choice, is_open)[: SUSPECTS if further < FEW else 1]
            tries = {seat: self._refill(choice.seats, is_open | (numbers == seat)) for seat in suspects}
            seat, choice = min(tries.items(), key=lambda each: _rank(each[1]))
            is_open.flat[seat] = True
        if choice.faults:
            return self.best(seats)

        for seat in np.flatnonzero(is_open & ~is_gap):
            restored = np.where(numbers == seat, seats, choice.seats)
            if len(np.unique(self.groups[restored])) < seats.size:
                continue
            fewer = self._refill(restored, is_open & (numbers != seat))
            if not fewer.faults:
                choice = fewer
                is_open.flat[seat] = False
        return choice.seats

    def _refill(self, seats: np.ndarray, is_open: np.ndarray) -> Choice:
        weights = np.ones((len(self.comparisons), 2))
        choices = []
        for _ in range(REFILLS):
            choices.append(self._round(seats, is_open, weights, ROUNDS[0]))
            if not choices[-1].faults:
                break
            seats = choices[-1].seats
            weights[choices[-1].at_fault] *= STRESS
        return min(choices, key=_rank)

    def _in_the_way(self, choice: Choice, is_open: np.ndarray) -> np.ndarray:
        """The closed seats, first those whose best replacement would do most against the faults."""
        weights = np.ones((len(self.comparisons), 2))
        weights[choice.at_fault] = STRESS**2
        terms, costs = self._cost(choice.seats, weights)
        cells = choice.seats.reshape(len(costs), -1)
        sums = terms[cells].sum(axis=1)
        is_spare = self.eligible.repeat(choice.seats.shape[1], axis=0)
        is_spare[:, cells] = False
        rises = []
        for cell, own in enumerate(cells):
            changes = terms[is_spare[cell]] - terms[own, None]
            slope = (costs[cell] * sums).sum(axis=0)
            rise = 2 * changes @ slope + changes**2 @ costs[cell, cell]
            rises.append(rise.min(axis=1, initial=np.inf))
        order = np.argsort(rises, axis=None)
        return order[~is_open.ravel()[order]]

    def _cost(self, seats: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The terms, (pool, terms), and their costs, (cells, cells, terms)."""
        terms, costs = zip(*(comparison.term(seats) for comparison in self.comparisons), strict=True)
        return np.column_stack(terms), np.einsum("tpab,tp->abt", costs, weights)

    def _round(self, seats: np.ndarray, is_open: np.ndarray, weights: np.ndarray, steps: int) -> Choice:
        terms, costs = self._cost(seats, weights)
        seats = seats.copy()
        for _ in range(SWEEPS):
            self._sweep(seats.reshape(len(costs), -1), is_open.reshape(len(costs), -1), terms, costs, steps)
        gaps = [
            (gap, number)
            for number, comparison in enumerate(self.comparisons)
            for gap in comparison.gaps(seats, self.tolerance)
        ]
        gaps.sort(reverse=True)
        faults = [(gap, number) for gap, number in gaps if gap.excess > 0]
        return Choice([gap.size for gap, _ in gaps], faults, seats)

    def _sweep(
        self, seats: np.ndarray, is_open: np.ndarray, terms: np.ndarray, costs: np.ndarray, steps: int
    ) -> None:
        """Let each cell of `seats`, (cells, size), trade its open seats with the pool and another cell, in place."""
        rng = self.rng
        groups = self.groups
        eligible = self.eligible.repeat(len(seats) // len(self.eligible), axis=0)
        pool = len(seats)  # as a further cell, which costs nothing and takes any picture
        costs = np.pad(costs, ((0, 1), (0, 1), (0, 0)))
        for cell in rng.permutation(np.flatnonzero(is_open.any(axis=1))):
            has_offers = (is_open & eligible[cell, seats]).any(axis=1)
            has_offers[cell] = False
            for other in [pool, *rng.permutation(np.flatnonzero(has_offers))[:1]]:
                if other == pool:
                    own = rng.permutation(seats[cell, is_open[cell]])[:SEATS]
                    is_free = np.ones(groups.max() + 1, bool)
                    is_free[groups[seats]] = False
                    is_free[groups[own]] = True
                    is_offered = eligible[cell] & is_free[groups]
                    is_offered[own] = False
                    offered = np.flatnonzero(is_offered)
                else:
                    own = rng.permutation(seats[cell, is_open[cell] & eligible[other, seats[cell]]])[:SEATS]
                    offered = seats[other, is_open[other] & eligible[cell, seats[other]]]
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
                held = traded[_closest(points, apart, its_groups, len(own), slope[counts] / stretch, rests)]

                given = np.setdiff1d(own, held)
                taken = np.setdiff1d(held, own)
                seats[cell, np.isin(seats[cell], given)] = taken
                if other != pool:
                    seats[other, np.isin(seats[other], taken)] = given
