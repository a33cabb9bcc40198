# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Valence and arousal
#
# How well can a model tell how pleasant and how intense a new picture is?
#
# Votes are one way to describe a feeling. The other is two mean ratings, *valence* and *arousal*. Experimenters mostly use those, because they can then choose pictures that differ in pleasantness and are matched in intensity. The concept paper ([Ali et al., 2017](../book/references.md#ali-et-al-2017), section 6.2) closes by predicting them with its hybrid model. We do so on OASIS, and [the research notebook](research/hybrid.ipynb) retests the paper's own table.
#
# **You will learn** two ways to score a predicted rating, which features predict valence and arousal, how the predictions go wrong, and how to tell a real gain from luck.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. OASIS's ratings and features are built in, so it downloads nothing.

# %% tags=["parameters"]
dataset = "oasis_built_in"  # a set with valence and arousal

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import affectlib as al
from affectlib import chapter, metrics, plots

chapter.start()
data = al.load_dataset(dataset)
chapter.require(data, "valence and arousal")

# %% [markdown]
# ## Two ways to be right
#
# Three pictures have the valences 2, 4 and 6. The paper scores predictions $\hat y$ by their *average absolute difference* from the ratings $y$:
#
# $$
# \mathrm{AAD} = \frac{1}{n} \sum_{i=1}^n \lvert y_i - \hat y_i \rvert. \qquad (7.1)
# $$
#
# A model that always says 4 has an AAD of (2 + 0 + 2) / 3 = 1.33. A model that says 4, 6 and 8 is worse by Equation 7.1, at 2, although it has the order and the spacing exactly right. Pearson's correlation $r$ takes the opposite view: it gives the second model a perfect 1, and the first nothing.

# %%
three = pd.Series([2, 4, 6], name="valence")
guesses = {"always 4": [4, 4, 4], "shifted": [4, 6, 8], "timid": [3.5, 4, 4.5]}
marks = {name: metrics.rating_scores(three, guess) for name, guess in guesses.items()}
pd.DataFrame(marks).T

# %% [markdown]
# We report both. AAD says how far off a prediction will be, in points of the scale, and $r$ says whether the model can rank pictures. An AAD means little alone, since it is small wherever the pictures are alike. So we always put it beside that of the *baseline*, which answers the training mean.
#
# ## Which features predict the ratings?
#
# The model is the `HybridSVR` of [the last chapter](06_hybrid_svr.ipynb), with two targets in place of five. They are not shares, so nothing is clipped. We split the pictures ten times at random, with 70% of the themes for training and the other 30% for testing.

# %%
X = al.extract(data, ["low_level", "objects", "places"])
Y = data.valence_arousal
splits = data.splits(10, test_size=0.3)
print(f"X: {X.shape[0]} pictures x {X.shape[1]} features")

# %%
models = []
rows = {}
for number, (train, test) in enumerate(splits):
    model = al.HybridSVR().fit(X.iloc[train], Y.iloc[train], data.groups.iloc[train])
    models.append(model)
    predictions = model.predict_subsets(X.iloc[test])
    predictions["baseline"] = Y.iloc[train].mean()
    for method, predicted in predictions.items():
        rows[method, number] = metrics.rating_scores(Y.iloc[test], predicted)
results = pd.DataFrame(rows).T
scores = results.unstack(0, sort=False)  # a row per split

# %% tags=["hide-input"]
# Draw every split's errors.
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.9), sharex=True, sharey=True)
for ax, scale in zip(axes, Y.columns, strict=True):
    label = "AAD (points; lower is better)"
    plots.compare(scores[f"{scale} AAD"], label, "baseline", ax, dot="one split")
    ax.set_title(scale)
figure.suptitle(f"Each subset and the hybrid, on held-out groups ({data.name})")
chapter.show("Valence and arousal error of each subset, the hybrid and the baseline.")

# %% [markdown]
# This is our version of the paper's Table 5. The baseline misses valence by 1.00<!--{scores["valence AAD"].baseline.mean():.2f}--> points on the scale from 1 to 7. Low-level features such as color and texture hardly change that, objects help, and places bring it down to 0.67<!--{scores["valence AAD"].places.mean():.2f}-->. Arousal has the same order. With one target at a time, the hybrid has nothing to mix: it *is* one of the seven subsets, and here that is nearly always places.<!--assert np.mean([m.selection_.blocks == ("places",) for m in models]) >= 0.8-->

