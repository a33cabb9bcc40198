import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import affectlib as al


@given(st.from_regex(r"[a ]?(_?[a ])+", fullmatch=True), st.text("a_ ", max_size=5))
def test_a_block_is_selected_whatever_its_columns_are_called(block, name):
    X = pd.DataFrame(columns=[f"{block}__{name}", f"{block}b__{name}", f"b__{block}__{name}"])
    assert al.select(X, block).columns.tolist() == [f"{block}__{name}"]


@pytest.mark.parametrize("block", ["a__b", "a_"])
def test_a_block_whose_name_could_not_be_read_back_is_refused(block):
    with pytest.raises(ValueError, match=block):
        al.extract(al.sample_photos(), {block: ["a cat"]})


def test_blocks_need_not_be_contiguous_or_named():
    X = pd.DataFrame(np.random.default_rng(0).random((30, 4)), columns=["b__0", "a__0", "plain", "b__1"])
    assert al.select(X, "b", "features").columns.tolist() == ["b__0", "plain", "b__1"]
    scattered = al.HybridSVR(1, 1).fit(X, X["b__1"]).cv_results_
    in_order = al.HybridSVR(1, 1).fit(X[["b__0", "b__1", "a__0", "plain"]], X["b__1"]).cv_results_
    pd.testing.assert_frame_equal(scattered, in_order)
    assert scattered["blocks"].tolist()[:3] == [("b",), ("a",), ("features",)]


def test_an_unknown_block_is_refused():
    with pytest.raises(ValueError, match=r"no block \['b'\], only \['a'\]"):
        al.select(pd.DataFrame(columns=["a__0"]), "b")
