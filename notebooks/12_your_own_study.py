# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Your own study
#
# You have a folder of pictures and the ratings that people gave them. Are they good enough to publish as norms, and what do they say?
#
# This chapter is a template. One command takes it from your raw files to a folder that a paper can be written from:
#
# ```bash
# papermill notebooks/12_your_own_study.ipynb my_study.ipynb -p pictures my_pictures/ -p ratings my_ratings.xlsx
# ```
#
# Then read `report.html` in the folder that it names. The tables, figures and printed lines are about *your* data. The prose says how to read them, and its numbers are always those of our demonstration on OASIS. [Norming studies](../book/studies.md) explains every parameter and file.
#
# **You will learn** how to find careless raters, how reliable your means are, how many raters you need, and how to test a model without flattering it.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. Until you give it paths, it demonstrates on OASIS's single ratings of valence and arousal ([Kurdi et al., 2017](../book/references.md#kurdi-et-al-2017)) and of beauty ([Brielmann and Pelli, 2019](../book/references.md#brielmann-and-pelli-2019)). A simulated set stands in where those are lacking: `%run -m affectlib data oasis oasis_trials` in a cell fetches the pictures, and says where the ratings go.

# %% tags=["parameters", "needs-pictures"]
pictures = None  # the folder of pictures
ratings = None  # a file, or a folder or list of them; None for a folder per emotion
scale = None  # the ends of your rating scales, such as "1, 9"
options = {}  # more for al.load_ratings, such as {"sheet": "Study 2"}
categories = None  # a column of the ratings, or a file with a column "category"
drop_raters = None  # "flagged", or names with commas between
target = 0.9  # the reliability that you want the means to have
concepts = ""  # phrases of your own, with commas between
unrated = None  # further pictures to score; by default, those without a rating
region = None  # where to pick stimuli, such as "valence 5 7, arousal 1 3.5"
output = "study-results"  # a folder for the results; an earlier run's is never reused
dataset = "oasis_trials"  # the demonstration, used only when no path is given
device = "auto"

# %%
import shlex
import textwrap
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display

import affectlib as al
from affectlib import chapter, metrics, plots, reports

chapter.start()
pd.set_option("display.html.use_mathjax", False)  # a "$" in your names is no formula
study = reports.study
norming = reports.norming
results = reports.Results()

# %% [markdown]
# ## The files
#
# A ratings file needs a header, a column that names the picture, and the ratings, on any scales or as votes for emotions. It may have a row per picture or per trial, or be an export of PsychoPy, Qualtrics or Gorilla: see [Your files](../book/files.md). Steps that need single ratings are passed over if you have only means.
#
# Where a file could mean two things, the reader stops, and its message ends in the argument that settles the matter, such as `missing=[99]`. Put that into the parameters as `options = dict(missing=[99])`, or give papermill `-y "options: {missing: [99]}"`.

# %%
folder = study.existing(pictures)
files = study.existing(ratings)
further = study.existing(unrated)
is_demonstration = folder is None and files is None

# %%
if is_demonstration:
    everyone = chapter.load(dataset, pictures=True)
else:
    arguments = {"scale": study.parse_scale(scale), **options}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Left out|Columns of")  # shown below
        everyone = al.load_ratings(files or folder, folder, **arguments)
without_rating = study.without_rating(everyone, folder, files)
category = norming.categories(everyone, categories, files, options)
reading = norming.reading(everyone, category)

# %%
if reading is not None:
    columns = reading.drop_duplicates(["column", "read_as", "note"])
    with pd.option_context("display.max_rows", None, "display.max_colwidth", None):
        display(columns.set_index("column").fillna(""))

# %% [markdown]
# **Read this table first.** It says what each column was read as. If a rating of yours is missing, or something else was taken for one, every result below is about the wrong thing. Correct it with `options`.
#
# Next we open the pictures, of which at least 30 must be distinct, and account for everything that could not be paired. A surprising count usually means a misspelled name.