# %%
means = results.groupby(level=0).mean()
means.loc[["baseline", "hybrid"]]

# %% [markdown]
# By AAD, the hybrid seems better at arousal than at valence. The baseline shows why that is wrong: pictures differ less in arousal, so even a constant comes nearer. The hybrid saves 33%<!--{1 - means["valence AAD"].hybrid / means["valence AAD"].baseline:.0%}--> of the baseline's error for valence, and only 25%<!--{1 - means["arousal AAD"].hybrid / means["arousal AAD"].baseline:.0%}--> for arousal. The correlations agree, at 0.70<!--{means["valence r"].hybrid:.2f}--> and 0.65<!--{means["arousal r"].hybrid:.2f}-->.
#
# ## What the predictions look like
#
# One number cannot show *how* a model is wrong. Here are the first split's test pictures.

# %%
first_test = splits[0][1]
rated = Y.iloc[first_test]
expected = pd.DataFrame(models[0].predict(X.iloc[first_test]), rated.index, Y.columns)
spread = expected.std() / rated.std()

# %% tags=["hide-input"]
# Draw the ratings and the predictions.
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.5), sharey=True)
panels = {"rated": rated, "predicted": expected}
lowest, highest = data.ends["valence"]
style = {"c": rated.valence, "cmap": "PRGn", "vmin": lowest, "vmax": highest}
outline = {"s": 18, "alpha": 1, "edgecolors": plots.MUTED, "linewidths": 0.4}
for ax, (title, points) in zip(axes, panels.items(), strict=True):
    plots.circumplex(points, data.scale, ax, **style, **outline)
    ax.set_title(title)
figure.colorbar(axes[0].collections[0], ax=axes, label="Rated valence", shrink=0.7)
figure.suptitle(f"A dot per test picture ({data.name})")
chapter.show("The ratings and the held-out predictions on two valence-arousal planes.")

# %% [markdown]
# The colors still run from purple on the left to green on the right, so the order is roughly kept. But the boomerang has shrunk toward a blob: the predicted valences have only 80%<!--{spread.valence:.0%} ±2--> of the rated standard deviation. That is no bug. A model that is unsure does best by staying near the mean. It does mean that a threshold finds too few extreme pictures: 43<!--{(rated.valence < 3).sum()}--> of these are rated under 3, and the model puts only 25<!--{(expected.valence < 3).sum()} ±2--> there. Take its lowest-ranked pictures instead.
#
# ## Is the gain real?
#
# In the first figure, low-level features seem to beat the baseline on arousal by a hair. Would that hold for other pictures, or is it luck? The dots scatter because some test sets are harder than others, for every method alike. So we compare in pairs: a method's *gain* on a split is its rival's error minus its own.
#
# Say five splits give gains of 0.02, 0.02, 0.04, 0.06 and 0.06. Their mean is $\bar d = 0.04$ and their standard deviation is $s = 0.02$. The plain t-test takes the standard error to be $s / \sqrt{5} = 0.009$. The 95% interval reaches 2.78 standard errors to each side, which is Student's $t$ for four degrees of freedom. That gives 0.04 ± 0.025, and the gain looks real.
#
# But the plain test assumes five independent studies, and we have one set of pictures, dealt five times. If that set happens to favor a method, it does so in every split. More splits average out the luck of the deal, and never the luck of the set. The *corrected t-test* ([Nadeau and Bengio, 2003](../book/references.md#nadeau-and-bengio-2003)) has a term for each. With $J$ splits, the interval is
#
# $$
# \bar d \pm t \, s \sqrt{\frac{1}{J} + \frac{n_\text{test}}{n_\text{train}}}. \qquad (7.2)
# $$
#
# The first term under the root is the deal, and the second is the set. For our five gains, the root is $\sqrt{1/5 + 30/70} = 0.79$, and Equation 7.2 gives 0.04 ± 0.044. That includes zero. Five wins out of five are not enough.


# %%
def interval(gains, test_to_train):
    """Equation 7.2. With a ratio of 0, it is the plain t-test."""
    count = len(gains)
    error = np.std(gains, axis=0, ddof=1) * np.sqrt(1 / count + test_to_train)
    radius = stats.t.ppf(0.975, count - 1) * error
    mean = np.mean(gains, axis=0)
    return mean - radius, mean + radius


