"""`match_stimuli` on a pool of 10,000, beside the exchange method in NumPy and an integer program in HiGHS.

Each picks 3 × 40 pictures in two lists, alike in six variables that all go with valence. The peers get as much time
as we took on that pool, and the integer program is spared the spreads. Given the path of a Python that has
anti-clustering, which needs NumPy 1, that package deals our pictures into lists anew. Then a selection from OASIS is
reviewed.
"""

import io
import itertools
import subprocess
import sys
import time
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

import affectlib as al

from .timing import timed

CONDITIONS = {"negative": "valence < -0.5", "neutral": "-0.3 < valence < 0.3", "positive": "valence > 0.5"}
MATCH = list("abcdef")
BOUNDS = pd.Series({"d_conditions": 0.01, "d_lists": 0.025, "sd_ratio": 1.05})
SIZE = 20
SEEDS = 5
ANTI_CLUSTERING = """
import sys, time
import pandas as pd
from anti_clustering import ExchangeHeuristicAntiClustering
table = pd.read_csv(sys.stdin, index_col=0)
began = time.perf_counter()
for _, rows in table.groupby("condition"):
    search = ExchangeHeuristicAntiClustering(random_seed=0)
    dealt = search.run(rows.reset_index(), sys.argv[1:], None, 2, "dealt")
    table.loc[rows.index, "list"] = dealt["dealt"].to_numpy() + 1
table.assign(seconds=time.perf_counter() - began).to_csv(sys.stdout)
"""


