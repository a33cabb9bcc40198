"""A methods paragraph with a study's own numbers, as plain text."""

import platform
from collections.abc import Iterator, Mapping
from importlib.metadata import version

import pandas as pd

from ...datasets.dataset import Dataset
from ...networks.backbone import SIGLIP
from ..studies.screening import AGREEMENT, FEWEST, LONGER, RUN, TIME, VARIETY

PACKAGES = ("numpy", "scipy", "pandas", "scikit-learn", "torch")
ICC = (
    "Shrout and Fleiss (1979). Intraclass correlations: Uses in assessing rater reliability. "
    "Psychological Bulletin 86(2), 420-428. doi:10.1037/0033-2909.86.2.420"
)
CONCEPTS = (
    "Ali, Shahid, Ali and Ho (2017). High-level concepts for affective understanding of images. "
    "WACV. arXiv:1705.02751"
)
SOFTWARE = "The affectlib developers. affectlib: predicting and explaining the emotions that pictures evoke."
SIGNS = {
    "reversed scale": "a correlation with the other raters' means below 0, at p < 0.01",
    "low agreement": f"that correlation below {AGREEMENT} times the median rater's, and lower than it at p < 0.01",
    "straight-lining": (
        f"a share of answers other than the commonest below {VARIETY} times the median rater's, or a run of one "
        f"answer over {RUN:.0%} of the ratings and over {LONGER} times the median rater's longest"
    ),
    "too fast": f"a median response time below {TIME:.0%} of the median rater's",
}


