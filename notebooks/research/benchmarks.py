# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Benchmarks
#
# Which network should you use, and how do our models stand against published ones?
#
# A figure means little without its protocol. The same model correlates with rated valence at 0.901<!--base_valence_r--> or at 0.67<!--base_vaps_valence_r-->, depending on whether it is tested on its own study's pictures or on another laboratory's paintings. So we fix the folds, change one thing at a time, and keep each contest in a table of its own.
#
# **You will learn** how to compare networks on the same folds and across studies, why the shipped models are a fixed average, what becomes of a test set that is consulted too often, and what the base network reaches on the field's usual sets.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. OASIS is built in, with the features of all four networks. A simulated set stands in for the others until you have them: `%run -m affectlib data flickr_ldl artphoto abstract emotion6` in a cell downloads four, and `vaps`, `twitter`, `fi` and `oasis_trials` [come from their authors](../book/data.md). With VAPS, it downloads the large network, 1.3 GB. The prose describes the stored run, on the real sets.

# %% tags=["parameters"]
dataset = "oasis"  # valence and arousal, to learn from
other_dataset = "vaps"  # the same scales, from another study
beauty_dataset = "oasis_trials"  # its last scale is used
votes_dataset = "twitter"
keyword_dataset = "fi"  # its pictures if they are here, else its embeddings
flickr_dataset = "flickr_ldl"
labels_dataset = "artphoto"
paintings_dataset = "abstract"
paper_dataset = "emotion6"  # its pictures if they are here, else its CLIP file
repeats = 3  # assignments of the pictures to five folds
device = "auto"

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GroupKFold

import affectlib as al
from affectlib import chapter, metrics, plots

chapter.start()

# %%
rated = chapter.load(dataset)
if rated.name == "oasis":  # its built-in features spare us running four networks
    rated = replace(rated, has_pictures=False)
other = chapter.load(other_dataset, pictures=True)
Y = rated.valence_arousal
assignments = [rated.folds(random_state=seed) for seed in range(repeats)]

# %% [markdown]
# ## How large a difference is real?
#
# A correlation from $n$ pictures has a standard error of about
#
# $$
# \frac{1 - r^2}{\sqrt{n}}. \qquad (15.1)
# $$
#
# By Equation 15.1, an $r$ of 0.7 on VAPS's 139 paintings is uncertain by 0.51 / 11.8 = 0.04, and one of 0.9 on OASIS's 900 photographs by 0.006. Read the tables below with that in mind. These paintings were also picked for their extreme ratings, which raises every correlation on them.
#
# VAPS and Twitter I are **development sets**. No weight is fitted to them, but we looked at their results while we built the shipped models, so their figures are optimistic.
#
# ## Four networks, one learner
#
# ResNet-50 learned to name ImageNet's objects. DINOv2 learned from pictures with no labels at all, and we use its small size. SigLIP 2 learned to match pictures with their captions. Each gives its embedding to `KernelRegressor`, which is tested on held-out themes of OASIS and then, trained on all of them, on the paintings.

# %%
NETWORKS = {
    "ResNet-50": al.Backbone("resnet50.a1_in1k"),
    "DINOv2 small": al.Backbone("facebook/dinov2-small"),
    "SigLIP 2 base": al.SIGLIP,
    "SigLIP 2 large": al.Backbone("google/siglip2-large-patch16-256"),
}


def is_worth_running(network):
    """Simulated ratings are no reason to download and run more networks."""
    return other.name != "simulated" or network == al.SIGLIP


def correlations(predicted, truth):
    return truth.corrwith(
        pd.DataFrame(np.asarray(predicted), truth.index, truth.columns)
    )


# %%
by_fold = {}
across = {}
for name, network in NETWORKS.items():
    X = al.extract(rated, [network], device)
    guessed = al.held_out(al.KernelRegressor(cv=2), X, Y, assignments[0])
    by_fold[name] = al.fold_scores(Y, guessed, assignments[0])
    if is_worth_running(network):
        model = al.KernelRegressor(cv=2).fit(X, Y)
        guessed = model.predict(al.extract(other, [network], device))
        across[name] = correlations(guessed, other.valence_arousal)
across = pd.DataFrame(across).T

# %% tags=["hide-input"]
# Draw each fold's correlation, and that on the other study.
by_scale = pd.concat(by_fold, axis=1).swaplevel(axis=1)
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.2), sharey=True)
for ax, scale in zip(axes, Y, strict=True):
    dots = by_scale[f"{scale} r"].assign(baseline=0)
    plots.compare(dots, f"r with rated {scale}", "baseline", ax)
    rows = dots.columns.get_indexer(across.index)
    ax.scatter(across[scale], rows, marker="D", color="#D55E00", zorder=3)