def make_pool(seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    valence = rng.normal(size=(10_000, 1))
    values = 0.5 * valence + rng.normal(size=(10_000, len(MATCH)))
    values[:, :2] = np.exp(values[:, :2] / 2)  # skewed, as contrast and complexity are
    return pd.DataFrame(values, columns=MATCH).assign(valence=valence)


def as_chosen(pool: pd.DataFrame, seats: np.ndarray) -> pd.DataFrame:
    """`seats` is (3 conditions × 2 lists, SIZE)."""
    conditions = np.repeat(list(CONDITIONS), 2 * SIZE)
    return pool.iloc[seats.ravel()].assign(condition=conditions, list=np.tile(np.repeat([1, 2], SIZE), 3))


def worst(chosen: pd.DataFrame) -> pd.Series:
    return al.balance_table(chosen, MATCH)[BOUNDS.index].max()


def excess(chosen: pd.DataFrame) -> float:
    """The worst of the three measures, each as a multiple of its bound."""
    return ((worst(chosen) - [0, 0, 1]) / (BOUNDS - [0, 0, 1])).max()


def candidates(pool: pd.DataFrame) -> list[np.ndarray]:
    return [np.flatnonzero(pool.eval(rule)) for rule in CONDITIONS.values() for _ in range(2)]


def exchange(pool: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Give each seat its best replacement, until none helps. The cost is ours, on means and squares."""
    rng = np.random.default_rng(seed)
    z = ((pool[MATCH] - pool[MATCH].mean()) / pool[MATCH].std()).to_numpy()
    terms = np.hstack([z, 0.012**0.5 * z**2])
    same_condition = np.kron(np.eye(3), np.full((2, 2), 0.5))
    cost = 2 * (same_condition - 1 / 6) + 0.64 * (np.eye(6) - same_condition)
    rows = candidates(pool)
    offers = [terms[own] for own in rows]
    lengths = [(offer**2).sum(axis=1) for offer in offers]
    seats = np.concatenate([rng.choice(own, (2, SIZE), replace=False) for own in rows[::2]])
    sums = terms[seats].sum(axis=1)
    is_taken = np.isin(np.arange(len(pool)), seats)
    while True:
        before = seats.copy()
        for seat, cell in itertools.product(range(SIZE), range(6)):
            old = seats[cell, seat]
            is_taken[old] = False
            wanted = terms[old] - cost[cell] @ sums / cost[cell, cell]
            distances = np.where(is_taken[rows[cell]], np.inf, lengths[cell] - 2 * (offers[cell] @ wanted))
            new = rows[cell][distances.argmin()]
            is_taken[new] = True
            seats[cell, seat] = new
            sums[cell] += terms[new] - terms[old]
        if (seats == before).all():
            return as_chosen(pool, seats)


def exchange_with_restarts(pool: pd.DataFrame, seed: int, seconds: float) -> pd.DataFrame:
    end = time.perf_counter() + seconds
    best = exchange(pool, seed)
    least = excess(best)
    while time.perf_counter() < end:
        seed += SEEDS
        chosen = exchange(pool, seed)
        if (its_excess := excess(chosen)) < least:
            best = chosen
            least = its_excess
    return best


def integer_program(pool: pd.DataFrame, seed: int, seconds: float) -> pd.DataFrame | None:
    """A 0 or 1 for each cell and picture. The last unknown is the largest difference, as a multiple of its bound."""
    rows = candidates(pool)
    pictures = np.concatenate(rows)
    in_cell = np.eye(6).repeat([len(own) for own in rows], axis=1)
    once = sparse.coo_array((np.ones(len(pictures)), (pictures, np.arange(len(pictures)))))
    in_units = (pool[MATCH] / pool[MATCH].std()).to_numpy()[pictures].T / SIZE
    condition_means = np.kron(np.eye(3), [0.5, 0.5])
    between = [(a - b) / BOUNDS.d_conditions for a, b in itertools.combinations(condition_means, 2)]
    contrasts = np.vstack([between, np.kron(np.eye(3), [1, -1]) / BOUNDS.d_lists]) @ in_cell
    differences = np.vstack([sign * contrasts * variable for variable in in_units for sign in (1, -1)])
    constraints = [
        LinearConstraint(np.pad(in_cell, ((0, 0), (0, 1))), SIZE, SIZE),
        LinearConstraint(sparse.hstack([once, np.zeros((once.shape[0], 1))]), 0, 1),
        LinearConstraint(np.pad(differences, ((0, 0), (0, 1)), constant_values=-1), ub=0),
    ]
    is_last = np.arange(len(pictures) + 1) == len(pictures)
    bounds = Bounds(0, np.where(is_last, np.inf, 1))
    options = {"time_limit": seconds}
    result = milp(
        1.0 * is_last, integrality=~is_last, bounds=bounds, constraints=constraints, options=options
    )
    return None if result.x is None else as_chosen(pool, pictures[result.x[:-1] > 0.5].reshape(6, SIZE))


def ours(pool: pd.DataFrame, seed: int) -> pd.DataFrame:
    return al.match_stimuli(pool, CONDITIONS, 2 * SIZE, MATCH, 2, random_state=seed)


def anti_clustering(chosen: pd.DataFrame, python: str) -> tuple[float, pd.DataFrame]:
    """The seconds without its launch, and `chosen` with that package's lists."""
    command = [python, "-c", ANTI_CLUSTERING, *MATCH]
    printed = subprocess.run(
        command, input=chosen.to_csv(), stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    dealt = pd.read_csv(io.StringIO(printed), index_col=0)
    return dealt["seconds"].iloc[0], dealt


def reviews() -> None:
    """The chapter's request on OASIS: its balance over seeds, and how many further pictures a rejection costs."""
    oasis = replace(al.load_dataset("oasis"), has_pictures=False)
    pool = pd.concat([oasis.ratings, al.measure_stimuli(oasis)], axis=1)[~al.find_content(oasis).any(axis=1)]
    rules = {
        "negative": "valence < 3.25",
        "neutral": "3.5 < valence < 4.5 and arousal < 3.3",
        "positive": "valence > 5",
    }
    match: list = [
        "luminance",
        "contrast",
        "saturation",
        "complexity",
        "people",
        {"arousal": ["negative", "positive"]},
    ]
    choose = partial(al.match_stimuli, pool, rules, 40, match, 2, groups=oasis.groups)
    warnings.filterwarnings("ignore", ".* to keep had to change")
    runs = []
    for seed in range(2 * SEEDS):
        chosen = choose(random_state=seed)
        run = al.balance_table(chosen, match)[BOUNDS.index].max().to_dict()
        for rejected in (1, 5, 10):
            keep = chosen.sample(len(chosen) - rejected, random_state=seed)
            run[f"further, after {rejected}"] = len(keep.index.difference(choose(keep=keep).index))
        runs.append(run)
    print(pd.DataFrame(runs).round(3).to_string())


def main() -> None:
    ours(make_pool(SEEDS), 0)  # Numba compiles once
    runs: list[dict[str, object]] = []
    for seed in range(SEEDS):
        pool = make_pool(seed)
        allowed, ours_chosen = timed(ours, pool, seed)
        results: dict[str, tuple[float, pd.DataFrame | None]] = {
            "ours": (allowed, ours_chosen),
            "exchange, once": timed(exchange, pool, seed),
            "exchange, restarted": timed(exchange_with_restarts, pool, seed, allowed),
            "integer program": timed(integer_program, pool, seed, allowed),
        }
        for python in sys.argv[1:]:
            results["anti-clustering"] = anti_clustering(ours_chosen, python)
        for method, (seconds, chosen) in results.items():
            balance = {} if chosen is None else worst(chosen).to_dict()
            runs.append({"method": method, "seconds": seconds, **balance})
    summary = pd.DataFrame(runs).groupby("method", sort=False).agg(["median", "min", "max"])
    print(summary.round(3).to_string())
    reviews()


if __name__ == "__main__":
    main()