five = [0.02, 0.02, 0.04, 0.06, 0.06]
by_hand = interval(five, 30 / 70)
library = metrics.paired_test(five, test_size=0.3)
np.testing.assert_allclose(by_hand, library[["low", "high"]])
print(f"From {library.low:.3f} to {library.high:.3f}. The library agrees.")

# %% [markdown]
# Is the correction too timid? We can check where we know the truth. Make up 2,000 studies of 900 pictures each, in which two methods are equally good: each picture's gain is pure noise around zero. A 95% interval should then exclude zero, a false alarm, in 5% of the studies.

# %%
rng = np.random.default_rng(0)
noise = rng.normal(size=(900, 2000))  # pictures x studies
test_sets = [rng.permutation(900)[:270] for _ in range(100)]
null_gains = np.array([noise[pictures].mean(axis=0) for pictures in test_sets])

TESTS = {"plain": 0, "corrected": 30 / 70}
alarms = pd.DataFrame()
for name, ratio in TESTS.items():
    for count in (2, 3, 5, 10, 20, 50, 100):
        low, high = interval(null_gains[:count], ratio)
        alarms.loc[count, name] = np.mean((low > 0) | (high < 0))

# %% tags=["hide-input"]
# Draw the false alarms against the number of splits.
colors = {"plain": plots.WARM, "corrected": plots.ACCENT}
(100 * alarms).plot(logx=True, style=["o-", "s-"], color=colors, figsize=(7, 3.2))
plt.axhline(5, color=plots.MUTED, linestyle="--", zorder=0, label="the promised 5%")
plt.legend()
plt.xticks(alarms.index, alarms.index)
plt.minorticks_off()
plt.gca().set(xlabel="Splits of one set", ylabel="False alarms (%)", ylim=(0, 100))
plt.title("With enough splits, the plain test finds gains that are not there")
chapter.show(
    "False alarms against the number of splits. The plain test's rise steadily, and the corrected test's stay at 5%."
)

# %% [markdown]
# With ten splits, the plain test finds a difference in 34%<!--{alarms.plain[10]:.0%} ±3--> of the studies, and with a hundred in 76%<!--{alarms.plain[100]:.0%} ±3-->. More computing makes it worse. The corrected test stays near 5%.<!--assert alarms.corrected.between(0.03, 0.07).all()--> With real models it is an approximation, because they are trained anew on each split, and this simulation trains nothing.
#
# Now for our ten real splits. Do concepts beat low-level features? Do those beat the baseline? And do they add anything to the concepts?

# %%
PAIRS = [
    ("objects + places", "low_level"),
    ("low_level", "baseline"),
    ("low_level + objects + places", "objects + places"),
]
gains = {}
for scale in Y.columns:
    errors = scores[f"{scale} AAD"]
    gains[scale] = pd.DataFrame([errors[rival] - errors[new] for new, rival in PAIRS]).T
tested = {scale: table.apply(metrics.paired_test) for scale, table in gains.items()}

# %% tags=["hide-input"]
# Draw each gain with both intervals.
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.1), sharex=True, sharey=True)
heights = np.arange(len(PAIRS))
for ax, scale in zip(axes, Y.columns, strict=True):
    for (name, ratio), shift in zip(TESTS.items(), (-0.12, 0.12), strict=True):
        ends = interval(gains[scale], ratio)
        ax.hlines(heights + shift, *ends, color=colors[name], linewidth=4, label=name)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set(title=scale, xlabel="Gain in AAD (points)", ylim=(2.5, -0.5))
axes[0].set_yticks(heights, [f"{method}\nover {rival}" for method, rival in PAIRS])
axes[1].legend(loc="lower right")
figure.suptitle(f"95% intervals of three gains ({data.name})")
chapter.show("Plain and corrected intervals of three gains, for valence and arousal.")

