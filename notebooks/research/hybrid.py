# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The concept paper's hybrid
#
# Do concepts predict emotion better than low-level features, and does each emotion need features of its own?
#
# This notebook retests sections 6 and 7 of the concept paper ([Ali et al., 2017](../../book/references.md#ali-et-al-2017)), table by table. [Hybrid SVR](../06_hybrid_svr.ipynb) and [Valence and arousal](../07_valence_and_arousal.ipynb) teach the method.
#
# > **To run this notebook,** follow [Setup](../../book/setup.md), or run `pip install ".[book]"` in the project's folder. Get its data with `%run -m affectlib data flickr_ldl artphoto emotion6` in a cell. It takes about seven minutes of processor time.
#
# **To rerun the paper's own experiment,** with its split, its settings and networks like its own, you need Emotion6's pictures, and `alexnet_places365.pth.tar` with `categories_places365.txt` beside it:
#
# ```bash
# python -m book.rerun hybrid dataset=emotion6 ratings_dataset=emotion6 \
#     art_dataset=None setting=literal \
#     objects=alexnet places=alexnet_places365.pth.tar
# ```
#
# Without `objects` and `places` it uses our networks, and without `art_dataset=None` it runs the paper's ArtPhoto experiment too.

# %% [markdown] tags=["finding"]
# **Concepts beat low-level features, mostly by more than the paper reports. The hybrid does not beat a good single subset.**<!--assert (over_low_level_5.low > over_low_level_5.paper).all() and (over_low_level.low > over_low_level.paper).iloc[:2].all()--> The paper's gain for the hybrid, and its one large gain from low-level features, are both too large for our data, though with weaker places than ours the hybrid does beat each single block for valence. Error does not rise with the viewers' disagreement; by the paper's own measures it shrinks. Whether low-level features matter more in art stays open. We lack Emotion6's pictures, so these answers come from Flickr-LDL, OASIS and ArtPhoto with newer networks. They say whether a claim carries over, and not whether the paper counted right.

# %% tags=["parameters"]
dataset = "flickr_ldl"  # votes on emotions, for Table 3
ratings_dataset = "oasis_built_in"  # valence and arousal, for Table 5
art_dataset = "artphoto"  # one label per picture; None leaves it out
paper_dataset = "emotion6"  # its labels are enough
setting = "balanced"  # the one that decides; "literal" is the paper's to the letter
objects = None  # a network's name, or a checkpoint; None is ResNet-50
places = None  # a Places365 checkpoint; None is 205 names that SigLIP 2 scores
repeats = 40  # random splits
device = "auto"

# %%
from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import display
from scipy.stats import entropy
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import minmax_scale

import affectlib as al
from affectlib import chapter, metrics, plots

chapter.start()
pd.set_option("display.max_rows", None, "display.max_columns", None)
data = chapter.load(dataset, pictures=True)
rated = chapter.load(ratings_dataset)
art = chapter.load(art_dataset, pictures=True) if art_dataset else None
paper = chapter.load(paper_dataset)

# %% [markdown]
# ## Features and settings
#
# The paper has three *blocks* of features: 628 low-level values, and the probabilities of objects and of places, which together are its *concepts*. Our low-level block is a reconstruction. By default, the objects come from ResNet-50, and the places are 205 names that SigLIP 2 scores. Both are newer than the paper's two AlexNets, and the second is much stronger. Its Places205 network exists only for Caffe, so a rerun can take one trained on Places365.

# %%
blocks = {"low_level": "low_level"} | chapter.concept_blocks(objects, places)
X = al.extract(data, blocks, device)
X_rated = al.extract(rated, blocks, device)
X_art = al.extract(art, blocks, device) if art else None
print("Columns:", ", ".join(f"{al.select(X, name).shape[1]} {name}" for name in blocks))

# %% [markdown]
# The paper scales each low-level column to the range from 0 to 1, leaves the probabilities as they are, and clips negative predictions to zero. We call that setting *literal*. It has two faults, which we measure below.
#
# - The kernel adds the blocks' squared distances, so the widest block can hide the others.
# - KL is infinite where a clipped emotion got a vote. Its value then rests on the number that stands in for zero, which the paper does not state. Ours is $10^{-10}$.
#
# The setting *balanced* mends those two and changes nothing else, so it is the one that decides by default. It gives each block an equal part of the distance, and raises predictions to a small floor that is tuned on the training pictures. The paper gives neither its grid nor its $\varepsilon$, so both follow the spread of the data, as `al.HybridSVR` describes. We read its "training MSE" as the cross-validated error within the training set, because error on the fitted rows rewards memorizing.

# %%
BALANCED = {"scale": ["low_level", "handcrafted"]}
SETTINGS = {
    "balanced": BALANCED,
    "literal": BALANCED | {"equal_blocks": False, "floor": 0},
    "library's scaling": {},
    "epsilon 0.1": BALANCED | {"epsilon": 0.1},
    "coarse grid": BALANCED | {"C": [0.1, 1], "gamma": [0.1, 1]},
}
if setting not in SETTINGS:
    raise ValueError(f"setting is one of {list(SETTINGS)}, not {setting!r}.")
main = SETTINGS[setting]

