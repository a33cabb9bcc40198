# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Explanations and uncertainty
#
# Why did the model say that, and how sure can we be?
#
# The concept paper's best argument was not its accuracy. It was that a person can read a concept. Yet its predictions came from a kernel, in which no concept has an effect of its own, and the same is true of [our best learners](10_better_learners.ipynb). Here we build a model whose predictions *are* their explanations.
#
# **You will learn** how a prediction splits exactly into named parts, how to test whether those parts are the real reasons, and how to put an honest interval around a score.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses the built-in ratings of OASIS and the sample photographs, and downloads the network of the first chapter if you do not have it yet.

# %% tags=["parameters"]
dataset = "oasis_built_in"  # a set with valence and arousal
device = "auto"

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict

import affectlib as al
from affectlib import chapter, plots

chapter.start()
data = al.load_dataset(dataset)
chapter.require(data, "valence and arousal")

# %% [markdown]
# ## A sum that you can check
#
# Let a picture with nothing in it have a valence of 4. Let "a puppy" be worth +2 at full presence, "rain" −1 and "a gun" −3. A picture with the puppy at 0.6 and rain at 0.3 gets 4 + 1.2 − 0.3 = 4.9.
#
# The gun contributes nothing, because it is not there. That sounds obvious, but the usual ways of explaining a model measure each feature against its *average*, and then report that a picture is pleasant because it has less gun than most. The [presence](10_better_learners.ipynb) $a_j$ of a phrase is exactly 0 where it is absent, and we measure from 0:
#
# $$
# \hat y = b + \sum_j \bigl(w_j a_j + v_j a_j^2\bigr). \qquad (11.1)
# $$
#
# The baseline $b$ is the 4, and each term of the sum is one concept's *contribution*. The square lets a picture's main subject count for more than its details. Our concepts are the phrases of the built-in `affect` vocabulary.

# %%
X = al.extract(data, ["places", *al.BEST_BLOCKS], device)
A = al.select(X, "affect")
y = data.ratings.valence
folds = data.folds()  # each keeps the pictures of a theme together
present = (A > 0).mean(axis=None)
print(f"A: {A.shape[0]} pictures x {A.shape[1]} concepts, {present:.0%} above zero")

# %% [markdown]
# ## Learning the weights
#
# Equation 11.1 is a linear regression, with some 600 weights for 900 pictures. Free weights would be noisy, and a concept that training never saw would get none. But we know something before we see a rating: each phrase comes with a model-written guess at its valence and arousal, in `al.norms()`. Call that pair $g_j$, measured from the average phrase. We tie the weights to it:
#
# $$
# w_j = \alpha \cdot g_j + d_j, \quad v_j = \beta \cdot g_j. \qquad (11.2)
# $$
#
# The four numbers in $\alpha$ and $\beta$ are shared by all concepts, and say how far the guesses can be believed. Each $d_j$ is one concept's departure from its guess. Put Equation 11.2 into Equation 11.1, and we still have a linear regression: on the presences, and on four *summaries*, $\sum_j a_j g_j$ and $\sum_j a_j^2 g_j$.
#
# We fit it by *ridge regression*, which is least squares with a penalty on large coefficients. All the presences together are scaled to the variance of one summary. Such small columns need large coefficients to matter, and the penalty punishes those. That makes the $d_j$ expensive, so a concept keeps to its guess unless the ratings insist.

# %%
a = A.to_numpy(float)
g = al.norms()[["valence", "arousal"]].to_numpy()
g = g - g.mean(axis=0)
summaries = np.hstack([a @ g, a**2 @ g])
presence_scale = np.sqrt(a.var(axis=0).sum())
summary_scales = summaries.std(axis=0)
F = np.hstack([a / presence_scale, summaries / summary_scales])
ridge = Ridge(alpha=1).fit(F, y)

# %% [markdown]
# To read Equation 11.2 from the coefficients, we undo the scaling. `al.ConceptModel` does all of this. We give it our penalty of 1 here; left alone, it chooses one by cross-validation.

