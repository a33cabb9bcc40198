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
# **You will learn** how a prediction splits exactly into named parts, how to test whether those parts are the real reasons, where in the picture they are, and how to put honest intervals around a score.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses OASIS, whose ratings and features are built in. For the one gallery of its pictures, run `%run -m affectlib data oasis` in a cell. The prose describes the stored run.

# %% tags=["parameters"]
dataset = "oasis"  # a set with valence and arousal
device = "auto"

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import skimage.data
from PIL import Image

import affectlib as al
from affectlib import chapter, plots

chapter.start()
data = chapter.load(dataset)

# %% [markdown]
# ## A sum that you can check
#
# Let a picture with nothing in it have a valence of 4. Let "a puppy" be worth +2 at full presence, "rain" −1 and "a gun" −3. A picture with the puppy at 0.6 and rain at 0.3 gets 4 + 1.2 − 0.3 = 4.9.
#
# The gun contributes nothing, because it is not there. That sounds obvious, but the usual ways of explaining a model measure each feature against its *average*, and then report that a picture is pleasant because it has less gun than most. Our [presences](10_better_learners.ipynb) $a_j$ are exactly 0 for absent concepts, and `ConceptModel` measures from 0:
#
# $$
# \hat y = b + \sum_j \bigl(w_j a_j + u_j a_j^2\bigr). \qquad (11.1)
# $$
#
# Each term of Equation 11.1 is one concept's *contribution*. The square lets a picture's main subject count for more than its details. With 300 concepts and 900 pictures, free weights would be noisy, and a concept that training never saw would get none. So $w_j$ is shrunk toward a multiple of the phrase's model-written norm, and $u_j$ is simply such a multiple. The ratings decide those multiples, and how far each $w_j$ may stray.
#
# ## What does it cost?
#
# We compare it with the best kernel model, on folds that keep each theme together.

# %%
X = al.extract(data, ["objects", *al.BEST_BLOCKS], device)
Y = data.valence_arousal
A = al.select(X, "affect")
full = al.select(X, *al.BEST_BLOCKS)
folds = data.folds()
present = (A > 0).mean(axis=None)
print(f"A: {A.shape[0]} pictures x {A.shape[1]} concepts, {present:.0%} above zero")

# %%
contenders = {
    "ConceptModel, ImageNet objects": (al.ConceptModel(), al.select(X, "objects")),
    "ConceptModel, affect, no norms": (al.ConceptModel(prior=False), A),
    "ConceptModel, affect": (al.ConceptModel(), A),
    "KernelRegressor, all blocks": (al.KernelRegressor(), full),
}

# %%
predicted = {}
for name, (model, table) in contenders.items():
    predicted[name] = al.held_out(model, table, Y, folds, data.groups)
r = pd.DataFrame({name: p.corrwith(Y) for name, p in predicted.items()}).T
r

# %% tags=["hide-input"]
# Draw the correlation in every fold.
by_fold = {name: al.fold_scores(Y, p, folds) for name, p in predicted.items()}
by_fold = pd.concat(by_fold, axis=1).swaplevel(axis=1)
figure, axes = plt.subplots(1, 2, figsize=(7.4, 2.7), sharey=True)
for ax, name in zip(axes, Y.columns, strict=True):
    dots = by_fold[f"{name} r"].assign(baseline=0)
    plots.compare(dots, f"r with rated {name}", "baseline", ax)
figure.suptitle(f"On held-out groups ({data.name})")
chapter.show(
    "Correlations over five folds for three concept models and the kernel model."
)

# %% [markdown]
# The readable model reaches 0.904<!--concept_valence--> for valence and 0.858<!--concept_arousal--> for arousal. That is 0.002<!--valence_gap--> and 0.001<!--arousal_gap--> behind the kernel, on this one assignment of themes to folds. The same model on ImageNet's objects is far behind, so the vocabulary is what makes it work, and the norms add a further step.
#
# ## Reading a prediction
#
# We fit on all the rated pictures and explain three that the model has never seen.

# %%
model = al.ConceptModel().fit(A, Y, data.groups)
photos = al.sample_photos()[["flower", "rocket", "cat"]]
new = al.extract(photos, "affect", device).set_axis(photos.index)
terms = model.contributions(new, "valence")
adds_up = np.allclose(terms.sum(axis=1), model.predict(new)[:, 0])
print("The contributions add up to the predictions:", adds_up)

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
# The flower is pleasant because it is a flower, and the rocket because of the launch, though its list also has things that are not there. The cat is instructive. It gains for being a cat and for "a loving gaze", and loses for "a threatening stare". The network sees a stare and hedges on its meaning. You may disagree, and that is the point: you can see what the model thinks, and disagree. The grey bar is the sum of the many faint concepts. Absent ones are not in it, since they are exactly zero. Eight of the phrases judge a person by their looks. Such a term keeps its bar, so that nothing large is hidden, and only its name is withheld.
#
# Look at many such explanations before you trust them. If you have the data set's pictures, the next cell shows a dozen with their leading reasons. The stored book leaves them out.