# %%
everyone = study.readable(everyone, device)
print(f"{len(everyone)} readable pictures, in {everyone.groups.nunique()} groups")
if len(everyone) < 100:
    print("With under 100 pictures, expect wide spreads, and take the maps as hunches.")
print(f"{len(everyone.left_out)} items were left out.")
for reason, items in everyone.left_out.groupby("reason").item:
    print(f"  {reason}: {len(items)}, such as {', '.join(map(str, items[:3]))}")

# %% [markdown]
# ## Who was careless?
#
# A mean of many raters hides a few bad ones, so `al.screen_raters` looks at each. A rater is flagged for *low agreement* with the others' means, for a *reversed scale*, for *straight-lining* (one answer nearly throughout, or for a long stretch), or for being *too fast*, where times were recorded. The limits are relative to your own median rater, since people agree far more about some things than others.

# %%
data, raters = norming.screened(everyone, drop_raters)
if raters is not None:
    reasons = raters.reason.replace("", "not flagged")
    display(pd.crosstab(reasons, raters.scale))
    worst = raters[raters.flagged].sort_values("agreement").head(8)
    worst = worst.set_index("rater").drop(columns=["flagged", "dropped"])
    display(worst.dropna(axis=1, how="all"))
else:
    print("The files have no single ratings by named raters, so nobody is screened.")

# %% tags=["hide-input"]
# Draw every rater.
if raters is not None:
    axes = norming.panels(
        raters.scale.unique(),
        "A dot per rater (orange if flagged)",
        "Share of the rater's commonest answer",
        "Agreement (r)",
    )
    for name, rows in raters.groupby("scale"):
        colors = np.where(rows.flagged, plots.WARM, plots.MUTED)
        agreement = rows.agreement.fillna(0)  # of a rater who never varies
        axes[name].scatter(rows.same_answer, agreement, 12, colors, alpha=0.6, lw=0)
        axes[name].set(xlim=(0, 1.04), ylim=(-1, 1))
    results.show("raters", "Each rater's agreement against their commonest answer.")

# %% [markdown]
# The second table lists the flagged raters who agree least, and `raters.csv` will have everyone. In the figure, careful raters gather at the top left. In OASIS, 1%<!--valence_flagged--> of the valence raters are flagged, but 17%<!--arousal_flagged--> of the arousal raters. Some of those may only understand the word differently. A flag is a reason to look, so **nobody is dropped unless you set `drop_raters`**, which goes to `al.drop_raters`. The next table shows what dropping does or, until you set it, what dropping the flagged would do.

# %%
effect = None
if raters is not None:
    display(raters.groupby("scale", sort=False)[["flagged", "dropped"]].sum())
    effect = norming.effect_of_dropping(everyone, raters)
    display(effect)
if data is not everyone and data.emotions is not None:
    print("Raters are dropped from the rating scales only. Their votes still count.")

# %% [markdown]
# The shifts are in scale points. With a hundred raters per picture, OASIS's means move by 0.17<!--mean_shift--> or less on average, and with ten raters one bad one matters much more. Dropping people who disagree raises the agreement of the rest, so fix your rule before you see the data, and report both figures.
#
# ## How reliable are the means?
#
# Ann and Bob rate three pictures:
#
# | | Ann | Bob | Mean |
# |---|---|---|---|
# | wasp | 1 | 3 | 2 |
# | door | 4 | 4 | 4 |
# | lake | 4 | 8 | 6 |
#
# Ratings differ because pictures do, because Bob is more generous, and for no reason that we can name. Call those variances $\sigma_p^2$, $\sigma_r^2$ and $\sigma_e^2$. The *intraclass correlation* ([Shrout and Fleiss, 1979](../book/references.md#shrout-and-fleiss-1979)) is the pictures' share of the variance in a mean of $k$ ratings:
#
# $$
# \mathrm{ICC}(k) = \frac{\sigma_p^2}{\sigma_p^2 + (\sigma_r^2 + \sigma_e^2) / k}. \qquad (12.1)
# $$
#
# Take away the picture's mean and the rater's offset (−1 for Ann, +1 for Bob), and four cells are left with ±1. That is 4 over two degrees of freedom, so $\sigma_e^2 = 2$. The pictures' means have a variance of 4, of which $\sigma_e^2 / 2$ is noise, so $\sigma_p^2 = 3$. Likewise $\sigma_r^2 = 2 - 2/3$. By Equation 12.1, one rating has a reliability of 0.47, and the mean of two 0.64.