# %%
widths = pd.Series({name: al.select(X, name).var(ddof=0).sum() for name in blocks})
widths["low_level"] = minmax_scale(al.select(X, "low_level")).var(axis=0).sum()
drowning = widths.low_level / widths.sum()
print(f"Literally, the low-level block is {drowning:.0%} of the squared distance.")

[(train, test)] = data.splits(1, grouped=False)
print(f"A split has {len(train):,} training and {len(test):,} test pictures.")
literal = al.HybridSVR(**SETTINGS["literal"])
clipped = literal.fit(X.iloc[train], data.votes.iloc[train]).predict(X.iloc[test])
kl_by_zero = {}
for zero in (1e-3, 1e-6, 1e-10, 1e-16):
    kl = metrics.kl_divergence(data.votes.iloc[test], clipped, zero)
    kl_by_zero[f"zero as {zero:.0e}"] = kl.mean()
pd.DataFrame(kl_by_zero, ["KL of the literal hybrid, first split"])

# %% [markdown]
# ## How a claim is judged
#
# Each claim is an *effect*, signed so that the claim predicts more than 0, with a 95% interval from `low` to `high`. We ask two questions of it.
#
# - **effect?** is *yes* if the interval lies above 0, *reversed* if below, and otherwise *not shown*.
# - **as large?** is *yes* if it lies above the paper's size, *no* if below, and otherwise *possibly*.
#
# The paper's size comes from its printed table, by the same function as ours. Where it has none, we use a smallest effect of interest. That is 2 points of a rate or 2% of an error, since the paper rests its hybrid on 2.2 points and 4.8%, and 0.1 for a correlation, the usual bound of a small one.
#
# A set without a split of its own is split at random, 70 to 30 like Emotion6, and the interval is that of the corrected t-test. Emotion6 has one fixed split, of 1,386 and 594 pictures. There the interval comes from resampling the test pictures, and so leaves out the luck of the training set.

# %%
SMALLEST = {"rate": 2, "error": 2, "correlation": 0.1}
RESAMPLES = 25 * repeats


@dataclass
class Run:
    """One setting's results on one data set. Each list has an entry per split."""

    data: al.Dataset
    by_picture: list  # test pictures x (method, measure)
    tuning_errors: list  # subsets x targets, as parts of each target's variance

    def __post_init__(self):
        self.scores = pd.DataFrame([table.mean() for table in self.test_sets()])
        self.means = pd.concat(self.by_picture).mean().unstack(sort=False)

    def test_sets(self):
        """Each split's test pictures. A fixed split's are followed by resamples."""
        yield from self.by_picture
        if self.data.test is not None:
            for seed in range(RESAMPLES):
                yield self.by_picture[0].sample(frac=1, replace=True, random_state=seed)

    def interval(self, effects):
        """Of an effect that was measured on each of the test sets."""
        if self.data.test is None:
            return metrics.paired_test(effects)
        low, high = np.quantile(effects[1:], [0.025, 0.975])
        return pd.Series({"mean": effects[0], "low": low, "high": high})


# %%
def score(truth, predicted):
    """A row per picture: the paper's measures for votes, or each rating's error."""
    errors = truth - predicted
    if not metrics.is_distribution(truth.to_numpy()):
        return errors.abs()
    measures = {
        "KL": metrics.kl_divergence(truth, predicted),
        "Bhattacharyya": metrics.bhattacharyya(truth, predicted),
        "accuracy": 100 * metrics.dominant_accuracy(truth, predicted),
        "squared error": (errors**2).mean(axis=1),
    }
    return pd.DataFrame(measures, truth.index)


def experiment(data, X, Y, options, count, grouped=False):
    """One search per split gives all subsets, the hybrid, and the best for all."""
    by_picture = []
    tuning_errors = []
    for train, test in data.splits(count, 0.3, grouped):
        groups = data.groups.iloc[train] if grouped else None
        model = al.HybridSVR(**options).fit(X.iloc[train], Y.iloc[train], groups)
        tried = model.cv_results_.assign(
            blocks=model.cv_results_.blocks.str.join(" + ")
        )
        errors = tried.pivot_table("mse", "blocks", "target", "min", sort=False)
        tuning_errors.append(errors / Y.iloc[train].var())

        predictions = model.predict_subsets(X.iloc[test])
        predictions["one for all"] = predictions[errors.sum(axis=1).idxmin()]
        predictions["baseline"] = Y.iloc[train].mean()
        scores = {name: score(Y.iloc[test], q) for name, q in predictions.items()}
        by_picture.append(pd.concat(scores, axis=1))
    return Run(data, by_picture, tuning_errors)


# %%
UNITS = {"KL": "nats of KL", "Bhattacharyya": "Bhattacharyya coefficient"}
UNITS |= {"accuracy": "points of accuracy"}


def gain(scores, measure, method, rivals):
    """How far `method` is ahead of the best of `rivals`, on each test set."""
    table = scores.xs(measure, axis=1, level=1)
    if measure in ("Bhattacharyya", "accuracy"):
        return table[method] - table[table[rivals].mean().idxmax()]
    rival = table[table[rivals].mean().idxmin()]
    saved = rival - table[method]
    return saved if measure == "KL" else 100 * saved / rival


