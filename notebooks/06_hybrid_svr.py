# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Hybrid SVR
#
# Does each emotion need its own features?
#
# The [admixture model](05_admixture.ipynb) is linear. The concept paper ([Ali et al., 2017](../book/references.md#ali-et-al-2017), section 6) turns to support vector regression, one regressor per emotion, and adds an idea of its own: disgust may depend on objects and awe on places, so let each emotion choose its features. It calls the result the *hybrid model*.
#
# **You will learn** how support vector regression works, how the hybrid is built from it, which of the paper's claims carry over to other data, and how two settings that the paper hardly mentions can decide a results table.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses Flickr-LDL, Emotion6 and ArtPhoto, for which a simulated set stands in until you run `%run -m affectlib data flickr_ldl emotion6 artphoto` in a cell. The prose describes the stored run, on the real sets.

# %% tags=["parameters"]
dataset = "flickr_ldl"  # "emotion6", with its pictures, is the paper's own experiment
paper_dataset = "emotion6"  # its pictures if they are here, else its two feature files
labels_dataset = "artphoto"  # one label per picture
repeats = 10  # random 70/30 splits
device = "auto"

# %%
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.spatial.distance import pdist
from scipy.stats import entropy
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVR

import affectlib as al
from affectlib import chapter, metrics, plots

chapter.start()
data = chapter.load(dataset)
paper = chapter.load(paper_dataset)
art = chapter.load(labels_dataset, pictures=True)

# %% [markdown]
# ## Prediction by resemblance
#
# A kernel model predicts from the training pictures that resemble the new one. With the *RBF kernel*, resemblance falls off with the squared distance between feature vectors, at a rate $\gamma$. One emotion's predicted share is
#
# $$
# f(x) = b + \sum_i \beta_i \, e^{-\gamma \lVert x - x_i \rVert^2}. \qquad (6.1)
# $$
#
# Say the base rate of fear is $b = 0.1$ and there are two training pictures: a dark alley with $\beta = 0.5$ and a meadow with $\beta = -0.5$. A new picture resembles the alley by 0.1 and the meadow by 0.5. Then Equation 6.1 gives $0.1 + 0.05 - 0.25 = -0.1$.
#
# A negative share is impossible, and nothing makes the separate regressors sum to 1 either. So the paper *clips* negative outputs to zero and divides by the sum: outputs of (0.6, −0.1, 0.2) become (0.75, 0, 0.25). Keep that zero in mind.
#
# *Support vector regression* (SVR) chooses $b$ and the $\beta$ that minimize
#
# $$
# \begin{aligned} & C \sum_i \max\bigl(0, \lvert y_i - f(x_i) \rvert - \varepsilon\bigr) \\ & + \tfrac{1}{2} \, \beta^\top K \beta, \end{aligned} \qquad (6.2)
# $$
#
# where $K$ holds the training pictures' resemblances to each other. The first line of Equation 6.2 draws a tube of radius $\varepsilon$ around the curve. An error inside it is free, and one outside costs $C$ per unit, so an odd rating cannot pull as hard as it would under squared error. The second line keeps the curve smooth. Pictures inside the tube end up with $\beta = 0$, and the others are the *support vectors*.

# %% tags=["hide-input"]
# Draw an SVR on made-up points with one feature.
rng = np.random.default_rng(0)
x = np.linspace(0, 1, 40)
y = 0.4 + 0.25 * np.sin(6 * x) + rng.normal(0, 0.07, 40)
toy = SVR(C=1, gamma=10, epsilon=0.08).fit(x[:, None], y)
curve = toy.predict(x[:, None])
plt.figure(figsize=(7, 2.8))
plt.fill_between(x, curve - 0.08, curve + 0.08, alpha=0.2, label="tube")
plt.plot(x, curve, label="prediction")
plt.plot(x, y, ".", color=plots.MUTED, label="inside the tube")
plt.plot(
    x[toy.support_], y[toy.support_], "o", color=plots.WARM, label="support vector"
)
plt.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.gca().set(xlabel="A made-up feature", ylabel="Share of an emotion")
plt.title("Only the points on or outside the tube shape the curve")
chapter.show(
    "A smooth curve in a tube through noisy points, with the support vectors marked."
)

