# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Open vocabularies and better learners
#
# How far past the papers can we get, and what gets us there?
#
# The concept paper ([Ali et al., 2017](../book/references.md#ali-et-al-2017)) was held back by two things. Its vocabularies were written for recognizing objects and places, not feelings. And its learner fitted each emotion apart and clipped the result. We replace both, and then take the gains apart.
#
# **You will learn** how to use any phrases as concepts, how words alone predict ratings, how to fit a whole distribution at once, and how many human raters the result is worth.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses OASIS, which is built in, and Flickr-LDL, for which a simulated set stands in until you run `%run -m affectlib data flickr_ldl` in a cell. The prose describes the stored run, on the real sets.

# %% tags=["parameters"]
dataset = "flickr_ldl"  # votes
ratings_dataset = "oasis"  # valence and arousal
repeats = 3  # assignments of the pictures to five folds
device = "auto"

# %%
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

import affectlib as al
from affectlib import chapter, metrics, plots

chapter.start()

# %%
voted = chapter.load(dataset, pictures=True)
rated = chapter.load(ratings_dataset)

# %% [markdown]
# ## Any phrase is a concept
#
# SigLIP 2 scores any sentence against a picture, as [an earlier chapter](04_high_level_concepts.ipynb) showed. Pass a list of phrases and you get a block. Each value is the phrase's *presence*.

# %%
photos = al.sample_photos()
phrases = ["a quiet morning", "a great achievement", "soft fur", "ancient history"]
mine = al.extract(photos[:6], {"mine": phrases}, device)
mine.set_axis(photos.index[:6]).set_axis(phrases, axis=1)

# %% [markdown]
# A raw fit $s_j = v \cdot t_j$ is a small number that is never zero, whatever the phrase. So we measure it against a yardstick, the built-in `affect` vocabulary of about 300 phrases. Let $\theta$ be the fit that 85% of those stay under for this picture. Then the presence is
#
# $$
# a_j = \frac{\max(s_j - \theta, 0)^{1.5}}{\sqrt{\sum_{l \in \text{affect}} \max(s_l - \theta, 0)^3}}. \qquad (10.1)
# $$
#
# A phrase that fits no better than $\theta$ is absent, at exactly 0. The power favors the best fits, and the divisor gives the built-in presences of every picture a length of 1, so that a main subject gets about 0.5. Your phrases do not enter the divisor, and so do not compete with each other.

# %%
v = al.extract(photos[:6], "embedding", device).to_numpy()
fits = v @ al.embed_phrases(phrases).T
yardstick = v @ al.embed_phrases(al.vocabulary("affect")).T
theta = np.quantile(yardstick, 0.85, axis=1, keepdims=True)
length = np.sqrt(((yardstick - theta).clip(0) ** 3).sum(axis=1, keepdims=True))
by_hand = (fits - theta).clip(0) ** 1.5 / length
same = np.allclose(by_hand, mine, atol=1e-4)
print("The library agrees:", same)

# %% [markdown]
# The same product, read the other way, searches a folder for a feeling. And where pictures come with captions or tags, `al.from_captions` makes a block from those with no network at all. The concept paper proposes both in its section 7.

# %%
best_fit = al.find_feeling(photos, "a cozy break", device=device).index[0]
print("Best fit for 'a cozy break':", Path(best_fit).stem)
al.from_captions(["A dog runs on the beach", "Rain on the beach", ["dog", "rain"]])

# %% [markdown]
# The `affect` vocabulary ships as plain text files: actions and events, facial expressions and pose, atmosphere and lighting, threats, pleasures, and everyday subjects. A language model wrote them. It also wrote down a guess at the valence, arousal and emotions of each phrase, which we call its *norms*. They are not human ratings.

# %%
examples = al.norms().loc[["a puppy", "office supplies", "a raging fire"]]
examples[["valence", "arousal", "amusement", "contentment", "fear"]]

