# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Admixture and heat maps
#
# Which places go with which feelings?
#
# We have two descriptions of every picture: the concepts that a network sees in it, and what its viewers felt. The concept paper ([Ali et al., 2017](../book/references.md#ali-et-al-2017), section 5) links them with a model borrowed from text analysis, where a document's words are explained as a mixture of topics. Here the concepts are the words and the feelings are the topics.
#
# **You will learn** how to fit this *admixture* model by least squares, how to read its heat map and how far to trust it, and how Bayes' rule makes the model predict.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses the built-in ratings of OASIS, and downloads nothing. Those run from unpleasant to pleasant. For awe, fear and six others, see the [heat maps of eight emotions](research/associations.ipynb#heat-maps-of-eight-emotions).

# %% tags=["parameters"]
dataset = "oasis_built_in"  # a set with votes; the prose describes this one

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import affectlib as al
from affectlib import chapter, plots

chapter.start()
data = al.load_dataset(dataset)
chapter.require(data, "votes")

# %% [markdown]
# ## Two feelings, two places
#
# Suppose that each feeling has a *profile*: a distribution over places that says what a picture evoking only that feeling would show. Let joy's profile be 80% garden and 20% alley, and let fear's be 20% garden and 80% alley. A picture that makes half its viewers joyful and half afraid should then show the average of the two, 50% of each place.
#
# We never observe profiles, but we can work backward from two pictures:
#
# | | Viewers felt | The network sees |
# |---|---|---|
# | first picture | all joy | 0.8 garden, 0.2 alley |
# | second picture | half joy, half fear | 0.5 garden, 0.5 alley |
#
# The first picture fixes joy's profile at (0.8, 0.2). The second is the average of that and fear's, so fear's must be (0.2, 0.8).
#
# With many pictures, no profiles fit them all, and we look for the best. Stack the pictures' places as the rows of $H$, their votes as the rows of $E$, and the profiles as the rows of $P$. Each row of the product $EP$ is then one picture's mixture of profiles. We choose $P$ to make the sum of all squared errors least (the paper's Equation 1):
#
# $$
# \begin{aligned} &\min_P \; \lVert H - EP \rVert^2 \\ &\text{with } P \ge 0, \; \textstyle\sum_c P_{kc} = 1. \end{aligned} \qquad (5.1)
# $$
#
# This is a linear regression of places on votes, with one addition: each feeling $k$ must get a distribution over the places $c$. A squared error with such constraints is a *quadratic program*. We state it in cvxpy, which does the solving.


# %%
def best_profiles(H, E):
    P = cp.Variable((E.shape[1], H.shape[1]), nonneg=True)
    error = cp.sum_squares(H - E @ P)
    problem = cp.Problem(cp.Minimize(error), [cp.sum(P, axis=1) == 1])
    problem.solve(cp.CLARABEL)
    return P.value


seen = np.array([[0.8, 0.2], [0.5, 0.5]])
felt = np.array([[1, 0], [0.5, 0.5]])
pd.DataFrame(best_profiles(seen, felt), ["joy", "fear"], ["garden", "alley"])

# %% [markdown]
# The solver finds what we found by hand.
#
# ## Real pictures
#
# About a hundred people rated each picture of OASIS for how pleasant it is, from 1 to 7. `data.votes` counts their answers in five steps: 1 or 2 is *very unpleasant*, 4 is *neutral*, and 6 or 7 is *very pleasant*. These steps are our feelings. The places are those of [the last chapter](04_high_level_concepts.ipynb).

# %%
E = data.votes
H = al.extract(data, "places")
print(f"H: {H.shape[0]} pictures x {H.shape[1]} places")
E.sample(3, random_state=0).T

# %% [markdown]
# Each row of $E$ sums to 1, and so does each row of $H$. The function that solved two pictures solves these too, and `al.Admixture` gives the same answer.

# %%
by_hand = best_profiles(H.to_numpy(float), E.to_numpy())
model = al.Admixture().fit(H, E)
profiles = model.profiles_  # (feelings, places)
np.testing.assert_allclose(by_hand, profiles, atol=1e-3)
print("The library agrees.")

# %% [markdown]
# Our function, like the paper, hands the solver one error for every picture and place. The library is [far faster](../book/speed.md). When the square in Equation 5.1 is multiplied out, the pictures enter only through two small tables of sums, $E^\top E$ and $E^\top H$. So its program is no larger for a million pictures than for ten.
#
# ## The heat map
#
# The profiles hold a thousand numbers, most of them near 0. As in the paper's Figure 2, we take the most probable places of each feeling, and draw all that are on some list.

# %% tags=["hide-input"]
# Draw the profiles.
_, ax = plt.subplots(figsize=(5, 6.6))
plots.heat_map(profiles, top=6, ax=ax)
plt.suptitle(f"Each feeling's six most probable places ({data.name})")
chapter.show("A heat map of places against feelings. Darker cells are more probable.")