# %% [markdown]
# ## The hybrid, written out
#
# There are three *blocks* of features, and so seven subsets of them. As in the paper, each low-level column is scaled to the range from 0 to 1, and the concepts stay probabilities.

# %%
BLOCKS = ["low_level", "objects", "places"]
X = chapter.features(data, BLOCKS, device)
Y = data.emotions
blocks = list(dict.fromkeys(name.split("__")[0] for name in X.columns))
low = "low_level" if "low_level" in blocks else "handcrafted"  # Emotion6's own file
subsets = [s for size in (1, 2, 3) for s in combinations(blocks, size)]
print(f"X: {X.shape[0]} pictures x {X.shape[1]} features; {len(subsets)} subsets")

# %%
sample = X.sample(200, random_state=0).astype(float)
columns = al.select(sample, low).columns
sample[columns] = minmax_scale(sample[columns])
share = Y.loc[sample.index, Y.mean().idxmax()]  # of the commonest emotion

# %% [markdown]
# For each subset, the paper tunes $C$ and $\gamma$ by five-fold cross-validation within the training set, and the hybrid keeps the subset with the least error. Here is that search for one emotion, on a sample and a small grid.

# %%
grid = {"C": [0.1, 1], "gamma": [0.02, 2]}
searches = {}
for subset in subsets:
    search = GridSearchCV(SVR(epsilon=0.05), grid, scoring="neg_mean_squared_error")
    searches[subset] = search.fit(al.select(sample, *subset), share)
best = max(subsets, key=lambda subset: searches[subset].best_score_)
by_hand = searches[best].predict(al.select(sample, *best))
print(share.name, "chooses", " + ".join(best), "with", searches[best].best_params_)

# %%
LITERAL = {"scale": ["low_level", "handcrafted"], "equal_blocks": False, "floor": 0}
model = al.HybridSVR(**grid, **LITERAL, epsilon=0.05, random_state=None)
agrees = np.allclose(model.fit(sample, share).predict(sample), by_hand, atol=0.005)
print("The library agrees:", agrees)

# %% [markdown]
# `al.HybridSVR` does this for every emotion, [many times faster](../book/speed.md), because squared distances add across blocks and one kernel serves every fold, $C$ and emotion.
#
# ## What the paper leaves open
#
# That distances add has a catch. Look at each block's part of the distance in Equation 6.1.

# %%
parts = {name: pdist(al.select(sample, name), "sqeuclidean").mean() for name in blocks}
pd.DataFrame(parts, ["mean squared distance"])

# %% [markdown]
# The low-level block is 97%<!--drowning--> of the total, so in any subset that has it the kernel hardly sees the concepts. That is an accident of scaling and says nothing about emotion. By default the library gives each block an equal part, after standardizing the low-level columns and taking the probabilities' square roots. In place of clipping at zero, it raises each output to a small *floor*, which it tunes.
#
# The paper also gives neither $\varepsilon$ nor its grid. Our $\varepsilon$ is a quarter of each emotion's standard deviation. Our four values of $C$ follow that spread too, and our four of $\gamma$ follow the typical distance. So that no verdict rests on these choices, we run everything four ways, each on the same ten 70/30 splits. This is the chapter's slowest step.

# %%
SETTINGS = {
    "defaults": {},
    "literal": LITERAL,  # the paper's scaling and clipping
    "epsilon 0.1": {"epsilon": 0.1},  # scikit-learn's default
    "coarse grid": {"C": [0.1, 1], "gamma": [0.1, 1]},
}
splits = data.splits(repeats, test_size=0.3)

