import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import affectlib as al
from affectlib.features import low_level


@pytest.fixture
def described(monkeypatch):
    """The pictures that were really computed."""
    calls, describe = [], low_level.describe
    monkeypatch.setattr(low_level, "describe", lambda rgb: calls.append(rgb) or describe(rgb))
    return calls


def entries(cache):
    return sorted(path for path in (cache / "features").rglob("*") if path.is_file())


def test_import_loads_nothing_heavy():
    code = "import sys, affectlib; print(*{'numpy', 'pandas', 'sklearn', 'torch'} & set(sys.modules))"
    code += (
        "; affectlib.HybridSVR, affectlib.ConceptModel, affectlib.load_dataset; print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False"]


@given(order=st.lists(st.integers(0, 7), max_size=20), batch_size=st.integers(1, 9))
def test_rows_follow_paths(order, batch_size):
    paths = al.sample_photos()
    X = al.extract(paths.iloc[order], "tamura", batch_size=batch_size)
    pd.testing.assert_frame_equal(X, al.extract(paths, "tamura").iloc[order])


def test_cache_goes_by_content(tmp_path, cache, draw, described):
    a, b = draw(tmp_path, "a.png", "b.png")
    first, stamp = al.extract([a, b], "lbp"), os.stat(a)
    shutil.copy(b, tmp_path / "copy.png")
    assert al.extract([a, tmp_path / "copy.png"], "lbp").to_numpy().tolist() == first.to_numpy().tolist()
    assert len(described) == 2
    draw(tmp_path, "a.png")
    os.utime(a, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert not al.extract(a, "lbp").equals(first.iloc[:1])


def test_changed_recipe_is_not_served_stale(tmp_path, cache, draw, described, monkeypatch):
    al.extract(draw(tmp_path / "p", "a.png"), "lbp")
    monkeypatch.setattr(low_level, "VERSION", -1)
    al.extract(tmp_path / "p", "lbp")
    assert len(described) == 2


def test_damaged_entries_cost_only_a_recomputation(tmp_path, cache, draw, described):
    paths = draw(tmp_path, *"abcde")
    first = al.extract(paths, "lbp")
    cut, emptied, flipped, swapped, whole = entries(cache)
    cut.write_bytes(cut.read_bytes()[:101])
    emptied.write_bytes(b"")
    flipped.write_bytes(b"\xff" + flipped.read_bytes()[1:])
    shutil.copy(whole, swapped)
    assert al.extract(paths, "lbp").equals(first) and len(described) == 5 + 4


def test_stopped_run_resumes_and_bad_files_keep_their_rows(tmp_path, cache, draw, described):
    paths = draw(tmp_path, *"abcde")
    Path(paths[3]).write_bytes(b"")
    with pytest.raises(al.PictureError, match="d: the file is empty"):
        al.extract(paths, "lbp", batch_size=2)
    errors, described[:] = [], []
    X = al.extract(paths, "lbp", on_error=errors.append)
    assert len(described) <= 1  # the last picture, unless it was stored before the stop
    assert X.isna().all(axis=1).tolist() == [False, False, False, True, False]
    assert [error.path for error in errors] == [paths[3]]
    assert X.iloc[4:].equals(al.extract(paths[4], "lbp"))


def test_two_processes_share_a_cache(tmp_path, cache, draw, described):
    paths = draw(tmp_path / "p", *(f"{n}.png" for n in range(40)))
    command = [
        sys.executable,
        "-c",
        "import sys, affectlib; affectlib.extract(sys.argv[1], 'lbp')",
        tmp_path / "p",
    ]
    assert [process.wait() for process in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    assert len(al.extract(paths, "lbp")) == len(entries(cache)) == 40 and not described


def test_decoding_in_processes_gives_the_same_rows(tmp_path, cache, draw, monkeypatch):
    paths = draw(tmp_path, *(f"{n}.png" for n in range(20)))
    monkeypatch.setattr("affectlib.features.extract.PICTURES_FOR_PROCESSES", 0)
    monkeypatch.setattr("affectlib.features.extract.CORES_FOR_PROCESSES", 0)
    apart = al.extract(paths, "lbp")
    monkeypatch.undo()
    monkeypatch.setenv("AFFECTLIB_CACHE", str(tmp_path / "other"))
    assert apart.equals(al.extract(paths, "lbp")) and len(entries(cache)) == 20


def test_unwritable_cache_only_warns(cache):
    cache.write_text("a file, where a folder should be")
    with pytest.warns(UserWarning, match="not being cached"):
        assert al.extract(np.zeros((9, 9)), "lbp").notna().all(axis=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blocks": "object"}, "Unknown block"),
        ({"blocks": []}, "at least one block"),
        ({"blocks": {"mine": [" "]}}, "at least one phrase"),
        ({"blocks": {"a__b": "lbp"}}, "name of its own"),
        ({"blocks": [["a"], ["b"]]}, "name of its own"),
        ({"blocks": "embedding", "device": "tpu"}, "no device"),
        ({"blocks": "embedding", "device": "cpu:7"}, "no device"),
        ({"backbone": "facebook/dinov2-small"}, "takes an object"),
        ({"precision": "int4"}, "precision"),
    ],
)
def test_mistakes(options, message, cache):
    with pytest.raises(ValueError, match=message):
        al.extract(al.sample_photos(), **options)


def test_a_set_without_pictures_and_without_stored_rows_is_refused():
    paths = pd.Index(["a.png", "b.png"])
    data = al.Dataset("mine", paths, pd.Series([0, 1], paths), has_pictures=False)
    with pytest.raises(FileNotFoundError, match="pictures of mine"):
        al.extract(data, "lbp")


def test_a_new_descriptor_does_not_read_rows_of_the_old_layout(tmp_path, cache, draw, described, monkeypatch):
    paths = draw(tmp_path, "a.png")
    before = al.extract(paths, "lbp")
    monkeypatch.setattr(low_level, "_COLUMNS", [*low_level._COLUMNS, ("new", "value")])
    after = al.extract(paths, "lbp")
    assert len(described) == 2 and after.attrs == before.attrs


def overflow(row):
    return row + np.inf


def run_out_of_memory(row):
    raise MemoryError


def crash(row):
    raise RuntimeError("a library gave up")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [(overflow, "float32"), (run_out_of_memory, "MemoryError"), (crash, "a library gave up")],
)
def test_whatever_goes_wrong_with_one_picture_is_its_row(cache, monkeypatch, fault, reason):
    describe = low_level.describe
    monkeypatch.setattr(
        low_level, "describe", lambda rgb: describe(rgb) if rgb.any() else fault(describe(rgb))
    )
    pictures = [np.full((9, 9), level) for level in (0.5, 0.0, 1.0)]
    errors = []
    X = al.extract(pictures, "lbp", on_error=errors.append)
    assert X.isna().any(axis=1).tolist() == [False, True, False] and len(entries(cache)) == 2
    assert [(error.path, reason in error.reason) for error in errors] == [("picture 1", True)]
    with pytest.raises(al.PictureError, match=f"picture 1: .*{reason}"):
        al.extract(pictures, "lbp")


