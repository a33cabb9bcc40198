# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Color, texture, line and composition
#
# What can be measured in a picture without knowing what it shows?
#
# Painters have long held that warm colors excite, that diagonals move and that horizontals rest. Before neural networks, such rules were the only way from pixels to emotion, and both of our papers use them. The evidence paper ([Liu et al., 2011](../book/references.md#liu-et-al-2011), section 2) has ten *sources*. The concept paper ([Ali et al., 2017](../book/references.md#ali-et-al-2017), section 4.2) has one vector of 628 values.
#
# **You will learn** what each descriptor measures, what it looks like on a photograph, where it breaks, and how much the painters' rules say about real ratings.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses the sample photographs and the built-in ratings of OASIS, and downloads nothing.

# %% tags=["parameters"]
photos = ["flower", "temple", "rocket", "bricks"]  # any of al.sample_photos()
dataset = "oasis_built_in"  # any set with valence and arousal

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import affectlib as al
from affectlib import chapter, low_level, plots

chapter.start()
data = al.load_dataset(dataset)
chapter.require(data, "valence and arousal")

# %% [markdown]
# Every descriptor works on a `Picture`: the image, shrunk to 256 pixels on its longer side. A fixed working size is what makes "a distance of 3 pixels" mean the same in a thumbnail and in a 12-megapixel photo. The aspect ratio is kept, because squeezing a picture into a square would change the angle of every oblique line. `al.extract` computes the descriptors as a table, with a row per picture and a *block* of columns for each source, and `al.select` takes a block out of it.

# %%
paths = al.sample_photos()[photos]
pictures = [low_level.Picture(al.read_image(path)) for path in paths]
X = al.extract(paths, low_level.SOURCES).set_axis(photos)
sizes = {source: al.select(X, source).shape[1] for source in low_level.SOURCES}
pd.Series(sizes).to_frame("values per picture")

# %% [markdown]
# ## Color
#
# *HSV* describes a color by its *hue* (which color), its *saturation* (how pure) and its *value* (how bright). Start with two pixels, both red: one has a hue of 10° and the other 350°. Their mean is 180°, which is cyan. Hue is an angle, and ordinary statistics fail on it. So the `hsv_moments` block treats each pixel's hue $\theta$ as an arrow whose length is the pixel's *chroma* $c$, or how far it is from grey, and averages the arrows:
#
# $$
# \bar z = \frac{1}{N} \sum_{\text{pixels}} c \, (\cos\theta, \sin\theta). \qquad (3.1)
# $$
#
# Our two reds now average to red, and a grey pixel, whose hue is an accident of noise, has no length and no say. Saturation and value are not angles, and get the usual mean, spread and skew.
#
# The `hsv_histogram` keeps more: the share of pixels in each of twelve hues, dark or light, muted or vivid, and in four greys. The `correlogram` adds layout. For each color it gives the chance that a pixel a few steps away has that color too, which tells one red ball from red confetti. The `color_temperature` block asks, for each pixel, how hot a glowing body of the nearest color would be.

# %% tags=["hide-input"]
# Draw each photograph's color temperatures.
temperature = al.select(X, "color_temperature")
temperature.columns = low_level.color.TEMPERATURE
shades = [*(plt.cm.RdYlBu(step / 7) for step in range(8)), "black"]
ax = temperature[::-1].plot.barh(stacked=True, color=shades, figsize=(7, 2.8))
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), labelspacing=0.2)
ax.set(xlim=(0, 1), xlabel="Share of pixels", title="Pixels by color temperature")
chapter.show("Stacked bars of color temperature for each photograph.")

