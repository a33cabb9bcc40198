# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Evidence by hand
#
# How do you combine witnesses who may be wrong, and who may simply not know?
#
# Color is a weak hint about emotion, and so are texture and line. The evidence paper ([Liu et al., 2011](../book/references.md#liu-et-al-2011), section 3) combines ten such hints with the Dempster-Shafer *theory of evidence* ([Dempster, 1967](../book/references.md#dempster-1967); [Shafer, 1976](../book/references.md#shafer-1976)). This chapter works through the theory on numbers small enough for pencil and paper.
#
# **You will learn** what a mass function is, how Dempster's rule combines two of them, two ways in which that rule goes badly wrong and their remedies, and how the paper turns a classifier's output into evidence.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It downloads nothing.

# %% tags=["parameters"]
frame = ["awe", "fear", "sadness"]  # three hypotheses, of which exactly one is true

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from affectlib import chapter, evidence, plots

chapter.start()
a, b, c = frame
subsets = evidence.subset_names(frame)

# %% [markdown]
# ## Two witnesses
#
# A picture evokes awe, fear or sadness. This list of possibilities is the *frame*, written $\Omega$.
#
# The color witness sees that the picture is dark. That speaks for fear or sadness, and cannot tell the two apart. This witness is reliable 80% of the time, and otherwise its statement tells us nothing. The line witness sees steep diagonals, which speak for awe or fear, and is reliable 60% of the time.
#
# With probabilities, we would have to split the first witness's 0.8 between fear and sadness, and so claim knowledge that we do not have. A *mass function* $m$ may instead put mass on whole sets. Mass on a set means "the truth is in here, and I cannot say more". Mass on the whole frame is plain ignorance. The masses sum to 1, and the empty set gets none (the paper's Equation 1).

# %%
color = evidence.mass_function(frame, {(b, c): 0.8})  # the rest goes to the frame
line = evidence.mass_function(frame, {(a, b): 0.6})
pd.DataFrame({"color": color, "line": line}, subsets)

# %% [markdown]
# A mass function is an array with one entry per subset. The index, written in binary, says which hypotheses are in the subset: 6 is 110, which, read from the right, is the second and the third.
#
# To combine the witnesses, go through every pair of their statements. If they are independent, the pair has the product of their masses, and it supports whatever both statements allow:
#
# | | line: awe or fear (0.6) | line: anything (0.4) |
# |---|---|---|
# | **color: fear or sadness (0.8)** | fear, 0.48 | fear or sadness, 0.32 |
# | **color: anything (0.2)** | awe or fear, 0.12 | anything, 0.08 |
#
# Neither witness named fear, and together they give it almost half the mass.
#
# Usually some pairs contradict each other. Replace the line witness by a texture witness that sees a soft, open sky and puts 0.5 on awe:
#
# | | texture: awe (0.5) | texture: anything (0.5) |
# |---|---|---|
# | **color: fear or sadness (0.8)** | *nothing*, 0.4 | fear or sadness, 0.4 |
# | **color: anything (0.2)** | awe, 0.1 | anything, 0.1 |
#
# No emotion is both "awe" and "fear or sadness", so 0.4 of the mass lands on the empty set. That is the *conflict* $\kappa$. *Dempster's rule* (the paper's Equation 2) throws it away and rescales the rest, here by 1/0.6, which leaves 0.67 on fear or sadness, 0.17 on awe and 0.17 on anything:
#
# $$
# \begin{aligned} m(A) &= \frac{1}{1 - \kappa} \sum_{B \cap C = A} m_1(B) \, m_2(C), \\ \kappa &= \sum_{B \cap C = \varnothing} m_1(B) \, m_2(C). \end{aligned} \qquad (8.1)
# $$
#
# Here is Equation 8.1 written out once. The intersection of two subsets is the bitwise "and" of their indices.

# %%
texture = evidence.mass_function(frame, {a: 0.5})
joint = np.zeros(len(subsets))
for i, j in np.ndindex(len(subsets), len(subsets)):
    joint[i & j] += color[i] * texture[j]
conflict = joint[0]
by_hand = joint[1:] / (1 - conflict)
np.testing.assert_allclose(by_hand, evidence.combine([color, texture])[1:])
print(f"Conflict: {conflict:.2f}. The library agrees.")

# %% [markdown]
# ## From masses to a decision
#
# Three summaries answer three questions about a hypothesis. *Belief* is the mass that implies it. *Plausibility* is the mass that does not contradict it. The *pignistic* probability ([Smets and Kennes, 1994](../book/references.md#smets-and-kennes-1994)) is what to bet on: it shares each set's mass equally among the set's members. Go back to the color and line witnesses. For fear, belief is 0.48, plausibility is 1, and the bet is 0.48 + 0.32/2 + 0.12/2 + 0.08/3 = 0.73.