figure.suptitle(
    f"On held-out groups of {rated.name}, and on {other.name} (orange diamonds)"
)
chapter.show(
    "Correlations of four networks in five folds of one study, and on another study."
)

# %%
within = pd.DataFrame({scale: by_scale[f"{scale} r"].mean() for scale in Y})
networks = pd.concat({rated.name: within, other.name: across}, axis=1)
networks.map("{:.3f}".format, na_action="ignore").fillna("not run")

# %% [markdown]
# The networks that learned from captions lead, on OASIS (0.861<!--siglip_base_valence--> for valence, against ResNet's 0.604<!--resnet_valence-->) and on the paintings. Every network loses much when the study changes, and the large one loses least in valence.
#
# ## An average of three opinions
#
# A model that learns from one study also learns that study's quirks. The shipped models therefore hear two outside opinions, neither of which was fitted to OASIS's ratings. One is the guess from the model-written phrases of [an earlier chapter](10_better_learners.ipynb), whose writer had seen only the names of OASIS's themes. The other is a linear model of the emotion votes in three other sets: the share of votes for the pleasant emotions, or for the stirring ones. A straight line puts each on OASIS's scale. If the kernel model says 6, the phrases 5 and the votes 4, the average is 3 + 1.25 + 1 = 5.25:
#
# $$
# \tfrac12 \, \hat y_{\text{kernel}} + \tfrac14 \, \hat y_{\text{phrases}} + \tfrac14 \, \hat y_{\text{votes}}. \qquad (15.2)
# $$
#
# Here is Equation 15.2 for the paintings.

# %%
shipped = {name: al.Scorer.load(name) for name in ("base", "large")}
library = shipped["base"].ratings
X = al.extract(rated, shipped["base"].blocks, device)
X_other = al.extract(other, shipped["base"].blocks, device)


def outside_opinions(X):
    phrases = X[["prior__valence", "prior__arousal"]].to_numpy()
    votes = al.select(X, "embedding").to_numpy() @ library.readout
    return {"phrases": phrases, "votes": votes}


# %%
parts = {"kernel": al.KernelRegressor().fit(X, Y).predict(X_other)}
for name, guess in outside_opinions(X).items():
    lines = [np.polyfit(guess[:, n], Y.iloc[:, n], 1) for n in (0, 1)]
    slopes, intercepts = np.transpose(lines)
    parts[name] = slopes * outside_opinions(X_other)[name] + intercepts
parts["average"] = parts["kernel"] / 2 + parts["phrases"] / 4 + parts["votes"] / 4

# %%
agreement = correlations(library.predict(X_other), pd.DataFrame(parts["average"]))
print(f"Correlation with the library's predictions: {agreement.min():.3f}")
by_part = {
    name: correlations(each, other.valence_arousal) for name, each in parts.items()
}
by_part = pd.DataFrame(by_part).T
by_part.rename_axis(f"r on {other.name}")

# %% [markdown]
# The average beats the kernel model alone, which has 0.64<!--kernel_vaps_valence--> and 0.56<!--kernel_vaps_arousal-->. The votes alone do as well here, and better for arousal, perhaps because paintings were among their pictures, and we resist giving them more weight for it. Averaging also pulls predictions toward the middle, so the library ends with one more line, fitted to held-out predictions for OASIS. That changes no correlation.
#
# Why such plain weights? Release 0.2.0 had a cleverer recipe, the best of about 80 on these paintings, which leaned on human norms for words ([Scott et al., 2019](../book/references.md#scott-et-al-2019)) wherever a picture lay far from OASIS's. [On three sets from other laboratories](../book/model_card.md#in-other-laboratories) it did worse than the kernel model alone, and the fixed average did better. The best of 80 on 139 pictures is partly the luckiest of 80.
#
# ## The two models that ship
#
# Both are Equation 15.2 on the five blocks of their network. Here is that recipe on held-out themes. The intervals are those for a new study, so on OASIS's own raters they hold more than they promise.