# %%
def icc(table, k):
    """Equation 12.1 for a complete table, (pictures, raters)."""
    n, m = table.shape
    rest = table - table.mean(1, keepdims=True) - table.mean(0) + table.mean()
    error = (rest**2).sum() / ((n - 1) * (m - 1))
    of_pictures = table.mean(1).var(ddof=1) - error / m
    of_raters = table.mean(0).var(ddof=1) - error / n
    return of_pictures / (of_pictures + (of_raters + error) / k)


# %%
three = pd.DataFrame({"Ann": [1, 4, 4], "Bob": [3, 4, 8]}, ["wasp", "door", "lake"])
trials = three.reset_index(names="picture").melt("picture", None, "rater", "rating")
library = al.reliability(trials.assign(scale="valence")).loc["valence"]
print(f"By hand: {icc(three.to_numpy(), 1):.3f} and {icc(three.to_numpy(), 2):.3f}")
print(f"Library: {library.icc_single:.3f} and {library.icc_mean:.3f}")

# %% [markdown]
# Real tables have holes: each of OASIS's raters saw a quarter of its pictures. `al.reliability` finds the same three variances by least squares, whoever rated what. It adds the *split-half* reliability, from the correlation between the means of two random halves of the raters.

# %%
reliability = None
if data.ratings is not None:
    reliability = al.reliability(data, target)
    display(reliability.T)
votes = norming.vote_agreement(data)
if votes is not None:
    print("The chance that two raters choose the same emotion:")
    display(votes)

# %% tags=["hide-input"]
# Draw Equation 12.1 for each scale whose reliability is known.
if reliability is not None and (reliability.icc_single > 0).any():
    known = reliability[reliability.icc_single > 0]
    axes = norming.panels(
        known.index,
        "What more raters would give (band: 95% interval; dashes: the target)",
        "Raters per picture",
        "Reliability of the means",
    )
    k = np.arange(1, 61)
    for name, ax in axes.items():
        single = known.filter(like="icc_single").loc[[name]].clip(0).to_numpy().T
        middle, low, high = k * single / (1 + (k - 1) * single)
        ax.fill_between(k, low, high, alpha=0.25, lw=0)
        ax.plot(k, middle)
        ax.axhline(target, color=plots.MUTED, ls="--", lw=1)
        ax.set_ylim(0, 1)
    results.show("reliability", "Reliability against the number of raters, by scale.")

# %% [markdown]
# `icc_mean` is the figure to report for norms, and `icc_single` the one to compare between studies. For a reliability of 0.9, OASIS needs 8<!--valence_needed--> raters per picture for valence, 17<!--beauty_needed--> for beauty and 39<!--arousal_needed--> for arousal. Plan with `raters_needed_high`, which allows for the uncertainty. Our intervals are wider than the textbook's, which take all raters to be equally noisy and [miss too often on real ones](../book/studies.md#intervals).
#
# The norms themselves are each picture's mean, SD, N and 95% interval.

# %%
norms = norming.norms(data, category)
all_raters = norming.norms(everyone, category)
norms.head(3).rename(index=lambda path: Path(path).name).T

