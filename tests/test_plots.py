"""What the figures hold."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from affectlib import plots, sample_photos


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


def test_a_dot_per_split_and_a_line_at_the_baselines_mean():
    ax = plots.compare(pd.DataFrame({"model": [0.25, 0.5], "mean": [0.5, 1.0]}), "KL", baseline="mean")
    assert ax.collections[0].get_offsets()[:, 0].tolist() == [0.25, 0.5]
    assert ax.lines[0].get_xdata()[0] == 0.75


def test_shares_are_stacked():
    ax = plots.distributions(pd.DataFrame({"awe": [0.75], "fear": [0.25]}, ["cliff"]))
    assert [(bar.get_x(), bar.get_width()) for bar in ax.patches] == [(0, 0.75), (0.75, 0.25)]


def test_other_scales_make_a_plane_too():
    ax = plots.circumplex(pd.DataFrame({"beauty": [2, 6], "dominance": [5, 3]}), {"dominance": (1, 9)})
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Beauty", "Dominance (1 to 9)")
    assert ax.collections[0].get_offsets().tolist() == [[2, 5], [6, 3]]


def test_each_emotion_brings_its_top_concepts():
    profiles = pd.DataFrame([[0.2, 0.1, 0.7], [0.1, 0.8, 0.1]], ["awe", "fear"], ["bar", "alley", "canyon"])
    assert [label.get_text() for label in plots.heat_map(profiles, 1).get_yticklabels()] == [
        "canyon",
        "alley",
    ]
    assert [ax.patches[0].get_width() for ax in plots.top_concepts(profiles, 1).flat] == [0.7, 0.8]


def test_the_smaller_contributions_share_a_bar_without_the_baseline():
    terms = pd.Series({"a puppy": 0.5, "rain": -1.0, "fog": 0.25, "grass": 0.125, "(baseline)": 4.1})
    assert [bar.get_width() for bar in plots.contributions(terms, top=2).patches] == [-1, 0.5, 0.375]


def test_photos_are_cropped_and_titled():
    axes = plots.photos(sample_photos(), sample_photos().index)
    assert axes.shape == (2, 4)
    assert axes[0, 2].get_title() == "cat"
    assert axes[0, 2].images[0].get_array().shape == (300, 400, 3)


def test_a_contact_sheet_numbers_its_pictures():
    chosen = pd.DataFrame({"condition": ["a", "a", "b"], "list": 1}, sample_photos()[:3])
    titles = [ax.get_title("left") for ax in plots.contact_sheet(chosen)]
    assert titles == ["a, list 1: pictures 1 to 2", "b, list 1: pictures 3 to 3"]


def test_the_veil_lifts_with_the_heat():
    _, veil = plots.overlay(np.zeros((30, 40, 3), np.uint8), [[0, 1, 2]]).images
    assert veil.get_array()[..., 3].tolist() == [[0.88, 0.44, 0]]


def test_an_oblique_line_is_orange():
    [line] = plots.lines(np.zeros((30, 40, 3), np.uint8), np.array([[1, 2, 20, 25]]), [True]).lines
    assert line.get_xydata().tolist() == [[1, 2], [20, 25]]
    assert line.get_color() == "#FFB000"


def test_hues_go_clockwise_from_the_top():
    corners = plots.itten_wheel([0, 90]).lines[0].get_xydata()
    assert corners.round(2).tolist() == [[0, 0.75], [0.75, 0], [0, 0.75]]
