"""Trials have raters, raters differ, and each gives one rating of a picture on a scale."""

import re

import numpy as np
import pandas as pd

from .questions import FILE, LABEL, ROW, Answer, RatingsError, Reading, Table
from .rows import MAX_LEVELS
from .words import MEANS, by_text, distinct, holds_numbers, is_emotion, number, plain, role, says_answer

KEYS = ["rater", "picture", "scale"]
SURE = 20  # answers that two people do not share by chance
FOOTER_ROWS = 8  # at the end of a table with a column per picture, that may hold statistics
ROUNDING = 0.051  # of a mean that is shown with one decimal
OCCASION = re.compile(
    "(?i)session|block|phase|wave|condition|stat"
)  # puts an answer first, and decides nothing
_STATISTICS = (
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
)


def _groups(entries: pd.DataFrame, keys: list[str]) -> pd.api.typing.DataFrameGroupBy:
    return entries.groupby(keys, observed=True, sort=False)


def without_statistics(entries: pd.DataFrame, tables: list[Table], reading: Reading) -> pd.DataFrame:
    """A row of means is no rater, and neither are the rows that come with it. It is known by name or by its numbers."""
    names = by_text(entries["rater"], lambda name: plain(name).strip(":."))
    is_footer = pd.Series(names).isin(MEANS - {"m", "mn"}).to_numpy()
    if is_footer.any():
        is_footer = pd.Series(names).isin([*MEANS, *_STATISTICS]).to_numpy()
    for table in tables:
        for _, lines in table.cells.groupby(FILE).groups.items() if table.origins else ():
            rows = entries[entries["line"].between(lines[0], lines[-1])] if len(lines) > 2 else entries[:0]
            rows = rows.assign(value=by_text(rows["text"], number, float))
            grid = rows.pivot_table("value", "line", ["picture", "scale"], observed=True)
            for position in range(max(2, len(grid) - FOOTER_ROWS), len(grid)):
                row = grid.iloc[position].dropna()
                errors = (row - grid.iloc[:position].mean()[row.index]).abs()
                if (
                    len(row) > 2
                    and (row % 1).any()
                    and (errors < ROUNDING).all()
                    and grid[:position].std().max() > 0
                ):
                    is_footer = is_footer | entries["line"].isin(grid.index[position:]).to_numpy()
    return reading.drop(entries, is_footer, "a row of statistics")