def judge(run, claim, method, rivals, printed):
    """A verdict for each measure of the `printed` table, against its own gain."""
    as_scores = printed.stack().to_frame().T
    tests = {}
    claimed = {}
    units = []
    for measure in printed:
        name = f"{claim}, {'by' if measure in UNITS else 'for'} {measure}"
        tests[name] = run.interval(gain(run.scores, measure, method, rivals))
        claimed[name] = gain(as_scores, measure, method, rivals).item()
        units.append(UNITS.get(measure, "% of error"))
    return chapter.verdict(tests, claimed, data=run.data).assign(unit=units)


def beside(tables):
    """Tables side by side, with blanks where one lacks a row."""
    return pd.concat(tables, axis=1).astype(object).fillna("")


# %% [markdown]
# ## Table 2: the class sizes
#
# A picture's class is its most chosen emotion. In a tie we take the first column.

# %%
TABLE_2 = {"anger": 31, "disgust": 245, "fear": 329, "joy": 638}
TABLE_2 |= {"sadness": 308, "surprise": 104, "neutral": 325}
TABLE_2_ART = {"amusement": 101, "anger": 77, "awe": 103, "contentment": 70}
TABLE_2_ART |= {"disgust": 70, "excitement": 105, "fear": 115, "sadness": 166}

sizes = {"Emotion6, printed": TABLE_2}
sizes[f"{paper.name}, counted"] = paper.votes.idxmax(axis=1).value_counts()
if art:
    sizes["ArtPhoto, printed"] = TABLE_2_ART
    sizes[f"{art.name}, counted"] = art.votes.idxmax(axis=1).value_counts()
beside({name: pd.Series(counts, dtype="Int64") for name, counts in sizes.items()})

# %% [markdown] tags=["finding"]
# Every size is as printed, but for one: the released ArtPhoto has 102<!--{sizes['artphoto, counted'].awe}--> pictures of awe, and so 806<!--{len(art)}--> in all, where the paper counts 807.<!--assert sizes['emotion6, counted'].to_dict() == TABLE_2-->

# %% [markdown]
# ## Table 3: predicting the votes
#
# The paper fits a regressor per emotion on each of the seven subsets of the blocks. Its hybrid takes each emotion from the subset with the least error. It quotes two rows from [Peng et al. (2015)](../../book/references.md#peng-et-al-2015): the low-level features alone, and their CNN. We add the baseline that always answers the training mean.
#
# Unless our columns are of Emotion6, compare the order of the rows and not the values. These fits are slow, so they get half as many splits as the ratings.

# %%
CONCEPTS = "objects + places"
ALL = "low_level + objects + places"
TABLE_3 = {
    "low_level": (0.577, 0.820, 38.9),
    "objects": (0.559, 0.818, 45.83),
    "places": (0.548, 0.827, 43.16),
    "low_level + objects": (0.588, 0.824, 44.5),
    "low_level + places": (0.583, 0.831, 47.0),
    CONCEPTS: (0.518, 0.830, 49.83),
    ALL: (0.574, 0.823, 42.0),
    "hybrid": (0.493, 0.839, 52.0),
    "Peng et al.'s CNN": (0.480, 0.847, None),
}
TABLE_3 = pd.DataFrame(TABLE_3, list(UNITS)).T
SUBSETS = TABLE_3.index[:7].tolist()
METHODS = [*SUBSETS, "hybrid", "baseline"]

