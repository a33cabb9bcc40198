# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Reliability and careless raters
#
# Every model in this book learns from mean ratings. Would other raters have given the same means?
#
# **You will learn** how to measure that from one study, how many raters a scale needs, and how to find those who did not take the task seriously. On OASIS, 8<!--valence_needed--> raters per picture are enough for valence, and arousal needs 39<!--arousal_needed-->.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses OASIS's single ratings ([Kurdi et al., 2017](../book/references.md#kurdi-et-al-2017)), which are built in, and downloads nothing.

# %% tags=["parameters"]
dataset = "oasis"  # a set with single ratings of valence and arousal

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import affectlib as al
from affectlib import chapter, plots

chapter.start()
data = chapter.load(dataset)

# %% [markdown]
# ## Two raters and three pictures
#
# Ann and Bob rate three pictures:
#
# | | Ann | Bob | Mean |
# |---|---|---|---|
# | wasp | 1 | 3 | 2 |
# | door | 4 | 4 | 4 |
# | lake | 4 | 8 | 6 |
#
# Ratings differ because pictures do, because Bob is more generous, and for no reason that we can name. Call those variances $\sigma_p^2$, $\sigma_r^2$ and $\sigma_e^2$. Only the first would recur with other raters, and the other two shrink as more raters are averaged. The *intraclass correlation* ([Shrout and Fleiss, 1979](../book/references.md#shrout-and-fleiss-1979)) is the pictures' share of the variance in a mean of $k$ ratings:
#
# $$
# \mathrm{ICC}(k) = \frac{\sigma_p^2}{\sigma_p^2 + (\sigma_r^2 + \sigma_e^2) / k}. \qquad (12.1)
# $$
#
# Take away each picture's mean and each rater's offset (−1 for Ann, +1 for Bob), and four cells are left with ±1. Their squares sum to 4, over two degrees of freedom, so $\sigma_e^2 = 2$. The pictures' means have a variance of 4, of which $\sigma_e^2 / 2$ is noise, so $\sigma_p^2 = 3$. Likewise $\sigma_r^2 = 2 - 2/3$. By Equation 12.1, one rating has a reliability of 0.47, and the mean of two 0.64. In code:


# %%
def icc(table, k):
    """Equation 12.1 for a complete table, (pictures, raters)."""
    n, m = table.shape
    rest = table - table.mean(1, keepdims=True) - table.mean(0) + table.mean()
    error = (rest**2).sum() / ((n - 1) * (m - 1))
    of_pictures = table.mean(1).var(ddof=1) - error / m
    of_raters = table.mean(0).var(ddof=1) - error / n
    return of_pictures / (of_pictures + (of_raters + error) / k)


# %% [markdown]
# The library takes *trials*: a row for each single rating.

# %%
three = pd.DataFrame({"Ann": [1, 4, 4], "Bob": [3, 4, 8]}, ["wasp", "door", "lake"])
six = three.reset_index(names="picture").melt("picture", None, "rater", "rating")
library = al.reliability(six.assign(scale="valence")).loc["valence"]
assert np.isclose(icc(three.to_numpy(), 2), library.icc_mean)
print(f"By hand: {icc(three.to_numpy(), 1):.3f} and {icc(three.to_numpy(), 2):.3f}")
print(f"Library: {library.icc_single:.3f} and {library.icc_mean:.3f}")

# %% [markdown]
# ## How many raters does a scale need?
#
# Real tables have holes: each of OASIS's raters saw a quarter of its pictures, on one scale. `al.reliability` finds the same three variances by least squares, whoever rated what.

# %%
reliability = al.reliability(data, target=0.9)
reliability[["raters", "per_picture", "icc_single", "icc_mean", "raters_needed"]]

# %% [markdown]
# One person's rating of valence has a reliability of 0.54<!--valence_single-->, and one of arousal only 0.19<!--arousal_single-->. A hundred raters hide that gap: their means reach 0.99<!--valence_mean--> and 0.96<!--arousal_mean-->. Report `icc_mean` with your norms, and use `icc_single` to compare scales or studies.
#
# Equation 12.1 also promises what any other number of raters would give. With so many raters, we can test that. Take those who saw the same pictures, draw two separate panels of $k$, and see how well their means agree.


# %%
def one_list(scale):
    """The ratings of all who saw the first picture, (pictures, raters)."""
    rows = data.trials[data.trials.scale == scale]
    raters = rows.rater[rows.picture == data.paths[0]]
    rows = rows[rows.rater.isin(raters)]
    return rows.pivot(index="picture", columns="rater", values="rating").dropna()