# %%
fused = evidence.combine([color, line])
summary = pd.DataFrame(index=frame)
summary["belief"] = evidence.singletons(evidence.belief(fused))
summary["pignistic"] = evidence.pignistic(fused)
summary["plausibility"] = evidence.singletons(evidence.plausibility(fused))
summary

# %% tags=["hide-input"]
# Draw the three summaries.
colors = [plots.COLORS.get(name, plots.ACCENT) for name in frame]
unknown = summary.plausibility - summary.belief
plt.figure(figsize=(7, 2.2))
plt.barh(frame, unknown, left=summary.belief, height=0.5, color=colors, alpha=0.55)
plt.plot(summary.pignistic, frame, "o", color="black")
plt.xlim(0, 1)
plt.xlabel("Bar: from belief to plausibility. Dot: pignistic probability.")
plt.title("The evidence favors one hypothesis and leaves the others open")
chapter.show(
    "A bar from belief to plausibility for each hypothesis, with a dot at its pignistic probability."
)

# %% [markdown]
# The length of a bar is what we do not know. A single probability of 0.73<!--{summary.pignistic[b]:.2f}--> could not tell "the evidence is strong and divided" from "there is little evidence". The paper refers to decision measures that it never gives, so we choose the pignistic probability by default and offer the other two.
#
# ## Zadeh's paradox
#
# Now take two very confident witnesses. The first says awe, at 0.99, with 0.01 for fear. The second says sadness, at 0.99, with 0.01 for fear. Each thinks fear almost impossible. But it is the only hypothesis that neither has ruled out, so the only pair of statements that agree has mass 0.0001, and Equation 8.1 rescales that to certainty.

# %%
zadeh = [evidence.mass_function(frame, {name: 0.99, b: 0.01}) for name in (a, c)]
results = pd.DataFrame(index=subsets)
for rule in ("dempster", "conjunctive", "yager"):
    results[rule] = evidence.combine(zadeh, rule)
results["dempster, discounted 5%"] = evidence.combine(evidence.discount(zadeh, 0.05))
results[results.any(axis=1)]

# %% [markdown]
# The other columns are three remedies. The *conjunctive* rule does not rescale, and leaves the conflict on the empty set as an alarm. *Yager's* rule moves the conflict to the whole frame: if the witnesses contradict each other, we know nothing. *Discounting* treats the cause. No witness is perfectly reliable, so we move a share of each one's mass to the whole frame before combining. How much does it take?

# %%
rates = np.logspace(-6, -0.3, 60)
doubted = [evidence.combine(evidence.discount(zadeh, rate)) for rate in rates]
bets = pd.DataFrame(evidence.pignistic(doubted), rates, frame)

# %% tags=["hide-input"]
# Draw the bets against the discount rate.
plt.semilogx(bets[b], color=plots.COLORS.get(b), label=b)
plt.semilogx(bets[a], color=plots.COLORS.get(a), label=f"{a} (and, equally, {c})")
plt.legend()
plt.xlabel("Discount rate of both witnesses")
plt.ylabel("Pignistic probability")
plt.title("A little doubt dissolves the paradox")
chapter.show(
    "As the discount rate grows past one in ten thousand, the bet on fear falls from 1 to near 0 and the other two rise to a half."
)

# %% [markdown]
# One part in a thousand is enough to bring back the sensible answer, that it is probably awe or sadness and we cannot say which. The paradox is a product of absolute certainty. If the conflict is total, Dempster's rule divides by zero. The library then returns ignorance, and `evidence.conflict` reports 1.
#
# ## The echo
#
# The second failure is quieter and matters more to us. Dempster's rule assumes that its sources are independent. Suppose that one mild opinion, 0.3 for awe, reaches us ten times, as it does when ten descriptors all respond to the same blue sky. Against it stands one strong witness, with 0.9 for fear.

# %%
mild = evidence.mass_function(frame, {a: 0.3})
strong = evidence.mass_function(frame, {b: 0.9})
echo = pd.DataFrame()
for rule in ("dempster", "cautious"):
    heard = [evidence.combine([strong] + [mild] * copies, rule) for copies in range(13)]
    echo[rule] = evidence.pignistic(heard)[:, 1]

# %% tags=["hide-input"]
# Draw the bet against the number of copies.
echo.plot(style=["o-", "s--"], ylim=(0, 1))
plt.xlabel("Copies of the mild opinion")
plt.ylabel("Bet on the strong witness's answer")
plt.title("Under Dempster's rule, repetition beats reliability")
chapter.show(
    "With more copies of a weak opinion, Dempster's rule abandons the strong witness. The cautious rule stays level."
)

# %% [markdown]
# Each copy multiplies the remaining doubt by 0.7, and $0.7^7$ is already less than the strong witness's 0.1. From the seventh copy on, the echo wins.
#
# The *cautious* rule ([Denœux, 2008](../book/references.md#denœux-2008)) is made for sources that may overlap. It splits each mass function into simple pieces, one per subset, each of which is described by the doubt that it leaves. Take two witnesses for awe, at 0.3 and 0.5, who leave doubts of 0.7 and 0.5. Dempster's rule multiplies the doubts, to 0.35, and so puts 0.65 on awe. The cautious rule keeps the smaller doubt, 0.5, and puts 0.5 on awe. Pieces about different subsets are then combined by Equation 8.1.

