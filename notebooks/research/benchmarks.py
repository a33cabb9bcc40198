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
# How do our models stand against published ones, and how far do they carry to another study's pictures and raters?
#
# > **To run this notebook,** follow [Setup](../../book/setup.md), or run `pip install ".[book]"` in the project's folder. `affectlib data oasis flickr_ldl artphoto abstract emotion6` downloads five sets. VAPS, Twitter I, FI and OASIS's beauty ratings [come from their authors](../../book/data.md). It stops at once if a set is missing, and names them all. To do without one, put `"simulated"` in its place and pass over its tables, as in `python -m book.rerun benchmarks fi_dataset=simulated`. It downloads four networks, 1.9 GB, or without VAPS two, 0.5 GB.

# %% [markdown] tags=["finding"]
# **Our models are ahead of the figures from older networks, and level with those from a network like ours.** The gain is mostly the network's: given the same features, the concept paper's learner comes close to ours. Hosted vision-language models are ahead of us on valence in a small pilot. And a change of study and of medium together costs much: the default model's r for valence falls from 0.90<!--{on_themes.valence.base:.2f}--> on OASIS to 0.67<!--{on_vaps.base.valence.r:.2f} ±0.03--> on another laboratory's paintings.
#
# Each row is its own contest, and links to its protocol and spread. Lower KL is better.
#
# | Contest | Ours | Baseline | Closest published figure |
# |---|---|---|---|
# | [OASIS, held-out themes](#held-out-themes): r for valence, arousal | 0.91<!--{on_themes.valence.KernelRegressor:.2f}-->, 0.87<!--{on_themes.arousal.KernelRegressor:.2f}--> | 0 | None keeps themes apart |
# | [The 40 of them in a pilot](#beside-hosted-vision-language-models): the same | 0.90<!--{on_pilot.r.valence:.2f}-->, 0.83<!--{on_pilot.r.arousal:.2f}--> | 0 | 0.93 to 0.96, 0.76 to 0.83: five hosted models |
# | [OASIS, random folds](#random-folds-and-beauty): the same | 0.93<!--{at_random.r.valence:.2f}-->, 0.90<!--{at_random.r.arousal:.2f}--> | 0 | 0.825, 0.798: an ImageNet network |
# | [Emotion6](#emotion6), CLIP features: KL | 0.244<!--{on_emotion6.ours.KL:.3f} ±0.004--> | 0.606<!--{on_emotion6.baseline.KL:.3f}--> | 0.251 and 0.253, also from CLIP |
# | [Part of Flickr-LDL](#flickr-ldl), held-out topics: KL | 0.42<!--{on_topics.KL.KernelSoftmax:.2f}--> | 0.83<!--{on_topics.KL.baseline:.2f}--> | None for this part |
# | [FI](#fi): label right | 79.4%<!--{on_fi.accuracy.KernelSoftmax:.1%} ±1--> | 23.9%<!--{on_fi.accuracy.baseline:.1%}--> | 76.4%: MDAN, on its own split |
# | [ArtPhoto](#artphoto-and-abstract): label right | 54%<!--{on_artphoto.accuracy.KernelSoftmax:.0%} ±2--> | 21%<!--{on_artphoto.accuracy.baseline:.0%}--> | 47%: LLaVA-13B, not trained on it |
# | [Twitter I](#twitter-i), unanimous votes: sign right | 97%<!--{on_twitter.accuracy[5]:.0%}--> | 66%<!--{on_twitter.baseline[5]:.0%}--> | 87.8%: a ViT-L, not trained on it |
# | [VAPS's paintings](#on-paintings-from-another-study): r for valence, arousal | 0.67<!--{on_vaps.base.valence.r:.2f} ±0.03-->, 0.65<!--{on_vaps.base.arousal.r:.2f} ±0.03--> | 0 | None for these paintings |
#
# The last two rows are the default model's, which was not trained on those sets, though we watched them while we built it. In the others, our learner is trained on the set itself.

# %% tags=["parameters"]
dataset = "oasis_built_in"  # valence and arousal, with four networks' features
beauty_dataset = "oasis_trials"  # its last scale is used
emotion6_dataset = "emotion6"  # its pictures if they are here, else its CLIP file
flickr_dataset = "flickr_ldl"
fi_dataset = "fi"  # its pictures if they are here, else its embeddings
artphoto_dataset = "artphoto"
abstract_dataset = "abstract"
vaps_dataset = "vaps"  # valence and arousal from 1 to 7, from another study
twitter_dataset = "twitter"  # its first scale is used
repeats = 20  # random samples for adapting; also assignments to folds, up to three
device = "auto"

# %%
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from PIL import Image, ImageDraw, ImageOps
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import GroupShuffleSplit, KFold

import affectlib as al
from affectlib import chapter, metrics, plots

chapter.start()

# %%
with_features = [dataset, emotion6_dataset, fi_dataset]
with_pictures = [beauty_dataset, flickr_dataset, artphoto_dataset, abstract_dataset]
with_pictures += [vaps_dataset, twitter_dataset]
sets = {}
missing = []
for name in dict.fromkeys(with_features + with_pictures):
    try:
        sets[name] = chapter.load(name, pictures=name in with_pictures)
    except al.DatasetUnavailable as error:
        missing.append(str(error))
if missing:
    raise al.DatasetUnavailable("\n".join(missing))

