# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Valence and arousal
#
# Can the same concepts tell how pleasant and how intense a picture is?
#
# Named emotions are one way to describe a feeling. The other is a point on the *circumplex*, with valence across and arousal up. Experimenters mostly use the second, because it lets them choose pictures that differ in pleasantness and are matched in intensity. The concept paper ([Ali et al., 2017](../book/references.md#ali-et-al-2017), section 6.2) closes by applying its hybrid model to these two ratings.
#
# **You will learn** how well objects, places and low-level features predict each rating, how much of that success is memory of near-identical themes, and why a small error can hide a useless model.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses OASIS's ratings and features, which are built in, and Emotion6, for which a simulated set stands in until you run `%run -m affectlib data emotion6` in a cell. The prose describes the stored run, on the real sets.

# %% tags=["parameters"]
dataset = "oasis"  # "emotion6", with its pictures, is the paper's own experiment
paper_dataset = "emotion6"  # its pictures if they are here, else its two feature files
repeats = 10  # 70/30 splits of each kind
device = "auto"

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import affectlib as al
from affectlib import chapter, metrics, plots

chapter.start()
data = chapter.load(dataset)
paper = chapter.load(paper_dataset)

# %% [markdown]
# ## Two ways to be right
#
# Three pictures have the valences 2, 4 and 6. The paper scores a prediction $\hat y$ by the *average absolute difference*:
#
# $$
# \mathrm{AAD} = \frac{1}{n} \sum_{i=1}^n \lvert y_i - \hat y_i \rvert. \qquad (7.1)
# $$
#
# A model that always says 4 has an AAD of (2 + 0 + 2) / 3 = 1.33. A model that says 4, 6 and 8 is worse by Equation 7.1, at 2, although it has the order and the spacing exactly right. Pearson's correlation $r$ takes the opposite view: it gives the second model a perfect 1, and the first nothing.

# %%
three = pd.DataFrame({"valence": [2, 4, 6]})
guesses = {"always 4": [4, 4, 4], "shifted": [4, 6, 8], "timid": [3.5, 4, 4.5]}
marks = {name: metrics.rating_scores(three, np.c_[q]) for name, q in guesses.items()}
pd.DataFrame(marks).T

# %% [markdown]
# We report both. AAD is in the units of the rating scale, so it tells you how far off a prediction will be, but it cannot be carried from a 7-point scale to a 9-point one, or to a set with less varied pictures. The correlation tells you whether the model can rank pictures. And the model that always says the mean shows how much AAD comes for free.
#
# ## The experiment
#
# The model is the `HybridSVR` of [the last chapter](06_hybrid_svr.ipynb), with two targets in place of eight. It notices that the rows are not distributions, and so does not clip or normalize them. We run it under that chapter's four settings, of which "literal" is the paper's own scaling.

# %%
BLOCKS = ["low_level", "objects", "places"]
X = chapter.features(data, BLOCKS, device)
Y = data.valence_arousal
blocks = list(dict.fromkeys(name.split("__")[0] for name in X.columns))
low = "low_level" if "low_level" in blocks else "handcrafted"  # Emotion6's own file
concepts = " + ".join(name for name in blocks if name != low)
print(f"X: {X.shape[0]} pictures x {X.shape[1]} features")

# %%
SETTINGS = {
    "defaults": {},
    "literal": {"scale": ["low_level", "handcrafted"], "equal_blocks": False},
    "epsilon 0.1": {"epsilon": 0.1},
    "coarse grid": {"C": [0.1, 1], "gamma": [0.1, 1]},
}

# %% [markdown]
# OASIS ([Kurdi et al., 2017](../book/references.md#kurdi-et-al-2017)) has a hundred raters per rating, and a trap: its pictures come in themes, such as its thirty-one dogs. The paper splits at random, and so do we at first. Then we add splits that keep each theme on one side. There the model's own tuning folds are grouped as well, so that it tunes for the task on which it is tested.


# %%
def experiment(options, grouped=False):
    """The scores of each subset, the hybrid and the baseline, on every split."""
    rows = {}
    for number, (train, test) in enumerate(data.splits(repeats, 0.3, grouped)):
        groups = data.groups.iloc[train] if grouped else None
        model = al.HybridSVR(**options).fit(X.iloc[train], Y.iloc[train], groups)
        predictions = model.predict_subsets(X.iloc[test])
        predictions["baseline"] = Y.iloc[train].mean()
        for method, predicted in predictions.items():
            rows[method, number] = metrics.rating_scores(Y.iloc[test], predicted)
    return pd.DataFrame(rows).T


