# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Matched stimuli
#
# Your participants remembered the negative pictures better than the neutral ones. Was that the emotion, or were those pictures darker, busier, and more often of people? A reviewer will ask. How do you choose pictures that differ in what you study, and in as little else as possible?
#
# **You will learn** how large the confounds in a chance selection are, how a swap search removes them, how to reject a picture without starting over, and what matching cannot do.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses OASIS's ratings and features, which are built in, and downloads nothing.

# %% tags=["parameters"]
dataset = "oasis_built_in"

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import affectlib as al
from affectlib import chapter, plots

chapter.start()
data = al.load_dataset(dataset)
chapter.require(data, "valence and arousal")

# %% [markdown]
# ## Eight pictures by hand
#
# Four negative pictures have a luminance of 10, 20, 50 and 60, and four positive ones of 20, 30, 70 and 90. We need three of each. How far apart two sets are is told by their *standardized difference*, Cohen's $d$:
#
# $$
# d = \frac{|m_1 - m_2|}{\sqrt{(s_1^2 + s_2^2) / 2}}, \qquad (15.1)
# $$
#
# where $m$ is a set's mean and $s$ its standard deviation. Start with the last three of each: the means are 43 and 63, and Equation 15.1 gives 0.77. Swap the positive 90 for the 20, and they are 43 and 40. Swap the negative 20 for the 10, and both are 40. Both sets now also have a standard deviation of 26.5, although no picture has a twin in the other set.
#
# That is the whole method: make the swap that helps most, until none does. In code, the *cost* of a choice is the squared gap between the two sets' means of z-scores. Adding the same for the *squares* of the z-scores makes the spreads agree too.

# %%
example = pd.DataFrame({"valence": [2, 2, 2, 2, 6, 6, 6, 6]})
example["luminance"] = [10, 20, 50, 60, 20, 30, 70, 90]
z = (example.luminance - example.luminance.mean()) / example.luminance.std()
moments = np.column_stack([z, z**2])


def cost(rows):
    """`rows` has three negative pictures, then three positive ones."""
    negative = moments[rows[:3]].mean(axis=0)
    positive = moments[rows[3:]].mean(axis=0)
    return ((negative - positive) ** 2).sum()


def swaps(rows):
    """Every choice in which one picture gives way to a spare one of its valence."""
    spare = example.drop(rows)
    for seat, old in enumerate(rows):
        for new in spare.index[spare.valence == example.valence[old]]:
            yield [*rows[:seat], new, *rows[seat + 1 :]]


# %%
rows = [1, 2, 3, 5, 6, 7]
best = min(swaps(rows), key=cost)
while cost(best) < cost(rows):
    rows = best
    print(example.luminance[rows].tolist(), f"cost {cost(rows):.3f}")
    best = min(swaps(rows), key=cost)

two = {"negative": "valence < 4", "positive": "valence > 4"}
by_library = al.match_stimuli(example, two, count=3, match=["luminance"])
np.testing.assert_allclose(sorted(rows), sorted(by_library.index))
print("The library chooses the same six.")

# %% [markdown]
# With many variables, a search that only goes downhill soon finds no swap that helps. So `al.match_stimuli` then takes the least harmful one, forbids undoing it for a few steps, and keeps the best choice that it meets. This is called a tabu search. Its cost has such terms for every variable. Related tools for R split a set into equivalent parts ([Papenberg and Klau, 2021](../book/references.md#papenberg-and-klau-2021)) and match word stimuli ([Taylor et al., 2020](../book/references.md#taylor-et-al-2020)).
#
# ## The pool
#
# The pool is a table with a row per picture. We start from the mean ratings of OASIS ([Kurdi et al., 2017](../book/references.md#kurdi-et-al-2017)), on scales from 1 to 7, and add the *covariates*: what could explain a result in place of the emotion. They are luminance, RMS contrast, saturation, the energy at low, middle and high spatial frequencies, complexity, and how much the picture is of people and of faces. [The reference page](../book/stimuli.md#covariates) defines each.

# %%
covariates = al.measure_stimuli(data)
everything = data.ratings.join(covariates).rename(index=lambda path: Path(path).stem)
everything["theme"] = data.groups.array
everything[["valence", "arousal", "luminance", "complexity", "people"]].head(3)

# %% [markdown]
# A rating is a mean, and hides what some viewers feel. A nude or a snake can come out as "neutral" because it pleases some and repels others. So we leave such content out by name.

# %%
found = al.find_content(data, ["nudity", "gore", "snakes", "spiders"])
pool = everything[~found.any(axis=1).to_numpy()]
print(found.sum().to_dict(), f"leave {len(pool)} pictures")