# %% [markdown]
# A column is a profile. The rows are sorted by the feeling that they belong to most, so the dark cells form a staircase. It runs from the garbage dump and the cemetery, through the yard and the office, to the nursery, the coast and the mountain. Nobody told the model which places are pleasant. It put 13%<!--{profiles.loc["very unpleasant", "places__garbage dump"]:.0%}--> of the *very unpleasant* profile on the garbage dump, where an even spread would give each place half of one percent.
#
# Some rows are puzzling. What is so unpleasant about a medina, the old quarter of a North African town? OASIS names its pictures after their subjects, so we can ask which ones the network calls a medina.

# %%
H.nlargest(5, "places__medina")[["places__medina"]]

# %% [markdown]
# They are two dogs, two unhappy faces and a gun. A close-up has no place, but the network has to name one, and falls back on a few such as "medina" and "bar". The feelings that close-ups evoke inherit those names. A concept in this map is *whatever makes the network say that word*, so look at the pictures before you tell a story about a row.
#
# ## Would other pictures give the same map?
#
# A heat map looks equally confident whether a cell rests on a hundred pictures or on two. The *bootstrap* tells them apart: draw as many pictures as we have, with replacement, fit again, and see how much each cell moves.

# %%
samples = model.bootstrap(H, E, repeats=100)  # (repeats, feelings, places)
low, high = np.quantile(samples, [0.05, 0.95], axis=0)

# %% tags=["hide-input"]
# Draw each feeling's leading places, with their ranges.
labels = []
plt.figure(figsize=(7, 1.3 + 0.65 * len(profiles)))
for k, (feeling, profile) in enumerate(profiles.iterrows()):
    color = plots.COLORS.get(feeling, plots.ACCENT)
    for c in np.argsort(-profile.to_numpy())[:3]:
        plt.hlines(len(labels), low[k, c], high[k, c], color=color, linewidth=5)
        plt.plot(profile.iloc[c], len(labels), "o", color="black", markersize=4)
        labels.append(f"{feeling}: {H.columns[c].removeprefix('places__')}")
plt.yticks(range(len(labels)), labels)
plt.gca().invert_yaxis()
plt.xlim(left=0)
plt.xlabel("Probability in the profile. Dot: our fit. Bar: 90% of the refits.")
plt.title(f"Each feeling's three leading places ({data.name})")
chapter.show(
    "For each feeling's three leading places, the fitted probability and its range over bootstrap samples."
)

# %% [markdown]
# The leading places are no accident: the garbage dump, the cemetery and the nursery stay far above an even spread in refit after refit. Their sizes and their order are another matter. The bars of the cemetery and the hospital lie almost on top of each other, and the sky could vanish from the *pleasant* profile altogether.<!--assert low[3, H.columns.get_loc("places__sky")] < 0.005--> Read a heat map for its darkest cells, and not for its shades.
#
# These ranges are, if anything, too narrow. OASIS's pictures come in themes, such as a series of garbage dumps, and a set with other themes would differ more than a new draw from these. The second exercise measures that.
#
# ## Turning the question around
#
# A profile answers "given the feeling, which place?". To predict, we need "given the place, which feeling?", and *Bayes' rule* turns one into the other. Go back to the two profiles, and let joy and fear be equally common. A garden comes from joy with 0.8 and from fear with 0.2, so it means joy with 0.8 / (0.8 + 0.2). If fear were four times as common as joy, the garden would mean joy with only 0.8 / (0.8 + 4 × 0.2) = 0.5.
#
# With $\pi_k$ for the mean share of feeling $k$, and averaged over a picture's places $h_c$, the predicted share of that feeling is
#
# $$
# e_k = \sum_c h_c \, \frac{\pi_k P_{kc}}{\sum_l \pi_l P_{lc}}. \qquad (5.2)
# $$
#
# One precaution: a 0 in a profile would rule that feeling out altogether, perhaps on the word of two pictures. So we add one picture's worth of probability to every cell.

# %%
smoothed = profiles + 1 / len(H)
joint = smoothed.mul(E.mean(), axis=0)
given_place = (joint / joint.sum()).T  # (places, feelings)
predicted = H @ given_place
np.testing.assert_allclose(predicted, model.predict(H), atol=1e-3)
print("The library agrees.")

# %% tags=["hide-input"]
# Draw the predicted and the real votes at each feeling's leading place.
leaders = profiles.idxmax(axis=1).unique()
clearest = {c.removeprefix("places__"): H[c].nlargest(10).index for c in leaders}
figure, axes = plt.subplots(1, 2, figsize=(7.4, 2.8), sharey=True)
for ax, votes, name in zip(axes, [predicted, E], ["Predicted", "Real"], strict=True):
    means = {place: votes.loc[rows].mean() for place, rows in clearest.items()}
    plots.distributions(pd.DataFrame(means).T, f"{name} share of votes", ax)
axes[0].get_legend().remove()
axes[0].set_ylim(len(leaders) - 0.5, -0.5)
figure.suptitle(f"The ten clearest pictures of each leading place ({data.name})")
chapter.show(
    "Stacked bars of the predicted and the real votes for ten pictures of each feeling's leading place."
)

