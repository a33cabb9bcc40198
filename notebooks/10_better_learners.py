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
# Which takes us further past the papers: a better learner, or better features?
#
# The concept paper ([Ali et al., 2017](../book/references.md#ali-et-al-2017)) was held back by two things. Its vocabularies were written for recognizing objects and places, not feelings. And its learner fitted each emotion apart and clipped the result. We replace both, and then take the gain apart on OASIS. [The benchmarks](research/benchmarks.ipynb) do the same with named emotions, beside published figures.
#
# **You will learn** how any phrase becomes a feature, how words predict ratings with no training, how to fit a whole distribution at once, and how many human raters the result is worth.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. OASIS's ratings and features are built in, so it downloads nothing until you type a phrase of your own.

# %% tags=["parameters"]
dataset = "oasis_built_in"  # a set with votes; try "flickr_ldl" once you have it
ratings_dataset = "oasis_built_in"  # a set with valence, arousal and their spread

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.metrics import euclidean_distances

import affectlib as al
from affectlib import chapter, metrics, plots

chapter.start()
data = al.load_dataset(dataset)
chapter.require(data, "votes")

# %% [markdown]
# ## Any phrase is a concept
#
# [Chapter 4](04_high_level_concepts.ipynb) showed how the network SigLIP 2 turns a picture into a vector $v$, its *embedding*, and a phrase into a vector $t_j$. Their product $s_j = v \cdot t_j$ says how well they fit. So we are not bound to objects and places. The library's `affect` vocabulary has about 300 phrases for actions, facial expressions, atmosphere, threats, pleasures and everyday subjects.
#
# A raw fit is a small number, even for a phrase that has nothing to do with the picture. A phrase's *presence* counts only what exceeds $\theta$, the fit that 85% of the vocabulary stays under for this picture:
#
# $$
# a_j = \frac{\max(s_j - \theta, 0)^{1.5}}{\sqrt{\sum_{l \in \text{affect}} \max(s_l - \theta, 0)^3}}. \qquad (10.1)
# $$
#
# A phrase that fits no better than $\theta$ is absent, at exactly 0. The power favors the best fits, and the divisor puts all pictures on one scale, on which a main subject gets about 0.5. Here is Equation 10.1, with the phrases that are most present in three pictures.

# %%
X = al.extract(data, ["objects", "places", "embedding", "affect", "prior"])
embedding = al.select(X, "embedding")
phrases = al.vocabulary("affect")
fits = embedding.to_numpy(float) @ al.embed_phrases(phrases).T  # pictures x phrases

theta = np.quantile(fits, 0.85, axis=1, keepdims=True)
excess = (fits - theta).clip(0) ** 1.5
presence = excess / np.linalg.norm(excess, axis=1, keepdims=True)
np.testing.assert_allclose(presence, al.select(X, "affect"), atol=1e-4)
print("The library agrees.")

# %%
examples = pd.DataFrame(presence, X.index, phrases).sample(3, random_state=0)
for path, row in examples.iterrows():
    leaders = [f"{phrase} ({value:.2f})" for phrase, value in row.nlargest(3).items()]
    print(f"{Path(path).stem}: {', '.join(leaders)}")

# %% [markdown]
# The network was not told the names on the left. Phrases of your own work the same way, as exercise 1 shows. They do not enter the divisor, and so do not compete with each other. The concept paper's section 7 proposes two more uses of words, and the library has both: `al.find_feeling` searches a folder for a phrase, and `al.from_captions` makes features from captions.
#
# ## Words as a prior
#
# A language model wrote the vocabulary. It also wrote down a guess $n_j$ at each phrase's valence, arousal and emotions. These are not human ratings, but they allow a prediction with no training at all. If a picture is three parts "a puppy" (valence 6.4) and one part "office supplies" (4.1), guess 0.75 × 6.4 + 0.25 × 4.1 = 5.8. The parts come from a softmax of the fits, which makes them positive and sum to 1:
#
# $$
# \text{prior} = \sum_j \operatorname{softmax}_j(70 \, s_j) \; n_j. \qquad (10.2)
# $$

# %%
parts = softmax(70 * fits, axis=1)
prior = parts @ al.norms().loc[phrases, "valence"]
np.testing.assert_allclose(prior, X["prior__valence"], atol=1e-3)
print("The library agrees.")

