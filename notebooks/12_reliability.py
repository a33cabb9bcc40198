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
# **You will learn** how to measure that from one study, how many raters a scale needs, and how to find those who did not take the task seriously. On OASIS, 8<!--{reliability.raters_needed.valence:.0f}--> raters per picture give valence a reliability of 0.9, and arousal needs 39<!--{reliability.raters_needed.arousal:.0f}-->.<!--assert reliability.raters_needed.arousal > 3 * reliability.raters_needed.valence-->
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses OASIS's single ratings ([Kurdi et al., 2017](../book/references.md#kurdi-et-al-2017)), which are built in, and downloads nothing.

# %% tags=["parameters"]
dataset = "oasis_built_in"

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import affectlib as al
from affectlib import chapter, plots

chapter.start()
data = al.load_dataset(dataset)
chapter.require(data, "valence and arousal", "single ratings")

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
# It runs from 0, where the means are all noise, to 1, where any other $k$ raters would give the same ones. The three variances can be read from the table:
#
# 1. **The noise.** Ann is 1 under the means on average, and Bob 1 over. Take away each picture's mean and each rater's offset, and what is left is 0 and 0 for the wasp, +1 and −1 for the door, and −1 and +1 for the lake. The squares sum to 4. With (3 − 1) × (2 − 1) degrees of freedom, $\sigma_e^2 = 4/2 = 2$.
# 2. **The pictures.** Their means, 2, 4 and 6, have a variance of 4. But a mean of two ratings still holds half the noise, so $\sigma_p^2 = 4 - 2/2 = 3$.
# 3. **The raters.** Their means, 3 and 5, have a variance of 2. Each is a mean of three ratings, so $\sigma_r^2 = 2 - 2/3 = 1.33$.
#
# By Equation 12.1, one rating has a reliability of 3 / (3 + 3.33) = 0.47, and the mean of two 0.64. In code:


# %%
def icc(table, k):
    """Equation 12.1 for a complete table, (pictures, raters)."""
    ratings = np.asarray(table)
    pictures, raters = ratings.shape
    picture_means = ratings.mean(axis=1, keepdims=True)
    offsets = ratings.mean(axis=0) - ratings.mean()
    rest = ratings - picture_means - offsets
    noise = (rest**2).sum() / ((pictures - 1) * (raters - 1))
    of_pictures = picture_means.var(ddof=1) - noise / raters
    of_raters = offsets.var(ddof=1) - noise / pictures
    return of_pictures / (of_pictures + (of_raters + noise) / k)


# %% [markdown]
# The library takes *trials*: a row for each single rating, with its picture, rater and scale.


# %%
def as_trials(table):
    ratings = table.stack().rename_axis(["picture", "rater"])
    return ratings.reset_index(name="rating").assign(scale="valence")


three = pd.DataFrame({"Ann": [1, 4, 4], "Bob": [3, 4, 8]}, ["wasp", "door", "lake"])
by_hand = [icc(three, 1), icc(three, 2)]
library = al.reliability(as_trials(three)).loc["valence"]
np.testing.assert_allclose(by_hand, [library.icc_single, library.icc_mean])
print(f"One rating: {by_hand[0]:.2f}. Two: {by_hand[1]:.2f}. The library agrees.")

# %% [markdown]
# ## How many raters does a scale need?
#
# Real tables have holes: each of OASIS's raters saw a quarter of its pictures, on one scale. `al.reliability` finds the same three variances by least squares, whoever rated what. `icc_single` is Equation 12.1 for one rater, and `icc_mean` for as many as rated each picture. `raters_needed` is the smallest $k$ that reaches the `target`.

# %%
reliability = al.reliability(data, target=0.9)
reliability[["raters", "per_picture", "icc_single", "icc_mean", "raters_needed"]]

# %% [markdown]
# One person's rating of valence has a reliability of 0.54<!--{reliability.icc_single.valence:.2f}-->, and one of arousal only 0.19<!--{reliability.icc_single.arousal:.2f}-->. A hundred raters hide that gap: their means reach 0.99<!--{reliability.icc_mean.valence:.2f}--> and 0.96<!--{reliability.icc_mean.arousal:.2f}-->. Report `icc_mean` with your mean ratings, and use `icc_single` to compare scales or studies.
#
# Equation 12.1 also promises what any other number of raters would give. With so many raters, we can test that. Take those who saw the same pictures, draw two separate panels of $k$, and see how well their means agree. For that we treat each panel as one rater, and take the ICC of a single rating.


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
    sizes = np.array([1, 3, 5, 10, 20, 40])
    for k in sizes[2 * sizes <= table.shape[1]].repeat(50):
        panels = rng.choice(table.to_numpy(), (2, k), replace=False, axis=1)
        two_means = panels.mean(axis=2)  # (pictures, 2 panels)
        draws.append({"scale": scale, "k": k, "found": icc(two_means, 1)})
draws = pd.DataFrame(draws)
with_five = draws.query("scale == 'arousal' and k == 5").found

