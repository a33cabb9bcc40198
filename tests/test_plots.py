"""What the docstrings' examples leave out."""

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from affectlib import plots


@pytest.fixture(autouse=True)
def close():
    yield
    plt.close("all")


def test_valence_goes_across_wherever_it_stands():
    ratings = pd.DataFrame({"dominance": [9], "arousal": [2], "valence": [6]})
    ax = plots.circumplex(ratings, (1, 7))
    assert ax.collections[0].get_offsets().tolist() == [[6, 2]]
    assert ax.get_xlim() == ax.get_ylim() == (1, 7)
    assert ax.lines[0].get_xdata()[0] == ax.lines[1].get_ydata()[0] == 4
    with pytest.raises(ValueError, match="two scales"):
        plots.circumplex(ratings[["valence"]], (1, 7))


def test_the_bar_is_the_mean():
    ax = plots.compare(pd.DataFrame({"model": [1, 2, 6]}), "error")
    assert ax.collections[1].get_segments()[0][:, 0].tolist() == [3, 3]


def test_an_emotion_keeps_its_color():
    ax = plots.distributions(pd.DataFrame({"fear": [0.5], "awe": [0.5]}))
    assert [to_hex(bar.get_facecolor()).upper() for bar in ax.patches] == ["#222222", "#56B4E9"]


def test_signed_values_have_white_at_zero():
    ax = plots.heat_map(pd.DataFrame({"c__up": [0.5], "c__down": [-0.9], "c__faint": [0.1]}), top=2)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["up", "down"]
    assert ax.collections[0].norm(0) == 0.5


def test_a_users_text_is_no_formula():
    odd = r"$\nonsense^$"
    table = pd.DataFrame({odd: [0.5], "b": [0.5]}, [odd])
    axes = [plots.compare(table, odd), plots.distributions(table), plots.heat_map(table)]
    for ax in [*axes, plots.circumplex(table, None)]:
        ax.figure.canvas.draw()  # raises if it is parsed
        assert r"\$\nonsense^\$" in [ax.get_xlabel(), *(label.get_text() for label in ax.get_yticklabels())]