# %% [markdown]
# The `prior` block holds Equation 10.2 for valence, arousal and eight emotions, and how well each emotion's name fits. A learner that starts from it already knows roughly what to think of a subject that its training set lacks.
#
# ## A learner that never says zero
#
# The paper's SVR could predict negative shares, and [clipping them was costly](06_hybrid_svr.ipynb#the-price-of-a-zero). Keep its way of predicting: the outputs $f$ start from base values $b$, and each training picture pushes them by its weights $\beta$ times its resemblance $K$ to the new picture. But pass the outputs through a softmax. For (−0.1, 0.2, 0.6), raise $e$ to each, which gives (0.90, 1.22, 1.82), and divide by the sum: (0.23, 0.31, 0.46). No share can be zero.
#
# We can then fit all the shares together, and minimize the very error by which they are judged. With the rated votes $p_i$, `KernelSoftmax` minimizes
#
# $$
# \begin{aligned} & \sum_i \mathrm{KL}\bigl(p_i, \operatorname{softmax} f(x_i)\bigr) \\ & + \tfrac{\lambda}{2} \sum_k \beta_k^\top K \beta_k, \end{aligned} \qquad (10.3)
# $$
#
# where $k$ runs over the steps of the votes, and the penalty $\lambda$ keeps $f$ smooth. The library chooses $\lambda$ by cross-validation. It also gives each block a kernel with a weight and a rate $\gamma$ of its own, and adds those kernels up. That is a softer form of the hybrid's idea, which could only take or leave a block.
#
# We let it tune these on one block and 500 training pictures, and then repeat the fit by hand. First comes the kernel.

# %%
votes = data.votes
folds = data.folds()
training, new = folds[0]
known = training[:500]
learner = al.KernelSoftmax()
learner.fit(embedding.iloc[known], votes.iloc[known], data.groups.iloc[known])


def resemblance(table, rows, tuned):
    """The kernel between every picture of `table` and those in `rows`."""
    squared = euclidean_distances(table, table.iloc[rows], squared=True).astype(float)
    distances = squared / squared[rows].mean()
    return tuned.weights_[0] * np.exp(-tuned.gammas_[0] * distances)


K = resemblance(embedding, known, learner.kernel_)

# %% [markdown]
# The way down Equation 10.3 is simple. Predict the training pictures, and see which votes were missed. Where a picture got more votes for a step than predicted, raise its weight for that step, while the penalty pulls all weights toward zero. What is missed on average goes into the base value $b$. Each move keeps most of the last one, which only saves time.

# %%
p = votes.iloc[known].to_numpy()
among_known = K[known]
b = np.zeros(p.shape[1])
beta = np.zeros(p.shape)  # training pictures x steps
move = np.zeros(p.shape)
for _ in range(1000):
    missed = p - softmax(b + among_known @ beta, axis=1)
    b += missed.mean(axis=0)
    downhill = missed - missed.mean(axis=0) - learner.penalty_ * beta
    move = 0.9 * move + 0.1 * downhill
    beta += move

by_hand = softmax(b + K[new] @ beta, axis=1)
np.testing.assert_allclose(by_hand, learner.predict(embedding.iloc[new]), atol=0.005)
print("The library agrees.")

# %% [markdown]
# ## What helps, and by how much
#
# We cross the old and the new features with the old and the new learner, on the five folds of [chapter 6](06_hybrid_svr.ipynb), which keep each theme on one side. `al.held_out` predicts each picture with a model that was trained and tuned on the other folds.

# %%
FEATURES = [["objects", "places"], ["embedding", "prior"]]
kl = pd.DataFrame()
for blocks in FEATURES:
    table = al.select(X, *blocks)
    learners = {"SVR": al.HybridSVR(subsets=[blocks]), "softmax": al.KernelSoftmax()}
    for name, model in learners.items():
        predicted = al.held_out(model, table, votes, folds, data.groups)
        kl[f"{' + '.join(blocks)}, {name}"] = al.fold_scores(votes, predicted, folds).KL
kl["baseline"] = al.fold_scores(votes, None, folds).KL

# %% tags=["hide-input"]
# Draw every fold's KL.
plots.compare(kl, "KL (nats; lower is better)", "baseline", dot="one fold")
plt.xlim(left=0)
plt.title(f"Features and learners, on held-out groups ({data.name})")
chapter.show(
    "KL in five folds for two sets of features under two learners, and the baseline."
)