# %% [markdown]
# That costs 138<!--{len(everything) - len(pool)}--> of the 900 pictures. Some are false alarms, such as bathers, and [a few slip through](../book/checks.md#content-flags). It shortens your own look at the pictures, and does not replace it.
#
# ## Three conditions
#
# A condition is a rule on the pool's columns. The obvious rule for *neutral* is a valence near the middle of the scale. These are the most arousing pictures that it would admit:

# %%
middling = pool.query("3.5 < valence < 4.5")
middling.nlargest(5, "arousal")[["valence", "arousal"]]

# %% [markdown]
# Nobody would call them neutral. They get there because viewers disagree, or feel two things at once. So our neutral pictures must be calm as well. That also decides what can be matched: arousal is to be alike in the negative and the positive pictures only, which a dictionary in `match` says.

# %%
conditions = {
    "negative": "valence < 3.25",
    "neutral": "3.5 < valence < 4.5 and arousal < 3.3",
    "positive": "valence > 5",
}
looks = ["luminance", "contrast", "saturation", "complexity", "people"]
match = [*looks, {"arousal": ["negative", "positive"]}]

# %% [markdown]
# ## What chance gives
#
# We want 40 pictures of each kind, and at most one of a theme, since "Dog 1" and "Dog 2" are hardly two stimuli. Told to match nothing, `al.match_stimuli` draws at random. We draw 50 such selections, and ask `al.balance_table` for each variable's largest $d$ between two conditions.

# %%
draws = []
for seed in range(50):
    drawn = al.match_stimuli(pool, conditions, 40, groups="theme", random_state=seed)
    draws.append(al.balance_table(drawn, match).d_conditions)
by_chance = pd.DataFrame(draws)  # (selections, variables)
worst = by_chance.max(axis=1)

# %% [markdown]
# Now the search, with each condition split into two equivalent lists. Half of the participants might study list 1 and meet list 2 as the new pictures of a memory test, and the other half the reverse.

# %%
request = {"count": 40, "match": match, "lists": 2, "groups": "theme"}
chosen = al.match_stimuli(pool, conditions, **request)
balance = al.balance_table(chosen, match)

# %% tags=["hide-input"]
# Draw each variable's difference, by chance and after matching.
names = [*looks, "arousal (negative and positive only)"]
heights = np.arange(len(names)) + np.linspace(-0.2, 0.2, 50)[:, None]
plt.figure(figsize=(7, 3.4))
plt.scatter(by_chance, heights, s=9, color=plots.MUTED, label="a random selection")
plt.scatter(balance.d_conditions, range(6), color=plots.ACCENT, label="matched")
plt.yticks(range(6), names)
plt.ylim(5.5, -1.3)
plt.xlabel("Largest difference between two conditions (d)")
plt.title("Chance leaves confounds that the search removes")
plt.legend(loc="upper center", ncols=2)
chapter.show("For each variable, d in 50 random selections and in the matched one.")

# %% [markdown]
# By convention, a $d$ of 0.2 is a small effect and 0.5 a medium one, as large as many that experiments look for. The worst variable of a random selection differs by a median of 0.69<!--{worst.median():.2f}--> standard deviations, and even the luckiest of the 50 has one at 0.47<!--{worst.min():.2f}-->. Drawing again until a selection looks good would take a long time. Where the grey dots lie far from zero, the confound is in the pool itself, and larger random sets would not remove it.
#
# ## The balance table
#
# This is the table for your paper, here without each condition's SD. `d_conditions` and `sd_ratio` are for the two conditions that differ most, among those that the column `between` names. `d_lists` is for the two lists of one condition that differ most.

# %%
balance.filter(regex="mean$|^d_|ratio|between")

# %% [markdown]
# No variable has a $d$ of more than 0.009<!--{balance.d_conditions.max():.3f}--> between conditions or 0.021<!--{balance.d_lists.max():.3f}--> between lists, and no standard deviation is more than 1.06<!--{balance.sd_ratio.max():.2f}--> times another. The neutral pictures have a mean arousal of 2.5<!--{chosen.query("condition == 'neutral'").arousal.mean():.1f}-->, and the others of 3.8<!--{chosen.query("condition != 'neutral'").arousal.mean():.1f}-->.
#
# The table has no p values. These pictures are not a sample from which to infer anything: they are the very ones that you will show, and with few pictures a test would pass a large difference.
#
# Now look at what we did *not* ask for.

# %%
unmatched = covariates.columns.difference(looks).tolist()
others = al.balance_table(chosen, ["valence", *unmatched])
others[["d_conditions", "d_lists"]]

