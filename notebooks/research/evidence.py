# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The evidence paper
#
# Does evidence theory combine classifiers better than simple rules do, and which low-level features carry emotion?
#
# [Liu et al. (2011)](../../book/references.md#liu-et-al-2011) sort the pictures of IAPS into four quadrants of valence and arousal. This notebook repeats their experiment, figure by figure. [Chapter 8](../08_evidence_by_hand.ipynb) and [chapter 9](../09_fusing_classifiers.ipynb) teach the method.
#
# > **To run this notebook,** follow [Setup](../../book/setup.md), or run `pip install ".[book]"` in the project's folder. By default it uses the built-in OASIS, and downloads nothing.
# >
# > **To rerun the paper's own experiment,** put your copy of IAPS where [the page on data](../../book/data.md#iaps) says, and run `python -m book.rerun evidence dataset=iaps`. That needs no neural network either.

# %% [markdown] tags=["finding"]
# **On OASIS, evidence theory does not beat the plain mean.** It scores 37.5%<!--{fused.evidence.mean() / 100:.1%} ±0.3--> against 39.9%<!--{fused['mean'].mean() / 100:.1%} ±0.3-->, where chance is 25%. The difference of −2.4<!--{table1.effect[EVIDENCE]:+.1f} ±0.3--> points [−6.0<!--{table1.low[EVIDENCE]:+.1f} ±0.3-->, +1.2<!--{table1.high[EVIDENCE]:+.1f} ±0.3-->] rules out the paper's lead of 1.6, though narrowly.<!--assert table1.high[EVIDENCE] < 1.6 and fused[SIMPLE].mean().idxmax() == 'mean'--> Whether texture is the best single source stays open. Harmony and dynamism are not clearly above chance, and are less than 5 points above it.<!--assert fig6.low.max() < 0 and fig6.high[[HARMONY, DYNAMISM]].max() < 5--> We did not have IAPS, so this says whether the claims carry over to other pictures and our reconstruction of the features, and not whether the paper counted right.

# %% tags=["parameters"]
dataset = "oasis_built_in"  # "iaps" is the paper's
themed_dataset = "oasis_built_in"  # for "Past the paper", which a rerun skips
repeats = 32  # 80/20 splits; the paper has ten

# %%
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.utils import compute_sample_weight

import affectlib as al
from affectlib import chapter, evidence, metrics, plots

chapter.start()
pd.set_option("display.float_format", "{:.2f}".format)
data = al.load_dataset(dataset)
chapter.require(data, "valence and arousal")

# %% [markdown]
# ## The protocol
#
# As in the paper's section 4, random splits train on 80% of the pictures and test on 20%, and the features are its ten low-level *sources*. The paper names these without defining them, so they are [our reconstruction](../03_low_level_features.ipynb). It gives no kernel and no grid: our SVMs have an RBF kernel, weigh a class as much as the rest, and are tuned by five folds within the training pictures.
#
# Its *classification rate* is the mean of the four quadrants' recalls, since 54.70 is the mean of its column in Table 1. That is balanced accuracy, on which any constant answer scores 25%. Effects are in points of that rate, with the 95% interval of the corrected resampled t-test. The paper gives no spread.
#
# Each claim gets two questions. Is there an effect? And is it as large as the paper reports or, where we lack its number, as the smallest effect of interest?

# %%
WEAK = list(al.low_level.SOURCES)
X = al.extract(data, WEAK)
y = data.quadrants
splits = data.splits(repeats, 0.2, grouped=False)
train, test = splits[0]
print(f"{len(splits)} splits: {len(train)} pictures to train on, {len(test)} to test")


# %%
def recalls(truth, answers):
    """Percent right, with a row per quadrant and a column for each of `answers`."""
    right = pd.DataFrame(answers, truth.index).eq(truth, axis=0)
    return 100 * right.groupby(truth).mean()


def rates(tables):
    """The classification rates: a row for each split's table of recalls."""
    return pd.DataFrame([table.mean() for table in tables])


def lead(table, ours, rivals):
    """How far the best of `ours` is ahead of the best of `rivals`, over the splits."""
    means = table.mean()
    first = means[ours].idxmax()
    second = means[rivals].idxmax()
    return metrics.paired_test(table[first], table[second], test_size=0.2)


