"""Which rows count: those that the user and the platform choose, if they are trials of one kind.

Trials have raters, raters differ, and each gives one rating of a picture on a scale.
"""

import re

import numpy as np
import pandas as pd

from .platforms import matches
from .questions import FILE, LABEL, ROW, Answer, RatingsError, Reading, group_sums, grouped, scales_of
from .sheets import UNREAD
from .words import (
    SETS_APART,
    by_text,
    categorical,
    distinct,
    holds_numbers,
    is_blank,
    is_emotion,
    is_number,
    mentioned_scale,
    plain,
    role,
)

MAX_LEVELS = 12  # of a column whose cells a question lists
NO = ("0", "false", "no")
KEYS = ["rater", "picture", "scale"]
SURE = 20  # answers that two people do not share by chance
ROUNDING = 0.051  # of a mean that is shown with one decimal
_MEAN = re.compile(r"(?i:means?|average|avg|overall|(grand )?total)\W*|All")  # pandas calls its margins "All"
_OCCASION = re.compile("(?i)session|block|phase|wave|condition|stat")  # headers whose cells are not personal

NOT_CHOSEN = "not chosen by where="
NOT_FINAL = "not a final answer"
REJECTED = "marked as a preview, a test, spam or rejected"
UNRATED = "no rating in this row"
TEXT_FILE = "a .txt file, which is read only if it is named"
AVERAGED = "averaged with an earlier rating"
# Reasons for leaving out that need no warning
EXPECTED = [NOT_CHOSEN, NOT_FINAL, UNREAD, UNRATED, AVERAGED, "marked as missing", "a repeated rating"]


# Rows that are chosen, and of one kind


def chosen_lines(reading: Reading) -> np.ndarray:
    """For each line, whether ``where`` asks for it and the platform does not mark it. The user's word goes first."""
    cells = reading.cells
    platform = reading.platform
    tests = []
    for header, wanted in reading.where.items():
        levels = pd.Series(by_text(cells[header], plain))
        present = sorted(levels.unique())
        # A value that no row has is a typing error, which would lose the rows that were meant.
        if absent := [level for level in wanted if plain(level) not in present]:
            shown = f", only {present}" if len(present) <= MAX_LEVELS else ""
            raise RatingsError(f"where=: no row has {absent[0]!r} in the column {header!r}{shown}.")
        tests.append((~levels.isin(map(plain, wanted)), NOT_CHOSEN))
        shown = " or ".join(repr(level) if level != "" else "an empty cell" for level in wanted)
        reading.decide("where", f"Only rows with {shown} in the column {header!r} were used.")
    for marks, reason in [(platform.rejected, REJECTED), (platform.not_answers, NOT_FINAL)]:
        for header, pattern in marks.items():
            if header in cells and not reading.settles(header):
                tests.append((matches(cells[header], pattern), reason))
    is_kept = np.ones(len(cells), bool)
    for is_out, reason in tests:
        lines = cells.index[is_kept & is_out]
        reading.leave_out(lines, reason)
        is_kept[lines] = False
    if not is_kept.any():
        raise RatingsError(f"{reading.file}: all rows are left out, as {reason}.")
    return is_kept


def _is_apart(header: str, cells: pd.Series) -> np.ndarray:
    """The rows that a column marks as practice, a check or excluded: by a word, or by a flag under such a header."""
    is_loop = header.endswith(".thisN")  # PsychoPy fills it for the current loop only
    if not (is_loop or SETS_APART.search(header)):
        marks = [
            text for text in distinct(cells, 10_000) if len(text.split()) < 4 and SETS_APART.search(text)
        ]
        return cells.isin(marks).to_numpy()
    if not is_loop and cells.nunique() == 2 == len(distinct(cells)) and not cells.map(plain).isin(NO).any():
        return (cells != cells.mode()[0]).to_numpy()  # as "failed" beside "passed"
    no = () if is_loop else NO
    is_flagged = by_text(cells, lambda text: not is_blank(text) and plain(text) not in no, bool)
    may_flag_the_good = re.search("(?i)attention|include", header) or not SETS_APART.search(header)
    return ~is_flagged if may_flag_the_good and is_flagged.mean() > 0.5 else is_flagged