# %% tags=["hide-input"]
# Draw the promise as a line, and the panels as dots.
figure, axes = plt.subplots(1, 2, sharey=True)
sizes = np.linspace(1, 45, 200)
for ax, (scale, table) in zip(axes, tables.items(), strict=True):
    rows = draws[draws.scale == scale]
    ax.scatter(rows.k, rows.found, 8, alpha=0.3, lw=0, label="two real panels")
    ax.plot(sizes, icc(table, sizes), color="black", label="Equation 12.1")
    ax.axhline(0.9, color=plots.MUTED, ls="--", lw=1, label="the target, 0.9")
    ax.set(title=scale, xlabel="Raters in a panel", ylim=(-0.2, 1))
axes[0].set_ylabel("Agreement of the means (ICC)")
axes[0].legend(loc="lower right")
figure.suptitle("Arousal needs several times as many raters as valence")
chapter.show("Agreement rises with the number of raters, much faster for valence.")

# %% [markdown]
# The line is Equation 12.1 for this quarter of the pictures, and each dot is a pair of panels. The dots follow the line, so the promise holds on average. But see how they spread for small panels: with five raters of arousal, nine in ten pairs of panels agree between 0.36<!--{with_five.quantile(0.05):.2f}--> and 0.74<!--{with_five.quantile(0.95):.2f}-->. A pilot with five raters says little about the next five, which is why `al.reliability` also gives intervals. Plan with its column `raters_needed_high`, the number at the interval's cautious end.
#
# ## Who was careless?
#
# Take a panel of ten valence raters, and let the first use the scale backwards, as happens when someone skips the instructions.

# %%
panel = tables["valence"].iloc[:, :10]
spoiled = panel.copy()
spoiled.iloc[:, 0] = 8 - panel.iloc[:, 0]  # 1 becomes 7, and 7 becomes 1
print(f"As rated:         {icc(panel, 10):.2f}")
print(f"One rater turned: {icc(spoiled, 10):.2f}")

# %% [markdown]
# One rater in ten takes the reliability from 0.91<!--{icc(panel, 10):.2f}--> to 0.71<!--{icc(spoiled, 10):.2f}-->, and pulls every mean toward the middle of the scale. The ICC does not say why: this could as well be a scale on which people differ. To find the cause, look at each rater: correlate their ratings with the mean of the *others*. Leaving the rater out matters, since in a small panel anyone agrees somewhat with a mean that they are part of.


# %%
def agreement(table):
    """Each rater's correlation with the mean of the others."""
    others = {rater: table.drop(columns=rater).mean(axis=1) for rater in table}
    return table.corrwith(pd.DataFrame(others))


agreement(spoiled).round(2).to_frame("agreement").T

# %% [markdown]
# The first rater stands out at once. `al.screen_raters` computes the same correlation, and then, for the others, again without any reversed rater. It flags a *reversed scale*, *low agreement*, *straight-lining* (one answer nearly throughout, or for a long stretch) and, where times were recorded, being *too fast*.

# %%
screened = al.screen_raters(as_trials(spoiled)).set_index("rater")
turned = spoiled.columns[0]
np.testing.assert_allclose(agreement(spoiled)[turned], screened.agreement[turned])
print("The library agrees.")
screened.loc[screened.flagged, ["ratings", "agreement", "reason"]]

# %% [markdown]
# The [limits](../book/studies.md#screening) are relative to your own median rater, since people agree far more about some things than about others. Here are all of OASIS's raters, as they really answered.

# %%
raters = al.screen_raters(data)
flagged = raters.groupby("scale").flagged.agg(
    raters="size", flagged="sum", share="mean"
)
flagged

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
axes[0].set(ylabel="Agreement with the others (r)", ylim=(-0.4, 1))
axes[0].legend(loc="lower left")
figure.suptitle("Nearly all raters agree on valence, and many do not on arousal")
chapter.show("Valence raters gather at high agreement; arousal raters scatter widely.")

# %% [markdown]
# Each dot is a rater. Careful ones gather at the top left: they agree with the others, and vary their answers. Only 1%<!--{flagged.share.valence:.0%}--> of the valence raters are flagged, but 17%<!--{flagged.share.arousal:.0%}--> of the arousal raters. They need not be lazier: some may have understood the word differently. So a flag is a reason to look, and nobody is dropped until you say so.

# %%
fewer = al.drop_raters(data, raters)
shift = (fewer.ratings - data.ratings).abs().mean()
after = al.reliability(fewer, jackknife=False).icc_single
before = reliability.icc_single
pd.DataFrame({"means move by": shift, "ICC before": before, "ICC after": after})

# %% [markdown]
# Without the flagged, a mean of arousal moves by 0.17<!--{shift.arousal:.2f}--> points on average, and one rater's reliability rises from 0.19<!--{reliability.icc_single.arousal:.2f}--> to 0.27<!--{after.arousal:.2f}-->. That rise proves nothing: dropping people who disagree always raises the agreement of the rest. Fix your rule before you see the data, and report both figures.
#
# ## On your own files
#
# With a row per rater and picture in `ratings.csv`, one command does all of this. It writes the pictures' means, a methods paragraph and a report that you can send:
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
# **1.** You can pay for 20 raters per picture. What reliability can you expect for each scale? Divide Equation 12.1 through by the total variance, so that it needs only `icc_single`. The result is known as the Spearman-Brown formula.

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
# Twenty raters are plenty for valence, and too few for arousal.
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
