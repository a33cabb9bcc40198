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
# **You will learn** the two ways in which emotion is rated, how much raters disagree, how to score a predicted distribution, and the two numbers between which every honest result lies: the trivial baseline and the noise ceiling.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. Its ratings are built in, so it downloads nothing.

# %% tags=["parameters"]
dataset = "oasis_built_in"  # a set with votes
ratings_dataset = "oasis_built_in"  # a set with valence, arousal and their spread

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import affectlib as al
from affectlib import chapter, metrics, plots

chapter.start()

# %% [markdown]
# ## Ten viewers and one picture
#
# Ten people look at a photograph of a cliff's edge. Six choose awe, three choose fear and one chooses excitement. A classifier would be trained on the label "awe" and would never hear of the other four people. We keep everyone, as the distribution $p = (0.6, 0.3, 0.1)$.
#
# A model predicts another distribution, say $q = (0.5, 0.4, 0.1)$. How good is that? The concept paper ([Ali et al., 2017](../book/references.md#ali-et-al-2017), section 6) uses two measures, the Kullback-Leibler divergence and the Bhattacharyya coefficient:
#
# $$
# \mathrm{KL}(p, q) = \sum_k p_k \ln \frac{p_k}{q_k}, \qquad (2.1)
# $$
#
# $$
# \mathrm{BC}(p, q) = \sum_k \sqrt{p_k q_k}. \qquad (2.2)
# $$
#
# By hand, Equation 2.1 gives $0.6 \ln 1.2 + 0.3 \ln 0.75 + 0.1 \ln 1 = 0.023$. KL is an error: 0 for a perfect prediction, and without an upper limit. Its unit is the *nat*. Equation 2.2 is an overlap: 1 for a perfect prediction, and 0 if the two share nothing.

# %%
p = np.array([0.6, 0.3, 0.1])
q = np.array([0.5, 0.4, 0.1])
kl = np.sum(p * np.log(p / q))
bc = np.sum(np.sqrt(p * q))
np.testing.assert_allclose(kl, metrics.kl_divergence(p, q))
np.testing.assert_allclose(bc, metrics.bhattacharyya(p, q))
print(f"KL {kl:.3f}, BC {bc:.3f}. The library agrees.")

# %% [markdown]
# Now let two more models compete with this close one. One shrugs, and one is certain of awe.

# %%
guesses = {"close": q, "shrug": [0.34, 0.33, 0.33], "certain": [1, 0, 0]}
marks = {name: metrics.distribution_scores(p, guesses[name]) for name in guesses}
pd.DataFrame(marks).T

# %% [markdown]
# Other papers report the other four columns. Chebyshev distance is the largest error in any one share. The last three are better when higher, and reach 1: cosine compares the directions of $p$ and $q$, intersection is the share of votes that they have in common, and accuracy asks only whether the top emotion is right.
#
# Two lessons are already in this table. Accuracy gives all three models full marks, so it cannot see most of what we care about. And KL punishes the certain model savagely, because it called impossible something that four people in ten felt. In Equation 2.1 a $q_k$ of 0 gives infinity. The paper does not say how it avoids that. We raise every predicted share to a *floor* of $10^{-10}$, here and throughout the book, and [a later chapter](06_hybrid_svr.ipynb) shows how much that choice matters.
#
# ## Real votes
#
# This book learns from OASIS ([Kurdi et al., 2017](../book/references.md#kurdi-et-al-2017)): 900 photographs of people, animals, objects and scenes. About a hundred people rated how pleasant each one is, from 1 to 7. The library holds their ratings, and features that we computed from the photographs, but not the photographs themselves.
#
# A `Dataset` keeps the pictures' names and their ratings in tables that share one index.

# %%
data = al.load_dataset(dataset)
chapter.require(data, "votes")
votes = data.votes
print(f"votes: {votes.shape[0]} pictures x {votes.shape[1]} answers")
votes.head(3)

# %% [markdown]
# Each row is a distribution like $p$. Where the paper's viewers chose among emotions, ours chose among five steps of pleasantness: a rating of 1 or 2 is a vote for *very unpleasant*, and 6 or 7 for *very pleasant*. Every method works alike on both kinds, and [a research notebook](research/associations.ipynb) has votes for eight emotions.
#
# How much do the viewers of one picture agree? We sort the pictures by the share that their top answer gets, and look at the two ends and the middle.

