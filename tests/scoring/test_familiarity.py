import numpy as np
import pytest

import affectlib as al


def test_groups_keep_copies_from_shrinking_the_limit():
    rng = np.random.default_rng(0)
    pictures = rng.normal(size=(30, 100))
    copies = pictures.repeat(6, axis=0)
    new = rng.normal(size=(200, 100))
    grouped = al.Familiarity(backbone=None).fit(copies, groups=np.arange(30).repeat(6))
    assert grouped.predict(new).mean() < 0.05
    assert grouped.predict(2 * new).all()
    assert al.Familiarity(backbone=None).fit(copies).predict(new).all()


def test_a_picture_that_reads_as_a_screenshot_is_flagged_however_near():
    subjects = al.embed_phrases(al.vocabulary("subjects"))
    familiarity = al.Familiarity().fit(subjects)
    familiarity.limits_[0] = np.inf
    assert familiarity.predict(al.embed_phrases(["a screenshot", "a puppy"])).tolist() == [True, False]


def test_embeddings_of_another_backbone():
    with pytest.raises(ValueError, match="Pass their backbone"):
        al.Familiarity().fit(np.eye(20))