# %%
models = {}
predictions = {}
for setting, options in SETTINGS.items():
    for number, (train, test) in enumerate(splits):
        model = al.HybridSVR(**options)
        model.fit(X.iloc[train], Y.iloc[train], data.groups.iloc[train])
        models[setting, number] = model
        predictions[setting, number] = model.predict_subsets(X.iloc[test])
        predictions[setting, number]["baseline"] = Y.iloc[train].mean()

# %%
rows = {}
for (setting, number), by_method in predictions.items():
    truth = Y.iloc[splits[number][1]]
    for method, predicted in by_method.items():
        rows[setting, method, number] = metrics.distribution_scores(truth, predicted)
scores = pd.DataFrame(rows).T[["KL", "Bhattacharyya", "accuracy"]]
means = scores.groupby(level=[0, 1], sort=False).mean()
pd.concat({name: means.loc[name] for name in ("defaults", "literal")}, axis=1)

# %% tags=["hide-input"]
# Draw every split's score under two of the settings.
methods = means.loc["defaults"].index
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.7), sharex=True, sharey=True)
for ax, setting in zip(axes, ("defaults", "literal"), strict=True):
    dots = scores.Bhattacharyya[setting].unstack(0)[methods]
    plots.compare(dots, "Bhattacharyya (higher is better)", "baseline", ax)
    ax.set_title(setting)
figure.suptitle(f"Each subset and the hybrid ({data.name})")
chapter.show("Scores of each subset, the hybrid and the baseline under two settings.")

# %% [markdown]
# This is our version of the paper's Table 3, with the baseline that always answers the training mean. Under the literal scaling, every subset with low-level features scores about as they do alone. With equal blocks the concepts come through.
#
# ## Three claims
#
# The dots overlap, but they come from the same splits, so a fair test looks at the *difference* on each split. Splits of one set share most of their pictures, and `paired_test` widens the usual interval to allow for that. [The last chapter](05_admixture.ipynb) gave the rule for verdicts. A set with one fixed split has no interval, and all its verdicts are inconclusive.

# %%
merits = scores.assign(KL=-scores.KL)  # so that more is always better


def judge(method, rivals, claimed):
    """Is `method` ahead of the best of `rivals`, by each measure in `claimed`?"""
    tests = {}
    for measure in claimed:
        for setting in SETTINGS:
            table = merits[measure][setting].unstack(0)
            rival = table[rivals].mean().idxmax()
            tests[measure, setting] = metrics.paired_test(table[method], table[rival])
    verdicts = chapter.verdict(tests, {key: claimed[key[0]] for key in tests})
    for measure in claimed:
        print(f"By {measure}: {chapter.overall(verdicts.verdict[measure])}")
    return verdicts


# %% [markdown]
# ### Concepts beat low-level features
#
# The sizes are the differences between those two rows of the paper's Table 3.

# %%
concepts = " + ".join(name for name in blocks if name != low)
claimed = {"KL": 0.059, "Bhattacharyya": 0.010, "accuracy": 0.109}
over_low_level = judge(concepts, [low], claimed)
over_low_level

# %% [markdown]
# By the Bhattacharyya coefficient the claim *holds*<!--concept_verdict--> in every setting. By KL and accuracy the concepts also lead clearly in three settings. Under the literal ones, the zeros make KL too noisy to tell, and the lead in accuracy falls short of the paper's and barely clears zero. That gives the verdicts *inconclusive*<!--concept_kl_verdict--> by KL and *holds*<!--concept_accuracy_verdict--> by accuracy.
#
# ### The hybrid beats every single subset

# %%
names = [" + ".join(subset) for subset in subsets]
claimed = {"KL": 0.025, "Bhattacharyya": 0.008, "accuracy": 0.022}
over_subsets = judge("hybrid", names, claimed)
over_subsets

