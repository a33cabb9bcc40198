# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Fusing classifiers
#
# Is evidence theory a better way to combine classifiers than taking their mean?
#
# The evidence paper ([Liu et al., 2011](../book/references.md#liu-et-al-2011), section 4) says so. It sorts pictures into the four quadrants of the circumplex, from ten low-level sources, and reports 54.7% for evidence theory against 53.1% for the best simple rule. It gives no spread and no baseline.
#
# **You will learn** how real SVM outputs become masses, whether the paper's results carry over to another set, what happens when strong sources join the weak ones, and what evidence theory offers besides accuracy.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses OASIS's ratings and features, which are built in. The prose describes the stored run.

# %% tags=["parameters"]
dataset = "oasis"  # "iaps", if you have a copy, is the paper's own experiment
repeats = 10  # 80/20 splits of each kind
device = "auto"

# %%
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import compute_sample_weight

import affectlib as al
from affectlib import chapter, evidence, metrics, plots

chapter.start()
data = chapter.load(dataset)

# %% [markdown]
# ## Four simple rules
#
# Three classifiers give these scores for two classes: (0.9, 0.2), (0.4, 0.5) and (0.1, 0.3). The paper's Equations 6 to 9 combine the scores $q^s_k$ of source $s$ for class $k$ as
#
# $$
# \begin{aligned} & \operatorname{mean}_s q^s_k, \quad \min_s q^s_k, \quad \max_s q^s_k, \\ & \textstyle\sum_s \, [\,k = \arg\max_l q^s_l\,]. \end{aligned} \qquad (9.1)
# $$
#
# The last is our reading of its majority vote: it counts the sources whose best class is $k$, and we let the mean break ties.


# %%
def simple_rules(scores):
    """Equation 9.1: (sources, pictures, classes) -> (pictures, classes), by rule."""
    mean = scores.mean(axis=0)
    votes = (scores == scores.max(axis=2, keepdims=True)).sum(axis=0)
    extremes = {"max": scores.max(axis=0), "min": scores.min(axis=0)}
    return extremes | {"mean": mean, "majority": votes + mean / 1000}


example = simple_rules(np.array([[[0.9, 0.2]], [[0.4, 0.5]], [[0.1, 0.3]]]))
pd.DataFrame({rule: fused[0] for rule, fused in example.items()}, ["first", "second"])

# %% [markdown]
# Two rules choose the first class and two the second. None of the rules in Equation 9.1 asks how good each classifier is. Evidence fusion does: as [the last chapter](08_evidence_by_hand.ipynb) showed, it weights each classifier by its precision and lets it abstain.
#
# ## The task
#
# The paper's pictures, IAPS, are released only under a signed agreement, so its own figures *could not be tested*. The stored run uses OASIS ([Kurdi et al., 2017](../book/references.md#kurdi-et-al-2017)), an open set built for the same purpose, with the quadrants cut at the middle of the scale. Beside the paper's ten weak sources we load five strong ones, for later.

# %%
WEAK = list(al.low_level.SOURCES)
STRONG = ["objects", "places", "affect", "prior", "embedding"]
X = chapter.features(data, WEAK + STRONG, device)
y = data.quadrants
random_splits = data.splits(repeats, 0.2, grouped=False)
y.value_counts().to_frame("pictures").assign(share=y.value_counts(normalize=True))

# %% [markdown]
# The classes are unequal, so always naming the largest is right for 43.6%<!--majority--> of the pictures. The paper's "classification rate" is not fooled by that. Its 54.7% is the mean of the four quadrants' recalls, or *balanced accuracy*, on which any constant answer scores 25%. That is our measure too.


# %%
def balanced_accuracy(truth, said):
    right = truth == np.asarray(said)
    return right.groupby(truth).mean().mean()


# %% [markdown]
# ## From SVMs to masses
#
# Here is the paper's method on one split and two sources. Each source gets an SVM per class, in which the members weigh as much as the rest. Its precisions come from held-out outputs, with one extra right and one extra wrong answer.