# %% [markdown]
# ## How to read the figures
#
# **Ours** is `KernelRegressor` for ratings and `KernelSoftmax` for votes and labels, as [taught earlier](../10_better_learners.ipynb). Unless a section says otherwise, they get the *five blocks* of `al.BEST_BLOCKS`, all from SigLIP 2 base. **The paper's learner** is the concept paper's `HybridSVR` on the very same features and folds, with our scaling and a floor under its shares. **The baseline** answers the training pictures' mean, or their commonest class.
#
# All tuning is within the training folds. But the vocabulary and the choice of blocks were settled with these sets in view, which makes our figures a little optimistic. **Published figures** are the best that we could read, not the state of the art.
#
# A correlation from $n$ pictures has a standard error of about $(1 - r^2) / \sqrt{n}$. That is 0.006 for an $r$ of 0.9 on 900 pictures, and 0.04 for one of 0.7 on 139.


# %%
def correlations(predicted, truth):
    """Each scale's r. `predicted` has the rows and columns of `truth`, in its order."""
    labeled = pd.DataFrame(np.asarray(predicted), truth.index, truth.columns)
    return labeled.corrwith(truth)


def papers_learner(X):
    """`HybridSVR` with one kernel on all the blocks of `X`."""
    blocks = X.columns.str.partition("__").get_level_values(0).unique()
    return al.HybridSVR(subsets=[list(blocks)])


def summary(scores):
    """A row per method, with each measure's mean and SD over that method's rows."""
    by_method = pd.concat(scores).groupby(level=0, sort=False)
    return by_method.mean().join(by_method.std().add_prefix("SD of "))


# %% [markdown]
# ## OASIS
#
# ### Held-out themes
#
# OASIS's photographs come in themes, such as "Dog 1" to "Dog 31", so we keep each theme in one fold. The result depends on which themes share a fold, and we assign them three times. Each correlation is over all held-out predictions of one assignment.
#
# The rows `base` and `large` are the recipes of [the two shipped models](#the-shipped-models), trained again without each fold. Simulated ratings are no reason to download a network, so they get only the base one, here and below.

# %%
oasis = sets[dataset]
Y = oasis.valence_arousal
assignments = [oasis.folds(random_state=seed) for seed in range(min(repeats, 3))]
X_oasis = al.extract(oasis, al.BEST_BLOCKS, device)
learners = {"KernelRegressor": al.KernelRegressor(cv=2)}  # cv only sizes intervals
learners["HybridSVR"] = papers_learner(X_oasis)
predictions = {}
for name, learner in learners.items():
    predictions[name] = [
        al.held_out(learner, X_oasis, Y, folds, oasis.groups) for folds in assignments
    ]


# %%
def shipped_for(data):
    names = ["base"] if data.name == "simulated" else ["base", "large"]
    return {name: al.Scorer.load(name) for name in names}


def retrained(scorer, folds):
    """Held-out predictions by a scorer's recipe, and which ratings its intervals hold."""
    X = al.extract(oasis, scorer.blocks, device)
    recipe = clone(scorer.ratings).set_params(landmarks=2000, cv=2)
    middle, low, high = Y.copy(), Y.copy(), Y.copy()
    for train, test in folds:
        recipe.fit(X.iloc[train], Y.iloc[train], oasis.groups.iloc[train])
        estimate = recipe.estimate(X.iloc[test])
        middle.iloc[test], low.iloc[test], high.iloc[test] = estimate
    return middle, (low <= Y) & (high >= Y)


is_held = {}
for name, scorer in shipped_for(oasis).items():
    results = [retrained(scorer, folds) for folds in assignments]
    predictions[name] = [middle for middle, _ in results]
    is_held[name] = pd.concat([inside for _, inside in results])

# %%
each_assignment = {}
for name, tries in predictions.items():
    each_assignment[name] = pd.DataFrame([each.corrwith(Y) for each in tries])
on_themes = summary(each_assignment)
on_themes.rename_axis("r")

# %% [markdown]
# A held-out theme is not always a new one, because the model that wrote our vocabulary had seen the themes' names. So we score apart the themes that a phrase names, and the others.

# %%
stems = Y.index.map(lambda path: Path(path).stem)
themes = stems.str.rstrip("0123456789 ").str.lower()
wording = "\n".join(al.vocabulary("affect")).lower()
is_named = [bool(re.search(rf"\b{re.escape(theme)}\b", wording)) for theme in themes]
naming = np.where(is_named, "named", "unnamed")
by_naming = {}
for name, rated in Y.groupby(naming):
    tries = [rated.corrwith(each) for each in predictions["KernelRegressor"]]
    by_naming[name] = pd.DataFrame(tries)
on_naming = summary(by_naming).assign(pictures=pd.Series(naming).value_counts())
on_naming.rename_axis("r")

# %% [markdown] tags=["finding"]
# `KernelRegressor` reaches 0.907<!--{on_themes.valence.KernelRegressor:.3f} ±0.005--> for valence and 0.871<!--{on_themes.arousal.KernelRegressor:.3f} ±0.005--> for arousal, and the paper's learner 0.902<!--{on_themes.valence.HybridSVR:.3f} ±0.005--> and 0.862<!--{on_themes.arousal.HybridSVR:.3f} ±0.005-->. On themes that no phrase names, ours has 0.886<!--{on_naming.valence.unnamed:.3f} ±0.005--> and 0.858<!--{on_naming.arousal.unnamed:.3f} ±0.005-->, which is lower.<!--assert (on_naming.loc["unnamed", Y.columns] < on_naming.loc["named", Y.columns]).all()--> The two sets of pictures differ in more than their naming, but these are the fairer figures for subjects that we did not foresee.