tables = {scale: one_list(scale) for scale in ["valence", "arousal"]}

# %%
rng = np.random.default_rng(0)
draws = []
for scale, table in tables.items():
    for k in np.repeat([1, 3, 5, 10, 20, 40], 50):
        drawn = rng.choice(table.to_numpy(), (2, k), replace=False, axis=1)
        two_means = drawn.mean(axis=2)  # (pictures, 2 panels)
        draws.append({"scale": scale, "k": k, "found": icc(two_means, 1)})
draws = pd.DataFrame(draws)

# %% tags=["hide-input"]
# Draw the promise as a line, and the panels as dots.
figure, axes = plt.subplots(1, 2, sharey=True)
sizes = np.linspace(1, 45, 200)
for ax, (scale, table) in zip(axes, tables.items(), strict=True):
    rows = draws[draws.scale == scale]
    ax.scatter(rows.k, rows.found, 8, alpha=0.3, lw=0, label="two real panels")
    ax.plot(sizes, icc(table.to_numpy(), sizes), color="black", label="Equation 12.1")
    ax.axhline(0.9, color=plots.MUTED, ls="--", lw=1, label="the target, 0.9")
    ax.set(title=scale, xlabel="Raters in a panel", ylim=(-0.2, 1))
axes[0].set_ylabel("Agreement of the means (ICC)")
axes[0].legend(loc="lower right")
figure.suptitle("Arousal needs several times as many raters as valence")
chapter.show("Agreement rises with the number of raters, much faster for valence.")

# %% [markdown]
# The line is Equation 12.1 for this quarter of the pictures. The dots follow it, so the promise holds on average. But see how they spread for small panels: with five raters of arousal, nine in ten pairs of panels agree between 0.36<!--five_low--> and 0.74<!--five_high-->. A pilot with five raters says little about the next five, which is why `al.reliability` also gives intervals. Plan with `raters_needed_high`, the number at the interval's cautious end.
#
# ## Who was careless?
#
# Take a panel of ten valence raters, and let the first use the scale backwards, as happens when someone skips the instructions.

# %%
panel = tables["valence"].iloc[:, :10]
spoiled = panel.copy()
spoiled.iloc[:, 0] = 8 - panel.iloc[:, 0]
print(f"As rated:         {icc(panel.to_numpy(), 10):.2f}")
print(f"One rater turned: {icc(spoiled.to_numpy(), 10):.2f}")

# %% [markdown]
# One rater in ten takes the reliability from 0.91<!--clean--> to 0.71<!--turned-->, and pulls every mean toward the middle of the scale. The ICC does not say why: this could as well be a scale on which people differ. To find the cause, look at each rater: correlate their ratings with the mean of the *others*. Leaving the rater out matters, since in a small panel anyone agrees somewhat with a mean that they are part of.


# %%
def agreement(table):
    """Each rater's correlation with the mean of the others."""
    others = {rater: table.drop(columns=rater).mean(axis=1) for rater in table}
    return table.corrwith(pd.DataFrame(others))


agreement(spoiled).round(2).to_frame("agreement").T

# %% [markdown]
# The first rater stands out at once. `al.screen_raters` computes the same correlation, and computes it again without any reversed raters. It flags a *reversed scale*, *low agreement*, *straight-lining* (one answer nearly throughout, or for a long stretch) and, where times were recorded, being *too fast*.

# %%
trials = spoiled.stack().reset_index(name="rating").assign(scale="valence")
screened = al.screen_raters(trials).set_index("rater")
assert np.isclose(screened.agreement.min(), agreement(spoiled).min())
screened.loc[screened.flagged, ["ratings", "agreement", "reason"]]

# %% [markdown]
# The [limits](../book/studies.md#screening) are relative to your own median rater, since people agree far more about some things than about others. Here are all of OASIS's raters, as they really answered.

# %%
raters = al.screen_raters(data)
raters.groupby("scale").flagged.agg(raters="size", flagged="sum")

