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
# This chapter goes from a folder of pictures to conditions and lists that PsychoPy or jsPsych can run. It is also a template:
#
# ```bash
# papermill notebooks/16_matched_stimuli.ipynb my_stimuli.ipynb -p pictures my_pictures/ -p ratings my_ratings.csv -p scale "1, 9"
# ```
#
# Without `ratings`, it uses predictions. [The reference page](../book/stimuli.md) lists the other parameters. The numbers in the prose are those of the demonstration, and the outputs are those of your run.
#
# **You will learn** how large the confounds in a chance selection are, how a swap search removes them, and what matching cannot do.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. Until you give it paths, it demonstrates on OASIS's pictures, for which a simulated set stands in until you run `%run -m affectlib data oasis` in a cell.

# %% tags=["parameters", "needs-pictures"]
pictures = None  # the folder of pictures
ratings = None  # a file, or a folder or list of them; None for predictions
scale = None  # the ends of your rating scales, such as "1, 9"
drop_raters = None  # "flagged", or names with commas between
predict = False  # with ratings: let unrated pictures compete by their predictions
unfamiliar = False  # trust predictions for pictures that are flagged as unfamiliar
conditions = None  # such as "sad: valence < 3; glad: valence > 5"
match = None  # such as "luminance, faces, folder"
categories = None  # a column of the ratings to balance, such as "source"
count = None  # pictures per condition; by default 40, or fewer if need be
lists = 2  # equivalent lists, into which each condition is split
exclude = "nudity, gore, snakes, spiders"  # also any phrases of your own
without = ""  # file names to leave out, with commas between
size = "800x600"  # of the copies
fit = "pad"  # grey bars for a picture of another shape, or "crop"
tolerance = 0.1  # the largest standardized difference to accept
seed = 0
output = "matched-stimuli"  # a folder for the results; an earlier one is not reused
options = {}  # more for al.load_ratings, such as {"columns": {"group": "theme"}}
dataset = "oasis"  # the demonstration, used only when no path is given
device = "auto"

# %%
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import display

import affectlib as al
from affectlib import chapter, plots, reports

chapter.start()
study = reports.study
experiment = reports.experiment

# %% [markdown]
# ## Eight pictures by hand
#
# Four negative pictures have a luminance of 10, 20, 50 and 60, and four positive ones of 20, 30, 70 and 90. We need three of each. How far apart two sets are is told by their *standardized difference*, Cohen's $d$:
#
# $$
# d = \frac{|m_1 - m_2|}{\sqrt{(s_1^2 + s_2^2) / 2}}, \qquad (16.1)
# $$
#
# where $m$ is a set's mean and $s$ its standard deviation. Start with the last three of each: the means are 43 and 63, and Equation 16.1 gives 0.77. Swap the positive 90 for the 20, and they are 43 and 40. Swap the negative 20 for the 10, and both are 40. Both sets now also have a standard deviation of 26.5, although no picture has a twin in the other set.
#
# That is the whole method: make the swap that helps most, until none does. Asking the means of the *squares* to agree as well makes the spreads agree.

# %%
example = pd.DataFrame({"valence": [2] * 4 + [6] * 4})
example["luminance"] = [10, 20, 50, 60, 20, 30, 70, 90]
z = (example.luminance - example.luminance.mean()) / example.luminance.std()
moments = np.column_stack([z, z**2])


def cost(rows):
    negative = moments[rows[:3]].mean(axis=0)
    positive = moments[rows[3:]].mean(axis=0)
    return ((negative - positive) ** 2).sum()


def swaps(rows):
    for seat, new in itertools.product(range(6), range(8)):
        if new not in rows and example.valence[new] == example.valence[rows[seat]]:
            yield [*rows[:seat], new, *rows[seat + 1 :]]


# %%
rows = [1, 2, 3, 5, 6, 7]
while cost(best := min(swaps(rows), key=cost)) < cost(rows):
    rows = best
    print(example.luminance[rows].tolist(), f"cost {cost(rows):.3f}")

