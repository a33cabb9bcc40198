"""One variable that some conditions are to agree on: its part of the search's cost, and how far they are from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .balance import difference, pooled_sd, sd_ratio

# The search ends once it is within these.
AIM = 0.01  # standardized difference between conditions
LIST_AIM = 0.0125  # the same between lists, for each list that there is
SPREAD_AIM = 0.05  # by how much one SD may exceed another
COUNT_AIM = 0.25  # pictures of a category: none

# In the cost, against a sum that is one SD off: a sum of squares that is, and one picture too many of a category.
SPREAD_WEIGHT = 0.012
CATEGORY_WEIGHT = 4


class Gap(NamedTuple):
    """`size` is a multiple of what the search aims at. `fault` says how it exceeds the tolerance, if it does."""

    size: float
    fault: str


@dataclass(frozen=True)
class Comparison:
    """`values` has one for each picture of the pool. `conditions` gives the number of each by its name."""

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
