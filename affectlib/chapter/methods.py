"""A methods paragraph with a study's own numbers, as plain text."""

import platform
from collections.abc import Iterator, Mapping
from importlib.metadata import version

import pandas as pd

from ..datasets.dataset import Dataset
from ..features.backbone import SIGLIP
from ..studies.screening import FEWEST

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


def _span(counts: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{count:,.0f}" for count in counts.agg(["min", "max"])))


def _screening(raters: pd.DataFrame, effect: pd.DataFrame) -> Iterator[str]:
    speed = ", speed" if raters["response_time"].notna().any() else ""
    counts = raters.groupby("scale", sort=False)[["flagged", "dropped"]].sum()
    sizes = (raters["ratings"] >= FEWEST).groupby(raters["scale"]).sum()
    flagged = ", ".join(f"{n} of {sizes[scale]} for {scale}" for scale, n in counts["flagged"].items())
    yield (
        f"Raters with at least {FEWEST} ratings on a scale were screened for reversed use of it, "
        f"straight-lining{speed} and low agreement with the others, which flagged {flagged}."
    )
    dropped = ", ".join(f"{n} for {scale}" for scale, n in counts["dropped"].items())
    yield f"Of the raters, we excluded {dropped}." if raters["dropped"].any() else "No rater was excluded."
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


def _prediction(validation: pd.DataFrame) -> Iterator[str]:
    yield (
        f"A kernel model was fitted to features from {SIGLIP.name} (revision {SIGLIP.revision[:12]}). Following "
        "Ali et al. (2017), we compared an additive model of named concepts with a kernel model of low-level features. "
        "All were tested by five-fold cross-validation, with related pictures in one fold."
    )
    for target, row in validation.iterrows():
        others = ", ".join(f"{name} {r:.2f}" for name, r in row.drop("kernel model").dropna().items())
        yield f"For {target}, the kernel model's held-out r was {row['kernel model']:.2f} ({others})."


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
    sentences += _prediction(tables["validation"])
    packages = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    sentences.append(
        f"We used affectlib {version('affectlib')}, Python {platform.python_version()}, {packages}."
    )
    paragraph = " ".join(sentences)
    references = [CONCEPTS, ICC, SOFTWARE] if "Fleiss" in paragraph else [CONCEPTS, SOFTWARE]
    return "\n\n".join([paragraph, *references])