# %%
recipes = {}
for name, scorer in shipped.items():
    X = al.extract(rated, scorer.blocks, device)
    model = clone(scorer.ratings).set_params(landmarks=2000, cv=2)
    for number, folds in enumerate(assignments):
        guessed, inside = Y.copy(), Y > 0
        for train, test in folds:
            model.fit(X.iloc[train], Y.iloc[train], rated.groups.iloc[train])
            guessed.iloc[test], low, high = model.estimate(X.iloc[test])
            inside.iloc[test] = (low <= Y.iloc[test]) & (Y.iloc[test] <= high)
        measures = {"r": guessed.corrwith(Y), "error": (guessed - Y).abs().mean()}
        measures |= {"inside": inside.mean(), "inside, under 3": inside[Y < 3].mean()}
        recipes[name, number] = pd.DataFrame(measures).astype(float)
recipes = pd.concat(recipes).groupby(level=[0, 2], sort=False)
recipes.mean().assign(**{"SD of r": recipes.r.std()})

# %%
unseen = {}
for name, scorer in shipped.items():
    if is_worth_running(scorer.blocks.backbone):
        scores = scorer.score(other, device)
        for scale, truth in other.valence_arousal.items():
            low, high = scores[f"{scale}_low"], scores[f"{scale}_high"]
            unseen[name, scale] = {"r": truth.corr(scores[scale])}
            unseen[name, scale]["inside"] = truth.between(low, high).mean()
            unseen[name, scale]["width"] = (high - low).median()
unseen = pd.DataFrame(unseen).T
unseen.rename_axis([other.name, None])

# %% [markdown]
# On OASIS the outside opinions cost a little: the default has 0.901<!--base_valence_r--> and 0.860<!--base_arousal_r-->, which is under [the kernel model alone](10_better_learners.ipynb#valence-and-arousal). On the paintings, our development set, it reaches 0.67<!--base_vaps_valence_r--> and 0.65<!--base_vaps_arousal_r-->, and the large model 0.77<!--large_vaps_valence_r--> and 0.64<!--large_vaps_arousal_r-->. Neither pair tells you what your own laboratory will find, least of all for arousal, which [studies understand differently](02_what_viewers_feel.ipynb#valence-and-arousal). `al.score(pictures, model="large")` takes about four times as long.
#
# ## The field's usual sets
#
# Each table from here on is its own contest, with the base network. The published figures are the best that we could read, not the state of the art, and they used other features.
#
# ### OASIS, with beauty
#
# Published work on OASIS does not keep themes apart, so here we use random folds.

# %%
judged = chapter.load(beauty_dataset, pictures=True)
at_random = {}
for data, scales in ((rated, Y), (judged, judged.ratings.iloc[:, -1:])):
    X = al.extract(data, al.BEST_BLOCKS, device)
    folds = data.folds(grouped=False)
    guessed = al.held_out(al.KernelRegressor(cv=2), X, scales, folds)
    each_fold = al.fold_scores(scales, guessed, folds)
    for scale, r in guessed.corrwith(scales).items():
        at_random[data.name, scale] = {
            "r": r,
            "SD over folds": each_fold[f"{scale} r"].std(),
        }
at_random = pd.DataFrame(at_random).T
at_random

# %% [markdown]
# We reach 0.928<!--random_valence-->, 0.901<!--random_arousal--> and 0.940<!--random_beauty-->. [Conwell et al.](../book/references.md#conwell-et-al) report 0.825, 0.798 and 0.868 for their best ImageNet network, by leave-one-out. Their best network of all is CLIP ViT-L/14, an image-text model like ours, for which they give only a mean over several ratings and sets: 0.875, where that ImageNet network has 0.799. So much of our lead is probably what any such network brings.
#
# ### Twitter I
#
# Five people called each picture positive or negative ([You et al., 2015](../book/references.md#you-et-al-2015)). The shipped model was not trained on them, but they are a development set. We call a picture positive if its valence is above the scale's middle.

# %%
tweets = chapter.load(votes_dataset, pictures=True)
share = tweets.ratings.iloc[:, 0]
share = (share - share.min()) / (share.max() - share.min())
agreeing = (5 * np.maximum(share, 1 - share)).round()
right = (shipped["base"].score(tweets, device).valence > 4) == (share > 0.5)
on_tweets = pd.DataFrame()
for least in (5, 4, 3):
    kept = agreeing >= least
    row = [right[kept].mean(), right[kept].sem(), (share[kept] > 0.5).mean()]
    on_tweets[f"{least} or more agree"] = row
on_tweets.set_axis(["accuracy", "standard error", "always positive"]).T

