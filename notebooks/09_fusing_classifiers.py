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
# Do more witnesses give a better answer?
#
# [The last chapter](08_evidence_by_hand.ipynb) combined made-up witnesses. Here they are real classifiers, each of which sees one aspect of a photograph and judges how it makes people feel. We fuse them as the evidence paper does ([Liu et al., 2011](../book/references.md#liu-et-al-2011), section 3.2), and ask two things of the result: how often is it right, and how often does it *think* that it is right? [A research notebook](research/evidence.ipynb) retests the paper's own claims, and can rerun its experiment on its pictures.
#
# **You will learn** how to fuse many classifiers by Dempster's rule, what the echo costs on real pictures, why a classifier that knows nothing still does harm, and how learned discounts repair the damage.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. Its ratings and features are built in, so it downloads nothing.

# %% tags=["parameters"]
dataset = "oasis_built_in"

# %%
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import affectlib as al
from affectlib import chapter, evidence, plots

chapter.start()
data = al.load_dataset(dataset)
chapter.require(data, "valence and arousal")

# %% [markdown]
# ## Four answers and fifteen witnesses
#
# Cut valence and arousal at the middle of their scales, and every picture falls into one of four *quadrants*. These are our frame.

# %%
y = data.quadrants
shares = y.value_counts(normalize=True)
shares.to_frame("share of pictures")

# %% [markdown]
# Always naming the largest quadrant is right for 44%<!--{shares.max():.0%}--> of the pictures. That is the baseline to beat.
#
# A witness is one block of features, called a *source*. Ten are the paper's [low-level sources](03_low_level_features.ipynb), of color, texture and line. Five are strong ones from neural networks: [objects and places](04_high_level_concepts.ipynb), SigLIP 2's embedding, and two blocks, `affect` and `prior`, that say how well phrases about feelings fit the picture.
#
# For each source, `EvidenceFusion` trains four support vector machines (SVMs), each of which draws a boundary between one quadrant's pictures and the rest. We fit it five times, each time with a fifth of the themes held out, so that every picture is judged by a model that has seen neither it nor its relatives. One value each for `C` and `gamma` saves the time of tuning.

# %%
STRONG = ["embedding", "affect", "prior", "places", "objects"]
sources = STRONG + al.low_level.SOURCES
X = al.extract(data, sources)
folds = data.folds(5)
models = []
for train, _ in folds:
    model = al.EvidenceFusion(rule="dempster", C=[1], gamma=[1])
    models.append(model.fit(X.iloc[train], y.iloc[train], data.groups.iloc[train]))

# %% [markdown]
# ## From outputs to one answer
#
# Take the last of these models and one of its held-out pictures. Here is what the embedding's four SVMs say about it. An output says how far the picture lies from the boundary: above 0 is a yes, and below 0 a no. The *precisions* say how often each SVM's yes, and its no, were right in a cross-validation within the training pictures.

# %%
new = X.iloc[folds[-1][1]]
outputs = model.margins(new)  # (sources, pictures, quadrants)
of_yes, of_no = model.precisions_.swapaxes(0, 1)  # each (sources, quadrants)
said = {"output": outputs[0, 0], "yes is right": of_yes[0], "no is right": of_no[0]}
pd.DataFrame(said, model.classes_)

# %% [markdown]
# The SVM for *pleasant, calm*<!--{model.classes_[outputs[0, 0].argmax()]}--> gives a half-hearted yes.<!--assert 0 < outputs[0, 0].max() < 0.6--> It puts 0.38<!--{outputs[0, 0].max():.2f}--> × 0.72<!--{of_yes[0, outputs[0, 0].argmax()]:.2f}--> = 0.27<!--{outputs[0, 0].max() * of_yes[0, outputs[0, 0].argmax()]:.2f}--> on its quadrant, and the rest on "anything". The last SVM's no is beyond its margin of −1,<!--assert outputs[0, 0, -1] < -1--> so it counts in full, and puts 0.89<!--{of_no[0, -1]:.2f}--> on "one of the other three".
#
# So SVM $k$ of source $s$, with output $z$ and precisions $\pi$, gives the mass function of the paper's Equations 3 to 5:
#
# $$
# \begin{aligned} m_{sk}(k) &= \operatorname{clip}(z, 0, 1) \, \pi_\text{yes}, \\ m_{sk}(\text{not } k) &= \operatorname{clip}(-z, 0, 1) \, \pi_\text{no}, \\ m_{sk}(\Omega) &= \text{the rest}. \end{aligned} \qquad (9.1)
# $$
#
# Fifteen sources give sixty of these. Dempster's rule does not care about their order, so we start from ignorance and take them in one at a time. As before, a subset is a binary number with a digit per quadrant, and two subsets intersect by `&`.

