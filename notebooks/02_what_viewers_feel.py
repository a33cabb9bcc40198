# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What viewers feel
#
# What exactly is there to predict, when the people who look at a picture disagree?
#
# **You will learn** the two ways in which emotion is rated, how much raters disagree, six ways to score a predicted distribution, and the two numbers between which every honest result lies: the trivial baseline and the noise ceiling.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses OASIS's ratings, which are built in, and Flickr-LDL, for which a simulated set stands in until you run `%run -m affectlib data flickr_ldl` in a cell. The prose describes the stored run, on the real sets.

# %% tags=["parameters"]
dataset = "flickr_ldl"  # a set with votes; try "emotion6" or "abstract"
ratings_dataset = "oasis"  # a set with valence, arousal and their spread

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import affectlib as al
from affectlib import chapter, metrics, plots

chapter.start()
data = chapter.load(dataset)
rated = chapter.load(ratings_dataset)

# %% [markdown]
# ## Ten viewers and one picture
#
# Ten people look at a photograph of a cliff's edge. Six choose awe, three choose fear and one chooses excitement. A classifier would be trained on the label "awe" and would never hear of the other four people. We keep everyone, as the distribution $p = (0.6, 0.3, 0.1)$.
#
# Now three models predict a distribution $q$. One is close, one shrugs, and one is certain of awe.

# %%
truth = [0.6, 0.3, 0.1]
guesses = {"close": [0.5, 0.4, 0.1], "shrug": [0.34, 0.33, 0.33], "certain": [1, 0, 0]}
marks = {name: metrics.distribution_scores(truth, q) for name, q in guesses.items()}
pd.DataFrame(marks).T

# %% [markdown]
# The first column is the Kullback-Leibler divergence and the second is the Bhattacharyya coefficient, the two measures of the concept paper ([Ali et al., 2017](../book/references.md#ali-et-al-2017), section 6):
#
# $$
# \mathrm{KL}(p, q) = \sum_k p_k \ln \frac{p_k}{q_k}, \qquad (2.1)
# $$
#
# $$
# \mathrm{BC}(p, q) = \sum_k \sqrt{p_k q_k}. \qquad (2.2)
# $$
#
# Check the close model by hand: $0.6 \ln 1.2 + 0.3 \ln 0.75 + 0.1 \ln 1 = 0.023$. KL is 0 for a perfect prediction and has no upper limit. Its unit is the *nat*. Chebyshev distance, the largest error in any one share, is also better when lower. Equation 2.2 and the others are better when higher, and reach 1: cosine compares the directions of $p$ and $q$, intersection is the share of votes that they have in common, and accuracy asks only whether the top emotion is right.
#
# Two lessons are already in this table. Accuracy gives all three models full marks, so it cannot see most of what we care about. And KL punishes the certain model savagely, because it called impossible something that four people in ten felt. In Equation 2.1 a $q_k$ of 0 gives infinity. The paper does not say how it avoids that. We raise every predicted share to a *floor* of $10^{-10}$, here and throughout the book, and [a later chapter](06_hybrid_svr.ipynb) shows how much that choice matters.
#
# ## Real votes
#
# A `Dataset` holds the pictures' paths and their ratings, in tables that share one index. In Flickr-LDL ([Yang et al., 2017](../book/references.md#yang-et-al-2017)), eleven people voted on each photograph. We have the first 1,050 of its 11,150 pictures, which show only a few topics.

# %%
votes = data.emotions
print(data)
print(f"votes: {votes.shape[0]} pictures x {votes.shape[1]} emotions")

# %%
mean = votes.mean()
plt.barh(mean.index, mean, color=[plots.COLORS[name] for name in mean.index])
plt.xlabel("Share of all votes")
plt.title(f"How often each emotion is chosen ({data.name})")
chapter.show("A bar for each emotion's share of all votes.")

