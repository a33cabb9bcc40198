# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Comparing groups
#
# Are pictures of people more pleasant than other pictures? Are one newspaper's photographs gloomier than another's? With a model you could score both groups and run a t-test, without asking anybody. Can you believe the result?
#
# **You will learn** why a good model can still get a difference between groups wrong, how ratings of a random few pictures correct it, and how to check that an interval keeps its promise.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses OASIS's single ratings ([Kurdi et al., 2017](../book/references.md#kurdi-et-al-2017)) and features, which are built in, and downloads nothing.

# %% tags=["parameters"]
dataset = "oasis_built_in"

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import affectlib as al
from affectlib import chapter, plots

chapter.start()
data = al.load_dataset(dataset)
chapter.require(data, "valence and arousal", "single ratings")

# %% [markdown]
# ## What the model says
#
# We take the first question, because OASIS lets us check the answer: about 100 people rated each of its pictures. The shipped model learned from those ratings, so it would be too good here. We use the block `prior`, which guesses valence from the [phrases](10_better_learners.ipynb#words-as-a-prior) that fit a picture, and was trained on no ratings. The groups come from `people`, a measure from 0 to 1 of how much a picture is of people.

# %%
predicted = al.extract(data, "prior")["prior__valence"]
rated = data.ratings.valence
has_people = al.measure_stimuli(data).people > 0.5
assert has_people.nunique() == 2, "This chapter needs pictures with and without people."
groups = has_people.map({True: "people", False: "the rest"})
print(f"Predicted and rated valence correlate at {predicted.corr(rated):.2f}")

# %%
naive = stats.ttest_ind(predicted[has_people], predicted[~has_people], equal_var=False)
low, high = naive.confidence_interval()
claimed = predicted[has_people].mean() - predicted[~has_people].mean()
truth = rated[has_people].mean() - rated[~has_people].mean()
print(f"By the model:  {claimed:.2f}, with a 95% interval from {low:.2f} to {high:.2f}")
print(f"By all raters: {truth:.2f}")

# %% [markdown]
# The model follows the ratings closely, and it sees no difference between the 331<!--{has_people.sum()}--> pictures of people and the other 569<!--{(~has_people).sum()}-->. Its interval rules out anything above 0.14<!--{high:.2f}--> points. Yet the raters found the pictures of people 0.24<!--{truth:.2f}--> points more pleasant.<!--assert low < 0 < high < truth--> Where did that go?

# %% tags=["hide-input"]
# Draw the ratings against the predictions, with a line for each group.
colors = {"the rest": plots.MUTED, "people": plots.WARM}
span = np.array([predicted.min(), predicted.max()])
at_four = {}
plt.figure(figsize=(7, 4.2))
for name, color in colors.items():
    inside = groups == name
    fit = np.polyfit(predicted[inside], rated[inside], 1)
    at_four[name] = np.polyval(fit, 4)
    plt.scatter(predicted[inside], rated[inside], 9, color, alpha=0.45, lw=0)
    plt.plot(span, np.polyval(fit, span), color=color, lw=2, label=name)
plt.legend(title="Best line for", reverse=True)
plt.xlabel("Predicted valence")
plt.ylabel("Rated valence (1 to 7)")
plt.title("At the same prediction, pictures of people are rated higher")
chapter.show(
    "Rated against predicted valence. The line for pictures of people runs above that for the rest."
)

# %% [markdown]
# Each dot is a picture. Of two pictures that the model scores at 4, the one with people is rated 0.21<!--{at_four["people"] - at_four["the rest"]:.2f}--> points higher on average, and among unpleasant ones the gap is wider still. It is small beside the scatter, so it hardly harms the correlation. But scatter averages out in a mean, and the gap does not: it is a *bias*.
#
# The t-test knows nothing of it. Its interval is for the difference in *predictions*, and with more pictures it only closes in on the wrong number. Nor can the predictions reveal their own bias. For that, somebody has to rate some pictures.
#
# ## A few ratings correct it
#
# Suppose that a random 20 of a group's pictures are rated, and average 5.0. The model has scored the whole group, and says that these 20 lie 0.2 under its mean. So the sample was, by chance, a little gloomy. If ratings rise by $b = 1.5$ per predicted point, a better estimate of the group's mean rating is 5.0 + 1.5 × 0.2 = 5.3. With $\bar y$ for a mean of ratings and $\bar p$ for a mean of predictions, that is
#
# $$
# \text{estimate} = \bar y_{\text{sample}} + b \, (\bar p_{\text{all}} - \bar p_{\text{sample}}). \qquad (14.1)
# $$
#
# The ratings set the level, and the model only says how unusual the sample was. If it underrates the group by a point, both means in the bracket fall by a point, and the bias cancels. If it is useless, the slope $b$ comes out near 0, which leaves the plain mean of the ratings. This is a form of *prediction-powered inference* ([Angelopoulos et al., 2023](../book/references.md#angelopoulos-et-al-2023)).
#
# Let us run such a study with real people. OASIS's pictures were divided into four lists, and each rater saw one. We draw a list, ten of its raters, and 40 of its pictures from each group, and forget all other ratings.

