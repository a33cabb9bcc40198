import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import affectlib as al
from affectlib.parallel import in_order


def test_only_a_few_tasks_are_under_way():
    tasks = iter(range(1000))
    results = in_order(str, tasks, workers=2)
    assert [next(results), next(results)] == ["0", "1"]
    assert next(tasks) < 10


@pytest.mark.parametrize("workers", [1, 3])
def test_results_keep_the_order_of_the_tasks(workers):
    assert list(in_order(abs, range(-20, 0), workers)) == list(range(20, 0, -1))


@pytest.fixture
def client(cache):
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        yield client


def kill_a_busy_worker(client):
    """In the background, kill one worker once it has finished a task and has another. Returns the victims."""
    pids = client.run(os.getpid)
    killed = []

    def watch():
        while not killed and client.status == "running":
            busy = client.run_on_scheduler(
                lambda dask_scheduler: [w.address for w in dask_scheduler.workers.values() if w.processing]
            )
            done = client.run_on_scheduler(
                lambda dask_scheduler: sum(
                    p.state_counts["memory"] for p in dask_scheduler.task_prefixes.values()
                )
            )
            if busy and done:
                os.kill(pids[busy[0]], signal.SIGKILL)
                killed.append(busy[0])
            time.sleep(0.005)

    threading.Thread(target=watch, daemon=True).start()
    return killed


def test_extraction_survives_a_killed_worker(client, tmp_path, draw, monkeypatch):
    paths = draw(tmp_path, *(f"{n}.png" for n in range(160)))
    killed = kill_a_busy_worker(client)
    X = al.extract(paths, "low_level", client=client)
    monkeypatch.setenv("AFFECTLIB_CACHE", str(tmp_path / "other"))
    assert killed and X.equals(al.extract(paths, "low_level"))


def test_search_survives_a_killed_worker(client):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((300, 6)), columns=[f"{block}__{i}" for block in "abc" for i in range(2)])
    Y = X.to_numpy()[:, ::2] ** 2 + rng.normal(0, 0.1, (300, 3))
    killed = kill_a_busy_worker(client)
    on_cluster = al.HybridSVR().fit(X, Y, client=client).cv_results_
    assert killed and on_cluster.equals(al.HybridSVR().fit(X, Y).cv_results_)


def test_compiled_code_runs_where_nothing_can_be_written(tmp_path):
    """A file stands where each of Numba's cache folders would go, which stops an administrator too."""
    ignored = shutil.ignore_patterns("__pycache__", "*.npz")
    package = shutil.copytree(Path(al.__file__).parent, tmp_path / "affectlib", ignore=ignored)
    for init in package.rglob("__init__.py"):
        (init.parent / "__pycache__").touch()
    homes = ["HOME", "XDG_CACHE_HOME", "LOCALAPPDATA", "NUMBA_CACHE_DIR"]
    environment = (
        os.environ | dict.fromkeys(homes, str(package / "__pycache__")) | {"PYTHONPATH": str(tmp_path)}
    )
    program = """
import affectlib as al, affectlib.networks.int8
al.match_stimuli
print(al.HybridSVR(9, 9, 0, cv=2).fit([[0], [1]], [1, 3]).predict([[0], [1]]).round(2))
"""
    command = [sys.executable, "-c", program]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.stdout.strip() == "[1. 3.]", run.stderr