# %%
scores = {setting: experiment(options) for setting, options in SETTINGS.items()}
scores["new themes"] = experiment({}, grouped=True)
means = {name: s.groupby(level=0, sort=False).mean() for name, s in scores.items()}
means["defaults"]

# %% [markdown]
# This is our version of the paper's Table 5, as means over the random splits. The figure adds the spread, and the literal scaling.

# %% tags=["hide-input"]
# Draw every split's errors under two of the settings.
methods = means["defaults"].index
figure, axes = plt.subplots(2, 2, figsize=(7.4, 6), sharex="col", sharey=True)
for row, setting in zip(axes, ("defaults", "literal"), strict=True):
    for ax, name in zip(row, Y.columns, strict=True):
        dots = scores[setting][f"{name} AAD"].unstack(0)[methods]
        label = "AAD (scale points)" if setting == "literal" else ""
        plots.compare(dots, label, "baseline", ax)
        ax.set_title(f"{name}, {setting}")
figure.suptitle(f"Each subset's error ({data.name})")
chapter.show("Valence and arousal error of each subset, the hybrid and the baseline.")

# %% [markdown]
# Always answering the mean misses valence by 1.02<!--baseline_valence--> points. Color, texture and composition bring that down to only 0.97<!--low_level_valence-->. The hybrid reaches 0.53<!--random_valence_aad-->, with a correlation of 0.83<!--random_valence_r--> for valence and 0.78<!--random_arousal_r--> for arousal.
#
# In the lower panels, adding low-level features seems to ruin the concepts. In the upper ones it costs only a little. Most of the harm came from the scaling, under which 628 low-level columns drown out the probabilities.
#
# ## The paper's claims
#
# We judge by [the book's rule](05_admixture.ipynb) and the paper's measure. Its ratings are on another scale, so an effect is the *share* of a rival's AAD that a method saves. In its Table 5, concepts have a valence error of 1.273 where low-level features have 1.347, which saves 5.5%.


# %%
def judge(method, rivals, claimed):
    """How much of the best rival's error `method` saves, by rating and setting."""
    tests = {}
    for name in Y.columns:
        for setting, table in scores.items():
            errors = table[f"{name} AAD"].unstack(0)
            rival = errors[rivals].mean().idxmin()
            saved = 1 - errors[method] / errors[rival]
            tests[name, setting] = metrics.paired_test(saved)
    return chapter.verdict(tests, {key: claimed[key[0]] for key in tests})


def by_rating(verdicts):
    return verdicts.verdict.groupby(level=0, sort=False).agg(chapter.overall)


# %% [markdown]
# ### Concepts beat low-level features

# %%
claimed = {"valence": 1 - 1.273 / 1.347, "arousal": 1 - 0.6802 / 0.734}
over_low_level = judge(concepts, [low], claimed)
print(by_rating(over_low_level).to_string())
over_low_level

# %% [markdown]
# The claim *holds*<!--concept_verdict--> for both ratings in every setting, and by far more than in the paper. What a picture shows matters more than how it looks.
#
# ### Low-level features add to the concepts
#
# In Table 5, all three blocks are a little better than objects and places. Our places come from a much newer network than the paper's, which could leave less to add. So we also test beside the objects alone.

# %%
claimed = {"valence": 1 - 1.265 / 1.273, "arousal": 1 - 0.6703 / 0.6802}
objects = concepts.split(" + ")[0]
pair = " + ".join(name for name in blocks if name in (low, objects))
beside = {"concepts": judge(" + ".join(blocks), [concepts], claimed)}
beside["objects"] = judge(pair, [objects], claimed)
together = pd.concat(beside).swaplevel(0, 1)
print(by_rating(together).to_string())
together

# %% [markdown]
# No row shows a clear gain, but the paper's gains are very small, and some intervals reach them. For arousal those are only the ones beside the objects, where our places cannot be the cause. The verdict is *inconclusive*<!--together_valence_verdict--> for valence and *inconclusive*<!--together_arousal_verdict--> for arousal.
#
# ### The hybrid beats each block alone
#
# The paper says that the hybrid outperforms all regressors "trained on individual feature sets". With a single target there is nothing to mix: the hybrid *is* one of the seven subsets, the one that cross-validation liked best. So on any one split it cannot beat all seven, and it does not in Table 5 either. Its valence error there, 1.2093, equals that of one subset, and its arousal error, 0.6802, is worse than the best subset's 0.6703. The fair reading is that it beats each block taken alone, which the table does show.

