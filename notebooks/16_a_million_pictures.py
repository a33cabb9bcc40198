# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A million pictures
#
# What would it cost to score a million pictures, and where would the time go?
#
# Fitting a model to a study takes seconds. Nearly all of your waiting is spent on the step before, turning files into features. This chapter measures that step on the machine that runs it, so its outputs change from run to run.
#
# **You will learn** which stage takes the time, how eight-bit arithmetic speeds the network up without spoiling it, what changes on a GPU, how to spread the work over a cluster, and which models survive a large data set.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It makes its own pictures and needs no research set. The prose gives the times of the stored run, on the two cores of the [speed page](../book/speed.md).

# %% tags=["parameters"]
sample = 24  # pictures to time
device = "auto"

# %%
import contextlib
import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from distributed import Client
from PIL import Image
from scipy.linalg import hadamard

import affectlib as al
from affectlib import chapter, plots

chapter.start()

# %% [markdown]
# ## A budget on the back of an envelope
#
# SigLIP 2 cuts a picture into 196 patches and passes each through about 85 million weights, with a multiplication and an addition for each. That is $2 \times 196 \times 85 \times 10^6$, or 33 billion operations per picture. A processor that does 200 billion a second therefore cannot exceed six pictures a second, however good the code around it is. When the stages of a pipeline run side by side, the slowest sets the pace:
#
# $$
# \begin{aligned} & \text{time} \approx \text{pictures} \\ & \times \max_{\text{stages}} \, (\text{time per picture}). \end{aligned} \qquad (13.1)
# $$
#
# So the first job is to find the slowest stage. We make some JPEG files from the sample photographs, at the size of web pictures and of phone photos.

# %%
folder = tempfile.TemporaryDirectory()
rng = np.random.default_rng(0)
web = [Path(folder.name, f"web{n}.jpg") for n in range(sample)]
phone = [Path(folder.name, f"phone{n}.jpg") for n in range(3)]
for n, path in enumerate(web + phone):
    photo = Image.open(al.sample_photos().iloc[n % 8]).convert("RGB")
    size = (500, 375) if path in web else (4000, 3000)
    crop = (*rng.uniform(0, 60, 2), *photo.size)
    photo.resize(size, box=crop).save(path, quality=90)

# %% [markdown]
# A fair timing needs an empty cache, or it would only measure the cache. We take three runs of each stage, after one picture that loads the network.


# %%
@contextlib.contextmanager
def empty_cache():
    with (
        tempfile.TemporaryDirectory() as cache,
        mock.patch.dict(os.environ, AFFECTLIB_CACHE=cache),
    ):
        yield


# %%
def milliseconds(work, paths, **options):
    """Per picture, in each of three runs."""
    times = []
    for batch in (paths[:1], paths, paths, paths):
        with empty_cache():
            began = time.perf_counter()
            work(batch, **options)
            times.append(1000 * (time.perf_counter() - began) / len(batch))
    return times[1:]


# %%
def decode(paths, min_side=None):
    return [al.read_image(path, min_side) for path in paths]


times = pd.DataFrame()
times["decode a web picture"] = milliseconds(decode, web)
times["decode 12 megapixels in full"] = milliseconds(decode, phone)
times["decode 12 megapixels, reduced"] = milliseconds(decode, phone, min_side=336)

# %%
quiet = {"device": device, "progress": False}
for block in ("low_level", "objects", "embedding"):
    times[block] = milliseconds(al.extract, web, blocks=block, **quiet)
times["embedding, float32"] = milliseconds(
    al.extract, web[:8], blocks="embedding", precision="float32", **quiet
)

# %% tags=["hide-input"]
# Draw the times.
plots.compare(times, "Milliseconds per picture", dot="one run")
plt.xscale("log")
plt.title(f"Time by stage ({al.choose_device(device)}, {os.cpu_count()} cores)")
chapter.show("Time per picture for seven stages, on a logarithmic scale.")