# %%
two = {"negative": "valence < 4", "positive": "valence > 4"}
by_library = al.match_stimuli(example, two, count=3, match=["luminance"])
agrees = set(by_library.index) == set(rows)
print("The library chooses the same six:", agrees)

# %% [markdown]
# With many variables, a search that only goes downhill soon finds no swap that helps. So `al.match_stimuli` then takes the least harmful one, forbids undoing it for a few steps, and keeps the best choice that it meets. This is called a tabu search. Its cost has further terms for the lists, and for categories. Related tools for R split a set into equivalent parts ([Papenberg and Klau, 2021](../book/references.md#papenberg-and-klau-2021)) and match word stimuli ([Taylor et al., 2020](../book/references.md#taylor-et-al-2020)).
#
# ## The pool
#
# The pool is a table with a row per picture. Its column `values_from` says whether a picture's values are `rated` or `predicted`, and goes with it into every file. Pictures of one `group` are near-duplicates or, in OASIS, of one theme, and we will use at most one of them.

# %%
folder = study.existing(pictures)
files = study.existing(ratings)
data = None
demonstration = None
if files is not None:
    data = al.load_ratings(files, folder, scale=study.parse_scale(scale), **options)
elif folder is None:
    data = demonstration = chapter.load(dataset, pictures=True)

# %% [markdown]
# If your files hold single ratings, the raters are screened as in [Your own study](12_your_own_study.ipynb), since a careless one can move a picture into another condition. Those who are flagged are listed here, and nobody is dropped unless you set `drop_raters`.

# %%
raters = None
if data is not None:
    data, raters = reports.norming.screened(data, drop_raters)
if raters is not None:
    noted = raters[raters.flagged | raters.dropped].set_index("rater")
    print(f"{noted.index.nunique()} raters are flagged or dropped.")
    display(noted[["scale", "agreement", "reason", "dropped"]])

# %%
unrated = []
if data is None:
    unrated = [folder]
elif predict and files is not None:
    unrated = study.without_rating(data, folder, files)
pool = experiment.pool(data, unrated, device)
for origin, number in pool.values_from.value_counts().items():
    print(f"{number} pictures with {origin} values")
if "unfamiliar" in pool:
    print(f"{pool.unfamiliar.sum()} are unlike those that the model learned from.")
    if unfamiliar:  # under its own name, the flag makes the search pass them over
        pool = pool.rename(columns={"unfamiliar": "flagged"})

# %% [markdown]
# Pictures often come in categories, such as their source, of which each condition should have equally many. OASIS has animals, objects, people and scenes. For yours, set `categories`, or put each into a subfolder and add `folder` to `match`. With `predict`, an unrated picture takes its category and theme from a row with empty ratings.

# %%
if categories and data is None:
    raise ValueError('categories needs ratings. For subfolders, add "folder" to match.')
if data is not None:
    pool = experiment.with_labels(pool, data, categories, files, options)
print(f"{pool.group.nunique()} groups")
if "category" in pool:
    print(pool.category.value_counts().to_string(header=False))

# %% [markdown]
# Next come the covariates: luminance, RMS contrast, saturation, the energy at low, middle and high spatial frequencies, complexity, and how much the picture is of people and of faces. [The reference page](../book/stimuli.md) defines each, and tests the last three against people's judgments.
#
# We measure each picture *at the size at which it will be shown*. Bars or a crop change a picture's luminance and contrast, so resizing after matching would undo it.

# %%
shape = experiment.parse_size(size)
damaged = []
covariates = al.measure_stimuli(pool.index, shape, fit, device, on_error=damaged.append)
renamed = {name: f"{name}_measured" for name in covariates if name in pool}
covariates = covariates.rename(columns=renamed)  # your ratings keep their names
pool = pool.join(covariates.dropna(), how="inner")
print(f"Measured {len(pool)} pictures.", *damaged, sep="\n  ")
covariates.agg(["mean", "std"]).T

# %% [markdown]
# ## What must not be shown
#
# A rating is a mean, and hides what some viewers feel. A nude or a snake can come out as "neutral" because it pleases some and repels others. We leave such content out by name.