# %% [markdown]
# Valence differs, as it should, and yet the two lists of each condition have the same valence: whatever a rule names is matched between lists without being asked for.<!--assert others.d_lists.valence < 0.07--> Of the other covariates, the worst has a $d$ of 0.39<!--{others.d_conditions[unmatched].max():.2f}-->. Matching removes only what you name, so add any that could explain your result.
#
# ## Rejecting a picture
#
# You look through the 120 pictures, and one will not do. The plain remedy is to drop it from the pool and search again.

# %%
rejected = chosen.index[0]
anew = al.match_stimuli(pool.drop(rejected), conditions, **request)
unseen = anew.index.difference(chosen.index)
print(len(unseen), "pictures are new")

# %% [markdown]
# There are very many matched selections, and the search lands on another. Now you have 57<!--{len(unseen)}--> new pictures to look at, of which one will not do, and so on. With `keep`, the search holds on to what you have approved, and fills only the gap.

# %%
reviewed = al.match_stimuli(pool, conditions, **request, keep=chosen.drop(rejected))
new = reviewed.index.difference(chosen.index)
d_reviewed = al.balance_table(reviewed, match).d_conditions.max()
print(f"{rejected} gives way to {', '.join(new)}. The largest d is {d_reviewed:.3f}.")

# %% [markdown]
# One picture of 40 moves a mean by a fortieth of its own distance, so a stand-in need not be a twin. The balance loosens a little, and stays under 0.1, the default `tolerance`.<!--assert len(new) == 1 and d_reviewed < 0.1--> Where no stand-in can keep it there, the search changes as few further pictures as it can, and names them in a warning.
#
# ## What matching cannot do
#
# - **It selects unusual pictures.** Neutral pictures that show people as often as negative ones do are not typical neutral pictures. The more you match, the narrower the claim that your result supports.
# - **It matches measurements, with their errors.** If arousal differs between conditions in the pool, then pictures that were picked for agreeing on it owe part of that to noise, and new raters will find some of the difference again. The noisier the measure, the more so, and predictions are noisier than means of 100 raters. The second exercise puts a number on it.
# - **It leaves every picture its quirks.** Treat them as a sample in your analysis (a *random effect*), as you would without matching.
#
# ## On your own files
#
# One command takes the steps of this chapter, and ends in a report with every picture, a methods paragraph, and the files for PsychoPy and jsPsych:
#
# ```bash
# affectlib match pictures --ratings ratings.csv --scale 1 9 -o experiment
# ```
#
# In a notebook, the same is:
#
# ```python
# mine = al.load_ratings("ratings.csv", "pictures", scale=(1, 9))
# al.matching_report(mine, "experiment")
# ```
#
# It adds one step. OASIS's pictures all have one shape, and yours may not. Grey bars or a crop change a picture's luminance and contrast, so it measures each picture *as it will be shown*, and matches the share of bars too. [Matching and exporting stimuli](../book/stimuli.md) goes through an example.
#
# ## Takeaways
#
# - Conditions that are drawn by valence alone differ widely in other things, and a middling valence does not make a picture neutral.
# - Match means and spreads, report standardized differences, and say between which conditions.
# - Look at every picture, and keep those that you have approved.
#
# ## Exercises

# %% [markdown]
# **1.** Ask for the impossible: match arousal between all three conditions, although the neutral pictures must be calm.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# try:
#     al.match_stimuli(pool, conditions, 40, ["arousal"], groups="theme")
# except ValueError as refusal:
#     print(str(refusal).split(":")[0])
# ```
#
# It prints:
#
# ```text
# arousal cannot be matched between the conditions ['negative', 'neutral', 'positive']
# ```
#
# The request is refused, with the name of the variable at fault: OASIS has too few negative pictures that are calm.
#
# </details>

# %% [markdown]
# **2.** Suppose that you had matched on a noisy measure of a covariate, with as much error as signal. How different would the conditions really be? Plant a confound to find out.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# rng = np.random.default_rng(0)
# planted = pd.DataFrame({"valence": rng.choice([2, 6], 5000)})
# planted["true"] = rng.normal(planted.valence == 6, 1)  # 1 SD apart
# planted["measured"] = rng.normal(planted["true"], 1)
# picked = al.match_stimuli(planted, two, 400, ["measured"])
# print(al.balance_table(picked, ["measured", "true"]).d_conditions.round(1).to_dict())
# ```
#
# It prints:
#
# ```text
# {'measured': 0.0, 'true': 0.5}
# ```
#
# The measure is matched, and about half of the true difference is still there.
#
# </details>