# %%
d = ridge.coef_[:-4] / presence_scale
alpha, beta = np.split(ridge.coef_[-4:] / summary_scales, 2)
w = g @ alpha + d
v = g @ beta
by_hand = ridge.intercept_ + a @ w + a**2 @ v
model = al.ConceptModel(penalties=[1], cv=folds).fit(A, y)
np.testing.assert_allclose(by_hand, model.predict(A), atol=1e-6)
print(f"Baseline: {ridge.intercept_:.1f}. The library agrees.")

# %% [markdown]
# ## Reading a prediction
#
# Here are three photographs that the model has never seen. `contributions` gives the terms of Equation 11.1, a row for each picture, and a row adds up to the prediction.

# %%
photos = al.sample_photos()[["flower", "rocket", "cat"]]
new = al.extract(photos, "affect", device).set_axis(photos.index)
terms = model.contributions(new)  # (pictures, concepts and the baseline)

# %% tags=["hide-input"]
# Draw each photograph beside its largest contributions.
figure, axes = plt.subplots(3, 2, figsize=(7.4, 5.6), width_ratios=[1, 1.2])
for (left, right), (name, path) in zip(axes, photos.items(), strict=True):
    left.imshow(al.read_image(path))
    left.set_axis_off()
    right.sharex(axes[0, 1])
    row = terms.loc[name]
    plots.contributions(row, 5, "", right)
    right.set_title(f"baseline {row['(baseline)']:.1f}, predicted {row.sum():.1f}")
right.set_xlabel("Contribution to valence (scale points)")
figure.suptitle("The concepts that contribute most to each prediction")
chapter.show(
    "Three photographs, each beside bars for the five concepts that contribute most to its valence.",
    photo=True,
)

# %% [markdown]
# The flower is pleasant because it is a flower, and the rocket because of the launch, though its list also has things that are not there.<!--assert terms.drop(columns="(baseline)").idxmax(axis=1).tolist()[:2] == ["flowers", "a launch into the sky"]--> The cat gains for being a cat and for "a loving gaze", and loses for "a threatening stare": the network sees a stare and hedges on its meaning.<!--assert terms.loc["cat", "a loving gaze"] > 0.05 > -0.05 > terms.loc["cat", "a threatening stare"]--> You may disagree, and that is the point. You can see what the model thinks.
#
# The grey bar is the sum of the many faint concepts. A few phrases judge a person by their looks. Such a term keeps its bar, so that nothing large is hidden, and only its name is withheld.
#
# You can also check that a concept was found in the right place. `al.concept_maps` shows the network 49 overlapping windows of a picture, and records the presence in each.

# %%
portrait = al.sample_photos()["astronaut"]
phrases = ["a smiling face", "a flag", "a launch into the sky"]
maps = al.concept_maps(portrait, phrases, device)

# %% tags=["hide-input"]
# Draw each map over the portrait.
figure, axes = plt.subplots(1, len(maps), figsize=(6.6, 2.7))
for ax, (phrase, heat) in zip(axes, maps.items(), strict=True):
    plots.overlay(al.read_image(portrait), heat, ax=ax)
    ax.set_title(phrase)
figure.suptitle("Each concept is found in its own place (bright)")
chapter.show(
    "An astronaut's portrait three times, lit at the face, the flag and the model of a shuttle.",
    photo=True,
)

# %% [markdown]
# The "launch" is the model shuttle behind her. Each map is scaled to its own peak. They are coarse, and suit things better than moods.
#
# ## What does it cost?
#
# A model this simple should be less accurate than a kernel. We measure by how much on held-out themes, and try it without the guesses, and with places for its concepts.

# %%
contenders = {
    "sum over places": (al.ConceptModel(), al.select(X, "places")),
    "sum over phrases, no guesses": (al.ConceptModel(prior=False), A),
    "sum over phrases": (al.ConceptModel(), A),
    "kernel": (al.KernelRegressor(), al.select(X, *al.BEST_BLOCKS)),
}
r = pd.DataFrame()  # (folds, contenders)
for name, (contender, table) in contenders.items():
    predicted = al.held_out(contender, table, y, folds, data.groups)
    r[name] = al.fold_scores(y, predicted, folds)["valence r"]

# %% tags=["hide-input"]
# Draw the correlation in every fold.
label = "Correlation of predicted and rated valence"
plots.compare(r.assign(baseline=0), label, "baseline", dot="one fold")
plt.title(f"Accuracy on held-out pictures ({data.name})")
chapter.show("Correlations in five folds for three sums and the kernel model.")