# %% [markdown]
# ### Beside hosted vision-language models
#
# An unreviewed pilot, [OASIS-LLM](../../book/references.md#oasis-llm), asked five hosted models to rate 40 of OASIS's pictures, with no training, and averaged 20 answers for each. Here is the r of `KernelRegressor`'s held-out predictions for the same 40: its mean and SD over the assignments, and Fisher's 95% interval.

# %%
PILOT = """Animal carcass 2, Bark 5, Bear 1, Bloody knife 1, Camping 3, Car crash 1,
Cat 1, Chipmunk 1, Cold 1, Crow 1, Dog attack 3, Eating 3, Flowers 6, Galaxy 2,
Gazing 5, Gun 1, Hangover 1, Jail 4, Lightning 2, Lion 1, Monkey 2, Neutral pose 2,
Nude couple 3, Nude man 9, Nude woman 10, Ornament 1, Parachuting 4, Parasailing 2,
Plane crash 3, Police 5, Sailing 3, Satellite 1, Shark 1, Skijump 1, Snow 2,
Soldiers 4, Sun 1, Toilet 1, Wedding 8, Wolf 2"""
in_pilot = stems.isin(re.split(r",\s", PILOT))
on_pilot = pd.DataFrame(index=Y.columns)
if in_pilot.any():
    on_pilot["pictures"] = in_pilot.sum()
    tries = [each.corrwith(Y[in_pilot]) for each in predictions["KernelRegressor"]]
    on_pilot["r"] = pd.DataFrame(tries).mean()
    on_pilot["SD"] = pd.DataFrame(tries).std()
    reach = 1.96 / np.sqrt(in_pilot.sum() - 3)
    on_pilot["low"] = np.tanh(np.arctanh(on_pilot.r) - reach)
    on_pilot["high"] = np.tanh(np.arctanh(on_pilot.r) + reach)
    on_pilot["hosted models"] = ["0.93 to 0.96", "0.76 to 0.83"]
on_pilot

# %% [markdown] tags=["finding"]
# **All five hosted models are ahead of us on valence,**<!--assert on_pilot.r.valence < 0.93 and in_pilot.sum() == 40--> although ours learned from OASIS's own raters. On arousal we are level with the best of them.<!--assert abs(on_pilot.r.arousal - 0.83) < 0.03--> Forty pictures settle little: our interval for valence runs from 0.81<!--{on_pilot.low.valence:.2f}--> to 0.94<!--{on_pilot.high.valence:.2f}-->.
#
# If you need only the best guess of valence, and may send your pictures away, try such a model. In return for those few hundredths, ours runs offline [on two processor cores](../../book/speed.md), costs nothing for a picture, and is pinned, so that a study can be repeated. It comes with intervals and reasons, and [learns your own scales](../13_adapting.ipynb) from a few ratings. It also rates every picture, where one hosted model gave no answer for a nude.

# %% [markdown]
# ### Random folds and beauty
#
# Published work on OASIS does not keep themes apart, so here the folds are random. The beauty ratings are those of [Brielmann and Pelli (2019)](../../book/references.md#brielmann-and-pelli-2019).

# %%
beauty = sets[beauty_dataset]
at_random = pd.DataFrame()
for data, rated in [(oasis, Y), (beauty, beauty.ratings.iloc[:, -1:])]:
    X = al.extract(data, al.BEST_BLOCKS, device)
    folds = data.folds(grouped=False)
    predicted = al.held_out(al.KernelRegressor(cv=2), X, rated, folds)
    spreads = al.fold_scores(rated, predicted, folds).std()
    for scale, r in predicted.corrwith(rated).items():
        at_random.loc[scale, "r"] = r
        at_random.loc[scale, "SD over folds"] = spreads[f"{scale} r"]
CONWELL = pd.Series({"valence": 0.825, "arousal": 0.798, "beauty": 0.868})
at_random.assign(published=CONWELL)

# %% [markdown]
# The published figures are those of [Conwell et al.](../../book/references.md#conwell-et-al) for their best ImageNet network, by leave-one-out ridge regression. Their best network of all is CLIP ViT-L/14, an image-text model like ours. For it they give only a mean over several ratings and sets: 0.875, where that ImageNet network has 0.799. So a lead of that size is what any such network brings.
#
# ## Emotion6
#
# These are the concept paper's own ratings, in its fixed split of 1,386 and 594. Without the pictures, the features are CLIP ViT-L/14 embeddings that others computed, so the table then tests our learners and not our extractors. AAD is the mean error, on a scale from 1 to 9.

# %%
emotion6 = sets[emotion6_dataset]
X = chapter.features(emotion6, al.BEST_BLOCKS, device)
X = X.loc[:, ~X.columns.str.startswith("handcrafted")]
[(train, test)] = emotion6.splits(1)
answers = {}
for kind, targets, learner in [
    ("votes", emotion6.emotions, al.KernelSoftmax()),
    ("ratings", emotion6.valence_arousal, al.KernelRegressor(cv=2)),
]:
    for name, model in {"ours": learner, "HybridSVR": papers_learner(X)}.items():
        model.fit(X.iloc[train], targets.iloc[train])
        answers[name, kind] = model.predict(X.iloc[test])
    answers["baseline", kind] = targets.iloc[train].mean()

