"""How close predictions are to ratings. Distribution metrics give one value per picture.

Two pandas objects are paired by the labels of their rows and columns, and arrays by position.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import rel_entr

from .tables import align, same_rows

KL_FLOOR = 1e-10


def is_distribution(Y: np.ndarray) -> bool:
    """Whether the rows are shares that sum to 1, give or take rounding to two decimals.

    Parameters
    ----------
    Y : array (pictures, emotions)

    Returns
    -------
    bool

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> al.metrics.is_distribution(data.votes.to_numpy()), al.metrics.is_distribution(data.ratings.to_numpy())
    (True, False)
    """
    return bool(Y.size and Y.shape[-1] > 1 and Y.min() >= 0 and np.allclose(Y.sum(-1), 1, atol=0.03))


def _pair(truth: Any, predicted: Any) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays of one shape. `predicted` may be one row for all pictures, and may have further columns."""
    is_flat = np.ndim(truth) == 2 and np.ndim(predicted) == 1  # so it is one row, or else the one column
    is_one_row = is_flat and (len(predicted) == 1 or np.shape(truth) != (len(predicted), 1))
    if not is_one_row:
        truth, predicted = same_rows(truth=truth, predicted=predicted)
    if isinstance(truth, pd.DataFrame) and is_one_row:
        predicted = align(predicted, truth.columns, "predicted", "truth's columns", extra=True)
    elif isinstance(truth, pd.DataFrame) and not is_flat:
        predicted = align(predicted, truth.columns, "predicted", "truth", axis=1, extra=True)
    p = np.asarray(truth, float)
    q = np.asarray(predicted, float)
    if is_flat:
        q = np.tile(q, (len(p), 1)) if is_one_row else q[:, None]
    if p.shape != q.shape:
        raise ValueError(f"The ratings have the shape {p.shape} and the predictions {q.shape}.")
    return p, q


