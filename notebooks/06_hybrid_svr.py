# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Hybrid SVR
#
# Does each feeling need its own features?
#
# The [admixture model](05_admixture.ipynb) is linear, and hardly beats the baseline. The concept paper ([Ali et al., 2017](../book/references.md#ali-et-al-2017), section 6) turns to support vector regression, one regressor per emotion, and adds an idea of its own: disgust may depend on objects and awe on places, so let each emotion choose its features. It calls the result the *hybrid model*. We build it for OASIS's votes, which run in five steps from very unpleasant to very pleasant. [The research notebook](research/hybrid.ipynb) retests the paper's claims on named emotions.
#
# **You will learn** how a kernel predicts from resemblance, how the hybrid chooses its features, how much that choice gains, and why a predicted share of zero can decide a results table.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. OASIS's ratings and features are built in, so it downloads nothing.

# %% tags=["parameters"]
dataset = "oasis_built_in"  # a set with votes; try "flickr_ldl" once you have it

# %%
from itertools import combinations
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.metrics import euclidean_distances
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import affectlib as al
from affectlib import chapter, metrics, plots

chapter.start()
data = al.load_dataset(dataset)
chapter.require(data, "votes")

# %% [markdown]
# ## Prediction by resemblance
#
# A *kernel* says how much two pictures resemble each other. The usual one, the *RBF kernel*, is 1 for equal features and falls toward 0 as the squared distance between them grows, at a rate $\gamma$. To predict one step's share of the votes, start from a base value $b$, and let every training picture $x_i$ push it up or down by its weight $\beta_i$ times its resemblance to the new picture $x$:
#
# $$
# f(x) = b + \sum_i \beta_i \, e^{-\gamma \lVert x - x_i \rVert^2}. \qquad (6.1)
# $$
#
# Take the share of "very unpleasant", with $b = 0.1$ and two training pictures: a garbage dump with $\beta = 0.5$ and a meadow with $\beta = -0.5$. A new picture resembles the dump by 0.1 and the meadow by 0.5. Then Equation 6.1 gives $0.1 + 0.05 - 0.25 = -0.1$.
#
# A negative share is impossible, and nothing makes separate regressors sum to 1 either. So the paper *clips* negative outputs to zero and divides by the sum: outputs of (−0.1, 0.2, 0.6) become (0, 0.25, 0.75). Keep that zero in mind.
#
# *Support vector regression* (SVR) is a way to learn $b$ and the $\beta$. It minimizes
#
# $$
# \begin{aligned} & C \sum_i \max\bigl(0, \lvert y_i - f(x_i) \rvert - \varepsilon\bigr) \\ & + \tfrac{1}{2} \, \beta^\top K \beta, \end{aligned} \qquad (6.2)
# $$
#
# where $y_i$ is the rated share and $K$ holds the training pictures' resemblances to each other. The first line of Equation 6.2 draws a tube of radius $\varepsilon$ around the curve. An error inside it is free, and one outside costs $C$ per unit. The second line, short for $\tfrac12 \sum_i \sum_j \beta_i \beta_j K_{ij}$, makes large weights costly, and so keeps the curve smooth. Here it is on made-up points.

# %% tags=["hide-input"]
# Draw an SVR on made-up points with one feature.
x = np.linspace(0, 1, 40)
y = 0.4 + 0.25 * np.sin(6 * x) + np.random.default_rng(0).normal(0, 0.07, 40)
toy = SVR(C=1, gamma=10, epsilon=0.08).fit(x[:, None], y)
curve = toy.predict(x[:, None])
support = toy.support_
plt.figure(figsize=(7, 2.8))
plt.fill_between(x, curve - 0.08, curve + 0.08, alpha=0.2, label="tube")
plt.plot(x, curve, label="prediction")
plt.plot(x, y, ".", color=plots.MUTED, label="inside the tube")
plt.plot(x[support], y[support], "o", color=plots.WARM, label="support vector")
plt.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.gca().set(xlabel="A made-up feature", ylabel="Share of the votes")
plt.title("Only the points on or outside the tube shape the curve")
chapter.show(
    "A smooth curve in a tube through noisy points, with the support vectors marked."
)

# %% [markdown]
# The grey points end up with $\beta = 0$: delete them, and the curve stays where it is. The orange ones hold it in place, and are called the *support vectors*.
#
# ## The hybrid, written out
#
# We have the paper's three *blocks* of features: [low-level ones](03_low_level_features.ipynb) such as color and texture, and the probabilities of [objects and of places](04_high_level_concepts.ipynb). The five folds keep each theme, such as the dogs, on one side. To work by hand, we take the first fold and 600 of its training pictures.