# %% [markdown]
# The top row is the paper's kind of features and learner, with a KL of 0.26<!--{kl["objects + places, SVR"].mean():.2f}--> where the baseline has 0.45<!--{kl.baseline.mean():.2f}-->. Changing only the learner gives 0.24<!--{kl["objects + places, softmax"].mean():.2f}-->. Changing only the features gives 0.14<!--{kl["embedding + prior, SVR"].mean():.2f}-->. Both changes together give 0.12<!--{kl["embedding + prior, softmax"].mean():.2f}-->.
#
# Are both gains real? We take each change away from the best model in turn, and [the corrected t-test](07_valence_and_arousal.ipynb#is-the-gain-real) gives a 95% interval for the loss. A fold tests a fifth of the pictures.

# %%
best = kl["embedding + prior, softmax"]
rivals = {
    "the new features": kl["objects + places, softmax"],
    "the new learner": kl["embedding + prior, SVR"],
}
gains = pd.DataFrame(rivals).apply(metrics.paired_test, b=best, test_size=0.2).T
gains[["mean", "low", "high"]].rename_axis(columns="KL rises without")

# %% [markdown]
# Both intervals lie above zero,<!--assert gains.low.min() > 0--> but the features are worth about 6<!--{gains["mean"].iloc[0] / gains["mean"].iloc[1]:.0f}--> times as much as the learner. Our places come from the very same embedding. Squeezing it into 205 names of places throws away much that matters for feeling, and a better learner cannot get that back.
#
# ## Valence and arousal
#
# Mean ratings need no softmax. With squared error in place of KL, the best weights solve a system of linear equations, and the method is called *kernel ridge regression*:
#
# $$
# (K + \lambda I) \, \beta = y - b. \qquad (10.4)
# $$
#
# Take a single training picture that resembles itself by 1, rated 6 where $b = 4$, and let $\lambda = 1$. Equation 10.4 gives $\beta = 2/2 = 1$, so the model predicts 5 for that picture: it puts half of the surprise down to noise. `KernelRegressor` takes the $\lambda$, weights and rates under which the training ratings are most likely, which makes it a *Gaussian process*. It sets $b$ so that the $\beta$ sum to zero.

# %%
rated = al.load_dataset(ratings_dataset)
chapter.require(rated, "valence and arousal", "numbers of raters")
F = al.extract(rated, ["embedding", "prior"])
Y = rated.valence_arousal
rated_folds = rated.folds()

# %%
seen = rated_folds[0][0][:500]
vectors = al.select(F, "embedding")
y = Y.valence.iloc[seen]
regressor = al.KernelRegressor().fit(vectors.iloc[seen], y)
[tuned] = regressor.kernels_
R = resemblance(vectors, seen, tuned)

inverse = np.linalg.inv(R[seen] + tuned.noise_ * np.eye(len(seen)))  # noise_ is lambda
base = (inverse @ y).sum() / inverse.sum()
weights = inverse @ (y - base)
np.testing.assert_allclose(base + R @ weights, regressor.predict(vectors), atol=1e-3)
print("The library agrees.")

# %% [markdown]
# Now the real test, on held-out themes, beside the prior that was never trained.

# %%
learned = al.held_out(al.KernelRegressor(), F, Y, rated_folds, rated.groups)
untrained = F[["prior__valence", "prior__arousal"]].set_axis(Y.columns, axis=1)
guesses = {"prior alone": untrained, "embedding + prior": learned, "baseline": None}
by_fold = {name: al.fold_scores(Y, q, rated_folds) for name, q in guesses.items()}
scores = pd.concat(by_fold, axis=1).swaplevel(axis=1)

# %% tags=["hide-input"]
# Draw every fold's correlations.
figure, axes = plt.subplots(1, 2, figsize=(7.4, 2.5), sharex=True, sharey=True)
for ax, scale in zip(axes, Y.columns, strict=True):
    label = f"Correlation with rated {scale}"
    plots.compare(scores[f"{scale} r"], label, "baseline", ax, dot="one fold")
figure.suptitle(f"With and without training, on held-out groups ({rated.name})")
chapter.show(
    "Correlations in five folds for the untrained prior, the kernel regressor and the baseline."
)

# %% [markdown]
# With no training at all, the words reach 0.89<!--{scores["valence r"]["prior alone"].mean():.2f}--> for valence and 0.79<!--{scores["arousal r"]["prior alone"].mean():.2f}--> for arousal, well above the hybrid of [chapter 7](07_valence_and_arousal.ipynb). Training brings that to 0.91<!--{scores["valence r"]["embedding + prior"].mean():.2f}--> and 0.86<!--{scores["arousal r"]["embedding + prior"].mean():.2f}-->.
#
# Is that good? One person's rating is the picture's true mean plus noise, and OASIS reports the size of that noise. So we can work out how many new raters we would have to average to match the model's correlation.