# %%
pair = [mild, evidence.mass_function(frame, {a: 0.5})]
for rule in ("dempster", "cautious"):
    print(f"{rule}: {evidence.combine(pair, rule)[1]:.2f} on {a}")

# %% [markdown]
# Hearing the same thing twice now changes nothing. The price is that two truly independent witnesses who agree do not reinforce each other either.
#
# ## From a classifier to a mass function
#
# The paper's own contribution (section 3.2) is a way to get masses from *support vector machines* (SVMs), the classifying relatives of chapter 6's SVR. For each source and each class $k$, one SVM draws a boundary between $k$ and the rest. Its output $z$ is positive for yes, negative for no, and near 0 when it is unsure. Beyond its *margin*, $z = \pm 1$, it counts as sure. The paper's Equations 3 to 5 are
#
# $$
# \begin{aligned} m(k) &= f_\text{yes}(z) \, \pi_\text{yes}, \\ m(\text{not } k) &= f_\text{no}(z) \, \pi_\text{no}, \\ m(\Omega) &= \text{the rest}, \end{aligned} \qquad (8.2)
# $$
#
# where each $\pi$ is a *precision*: how often the classifier is right when it gives that answer. The *membership functions* $f$ are given only in a figure that our copy of the paper lacks. From its text, we take both to be 0 at $z = 0$ and to rise in a straight line to 1 at the margin. An output of 0.5 from a classifier whose "yes" is right 60% of the time puts 0.5 × 0.6 = 0.3 on $k$, and 0.7 on ignorance.

# %%
z = np.linspace(-2, 2, 201)
yes = 0.6 * z.clip(0, 1)
no = 0.9 * (-z).clip(0, 1)
masses = np.array([yes, no, 1 - yes - no])
library = evidence.classifier_masses(np.c_[z, z, z], [[0.6] * 3, [0.9] * 3])
np.testing.assert_allclose(masses.T, library[0][:, [0b001, 0b110, 0b111]])
print("The library agrees.")

# %% tags=["hide-input"]
# Draw the masses against the SVM's output.
colors = [plots.COLORS.get(a, plots.ACCENT), "#555555", "#E5E5E5"]
plt.stackplot(z, masses, labels=[a, f"not {a}", "ignorance"], colors=colors)
plt.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.gca().set(xlabel="SVM output", ylabel="Mass", xlim=(-2, 2), ylim=(0, 1))
plt.title("An unsure classifier abstains, and a sure one is never fully believed")
chapter.show(
    "Stacked masses against the SVM's output. At 0 all mass is ignorance; it levels off at 0.9 on the left and 0.6 on the right."
)

# %% [markdown]
# This classifier's "no" (0.9) is more trustworthy than its "yes" (0.6), as is usual when a class is rare. Precision in Equation 8.2 acts as a discount, so Zadeh's paradox cannot arise, provided that no precision is exactly 1. We make sure of that by counting one extra right and one extra wrong answer. We also measure precision on held-out pictures, because an SVM can be flawless on its own training set.
#
# Nothing in Equation 8.2 guards against the echo. [The next chapter](09_fusing_classifiers.ipynb) shows what that costs on real pictures, and [a research notebook](research/evidence.ipynb) repeats the paper's experiment.
#
# ## Takeaways
#
# - A mass function can say "one of these" and "I do not know", which a probability cannot.
# - Dempster's rule needs sources that admit doubt and that are independent.
# - Discounting supplies the doubt. Dependence needs the cautious rule, or heavier discounts.
#
# ## Exercises

# %% [markdown]
# **1.** One witness gives 0.6 to awe and another 0.5 to fear. Work out the conflict and the fused mass of awe by hand, then check.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# first = evidence.mass_function(frame, {a: 0.6})
# second = evidence.mass_function(frame, {b: 0.5})
# print(f"conflict = 0.6 x 0.5 = {evidence.conflict([first, second]):.2f}")
# print(f"mass = 0.6 x 0.5 / 0.7 = {evidence.combine([first, second])[1]:.3f}")
# ```
#
# It prints:
#
# ```text
# conflict = 0.6 x 0.5 = 0.30
# mass = 0.6 x 0.5 / 0.7 = 0.429
# ```
#
# The conflict is 0.30, and awe keeps 0.429: its share of the mass that is left.
#
# </details>

# %% [markdown]
# **2.** Show that a witness who knows nothing changes nothing. This is how the fusion model treats a missing source.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# silent = evidence.vacuous(len(frame))
# print(np.allclose(evidence.combine([color, line, silent]), fused))
# ```
#
# It prints:
#
# ```text
# True
# ```
#
# Nothing changes, because all of that witness's mass is on the whole frame, whose intersection with any set is that set.
#
# </details>
