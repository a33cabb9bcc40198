# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # High-level concepts on a GPU
#
# How do we turn "what the picture shows" into numbers?
#
# A rose and a wound can have the same colors. The concept paper ([Ali et al., 2017](../book/references.md#ali-et-al-2017)) starts from that observation: what we feel depends on *what* we see. It describes each picture by *high-level concepts*, the objects in it and the place where it was taken, as recognized by networks that were trained for other purposes.
#
# **You will learn** how a classifier and an image-text model each give concept probabilities, how to compute them for a whole data set on whatever hardware you have, and how these networks fail.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses the sample photographs and the built-in features of OASIS. The first run downloads two networks, 0.5 GB in all, and the exercises two more, of 1.2 GB. A GPU is used if you have one, and is not needed.

# %% tags=["parameters"]
dataset = "oasis_built_in"  # or any set whose pictures are on this machine
device = "auto"  # or "cpu", "cuda", "mps"

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import softmax

import affectlib as al
from affectlib import chapter, plots

chapter.start()
data = al.load_dataset(dataset)
chapter.require(data)

# %% [markdown]
# ## From scores to probabilities
#
# Imagine a network that knows three objects and gives a picture the scores 2 for "daisy", 1 for "bee" and −1 for "toilet seat". The *softmax* turns scores $s$ into a distribution $h$:
#
# $$
# h_j = \frac{e^{s_j}}{\sum_l e^{s_l}}. \qquad (4.1)
# $$
#
# Here $e^2 = 7.39$, $e^1 = 2.72$ and $e^{-1} = 0.37$, which sum to 10.48, so $h = (0.71, 0.26, 0.04)$. This vector is the picture's description in the paper's section 4.1. It says nothing about where an object is, how large it is or how many there are. And because it sums to 1, concepts compete: a clearer bee means less daisy, even if both are plainly there.
#
# ## Objects and places
#
# The paper uses two such vectors, one over the 1,000 objects of ImageNet and one over the 205 scenes of Places205. `al.extract` computes both. Each is a *block* of columns, named `block__concept`.

# %%
photos = al.sample_photos()[["coffee", "temple", "cat", "astronaut"]]
X = al.extract(photos, ["objects", "places"], device).set_axis(photos.index)
print(f"X: {X.shape[0]} pictures x {X.shape[1]} concepts")

# %% tags=["hide-input"]
# Draw each photograph under its most probable object and place.
best = pd.DataFrame(index=photos.index)
lines = pd.DataFrame(index=photos.index)
for block in ("objects", "places"):
    table = al.select(X, block)
    best[block] = table.idxmax(axis=1).str.removeprefix(f"{block}__")
    lines[block] = best[block] + table.max(axis=1).map(" {:.0%}".format)
plots.photos(photos, "object: " + lines.objects + "\nplace: " + lines.places)
plt.suptitle("Each photograph's most probable object and place")
chapter.show(
    "Four photographs, each under its most probable object and place.", photo=True
)

# %% [markdown]
# The coffee and the temple are described well,<!--assert best.objects['coffee'] == 'espresso' and best.places['temple'] == 'pagoda'--> and so is the cat, though it is in no place at all.<!--assert 'cat' in best.objects['cat']--> The astronaut shows the method's main limit: ImageNet has no class for "person", "face" or "smile", so the network settles on the model of a *space shuttle*<!--{best.objects['astronaut']}--> beside her. And a studio portrait is not one of 205 places, but Equation 4.1 must put its probability somewhere. A vocabulary that was not written for emotion leaves out much of what moves us. [A later chapter](10_better_learners.ipynb) repairs that with a vocabulary of our own.
#
# ## Where we depart from the paper
#
# The paper's object network is AlexNet. We use a ResNet-50, a later and more accurate network for the same 1,000 classes. Its place network was released only for the Caffe framework, so we keep its 205 scene names and score them in another way.
#
# SigLIP 2 is a pair of networks, one for pictures and one for text, trained so that a picture and its caption land close together in a space of 768 dimensions. A picture becomes a unit vector $v$, its *embedding*. The sentence "this is a photo of a pagoda." becomes a unit vector $t_j$. Their dot product measures the fit, and serves as the score in Equation 4.1:
#
# $$
# s_j = \tau \, v \cdot t_j, \qquad (4.2)
# $$
#
# where $\tau$ is a constant that the model learned. Nothing in Equation 4.2 was trained on Places205. Here is the whole `places` block, written out once.