# %%
anything = 0b1111
fused = np.zeros((len(new), 16))  # (pictures, subsets)
fused[:, anything] = 1
for s, k in np.ndindex(len(sources), 4):
    yes = outputs[s, :, k].clip(0, 1) * of_yes[s, k]
    no = (-outputs[s, :, k]).clip(0, 1) * of_no[s, k]
    witness = {2**k: yes, anything - 2**k: no, anything: 1 - yes - no}
    joint = np.zeros_like(fused)
    for before, now in itertools.product(range(16), witness):
        joint[:, before & now] += fused[:, before] * witness[now]
    joint[:, 0] = 0  # throw the conflict away, and rescale the rest
    fused = joint / joint.sum(axis=1, keepdims=True)
by_hand = evidence.pignistic(fused)
np.testing.assert_allclose(by_hand, model.predict_proba(new), atol=1e-6)
print(f"The library agrees on all {len(new)} pictures.")

# %% [markdown]
# That is the paper's whole method. Its answer is the quadrant with the highest pignistic probability, and we call that probability its *confidence*. A confidence is honest if answers given with 80% are right 80% of the time. So over many pictures, the mean confidence should equal the share of right answers.
#
# To try any combination of sources, we keep one mass function per source and picture, from the model that held the picture out.

# %%
masses = np.empty((len(sources), len(y), 16))
for model, (_, test) in zip(models, folds, strict=True):
    for s, margins in enumerate(model.margins(X.iloc[test])):
        of_svms = evidence.classifier_masses(margins, model.precisions_[s])
        masses[s, test] = evidence.combine(of_svms)


def judge(witnesses, rule="dempster"):
    """Fuse mass functions: each picture's confidence, and whether it is right."""
    bets = evidence.pignistic(evidence.combine(witnesses, rule))
    answers = model.classes_[bets.argmax(axis=1)]
    return pd.DataFrame({"confidence": bets.max(axis=1), "right": y == answers})


# %% [markdown]
# ## What the echo costs
#
# Start with the embedding alone, and add the other sources one by one, the strong ones first.

# %%
growing = pd.DataFrame(index=sources, columns=["confidence", "right"], dtype=float)
for s, source in enumerate(sources):
    growing.loc[source] = judge(masses[: s + 1]).mean()

# %% tags=["hide-input"]
# Draw confidence and accuracy as sources join.
plt.figure(figsize=(7, 4.2))
labels = [sources[0]] + [f"+ {source}" for source in sources[1:]]
plt.plot(labels, 100 * growing.confidence, "s--", color=plots.WARM, label="confidence")
plt.plot(labels, 100 * growing.right, "o-", color=plots.ACCENT, label="right answers")
plt.axhline(100 * shares.max(), color=plots.MUTED, ls=":", label="baseline")
plt.axvspan(len(STRONG) - 0.5, len(sources) - 0.5, color="#F0F0F0", zorder=0)
plt.text(len(STRONG) - 0.3, 97, "low-level sources", color="#555555", va="center")
plt.xlim(-0.5, len(sources) - 0.5)
plt.ylim(30, 100)
plt.xticks(rotation=40, ha="right", rotation_mode="anchor")
plt.ylabel("Mean over the pictures (%)")
plt.legend(loc="lower left", ncols=3)
plt.title(f"Dempster's rule as sources join, from left to right ({data.name})")
chapter.show(
    "Two lines start together. As sources join, confidence climbs past 90%, while the share of right answers levels off and then falls."
)

# %% [markdown]
# The embedding alone is honest: it claims 67%<!--{growing.confidence.embedding:.0%}--> and delivers 68%<!--{growing.right.embedding:.0%}-->. With all five strong sources, the fusion claims 90%<!--{growing.confidence.objects:.0%}--> and delivers 72%<!--{growing.right.objects:.0%}-->. It has become far surer and hardly better.
#
# Is that the echo? Four of the five are computed from one network, so a picture that fools one may well fool the others. We can test this by making them independent. For each source separately, shuffle its opinions among the pictures of the same true quadrant. Every source is then right exactly as often as before, but no longer on the same pictures as its neighbors. (This uses the true answers, so it can diagnose a model but not improve it.)

