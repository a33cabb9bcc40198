"""The search behind `match_stimuli`: a first choice that fills every condition, then swaps that make them alike.

A cell is one list of one condition. A choice is an array `cells`, with the cell of each picture of the pool, or SPARE.
Its cost is the sum over terms t of ``s[:, t] @ costs[:, :, t] @ s[:, t]``, where ``s[c, t]`` is the sum of term t over
the pictures of cell c. While one cell trades with another, or with the spare pictures, that is the squared distance of
its sum from a point, and a tabu search comes close to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ...parallel import compiled, progress_bar

SPARE = -1  # as a last cell, which takes any picture and costs nothing

# The search ends once it is within these.
AIM = 0.01  # standardized difference between conditions
LIST_AIM = 0.0125  # the same between lists, for each list that there is
SPREAD_AIM = 0.05  # by how much one condition's SD may exceed another's

# What it costs if a sum, a sum of squares or a count is one off: between conditions, and between lists.
WEIGHTS = {"mean": (1, 0.64), "spread": (0.012, 0.008), "count": (16, 1)}
FAR = 3  # aims
STRESS = 3  # after a round, what is beyond its limit or FAR from its aim weighs this much more
HOPELESS = 1.5  # limits beyond a limit, halfway through the rounds

ROUNDS = (10, 25, 50, 100, 200, 400, 800, 1600, 3200, 3200)  # the steps of each trade, round by round
REFILLS = (10,) * 5  # the same, for filling gaps
SWEEPS = 8  # in a round
SUSPECTS = 8  # kept pictures that are each tried as the next to go
FEW = 3  # further pictures, after which it asks whether any choice will do, and tries one suspect only

SEATS = 32  # of a cell's pictures, and
OFFERS = 224  # of the others, take part in one trade, so that its time does not depend on the pool
RESTS = 8  # the most steps for which a picture that was just given away cannot come back


def sd(part: np.ndarray) -> float:
    """Exactly 0 for a constant."""
    return part.std(ddof=1) if np.ptp(part) else 0.0


@np.errstate(divide="ignore")
def difference(parts: Sequence[np.ndarray]) -> float:
    """The largest standardized difference (Cohen's d) between the means of any two parts."""
    found = []
    for one, other in combinations(parts, 2):
        is_equal = np.isclose(one.mean(), other.mean(), rtol=1e-12, atol=0)
        pooled = np.sqrt((sd(one) ** 2 + sd(other) ** 2) / 2)
        found.append(0.0 if is_equal else abs(one.mean() - other.mean()) / pooled)
    return np.max(found or np.nan)


@np.errstate(divide="ignore")
def sd_ratio(parts: Sequence[np.ndarray]) -> float:
    """The largest standard deviation over the smallest."""
    if len(parts) < 2:
        return np.nan
    spreads = np.array([sd(part) for part in parts])
    return spreads.max() / spreads.min() if spreads.any() else 1.0


class Unmatched(ValueError):
    """The search found no choice that is alike in `column`."""

    column: Any


class Gap(NamedTuple):
    apart: float
    aim: float
    limit: float
    finding: str


@dataclass(frozen=True)
class Comparison:
    """One statistic on which some conditions, or the lists of one, are to agree.

    `values` has one for each picture of the pool. `parts` has a row with the cells of each condition or list.
    """

    column: Any
    subject: str
    values: np.ndarray
    kind: str  # one of WEIGHTS
    parts: np.ndarray
    is_of_lists: bool

    def _chosen(self, cells: np.ndarray) -> list[np.ndarray]:
        return [self.values[np.isin(cells, part)] for part in self.parts]

    def term(self, cells: np.ndarray) -> np.ndarray:
        if self.kind == "count":
            return self.values
        chosen = self._chosen(cells)
        known = np.nan_to_num(self.values - np.mean(chosen), posinf=0, neginf=0)
        standard = known / (np.mean([sd(part) for part in chosen]) or known.std() or 1)
        return standard if self.kind == "mean" else standard**2  # equal squares make equal spreads

    def cost(self, count: int) -> np.ndarray:
        """Over `count` cells: the squared deviations of the parts' sums from their mean."""
        members = np.eye(count)[self.parts].sum(axis=1)
        deviations = members - members.mean(axis=0)
        return WEIGHTS[self.kind][self.is_of_lists] * deviations.T @ deviations

    def gap(self, cells: np.ndarray, tolerance: float) -> Gap:
        chosen = self._chosen(cells)
        aim = AIM
        if self.is_of_lists:
            aim = LIST_AIM * len(chosen)
            tolerance *= len(chosen)
        if self.kind == "mean":
            apart = difference(chosen)
            means = ", ".join(f"{part.mean():.3g}" for part in chosen)
            return Gap(apart, aim, tolerance, f"the means ({means}) are {apart:.2f} SD apart")
        if self.kind == "count":
            counts = [int(part.sum()) for part in chosen]
            aim = 1 if self.is_of_lists else 0.25  # a count need not divide
            limit = max(1, tolerance * len(chosen[0]) / 4)
            return Gap(max(counts) - min(counts), aim, limit, f"they have {counts} such pictures")
        ratio = 1 if self.is_of_lists else sd_ratio(chosen)  # lists' spreads have a cost, and no limit
        return Gap(ratio - 1, SPREAD_AIM, 4 * tolerance, f"one SD is {ratio:.2f} times another")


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
    lowest = offset @ offset
    free_from = np.zeros(len(points))
    holder = np.full(groups.max() + 1, -1)
    holder[groups[held]] = held
    for step, rest in enumerate(rests):
        pull = 2 * (points @ offset)
        least, best_seat, new = np.inf, -1, -1
        for point in np.flatnonzero(free_from <= step):
            rival = holder[groups[point]]  # the one seat that it can take, if its group has one
            for seat in range(size) if rival < 0 else range(rival, rival + 1):
                old = held[seat]
                rise = apart[point, old] + pull[point] - pull[old]
                if rise < least and old != point and free_from[old] <= step:
                    least, best_seat, new = rise, seat, int(point)
        if new < 0:
            continue
        old = held[best_seat]
        held[best_seat] = new
        holder[groups[old]] = -1
        holder[groups[new]] = best_seat
        free_from[old] = step + 1 + rest
        free_from[new] = step + 1 + rest // 2
        offset = offset + points[new] - points[old]
        if offset @ offset < lowest:
            lowest = offset @ offset
            best = held.copy()
    return best


@dataclass(order=True)
class Choice:
    """The better one is the lesser."""

    excess: float  # the sum of `excesses`
    worst: float  # the largest gap, in aims
    excesses: np.ndarray = field(compare=False)  # by how many limits each comparison is beyond its limit
    cells: np.ndarray = field(compare=False)


@dataclass(frozen=True)
class Search:
    """`eligible` is (cells and SPARE, pool), and `groups` has a number for each picture of the pool."""

    comparisons: list[Comparison]
    eligible: np.ndarray
    groups: np.ndarray
    tolerance: float
    rng: np.random.Generator

    def first(self, kept: np.ndarray, size: int) -> np.ndarray:
        """`size` pictures per cell, all of different groups: as many as can stay in their `kept` cell, and random ones.

        If there is any such choice, this finds one. Otherwise some cells have fewer.
        """
        offers = np.full((len(self.eligible) - 1, self.groups.max() + 1), -1)  # a picture per cell and group
        for cell, offer in enumerate(offers):
            candidates = self.rng.permutation(np.flatnonzero(self.eligible[cell]))
            candidates = candidates[np.argsort(kept[candidates] == cell, stable=True)]
            offer[self.groups[candidates]] = candidates  # of one group, the last stays
        offers = self.rng.permutation(offers, axis=1)
        cell_of_seat = np.arange(len(offers)).repeat(size)
        is_early = (offers >= 0).cumsum(axis=1) <= len(cell_of_seat)  # no cell can need more than these
        is_needed = (offers >= 0) & (is_early | (kept[offers] != SPARE))
        offers = offers[:, is_needed.any(axis=0)][cell_of_seat]
        prices = np.where(offers < 0, len(offers) + 1, kept[offers] != cell_of_seat[:, None])
        seats, columns = linear_sum_assignment(prices)
        pictures = offers[seats, columns]
        cells = np.full(len(kept), SPARE)
        cells[pictures[pictures >= 0]] = cell_of_seat[seats[pictures >= 0]]
        return cells

    def best(self, cells: np.ndarray) -> np.ndarray:
        """The best choice of ever longer rounds, in which any picture may go."""
        choice = self._improved(cells, np.zeros(len(cells), bool), ROUNDS)
        if not choice.excess:
            return choice.cells
        fault = self.comparisons[choice.excesses.argmax()]
        finding = fault.gap(choice.cells, self.tolerance).finding
        remedy = "Use fewer lists, widen" if fault.is_of_lists else "Widen"
        refusal = Unmatched(
            f"{fault.subject}: in the closest choice found, {finding}. {remedy} the conditions or the pool, "
            f"change count, match on less, or raise tolerance from {self.tolerance}."
        )
        refusal.column = fault.column
        raise refusal

    def mended(self, cells: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
        """A choice within the tolerance in which the kept pictures stay. If need be, it gives up one at a time."""
        if not is_kept.any():
            return self.best(cells)
        choice = self._improved(cells, is_kept, REFILLS)
        pictures = np.arange(len(cells))
        for further in range(is_kept.sum()):
            if not choice.excess:
                return choice.cells
            if further == FEW:
                self.best(cells)  # if nothing will do, this says so sooner
            tries = {
                suspect: self._improved(choice.cells, is_kept & (pictures != suspect), REFILLS)
                for suspect in self._suspects(choice, is_kept)[: SUSPECTS if further < FEW else 1]
            }
            suspect = min(tries, key=tries.__getitem__)
            choice = tries[suspect]
            is_kept = is_kept & (pictures != suspect)
        return self.best(cells)

    def _suspects(self, choice: Choice, is_kept: np.ndarray) -> np.ndarray:
        """The kept pictures, first those that add most to what is beyond its limit."""
        terms, costs = self._cost(choice.cells, choice.excesses)
        kept = np.flatnonzero(is_kept)
        pushes = _slopes(choice.cells, terms, costs)[choice.cells[kept]] * terms[kept]
        return kept[np.argsort(-pushes.sum(axis=1), stable=True)]

    def _cost(self, cells: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The terms, (pool, terms), and their costs, (cells, cells, terms)."""
        terms = [each.term(cells) for each in self.comparisons]
        costs = [each.cost(len(self.eligible)) for each in self.comparisons]
        return np.column_stack(terms), np.dstack(costs) * weights

    def _improved(self, cells: np.ndarray, is_kept: np.ndarray, rounds: Sequence[int]) -> Choice:
        is_category = [each.kind == "count" for each in self.comparisons]
        stress = np.ones(len(self.comparisons))
        choices = []
        with progress_bar(len(rounds), True, "round", desc="Matching") as bar:
            for steps in rounds:
                # Once categories are held equal, their mix cannot change. So at first they are held loosely.
                effort = min(1, steps / rounds[len(rounds) // 2])
                cells = self._round(cells, is_kept, stress * np.where(is_category, effort**2, 1), steps)
                apart, aims, limits, _ = zip(
                    *(each.gap(cells, self.tolerance) for each in self.comparisons), strict=True
                )
                sizes = np.divide(apart, aims)
                excesses = np.fmax(np.divide(apart, limits) - 1, 0)
                choices.append(Choice(excesses.sum(), sizes.max(), excesses, cells))
                is_done = not excesses.any() and sizes.max() <= 1
                if is_done or (effort == 1 and excesses.max() > HOPELESS):
                    break
                stress[(excesses > 0) | (sizes > FAR)] *= STRESS
                bar.update()
        return min(choices)

    def _round(self, cells: np.ndarray, is_kept: np.ndarray, weights: np.ndarray, steps: int) -> np.ndarray:
        terms, costs = self._cost(cells, weights)
        cells = cells.copy()
        for cell in self.rng.permutation(np.setdiff1d(cells[~is_kept], SPARE).repeat(SWEEPS)):
            holders = np.setdiff1d(cells[self.eligible[cell] & ~is_kept], [cell, SPARE])
            for other in [SPARE, *self.rng.permutation(holders)[:1]]:
                self._trade(cells, cell, other, is_kept, terms, costs, steps)
        return cells

    def _trade(
        self,
        cells: np.ndarray,
        cell: int,
        other: int,
        is_kept: np.ndarray,
        terms: np.ndarray,
        costs: np.ndarray,
        steps: int,
    ) -> None:
        """Let `cell` swap pictures with the `other`, in place."""
        is_movable = self.eligible[cell] & self.eligible[other] & ~is_kept
        own = self.rng.permutation(np.flatnonzero(is_movable & (cells == cell)))[:SEATS]
        stays = (cells != SPARE) & (cells != other)
        stays[own] = False
        is_free = ~np.isin(self.groups, self.groups[stays])
        offered = self.rng.permutation(np.flatnonzero(is_movable & is_free & (cells == other)))[:OFFERS]
        traded = np.concatenate([own, offered])
        if not len(own):
            return

        slopes = _slopes(cells, terms, costs)
        curvature = costs[cell, cell] + costs[other, other] - 2 * costs[cell, other]
        counts = curvature > 1e-12
        stretch = np.sqrt(curvature[counts])
        points = np.ascontiguousarray(terms[traded][:, counts] * stretch)
        offset = (slopes[cell] - slopes[other])[counts] / stretch
        apart = cdist(points, points, "sqeuclidean")
        rests = self.rng.integers(1, RESTS + 1, steps)
        held = _closest(points, apart, self.groups[traded], len(own), offset, rests)
        cells[traded] = other
        cells[traded[held]] = cell


def _slopes(cells: np.ndarray, terms: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Half of what the cost gains as each cell's sum of each term grows: (cells, terms)."""
    sums = [terms[cells == cell].sum(axis=0) for cell in range(len(costs) - 1)]
    return (costs[:, :SPARE] * sums).sum(axis=1)
