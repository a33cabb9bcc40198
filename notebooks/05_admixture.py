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
# Which objects and places go with which emotions?
#
# We have two descriptions of every picture: the concepts that a network sees in it, and the emotions that viewers felt. The concept paper ([Ali et al., 2017](../book/references.md#ali-et-al-2017), section 5) links them with a model borrowed from text analysis, where a document's words are explained as a mixture of topics. Here the concepts are the words and the emotions are the topics.
#
# **You will learn** how the model becomes a small quadratic program, how to read its heat maps, how this book judges a paper's claims, and how Bayes' rule makes the model predict.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses Flickr-LDL, for which a simulated set stands in until you run `%run -m affectlib data flickr_ldl` in a cell. The prose describes the stored run, on the real set.

# %% tags=["parameters", "needs-pictures"]
dataset = "flickr_ldl"  # "emotion6", with its pictures, is the paper's own experiment
repeats = 40  # shuffles of the votes, and bootstrap samples
device = "auto"

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import affectlib as al
from affectlib import chapter, metrics, plots

chapter.start()
data = chapter.load(dataset, pictures=True)

# %% [markdown]
# ## Two emotions, two concepts
#
# Suppose that each emotion has a *profile*: a distribution over concepts that says what a picture evoking only that emotion would show. Let joy's profile be 80% daisy and 20% alley, and let fear's be 20% daisy and 80% alley. A picture that makes half its viewers joyful and half afraid should then show the average, 50% of each.
#
# We never observe profiles, but we can work backward. One picture is pure joy and shows (0.8, 0.2), which fixes joy's profile. A second is half and half and shows (0.5, 0.5), so fear's must be (0.2, 0.8).
#
# In general, stack the $n$ pictures' concept vectors as the rows of $H$, their emotion distributions as the rows of $E$, and the profiles as the rows of $P$. The model says $H \approx EP$, and we choose $P$ by least squares (the paper's Equation 1):
#
# $$
# \begin{aligned} &\min_P \; \lVert H - EP \rVert^2 \\ &\text{with } P \ge 0, \; \textstyle\sum_c P_{kc} = 1. \end{aligned} \qquad (5.1)
# $$
#
# The paper's equation shows only the sum-to-one constraint, while its text also asks for non-negative values. We impose both. In cvxpy, Equation 5.1 takes four lines.

# %%
shown = np.array([[0.8, 0.2], [0.5, 0.5]])  # H
felt = np.array([[1, 0], [0.5, 0.5]])  # E
P = cp.Variable((2, 2), nonneg=True)
error = cp.sum_squares(shown - felt @ P)
problem = cp.Problem(cp.Minimize(error), [cp.sum(P, axis=1) == 1])
problem.solve()
agrees = np.allclose(P.value, al.Admixture().fit(shown, felt).profiles_, atol=1e-4)
print("The library agrees:", agrees)
pd.DataFrame(P.value, ["joy", "fear"], ["daisy", "alley"])

# %% [markdown]
# The paper writes this program with one row for every picture and concept, which for our objects would be a million rows. But multiply out the square:
#
# $$
# \begin{aligned} \lVert H - EP \rVert^2 = {} & \operatorname{tr}(P^\top E^\top E \, P) \\ & - 2 \operatorname{tr}(P^\top E^\top H) \\ & + \text{constant}. \end{aligned} \qquad (5.2)
# $$
#
# The pictures enter only through $E^\top E$ and $E^\top H$, whose sizes do not depend on $n$. `al.Admixture` minimizes Equation 5.2, which has the same optimum and is [far faster](../book/speed.md).
#
# ## Real pictures
#
# The paper used Emotion6 ([Peng et al., 2015](../book/references.md#peng-et-al-2015)). The stored run uses Flickr-LDL ([Yang et al., 2017](../book/references.md#yang-et-al-2017)), which has eight emotions where Emotion6 has seven, so compare the kind of result and not its details.

# %%
X = chapter.features(data, ["objects", "places"], device)
blocks = {name: al.select(X, name) for name in ("places", "objects")}
places = blocks["places"]
E = data.emotions
print(f"X: {X.shape[0]} pictures x {X.shape[1]} concepts")

# %% [markdown]
# The paper keeps only concepts "detected at least 10% of the time" (section 5.1). That may mean detection in a tenth of the pictures, where we count a concept as detected if it is more probable than chance. Or it may mean a probability of at least 0.1. Either way, what is left is renormalized. We draw the maps under the first reading, and test every claim under both and with no filter.