# %% [markdown]
# ## Words as a prior
#
# The norms allow a prediction with no training at all. If a picture is three parts "a puppy" (6.4) and one part "office supplies" (4.1), guess 0.75 × 6.4 + 0.25 × 4.1 = 5.8. With the picture's embedding $v$, each phrase's direction $t_j$ and its norm $n_j$, the `prior` block is
#
# $$
# \text{prior} = \sum_j \operatorname{softmax}_j(70 \, v \cdot t_j) \; n_j. \qquad (10.2)
# $$
#
# A learner that starts from Equation 10.2 already knows roughly what to think of a subject that its training set lacks. One caution: the vocabulary's writer had seen the names of OASIS's themes, though not their ratings, and we settled the constant 70 and the choice of blocks while looking at results on these sets. Everything below is tuned within the training folds, but those design choices make our figures, above all on OASIS, a little optimistic.
#
# ## A learner that never says zero
#
# `KernelSoftmax` fits one function $f_k$ per emotion, all together, and passes them through a softmax. Outputs of (0.6, −0.1, 0.2) become (0.46, 0.23, 0.31), where clipping gave a zero. It minimizes the very error by which it is judged:
#
# $$
# \begin{gathered} \min_f \; \sum_i \mathrm{KL}\bigl(p_i, \operatorname{softmax} f(x_i)\bigr) \\ + \tfrac{\lambda}{2} \lVert f \rVert^2, \\ K(x, x') = \sum_{\text{blocks } b} w_b \, e^{-\gamma_b \lVert x_b - x'_b \rVert^2}. \end{gathered} \qquad (10.3)
# $$
#
# The kernel in Equation 10.3 is a softer form of the hybrid idea. Instead of taking or leaving each block, it gives each a weight and a width, chosen to make the training ratings most likely under a Gaussian process. The penalty $\lambda$ comes from cross-validation. `KernelRegressor` is that Gaussian process itself, for valence and arousal. Beyond 2,000 pictures both approximate the kernel, and so reach 100,000.
#
# Their features, `al.BEST_BLOCKS`, are the embedding, the prior, the affect vocabulary, and two layers from inside the network, which keep more of a picture's style.
#
# ## What helps, and by how much
#
# We cross three sets of features with two learners, on the same five folds of Flickr-LDL.

# %%
tables = {}
for data in (voted, rated):
    tables[data.name] = al.extract(data, ["objects", *al.BEST_BLOCKS], device)
FEATURES = {
    "ImageNet objects": ["objects"],
    "embedding": ["embedding"],
    "all five blocks": al.BEST_BLOCKS,
}

# %%
votes = voted.emotions
folds = voted.folds()
ablation = {}
for name, blocks in FEATURES.items():
    X = al.select(tables[voted.name], *blocks)
    svr = al.HybridSVR(subsets=[blocks])
    for learner, model in {"SVR": svr, "KernelSoftmax": al.KernelSoftmax()}.items():
        guessed = al.held_out(model, X, votes, folds)
        ablation[f"{name}, {learner}"] = al.fold_scores(votes, guessed, folds)
ablation["baseline"] = al.fold_scores(votes, None, folds)

# %% tags=["hide-input"]
# Draw KL and accuracy.
by_metric = pd.concat(ablation, axis=1).swaplevel(axis=1)
figure, (left, right) = plt.subplots(1, 2, figsize=(7.4, 3.2), sharey=True)
plots.compare(by_metric["KL"], "KL (nats; lower is better)", "baseline", left)
plots.compare(by_metric["accuracy"], "Top emotion right (share)", "baseline", right)
figure.suptitle(f"Features and learners ({voted.name})")
chapter.show(
    "KL and accuracy over five folds for combinations of features and learner, with the baseline."
)

# %% [markdown]
# The paper's kind of features and learner, with a floor under its outputs, give a KL of 0.581<!--svr_objects_kl-->. Changing only the learner gives 0.562<!--softmax_objects_kl-->, and changing only the network gives 0.425<!--svr_embedding_kl-->. Both together give 0.384<!--softmax_embedding_kl-->, and the other four blocks bring it to 0.366<!--flickr_kl-->. So the network makes most of the difference in KL, and nearly all of it in accuracy.
#
# These 1,050 pictures are the first of Flickr-LDL's 11,150, and show a few topics, one after the other. Random folds put every topic on both sides. Folds that are contiguous in the file hold whole topics out, and are the fairer guide to other pictures.