# %% [markdown]
# The concepts' gain survives easily. For valence it is 0.30<!--{tested["valence"][0]["mean"]:.2f}--> points, with an interval from 0.19<!--{tested["valence"][0].low:.2f}--> to 0.40<!--{tested["valence"][0].high:.2f}-->. The hair on arousal does not: the plain interval clears zero, and the corrected one includes it.<!--assert interval(gains["arousal"][1], 0)[0] > 0 > tested["arousal"][1].low--> That does not prove that there is no gain, only that these pictures cannot show one. The last row does rule something out. If low-level features add to the concepts, it is by no more than about a hundredth of a point, and they more likely do a little harm.<!--assert all(t[2].high < 0.015 and t[2]["mean"] < 0 for t in tested.values())-->
#
# Each of the book's [verdicts on the papers](../book/results.md) reads such an interval twice. Does it lie above zero: is there an effect? And does it lie above or below the paper's figure: is the effect as large as reported?
#
# ## Where we depart from the paper
#
# The paper uses Emotion6, whose scale runs from 1 to 9, so none of its errors can be compared with ours. It reports one split, with no baseline and no interval, and does not keep related pictures together. Exercise 1 shows how much that last choice matters on OASIS. The model departs from the paper's as in [the last chapter](06_hybrid_svr.ipynb#where-we-depart-from-the-paper). All our figures are for OASIS's own raters, and [another laboratory's ratings](../book/model_card.md#in-other-laboratories) are harder to predict, above all for arousal.
#
# ## Takeaways
#
# - On new themes, concepts save about a third of the baseline's error in valence and a quarter in arousal.<!--assert 0.3 < 1 - means["valence AAD"].places / means["valence AAD"].baseline < 0.37--> Color and texture save little, if anything.
# - Predictions shrink toward the mean. Trust their order more than their extremes.
# - Never read an AAD without the baseline's.
# - Splits of one set are not independent studies. Compare methods on the same splits, with the corrected t-test.
#
# ## Exercises

# %% [markdown]
# **1.** Split without regard to themes, by `data.splits(3, grouped=False)`, and predict from places. What happens to the correlations, and why?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# mixed = []
# for seen, unseen in data.splits(3, grouped=False):
#     by_places = al.HybridSVR(subsets=["places"]).fit(X.iloc[seen], Y.iloc[seen])
#     answers = by_places.predict(X.iloc[unseen])
#     mixed.append(metrics.rating_scores(Y.iloc[unseen], answers))
# for measure in ("valence r", "arousal r"):
#     at_random = pd.DataFrame(mixed)[measure].mean()
#     print(f"{measure}: {means[measure].places:.2f} by theme, {at_random:.2f} at random")
# ```
#
# It prints:
#
# ```text
# valence r: 0.70 by theme, 0.84 at random
# arousal r: 0.66 by theme, 0.77 at random
# ```
#
# Both rise, because a model that has seen other dogs rated can remember what dogs get, which is no help with a new subject.
#
# </details>

# %% [markdown]
# **2.** The five made-up gains had a mean of 0.04 and a standard deviation of 0.02. Suppose that more splits kept both. How narrow could the corrected interval get? Use Equation 7.2, then check with 10,000 splits.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# print(f"limit: 1.96 x 0.02 x sqrt(30/70) = {1.96 * 0.02 * np.sqrt(30 / 70):.3f}")
# many = metrics.paired_test([0.02, 0.06] * 5000)
# print(f"10,000 splits: {many['mean']:.2f} +/- {many.high - many['mean']:.3f}")
# ```
#
# It prints:
#
# ```text
# limit: 1.96 x 0.02 x sqrt(30/70) = 0.026
# 10,000 splits: 0.04 +/- 0.026
# ```
#
# It never gets narrower than 0.026 to each side, which would be enough to show this gain, but a smaller one would need more pictures and not more splits.
#
# </details>

# %% [markdown]
# **3.** Are unpleasant pictures predicted as well as pleasant ones? Compute the first split's mean signed error in each third of the valence range.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# thirds = pd.cut(rated.valence, 3, labels=["unpleasant", "neutral", "pleasant"])
# for third, misses in (expected.valence - rated.valence).groupby(thirds):
#     print(f"{third}: {misses.mean():+.1f} on {len(misses)} pictures")
# ```
#
# It prints:
#
# ```text
# unpleasant: +0.9 on 40 pictures
# neutral: +0.0 on 107 pictures
# pleasant: -0.6 on 148 pictures
# ```
#
# No: both ends are pulled toward the middle, and the unpleasant pictures, which are fewer, are pulled further.
#
# </details>