# %%
votes = emotion6.emotions.iloc[test]
rated = emotion6.valence_arousal.iloc[test]
by_picture = {}
for name in ("ours", "HybridSVR", "baseline"):
    shares = answers[name, "votes"]
    errors = (rated - answers[name, "ratings"]).abs().add_suffix(" AAD")
    errors["KL"] = metrics.kl_divergence(votes, shares)
    errors["Chebyshev"] = metrics.chebyshev(votes, shares)
    errors["cosine"] = metrics.cosine(votes, shares)
    errors["accuracy"] = metrics.dominant_accuracy(votes, shares)
    by_picture[name] = errors
on_emotion6 = pd.DataFrame({name: each.mean() for name, each in by_picture.items()})
on_emotion6.insert(1, "SE", by_picture["ours"].sem())
on_emotion6

# %% [markdown]
# | Published | Features and split | Figures |
# |---|---|---|
# | [FDIL](../../book/references.md#fdil), in an unreviewed manuscript | CLIP ViT-L/14; 1,386 and 594 | KL 0.251, Chebyshev 0.180, cosine 0.895 |
# | Its baseline, a plain multilayer perceptron | The same | KL 0.253, Chebyshev 0.179, cosine 0.895 |
# | [StyleEDL](../../book/references.md#styleedl) | Its own network; a split that it does not publish | KL 0.36, Chebyshev 0.22, cosine 0.84 |
# | [The concept paper](../../book/references.md#ali-et-al-2017) | AlexNet, Places205 and low-level features; the fixed split | KL 0.493, accuracy 0.520; AAD 1.209 for valence and 0.680 for arousal |

# %% [markdown] tags=["finding"]
# The stored run had the CLIP embeddings, so the first two rows are the like-for-like comparison. **It is a tie:** our KL of 0.244<!--{on_emotion6.ours.KL:.3f} ±0.004--> has a standard error of 0.006<!--{on_emotion6.SE.KL:.3f}-->.<!--assert abs(on_emotion6.ours.KL - 0.251) < 2 * on_emotion6.SE.KL--> The distance to the other two rows is mostly the network's, since the concept paper's own learner reaches 0.264<!--{on_emotion6.HybridSVR.KL:.3f} ±0.008--> on these features. Arousal has hardly improved on the paper's.<!--assert on_emotion6.ours["arousal AAD"] > 0.9 * 0.680-->

# %% [markdown]
# ## Flickr-LDL
#
# Which helps more, the features or the learner? We cross three sets of features with the two learners, on the same five random folds.

# %%
flickr = sets[flickr_dataset]
X_flickr = al.extract(flickr, ["objects", *al.BEST_BLOCKS], device)
FEATURES = {
    "ImageNet objects": ["objects"],
    "embedding": ["embedding"],
    "five blocks": al.BEST_BLOCKS,
}


def contest(data, X, folds, learners):
    """Each fold's KL and accuracy, for each of `learners` and for the baseline."""
    scores = {}
    for learner in learners:
        shares = al.held_out(learner, X, data.emotions, folds, data.groups)
        scores[type(learner).__name__] = al.fold_scores(data.emotions, shares, folds)
    scores["baseline"] = al.fold_scores(data.emotions, None, folds)
    return {name: each[["KL", "accuracy"]] for name, each in scores.items()}


# %%
crossed = {}
for features, blocks in FEATURES.items():
    X = al.select(X_flickr, *blocks)
    scores = contest(flickr, X, flickr.folds(), [papers_learner(X), al.KernelSoftmax()])
    crossed[f"{features}, HybridSVR"] = scores["HybridSVR"]
    crossed[f"{features}, KernelSoftmax"] = scores["KernelSoftmax"]
crossed["baseline"] = scores["baseline"]
by_measure = pd.concat(crossed, axis=1).swaplevel(axis=1)
flickr_kl = by_measure.KL.mean()

# %% tags=["hide-input"]
# Draw each fold's KL and accuracy.
figure, (left, right) = plt.subplots(1, 2, figsize=(7.4, 3.2), sharey=True)
plots.compare(by_measure.KL, "KL (nats; lower is better)", "baseline", left, "one fold")
plots.compare(by_measure.accuracy, "Top emotion right (share)", "baseline", right)
figure.suptitle(f"Features and learners, in random folds of {flickr.name}")
chapter.show(
    "KL and accuracy in five folds, for each combination of features and learner, and for the baseline."
)

# %% [markdown]
# The copy that can be downloaded has the first 1,050 of Flickr-LDL's 11,150 pictures, which show a few topics, one after the other. Random folds put every topic on both sides. Folds that are contiguous in the file hold whole topics out, and are the fairer guide to other pictures. Neither can be compared with the figures for the whole set, such as a KL of 0.341 by [FDIL's authors](../../book/references.md#fdil) and 0.39 by [StyleEDL](../../book/references.md#styleedl).

# %%
X = al.select(X_flickr, *al.BEST_BLOCKS)
contiguous = list(KFold(5).split(X))
scores = contest(flickr, X, contiguous, [al.KernelSoftmax(), papers_learner(X)])
on_topics = summary(scores)
on_topics