def on_each(splits, work, *inputs, **options):
    """`work` on every split, with a process per core."""
    jobs = [delayed(work)(*split, *inputs, **options) for split in splits]
    return Parallel(n_jobs=-1)(jobs)


# %% [markdown]
# ## Fig. 5: the four quadrants
#
# Our copy of the paper has its text and its table, but not its figures. We cut both scales at their midpoints, and number the quadrants counterclockwise from the upper right, as is usual in geometry.

# %%
NUMERALS = {
    "pleasant, aroused": "I",
    "unpleasant, aroused": "II",
    "unpleasant, calm": "III",
    "pleasant, calm": "IV",
}
sizes = y.value_counts().reindex(list(NUMERALS), fill_value=0)

# %% tags=["hide-input"]
# Draw the pictures' mean ratings, and name the quadrants.
ax = plots.circumplex(data.ratings, data.scale)
corners = [(0.98, 0.94), (0.02, 0.94), (0.02, 0.06), (0.98, 0.06)]
for (name, numeral), (across, up) in zip(NUMERALS.items(), corners, strict=True):
    side = "right" if across > 0.5 else "left"
    label = f"{numeral}: {name}\n{sizes[name]} pictures"
    ax.text(across, up, label, ha=side, va="center", size=9, transform=ax.transAxes)
ax.set_title(f"Mean ratings and the four classes ({data.name})")
chapter.show("A dot per picture by valence and arousal, with each quadrant's count.")

# %% [markdown] tags=["finding"]
# OASIS ([Kurdi et al., 2017](../../book/references.md#kurdi-et-al-2017)) is an open set made for the same purpose as IAPS. Its quadrants are unequal: the largest holds 44%<!--{sizes.max() / len(y):.0%}--> of the pictures. Many pictures lie near a midline, where the class is close to arbitrary.

# %% [markdown]
# ## Fig. 6: each source alone
#
# The paper gives each source two SVMs, one for the side of valence and one for the side of arousal, whose answers together name a quadrant. That design decides here. These SVMs tune $C$ alone, for speed, and get half as many splits again, since the effects are small. The paper draws three conclusions, whose sizes are in the figure that we lack:
#
# | Claim | Our test | Smallest effect of interest |
# |---|---|---|
# | Texture (LBP, Tamura) is the most efficient source. | The better of the two, less the best source of color or line | 1.6 points: the lead that the paper counts as a win in Table 1 |
# | Harmony, and dynamism, "carry important information". | Each one's rate, less chance | 5 points: one more picture right in twenty, and a sixth of the way from chance to the paper's 54.7% |
#
# To see whether a useless source fails that second test, we add a control: harmony's values, shuffled among the pictures.


# %%
def two_svms(train, test, table, labels):
    """Each source's recalls when one SVM judges valence and another arousal."""
    sources = [*WEAK, "shuffled"]
    said = []
    for _, side in labels.str.split(", ", expand=True).items():
        svm = al.HybridSVC(gamma=[1], subsets=sources, n_jobs=1)
        svm.fit(table.iloc[train], side.iloc[train])
        margins = svm.subset_margins(table.iloc[test])
        said.append({name: svm.classes_[margins[name].argmax(1)] for name in sources})
    valence, arousal = said
    answers = {name: valence[name] + ", " + arousal[name] for name in sources}
    return recalls(labels.iloc[test], answers)


