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
# How do you score a collection so large that you cannot afford to do it twice?
#
# A long job gets interrupted. Folders get renamed, more pictures arrive, and a month later you have a new question. This chapter shows why none of that makes you start again: the one slow step runs once per picture, and its result is kept under the picture's content.
#
# **You will learn** where the time goes, how a cache knows a picture that it has seen, how to estimate your own job from a small trial, and the few lines that score your own folder.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It makes its own pictures from the sample photographs, and the first run downloads an image network of 0.4 GB. The times that it draws are those of the machine that runs it, so yours will differ. The counts will not.

# %% tags=["parameters"]
sample = 16  # pictures in the trial
device = "auto"  # or "cpu", "cuda", "mps"

# %%
import functools
import hashlib
import os
import shutil
import tempfile
import time
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from PIL import Image

import affectlib as al
from affectlib import chapter, plots

chapter.start()

# %% [markdown]
# ## A budget on the back of an envelope
#
# Scoring a picture has two parts. First the network turns its pixels into an *embedding*, the list of numbers that you met in [the chapter on concepts](04_high_level_concepts.ipynb). It cuts the picture into 196 patches and passes each through about 85 million weights, with a multiplication and an addition for each. That is $2 \times 196 \times 85 \times 10^6$, or 33 billion operations.
#
# Everything else starts from the embedding, and is tiny by comparison. Matching its 768 numbers with 300 phrases takes $2 \times 768 \times 300$ operations, which is under half a million. So if we keep what the network made of each picture, a job takes
#
# $$
# \begin{aligned} \text{time} \approx {} & \text{new pictures} \times t_\text{network} \\ & + \text{all pictures} \times t_\text{rest}, \end{aligned} \qquad (16.1)
# $$
#
# where $t_\text{rest}$ is the time to read a file, find its stored numbers and work with them. Suppose that a laptop needs 100 ms for the network and 1 ms for the rest. A million new pictures then take 101,000 seconds, or 28 hours. The same million take 17 minutes the second time. Everything hangs on the word *new*.
#
# ## Which pictures are new?
#
# A store of results that could be computed again is a *cache*. The obvious one would keep each result under its file's name, and it would go wrong in both directions. Rename a folder, and the 28 hours start again. Worse, retouch a picture, and you silently get the scores of the old one.
#
# So the library goes by content. A *hash* boils a file's bytes down to a short *key*. The same bytes always give the same key, and different bytes, for all practical purposes, never do. Change one letter, and nothing of the key is left:

# %%
for content in (b"a cat", b"a cat", b"a cap"):
    print(content.decode(), hashlib.sha256(content).hexdigest()[:16])

# %% [markdown]
# The whole method is to hash every file, and to send to the network only those whose key has not been seen. Here it is written out, with a count in place of the network.

# %%
seen = set()


def count_new(folder):
    keys = {hashlib.sha256(file.read_bytes()).hexdigest() for file in folder.iterdir()}
    new = keys - seen
    seen.update(new)
    return len(new)


# %% [markdown]
# ## A trial
#
# To see whether the library does the same, we need a collection. Ours is a temporary folder of crops from the sample photographs, at the size of pictures on the web.

# %%
scratch = tempfile.TemporaryDirectory()
collection = Path(scratch.name, "collection")
collection.mkdir()


def add_pictures(numbers):
    for number in numbers:
        photo = Image.open(al.sample_photos().iloc[number % 8]).convert("RGB")
        margins = np.random.default_rng(number).uniform(0, 60, 2)
        crop = photo.resize((500, 375), box=(*margins, *photo.size))
        crop.save(collection / f"{number}.jpg")


# %% [markdown]
# The library keeps one small file per picture, in the folder that the environment variable `AFFECTLIB_CACHE` names. We point that at an empty folder for the length of each call. The number of files that a call adds is then the number of pictures that were new to it.

# %%
cache = Path(scratch.name, "cache")


def entries():
    return [path for path in cache.rglob("*") if path.is_file()]


def trial(work, folder):
    before = len(entries())
    began = time.perf_counter()
    with mock.patch.dict(os.environ, AFFECTLIB_CACHE=str(cache)):
        work(folder, device=device)
    seconds = time.perf_counter() - began
    added = len(entries()) - before
    return {"new by hand": count_new(folder), "new": added, "seconds": seconds}


# %% [markdown]
# One picture goes first, so that loading the network is not part of any timing. Then come five days in the life of a collection.

# %%
add_pictures([0])
warm_up = trial(al.score, collection)

days = {}
add_pictures(range(1, sample + 1))
days["first run"] = trial(al.score, collection)

renamed = shutil.copytree(collection, Path(scratch.name, "renamed"))
days["a copy under another name"] = trial(al.score, renamed)

add_pictures(range(sample + 1, sample + 5))
days["four more pictures"] = trial(al.score, collection)

retouched = Image.open(collection / "1.jpg").convert("L")
retouched.save(collection / "1.jpg")
days["one picture retouched"] = trial(al.score, collection)

places = functools.partial(al.extract, blocks="places")
days["a new question: places"] = trial(places, collection)