# %% tags=["hide-input"]
# Draw each picture's mean and SD, where that is known.
scales = [] if data.ratings is None else list(data.ratings)
if spread := [name for name in scales if norms[f"{name}_sd"].notna().any()]:
    title = "The norms (a dot per picture)"
    axes = norming.panels(spread, title, "Mean rating", "SD between raters")
    for name, ax in axes.items():
        ax.scatter(norms[name], norms[f"{name}_sd"], 6, alpha=0.5, lw=0)
    results.show("norms", "Each picture's SD against its mean rating, by scale.")

# %% [markdown]
# A middling mean with a large SD is a picture that divides people, which is not the same as a neutral one: OASIS's valence has both kinds near 4. An SD of 0 among many raters is a reason to check the file.
#
# ## Which concepts go with your ratings?
#
# For scales, the map shows the concepts that correlate most with each. For emotions, it shows the profiles of the [admixture model](05_admixture.ipynb).

# %%
phrases = study.parse_phrases(concepts)
blocks = [*al.BEST_BLOCKS, {"concepts": phrases}] if phrases else al.BEST_BLOCKS
X = al.extract(data.paths, blocks, device)
named = al.named_concepts(X)
low_level = al.extract(data.paths, "low_level")
print(f"X: {X.shape[0]} pictures x {X.shape[1]} features, {named.shape[1]} with names")

# %% tags=["hide-input"]
# Draw a map for the scales, and one for the emotions.
if data.ratings is not None:
    common = named.loc[:, (named > 0).sum() >= 5]
    correlations = data.ratings.apply(common.corrwith).fillna(0)
    plots.heat_map(correlations.T, 8, "Correlation with the rating")
    plt.suptitle("The concepts that go\nmost with each scale")
    results.show("concepts", "A heat map of the concepts that go with the ratings.")
if data.emotions is not None:
    plots.heat_map(al.Admixture().fit(named, data.emotions).profiles_, 5)
    plt.suptitle("The concepts that go\nmost with each emotion")
    results.show("profiles", "A heat map of the concepts that go with the ratings.")

# %% [markdown]
# These are the strongest of some 300 associations, so a few are there by chance. They also describe your *choice* of pictures: if all the unpleasant ones are dark, darkness will appear, whatever people minded. That makes the map a good check for confounds.
#
# ## Can your ratings be predicted?
#
# We test three models on pictures that they did not see, in five folds that keep related pictures together. The *kernel model* has our best features. The other two put the concept paper's question to your data: one adds up named concepts, and one has only the paper's 628 low-level features.

# %%
tasks = [(data.ratings, al.KernelRegressor()), (data.emotions, al.KernelSoftmax())]
tasks = [(Y, kernel) for Y, kernel in tasks if Y is not None]
rated = pd.concat([Y for Y, _ in tasks], axis=1)
folds = data.folds()

# %%
parts = {"kernel model": [], "concepts": [], "low-level": []}
for Y, kernel in tasks:
    additive = al.ConceptModel(prior=False)
    parts["kernel model"].append(al.held_out(kernel, X, Y, folds, data.groups))
    parts["concepts"].append(al.held_out(additive, named, Y, folds, data.groups))
    parts["low-level"].append(al.held_out(kernel, low_level, Y, folds, data.groups))
predicted = {name: pd.concat(tables, axis=1) for name, tables in parts.items()}

# %% [markdown]
# Stimulus sets are built from categories, such as spiders and kittens, and a model that only tells those apart gets a high $r$ while adding nothing to what you knew. So we add a rival that answers the mean of the other pictures in the category, and we correlate again after taking each category's mean away.

# %%
if category is None:
    print("Found no categories. If your pictures have any, set `categories`.")
else:
    category = category.loc[data.paths]
    print(f"{category.nunique()} categories, from {category.name}")
    predicted["category means"] = norming.category_means(rated, category)

# %%
validation = pd.DataFrame({name: rated.corrwith(p) for name, p in predicted.items()})
if category is not None:
    guessed = predicted["kernel model"]
    rated_within = rated - rated.groupby(category).transform("mean")
    guessed_within = guessed - guessed.groupby(category).transform("mean")
    validation["kernel model within categories"] = rated_within.corrwith(guessed_within)
