"""The statistics on small panels of OASIS's real raters, each beside the plainer method that fails there."""

import pytest

from benchmarks import panels
from benchmarks.panels import coverage, repeated


@pytest.mark.parametrize("raters", [5, 10, 20])
def test_a_pictures_interval_holds_at_the_scales_end_and_stays_inside(raters):
    found = repeated(panels.norms, "valence", raters, 60, pictures=5)
    assert coverage(found) >= 0.92
    assert found.eval("1 <= low < high <= 7").all()
    assert coverage(repeated(panels.norms, "valence", raters, 60, pictures=5, ends_known=False)) < 0.92


@pytest.mark.parametrize("raters", [5, 20])
def test_a_difference_of_groups_holds_for_other_raters_or_says_that_it_does_not(raters):
    sampled = repeated(panels.groups, "arousal", raters, 40, rated=100)
    fixed = repeated(panels.groups, "arousal", raters, 40, rated=100, means_only=True)
    assert sampled.difference.equals(fixed.difference)
    assert coverage(sampled) >= 0.9 > 0.8 > coverage(fixed)
    assert set(sampled.holds_for) == {"other raters too"}
    assert set(fixed.holds_for) == {"these raters alone"}


@pytest.mark.parametrize("raters", [3, 5])
def test_the_iccs_interval_holds(raters):
    assert coverage(repeated(panels.reliability, "arousal", raters, 30)) >= 0.85  # 30 studies stray that far
    assert coverage(repeated(panels.reliability, "arousal", raters, 30, jackknife=False)) < 0.8


@pytest.mark.parametrize("design", ["complete", "short lists"])
def test_consistency_is_the_correlation_at_which_the_means_repeat(design):
    found = repeated(panels.consistency, "arousal", 5, 40, design=design)
    assert found.stated.mean() == pytest.approx(found.truth.mean(), abs=0.05)


@pytest.mark.parametrize("own_model", [True, False])
@pytest.mark.parametrize("raters", [8, 50, 100])
def test_raters_saved_are_right_within_a_third_or_refused(raters, own_model):
    found = repeated(panels.saved, "arousal", raters, 24, own_model=own_model)
    assert panels.misjudged(found) <= 0.1
    assert raters < 100 or found.stated.notna().mean() > 0.25