# %%
BLOCKS = ["low_level", "objects", "places"]
X = al.extract(data, BLOCKS)
votes = data.votes
folds = data.folds()
training, new = folds[0]
known = training[:600]
print(f"X: {X.shape[0]} pictures x {X.shape[1]} features")

# %% [markdown]
# Equation 6.1 needs distances. We standardize the low-level columns, whose units differ, and take the probabilities' square roots, so that a picture's minor concepts count too.

# %%
low_level = al.select(X, "low_level").astype(float)
scaler = StandardScaler().fit(low_level.iloc[known])
scaled = {"low_level": scaler.transform(low_level)}
scaled["objects"] = np.sqrt(al.select(X, "objects").to_numpy(float))
scaled["places"] = np.sqrt(al.select(X, "places").to_numpy(float))

distances = {}  # from every picture to each known one
for name, block in scaled.items():
    squared = euclidean_distances(block, block[known], squared=True)
    typical = squared[known].mean()
    distances[name] = squared / typical
    print(f"{name}: mean squared distance {typical:,.1f}")

# %% [markdown]
# When blocks stand side by side, their squared distances add. The low-level block would drown the other two, only because it has many columns with large values. That is why the loop divides each block by its typical distance. Now the three blocks have seven subsets, and each subset gives a kernel.

# %%
subsets = [subset for size in (1, 2, 3) for subset in combinations(BLOCKS, size)]
kernels = {}
for subset in subsets:
    distance = sum(distances[name] for name in subset)
    kernels[subset] = np.exp(-0.5 * distance)  # gamma is 0.5

# %% [markdown]
# The hybrid (the paper's section 6.1) holds a contest for each step. It tries all seven kernels by cross-validation *within the training pictures*, keeps the one with the least squared error, and predicts with that.

# %%
inner = list(GroupKFold(5).split(known, groups=data.groups.iloc[known]))
svr = SVR(kernel="precomputed", C=0.5, epsilon=0.05)
contest = {"cv": inner, "scoring": "neg_mean_squared_error"}  # more is better
outputs = pd.DataFrame(index=votes.index[new])
for step, share in votes.iloc[known].items():
    merits = {}
    for subset, kernel in kernels.items():
        merits[subset] = cross_val_score(svr, kernel[known], share, **contest).mean()
    winner = kernels[max(merits, key=merits.get)]
    outputs[step] = svr.fit(winner[known], share).predict(winner[new])

# %% [markdown]
# Last, we clip and normalize. `al.HybridSVR` does all of this in one call, and [many times faster](../book/speed.md). With `floor=0` it clips as the paper does.


# %%
def normalized(table):
    return table.div(table.sum(axis=1), axis=0)


clipped = normalized(outputs.clip(lower=0))
library = al.HybridSVR(C=[0.5], gamma=[0.5], epsilon=0.05, cv=inner, floor=0)
library.fit(X.iloc[known], votes.iloc[known])
np.testing.assert_allclose(clipped, library.predict(X.iloc[new]), atol=0.01)
print("The library agrees.")

# %% [markdown]
# ## The price of a zero
#
# In 15%<!--{(clipped == 0).any(axis=1).mean():.0%} ±2--> of the new pictures, clipping has set some share to exactly zero. If even one viewer chose that step, the picture's KL divergence is infinite. [Chapter 2](02_what_viewers_feel.ipynb) avoided that by letting KL count a zero as $10^{-10}$, its *floor*. But why not $10^{-2}$, or $10^{-16}$? Let us score the same predictions under each. Beside them we put a remedy: in place of zero, raise each output to a fifth of that step's mean share.

# %%
usual = votes.iloc[known].mean()
raised = normalized(outputs.clip(lower=usual / 5, axis=1))
guesses = {"clipped to zero": clipped, "raised": raised, "baseline": usual}
by_floor = pd.DataFrame()
for name, guess in guesses.items():
    for floor in np.logspace(-16, -2, 8):
        divergences = metrics.kl_divergence(votes.iloc[new], guess, floor)
        by_floor.loc[floor, name] = divergences.mean()

# %% tags=["hide-input"]
# Draw KL against the floor.
colors = [plots.WARM, plots.ACCENT, plots.MUTED]
by_floor.plot(logx=True, color=colors, style=["o-", "s-", "--"], figsize=(7, 3.2))
plt.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.ylim(bottom=0)
plt.xlabel("KL's floor: what a predicted zero counts as")
plt.ylabel("KL (nats; lower is better)")
plt.title(f"The same predictions, scored with different floors ({data.name})")
chapter.show(
    "KL against its floor. The clipped model's line slopes, while those of the raised model and the baseline are level."
)

