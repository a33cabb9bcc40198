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
# You have a folder of pictures and a spreadsheet of ratings. What do they say?
#
# This chapter is a template. Give it your two paths, and it reads and checks the files, measures how well your raters agree, finds the concepts that go with your ratings, tests whether a model can predict them, scores the pictures that nobody rated, and saves the model. One command does it all:
#
# ```bash
# papermill notebooks/12_your_own_study.ipynb my_study.ipynb -p pictures my_pictures/ -p ratings my_ratings.xlsx
# ```
#
# Open `my_study.ipynb` in JupyterLab to read the result. The prose here tells you how to read each output, and the printed lines say what was found in *your* data.
#
# **You will learn** what a ratings file may look like, how to tell whether you have enough pictures, and how to choose stimuli for your next experiment.
#
# > **To run this chapter,** install the book with `pip install ".[book]"` in the project's folder; `make lab` does that for you. Until you give it paths, it demonstrates on OASIS's pictures, for which a simulated set stands in until you run `%run -m affectlib data oasis` in a cell.

# %% tags=["parameters", "needs-pictures"]
pictures = None  # the folder of pictures
ratings = None  # a file, or a folder or list of them; None for a folder per emotion
unrated = None  # further pictures to score; by default, those without a rating
output = "study-results"  # a folder for the results; an earlier run's is never reused
scale = None  # the ends of your rating scales, such as "1, 9"
concepts = ""  # phrases of your own, with commas between
region = None  # where to pick stimuli, such as "valence 5 7, arousal 1 3.5"
options = {}  # more for al.load_ratings, such as {"sheet": "Study 2"}
dataset = "oasis"  # the demonstration, used only when no path is given
device = "auto"

# %%
import shlex
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display

import affectlib as al
from affectlib import chapter, metrics, plots

chapter.start()
study = chapter.study

# %%
folder = study.existing(pictures)
files = study.existing(ratings)
further = study.existing(unrated)
demonstration = None
if folder is None and files is None:
    demonstration = chapter.load(dataset, pictures=True)
    folder, files = study.demonstration(demonstration)

# %% [markdown]
# ## The files
#
# A ratings file needs a header, a column that names the picture, and the ratings. It may have one row per picture or one per rater, as in this small example:
#
# | participant | picture | valence | emotion |
# |---|---|---|---|
# | 1 | lake.jpg | 6 | awe |
# | 2 | lake.jpg | 7 | contentment |
# | 3 | lake.jpg | 5 | awe |
#
# Here the lake gets a mean valence of 6 with a standard deviation of 1, and a distribution of two thirds awe and one third contentment. Any other scale, such as dominance or beauty, is read as valence is. So are the exports of PsychoPy, Qualtrics and Gorilla. Semicolons, decimal commas, a title above the header, blank rows and names without their extension are all fine. [Your files](../book/files.md) has the details.
#
# Where a file could mean two things, the reader stops, and its message ends in the argument that settles the matter, such as `missing=[99]`. Put that into the parameters as `options = dict(missing=[99])`, or give papermill `-y "options: {missing: [99]}"`.
#
# With no paths given, we demonstrate on 150 rated pictures of a research set, in a file as untidy as real ones are.

# %%
arguments = {"scale": study.parse_scale(scale), **options}
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "Left out|Columns of")  # the tables say it all
    data = al.load_ratings(files or folder, folder, **arguments)
print(data)

# %%
columns = data.reading.drop_duplicates(["column", "read_as", "note"])
with pd.option_context("display.max_rows", None, "display.max_colwidth", None):
    display(columns.set_index("column").fillna(""))

# %% [markdown]
# **Read this table first.** It has a row for every column of your files (once, if they share it), and says what the column was read as, or that it was not used and why. If a rating of yours is missing here, or a column that is no rating was taken for one, every result below is about the wrong thing. Correct it with `options`.
#
# Next we read the pictures. A model needs at least 30 distinct ones (and five groups, if you give a group column), and the run stops here with a message if there are fewer. Near-identical pictures count once, and always stay in the same fold.

