# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Adapting to your raters
#
# A model learns what one study's raters felt. Yours may feel otherwise, or mean something else by the same word. How can a few of their ratings make the model theirs?
#
# **You will learn** how to find out whether a model suits your raters, how its mistakes on 30 pictures correct its predictions for all others, and how many ratings that takes. The [benchmarks](research/benchmarks.ipynb) do the same for another laboratory's paintings.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses OASIS's single ratings ([Kurdi et al., 2017](../book/references.md#kurdi-et-al-2017)) and features, which are built in, and the network that chapter 1 downloads.

# %% tags=["parameters"]
dataset = "oasis_built_in"
device = "auto"

# %%
import itertools
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel

import affectlib as al
from affectlib import chapter, plots

chapter.start()
data = al.load_dataset(dataset)
chapter.require(data, "valence and arousal", "single ratings")

# %% [markdown]
# ## Your laboratory
#
# We need a model, and then pictures and raters that it has never met. The shipped model will not do, since it learned from all of OASIS. But OASIS's pictures were divided into four lists, each with raters of its own. So we train a model on three lists, and the fourth is yours. The lists share themes, such as dogs and lakes, so the model starts out better than it would on wholly new subjects.

# %%
arousal = data.trials.query("scale == 'arousal'")
everyone = arousal.pivot(index="picture", columns="rater", values="rating")
saw_the_first = everyone.loc[data.paths[0]].notna()
table = everyone.loc[:, saw_the_first].dropna(how="all")  # (pictures, raters)

yours = data.subset(table.index)
theirs = data.subset(data.paths.difference(table.index))
assert set(yours.trials.rater).isdisjoint(theirs.trials.rater)
start = al.Scorer.fit(theirs, blocks=["embedding"], device=device)

# %% [markdown]
# Half of your themes make the *pool*, from which pictures can be rated. The other half is kept for the test.
#
# Now the raters. In OASIS as a whole, pleasant and unpleasant pictures are both arousing. In [some laboratories](../book/model_card.md#in-other-laboratories), only unpleasant ones are. We build such a laboratory on purpose, from the ten real raters who find the pool's unpleasant pictures most clearly the more arousing: their ratings have the lowest correlation with valence.

# %%
[(first_half, second_half)] = yours.splits(1, test_size=0.5)
pool = yours.paths[first_half]
test = yours.paths[second_half]

with_valence = table.loc[pool].corrwith(data.ratings.valence)
panel = with_valence.nsmallest(10).index
rated = table[panel].mean(axis=1).rename("arousal")
laboratory = replace(yours, ratings=rated.to_frame())  # with your panel's means

# %%
X = al.extract(yours, start.blocks, device)
scores = start.predict(X)[["valence", "arousal"]]
error_before = (rated - scores.arousal)[test].abs().mean()
print(f"Mean error on {len(test)} test pictures: {error_before:.2f} points")

# %% tags=["hide-input"]
# Draw both kinds of arousal against valence.
curves = {
    "your ten raters": (rated[test], plots.WARM),
    "the model": (scores.arousal[test], plots.MUTED),
}
for label, (values, color) in curves.items():
    style = {"color": color, "label": label, "scatter_kws": {"s": 14, "linewidths": 0}}
    sns.regplot(x=data.ratings.valence[test], y=values, order=2, ci=None, **style)
plt.legend()
plt.xlabel("Valence, by all raters (1 to 7)")
plt.ylabel("Arousal (1 to 7)")
plt.title("Unpleasant pictures stir your raters far more than the model expects")
chapter.show(
    "Arousal against valence. The model's curve is a shallow U, and the raters' rises steeply toward unpleasant pictures."
)

# %% [markdown]
# Each test picture has two dots, and each color has its best parabola. The model is too low on the left and too high on the right, so adding a constant would not mend it. Nothing in the pictures warns of this. Only ratings can.
#
# ## Adapt with a few ratings
#
# `al.pictures_to_rate` chooses the pictures whose ratings would tell most about the rest. We hand your raters' means for 30 of them to `adapt`.

