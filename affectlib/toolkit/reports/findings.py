"""What a norming study shows: as tables, then as the report's five opening sentences and a methods paragraph.

Each sentence is made from what was found, so none describes a step that did not run.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...datasets.dataset import Dataset
from ..ratings.rows import EXPECTED
from ..ratings.values import MANY
from ..ratings.words import counted, series
from ..studies.reliability import COLUMNS, reliability, trials_of
from ..studies.screening import AGREEMENT, FEWEST, LONGER, RUN, TIME, VARIETY, drop_raters, screen_raters
from .report import number, short_names, software

if TYPE_CHECKING:
    from .validation import Validation

RATER_COLUMNS = ["rater", "scale", "ratings", "flagged", "reason", "dropped"]


@dataclass
class Findings:
    """`data` is `everyone` without the dropped raters. A table that the study cannot give has no rows."""

    everyone: Dataset
    data: Dataset
    named: list[str]  # the raters who were dropped by name
    drops_flagged: bool
    target: float
    raters: pd.DataFrame
    effect: pd.DataFrame
    reliability: pd.DataFrame
    norms: pd.DataFrame
    model: "Validation | None" = None

    @property
    def scales(self) -> list[str]:
        return list(pd.DataFrame(self.data.ratings))

    @property
    def emotions(self) -> list[str]:
        return list(pd.DataFrame(self.data.emotions))

    @property
    def judged(self) -> pd.DataFrame:
        """The rows of `raters` that have enough ratings to be screened."""
        return self.raters[self.raters["ratings"] >= FEWEST]

    @property
    def flagged(self) -> pd.DataFrame:
        return self.raters[self.raters["flagged"].astype(bool)]

    @property
    def lost(self) -> pd.Series:
        """For each picture that the files or the folder have and the norms lack, the reason."""
        left_out = self.data.left_out.reindex(columns=["item", "row", "reason", "file"])
        left_out = left_out[left_out["item"].fillna("") != ""].drop_duplicates(["item", "reason"])
        stems = {PurePath(path).stem.casefold() for path in self.data.paths}
        items = left_out["item"].astype(str).str.casefold()
        is_in_norms = items.isin(stems) | items.map(lambda item: PurePath(item).stem).isin(stems)
        lost_a_rating = left_out["reason"].isin(["marked as missing", "no emotion rating", "no rater"])
        has_no_file = left_out["reason"] == "no picture of this name"
        is_whole = has_no_file | left_out[["row", "file"]].isna().all(axis=1)
        lost = left_out[is_whole | (lost_a_rating & ~is_in_norms)]
        return lost.groupby("item", sort=False)["reason"].first()


def _effect(everyone: Dataset, raters: pd.DataFrame) -> pd.DataFrame:
    """How each scale changes without the dropped `raters` or, if there are none, without the flagged."""
    chosen = raters[raters["dropped" if raters["dropped"].any() else "flagged"].astype(bool)]
    if len(chosen) in (0, len(raters)):
        return pd.DataFrame()
    fewer = drop_raters(everyone, chosen[["rater", "scale"]])
    shifts = (pd.DataFrame(fewer.ratings) - everyone.ratings).abs()
    columns = {
        "mean_shift": shifts.mean(),
        "largest_shift": shifts.max(),
        "icc_single_with": reliability(everyone, jackknife=False)["icc_single"],
        "icc_single_without": reliability(fewer, jackknife=False)["icc_single"],
    }
    table = pd.DataFrame(columns).rename_axis("scale")
    return table[table.index.isin(chosen["scale"])]


def examine(everyone: Dataset, named: list[str], drops_flagged: bool, target: float) -> Findings:
    data = drop_raters(everyone, named)  # which refuses a name that is nobody's
    raters = pd.DataFrame(columns=RATER_COLUMNS)
    if trials_of(everyone)["rater"].nunique() > 1:
        raters = screen_raters(everyone)
        raters["dropped"] = raters["rater"].astype(str).isin(named) | (raters["flagged"] & drops_flagged)
        data = drop_raters(everyone, raters.loc[raters["dropped"], ["rater", "scale"]])
    norms = data.norms
    if data.categories is not None:
        norms.insert(0, "category", data.categories)
    table = pd.DataFrame(columns=COLUMNS) if data.ratings is None else reliability(data, target)
    return Findings(
        everyone, data, named, drops_flagged, target, raters, _effect(everyone, raters), table, norms
    )


# In words

POOR = 0.7  # a reliability of the means below which a scale deserves a look
SIGNS = {
    "reversed scale": "a correlation with the other raters' means below 0, at p < 0.01",
    "low agreement": f"a correlation with the other raters' means below {AGREEMENT} times the median rater's, and "
    "lower than theirs at p < 0.01",
    "straight-lining": f"a share of answers other than the commonest below {VARIETY} times the median rater's, or "
    f"a run of one answer over {RUN:.0%} of the ratings and over {LONGER} times the median rater's longest",
    "too fast": f"a median response time below {TIME:.0%} of the median rater's",
}
LOSSES = {
    "no picture of this name": "whose file was not found",
    "no rating": "with no rating in the rows that were used",
    "only dropped raters": "that only excluded raters had rated",
    "marked as missing": "whose ratings were all marked as missing",
}
ICC = (
    "Shrout and Fleiss (1979). Intraclass correlations: Uses in assessing rater reliability. "
    "Psychological Bulletin 86(2), 420-428. doi:10.1037/0033-2909.86.2.420"
)


def _was(count: float) -> str:
    return "was" if count == 1 else "were"


def _span(counts: pd.Series, noun: str) -> str:
    """Such as "10 raters" or "8 to 12 raters"."""
    fewest, most = counts.min(), counts.max()
    return counted(most, noun) if fewest == most else f"{fewest:,.0f} to {counted(most, noun)}"


def _extent(data: Dataset) -> str:
    """Such as "ratings of 55 pictures by 100 raters"."""
    trials = trials_of(data)
    pictures = counted(len(data), "picture")
    if data.ratings is None:
        return f"the emotions chosen for {pictures}"
    if data.emotions is not None:
        return f"ratings and chosen emotions for {pictures}"
    if len(trials) and trials["rater"].notna().all():
        return f"ratings of {pictures} by {counted(trials['rater'].nunique(), 'rater')}"
    return f"ratings of {pictures}"


def _losses(found: Findings) -> str:
    counts = found.lost.value_counts(sort=False)
    return series(
        f"{counted(count, 'picture')} {LOSSES.get(why, f'({why})')}" for why, count in counts.items()
    )


def _agreement_of_votes(found: Findings) -> str:
    """The chance that two votes name the same emotion, or "" where that is unknown."""
    if "votes" not in found.norms or not found.emotions:
        return ""
    voted = found.norms.astype({"votes": float}).query("votes > 1")
    if len(voted) < 2:
        return ""
    shares = voted[found.emotions]
    repeats = (shares**2).sum(axis=1)  # if a vote could be drawn twice
    within = ((voted["votes"] * repeats - 1) / (voted["votes"] - 1)).mean()
    pairs = len(shares) * (len(shares) - 1)
    between = ((shares.sum() ** 2).sum() - repeats.sum()) / pairs
    return f"{within:.0%} of pairs of votes agreed for the same picture, and {between:.0%} for different pictures"


def _sentence(*clauses: str) -> str:
    text = "; ".join(filter(None, clauses))
    return f"{text[:1].upper()}{text[1:]}."


# The five sentences


def _read(found: Findings) -> str:
    rated = series([*found.scales, *[counted(len(found.emotions), "emotion")] * bool(found.emotions)])
    return f"Read for {rated}: {found.everyone.summary or _extent(found.everyone)}."


def _flagged(found: Findings) -> str:
    by_rater = found.raters.astype({"dropped": bool}).groupby("rater")["dropped"]
    dropped = by_rater.any().sum()
    partly = dropped - by_rater.all().sum()
    outcome = f"{counted(dropped, 'rater')} {_was(dropped)} excluded" if dropped else ""
    if partly:
        outcome += f", {partly} of them on some scales only"
    if found.raters.empty:
        return _sentence(
            "nobody was screened, as that needs single ratings on a scale by several named raters"
        )
    if found.judged.empty:
        return _sentence(f"nobody was screened, as no rater gave {FEWEST} ratings on one scale", outcome)
    screened = f"{counted(found.judged['rater'].nunique(), 'rater')} screened"
    names = found.flagged["rater"].unique()
    if not len(names):
        return _sentence(f"of {screened}, none was flagged as careless", outcome)
    flags = (
        f"of {screened}, {len(names):,} {_was(len(names))} flagged as possibly careless ({series(names, 4)})"
    )
    return _sentence(flags, outcome or "their ratings are still in the norms")


def _reliable(found: Findings) -> str:
    icc = found.reliability["icc_mean"].astype(float)
    known = [f"{number(value)} for {scale}" for scale, value in icc[np.isfinite(icc)].items()]
    unknown = icc.index[~np.isfinite(icc)]
    clauses = [
        f"the reliability of the means (ICC) is {series(known)}" if known else "",
        f"the reliability of {series(unknown)} cannot be estimated from these data" if len(unknown) else "",
        _agreement_of_votes(found),
    ]
    return (
        _sentence(*clauses)
        if any(clauses)
        else "Agreement is unknown, as it needs several votes for a picture."
    )


def _needed(found: Findings) -> str:
    table = found.reliability.dropna(subset="raters_needed")
    is_possible = np.isfinite(table["raters_needed"].astype(float))
    needs = [
        f"{counted(row['raters_needed'], 'rater')} for {scale} (it has {row['per_picture']:.0f})"
        for scale, row in table[is_possible].iterrows()
    ]
    hopeless = table.index[~is_possible]
    clauses = [
        f"for a reliability of {found.target:g}, a picture needs {series(needs)}" if needs else "",
        f"raters show no agreement on {series(hopeless)}, so no number is enough" if len(hopeless) else "",
    ]
    if any(clauses):
        return _sentence(*clauses)
    return (
        "The number of raters that is needed can only be worked out from the reliability of a rating scale."
    )


def _doubts_about(scale: str, found: Findings) -> Iterator[str]:
    counts = found.norms[f"{scale}_n"].astype(float)
    if found.reliability.at[scale, "icc_mean"] < POOR:
        yield f"the reliability of {scale} is low"
    if lacking := found.norms[scale].isna().sum():
        yield f"{scale} is missing for {counted(lacking, 'picture')}"
    if thin := (counts < counts.median() / 2).sum():
        yield f"{scale} has under half the usual number of ratings for {counted(thin, 'picture')}"
    trials = trials_of(found.data)
    given = trials.loc[trials["scale"] == scale, "rating"]
    low, high = found.data.ends[scale]
    step = (high - low) / 10
    falls_short = given.min() - low >= step or high - given.max() >= step
    if falls_short and len(given) >= MANY:
        yield f"the ratings of {scale} span only {given.min():g} to {given.max():g} of {low:g} to {high:g}"


def _doubts(found: Findings) -> Iterator[str]:
    """The gravest first: what was not read, then what is weak, and then where the raters part."""
    data = found.data
    if data.reading is not None:
        columns = data.reading.loc[data.reading["note"] != "", "column"].unique()
        if len(columns):
            yield f"{series(map(repr, columns), 3)} could hold ratings, and {_was(len(columns))} not used"
    if len(found.lost):
        yield f"the norms lack {_losses(found)}"
    unexpected = data.left_out[~data.left_out["reason"].isin([*EXPECTED, *LOSSES, *found.lost])]
    for reason, rows in unexpected.groupby("reason", sort=False):
        unit = "row" if rows["row"].notna().any() else "file"
        yield f"{counted(len(rows), unit)} {_was(len(rows))} left out ({reason})"
    for scale in found.scales:
        yield from _doubts_about(scale, found)
    names = short_names(data.paths)
    for scale in found.scales:
        spreads = found.norms[f"{scale}_sd"]
        if spreads.max() > 0:
            yield f"on {scale}, raters differ most about {names[spreads.idxmax()]} (SD {number(spreads.max())})"
            return


def summary_of(found: Findings) -> list[str]:
    doubts = list(_doubts(found))
    look = f"Worth a look: {'; '.join(doubts)}." if doubts else "Nothing else stands out."
    return [_read(found), _flagged(found), _reliable(found), _needed(found), look]


# The methods paragraph


def _screening(found: Findings) -> Iterator[str]:
    judged = found.judged
    if judged.empty:
        return
    signs = ["straight-lining"]
    if judged["agreement"].notna().any():
        signs = ["a reversed scale", "low agreement", *signs]
    if judged["response_time"].notna().any():
        signs.append("speed")
    screened = counted(judged["rater"].nunique(), "rater")
    where = (
        ""
        if len(judged) == len(found.raters)
        else f", on the scales on which they gave {FEWEST} ratings or more,"
    )
    flagged = found.flagged["rater"].nunique()
    yield f"We screened {screened}{where} for {series(signs)}, and flagged {flagged or 'none'}."
    by_sign = found.flagged.assign(sign=found.flagged["reason"].str.split(", ")).explode("sign")
    for sign, rows in by_sign.groupby("sign", sort=False):
        counts = [f"{count} on {scale}" for scale, count in rows["scale"].value_counts(sort=False).items()]
        yield f"The flag '{sign}' ({SIGNS[str(sign)]}) applied to {series(counts)}."


def _exclusions(found: Findings) -> Iterator[str]:
    flagged = found.flagged
    if found.named:
        yield f"We excluded {counted(len(set(found.named)), 'rater')} on all scales [give the reason]."
    is_named = flagged["rater"].astype(str).isin(found.named)
    if not is_named.all():
        others = "other flagged" if is_named.any() else "flagged"
        if found.drops_flagged:
            yield f"We excluded the {others} raters on the scales on which they were flagged."
        else:
            yield f"The {others} raters were kept."
    if found.data is found.everyone:
        return
    if found.emotions:
        yield "The excluded raters' choices of emotion were kept."
    for scale, row in found.effect.dropna().iterrows():
        icc = f"from {number(row['icc_single_with'])} to {number(row['icc_single_without'])}"
        shift = f"{number(row['mean_shift'])} on average"
        yield f"For {scale}, excluding them moved the means by {shift}, and the ICC of a single rater {icc}."


def _with_interval(row: pd.Series, name: str) -> str:
    if pd.isna(row[f"{name}_low"]):
        return number(row[name])
    return f"{number(row[name])} [{number(row[f'{name}_low'])}, {number(row[f'{name}_high'])}]"


def _scale(scale: str, found: Findings) -> Iterator[str]:
    row = found.reliability.loc[scale]
    rated = found.norms[found.norms[scale].notna()]
    low, high = found.data.ends[scale]
    extent = f"The scale for {scale} ran from {low:g} to {high:g}"
    pictures = (
        "each picture" if len(rated) == len(found.norms) else f"each of {counted(len(rated), 'picture')}"
    )
    if rated[f"{scale}_n"].notna().all():
        extent += f", and {pictures} had {_span(rated[f'{scale}_n'], 'rater' if pd.notna(row['raters']) else 'rating')}"
    elif len(rated) < len(found.norms):
        extent += f", and {counted(len(rated), 'picture')} had it"
    yield f"{extent}."
    if np.isfinite(float(row["icc_mean"])):
        means, single = _with_interval(row, "icc_mean"), _with_interval(row, "icc_single")
        halves = (
            f", and its split-half reliability {number(row['split_half'])}"
            if pd.notna(row["split_half"])
            else ""
        )
        yield f"Its {row['model']} ICC was {means} for the means and {single} for a single rater{halves}."


def _statistics(found: Findings) -> Iterator[str]:
    table = found.reliability[np.isfinite(found.reliability["icc_mean"].astype(float))]
    if len(table):
        yield "ICCs are intraclass correlations for absolute agreement (Shrout and Fleiss, 1979)."
    if table["icc_mean_low"].notna().any():
        yield "Brackets hold 95% intervals: the F interval, widened to that of a jackknife over raters and pictures."
    if table["split_half"].notna().any():
        yield "Split halves are averaged over random splits of the raters, with the Spearman-Brown correction."
    if found.norms[[f"{scale}_low" for scale in found.scales]].notna().any(axis=None):
        yield "Each mean has a 95% Wilson score interval with an estimated dispersion."


def _votes(found: Findings) -> Iterator[str]:
    if not found.emotions:
        return
    shares = f"We give each picture's shares of {series(found.emotions)}"
    if "votes" not in found.norms:
        yield f"{shares}."
        return
    yield f"{shares}, from {_span(found.norms['votes'], 'vote')}, with 95% Wilson score intervals."
    if agreement := _agreement_of_votes(found):
        yield _sentence(agreement)


def _model(found: Findings) -> Iterator[str]:
    if found.model is None:
        return
    backbone = found.model.scorer.blocks.backbone
    data = found.model.data
    pictures = (
        "all pictures" if len(data) == len(found.data) else f"the {len(data):,} pictures that could be read"
    )
    related = "duplicates" if data.group_labels is None else "duplicates and pictures of one group"
    yield (
        f"We fitted a kernel model to features of {pictures} from {backbone.name} (revision {backbone.revision[:12]}), "
        f"and tested it by five-fold cross-validation, with any {related} in one fold."
    )
    table = found.model.tables["validation"]
    results = [
        f"{number(r)} for {target}" for target, r in table["r"].xs("model", level="method").dropna().items()
    ]
    yield f"Its held-out r was {series(results)}."
    for rival, gains in table["gain_low"].drop("model", level="method").groupby("method", sort=False):
        beaten = gains.index.get_level_values("target")[gains > 0]
        where = (
            f"for {series(beaten)}{'' if len(beaten) == len(gains) else ' only'}"
            if len(beaten)
            else "for no rating"
        )
        yield f"Its absolute error was reliably below that of the {rival} {where}."
    yield "That was judged by a corrected resampled t-test over the folds, at p < 0.05."


def methods_of(found: Findings) -> str:
    sentences = [*found.everyone.decisions.values(), *_screening(found), *_exclusions(found)]
    if found.data is found.everyone:
        sentences.insert(0, f"We analyzed {_extent(found.data)}.")
    else:
        sentences = [
            f"We began with {_extent(found.everyone)}.",
            *sentences,
            f"That left {_extent(found.data)}.",
        ]
    if len(found.lost):
        sentences.append(f"The norms do not include {_losses(found)}.")
    for scale in found.scales:
        sentences += _scale(scale, found)
    sentences += [*_statistics(found), *_votes(found), *_model(found)]
    sentences.append(software() if found.model is None else software("scikit-learn", "torch"))
    paragraph = " ".join(sentences)
    return f"{paragraph}\n\n{ICC}" if "Shrout" in paragraph else paragraph
