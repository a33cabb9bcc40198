"""The report on a norming study: who was careless, how reliable the means are, and the norms."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...datasets.dataset import Dataset
from ...files import PathLike
from ...pictures.finding import natural_order
from ..ratings.questions import Answer, RatingsError
from ..ratings.words import listed, series
from .findings import Findings, examine, methods_of, summary_of
from .report import Report, embedded, new_folder, render, short_names, thumbnails

ROWS = 2000  # of a table in the page. The files have all.
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#8A8A8A"
STYLE: dict[Any, Any] = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "the same in every run"}


def _axes(xlabel: str, ylabel: str) -> Axes:
    """Each figure is one small panel, so that a page can stack them on a phone. Users' text is in the captions."""
    ax = Figure((3.3, 2.6)).add_axes((0.18, 0.17, 0.78, 0.8), xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return ax


def _dots(ax: Axes, x: pd.Series, y: pd.Series, colors: Any = BLUE) -> None:
    is_crowded = len(x) > 200
    ax.scatter(x, y, 8 if is_crowded else 20, colors, alpha=0.6, lw=0, clip_on=False, rasterized=is_crowded)


def _address(ax: Axes) -> str:
    drawn = io.BytesIO()
    ax.figure.figure.savefig(drawn, format="svg", dpi=200, metadata={"Date": None})
    return embedded(drawn.getvalue(), "svg+xml")


def _spreads(found: Findings) -> Iterator[tuple[str, str]]:
    norms = found.norms
    for scale, ends in found.data.ends.items():
        if norms[f"{scale}_sd"].notna().any():
            ax = _axes("Mean rating", "SD between raters")
            _dots(ax, norms[scale], norms[f"{scale}_sd"])
            ax.set_ylim(bottom=0)
        else:
            ax = _axes("Mean rating", "Pictures")
            ax.hist(norms[scale].dropna(), 16, range=ends, color=BLUE)
        ax.set_xlim(ends)
        yield scale, _address(ax)
    if {"valence", "arousal"} <= found.data.ends.keys():
        ax = _axes("Valence", "Arousal")
        _dots(ax, norms["valence"], norms["arousal"])
        ax.set(xlim=found.data.ends["valence"], ylim=found.data.ends["arousal"])
        yield "valence and arousal", _address(ax)


def _curves(found: Findings) -> Iterator[tuple[str, str]]:
    """The Spearman-Brown formula, for each scale on which raters agree at all."""
    for scale, row in found.reliability[found.reliability["icc_single"] > 0].iterrows():
        raters = np.linspace(1, 1.5 * max(row["per_picture"], min(row["raters_needed"], 200), 8), 100)
        single = row[["icc_single", "icc_single_low", "icc_single_high"]].to_numpy(float).clip(0)[:, None]
        middle, low, high = raters * single / (1 + (raters - 1) * single)
        ax = _axes("Raters per picture", "Reliability of the means")
        ax.fill_between(raters, low, high, color=BLUE, alpha=0.2, lw=0)
        ax.plot(raters, middle, color=BLUE)
        ax.plot(row["per_picture"], row["icc_mean"], "o", color="black", clip_on=False)
        ax.axhline(found.target, color=GREY, linestyle="--", linewidth=1)
        ax.set(xlim=(0, raters[-1]), ylim=(0, 1))
        yield str(scale), _address(ax)


def _raters(found: Findings) -> Iterator[tuple[str, str]]:
    for scale, rows in found.judged.groupby("scale", sort=False):
        ax = _axes("Share of the commonest answer", "Agreement with the others (r)")
        agreement = rows["agreement"].fillna(0)  # of a rater who never varies
        _dots(ax, rows["same_answer"], agreement, np.where(rows["flagged"], ORANGE, GREY))
        ax.set(xlim=(0, 1), ylim=(-1, 1))
        yield str(scale), _address(ax)


def _unused(left_out: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """For each reason, how much was left out, and where to find the first of it."""
    left_out = left_out.reindex(columns=["file", "row", "item", "reason"])
    for reason, rows in left_out.groupby("reason", sort=False):
        numbers = rows["row"].map("row {:.0f}".format, na_action="ignore")
        parts = rows.assign(row=numbers).drop(columns="reason").head(20).astype(object).fillna("")
        places = [", ".join(filter(None, place)) for place in parts.to_numpy(str)]
        yield {"reason": reason, "count": len(rows), "places": places}


def _page(found: Findings, summary: list[str], methods: str) -> str:
    data = found.data
    shown = found.norms.loc[sorted(found.norms.index, key=natural_order)[:ROWS]]
    with matplotlib.style.context(["default", STYLE]):
        figures = {
            "spreads": list(_spreads(found)),
            "curves": list(_curves(found)),
            "raters": list(_raters(found)),
        }
    values = {
        "title": f"Norms: {data.name}",
        "found": found,
        "summary": summary,
        "methods": methods,
        "figures": figures,
        "most": ROWS,
        "norms": shown.to_dict("index"),
        "names": short_names(data.paths).to_dict(),
        "thumbnails": thumbnails(shown.index, 112) if data.has_pictures else {},
        "unused": list(_unused(data.left_out)),
    }
    return render("norms.html", values)


def _check_ends(data: Dataset) -> None:
    if unknown := [name for name in pd.DataFrame(data.ratings) if name not in data.ends]:
        question = f"What were the lowest and the highest possible rating of {series(unknown)}?"
        given = {} if data.scale is None else data.ends
        answers = [
            Answer("To give them for each scale", {"scale": given | dict.fromkeys(unknown, (..., ...))})
        ]
        if not given:
            for_all = Answer("If all scales had the same", {"scale": (..., ...)})
            answers = [for_all, *answers] if len(unknown) > 1 else [for_all._replace(meaning="To give them")]
        raise RatingsError(question, answers)


def norming_report(
    data: Dataset,
    folder: PathLike | None = None,
    *,
    drop: Iterable[object] | str = (),
    drop_flagged: bool = False,
    target: float = 0.9,
    model: bool = False,
    concepts: Sequence[str] = (),
    device: str = "auto",
) -> Report:
    """Screen a study's raters, and report its reliability and its norms. It is what ``affectlib norms`` does.

    Parameters
    ----------
    data : Dataset
        From `load_ratings`, with the ends of its scales. It needs pictures only for thumbnails and for the `model`.
    folder : path, optional
        A new folder to save the report in.
    drop : list of names
        Raters to exclude, on every scale.
    drop_flagged : bool
        Whether to exclude each flagged rater, on the scales on which they are flagged.
    target : float
        The reliability of the means for which the number of raters is worked out.
    model : bool
        Whether to add the concept map, a cross-validation, and a `Scorer` in ``model.npz``. That needs 30 pictures.
    concepts : list of str
        Phrases to add to the model's built-in ones.
    device : str
        Where the model's network runs.

    Returns
    -------
    Report
        Its ``tables`` are ``norms``, ``reliability``, ``raters`` and ``effect_of_dropping``; with a model, also
        ``concepts``, ``validation`` and ``held_out``. Those that the study cannot give are left out.

    Examples
    --------
    >>> import affectlib as al
    >>> report = al.norming_report(al.load_dataset("simulated"))
    >>> report.summary[1]
    'Of 40 raters screened, none was flagged as careless.'
    """
    if folder is not None:
        new_folder(folder)
    _check_ends(data)
    if len(concepts) and not model:
        raise ValueError("Concepts are for the model. Ask for that too.")
    names = [str(name) for name in listed(drop)]
    found = examine(data, names, drop_flagged, target)
    tables = {"norms": found.norms, "reliability": found.reliability, "raters": found.raters}
    files: dict[str, Any] = {f"{name}.csv": table for name, table in tables.items() if len(table)}
    tables["effect_of_dropping"] = found.effect
    if model:
        from .validation import validate  # which loads the learners and the networks

        found.model = validate(found.data, listed(concepts), device)
        files["model.npz"] = found.model.scorer.save
        tables |= found.model.tables

    summary = summary_of(found)
    methods = methods_of(found)
    settings = {"drop": names, "drop_flagged": drop_flagged, "target": target, "model": model}
    report = Report(
        html=_page(found, summary, methods),
        methods=methods,
        tables={name: table for name, table in tables.items() if len(table)},
        files=files,
        settings=settings | {"concepts": listed(concepts)},
        summary=summary,
    )
    if folder is not None:
        report.save(folder)
    return report