# %%
harmony = al.select(X, "harmony").squeeze()
shuffled = np.random.default_rng(0).permutation(harmony)
with_control = X.assign(shuffled__harmony=shuffled)
more_splits = data.splits(repeats * 3 // 2, 0.2, grouped=False)
alone = rates(on_each(more_splits, two_svms, with_control, y)).assign(chance=25)

# %% tags=["hide-input"]
# Draw each source's rate.
plots.compare(alone, "Classification rate (%)", "chance", dot="one split")
plt.title(f"Each source alone, with two SVMs ({data.name})")
chapter.show("The rate of each of the ten sources and of the control, on every split.")

# %%
TEXTURE = "Texture is the best source"
HARMONY = "Color harmony carries important information"
DYNAMISM = "Line dynamism carries important information"
CONTROL = "Control: shuffled harmony does"
SMALLEST = {TEXTURE: 1.6, HARMONY: 5, DYNAMISM: 5, CONTROL: 5}
COLOR_OR_LINE = [name for name in WEAK if name not in ("lbp", "tamura", "cooccurrence")]


def of_sources(table):
    """The three claims' tests, from a table of each source's rates."""
    return {
        TEXTURE: lead(table, ["lbp", "tamura"], COLOR_OR_LINE),
        HARMONY: metrics.paired_test(table.harmony, 25, test_size=0.2),
        DYNAMISM: metrics.paired_test(table.dynamism, 25, test_size=0.2),
    }


source_tests = of_sources(alone)
control = {CONTROL: lead(alone, ["shuffled"], ["chance"])}
fig6 = chapter.verdict(source_tests | control, smallest=SMALLEST, data=data)
fig6

# %% [markdown] tags=["finding"]
# **Texture: open.** The best source is *lbp*<!--{alone.mean().idxmax()}-->, with 35.6%<!--{alone.mean().max() / 100:.1%} ±0.3-->, as in the paper.<!--assert alone.mean().idxmax() == 'lbp'--> But its lead over the best color source, +0.5<!--{fig6.effect[TEXTURE]:+.1f} ±0.3--> points [−4.3<!--{fig6.low[TEXTURE]:+.1f} ±0.3-->, +5.3<!--{fig6.high[TEXTURE]:+.1f} ±0.3-->], may be nothing or may matter. Our version of Tamura, the paper's other favorite, has only 26.7%<!--{alone.tamura.mean() / 100:.1%} ±0.3-->.
#
# **Harmony and dynamism: little or nothing.** Harmony is +2.0<!--{fig6.effect[HARMONY]:+.1f} ±0.3--> points [−0.6<!--{fig6.low[HARMONY]:+.1f} ±0.3-->, +4.6<!--{fig6.high[HARMONY]:+.1f} ±0.3-->] above chance, and dynamism +1.0<!--{fig6.effect[DYNAMISM]:+.1f} ±0.3--> points [−2.6<!--{fig6.low[DYNAMISM]:+.1f} ±0.3-->, +4.7<!--{fig6.high[DYNAMISM]:+.1f} ±0.3-->]. Neither interval clears 0, and both end below 5. The control gets the same two answers.<!--assert fig6.low[CONTROL] < 0 and fig6.high[CONTROL] < 5--> An effect of two or three points remains possible for both, so the second answer rests on our 5 points: against 1.6, it would be *possibly*.

# %% [markdown]
# ## Table 1: evidence against the simple rules
#
# Each source now gets an SVM per quadrant, fitted once per split and shared by all rules. The paper's method turns each SVM's output into a mass function, weighted by the SVM's precision (its Equations 3 to 5), and combines the forty by Dempster's rule. Its rivals are the maximum, the minimum and the mean of the sources' probabilities, and their majority vote (its Equations 6 to 9).
#
# The main setting reads what the paper leaves open in these ways:
#
# - **Every rule takes the quadrants to be equally common,** as the classification rate does. That goes for the simple rules' probabilities and for the precisions. A rule that follows the quadrants' sizes leans toward the largest and is punished for it, and the paper's even recalls suggest that none of its rules did so.
# - Precisions come from the held-out folds, with one extra right and one extra wrong answer, so that no source can veto the rest.
# - A membership function rises in a straight line up to the SVM's margin, and the pignistic probability decides.
# - The majority vote counts the sources whose best quadrant it is, and the mean breaks ties.


# %%
def equal_precisions(model, known):
    """`model.precisions_`, if the quadrants were equally common."""
    weights = compute_sample_weight("balanced", known)
    member = known.to_numpy()[:, None] == model.classes_
    yes = model.held_out_ > 0  # (sources, pictures, classes)
    of_yes = (weights @ (yes & member) + 1) / (weights @ yes + 2)
    of_no = (weights @ (~yes & ~member) + 1) / (weights @ ~yes + 2)
    return np.stack([of_yes, of_no], axis=1)


def fit_sources(train, test, table, labels, groups=None, **grid):
    """Fit one split's SVMs, and keep what the rules need of them."""
    known = labels.iloc[train]
    together = None if groups is None else groups.iloc[train]
    model = al.EvidenceFusion(n_jobs=1, **grid).fit(table.iloc[train], known, together)
    new = table.iloc[test]
    return SimpleNamespace(
        truth=labels.iloc[test],
        classes=model.classes_,
        sources=model.sources_,
        margins=model.margins(new),  # (sources, pictures, classes)
        scores=model.source_scores(new),  # the same, as probabilities
        scores_by_size=model.set_params(priors="sizes").source_scores(new),
        precisions=equal_precisions(model, known),
        precisions_by_size=model.precisions_,
        discounted=model.predict_proba(new),
    )


# %%
SIMPLE = ["max", "min", "mean", "majority"]


def simple_rules(scores):
    """(sources, pictures, classes) -> (pictures, classes), by rule."""
    mean = scores.mean(axis=0)
    votes = (scores == scores.max(axis=2, keepdims=True)).sum(axis=0)
    extremes = {"max": scores.max(axis=0), "min": scores.min(axis=0)}
    return extremes | {"mean": mean, "majority": votes + mean / 1000}


def plausibility(masses):
    return evidence.singletons(evidence.plausibility(masses))


def contest(run, sources=WEAK, by_size=False, saturation=1, decide=evidence.pignistic):
    """One split's recalls: of every rule on `sources`, and of each source alone."""
    used = np.isin(run.sources, sources)
    scores = run.scores_by_size if by_size else run.scores
    methods = simple_rules(scores[used])
    versions = {"evidence": run.precisions, "evidence by size": run.precisions_by_size}
    for name, precisions in versions.items():
        pairs = zip(run.margins[used], precisions[used], strict=True)
        masses = [evidence.classifier_masses(*pair, saturation) for pair in pairs]
        methods[name] = decide(evidence.combine(np.concatenate(masses)))
    methods["discounted"] = run.discounted
    methods |= dict(zip(run.sources, run.scores, strict=True))
    answers = {name: run.classes[each.argmax(1)] for name, each in methods.items()}
    return recalls(run.truth, answers)


# %%
runs = on_each(splits, fit_sources, X, y)
by_quadrant = [contest(run) for run in runs]
fused = rates(by_quadrant)

# %% [markdown]
# Here are the recalls in percent, each of ours above the printed one. CR is the classification rate, and the last row has it on no more splits than the paper's ten. The printed totals of the maximum and the mean look swapped, since their columns average 53.10 and 51.87; the paper's lead of 1.6 points is the same either way. The numbering of the quadrants is our guess, as the paper gives it only in a figure. Unless the data are IAPS, compare the order of the rules and not their levels.

# %%
RULES = [*SIMPLE, "evidence"]
printed = {
    "I": [56.32, 51.25, 50.87, 55.20, 58.97],
    "II": [53.08, 50.24, 52.51, 53.36, 55.00],
    "III": [52.67, 48.31, 50.43, 47.37, 51.76],
    "IV": [50.34, 51.42, 53.67, 52.30, 53.08],
    "CR": [51.87, 50.31, 53.10, 52.05, 54.70],
}
recall = pd.concat(by_quadrant).groupby(level=0).mean().rename(NUMERALS)
recall.loc["CR"] = fused.mean()
rows = {}
for quadrant, values in printed.items():
    rows[quadrant, f"ours, {data.name}"] = recall.loc[quadrant, RULES].tolist()
    rows[quadrant, "printed, IAPS"] = values
first_ten = fused[RULES].head(10)  # as many splits as the paper has
rows["CR", f"ours, first {len(first_ten)} splits"] = first_ten.mean().tolist()
pd.DataFrame(rows, RULES).T

# %% tags=["hide-input"]
# Draw each rule's rate.
dots = fused[RULES].assign(chance=25)
plots.compare(dots, "Classification rate (%)", "chance", dot="one split")
plt.title(f"Five rules on the ten sources ({data.name})")
chapter.show("The rate of the four simple rules and of evidence, on every split.")

# %% [markdown]
# Like the paper, we set evidence against the simple rule with the best mean rate.

# %%
EVIDENCE = "Evidence theory beats the simple rules"
CLAIMED = {EVIDENCE: 1.6}
fusion_test = {EVIDENCE: lead(fused, ["evidence"], SIMPLE)}
table1 = chapter.verdict(fusion_test, CLAIMED, data=data)
table1

# %% [markdown] tags=["finding"]
# **No sign of a lead, and no room for the paper's.** Evidence is behind the mean in 26<!--{(fused.evidence < fused['mean']).sum():d} ±2--> of the 32<!--{len(fused):d}--> splits. Since the splits share their pictures, that does not show that it is worse: the interval includes 0.<!--assert table1.high[EVIDENCE] > 0--> It ends at +1.2<!--{table1.high[EVIDENCE]:+.1f} ±0.3-->, a little short of the paper's +1.6. The paper's rules all recall every quadrant about equally well. Ours do not, and evidence finds quadrant III in only 26%<!--{recall.evidence['III'] / 100:.0%}--> of its pictures.

# %% [markdown]
# ## Other settings
#
# The folded table changes the readings, on the same splits. *By size* means that the precisions, or the simple rules' probabilities too, follow the sizes of the quadrants. Precisions by size are the literal reading of the paper's confusion matrix, and what `EvidenceFusion` uses. *Saturation* is the SVM output at which a membership reaches 1. Last, Fig. 6 is repeated with the SVMs of Table 1.

# %% tags=["hide-output"]
UNTUNED = {"C": [1], "gamma": [1]}
readings = {
    "saturation 0.25": {"saturation": 0.25},
    "saturation 2": {"saturation": 2},
    "belief decides": {"decide": evidence.singletons},
    "plausibility decides": {"decide": plausibility},
}
varied = {}
for name, options in readings.items():
    varied[name] = rates(contest(run, **options) for run in runs)
untuned_runs = on_each(splits, fit_sources, X, y, **UNTUNED)
varied["no tuning"] = rates(contest(run) for run in untuned_runs)
all_by_size = rates(contest(run, by_size=True) for run in runs)

tests = {
    "precisions by size": lead(fused, ["evidence by size"], SIMPLE),
    "all rules by size": lead(all_by_size, ["evidence by size"], SIMPLE),
}
for name, table in varied.items():
    tests[name] = lead(table, ["evidence"], SIMPLE)
of_fusion = chapter.verdict(tests, claimed=1.6, data=data)
of_each = chapter.verdict(of_sources(fused), smallest=SMALLEST, data=data)
parts = {
    "Table 1": of_fusion.rename(columns={"paper": "size"}),
    "Fig. 6": of_each.rename(columns={"smallest": "size"}),
}
settings = pd.concat(parts)
settings

# %% [markdown] tags=["finding"]
# Two readings change an answer, and both concern the quadrants' sizes. With the precisions alone by size, evidence leans toward the largest quadrant and falls further behind, to −3.9<!--{of_fusion.effect['precisions by size']:+.1f} ±0.3--> points [−7.7<!--{of_fusion.low['precisions by size']:+.1f} ±0.3-->, −0.1<!--{of_fusion.high['precisions by size']:+.1f} ±0.3-->]. With all rules by size it wins, by +10.2<!--{of_fusion.effect['all rules by size']:+.1f} ±0.3--> points [+6.6<!--{of_fusion.low['all rules by size']:+.1f} ±0.3-->, +13.8<!--{of_fusion.high['all rules by size']:+.1f} ±0.3-->],<!--assert of_fusion.low['all rules by size'] > 1.6--> but only because the best simple rule then drops to 25.8%<!--{all_by_size[SIMPLE].mean().max() / 100:.1%} ±0.3-->, hardly above a constant answer. That cannot be the source of the paper's lead, since its simple rules score over 50%. The first reading is the more literal, and it alone makes the effect *reversed*. It does not decide, because it gives evidence a handicap that its rivals lack. We had seen both results when we settled that.

# %% [markdown] tags=["finding"]
# ## Past the paper
#
# Two questions that the paper did not ask, and whose answers do not count against it. They need pictures with themes and a network's features, so they use the built-in OASIS whatever `dataset` is. For speed, they take half of the splits and do not tune the SVMs.
#
# **Does it carry over to new themes?** OASIS has many pictures of one subject, and a random split lets a classifier train on a test picture's relatives. A split by theme does not. The table has the rates on the ten sources, and the lead of evidence.

# %% tags=["finding"]
STRONG = ["objects", "places", "affect", "prior", "embedding"]
themed = al.load_dataset(themed_dataset)
chapter.require(themed, "valence and arousal")
wide = al.extract(themed, WEAK + STRONG)
fits = {}
for kind, groups in {"random splits": None, "new themes": themed.groups}.items():
    cuts = themed.splits(max(repeats // 2, 2), 0.2, grouped=groups is not None)
    fits[kind] = on_each(cuts, fit_sources, wide, themed.quadrants, groups, **UNTUNED)

# %% tags=["finding"]
by_kind = {}
for kind, of_kind in fits.items():
    table = rates(contest(run) for run in of_kind)
    means = table.mean()
    levels = {"evidence": means.evidence, "best simple rule": means[SIMPLE].max()}
    gap = lead(table, ["evidence"], SIMPLE).drop("p").rename({"mean": "lead"})
    by_kind[kind] = levels | gap.to_dict()
themes = pd.DataFrame(by_kind).T
themes

# %% [markdown] tags=["finding"]
# **Do strong sources help?** We add five from neural networks. Our own rule, the library's default, learns from the held-out folds how far to *discount* each source before Dempster's rule combines them. It gets the same test as the paper's, with 1.6 points as the smallest effect of interest: how far is it ahead of each rival on all fifteen sources?

# %% tags=["finding"]
RIVALS = {
    "evidence by size": ["evidence by size"],
    "evidence": ["evidence"],
    "best simple rule": SIMPLE,
    "best source": STRONG,
}
leads = {}
rival_rates = []
for kind, of_kind in fits.items():
    table = rates(contest(run, WEAK + STRONG) for run in of_kind)
    for name, members in RIVALS.items():
        leads[kind, name] = lead(table, ["discounted"], members)
        rival_rates.append(table[members].mean().max())
strong = chapter.verdict(leads, smallest=1.6, data=themed).drop(columns="smallest")
strong.insert(0, "rival", rival_rates)
strong.insert(0, "discounted", strong.rival + strong.effect)
strong

# %% [markdown] tags=["finding"]
# New themes lower the rate of evidence on the ten sources from 37.6%<!--{themes.evidence['random splits'] / 100:.1%} ±0.3--> to 33.7%<!--{themes.evidence['new themes'] / 100:.1%} ±0.3-->, so even color and texture profit from a picture's relatives. It has no lead there either.<!--assert themes.lead.max() < 0-->
#
# Strong sources nearly double the rate, but the paper's fusion wastes part of that. On random splits and on new themes it scores 71.4%<!--{strong.rival['random splits', 'evidence'] / 100:.1%} ±0.3--> and 61.5%<!--{strong.rival['new themes', 'evidence'] / 100:.1%} ±0.3-->, and with precisions by size 67.0%<!--{strong.rival['random splits', 'evidence by size'] / 100:.1%} ±0.3--> and 55.4%<!--{strong.rival['new themes', 'evidence by size'] / 100:.1%} ±0.3-->. Learned discounts bring it to 75.1%<!--{strong.discounted['random splits', 'evidence'] / 100:.1%} ±0.3--> and 67.6%<!--{strong.discounted['new themes', 'evidence'] / 100:.1%} ±0.3-->. That gain is clear over the version by size, on which our rule builds.<!--assert strong.low[:, 'evidence by size'].min() > 1.6--> Over the other it is +3.6<!--{strong.effect['random splits', 'evidence']:+.1f} ±0.3--> points [+0.2<!--{strong.low['random splits', 'evidence']:+.1f} ±0.3-->, +7.0<!--{strong.high['random splits', 'evidence']:+.1f} ±0.3-->] on random splits, and on both kinds the interval starts near 0.<!--assert strong.low[:, 'evidence'].abs().max() < 1--> Our rule shows no lead over the best simple rule, at 75.1%<!--{strong.rival['random splits', 'best simple rule'] / 100:.1%} ±0.3--> and 69.7%<!--{strong.rival['new themes', 'best simple rule'] / 100:.1%} ±0.3-->, nor over the best source alone.<!--assert strong.low[:, 'best source'].max() < 0 and strong.low[:, 'best simple rule'].max() < 0--> The phrases behind `affect` and `prior` were settled with OASIS in view, which makes these rates a little optimistic.

# %% [markdown]
# ## The claims
#
# The main settings' answers, in points of balanced accuracy, with the paper's central claim first.

# %%
claims = chapter.verdict(fusion_test | source_tests, CLAIMED, SMALLEST, data)
claims["where"] = ["Table 1"] + ["Fig. 6"] * 3
claims["data"] = data.name.upper()
claims["unit"] = "points of balanced accuracy"
claims["section"] = [
    "Table 1: evidence against the simple rules",
    *["Fig. 6: each source alone"] * 3,
]
claims.drop(columns=["section", "data", "unit"]).astype(object).fillna("")