def _span(counts: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{count:,.0f}" for count in counts.agg(["min", "max"])))


def _flags(raters: pd.DataFrame) -> Iterator[str]:
    is_timed = raters["response_time"].notna().any()
    rules = "; ".join(f"{sign} ({rule})" for sign, rule in SIGNS.items() if is_timed or sign != "too fast")
    yield f"Raters with at least {FEWEST} ratings on a scale were screened for these signs: {rules}."
    for scale, rows in raters.groupby("scale", sort=False):
        reasons = rows.loc[rows["flagged"], "reason"]
        counts = reasons.str.split(", ").explode().value_counts()
        signs = ", ".join(f"{sign} {count}" for sign, count in counts.items())
        overlap = "; some had several signs" if counts.sum() > len(reasons) else ""
        detail = f" ({signs}{overlap})" if signs else ""
        yield f"For {scale}, {len(reasons)} of {(rows['ratings'] >= FEWEST).sum()} were flagged{detail}."


def _exclusions(raters: pd.DataFrame) -> str:
    dropped = raters[raters["dropped"]]
    if dropped.empty:
        return "No rater was excluded."
    if raters["dropped"].equals(raters["flagged"]):
        return "We excluded the flagged raters, each on the scales on which they were flagged."
    was_flagged = dropped.groupby("rater")["flagged"].any()
    kept = raters.loc[raters["flagged"] & ~raters["dropped"], "rater"].nunique()
    return (
        f"We excluded raters by name, on every scale: {was_flagged.sum()} flagged and {(~was_flagged).sum()} not "
        f"flagged [give your reasons]. Of the flagged raters, we kept {kept}."
    )


def _screening(raters: pd.DataFrame, effect: pd.DataFrame) -> Iterator[str]:
    yield from _flags(raters)
    yield _exclusions(raters)
    if len(effect) and raters[["flagged", "dropped"]].any(axis=None):
        whom = "excluded" if raters["dropped"].any() else "flagged"
        changes = ", ".join(
            f"from {row['icc_single_with']:.3f} to {row['icc_single_without']:.3f} for {scale}"
            for scale, row in effect.dropna().iterrows()
        )
        yield (
            f"Leaving out the {whom} raters moves no mean by more than {effect['largest_shift'].max():.2f}, and the "
            f"intraclass correlation (ICC) of one rating {changes}."
        )


def _scale(data: Dataset, scale: str, row: pd.Series) -> Iterator[str]:
    ends = " ({:g} to {:g})".format(*data.ends[scale]) if scale in data.ends else ""
    if pd.isna(row["icc_mean"]) or data.raters is None:
        yield f"The reliability of {scale}{ends} could not be estimated."
        return
    raters = f" from {row['raters']} raters in all" if pd.notna(row["raters"]) else ""
    yield f"For {scale}{ends}, each picture had {_span(data.raters[f'{scale}_n'])} ratings{raters}."
    single, mean = (
        f"{row[name]:.3f} [{row[f'{name}_low']:.3f}, {row[f'{name}_high']:.3f}]"
        for name in ("icc_single", "icc_mean")
    )
    halves = f"; split-half reliability was {row['split_half']:.3f}" if pd.notna(row["split_half"]) else ""
    yield f"The {row['model']} ICC was {single} for one rating and {mean} for the means{halves}."


def _reliability(data: Dataset, table: pd.DataFrame) -> Iterator[str]:
    for scale, row in table.iterrows():
        yield from _scale(data, scale, row)
    if table["icc_mean"].notna().any():
        yield "ICCs are for absolute agreement (Shrout and Fleiss, 1979), with 95% intervals in brackets."
    if table["split_half"].notna().any():
        yield (
            "These are F intervals, widened where a jackknife over raters and pictures gave wider ones. Split halves "
            "are means over 50 random splits of the raters, with the Spearman-Brown correction."
        )


def _prediction(validation: pd.DataFrame, comparisons: pd.DataFrame) -> Iterator[str]:
    yield (
        f"A kernel model was fitted to features from {SIGLIP.name} (revision {SIGLIP.revision[:12]}). Following "
        "Ali et al. (2017), we compared an additive model of named concepts with a kernel model of low-level features. "
        "All were tested by five-fold cross-validation, with related pictures in one fold. A model counts as better "
        "than the baseline, which answers the overall mean, if the 95% interval of its fall in error lies above 0. "
        "Otherwise its r is not to be interpreted, and can be well below 0 because the folds' means differ."
    )
    for target, row in validation.iterrows():
        texts = {}
        for name, r in row.dropna().items():
            claim = f"{name} better than baseline"
            verdicts = comparisons["verdict"].get(claim, {})
            verdict = verdicts.get(f"{target} AAD", verdicts.get("KL", "holds"))
            texts[name] = f"{r:.2f}" if verdict == "holds" else f"{r:.2f} [not shown to beat the baseline]"
        kernel = texts.pop("kernel model", "undefined")
        others = ", ".join(f"{name} {text}" for name, text in texts.items())
        yield f"For {target}, the kernel model's held-out r was {kernel} ({others})."


def methods(data: Dataset, tables: Mapping[str, pd.DataFrame | None]) -> str:
    """The paragraph and its references, from the `tables` that go into the results folder."""
    sentences = [f"We analyzed the ratings of {len(data):,} pictures."]
    if (raters := tables["raters"]) is not None:
        sentences += _screening(raters, tables["effect_of_dropping"])
    if tables["reliability"] is not None:
        sentences += _reliability(data, tables["reliability"])
    if data.emotions is not None:
        counts = None if data.raters is None else data.raters.get("votes")
        votes = "" if counts is None else f" of all raters' votes, {_span(counts)} per picture"
        sentences.append(f"Emotions ({', '.join(data.emotions)}) were analyzed as shares{votes}.")
    sentences += _prediction(tables["validation"], tables["comparisons"])
    packages = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    sentences.append(
        f"We used affectlib {version('affectlib')}, Python {platform.python_version()}, {packages}."
    )
    paragraph = " ".join(sentences)
    references = [CONCEPTS, ICC, SOFTWARE] if "Fleiss" in paragraph else [CONCEPTS, SOFTWARE]
    return "\n\n".join([paragraph, *references])
