"""Streams on a CPU, and scoring from the cache without torch."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from affectlib.features.runtime import Runner
from joblib import cpu_count

import affectlib as al
from affectlib.features import placement


def python(code, *arguments):
    return subprocess.check_output([sys.executable, "-c", code, *arguments], text=True, timeout=200).split()


@pytest.mark.skipif(cpu_count() < 2, reason="needs two cores")
def test_streams_run_side_by_side_with_a_thread_each_and_leave_the_users_setting(request):
    both_inside = threading.Barrier(2, timeout=30)

    class Counting(torch.nn.Module):
        def forward(self, rows):
            both_inside.wait()
            return rows * torch.get_num_threads()

    before = torch.get_num_threads()
    request.addfinalizer(lambda: torch.set_num_threads(before))
    torch.set_num_threads(2)
    rows = np.arange(8.0).reshape(8, 1)
    np.testing.assert_array_equal(Runner(Counting(), "cpu", "float32")(rows), rows)
    with ThreadPoolExecutor(1) as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_gets_streams_of_its_own():
    code = """
import os, signal
from affectlib.features.streams import streams
streams()
if not os.fork():
    signal.alarm(20)
    print(streams().submit(int, "7").result(), flush=True)
    os._exit(0)
os.wait()
"""
    assert python(code) == ["7"]


SCORE = """
import sys, affectlib as al
print(*al.score(sys.argv[1:]).valence.round(5), 'torch' in sys.modules)
"""


def test_cached_pictures_and_phrases_need_no_torch(cache):
    photos = al.sample_photos()[["cat", "rocket"]]
    expected = al.score(photos).valence.round(5).astype(str).tolist()
    al.embed_phrases(["a teapot"])
    assert python("import affectlib; affectlib.embed_phrases('a teapot')" + SCORE, *photos) == [
        *expected,
        "False",
    ]


def test_rows_of_another_machine_are_not_mixed_with_new_ones(cache, monkeypatch, tmp_path):
    """The cache was filled with other arithmetic, and the first picture that it lacks comes late."""
    photos = al.sample_photos()
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("affectlib.networks.device.choose_arithmetic", lambda *_: "float32")
        theirs = al.extract(photos[:1], "embedding").to_numpy()
    assert placement.recall("auto", "auto", placement.INT8).arithmetic == "float32"

    code = """
import sys, numpy, affectlib as al
errors = []
X = al.extract(["gone.jpg", *[sys.argv[2]] * 12, sys.argv[3]], "embedding", batch_size=1, on_error=errors.append)
numpy.save(sys.argv[1], X.to_numpy()[1:])
print(len(errors))
"""
    assert python(code, tmp_path / "X.npy", *photos[:2]) == ["1"]
    ours = al.extract(photos.iloc[[0] * 12 + [1]], "embedding").to_numpy()
    np.testing.assert_array_equal(np.load(tmp_path / "X.npy"), ours)
    assert al.SIGLIP.plan("auto", "auto").key.endswith("float32") or not np.array_equal(ours[:1], theirs)