# %% [markdown]
# Mind the logarithmic axis. The times in this text are medians of the three runs. In float32 the embedding takes 198<!--exact_ms--> ms per picture, and decoding a web picture is negligible beside it. A phone photo is different: decoding all twelve megapixels takes 70<!--full_ms--> ms, only for the network to look at 224 × 224 of them. A JPEG can be decoded directly at a half, a quarter or an eighth of its size, which here takes 11<!--reduced_ms--> ms, and `extract` always does so.
#
# ## Eight bits are enough, with care
#
# Processors multiply 8-bit integers several times faster than 32-bit floats. To use that, we divide each row of numbers by a step size and round to a whole number from −127 to 127. The trouble is outliers. One huge value forces a huge step, and the small values all round to zero.
#
# Take the row (100, 0.3, −0.2, 0.1). Its step is 100/127 = 0.79, so the last three values vanish. The remedy is to *rotate* the row first, with a Hadamard matrix, which spreads the outlier evenly over the row. The weights are rotated the opposite way, so the exact product does not change. Here is the effect on 16 values.

# %%
rows = rng.normal(size=(1000, 16)) * np.r_[100, np.ones(15)]
for name, rotation in {"as it is": np.eye(16), "rotated": hadamard(16) / 4}.items():
    turned = rows @ rotation
    step = np.abs(turned).max(axis=1, keepdims=True) / 127
    rounded = np.round(turned / step) * step
    error = rounded @ rotation.T - rows
    print(f"{name}: typical rounding error {error.std():.3f}")

# %% [markdown]
# Spreading one outlier over 16 places makes it four times smaller, and the step and the error shrink with it. The library does this before the large matrix products of the network. It also gives every patch its own step. One step for a whole batch would be simpler, but then a picture's features would depend on which other pictures happened to share its batch.

# %%
fast = al.extract(web[:8], "embedding", device)
exact = al.extract(web[:8], "embedding", device, precision="float32")
cosine = (fast * exact).sum(axis=1)
print(f"Cosine to float32: {cosine.mean():.4f} on average, {cosine.min():.4f} at least")

# %% [markdown]
# In the stored run the default is 6.6<!--gain--> times as fast as float32, and gives nearly the same vectors. If you need the exact ones, pass `precision="float32"`. The cache keeps the two apart. Eight bits are used on x86 processors only, and other processors run in float32.
#
# ## What is left when the products are fast
#
# Once the products run in eight bits, the small steps between them matter: normalizing, rotating, rounding and rescaling. Each is trivial, but each reads a whole table from memory and writes another. The library compiles them into one pass, which finishes a patch while its numbers are still in the processor's nearest cache.
#
# The other trap is waiting. The usual way to use two cores splits every product between them, so that each waits for the other hundreds of times per picture. Let a browser take one core for a moment, and both stall. The library gives each core its own pictures instead, in *streams* that never wait for each other.
#
# ## Beside the usual recipe, and on a GPU
#
# The timings above compare the library with itself. The [speed page](../book/speed.md) compares it with what you would otherwise write, in the same run, on an idle and on a busy machine.
#
# On a GPU, Equation 13.1 has a different winner. In half precision the network is so fast that decoding becomes the slowest stage, and Python's threads cannot keep up with it. For long runs on a machine with many cores, `extract` therefore decodes in separate processes, sends the pixels to the card as bytes, and writes the cache on yet another thread. If the card runs out of memory, the batch is halved and tried again. The lesson for buying hardware is that a fast card needs many processor cores to feed it.
#
# ## Many machines
#
# With the `cluster` extra, pass a Dask client and the same code runs on its workers. They must see the pictures under the same paths. Here we start a cluster of two processes on this machine. For real work you would connect to your institute's cluster instead, with `Client("tcp://scheduler:8786")`.

# %%
cluster = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
with empty_cache(), Client(**cluster, dashboard_address=None) as client:
    remote = al.extract(web, "low_level", client=client)
with empty_cache():
    local = al.extract(web, "low_level")
print("The cluster gives the same table:", remote.equals(local))