votes = experiment(data, X, data.votes, main, max(2, repeats // 2))
table_3 = votes.means.loc[METHODS, TABLE_3.columns]
beside({"printed, Emotion6": TABLE_3, f"ours, {data.name}": table_3})


# %% tags=["hide-input"]
# Draw each test set's scores.
def draw_scores(run, labels):
    figure, axes = plt.subplots(1, len(labels), figsize=(7.6, 3.5), sharey=True)
    for ax, (measure, label) in zip(axes, labels.items(), strict=True):
        dots = run.scores.xs(measure, axis=1, level=1)[METHODS].head(repeats)
        plots.compare(dots, label, "baseline", ax, dot="one test set")
    figure.suptitle(f"Each subset, the hybrid and the baseline ({run.data.name})")


labels = {"KL": "KL (nats)", "Bhattacharyya": "Bhattacharyya"}
draw_scores(votes, labels | {"accuracy": "Accuracy (%)"})
chapter.show("Three scores of each subset, the hybrid and the baseline, by test set.")

# %% [markdown]
# ### Concepts against low-level features
#
# The paper's Figure 1 argues from six pictures that low-level features are not enough. Table 3 puts a size on that.


# %%
def concepts_win(run, printed=TABLE_3):
    claim = "Concepts beat low-level features"
    return judge(run, claim, CONCEPTS, ["low_level"], printed)


over_low_level = concepts_win(votes)
over_low_level

# %% [markdown] tags=["finding"]
# By KL and the Bhattacharyya coefficient, the concepts lead by more than in the paper. In accuracy they lead by 3<!--{over_low_level.effect.iloc[2]:.0f}--> points, far short of its 10.9.<!--assert over_low_level['as large?'].tolist() == ['yes', 'yes', 'no']--> That interval starts so near 0 that other splits can tip its first answer.

# %% [markdown]
# ### The hybrid against every subset
#
# The paper reports a "considerable improvement" over any one subset. By each measure the rival is the best subset, in its table and in ours.


# %%
def hybrid_wins(run):
    return judge(run, "The hybrid beats every subset", "hybrid", SUBSETS, TABLE_3)


over_subsets = hybrid_wins(votes)
over_subsets

# %% [markdown] tags=["finding"]
# The hybrid sits among the best subsets and not beyond them.<!--assert (over_subsets.low < 0).all()--> KL and the Bhattacharyya coefficient rule out a gain of the paper's size, and by the second the hybrid may even be a little behind.<!--assert (over_subsets.high < over_subsets.paper).iloc[:2].all()--> In accuracy the paper's 2.2 points lie at the very end of the interval, so other splits can tip that answer.

# %% [markdown]
# ## The remark on entropy
#
# Section 6.1 says that the errors in the predicted distributions are largest on pictures of high entropy, on which viewers disagree. The paper measures those errors by KL and the Bhattacharyya coefficient, so these two decide. The effect is the rank correlation of entropy and error over the test pictures.


# %%
def with_entropy(run, error):
    """The rank correlation of entropy with `error`, a function of a test set."""
    shares = run.data.votes
    entropies = pd.Series(entropy(shares, axis=1), shares.index).round(9)  # keep ties
    correlations = []
    for table in run.test_sets():
        ranks = entropies[table.index].rank()
        correlations.append(np.corrcoef(ranks, error(table).rank())[0, 1])
    return run.interval(correlations)


def error_rises(run):
    errors = {
        "Error rises with entropy, by KL": lambda t: t.hybrid.KL,
        "Error rises with entropy, by Bhattacharyya": lambda t: -t.hybrid.Bhattacharyya,
    }
    tests = {name: with_entropy(run, error) for name, error in errors.items()}
    verdicts = chapter.verdict(tests, smallest=SMALLEST["correlation"], data=run.data)
    return verdicts.assign(unit="rank correlation")


divided = error_rises(votes)
divided

# %% [markdown]
# Two other measures seem to speak to the remark: how often the top emotion is missed, and how far the hybrid's KL is from the baseline's. We check each against a predictor that no picture can confuse. The baseline never looks at a picture, and a perfect predictor has a KL of 0 on all of them.

# %%
controls = {
    ("KL", "hybrid"): lambda t: t.hybrid.KL,
    ("KL", "baseline"): lambda t: t.baseline.KL,
    ("top emotion missed", "hybrid"): lambda t: -t.hybrid.accuracy,
    ("top emotion missed", "baseline"): lambda t: -t.baseline.accuracy,
    ("KL less the baseline's", "hybrid"): lambda t: t.hybrid.KL - t.baseline.KL,
    ("KL less the baseline's", "perfect"): lambda t: 0 - t.baseline.KL,
}
rho = pd.DataFrame({key: with_entropy(votes, error) for key, error in controls.items()})
rho.loc[["mean", "low", "high"]].T

# %% [markdown] tags=["finding"]
# The remark does not carry over. Error gets *smaller* as viewers disagree, with a correlation of −0.24<!--{divided.effect.iloc[0]:+.2f} ±0.03--> by KL, because a vague prediction suits a divided audience.<!--assert (divided.high < 0).all()--> The baseline's shrinks too, so this tells us more about the measure than about the SVR.
#
# The two other measures do rise, and neither shows a confused model. The baseline also misses the top emotion more often near a tie.<!--assert rho['top emotion missed'].loc['low'].min() > 0--> And the hybrid's lead over the baseline shrinks with entropy (+0.21<!--{rho.iloc[0, 4]:+.2f} ±0.03-->), but a perfect predictor's shrinks still more (+0.38<!--{rho.iloc[0, 5]:+.2f}-->), since on those pictures there is little to gain.<!--assert rho.iloc[0, 5] > rho.iloc[0, 4] > 0-->

# %% [markdown]
# ## Figure 4 and Table 4: a subset for each emotion
#
# The paper's Figure 4 shows the errors from which the hybrid chooses, and concludes that "different emotions require different feature subset". We divide each error by the emotion's variance, so that 1 is no better than a constant.

# %% tags=["hide-input"]
# Draw the cross-validated errors, averaged over the splits.
mean_errors = sum(votes.tuning_errors) / len(votes.tuning_errors)
bar = {"label": "Cross-validated MSE / variance"}
ax = sns.heatmap(mean_errors, annot=True, fmt=".2f", cmap="Blues_r", cbar_kws=bar)
ax.set(xlabel="", ylabel="", title=f"Each subset's error by emotion ({data.name})")
chapter.show("A heat map of cross-validated error for each subset and emotion.")

# %% [markdown]
# The winners make up Table 4. The paper has one split, and where we have several we also ask how often a winner wins again.

# %%
TABLE_4 = dict.fromkeys(["anger", "fear", "neutral"], "objects")
TABLE_4 |= dict.fromkeys(["disgust", "sadness", "joy", "surprise"], CONCEPTS)


def usual(choices):
    """From a subset per split and emotion: the commonest, and what share chose what."""
    commonest = choices.mode().iloc[0]
    table = {
        "usual subset": commonest,
        "chosen in": (choices == commonest).mean(),
        "with low_level": choices.map(lambda subset: "low_level" in subset).mean(),
    }
    return pd.DataFrame(table)


table_4 = usual(pd.DataFrame([errors.idxmin() for errors in votes.tuning_errors]))
printed_4 = pd.DataFrame({"subset": TABLE_4})
beside({"printed, Emotion6": printed_4, f"ours, {data.name}": table_4})

# %% [markdown]
# Winners differ by chance too. If the emotions *need* different subsets, the hybrid must have less squared error on new pictures than the one subset that cross-validation would choose for all.


# %%
def own_subsets_win(run):
    saved = gain(run.scores, "squared error", "hybrid", ["one for all"])
    tests = {"Each emotion needs its own subset": run.interval(saved)}
    verdicts = chapter.verdict(tests, smallest=SMALLEST["error"], data=run.data)
    return verdicts.assign(unit="% of error")


own_subsets = own_subsets_win(votes)
own_subsets

# %% [markdown] tags=["finding"]
# In most columns of the heat map several subsets are nearly tied, and an emotion's usual subset wins only 55%<!--{table_4['chosen in'].mean():.0%} ±8--> of the splits, on average. So one split's Table 4 is partly a record of chance. We find no gain from a subset for each emotion, and if there is one, it is at most about 3<!--{own_subsets.high.item():.0f}-->% of the squared error.<!--assert own_subsets.low.item() < 0-->

# %% [markdown]
# ## Table 4 and Figure 5: art
#
# Each of ArtPhoto's photographs ([Machajdik and Hanbury, 2010](../../book/references.md#machajdik-and-hanbury-2010)) has one emotion, which its photographer meant to evoke. The paper trains a classifier for each emotion against the rest, with the positives repeated until the sides are equal, and tests in five folds. It chooses subsets by the *average true positive rate*, which we read as the mean recall of the two sides: 50% for any guess. We balance inside each training fold, keep duplicate photographs in one fold, and deal the folds several times.

# %%
TABLE_4_ART = {"amusement": ALL, "awe": ALL, "contentment": "low_level"}
TABLE_4_ART |= {"excitement": CONCEPTS, "anger": "places", "disgust": "low_level"}
TABLE_4_ART |= {"fear": "places", "sadness": "low_level + objects"}
DEALS = max(1, repeats // 13)


def classify(data, X, options, deals, subsets=None):
    """By fold: the rate of each (method, emotion), and each emotion's subset."""
    labels = data.votes.idxmax(axis=1)
    scaling = {key: options[key] for key in options.keys() & {"scale", "equal_blocks"}}
    rates = []
    choices = []
    for seed in range(deals):
        folds = StratifiedGroupKFold(5, shuffle=True, random_state=seed)
        for train, test in folds.split(X, labels, data.groups):
            model = al.HybridSVC(subsets=subsets, **scaling)
            model.fit(X.iloc[train], labels.iloc[train], data.groups.iloc[train])
            choices.append(model.selection_.blocks.str.join(" + "))
            members = labels.iloc[test].to_numpy()[:, None] == model.classes_
            margins = model.subset_margins(X.iloc[test])
            rate = {m: metrics.true_positive_rate(members, margins[m]) for m in margins}
            rates.append(100 * pd.DataFrame(rate, model.classes_).unstack())
    return pd.DataFrame(rates), pd.DataFrame(choices)


# %%
if art:
    art_rates, art_choices = classify(art, X_art, main, DEALS)
    printed_art = pd.DataFrame({"subset": TABLE_4_ART})
    table_4_art = usual(art_choices)
    table_4_art["as printed"] = art_choices.eq(printed_art.subset).mean()
    display(
        beside({"printed, ArtPhoto": printed_art, f"ours, {art.name}": table_4_art})
    )

# %% tags=["hide-input"]
# Draw the hybrid's rates, as the paper's Figure 5 does.
if art:
    dots = art_rates.hybrid.assign(chance=50)
    plots.compare(dots, "Average true positive rate (%)", "chance", dot="one fold")
    plt.title(f"The hybrid classifier on each emotion ({art.name})")
    chapter.show("Average true positive rate for each emotion by fold, and chance.")

# %% [markdown] tags=["finding"]
# Our folds choose the paper's very subset 36%<!--{table_4_art['as printed'].mean():.0%} ±8--> of the time, where chance would give one in seven. In an average fold 4.5<!--{table_4_art['with low_level'].sum():.1f} ±0.6--> of the eight emotions choose low-level features, near the paper's five. But on Flickr-LDL's everyday photographs 5.3<!--{table_4['with low_level'].sum():.1f} ±0.6--> do, where the paper's Emotion6 had none.
#
# Every emotion is recognized above chance, at a mean rate of 66<!--{art_rates.hybrid.mean(axis=None):.0f}-->%.<!--assert art_rates.hybrid.mean().min() > 55--> The paper's Figure 5 sets such rates beside a CNN's. Our copy of the paper lacks that figure's values, so we cannot test the match.

# %% [markdown]
# ### Low-level features in art
#
# Five of eight emotions choose low-level features in the paper's ArtPhoto column, and none in its Emotion6 column. It puts that down to artists' deliberate use of light and color. But four of the seven subsets hold that block, so choosing at random gives about five too. Nor is it enough that the block beats chance, which it may do on any photographs.
#
# So we measure what the block adds to the concepts in art, and set that against the same classifier on Table 3's everyday photographs, labelled by their top emotion. The contrast uses the emotions that have 25 pictures or more in both sets.

# %%
THREE = [["low_level"], ["objects", "places"], ["low_level", "objects", "places"]]


def matter_in_art(art_rates, everyday_rates):
    added = art_rates[ALL] - art_rates[CONCEPTS]
    added_everyday = everyday_rates[ALL] - everyday_rates[CONCEPTS]
    overall = metrics.paired_test(added.mean(axis=1), test_size=0.2)
    here = metrics.paired_test(added[shared].mean(axis=1), test_size=0.2)
    there = metrics.paired_test(added_everyday[shared].mean(axis=1), test_size=0.2)
    more = here["mean"] - there["mean"]
    radius = np.hypot(here.high - here["mean"], there.high - there["mean"])
    contrast = {"mean": more, "low": more - radius, "high": more + radius}
    tests = {
        "Low-level features matter more in art": contrast,
        "In art, low-level features add to the concepts": overall,
    }
    verdicts = chapter.verdict(tests, smallest=SMALLEST["rate"], data=art)
    return verdicts.assign(unit="points of true positive rate")


# %%
if art:
    counts = pd.concat(
        [d.votes.idxmax(axis=1).value_counts() for d in (art, data)], axis=1
    )
    shared = counts.index[(counts >= 25).all(axis=1)]
    everyday_rates, _ = classify(data, X, main, DEALS, THREE)
    both = {"art": art_rates, "everyday": everyday_rates}
    shared_rates = {
        name: r.mean().unstack()[shared].mean(axis=1) for name, r in both.items()
    }
    shared_rates = pd.DataFrame(shared_rates).loc[["low_level", CONCEPTS, ALL]]
    in_art = matter_in_art(art_rates, everyday_rates)
    print("Mean rates for", ", ".join(shared))
    display(shared_rates, in_art)

# %% [markdown] tags=["finding"]
# Alone, low-level features do about as well on everyday photographs (61<!--{shared_rates.everyday.low_level:.0f}-->%) as on art (63<!--{shared_rates.art.low_level:.0f}-->%). They come closer to the concepts in art, mostly because the concepts do worse there. What they add to the concepts is 2<!--{in_art.effect.iloc[0]:.0f} ±2--> points more in art, which leans the paper's way. But neither that contrast nor the gain in art itself is clear of 0, and sets of this size cannot rule out one that matters.<!--assert (in_art.low < 0).all() and in_art.high.iloc[0] > 2-->

# %% [markdown]
# ## Table 5: valence and arousal
#
# The paper fits the same models to the two ratings, and scores them by the average absolute difference. That depends on the scale, so an effect is the share of the rival's error that a method saves. Again the low-level row and the CNN's are quoted from Peng et al.

# %%
TABLE_5 = {
    "low_level": (1.347, 0.734),
    "objects": (1.5851, 0.6898),
    "places": (1.3544, 0.6826),
    "low_level + objects": (1.5831, 0.6781),
    "low_level + places": (1.2093, 0.6766),
    CONCEPTS: (1.273, 0.6802),
    ALL: (1.265, 0.6703),
    "hybrid": (1.2093, 0.6802),
    "Peng et al.'s CNN": (1.219, 0.741),
}
TABLE_5 = pd.DataFrame(TABLE_5, ["valence", "arousal"]).T

ratings = experiment(rated, X_rated, rated.valence_arousal, main, repeats)
table_5 = ratings.means.loc[METHODS]
beside({"printed, Emotion6": TABLE_5, f"ours, {rated.name}": table_5})

# %% tags=["hide-input"]
# Draw each test set's errors.
draw_scores(ratings, {name: f"Error in {name} (scale points)" for name in TABLE_5})
chapter.show("Valence and arousal error of each subset, the hybrid and the baseline.")

# %% [markdown]
# ### Concepts against low-level features, for ratings
#
# In Table 5, objects and places together have less error than the low-level features on both scales.

# %%
over_low_level_5 = concepts_win(ratings, TABLE_5)
over_low_level_5

# %% [markdown] tags=["finding"]
# The concepts save 32<!--{over_low_level_5.effect.iloc[0]:.0f}-->% of the error in valence and 24<!--{over_low_level_5.effect.iloc[1]:.0f}-->% in arousal, several times the paper's gains. On OASIS, low-level features are only a little better than the baseline.

# %% [markdown]
# ### What low-level features add
#
# In Table 5 they lower the error beside the objects, the places, and both. Five of those six gains are under 2%. The sixth, beside the places for valence, is 10.7% and makes the paper's best model.


# %%
def low_level_adds(run):
    verdicts = []
    for rival in (CONCEPTS, "places", "objects"):
        claim = f"Low-level features add to {rival.replace(CONCEPTS, 'concepts')}"
        verdicts.append(judge(run, claim, f"low_level + {rival}", [rival], TABLE_5))
    return pd.concat(verdicts)


added = low_level_adds(ratings)
added

# %% [markdown] tags=["finding"]
# None of the six gains appears.<!--assert (added.low < 0).all()--> The large one is reversed: beside our places, low-level features *raise* the error in valence by 8<!--{-added.effect.iloc[2]:.0f}-->%.<!--assert added.high.iloc[2] < 0--> In the paper those two blocks were equally good alone, and here they are far apart, which we check under "Other settings". The small gains are at the limit of what 900 pictures can tell. Beside both concept blocks they lie at the very end of our intervals, so other splits can tip those answers, and beside the objects they remain possible.

# %% [markdown]
# ### The hybrid against each block
#
# The paper says that the hybrid outperforms all regressors "trained on individual feature sets". For one rating the hybrid *is* one of the seven subsets, so it cannot beat them all, and in Table 5 it does not: its arousal error is 0.6802, and the best subset's 0.6703. We take the reading that the table supports, that it beats each block alone.


# %%
def hybrid_wins_5(run):
    return judge(run, "The hybrid beats each block", "hybrid", list(blocks), TABLE_5)


over_blocks = hybrid_wins_5(ratings)
over_blocks

# %% [markdown] tags=["finding"]
# The hybrid shows no gain over the best block, our places.<!--assert (over_blocks.low < 0).all()--> For valence that rules out the paper's 10.2%.<!--assert over_blocks['as large?'].iloc[0] == 'no'--> Its 0.4% for arousal is too small to test.

# %% [markdown]
# ## Section 7: both kinds of feature together
#
# The paper concludes that "the best classification results are achieved when both the high-level concepts and low-level features are utilized". Its own tables do not show that. All three blocks reach 42.0% in Table 3 and the concepts alone 49.8%, and its best model, the hybrid, uses no low-level feature on Emotion6.


# %%
def together_wins(run):
    ahead = gain(run.scores, "accuracy", ALL, [CONCEPTS])
    tests = {"Concepts with low-level features classify best": run.interval(ahead)}
    verdicts = chapter.verdict(tests, smallest=SMALLEST["rate"], data=run.data)
    return verdicts.assign(unit=UNITS["accuracy"])


together = together_wins(votes)
together

# %% [markdown] tags=["finding"]
# Low-level features add no accuracy that we can detect. A gain of up to about 3<!--{together.high.item():.0f}--> points remains possible.<!--assert together.low.item() < 0-->

# %% [markdown]
# ## Emotion6 without its pictures
#
# Others have published two sets of features for Emotion6: CLIP ViT-L/14 embeddings, and 168 handcrafted values. They are not in the official download; [Data](../../book/data.md) says where they are. With them the paper's learner runs on the paper's labels and split. That tests the learner, and neither its features nor ours. The baseline needs only the labels.

# %%
on_paper = {"printed hybrid": pd.concat([TABLE_3.loc["hybrid"], TABLE_5.loc["hybrid"]])}
train, test = paper.splits(1)[0]
targets = (paper.votes, paper.valence_arousal)
constant = [score(Y.iloc[test], Y.iloc[train].mean()).mean() for Y in targets]
on_paper["baseline"] = pd.concat(constant)
if paper.features is not None:
    runs = [experiment(paper, paper.features, Y, main, 1) for Y in targets]
    means = pd.concat([run.means for run in runs], axis=1)
    on_paper |= dict(means.drop(["baseline", "one for all"]).iterrows())
on_paper = pd.DataFrame(on_paper).T[[*TABLE_3, *TABLE_5]]
on_paper

# %%
if paper.features is not None:
    paper_divided = error_rises(runs[0])
    display(paper_divided)

# %% [markdown] tags=["finding"]
# With CLIP's features the paper's learner goes far beyond the printed figures, at a KL of 0.264<!--{on_paper.KL.hybrid:.3f} ±0.003--> and a valence error of 0.722<!--{on_paper.valence.hybrid:.3f} ±0.003-->. The hybrid gains nothing over CLIP alone.<!--assert on_paper.KL.hybrid > on_paper.KL['clip'] - 0.001--> On these labels too, error shrinks with entropy.<!--assert (paper_divided.high < 0).all()-->
#
# The baseline, which the paper does not report, puts its tables in scale. Always answering the mean misses arousal by 0.739<!--{on_paper.arousal.baseline:.3f}-->, so the printed arousal errors are small mainly because Emotion6's pictures differ little in arousal. It misses valence by 1.562<!--{on_paper.valence.baseline:.3f}-->, which is less than Table 5's 1.585 for the objects.

# %% [markdown]
# ## Other settings
#
# The folded table repeats every test in the other settings, on fewer splits and so with wider intervals. *Library's scaling* standardizes the low-level columns and takes the probabilities' square roots. *Epsilon 0.1* is scikit-learn's default, and the *coarse grid* has two values each of $C$ and $\gamma$. The classifier is repeated only where the scaling differs.
#
# Two rows ask other questions. The paper's two networks were about equally good, and if ours are not, the better one may leave the other blocks nothing to add. *Weaker places* checks that, by giving a quarter of the pictures another picture's places. *New themes* keeps each group of related pictures on one side of the split.


# %%
def unchanged(X):
    return X


def weaker_places(X):
    rng = np.random.default_rng(0)
    rows = np.arange(len(X))
    mistaken = rng.choice(rows, len(X) // 4, replace=False)
    rows[mistaken] = np.roll(mistaken, 1)
    shuffled = al.select(X, "places").iloc[rows].set_axis(X.index)
    return pd.concat([al.select(X, "low_level", "objects"), shuffled], axis=1)


def judge_votes(run):
    tests = (concepts_win, hybrid_wins, error_rises, own_subsets_win, together_wins)
    return [test(run) for test in tests]


def judge_ratings(run):
    return [concepts_win(run, TABLE_5), low_level_adds(run), hybrid_wins_5(run)]


# %%
FEW = max(2, repeats // 6)
variants = {name: (SETTINGS[name], unchanged) for name in SETTINGS if name != setting}
variants["weaker places"] = (main, weaker_places)

others = {}
other_means = {}
for name, (options, prepare) in variants.items():
    of_votes = experiment(data, prepare(X), data.votes, options, FEW)
    of_ratings = experiment(
        rated, prepare(X_rated), rated.valence_arousal, options, 2 * FEW
    )
    verdicts = judge_votes(of_votes) + judge_ratings(of_ratings)
    if art and name not in ("epsilon 0.1", "coarse grid"):
        rates_here, _ = classify(art, prepare(X_art), options, 1, THREE[1:])
        rates_there, _ = classify(data, prepare(X), options, 1, THREE[1:])
        verdicts.append(matter_in_art(rates_here, rates_there))
    others[name] = pd.concat(verdicts)
    other_means[name] = of_votes.means.join(of_ratings.means)

if rated.test is None:
    themes = experiment(
        rated, X_rated, rated.valence_arousal, main, 2 * FEW, grouped=True
    )
    others["new themes"] = pd.concat(judge_ratings(themes))

# %% tags=["hide-output"]
other_settings = pd.concat(others).swaplevel().sort_index(level=0, sort_remaining=False)
other_settings.drop(columns=["paper", "smallest", "unit"])

# %% [markdown] tags=["finding"]
# No setting gives the hybrid a lead in Table 3, makes error rise with entropy, or reaches the paper's large gain from low-level features.<!--assert other_settings.filter(like='every subset', axis=0).low.max() < 0--><!--assert other_settings.filter(like='entropy', axis=0).high.max() < 0--><!--assert other_settings.loc['Low-level features add to places, for valence'].high.max() < 10.7--> With fewer splits, some second answers become *possibly*: the hybrid's gain in accuracy in three settings, and in KL in the literal one, where the floor makes KL noisy. These change a first answer:
#
# - **Weaker places** miss valence by 0.80<!--{other_means['weaker places'].valence.places:.2f}-->, near the objects' 0.85<!--{other_means['weaker places'].valence.objects:.2f}-->. Then the hybrid does beat each block for valence, by 5<!--{other_settings.effect['The hybrid beats each block, for valence', 'weaker places']:.0f}-->% and only just clear of 0, and low-level features stop doing harm. So those two answers owe something to our strong places. Table 3's answer does not: the hybrid still gains nothing over the best subset.
# - **The literal setting** makes low-level features a clear loss beside the concepts, of 31<!--{-other_settings.effect['Low-level features add to concepts, for valence', 'literal']:.0f}-->% for valence, since the wide block hides the others. The coarse grid shows a smaller loss, and so does the library's scaling for arousal. In the remaining settings the paper's small gains stay possible.
# - **Epsilon 0.1** lets a subset for each emotion save 1<!--{other_settings.effect['Each emotion needs its own subset', 'epsilon 0.1']:.0f}-->% of the squared error, barely clear of 0, in a model that is worse than the main one.<!--assert other_means['epsilon 0.1'].KL.hybrid > table_3.KL.hybrid--> With the **coarse grid** the hybrid beats each block for arousal, by 5<!--{other_settings.effect['The hybrid beats each block, for arousal', 'coarse grid']:.0f}-->%. Among so many intervals, a few such exceptions are to be expected.
# - The concepts' lead in accuracy is clear on these few splits only under the **library's scaling**, where it grows to 8<!--{other_settings.effect['Concepts beat low-level features, by accuracy', "library's scaling"]:.0f} ±2--> points and may be as large as the paper's.

# %% [markdown]
# ## The claims
#
# These are the main setting's rows, the central ones first. Of the six gains from low-level features in Table 5, we keep those beside both concept blocks, and the large one. The units are those of the tables above.

# %%
FIGURE_4 = "Figure 4 and Table 4: a subset for each emotion"
SECTION_7 = "Section 7: both kinds of feature together"
evidence = [
    (over_low_level, "Table 3", data, "Concepts against low-level features"),
    (
        over_low_level_5,
        "Table 5",
        rated,
        "Concepts against low-level features, for ratings",
    ),
    (over_subsets, "Table 3", data, "The hybrid against every subset"),
    (own_subsets, "Figure 4", data, FIGURE_4),
    (over_blocks, "Table 5", rated, "The hybrid against each block"),
    (together, "Section 7", data, SECTION_7),
    (added.head(3), "Table 5", rated, "What low-level features add"),
    (divided, "Section 6.1", data, "The remark on entropy"),
]
if art:
    evidence.append((in_art, "Table 4", art, "Low-level features in art"))

TITLES = {"flickr_ldl": "Flickr-LDL", "oasis": "OASIS", "artphoto": "ArtPhoto"}
TITLES |= {"emotion6": "Emotion6"}
parts = []
for verdicts, where, source, section in evidence:
    title = TITLES.get(source.name, source.name)
    parts.append(verdicts.assign(where=where, data=title, section=section))
claims = pd.concat(parts)
claims.insert(4, "smallest", claims.pop("smallest"))
claims.drop(columns=["where", "data", "section", "unit"]).astype(object).fillna("")