def check_apart(entries: pd.DataFrame, others: pd.DataFrame, reading: Reading) -> None:
    """Practice, checks and excluded rows are averaged in only if the user says so."""
    marks = pd.DataFrame({header: _is_apart(header, others[header]) for header in others}, others.index)
    marks = marks.loc[:, marks.any()]
    shares = marks.groupby(entries["scale"], observed=True).mean()
    headers = marks.columns[(shares % 1 > 0).any()].tolist()  # some of a scale's rows, and not all
    if not headers:
        return
    header = min(headers, key=lambda header: (header == FILE, others[header][~marks[header]].nunique()))
    apart = others[header][marks[header]]
    kept = others[header][~marks[header]].unique().tolist()
    arguments: dict = {"ignore": apart.unique().tolist()} if header == FILE else {"where": {header: kept}}
    answers = [
        reading.answer("To leave them out", **arguments),
        reading.answer("To keep them", ignore=headers),
    ]
    cause = f"{reading.place(entries['line'][apart.index[0]])} has {apart.iloc[0]!r} under {header!r}"
    raise RatingsError(
        f"{cause}, unlike other rows with ratings. Is it practice, a check or excluded?", answers
    )


def check_kinds(entries: pd.DataFrame, others: pd.DataFrame, reading: Reading) -> None:
    """A column such as "response" holds the answers to all questions. One scale's come from one kind of trial."""
    is_open = by_text(entries["column"], lambda column: not role(column).name, bool)
    is_open &= entries["emotion"] == ""
    for (_, column), rows in grouped(entries[is_open], "scale", "column"):
        if FILE in others and len(set(map(mentioned_scale, rows["file"].unique())) - {""}) > 1:
            answers = [reading.answer("If they name the scales", columns={"scale": FILE, "rating": column})]
            answers.append(reading.answer("If all ask the same question", ignore=[FILE]))
            cause = (
                f"The answers in {column!r} come from files or sheets whose names mention different scales"
            )
            raise RatingsError(f"{cause}: {distinct(rows['file'], 4)}.", answers)
        for header in others.columns.drop(FILE, errors="ignore"):
            kinds = others[header][rows.index]
            if header in reading.platform.kinds:  # which another version of its exports may lack
                kinds = kinds[(kinds != "").groupby(rows["file"], observed=True).transform("any")]
            has_scales = any(role(kind).kind == "values" for kind in distinct(kinds, 50))
            is_kind = has_scales or header in reading.platform.kinds or role(header).kind == "scale"
            if header.casefold() == "condition":  # which may also sort the pictures
                is_kind |= kinds.groupby(rows["picture"], observed=True).nunique().max() > 1
            if not (is_kind or header.casefold() == "task") or kinds.nunique() < 2:
                continue
            variety = rows["text"].groupby(kinds).unique().map(lambda texts: sum(map(is_number, texts)))
            levels = variety[variety > 0].nlargest(5).index
            answers = [reading.answer(f"For {level!r}", where={header: level}) for level in levels]
            if header not in reading.platform.kinds and "scale" not in reading.options.columns:
                each = reading.answer("If each is a scale", columns={"scale": header, "rating": column})
                answers.insert(0 if has_scales else len(answers), each)
            if not rows.duplicated(["file", "rater", "picture"]).any():
                answers.append(reading.answer("If all ask the same question", ignore=[header]))
            cause = f"The answers in {column!r} come from several kinds of trial. The column {header!r} has"
            raise RatingsError(f"{cause} {variety.index[:MAX_LEVELS].tolist()}.", answers)


# Raters, and their one rating each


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
    reading.refuse(entries[is_mean], "that row or column holds means. Delete those of statistics.")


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
    reading.options.applied.add("copies")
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


def _answers_by_column(
    header: str, entries: pd.DataFrame, repeated: pd.DataFrame, second: pd.Series, reading: Reading
) -> list[Answer]:
    """What a column that tells repeats apart may hold.

    Its cells may name people, so they are shown only if raters share them, or they are of occasions or of norms.
    """
    column = reading.others(entries)[header]
    cells = column[repeated.index]
    named = reading.having("rater")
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
        with_file = {"rater": [*reading.having("rater"), FILE]}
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
    reading.options.applied.add("repeats")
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