# %% [markdown]
# The physicist's scale runs against the painter's: what we call warm colors are the *low* temperatures. The flower's petals fall at the low end and its dark teal ground at the high end. The rocket at dusk is nearly all high. The bricks are a grey picture, and grey has the temperature of daylight, about 6,500 K.<!--assert temperature.loc['rocket', 'over 10000 K'] > 0.7 and temperature.loc['bricks', '6000 to 7500 K'] > 0.99-->
#
# ## Harmony
#
# The evidence paper (section 2.2) takes an idea from the painter Johannes Itten. Mark a picture's dominant hues on a color wheel and join them. If the polygon is regular and centered, the colors balance each other, and the picture is harmonious.
#
# The paper gives no formula, and it matters which wheel is meant. Itten's is the painters' wheel, on which red faces green, yellow faces violet and blue faces orange. On the HSV wheel of computer graphics, red faces cyan. We convert to the painters' wheel, take the peaks of the hue histogram as $M$ corners at angles $\varphi_j$ with gaps $g_j$ between them (as shares of the circle), and define
#
# $$
# \begin{aligned} & \text{harmony} \\ & = \Bigl(1 - \Bigl\lVert \tfrac{1}{M} \textstyle\sum_j (\cos\varphi_j, \sin\varphi_j) \Bigr\rVert\Bigr) \\ & \times \Bigl(1 - \frac{\sum_j \lvert g_j - 1/M \rvert}{2 - 2/M}\Bigr). \end{aligned} \qquad (3.2)
# $$
#
# The first factor is 1 if the polygon is centered, and the second is 1 if it is regular. Red and green are 180° apart, so both factors are 1. Red and orange are 60° apart: the mean of their arrows has length 0.87 and the gaps are 1/6 and 5/6, so Equation 3.2 gives 0.13 × 0.33 = 0.04. Here it is written out, for red and orange and then for the flower's dominant hues.


# %%
def harmony(degrees):
    corners = np.radians(np.sort(degrees))
    middle = np.cos(corners).mean(), np.sin(corners).mean()
    centered = 1 - np.hypot(*middle)
    gaps = np.diff(corners, append=corners[0] + 2 * np.pi) / (2 * np.pi)
    equal = 1 / len(corners)
    regular = 1 - np.abs(gaps - equal).sum() / (2 - 2 * equal)
    return centered * regular


print(f"Red and orange: {harmony([0, 60]):.2f}")

# %%
flower = low_level.Picture(al.read_image(al.sample_photos()["flower"]))
hues = low_level.color.dominant_hues(flower)
np.testing.assert_allclose(harmony(hues), low_level.color.harmony(flower))
print(f"The flower: {harmony(hues):.2f}. The library agrees.")

# %% tags=["hide-input"]
# Draw each photograph above its polygon of hues.
figure, axes = plt.subplots(2, len(photos), figsize=(7.4, 3.7), squeeze=False)
for (top, bottom), picture in zip(axes.T, pictures, strict=True):
    top.imshow(picture.rgb)
    top.set_axis_off()
    plots.itten_wheel(low_level.color.dominant_hues(picture), bottom)
    bottom.set_title(f"harmony {low_level.color.harmony(picture)[0]:.2f}")
figure.suptitle("Dominant hues (dots) on Itten's wheel")
chapter.show(
    "Each photograph above Itten's wheel, with the polygon of its dominant hues.",
    photo=True,
)

# %% [markdown]
# The *flower*<!--{X.harmony__harmony.idxmax()}--> scores highest, at 0.69<!--{X.harmony__harmony.max():.2f} ±0.03-->, because its orange petals stand nearly opposite its blue-green ground. A picture with one dominant hue, or none, has no polygon, and we give it 0. That is our choice, and a debatable one: many people find a blue monochrome perfectly harmonious. The measure captures Itten's balance of opposites and nothing else.
#
# ## Texture
#
# Take one row of four pixels: dark, dark, light, light. It has three pairs of neighbors, and one of the three differs. The row dark, light, dark, light has the same histogram, but all three pairs differ. Texture is this second-order information.
#
# The `cooccurrence` block counts how often each pair of 32 grey levels stands side by side, in four directions, and sums each table up in six numbers. Its *contrast*, for example, is the mean squared difference between neighbors. Local binary patterns, `lbp`, compare each pixel with eight points around it and count the flat spots, edges, corners and specks that result. The three `tamura` measures were designed to match words that people use: how *coarse* the grain is, how much *contrast* it has, and how *directional* it is.

# %%
contrasts = X.filter(regex="cooccurrence__contrast at (0|90) degrees")
al.select(X, "tamura").join(contrasts).T