# %% [markdown]
# The hybrid sits among the best subsets, not beyond them. By the Bhattacharyya coefficient, every interval ends below the paper's gain, so a gain of that size is ruled out. With a wide $\varepsilon$ there may be a much smaller one, and then the settings disagree. The verdicts are *inconclusive*<!--hybrid_verdict--> by that measure, *inconclusive*<!--hybrid_kl_verdict--> by KL and *inconclusive*<!--hybrid_accuracy_verdict--> by accuracy. They lie near an edge: the rounding of another processor can tip that one setting, and with it a verdict, to "does not hold". Note too that our places come from a much newer network than our objects, which may leave the emotions less to choose between than the paper's had.
#
# ### Concepts and low-level features together classify best
#
# The paper concludes this without a size. Its own Table 3 does not show it: all three blocks get 42.0% there, and the concepts alone 49.8%.

# %%
together = judge(" + ".join(blocks), [concepts], {"accuracy": None})
together

# %% [markdown]
# The verdict is *inconclusive*<!--together_verdict-->. On these data, low-level features add nothing that we can detect, and a point or two cannot be ruled out.
#
# ## Does each emotion need its own subset?
#
# The paper's Figure 4 shows the errors behind the hybrid's choice. We divide each by the emotion's variance, so that 1 means "no better than a constant".

# %% tags=["hide-input"]
# Draw the first split's cross-validated errors.
candidates = models["defaults", 0].cv_results_
candidates = candidates.assign(blocks=candidates.blocks.str.join(" + "))
errors = candidates.pivot_table("mse", "blocks", "target", "min", sort=False)
errors /= Y.iloc[splits[0][0]].var()
bar = {"label": "Held-out MSE / variance"}
ax = sns.heatmap(errors, annot=True, fmt=".2f", cmap="Blues_r", cbar_kws=bar)
ax.set(xlabel="", ylabel="", title=f"Each subset's error, first split ({data.name})")
chapter.show("A heat map of cross-validated error for each subset and emotion.")

# %% [markdown]
# Several subsets are nearly tied in most columns. The winners make up the paper's Table 4, so we ask how often they win again, and call a choice *stable* if it is made in 80% of the splits.

# %%
winners = [models["defaults", n].selection_.blocks for n in range(len(splits))]
winners = pd.DataFrame(winners).map(" + ".join)
usual = winners.mode().iloc[0]
kept = (winners == usual).mean()
pd.DataFrame({"usual subset": usual, "share of splits": kept, "stable": kept >= 0.8})

# %% [markdown]
# Only 2<!--stable--> of the eight choices are stable, so a single Table 4 is partly a record of chance. The claim itself is about squared error: own subsets should beat the one subset that cross-validation would choose for all emotions. The effect is the share of that error which they save.

# %%
saved = {setting: [] for setting in SETTINGS}
for (setting, number), model in models.items():
    least = model.cv_results_.groupby(["blocks", "target"]).mse.min()
    common = " + ".join(least.groupby("blocks").sum().idxmin())
    truth = Y.iloc[splits[number][1]].to_numpy()
    own_error = np.mean((predictions[setting, number]["hybrid"] - truth) ** 2)
    common_error = np.mean((predictions[setting, number][common] - truth) ** 2)
    saved[setting].append(1 - own_error / common_error)

# %%
own_subsets = chapter.verdict({s: metrics.paired_test(v) for s, v in saved.items()})
print("Verdict:", chapter.overall(own_subsets.verdict))
own_subsets

# %% [markdown]
# The paper gives no size, so this one is *inconclusive*<!--choice_verdict-->: if own subsets save anything, it is a few percent.
#
# ## The cost of a zero
#
# Under the literal settings the hybrid's KL is 0.731<!--literal_kl-->, hardly better than the baseline's 0.767<!--baseline_kl-->, although it is well ahead by the other measures. Whenever an output was clipped to zero and one viewer of eleven chose that emotion anyway, KL charges $\frac{1}{11} \ln \frac{1/11}{10^{-10}} = 1.9$ nats. The $10^{-10}$ is only [our convention](02_what_viewers_feel.ipynb) for scoring a zero.