# %%
train, test = random_splits[0]
known = y.iloc[train]
members = [(known == name).to_numpy() for name in np.unique(known)]
inner = list(StratifiedKFold(5).split(known, known))


# %%
def one_against_all(features, member):
    """An SVM's outputs for the test pictures, and the precisions of its yes and no."""
    weights = {True: (~member).sum() / member.sum()}
    svm = SVC(C=1, gamma=0.5 / features.shape[1], class_weight=weights)
    said = cross_val_predict(svm, features[train], member, cv=inner)
    yes = (member[said].sum() + 1) / (said.sum() + 2)
    no = ((~member)[~said].sum() + 1) / ((~said).sum() + 2)
    svm.fit(features[train], member)
    return svm.decision_function(features[test]), (yes, no)


# %%
two = al.select(X, "hsv_moments", "tamura")
masses = []
for source in ("hsv_moments", "tamura"):
    block = al.select(two, source)
    features = StandardScaler().fit(block.iloc[train]).transform(block)
    svms = [one_against_all(features, member) for member in members]
    outputs = np.column_stack([output for output, _ in svms])  # (pictures, classes)
    precisions = np.column_stack([pair for _, pair in svms])  # (2, classes)
    masses.extend(evidence.classifier_masses(outputs, precisions))
by_hand = evidence.pignistic(evidence.combine(masses))
print(f"{len(masses)} mass functions for each of {len(by_hand)} pictures")

# %%
model = al.EvidenceFusion("dempster", C=[1], gamma=[1], cv=inner)
library = model.fit(two.iloc[train], known).predict_proba(two.iloc[test])
agrees = np.abs(library - by_hand).mean() < 0.005
print("The library agrees:", agrees)

# %% [markdown]
# `al.EvidenceFusion` does the same for every source, and also tunes $C$ and $\gamma$ within the training set. We fit it on ten random splits, as the paper does; again with no tuning, since the paper gives no grid; and on ten splits that keep each of OASIS's themes on one side. This is the chapter's slowest step.

# %%
setups = {
    "defaults": (al.EvidenceFusion(), random_splits, None),
    "no tuning": (al.EvidenceFusion(C=[1], gamma=[1]), random_splits, None),
    "new themes": (al.EvidenceFusion(), data.splits(repeats, 0.2), data.groups),
}

# %%
runs = {setting: [] for setting in setups}
for setting, (template, splits, groups) in setups.items():
    for train, test in splits:
        together = None if groups is None else groups.iloc[train]
        model = clone(template).fit(X.iloc[train], y.iloc[train], together)
        run = SimpleNamespace(model=model, known=y.iloc[train], truth=y.iloc[test])
        run.new = X.iloc[test]
        run.margins = model.margins(run.new)  # (sources, pictures, classes)
        run.scores = model.source_scores(run.new)  # the same, as probabilities
        runs[setting].append(run)

# %% [markdown]
# All rules share these SVMs. A *method* is now any function that turns one run into scores for each class, and `rates` gives its balanced accuracy on every split.


# %%
def rates(method, setting="defaults", **options):
    rows = []
    for run in runs[setting]:
        rate = {}
        for name, scores in method(run, **options).items():
            said = run.model.classes_[scores.argmax(axis=1)]
            rate[name] = balanced_accuracy(run.truth, said)
        rows.append(rate)
    return pd.DataFrame(rows)


# %%
def each_source(run):
    return dict(zip(run.model.sources_, run.scores, strict=True))


alone = {setting: rates(each_source, setting) for setting in setups}

# %% [markdown]
# ## Each source alone
#
# The paper's Figure 6 tests each source in another way, with one SVM for the side of valence and one for the side of arousal. We add that design.