# %%
embeddings = al.extract(photos, "embedding", device).to_numpy()  # (pictures, 768)
directions = al.embed_phrases(al.vocabulary("places"))  # (places, 768)
by_hand = softmax(al.SIGLIP.logit_scale * embeddings @ directions.T, axis=1)
np.testing.assert_allclose(by_hand, al.select(X, "places"), atol=1e-4)
print(f"{by_hand.shape[0]} pictures x {by_hand.shape[1]} places. The library agrees.")

# %% [markdown]
# The expensive step is the embedding, and it does not depend on the vocabulary. Once it is stored, any list of phrases is one matrix product away.
#
# You can also bring other networks, including the paper's AlexNet and the official Places365 checkpoints, which succeeded Places205:
#
# ```python
# alexnet = al.Network("alexnet", "torchvision")
# places365 = al.Network("resnet18", "torchvision", "resnet18_places365.pth.tar", "categories_places365.txt")
# X = al.extract(paths, {"objects": alexnet, "places": places365})
# ```
#
# Weights are loaded strictly. A checkpoint that does not match the architecture is an error, because a half-loaded network gives plausible nonsense without complaint. For a network's embedding in place of its classes, name any image model of the Hugging Face hub or timm: `al.extract(paths, {"dino": al.Backbone("facebook/dinov2-small")})`.
#
# ## A whole data set
#
# With `device="auto"`, the networks run on an NVIDIA GPU if there is one, else on Apple's GPU, else on the CPU. The code is the same. Pictures go through in batches, and the next ones are decoded while the network works. A thousand pictures take a minute or two on a two-core CPU and a few seconds on a GPU; the [speed page](../book/speed.md) has the measurements.
#
# `al.extract` takes a data set as readily as a list of files. Ours is OASIS ([Kurdi et al., 2017](../book/references.md#kurdi-et-al-2017)), 900 photographs of people, animals, objects and scenes. The library holds what these two networks made of them, and not the photographs, so here the call returns at once.

# %%
H = al.extract(data, ["objects", "places"], device)
print(f"H: {H.shape[0]} pictures x {H.shape[1]} concepts")

# %% [markdown]
# With your own pictures you wait only once, because each picture's result is kept on disk. [A million pictures](16_a_million_pictures.ipynb) shows how that cache works.
#
# ## What the vectors look like
#
# Before we model anything we should know the shape of the data. How is a picture's probability spread over the concepts?

# %%
objects = al.select(H, "objects")
places = al.select(H, "places")
sightings = (objects >= 0.1).sum()  # for each object, the pictures that show it
print(f"Objects that are never seen: {(sightings == 0).sum()} of {len(sightings):,}")

# %% tags=["hide-input"]
# Draw how much probability a picture's top concepts hold.
ranks = range(1, 21)
for block in ("objects", "places"):
    descending = -np.sort(-al.select(H, block), axis=1)
    totals = descending[:, :20].cumsum(axis=1)
    low, middle, high = np.quantile(totals, [0.25, 0.5, 0.75], axis=0)
    plt.plot(ranks, middle, label=block)
    plt.fill_between(ranks, low, high, alpha=0.2)
plt.xlabel("A picture's most probable concepts")
plt.ylabel("Their total probability")
plt.gca().set(xticks=[1, 5, 10, 15, 20], ylim=(0, 1))
plt.legend()
plt.title(f"How much probability the top concepts hold ({data.name})")
chapter.show(
    "Cumulative probability against the number of top concepts, median and quartiles, for objects and places."
)