# %% [markdown]
# The emotions are far from equally common: *contentment*<!--commonest--> takes 37%<!--commonest_share--> of the votes and *anger*<!--rarest--> only 2%<!--rarest_share-->. A model can look good by learning this imbalance and nothing about pictures, so we must always ask what it adds to it.
#
# How much do the viewers of one picture agree?

# %%
top_share = votes.max(axis=1)
plt.hist(top_share, bins=np.linspace(0.001, 1.001, 12), rwidth=0.9)
plt.xlabel("Share of a picture's votes that its top emotion gets")
plt.ylabel("Pictures")
plt.title(f"How far the viewers of one picture agree ({data.name})")
chapter.show("A histogram of the top emotion's share of each picture's votes.")

# %% [markdown]
# On average the top emotion gets 56%<!--top_share--> of a picture's votes. Only 1%<!--unanimous--> of the pictures are unanimous, and in 40%<!--no_majority--> no emotion has a majority at all. Disagreement is the normal case. That is why the concept paper predicts distributions, and why we do.
#
# Where two emotions tie for the top, accuracy needs a rule. We let the first column win. On Emotion6 ([Peng et al., 2015](../book/references.md#peng-et-al-2015)) this rule gives exactly the class sizes in the paper's Table 2, so it is very likely the authors' rule too.
#
# ## The floor and the ceiling
#
# The *trivial baseline* ignores the picture and always predicts the mean distribution of the training set. We score it on pictures that were not used to compute that mean, in five *folds*: each fifth of the data takes a turn as the test set.

# %%
baseline = al.fold_scores(votes, None, data.folds())
baseline.agg(["mean", "std"])

# %% [markdown]
# At the other end, even a model that knew each picture's true distribution would not score 0, because a handful of votes is only a sample from it. We can estimate that by treating the observed shares as the truth and drawing a new panel of voters.

# %%
panel = 15 if data.raters is None else int(data.raters["votes"].median())
redrawn = np.random.default_rng(0).multinomial(panel, votes) / panel
oracle = metrics.distribution_scores(redrawn, votes)
oracle.to_frame("knows the truth").T

# %% [markdown]
# So results on this set will lie between a KL of 0.76<!--baseline_kl--> and roughly 0.14<!--oracle_kl-->, and between an accuracy of 46%<!--baseline_accuracy--> and 77%<!--oracle_accuracy-->. The good end is optimistic: an emotion that happened to get no vote can never be redrawn, although real viewers might choose it. Look also at the baseline's Bhattacharyya coefficient and cosine. Both are high for a model that knows nothing, so a figure of 0.8 on either is less impressive than it sounds.
#
# ## Valence and arousal
#
# The second tradition does not name emotions. It asks for two ratings: how pleasant the picture is (*valence*) and how intense (*arousal*). In OASIS ([Kurdi et al., 2017](../book/references.md#kurdi-et-al-2017)), about a hundred people gave each rating on a scale from 1 to 7.

# %%
plots.circumplex(rated.valence_arousal, rated.scale)
plt.title(f"Each picture's mean ratings ({rated.name})")
chapter.show("Mean ratings on the valence-arousal plane, a dot per picture.")

# %% [markdown]
# The cloud has the shape of a boomerang. Pictures that are clearly pleasant or clearly unpleasant tend to arouse, and the dull ones gather at neutral valence. The two ratings are therefore strongly related although their correlation is near zero, and a straight line from one to the other would miss it.
#
# **Studies differ in this.** In some, arousal rises with unpleasantness alone, and pleasant pictures count as calm. Two columns called "arousal" need not measure the same thing, and [a model of one can do poorly on the other](../book/model_card.md#in-other-laboratories).
#
# A single rater is noisy, but a mean of $N$ raters has only $1/N$ of the noise variance. The share of the variance between pictures that is not noise is the *reliability*. Its square root is the *noise ceiling*, the correlation that a perfect model would reach.