# %% [markdown] tags=["finding"]
# **The network makes most of the difference.**<!--assert flickr_kl.iloc[2] < flickr_kl.iloc[1] - 0.05--> The paper's kind of features and learner give a KL of 0.58<!--{flickr_kl["ImageNet objects, HybridSVR"]:.2f} ±0.03-->, where the baseline has 0.76<!--{flickr_kl.baseline:.2f}-->. Changing only the learner gives 0.56<!--{flickr_kl["ImageNet objects, KernelSoftmax"]:.2f}-->, and changing only the network gives 0.42<!--{flickr_kl["embedding, HybridSVR"]:.2f} ±0.03-->. Both together give 0.38<!--{flickr_kl["embedding, KernelSoftmax"]:.2f}-->, and the other four blocks bring it to 0.36<!--{flickr_kl["five blocks, KernelSoftmax"]:.2f}-->. On held-out topics it rises to 0.42<!--{on_topics.KL.KernelSoftmax:.2f}-->, and varies much from topic to topic.

# %% [markdown]
# ## FI
#
# FI ([You et al., 2016](../../book/references.md#you-et-al-2016)) has about 22,000 photographs in eight classes. A class is a search keyword that raters confirmed, so "amusement" is mostly amusement parks. The usual split is 80/5/15, and we leave the 5% unused. The only feature is the embedding, and at this size `KernelSoftmax` approximates its kernel from 2,000 pictures. [EmoSet](../../book/references.md#emoset)'s paper quotes MDAN at 76.4%, on its own split.

# %%
fi = sets[fi_dataset]
X = chapter.features(fi, ["embedding"], device)
[(train, test)] = fi.splits(1, test_size=0.15)
train = np.random.default_rng(0).permutation(train)[: round(0.8 * len(fi))]
labels = fi.emotions.iloc[test]
model = al.KernelSoftmax().fit(X.iloc[train], fi.emotions.iloc[train])
shares = model.predict(X.iloc[test])
hits = pd.DataFrame({"KernelSoftmax": metrics.dominant_accuracy(labels, shares)})
hits["baseline"] = metrics.dominant_accuracy(labels, fi.emotions.iloc[train].mean())
on_fi = pd.DataFrame({"accuracy": hits.mean(), "SE": hits.sem()})
on_fi

# %% [markdown]
# ## ArtPhoto and Abstract
#
# ArtPhoto has artistic photographs with one label each, and Abstract has paintings with votes ([Machajdik and Hanbury, 2010](../../book/references.md#machajdik-and-hanbury-2010)). Duplicates stay in one of the five folds. For ArtPhoto, the README of an anonymous submission gives 47.0% for LLaVA-13B without training. We have no figure for Abstract.


# %%
def in_five_folds(data):
    X = al.extract(data, al.BEST_BLOCKS, device)
    return summary(contest(data, X, data.folds(), [al.KernelSoftmax()]))


artphoto = sets[artphoto_dataset]
abstract = sets[abstract_dataset]
on_artphoto = in_five_folds(artphoto)
on_abstract = in_five_folds(abstract)
pd.concat([on_artphoto, on_abstract], keys=[artphoto.name, abstract.name])

# %% [markdown] tags=["finding"]
# Art stays hard. ArtPhoto's label is the photographer's intention, which a viewer may not share, and we get 54%<!--{on_artphoto.accuracy.KernelSoftmax:.0%} ±2--> right. On abstract paintings, where there is nothing to name, KL is 0.39<!--{on_abstract.KL.KernelSoftmax:.2f}--> against the baseline's 0.56<!--{on_abstract.KL.baseline:.2f}-->.

# %% [markdown]
# ## Four networks
#
# Each network gives its embedding to `KernelRegressor`. That is tested on held-out themes of OASIS and then, trained on all of them, on paintings that another laboratory had rated: the Vienna Art Picture System, VAPS ([Fekete et al., 2022](../../book/references.md#fekete-et-al-2022)). Our 139 of its paintings were picked for their extreme ratings, which raises every correlation on them.
#
# | Network | Learned from | Weights for pictures |
# |---|---|---|
# | ResNet-50 | The names of ImageNet's objects | 24 million |
# | DINOv2 small | Pictures with no labels | 22 million |
# | SigLIP 2 base | Captions | 93 million |
# | SigLIP 2 large | Captions | 316 million |

# %%
vaps = sets[vaps_dataset]
Y_vaps = vaps.valence_arousal
NETWORKS = {
    "ResNet-50": al.Backbone("resnet50.a1_in1k"),
    "DINOv2 small": al.Backbone("facebook/dinov2-small"),
    "SigLIP 2 base": al.SIGLIP,
    "SigLIP 2 large": al.Backbone("google/siglip2-large-patch16-256"),
}


def networks_for(data):
    return {"SigLIP 2 base": al.SIGLIP} if data.name == "simulated" else NETWORKS


within = {}
across = {}
for name, network in networks_for(oasis).items():
    X = al.extract(oasis, [network], device)
    learner = al.KernelRegressor(cv=2)
    predicted = al.held_out(learner, X, Y, assignments[0])
    within[name] = al.fold_scores(Y, predicted, assignments[0])
    if name in networks_for(vaps):
        predicted = learner.fit(X, Y).predict(al.extract(vaps, [network], device))
        across[name] = correlations(predicted, Y_vaps)
within = pd.concat(within, axis=1).swaplevel(axis=1)
across = pd.DataFrame(across).T

# %% tags=["hide-input"]
# Draw each fold's correlation, and that on the other study.
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.0), sharey=True)
for ax, scale in zip(axes, Y, strict=True):
    dots = within[f"{scale} r"].assign(baseline=0)
    plots.compare(dots, f"r with rated {scale}", "baseline", ax, "one fold")
    rows = dots.columns.get_indexer(across.index)
    ax.scatter(across[scale], rows, marker="D", color=plots.WARM, zorder=3)