# %%
readings = {
    "a tenth of the pictures": {"min_share": 0.1},
    "probability of 0.1": {"min_probability": 0.1},
    "no filter": {},
}
models = {name: al.Admixture(min_share=0.1).fit(H, E) for name, H in blocks.items()}
for name, model in models.items():
    print(f"{name}: {model.kept_.sum()} of {len(model.kept_)} pass the filter")

# %% [markdown]
# Following the paper's Figure 2, we take the ten most probable concepts of each emotion, and draw their union.

# %% tags=["hide-input"]
# Draw the profiles over places.
plots.heat_map(models["places"].profiles_)
plt.suptitle(f"Each emotion's ten most\nprobable places ({data.name})")
chapter.show("A heat map of places against emotions. Darker cells are more probable.")

# %% [markdown]
# The rows are sorted by the emotion that they belong to most, so the dark cells form a staircase. Much of it agrees with common sense: sky and abbeys for awe, a stage for excitement. The nursery belongs to both amusement and sadness, since babies both laugh and cry.
#
# Some rows are dark for a worse reason. A portrait or a close-up has no place, and the network then falls back on a few names, such as "bar", "marsh" and "medina". The emotions that such pictures evoke inherit those names. A concept in this map is *whatever makes the network say that word*.

# %% tags=["hide-input"]
# Draw the profiles over objects.
plots.heat_map(models["objects"].profiles_)
plt.suptitle(f"Each emotion's ten most\nprobable objects ({data.name})")
chapter.show("A heat map of objects against emotions. Darker cells are more probable.")

# %% [markdown]
# The objects tell a similar story in ImageNet's odd dialect: toyshops amuse, volcanoes awe and masks frighten. Where a picture shows a person, the network names what the person wears or holds. The paper's Figure 3 lists the top few concepts for each emotion, which shows what a color scale hides.

# %% tags=["hide-input"]
# Draw each emotion's leading places.
plots.top_concepts(models["places"].profiles_)
plt.suptitle(f"Each emotion's five most probable places ({data.name})")
chapter.show("For each emotion, bars for its five most probable places.")

# %% [markdown]
# Some emotions lean on one place: *sky*<!--peak_place--> alone is 42%<!--peak--> of the profile of *awe*<!--peak_emotion-->. Others have many routes, and the leading place of *contentment*<!--flat_emotion--> has only 7%<!--flat-->.
#
# ## How we judge a claim
#
# From here on we test what the two papers claim, and one rule decides every test. We measure the claimed effect by the paper's own measure, with the sign chosen so that the claim predicts more than 0, and give it a 95% interval.
#
# | Verdict | The interval lies |
# |---|---|
# | holds | above 0 |
# | holds, but smaller | above 0, and below the paper's effect |
# | does not hold | below the paper's effect, and not above 0 |
# | inconclusive | anywhere else |
#
# Where our data or features cannot put a claim to the test, we say that it *could not be tested*, and where its measures point opposite ways, that it *depends on the measure*. Where a paper gives no size, "does not hold" needs an interval below 0. So finding nothing is not enough to reject a claim: the experiment must have been able to find it. `chapter.verdict` applies the rule. We repeat each test under the settings that the paper leaves open, and where they disagree, `chapter.overall` calls the claim inconclusive. We have neither paper's pictures, so a verdict says whether a claim carries over to other data, not whether its authors counted right.
#
# ## Does a concept move the votes?
#
# A profile answers "given the emotion, what is shown?". The paper's Table 1 asks the reverse: given that a concept is shown, what do viewers feel? For each emotion we take its leading place, and average the votes of the ten pictures that show that place most clearly.


# %%
def votes_at_leading_places(votes, settings):
    profiles = al.Admixture(**settings).fit(places, votes).profiles_
    leading = profiles.idxmax(axis=1).unique()
    clearest = {name: places[name].nlargest(10).index for name in leading}
    return pd.DataFrame({n: votes.loc[rows].mean() for n, rows in clearest.items()}).T


at_places = votes_at_leading_places(E, readings["a tenth of the pictures"])

# %% tags=["hide-input"]
# Draw the votes at each leading place.
bars = at_places.rename(index=lambda name: name.removeprefix("places__"))
bars.loc["(all pictures)"] = E.mean()
plots.distributions(bars)
plt.title(f"Mean votes for ten pictures of each leading place ({data.name})")
chapter.show(
    "Stacked bars of the mean votes at each leading place, and for all pictures."
)

