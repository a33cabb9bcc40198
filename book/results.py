"""The results page's tables and figure, made from the claims that the research notebooks have stored."""

import math
import re
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from myst_parser.mdit_to_docutils.base import default_slugify

from affectlib import plots

from . import chapters, runs, stored

PAGE = chapters.ROOT / "book" / "results.md"
FIGURE = chapters.ROOT / "book" / "_static" / "claims.png"
TABLE = re.compile(r"(?P<start><!-- claims: (?P<group>[^>]+) -->\n).*?(?P<end><!-- end -->)", re.DOTALL)

CENTRAL = "The central claims"
GROUPS = {
    "associations": "The concept paper's other claims",
    "hybrid": "The concept paper's other claims",
    "evidence": "The evidence paper's other claims",
}
# What the papers' abstracts rest on, as the claims' wordings begin.
CENTRAL_CLAIMS = (
    "Single concepts go",
    "Concepts beat low-level features",
    "The hybrid beats every subset",
    "Evidence theory beats",
)
INKS = {"yes": "#00684a", "not shown": "#555555", "reversed": "#a83c00"}


def claims() -> pd.DataFrame:
    """A row per claim, the central ones first, with its ``notebook``, its ``group`` and the ``size`` to reach."""
    parts = []
    for notebook, group in GROUPS.items():
        rows = stored.read(chapters.ROOT / "notebooks" / "research" / f"{notebook}.py").claims
        parts.append(pd.DataFrame.from_dict(rows, "index").assign(notebook=notebook, group=group))
    table = pd.concat(parts).astype({"paper": float, "smallest": float})
    table["size"] = table["paper"].fillna(table["smallest"])
    is_central = table.index.str.startswith(CENTRAL_CLAIMS)
    return pd.concat([table[is_central].assign(group=CENTRAL), table[~is_central]])


def _signed(claim: pd.Series, name: str) -> str:
    """One of a claim's numbers, with the digits that its interval can bear, and that show its size."""
    step = min((claim["high"] - claim["low"]) / 10, claim["size"])
    decimals = max(0, -math.floor(math.log10(step)))
    return f"{claim[name]:+.{decimals}f}".replace("-", "−")


def _answer(claim: pd.Series, question: str, line: float) -> str:
    """The answer, with a dagger if an end of the interval is so near `line` that another run could cross it."""
    gap = min(abs(claim["low"] - line), abs(claim["high"] - line))
    is_near = gap < runs.DRIFT * (claim["high"] - claim["low"])
    return f"*{claim[question]}*{'&nbsp;†' if is_near else ''}"


def _row(wording: Any, claim: pd.Series) -> str:
    link = f"../notebooks/research/{claim['notebook']}.ipynb#{default_slugify(claim['section'])}"
    size = _signed(claim, "size")
    cells = [
        f"[{wording}]({link}) ({claim['where']})",
        _answer(claim, "effect?", 0),
        _answer(claim, "as large?", claim["size"]),
        f"{_signed(claim, 'effect')} [{_signed(claim, 'low')},&nbsp;{_signed(claim, 'high')}] {claim['unit']}, "
        f"on {claim['data']}",
        f"({size})" if math.isnan(claim["paper"]) else size,
    ]
    return f"| {' | '.join(cells)} |"


def with_tables(page: str) -> str:
    """`page` with each group's table between its two comments."""
    groups = claims().groupby("group")

    def table(match: re.Match[str]) -> str:
        header = ["| Claim | Is there an effect? | As large? | Our effect | Paper's |", "|---" * 5 + "|"]
        rows = [_row(*each) for each in groups.get_group(match["group"]).iterrows()]
        return "\n".join([match["start"], *header, *rows, "", match["end"]])

    return TABLE.sub(table, page)


def _draw_group(table: pd.DataFrame, ax: Axes) -> None:
    """The units differ, so each row is stretched until its farthest mark is at 1."""
    for row, (_, claim) in enumerate(table.iterrows()):
        numbers = claim[["effect", "low", "high", "size"]].astype(float)
        at = numbers / numbers.abs().max()
        ink = INKS[claim["effect?"]]
        ax.plot(at[["low", "high"]], [row, row], color=ink, linewidth=2.5, solid_capstyle="butt")
        ax.plot(at["effect"], row, "o", color=ink)
        fill = "white" if math.isnan(claim["paper"]) else plots.ACCENT
        ax.plot(at["size"], row - 0.2, "D", color=plots.ACCENT, markerfacecolor=fill, markersize=5)
    ax.axvline(0, color="black", linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(table)), table.index)
    ax.set(xlim=(-1.1, 1.1), ylim=(len(table) - 0.4, -0.7))
    ax.tick_params(length=0)
    ax.grid(axis="y", color="#eeeeee")
    ax.spines[["left", "bottom"]].set_visible(False)


def draw() -> None:
    plots.use_style()
    groups = claims().groupby("group", sort=False)
    figure, axes = plt.subplots(
        groups.ngroups, sharex=True, figsize=(7.2, 7.8), height_ratios=groups.size(), layout="constrained"
    )
    for (title, table), ax in zip(groups, axes, strict=True):
        _draw_group(table, ax)
        ax.set_title(title, x=-0.01, loc="right", fontweight="bold")
    axes[-1].set_xticks([-0.6, 0, 0.6], ["against the claim", "0", "for the claim"])
    axes[-1].set_xlabel("Effect, each row on its own scale")
    keys = {
        "Our effect and 95% interval": Line2D([], [], color=INKS["not shown"], marker="o", linewidth=2.5),
        "The paper's effect": Line2D([], [], color=plots.ACCENT, marker="D", linestyle=""),
        "Smallest effect of interest": Line2D(
            [], [], color=plots.ACCENT, marker="D", linestyle="", mfc="white"
        ),
    }
    figure.legend(keys.values(), keys, loc="outside upper center", ncols=3)
    figure.savefig(FIGURE, dpi=130)
    plt.close(figure)


def update() -> None:
    PAGE.write_text(with_tables(PAGE.read_text("utf-8")), "utf-8")
    draw()