# %%
weak_X = al.select(X, *WEAK)
rows = []
for train, test in random_splits:
    said = []
    for _, side in y.str.split(", ", expand=True).items():
        svm = al.HybridSVC(subsets=WEAK).fit(weak_X.iloc[train], side.iloc[train])
        margins = svm.subset_margins(weak_X.iloc[test])
        said.append(pd.DataFrame({s: svm.classes_[margins[s].argmax(1)] for s in WEAK}))
    quadrants = said[0] + ", " + said[1]
    rows.append({s: balanced_accuracy(y.iloc[test], quadrants[s]) for s in WEAK})
alone["two SVMs"] = pd.DataFrame(rows)

# %% tags=["hide-input"]
# Draw each weak source's rate under both designs.
figure, axes = plt.subplots(1, 2, figsize=(7.4, 4), sharex=True, sharey=True)
designs = {"two SVMs": "an SVM per rating", "defaults": "an SVM per quadrant"}
for ax, (setting, title) in zip(axes, designs.items(), strict=True):
    dots = alone[setting][WEAK].assign(chance=0.25)
    plots.compare(dots, "Balanced accuracy", "chance", ax).set_title(title)
figure.suptitle(f"Each source alone ({data.name})")
chapter.show("Balanced accuracy of each of the ten sources, under two designs.")

# %% [markdown]
# The paper finds that texture (LBP, Tamura) is the best source, and that harmony and dynamism "carry important information". Our copy lacks the figure's values, so [the rule for verdicts](05_admixture.ipynb) has only directions to go by. We set the better of the two textures against the best of the color and line sources, and each of the two single values against chance.

# %%
others = [s for s in WEAK if s not in ("lbp", "tamura", "cooccurrence")]
tests = {}
for setting, table in alone.items():
    texture = table[table[["lbp", "tamura"]].mean().idxmax()]
    rival = table[table[others].mean().idxmax()]
    tests["texture is best", setting] = metrics.paired_test(texture, rival, 0.2)
    for source in ("harmony", "dynamism"):
        tests[source, setting] = metrics.paired_test(table[source], 0.25, 0.2)

# %%
sources = chapter.verdict(tests).sort_index()
on_sources = sources.verdict.groupby(level=0).agg(chapter.overall)
print(on_sources.to_string())
sources

# %% [markdown]
# LBP and the best color source are level. The difference is +0.3<!--texture_effect--> points, with an interval from −6.3<!--texture_low--> to +6.8<!--texture_high-->, so the claim for texture is *inconclusive*<!--texture_verdict-->. Harmony is a little above chance, clearly so only in some settings, and its verdict is *inconclusive*<!--harmony_verdict-->. For dynamism it is *inconclusive*<!--dynamism_verdict-->.
#
# ## The paper's comparison
#
# For the simple rules, a logistic curve turns each SVM's output into a probability. Left to itself that curve would learn the class sizes, and with sources this weak every rule would then name the largest quadrant nearly every time, and score 25%. Any win over that would be an artifact. So `source_scores` takes the classes to be equally common, as balanced accuracy does.
#
# The paper's precisions follow the class sizes too. We keep them so, and try them at equal sizes as one more setting. Another is the `saturation`, the output at which a membership function reaches 1.


# %%
def equal_precisions(run):
    """Each SVM's held-out precision of yes and no, if the classes were equally common."""
    weights = compute_sample_weight("balanced", run.known)
    precisions = np.empty_like(run.model.precisions_)
    for s, k in np.ndindex(len(precisions), len(run.model.classes_)):
        member = run.known == run.model.classes_[k]
        said = run.model.held_out_[s, :, k] > 0
        options = {"average": None, "sample_weight": weights, "zero_division": 0}
        precisions[s, :, k] = precision_score(member, said, labels=[1, 0], **options)
    return precisions