validation = validation.rename_axis(index="target", columns="held-out r")
validation.T

# %% tags=["hide-input"]
# Draw the predictions, in a color per category if there are few.
title = "Held-out predictions of the kernel model (a dot per picture)"
axes = norming.panels(rated, title, "Predicted", "Rated")
has_few = category is not None and category.nunique() <= 8
hues = category if has_few else pd.Series("", rated.index)
for name, ax in axes.items():
    ax.axline((rated[name].mean(),) * 2, slope=1, color=plots.MUTED, lw=0.8)
    guesses = predicted["kernel model"][name]
    dots = [
        ax.scatter(guesses[rows.index], rows, 7, alpha=0.7, lw=0)
        for _, rows in rated[name].groupby(hues)
    ]
if has_few:
    labels = [label.replace("$", r"\$") for label in sorted(hues.unique())]
    plt.figlegend(dots, labels, loc="outside right center", markerscale=2)
results.show("predictions", "Ratings against their held-out predictions.")

# %% [markdown]
# OASIS's four categories (animals, objects, people and scenes) alone give an $r$ of 0.00<!--valence_category--> for valence and 0.53<!--arousal_category--> for arousal. The model's 0.86<!--arousal_r--> for arousal falls to 0.80<!--arousal_within--> within them. (Categories that say nothing can get an $r$ below 0, since each picture is left out of its own mean.) If your category means do as well as the model, the figure within categories is the one to report.
#
# To tell a real difference from luck, we compare errors fold by fold, beside the baseline that always answers the overall mean.

# %%
by_model = {}
for name, guessed in (predicted | {"baseline": None}).items():
    by_task = [al.fold_scores(Y, guessed, folds) for Y, _ in tasks]
    by_model[name] = pd.concat(by_task, axis=1)
scores = pd.concat(by_model, axis=1).swaplevel(axis=1)
errors = [name for name in scores.columns.unique(0) if name.endswith(("AAD", "KL"))]

# %% tags=["hide-input"]
# Draw each error in every fold.
title = "Errors on held-out pictures"
axes = norming.panels(errors, title, "", "")
for number, (error, ax) in enumerate(axes.items()):
    unit = "Nats" if error == "KL" else "Scale points"
    plots.compare(scores[error], unit, "baseline", ax)
    ax.tick_params(labelleft=number % 3 == 0)
results.show("errors", "Held-out errors of each model and baseline, a dot per fold.")

# %%
claims = [(name, "baseline") for name in predicted]
if category is not None:
    claims.append(("kernel model", "category means"))
claims.append(("concepts", "low-level"))
gains = {}
for better, worse in claims:
    for error in errors:
        gain = metrics.paired_test(scores[error][worse], scores[error][better], 0.2)
        gains[f"{better} better than {worse}", error] = gain
comparisons = chapter.verdict(gains).rename_axis(["claim", "error"])
comparisons

# %% [markdown]
# Each effect is a fall in error, with its 95% interval. On OASIS, the claim that concepts explain more than low-level features *holds*<!--concepts_verdict-->: for beauty, concepts reach an $r$ of 0.87<!--beauty_concepts--> and low-level features 0.31<!--beauty_low_level-->. We depart from the paper in taking phrases for concepts, and in giving the low-level features the more flexible learner, so that they do not lose for lack of one.
#
# If the kernel model does not beat the baseline, disregard its scores below.
#
# ## How many raters does the model save?
#
# A prediction can be a *prior* for the next picture that you norm. If it errs with a variance of $\tau^2$, and a rater with $\sigma^2$, the best estimate from $k$ raters' mean $\bar y$ and the prediction $\hat y$ is
#
# $$
# \frac{k \, \bar y + k_0 \, \hat y}{k + k_0}, \quad k_0 = \frac{\sigma^2}{\tau^2}. \qquad (12.2)
# $$
#
# The prediction counts as $k_0$ more raters. We measure that: draw a few of the real raters, apply Equation 12.2, and test against the raters who were not drawn.