# %%
data = study.readable(data, device)
print(f"{len(data)} readable pictures, in {data.groups.nunique()} groups")
if len(data) < 100:
    print("With under 100 pictures, expect wide spreads, and take the maps as hunches.")
print(f"{len(data.left_out)} items were left out.")
for reason, items in data.left_out.groupby("reason").item:
    print(f"  {reason}: {len(items)}, such as {', '.join(map(str, items[:3]))}")

# %% [markdown]
# That accounts for every rating that found no picture, every picture that has no rating or is damaged, and every missing value. Nothing is dropped without appearing here, and nothing is ever paired by its position in the file. If a count surprises you, the cause is usually a misspelled name. The table and the full list are saved with the results.
#
# Now the features, with any phrases of your own beside the built-in ones.

# %%
phrases = study.parse_phrases(concepts)
blocks = [*al.BEST_BLOCKS, {"concepts": phrases}] if phrases else al.BEST_BLOCKS
X = al.extract(data.paths, blocks, device)
named = al.named_concepts(X)
print(f"X: {X.shape[0]} pictures x {X.shape[1]} features, {named.shape[1]} with names")

# %% [markdown]
# ## Do your raters agree?
#
# No model can predict noise. If the file has one row per rater, or gives each mean's standard deviation $\sigma_i$ and number of raters $N_i$, we can estimate the *reliability* of the means $y_i$:
#
# $$
# \text{reliability} = 1 - \frac{\operatorname{mean}(\sigma_i^2 / N_i)}{\operatorname{var}(y_i)}. \qquad (12.1)
# $$
#
# If pictures' means vary with a variance of 1, and each comes from 10 raters with a standard deviation of 1.5, then Equation 12.1 is 1 − 0.225 = 0.775. Its square root, 0.88, is the highest correlation that any model can reach. For votes, we give the chance that two raters of one picture choose the same emotion, beside that chance for two different pictures.

# %%
agreement = study.agreement(data)
if agreement.empty:
    print("The file does not say how raters differed, so agreement cannot be measured.")
for measure, value in agreement.items():
    print(f"{measure}: {value:.3f}")

# %% [markdown]
# A reliability above 0.9 is comfortable. Under about 0.7, more raters per picture will help you more than more pictures or a better model would.
#
# ## Which concepts go with your ratings?
#
# For rating scales, the heat map shows the concepts whose presence correlates most strongly with each, in either direction. For emotions, it shows the profiles of the [admixture model](05_admixture.ipynb).

# %%
if data.ratings is not None:
    common = named.loc[:, (named > 0).sum() >= 5]
    correlations = data.ratings.apply(common.corrwith).fillna(0)
    plots.heat_map(correlations.T, 12, "Correlation with the rating")
    plt.title("The concepts that go most with each scale")
    chapter.show("A heat map of the concepts that correlate most with each scale.")

# %%
if data.emotions is None:
    print("This study has no votes for emotions, so it has no second map.")
else:
    plots.heat_map(al.Admixture().fit(named, data.emotions).profiles_, 5)
    plt.title("The concepts that go most with each emotion")
    chapter.show("A heat map of the five most probable concepts of each emotion.")

# %% [markdown]
# These are the strongest of some 300 associations, so a few will be there by chance, and more so in a small study. They also describe your *choice* of pictures as much as your viewers. If all your unpleasant pictures happen to be dark, darkness will appear here whether or not it is what people minded. That makes the map a good check for confounds in a stimulus set.
#
# ## Can your ratings be predicted?
#
# Each model is tested on pictures that it did not see, in five folds, beside the baseline that always answers the mean.

# %%
tasks = []
if data.ratings is not None:
    tasks.append((data.ratings, al.KernelRegressor()))
if data.emotions is not None:
    tasks.append((data.emotions, al.KernelSoftmax()))

# %%
folds = data.folds()
parts = []
for Y, kernel in tasks:
    predicted = {"kernel model": al.held_out(kernel, X, Y, folds, data.groups)}
    readable = al.ConceptModel()
    predicted["concept model"] = al.held_out(readable, named, Y, folds, data.groups)
    predicted["baseline"] = None
    by_model = {name: al.fold_scores(Y, p, folds) for name, p in predicted.items()}
    parts.append(pd.concat(by_model, axis=1).swaplevel(axis=1))

