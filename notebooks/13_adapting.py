# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Other pictures, other raters
#
# How far can you trust the model on pictures and people that it has never met?
#
# It learned valence and arousal from 900 photographs, rated in one study. Your pictures are different, and so are your raters. We try it on paintings from the Vienna Art Picture System (VAPS; [Fekete et al., 2022](../book/references.md#fekete-et-al-2022)), on pictures from Twitter ([You et al., 2015](../book/references.md#you-et-al-2015)), and on beauty ([Brielmann and Pelli, 2019](../book/references.md#brielmann-and-pelli-2019)), a scale that it was never taught. The first two are *development sets*: we watched their results while we built the model, so what it does on them unadapted is a little better than you should expect.
#
# **You will learn** what the default interval promises, what the flag catches, how to adapt the model with ten to a hundred ratings, and how to compare two collections without being misled by it.
#
# > **To run this chapter,** follow [Setup](../book/setup.md), or run `pip install ".[book]"` in the project's folder. It uses `vaps`, `twitter` and `oasis_trials`, which [come from their authors](../book/data.md). A simulated set stands in for any that you lack. The prose describes the stored run, on the real sets.

# %% tags=["parameters"]
dataset = "vaps"  # valence and arousal from 1 to 7, from another laboratory
votes_dataset = "twitter"  # the share of five votes that were positive
beauty_dataset = "oasis_trials"  # its last scale is one that the model never learned
repeats = 20  # random samples of each size
device = "auto"

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from PIL import Image, ImageDraw, ImageOps
from scipy import stats
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel

import affectlib as al
from affectlib import chapter

chapter.start()

# %%
paintings = chapter.load(dataset, pictures=True)
tweets = chapter.load(votes_dataset, pictures=True)
photographs = chapter.load(beauty_dataset, pictures=True)

# %% [markdown]
# ## An interval for a new study
#
# On new photographs from OASIS, nine errors in ten stay under about 0.8 points. Another study adds an error of its own: its raters, instructions and other pictures all shift the ratings. Say that this stays under 1.0, and that a painting lies 1.3 times as far from the training pictures as a typical photograph. Independent errors add by their squares, so the interval reaches $\sqrt{(1.3 \times 0.8)^2 + 1.0^2} = 1.44$ points to each side. In general it is
#
# $$
# \bar y + \frac{\hat y - \bar y}{R^2} \; \pm \; \sqrt{(d \, q)^2 + (z \, s)^2}. \qquad (14.1)
# $$
#
# Here $q$ is the [conformal radius](11_explanations.ipynb) on OASIS, $d$ the picture's remoteness, $s$ the spread between studies and $z = 1.645$. The middle of Equation 14.1 is not the prediction $\hat y$. Predictions fall short of extreme ratings, since they explain only a share $R^2$ of the variance, so the interval is moved that much further from the mean $\bar y$.
#
# No rating from VAPS went into $s$. It comes from the emotion votes of Flickr-LDL and Abstract, turned into valence, as the [model card](../book/model_card.md#intervals) describes. Those say nothing of arousal, which therefore gets the same radius.

# %%
scorer = al.Scorer.load()
model = scorer.ratings
X = al.extract(paintings, scorer.blocks, device)
Y = paintings.valence_arousal
predicted, low, high = model.estimate(X)

# %%
q = np.quantile(abs(model.residuals_[:, 0]), 0.9, method="higher")
d = model.remoteness(X).clip(1)
radius = np.hypot(d * q, 1.645 * model.study_spread)
same_radius = np.allclose(radius, (high - low)[:, 0] / 2, atol=0.01)
print(f"q = {q:.2f}, median d = {np.median(d):.2f}, s = {model.study_spread:.2f}")
print("The library agrees:", same_radius)

# %% [markdown]
# Now we count how many of the paintings' ratings fall inside, beside the narrower interval that would be right for OASIS's own raters.