# %%
chosen = al.pictures_to_rate(yours.subset(pool), 30, start, device)
adapted = start.adapt(laboratory.subset(chosen), device)
adapted.validity[["r_before", "r_after", "error_after", "error_of_mean"]]

# %% [markdown]
# This table needs no test set, so you will have it in a real study too. `r_before` is the correlation of your 30 ratings with the old model. The next two columns are for the adapted one, by cross-validation: each rating is predicted from the others. `error_of_mean` is the baseline, which ignores the picture and answers your mean rating. Trust a scale only where `error_after` is clearly under it, as it is here.<!--assert (adapted.validity.error_after < 0.7 * adapted.validity.error_of_mean).all()-->
#
# We do have a test set, and can see whether the table told the truth.

# %%
after = adapted.predict(X)
error_after = (rated - after.arousal)[test].abs().mean()
inside = rated[test].between(after.arousal_low[test], after.arousal_high[test])
print(f"Mean error: {error_before:.2f} before, {error_after:.2f} after")
print(f"Inside the 90% interval: {inside.mean():.0%} of the test pictures")

# %% [markdown]
# Thirty rated pictures bring the error from 0.75<!--{error_before:.2f}--> points to 0.53<!--{error_after:.2f}-->. The table's `error_after` was too gloomy, and the interval, which is sized by the same errors, holds more than it promises.<!--assert error_after < adapted.validity.error_after.item() and inside.mean() > 0.9--> Our 30 were chosen to be unlike each other, so predicting one from the rest is harder than predicting an ordinary picture. The third exercise tries random ones, which here teach the model just as well.
#
# ## How it works
#
# Suppose that the old model gives a wasp an arousal of 4, and your raters say 6. The *surprise* is 2 points. Part of that is the raters' noise, so we believe only four fifths of it, and move the wasp by 1.6. A hornet, which nobody rated, is half like the wasp, and moves half as far. A lake is nothing like it, and stays.
#
# So we need a number for how alike two pictures are: a *kernel* $k$, as in [chapter 10](10_better_learners.ipynb). It is 1 for the wasp itself, and 0.5 for the hornet. A picture moves by the surprise times $k / (1 + \sigma^2)$, where $\sigma^2$ is the noise, here 0.25: for the hornet, 2 × 0.5 / 1.25 = 0.8. With many rated pictures, the division becomes a matrix's inverse, which keeps two rated wasps from being counted twice:
#
# $$
# \hat y = g + k^\top (K + \sigma^2 I)^{-1} \, (y - g_{\text{rated}}). \qquad (13.1)
# $$
#
# Here $g$ is the first guess, $y$ holds the ratings, $K$ says how alike the rated pictures are, and $k$ how like each of them the new one is. This is called a *Gaussian process*.
#
# Your scale may run from 0 to 100, so ratings and scores are first turned into z-scores. The first guess is then 0.7 times one of the old scores, the *leader*, as if your ratings correlated with it at 0.7.

# %%
y = (rated[chosen] - rated[chosen].mean()) / rated[chosen].std(ddof=0)
z = (scores - scores.loc[chosen].mean()) / scores.loc[chosen].std(ddof=0)

# How alike two pictures look: 1 for copies, and about 0.6 for a typical pair.
typical = 2 * al.extract(theirs, start.blocks, device).var(ddof=0).sum()
looks = rbf_kernel(X, gamma=0.5 / typical)

# %% [markdown]
# Surprises can be shared in four ways, and the kernel has a term for each. The first shares them among all pictures, which finds your raters' *level*. The second corrects the *slope* of 0.7. The third lets arousal borrow from both old scores, so it can learn "unpleasant is arousing". The last shares them among pictures that look alike, as with the wasp.