# %% [markdown]
# The clipped model's KL is 0.27<!--{by_floor.iloc[-1, 0]:.2f}--> or 0.37<!--{by_floor.iloc[0, 0]:.2f} ±0.03-->, as we please, although not one prediction has changed. The baseline, which always answers the mean votes, has 0.41<!--{by_floor.baseline.mean():.2f}-->. So the floor alone can take away much of the model's lead over it, and moves KL by more than what separates the five best methods in the next figure.<!--assert np.ptp(by_floor.iloc[:, 0]) > np.ptp(kl.mean().nsmallest(5))--> The paper states no floor, so its KL cannot be compared closely with anyone's. The raised outputs have no zeros, and score 0.27<!--{by_floor.raised.iloc[0]:.2f}--> under any floor. By default the library raises its outputs too, and tunes how far.
#
# ## Which features predict best?
#
# Now we use all five folds, and let the library tune $C$ and $\gamma$ for each step and subset. `predict_subsets` gives the hybrid's predictions and, for comparison, those made with one subset for all steps.

# %%
models = []
kl = pd.DataFrame()
for fold, (train, test) in enumerate(folds):
    model = al.HybridSVR()
    model.fit(X.iloc[train], votes.iloc[train], data.groups.iloc[train])
    models.append(model)
    predictions = model.predict_subsets(X.iloc[test])
    predictions["baseline"] = votes.iloc[train].mean()
    for method, predicted in predictions.items():
        kl.loc[fold, method] = metrics.kl_divergence(votes.iloc[test], predicted).mean()

# %% tags=["hide-input"]
# Draw every fold's KL.
plots.compare(kl, "KL (nats; lower is better)", "baseline", dot="one fold")
plt.title(f"Each subset and the hybrid, on held-out groups ({data.name})")
chapter.show("KL in five folds for the seven subsets, the hybrid and the baseline.")

# %% [markdown]
# This is our version of the paper's Table 3. The baseline's KL is 0.45<!--{kl.baseline.mean():.2f}-->. Low-level features hardly improve on it (0.44<!--{kl.low_level.mean():.2f}-->), objects help a little (0.40<!--{kl.objects.mean():.2f}-->), and places help a lot (0.25<!--{kl.places.mean():.2f}-->). What a picture shows matters more than how it looks. And the hybrid, at 0.25<!--{kl.hybrid.mean():.2f}-->, is no better than places alone.<!--assert kl.hybrid.mean() > kl.places.mean() - 0.002-->
#
# What does such a KL look like? Here are the first fold's best, middle and worst predictions.

