"""Downloading half a model, from a hub on loopback."""

import hashlib
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from affectlib.networks.halves import IMAGE, TEXT, fetch_half
from huggingface_hub import constants
from safetensors.numpy import load_file, save

from affectlib.networks import halves, hub
from affectlib.toolkit.command import main

NAME = hub.BASE_NAME
REVISION = hub.PINNED[NAME]
TENSORS = {
    "logit_scale": np.ones(1, np.float32),
    "text_model.words": np.arange(300_000, dtype=np.float32),
    "vision_model.a": np.arange(90_000, dtype=np.float32).reshape(300, 300),
    "vision_model.b": -np.arange(7, dtype=np.float32),
}
WHOLE = save(TENSORS)


def digest_of(half):
    header, start, stop = halves.layout(WHOLE, half)
    return hashlib.sha256(header + WHOLE[start:stop]).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch, cache):
    """Set `limit` to break each answer off after that many bytes, and `budget` to stop after that many in all."""
    state = SimpleNamespace(content=WHOLE, ranges=True, limit=None, budget=10**9, sent=0)

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = state.content if self.path.endswith(hub.WEIGHTS) else b"{}"
            etag = hashlib.sha256(body).hexdigest()
            asked = self.headers["Range"] if state.ranges else None
            if asked:
                first, last = map(int, asked.removeprefix("bytes=").split("-"))
                body = body[first : last + 1]
            self.send_response(206 if asked else 200)
            self.send_header("Content-Length", len(body))
            self.send_header("ETag", etag)
            self.send_header("X-Repo-Commit", REVISION)
            self.end_headers()
            return body

        def do_GET(self):
            body = self.do_HEAD()[: state.limit][: state.budget - state.sent]
            state.sent += len(body) if self.path.endswith(hub.WEIGHTS) else 0
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    running = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    running.handle_error = lambda *arguments: None
    threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{running.server_port}"
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(halves, "DIGESTS", {(NAME, half): digest_of(half) for half in (IMAGE, TEXT)})
    monkeypatch.setattr(halves, "HEADER_BYTES", 1000)
    yield state
    running.shutdown()
    running.server_close()


def assert_holds(half):
    [path] = fetch_half(NAME, REVISION, half)
    expected = {name: tensor for name, tensor in TENSORS.items() if name.startswith(half)}
    np.testing.assert_equal(load_file(path), expected)


@pytest.mark.parametrize(("half", "size"), [(IMAGE, 360_028), (TEXT, 1_200_000)])
def test_only_that_half_is_sent_and_only_once(server, half, size):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(assert_holds, [half] * 3))
    assert server.sent == 1000 + size


def test_a_broken_connection_is_taken_up_again(server):
    server.limit = 50_001
    assert_holds(IMAGE)
    assert server.sent == 1000 + 360_028


def test_an_interrupted_download_goes_on_where_it_stopped(server, tmp_path):
    server.budget = 200_000
    with pytest.raises(hub.ModelUnavailable, match="affectlib fetch base"):
        fetch_half(NAME, REVISION, IMAGE)
    assert not list(tmp_path.rglob("*.safetensors"))
    server.budget = 10**9
    assert_holds(IMAGE)
    assert server.sent == 2 * 1000 + 360_028


def test_a_changed_byte_is_refused_and_not_kept(server):
    server.content = WHOLE[:-9] + b"x" + WHOLE[-8:]
    with pytest.raises(hub.ModelUnavailable, match="wrong checksum"):
        fetch_half(NAME, REVISION, IMAGE)
    server.content = WHOLE
    assert_holds(IMAGE)


@pytest.mark.parametrize("damage", [lambda whole: whole[:-5], lambda whole: whole[:-5] + b"zeros"])
def test_a_half_that_was_damaged_later_is_replaced_or_refused(server, monkeypatch, damage):
    assert_holds(IMAGE)
    [path] = fetch_half(NAME, REVISION, IMAGE)
    path.write_bytes(damage(path.read_bytes()))
    with (
        monkeypatch.context() as offline,
        pytest.raises(hub.ModelUnavailable, match="is damaged.*fetch base"),
    ):
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        fetch_half(NAME, REVISION, IMAGE)
    assert_holds(IMAGE)


def test_a_whole_model_is_used_as_it_is(server):
    whole = hub.fetch(NAME)
    server.sent = 0
    assert fetch_half(NAME, REVISION, IMAGE) == fetch_half(NAME, REVISION, TEXT) == [whole]
    assert server.sent == 0


def test_a_mirror_without_ranges_sends_the_whole_model(server):
    server.ranges = False
    [path] = fetch_half(NAME, REVISION, IMAGE)
    assert path.read_bytes() == WHOLE


def test_the_command_fetches_both_halves_and_the_tokenizer(server, monkeypatch):
    assert main(["fetch", "base"]) == 0
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert_holds(IMAGE)
    assert_holds(TEXT)
    assert hub.fetch(NAME, "tokenizer.json").exists()
    assert main(["fetch", "base"]) == 0
    assert main(["fetch", "bass"]) == 1


@pytest.mark.parametrize("fault", ["refused", "silent"])
def test_no_network_is_told_after_one_attempt(server, monkeypatch, fault):
    attempts = []

    def connect(*arguments, **options):
        attempts.append(arguments)
        time.sleep(20 if fault == "silent" else 0)
        raise ConnectionRefusedError

    monkeypatch.setattr(socket, "create_connection", connect)
    cause = "TimeoutError" if fault == "silent" else "ConnectError"
    with pytest.raises(hub.ModelUnavailable, match=f"cannot be reached .{cause}"):
        hub.fetch_weights(NAME, REVISION)
    assert len(attempts) == 1


@pytest.mark.parametrize(("name", "half"), halves.DIGESTS)
def test_the_digests_are_those_of_the_published_files(name, half):
    whole = hub.cached(name, hub.WEIGHTS, hub.PINNED[name])
    if whole is None:
        pytest.skip("the whole model is not on this machine")
    content = np.memmap(whole, mode="r")
    header, start, stop = halves.layout(bytes(content[: halves.HEADER_BYTES]), half)
    digest = hashlib.sha256(header)
    digest.update(content[start:stop])
    assert digest.hexdigest() == halves.DIGESTS[name, half]
