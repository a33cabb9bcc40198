# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The concept paper's associations
#
# Do particular objects and places go with particular emotions, and is the linear model that finds them unable to predict?
#
# This notebook retests section 5 of the concept paper ([Ali et al., 2017](../../book/references.md#ali-et-al-2017)), with its Table 1 and its Figures 2 and 3. [Admixture and heat maps](../05_admixture.ipynb) teaches the method.
#
# > **To run this notebook,** follow [Setup](../../book/setup.md), or run `pip install ".[book]"` in the project's folder. Get its data with `%run -m affectlib data flickr_ldl` in a cell.
#
# **To rerun the paper's own experiment,** with networks like its own, you need Emotion6's pictures, and `alexnet_places365.pth.tar` with `categories_places365.txt` beside it:
#
# ```bash
# python -m book.rerun associations dataset=emotion6 \
#     objects=alexnet places=alexnet_places365.pth.tar
# ```
#
# Without `objects` and `places` it uses our networks.

# %% [markdown] tags=["finding"]
# **The associations are real, and the linear model does predict, though less well than the SVR.** On Flickr-LDL, new pictures of an emotion's leading concept give that emotion 18<!--{moved.effect.both:.0f} ±2--> more points of the votes. The lists of concepts are shaky, though: two halves of the pictures share 4.5<!--{real.mean(axis=None):.1f} ±0.3--> of an emotion's ten leading concepts, where chance gives 3.0<!--{chance.mean(axis=None):.1f} ±0.3-->. Turned around by Bayes' rule, the model cuts the baseline's error by 13<!--{-cannot.effect.both:.0f}-->%, and the SVR cuts it by 19<!--{behind.effect.both - cannot.effect.both:.0f}-->%. So the paper is too harsh on its model, and right to move on.<!--assert cannot.high.both < 0 < behind.low.both-->
#
# These are other pictures, emotions and networks than the paper's. They show whether its claims carry over, not whether its authors counted right. Our copy of Flickr-LDL ([Yang et al., 2017](../../book/references.md#yang-et-al-2017)) holds a few topics, so a test picture often has relatives in training, which helps every model.

# %% tags=["parameters"]
dataset = "flickr_ldl"  # pictures with votes on emotions
objects = None  # a network's name, or a checkpoint; None is ResNet-50
places = None  # a Places365 checkpoint; None is 205 names that SigLIP 2 scores
repeats = 40  # random halvings; predictions are tested on a quarter as many splits
device = "auto"

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor

import affectlib as al
from affectlib import chapter, metrics, plots

chapter.start()
data = al.load_dataset(dataset)
chapter.require(data, "pictures", "votes")
E = data.votes

# %% [markdown]
# ## Concepts and settings
#
# The paper fits the model twice: to the probabilities of ImageNet's objects, and to those of places. By default, the objects come from ResNet-50, and the places are 205 names that SigLIP 2 scores. Both are newer than the paper's two AlexNets, and the second is much stronger. Its Places205 network exists only for Caffe, so a rerun can take one trained on Places365.

# %%
networks = chapter.concept_blocks(objects, places)
X = al.extract(data, networks, device)
blocks = {name: al.select(X, name) for name in networks}

# %% [markdown]
# The paper keeps only concepts "detected at least 10% of the time" (section 5.1). Our **main setting** takes that at its word: a concept stays if it is more probable than chance in a tenth of the pictures, and what stays is renormalized. The words may also mean a probability of at least 0.1. That reading, and no filter at all, are at the end.
#
# The paper makes these claims in words and pictures, without a number. So each is judged against a smallest effect of interest, which we give where we state the claim. Each test has a row for either kind of concept, and one for their mean, `both`.
#
# Section 5 has no split. We fit on all pictures for the figures, and test associations on random halves. Predictions are tested as in the paper's section 6: on the set's own split if it has one, as Emotion6 does, and otherwise on random 70/30 splits.