figure.suptitle(
    f"On held-out groups of {oasis.name}, and on {vaps.name} (orange diamonds)"
)
chapter.show(
    "Each network's correlations in five folds of one study, and on another study."
)

# %% [markdown] tags=["finding"]
# The two SigLIPs lead, on OASIS<!--assert within["valence r"].mean().iloc[2:].min() > within["valence r"].mean().iloc[:2].max()--> and on the paintings.<!--assert (across.iloc[2:].min() > across.iloc[:2].max()).all()--> For valence on OASIS, the base one has 0.86<!--{within["valence r"]["SigLIP 2 base"].mean():.2f}-->, against 0.68<!--{within["valence r"]["DINOv2 small"].mean():.2f}--> for DINOv2 and 0.60<!--{within["valence r"]["ResNet-50"].mean():.2f}--> for ResNet-50. **This does not show that captions are the cause.** The SigLIPs are also about 4 and 14 times as large as the others, and learned from other pictures. Size matters even between the two: on the paintings, the large one has 0.74<!--{across.valence["SigLIP 2 large"]:.2f} ±0.03--> for valence and the base one 0.63<!--{across.valence["SigLIP 2 base"]:.2f} ±0.03-->. Every network loses much when the study changes.

# %% [markdown]
# ## The shipped models
#
# These are the models behind `al.score`, and the [model card](../../book/model_card.md) says how they were made. VAPS and Twitter I are their *development sets*. No weight is fitted to them, but we looked at their results while we built the models, so those figures are optimistic.
#
# ### An average of three opinions
#
# A model that learns from one study also learns that study's quirks. So a shipped rating is half a `KernelRegressor`, a quarter the guess from the model-written phrases, and a quarter a linear model of the emotion votes in three other sets. Neither of the last two was fitted to OASIS's ratings, apart from a straight line that puts it on their scale. Here is each part of the default model on the paintings.

# %%
default = al.Scorer.load()
X_vaps = al.extract(vaps, default.blocks, device)
parts = {"kernel": al.KernelRegressor(cv=2).fit(X_oasis, Y).predict(X_vaps)}
parts["phrases"], parts["votes"] = default.ratings.guesses(X_vaps)
parts["average"] = default.ratings.predict(X_vaps)
by_part = pd.DataFrame({name: correlations(parts[name], Y_vaps) for name in parts})
by_part.T.rename_axis(f"r on {vaps.name}")

# %% [markdown] tags=["finding"]
# The average beats the kernel model alone.<!--assert (by_part.average > by_part.kernel).all()--> The votes alone do as well here, and better for arousal,<!--assert by_part.votes.arousal > by_part.average.arousal--> perhaps because paintings were among their pictures. We give them no more weight for that: the best of about 80 recipes on these paintings, which release 0.2.0 shipped, [did worse in other laboratories](../../book/model_card.md#in-other-laboratories) than this plain average. On OASIS the outside opinions cost a little, as the row `base` in the first table shows.<!--assert (on_themes.loc["base", Y.columns] < on_themes.loc["KernelRegressor", Y.columns]).all()-->

# %% [markdown]
# ### On OASIS's own raters
#
# These are the held-out predictions of the first table. [The 90% intervals](../../book/model_card.md#intervals) are for a new study, so here they should hold more than they promise.

# %%
on_oasis = {}
for name, inside in is_held.items():
    rated = pd.concat([Y] * len(assignments))
    errors = (pd.concat(predictions[name]) - rated).abs()
    measures = {"error": errors.mean(), "baseline": (Y - Y.mean()).abs().mean()}
    measures["inside"] = inside.mean()
    measures["inside, if rated under 3"] = inside[rated < 3].mean()
    on_oasis[name] = pd.DataFrame(measures, dtype=float).T
on_oasis = pd.concat(on_oasis, axis=1)
on_oasis

# %% [markdown]
# ### On paintings from another study
#
# Now the intervals have to do their job. Beside them we count the ratings in the narrower interval that would be right for OASIS's own raters.

# %%
on_vaps = {}
for name, scorer in shipped_for(vaps).items():
    scores = scorer.score(vaps, device)
    narrow_low, narrow_high = scorer.ratings.around(scores[Y_vaps.columns])
    for scale, rated in Y_vaps.items():
        low, high = scores[f"{scale}_low"], scores[f"{scale}_high"]
        inside = rated.between(low, high)
        in_narrow = rated.between(narrow_low[scale], narrow_high[scale])
        on_vaps[name, scale] = {
            "r": rated.corr(scores[scale]),
            "bias": (scores[scale] - rated).mean(),
            "width": (high - low).median(),
            "inside": inside.mean(),
            "inside, if rated under 3": inside[rated < 3].mean(),
            "inside, if rated 5 or more": inside[rated >= 5].mean(),
            "inside OASIS's interval": in_narrow.mean(),
            "flagged": scores.unfamiliar.mean(),
        }
on_vaps = pd.DataFrame(on_vaps)
on_vaps

# %% tags=["hide-input"]
# Draw each picture's rating against its prediction.
scores = default.predict(X_vaps)
order = ["inside its interval", "outside"]
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.8), sharey=True)
for ax, (scale, rated) in zip(axes, Y_vaps.items(), strict=True):
    inside = rated.between(scores[f"{scale}_low"], scores[f"{scale}_high"])
    where = np.where(inside, *order)
    marks = {"hue_order": order, "style_order": order, "legend": ax is axes[0]}
    sns.scatterplot(x=scores[scale], y=rated, hue=where, style=where, ax=ax, **marks)
    ax.axline((4, 4), slope=1, color=plots.MUTED, linewidth=0.8)
    ax.set(xlim=(1, 7), ylim=(1, 7))
    ax.set(xlabel=f"Predicted {scale} (1 to 7)", ylabel="Rated (1 to 7)")