# %%
X = al.select(tables[voted.name], *al.BEST_BLOCKS)
contiguous = list(KFold(5).split(votes))
guessed = al.held_out(al.KernelSoftmax(), X, votes, contiguous)
by_topic = pd.DataFrame()
by_topic["KernelSoftmax"] = al.fold_scores(votes, guessed, contiguous).KL
by_topic["baseline"] = al.fold_scores(votes, None, contiguous).KL
by_topic.agg(["mean", "std"])

# %% [markdown]
# KL rises to 0.416<!--contiguous_kl-->, and the baseline's to 0.830<!--contiguous_baseline-->. Neither figure can be compared with those published for the whole set.
#
# ## Valence and arousal
#
# The same steps on OASIS, in folds that keep each theme together. The result depends on which themes share a fold, so we assign them three times. Each correlation is over all held-out predictions of one assignment.

# %%
Y = rated.valence_arousal
assignments = [rated.folds(random_state=seed) for seed in range(repeats)]
predicted = {}
for name, blocks in FEATURES.items():
    X = al.select(tables[rated.name], *blocks)
    svr = al.HybridSVR(subsets=[blocks])
    for learner, model in {"SVR": svr, "KernelRegressor": al.KernelRegressor()}.items():
        predicted[f"{name}, {learner}"] = [
            al.held_out(model, X, Y, folds, rated.groups) for folds in assignments
        ]

# %%
prior = tables[rated.name][["prior__valence", "prior__arousal"]]
predicted["prior alone, no training"] = [prior.set_axis(Y.columns, axis=1)] * repeats


def mean_r(tries, rows=Y.index):
    """Each scale's correlation on `rows`, averaged over the assignments."""
    return pd.DataFrame([p.loc[rows].corrwith(Y.loc[rows]) for p in tries]).mean()


r = pd.DataFrame({name: mean_r(tries) for name, tries in predicted.items()}).T
r

# %% tags=["hide-input"]
# Draw the correlation in every fold.
by_fold = {}
for name, tries in predicted.items():
    scores = [al.fold_scores(Y, p, f) for p, f in zip(tries, assignments, strict=True)]
    by_fold[name] = pd.concat(scores, ignore_index=True)
by_fold = pd.concat(by_fold, axis=1).swaplevel(axis=1)
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.4), sharey=True)
for ax, name in zip(axes, Y.columns, strict=True):
    dots = by_fold[f"{name} r"].assign(baseline=0)
    plots.compare(dots, f"r with rated {name}", "baseline", ax)
figure.suptitle(f"On held-out groups ({rated.name})")
chapter.show(
    "Correlations in each theme-grouped fold, for each combination of features and learner, and for the untrained prior."
)

# %% [markdown]
# With no training at all, the prior reaches 0.892<!--prior_valence--> for valence and 0.805<!--prior_arousal--> for arousal. The full model reaches 0.907<!--grouped_valence--> and 0.871<!--grouped_arousal-->. **That gain is the network's and the words', not our learner's:** on the same five blocks, the paper's SVR reaches 0.903<!--svr_valence--> and 0.862<!--svr_arousal-->.
#
# A held-out theme is not always a new one, because the vocabulary's writer had seen the themes' names. So we score apart the themes that a phrase names, and the others.

# %%
themes = Y.index.map(lambda path: Path(path).stem.rstrip("0123456789 ").lower())
wording = " | ".join(al.vocabulary("affect")).lower()
named = np.array([bool(re.search(rf"\b{re.escape(t)}\b", wording)) for t in themes])
print(f"{themes[named].nunique()} of {themes.nunique()} theme names occur in a phrase")

# %%
by_theme = predicted["all five blocks, KernelRegressor"]
headline = pd.DataFrame({"held-out themes": mean_r(by_theme)})
headline["those that a phrase names"] = mean_r(by_theme, Y.index[named])
headline["the others"] = mean_r(by_theme, Y.index[~named])
headline.T

# %% [markdown]
# Valence is predicted with 0.929<!--named_valence--> on the named themes and 0.885<!--unnamed_valence--> on the others, and arousal with 0.895<!--named_arousal--> and 0.857<!--unnamed_arousal-->. The two sets of pictures differ in more than their naming, but the second figures are the fairer ones for subjects that we did not foresee. All of them are for OASIS's own raters, and [other laboratories' ratings](../book/model_card.md#in-other-laboratories) are predicted less well.
#
# ## How many raters is that?
#
# One person's rating is the picture's true mean plus noise, and OASIS reports the size of that noise. So we can work out how well the average of $N$ new raters would correlate with the published means, and find the $N$ that matches the model.