# %% [markdown]
# The lines are medians over pictures and the bands span the middle half. The single best object typically has 64%<!--{objects.max(axis=1).median():.0%}--> of the probability and the best place 37%<!--{places.max(axis=1).median():.0%}-->. So the vectors are long but nearly empty. Of the 1,000 objects, 490<!--{(sightings == 0).sum()}--> never reach a probability of 0.1 in this set, and the commonest reaches it in only 34<!--{sightings.max()}--> pictures.
#
# This sparseness has a consequence that the next chapters will meet again. To a model, "daisy" and "sunflower" are two unrelated columns. What it learns about one tells it nothing about the other, and it has only a few examples of each.
#
# It always pays to look at the pictures behind a column. OASIS names each after its theme, so a list will do. Here are the two pictures that score highest on each of the commonest places. Where you have the files, `plots.photos` draws them.

# %%
examples = {}
for place in places.mean().nlargest(6).index:
    top = places[place].nlargest(2).index
    examples[place.removeprefix("places__")] = [Path(path).stem for path in top]
pd.DataFrame(examples, ["best example", "second best"]).T

# %% [markdown]
# The best "sky" is a sky.<!--assert examples['sky'][0].startswith('Sky')--> But "nursery" stands for babies wherever they are,<!--assert examples['nursery'][0].startswith('Baby')--> "shower" for bare skin,<!--assert examples['shower'][0].startswith('Nude')--> and "medina", the old quarter of a North African town, collects a dog and a miserable face.<!--assert [name.split()[0] for name in examples['medina']] == ['Dog', 'Miserable']--> Many of these photographs are close-ups that show no place, and each goes to the place that it most recalls. Such a column can still predict feelings well. Only its name misleads, which matters when [the next chapter](05_admixture.ipynb) reads off which places go with which feelings. A [research notebook](research/associations.ipynb) does that with the paper's own kind of data.
#
# ## What to keep in mind
#
# These networks learned from pictures and captions on the web, and they carry its habits. They know some places, faces and customs far better than others. A concept's probability is the network's opinion, not a fact about the picture, and every result in the next chapters inherits that. Where a finding surprises you, look at the pictures first.
#
# ## Takeaways
#
# - A concept vector is a softmax over a fixed list. It is readable, sparse, and blind to whatever the list lacks.
# - An image-text model scores any list from one stored embedding.
# - A column's name is a hint at what it measures. Its best examples tell you more.
#
# ## Exercises

# %% [markdown]
# **1.** Does a smaller network see the same objects? Compare ResNet-18 with the default on the sample photographs.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# small = al.extract(photos, {"objects": al.Network("resnet18.a1_in1k")}, device)
# default = al.select(X, "objects")
# same = default.idxmax(axis=1) == small.set_axis(photos.index).idxmax(axis=1)
# print("They agree on:", *photos.index[same])
# ```
#
# It prints:
#
# ```text
# They agree on: coffee cat
# ```
#
# The two agree on the coffee and the cat, for which ImageNet has the right word, and guess differently where it has none.
#
# </details>

# %% [markdown]
# **2.** Give the astronaut the words that ImageNet lacks. A block of your own phrases holds each phrase's *presence*, which is 0 where it is absent, so these do not compete as probabilities do.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# words = ["a smiling woman", "a space suit", "a flag", "a cup of coffee"]
# mine = al.extract(photos, {"mine": words}, device)
# present = mine.set_axis(photos.index).set_axis(words, axis=1) > 0.2
# for name, row in present.iterrows():
#     print(name, row.index[row].tolist())
# ```
#
# It prints:
#
# ```text
# coffee ['a cup of coffee']
# temple []
# cat []
# astronaut ['a smiling woman', 'a space suit']
# ```
#
# The smile and the space suit are both present in the portrait and in no other picture, while the flag in its background is too small a part of it to register.
#
# </details>