def _distributions(truth: ArrayLike, predicted: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    p, q = _pair(truth, predicted)
    for name, shares in (("ratings", p), ("predictions", q)):
        if not is_distribution(shares):
            raise ValueError(f"The {name} are not distributions: rows must be non-negative and sum to 1.")
    return p, q


def kl_divergence(truth: ArrayLike, predicted: ArrayLike, floor: float = KL_FLOOR) -> np.ndarray:
    """The Kullback-Leibler divergence: the sum of truth * ln(truth / predicted).

    Parameters
    ----------
    truth, predicted : array or DataFrame (pictures, emotions)
    floor : float
        Smaller predictions are raised to this.

    Returns
    -------
    array (pictures,)
        In nats. Lower is better.

    Examples
    --------
    >>> import affectlib as al
    >>> al.metrics.kl_divergence([[0.6, 0.3, 0.1]], [[0.4, 0.4, 0.2]]).round(3)
    array([0.088])
    """
    p, q = _distributions(truth, predicted)
    return rel_entr(p, np.maximum(q, floor)).sum(-1)


def bhattacharyya(truth: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """The Bhattacharyya coefficient: the sum of sqrt(truth * predicted).

    Parameters
    ----------
    truth, predicted : array or DataFrame (pictures, emotions)

    Returns
    -------
    array (pictures,)
        1 for equal distributions.

    Examples
    --------
    >>> import affectlib as al
    >>> al.metrics.bhattacharyya([[0.6, 0.3, 0.1]], [[0.4, 0.4, 0.2]]).round(3)
    array([0.978])
    """
    p, q = _distributions(truth, predicted)
    return np.sqrt(p * q).sum(-1)


def chebyshev(truth: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """The largest error in any emotion's share.

    Parameters
    ----------
    truth, predicted : array or DataFrame (pictures, emotions)

    Returns
    -------
    array (pictures,)

    Examples
    --------
    >>> import affectlib as al
    >>> al.metrics.chebyshev([[0.6, 0.3, 0.1]], [[0.4, 0.4, 0.2]])
    array([0.2])
    """
    p, q = _distributions(truth, predicted)
    return np.abs(p - q).max(-1)


def cosine(truth: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """The cosine of the angle between two distributions.

    Parameters
    ----------
    truth, predicted : array or DataFrame (pictures, emotions)

    Returns
    -------
    array (pictures,)

    Examples
    --------
    >>> import affectlib as al
    >>> al.metrics.cosine([[0.6, 0.3, 0.1]], [[0.4, 0.4, 0.2]]).round(3)
    array([0.934])
    """
    p, q = _distributions(truth, predicted)
    return (p * q).sum(-1) / np.linalg.norm(p, axis=-1) / np.linalg.norm(q, axis=-1)


def intersection(truth: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """The share of votes that two distributions have in common.

    Parameters
    ----------
    truth, predicted : array or DataFrame (pictures, emotions)

    Returns
    -------
    array (pictures,)

    Examples
    --------
    >>> import affectlib as al
    >>> al.metrics.intersection([[0.6, 0.3, 0.1]], [[0.4, 0.4, 0.2]])
    array([0.8])
    """
    return np.minimum(*_distributions(truth, predicted)).sum(-1)


def dominant_accuracy(truth: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """Whether two distributions have the same top emotion. In a tie, the first column is the top one.

    Parameters
    ----------
    truth, predicted : array or DataFrame (pictures, emotions)

    Returns
    -------
    array (pictures,)
        1 where they do, else 0.

    Examples
    --------
    >>> import affectlib as al
    >>> al.metrics.dominant_accuracy([[0.7, 0.3], [0.2, 0.8], [0.5, 0.5]], [[0.6, 0.4]] * 3)
    array([1., 0., 1.])
    """
    p, q = _distributions(truth, predicted)
    return np.asarray(p.argmax(-1) == q.argmax(-1), float)


def distribution_scores(truth: ArrayLike, predicted: ArrayLike) -> pd.Series:
    """The mean over pictures of each of the six metrics for distributions.

    Parameters
    ----------
    truth : array or DataFrame (pictures, emotions)
        Shares of votes, in rows that sum to 1.
    predicted : array or DataFrame (pictures, emotions)
        Or, as for each of the six, one distribution for all pictures.

    Returns
    -------
    Series
        ``KL``, ``Bhattacharyya``, ``Chebyshev``, ``cosine``, ``intersection`` and ``accuracy``.

    Examples
    --------
    >>> import affectlib as al
    >>> votes = al.load_dataset("oasis_built_in").votes
    >>> al.metrics.distribution_scores(votes, votes.mean()).round(2)
    KL               0.45
    Bhattacharyya    0.86
    Chebyshev        0.31
    cosine           0.76
    intersection     0.62
    accuracy         0.32
    dtype: float64
    """
    metrics: dict[str, Any] = {
        "KL": kl_divergence,
        "Bhattacharyya": bhattacharyya,
        "Chebyshev": chebyshev,
        "cosine": cosine,
        "intersection": intersection,
        "accuracy": dominant_accuracy,
    }
    return pd.Series({name: metric(truth, predicted).mean() for name, metric in metrics.items()})


def rating_scores(truth: pd.DataFrame | pd.Series, predicted: ArrayLike) -> pd.Series:
    """How close predictions are to mean ratings, on each scale.

    Parameters
    ----------
    truth : DataFrame (pictures, scales) or Series
        NaN is a missing rating: a picture counts on each scale on which it was rated.
    predicted : array, DataFrame or Series
        Of the same shape, or one row for all pictures.

    Returns
    -------
    Series
        ``<scale> AAD``, the average absolute difference, and ``<scale> r``, Pearson's r, which is 0 for a constant.

    Examples
    --------
    >>> import affectlib as al
    >>> data = al.load_dataset("oasis_built_in")
    >>> predicted = al.held_out(al.ConceptModel(), al.extract(data, "affect"), data.ratings, data.folds())
    >>> al.metrics.rating_scores(data.ratings, predicted).round(2)
    valence AAD    0.42
    valence r      0.90
    arousal AAD    0.33
    arousal r      0.85
    dtype: float64
    """
    if isinstance(truth, pd.Series) and np.ndim(predicted) == 2:
        truth = truth.to_frame()
    p, q = _pair(truth, predicted)
    scores = {}
    for number, name in enumerate(pd.DataFrame(truth).columns):
        ratings = pd.DataFrame(p)[number].dropna()
        answers = pd.DataFrame(q)[number][ratings.index]
        is_constant = 1 in (ratings.nunique(), answers.nunique())
        scores[f"{name} AAD"] = (ratings - answers).abs().mean(skipna=False)
        scores[f"{name} r"] = 0.0 if is_constant else ratings.corr(answers, min_periods=len(ratings))
    return pd.Series(scores)


def true_positive_rate(truth: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """For yes-or-no decisions, the mean of the recall of yes and the recall of no.

    Parameters
    ----------
    truth, predicted : array or DataFrame (pictures, classes)
        Above 0 is yes, so a classifier's margins serve as they are.

    Returns
    -------
    array (classes,)
        Chance is 0.5.

    Examples
    --------
    >>> import affectlib as al
    >>> al.metrics.true_positive_rate([[1], [0], [0]], [[1], [1], [0]])
    array([0.75])
    """
    p, q = _pair(truth, predicted)
    is_yes = p > 0
    said_yes = q > 0
    counts = np.array([is_yes.sum(0), (~is_yes).sum(0)])
    right = np.array([(is_yes & said_yes).sum(0), (~is_yes & ~said_yes).sum(0)])
    recalls = right / np.maximum(counts, 1)
    return recalls.sum(0) / (counts > 0).sum(0)


def paired_test(a: ArrayLike, b: ArrayLike = 0, test_size: float = 0.3) -> pd.Series:
    """The corrected resampled t-test of whether two methods' scores differ.

    Splits of one data set overlap, so the variance of the mean is taken as s^2 (1 / splits + test / train).

    Parameters
    ----------
    a : array or Series (splits,)
        One method's scores.
    b : array, Series or float
        The other's on the same splits. Left out, the result is an interval for the mean of `a`.
    test_size : float
        The share of the pictures that a split tests on: 0.2 for five folds.

    Returns
    -------
    Series
        The ``mean`` of a - b, its 95% interval from ``low`` to ``high``, and the two-sided ``p`` of no difference.
        With one split, only the mean is known.

    Examples
    --------
    >>> import affectlib as al
    >>> al.metrics.paired_test([0.5, 0.6, 0.7], [0.4, 0.4, 0.4]).round(2).to_dict()
    {'mean': 0.2, 'low': -0.18, 'high': 0.58, 'p': 0.15}
    """
    a, b = same_rows(a=a, b=b)
    if np.ndim(a) != 1 or np.shape(b) not in ((), np.shape(a)):
        raise ValueError(
            f"a and b hold one score per split, but have the shapes {np.shape(a)} and {np.shape(b)}."
        )
    difference = np.asarray(a, float) - np.asarray(b, float)
    count = len(difference)
    mean = difference.mean()
    if count < 2:
        return pd.Series({"mean": mean, "low": np.nan, "high": np.nan, "p": np.nan})
    error = np.sqrt(difference.var(ddof=1) * (1 / count + test_size / (1 - test_size)))
    radius = stats.t.ppf(0.975, count - 1) * error
    p = 2 * stats.t.sf(abs(mean) / error, count - 1) if error else float(mean == 0)
    return pd.Series({"mean": mean, "low": mean - radius, "high": mean + radius, "p": p})


def _per_picture(means: ArrayLike, sd: ArrayLike, raters: ArrayLike) -> list[np.ndarray]:
    """One scale's figures as arrays with a value per picture. `sd` and `raters` may be one number for all."""
    arrays = [np.asarray(values, float).squeeze() for values in same_rows(means=means, sd=sd, raters=raters)]
    shapes = [array.shape for array in arrays]
    if len(shapes[0]) != 1 or not set(shapes) <= {shapes[0], ()}:
        raise ValueError(
            f"means, sd and raters hold a value per picture on one scale, but have the shapes {shapes}."
        )
    return arrays


def reliability(means: ArrayLike, sd: ArrayLike, raters: ArrayLike) -> float:
    """The share of the variance between pictures' mean ratings that is not sampling noise.

    Parameters
    ----------
    means : array or Series (pictures,)
        The mean ratings on one scale.
    sd, raters : array, Series or float
        The SD and the number of the ratings behind each mean, or one number for all.

    Returns
    -------
    float
        Its square root is the noise ceiling: the r that a perfect model would reach against these means.

    Examples
    --------
    >>> import affectlib as al
    >>> norms = al.load_dataset("oasis_built_in").norms
    >>> round(al.metrics.reliability(norms["arousal"], norms["arousal_sd"], norms["arousal_n"]), 2)
    0.96
    """
    means, sd, raters = _per_picture(means, sd, raters)
    noise = np.nanmean(np.square(sd) / raters)
    return float(1 - noise / np.nanvar(means, ddof=1))


def raters_worth(r: float, means: ArrayLike, sd: ArrayLike, raters: ArrayLike) -> float:
    """How many new raters' average would correlate with mean ratings as well as a model does.

    Parameters
    ----------
    r : float
        The model's correlation with `means`.
    means, sd, raters
        As for `metrics.reliability`.

    Returns
    -------
    float
        Infinite where `r` reaches the noise ceiling.

    Examples
    --------
    >>> import affectlib as al
    >>> norms = al.load_dataset("oasis_built_in").norms
    >>> round(al.metrics.raters_worth(0.8, norms["arousal"], norms["arousal_sd"], norms["arousal_n"]), 1)
    8.5
    """
    means, sd, raters = _per_picture(means, sd, raters)
    share = reliability(means, sd, raters)
    explained = r**2 / share
    if explained >= 1:
        return np.inf
    signal = share * np.nanvar(means, ddof=1)
    noise_of_one = np.nanmean(np.square(sd))
    return float(noise_of_one / signal * explained / (1 - explained))
