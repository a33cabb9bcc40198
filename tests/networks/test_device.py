"""Choosing a device, running on it, and scoring from the cache without torch."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from joblib import cpu_count

import affectlib as al
from affectlib.networks.device import OnDevice

CPU = torch.device("cpu")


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
    np.testing.assert_array_equal(OnDevice(Counting(), CPU, None)(rows), rows)
    with ThreadPoolExecutor(1) as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_gets_streams_of_its_own():
    code = """
import os, signal, numpy, torch
from affectlib.networks.device import OnDevice
network = OnDevice(torch.nn.Identity(), torch.device("cpu"), None)
network(numpy.ones(3))
if not os.fork():
    signal.alarm(20)
    print(int(network(numpy.ones(7)).sum()), flush=True)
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


def test_stored_objects_need_no_torch():
    program = "import sys, affectlib as al; al.extract(al.load_dataset('oasis_built_in'), 'objects')"
    assert python(program + "; print('torch' in sys.modules)") == ["False"]


@pytest.mark.parametrize("room", [3, 0])
def test_batch_backs_off(room):
    class Tight(torch.nn.Module):
        def forward(self, pixels):
            if len(pixels) > room:
                raise torch.OutOfMemoryError("CUDA out of memory")
            return pixels[:, 0, 0, :1]

    run = OnDevice(Tight(), CPU, None, per_stream=20)
    pixels = np.arange(20, dtype=np.uint8).repeat(3).reshape(20, 1, 1, 3)
    if room:
        assert run(pixels).ravel().tolist() == list(range(20)) and run.largest == 2
    else:
        with pytest.raises(torch.OutOfMemoryError):
            run(pixels)


def test_float32_is_exact_and_leaves_every_setting_as_it_was():
    """Those that the user has not made still follow their parents afterwards."""
    code = """
import sys, numpy, torch
from affectlib.networks.device import OnDevice
top = torch.backends
def show():
    print(",".join(each.fp32_precision for each in (top.cudnn.conv, top.cuda.matmul, top.mkldnn.matmul)))
class Showing(torch.nn.Identity):
    def forward(self, rows):
        show()
        return rows
top.fp32_precision = "tf32"
top.mkldnn.matmul.fp32_precision = "bf16"
if sys.argv[1:]:
    OnDevice(Showing(), torch.device("cpu"), torch.float32)(numpy.ones(1))
for parent in (top, top.cudnn):
    for value in ("tf32", "ieee", "none"):
        parent.fp32_precision = value
        show()
"""
    inside, *afterwards = python(code, "run")
    assert inside == "ieee,ieee,ieee"
    assert afterwards == python(code)


@pytest.fixture
def gpus(monkeypatch):
    """Pretend that torch finds these kinds of GPU. They compute unless `error` is given."""

    def pretend(kinds, error=None):
        ones = torch.ones

        def compute(*size, device=None, **options):
            if error and device in kinds:
                raise error
            return ones(*size, **options)

        monkeypatch.setattr(torch.cuda, "is_available", lambda: "cuda" in kinds)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: "mps" in kinds)
        monkeypatch.setattr(torch, "ones", compute)

    return pretend


@pytest.mark.parametrize(("kinds", "chosen"), [(["cuda", "mps"], "cuda"), (["mps"], "mps"), ([], "cpu")])
def test_auto_device(gpus, kinds, chosen):
    gpus(kinds)
    assert al.choose_device().type == chosen


def test_a_gpu_without_kernels_is_passed_over_or_refused(gpus, cache):
    gpus(["cuda"], RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore"))
    cat = al.sample_photos()["cat"]
    backbone = al.Backbone(al.SIGLIP.name, layers=(4, 5))  # one that is not yet loaded
    with pytest.warns(
        UserWarning, match=r"cannot compute on cuda \(CUDA error: no kernel.*device\). The CPU is used"
    ):
        found = al.extract(cat, backbone)
    np.testing.assert_allclose(found, al.extract(cat, "embedding", "cpu"), atol=1e-6)
    with pytest.raises(ValueError, match="cannot compute on cuda"):
        al.choose_device("cuda")
