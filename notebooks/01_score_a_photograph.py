# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Score a photograph
#
# How will people feel when they see a picture, and why? One call gives the answer for a photograph of a flower.
#
# **You will learn** how to score pictures in one call, how to read each column of the result, how far to trust it, and where in this book each part is built.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses sample photographs or your own, and needs no research set. The first run downloads an image network of 0.4 GB, and the first phrase that you type into the widget a text network of 1.2 GB. Pictures are scored on the machine that runs this notebook, and are sent nowhere else.

# %%
import affectlib as al

al.chapter.start()  # the book's style for tables and figures
first = al.score(al.sample_photos()["flower"])
first.round(2).set_axis(["flower"]).T

# %% [markdown]
# *Valence* runs from 1 (very unpleasant) through 4 (neutral) to 7 (very pleasant). *Arousal* runs from 1 (it leaves the viewer cold) to 7 (it stirs the viewer, for good or ill). Studies differ in what stirs their raters: in the one that taught this model, pleasant and unpleasant pictures both do, and in some others only unpleasant ones. So arousal is the less certain of the two. This chapter explains the other rows. The eight [sample photographs](../book/data.md#sample-photographs) come with scikit-image and scikit-learn, and none of them was used in training. Processors round differently, so the last digits of your scores may differ from the book's, and two reasons that nearly tie may trade places.
#
# ## Your own pictures
#
# To follow the chapter with pictures of your own, set `pictures` to their folder, or to one file. The prose will go on describing the samples.

# %% tags=["parameters"]
pictures = None  # such as "~/Pictures/holiday"; None takes the samples
device = "auto"  # or "cpu", "cuda", "mps"

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import skimage.data
from PIL import Image

from affectlib import chapter, plots

# %% [markdown]
# `al.score` takes files or folders and returns a table with a row per picture. A file that cannot be read does not stop it: the file keeps its row, with the reason in the column `error`.

# %%
source = al.sample_photos() if pictures is None else str(pictures)
everything = al.score(source, device=device)
scored = everything[everything.error == ""]
print(f"Scored {len(scored)} of {len(everything)} pictures.")
for path, error in everything.error.drop(scored.index).head(3).items():
    print(f"{Path(path).name}: {error}")

# %%
shown = scored.head(12)  # more would crowd the figures
scores = shown.rename(index=lambda path: Path(path).stem)
print(f"This chapter shows {len(shown)} of the {len(scored)} in `scored`.")
scores[["valence", "valence_low", "valence_high", "arousal", "unfamiliar"]]

# %% tags=["hide-input"]
# Draw the first four.
titles = [
    f"valence {row.valence:.1f}, arousal {row.arousal:.1f}\n"
    + row.valence_reasons.split(";")[0]
    for row in shown.head(4).itertuples()
]
plots.photos(shown.index[:4], titles, columns=2)
plt.suptitle("From pixels alone: how pleasant,\nhow stirring, and the main reason")
chapter.show(
    "Photographs, each under its predicted valence and arousal and the concept that moves its valence most.",
    photo=True,
)

# %% [markdown]
# The number beside each reason is how many points of valence that concept adds. `al.write_table(everything, "scores.csv")` saves the table as a spreadsheet, and the command line does both steps:
#
# ```bash
# affectlib score holiday/ portrait.heic -o scores.csv
# ```
#
# ## Try it by hand
#
# The next cell is a small widget, which works once you have run it. Choose a picture or upload one, then type some concepts of your own and press Enter to see how present each is. An absent one gets 0, and a main subject about 0.5 or more.

# %%
al.explorer(shown.index)

# %% [markdown]
# ## Two numbers make a map
#
# Psychologists draw valence across and arousal up, and call the plane the *circumplex*. Excitement lies at the top right, contentment at the bottom right, fear at the top left and gloom at the bottom left.

# %% tags=["hide-input"]
# Draw every picture, and the intervals of the calmest and the most arousing.
ax = plots.circumplex(scores, (1, 7), s=30, alpha=1)
for number in {scores.arousal.argmin(), scores.arousal.argmax()}:
    row = scores.iloc[number]
    ax.hlines(row.arousal, row.valence_low, row.valence_high, linewidth=0.8)
    ax.vlines(row.valence, row.arousal_low, row.arousal_high, linewidth=0.8)
    ax.text(
        row.valence - 0.1, row.arousal + 0.1, row.name, ha="right", parse_math=False
    )
ax.set_title("Predicted ratings; the crosses are 90% intervals")
chapter.show(
    "The scored pictures on the valence-arousal plane, with 90% intervals around the calmest and the most arousing."
)

# %% [markdown]
# The least arousing sample is *bricks*<!--{scores.arousal.idxmin()}--> and the most arousing is *rocket*<!--{scores.arousal.idxmax()}-->. The crosses are their 90% intervals: for nine new pictures in ten, the mean rating in a new study should fall inside. A valence interval is about 2.7<!--{(scores.valence_high - scores.valence_low).median():.1f}--> points wide, largely because one study's raters differ from another's. So do not make much of a few tenths between two pictures. [A few ratings of your own](13_adapting.ipynb) narrow it.
#
# The samples are all harmless, which is why the left of the map is empty.<!--assert scores.valence.min() > 3.5--> The research set on which the model learned valence also holds accidents, wounds and filth, and those are rated near the bottom of the scale.
#
# ## Eight emotions make a distribution
#
# Ask eleven people what a picture makes them feel and you get several answers. If seven say contentment, three say awe and one says amusement, the picture's *emotion distribution* is 7/11, 3/11 and 1/11, with zero for the rest. The model predicts those shares, not one winning label.

