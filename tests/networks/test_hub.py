"""Downloading models and their halves, from a hub on loopback."""

import hashlib
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import constants, scan_cache_dir
from safetensors.numpy import load_file, save

import affectlib as al
from affectlib.networks import hub
from affectlib.networks.hub import IMAGE, TEXT, fetch_half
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
    header, start, stop = hub.half_layout(WHOLE, half)
    return hashlib.sha256(header + WHOLE[start:stop]).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch, cache):
    """Set `limit` to break each answer off after that many bytes, and `budget` to stop after that many in all."""
    state = SimpleNamespace(content=WHOLE, ranges=True, limit=None, budget=10**9, sent=0)
    state.refusals = []  # the statuses with which the next requests are answered
    state.waits = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            if state.refusals:
                self.send_response(state.refusals.pop(0))
                self.send_header("Retry-After", 2)
                self.send_header("Content-Length", 0)
                self.end_headers()
                return b""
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
    monkeypatch.setattr(hub, "DIGESTS", {(NAME, half): digest_of(half) for half in (IMAGE, TEXT)})
    monkeypatch.setattr(hub, "HEADER_BYTES", 1000)
    monkeypatch.setattr("huggingface_hub.utils._http.time", SimpleNamespace(sleep=state.waits.append))
    state.port = running.server_port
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
    with pytest.raises(al.ModelUnavailable, match="affectlib fetch base"):
        fetch_half(NAME, REVISION, IMAGE)
    assert not list(tmp_path.rglob("*.safetensors"))
    server.budget = 10**9
    assert_holds(IMAGE)
    assert server.sent == 2 * 1000 + 360_028


def test_a_changed_byte_is_refused_and_not_kept(server):
    server.content = WHOLE[:-9] + b"x" + WHOLE[-8:]
    with pytest.raises(al.ModelUnavailable, match="wrong checksum"):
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
        pytest.raises(al.ModelUnavailable, match="is damaged.*fetch base"),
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


each_download = pytest.mark.parametrize(
    "download", [lambda: fetch_half(NAME, REVISION, IMAGE), lambda: hub.fetch_weights(NAME, REVISION)]
)


@each_download
def test_no_network_is_told_within_seconds_and_with_its_cause(server, monkeypatch, download):
    def look_up(*arguments, **options):
        raise socket.gaierror(-3, "Temporary failure in name resolution")

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    with pytest.raises(al.ModelUnavailable, match="name resolution.*affectlib fetch base"):
        download()
    assert 0 < sum(server.waits) < 5


@each_download
@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_hub_is_waited_for(server, download, status):
    server.refusals = [status] * 4
    [path] = download()
    assert "vision_model.a" in load_file(path) and sum(server.waits) >= 2


@each_download
@pytest.mark.parametrize("status", [403, 429, 502])
def test_an_error_keeps_its_status(server, download, status):
    server.refusals = [status] * 99
    with pytest.raises(al.ModelUnavailable, match=f"could not be downloaded.*{status}"):
        download()


@each_download
def test_an_error_of_tls_or_of_the_disk_is_named(server, download, monkeypatch, tmp_path):
    (tmp_path / "hub").write_text("a file, where a folder should be")
    with pytest.raises(al.ModelUnavailable, match="Not a directory.*HF_HUB_CACHE sets"):
        download()
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace("http:", "https:")
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    with pytest.raises(al.ModelUnavailable, match="SSL"):
        download()


@each_download
def test_an_address_that_never_answers_is_passed_over(server, download, monkeypatch):
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as dead,
        socket.create_connection(dead.getsockname()),
    ):
        places = [dead.getsockname(), ("127.0.0.1", server.port)]  # the first one's queue is full
        found = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", place) for place in places]
        monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **options: found)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.5)
        monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.5)
        [path] = download()
    assert "vision_model.a" in load_file(path)


def test_a_half_lies_in_the_hubs_cache_where_its_tools_see_it(server, tmp_path):
    [path] = fetch_half(NAME, REVISION, IMAGE)
    scan = scan_cache_dir(tmp_path / "hub")
    assert scan.size_on_disk == path.stat().st_size and not scan.warnings


def test_a_half_that_release_2_fetched_still_serves_offline(server, tmp_path, monkeypatch):
    [path] = fetch_half(NAME, REVISION, IMAGE)
    folder = tmp_path / "assets" / "affectlib" / REVISION
    folder.mkdir(parents=True)
    path.rename(folder / path.name)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert_holds(IMAGE)


@pytest.mark.parametrize(("name", "half"), hub.DIGESTS)
def test_the_digests_are_those_of_the_published_files(name, half):
    whole = hub.cached(name, hub.WEIGHTS, hub.PINNED[name])
    if whole is None:
        pytest.skip("the whole model is not on this machine")
    content = np.memmap(whole, mode="r")
    header, start, stop = hub.half_layout(bytes(content[: hub.HEADER_BYTES]), half)
    digest = hashlib.sha256(header)
    digest.update(content[start:stop])
    assert digest.hexdigest() == hub.DIGESTS[name, half]


def test_a_timeout_of_years_is_no_obstacle(server, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    [path] = hub.fetch_half(NAME, REVISION, hub.IMAGE)
    assert hashlib.sha256(path.read_bytes()).hexdigest() == digest_of(hub.IMAGE)
