import dataclasses
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from affectlib.features.source import network_plan
from hypothesis import given
from hypothesis import strategies as st

import affectlib as al
from affectlib.features import low_level, stored
from affectlib.features.extract import raw_rows
from affectlib.files import Cache
from affectlib.pictures.reading import PictureError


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
    with pytest.raises(PictureError, match="d: the file is empty"):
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
    monkeypatch.setattr("affectlib.features.extractor._worth_processes", lambda *arguments: True)
    apart = al.extract(paths, "lbp")
    monkeypatch.undo()
    monkeypatch.setenv("AFFECTLIB_CACHE", str(tmp_path / "other"))
    assert apart.equals(al.extract(paths, "lbp")) and len(entries(cache)) == 20


def test_unwritable_cache_only_warns(cache):
    cache.write_text("a file, where a folder should be")
    with pytest.warns(UserWarning, match="not being cached"):
        Cache("recipe").put("abcd", np.ones(2))
    assert Cache("recipe").get("abcd") is None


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
def test_mistakes(options, message):
    with pytest.raises(ValueError, match=message):
        al.extract(al.sample_photos(), **options)


def test_default_sources_are_named_without_torch_or_a_network(tmp_path):
    code = (
        "import sys, affectlib as al; from affectlib.features.blocks import OBJECTS;"
        "print(al.SIGLIP.identity, OBJECTS.identity, al.low_level.LowLevel().identity, 'torch' in sys.modules)"
    )
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment)
    assert output.split()[-1] == "False"
    assert "75de2d55" in output and "76726860" in output and output.count("reader") == 3


def test_a_set_without_pictures_takes_stored_rows(tmp_path, draw, monkeypatch):
    paths = pd.Index(draw(tmp_path, "a.png", "b.png"))
    data = al.Dataset("mine", paths, pd.Series([0, 1], paths))
    blocks = ["lbp", "prior", "late_layer"]
    expected = al.extract(data, blocks)
    assert expected.equals(al.extract(paths, blocks))

    without = dataclasses.replace(data, has_pictures=False)
    with pytest.raises(FileNotFoundError, match="pictures of mine"):
        al.extract(without, blocks)
    monkeypatch.setattr(stored, "stored_rows", lambda data, source: raw_rows(data.paths, source))
    pd.testing.assert_frame_equal(al.extract(without, blocks), expected)


def test_a_decoding_process_starts_without_heavy_imports():
    code = "import sys, affectlib.features.loading, affectlib.features.siglip; print(*sys.modules)"
    assert not {"pandas", "tifffile", "torch"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def test_a_new_descriptor_does_not_read_rows_of_the_old_layout(monkeypatch):
    source = low_level.LowLevel()
    before = (source.identity, source.signature)
    monkeypatch.setattr(low_level, "_COLUMNS", [("new", "value"), *low_level._COLUMNS])
    assert source.identity != before[0] and source.signature == before[1]


def test_an_overflow_stops_the_run_and_is_not_cached(tmp_path, cache, draw, monkeypatch):
    monkeypatch.setattr(low_level, "describe", lambda rgb: np.full(728, np.inf))
    with pytest.raises(FloatingPointError, match="float32"):
        al.extract(draw(tmp_path, "a.png"), "lbp")
    assert not entries(cache)


def test_each_of_many_networks_is_loaded_once():
    loads = []

    @dataclasses.dataclass(frozen=True)
    class Counted:
        number: int

        def load(self, device, arithmetic):
            loads.append(self.number)
            return SimpleNamespace(start=lambda rows: lambda: rows)

    plans = [network_plan(Counted(number), "", np.asarray, "cpu", "float32") for number in range(6)]
    for plan in plans * 2:
        plan.run(np.zeros(1))
    assert loads == list(range(6))


@pytest.mark.parametrize("fault", ["picture", "interrupt"])
def test_no_thread_outlives_an_error(monkeypatch, tmp_path, fault):
    """A notebook keeps the last error, and with it all that its traceback holds."""

    def interrupt(batch, plans):
        raise KeyboardInterrupt

    if fault == "interrupt":
        monkeypatch.setattr("affectlib.features.extractor._start", interrupt)
    before = set(threading.enumerate())
    with pytest.raises((PictureError, KeyboardInterrupt)) as kept:
        al.extract([tmp_path / "gone.jpg"] * 500, "lbp")
    started = set(threading.enumerate()) - before
    assert not [thread for thread in started if thread.name.startswith("ThreadPool")], kept
