"""Emotions: from labels, or from columns of votes or shares, to a column of votes per emotion."""

import re

import numpy as np
import pandas as pd

from ...tables import EMOTIONS
from .headers import emotion_name, is_emotion, says_shares
from .options import Options, folded
from .roles import Roles, having
from .tables import Table
from .values import CODES, MISSING, cell_error, matches, numbers, refuse


def in_order(votes: pd.DataFrame) -> pd.DataFrame:
    return votes[list(EMOTIONS)] if set(votes.columns) == set(EMOTIONS) else votes


def one_hot(labels: pd.Series, missing: frozenset[str] = MISSING) -> pd.DataFrame:
    """A column per emotion, and NaN in the rows without a label."""
    names = labels.map({label: emotion_name(label) for label in labels.dropna().unique()})
    given = names.notna() & ~names.isin(missing)
    return in_order(pd.get_dummies(names[given], dtype=float)).reindex(labels.index)


def _counts(table: Table, headers: list[str], options: Options) -> pd.DataFrame:
    """An empty cell is no vote, unless the file writes its zeros out: then it is missing."""
    text = table.cells[headers].fillna("")
    votes = pd.DataFrame({header: numbers(text[header], table.places, options) for header in headers})
    if not (votes == 0).any(axis=None):
        votes = votes.mask(text == "", 0)
    has_groups = text.apply(matches, pattern=r"[1-9]\d{0,2}[.,]\d{3}")
    others = votes.mask(has_groups).fillna(0)
    are_counts = (others % 1 == 0).all(axis=None) and (others > 1).any(axis=None)
    is_percent = text.apply(matches, pattern=".*%")
    for header in headers:
        cells = text[header]
        refuse(
            cells,
            table.places,
            votes[header] < 0,
            "votes cannot be negative. If it is a code, pass it in missing=.",
        )
        refuse(
            cells,
            table.places,
            has_groups[header] & are_counts,
            "is that thousands or a fraction? Write votes without separators.",
        )
        is_mixed = is_percent.any(axis=1) & ~is_percent[header] & (votes[header] > 1)
        refuse(
            cells,
            table.places,
            is_mixed,
            "the others in its row have a % sign. Write all of them with one, or none.",
        )
    return votes


def _check_codes(table: Table, votes: pd.DataFrame, options: Options) -> None:
    """99 votes, where no other cell has 20, are a code for a missing value."""
    is_code = votes.isin(CODES)
    totals = votes.sum(axis=1)
    is_far = is_code & (votes > 5 * votes.mask(is_code).max(axis=None))
    is_far = is_far.mul(~totals.between(98.5, 101.5) | (totals.median() < 90), axis=0)
    if is_far.any(axis=None) and options.emotions is None:
        header = is_far.any().idxmax()
        raise options.question(
            f"{cell_error(table.cells[header], table.places, is_far[header])}, which is far from the other votes.",
            {
                "If it is a code for a missing value": {
                    "missing": np.unique(votes.to_numpy()[is_far]).astype(int).tolist()
                },
                "If it counts votes": {"emotions": list(votes)},
            },
        )


def _prove_distribution(table: Table, votes: pd.DataFrame, roles: Roles, options: Options) -> None:
    """Dividing intensities by their sum would make a row of 1s equal a row of 7s."""
    complete = votes.dropna()
    totals = complete.sum(axis=1)
    totals = totals[totals > 0]
    if options.emotions is not None or totals.empty or all(map(says_shares, votes)):
        return
    is_whole = (complete % 1 == 0).all(axis=None)
    add_up = ((totals - 1).abs() < 0.06) | ((totals - 100).abs() < 6)
    has_raters = having(roles, "rater") or table.places["picture"].duplicated(keep=False).mean() > 0.5
    is_called_rating = any(re.search(r"(?i)mean|rating|intensity|avg", header) for header in votes)
    could_be_counts = (complete == 0).any(axis=None) or complete.max(axis=None) > 10
    could_be_sliders = complete.max(axis=None) <= 100 and totals.max() > max(100, 1.5 * totals.min())
    are_counts = is_whole and could_be_counts and not (has_raters or is_called_rating or could_be_sliders)
    has_one_total = add_up.all() or (is_whole and totals.nunique() == 1)
    are_ticks = complete.isin([0, 1]).all(axis=None)
    if has_one_total or are_ticks or are_counts:
        return
    first = totals.index[~add_up][0]
    raise options.question(
        f"{table.file}: row {table.places.row[first]} has {votes.loc[first].to_dict()}, and the rows do not add up "
        "to one total.",
        {
            "If each emotion was rated on its own scale": {
                "columns": {roles[header].name: header for header in votes}
            },
            "If they are votes or shares, to be divided by their sum": {"emotions": list(votes)},
        },
    )


def _labels(table: Table, header: str, options: Options) -> pd.DataFrame:
    labels = table.cells[header]
    several = [
        text
        for text in labels.dropna().unique()
        if sum(map(is_emotion, re.split(r"[,;|/+&]| and ", text))) > 1
    ]
    refuse(
        labels, table.places, labels.isin(several), "that is several emotions. Give each a row or a column."
    )
    return one_hot(labels, MISSING | set(map(folded, options.missing)))


def read_votes(table: Table, roles: Roles, options: Options) -> pd.DataFrame | None:
    """A column per emotion, with NaN in the rows that have no complete vote. None if the table has no emotions."""
    by_kind = {its_role.kind: header for header, its_role in roles.items()}
    if "emotion" in by_kind:
        headers = having(roles, "emotion")
        votes = _counts(table, headers, options)
        _check_codes(table, votes, options)
        _prove_distribution(table, votes, roles, options)
        votes = votes.rename(columns=lambda header: roles[header].name)
    elif "label" in by_kind:
        votes = _labels(table, by_kind["label"], options)
        if "votes" in by_kind:
            return votes.mul(_counts(table, [by_kind["votes"]], options).iloc[:, 0], axis=0)
    else:
        return None
    return votes.where(votes.sum(axis=1, skipna=False) > 0, axis=0)