# %%
valence = data.trials.query("scale == 'valence'")
everyone = valence.pivot(index="picture", columns="rater", values="rating")
lists = everyone.notna().idxmax()  # each rater's list, named for its first picture


def small_study(seed, raters=10, pictures=40):
    """Single ratings, in the columns picture, rater and rating."""
    rng = np.random.default_rng(seed)
    one_list = lists[lists == rng.choice(lists.unique())]
    panel = everyone[rng.choice(one_list.index, raters, replace=False)].dropna()
    sample = panel.groupby(groups).sample(pictures, random_state=rng)
    return sample.stack().reset_index(name="rating")


# %% [markdown]
# Here is Equation 14.1 for each group, and then the library's answer.

# %%
trials = small_study(seed=0)
means = trials.groupby("picture").rating.mean()
estimates = {}
for group, sample in means.groupby(groups):
    of_sample = predicted[sample.index]
    of_all = predicted[groups == group]
    b = stats.linregress(of_sample, sample).slope
    estimates[group] = sample.mean() + b * (of_all.mean() - of_sample.mean())
by_hand = estimates["people"] - estimates["the rest"]

found = al.compare_groups(predicted, trials, groups)
np.testing.assert_allclose(by_hand, found.difference, atol=1e-5)
print(f"By hand: {by_hand:.3f}. The library agrees.")
found[["difference", "low", "high", "uncorrected", "holds_for"]]

# %% [markdown]
# The corrected difference is 0.06<!--{by_hand:.2f}-->, with a 95% interval from −0.28<!--{found.low.item():.2f}--> to 0.40<!--{found.high.item():.2f}-->. That holds the 0.24<!--{truth:.2f}--> of all raters.<!--assert found.low.item() < truth < found.high.item()--> It holds 0 as well, so this small study cannot settle the question. But it says so, where the model alone was sure and wrong.<!--assert found.low.item() < 0-->
#
# The interval is wider than the model's own because it counts what that one left out: the scatter of the rated pictures about their line, and the luck of the draw among raters. For the second, the library leaves out each rater in turn, and sees how far the difference moves.
#
# ## Does the interval keep its promise?
#
# One study proves nothing. A 95% interval promises to hold the truth in 95 studies out of 100, and the share in which it does is its *coverage*. So we run 200 studies, and analyze each in three ways:
#
# - **Ratings alone.** A model that gives every picture the same score is no help, so this shows what the ratings can do by themselves.
# - **Corrected,** as above.
# - **Corrected, from means.** The library gets only each picture's mean rating, and cannot see that raters differ.

# %%
no_model = pd.Series(0.0, predicted.index)
results = {}
for seed in range(200):
    study = small_study(seed)
    its_means = study.groupby("picture").rating.mean()
    results["ratings alone", seed] = al.compare_groups(no_model, study, groups)
    results["corrected", seed] = al.compare_groups(predicted, study, groups)
    results["from means", seed] = al.compare_groups(predicted, its_means, groups)
studies = pd.concat(results, names=["method", "seed"]).reset_index()

# %%
studies["coverage"] = (studies.low < truth) & (truth < studies.high)
studies["width"] = studies.high - studies.low
by_method = studies.groupby("method", sort=False)
summary = by_method[["difference", "width", "coverage"]].mean()
summary

# %% tags=["hide-input"]
# Draw the intervals of the first 40 studies.
figure, axes = plt.subplots(1, 3, figsize=(7.4, 4.6), sharex=True, sharey=True)
for ax, (method, rows) in zip(axes, by_method, strict=True):
    rows = rows.head(40)
    shades = np.where(rows.coverage, plots.ACCENT, plots.WARM)
    ax.axvspan(low, high, color="#DDDDDD", lw=0, label="the model's own interval")
    ax.hlines(rows.seed + 1, rows.low, rows.high, shades, lw=1.6)
    ax.axvline(truth, color="black", lw=1, label="the difference by all raters")
    ax.set(title=method, xlabel="People − the rest (points)")