# %% tags=["local-only"]
if data.has_pictures:
    sample = A.loc[chapter.presentable(data.paths, device)].sample(12, random_state=0)
    reasons = model.reasons(sample, "valence", top=2)
    plots.photos(sample.index, reasons.str.replace("; ", "\n"))
    plt.suptitle("The two leading reasons for each picture's valence")
    chapter.show("Twelve pictures, each under its two leading reasons.", photo=True)

# %% [markdown]
# ## Are they the real reasons?
#
# An explanation is *faithful* if taking away what it names changes the prediction. For `ConceptModel` that is true by construction, so testing it on itself would prove nothing. We set a harder test. We remove a concept from the picture's *embedding*, by sliding the embedding along the phrase's direction until the phrase fits no better than a typical one. Then we ask a different model, a kernel regressor that reads only the embedding and has never heard of our phrases.
#
# If the concepts that we call the most pleasant are the real reasons, removing them should lower that model's valence, and removing other concepts that are present should not.

# %%
train, test = folds[0]
embeddings = al.select(X, "embedding").to_numpy()
judge = al.KernelRegressor().fit(embeddings[train], Y.valence.iloc[train])
explainer = al.ConceptModel().fit(A.iloc[train], Y.iloc[train], data.groups.iloc[train])
parts = explainer.contributions(A.iloc[test]).drop(columns="(baseline)").to_numpy()

# %%
lottery = np.random.default_rng(0).random(parts.shape) * (parts != 0)
orders = {
    "most pleasant": (-parts).argsort(),
    "most unpleasant": parts.argsort(),
    "random present": (-lottery).argsort(),
}
directions = al.embed_phrases(al.vocabulary("affect"))
directions -= directions.mean(axis=0)  # what sets each phrase apart from the others
directions /= np.linalg.norm(directions, axis=1, keepdims=True)

# %%
before = judge.predict(embeddings[test])
changes = pd.DataFrame()
for name, order in orders.items():
    edited = embeddings[test].copy()
    for count in range(1, 6):
        t = directions[order[:, count - 1]]  # (pictures, 768)
        edited -= t * (edited * t).sum(axis=1, keepdims=True).clip(0)
        unit = edited / np.linalg.norm(edited, axis=1, keepdims=True)
        changes[name, count] = judge.predict(unit) - before

# %% tags=["hide-input"]
# Draw the mean change, with its 95% interval.
counts = range(1, 6)
for name, color in zip(orders, [plots.ACCENT, plots.WARM, plots.MUTED], strict=True):
    steps = changes[[(name, count) for count in counts]]
    style = {"marker": "o", "color": color, "label": f"{name} concepts"}
    plt.errorbar(counts, steps.mean(), 1.96 * steps.sem(), **style)
plt.axhline(0, color="black", linewidth=0.8)
plt.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.xticks(counts)
plt.xlabel("Concepts removed")
plt.ylabel("Change in valence (scale points)")
plt.title(f"What removing concepts does to another model ({data.name})")
chapter.show(
    "Mean change in a second model's valence as the most pleasant, the most unpleasant or random concepts are removed."
)

# %% [markdown]
# Removing the three most pleasant concepts changes the judge's valence by −0.33<!--drop--> points on average, and removing the three most unpleasant by +0.55<!--rise-->. Three concepts chosen at random from those present give +0.01<!--control-->. The bars are 95% intervals over pictures. So the named concepts are directions that matter. This shows what moves a *model*. Whether they are the causes of a viewer's feeling is a question for an experiment with viewers.
#
# ## Where is it?
#
# The embedding describes the picture as a whole. To place a concept, `al.concept_maps` shows the network 49 overlapping windows, and records the concept's presence in each.

# %%
portrait = al.sample_photos()["astronaut"]
phrases = ["a smiling face", "a flag", "a space shuttle", "a helmet"]
maps = al.concept_maps(portrait, phrases, device)

# %% tags=["hide-input"]
# Draw each map over the portrait.
figure, axes = plt.subplots(1, len(maps), figsize=(7.4, 2.3), squeeze=False)
for ax, (phrase, heat) in zip(axes.flat, maps.items(), strict=True):
    plots.overlay(al.read_image(portrait), heat, ax=ax)
    ax.set_title(phrase)
figure.suptitle("Where each concept is found (bright)")
chapter.show(
    "An astronaut's portrait four times, lit at the face, the flag, the shuttle model and the helmet.",
    photo=True,
)

# %% [markdown]
# Each map is scaled to its own peak. They are coarse, since a window is a third of the picture wide, and they suit things better than moods. They are enough to check that a concept was found in the right place.
#
# ## Intervals that keep their promise
#
# *Conformal prediction* needs no theory of the errors. Collect the model's absolute errors on $n$ held-out pictures and sort them. A new picture's error is equally likely to fall in any of the $n + 1$ gaps, so it is at most the $\lceil 0.9 (n + 1) \rceil$-th smallest with a probability of at least 90%. With 19 errors, that is the 18th. We use this error as the interval's radius.
#
# The argument needs new pictures to be like the held-out ones. If the held-out pictures had relatives in training and the new ones do not, the intervals will be too narrow. Passing `groups` to `fit` holds out whole themes. We try it both ways, and test on unseen themes.