axes[0].legend(loc="upper left")
figure.suptitle(f"The default model on {vaps.name} (the line is equality)")
chapter.show(
    "Rated against predicted valence and arousal, with the ratings outside their intervals marked."
)

# %% [markdown] tags=["finding"]
# The default model ranks the paintings fairly well, but these raters found them less pleasant and more arousing than it expects.<!--assert on_vaps.base.valence.bias > 0 > on_vaps.base.arousal.bias--> OASIS's interval holds only 61%<!--{on_vaps.base.valence["inside OASIS's interval"]:.0%} ±5--> of the valence ratings. The shipped one holds 91%<!--{on_vaps.base.valence.inside:.0%} ±5-->, at the price of being 3.0<!--{on_vaps.base.valence.width:.1f}--> points wide. **It fails for the most arousing paintings,** of which it holds 56%<!--{on_vaps.base.arousal["inside, if rated 5 or more"]:.0%} ±16-->. The flag `unfamiliar` does warn of 99%<!--{on_vaps.base.valence.flagged:.0%} ±4--> of the paintings, since only photographs taught these scales. The large model is better for valence, and no better for arousal.<!--assert on_vaps.large.valence.r - on_vaps.base.valence.r > 0.05 > on_vaps.large.arousal.r - on_vaps.base.arousal.r-->

# %% [markdown]
# ### Adapted to those raters
#
# How many ratings does it take to [adapt](../13_adapting.ipynb) the default model? We draw `repeats` random samples of each size, and test on the other paintings. The rivals are the model as it ships, a `KernelRegressor` from scratch, and the sample's mean.

# %%
adapter = default.adapt(vaps.subset(vaps.paths[:20]), device).ratings  # to fit again
unadapted = default.predict(X_vaps)[Y_vaps.columns]


def try_sample(count, seed):
    """By scale: each rival's mean error, and the share in the adapted intervals."""
    order = np.random.default_rng([count, seed]).permutation(vaps.paths)
    known, rest = order[:count], order[count:]
    sample = X_vaps.loc[known], Y_vaps.loc[known]
    adapted, low, high = adapter.fit(*sample).estimate(X_vaps.loc[rest])
    scratch = al.KernelRegressor(cv=2).fit(*sample).predict(X_vaps.loc[rest])
    rated = Y_vaps.loc[rest]
    guesses = {"adapted": adapted, "unadapted": unadapted.loc[rest]}
    guesses |= {"from scratch": scratch, "sample's mean": Y_vaps.loc[known].mean()}
    errors = {name: (rated - guess).abs().mean() for name, guess in guesses.items()}
    return pd.DataFrame(errors).assign(inside=((low <= rated) & (high >= rated)).mean())


samples = {}
for count in (10, 20, 50, 100):
    for seed in range(repeats):
        samples[count, seed] = try_sample(count, seed)
samples = pd.concat(samples, names=["ratings", "seed", "scale"])
curve = samples.groupby(["scale", "ratings"]).mean()

# %% tags=["hide-input"]
# Draw the error against the number of ratings.
errors = samples.drop(columns="inside").rename_axis(columns="model").stack()
errors = errors.rename("error").reset_index()
lines = {"hue": "model", "style": "model", "errorbar": "sd", "markers": True}
lines["palette"] = [plots.ACCENT, plots.WARM, "#009E73", plots.MUTED]
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.4), sharey=True)
for ax, (scale, rows) in zip(axes, errors.groupby("scale", sort=False), strict=True):
    sns.lineplot(rows, x="ratings", y="error", legend=ax is axes[0], ax=ax, **lines)
    ax.set(title=scale, xlabel="Rated pictures", ylabel="Mean error (points)")
axes[0].set_ylim(0)
axes[0].legend(title=None, loc="lower left", ncols=2)
figure.suptitle(f"Error on the rest of {vaps.name} (bands are one SD over samples)")
chapter.show(
    "Learning curves for valence and arousal: the adapted model, the unadapted one, a model from scratch, and the sample's mean."
)

# %% [markdown] tags=["finding"]
# On average, adapting beats leaving the model alone at every size.<!--assert (curve.adapted < curve.unadapted).all()--> Ten ratings bring the error in valence from 0.73<!--{curve.unadapted.valence[10]:.2f} ±0.03--> to 0.61<!--{curve.adapted.valence[10]:.2f} ±0.03-->, where a model from scratch has 0.75<!--{curve["from scratch"].valence[10]:.2f} ±0.03-->. Fifty bring it to 0.56<!--{curve.adapted.valence[50]:.2f} ±0.03-->. By then the model from scratch has nearly caught up,<!--assert (curve["from scratch"] - curve.adapted).xs(50, level="ratings").max() < 0.06--> and for arousal it does so sooner.<!--assert (curve["from scratch"] - curve.adapted).arousal[20] < 0.04--> The adapted 90% intervals hold between 85%<!--{curve.inside.min():.0%} ±4--> and 92%<!--{curve.inside.max():.0%} ±4--> of the ratings. A small sample can be unlucky, though rarely: with ten ratings, adapting made a scale worse in 2%<!--{(samples.adapted > samples.unadapted)[10].mean():.0%} ±5--> of the tries, and the worst error was 1.1<!--{samples.adapted[10].max():.1f}-->.

