"""Trials have raters, raters differ, and each gives one rating of a picture on a scale."""

import re

import numpy as np
import pandas as pd

from .questions import FILE, LABEL, ROW, RatingsError, Reading, grouped
from .rows import MAX_LEVELS
from .words import by_text, categorical, distinct, holds_numbers, is_emotion, number, plain, role

KEYS = ["rater", "picture", "scale"]
SURE = 20  # answers that two people do not share by chance
FOOTER_ROWS = 8  # at the end of a table with a column per picture, that may hold statistics
ROUNDING = 0.051  # of a mean that is shown with one decimal
_MEANS = ["mean", "means", "average", "avg"]
_SPREADS = [
    "sd",
    "std",
    "stdev",
    "se",
    "sem",
    "n",
    "count",
    "sum",
    "total",
    "min",
    "max",
    "median",
    "variance",
]
_OCCASION = re.compile(
    "(?i)session|block|phase|wave|condition|stat"
)  # puts an answer first, and decides nothing


def without_statistics(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """A row of means is no rater, nor are the rows that come with it. It is known by its name or by its numbers."""
    names = {name: plain(name).strip(":.") for name in entries["rater"].unique()}
    statistics = _MEANS + _SPREADS if set(_MEANS) & set(names.values()) else []
    is_footer = entries["rater"].isin([name for name in names if names[name] in statistics])
    if any(table.origins for table in reading.tables):
        rows = entries.assign(value=by_text(entries["text"], number, float))
        above = grouped(rows, "file", "picture", "scale")["value"]
        means = (above.cumsum() - rows["value"]) / above.cumcount()
        is_mean = ((rows["value"] - means).abs() < ROUNDING) & (above.cumcount() > 1)
        lines = grouped(rows.assign(is_mean=is_mean, is_fraction=rows["value"] % 1 > 0), "file", "line")
        are_means = lines["is_mean"].all() & lines["is_fraction"].any() & (lines["picture"].nunique() > 2)
        is_below = grouped(grouped(are_means, "file").tail(FOOTER_ROWS), "file").cummax()
        is_footer |= entries["line"].isin(is_below.index.get_level_values("line")[is_below])
    return reading.drop(entries, is_footer, "a row of statistics")


def with_raters(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The entries with one spelling of each rater. Where files without raters share pictures, each is a rater."""
    options = reading.options
    has_names = entries["file"].isin(entries["file"][entries["rater"] != ""])
    entries = reading.drop(entries, has_names & (entries["rater"] == ""), "no rater")
    spellings: dict[str, str] = {}
    raters = entries["rater"].map(lambda name: spellings.setdefault(plain(name), name)).astype("category")
    is_nameless = raters == ""
    if not is_nameless.any():
        return entries.assign(rater=raters)
    is_shared = grouped(entries, "picture", "scale")["file"].transform("nunique") > 1
    files = entries["file"][is_shared & is_nameless].unique().tolist()
    if files and has_names.any() and not options.settles(FILE):
        answers = [options.answer("If they hold norms or a list of the pictures", ignore=files)]
        answers.append(options.answer("If each is one rater's", ignore=[FILE]))
        raise RatingsError(
            f"{files[:5]} name no rater, unlike other files that rate the same pictures.", answers
        )
    if files and (has_names.any() or not {"sd", "n"} & set(entries)):
        raters = categorical(np.where(is_nameless, entries["file"], raters))
    return entries.assign(rater=raters)


def check_agreement(entries: pd.DataFrame, reading: Reading) -> None:
    """A column on which all raters of every picture agree describes the pictures, and is no answer."""
    options = reading.options
    answered = entries[(entries["emotion"] == "") | (entries["scale"] == LABEL)]
    further = grouped(answered, "column", "scale", "picture")[["rater", "text"]].nunique() - 1
    further = grouped(further, "column", "scale").sum().query("rater > 0")
    for column, scale in further.index[(further["text"] == 0) & (options.copies != "keep")]:
        others = reading.others
        rivals = [header for table in reading.tables for header in table.doubts]
        if scale == LABEL:
            rivals = [header for header in others if any(map(is_emotion, distinct(others[header])))]
        if rivals or further["text"].any() or further["rater"].max() >= SURE:
            scales = {"label": ""} if scale == LABEL else reading.scales(entries)
            key = "label" if scale == LABEL else scale
            answers = [
                options.answer(
                    f"If the answers are in {header!r}", columns=scales | {key: header}, ignore=[column]
                )
                for header in rivals[:3]
            ]
            position = 0 if further["text"].any() else len(answers)
            if entries["column"].nunique() > 1 or (rivals and scale == LABEL):
                answers.insert(position, options.answer("To leave it out", ignore=[column]))
            answers.append(options.answer("If the raters did agree", copies="keep"))
            cause = (
                f"All raters of each picture agree in the column {column!r}. Does it describe the pictures?"
            )
            raise RatingsError(cause, answers)


def without_copies(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Two raters with the same answers are one, if only their files tell them apart, or chance cannot explain it."""
    options = reading.options
    content = entries.filter(["picture", "scale", "emotion", "value", "response_time"])
    groups = grouped(entries.assign(hash=pd.util.hash_pandas_object(content, index=False)), "rater")
    raters = groups.agg({"hash": "sum", "line": "min", "value": "nunique", "file": "first"})
    is_file = np.array([name.endswith(file) for name, file in raters["file"].items()], bool)
    raters = raters[is_file | ((groups.size() >= SURE) & (raters["value"] > 2))]
    copies = raters[raters.duplicated("hash")]
    if copies.empty or options.copies == "keep":
        return entries
    if options.copies is None:
        lines = raters["line"][raters["hash"] == copies["hash"].iloc[0]].iloc[:2]
        answers = [options.answer("If one is a copy", copies="drop")]
        answers.append(options.answer("If they are two people", copies="keep"))
        raise RatingsError(
            f"{reading.place(*lines)} begin two raters whose answers are all the same.", answers
        )
    reading.decide("copies", f"Copies of another rater's answers were left out ({len(copies):,} in all).")
    return reading.drop(entries, entries["rater"].isin(copies.index), "a copy of another rater")


def _ask_about_repeats(repeated: pd.DataFrame, second: pd.Series, reading: Reading) -> RatingsError:
    """The question names a column that tells the rows apart: the one that leaves fewest repeats, with fewest levels."""
    options = reading.options
    group = grouped(repeated, *KEYS).ngroup().to_numpy()
    cells = reading.others.loc[repeated["line"]]
    told = {header: cells[header].groupby(group).nunique().sum() for header in cells}
    levels = {header: cells[header].unique().tolist() for header in cells if told[header] > group.max() + 1}
    headers = sorted(levels, key=lambda header: (-told[header], len(levels[header])))
    headers = [header for header in headers if role(header).kind != "response_time"]
    lines = repeated["line"][repeated[KEYS].eq(second[KEYS]).all(axis=1)].iloc[:2]
    cause = f"{reading.place(*lines)} rate the same picture, {second['item']!r}, "
    cause += "for one rater." if second["rater"] else "and name no rater."
    answers = []
    settled = {}
    if second["scale"] == LABEL:
        for header in [header for header in headers if holds_numbers(cells[header])][:1]:
            answers.append(options.answer(f"If {header!r} counts votes", columns={"votes": header}))
            rated = {"scale": second["column"], "rating": header}
            answers.append(options.answer("If it rates that emotion", columns=rated))
    if not second["rater"] and not {"sd", "n"} & set(repeated):
        for header in [header for header in headers if told[header] == len(repeated)][:2]:
            answers.append(options.answer(f"If {header!r} names the raters", columns={"rater": header}))
        answers.append(options.answer("If each row is another rater's", columns={"rater": ROW}))
    elif second["rater"] and FILE in headers:
        named = {header for table in reading.tables for header, use in table.uses.items() if use == "rater"}
        answers.append(
            options.answer("If each file has other people", columns={"rater": [*sorted(named), FILE]})
        )
        headers = list(filter(_OCCASION.search, headers))
        settled = {"ignore": [FILE]}
    few = min(MAX_LEVELS, max(2, len(repeated) / 2))  # more levels count trials
    for header in [header for header in headers if len(levels[header]) <= few][:1]:
        cause += f" The column {header!r} tells them apart, with {levels[header]}."
        choices = [options.answer(f"For {level!r}", where={header: level}) for level in levels[header][:4]]
        if not (role(second["column"]).name or second["emotion"] or "scale" in options.columns):
            choices.append(
                options.answer("If each is a scale", columns={"scale": header, "rating": second["column"]})
            )
        answers = choices + answers if _OCCASION.search(header) else answers + choices
    answers.append(options.answer("To use the first", repeats="first", **settled))
    answers.append(options.answer("To use their mean", repeats="mean", **settled))
    return RatingsError(cause, answers)


def once_each(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """One entry per rater, picture and scale. Repeats that all say the same need no question."""
    options = reading.options
    is_repeated = entries.duplicated(KEYS, keep=False)
    if not is_repeated.any():
        return entries
    repeated = entries[is_repeated].sort_values("line", kind="stable")
    is_later = repeated.duplicated(KEYS)
    differing = repeated[is_later & ~repeated.duplicated([*KEYS, "emotion", "value"])]
    spans_files = grouped(repeated[repeated["rater"] != ""], *KEYS)["file"].nunique().max() > 1
    if len(differing) and (options.repeats is None or (spans_files and not options.settles(FILE))):
        raise _ask_about_repeats(repeated, differing.iloc[0], reading)
    if options.repeats != "mean" or differing.empty:
        reading.decide(
            "repeats", f"Where a rating was repeated, the first was used ({is_later.sum():,} left out)."
        )
        return reading.drop(entries, entries.index.isin(repeated.index[is_later]), "a repeated rating")
    reading.decide("repeats", f"Repeated ratings were averaged ({is_later.sum():,} beyond the first).")
    reading.averaged += repeated["line"].tolist()
    # Means count by their N, and a rater's labels share one vote.
    repeated["weight"] = repeated["n"].fillna(1) if "n" in repeated else 1
    repeated["value"] *= repeated["weight"] / grouped(repeated, *KEYS)["weight"].transform("sum")
    groups = grouped(repeated, *KEYS, "emotion")
    means = groups[["line", "item", "column", "file"]].first()
    means = means.join(groups[repeated.columns.intersection(["value", "n"])].sum(min_count=1))
    means = means.join(groups[repeated.columns.intersection(["response_time"])].mean())
    return pd.concat([entries[~is_repeated], means.reset_index()], ignore_index=True)