# %% [markdown]
# Each bar differs from the bottom one. But any ten pictures would differ a little, and these places were chosen for standing out. To see how much that explains, we deal the votes to the wrong pictures and repeat everything, including the choice of places. The *shift* is the share of the votes that have moved.


# %%
def shift(votes, settings):
    found = votes_at_leading_places(votes, settings)
    return 1 - metrics.intersection(found, votes.mean()).mean()


shuffles = [E.sample(frac=1, random_state=n).set_axis(E.index) for n in range(repeats)]

# %%
tests = {}
for reading, settings in readings.items():
    real = shift(E, settings)
    chance = np.array([shift(votes, settings) for votes in shuffles])
    print(f"{reading}: shift {real:.0%}, with shuffled votes {chance.mean():.0%}")
    low, high = np.quantile(real - chance, [0.025, 0.975])
    tests[reading] = {"mean": real - chance.mean(), "low": low, "high": high}
moved = chapter.verdict(tests)
print("Verdict:", chapter.overall(moved.verdict))
moved

# %% [markdown]
# On average 28%<!--shift--> of the votes move, where chance alone moves 16%<!--chance_shift-->. The interval is the middle 95% of the differences from the shuffles. The claim that single concepts go with particular emotions *holds*<!--shift_verdict-->, under all three readings. That shows that strong associations exist, not that they are typical. In your own run, the next cell shows an example of each.

# %% tags=["local-only"]
suitable = chapter.presentable(data.paths, device)
plots.photos(places.loc[suitable, at_places.index].idxmax(), bars.index[:-1])
plt.suptitle("The clearest example of each leading place")
chapter.show("One picture from the data set for each leading place.", photo=True)

# %% [markdown]
# ## Would another sample give the same map?
#
# A heat map looks equally confident whether a cell rests on a hundred pictures or on two. So we cut the pictures into halves, fit each half alone, and count how much of each emotion's top ten the two fits share. Common places enter every top ten whatever the votes, so the baseline again comes from shuffled votes.


# %%
def top_tens(H, votes, rows, settings):
    profiles = al.Admixture(**settings).fit(H.iloc[rows], votes.iloc[rows]).profiles_
    return profiles.rank(axis=1, ascending=False, method="first") <= 10


def shared(H, votes, halves, settings):
    first, second = (top_tens(H, votes, rows, settings) for rows in halves)
    return (first & second).sum(axis=1).mean() / 10


# %%
halvings = data.splits(min(repeats, 10), test_size=0.5)
tests = {}
overlap = {}
for name, H in blocks.items():
    for reading, settings in readings.items():
        real = [shared(H, E, halves, settings) for halves in halvings]
        pairs = zip(shuffles, halvings, strict=False)
        chance = [shared(H, votes, halves, settings) for votes, halves in pairs]
        tests[name, reading] = metrics.paired_test(real, chance, test_size=0.5)
        overlap[name, reading] = np.mean(real)

# %%
repeatable = chapter.verdict(tests)
repeatable.insert(0, "shared", pd.Series(overlap))
print("Verdict:", chapter.overall(repeatable.verdict))
repeatable

# %% [markdown]
# Two halves share 61%<!--places_shared--> of their top places and 29%<!--objects_shared--> of their top objects, which is 15<!--places_effect--> and 15<!--objects_effect--> points more than chance gives. So the claim that the model finds associations *holds*<!--stable_verdict-->, though much of a map would change with the sample.
#
# Which entries can be trusted? We draw the pictures again with replacement, refit, and count how often each of an emotion's top ten stays there. We call a concept *stable* if it stays in 80% of these bootstrap samples.

# %%
stays = {}
for name, model in models.items():
    samples = model.bootstrap(blocks[name], E, repeats)  # (repeats, emotions, concepts)
    in_top_ten = ((-samples).argsort().argsort() < 10).mean(axis=0)
    top_ten = (-model.profiles_.to_numpy()).argsort()[:, :10]
    stays[name] = np.take_along_axis(in_top_ten, top_ten, axis=1)
stable = pd.DataFrame({name: (s >= 0.8).mean(axis=0) for name, s in stays.items()})
stable.set_axis(pd.RangeIndex(1, 11, name="rank")).add_prefix("stable ")