# %% [markdown]
# The accuracies are 97.3%<!--twitter_5-->, 93.9%<!--twitter_4--> and 90.0%<!--twitter_3-->, on copies reduced to 400 pixels. [Serra et al. (2023)](../book/references.md#serra-et-al-2023) report 87.8%, 84.8% and 81.9%, also without training on this set, and our lead is overstated by our having watched it. Fine-tuned models and language models do better than theirs.
#
# ### FI
#
# FI ([You et al., 2016](../book/references.md#you-et-al-2016)) has about 22,000 photographs in eight classes. A class is a search keyword that raters confirmed, so "amusement" is mostly amusement parks. The usual split is 80/5/15, and we leave the 5% unused. At this size `KernelSoftmax` only approximates its kernel, so we also try the exact one, by kernel ridge regression, and the mean of the two.

# %%
keywords = chapter.load(keyword_dataset)
X = chapter.features(keywords, ["embedding"], device)
[(train, test)] = keywords.splits(1, test_size=0.15)
train = np.random.default_rng(0).permutation(train)[: round(0.8 * len(keywords))]
labels = keywords.emotions.astype("float32")
approximate = al.KernelSoftmax().fit(X.iloc[train], labels.iloc[train])
exact = KernelRidge(alpha=0.5, kernel="rbf", gamma=1 / X.iloc[train].var().sum())
exact = exact.fit(X.iloc[train], labels.iloc[train])

# %%
guesses = {"KernelSoftmax": approximate.predict(X.iloc[test])}
guesses["exact kernel"] = softmax(7 * exact.predict(X.iloc[test]), axis=1)
guesses["their mean"] = (guesses["KernelSoftmax"] + guesses["exact kernel"]) / 2
guesses["commonest class"] = np.tile(labels.iloc[train].mean(), (len(test), 1))
truth = labels.iloc[test].to_numpy().argmax(axis=1)
hits = pd.DataFrame(
    {name: each.argmax(axis=1) == truth for name, each in guesses.items()}
)
pd.DataFrame({"accuracy": hits.mean(), "standard error": hits.sem()})

# %% [markdown]
# From the embedding alone, `KernelSoftmax` gets 79.4%<!--fi_softmax--> right and the exact kernel 80.5%<!--fi_exact-->. The figure that we quote is that of their mean, 80.2%<!--fi_accuracy-->, because it did best on a part of the training pictures, where we also chose the constants. MDAN is quoted at 76.4% in the [EmoSet](../book/references.md#emoset) paper, on its own split.
#
# ### Art, and the concept paper's own data
#
# ArtPhoto has artistic photographs with one label each, and Abstract has paintings with votes ([Machajdik and Hanbury, 2010](../book/references.md#machajdik-and-hanbury-2010)).

# %%
labeled = chapter.load(labels_dataset, pictures=True)
paintings = chapter.load(paintings_dataset, pictures=True)
paper = chapter.load(paper_dataset)

# %%
art = {}
for data in (labeled, paintings):
    X = al.extract(data, al.BEST_BLOCKS, device)
    folds = data.folds()
    guessed = al.held_out(al.KernelSoftmax(), X, data.emotions, folds, data.groups)
    art[data.name, "KernelSoftmax"] = al.fold_scores(data.emotions, guessed, folds)
    art[data.name, "baseline"] = al.fold_scores(data.emotions, None, folds)
each_fold = pd.concat(art)[["KL", "accuracy"]]
each_fold.groupby(level=[0, 1], sort=False).agg(["mean", "std"])

# %% [markdown]
# For Emotion6 the stored run has only CLIP embeddings computed by others, so it tests the learners alone. One more idea helps there: training across tasks. A picture's emotions say a lot about its valence, so we give the regressor a second block: the *predicted* emotions, and its own first guess. For training pictures these must be held-out predictions, or the regressor would trust them too much.

# %%
[(train, test)] = paper.splits(1)
F = chapter.features(paper, al.BEST_BLOCKS, device)
F = F.loc[:, ~F.columns.str.startswith("handcrafted")]
E = paper.emotions
V = paper.valence_arousal


# %%
def never_seen(model, targets):
    """Every picture's prediction by a copy of `model` that was not trained on it."""
    model.fit(F.iloc[train], targets.iloc[train])
    table = pd.DataFrame(model.predict(F), targets.index, targets.columns)
    table.iloc[train] = al.held_out(model, F.iloc[train], targets.iloc[train], 5)
    return table


shares = never_seen(al.KernelSoftmax(), E)
first = never_seen(al.KernelRegressor(), V)