# %%
rng = np.random.default_rng(0)
independent = masses.copy()
for s, quadrant in itertools.product(range(len(sources)), model.classes_):
    rows = np.flatnonzero(y == quadrant)
    independent[s, rows] = masses[s, rng.permutation(rows)]
real = judge(masses[: len(STRONG)]).mean()
apart = judge(independent[: len(STRONG)]).mean()
pd.DataFrame({"as they are": real, "made independent": apart}).T

# %% [markdown]
# Independent witnesses of the same quality would claim just as much,<!--assert abs(apart.confidence - real.confidence) < 0.02--> and would be right for 84%<!--{apart.right:.0%}--> of the pictures. Ours are right 12<!--{100 * (apart.right - real.right):.0f}--> points less often, and Dempster's rule cannot tell the difference. That is the cost of the echo, and it explains most of the gap between the two lines so far.<!--assert apart.right - real.right > (real.confidence - real.right) / 2-->
#
# ## Witnesses who know nothing
#
# In the grey part of the figure something worse happens. The ten low-level sources bring the share of right answers *down*, to 61%<!--{growing.right.dynamism:.0%}-->, while the confidence rises to 93%<!--{growing.confidence.dynamism:.0%}-->. A witness who knows nothing should put all mass on "anything" and change nothing. Why do these not? Look at the precisions of `dynamism`, which is one number: the share of a picture's lines that are oblique.

# %%
precisions = {"yes is right": of_yes[-1], "no is right": of_no[-1]}
pd.DataFrame(precisions, model.classes_).assign(share=shares, rest=1 - shares)

# %% [markdown]
# Its yes is right about as often as the quadrant occurs, and its no about as often as it does not.<!--assert np.abs([of_yes[-1] - shares[model.classes_], of_no[-1] + shares[model.classes_] - 1]).max() < 0.06--> A tossed coin would have the same precisions! Equation 9.1 nevertheless lets a firm no from this source put up to 0.8<!--{of_no[-1].max():.1f}--> of its mass against a quadrant. Precision measures how often a witness is right, and not how much it *knows*. Ten such witnesses pour in noise as if it were evidence, and all repeat the one thing that they do know, which is that some quadrants are commoner than others.
#
# ## Learning whom to trust
#
# The last chapter's remedy was to *discount* a source: keep a share $t_s$ of its masses, which we call its *trust*, and move the rest to ignorance. The library learns the trusts from the same cross-validation that gave the precisions. Under Dempster's rule the plausibilities $\mathrm{pl}_s(k)$ of a quadrant multiply, and discounting pulls each toward 1. Rescaled to sum to 1, the products serve as probabilities $p(k)$, and the trusts are chosen to make the training pictures' true quadrants $y_i$ likely:
#
# $$
# \begin{aligned} & p(k) \propto \prod_s \bigl(1 - t_s + t_s \, \mathrm{pl}_s(k)\bigr), \\ & \text{maximize } \sum_i \ln p_i(y_i) - 2 \sum_s t_s. \end{aligned} \qquad (9.2)
# $$
#
# Say that a source finds one quadrant fully plausible and another only 0.2. At full trust it favors the first by 5 to 1, at half trust by 1 to 0.6, and at none not at all. The last term in Equation 9.2 makes a source pay for its trust. Unlike a precision, a trust is earned only by what a source adds to the others.

# %%
trust = 1 - pd.DataFrame([model.discounts_ for model in models])
discounted = np.empty_like(masses)
for model, (_, test) in zip(models, folds, strict=True):
    discounted[:, test] = evidence.discount(masses[:, test], model.discounts_)

# %% tags=["hide-input"]
# Draw the learned trusts.
plots.compare(trust, "Trust: 0 is ignored, 1 is taken at its word", dot="one fold")
plt.title(f"How far each source is believed ({data.name})")
chapter.show("The learned trust in each of the fifteen sources. Three stand out.")

# %% [markdown]
# Three sources carry the decision.<!--assert set(trust.mean().nlargest(3).index) == set(STRONG[:3])--> They overlap so much that their shares shift from fold to fold. Most low-level sources are silenced. A few keep some trust, which varies from fold to fold and may be luck. Places and objects know much more than those do, and get hardly any, because they add little to the first three.<!--assert trust.mean()[3:].max() < 0.3-->
#
# Now set the discounted fusion beside the paper's, and beside the cautious rule, which was the last chapter's other remedy. Two plain rivals belong in any such contest: the best single source, and the mean of the sources' scores, for which a logistic curve turns each SVM's output into a probability.