# %%
emotions = scores.loc[:, "amusement":"sadness"]
plots.distributions(emotions, "Predicted share of viewers")
plt.title("Each picture's predicted emotions")
chapter.show("Stacked bars of the eight predicted emotions for each picture.")

# %% [markdown]
# No sample gets a single emotion,<!--assert emotions.max(axis=None) < 0.9--> and each bar sums to 1. Read a long green segment as "most viewers would choose contentment", not as "viewers would be very content": a share measures agreement, and says nothing of strength. A dull picture such as a brick wall still gets a full bar, because the training data record only these eight emotions and no "neutral". Arousal is the column that tells you that they would not care much.
#
# ## The reasons
#
# Behind the scores stands a vocabulary of about 300 plain phrases, such as "a hot drink", "a sunset" and "a smiling face". The network measures how well each phrase fits the picture, and a small model turns the phrases that fit into points of valence and arousal:
#
# $$
# \begin{aligned} \text{score} \approx {} & \text{baseline} \\ & + \textstyle\sum \text{contributions}. \end{aligned} \qquad (1.1)
# $$
#
# Suppose the baseline is 4.0, "flowers" adds 1.0 and "rain" takes away 0.2. Then the picture gets 4.8, and "a gun", which is not in the picture, has no part in it. The table lists the three largest terms of Equation 1.1. One that would judge a person by their looks keeps its place and its size, and is called "a withheld phrase about looks", as for the astronaut's arousal.<!--assert 'withheld' in scores.arousal_reasons['astronaut']-->

# %%
scores[["valence_reasons", "arousal_reasons"]]

# %% [markdown]
# Most reasons name something that you can point to. Some do not: the network can see a threat in a cat's level stare,<!--assert 'threatening stare' in scores.valence_reasons['cat']--> and faded colors in a bright flower.<!--assert 'faded colors' in scores.arousal_reasons['flower']--> That is what reasons are for. When a score surprises you, they tell you whether the model saw something that you missed, or something that is not there.
#
# The sign in Equation 1.1 is "approximately" because the scores come from a slightly more accurate model, which the sum of reasons was fitted to imitate. [Explanations and uncertainty](11_explanations.ipynb) builds a model in which the sum is exact, and measures what that costs.
#
# ## When not to trust it
#
# The model answers whatever you show it. For a scanned page or an empty frame, its answer means nothing, so it raises the flag `unfamiliar`. These two are an array and a PIL image, which `al.score` takes as readily as files.

# %%
scan = skimage.data.page()
blank = Image.new("RGB", (400, 300), "white")
odd = al.score([scan, blank], device=device).set_axis(["scan", "blank"])
odd[["valence", "arousal", "unfamiliar"]]

# %% [markdown]
# Both are flagged,<!--assert odd.unfamiliar.all()--> as are paintings, thumbnails and pictures with a large caption. So is an ordinary photograph now and then, such as the motorcycle above.<!--assert scores.unfamiliar['motorcycle']--> The eight emotions were learned from other pictures than valence and arousal, and have a flag of their own, `emotions_unfamiliar`. A flag cannot catch everything: a simple drawing can pass, and get absurd reasons. Three limits hold for every picture:
#
# - The scores describe the **average of particular groups of raters**. Another laboratory, culture or decade may rate differently, above all on arousal, and any one person certainly will.
# - They describe what a picture **evokes in a viewer**. They do not say what a person in the picture feels, or what the person in front of the screen feels now.
# - The network sees 224 × 224 pixels and no context. It does not know that this is your grandmother's house.
#
# The [model card](../book/model_card.md) gives the training data, the measured accuracy and the terms, which allow research use only.
#
# ## Where this comes from
#
# The rest of the book builds this tool from the ground up. It follows [two papers](../book/references.md). The *concept paper* ([Ali et al., 2017](../book/references.md#ali-et-al-2017)) argues that emotion depends on what a picture shows, its objects and places. The *evidence paper* ([Liu et al., 2011](../book/references.md#liu-et-al-2011)) combines many weak hints from color, texture and line. Neither paper offers a tool like this one. The chapters teach their methods on real ratings that come with the library, and then go past them. The research notebooks retest their claims and [measure this model](research/benchmarks.ipynb), and the [results page](../book/results.md) says which claims held.
#
# ## Takeaways
#
# - One call gives valence, arousal, eight emotions, intervals and reasons.
# - Read every score with its interval, its reasons and its flag.
# - A score is a prediction about a group of viewers.
#
# ## Exercises

# %% [markdown]
# **1.** The first four emotions are pleasant. Do the two halves of the model agree, in that the samples with a higher valence get a larger pleasant share? They were trained on different pictures and different raters.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# samples = al.score(al.sample_photos(), device=device)
# pleasant = samples.loc[:, "amusement":"excitement"].sum(axis=1)
# print(f"Correlation: {pleasant.corr(samples.valence):.1f}")
# ```
#
# It prints:
#
# ```text
# Correlation: 0.8
# ```
#
# They agree: the correlation is clearly positive, although eight harmless pictures are a weak test.
#
# </details>

# %% [markdown]
# **2.** Drain the color from the flower. Does its valence fall, and do the reasons say why?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# flower = Image.open(al.sample_photos()["flower"])
# pair = al.score([flower, flower.convert("L")], device=device)
# print(f"Valence falls by {pair.valence.iloc[0] - pair.valence.iloc[1]:.1f}")
# for reasons in pair.valence_reasons:
#     print([reason.partition(" (")[0] for reason in reasons.split("; ")])
# ```
#
# It prints:
#
# ```text
# Valence falls by 0.6
# ['flowers', 'warm golden light', 'pastel colors']
# ['flowers', 'black and white', 'soft gentle light']
# ```
#
# It falls by over half a point, because "flowers" stays while "warm golden light" gives way to "black and white".
#
# </details>