# %%
log = pd.DataFrame(days.values(), list(days))
np.testing.assert_array_equal(log["new by hand"], log["new"])
print("The library agrees.")
log[["new by hand", "new"]]

# %% tags=["hide-input"]
# Draw each day's time.
plt.figure(figsize=(7, 2.7))
bars = plt.barh(log.index[::-1], log.seconds[::-1], height=0.6, color=plots.ACCENT)
plt.bar_label(bars, [f"{count} new" for count in log.new[::-1]], padding=4)
plt.margins(x=0.15)
plt.xlabel(f"Seconds on this machine ({al.choose_device(device)})")
plt.title("The time of each run, and the pictures that were new to it")
chapter.show(
    "Bars of the seconds that five runs took, each labeled with its number of new pictures."
)

# %% [markdown]
# The first run sends 16<!--{log.new['first run']}--> pictures through the network. The copy sends none,<!--assert log.new['a copy under another name'] == 0--> although every path has changed. The third run sends only the four that were added,<!--assert log.new['four more pictures'] == 4--> and that is also how an interrupted job resumes: start it again, and what was finished is not new. The retouched picture keeps its name and is caught all the same.<!--assert log.new['one picture retouched'] == 1--> And the new question sends none,<!--assert log.new['a new question: places'] == 0--> because places are read off the same embedding.
#
# Compare the bars with their labels. By Equation 16.1, a run's time follows its new pictures, and a run with none is left with the short second term. A different network does start again, as it must: each has its own part of the cache.
#
# ## From the trial to a million
#
# The first run gives the time for a new picture, and the copy gives the time for a known one. Multiply.

# %%
million = 1_000_000
per_new = log.seconds["first run"] / sample
per_known = log.seconds["a copy under another name"] / (sample + 1)
gigabytes = entries()[0].stat().st_size * million / 1e9
print(f"The first time: about {per_new * million / 3600:.1f} hours on this machine")
print(f"Each later time: about {per_known * million / 3600:.1f} hours")
print(f"The cache: {gigabytes:.0f} GB")

# %% [markdown]
# The price of never starting again is 9<!--{gigabytes:.0f}--> GB of disk, on any machine. The hours are a rough guide, and differ severalfold between processors. So small a trial overstates them, since every call has a fixed cost, and a slow disk or large files add to them. We have not run a million. Before you plan around a figure, time a thousand of your own pictures, from where they really lie.
#
# If the first time is too long, only a faster network step helps. The library already takes a GPU if it finds one, and on Intel and AMD processors it computes with eight-bit numbers, which moves a score by a few hundredths. The [speed page](../book/speed.md) explains and measures both. You will hardly need to *fit* a model to a million pictures, because ratings run out long before: you fit on thousands, and score millions.
#
# ## Your own folder
#
# Change the first two lines. Subfolders are searched, and only a slice of the pictures' features is in memory at a time. A broken file gets its reason in the column `error`, and stops nothing. If the run is cut short, run it again.

# %%
pictures = al.sample_photos()  # such as "~/Pictures"
output = Path(scratch.name, "scores.csv")  # such as "scores.csv"
scores = al.score(pictures, device=device)
al.write_table(scores, output)
print(f"{len(scores)} pictures, of which {(scores.error != '').sum()} are unreadable")

# %% [markdown]
# The command line does the same, and shares the cache:
#
# ```bash
# affectlib score ~/Pictures -o scores.csv
# ```
#
# With a Dask cluster, let its workers fill the cache, and then score as above. Every machine must see the pictures and `AFFECTLIB_CACHE` under the same paths.
#
# ```python
# from distributed import Client
#
# with Client("tcp://scheduler:8786") as client:
#     al.extract(pictures, "embedding", client=client)
# ```
#
# ## Takeaways
#
# - The network is nearly all of the work, and it runs once per picture.
# - The cache knows a picture by its content, so renaming is free, an edit is noticed, and a job can be resumed.
# - Time a small trial before a large job.
#
# ## Exercises

# %% [markdown]
# **1.** The laptop of Equation 16.1 has scored its million pictures, and 50,000 more arrive. How long does it take to score the whole folder again?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# network = 50_000 * 0.1
# rest = 1_050_000 * 0.001
# print(f"{(network + rest) / 3600:.1f} hours")
# ```
#
# It prints:
#
# ```text
# 1.7 hours
# ```
#
# It takes 1.7 hours, most of them for the one picture in 21 that is new.
#
# </details>

# %% [markdown]
# **2.** A photo manager writes a caption into a file, and leaves its pixels alone. Is the picture new?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# album = Path(tempfile.mkdtemp(dir=scratch.name))
# picture = Image.open(collection / "2.jpg")
# for caption in ("Monday", "Tuesday"):
#     picture.save(album / "photo.jpg", comment=f"{caption} in {album.name}")
#     print(caption, trial(al.score, album)["new"])
# ```
#
# It prints:
#
# ```text
# Monday 1
# Tuesday 1
# ```
#
# It is new each time, because the key comes from the file's bytes: that errs on the safe side, and spares decoding a known file just to recognize it.
#
# </details>