# %%
MAIN = "a tenth of the pictures"
FILTERS = {
    MAIN: {"min_share": 0.1},
    "a probability of 0.1": {"min_probability": 0.1},
    "no filter": {},
}
halvings = replace(data, test=None).splits(repeats, test_size=0.5)
fewer = max(2, repeats // 4)
splits = data.splits(fewer)

profiles = {}
for name, H in blocks.items():
    model = al.Admixture(**FILTERS[MAIN]).fit(H, E)
    profiles[name] = model.profiles_.loc[:, model.kept_]
    print(f"{name}: {model.kept_.sum()} of {H.shape[1]} pass the filter")


# %%
def fit_halves(votes, halves, reading):
    """For each kind of concept, the profiles of either half."""
    model = al.Admixture(**FILTERS[reading])
    pairs = {}
    for name, H in blocks.items():
        pairs[name] = [model.fit(H.iloc[r], votes.iloc[r]).profiles_ for r in halves]
    return pairs


def intervals(effects, test_size):
    """From a column per kind of concept, each one's interval and that of their mean."""
    effects = effects.assign(both=effects.mean(axis=1))
    return effects.apply(metrics.paired_test, test_size=test_size)


# %% [markdown]
# ## Table 1: single concepts move the votes
#
# The paper shows three pictures for each of six concepts, with their mean votes, as evidence of a "strong association between specific HLCs and certain emotion classes". Our copy lacks its bars. Here are the same concepts, with the daisy for its "butterfly/flowers", each with the three pictures that show it most clearly. The percentage says how sure the network is of those three, and a low one means that the set has no such pictures.

# %% tags=["hide-input"]
# Draw the votes for the paper's six concepts.
TABLE_1 = ["daisy", "toilet seat", "mask", "lakeside"]
columns = [f"objects__{name}" for name in TABLE_1]
columns += ["places__cemetery", "places__garbage dump", "places__landfill"]
bars = {}
for column, probabilities in X.filter(columns).items():
    clearest = probabilities.nlargest(3)
    label = f"{column.partition('__')[2]} ({clearest.mean():.0%})"
    bars[label] = E.loc[clearest.index].mean()
bars["all pictures"] = E.mean()
plots.distributions(pd.DataFrame(bars).T)
plt.title(f"Mean votes for three pictures of each concept ({data.name})")
chapter.show("Stacked bars of the mean votes for each concept, and for all pictures.")

# %% [markdown]
# Any three pictures differ from the average, and the paper chose its examples with the votes in view. So the test chooses on one half of the pictures and measures on the other. In the first half, the model names each emotion's leading concept. In the second, we take the three pictures that show that concept most clearly. The effect is how much more of their votes the emotion gets than it does in that half as a whole, averaged over the emotions. We take "strong" to mean at least **10 points**, or one viewer in ten.


# %%
def extra_votes(pairs, halves):
    votes = E.iloc[halves[1]]
    concepts = X.iloc[halves[1]]
    extras = pd.DataFrame()
    for name, (first, _) in pairs.items():
        for emotion, leader in first.idxmax(axis=1).items():
            clearest = concepts[leader].nlargest(3).index
            shares = votes[emotion]
            extras.loc[emotion, name] = shares[clearest].mean() - shares.mean()
    return 100 * extras.mean()


fits = [fit_halves(E, halves, MAIN) for halves in halvings]
extra = intervals(pd.DataFrame(map(extra_votes, fits, halvings)), 0.5)
moved = chapter.verdict(extra, smallest=10, data=data)
moved

# %% [markdown] tags=["finding"]
# The claim holds, and the association is strong: 18<!--{moved.effect.both:.0f} ±2--> points, from 13<!--{moved.low.both:.0f} ±2--> to 24<!--{moved.high.both:.0f} ±2-->, where the average emotion has 12.5<!--{100 / E.shape[1]:.1f}-->% of the votes.<!--assert moved.low.both > 10--> That shows that strong associations exist, not that they are typical. Among the paper's own examples, daisies and lakesides draw pleasant votes here, masks both amuse and frighten, and cemeteries draw more awe than sadness. The set has hardly any toilets or garbage dumps.

# %% [markdown]
# ## Heat maps of eight emotions
#
# The paper's Figure 2 takes the ten most probable concepts of each emotion, and draws their union. A column is one emotion's profile. Flickr-LDL has eight emotions and Emotion6 has seven, of which they share anger, disgust, fear and sadness.

# %% tags=["hide-input"]
# Draw the profiles over objects and over places.
figure, axes = plt.subplots(1, 2, figsize=(7.6, 11.5))
for ax, (name, table) in zip(axes, profiles.items(), strict=True):
    plots.heat_map(table, ax=ax)
    ax.set_title(name)
figure.suptitle(f"Each emotion's ten most probable concepts ({data.name})")
chapter.show(
    "Heat maps of objects and of places against emotions. Darker cells are more probable."
)

# %% [markdown] tags=["finding"]
# Much of it agrees with common sense, as the paper found of its own maps. Toyshops amuse, seashores and the sky inspire awe, a stage excites, and masks frighten and disgust.<!--assert [profiles["objects"][f"objects__{c}"].idxmax() for c in ("toyshop", "seashore", "stage")] == ["amusement", "awe", "excitement"]--> The nursery belongs to both amusement and sadness, since babies both laugh and cry.<!--assert set(profiles["places"]["places__nursery"].nlargest(2).index) == {"amusement", "sadness"}-->
#
# Some cells are dark for a worse reason. A portrait or a close-up has no place, and the network then falls back on a few names, such as "bar", "marsh" and "medina". ImageNet has hardly a class for people, so it names what they wear or hold: a wig, a seat belt, a diaper.

# %% [markdown]
# The paper's text names some cells of its maps. The table gives the emotion in whose profile each of those concepts is most probable here. Many are too rare for the filter, so this table alone is fitted without it. `pictures` counts those in which the concept is the network's first choice: with none or few, the row says little.

# %% tags=["hide-input"]
# List the associations that the paper's text names, beside ours.
NAMED = {
    "disgust": ["ant", "ashcan", "bathtub", "fly", "washbasin"],
    "joy": ["daisy", "lakeside"],
}
printed = {f"objects__{c}": feeling for feeling, names in NAMED.items() for c in names}
printed |= {
    "places__garbage dump": "disgust",
    "places__shower": "disgust",
    "places__wheat field": "joy",
    "places__orchard": "joy",
    "places__rainforest": "joy and fear",
    "places__corridor": "fear and sadness",
}
rows = {}
for H in blocks.values():
    unfiltered = al.Admixture().fit(H, E).profiles_
    firsts = H.idxmax(axis=1)
    for column in H.filter(list(printed)):
        ours = unfiltered[column].idxmax()
        count = (firsts == column).sum()
        rows[column.partition("__")[2]] = (printed[column], ours, count)
named = pd.DataFrame(rows.values(), list(rows), ["paper", "ours", "pictures"])
named

# %% [markdown] tags=["finding"]
# Few of these are common enough here to compare. The daisy and the lakeside go with awe, in a set that has no joy to choose.<!--assert named.ours["daisy"] == named.ours["lakeside"] == "awe"--> The rainforest goes with fear, as in the paper.<!--assert named.ours["rainforest"] == "fear"--> The shower and the corridor go with an unpleasant emotion, though not the paper's.<!--assert named.ours[["shower", "corridor"]].isin(["anger", "disgust", "fear", "sadness"]).all()-->

# %% [markdown]
# ## Figure 3: each emotion's top concepts
#
# The paper's Figure 3 gives each emotion's top concepts, with sample pictures. We draw bars, which show what a color scale hides: whether an emotion leans on one concept or on many.

# %% tags=["hide-input"]
# Draw each emotion's leading objects.
plots.top_concepts(profiles["objects"], top=6)
plt.suptitle(f"Each emotion's six most probable objects ({data.name})")
chapter.show("For each emotion, bars for its six most probable objects.")

# %% tags=["hide-input"]
# Draw each emotion's leading places.
plots.top_concepts(profiles["places"], top=6)
plt.suptitle(f"Each emotion's six most probable places ({data.name})")
chapter.show("For each emotion, bars for its six most probable places.")

# %% [markdown] tags=["finding"]
# Awe leans on one place: the sky is about two fifths of its profile.<!--assert 0.35 < profiles["places"].loc["awe", "places__sky"] < 0.47--> Contentment, the commonest vote, has many routes, and no place or object reaches a tenth.<!--assert all(table.loc["contentment"].max() < 0.1 for table in profiles.values())-->

# %% [markdown]
# ## Would other pictures give the same lists?
#
# The paper says that the concepts in these figures "are related to different emotion classes", and leaves it to the reader's eye. But a fit to meaningless votes draws a staircase too. If the associations are real, two halves of the pictures should give each emotion much the same top ten. Common concepts enter every list whatever the votes, so we subtract what the halves share once the votes are dealt to the wrong pictures. The smallest effect of interest is **one concept** of the ten: with less, a list would owe nothing to its emotion.


# %%
def shared_concepts(pairs):
    shared = {}
    for name, pair in pairs.items():
        first, second = (
            half.rank(axis=1, ascending=False, method="first") <= 10 for half in pair
        )
        shared[name] = (first & second).sum(axis=1).mean()
    return shared


def shared_by_chance(reading, count):
    rows = []
    for seed, halves in enumerate(halvings[:count]):
        shuffled = E.sample(frac=1, random_state=seed).set_axis(E.index)
        rows.append(shared_concepts(fit_halves(shuffled, halves, reading)))
    return pd.DataFrame(rows)


real = pd.DataFrame(map(shared_concepts, fits))
chance = shared_by_chance(MAIN, repeats)
repeatable = chapter.verdict(intervals(real - chance, 0.5), smallest=1, data=data)
repeatable

# %% [markdown] tags=["finding"]
# The claim holds, modestly. Two halves share 6.0<!--{real.places.mean():.1f} ±0.3--> of an emotion's ten places and 3.0<!--{real.objects.mean():.1f} ±0.3--> of its ten objects. That is 1.5<!--{repeatable.effect.both:.1f} ±0.3--> more than chance gives, from 0.9<!--{repeatable.low.both:.1f} ±0.3--> to 2.2<!--{repeatable.high.both:.1f} ±0.3-->. Much of each list would change with the sample, so treat the pale cells of a map as anecdotes.
#
# Whether the gain reaches a whole concept is open. The lower bound lies so near 1 that the second answer is close to the line.

# %% [markdown]
# ## Can the linear model predict?
#
# The paper says that the model "lacks the predictive power" to give a picture's emotions, and turns to support vector regression (SVR) for that reason. It reports no attempt, and there are two ways to make one: by Bayes' rule, or by the mixture of profiles that is nearest to the picture's concepts. Bayes' rule decides, since the nearest mixture predicts shares of exactly 0, where the KL divergence is set by its floor of 10⁻¹⁰. For the same reason the SVR's predictions are raised to a small floor, where the paper clips them to 0. Otherwise it is the paper's, as in [the hybrid's notebook](hybrid.ipynb), and sees the same kind of concept, unfiltered. *Our SVR* is the library's default, which compares the probabilities' square roots.


# %%
def predictions(model, H):
    """A table for each split's test pictures."""
    tables = []
    for train, test in splits:
        fitted = model.fit(H.iloc[train], E.iloc[train])
        predicted = fitted.predict(H.iloc[test])
        tables.append(pd.DataFrame(predicted, E.index[test], E.columns))
    return tables


contenders = {
    "baseline": DummyRegressor(),
    "linear": al.Admixture(**FILTERS[MAIN]),
    "nearest mixture": al.Admixture(inverse="nearest", **FILTERS[MAIN]),
    "SVR": al.HybridSVR(scale=[]),
    "our SVR": al.HybridSVR(),
}
predicted = {}
for name, H in blocks.items():
    for contender, model in contenders.items():
        predicted[name, contender] = predictions(model, H)

# %% tags=["hide-input"]
# List the mean scores.
by_split = {}
for key, tables in predicted.items():
    rows = [metrics.distribution_scores(E.loc[table.index], table) for table in tables]
    by_split[key] = pd.DataFrame(rows)[["KL", "Bhattacharyya", "accuracy"]]
scores = pd.DataFrame({key: table.mean() for key, table in by_split.items()}).T
scores

# %% tags=["hide-input"]
# Draw the KL in every split, without the nearest mixture's.
dots = pd.DataFrame({"baseline": by_split["places", "baseline"].KL})
for name in blocks:
    for contender in ("linear", "SVR", "our SVR"):
        dots[f"{name}, {contender}"] = by_split[name, contender].KL
plots.compare(dots, "KL divergence (nats; lower is better)", "baseline")
plt.title(f"Error on test pictures ({data.name})")
chapter.show("The KL divergence of the baseline, the linear model and the SVR.")

# %% [markdown]
# The baseline always answers the training pictures' mean votes. On Emotion6, the paper's Table 3 gives its SVR a KL of 0.559 from objects and 0.548 from places, Bhattacharyya coefficients of 0.818 and 0.827, and accuracies of 45.8% and 43.2%.
#
# KL decides, as the paper's first measure of a distribution, and an effect is a percentage of the baseline's KL. "Cannot predict" says that the linear model does no better than the baseline, so its excess over the baseline is the effect, and *reversed* means that it predicts. The reason for turning to a kernel is a second claim: that the linear model's KL exceeds the SVR's. For both, the smallest effect of interest is **5%**, about what the paper counts as a "considerable improvement" in that table (0.518 to 0.493).


# %%
def divergences(tables):
    """KL by split or, where the set has one fixed split, by test picture."""
    by_picture = [metrics.kl_divergence(E.loc[table.index], table) for table in tables]
    if data.test is not None:
        return by_picture[0]
    return np.array([each.mean() for each in by_picture])


def excess(linear, rival):
    """How much KL `linear`, by kind of concept, has beyond that of a contender."""
    effects = pd.DataFrame()
    for name, tables in linear.items():
        theirs = divergences(predicted[name, rival])
        effects[name] = divergences(tables) - theirs
    percentages = 100 * effects / scores.KL["places", "baseline"]
    return intervals(percentages, 0.3 if data.test is None else 0)


# %%
linear = {name: predicted[name, "linear"] for name in blocks}
cannot = chapter.verdict(excess(linear, "baseline"), smallest=5, data=data)
behind = chapter.verdict(excess(linear, "SVR"), smallest=5, data=data)
saved = scores.KL["places", "baseline"] - scores.KL.groupby(level=1).mean()
pd.concat({"over the baseline": cannot, "over the SVR": behind})

# %% [markdown] tags=["finding"]
# The linear model predicts. It saves 13<!--{-cannot.effect.both:.0f}-->% of the baseline's KL, from 10<!--{-cannot.high.both:.0f}-->% to 16<!--{-cannot.low.both:.0f}-->%. That is 68%<!--{saved.linear / saved.SVR:.0%} ±4--> of what the paper's SVR saves, and 46%<!--{saved.linear / saved["our SVR"]:.0%} ±4--> of what ours does. It also beats the baseline by the paper's other two measures.<!--assert all((scores.loc[n, "linear"] > scores.loc[n, "baseline"]).iloc[1:].all() for n in blocks)--> The paper takes the gap to mean that the relation is not linear. It need not: the SVR is also fitted to predict votes, while the profiles are fitted to explain concepts.

# %% [markdown]
# ## Other settings
#
# The folded table repeats the four tests, for both kinds of concept together, under the other two readings of the filter and with the nearest mixture. It uses a quarter of the halvings.

# %% tags=["hide-output"]
tests = {}
for reading in [name for name in FILTERS if name != MAIN]:
    refits = [fit_halves(E, halves, reading) for halves in halvings[:fewer]]
    points = pd.DataFrame(map(extra_votes, refits, halvings))
    tests[reading, "extra votes"] = intervals(points, 0.5).both
    shared = pd.DataFrame(map(shared_concepts, refits))
    beyond_chance = shared - shared_by_chance(reading, fewer)
    tests[reading, "shared concepts"] = intervals(beyond_chance, 0.5).both
    model = al.Admixture(**FILTERS[reading])
    tables = {name: predictions(model, H) for name, H in blocks.items()}
    tests[reading, "KL over the baseline"] = excess(tables, "baseline").both
    tests[reading, "KL over the SVR"] = excess(tables, "SVR").both
nearest = {name: predicted[name, "nearest mixture"] for name in blocks}
tests["nearest mixture", "KL over the baseline"] = excess(nearest, "baseline").both
tests["nearest mixture", "KL over the SVR"] = excess(nearest, "SVR").both

sizes = {"extra votes": 10, "shared concepts": 1}
smallest = {key: sizes.get(key[1], 5) for key in tests}
others = chapter.verdict(tests, smallest=smallest, data=data)
others

# %% [markdown] tags=["finding"]
# Two settings reverse an answer. With the nearest mixture, or with the filter at a probability of 0.1, the model's KL is worse than the baseline's, as the paper says.<!--assert others.low.xs("KL over the baseline", level=1).drop("no filter").min() > 0--> The first predicts zeros, and the second leaves a picture only its few strongest concepts. One sound way to predict is enough to answer a "cannot".

# %% [markdown]
# ## The claims
#
# The main setting's answers, for both kinds of concept together.

# %% tags=["hide-input"]
# Collect the main setting's answers.
rows = {
    "Single concepts go strongly with particular emotions": (
        moved.loc["both"],
        "Table 1",
        "points of the votes",
        "Table 1: single concepts move the votes",
    ),
    "Each emotion has leading concepts of its own": (
        repeatable.loc["both"],
        "Figs. 2 and 3",
        "concepts of ten",
        "Would other pictures give the same lists?",
    ),
    "The linear model cannot predict": (
        cannot.loc["both"],
        "Section 1",
        "% of baseline error",
        "Can the linear model predict?",
    ),
    "A kernel predicts better than the linear model": (
        behind.loc["both"],
        "Section 5.1",
        "% of baseline error",
        "Can the linear model predict?",
    ),
}
title = {"flickr_ldl": "Flickr-LDL", "emotion6": "Emotion6"}.get(data.name, data.name)
collected = {}
for claim, (answers, where, unit, section) in rows.items():
    labels = {"where": where, "data": title, "unit": unit, "section": section}
    collected[claim] = answers.to_dict() | labels
claims = pd.DataFrame.from_dict(collected, orient="index")
claims.drop(columns=["where", "data", "section"])
