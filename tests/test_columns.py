import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectlib import tables as columns

words = st.text("a_ ", max_size=5)


@given(words.filter(columns.is_block_name), words)
def test_a_column_gives_back_its_block_and_its_name(block, name):
    label = columns.column(block, name)
    assert columns.block_of(label) == block
    assert columns.name_of(label) == name


def test_a_name_may_hold_the_separator_and_a_block_may_not():
    assert columns.name_of("tags__a__b") == "a__b"
    assert not columns.is_block_name("a__b")
    assert not columns.is_block_name("a_")


def test_blocks_need_not_be_contiguous():
    positions = columns.block_positions(["b__0", "a__0", 7, "b__1", "plain"])
    assert [(block, list(numbers)) for block, numbers in positions.items()] == [
        ("b", [0, 3]),
        ("a", [1]),
        ("features", [2, 4]),
    ]


def test_an_unknown_block_is_refused():
    with pytest.raises(ValueError, match=r"no block \['b'\], only \['a'\]"):
        columns.select(pd.DataFrame(columns=["a__0"]), "b")