# %%
claimed = {"valence": 1 - 1.2093 / 1.347, "arousal": 1 - 0.6802 / 0.6826}
over_blocks = judge("hybrid", blocks, claimed)
over_blocks

# %% [markdown]
# The hybrid gains nothing, and an interval of no width means that it chose one block on every split. But before we hold that against the paper, we must ask whether the cause is ours. Its two concept blocks came from networks of one generation, and combining them helped. A fair test needs blocks of which none does the whole job alone.

# %%
errors = means["defaults"].drop(["hybrid", "baseline"]).filter(like="AAD")
room = 1 - errors.min() / errors.loc[blocks].min()
print(f"The most that any subset saves over one block: {room.max():.1%}")
testable = room.max() > 0.02
hybrid_verdict = (
    chapter.overall(over_blocks.verdict) if testable else "could not be tested"
)
print("Verdict:", hybrid_verdict)

# %% [markdown]
# Our places, which a newer network scores, are as good alone as in any company, so the hybrid can only find them. With these features the claim *could not be tested*<!--hybrid_verdict-->.
#
# ## New themes are harder
#
# Now compare the two kinds of split.

# %% tags=["hide-input"]
# Draw the hybrid's correlations under both kinds of split.
dots = pd.DataFrame()
for name in Y.columns:
    dots[f"{name}, random splits"] = scores["defaults"].loc["hybrid"][f"{name} r"]
    dots[f"{name}, new themes"] = scores["new themes"].loc["hybrid"][f"{name} r"]
dots["baseline"] = 0
plots.compare(dots, "Correlation with the mean ratings", "baseline")
plt.title(f"The hybrid on random and on grouped splits ({data.name})")
chapter.show("Correlations for valence and arousal under random and grouped splits.")

# %% [markdown]
# On unseen themes the correlations fall to 0.71<!--grouped_valence_r--> and 0.65<!--grouped_arousal_r-->, and they vary more from split to split, because one large theme can dominate a test set. The gap is the part of the first result that was memory: having seen other dogs rated, the model knows this dog's rating. That is a fair skill if your new pictures are more of the same. For new subjects and the same raters, the grouped figure is the one to expect. [Another laboratory's ratings](../book/model_card.md#in-other-laboratories) are harder still, above all for arousal.
#
# ## What the predictions look like
#
# One number cannot show *how* a model is wrong. We predict every picture from folds that exclude its theme, and set the result beside the truth.

# %%
predicted = al.held_out(al.HybridSVR(), X, Y, data.folds(), data.groups)
valences = pd.DataFrame({"rated": Y.valence, "predicted": predicted.valence})
summary = valences.agg(["std", "min", "max"])
summary.loc["pictures under 2"] = (valences < 2).sum()
summary

# %% tags=["hide-input"]
# Draw the ratings and the predictions.
figure, axes = plt.subplots(1, 2, figsize=(7.2, 4.3), sharey=True)
panels = {"rated": Y, "predicted": predicted}
for ax, (title, points) in zip(axes, panels.items(), strict=True):
    plots.circumplex(points, data.scale, ax, c=Y.valence, cmap="coolwarm_r", alpha=0.9)
    ax.set_title(title)
figure.suptitle(f"A dot per picture, red if rated unpleasant ({data.name})")
chapter.show("The ratings and the held-out predictions on two valence-arousal planes.")

# %% [markdown]
# The colors still run from red on the left to blue on the right, so the order is roughly kept. But the predicted valences have only 78%<!--shrinkage--> of the rated spread, and the boomerang has shrunk toward a blob. A model that is unsure does best by staying near the mean, so this is no bug. It does mean that a threshold is a poor way to find extreme stimuli: 36<!--rated_under--> pictures are rated under 2, and the model puts 10<!--predicted_under--> there. Take its lowest-ranked pictures instead.
#
# ## The paper's data
#
# Emotion6 has valence and arousal on a scale from 1 to 9, so none of its errors can be compared with those above. The stored run uses its real ratings and fixed split, with feature files computed by others (CLIP embeddings and 168 handcrafted values) in place of its pictures.