# %%
def adapt_by_hand(leader, of_scores, of_looks, noise):
    """Equation 13.1, and how likely these settings make the surprises."""
    guess = 0.7 * leader
    surprise = y - guess[chosen]
    level = 1
    slope = 0.05 * np.outer(leader, leader)
    kernel = level + slope + of_scores * z @ z.T + of_looks * looks
    among_rated = kernel.loc[chosen, chosen] + noise * np.eye(len(chosen))
    moves = kernel[chosen] @ np.linalg.solve(among_rated, surprise)
    return guess + moves, multivariate_normal(cov=among_rated).pdf(surprise)


# %% [markdown]
# How large should the terms be, and which score should lead? Thirty ratings are too few to tune that. So the library tries 72 settings and averages their predictions. Each counts by its chance beforehand, times how likely it makes the surprises that were seen: that is Bayes' rule. Beforehand, it is nearly sure that your "arousal" rises with the model's, and leaves a small chance that it falls, or follows valence.

# %%
leaders = [z.arousal, -z.arousal, z.valence, -z.valence]
chances = [0.99, 0.01 / 3, 0.01 / 3, 0.01 / 3]
sizes = list(itertools.product([0, 0.05], [0.02, 0.2, 0.8], [0.05, 0.15, 0.4]))
predictions = []
weights = []
for leader, chance in zip(leaders, chances, strict=True):
    for of_scores, of_looks, noise in sizes:
        prediction, likelihood = adapt_by_hand(leader, of_scores, of_looks, noise)
        predictions.append(prediction)
        weights.append(chance * likelihood)

average = np.average(predictions, axis=0, weights=weights)
by_hand = rated[chosen].mean() + rated[chosen].std(ddof=0) * average
np.testing.assert_allclose(by_hand.clip(1, 7), after.arousal, atol=0.001)
print(f"The library agrees on all {len(by_hand)} pictures.")

# %% [markdown]
# ## How many ratings do you need?
#
# One sample of 30 can be lucky. So we draw ten random samples of each size from the pool, and adapt to each. For comparison, a `KernelRegressor` learns from the same ratings *from scratch*, without the old model.

# %%
learners = {"adapted": adapted.ratings, "from scratch": al.KernelRegressor()}
errors = []
for count, seed in itertools.product([10, 20, 40, 80], range(10)):
    sample = rated[pool].sample(count, random_state=seed)
    guesses = {"the sample's mean": sample.mean()}
    for name, learner in learners.items():
        fitted = clone(learner).fit(X.loc[sample.index], sample)
        guesses[name] = fitted.predict(X.loc[test])
    for name, guess in guesses.items():
        errors.append((name, count, (rated[test] - guess).abs().mean()))
errors = pd.DataFrame(errors, columns=["model", "pictures", "error"])
curve = errors.pivot_table("error", "pictures", "model")

# %% tags=["hide-input"]
# Draw the error against the number of rated pictures.
palette = {
    "the sample's mean": plots.MUTED,
    "from scratch": plots.WARM,
    "adapted": plots.ACCENT,
}
lines = {"hue": "model", "hue_order": list(palette), "palette": palette, "marker": "o"}
sns.lineplot(errors, x="pictures", y="error", errorbar=("pi", 100), **lines)
plt.axhline(error_before, color="black", ls="--", lw=1, label="not adapted")
plt.legend(loc="lower center", ncols=4)
plt.ylim(0)
plt.xticks(curve.index)
plt.xlabel("Rated pictures (a band spans the ten samples)")
plt.ylabel("Mean error on the test (points)")
plt.title("Adapting to 20 pictures beats learning from 80")
chapter.show(
    "Error against the number of rated pictures. The adapted model is lowest at every size, and levels off early."
)