# %% tags=["hide-input"]
# Draw KL against the value that stands in for a zero.
zeros = np.logspace(-16, -2, 15)
lines = {
    "hybrid, clipped": ("literal", "hybrid", plots.WARM),
    "hybrid, defaults": ("defaults", "hybrid", plots.ACCENT),
    "baseline": ("defaults", "baseline", plots.MUTED),
}
for label, (setting, method, color) in lines.items():
    kl = []
    for number, (_, test) in enumerate(splits):
        pair = (Y.iloc[test], predictions[setting, number][method])
        kl.append([metrics.kl_divergence(*pair, zero).mean() for zero in zeros])
    plt.semilogx(zeros, np.mean(kl, axis=0), color=color, label=label)
plt.legend(loc="lower left")
plt.gca().set(xlabel="Least share that KL allows", ylabel="KL (nats)", ylim=(0, None))
plt.title(f"The same predictions under different conventions ({data.name})")
chapter.show("KL against the least share allowed, for two hybrids and the baseline.")

# %% [markdown]
# The clipped model beats the baseline or loses to it as we please. The default model, at 0.513<!--hybrid_kl-->, predicts no zeros and does not care. The paper states no convention, so its KL cannot be compared closely with anything.
#
# ## The paper's data
#
# Emotion6 ([Peng et al., 2015](../book/references.md#peng-et-al-2015)) has a fixed split of 1,386 training and 594 test pictures. The stored run did not have its pictures. It uses the real ratings with two feature files computed by others, CLIP embeddings and 168 handcrafted values, so it tests the learner and not our extractors. First we check the labels against the paper's Table 2.

# %%
TABLE_2 = {"anger": 31, "disgust": 245, "fear": 329, "joy": 638}
TABLE_2 |= {"sadness": 308, "surprise": 104, "neutral": 325}
sizes = paper.emotions.idxmax(axis=1).value_counts()
same_sizes = sizes.to_dict() == TABLE_2
print("The class sizes are those of Table 2:", same_sizes)
pd.DataFrame({paper.name: sizes, "Table 2": TABLE_2}, dtype="Int64").T

# %%
F = chapter.features(paper, BLOCKS, device)
E = paper.emotions
[(train, test)] = paper.splits(1)
guesses = {"baseline": E.iloc[train].mean()}
for setting in ("literal", "defaults"):
    model = al.HybridSVR(**SETTINGS[setting]).fit(F.iloc[train], E.iloc[train])
    guesses[setting] = model.predict(F.iloc[test])

# %%
truth = E.iloc[test]
on_paper = {name: metrics.distribution_scores(truth, q) for name, q in guesses.items()}
on_paper = pd.DataFrame(on_paper).T[scores.columns]
on_paper

# %% [markdown]
# Table 2 *holds*<!--sizes_verdict-->. The paper prints 0.493, 0.839 and 52.0%, which *could not be tested* without the pictures. With CLIP's features its learner reaches 0.264<!--paper_kl-->, 0.908<!--paper_bc--> and 67.3%<!--paper_accuracy--> under our defaults. Clipping costs here too, with a KL of 0.384<!--paper_literal_kl-->, but that is still well under the baseline's 0.606<!--paper_baseline_kl-->.
#
# ## Are divided audiences harder?
#
# The paper observes that its errors fall on pictures with high entropy, on which viewers disagree. On each split we take the rank correlation of entropy and error. We do the same for the baseline, which never looks at a picture and so cannot be confused by one.


# %%
def errors_of(truth, predicted):
    return {
        "KL": metrics.kl_divergence(truth, predicted),
        "1 - Bhattacharyya": 1 - metrics.bhattacharyya(truth, predicted),
        "top emotion wrong": 1 - metrics.dominant_accuracy(truth, predicted),
    }