# %%
narrow_low, narrow_high = model.around(predicted)
inside = (low <= Y) & (high >= Y)
held = pd.DataFrame({"r": Y.corrwith(pd.DataFrame(predicted, Y.index, Y.columns))})
held["mean of rated − predicted"] = (Y - predicted).mean()
held["inside OASIS's interval"] = ((narrow_low <= Y) & (narrow_high >= Y)).mean()
held["inside the default interval"] = inside.mean()
held["its median width"] = np.median(high.clip(1, 7) - low.clip(1, 7), axis=0)
held["inside, if rated under 3"] = inside[Y < 3].mean()
held["inside, if rated 5 or more"] = inside[Y >= 5].mean()
held.astype(float).T

# %% tags=["hide-input"]
# Draw each picture's rating against its prediction.
figure, axes = plt.subplots(1, 2, figsize=(7.4, 3.8), sharey=True)
for ax, name, values in zip(axes, Y, predicted.T, strict=True):
    where = inside[name].map({True: "inside its interval", False: "outside"})
    order = ["inside its interval", "outside"]
    marks = {"hue_order": order, "style_order": order, "legend": name == "valence"}
    sns.scatterplot(x=values, y=Y[name], hue=where, style=where, s=22, ax=ax, **marks)
    ax.axline((4, 4), slope=1, color="grey", linewidth=0.8)
    ax.set(
        xlim=(1, 7), ylim=(1, 7), xlabel=f"Predicted {name}", ylabel="Rated (1 to 7)"
    )
axes[0].legend(title=None, loc="upper left")
figure.suptitle(f"Ratings from another study ({paintings.name}; the line is equality)")
chapter.show(
    "Rated against predicted valence and arousal, with the ratings outside their intervals marked."
)

# %% [markdown]
# The model ranks the paintings fairly well (r = 0.67<!--valence_r--> and 0.65<!--arousal_r-->), but these raters found them less pleasant and more arousing than it expects. OASIS's interval holds only 61%<!--valence_narrow--> and 58%<!--arousal_narrow--> of the ratings. The default holds 91%<!--valence_inside--> and 88%<!--arousal_inside-->, at the price of being about 3.0<!--valence_width--> points wide. Of the paintings whose valence was rated under 3, it holds only 82%<!--valence_bottom-->. **It fails for the most arousing paintings,** of which it holds 56%<!--arousal_top-->: what stirs these raters in a painting is something that OASIS did not teach.
#
# Ordinary photographs are not safe either. In OASIS, arousal rises toward both ends of valence, and [in some laboratories](../book/model_card.md#in-other-laboratories) with unpleasantness alone. A model can then rank arousal poorly on pictures that raise no flag.
#
# ## What the flag catches
#
# That is why `unfamiliar` judges by the pictures that taught valence and arousal, which are all photographs. The emotions were taught by other pictures, paintings among them, and have a flag of their own.

# %%
scores = {data.name: scorer.score(data, device) for data in (paintings, tweets)}
flags = ["unfamiliar", "emotions_unfamiliar"]
flagged = pd.DataFrame({name: each[flags].mean() for name, each in scores.items()})
flagged.astype(float).T

# %% [markdown]
# A picture can also mislead by how it was prepared. We change the sample photographs in four ways. Mirroring should not matter, and so shows how much the score moves for no good reason.