# %%
scores = pd.concat(parts, axis=1)
summary = scores.agg(["mean", "std"]).T.rename_axis(["metric", "model"])
summary["mean"].unstack(sort=False)

# %%
errors = [name for name in scores.columns.unique(0) if name.endswith(("AAD", "KL"))]
for error in errors:
    gain = metrics.paired_test(
        scores[error].baseline, scores[error]["kernel model"], 0.2
    )
    verdict = "clearly beats" if gain.low > 0 else "does not clearly beat"
    print(f"{error}: the kernel model {verdict} the baseline", end=" ")
    print(f"(gain {gain['mean']:.2f}; 95% interval {gain.low:.2f} to {gain.high:.2f})")

# %% tags=["hide-input"]
# Draw each error in every fold.
height = 0.4 + 1.4 * len(errors)
figure, axes = plt.subplots(len(errors), figsize=(7, height), squeeze=False)
for ax, error in zip(axes.flat, errors, strict=True):
    unit = "nats" if error == "KL" else "scale points"
    plots.compare(scores[error], f"{error} ({unit})", "baseline", ax)
figure.suptitle("Errors on held-out pictures (dots are folds, bars means)")
chapter.show(
    "Held-out errors of the kernel model, the concept model and the baseline, with a dot per fold."
)

# %% [markdown]
# Lower is better. The printed lines say where the model wins by more than the folds' noise. If it wins nowhere, stop here: the scores below would mean little, and you need more pictures, more raters or more varied pictures. If the concept model is close to the kernel model, the concepts capture most of what can be predicted, and its reasons deserve your attention.
#
# ## Score new pictures, with reasons
#
# Now we fit on all rated pictures. A `Scorer` bundles the models, the intervals, the reasons and the flag for unfamiliar pictures. It scores the `unrated` folder, or else your pictures that had no rating.

# %%
scorer = al.Scorer.fit(data, phrases, device)
others = further or study.without_rating(data, folder, files)
new = None
if others:
    new = scorer.score(others, device)
    print(f"Scored {(new.error == '').sum()} of {len(new)} pictures;", end=" ")
    print(f"{new.unfamiliar.sum()} are flagged as unlike the rated ones.")
else:
    print("Every picture has a rating, so there is none to score. Set `unrated`.")

# %%
if new is not None:
    scales = [] if data.ratings is None else list(data.ratings)
    reasons = new.filter(regex="_reasons$").columns[0]
    shown = new[[*scales, "unfamiliar", reasons, "error"]].head(8)
    display(shown.rename(index=lambda path: Path(path).name))

# %% [markdown]
# The scores are on your own scale. Each reason is a concept that is clearly present, with its contribution in scale points, or in log odds for an emotion. A model from a small study has seen little of the world, so take the flag seriously.
#
# ## Pick stimuli
#
# Experiments often need pictures from one region of the rating scales. `al.pick_stimuli` takes those inside the region, nearest its center first, and skips flagged ones. Unless you set `region`, we ask for the more pleasant and calmer half of your ratings or, if you rated other things, the upper half of the first scale. We let rated pictures compete by their ratings and new ones by their predictions.

# %%
picked = None
if data.ratings is not None:
    candidates = data.ratings.assign(source="rated")
    if new is not None:
        familiar = new[~new.unfamiliar.fillna(True)]
        guessed = familiar[data.ratings.columns].assign(source="predicted")
        candidates = pd.concat([candidates, guessed.drop(data.paths, errors="ignore")])

# %%
if data.ratings is not None:
    target = study.parse_region(region, data.ratings)
    picked = al.pick_stimuli(candidates, 10, **target)
    print(f"Picked {len(picked)} of {len(candidates)} pictures")
    for name, (low, high) in target.items():
        print(f"  with {name} from {low:.1f} to {high:.1f}")

