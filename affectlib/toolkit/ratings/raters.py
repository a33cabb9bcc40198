"""Trials have raters, raters differ, and each gives one rating of a picture on a scale."""

import re

import numpy as np
import pandas as pd

from .questions import FILE, LABEL, ROW, Answer, RatingsError, Reading, group_sums, grouped, scales_of
from .rows import AVERAGED, MAX_LEVELS
from .words import by_text, categorical, distinct, holds_numbers, is_emotion, plain, role

KEYS = ["rater", "picture", "scale"]
SURE = 20  # answers that two people do not share by chance
ROUNDING = 0.051  # of a mean that is shown with one decimal
_MEAN = re.compile(r"(?i)(means?|average|avg|overall|total)\W*")
_OCCASION = re.compile("(?i)session|block|phase|wave|condition|stat")  # headers whose cells are not personal


def hold_means(entries: pd.DataFrame) -> bool:
    """Whether these are norms: they state an SD or an N, and name no rater."""
    return not {"sd", "n"}.isdisjoint(entries) and (entries["rater"] == "").all()


def with_raters(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The entries with one spelling of each rater. Where files without raters share pictures, each is a rater."""
    has_names = entries["file"].isin(entries["file"][entries["rater"] != ""].unique())
    lacks_name = has_names & (entries["rater"] == "")
    if 2 * lacks_name.sum() >= has_names.sum() > 0:  # as when only each rater's first row has the name
        cause = (
            f"{reading.cell(entries[lacks_name])} but names no rater, like many rows. Fill the names in, or:"
        )
        raise RatingsError(cause, [reading.answer("To do without raters' names", columns={"rater": ROW})])
    entries = reading.drop(entries, lacks_name, "no rater")
    spellings: dict[str, str] = {}
    raters = entries["rater"].map(lambda name: spellings.setdefault(plain(name), name)).astype("category")
    is_nameless = raters == ""
    if is_nameless.any():
        is_shared = grouped(entries, "picture", "scale")["file"].transform("nunique") > 1
        files = entries["file"][is_shared & is_nameless].unique().tolist()
        if files and has_names.any() and not reading.settles(FILE):
            answers = [reading.answer("If they hold norms or a list of the pictures", ignore=files)]
            answers.append(reading.answer("If each is one rater's", ignore=[FILE]))
            raise RatingsError(
                f"{files[:5]} name no rater, unlike other files that rate the same pictures.", answers
            )
        if files and not hold_means(entries):
            raters = categorical(np.where(is_nameless, entries["file"], raters))
    return entries.assign(rater=raters)


def check_footer(entries: pd.DataFrame, reading: Reading) -> None:
    """A row of means is no rater or picture. Its name shows it or, among a column per picture, its numbers."""
    is_mean = by_text(entries["rater"], _MEAN.fullmatch, bool)
    is_mean |= by_text(entries["item"], _MEAN.fullmatch, bool)
    if reading.origins:
        is_mean |= by_text(reading.cells.iloc[:, 2], _MEAN.fullmatch, bool)[entries["line"]]
        values = entries["value"]
        above = grouped(entries, "file", "picture", "scale")["value"]
        means = (above.cumsum() - values) / above.cumcount()
        is_equal = ((values - means).abs() < ROUNDING) & (above.cumcount() > 1)
        lines = grouped(entries.assign(is_equal=is_equal, is_fraction=values % 1 > 0), "line")
        is_sure = lines["is_fraction"].transform("sum") > 1
        is_mean |= lines["is_equal"].transform("all") & is_sure
    reading.refuse(entries[is_mean], "that row holds means. Delete the rows of statistics.")


def check_agreement(entries: pd.DataFrame, others: pd.DataFrame, reading: Reading) -> None:
    """A column on which all raters of every picture agree describes the pictures, and is no answer."""
    answered = entries[(entries["emotion"] == "") | (entries["scale"] == LABEL)]
    further = grouped(answered, "column", "scale", "picture")["text"].agg(rater="size", text="nunique") - 1
    further = grouped(further, "column", "scale").sum().query("rater > 0")
    for column, scale in further.index[(further["text"] == 0) & (reading.options.copies != "keep")]:
        rivals = reading.doubts
        scales = scales_of(entries)
        if scale == LABEL:
            scale = "label"
            rivals = [header for header in others if any(map(is_emotion, distinct(others[header])))]
        answers = []
        for header in rivals[:3]:
            answers.append(
                reading.answer(
                    f"If the answers are in {header!r}", columns=scales | {scale: header}, ignore=[column]
                )
            )
        if further["text"].any():
            answers.insert(0, reading.answer("To leave it out", ignore=[column]))
        if answers or further["rater"].max() >= SURE:
            answers.append(reading.answer("If the raters did agree", copies="keep"))
            cause = (
                f"All raters of each picture agree in the column {column!r}. Does it describe the pictures?"
            )
            raise RatingsError(cause, answers)


def without_copies(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Two raters with the same answers may be one, if only their files tell them apart, or it cannot be chance."""
    content = entries.filter(["picture", "scale", "emotion", "value", "response_time"])
    groups = grouped(entries.assign(hash=pd.util.hash_pandas_object(content, index=False)), "rater")
    raters = groups.agg({"hash": "sum", "line": "min", "value": "nunique", "file": "first"})
    is_file = np.array([name.endswith(file) for name, file in raters["file"].items()], bool)
    raters = raters[is_file | ((groups.size() >= SURE) & (raters["value"] > 2))]
    copies = raters[raters.duplicated("hash")]
    if copies.empty or reading.options.copies == "keep":
        return entries
    if reading.options.copies is None:
        lines = raters["line"][raters["hash"] == copies["hash"].iloc[0]].iloc[:2]
        answers = [reading.answer("If one is a copy", copies="drop")]
        answers.append(reading.answer("If they are two people", copies="keep"))
        raise RatingsError(
            f"{reading.place(*lines)} begin two raters whose answers are all the same.", answers
        )
    reading.decide("copies", f"Copies of another rater's answers were left out ({len(copies):,} in all).")
    return reading.drop(entries, entries["rater"].isin(copies.index), "a copy of another rater")


def _telling_columns(cells: pd.DataFrame, groups: pd.Series) -> list[str]:
    """The columns that tell the rows of a group apart: first the one that leaves fewest repeats, with fewest levels."""
    told = cells.groupby(groups).nunique().sum()
    levels = cells.nunique()

    def rank(header: str) -> tuple:
        return -told[header], levels[header], not _OCCASION.search(header), header != FILE

    headers = told.index[told > groups.nunique()]
    return sorted((header for header in headers if role(header).kind != "response_time"), key=rank)


def _rater_columns(reading: Reading) -> list[str]:
    return [header for header, use in reading.uses.items() if use == "rater"]


def _answers_by_column(
    header: str, entries: pd.DataFrame, repeated: pd.DataFrame, second: pd.Series, reading: Reading
) -> list[Answer]:
    """What a column that tells repeats apart may hold.

    Its cells may name people, so they are shown only if raters share them, or they are of occasions or of norms.
    """
    column = reading.others(entries)[header]
    cells = column[repeated.index]
    named = _rater_columns(reading)
    is_occasion = _OCCASION.search(header)
    has_few = cells.nunique() <= min(MAX_LEVELS, max(2, len(repeated) / 2))  # more levels count trials
    is_shared = entries["rater"].groupby(column, observed=True).nunique().max() > 1

    answers = []
    if second["scale"] == LABEL and holds_numbers(cells) and not is_occasion:
        strengths = {"scale": second["column"], "rating": header}
        as_strengths = reading.answer("If it rates that emotion", columns=strengths)
        as_votes = reading.answer(f"If {header!r} counts votes", columns={"votes": header})
        answers = [as_strengths, as_votes] if named else [as_votes, as_strengths]
    elif is_occasion or (has_few and (is_shared or hold_means(repeated))):
        answers = [reading.answer(f"For {level!r}", where={header: level}) for level in cells.unique()[:4]]
    elif has_few or not named:
        answers = [reading.answer(f"If {header!r} names the raters", columns={"rater": [*named, header]})]

    knows_scale = role(second["column"]).name or second["emotion"] or "scale" in reading.options.columns
    if has_few and not knows_scale:
        scales = {"scale": header, "rating": second["column"]}
        answers.append(reading.answer("If each is a scale", columns=scales))
    return answers


def _ask_about_repeats(
    entries: pd.DataFrame, repeated: pd.DataFrame, second: pd.Series, reading: Reading
) -> RatingsError:
    """The question about `second`, the first of the `repeated` entries that contradicts an earlier one."""
    groups = grouped(repeated, *KEYS).ngroup()
    first_line = repeated["line"][groups == groups[second.name]].iloc[0]
    cause = f"{reading.place(first_line, second['line'])} rate the same picture, {second['item']!r}, "
    cause += "for one rater." if second["rater"] else "and name no rater."

    answers = []
    headers = _telling_columns(reading.others(repeated), groups)
    if headers:
        cause += f" The column {headers[0]!r} tells them apart, and where= can choose by it."
        if headers[0] != FILE:
            answers = _answers_by_column(headers[0], entries, repeated, second, reading)

    are_norms = hold_means(repeated)
    settled = {}
    if not (second["rater"] or are_norms):
        answers.append(reading.answer("If each row is another rater's", columns={"rater": ROW}))
    elif second["rater"] and FILE in headers:
        with_file = {"rater": [*_rater_columns(reading), FILE]}
        answers.append(reading.answer("If each file has other people", columns=with_file))
        settled = {"ignore": [FILE]}
    answers.append(reading.answer("To use the first", repeats="first", **settled))
    if not are_norms:
        answers.append(reading.answer("To use their mean", repeats="mean", **settled))
    return RatingsError(cause, answers)


def once_each(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """One entry per rater, picture and scale. Repeats that all say the same need no question."""
    choice = reading.options.repeats
    repeated = entries[entries.duplicated(KEYS, keep=False)].sort_values("line", kind="stable")
    if repeated.empty:
        return entries
    is_later = repeated.duplicated(KEYS)
    differing = repeated[is_later & ~repeated.duplicated([*KEYS, "emotion", "value"])]
    spans_files = grouped(repeated[repeated["rater"] != ""], *KEYS)["file"].nunique().max() > 1
    is_open = choice is None or (choice == "mean" and hold_means(repeated))  # means have unequal weights
    if len(differing) and (is_open or (spans_files and not reading.settles(FILE))):
        raise _ask_about_repeats(entries, repeated, differing.iloc[0], reading)
    if choice != "mean" or differing.empty:
        reading.decide(
            "repeats", f"Where a rating was repeated, the first was used ({is_later.sum():,} left out)."
        )
        return reading.drop(entries, entries.index.isin(repeated.index[is_later]), "a repeated rating")
    reading.decide("repeats", f"Repeated ratings were averaged ({is_later.sum():,} beyond the first).")
    groups = grouped(repeated, *KEYS, "emotion")
    counts = grouped(repeated, *KEYS)["value"].transform("size")  # a rater's labels share one vote
    entries.loc[repeated.index, "value"] = group_sums(repeated, *KEYS, "emotion") / counts
    if "response_time" in entries:
        entries.loc[repeated.index, "response_time"] = groups["response_time"].transform("mean")
    return reading.drop(entries, entries.index.isin(repeated.index[groups.cumcount() > 0]), AVERAGED)