# %% [markdown]
# The bricks are the most directional, since nearly all their edges run one way, and the flower, whose petals point everywhere, is the least.<!--assert X.tamura__directionality.idxmax() == 'bricks' and X.tamura__directionality.idxmin() == 'flower'--> The same fact shows in co-occurrence: crossing the bricks' joints (0°) meets more contrast than following them (90°).<!--assert contrasts.loc['bricks'].is_monotonic_decreasing-->
#
# ## Lines
#
# The Hough transform finds straight segments among a picture's edges. The `line_orientations` block is the share of their total length in each of twelve directions. The evidence paper's `dynamism` is the number of oblique lines divided by the number of all lines. We call a line oblique if it is more than 15° from both the horizontal and the vertical, and give 0 to a picture with no lines.

# %% tags=["hide-input"]
# Draw the lines over each photograph.
figure, axes = plt.subplots(1, len(photos), figsize=(7.4, 2.7), squeeze=False)
for ax, picture in zip(axes.flat, pictures, strict=True):
    found = low_level.lines.find_lines(picture)
    plots.lines(picture.rgb, found, low_level.lines.is_oblique(found), ax)
    dynamism = low_level.lines.dynamism(picture)[0]
    ax.set_title(f"{len(found)} lines\ndynamism {dynamism:.2f}")
figure.suptitle("Straight lines: level or upright (blue), and oblique (orange)")
chapter.show(
    "The straight segments found in each photograph, drawn over it.", photo=True
)

# %% [markdown]
# The temple's eaves are mostly level, and the launch towers and the brick joints are upright, so those pictures count as static. Notice the weakness: a rocket about to launch is as calm by this measure as a wall, and so is the flower, which has no straight line at all.<!--assert al.select(X, 'dynamism').loc[['rocket', 'bricks', 'flower']].max(axis=None) < 0.1--> Dynamism is also the least stable descriptor, since with a handful of lines, one more or less changes it a good deal. Textures such as foliage can fool the transform into joining unrelated edges, so we keep a segment only if the edges along it run its way.
#
# ## Composition
#
# Where does the eye go? A cheap guess is the *spectral residual*: split the picture into stripes of every width and direction (its Fourier spectrum), even out their strengths, put it together again, and see what stands out. Repeating structure cancels, and what is unusual remains. The result is a *saliency map*.

# %% tags=["hide-input"]
# Draw each photograph above its saliency map.
figure, axes = plt.subplots(2, len(photos), figsize=(7.4, 3.6), squeeze=False)
for (top, bottom), picture in zip(axes.T, pictures, strict=True):
    extent = top.imshow(picture.rgb).get_extent()
    salience = low_level.composition.saliency_map(picture)
    bottom.imshow(salience, cmap="magma", vmin=0, extent=extent)
    top.set_axis_off()
    bottom.set_axis_off()
figure.suptitle("Saliency (bright is high) marks what breaks a picture's pattern")
chapter.show("Each photograph above its saliency map.", photo=True)

# %% [markdown]
# The maps pick out the flower, the roofs against the sky and the lights at the foot of the rocket, and are spread all over the wall. From such a map we measure how much salience lies on the photographer's "thirds", in the center and along the diagonals, and where its weight falls. It knows nothing of faces or danger, which draw real eyes far more strongly.
#
# ## The concept paper's 628 values
#
# The concept paper only cites its low-level features from earlier work. The `low_level` block is our reconstruction from the five groups that it names, and we could not check it against the original. The largest group is a map of edge directions: eight directions in each cell of an 8 × 8 grid.

# %%
vector = al.extract(paths, "low_level")
groups = vector.columns.str.extract("__(.*?):", expand=False)
groups.value_counts(sort=False).to_frame("values").T

# %% [markdown]
# The columns have different units, from shares to squared grey levels. The paper scales each to run from 0 to 1. Our models scale such columns themselves, using the training rows only, because a range taken over all rows would let the test set leak into training.
#
# ## Do the painters' rules hold?
#
# In OASIS ([Kurdi et al., 2017](../book/references.md#kurdi-et-al-2017)), about a hundred people rated each of 900 photographs for how pleasant it is (*valence*) and how stirring (*arousal*). Its descriptors come with the library, so we can ask. If warm colors and diagonals excite, they should correlate with arousal. If bright, vivid and harmonious pictures please, those should correlate with valence.