# %% tags=["hide-input"]
# Draw a dot for each rater.
figure, axes = plt.subplots(1, 2, sharey=True)
for ax, scale in zip(axes, tables, strict=True):
    rows = raters[raters.scale == scale].fillna({"agreement": 0})
    kinds = {"not flagged": rows[~rows.flagged], "flagged": rows[rows.flagged]}
    for (label, kind), color in zip(
        kinds.items(), [plots.MUTED, plots.WARM], strict=True
    ):
        ax.scatter(kind.same_answer, kind.agreement, 12, color, lw=0, label=label)
    ax.set(title=scale, xlabel="Share of the commonest answer", xlim=(0, 1.03))
axes[0].set(ylabel="Agreement with the others (r)", ylim=(-1, 1))
axes[0].legend(loc="lower left")
figure.suptitle("Nearly all raters agree on valence, and many do not on arousal")
chapter.show("Valence raters gather at high agreement; arousal raters scatter widely.")

# %% [markdown]
# Careful raters gather at the top left. Only 1%<!--valence_flagged--> of the valence raters are flagged, but 17%<!--arousal_flagged--> of the arousal raters. They need not be lazier: some may have understood the word differently. So a flag is a reason to look, and nobody is dropped until you say so.

# %%
fewer = al.drop_raters(data, raters)
shift = (fewer.ratings - data.ratings).abs().mean()
after = al.reliability(fewer, jackknife=False).icc_single
pd.DataFrame({"mean shift": shift, "before": reliability.icc_single, "after": after})

# %% [markdown]
# Without the flagged, a mean of arousal moves by 0.17<!--arousal_shift--> points on average, and one rater's reliability rises from 0.19<!--arousal_single--> to 0.27<!--arousal_after-->. That rise proves nothing: dropping people who disagree always raises the agreement of the rest. Fix your rule before you see the data, and report both figures.
#
# ## Your own study
#
# One command does all of this for your files, and writes the norms, a methods paragraph and a report that you can send:
#
# ```bash
# affectlib norms ratings.csv --scale 1 9 -o study
# ```
#
# In a notebook, the same report shows itself:
#
# ```python
# mine = al.load_ratings("ratings.csv", scale=(1, 9))
# al.norming_report(mine, "study")
# ```
#
# [Norming studies](../book/studies.md) has the options, and [Your files](../book/files.md) the layouts that can be read.
#
# ## Takeaways
#
# - The ICC is the share of the means' variance that other raters would repeat.
# - How many raters you need depends on the scale: arousal takes several times as many as valence.
# - The reliability does not show whether every rater was careful. Screen them one by one.
#
# ## Exercises

# %% [markdown]
# **1.** You can pay for 20 raters per picture. What reliability can you expect for each scale? Use Equation 12.1 and `icc_single` alone.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# single = reliability.icc_single
# print((20 * single / (1 + 19 * single)).round(2).to_dict())
# ```
#
# It prints:
#
# ```text
# {'valence': 0.96, 'arousal': 0.83}
# ```
#
# Dividing the equation through by the total variance gives this, the Spearman-Brown formula: twenty raters are plenty for valence, and too few for arousal.
#
# </details>

# %% [markdown]
# **2.** `data.norms` has each picture's mean, SD, N and interval. Is a picture with a middling valence always neutral? Among those between 3.8 and 4.2, find the smallest and the largest SD.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# middling = data.norms.query("3.8 < valence < 4.2")
# print(middling.valence_sd.agg(["min", "max"]).round(1).to_dict())
# ```
#
# It prints:
#
# ```text
# {'min': 0.3, 'max': 1.7}
# ```
#
# It is not: nearly everyone finds some of these pictures neutral, whereas others divide people, so check the SD before you use one as a control.
#
# </details>

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():
    flagged = raters.groupby("scale").flagged.mean()
    five = draws.query("scale == 'arousal' and k == 5").found.quantile([0.05, 0.95])
    needed = reliability.raters_needed
    chapter.record(data, ".0f", **needed.add_suffix("_needed"))
    chapter.record(data, ".0%", 0.002, **flagged.add_suffix("_flagged"))
    figures = reliability.icc_single.add_suffix("_single").to_dict()
    figures |= reliability.icc_mean.add_suffix("_mean").to_dict()
    figures |= {"five_low": five[0.05], "five_high": five[0.95]}
    figures |= {
        "clean": icc(panel.to_numpy(), 10),
        "turned": icc(spoiled.to_numpy(), 10),
    }
    figures |= {"arousal_shift": shift.arousal, "arousal_after": after.arousal}
    chapter.record(data, ".2f", 0.002, **figures)
    chapter.claim(data, arousal_needs_more=needed.arousal > 3 * needed.valence)