# %%
both = F.join(shares.join(first).add_prefix("predicted__"))
second = al.KernelRegressor().fit(both.iloc[train], V.iloc[train])
ratings = second.predict(both.iloc[test])


# %%
def marks(emotions, ratings):
    of_emotions = metrics.distribution_scores(E.iloc[test], emotions)
    return pd.concat([of_emotions, metrics.rating_scores(V.iloc[test], ratings)])


on_paper = marks(shares.iloc[test], ratings).to_frame("ours")
on_paper["baseline"] = marks(E.iloc[train].mean(), V.iloc[train].mean())

# %%
each = (V.iloc[test] - ratings).abs().add_suffix(" AAD")
each["KL"] = metrics.kl_divergence(E.iloc[test], shares.iloc[test])
each["accuracy"] = metrics.dominant_accuracy(E.iloc[test], shares.iloc[test])
on_paper["our standard error"] = each.sem()
on_paper.map("{:.3f}".format, na_action="ignore").fillna("")

# %% [markdown]
# On Emotion6's ratings our KL is 0.244<!--paper_kl-->, with no floor to argue over. The concept paper printed 0.493, and the best figure that we could read is [StyleEDL](../book/references.md#styleedl)'s 0.36, on a split that it does not publish. Our valence error is 0.706<!--paper_valence--> against the paper's 1.209, and our arousal error, 0.640<!--paper_arousal--> against 0.680, improves little. Both papers used other features, so read their figures as landmarks. The paper's own learner on these CLIP embeddings gets about as far in accuracy and valence, as [Hybrid SVR](06_hybrid_svr.ipynb) and [Valence and arousal](07_valence_and_arousal.ipynb) show, so there too the gain is the network's.
#
# ArtPhoto stays hard, at 54.5%<!--art_accuracy-->. Its label is the photographer's intention, which a viewer may not share. On abstract paintings, where there is nothing to name, KL is 0.387<!--abstract_kl--> against the baseline's 0.556<!--abstract_baseline-->.
#
# The shipped emotion model pools those two sets with Flickr-LDL. A kernel model keeps its training pictures' features, which we may not pass on, so this one keeps a few hundred *averages* of similar pictures instead. Last, we check how well the reasons imitate the shipped valence, on pictures that neither has seen.

# %%
flickr = chapter.load(flickr_dataset, pictures=True)
pool = {data.name: data for data in (flickr, labeled, paintings)}.values()
votes = pd.concat([data.emotions for data in pool])
groups = pd.concat([data.name + data.groups.astype(str) for data in pool])
X = al.extract(votes.index, al.BEST_BLOCKS, device)
folds = list(GroupKFold(5).split(votes, groups=groups))
model = al.KernelSoftmax(landmarks=al.average_landmarks(X))
guessed = al.held_out(model, X, votes, folds, groups).loc[flickr.paths]
pooled_kl = metrics.kl_divergence(flickr.emotions, guessed).mean()
print(f"Held-out KL on {flickr.name}: {pooled_kl:.2f}")

# %%
X = al.extract(tweets, al.BEST_BLOCKS, device)
reasons = shipped["base"].explainer.predict(al.named_concepts(X))[:, 0]
imitation = np.corrcoef(shipped["base"].predict(X).valence, reasons)[0, 1]
print(f"r of valence with the sum of its reasons: {imitation:.2f}")

# %% [markdown]
# Pooling costs some KL on Flickr-LDL, and buys many more examples of the unpleasant emotions, which are rare there. The [model card](../book/model_card.md) collects these figures and the model's limits.
#
# ## Takeaways
#
# - Networks that learned from captions beat those that did not, and the large one travels best.
# - Every model loses much between studies. Test across them before you trust a figure.
# - A set on which you choose among variants is no longer a test. A fixed average has nothing to choose, and traveled better than our tuned recipe.
#
# ## Exercises

# %% [markdown]
# **1.** An average helps most where its parts err differently. How alike are the three opinions' errors in the paintings' valence?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# rated_valence = other.ratings.valence
# names = ["kernel", "phrases", "votes"]
# errors = pd.DataFrame({name: parts[name][:, 0] - rated_valence for name in names})
# print(errors.corr().round(2))
# ```
#
# It prints:
#
# ```text
#          kernel  phrases  votes
# kernel    1.000    0.960  0.810
# phrases   0.960    1.000  0.790
# votes     0.810    0.790  1.000
# ```
#
# The kernel model and the phrases make nearly the same errors. The votes, which learned from other pictures and raters, differ more, and so have the most to add.
#
# </details>