def test_each_of_many_networks_is_loaded_once_and_only_for_new_pictures(cache, monkeypatch):
    loads = []

    def load(backbone, device, precision):
        loads.append(backbone.layers)
        return mock.Mock(side_effect=lambda pixels: np.ones((len(pixels), 3 * 768)), batch_size=2)

    monkeypatch.setattr(al.Backbone, "load", load)
    blocks = {f"b{number}": al.Backbone(al.SIGLIP.name, layers=(12, number)) for number in range(1, 7)}
    for _ in range(2):
        al.extract(al.sample_photos(), blocks)
    assert sorted(loads) == [(12, number) for number in range(1, 7)]


def test_a_layer_under_another_layers_name_is_told_apart():
    oasis = al.load_dataset("oasis")
    few = oasis.subset(oasis.paths[:20])
    model = al.KernelRegressor().fit(al.extract(few, {"mine": "early_layer"}), few.ratings)
    with pytest.raises(ValueError, match="made by late_layer"):
        model.predict(al.extract(few, {"mine": "late_layer"}))


@pytest.mark.parametrize("fault", ["picture", "interrupt"])
def test_no_thread_outlives_an_error(tmp_path, fault):
    """A notebook keeps the last error, and with it all that its traceback holds."""
    on_error = mock.Mock(side_effect=KeyboardInterrupt) if fault == "interrupt" else None
    before = set(threading.enumerate())
    with pytest.raises((al.PictureError, KeyboardInterrupt)) as kept:
        al.extract([tmp_path / "gone.jpg"] * 500, "lbp", on_error=on_error)
    started = set(threading.enumerate()) - before
    assert not [thread for thread in started if thread.name.startswith("ThreadPool")], kept