# %%
worth = {}
for scale, means in Y.items():
    reached = scores[f"{scale} r"]["embedding + prior"].mean()
    sd = rated.raters[f"{scale}_sd"]
    worth[scale] = metrics.raters_worth(reached, means, sd, rated.raters[f"{scale}_n"])
    print(f"{scale}: as good as {worth[scale]:.0f} raters")

# %% [markdown]
# The model is worth about 4<!--{worth["valence"]:.0f}--> raters for valence and 14<!--{worth["arousal"]:.0f}--> for arousal, on which people disagree more. The second count flatters it, since some of that disagreement is only that some raters use higher numbers throughout. It is enough to shortlist pictures, and well short of a study with a hundred raters.
#
# ## Where we depart from the paper
#
# The embedding, the prior and both learners are our additions, and they have a price: an embedding's numbers have no names, so the model cannot say *why*. [The next chapter](11_explanations.ipynb) wins that back with the presences.
#
# Our figures are also a little optimistic. The vocabulary's writer had seen the names of OASIS's themes, though not their ratings, and we settled the constant 70 and the blocks while looking at results on OASIS and Flickr-LDL. [The benchmarks](research/benchmarks.ipynb) test on other sets, with `al.BEST_BLOCKS`, which adds the presences and two layers from inside the network. [Other laboratories' ratings](../book/model_card.md#in-other-laboratories) are predicted less well.
#
# ## Takeaways
#
# - Better features gain far more than a better learner.
# - Phrases with guessed ratings predict well with no training, and carry knowledge to subjects that the training set lacks.
# - A softmax over a kernel fits all shares at once and never predicts zero.
# - The result is worth a few raters, not a hundred.
#
# ## Exercises

# %% [markdown]
# **1.** How far do six phrases get? Pass `{"six": [...]}` to `al.extract`, and predict valence and arousal from their presences. The solution uses built-in phrases. Any others work too, and the first new one downloads SigLIP 2.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# six = ["a cute animal", "a peaceful scene", "friends having fun"]
# six += ["violence", "a dirty place", "a drab everyday object"]
# few = al.extract(rated, {"six": six})
# tried = al.held_out(al.HybridSVR(), few, Y, rated_folds, rated.groups)
# for rating, r in tried.corrwith(Y).items():
#     print(f"{rating}: r = {r:.2f}")
# ```
#
# It prints:
#
# ```text
# valence: r = 0.69
# arousal: r = 0.52
# ```
#
# These six do about as well for valence as chapter 7's hybrid with all its features, and less well for arousal.
#
# </details>

# %% [markdown]
# **2.** Kernel ridge regression has a shortcut. Holding $b$ fixed, the error that it would make on training picture $i$, had that picture been left out, is $\beta_i$ divided by the $i$-th diagonal entry of `inverse`. Check that on one picture. Is this *leave-one-out* error a fair guide to new themes?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# left_out = weights / np.diag(inverse)
# others = R[seen[1:], 1:] + tuned.noise_ * np.eye(len(seen) - 1)
# refitted = base + R[seen[0], 1:] @ np.linalg.solve(others, y.iloc[1:] - base)
# np.testing.assert_allclose(left_out[0], y.iloc[0] - refitted)
# on_new_themes = (Y.valence - base - R @ weights).iloc[rated_folds[0][1]]
# print(f"AAD, leaving out one picture: {np.abs(left_out).mean():.2f}")
# print(f"AAD on new themes: {on_new_themes.abs().mean():.2f}")
# ```
#
# It prints:
#
# ```text
# AAD, leaving out one picture: 0.37
# AAD on new themes: 0.48
# ```
#
# The shortcut is exact, but the error is too small, because the other pictures of the same theme stay in the training set.
#
# </details>

# %% [markdown]
# **3.** The new features are two blocks. How much of their gain is the embedding's, and how much the prior's? Use the SVR, which is quicker.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# alone = al.held_out(al.HybridSVR(), embedding, votes, folds, data.groups)
# print(f"objects + places: KL {kl['objects + places, SVR'].mean():.2f}")
# print(f"embedding: KL {al.fold_scores(votes, alone, folds).KL.mean():.2f}")
# print(f"embedding + prior: KL {kl['embedding + prior, SVR'].mean():.2f}")
# ```
#
# It prints:
#
# ```text
# objects + places: KL 0.26
# embedding: KL 0.18
# embedding + prior: KL 0.14
# ```
#
# The embedding alone makes nearly two thirds of the gain, and the words the rest.
#
# </details>