# %%
names = study.parse_phrases(exclude)
found = pd.DataFrame(index=pool.index)
if names:
    found = al.find_content(pool.index, names, device)
found["by name"] = experiment.is_named(pool.index, without)
pool = pool[~found.any(axis=1)]
print(*(f"{name}: {number}" for name, number in found.sum().items()), sep=", ")
print(f"{len(pool)} pictures remain.")

# %% [markdown]
# In the demonstration this costs 181<!--excluded--> of the 900 pictures. About half of them are false alarms, such as bathers, because the thresholds lean toward leaving out. It still [misses a few](../book/stimuli.md), so it shortens your own look at the pictures and does not replace it.
#
# ## Conditions, and what chance gives
#
# A condition is a rule on the pool's columns. `match` names what is to be alike. Neutral pictures are calmer than emotional ones almost by definition, so by default arousal is matched between the two ends only.

# %%
ends = al.Scorer.load().ends if data is None else data.ends
scales = list(ends)
if data is not None and data.ratings is not None:
    scales = list(data.ratings)
rules = experiment.parse_conditions(conditions, pool, ends)
matched = experiment.parse_match(match, pool, rules)
print(*(f"{name}: {rule}" for name, rule in rules.items()), sep="\n")
if demonstration is not None and demonstration.name == "simulated":
    tolerance = np.inf  # its backgrounds are drawn brighter the more pleasant it is

# %% [markdown]
# Now the search. A request that the pool cannot meet is refused, with the name of the condition or variable at fault. So unless you set `count`, we first find a size that is within reach. If there is none, the run stops, and its message gives a shorter `match` that works. Whether your conditions may differ in the rest is for you to decide.

# %%
settings = {"lists": lists, "groups": "group"}
settings |= {"tolerance": tolerance, "random_state": seed}
each = experiment.within_reach(pool, rules, matched, count, **settings)
chosen = al.match_stimuli(pool, rules, each, matched, **settings)
print(f"Chose {len(rules)} conditions of {each} pictures, in {lists} lists, matched on")
for name in matched:
    print(" ", name if isinstance(name, str) else f"{', '.join(name)}, between some")

# %% [markdown]
# To see what that gained, we draw 50 selections of the same size at random, by the same rules.

# %%
by_chance = []
for number in range(50):
    drawn = al.match_stimuli(pool, rules, each, groups="group", random_state=number)
    by_chance.append(al.balance_table(drawn, matched).d_conditions)
by_chance = pd.concat(by_chance, axis=1).T.replace(np.inf, np.nan)
balance = al.balance_table(chosen, matched)

# %% tags=["hide-input"]
# Draw each variable's difference, by chance and after matching.
compared = balance.d_conditions.dropna()
_, ax = plt.subplots(figsize=(7, 1.2 + 0.35 * len(compared)))
for row, variable in enumerate(compared.index):
    draws = by_chance.get(variable, pd.Series())
    heights = row + np.linspace(-0.2, 0.2, len(draws))
    ax.scatter(draws, heights, s=9, color=plots.MUTED, alpha=0.6, linewidths=0)
ax.scatter(compared, range(len(compared)), color=plots.ACCENT, marker="D")
ax.set_yticks(range(len(compared)), compared.index, parse_math=False)
ax.set_xlabel("Largest difference between two conditions (d)")
ax.set_title("Random selections (grey) and the matched one (blue)")
ax.invert_yaxis()
chapter.show(
    "For each variable, the standardized difference in 50 random selections and in the matched one."
)

# %% [markdown]
# In the demonstration, the worst variable of a random selection differs by a median of 0.81<!--chance_worst--> standard deviations, and even the luckiest of the 50 has one at 0.49<!--chance_luckiest-->. Drawing again until a selection looks good would take a long time. Where the grey dots lie far from zero, the confound is in the pool itself, and larger random sets would not remove it.
#
# ## The balance table
#
# This is the table for your paper, shown here in two parts. `d_conditions` and `sd_ratio` are for the two conditions that differ most, among those that the variable is matched between. `d_lists` is for the two lists of one condition that differ most.