# %%
inside = {"calibrated at random": [], "calibrated by theme": []}
for train, test in folds:
    truth = Y.iloc[test]
    for name, groups in zip(inside, [None, data.groups.iloc[train]], strict=True):
        fitted = al.KernelRegressor().fit(full.iloc[train], Y.iloc[train], groups)
        low, high = fitted.predict_interval(full.iloc[test], level=0.9)
        inside[name].append(((low <= truth) & (truth <= high)).mean())

# %% tags=["hide-input"]
# Draw the coverage in every fold.
tables = [pd.DataFrame(rows).add_suffix(f", {name}") for name, rows in inside.items()]
coverage = pd.concat(tables, axis=1)
label = "Share of mean ratings inside the 90% interval"
plots.compare(coverage.assign(promised=0.9), label, "promised")
plt.title(f"Coverage on held-out groups ({data.name})")
chapter.show(
    "Coverage over five folds, for intervals calibrated at random and by theme, beside the promised 0.9."
)

# %% [markdown]
# Calibrated at random, the intervals cover only 84.2%<!--naive_valence--> for valence and 85.1%<!--naive_arousal--> for arousal. Calibrated by theme, they cover 91.4%<!--valence_coverage--> and 90.2%<!--arousal_coverage-->. We take the errors from cross-validation, to spare pictures, which makes the guarantee approximate. It is also a promise about the average: single folds stray from it, and it concerns a picture's mean rating, not any one viewer's.
#
# ## Pictures that it should not judge
#
# No interval is valid for a picture unlike anything in training. `al.Familiarity` raises a flag if an embedding lies far from the training pictures' main directions, or if a phrase such as "a screenshot" or "a blank image" fits it better than any subject does. Each test is set to flag at most 1% of held-out training pictures.

# %%
train, test = folds[0]
guard = al.Familiarity().fit(embeddings[train], groups=data.groups.iloc[train])
scan = skimage.data.page()
blank = Image.new("RGB", (400, 300), "white")
noise = np.random.default_rng(0).integers(0, 256, (300, 300), np.uint8)
odd = al.extract([scan, blank, noise], "embedding", device).to_numpy()
print("A scan, a blank and noise are flagged:", guard.predict(odd))
print(f"Pictures of held-out themes: {guard.predict(embeddings[test]).mean():.1%}")

# %% [markdown]
# The three odd pictures are caught, and few photographs are. The flag detects a strange *picture*. It cannot detect a familiar picture shown to a different audience.
#
# ## Takeaways
#
# - With a vocabulary written for affect, an exact explanation costs very little accuracy.
# - Test an explanation against something other than the model that gave it.
# - Calibrate intervals on pictures as new as those that you will score.
#
# ## Exercises

# %% [markdown]
# **1.** Where did the ratings overrule the model-written norms most? Compare each concept's effect at a presence of 0.5 with a line fitted to the norms.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# effect = 0.5 * model.coef_[:, 0] + 0.25 * model.square_coef_[:, 0]
# norm = al.norms().valence
# surprise = effect - np.polyval(np.polyfit(norm, effect, 1), norm)
# surprise = pd.Series(surprise, norm.index).sort_values()
# print("less pleasant:", ", ".join(surprise.index[:3]))
# print("more pleasant:", ", ".join(surprise.index[-3:]))
# ```
#
# It prints:
#
# ```text
# less pleasant: a caged animal, an aircraft, a repeating texture
# more pleasant: a medical procedure, a lonely scene, people fighting
# ```
#
# The raters minded caged animals more than the norms expected, and minded loneliness and medicine less.
#
# </details>

# %% [markdown]
# **2.** How wide is the valence interval at 50%, 90% and 99%?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# for level in (0.5, 0.9, 0.99):
#     low, high = model.predict_interval(new, level)
#     print(f"{level:.0%}: {(high - low)[0, 0]:.1f} points")
# ```
#
# It prints:
#
# ```text
# 50%: 0.7 points
# 90%: 1.7 points
# 99%: 3.1 points
# ```
#
# Each step roughly doubles the width, so that near certainty takes about half of the scale.
#
# </details>

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():
    readable = r.loc["ConceptModel, affect"]
    gap = r.loc["KernelRegressor, all blocks"] - readable
    chapter.record(data, ".3f", 0.01, **readable.add_prefix("concept_"))
    chapter.record(data, ".3f", 0.01, **gap.add_suffix("_gap"))
    chapter.record(
        data,
        "+.2f",
        0.05,
        drop=changes["most pleasant", 3].mean(),
        rise=changes["most unpleasant", 3].mean(),
        control=changes["random present", 3].mean(),
    )
    names = ["naive_valence", "naive_arousal", "valence_coverage", "arousal_coverage"]
    chapter.record(data, ".1%", 0.02, **coverage.mean().set_axis(names))
    chapter.claim(data, adds_up=adds_up, odd_ones_are_caught=guard.predict(odd).all())
