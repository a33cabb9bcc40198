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
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It downloads two networks (1.6 GB in all) and uses Flickr-LDL, for which a simulated set stands in until you run `%run -m affectlib data flickr_ldl` in a cell. The prose describes the stored run, on the real set.

# %% tags=["parameters", "needs-pictures"]
dataset = "flickr_ldl"  # any set with pictures
device = "auto"  # or "cpu", "cuda", "mps"

# %%
import time

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import softmax

import affectlib as al
from affectlib import chapter, plots

chapter.start()
data = chapter.load(dataset, pictures=True)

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
lines = pd.DataFrame(index=photos.index)
for block in ("objects", "places"):
    table = al.select(X, block)
    names = table.idxmax(axis=1).str.removeprefix(f"{block}__")
    lines[block] = names + table.max(axis=1).map(" {:.0%}".format)
plots.photos(photos, "object: " + lines.objects + "\nplace: " + lines.places)
plt.suptitle("Each photograph's most probable object and place")
chapter.show(
    "Four photographs, each under its most probable object and place.", photo=True
)

# %% [markdown]
# The coffee and the temple are described well, and so is the cat, though it is in no place at all. The astronaut shows the method's main limit: ImageNet has no class for "person", "face" or "smile", so the network settles on the model of a space shuttle beside her. And a studio portrait is not one of 205 places, but Equation 4.1 must put its probability somewhere. A vocabulary that was not written for emotion leaves out much of what moves us. [Open vocabularies](10_better_learners.ipynb) repairs that.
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
same = np.allclose(by_hand, al.select(X, "places"), atol=1e-4)
print("Same as the places block:", same)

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
# With `device="auto"`, the networks run on an NVIDIA GPU if there is one, else on Apple's GPU, else on the CPU. The code is the same. Pictures go through in batches, and the next ones are decoded while the network works. A thousand pictures take a minute or two on a two-core CPU and a few seconds on a GPU; [A million pictures](16_a_million_pictures.ipynb) has the measurements.

# %%
H = al.extract(data.paths, ["objects", "places"], device)
print(f"H: {H.shape[0]} pictures x {H.shape[1]} concepts")
print("Device:", al.choose_device(device))

# %%
began = time.perf_counter()
again = al.extract(data.paths, ["objects", "places"], device)
seconds = time.perf_counter() - began
print(f"The second run takes {seconds:.1f} s. Same table: {again.equals(H)}")

# %% [markdown]
# The second run is almost free, because every picture's result was kept on disk. The cache goes by a picture's *content*, together with the model and its settings. Rename or move a file and nothing is recomputed. Edit it and it is, so you cannot get stale features. An interrupted run picks up where it stopped.
#
# ## What the vectors look like
#
# Before we model anything we should know the shape of the data. How is a picture's probability spread over the concepts?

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
# The lines are medians over pictures and the bands span the middle half. The single best object typically has 50%<!--top_object--> of the probability and the best place 33%<!--top_place-->. So the vectors are long but nearly empty. Of the 1,000 objects, 463<!--unused--> never reach a probability of 0.1 in this set, and the commonest reaches it in only 25<!--commonest_count--> pictures.
#
# This sparseness has a consequence that the next chapters will meet again. To a model, "daisy" and "sunflower" are two unrelated columns. What it learns about one tells it nothing about the other, and it has only a few examples of each.
#
# It always pays to look at the pictures behind a column. When you run this chapter yourself, the next cell shows those that score highest on the commonest places. Research pictures may not be republished, so the stored book leaves its output out.

# %% tags=["local-only"]
shown = al.select(H, "places").loc[chapter.presentable(data.paths, device)]
common = shown.mean().nlargest(8).index
plots.photos(shown[common].idxmax(), common.str.removeprefix("places__"))
plt.suptitle("The best example of each common place")
chapter.show(
    "Pictures from the data set, each the best example of a common place.",
    photo=True,
)

# %% [markdown]
# ## What to keep in mind
#
# These networks learned from pictures and captions on the web, and they carry its habits. They know some places, faces and customs far better than others. A concept's probability is the network's opinion, not a fact about the picture, and every result in the next chapters inherits that. Where a finding surprises you, look at the pictures first.
#
# ## Takeaways
#
# - A concept vector is a softmax over a fixed list. It is readable, sparse, and blind to whatever the list lacks.
# - An image-text model scores any list from one stored embedding.
# - Extract once. The cache makes every later chapter fast.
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
# for ours, theirs in zip(default.idxmax(axis=1), small.idxmax(axis=1)):
#     print(ours.removeprefix("objects__"), "|", theirs.removeprefix("objects__"))
# ```
#
# It prints:
#
# ```text
# espresso | espresso
# palace | bell cote
# Egyptian cat | Egyptian cat
# space shuttle | barbell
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
# mine.set_axis(photos.index).set_axis(words, axis=1).round(1)
# ```
#
# It prints:
#
# ```text
#            a smiling woman  a space suit  a flag  a cup of coffee
# coffee               0.000         0.000   0.000            1.200
# temple               0.000         0.000   0.000            0.000
# cat                  0.000         0.000   0.000            0.000
# astronaut            0.400         0.800   0.000            0.000
# ```
#
# The smile and the space suit are both present in the portrait and in no other picture, while the flag in its background is too small a part of it to register.
#
# </details>

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():
    objects = al.select(H, "objects")
    chapter.record(
        data,
        ".0%",
        0.02,
        top_object=objects.max(axis=1).median(),
        top_place=al.select(H, "places").max(axis=1).median(),
    )
    chapter.record(data, "d", 15, unused=(objects.max() < 0.1).sum())
    chapter.record(data, "d", 3, commonest_count=(objects >= 0.1).sum().max())
    chapter.claim(None, places_by_hand=same, cached_table=again.equals(H))