# %% [markdown]
# **2.** Equation 15.1 is an approximation. Check it by resampling the paintings.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# from scipy import stats
#
# pairs = (shipped["base"].score(other, device).valence, other.ratings.valence)
# result = stats.pearsonr(*pairs)
# resampled = stats.bootstrap(
#     pairs, lambda x, y: np.corrcoef(x, y)[0, 1], n_resamples=999, paired=True, random_state=0
# )
# formula = (1 - result.statistic**2) / len(other) ** 0.5
# print(f"Formula: {formula:.2f}. Resampling: {resampled.standard_error:.2f}.")
# ```
#
# It prints:
#
# ```text
# Formula: 0.05. Resampling: 0.05.
# ```
#
# The two agree closely, so a difference of a few hundredths between two models on these paintings may be chance.
#
# </details>

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():
    short = ["resnet", "dino", "siglip_base", "siglip_large"]
    for (network, scale), r in within.set_axis(short).stack().items():
        chapter.record(rated, ".3f", 0.012, **{f"{network}_{scale}": r})
    leaders = networks.iloc[2:].min() > networks.iloc[:2].max()
    chapter.claim([rated, other], captions_lead=leaders.all())
    loss = (within - across).valence
    chapter.claim([rated, other], large_loses_least=loss.idxmin() == "SigLIP 2 large")
    of_kernel = by_part.loc["kernel"]
    chapter.record(other, ".2f", 0.03, **of_kernel.add_prefix("kernel_vaps_"))
    chapter.claim(
        other, average_beats_kernel=by_part.loc["average"].gt(of_kernel).all()
    )
    chapter.claim([rated, other], average_by_hand=agreement.min() > 0.99)
    for (name, scale), row in recipes.mean().iterrows():
        prefix = f"{name}_{scale}_"
        chapter.record(rated, ".3f", 0.012, **{f"{prefix}r": row.r})
        chapter.record(rated, ".2f", 0.02, **{f"{prefix}error": row.error})
        holding = {f"{prefix}inside": row.inside, f"{prefix}bottom": row.iloc[3]}
        chapter.record(rated, ".0%", 0.03, **holding)
        row = (
            unseen.reindex([(name, scale)]).iloc[0].add_prefix(f"{name}_vaps_{scale}_")
        )
        chapter.record(other, ".2f", 0.03, **row.iloc[:1])
        chapter.record(other, ".0%", 0.05, **row.iloc[1:2])
        chapter.record(other, ".1f", 0.1, **row.iloc[2:])
    spread = (Y - Y.mean()).abs().mean().add_prefix("baseline_").add_suffix("_error")
    chapter.record(rated, ".2f", 0.001, **spread)
    chapter.record(rated, ".3f", 0.012, **at_random.r[rated.name].add_prefix("random_"))
    chapter.record(judged, ".3f", 0.012, random_beauty=at_random.r.iloc[-1])
    for least, (accuracy, _, baseline) in zip(
        "543", on_tweets.T.to_numpy(), strict=True
    ):
        found = {f"twitter_{least}": accuracy, f"twitter_{least}_baseline": baseline}
        chapter.record(tweets, ".1%", 0.01, **found)
    chapter.record(tweets, ".2f", 0.02, imitation=imitation)
    chapter.record([flickr, labeled, paintings], ".2f", 0.02, pooled_kl=pooled_kl)
    on_fi = hits.mean().set_axis(["softmax", "exact", "accuracy", "baseline"])
    chapter.record(keywords, ".1%", 0.01, **on_fi.add_prefix("fi_"))
    for row, prefix in {"ours": "paper", "baseline": "paper_baseline"}.items():
        found = on_paper[row]
        errors = found[["KL", "valence AAD", "arousal AAD"]]
        errors.index = [f"{prefix}_kl", f"{prefix}_valence", f"{prefix}_arousal"]
        chapter.record(paper, ".3f", 0.008, **errors)
        chapter.record(paper, ".1%", 0.02, **{f"{prefix}_accuracy": found.accuracy})
    chapter.record(
        labeled,
        ".1%",
        0.02,
        art_accuracy=art[labeled.name, "KernelSoftmax"].accuracy.mean(),
        art_baseline=art[labeled.name, "baseline"].accuracy.mean(),
    )
    chapter.record(
        paintings,
        ".3f",
        0.008,
        abstract_kl=art[paintings.name, "KernelSoftmax"].KL.mean(),
        abstract_baseline=art[paintings.name, "baseline"].KL.mean(),
    )