# %%
savings = al.raters_saved(data, predicted["kernel model"])
if savings.empty:
    savings = None
    print("This needs at least five single ratings of each of 20 pictures.")
savings

# %% [markdown]
# With five raters of OASIS, the model saves 4<!--valence_saved--> more for valence, 14<!--arousal_saved--> for arousal and 12<!--beauty_saved--> for beauty. Part of that needs no model: `saved_by_mean` is what shrinking toward the overall mean saves. The saving holds for further pictures like yours, once a study of this size has trained the model. The norms that we save are plain means, with no model in them.
#
# ## Score new pictures
#
# Now we fit on all rated pictures, and score the `unrated` folder, or else your pictures that had no rating. Each reason is a concept with its contribution. A model from a small study has seen little of the world, so take the flag `unfamiliar` seriously.

# %%
scorer = al.Scorer.fit(data, phrases, device)
others = further or without_rating
if is_demonstration and not further:
    others = list(al.sample_photos()[:4])
new = scorer.score(others, device) if others else None

# %%
if new is None:
    print("Every picture has a rating, so there is none to score. Set `unrated`.")
else:
    print(f"Scored {(new.error == '').sum()} of {len(new)} pictures.")
    why = new.filter(regex="_reasons$").columns[0]
    shown = new[[*scales, "unfamiliar", why, "error"]].head(8)
    display(shown.rename(index=lambda path: Path(path).name))

# %% [markdown]
# We also shortlist ten pictures from one `region` of the scales: by default the pleasant and calm half, or the upper half of your first scale. Have any that were only predicted rated before an experiment depends on them. For several conditions that are matched on everything else, go on to [Matched stimuli](16_matched_stimuli.ipynb).

# %%
picked = None
if data.ratings is not None:
    candidates = data.ratings.assign(source="rated")
    if new is not None:
        familiar = new.loc[~new.unfamiliar.fillna(True), scales]
        familiar = familiar.drop(data.paths, errors="ignore").assign(source="predicted")
        candidates = pd.concat([candidates, familiar])
    picked = al.pick_stimuli(candidates, 10, **study.parse_region(region, data.ratings))
    print(f"Picked {len(picked)} of {len(candidates)} pictures.")

# %% [markdown]
# ## Keep the results
#
# The methods paragraph is a draft with your numbers in it. Add what only you know: who the raters were, and what they were asked.

# %% tags=["hide-input"]
# Gather the tables, under the names of their files.
held_out = pd.concat({"rated": rated, **predicted}, axis=1).swaplevel(axis=1)
fold = {row: number for number, (_, test) in enumerate(folds, 1) for row in test}
held_out = held_out[list(rated)].copy()
held_out["fold", ""] = [fold[row] for row in range(len(data))]
summary = scores.agg(["mean", "std"]).T.rename_axis(["metric", "model"])
tables = {
    "norms": norms,
    "norms_all_raters": None if data is everyone else all_raters,
    "raters": raters,
    "effect_of_dropping": effect,
    "reliability": reliability,
    "vote_agreement": votes,
    "raters_saved": savings,
    "held_out": held_out,
    "validation": validation,
    "cross_validation": summary.reset_index(),
    "comparisons": comparisons,
    "scores": new,
    "stimuli": picked,
    "reading": reading,
    "left_out": data.left_out,
}

# %%
methods = reports.methods(data, tables)
print(*(textwrap.fill(part, 88) for part in methods.split("\n\n")), sep="\n\n")

# %% [markdown]
# Everything goes into a new folder: the tables, the figures as PNG and PDF, the paragraph, the model, and this notebook as `report.html`. The model holds features of your pictures, so share it as you would share those.

# %% tags=["local-only"]
name = f"{output}-demonstration" if is_demonstration else output
results.save(name, tables, scorer, methods)