# %%
def fuse(run, sources=WEAK, saturation=1, equal=False):
    """The four simple rules and Dempster's, on the named sources."""
    used = np.isin(run.model.sources_, sources)
    precisions = equal_precisions(run) if equal else run.model.precisions_
    pairs = zip(run.margins[used], precisions[used], strict=True)
    masses = [evidence.classifier_masses(*pair, saturation) for pair in pairs]
    fused = evidence.combine(np.concatenate(masses))
    return simple_rules(run.scores[used]) | {"dempster": evidence.pignistic(fused)}


# %%
weak = {setting: rates(fuse, setting) for setting in setups}
weak["equal precisions"] = rates(fuse, equal=True)
weak["saturation 0.25"] = rates(fuse, saturation=0.25)
weak["saturation 2"] = rates(fuse, saturation=2)
pd.DataFrame({setting: table.mean() for setting, table in weak.items()}).T

# %% [markdown]
# This is our version of the last row of the paper's Table 1, where Dempster's rule leads the best simple rule by 1.6 points. (The printed totals for the maximum and the mean, 51.87 and 53.10, look swapped when set against their columns. The lead is the same either way.)

# %%
SIMPLE = ["max", "min", "mean", "majority"]
tests = {}
for setting, table in weak.items():
    rival = table[SIMPLE].mean().idxmax()
    tests[setting, rival] = metrics.paired_test(table.dempster, table[rival], 0.2)
contest = chapter.verdict(tests, claimed=0.016)
print("Verdict:", chapter.overall(contest.verdict))
contest

# %% [markdown]
# The best simple rule gets 39.9%<!--weak_simple-->. Dempster's rule gets 38.8%<!--weak_equal--> where it too has equal class sizes, which is the fair contest, and 36.9%<!--weak_dempster--> with the paper's precisions. We see no sign of the paper's lead, and several intervals end just below it, so near the edge that another processor can tip them. But the fair contest leaves room for that lead, if only by a point. The verdict is *inconclusive*<!--evidence_verdict-->.
#
# Splitting by theme lowers every rule, and Dempster's to 31.8%<!--weak_grouped-->. Even color and texture profit from having seen a picture's relatives.
#
# ## Strong sources among the weak
#
# Neither paper tried the obvious next step: give the evidence paper the concept paper's features. We add objects and places, the SigLIP 2 embedding, and two blocks built on phrases about affect, which [the next chapter](10_better_learners.ipynb) explains.
#
# This sets up the echo of the last chapter. Ten weak sources, which make the same mistakes, can outvote a strong one. So the library's default rule learns a *trust* $t_s$ between 0 and 1 for each source, and discounts it by $1 - t_s$. Under Dempster's rule the plausibilities $\mathrm{pl}_s(k)$ of a class multiply, and discounting pulls each toward 1:
#
# $$
# p(k) \propto \prod_s \bigl(1 - t_s + t_s \, \mathrm{pl}_s(k)\bigr). \qquad (9.2)
# $$
#
# With Equation 9.2 computed from held-out outputs, the trusts maximize
#
# $$
# \sum_i \ln p_i(y_i) - 2 \sum_s t_s. \qquad (9.3)
# $$
#
# The first term is the likelihood of the training labels. The second makes a source pay for its trust, which keeps most of the useless ones out.


# %%
def fuse_all(run):
    fused = fuse(run, WEAK + STRONG)
    fused["dempster, equal sizes"] = fuse(run, WEAK + STRONG, equal=True)["dempster"]
    return fused | {"discounted": run.model.predict_proba(run.new)}


strong = {}
for setting in ("defaults", "new themes"):
    strong[setting] = alone[setting][STRONG].join(rates(fuse_all, setting))

# %% tags=["hide-input"]
# Draw the strong sources and the rules on all fifteen.
figure, axes = plt.subplots(1, 2, figsize=(7.4, 4.2), sharex=True, sharey=True)
titles = ["random splits", "new themes"]
for ax, table, title in zip(axes, strong.values(), titles, strict=True):
    dots = table.rename(columns={s: f"{s} alone" for s in STRONG}).assign(chance=0.25)
    plots.compare(dots, "Balanced accuracy", "chance", ax).set_title(title)