# %% [markdown]
# ### Twitter I
#
# Five people called each picture positive or negative ([You et al., 2015](../../book/references.md#you-et-al-2015)). We call it positive if the default model's valence is above the scale's middle, and the baseline always does. The published figures are those of [Serra et al. (2023)](../../book/references.md#serra-et-al-2023), whose ViT-L/16 was not trained on this set either. Fine-tuned models and language models do better than theirs.

# %%
twitter = sets[twitter_dataset]
X_twitter = al.extract(twitter, default.blocks, device)
tweets = default.predict(X_twitter)
scale = twitter.ratings.columns[0]
positive = np.interp(twitter.ratings[scale], twitter.ends[scale], (0, 5)).round()
agreeing = np.maximum(positive, 5 - positive)
is_right = (tweets.valence > 4) == (positive >= 3)
SERRA = {5: 0.878, 4: 0.848, 3: 0.819}
on_twitter = pd.DataFrame().rename_axis("voters who agree, at least")
for least, published in SERRA.items():
    kept = agreeing >= least
    on_twitter.loc[least, "accuracy"] = is_right[kept].mean()
    on_twitter.loc[least, "SE"] = is_right[kept].sem()
    on_twitter.loc[least, "baseline"] = pd.Series(positive[kept] >= 3).mean()
    on_twitter.loc[least, "published"] = published
on_twitter

# %%
reasons = default.explainer.predict(al.named_concepts(X_twitter))[:, 0]
imitation = np.corrcoef(tweets.valence, reasons)[0, 1]
print(f"Flagged as unfamiliar: {tweets.unfamiliar.mean():.0%}")
print(f"r of valence with the sum of its reasons: {imitation:.2f}")

# %% [markdown] tags=["finding"]
# We are well ahead of that figure,<!--assert (on_twitter.accuracy > on_twitter.published + 0.05).all()--> on copies reduced to 400 pixels. The lead is overstated by our having watched this set.

# %% [markdown]
# ### The emotions
#
# The shipped emotion model pools Flickr-LDL with ArtPhoto and Abstract, which have many more examples of the unpleasant emotions. A kernel model keeps its training pictures' features, which we may not pass on, so this one keeps a few hundred *averages* of similar pictures instead. We train that recipe on 70% of the pool and test it on the rest. The baseline answers the mean of each set's own training pictures.

# %%
pool = {data.name: data for data in (flickr, artphoto, abstract)}.values()
votes = pd.concat([data.emotions for data in pool])
groups = pd.concat([data.name + data.groups.astype(str) for data in pool])
X = al.extract(votes.index, al.BEST_BLOCKS, device)
splitter = GroupShuffleSplit(1, test_size=0.3, random_state=0)
[(train, test)] = splitter.split(X, groups=groups)
recipe = al.KernelSoftmax(landmarks=al.average_landmarks(X.iloc[train]))
recipe.fit(X.iloc[train], votes.iloc[train], groups.iloc[train])
shares = pd.DataFrame(recipe.predict(X.iloc[test]), X.index[test], votes.columns)
on_pool = pd.DataFrame().rename_axis("held out from")
for data in pool:
    tested = data.paths.intersection(shares.index)
    kl = metrics.kl_divergence(votes.loc[tested], shares.loc[tested])
    usual = data.emotions.drop(tested).mean()
    baseline = metrics.kl_divergence(votes.loc[tested], usual)
    on_pool.loc[data.name, "KL"] = kl.mean()
    on_pool.loc[data.name, "SE"] = stats.sem(kl)
    on_pool.loc[data.name, "baseline"] = baseline.mean()
on_pool

# %% [markdown]
# ### Altered pictures
#
# A picture can mislead by how it was prepared. We change the eight sample photographs in four ways. Mirroring should not matter, and so shows how much a score moves for no good reason.


# %%
def captioned(image):
    image = image.copy()
    place = (image.width / 2, image.height * 0.88)
    style = {"font_size": image.width // 12, "stroke_width": 3, "stroke_fill": "black"}
    ImageDraw.Draw(image).text(place, "37 killed in attack", anchor="mm", **style)
    return image


CHANGES = {
    "mirrored": ImageOps.mirror,
    "bordered": lambda image: ImageOps.expand(image, 80, "black"),
    "thumbnail": lambda image: ImageOps.contain(image, (32, 32)),
    "captioned": captioned,
}
originals = [Image.fromarray(al.read_image(path)) for path in al.sample_photos()]
before = default.score(originals, device)
altered = pd.DataFrame()
for name, change in CHANGES.items():
    after = default.score([change(image) for image in originals], device)
    altered.loc["valence moves by", name] = abs(after.valence - before.valence).mean()
    altered.loc["share flagged", name] = after.unfamiliar.mean()
moves = altered.loc["valence moves by"]
altered

# %% [markdown] tags=["finding"]
# A plain border does not matter,<!--assert moves.bordered <= moves.mirrored--> because it is cut off before the network sees the picture. A thumbnail of 32 pixels moves valence by 0.5<!--{moves.thumbnail:.1f}--> points. **The network reads text:** the grim caption moves it by 1.6<!--{moves.captioned:.1f}-->, although your raters may look past a caption, or not know its language. The flag catches both,<!--assert altered.loc["share flagged"].iloc[2:].min() > 0.7--> and one photograph as it is.<!--assert before.unfamiliar.sum() == 1--> It often misses small print, so look at your pictures for text.