# %%
model_file = results.folder / "model.npz"
saved = al.score(data.paths[:5], model_file, device)
same = saved.equals(scorer.score(data.paths[:5], device))
print("The saved model gives the same scores:", same)
print(f"affectlib score more/ -o more.csv --model {shlex.quote(str(model_file))}")

# %% tags=["local-only"]
results.add_report()

# %% [markdown]
# The printed command applies this run's model later. With a live kernel, the next cell is the widget of [the first chapter](01_score_a_photograph.ipynb) with your model behind it. Until you run it, you see a still with the shipped model.

# %%
al.explorer(al.sample_photos() if is_demonstration else data.paths[:50], scorer)

# %% [markdown]
# ## Takeaways
#
# - Check how each column was read and who was careless before you look at any model.
# - How many raters you need depends on the scale: arousal takes several times as many as valence.
# - Believe a model only where it beats your categories' means on held-out pictures.
# - Predicted scores are for shortlisting. Ratings are for publishing.
#
# ## Exercises

# %% [markdown]
# **1.** Would reliability alone have told you of careless raters? Let every tenth rater of the first scale use it backwards, and compare.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# first = data.trials[data.trials.scale == scales[0]]
# is_planted = first.rater.isin(first.rater.unique()[::10])
# backwards = first.rating.min() + first.rating.max() - first.rating
# spoiled = first.assign(rating=first.rating.mask(is_planted, backwards))
# for table in (first, spoiled):
#     icc_mean = al.reliability(table, jackknife=False).icc_mean.iloc[0]
#     found = al.screen_raters(table).reason.str.contains("reversed").sum()
#     print(f"ICC of the means {icc_mean:.2f}; {found} flagged as reversed")
# print(first.rater[is_planted].nunique(), "were planted")
# ```
#
# It prints:
#
# ```text
# ICC of the means 0.99; 0 flagged as reversed
# ICC of the means 0.98; 42 flagged as reversed
# 42 were planted
# ```
#
# It would not, since the means stay highly reliable, whereas the screening finds those who were planted.
#
# </details>

# %% [markdown]
# **2.** Large held-out errors can reveal a typing mistake or a mislabeled file. Which pictures would you check first?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# misses = (predicted["kernel model"] - rated).abs().sum(axis=1).nlargest(3)
# print(*(Path(path).name for path in misses.index), sep="\n")
# ```
#
# It prints:
#
# ```text
# KKK rally 2.jpg
# Dirt 1.jpg
# Pigeon 6.jpg
# ```
#
# Check these three first, as their ratings are furthest from what the other pictures lead the model to expect.
#
# </details>

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():
    short = {"kernel model": "r", "concepts": "concepts", "low-level": "low_level"}
    short |= {"category means": "category", "kernel model within categories": "within"}
    r = validation.reindex(columns=list(short)).rename(columns=short)
    flagged = raters.groupby("scale").flagged.mean()
    needed = reliability.raters_needed
    for name in ("valence", "arousal", "beauty"):
        own = name if name in scales else scales[0]  # the simulated set has no beauty
        chapter.record(data, ".2f", 0.03, **r.loc[own].add_prefix(f"{name}_"))
        chapter.record(data, ".0%", 0.002, **{f"{name}_flagged": flagged[own]})
        chapter.record(data, ".0f", 0, **{f"{name}_needed": needed[own]})
        chapter.record(data, ".0f", 1, **{f"{name}_saved": savings.saved[own, 5]})
    chapter.record(data, ".2f", 0.005, mean_shift=effect.mean_shift.max())
    verdicts = comparisons.verdict.xs("concepts better than low-level")
    chapter.record(data, concepts_verdict=chapter.overall(verdicts))
    by_hand = icc(three.to_numpy(), 2)
    chapter.claim(data, icc_agrees=np.isclose(by_hand, library.icc_mean))
    chapter.claim(data, arousal_needs_more=needed.arousal > 3 * needed.valence)
    chapter.claim(data, saved_model_agrees=same)