# %% [markdown]
# An emotion's first concept is nearly always stable and its tenth hardly ever. In all, 61%<!--stable_places--> of the top places and 32%<!--stable_objects--> of the top objects are. Trust the darkest cells of a heat map, and treat the pale ones as anecdotes.
#
# ## Can it predict?
#
# The paper says that the linear model "lacks the predictive power" to give a picture's emotions, and moves on without a number. To get one we must invert the model, and there are two ways.
#
# The first finds the distribution $e$ whose mixture $eP$ is *nearest* to the picture's concepts $h$. A picture that shows only a daisy is then all joy, since joy's profile is as close as a mixture can get. The second remembers that fear's profile has daisies too. If the two emotions are equally common, *Bayes' rule* gives joy 0.8 / (0.8 + 0.2). With $\pi_k$ for the mean share of emotion $k$, and averaged over the picture's concepts, that is
#
# $$
# e_k = \sum_c h_c \, \frac{\pi_k P_{kc}}{\sum_l \pi_l P_{lc}}. \qquad (5.3)
# $$
#
# For each concept, the library adds one imaginary picture that shows only that concept and has the mean votes, so that a rare concept cannot rule an emotion out. With that, Equation 5.3 is:

# %%
model = al.Admixture().fit(places, E)
smoothed = model.profiles_ + 1 / len(places)
joint = smoothed.mul(E.mean(), axis=0)  # (emotions, concepts)
by_hand = places @ (joint / joint.sum()).T
same = np.allclose(by_hand, model.predict(places), atol=1e-3)
print("The library agrees:", same)

# %% [markdown]
# Now we score both inverses on held-out pictures, in five folds, beside the baseline that always answers the training mean.

# %%
folds = data.folds()
baseline = al.fold_scores(E, None, folds)
scores = {}
for name, H in blocks.items():
    for inverse in ("bayes", "nearest"):
        for reading, settings in readings.items():
            model = al.Admixture(inverse=inverse, **settings)
            predicted = al.held_out(model, H, E, folds)
            scores[name, inverse, reading] = al.fold_scores(E, predicted, folds)

# %% tags=["hide-input"]
# Draw the scores of every version.
dots = {", ".join(key): table.Bhattacharyya for key, table in scores.items()}
dots["baseline"] = baseline.Bhattacharyya
plots.compare(pd.DataFrame(dots), "Bhattacharyya (higher is better)", "baseline")
plt.suptitle(f"The inverted model ({data.name})")
chapter.show(
    "Bhattacharyya coefficients of twelve versions of the model and the baseline."
)

# %% [markdown]
# The claim predicts that the model falls short of the baseline, so that shortfall is the effect. We judge it by both of the paper's measures of a distribution.

# %%
by_bc = {}
by_kl = {}
for key, table in scores.items():
    by_bc[key] = metrics.paired_test(baseline.Bhattacharyya, table.Bhattacharyya, 0.2)
    by_kl[key] = metrics.paired_test(table.KL, baseline.KL, 0.2)
cannot = chapter.verdict(by_bc)
cannot["KL"] = [table.KL.mean() for table in scores.values()]
cannot["by KL"] = chapter.verdict(by_kl).verdict
print(f"The baseline's KL: {baseline.KL.mean():.3f}")
cannot.rename(columns={"effect": "BC shortfall", "verdict": "by BC"})

# %% [markdown]
# Here the versions need not agree, because one that predicts is enough to answer a "cannot".

# %%
by_both = cannot[["verdict", "by KL"]].apply(chapter.overall, axis=1)
predicts = by_both == "does not hold"
inverse_verdict = "does not hold" if predicts.any() else chapter.overall(by_both)
print(
    f"{predicts.sum()} of {len(predicts)} versions beat the baseline by both measures"
)
print("Verdict:", inverse_verdict)

# %% [markdown]
# The nearest mixture fails, just as the paper says. A real picture shows one or two places, while every mixture of profiles is spread over dozens. The mixture nearest to such a spike uses only a few profiles, and its zeros ruin the KL.
#
# But that is the inverse's fault and not the model's. With the same profiles over places and no filter, Bayes' rule reaches a KL of 0.634<!--bayes_kl--> against the baseline's 0.765<!--baseline_kl--> (a difference of −0.131<!--inverse_mean-->, from −0.152<!--inverse_low--> to −0.109<!--inverse_high-->), and a Bhattacharyya coefficient of 0.788<!--bayes_bc--> against 0.740<!--baseline_bc-->. Only the filter at a probability of 0.1, which throws the fainter concepts away, spoils its KL. As a statement about the model, the claim *does not hold*<!--inverse_verdict-->. The paper is still right to move on, since [kernel regression](06_hybrid_svr.ipynb) can do much better.
#
# ## Takeaways
#
# - The admixture model gives each emotion a readable profile, from a program whose size does not depend on the number of pictures.
# - Its strongest associations are sensible and stable. Its weaker ones are not, and some reflect the network's habits.
# - Compare a striking pattern with what shuffled labels give.
# - Before you say that a model cannot predict, try more than one way of asking it.
#
# ## Exercises