# %%
rho = {}
for (setting, number), by_method in predictions.items():
    truth = Y.iloc[splits[number][1]]
    ours = pd.DataFrame(errors_of(truth, by_method["hybrid"]))
    constant = pd.DataFrame(errors_of(truth, by_method["baseline"]))
    ours["KL minus the baseline's"] = ours.KL - constant.KL
    for name, table in {setting: ours, "baseline": constant}.items():
        both = table.assign(entropy=entropy(truth, axis=1))
        rho[name, number] = both.corr("spearman").entropy
rho = pd.DataFrame(rho).reindex(ours.columns).T.sort_index()

# %%
judged = {s: chapter.verdict(rho.loc[s].apply(metrics.paired_test)) for s in SETTINGS}
divided = judged["defaults"].assign(baseline=rho.loc["baseline"].mean())
words = pd.DataFrame({s: table.verdict for s, table in judged.items()})
divided["in all settings"] = words.nunique(axis=1) == 1
found = divided.verdict.unique()
entropy_verdict = found[0] if len(found) == 1 else "depends on the measure"
print("Verdict:", entropy_verdict)
divided.round(3).astype(object).fillna("")

# %% [markdown]
# The answer *depends on the measure*<!--entropy_verdict-->. The top emotion is missed more often when viewers disagree (+0.17<!--label_rho-->), as it must be near a tie, while KL *falls* (−0.18<!--kl_rho-->), because a vague prediction suits a divided audience. The baseline shows both signs too, so they tell us about the measures and not about the SVR. What does belong to the model is in the last row: its lead over the baseline shrinks as entropy grows (+0.27<!--lead_rho-->). In that sense the paper is right.
#
# ## One label per picture
#
# In ArtPhoto ([Machajdik and Hanbury, 2010](../book/references.md#machajdik-and-hanbury-2010)) each of 806 photographs (the paper counts 807) has a single emotion, the one that its photographer meant to evoke. The paper (section 6.1) trains a classifier for each emotion against all the others, repeats the positive examples until the sides are equal, and chooses subsets by *average true positive rate*: the mean of the recall on positives and on negatives, which is 0.5 for any guess.
#
# `al.HybridSVC` weights the positives, which is the same as repeating them, and does so inside each fold. Repeating them before splitting would put copies of one picture on both sides. For the same reason we keep ArtPhoto's duplicate photographs in one fold.

# %%
A = chapter.features(art, BLOCKS, device)
labels = art.emotions.idxmax(axis=1)
classifiers = {
    "defaults": al.HybridSVC(),
    "literal": al.HybridSVC(scale=["low_level"], equal_blocks=False),
    "literal, equal blocks": al.HybridSVC(scale=["low_level"]),
}

# %%
rates = {}
uses = {}
for setting, svc in classifiers.items():
    for fold, (train, test) in enumerate(art.folds()):
        svc.fit(A.iloc[train], labels.iloc[train], art.groups.iloc[train])
        uses[setting, fold] = svc.selection_.blocks.map(lambda s: "low_level" in s)
        members = labels.iloc[test].to_numpy()[:, None] == svc.classes_
        for method, margins in svc.subset_margins(A.iloc[test]).items():
            rate = metrics.true_positive_rate(members, margins)
            rates[setting, method, fold] = pd.Series(rate, svc.classes_)
rates = pd.DataFrame(rates).T.sort_index()

# %% tags=["hide-input"]
# Draw the default hybrid's rates.
dots = rates.loc["defaults", "hybrid"].assign(chance=0.5)
plots.compare(dots, "Average true positive rate", "chance")
plt.title(f"The hybrid classifier on each emotion ({art.name})")
chapter.show("Average true positive rate for each emotion over five folds, and chance.")

# %% [markdown]
# This is the counterpart of the paper's Figure 5. The mean rate is 0.70<!--art_rate-->. Our copy lacks that figure's values, so its match with a CNN *could not be tested*. In the paper's Table 4, five of the eight emotions choose low-level features, which it puts down to artists' deliberate use of light and color. In how many of our five folds does each choose them?

# %%
folds_using = pd.DataFrame(uses).T.groupby(level=0).sum().astype(int)
with_low_level = (folds_using >= 3).sum(axis=1)
folds_using.assign(**{"emotions with 3 or more": with_low_level}).T

