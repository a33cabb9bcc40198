"""From entries to norms: a row per picture."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .headers import Role
from .options import Options, RatingsError
from .trials import Paired, entries, once_per_rater, with_raters
from .values import far_out, on_scale
from .votes import in_order, read_votes


@dataclass(frozen=True)
class Norms:
    """One scale, or the emotions. `means` and `raters` are indexed by picture; `gaps` are entries without a value."""

    means: pd.DataFrame
    raters: pd.DataFrame
    gaps: pd.DataFrame
    trials: pd.DataFrame | None = None


def _gaps(rows: pd.DataFrame, values: pd.DataFrame, name: str) -> pd.DataFrame:
    """The rows without a value, except where the same rater gives one in another row."""
    is_gap = values.isna().any(axis=1)
    gaps = rows[is_gap]
    if len(gaps):
        answered = pd.MultiIndex.from_frame(rows.loc[~is_gap, ["picture", "rater"]].dropna())
        gaps = gaps[~pd.MultiIndex.from_frame(gaps[["picture", "rater"]]).isin(answered)]
    return gaps.assign(reason=f"no {name} rating")


def scale_norms(parts: list[Paired], its_role: Role, scales: list[str], options: Options) -> Norms:
    name = its_role.name
    rows = entries(parts, its_role, options)
    values = on_scale(rows, name, scales, options).to_frame(name)
    statistics = [
        Role(kind, name) for kind in ("sd", "n") if any(part.headers(Role(kind, name)) for part in parts)
    ]
    by_rater = with_raters(rows, values, bool(statistics), options)
    if by_rater is None:
        means = values.groupby(rows["picture"], sort=False).mean().dropna()
        raters = pd.DataFrame(index=means.index)
        for statistic in statistics:
            stated = entries(parts, statistic, options)
            raters[f"{name}_{statistic.kind}"] = stated.groupby("picture")["value"].mean()
        return Norms(means, raters, _gaps(rows, values, name))
    answers = once_per_rater(by_rater, values)
    picture_numbers = answers.index.codes[0]  # far quicker to group by than paths
    summary = answers[name].groupby(picture_numbers).agg(["mean", "std", "count"])
    summary.index = answers.index.levels[0][summary.index]
    summary.columns = [name, f"{name}_sd", f"{name}_n"]
    has_spread = summary[f"{name}_n"].max() > 1
    raters = summary.drop(columns=name) if has_spread else summary[[]]
    trials = answers.rename(columns={name: "rating"}).reset_index()
    trials["scale"] = pd.Series(name, trials.index, object)
    return Norms(summary[[name]], raters, _gaps(by_rater, values, name), trials)


def _ballots(part: Paired, options: Options) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """Places and votes. Counts that stand in a row per emotion are added up."""
    votes = read_votes(part.table, part.roles, options)
    if votes is None:
        return None
    places = part.table.places
    if not part.headers(Role("votes")):
        return places, votes
    ballot = places.groupby(["file", "picture", "rater"], dropna=False, sort=False).ngroup()
    is_complete = votes.notna().all(axis=1).groupby(ballot).transform("all")
    totals = votes.groupby(ballot).transform("sum")
    totals = totals.where(is_complete & (totals.sum(axis=1) > 0), axis=0)
    return places[~ballot.duplicated()], totals[~ballot.duplicated()]


def emotion_norms(parts: list[Paired], options: Options) -> Norms | None:
    """The share of each emotion, and the number of votes where the files show it."""
    ballots = [found for part in parts if (found := _ballots(part, options))]
    if not ballots:
        return None
    rows = pd.concat([places for places, _ in ballots], ignore_index=True)
    votes = in_order(pd.concat([votes for _, votes in ballots], ignore_index=True))
    has_voted = votes.notna().any(axis=1)
    votes = votes.fillna(0).where(has_voted, axis=0)  # an emotion that one file lacks has no votes
    if votes.shape[1] < 2:
        if any(its_role.kind == "values" for part in parts for its_role in part.roles.values()):
            return None
        raise RatingsError(
            f"{rows.file[0]}: a distribution needs two emotions or more, and there is only {list(votes)}."
        )
    by_rater = with_raters(rows, votes, False, options)
    if by_rater is None:
        means = votes.groupby(rows["picture"], sort=False).mean().dropna()
        counts = means.sum(axis=1)
        are_counts = (means % 1 == 0).all(axis=None) and counts.max() > 1
        is_known = are_counts and not counts.between(98, 102).all()  # percentages hide the number of votes
    else:
        answers = once_per_rater(by_rater, votes)
        by_picture = answers.groupby(level="picture", sort=False)
        means = by_picture.mean()
        counts = by_picture.size()
        is_known = (answers.sum(axis=1) <= 1 + 1e-9).all() and counts.max() > 1
    raters = pd.DataFrame({"votes": counts} if is_known else {}, means.index)
    return Norms(means.div(means.sum(axis=1), axis=0), raters, _gaps(rows, votes, "emotion"))


def objection(candidate: Norms, known: list[Norms], pictures: pd.Index) -> str | None:
    """Why numbers under a name that says nothing cannot be taken for one more scale, beside the `known` ones."""
    if not known:
        return "there is no other scale to compare it with"
    if not pictures.isin(candidate.means.index).all():
        return "some pictures have no value in it"
    values = _values(candidate)
    ratings = np.concatenate([_values(norms) for norms in known])
    top = next((top for top in (1, 10, 100) if np.abs(ratings).max() <= top), np.abs(ratings).max())
    bottom = -top if ratings.min() < 0 else 0
    is_within = bottom <= values.min() and top / 10 < np.abs(values).max() <= top
    if not is_within or len(far_out(values)) or values.min() == values.max():
        return "its numbers are unlike those of the other scales"
    if candidate.trials is not None and candidate.trials["picture"].duplicated().any():
        for key in ("picture", "rater"):
            if candidate.trials.groupby(key)["rating"].nunique().max() == 1:
                return f"it is the same in all rows of a {key}"
        if np.ptp(candidate.means.to_numpy()) < 1e-9:
            return "it has the same mean for every picture"
        if np.all(ratings % 1 == 0) and np.any(values % 1 != 0):
            return "its numbers are unlike those of the other scales"
    return None


def _values(norms: Norms) -> np.ndarray:
    return (norms.means if norms.trials is None else norms.trials["rating"]).to_numpy().ravel()