# %%
worth = pd.DataFrame()
for name, means in Y.items():
    sd = rated.raters[f"{name}_sd"]
    count = rated.raters[f"{name}_n"]
    worth.loc[name, "noise ceiling (r)"] = metrics.reliability(means, sd, count) ** 0.5
    reached = headline.loc[name, "held-out themes"]
    worth.loc[name, "raters"] = metrics.raters_worth(reached, means, sd, count)
worth

# %% [markdown]
# On held-out themes the model is worth about 4<!--valence_raters--> raters for valence and 16<!--arousal_raters--> for arousal, where people disagree more. That is enough to shortlist stimuli, and well short of the ceiling that a full norming study reaches. The count for arousal flatters the model somewhat, since part of the spread between raters is only that some use higher numbers throughout.
#
# [The benchmarks](research/benchmarks.ipynb) set these learners beside other networks and published figures.
#
# ## Takeaways
#
# - The newer network accounts for most of the gain. The softmax lowers KL a little further, and needs no floor.
# - Phrases with norms carry knowledge to subjects that the training set lacks, most of all to those that they name.
# - The model is worth a few raters, not a hundred.
#
# ## Exercises

# %% [markdown]
# **1.** Which blocks does the kernel weight most on the first data set?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# five = al.select(tables[voted.name], *al.BEST_BLOCKS)
# kernel = al.KernelSoftmax().fit(five, votes).kernel_
# for block, weight in zip(kernel.blocks_, kernel.weights_):
#     print(f"{block}: {weight:.2f}")
# ```
#
# It prints:
#
# ```text
# embedding: 0.18
# prior: 0.47
# affect: 0.21
# early_layer: 0.01
# late_layer: 0.14
# ```
#
# The prior weighs most, although it has only 18 columns, and the early layer counts for next to nothing.
#
# </details>

# %% [markdown]
# **2.** How far do six phrases of your own get on held-out themes?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# six = ["something cute", "beautiful nature", "people having fun"]
# six += ["injury or death", "something dirty", "danger"]
# few = al.extract(rated, {"six": six}, device)
# tried = al.held_out(al.KernelRegressor(), few, Y, assignments[0])
# tried.corrwith(Y).round(2).to_dict()
# ```
#
# It prints:
#
# ```text
# {'valence': 0.68, 'arousal': 0.47}
# ```
#
# These six get about three quarters of the way to the full model for valence, and less far for arousal.
#
# </details>

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():
    kl = by_metric["KL"].mean()
    chapter.record(
        voted,
        ".3f",
        0.04,
        svr_objects_kl=kl["ImageNet objects, SVR"],
        svr_embedding_kl=kl["embedding, SVR"],
    )
    chapter.record(
        voted,
        ".3f",
        0.01,
        softmax_objects_kl=kl["ImageNet objects, KernelSoftmax"],
        softmax_embedding_kl=kl["embedding, KernelSoftmax"],
        flickr_kl=kl["all five blocks, KernelSoftmax"],
        flickr_svr_kl=kl["all five blocks, SVR"],
        flickr_baseline=kl["baseline"],
        contiguous_kl=by_topic["KernelSoftmax"].mean(),
        contiguous_baseline=by_topic["baseline"].mean(),
    )
    protocols = headline.set_axis(["grouped", "named", "unnamed"], axis=1)
    protocols["prior"] = r.loc["prior alone, no training"]
    protocols["svr"] = r.loc["all five blocks, SVR"]
    for (name, protocol), value in protocols.stack().items():
        chapter.record(rated, ".3f", 0.012, **{f"{protocol}_{name}": value})
    chapter.record(rated, ".0f", 2, **worth.raters.add_suffix("_raters"))
    chapter.claim(rated, named_is_easier=(protocols.named > protocols.unnamed).valence)
    chapter.claim(rated, svr_is_close=(protocols.grouped - protocols.svr).max() < 0.03)
    chapter.claim(None, presence_by_hand=same)