# %%
rules = {
    "low_level__color: warm share": "warm colors",
    "dynamism__share of oblique lines": "dynamism",
    "low_level__color: value mean": "brightness",
    "low_level__color: saturation mean": "saturation",
    "low_level__color: harmony": "harmony",
}
features = al.extract(data, ["low_level", "dynamism"])
measured = features[list(rules)].rename(columns=rules)
r = pd.DataFrame()
for scale in ("valence", "arousal"):
    r[scale] = measured.corrwith(data.ratings[scale])

# %% tags=["hide-input"]
# Draw the correlations, over the range that chance would give.
chance = 1.96 / np.sqrt(data.groups.nunique())
figure, axes = plt.subplots(1, 2, figsize=(7, 2.6), sharex=True, sharey=True)
for ax, scale in zip(axes, r, strict=True):
    ax.axvspan(-chance, chance, color="#E5E5E5")
    ax.barh(r.index[::-1], r[scale][::-1], height=0.55, color=plots.ACCENT)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set(xlim=(-0.5, 0.5), xlabel=f"Correlation with {scale}")
figure.suptitle("Five descriptors against the ratings (grey: within reach of chance)")
chapter.show(
    "Bars of five descriptors' correlations with valence and with arousal, over a grey band around zero."
)

# %% [markdown]
# The rules hardly show.<!--assert r.abs().max(axis=None) < 0.25--> The strongest link is that of *saturation*<!--{r.valence.abs().idxmax()}--> with valence, at 0.18<!--{r.valence.abs().max():.2f}-->,<!--assert r.valence.abs().max() == r.abs().max(axis=None)--> which accounts for 3%<!--{r.valence.abs().max() ** 2:.0%}--> of the variance between pictures. Warm colors correlate with arousal at −0.01<!--{r.arousal['warm colors']:.2f}-->, and dynamism at 0.04<!--{r.arousal['dynamism']:.2f}-->. A correlation inside the grey band could be chance. The band is a cautious 95% range: it counts a theme, such as all the dogs, as one picture, because pictures of one theme are much alike.
#
# These are everyday photographs, in which the subject outweighs the style. In art, the rules may do better, and many weak hints may add up. [Fusing classifiers](09_fusing_classifiers.ipynb) combines the ten sources, and a [research notebook](research/evidence.ipynb) retests the evidence paper's claims for them. But first, [the next chapter](04_high_level_concepts.ipynb) measures what a picture shows.
#
# ## Takeaways
#
# - Low-level descriptors are fast, need no training, and each has a meaning that you can draw.
# - The papers name them without defining them. Hue's wrap, the choice of wheel and the working size all change the values.
# - None of them knows what the picture shows, and alone they say little about how a photograph is rated. A wound and a rose can have the same histogram.
#
# ## Exercises

# %% [markdown]
# **1.** Paint a picture in red, yellow and blue stripes. What is its harmony? What about red, orange and yellow?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# primaries = [(255, 0, 0), (255, 255, 0), (0, 0, 255)]
# neighbors = [(255, 0, 0), (255, 128, 0), (255, 255, 0)]
# for stripes in (primaries, neighbors):
#     painting = np.array([stripes], np.uint8).repeat(60, axis=0).repeat(30, axis=1)
#     print(f"{low_level.color.harmony(low_level.Picture(painting))[0]:.2f}")
# ```
#
# It prints:
#
# ```text
# 1.00
# 0.17
# ```
#
# The three primaries form a regular triangle and score 1.00, while the three neighbors crowd one side of the wheel and score 0.17.
#
# </details>

# %% [markdown]
# **2.** Shuffle the pixels of the first photograph. Which descriptors notice?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# whole = pictures[0].rgb
# pixels = np.random.default_rng(0).permutation(whole.reshape(-1, 3))
# both = [whole, pixels.reshape(whole.shape)]
# for block in ("hsv_histogram", "harmony", "correlogram", "lbp"):
#     before, after = al.extract(both, block).to_numpy()
#     print(f"{block}: changes by {np.abs(after - before).sum():.1f}")
# ```
#
# It prints:
#
# ```text
# hsv_histogram: changes by 0.0
# harmony: changes by 0.0
# correlogram: changes by 17.5
# lbp: changes by 2.0
# ```
#
# Only the correlogram and the local binary patterns notice, since the histogram and harmony count colors wherever they are.
#
# </details>