# %% [markdown]
# It costs almost nothing. The readable sum reaches a correlation of 0.905<!--{r["sum over phrases"].mean():.3f} ±0.003-->, and the kernel 0.910<!--{r["kernel"].mean():.3f} ±0.003-->.<!--assert r["kernel"].mean() - r["sum over phrases"].mean() < 0.015--> The concepts are what make it work: a sum over the probabilities of places reaches only 0.59<!--{r["sum over places"].mean():.2f}-->. Without the guesses, the phrases reach 0.87<!--{r["sum over phrases, no guesses"].mean():.2f}-->.
#
# ## Are they the real reasons?
#
# An explanation is *faithful* if taking away what it names changes the prediction. For our sum that is true by construction, so we set a harder test, with another model as the judge: a kernel that reads only the picture's embedding, and has never heard of our phrases.
#
# A phrase is a direction in the space of embeddings. To remove it from a picture, we slide the embedding along that direction until the phrase fits no better than a typical one.

# %%
directions = al.embed_phrases(al.vocabulary("affect"))
directions -= directions.mean(axis=0)  # what sets each phrase apart from the others
directions /= np.linalg.norm(directions, axis=1, keepdims=True)


def without(embeddings, concepts):  # concepts: (pictures, how many to remove)
    for column in concepts.T:
        fit = (embeddings * directions[column]).sum(axis=1, keepdims=True)
        embeddings = embeddings - fit.clip(0) * directions[column]
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)


# %% [markdown]
# From each held-out picture we remove the three concepts that the sum calls the most pleasant. If they are real reasons, the judge's valence should fall. Without the three most unpleasant it should rise, and without three drawn at random from those present it should, on average, stay.

# %%
train, test = folds[0]
embeddings = al.select(X, "embedding").to_numpy()
judge = al.KernelRegressor().fit(embeddings[train], y.iloc[train])
explainer = al.ConceptModel(penalties=[1]).fit(A.iloc[train], y.iloc[train])
parts = explainer.contributions(A.iloc[test]).drop(columns="(baseline)").to_numpy()
lottery = np.random.default_rng(0).random(parts.shape) * (parts != 0)
rankings = {"most pleasant": parts, "random": lottery, "most unpleasant": -parts}

before = judge.predict(embeddings[test])
changes = pd.DataFrame()  # (pictures, rankings)
for name, ranking in rankings.items():
    top_three = (-ranking).argsort()[:, :3]
    changes[name] = judge.predict(without(embeddings[test], top_three)) - before

# %% tags=["hide-input"]
# Draw every picture's change.
label = "Change in the judge's valence (scale points)"
ax = plots.compare(changes.add_prefix("without 3 "), label, dot="one picture")
ax.axvline(0, color="black", linewidth=0.8)
plt.title(f"What removing three concepts does to another model ({data.name})")
chapter.show(
    "For each picture, the change in a second model's valence when its most pleasant, random or most unpleasant concepts are removed."
)

# %% [markdown]
# The judge agrees, though not for every picture. Its valence moves by −0.3<!--{changes["most pleasant"].mean():+.1f}--> points on average without the pleasant concepts and by +0.5<!--{changes["most unpleasant"].mean():+.1f}--> without the unpleasant ones, while random ones cancel out.<!--assert abs(changes["random"].mean()) < 0.06--> This shows what moves a *model*. Whether these concepts cause a viewer's feeling is a question for an experiment with viewers.
#
# ## An interval that keeps its promise
#
# How far off might a prediction be? *Conformal prediction* answers with no theory of the errors. Suppose that we know the model's errors on 19 held-out pictures, and sort them by size. They cut the line into 20 stretches, and a new picture's error is equally likely to fall in any of them. So in 18 cases of 20, or 90%, it is no larger than the 18th. With $n$ errors, we take number $0.9 \, (n + 1)$, rounded up, as the *radius* of the interval.

# %%
errors = abs(y - cross_val_predict(ridge, F, y, cv=folds))
rank = int(np.ceil(0.9 * (len(errors) + 1)))
radius = np.sort(errors)[rank - 1]
ends = [by_hand - radius, by_hand + radius]
np.testing.assert_allclose(ends, model.predict_interval(A, level=0.9), atol=1e-6)
print(f"Error number {rank} of {len(errors)} is {radius:.2f}. The library agrees.")