# %%
top_share = votes.max(axis=1).sort_values(kind="stable")
examples = top_share.index[[0, len(votes) // 2, -1]]

# %% tags=["hide-input"]
# Draw the three pictures' votes.
plots.distributions(votes.loc[examples].rename(index=lambda path: Path(path).stem))
plt.title("The most divided picture, a usual one, and the least divided")
chapter.show("Three bars, each split into the shares of one picture's votes.")

# %% [markdown]
# The middle bar is the usual case. On average the top answer gets 52%<!--{top_share.mean():.0%}--> of a picture's votes, and in 54%<!--{(top_share <= 0.5).mean():.0%}--> of the pictures no answer has a majority at all. Not one picture is unanimous.<!--assert top_share.max() < 1--> That is why the concept paper predicts distributions, and why we do.
#
# ## The baseline and the ceiling
#
# The *trivial baseline* ignores the picture and always predicts the mean distribution of the training set. We score it on pictures that were not used to compute that mean, in five *folds*: each fifth of the data takes a turn as the test set. That is called *cross-validation*. (The [glossary](../book/glossary.md) has the book's terms.)

# %%
baseline = al.fold_scores(votes, None, data.folds())
baseline.agg(["mean", "std"])

# %% [markdown]
# A model that knows nothing has a KL of 0.45<!--{baseline.KL.mean():.2f}-->, so that is the number to beat. Its Bhattacharyya coefficient is already 0.86<!--{baseline.Bhattacharyya.mean():.2f}-->, which would sound impressive in a paper that left out the baseline. (Where two answers tie for the top, accuracy lets the first column win.)
#
# At the other end, even a model that knew each picture's true distribution would not score 0, because a panel's votes are only a sample from it. We can see how much that costs. Treat the observed shares as the truth, draw a new panel of voters, and score the truth against their votes.

# %%
rng = np.random.default_rng(0)
ceiling = {}
for panel in (10, 100):
    redrawn = rng.multinomial(panel, votes) / panel
    ceiling[f"{panel} voters"] = metrics.distribution_scores(redrawn, votes)
ceiling = pd.DataFrame(ceiling).T
ceiling

# %% [markdown]
# With OASIS's hundred voters, results will lie between the baseline's KL of 0.45<!--{baseline.KL.mean():.2f}--> and about 0.02<!--{ceiling.KL["100 voters"]:.2f}-->. With ten voters, as in many sets, a perfect model would still score 0.18<!--{ceiling.KL["10 voters"]:.2f}-->. So a KL from one set says nothing about a KL from another.
#
# ## Valence and arousal
#
# The second tradition does not keep the votes. It asks how pleasant a picture is (*valence*) and how intense (*arousal*), and takes each picture's two means. They are the picture's *norms*. In OASIS, a second hundred people rated arousal.

# %%
rated = al.load_dataset(ratings_dataset)
chapter.require(rated, "valence and arousal", "numbers of raters")
plots.circumplex(rated.valence_arousal, rated.scale)
plt.title("Each picture's mean ratings")
chapter.show("Mean ratings on the valence-arousal plane, a dot per picture.")

# %% [markdown]
# The cloud has the shape of a boomerang. Pictures that are clearly pleasant or clearly unpleasant tend to arouse, and the dull ones gather at neutral valence. The two ratings are therefore strongly related although their correlation is near zero,<!--assert abs(rated.ratings.corr().iloc[0, 1]) < 0.1--> and a straight line from one to the other would miss it.
#
# **Studies differ in this.** In some, arousal rises with unpleasantness alone, and pleasant pictures count as calm. Two columns called "arousal" need not measure the same thing, and [a model of one can do poorly on the other](../book/model_card.md#in-other-laboratories).
#
# A single rater is noisy, but a mean of $N$ raters has only $1/N$ of the noise variance. The share of the variance between pictures that is not noise is the *reliability*. Its square root is the *noise ceiling*, the correlation that a perfect model would reach.

# %%
noise = pd.DataFrame()
for name, means in rated.valence_arousal.items():
    sd = rated.raters[f"{name}_sd"]
    count = rated.raters[f"{name}_n"]
    reliability = 1 - np.mean(sd**2 / count) / means.var()
    np.testing.assert_allclose(reliability, metrics.reliability(means, sd, count))
    noise.loc[name, "SD between pictures"] = means.std()
    noise.loc[name, "SD between raters"] = sd.mean()
    noise.loc[name, "noise ceiling (r)"] = reliability**0.5
noise

# %% [markdown]
# For arousal, raters differ from each other more than pictures do.<!--assert noise.loc["arousal"].iloc[1] > noise.loc["arousal"].iloc[0]--> Yet with so many raters the ceilings are 0.996<!--{noise["noise ceiling (r)"].valence:.3f}--> for valence and 0.980<!--{noise["noise ceiling (r)"].arousal:.3f}--> for arousal. If a model falls short of those, the ratings are not to blame.
#
# ## Pictures are not independent
#
# The pictures of OASIS come in themes, such as "Dog 1" to "Dog 31". After a random split, nearly every test picture has relatives in the training set, and a model can succeed by remembering that dogs were liked.

# %%
sizes = rated.groups.value_counts()
print(f"{len(rated)} pictures in {len(sizes)} groups, the largest of {sizes.max()}")

# %% [markdown]
# `groups` gives related pictures one number, and `folds()` and `splits()` keep each group on one side. OASIS has 233<!--{len(sizes)} ±0--> groups once we merge themes that mean the same, such as "Jail" and "Prison". The chapters split by theme, which is the better guide to new pictures. Both papers split at random, and so do [our retests](../book/results.md) of them.
#
# ## Takeaways
#
# - The target is a distribution, or a mean of many ratings. One label throws most of it away.
# - KL sees the whole distribution and is merciless toward zeros. Always state its floor.
# - A score means something only beside the baseline, the ceiling and the way the data were split.
#
# ## Exercises

# %% [markdown]
# **1.** What does a mean hide? Among the pictures whose mean valence is within 0.1 of the scale's middle, find the one with the most neutral votes and the one with the fewest.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# is_middling = rated.ratings["valence"].between(3.9, 4.1)
# neutral = rated.votes.loc[is_middling, "neutral"]
# print(f"{neutral.idxmax()}: {neutral.max():.0%} neutral")
# print(f"{neutral.idxmin()}: {neutral.min():.0%} neutral")
# ```
#
# It prints:
#
# ```text
# Paperclips 3.jpg: 91% neutral
# Thunderstorm 11.jpg: 19% neutral
# ```
#
# They have the same mean, but the first leaves 91% of its viewers cold, and the thunderstorm only 19%: it pleases some and troubles others.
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
# errors = metrics.kl_divergence(votes, votes.mean())
# r = np.corrcoef(entropy(votes, axis=1), errors)[0, 1]
# print(f"Correlation of entropy and KL: {r:.2f}")
# ```
#
# It prints:
#
# ```text
# Correlation of entropy and KL: -0.83
# ```
#
# It is larger where viewers agree, as the negative correlation shows, because a vague prediction suits a divided audience.
#
# </details>