# %% [markdown]
# Twenty random pictures bring the mean error to 0.55<!--{curve.adapted[20]:.2f}-->, and more gain next to nothing.<!--assert abs(curve.adapted[20] - curve.adapted[80]) < 0.03--> By then the model has learned how your raters differ. What is left is its own mistakes, and the noise in a mean of ten ratings, which no model can predict. From scratch, even 80 pictures reach only 0.75<!--{curve["from scratch"][80]:.2f}-->:<!--assert curve.adapted[20] < curve["from scratch"][80]--> the old model had a head start of 675<!--{len(theirs)}--> pictures. Ten pictures are a gamble: their error runs from 0.53<!--{errors.query("model == 'adapted' and pictures == 10").error.min():.2f}--> to 0.76<!--{errors.query("model == 'adapted' and pictures == 10").error.max():.2f}-->.
#
# ## On your own files
#
# On new pictures, start from the shipped model. Your scales may have any names and ends.
#
# ```python
# to_rate = al.pictures_to_rate("pictures", 30)
#
# # Later, with their ratings in ratings.csv:
# mine = al.load_ratings("ratings.csv", "pictures", scale=(1, 9))
# adapted = al.Scorer.load().adapt(mine)
# print(adapted.validity)
# adapted.save("mine.npz")
# ```
#
# Then score any pictures on your scales:
#
# ```bash
# affectlib score pictures --model mine.npz -o scores.csv
# ```
#
# [Your files](../book/files.md#adapting-the-model) has the details, and the [model card](../book/model_card.md#intervals) says how far to trust the shipped model until you have ratings.
#
# ## Takeaways
#
# - A model speaks for the raters who taught it. Ratings of 30 pictures show roughly whether it speaks for yours.
# - Adapting keeps the old model as a first guess, and shares its surprises among similar pictures.
# - An adapted model still errs in its own ways. To compare groups of pictures, read [the next chapter](14_comparing_groups.ipynb) first.
#
# ## Exercises

# %% [markdown]
# **1.** Our laboratory was built to differ. How much does adapting gain for ordinary ones? Try five panels of ten raters, drawn at random.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# for seed in range(5):
#     means = table.sample(10, axis=1, random_state=seed).mean(axis=1)
#     ordinary = replace(yours, ratings=means.to_frame("arousal"))
#     new = start.adapt(ordinary.subset(chosen), device).predict(X)
#     old_error = (means - scores.arousal)[test].abs().mean()
#     new_error = (means - new.arousal)[test].abs().mean()
#     print(f"{old_error:.2f} before, {new_error:.2f} after")
# ```
#
# It prints:
#
# ```text
# 0.47 before, 0.49 after
# 0.51 before, 0.44 after
# 0.44 before, 0.46 after
# 0.53 before, 0.49 after
# 0.56 before, 0.46 after
# ```
#
# It gains little, and now and then loses a little, because the old model already speaks for such raters.
#
# </details>

# %% [markdown]
# **2.** Does the table of `validity` notice a scale that cannot be learned? Shuffle the 30 ratings among their pictures, and adapt again.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# study = laboratory.subset(chosen)
# shuffled = study.ratings.sample(frac=1, random_state=0).set_axis(study.paths)
# nonsense = start.adapt(replace(study, ratings=shuffled), device)
# print(nonsense.validity[["error_after", "error_of_mean"]].round(2))
# ```
#
# It prints:
#
# ```text
#          error_after  error_of_mean
# scale
# arousal        1.580          1.420
# ```
#
# It does: the adapted model is no better than answering the mean.
#
# </details>

# %% [markdown]
# **3.** Adapt to 30 *random* pictures of the pool, ten times. Is the table of `validity` still too gloomy? And did choosing them pay?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# outcomes = []
# for seed in range(10):
#     thirty = rated[pool].sample(30, random_state=seed)
#     model = start.adapt(laboratory.subset(thirty.index), device)
#     new = model.predict(X.loc[test])
#     promised = model.validity.error_after.item()
#     real = (rated[test] - new.arousal).abs().mean()
#     covered = rated[test].between(new.arousal_low, new.arousal_high).mean()
#     outcomes.append({"promised": promised, "real": real, "inside": covered})
# print(pd.DataFrame(outcomes).mean().round(2).to_dict())
# ```
#
# It prints:
#
# ```text
# {'promised': 0.58, 'real': 0.53, 'inside': 0.9}
# ```
#
# On average the table is now close to the real error, and the interval holds about nine ratings in ten. Choosing did not pay here: random pictures give the same error.
#
# </details>