# %%
alone = {source: judge(masses[[s]]) for s, source in enumerate(sources)}
best = max(alone, key=lambda source: alone[source].right.mean())
results = {
    "Dempster": judge(masses),
    "cautious": judge(masses, "cautious"),
    "discounted": judge(discounted),
    f"{best} alone": alone[best],
}
rows = []
for model, (_, test) in zip(models, folds, strict=True):
    row = {name: result.right.iloc[test].mean() for name, result in results.items()}
    mean = model.source_scores(X.iloc[test]).mean(axis=0)
    row["mean"] = np.mean(y.iloc[test] == model.classes_[mean.argmax(axis=1)])
    row["baseline"] = np.mean(y.iloc[test] == shares.idxmax())
    rows.append(row)
accuracy = pd.DataFrame(rows)

# %% tags=["hide-input"]
# Draw each method's accuracy.
plots.compare(100 * accuracy, "Right answers (%)", "baseline", dot="one fold")
plt.title(f"Rules on all fifteen sources, and the best source ({data.name})")
chapter.show(
    "Accuracy in five folds. The discounted fusion, the best source and the mean are level, ahead of the cautious rule and Dempster's."
)

# %% [markdown]
# The cautious rule is honest: it claims 65%<!--{results["cautious"].confidence.mean():.0%}--> and delivers 65%<!--{results["cautious"].right.mean():.0%}-->. But it cures only the echo, and still listens to the noise. Discounts raise the share of right answers from Dempster's 61%<!--{growing.right.dynamism:.0%}--> of all pictures to 73%<!--{results["discounted"].right.mean():.0%}-->, and bring the confidence down to 80%<!--{results["discounted"].confidence.mean():.0%}-->, which is still a little bold.
#
# Yet the repaired fusion is only level with the best single source, and with the plain mean.<!--assert np.ptp(accuracy.mean()[["discounted", "mean", best + " alone"]]) < 0.025--> The mean has a discount of its own, since a useless source gives every quadrant about the same probability and so changes no ranking. What the discounted fusion offers is not more accuracy. It finds the good sources by itself, says whom it believes, and carries on when one of them is missing.
#
# ## Where we depart from the paper
#
# The paper uses other pictures and only the ten low-level sources, and it averages the four quadrants' accuracies where we count all pictures alike. On those ten sources and by that measure, [we do not find](research/evidence.ipynb) its lead over the mean either. The strong sources and the learned discounts are our additions.
#
# ## Takeaways
#
# - The paper's fusion turns each classifier's output into a mass function, weighted by its precision, and combines them all by Dempster's rule.
# - Witnesses who make the same mistakes make the fusion surer and hardly better. Always set confidence beside accuracy.
# - A high precision is not knowledge, so weak witnesses can outvote strong ones.
# - Learned discounts win back the accuracy, and do not beat the best source or the plain mean.
#
# ## Exercises

# %% [markdown]
# **1.** A model that knows when it is unsure can hand those pictures to a person. How often is the discounted fusion right on the half of the pictures of which it is surest, and on the other half?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# result = results["discounted"]
# is_sure = result.confidence > result.confidence.median()
# print(f"surer half: {result.right[is_sure].mean():.0%}")
# print(f"other half: {result.right[~is_sure].mean():.0%}")
# ```
#
# It prints:
#
# ```text
# surer half: 88%
# other half: 58%
# ```
#
# Most of its mistakes are among the pictures that it doubts, so those are the ones to give to a person.
#
# </details>

# %% [markdown]
# **2.** Which is worse, a trusted source that is missing or one that is broken? Replace the most trusted source's masses by ignorance, and then by those of other pictures.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# most = trust.mean().argmax()
# others = np.roll(discounted[most], len(y) // 2, axis=0)
# for name, opinion in {"missing": evidence.vacuous(4), "broken": others}.items():
#     damaged = discounted.copy()
#     damaged[most] = opinion
#     print(f"{name}: {judge(damaged).right.mean():.0%} right")
# ```
#
# It prints:
#
# ```text
# missing: 69% right
# broken: 60% right
# ```
#
# The broken one is worse, because it still speaks, so withhold a source that you doubt: `EvidenceFusion` takes NaN for ignorance.
#
# </details>