# %% [markdown]
# With the paper's scaling 3<!--art_literal--> emotions mostly do, with equal blocks 5<!--art_equal-->, and with our defaults 4<!--art_defaults-->. So the paper's count is within reach of the settings. But four of the seven subsets contain the block, and choosing at random would give about five as well. The direct test is what these features do to the mean rate.

# %%
mean_rate = rates.mean(axis=1)
tests = {}
for setting in classifiers:
    rate = mean_rate[setting]
    alone = rate["low_level"] - 0.5
    added = rate["low_level + objects + places"] - rate["objects + places"]
    tests["alone, over chance", setting] = metrics.paired_test(alone, test_size=0.2)
    tests["added to concepts", setting] = metrics.paired_test(added, test_size=0.2)

# %%
in_art = chapter.verdict(tests).sort_index()
on_art = in_art.verdict.groupby(level=0).agg(chapter.overall)
print(on_art.to_string())
in_art

# %% [markdown]
# The claim that low-level features carry emotion in art *holds*<!--art_verdict-->. Whether they add to the concepts is *inconclusive*<!--art_added_verdict-->.
#
# ## Where we depart from the paper
#
# The paper chooses subsets by "training MSE". We read that as the cross-validated error within the training set, because error on the fitted rows is no estimate of the error on new ones, as exercise 1 shows. A row whose outputs are all clipped becomes the training mean. Our networks are newer and our low-level features are a reconstruction.
#
# ## Takeaways
#
# - Concepts predict emotion better than color and texture do.
# - Choosing features per emotion gained less here than the paper reports, if anything.
# - Scale blocks to equal weight before you compare them, or the widest one decides.
# - Clipping makes KL depend on a convention. Better never to predict zero, as [a later chapter's learner](10_better_learners.ipynb) does by design.
#
# ## Exercises

# %% [markdown]
# **1.** Take "training MSE" literally: pass one "fold" that tests on the rows it trains on. What error does the search claim, and what does it get on new pictures?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# train, test = splits[0]
# everything = np.arange(len(train))
# naive = al.HybridSVR(cv=[(everything, everything)]).fit(X.iloc[train], Y.iloc[train])
# for name, model in {"fitted rows": naive, "held out": models["defaults", 0]}.items():
#     error = np.mean((model.predict(X.iloc[test]) - Y.iloc[test].to_numpy()) ** 2)
#     print(f"{name}: claims {model.selection_.mse.mean():.4f}, gets {error:.4f}")
# ```
#
# It prints:
#
# ```text
# fitted rows: claims 0.0014, gets 0.0187
# held out: claims 0.0175, gets 0.0184
# ```
#
# Error on the fitted rows rewards memorizing, so that search claims a small fraction of the error that it gets, while the held-out claim is about right; on this small grid, the two models predict equally well.
#
# </details>