# %%
balance.filter(regex="mean$| SD$")

# %%
balance[["d_conditions", "d_lists", "sd_ratio"]]

# %% [markdown]
# A category's mean is its share. Its count differs by one picture at most, which between two lists cannot be helped where the count is odd. No other variable differs by more than 0.011<!--d_conditions--> between conditions or 0.027<!--d_lists--> between lists, and no standard deviation is more than 1.08<!--sd_ratio--> times another. The table has no p values. These pictures are not a sample from which to infer anything: they are the very ones that you will show, and with few pictures a test would pass a large difference.
#
# Means and spreads can agree while shapes differ, so look at the values themselves, with those that were *not* matched.

# %% tags=["hide-input"]
# Draw every scale and covariate by condition.
numeric = [name for name in balance.index if name in chosen]
shown = list(dict.fromkeys([*scales, *numeric, *covariates]))
grid = (-(-len(shown) // 4), 4)
figure, axes = plt.subplots(*grid, figsize=(7.4, 0.4 + 1.5 * grid[0]), sharey=True)
for ax, name in zip(axes.flat, shown, strict=False):
    sns.boxplot(chosen, x=name, y="condition", ax=ax, color="#E8E8E8", fliersize=0)
    color = plots.ACCENT if name in numeric else plots.WARM
    sns.stripplot(chosen, x=name, y="condition", ax=ax, color=color, size=2.5, jitter=0)
    ax.set_yticks(range(len(rules)), rules, parse_math=False)
    ax.set_xlabel(name, parse_math=False)
    ax.set_ylabel("")
for ax in axes.flat[len(shown) :]:
    ax.remove()
figure.suptitle("The chosen pictures, on what was matched (blue) and what not (orange)")
chapter.show(
    "Box plots by condition of each scale and covariate, with a dot per picture."
)

# %%
unmatched = [name for name in covariates if name not in balance.index]
others = al.balance_table(chosen, [*scales, *unmatched])
others.filter(regex="mean$|^d_")

# %% [markdown]
# Valence differs, as it should, and yet the two lists of each condition have the same valence: whatever a rule names is matched between lists without being asked for. Of the covariates that we did not match, the worst is 0.55<!--d_unmatched--> apart. Matching removes only what you name, so add any that could explain your result.
#
# ## The files for the experiment
#
# `al.export_stimuli` writes numbered copies at one size, and the conditions files. We add both tables, the list of what was left out, and the settings.

# %%
name = output if demonstration is None else f"{output}-demonstration"
results = al.export_stimuli(chosen, experiment.unused_name(name), shape, fit)
al.write_table(balance, results / "balance.csv")
al.write_table(others, results / "not_matched.csv")
al.write_table(found[found.any(axis=1)], results / "excluded.csv")
request = {"conditions": rules, "match": matched, "count": each, "lists": lists}
request |= {"size": shape, "fit": fit, "tolerance": tolerance, "seed": seed}
request |= {"exclude": names, "without": without, "drop_raters": drop_raters}
experiment.save_request(results, request, raters)
print("Saved in", results if demonstration is None else results.name)
trials = pd.read_csv(results / "conditions.csv")
trials.head(3)

# %% [markdown]
# In PsychoPy, give a loop `conditions.csv`, or `list_1.csv` for one list, and set an Image component to `$picture`. In jsPsych, load `conditions.js` and pass its `stimuli` as `timeline_variables`. With two lists, half of the participants might study list 1 and meet list 2 as the new pictures of a memory test, and the other half the reverse.
#
# Did the matching survive the copying? We read the copies back from disk, and measure them afresh.

# %%
copies = [results / picture for picture in trials.picture]
again = al.measure_stimuli(copies, device=device).rename(columns=renamed)
again = again.assign(condition=chosen.condition.array, list=chosen["list"].array)
survived = al.balance_table(again, list(covariates))
survived.loc[survived.index.isin(balance.index), ["d_conditions", "d_lists"]]

# %% [markdown]
# What is computed from pixels is exactly as before. `people` is a network's judgment, which resizing shifts a little: on the copies it differs by 0.02<!--people_on_copies-->.
#
# Last, look at every picture. The contact sheet is saved with the results, and shows when you run the chapter, since we store no research picture. If one will not do, find its file name in `stimuli.csv`, add it to `without`, and run again. That makes a new selection, so look again.

# %% tags=["local-only"]
plots.contact_sheet(chosen.set_axis(copies))
plt.savefig(results / "contact_sheet.jpg", dpi=160)
chapter.show("All chosen pictures, by condition and list.", photo=True)

# %% [markdown]
# ## What matching cannot do
#
# - **It selects unusual pictures.** Negative pictures that are as calm as neutral ones are not typical negative pictures. The more you match, the narrower the claim that your result supports.
# - **It matches measurements, with their errors.** If arousal differs between conditions in the pool, then pictures that were picked for agreeing on it owe part of that to noise, and new raters will find some of the difference again. The noisier the measure, the more so, and predictions are noisier than means of 100 raters. The second exercise puts a number on it.
# - **It leaves every picture its quirks.** Treat pictures as a random effect in your analysis, as you would without matching.
#
# ## Takeaways
#
# - Conditions that are drawn by valence alone differ widely in other things.
# - Measure pictures as they will be shown, match means and spreads, and report standardized differences.
# - Look at every picture, and have predicted values rated before you publish them.
#
# ## Exercises

# %% [markdown]
# **1.** Ask for the impossible: conditions that differ in luminance, and are matched on it. Then find out whether all nine covariates can be matched at once.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# is_dark = pool.luminance < pool.luminance.median()
# try:
#     al.match_stimuli(pool, {"dark": is_dark, "light": ~is_dark}, each, ["luminance"])
# except ValueError as refusal:
#     print(str(refusal).split(":")[0])
#
# nine = list(covariates)
# strict = al.match_stimuli(pool, rules, each, nine, lists, groups="group", tolerance=np.inf)
# print(al.balance_table(strict, nine)[["d_conditions", "d_lists"]].max().round(2).to_dict())
# ```
#
# It prints:
#
# ```text
# luminance cannot be matched between the conditions ['dark', 'light']
# {'d_conditions': 0.02, 'd_lists': 0.07}
# ```
#
# The refusal names the variable, and this pool is large enough to match all nine.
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

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():
    worst = balance.loc[numeric, ["d_conditions", "d_lists", "sd_ratio"]].max()
    by_category = chosen.filter(["condition", "category"]).value_counts()
    unluckiest = by_chance.max(axis=1)
    chapter.record(demonstration, "d", 15, excluded=int(found.any(axis=1).sum()))
    chapter.record(demonstration, ".2f", 0.2, chance_worst=unluckiest.median())
    chapter.record(demonstration, ".2f", 0.3, chance_luckiest=unluckiest.min())
    chapter.record(demonstration, ".3f", 0.015, d_conditions=worst.d_conditions)
    chapter.record(demonstration, ".3f", 0.035, d_lists=worst.d_lists)
    chapter.record(demonstration, ".2f", 0.1, sd_ratio=worst.sd_ratio)
    d_unmatched = others.d_conditions[unmatched].max()
    chapter.record(demonstration, ".2f", None, d_unmatched=d_unmatched)
    on_copies = survived.d_conditions
    chapter.record(demonstration, ".2f", 0.08, people_on_copies=on_copies["people"])
    from_pixels = ["luminance", "contrast", "saturation", "complexity"]
    chapter.claim(
        demonstration,
        library_agrees=agrees,
        equal_categories="category" in chosen
        and np.ptp(by_category.unstack(fill_value=0).to_numpy(), axis=0).max() <= 1,
        forty_each=each == 40,
        closely_matched=worst.d_conditions < 0.03 and worst.d_lists < 0.07,
        lists_agree_in_valence=others.d_lists["valence"] < 0.07,
        half_are_false_alarms=150 < found.any(axis=1).sum() < 220,
        copies_agree=np.allclose(on_copies[from_pixels], compared[from_pixels]),
    )