# %% [markdown]
# `HybridSVR().fit(X, Y, client=client)` spreads its search in the same way. If a worker dies, its tasks go to the others. Workers can share one cache folder without any locking, because each entry is written under a temporary name and then renamed, and ends in a checksum. An entry that was cut short or damaged reads as missing, and is computed again.
#
# Memory does not grow with the number of pictures, apart from the table that you asked for, since only a few batches are under way at any time. That table can be the problem, though. Here is the projection from this run's timings.

# %%
columns = pd.Series({"embedding": 768, "objects": 1000, "low_level": 628})
seconds = times[columns.index].median() / 1000
million = pd.DataFrame({"hours on this machine": seconds * 1e6 / 3600})
million["table (GB)"] = columns * 4 * 1e6 / 1e9  # four bytes a value
million

# %% [markdown]
# A million web pictures would take the stored run's two cores about 8<!--hours--> hours, and the GPU of the speed page some minutes. These are projections: we have not run a million, and reading them from a slow disk or over a network could well become the slowest stage. The cache takes a further 12 GB for SigLIP 2. If memory is short, work through the list in slices of 100,000 and write each result out. The cache makes it safe to stop and start again.
#
# ## Which models scale
#
# An exact kernel holds a number for every pair of pictures. For 10,000 pictures that is 400 MB per block, and for 100,000 it is 40 GB. The papers' models need exact kernels, and they check before they start.

# %%
try:
    al.HybridSVR(n_jobs=1).fit(np.zeros((1_000_000, 1)), np.zeros(1_000_000))
except MemoryError as error:
    print(str(error).partition(";")[0])

# %% [markdown]
# The full message goes on to name the way out. `KernelSoftmax` and `KernelRegressor` compare each picture with 2,000 *landmarks* and not with every other picture, so their cost grows in proportion to the data. `Admixture` and `ConceptModel` need no kernel. The [speed page](../book/speed.md#larger-data) gives each model's time and memory. In practice, ratings run out long before memory does: you will fit on thousands of pictures and score millions.
#
# ## Takeaways
#
# - Measure first. On a CPU the network is the slowest stage, and on a GPU decoding is.
# - Rounding to eight bits is safe if outliers are spread out and each patch has its own scale.
# - Features are computed once, can be computed anywhere, and are kept.
#
# ## Exercises

# %% [markdown]
# **1.** Does a picture's embedding depend on its batch? Extract the same pictures one at a time and all together.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# with empty_cache():
#     apart = al.extract(web[:8], "embedding", device, batch_size=1)
# with empty_cache():
#     together = al.extract(web[:8], "embedding", device, batch_size=8)
# print(f"Largest difference: {(apart - together).abs().max(axis=None):.0e}")
# ```
#
# It prints:
#
# ```text
# Largest difference: 1e-07
# ```
#
# It does not, beyond rounding, because every patch has its own step.
#
# </details>

# %% [markdown]
# **2.** How long would a million pictures take the *second* time, with a new vocabulary?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# al.extract(web, "embedding", device)
# began = time.perf_counter()
# al.extract(web, "threats", device)
# seconds = (time.perf_counter() - began) / len(web)
# print(f"About {seconds * 1e6 / 60:.0f} minutes")
# ```
#
# It prints:
#
# ```text
# About 8 minutes
# ```
#
# It takes minutes in place of hours, as the files are only read and hashed and the network does not run.
#
# </details>

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():
    ms = times.median()
    chapter.record(
        None,
        ".0f",
        None,
        exact_ms=ms["embedding, float32"],
        full_ms=ms["decode 12 megapixels in full"],
        reduced_ms=ms["decode 12 megapixels, reduced"],
        hours=million["hours on this machine"].embedding,
    )
    chapter.record(None, ".1f", None, gain=ms["embedding, float32"] / ms["embedding"])
    chapter.claim(None, nearly_the_same=cosine.min() > 0.98)
    chapter.claim(None, cluster_agrees=remote.equals(local))