# %%
F = chapter.features(paper, BLOCKS, device)
V = paper.valence_arousal
[(train, test)] = paper.splits(1)
guesses = {"baseline": V.iloc[train].mean()}
for setting in ("literal", "defaults"):
    model = al.HybridSVR(**SETTINGS[setting]).fit(F.iloc[train], V.iloc[train])
    guesses[setting] = model.predict(F.iloc[test])
marks = {name: metrics.rating_scores(V.iloc[test], q) for name, q in guesses.items()}
on_paper = pd.DataFrame(marks).T
on_paper

# %% [markdown]
# With CLIP's features, the paper's learner cuts the published valence error from 1.209 to 0.722<!--paper_valence-->. Arousal hardly moves, from 0.680 to 0.657<!--paper_arousal-->. The baseline, which the paper does not report, shows why: always answering the mean already gives 0.739<!--paper_baseline_arousal-->. The paper's arousal error looks much better than its valence error only because Emotion6's pictures differ little in arousal.
#
# ## Takeaways
#
# - Concepts predict valence and arousal far better than low-level features do.
# - How much low-level features hurt is mostly a matter of scaling. We found no setting in which they clearly help.
# - For a single rating, the hybrid is model selection and no more.
# - Split by theme if you care about new pictures, and never read an AAD without the baseline's.
#
# ## Exercises

# %% [markdown]
# **1.** In OASIS, arousal is lowest at neutral valence. How well does the distance of the *rated* valence from the scale's midpoint predict arousal, with no picture at all?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# extremity = (Y.valence - np.mean(data.ends["valence"])).abs()
# print(f"r with valence: {Y.arousal.corr(Y.valence):.2f}")
# print(f"r with its distance from neutral: {Y.arousal.corr(extremity):.2f}")
# ```
#
# It prints:
#
# ```text
# r with valence: -0.06
# r with its distance from neutral: 0.47
# ```
#
# Valence itself says almost nothing about arousal, but its distance from neutral says a good deal.
#
# </details>

# %% [markdown]
# **2.** Are unpleasant pictures predicted as well as pleasant ones? Compute the mean signed error in each third of the valence range.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# thirds = pd.cut(Y.valence, 3, labels=["unpleasant", "neutral", "pleasant"])
# errors = predicted.valence - Y.valence
# print(errors.groupby(thirds, observed=True).agg(["mean", "count"]).round(1))
# ```
#
# It prints:
#
# ```text
#              mean  count
# valence
# unpleasant  0.800    150
# neutral     0.100    360
# pleasant   -0.500    390
# ```
#
# No: both ends are pulled toward the middle, and the unpleasant pictures, which are fewer, are pulled further.
#
# </details>

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():
    for name, prefix in {"defaults": "random", "new themes": "grouped"}.items():
        figures = means[name].loc["hybrid"]
        figures.index = figures.index.str.lower().str.replace(" ", "_")
        chapter.record(data, ".2f", 0.025, **figures.add_prefix(f"{prefix}_"))
    errors = means["defaults"]["valence AAD"]
    chapter.record(
        data,
        ".2f",
        0.02,
        baseline_valence=errors.baseline,
        low_level_valence=errors[low],
    )

    chapter.record(data, concept_verdict=chapter.overall(over_low_level.verdict))
    for prefix, table in {
        "concept": over_low_level,
        "together": together.xs("concepts", level=1),
        "hybrid": over_blocks,
    }.items():
        for name in Y.columns:
            ends = table.loc[(name, "defaults"), ["effect", "low", "high"]]
            chapter.record(data, "+.0%", 0.05, **ends.add_prefix(f"{prefix}_{name}_"))
    for name in Y.columns:
        chapter.record(
            data,
            "",
            None,
            **{f"together_{name}_verdict": chapter.overall(together.verdict[name])},
        )
    chapter.record(data, hybrid_verdict=hybrid_verdict)
    chapter.claim(data, no_gain=(together.low < 0).all())
    chapter.claim(
        data,
        scaling_harms=beside["concepts"].effect.xs("literal", level=1).max() < -0.15,
    )

    chapter.record(
        data, ".0%", 0.05, shrinkage=summary.predicted["std"] / summary.rated["std"]
    )
    chapter.record(
        data, ".0f", 8, **summary.loc["pictures under 2"].add_suffix("_under")
    )
    errors = on_paper.filter(like="AAD").set_axis(["valence", "arousal"], axis=1)
    chapter.record(paper, ".3f", 0.015, **errors.loc["defaults"].add_prefix("paper_"))
    chapter.record(paper, ".3f", 0.001, paper_baseline_arousal=errors.arousal.baseline)
