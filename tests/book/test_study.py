import pandas as pd
import pytest

import affectlib as al
from affectlib.chapter import study


@pytest.mark.parametrize(
    ("text", "ends"),
    [("1, 9", (1, 9)), ("1-9", (1, 9)), ("-4 to 4", (-4, 4)), ("9, 1", (9, 1)), ([0, 0.5], (0, 0.5))],
)
def test_scale(text, ends):
    assert study.parse_scale(text) == ends


def test_region():
    ratings = pd.DataFrame({"beauty": [1, 2, 7], "valence": [1, 3, 5], "arousal": [2, 4, 6]})
    assert study.parse_region("Valence 5 7, beauty 3.5-1", ratings) == {"valence": (5, 7), "beauty": (1, 3.5)}
    assert study.parse_region(None, ratings) == {"valence": (3, 5), "arousal": (2, 4)}
    assert study.parse_region(None, ratings[["beauty"]]) == {"beauty": (2, 7)}


@pytest.mark.parametrize("region", ["valence 5", "dominance 1 3", "valence 5 7, dominance 1 3"])
def test_no_part_of_a_region_is_passed_over(region):
    with pytest.raises(ValueError, match="two numbers|looks like"):
        study.parse_region(region, pd.DataFrame({"valence": [1]}))


def test_agreement_by_hand():
    paths = pd.Index(["a", "b"])
    data = al.Dataset(
        "two pictures",
        paths,
        pd.Series([0, 1], paths),
        emotions=pd.DataFrame({"awe": [1, 1 / 3], "fear": [0, 2 / 3]}, paths),
        ratings=pd.DataFrame({"valence": [3, 5]}, paths),
        raters=pd.DataFrame({"votes": 3, "valence_sd": 1, "valence_n": 4}, paths),
    )
    # The means' variance is 2, of which 1/4 is noise. Of three pairs of raters, all agree on "a" and one on "b".
    assert study.agreement(data).tolist() == pytest.approx([7 / 8, (7 / 8) ** 0.5, 2 / 3, 5 / 9])