figure.suptitle(f"Strong sources, and rules on all fifteen ({data.name})")
chapter.show(
    "Balanced accuracy of five strong sources and of seven rules on all fifteen."
)

# %% [markdown]
# Our own rule gets the same test as the paper's: how far is it ahead of each kind of rival?

# %%
kinds = {"Dempster": ["dempster"], "Dempster, equal sizes": ["dempster, equal sizes"]}
kinds |= {"best simple rule": SIMPLE, "best source": STRONG}
tests = {}
for setting, table in strong.items():
    for kind, rivals in kinds.items():
        rival = table[table[rivals].mean().idxmax()]
        tests[kind, setting] = metrics.paired_test(table.discounted, rival, 0.2)
ours = chapter.verdict(tests).sort_index()
ahead = ours.verdict.groupby(level=0).agg(chapter.overall)
print(ahead.to_string())
ours

# %% [markdown]
# On random splits the best single source gets 74.2%<!--strong_single-->. Fusing all fifteen by the paper's rule *lowers* that to 65.4%<!--strong_dempster-->, and even the plain maximum, at 73.3%<!--strong_max-->, does better. Learned discounts bring it back to 74.5%<!--strong_discounted-->, and that lead over Dempster's rule *holds*<!--discount_verdict-->. With its precisions at equal class sizes, Dempster's rule gets 69.8%<!--strong_equal-->, and the interval of our lead over that starts near zero: the verdict is *inconclusive*<!--discount_equal_verdict-->.
#
# A lead over the best simple rule (74.4%<!--strong_simple-->) is *inconclusive*<!--over_simple_verdict-->, and one over the best source is *inconclusive*<!--over_source_verdict-->. The mean has a discount of its own: a weak source's probabilities are all near a quarter, so they hardly move it. What evidence adds is not accuracy, but an account of whom it believes and how far.

# %% tags=["hide-input"]
# Draw the learned trusts.
trust = 1 - pd.DataFrame([run.model.discounts_ for run in runs["defaults"]])
plots.compare(trust, "Trust")
plt.title(f"How far each source is believed ({data.name})")
chapter.show("The learned trust in each of the fifteen sources.")

# %% [markdown]
# The embedding and the two phrase blocks carry the decision. Objects and places are far better than any low-level source, yet they get little trust too, because they add little to those three. The price is no guarantee: dynamism, which alone is near chance, keeps about a fifth of full trust.
#
# ## What evidence is for
#
# Each fused answer also comes with an account of itself. Here is one held-out picture.

# %%
first = runs["defaults"][0]
account = first.model.explain(first.new.head(1))
parts = {"belief": account.belief, "pignistic": account.pignistic}
pd.concat(parts | {"plausibility": account.plausibility}).droplevel(1).T

# %% [markdown]
# A model that knows when it is unsure can *abstain*, and hand the doubtful pictures to a person. That needs a stated 80% to mean 80%, so from here on we count plain accuracy.

# %%
answers = []
for run in runs["defaults"]:
    fused = fuse_all(run)
    for rule in ("dempster", "discounted"):
        table = pd.DataFrame({"rule": rule, "confidence": fused[rule].max(axis=1)})
        said = run.model.classes_[fused[rule].argmax(axis=1)]
        answers.append(table.assign(right=said == run.truth.to_numpy()))
answers = pd.concat(answers).sort_values("confidence", ascending=False)
calibration = answers.groupby("rule").mean()
calibration

# %% tags=["hide-input"]
# Draw accuracy under abstention, and calibration.
figure, (left, right) = plt.subplots(1, 2, figsize=(7.4, 3.3))
coverage = np.linspace(0.1, 1, 19)
for rule, table in answers.groupby("rule"):
    accuracy = [table.right.head(int(share * len(table))).mean() for share in coverage]
    left.plot(coverage, accuracy, label=rule)
    delivered, stated = calibration_curve(
        table.right, table.confidence, n_bins=8, strategy="quantile"
    )
    right.plot(stated, delivered, "o-")