def with_raters(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The entries with one spelling of each rater. Where files without raters share pictures, each is a rater."""
    options = reading.options
    spellings: dict[str, str] = {}
    raters = by_text(entries["rater"], lambda name: spellings.setdefault(plain(name), name))
    files = pd.Categorical(reading.places["file"])[entries["line"].to_numpy()]
    entries = entries.assign(rater=pd.Categorical(raters), file=files)
    is_nameless = entries["rater"] == ""
    has_names = entries["file"].isin(entries["file"][~is_nameless])
    entries = reading.drop(entries, is_nameless & has_names, "no rater")
    is_nameless = entries["rater"] == ""
    if not is_nameless.any():
        return (
            entries.drop(columns=["sd", "n"], errors="ignore")
            if entries.duplicated(KEYS[1:]).any()
            else entries
        )
    are_means = entries.filter(["sd", "n"]).notna().any(axis=None)
    is_shared = _groups(entries, KEYS[1:])["file"].transform("nunique") > 1
    if not is_shared.any() or (are_means and is_nameless.all()):
        return entries
    if not is_nameless.all() and (is_shared & is_nameless).any() and not options.settles(FILE):
        files = entries["file"][is_shared & is_nameless].unique().tolist()
        answers = [options.answer("If they hold norms or a list of the pictures", ignore=files)]
        answers.append(options.answer("If each is one rater's", ignore=[FILE]))
        raise RatingsError(
            f"{files[:5]} name no rater, unlike other files that rate the same pictures.", answers
        )
    raters = np.where(is_nameless, entries["file"], entries["rater"])
    return entries.assign(rater=pd.Categorical(raters)).drop(columns=["sd", "n"], errors="ignore")


def check_agreement(entries: pd.DataFrame, others: pd.DataFrame, reading: Reading) -> None:
    """A column on which all raters of every picture agree describes the pictures, and is no answer."""
    options = reading.options
    pictures = _groups(entries, ["column", "scale", "picture"])
    counts = pictures[["rater", "text"]].nunique() - 1
    counts = counts.groupby(level="column", observed=True).sum()
    counts = counts[counts["rater"] > 0]
    if options.copies == "keep":
        return
    for column in counts.index[counts["text"] == 0]:
        rows = entries[entries["column"] == column]
        scale = rows["scale"].iloc[0]
        if rows["emotion"].iloc[0] and scale != LABEL:
            continue  # an emotion that nobody chose
        cells = others.loc[rows["line"]].drop(columns=FILE, errors="ignore")
        varies = cells.groupby(rows["picture"].to_numpy()).nunique().max() > 1
        headers = sorted(varies.index[varies], key=says_answer, reverse=True)
        numeric = [
            name
            for name in headers
            if role(name).kind in ("rating", "unknown") and holds_numbers(cells[name])
        ]
        labels = [name for name in headers if scale == LABEL and any(map(is_emotion, distinct(cells[name])))]
        has_more = entries["column"].nunique() > 1
        if not (numeric or labels or counts["text"].any() or counts.at[column, "rater"] >= SURE):
            continue
        kept = entries[(entries["column"] != column) & (entries["emotion"] == "")].drop_duplicates("column")
        scales = kept.groupby("scale", observed=True)["column"].unique().map(list).to_dict()
        choices = {name: {"label": name} for name in labels}
        choices |= {name: scales | {"rating" if scale == LABEL else scale: name} for name in numeric[:3]}
        answers = [
            options.answer(f"If the answers are in {name!r}", columns=columns, ignore=[column])
            for name, columns in choices.items()
        ]
        if has_more or not answers or numeric:
            answers.insert(
                len(labels) if has_more else len(answers), options.answer("To leave it out", ignore=[column])
            )
        answers.append(options.answer("If the raters did agree", copies="keep"))
        raise RatingsError(
            f"{reading.cell(rows, slice(None))}, and all raters of each picture agree there. "
            "Does it describe the pictures?",
            answers,
        )


def without_copies(entries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Two raters with the same answers are one, if only their files tell them apart, or chance cannot explain it."""
    options = reading.options
    content = entries.filter(["picture", "scale", "emotion", "value", "response_time"])
    hashed = entries[["rater", "file", "line", "value"]].assign(
        hash=pd.util.hash_pandas_object(content, index=False)
    )
    raters = _groups(hashed, ["rater"]).agg(
        hash=("hash", "sum"),
        line=("line", "min"),
        count=("line", "size"),
        variety=("value", "nunique"),
        file=("file", "first"),
    )
    is_file = np.array([name.endswith(file) for name, file in raters["file"].items()], bool)
    raters = raters[is_file | ((raters["count"] >= SURE) & (raters["variety"] > 2))]
    copies = raters[raters.duplicated("hash")]
    if copies.empty or options.copies == "keep":
        return entries
    if options.copies is None:
        lines = raters["line"][raters["hash"] == copies["hash"].iloc[0]][:2]
        answers = [options.answer("If one is a copy", copies="drop")]
        answers.append(options.answer("If they are two people", copies="keep"))
        raise RatingsError(
            f"{reading.place(*lines)} begin two raters whose answers are all the same.", answers
        )
    reading.decide("copies", f"Copies of another rater's answers were left out ({len(copies):,} in all).")
    return reading.drop(entries, entries["rater"].isin(copies.index), "a copy of another rater")


def _ask_about_repeats(
    repeated: pd.DataFrame, others: pd.DataFrame, tables: list[Table], reading: Reading
) -> RatingsError:
    """The question names a column that tells the rows apart."""
    options = reading.options
    group = _groups(repeated, KEYS).ngroup().to_numpy()
    first = repeated.iloc[0]
    cells = others.loc[repeated["line"]]
    told = {}  # by header, how many of the repeats it explains
    for header, column in cells.items():
        codes, levels = pd.factorize(column)
        if count := len(np.unique(group * len(levels) + codes)) - group.max() - 1:
            told[header] = (len(levels), count)
    headers = sorted(
        told,
        key=lambda name: (
            -told[name][1],
            role(name).kind != "other" and holds_numbers(cells[name]),
            told[name][0],
        ),
    )
    headers = [name for name in headers if role(name).kind != "response_time"]
    kinds = [
        name
        for name in headers
        if told[name][0] <= MAX_LEVELS and told[name][0] ** 2 <= 2 * len(repeated) + 2
    ]
    cause = f"{reading.place(*repeated['line'][group == 0][:2])} rate the same picture, {first['item']!r}"
    answers: list[Answer] = []
    if first["scale"] == LABEL:
        for name in [
            name for name in headers if holds_numbers(cells[name]) and role(name).kind != "response_time"
        ][:1]:
            answers.append(options.answer(f"If {name!r} counts votes", columns={"votes": name}))
            answers.append(
                options.answer("If it rates that emotion", columns={"scale": first["column"], "rating": name})
            )
    are_means = "n" in repeated or "sd" in repeated
    if not first["rater"] and not are_means:
        cause += ", and name no rater"
        whole = [
            name for name in headers if told[name][1] == len(repeated) - group.max() - 1 and name != FILE
        ]
        for name in sorted(whole, key=lambda name: told[name][0])[:2]:
            answers.append(options.answer(f"If {name!r} names the raters", columns={"rater": name}))
        answers.append(options.answer("If each row is another rater's", columns={"rater": ROW}))
    elif first["rater"]:
        cause += ", for one rater"
    settled = {}
    if FILE in told and first["rater"]:
        named = list(
            dict.fromkeys(name for table in tables for name, use in table.uses.items() if use == "rater")
        )
        answers.append(options.answer("If each file has other people", columns={"rater": [*named, FILE]}))
        settled = {"ignore": [FILE]}
    for name in [name for name in kinds if not settled or OCCASION.search(name)][:1]:
        levels = cells[name].unique().tolist()
        cause += f". The column {name!r} tells them apart, with {levels}"
        choices = [
            options.answer(f"For the rows with {level!r}", where={name: level}) for level in levels[:4]
        ]
        if not (role(first["column"]).name or first["emotion"] or "scale" in options.columns):
            choices.append(
                options.answer("If those are scales", columns={"scale": name, "rating": first["column"]})
            )
        answers = choices + answers if OCCASION.search(name) else answers + choices
    answers.append(options.answer("To use the first", repeats="first", **settled))
    answers.append(options.answer("To use their mean", repeats="mean", **settled))
    return RatingsError(f"{cause}.", answers)


def once_each(
    entries: pd.DataFrame, others: pd.DataFrame, tables: list[Table], reading: Reading
) -> pd.DataFrame:
    """One entry per rater, picture and scale. Repeats that all say the same need no question."""
    options = reading.options
    is_repeated = entries.duplicated(KEYS, keep=False)
    if not is_repeated.any():
        return entries
    repeated = entries[is_repeated].sort_values("line", kind="stable")
    is_later = repeated.duplicated(KEYS)
    differs = ~repeated.filter([*KEYS, "emotion", "value", "n"]).duplicated() & is_later
    spans_files = (
        (_groups(repeated, KEYS)["file"].nunique() > 1).any() and FILE in others and repeated["rater"].iloc[0]
    )
    if differs.any() and (options.repeats is None or spans_files):
        start = repeated[KEYS].eq(repeated[KEYS][differs].iloc[0]).all(axis=1)
        raise _ask_about_repeats(pd.concat([repeated[start], repeated[~start]]), others, tables, reading)
    count = f"{is_later.sum():,}"
    if options.repeats != "mean" or not differs.any():
        reading.decide(
            "repeats", f"Where a rating was repeated, the first was used ({count} repeats left out)."
        )
        return reading.drop(entries, entries.index.isin(repeated.index[is_later]), "a repeated rating")
    reading.decide("repeats", f"Repeated ratings were averaged ({count} repeats).")
    reading.averaged += repeated["line"].tolist()
    weights = repeated["n"].fillna(1) if "n" in repeated else pd.Series(1.0, repeated.index)
    totals = weights.groupby(_groups(repeated, KEYS).ngroup()).transform("sum")
    repeated = repeated.assign(value=repeated["value"] * weights / totals)
    how = dict.fromkeys(["line", "item", "column", "file", "text"], "first") | {"response_time": "mean"}
    groups = _groups(repeated, [*KEYS, "emotion"])
    means = groups.agg({name: how[name] for name in how if name in repeated})
    means = means.join(groups[repeated.columns.intersection(["value", "n"])].sum(min_count=1))
    return pd.concat([entries[~is_repeated], means.reset_index()], ignore_index=True)