# %% [markdown]
# The predictions lean the right way, and they exaggerate. The model takes a cemetery to be *unpleasant* for nearly everyone, while real viewers spread over the neighboring steps. It treats the five steps as five unrelated feelings, and least squares is free to give a place almost wholly to one of them.
#
# The fair test is on pictures that the model has not seen. We hold out a fifth of the themes at a time, and measure the error by the [KL divergence](02_what_viewers_feel.ipynb). The baseline ignores the picture and always answers the mean votes.

# %%
folds = data.folds()
held_out = al.held_out(al.Admixture(), H, E, folds)
kl = pd.DataFrame()
kl["admixture"] = al.fold_scores(E, held_out, folds).KL
kl["baseline"] = al.fold_scores(E, None, folds).KL
kl.assign(gain=kl.baseline - kl.admixture).T.rename_axis(columns="fold")

# %% tags=["hide-input"]
# Draw the error in every fold.
plots.compare(kl, "KL divergence (nats; lower is better)", "baseline", dot="one fold")
plt.title(f"Error on held-out pictures ({data.name})")
chapter.show("The KL divergence of the model and of the baseline in five folds.")

# %% [markdown]
# The model's KL is 0.42<!--{kl.admixture.mean():.2f}-->, against the baseline's 0.45<!--{kl.baseline.mean():.2f}-->. That is a small gain, and nearly all of it comes from two of the five folds.<!--assert (kl.baseline - kl.admixture).nlargest(2).sum() > 0.85 * (kl.baseline - kl.admixture).sum() > 0--> The model was fitted to explain places by votes, and never to predict votes. [The next chapter](06_hybrid_svr.ipynb) fits one that is, and gets much more from the same places.
#
# ## Where we depart from the paper
#
# The paper fits seven emotions, to objects as well as to places, and first drops the concepts that are rarely detected. We keep them all, since the garbage dump is rare too. Its equation asks only that profiles sum to 1, and its text that they be non-negative as well; we impose both. It says that the model cannot predict and gives no method, so Equation 5.2 is ours. [The research notebook](research/associations.ipynb) follows the paper step by step, and tests its claims.
#
# ## Takeaways
#
# - The admixture model finds, for each feeling, a profile of places, such that mixing the profiles by a picture's votes comes closest to what the picture shows.
# - On OASIS its strongest links make sense, from garbage dumps to nurseries. Their order is uncertain, and some rows are only the network's habits.
# - Bayes' rule turns the profiles into predictions, which beat the mean votes by a little. The model is better at describing than at predicting.
#
# ## Exercises

# %% [markdown]
# **1.** Check that the method can find a known truth. Make up profiles over 30 places, mix them by the real votes, draw 20 places for each picture from its mixture, and fit.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# rng = np.random.default_rng(0)
# planted = rng.dirichlet(np.full(30, 0.2), E.shape[1])
# counts = rng.multinomial(20, E @ planted)
# found = al.Admixture().fit(counts, E).profiles_
# r = np.corrcoef(planted.ravel(), found.ravel())[0, 1]
# print(f"Correlation of planted and found profiles: {r:.2f}")
# ```
#
# It prints:
#
# ```text
# Correlation of planted and found profiles: 0.99
# ```
#
# The fit finds the planted profiles almost exactly, so where the model is true, this many pictures are enough.
#
# </details>

# %% [markdown]
# **2.** Cut the themes into two halves with `data.splits(1, test_size=0.5)`, and fit each half alone. How many of each feeling's ten leading places do the two fits share?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# [halves] = data.splits(1, test_size=0.5)
# tops = []
# for rows in halves:
#     half = al.Admixture().fit(H.iloc[rows], E.iloc[rows])
#     tops.append(half.profiles_.rank(axis=1, ascending=False) <= 10)
# print((tops[0] & tops[1]).sum(axis=1).to_string())
# ```
#
# It prints:
#
# ```text
# very unpleasant    2
# unpleasant         2
# neutral            3
# pleasant           3
# very pleasant      5
# ```
#
# They share about three in ten. Which places lead depends heavily on which subjects a set happens to hold.
#
# </details>

# %% [markdown]
# **3.** There is another way to turn the model around: predict the votes whose mixture of profiles is nearest to the picture's places. Try `al.Admixture(inverse="nearest")`. What goes wrong?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# nearest = al.held_out(al.Admixture(inverse="nearest"), H, E, folds)
# print(f"KL: {al.fold_scores(E, nearest, folds).KL.mean():.1f}")
# print(f"Predicted shares that are 0: {(nearest < 1e-6).mean(axis=None):.0%}")
# ```
#
# It prints:
#
# ```text
# KL: 3.7
# Predicted shares that are 0: 26%
# ```
#
# It is far worse than the baseline. A real picture shows one or two places, and the mixture nearest to such a spike leaves some feelings out altogether, which KL punishes.
#
# </details>