# %% tags=["hide-input"]
# Draw the picks among the candidates, if there are two scales or more.
if picked is not None and data.ratings.shape[1] > 1:
    plane = list(dict.fromkeys([*target, *data.ratings]))[:2]
    ax = plots.circumplex(candidates[plane], data.ends, color=plots.MUTED)
    plots.circumplex(picked[plane], data.ends, ax, s=22, alpha=1, color=plots.ACCENT)
    ax.set_title("The candidates (grey) and the picks (blue)")
    chapter.show("All candidate pictures on two scales, with the picked ones marked.")

# %% [markdown]
# Predictions lean toward the middle, and each is uncertain by its interval. Use them to shortlist, and have the shortlist rated before an experiment depends on it.
#
# ## Keep the results
#
# The model goes into one file of arrays and JSON. It is not a pickle, so opening a colleague's model cannot run code, and it carries a format version so that later releases can read it. It does hold features computed from your pictures, so share it as you would share those.

# %%
name = output if demonstration is None else f"{output}-demonstration"
results = study.new_folder(name)
scorer.save(results / "model.npz")
tables = {"reading": data.reading, "left_out": data.left_out, "scores": new}
tables |= {"cross_validation": summary.reset_index(), "stimuli": picked}
for name, table in tables.items():
    if table is not None:
        al.write_table(table, results / f"{name}.csv")
print(f"Saved in {results}:", *sorted(file.name for file in results.iterdir()))

# %%
saved = al.score(data.paths[:5], results / "model.npz", device)
same = saved.equals(scorer.score(data.paths[:5], device))
print("The saved model gives the same scores:", same)
model_file = shlex.quote(str(results / "model.npz"))
print(f"affectlib score more_pictures/ -o more.csv --model {model_file}")

# %% [markdown]
# The last line is the command that applies this run's model later, without the notebook.
#
# ## Try it by hand
#
# With a live kernel, the next cell is the widget of [the first chapter](01_score_a_photograph.ipynb), with your model behind it. Until you run the cell, you see a still of it with the shipped model.

# %%
al.explorer(data.paths[:50] if demonstration is None else al.sample_photos(), scorer)

# %% [markdown]
# ## Takeaways
#
# - Check how each column was read, what was left out, and how well the raters agree, before you look at any model.
# - Believe a model only where it beats the baseline on held-out pictures.
# - Predicted scores are for shortlisting. Ratings are for publishing.
#
# ## Exercises

# %% [markdown]
# **1.** Would more pictures help? Train on a third, two thirds and all of each fold's training pictures, and watch the first error.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# import numpy as np
#
# rng = np.random.default_rng(0)
# Y, _ = tasks[0]
# for thirds in (1, 2, 3):
#     fewer = [(rng.permutation(a)[: thirds * len(a) // 3], b) for a, b in folds]
#     guesses = al.held_out(al.ConceptModel(), named, Y, fewer)
#     error = al.fold_scores(Y, guesses, fewer).iloc[:, 0]
#     print(f"{len(fewer[0][0])} pictures: {error.mean():.2f} (SD {error.std():.2f})")
# ```
#
# It prints:
#
# ```text
# 40 pictures: 0.44 (SD 0.04)
# 80 pictures: 0.44 (SD 0.03)
# 120 pictures: 0.43 (SD 0.04)
# ```
#
# More pictures would help if the error is still falling by more than its spread at the last step, which in the demonstration it is not.
#
# </details>

# %% [markdown]
# **2.** Large held-out errors often reveal a typing mistake or a mislabeled file. Which pictures would you check first?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# Y, kernel = tasks[0]
# guesses = al.held_out(kernel, X, Y, folds, data.groups)
# misses = (guesses - Y).abs().sum(axis=1).nlargest(3)
# print(*(Path(path).name for path in misses.index), sep="\n")
# ```
#
# It prints:
#
# ```text
# picture 115.jpg
# picture 106.jpg
# picture 20.jpg
# ```
#
# Check these three first, as their ratings are furthest from what the other pictures lead the model to expect.
#
# </details>

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():
    first = scores[errors[0]].mean()
    chapter.record(demonstration, ".2f", 0.03, first_error=first["kernel model"])
    chapter.record(demonstration, ".2f", 0.01, first_baseline=first.baseline)
    chapter.claim(demonstration, saved_model_agrees=same)