# %% [markdown]
# **2.** Mend the literal model's zeros without retraining: mix its prediction with a tenth of the training mean.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# truth = Y.iloc[splits[0][1]]
# clipped = predictions["literal", 0]["hybrid"]
# mixed = 0.9 * clipped + 0.1 * predictions["literal", 0]["baseline"].to_numpy()
# for name, predicted in {"clipped": clipped, "mixed": mixed}.items():
#     print(f"{name}: KL {metrics.kl_divergence(truth, predicted).mean():.3f}")
# ```
#
# It prints:
#
# ```text
# clipped: KL 0.759
# mixed: KL 0.598
# ```
#
# KL falls sharply, although no share has moved by more than a tenth, because the zeros are gone.
#
# </details>

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():

    def interval(origin, name, row, spec, tolerance, scale=1):
        ends = scale * row[["effect", "low", "high"]].add_prefix(f"{name}_")
        chapter.record(origin, spec, tolerance, **ends)

    chapter.record(data, ".0%", 0.02, drowning=parts[low] / sum(parts.values()))
    chapter.claim(data, svr_by_hand=agrees)
    bc = means.Bhattacharyya
    chapter.record(
        data,
        ".3f",
        0.006,
        low_level_bc=bc["defaults", low],
        concepts_bc=bc["defaults", concepts],
    )
    chapter.record(
        data,
        ".3f",
        0.006,
        hybrid_bc=bc["defaults", "hybrid"],
        baseline_bc=bc["defaults", "baseline"],
    )
    chapter.record(
        data,
        ".3f",
        0.015,
        hybrid_kl=means.KL["defaults", "hybrid"],
        baseline_kl=means.KL["defaults", "baseline"],
    )
    chapter.record(data, ".3f", 0.08, literal_kl=means.KL["literal", "hybrid"])

    first = ("Bhattacharyya", "defaults")
    interval(data, "concept", over_low_level.loc[first], "+.3f", 0.006)
    chapter.record(
        data, concept_verdict=chapter.overall(over_low_level.verdict["Bhattacharyya"])
    )
    by_measure = over_low_level.verdict.groupby(level=0).agg(chapter.overall)
    chapter.record(data, "", None, concept_kl_verdict=by_measure.KL)
    chapter.record(data, "", None, concept_accuracy_verdict=by_measure.accuracy)
    chapter.claim(
        data, concepts_lead=(over_low_level.low.drop("literal", level=1) > 0).all()
    )
    interval(data, "hybrid", over_subsets.loc[first], "+.3f", 0.005)
    words = over_subsets.verdict.groupby(level=0).agg(chapter.overall)
    chapter.record(
        data,
        "",
        None,
        hybrid_verdict=words.Bhattacharyya,
        hybrid_accuracy_verdict=words.accuracy,
        hybrid_kl_verdict=words.KL,
    )
    chapter.claim(
        data, hybrid_gains_less=(over_subsets.high["Bhattacharyya"] < 0.008).all()
    )
    interval(data, "together", together.iloc[0], "+.1f", 2, 100)
    chapter.record(data, together_verdict=chapter.overall(together.verdict))
    chapter.record(data, "d", 2, stable=(kept >= 0.8).sum())
    interval(data, "choice", own_subsets.iloc[0], "+.1%", 0.02)
    chapter.record(data, choice_verdict=chapter.overall(own_subsets.verdict))
    rhos = divided.effect.set_axis(["kl_rho", "bc_rho", "label_rho", "lead_rho"])
    chapter.record(data, "+.2f", 0.05, **rhos)
    chapter.record(data, entropy_verdict=entropy_verdict)
    chapter.claim(data, same_signs=(divided.effect * divided.baseline).min() > 0)
    chapter.claim(data, entropy_survives=divided["in all settings"].all())

    chapter.record(paper, sizes_verdict="holds" if same_sizes else "does not hold")
    chapter.record(
        paper,
        ".3f",
        0.01,
        paper_kl=on_paper.KL.defaults,
        paper_bc=on_paper.Bhattacharyya.defaults,
        paper_baseline_kl=on_paper.KL.baseline,
    )
    chapter.record(paper, ".3f", 0.05, paper_literal_kl=on_paper.KL.literal)
    chapter.record(paper, ".1%", 0.015, paper_accuracy=on_paper.accuracy.defaults)

    chapter.record(art, ".2f", 0.02, art_rate=mean_rate["defaults", "hybrid"].mean())
    counts = with_low_level[list(classifiers)].set_axis(
        ["art_defaults", "art_literal", "art_equal"]
    )
    chapter.record(art, "d", 2, **counts)
    interval(art, "art", in_art.loc["alone, over chance", "defaults"], "+.2f", 0.03)
    interval(
        art, "art_added", in_art.loc["added to concepts", "defaults"], "+.2f", 0.03
    )
    chapter.record(
        art,
        art_verdict=on_art["alone, over chance"],
        art_added_verdict=on_art["added to concepts"],
    )