# %% [markdown]
# So each prediction comes with "give or take 0.85<!--{radius:.2f}--> points", on a scale from 1 to 7. That concerns the mean of many viewers' ratings, and any one viewer may be further off. The intervals of [chapter 1](01_score_a_photograph.ipynb) are wider, because they allow for another study's raters too.
#
# The argument needs new pictures to be like the held-out ones. A held-out dog is easy if thirty other dogs were in training, and errors like that would promise too much for a new subject. Passing `groups` to `fit` holds out whole themes instead. We try both, and count how many pictures of unseen themes fall inside their intervals.

# %%
covered = pd.DataFrame()  # (folds, ways of holding out)
for fold, (train, test) in enumerate(folds):
    ways = {"single pictures": None, "whole themes": data.groups.iloc[train]}
    for name, groups in ways.items():
        fitted = al.ConceptModel().fit(A.iloc[train], y.iloc[train], groups)
        low, high = fitted.predict_interval(A.iloc[test], level=0.9)
        covered.loc[fold, name] = y.iloc[test].between(low, high).mean()

# %% tags=["hide-input"]
# Draw the coverage in every fold.
label = "Share of pictures inside their 90% interval"
dots = covered.add_prefix("errors from ").assign(promised=0.9)
plots.compare(dots, label, "promised", dot="one fold")
plt.title(f"Coverage of held-out pictures ({data.name})")
chapter.show(
    "Coverage in five folds, with errors from single pictures and from whole themes, beside the promised 0.9."
)

# %% [markdown]
# With errors from single pictures, the intervals cover only 86%<!--{covered["single pictures"].mean():.0%}-->. With errors from whole themes they cover 91%<!--{covered["whole themes"].mean():.0%}-->.<!--assert covered["single pictures"].mean() + 0.02 < covered["whole themes"].mean()--> The promise is about the average, and single folds stray from it. It is also approximate, since we take the errors from cross-validation to spare pictures.
#
# No interval holds for a picture that is unlike anything in training. `al.Familiarity` flags one whose embedding lies far from the training pictures, or that looks like a screenshot or a blank; the last exercise tries it. Nothing can flag a familiar picture that is shown to a different audience. For that, you must [adapt the model](13_adapting.ipynb).
#
# ## Takeaways
#
# - `ConceptModel` predicts by adding one term for each concept that is present, so its explanation is exact. With a vocabulary written for affect, it is almost as accurate as a kernel.
# - Test an explanation against something other than the model that gave it.
# - A 90% interval reaches as far as 90% of the held-out errors. Take those from pictures as new as the ones that you will score.
#
# ## Exercises

# %% [markdown]
# **1.** Where did the ratings overrule the model-written guesses most? Look at the $d_j$ of Equation 11.2.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# departures = pd.Series(d, model.concepts_)
# print("less pleasant:", ", ".join(departures.nsmallest(3).index))
# print("more pleasant:", ", ".join(departures.nlargest(3).index))
# ```
#
# It prints:
#
# ```text
# less pleasant: a repeating texture, a caged animal, a ship
# more pleasant: lightning, people fighting, a medical procedure
# ```
#
# The raters minded caged animals more than the guesses expected, and minded lightning, fights and medicine less.
#
# </details>

# %% [markdown]
# **2.** What valence does the model give to a scanned page, `skimage.data.page()`? Fit `al.Familiarity` to the embeddings, and ask whether it would trust that page, and the cat.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# import skimage.data
#
# pair = al.extract([skimage.data.page(), photos["cat"]], ["affect", "embedding"], device)
# page_valence = model.predict(al.select(pair, "affect"))[0]
# print(f"The page's valence: {page_valence:.0f}")
# guard = al.Familiarity().fit(embeddings, groups=data.groups)
# print("Flagged:", guard.predict(al.select(pair, "embedding").to_numpy()))
# ```
#
# It prints:
#
# ```text
# The page's valence: 4
# Flagged: [ True False]
# ```
#
# The model gives the page an ordinary score, as it would anything. Only the flag tells you that no such picture was in training.
#
# </details>