# %%
def captioned(image):
    image = image.copy()
    place = (image.width / 2, image.height * 0.88)
    style = {"font_size": image.width // 12, "stroke_width": 3, "stroke_fill": "black"}
    ImageDraw.Draw(image).text(place, "37 killed in attack", anchor="mm", **style)
    return image


CHANGES = {
    "mirrored": ImageOps.mirror,
    "black border": lambda image: ImageOps.expand(image, 80, "black"),
    "32 pixels wide": lambda image: ImageOps.contain(image, (32, 32)),
    "grim caption": captioned,
}

# %%
originals = [Image.fromarray(al.read_image(path)) for path in al.sample_photos()]
before = scorer.score(originals, device)
effects = pd.DataFrame()
for name, change in CHANGES.items():
    after = scorer.score([change(image) for image in originals], device)
    effects.loc[name, "valence moves by"] = (
        (after.valence - before.valence).abs().mean()
    )
    effects.loc[name, "share flagged"] = after.unfamiliar.mean()
effects

# %% [markdown]
# One of the eight photographs is flagged as it is. A plain border does not matter, because it is cut off before the network sees the picture. A thumbnail moves valence by 0.55<!--thumbnail--> points. **The network reads text:** the caption moves it by 1.57<!--caption-->, although your raters may look past a caption, or not know its language. The flag catches thumbnails and large captions. It often misses small print, which can mislead as much, so look at your pictures for text.
#
# ## Adapt with a few ratings
#
# An interval three points wide says little. To do better, have a few of your pictures rated. `al.pictures_to_rate` chooses those that tell most about the rest, and `adapt` learns your scales from them, whatever they are called.

# %%
chosen = al.pictures_to_rate(paintings, 30, device=device)
adapted = scorer.adapt(paintings.subset(chosen), device)
adapted.validity.drop(columns="pictures")

# %% [markdown]
# Each row says how well the shipped score already follows your scale (`r_before`, with its 95% interval), and how well the adapted model predicts rated pictures that it did not see. Trust a scale only where `error_after` is clearly under `error_of_mean`. Arousal can be learned from 30 paintings, and familiarity cannot. From so few pictures the report is rough, and the true errors can be a fifth larger. `adapted.score(paths)` now answers on these scales, with intervals for these raters, and `adapted.save("mine.npz")` keeps it.
#
# Inside is a Gaussian process, on standardized ratings $y$ and shipped scores $z$. It starts from the belief that a scale follows the score of its own name, $z_1$:
#
# $$
# y = 0.7 \, z_1 + w \cdot z + f(x) + \text{noise}. \qquad (14.2)
# $$
#
# The weights $w$ let a scale borrow from the other scores, as it must where a laboratory's "arousal" is partly unpleasantness. The kernel model $f$ learns what the scores miss. Both are held near zero until the ratings insist. Here is Equation 14.2 for arousal, with one setting of how near.

# %%
z = scores[paintings.name][["arousal", "valence"]]
z = (z - z.loc[chosen].mean()) / z.loc[chosen].std()
y = Y.arousal[chosen]
surprise = (y - y.mean()) / y.std() - 0.7 * z.arousal[chosen]
embedding = al.select(X, "embedding")
K = 1 + 0.05 * z @ z.T + 0.8 * rbf_kernel(embedding, gamma=1)
weights = np.linalg.solve(K.loc[chosen, chosen] + 0.15 * np.eye(30), surprise)
by_hand = y.mean() + y.std() * (0.7 * z.arousal + K[chosen] @ weights)
agreement = by_hand.corr(adapted.predict(X).arousal)
print(f"Correlation with the library's predictions: {agreement:.2f}")

# %% [markdown]
# The library uses all five blocks, and averages over 18 such settings and over which score leads, each by how likely it makes the ratings. With ten ratings that leaves little but a straight line, which is what keeps adapting from doing harm.
#
# How many ratings do you need? We draw random samples and test on other pictures. Beauty needs care, because the shipped model has seen OASIS's pictures. So we train it again on half of the themes, and adapt it within the other half.

# %%
[(taught, new)] = photographs.splits(1, test_size=0.5)
first_half = photographs.subset(photographs.paths[taught])
retrained = clone(model).set_params(landmarks=2000)
retrained.fit(al.extract(first_half, scorer.blocks, device), first_half.valence_arousal)
second_half = photographs.subset(photographs.paths[new])
CASES = {
    "VAPS valence": (scorer, paintings, "valence"),
    "VAPS arousal": (scorer, paintings, "arousal"),
    "Twitter votes": (scorer, tweets, tweets.ratings.columns[0]),
    "OASIS beauty": (
        replace(scorer, ratings=retrained),
        second_half,
        photographs.ratings.columns[-1],
    ),
}


# %%
def try_out(learner, X, y, ends, unadapted, count, seed):
    """Learn from `count` random pictures, and test on up to 100 others."""
    order = np.random.default_rng([count, seed]).permutation(y.index)
    train = order[:-20][:count]  # which leaves some to test on, in a small set too
    test = order[len(train) :][:100]
    middle, low, high = learner.fit(X.loc[train], y[train]).estimate(X.loc[test])
    alone = (
        al.KernelRegressor(n_jobs=1).fit(X.loc[train], y[train]).predict(X.loc[test])
    )
    guesses = {"not adapted": unadapted[test], "from scratch": alone, "adapted": middle}
    errors = {
        name: abs(each.clip(*ends) - y[test]).mean() for name, each in guesses.items()
    }
    return {**errors, "coverage": y[test].between(low, high).mean()}


# %%
trials = {}
for case, (start, data, scale) in CASES.items():
    features = al.extract(data, start.blocks, device)
    any_ten = data.subset(data.groups.drop_duplicates().index[:10])
    learner = start.adapt(any_ten, device).ratings  # to be fitted again and again
    ends = data.ends[scale]
    score = start.predict(features)[scale if scale in Y else "valence"]
    unadapted = ends[0] + (score - 1) / 6 * (ends[1] - ends[0])
    for count in (10, 20, 50, 100):
        for seed in range(repeats):
            given = (features, data.ratings[scale], ends, unadapted)
            trials[case, count, seed] = try_out(learner, *given, count, seed)
trials = pd.DataFrame(trials).T.rename_axis(["case", "ratings", "seed"])

# %% tags=["hide-input"]
# Draw the error against the number of ratings.
errors = trials.drop(columns="coverage").rename_axis(columns="model").stack()
errors = errors.rename("error").reset_index()
figure, axes = plt.subplots(2, 2, figsize=(7.4, 5.4), sharex=True)
for ax, (case, rows) in zip(axes.flat, errors.groupby("case", sort=False), strict=True):
    lines = {"hue": "model", "style": "model", "errorbar": "sd", "markers": True}
    sns.lineplot(rows, x="ratings", y="error", legend=ax is axes[0, 0], ax=ax, **lines)
    ax.set(title=case, xlabel="Rated pictures", ylabel="Mean error (points)", ylim=0)
axes[0, 0].legend(title=None, loc="lower left")
figure.suptitle("Error on other pictures (bands are one SD over the samples)")
chapter.show(
    "Four learning curves, each for the model not adapted, a model from scratch, and the adapted model."
)

# %%
curve = trials.groupby(["case", "ratings"], sort=False).mean()
curve.coverage.unstack().rename_axis(index="Share inside the 90% interval")

# %% [markdown]
# On average, adapting beats leaving the model alone at every size. Ten ratings already help, mostly by finding the raters' level, where a model from scratch knows next to nothing. With about 50, that one catches up on some scales. On VAPS's valence, 50 ratings bring the error from 0.73<!--unadapted_error--> to 0.56<!--adapted_50-->, where 100 from scratch give 0.55<!--scratch_100-->. Twitter's votes gain nearly all at once, since the shipped valence already ranks them well. Beauty, which it never learned, goes on gaining. The adapted intervals hold between 85%<!--least_coverage--> and 92%<!--most_coverage--> of the ratings. All of these are averages: one sample of ten can be unlucky, and in 10%<!--unlucky--> of them the adapted model did worse than the unadapted one.
#
# ## Compare groups without fooling yourself
#
# It is tempting to score two collections and run a t-test. But the model's errors depend on the subject, so they do not average out, and more pictures only make a wrong answer more significant. We sort the tweets by the phrase that fits each best, and keep the commonest subjects.

# %%
rated = tweets.ratings.iloc[:, 0]
subjects = (
    al.extract(tweets, "affect", device).idxmax(axis=1).str.removeprefix("affect__")
)
counts = subjects.value_counts()
common = counts[counts >= 10].index[:12]
pool = pd.DataFrame({"subject": subjects, "rated": rated})
valence = scores[tweets.name].valence
pool["predicted"] = np.polyval(np.polyfit(valence, rated, 1), valence)
pool = pool[pool.subject.isin(common)]
means = pool.groupby("subject").mean()
means.sort_values("predicted").tail(6)

# %% [markdown]
# The predictions are put on the scale of the votes by the best line through all tweets, so that only the errors by subject remain. The model ranks baby animals above desserts, and the voters rank them below. A small *random* sample of ratings repairs this, by *prediction-powered inference* ([Angelopoulos et al., 2023](../book/references.md#angelopoulos-et-al-2023)). Suppose that 20 rated pictures average 5.0, and that their predictions lie 0.2 under those of the whole collection. Then the sample was a little gloomy. If ratings rise by $b = 0.5$ per predicted point, the collection's mean is 5.0 + 0.5 × 0.2 = 5.1:
#
# $$
# \hat\mu = \bar y_{\text{rated}} + b \, (\bar{\hat y}_{\text{all}} - \bar{\hat y}_{\text{rated}}). \qquad (14.3)
# $$
#
# Any bias of the model cancels in the bracket of Equation 14.3. A useless model gets $b = 0$, which leaves the plain mean of the ratings.

# %%
sample = pool.sample(frac=1, random_state=0).groupby("subject").head(10)
corrected = {}
for subject, known in sample.groupby("subject"):
    b = stats.linregress(known.predicted, known.rated).slope
    corrected[subject] = known.rated.mean() + b * (
        means.predicted[subject] - known.predicted.mean()
    )
table = al.compare_groups(pool.predicted, sample.rated, pool.subject)
by_formula = [corrected[first] - corrected[second] for first, second in table.index]
same_difference = np.allclose(by_formula, table.difference)
print("The library agrees:", same_difference)
table.head(4)

# %% [markdown]
# Do its 95% intervals hold? We treat each subject's pictures as a population, whose true mean we know. Again and again we draw 200 pictures of each, have 20 of them rated, and compare every two subjects in three ways.


# %%
def t_intervals(drawn, column, pairs):
    """Welch's 95% interval for each pair of subjects."""
    summary = drawn.groupby("subject")[column].agg(["mean", "sem", "size"])
    first, second = (
        summary.loc[pairs.get_level_values(n)].set_axis(pairs) for n in (0, 1)
    )
    variance = first["sem"] ** 2 + second["sem"] ** 2
    freedom = (
        (first["size"] - 1) * variance**2 / (first["sem"] ** 4 + second["sem"] ** 4)
    )
    reach = (stats.t.ppf(0.975, freedom) * variance**0.5).fillna(0)
    difference = first["mean"] - second["mean"]
    return pd.DataFrame({"low": difference - reach, "high": difference + reach})


# %%
pairs = table.index
truth = pd.Series([means.rated[a] - means.rated[b] for a, b in pairs], pairs)
intervals = {}
for seed in range(5 * repeats):
    drawn = pool.groupby("subject").sample(200, replace=True, random_state=seed)
    drawn = drawn.reset_index(drop=True)
    few = drawn.groupby("subject").head(20)
    intervals["predictions alone", seed] = t_intervals(drawn, "predicted", pairs)
    intervals["ratings alone", seed] = t_intervals(few, "rated", pairs)
    intervals["both", seed] = al.compare_groups(
        drawn.predicted, few.rated, drawn.subject
    )

# %%
outcomes = {}
for key, each in intervals.items():
    outcomes[key] = {
        "holds the truth": truth.between(each.low, each.high).mean(),
        "significantly backwards": (
            (each.low > 0) & (truth < 0) | (each.high < 0) & (truth > 0)
        ).mean(),
        "median width": (each.high - each.low).median(),
    }
verdicts = pd.DataFrame(outcomes).T.groupby(level=0, sort=False).mean()
verdicts

# %% [markdown]
# Intervals from predictions alone hold the truth in 25%<!--naive_coverage--> of the comparisons, and 16%<!--naive_backwards--> are significantly backwards. Corrected ones hold it in 93%<!--corrected_coverage-->. They are 22%<!--narrower--> narrower than those from the 20 ratings alone: the model helps only as far as it ranks pictures *within* a group, which is little when each group is one subject.
#
# The correction needs a random sample, so do not choose it with `pictures_to_rate`. And it needs predictions that never saw those ratings, so do not adapt the model to them first.
#
# ### Raters are a sample too
#
# So far we gave `compare_groups` each picture's mean, and its last column answered that the interval holds for *these raters alone*. If your ten raters happen to love animals, rating more animals will not reveal it. So give it the single ratings, in the columns `picture`, `rater` and `rating`, and it also asks how the difference moves as each rater is left out. Here ten people judge the beauty of calm and of stirring photographs.

# %%
last_scale = photographs.ratings.columns[-1]
singles = photographs.trials[photographs.trials.scale == last_scale]
saw_the_same = singles.rater[singles.picture == singles.picture.iloc[0]]
panel = singles[singles.rater.isin(saw_the_same.head(10))]
guessed = scorer.score(photographs, device)
kinds = pd.qcut(guessed.arousal, 2, labels=["calm", "stirring"])

# %%
given = {"means": panel.groupby("picture").rating.mean(), "single ratings": panel}
both_ways = {}
for name, ratings in given.items():
    both_ways[name] = al.compare_groups(guessed.valence, ratings, kinds).iloc[0]
both_ways = pd.DataFrame(both_ways).T.infer_objects()
both_ways[["difference", "low", "high", "holds_for"]]

# %% [markdown]
# The difference is the same, and the interval that holds for other raters is 1.5<!--wider--> times as wide. That is the one to report. [On resampled panels](../book/studies.md#checked-on-real-raters) of 5 to 20 raters, it keeps its promise and the narrow one does not.
#
# ## Takeaways
#
# - The default interval is for a new study, and is about three points wide. For flagged pictures even that can fail.
# - Thirty ratings buy your own scales, narrower intervals, and a measure of how far to trust them.
# - Never compare groups by predictions alone. Have a random few of each rated, and pass the single ratings.
#
# ## Exercises

# %% [markdown]
# **1.** Does the adapted model's interval hold on the most arousing paintings, among those that it was not given?

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# rest = adapted.predict(X).drop(chosen)
# arousal = Y.arousal[rest.index]
# holds = arousal.between(rest.arousal_low, rest.arousal_high)
# width = (rest.arousal_high - rest.arousal_low).median()
# print(f"Holds {holds[arousal >= 5].mean():.0%} of them, at a width of {width:.1f}")
# ```
#
# It prints:
#
# ```text
# Holds 65% of them, at a width of 2.0
# ```
#
# It holds a few more of them than the default, and is a point narrower. That is still well short of nine in ten: an interval's promise is for all pictures together, and not for the extreme ones.
#
# </details>

# %% [markdown]
# **2.** The paintings come in five series, told by the first digit of their numbers. Compare their valence, with ten rated paintings of each.

# %%
# Your answer

# %% [markdown]
# <details>
# <summary>Solution</summary>
#
# ```python
# series = Y.index.to_series().str.extract(r"(\d)\d{0,4}\.\w+$")[0]
# ten = Y.valence.groupby(series).sample(10, random_state=0)
# found = al.compare_groups(scores[paintings.name].valence, ten, series)
# print(found[["difference", "low", "high", "uncorrected"]].head(3).round(2))
# ```
#
# It prints:
#
# ```text
#               difference    low   high  uncorrected
# first second
# 1     2           -0.410 -0.960  0.150        0.120
#       3           -1.760 -2.340 -1.170       -0.730
#       4           -0.630 -1.450  0.190       -0.010
# ```
#
# The corrected differences come with intervals about a point wide, so ten ratings of each settle only large differences.
#
# </details>

# %% tags=["remove-cell"]
# Bookkeeping: the figures that the prose quotes. Only the book's build runs this.
if chapter.recording():
    everything = [paintings, tweets, photographs]
    for name, row in held.iterrows():
        figures = row.set_axis(
            ["r", "bias", "narrow", "inside", "width", "bottom", "top"]
        )
        figures = figures.add_prefix(f"{name}_")
        chapter.record(paintings, ".2f", 0.03, **figures.iloc[:2])
        chapter.record(paintings, ".0%", 0.05, **figures.iloc[2:4])
        chapter.record(paintings, ".1f", 0.1, **figures.iloc[4:5])
        chapter.record(paintings, ".0%", 0.16, **figures.iloc[5:])
    chapter.record(None, ".2f", 0, study_spread=model.study_spread)
    chapter.record(
        paintings, ".0%", 0.04, paintings_flagged=flagged[paintings.name].unfamiliar
    )
    chapter.record(tweets, ".0%", 0.04, tweets_flagged=flagged[tweets.name].unfamiliar)
    moves = effects["valence moves by"].set_axis(
        ["mirror", "border", "thumbnail", "caption"]
    )
    chapter.record(None, ".2f", 0.1, **moves)
    chapter.claim(None, border_is_harmless=moves.border <= moves.mirror)
    chapter.claim(None, flag_catches_both=effects["share flagged"].iloc[2:].min() > 0.7)
    chapter.claim(None, same_radius=same_radius, same_difference=same_difference)
    chapter.claim(paintings, by_hand_agrees=agreement > 0.9)
    gain = (1 - adapted.validity.error_after / adapted.validity.error_of_mean).to_dict()
    learnable = gain["arousal"] > 0.15 > gain.get("familiarity", 0)
    chapter.claim(paintings, arousal_not_familiarity=learnable)
    of_valence = curve.loc["VAPS valence"]
    chapter.record(
        paintings,
        ".2f",
        0.03,
        unadapted_error=of_valence["not adapted"].mean(),
        adapted_50=of_valence.adapted[50],
        scratch_100=of_valence["from scratch"][100],
    )
    with_ten = trials.xs(10, level="ratings")
    chapter.record(
        everything,
        ".0%",
        0.05,
        least_coverage=curve.coverage.min(),
        most_coverage=curve.coverage.max(),
        unlucky=(with_ten.adapted > with_ten["not adapted"]).mean(),
    )
    chapter.claim(
        everything, adapting_helps=(curve.adapted < curve["not adapted"]).all()
    )
    pair = means.reindex(["a baby animal", "a sweet dessert"]).diff().iloc[1]
    chapter.claim(tweets, desserts_are_backwards=pair.predicted < 0 < pair.rated)
    widths = verdicts["median width"]
    chapter.record(
        tweets,
        ".0%",
        0.05,
        naive_coverage=verdicts.iloc[0, 0],
        naive_backwards=verdicts.iloc[0, 1],
        corrected_coverage=verdicts.iloc[2, 0],
    )
    narrower = 1 - widths["both"] / widths["ratings alone"]
    chapter.record(tweets, ".0%", 0.1, narrower=narrower)
    spans = both_ways.high - both_ways.low
    chapter.record(photographs, ".1f", 0.3, wider=spans.iloc[1] / spans.iloc[0])
    chapter.claim(photographs, raters_widen=spans.is_monotonic_increasing)