right.axline((0.5, 0.5), slope=1, color=plots.MUTED, linewidth=1, label="as stated")
left.set(xlabel="Share answered, surest first", ylabel="Accuracy on those")
right.set(xlabel="Pignistic probability of the answer", ylabel="Share right")
left.legend()
right.legend()
figure.suptitle(f"Abstention and calibration, all fifteen sources ({data.name})")
chapter.show("Left: accuracy against the share answered. Right: calibration curves.")

# %% [markdown]
# On the surer half of the pictures, the discounted model is right 90%<!--half_accuracy--> of the time. Plain Dempster claims 94%<!--dempster_confidence--> on average and delivers 71%<!--dempster_right-->: it has counted the same evidence several times. The discounted model claims 84%<!--discounted_confidence--> and delivers 77%<!--discounted_right-->, which is closer and still bold.
#
# Last, sources fail. A missing source (NaN in its columns) becomes ignorance, with no retraining. A corrupted source is worse, because it still speaks. We imitate that by giving each test picture another picture's values.


# %%
def damaged(run, blocks):
    """Accuracy when `blocks` are missing, and when they are corrupted."""
    hit = run.new.columns.isin(al.select(X, *blocks).columns)
    swapped = np.roll(run.new, len(run.new) // 2, axis=0)
    accuracy = {}
    for name, values in {"missing": np.nan, "corrupted": swapped}.items():
        case = pd.DataFrame(np.where(hit, values, run.new), run.new.index, X.columns)
        accuracy[name] = run.model.score(case, run.truth)
    return accuracy


# %%
damage = {}
for name, blocks in {"embedding": STRONG[4:], "all three trusted": STRONG[2:]}.items():
    per_split = pd.DataFrame([damaged(run, blocks) for run in runs["defaults"]])
    damage[name] = per_split.agg(["mean", "std"]).unstack()
damage = pd.DataFrame(damage).T
damage

# %% [markdown]
# Without the embedding, accuracy is still 76%<!--missing-->, because the other two trusted sources cover for it. With a corrupted one it is 63%<!--corrupted-->. Losing all three leaves 47%<!--all_missing-->, little more than naming the largest quadrant, since the trusts were not learned for that case. If all three lie, it is 31%<!--all_corrupted-->. So when you doubt a source, withhold it.
#
# ## Where we depart from the paper
#
# We use OASIS in place of IAPS, so our figures and the paper's are not one contest. The SVMs are balanced and their precisions are held out. Learned discounts and abstention are additions.
#
# ## Takeaways
#
# - On low-level sources we found no lead for Dempster's rule, and could not rule out the paper's. A lead of 1.6 points is smaller than the noise in a set of this size.
# - Use the paper's measure, and give every rule the same class priors.
# - Dempster's rule counts correlated evidence again and again. Learned discounts repair that, but do not clearly beat the mean.
# - A discounted answer comes with a usable confidence, and survives a missing source better than a corrupted one.
#
# ## Exercises

# %% [markdown]
# **1.** Stage the unfair contest. Let the simple rules' probabilities follow the class sizes, with `priors="sizes"`, and compare the mean with Dempster's rule on the weak sources.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# model = al.EvidenceFusion(priors="sizes")
# model.fit(weak_X.loc[first.known.index], first.known)
# for rule in ("mean", "dempster"):
#     said = model.set_params(rule=rule).predict(weak_X.loc[first.truth.index])
#     largest = np.mean(said == first.known.mode()[0])
#     rate = balanced_accuracy(first.truth, said)
#     print(f"{rule}: rate {rate:.0%}; names the largest class {largest:.0%} of the time")
# ```
#
# It prints:
#
# ```text
# mean: rate 25%; names the largest class 100% of the time
# dempster: rate 35%; names the largest class 61% of the time
# ```
#
# Dempster's rule now seems to win by far, only because the mean has stopped naming any class but the largest.
#
# </details>

# %% [markdown]
# **2.** Does Equation 9.3 discount a repeated source away? Fit the embedding alone, and then beside a copy of itself.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# once = al.select(X, "embedding").loc[first.known.index]
# copy = once.rename(columns=lambda name: name.replace("embedding", "copy"))
# for table in (once, once.join(copy)):
#     model = al.EvidenceFusion().fit(table, first.known)
#     print((1 - model.discounts_).round(1).to_dict())
# ```
#
# It prints:
#
# ```text
# {'embedding': 1.0}
# {'embedding': 0.9, 'copy': 0.9}
# ```
#
# It does not: both copies keep most of their trust, because one source's masses are too timid, and hearing them twice makes the labels more likely.
#
# </details>

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():

    def interval(name, row):
        points = 100 * row[["effect", "low", "high"]].add_prefix(f"{name}_")
        chapter.record(data, "+.1f", 3.5, **points)

    chapter.record(data, ".1%", 0.001, majority=y.value_counts(normalize=True).max())
    chapter.claim(data, fusion_by_hand=agrees)
    for name, claim in {
        "texture": "texture is best",
        "harmony": "harmony",
        "dynamism": "dynamism",
    }.items():
        interval(name, sources.loc[claim, "two SVMs"])
        chapter.record(data, **{f"{name}_verdict": on_sources[claim]})

    means = weak["defaults"].mean()
    chapter.record(
        data,
        ".1%",
        0.025,
        weak_dempster=means.dempster,
        weak_equal=weak["equal precisions"].dempster.mean(),
        weak_simple=means[SIMPLE].max(),
    )
    chapter.record(data, ".1%", 0.025, weak_grouped=weak["new themes"].dempster.mean())
    chapter.claim(data, themes_matter=(weak["new themes"].mean() < means).all())
    interval("evidence", contest.loc["defaults"].iloc[0])
    interval("equal", contest.loc["equal precisions"].iloc[0])
    chapter.record(data, "", None, evidence_verdict=chapter.overall(contest.verdict))
    chapter.claim(data, no_lead=(contest.low < 0).all())

    means = strong["defaults"].mean()
    chapter.record(
        data,
        ".1%",
        0.025,
        strong_single=means[STRONG].max(),
        strong_equal=means["dempster, equal sizes"],
        strong_simple=means[SIMPLE].max(),
    )
    chapter.record(
        data,
        ".1%",
        0.025,
        **means[["dempster", "max", "discounted"]].add_prefix("strong_"),
    )
    chapter.record(
        data, ".1%", 0.03, grouped_discounted=strong["new themes"].discounted.mean()
    )
    chapter.record(
        data, ".1%", 0.03, grouped_dempster=strong["new themes"].dempster.mean()
    )
    chapter.claim(data, max_beats_dempster=means["max"] > means.dempster)
    chapter.record(data, discount_verdict=ahead["Dempster"])
    chapter.record(
        data, "", None, discount_equal_verdict=ahead["Dempster, equal sizes"]
    )
    chapter.record(data, over_simple_verdict=ahead["best simple rule"])
    chapter.record(data, over_source_verdict=ahead["best source"])
    chapter.claim(
        data, three_are_trusted=set(trust.mean().nlargest(3).index) == set(STRONG[2:])
    )

    sure = answers.right[answers.rule == "discounted"]
    chapter.record(data, ".0%", 0.03, half_accuracy=sure.head(len(sure) // 2).mean())
    for (rule, column), value in calibration.stack().items():
        chapter.record(data, ".0%", 0.03, **{f"{rule}_{column}": value})
    means = damage.xs("mean", axis=1, level=1)
    chapter.record(data, ".0%", 0.04, **means.loc["embedding"])
    chapter.record(
        data, ".0%", 0.06, **means.loc["all three trusted"].add_prefix("all_")
    )