# %% tags=["hide-input"]
# Draw three pictures' votes above their predictions.
rated = votes.iloc[new]
expected = pd.DataFrame(models[0].predict(X.iloc[new]), rated.index, rated.columns)
ranked = pd.Series(metrics.kl_divergence(rated, expected), rated.index).sort_values()
bars = []
for path, divergence in ranked.iloc[[0, len(ranked) // 2, -1]].items():
    bars.append(rated.loc[path].rename(f"{Path(path).stem}, rated"))
    bars.append(expected.loc[path].rename(f"predicted (KL {divergence:.2f})"))
plots.distributions(pd.DataFrame(bars))
plt.hlines([1.5, 3.5], 0, 1, color="black", linewidth=0.8)
plt.title(f"The best, the middle and the worst prediction ({data.name})")
chapter.show("Stacked bars of the rated and the predicted votes for three pictures.")

# %% [markdown]
# The best prediction is all but exact, and the middle one has roughly the right shape. The worst is for *Car crash 2*<!--{Path(ranked.index[-1]).stem}-->, which nearly everyone disliked. Its theme was held out, so the model had never seen such a picture rated, and took it for an ordinary scene.
#
# ## Does each step choose its own?
#
# To see why the hybrid gains nothing, look at its contest, as the paper's Figure 4 does. We divide each error by the variance of that step's share, so that 1 means "no better than a constant".

# %% tags=["hide-input"]
# Draw the first fold's cross-validated errors.
candidates = models[0].cv_results_
candidates = candidates.assign(blocks=candidates.blocks.str.join(" + "))
errors = candidates.pivot_table("mse", "blocks", "target", "min", sort=False)
errors /= votes.iloc[training].var()
bar = {"label": "Squared error / variance"}
ax = sns.heatmap(errors, annot=True, fmt=".2f", cmap="Blues_r", cbar_kws=bar)
ax.set_xticklabels(errors.columns.str.replace(" ", "\n"))
ax.set(xlabel="", ylabel="", title=f"The contest in the first fold ({data.name})")
chapter.show("A heat map of cross-validated error for each subset and step.")

# %% [markdown]
# If each step needed its own features, the darkest cell would be in a different row in each column. Instead the same rows are dark throughout: the four that have places, with little between them. A near tie can go either way, so we count how often each subset wins in the five folds.

# %%
winners = pd.concat([model.selection_.blocks.str.join(" + ") for model in models])
wins = pd.crosstab(winners, winners.index)[votes.columns]
wins.rename_axis(index=None, columns=None)

# %% [markdown]
# Places alone win 19<!--{wins.loc["places"].sum()} ±2--> of the 25 contests, and every other winner includes them.<!--assert winners.str.contains("places").all()--> Had we looked at one split only, as the paper's Table 4 does, we might have made up a reason for each exception.
#
# So here the answer is no. That has a limit: five steps of one scale are more alike than disgust and awe are, and our places come from a much newer network than our objects, which leaves little to choose. [The research notebook](research/hybrid.ipynb) asks the question again with eight emotions.
#
# ## Where we depart from the paper
#
# - **Choosing.** The paper chooses subsets by "training MSE", the mean squared error. We read that as the cross-validated error within the training set. Exercise 1 shows why.
# - **Scaling.** The paper scales each low-level column from 0 to 1 and leaves the probabilities as they are. We give each block an equal part. Exercise 2 shows the difference.
# - **Zeros.** We raise outputs where it clips them.
# - **Tuning.** It gives neither its $\varepsilon$ nor its grid. Our $\varepsilon$ is a quarter of each share's standard deviation. Our four values of $C$ follow that spread too, and our four of $\gamma$ follow the typical distance.
# - **Data.** It uses seven named emotions and one split. Our networks are newer, and our low-level features are a reconstruction.
#
# ## Takeaways
#
# - A kernel model predicts from the training pictures that resemble the new one. The hybrid lets each feeling choose the features by which resemblance is measured.
# - On OASIS, concepts predict far better than color and texture, and the choice gains nothing, because every step wants the same block.
# - Give blocks equal weight before you join them, or the widest one decides.
# - Clipping makes KL depend on its floor. Better never to predict zero, as [a later chapter's learner](10_better_learners.ipynb) does by design.
#
# ## Exercises

# %% [markdown]
# **1.** Take "training MSE" literally: give the contest one "fold" that tests on the very rows that it trains on. What error does the contest claim, and what does the model get on new pictures?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# rows = np.arange(len(training))
# naive = al.HybridSVR(cv=[(rows, rows)]).fit(X.iloc[training], votes.iloc[training])
# for label, fitted in {"fitted rows": naive, "held-out rows": models[0]}.items():
#     claimed = fitted.selection_.mse.mean()
#     misses = fitted.predict(X.iloc[new]) - votes.iloc[new].to_numpy()
#     print(f"{label}: claims {claimed:.3f}, gets {np.mean(misses**2):.3f}")
# ```
#
# It prints:
#
# ```text
# fitted rows: claims 0.002, gets 0.021
# held-out rows: claims 0.022, gets 0.020
# ```
#
# Error on the fitted rows rewards memorizing, so that contest claims a small fraction of the error that it gets, while the held-out claim is about right; on this small grid, the two models still predict about equally well.
#
# </details>

# %% [markdown]
# **2.** Use all three blocks with the paper's scaling, which is `scale=["low_level"], equal_blocks=False`. Is the first fold's KL nearer to that of the three blocks above, or to that of the low-level features alone?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# literal = al.HybridSVR(subsets=[BLOCKS], scale=["low_level"], equal_blocks=False)
# literal.fit(X.iloc[training], votes.iloc[training], data.groups.iloc[training])
# drowned = metrics.kl_divergence(votes.iloc[new], literal.predict(X.iloc[new]))
# print(f"the paper's scaling: {drowned.mean():.2f}")
# print(f"equal blocks: {kl.loc[0, ' + '.join(BLOCKS)]:.2f}")
# print(f"low-level alone: {kl.loc[0, 'low_level']:.2f}")
# ```
#
# It prints:
#
# ```text
# the paper's scaling: 0.39
# equal blocks: 0.25
# low-level alone: 0.41
# ```
#
# It is nearer to the low-level features alone, because they make up nearly all of the distance and the kernel hardly sees the concepts.
#
# </details>
