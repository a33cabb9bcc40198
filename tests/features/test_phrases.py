import numpy as np
import pandas as pd
import pytest
from PIL import Image

import affectlib as al


def test_captions_match_whole_words_and_phrases():
    captions = pd.Series(["A hot dog, burning!", "HOTDOGS", ["hot", "dog"], None], list("abcd"))
    X = al.from_captions(captions, ["hot dog", "Dog"])
    assert X.to_dict("list") == {"captions__hot dog": [1, 0, 0, 0], "captions__Dog": [1, 0, 1, 0]}
    assert X.index.tolist() == list("abcd")


def test_map_shows_which_side_a_concept_is_on(tmp_path):
    halves = [Image.open(al.sample_photos()[name]).resize((300, 300)) for name in ("cat", "flower")]
    Image.fromarray(np.hstack(halves)).save(tmp_path / "both.png")
    maps = al.concept_maps(tmp_path / "both.png", ["a cat", "flowers"])
    assert maps["a cat"][:, :3].mean() > 3 * maps["a cat"][:, -3:].mean()
    assert maps["flowers"][:, -3:].mean() > 3 * maps["flowers"][:, :3].mean()


def test_common_words_count_each_picture_once_and_leave_out_filler():
    X = al.from_captions(["The fire, the fire and a Straße", "the dog dog", ["STRASSE", "fire"]])
    assert X.to_dict("list") == {"captions__fire": [1, 0, 1], "captions__strasse": [1, 0, 1]}
    with pytest.raises(ValueError, match="Lower min_count"):
        al.from_captions(["a dog", "a cat"])