# %%
noise = pd.DataFrame()
for name, means in rated.valence_arousal.items():
    sd = rated.raters[f"{name}_sd"]
    reliability = metrics.reliability(means, sd, rated.raters[f"{name}_n"])
    noise.loc[name, "SD between pictures"] = means.std()
    noise.loc[name, "SD between raters"] = sd.mean()
    noise.loc[name, "noise ceiling (r)"] = reliability**0.5
noise

# %% [markdown]
# For arousal, raters differ from each other more than pictures do. Yet with so many raters the ceilings are 0.996<!--valence_ceiling--> for valence and 0.980<!--arousal_ceiling--> for arousal. If a model falls short of those, the ratings are not to blame.
#
# ## Pictures are not independent
#
# The pictures of OASIS come in themes, such as "Dog 1" to "Dog 31". After a random split, nearly every test picture has relatives in the training set, and a model can succeed by remembering that dogs were liked. ArtPhoto has a cruder form of the same trouble: some photographs occur in it twice.

# %%
sizes = rated.groups.value_counts()
print(f"{len(rated)} pictures in {len(sizes)} groups, the largest of {sizes.max()}")

# %% [markdown]
# `groups` gives related pictures one number, and `folds()` and `splits()` keep each group on one side. OASIS has 233<!--groups--> groups once we merge themes that mean the same, such as "Jail" and "Prison". Both papers split at random. We report their protocol for comparison, and the grouped one as the better guide to new pictures.
#
# ## Takeaways
#
# - The target is a distribution, or a mean of many ratings. One label throws most of it away.
# - KL sees the whole distribution and is merciless toward zeros. Always state its floor.
# - A score means something only beside the baseline, the ceiling and the way the data were split.
#
# ## Exercises

# %% [markdown]
# **1.** Which pair of emotions most tends to get votes on the same picture, and which pair most excludes each other?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# pairs = votes.corr().stack()
# pairs = pairs[[first < second for first, second in pairs.index]]
# print("together:", " and ".join(pairs.idxmax()), f"{pairs.max():.2f}")
# print("apart:", " and ".join(pairs.idxmin()), f"{pairs.min():.2f}")
# ```
#
# It prints:
#
# ```text
# together: disgust and fear 0.22
# apart: contentment and fear -0.36
# ```
#
# Disgust and fear go together most (0.22), and contentment and fear exclude each other most (-0.36).
#
# </details>

# %% [markdown]
# **2.** Is the baseline's KL larger on pictures that viewers agree about, or on those that divide them? Guess first. Entropy measures how evenly the votes are spread.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# from scipy.stats import entropy
#
# errors = metrics.kl_divergence(votes, mean)
# r = np.corrcoef(entropy(votes, axis=1), errors)[0, 1]
# print(f"Correlation of entropy and KL: {r:.2f}")
# ```
#
# It prints:
#
# ```text
# Correlation of entropy and KL: -0.44
# ```
#
# It is larger where viewers agree, as the correlation of -0.44 shows, because a vague prediction suits a divided audience.
#
# </details>

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():
    chapter.record(data, commonest=mean.idxmax(), rarest=mean.idxmin())
    chapter.record(
        data,
        ".0%",
        0.005,
        commonest_share=mean.max(),
        rarest_share=mean.min(),
        top_share=top_share.mean(),
        unanimous=(top_share == 1).mean(),
        no_majority=(top_share <= 0.5).mean(),
        baseline_accuracy=baseline.accuracy.mean(),
        oracle_accuracy=oracle.accuracy,
    )
    chapter.record(
        data, ".2f", 0.005, baseline_kl=baseline.KL.mean(), oracle_kl=oracle.KL
    )
    ceilings = noise["noise ceiling (r)"].add_suffix("_ceiling")
    chapter.record(rated, ".3f", 0.001, **ceilings)
    chapter.record(rated, "d", groups=len(sizes))
    arousal = noise.loc["arousal"]
    chapter.claim(rated, raters_differ_more=arousal.iloc[1] > arousal.iloc[0])