# %% [markdown]
# **1.** Check that the method can find a known truth. Make up profiles, mix them by the real votes, draw 20 "words" per picture, and fit.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# rng = np.random.default_rng(0)
# planted = rng.dirichlet(np.full(30, 0.2), E.shape[1])
# words = rng.multinomial(20, E @ planted)
# found = al.Admixture().fit(words, E).profiles_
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
# The fit finds the planted profiles almost exactly, so the unstable entries above come from the data and not from the solver.
#
# </details>

# %% [markdown]
# **2.** Fit the model on the built-in `affect` vocabulary, which has words for people and what they do. Are the top concepts easier to believe?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# affect = al.extract(data, "affect", device)
# profiles = al.Admixture().fit(affect, E).profiles_
# for emotion, profile in profiles.iterrows():
#     names = profile.nlargest(3).index.str.removeprefix("affect__")
#     print(f"{emotion}: {', '.join(names)}")
# ```
#
# It prints:
#
# ```text
# amusement: something funny, a silly face, a monster
# awe: a temple or church, a peaceful scene, a majestic scene
# contentment: a car, a proud look, a chaotic scene
# excitement: a cheerful scene, people dancing, a group of people
# anger: a disgusted face, an angry face, a silly face
# disgust: a dead animal, a monster, vomit
# fear: darkness, a hidden face, a frightened face
# sadness: a suffering child, a tired face, a baby
# ```
#
# Mostly they are, because a picture of a person can now be described as one and need not pass for a bar or a wig.
#
# </details>

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():
    first = "a tenth of the pictures"
    profiles = models["places"].profiles_
    peaks = profiles.max(axis=1)
    place = profiles.loc[peaks.idxmax()].idxmax().removeprefix("places__")
    chapter.record(data, peak_place=place, peak_emotion=peaks.idxmax())
    chapter.record(data, flat_emotion=peaks.idxmin())
    chapter.record(data, ".0%", 0.04, peak=peaks.max(), flat=peaks.min())

    seen = shift(E, readings[first])
    by_chance = seen - moved.effect[first]
    chapter.record(data, ".0%", 0.05, shift=seen, chance_shift=by_chance)
    points = 100 * moved.loc[first, ["effect", "low", "high"]].add_prefix("shift_")
    chapter.record(data, ".0f", 6, **points)
    chapter.record(data, shift_verdict=chapter.overall(moved.verdict))

    for name in blocks:
        row = repeatable.loc[name, first]
        chapter.record(data, ".0%", 0.05, **{f"{name}_shared": row.shared})
        points = 100 * row[["effect", "low", "high"]].add_prefix(f"{name}_")
        chapter.record(data, ".0f", 6, **points)
    chapter.record(data, stable_verdict=chapter.overall(repeatable.verdict))
    chapter.record(data, ".0%", 0.1, **stable.mean().add_prefix("stable_"))
    chapter.claim(
        data,
        first_stable=stable.iloc[0].mean() > 0.8,
        tenth_not=stable.iloc[-1].mean() < 0.25,
    )

    bayes = ("places", "bayes", "no filter")
    means = scores[bayes].mean()
    chapter.record(data, ".3f", 0.01, bayes_kl=means.KL, bayes_bc=means.Bhattacharyya)
    means = baseline.mean()
    chapter.record(
        data, ".3f", 0.002, baseline_kl=means.KL, baseline_bc=means.Bhattacharyya
    )
    chapter.record(
        data,
        "+.3f",
        0.01,
        **by_kl[bayes][["mean", "low", "high"]].add_prefix("inverse_"),
    )
    chapter.record(data, inverse_verdict=inverse_verdict)
    chapter.record(data, "d", 1, predicting=predicts.sum())
    nearest = cannot.xs("nearest", level=1)
    chapter.claim(data, nearest_fails=(nearest["by KL"] == "holds").all())
    chapter.claim(data, bayes_predicts=predicts[bayes])
    chapter.claim(None, program_by_hand=agrees)
    chapter.claim(data, bayes_by_hand=same)