axes[0].set(ylabel="Study", ylim=(41, 0))
marks, _ = axes[0].get_legend_handles_labels()
marks.append(plt.Line2D([], [], color=plots.WARM, label="an interval that misses it"))
figure.legend(handles=marks, loc="outside lower center", ncols=3)
figure.suptitle("With the model, intervals are shorter and still center on the truth")
chapter.show(
    "Forty intervals for each of three methods. The corrected ones are shorter than those from ratings alone, and nearly all cross the true difference."
)

# %% [markdown]
# Each bar is one study's interval. On average the corrected studies find 0.23<!--{summary.difference.corrected:.2f}--> points, where the truth is 0.24<!--{truth:.2f}-->: the bias is gone.<!--assert abs(summary.difference.corrected - truth) < 0.03--> Their intervals hold the truth in 98%<!--{summary.coverage.corrected:.0%}--> of the studies, a little more than they promise. The model's own interval, in grey, is the same in every study, and never holds it.
#
# What did the model buy, if the ratings have to correct it? A shorter interval: 0.78<!--{summary.width.corrected:.2f}--> points, against 1.21<!--{summary.width["ratings alone"]:.2f}--> from the ratings alone. Widths shrink with the square root of a study's size, so that is worth a study 2.4<!--{(summary.width["ratings alone"] / summary.width.corrected) ** 2:.1f}--> times as large. The gain depends on how well the model ranks pictures *within* each group.
#
# The intervals from means are shorter still, and hold the truth in only 91%<!--{summary.coverage["from means"]:.0%}-->. They speak for these ten raters alone, as the column `holds_for` would tell you. If your raters happen to love pictures of people, rating more pictures will not reveal it. With fewer raters and more pictures, such intervals [fail far more often](../book/checks.md#intervals-on-real-raters).
#
# ## On your own files
#
# Put each group's pictures into a folder of its own, inside `pictures`. Score them all, and have a random sample of each group rated:
#
# ```python
# from pathlib import Path
#
# scores = al.score("pictures")
# groups = scores.index.to_series().map(lambda path: Path(path).parent.name)
# count = min(40, groups.value_counts().min())  # pictures to rate in each group
# to_rate = groups.groupby(groups).sample(count, random_state=0).index
#
# # Later, with a row per rater and picture in ratings.csv:
# mine = al.load_ratings("ratings.csv", "pictures", scale=(1, 9))
# trials = mine.trials.query("scale == 'valence'")
# found = al.compare_groups(scores.valence, trials, groups)
# print(found)
# ```
#
# The difference comes out on your raters' scale, whatever the model's is. Two things would break the correction. The sample must be *random*, so do not choose it by eye or with `al.pictures_to_rate`. And the model must not have seen these ratings, so do not [adapt](13_adapting.ipynb) it to them first.
#
# ## Takeaways
#
# - A model's errors depend on what a picture shows, so they do not average out of a difference between groups. A high correlation is no protection.
# - Ratings of a random few remove the bias, and the model then makes their interval shorter.
# - Raters are a sample too. Pass the single ratings, and not their means.
#
# ## Exercises

# %% [markdown]
# **1.** Sabotage the model: add two points to its score for every picture of people. What happens to the first study's corrected difference?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# sabotaged = al.compare_groups(predicted + 2 * has_people, trials, groups)
# print(f"Uncorrected: {sabotaged.uncorrected.item():.2f}")
# print(f"Corrected: {sabotaged.difference.item():.2f}, and before {by_hand:.2f}")
# ```
#
# It prints:
#
# ```text
# Uncorrected: 2.03
# Corrected: 0.06, and before 0.06
# ```
#
# Nothing happens to it, because the two points cancel in the bracket of the equation.
#
# </details>

# %% [markdown]
# **2.** You can pay for 800 ratings, as in our studies. Is the interval shorter with 40 raters and 10 pictures of each group, or with 6 raters and 66 pictures?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# for raters, pictures in [(40, 10), (10, 40), (6, 66)]:
#     designs = [small_study(seed, raters, pictures) for seed in range(20)]
#     tests = pd.concat(al.compare_groups(predicted, each, groups) for each in designs)
#     width = (tests.high - tests.low).mean()
#     print(f"{raters} raters, {pictures} pictures: {width:.2f} points wide")
# ```
#
# It prints:
#
# ```text
# 40 raters, 10 pictures: 1.23 points wide
# 10 raters, 40 pictures: 0.78 points wide
# 6 raters, 66 pictures: 0.89 points wide
# ```
#
# Neither beats our design: pictures and raters are both samples, and too few of either widens the interval.
#
# </details>
