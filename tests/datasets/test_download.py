import dataclasses
import functools
import hashlib
import socket
import threading
import zipfile
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import affectlib as al
from affectlib.datasets.catalog import CATALOG, download, fingerprint
from affectlib.files import data_home
from affectlib.toolkit.command import main


@pytest.fixture
def serve(tmp_path, monkeypatch, draw, cache):
    """Point ArtPhoto at a two-picture archive on a loopback server."""
    monkeypatch.setenv("AFFECTLIB_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    draw(tmp_path, "a.png", "b.png")
    server = HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def publish(members, port=server.server_port, name="set.zip", fingerprint=None):
        with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
            for member, file in members.items():
                archive.writestr(member, (tmp_path / file).read_bytes() if file else b"")
        entry = dataclasses.replace(
            CATALOG["artphoto"], url=f"http://127.0.0.1:{port}/{name}", sizes=(2,), fingerprint=fingerprint
        )
        monkeypatch.setitem(CATALOG, "artphoto", entry)

    yield publish
    server.shutdown()
    server.server_close()


WHOLE = {"top/awe_1.jpg": "a.png", "top/sad_2.jpg": "b.png"}


def test_command_shows_the_terms_and_asks(serve, monkeypatch, capsys, tmp_path):
    serve(WHOLE)
    monkeypatch.setattr("builtins.input", lambda prompt: "n")
    assert main(["data", "artphoto"]) == 0
    assert "research only" in capsys.readouterr().out and not (tmp_path / "data").exists()
    assert main(["data", "artphoto", "--yes"]) == 0
    assert len(al.load_dataset("artphoto")) == 2


@pytest.mark.parametrize(
    ("members", "name"),
    [
        (WHOLE, "gone.zip"),
        (WHOLE, "a.png"),
        ({"awe_1.jpg": "a.png"}, "set.zip"),
        (WHOLE | {"top/sad_2.jpg": None}, "set.zip"),
    ],
)
def test_failure_leaves_nothing_behind(serve, tmp_path, members, name):
    serve(members, name=name)
    with pytest.raises(al.DatasetUnavailable, match="127.0.0.1.*unpack it into"):
        download("artphoto")
    assert list((tmp_path / "data").iterdir()) == []


def test_other_names_or_ratings_are_refused(serve):
    expected = "path,awe,sadness\nawe_1.jpg,1.000000,0.000000\nsad_2.jpg,0.000000,1.000000\n"
    checksum = hashlib.sha256(expected.encode()).hexdigest()
    serve({"awe_1.jpg": "a.png", "fear_2.jpg": "b.png"}, fingerprint=checksum)
    with pytest.raises(al.DatasetUnavailable, match="names or ratings differ"):
        download("artphoto")
    serve(WHOLE, fingerprint=checksum)
    assert download("artphoto").is_dir()


@pytest.mark.parametrize("name", [name for name, entry in CATALOG.items() if entry.fingerprint])
def test_real_sets_have_their_fingerprints(name):
    if not (data_home() / name).is_dir():
        pytest.skip(f"{name} is not on this machine")
    assert fingerprint(al.load_dataset(name)) == CATALOG[name].fingerprint


def test_no_connection(serve):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        serve(WHOLE, port=unheard.getsockname()[1])
        with pytest.raises(al.DatasetUnavailable, match="no connection"):
            download("artphoto")


def test_archive_stays_in_its_folder(serve, tmp_path):
    serve(WHOLE | {"../../../up.txt": None, f"{tmp_path}/absolute.txt": None})
    folder = download("artphoto")
    assert [folder in path.parents for path in tmp_path.rglob("*.txt")] == [True, True]


def test_a_file_managers_leavings_do_not_stop_a_download_and_are_kept(serve, tmp_path, capsys):
    serve(WHOLE)
    folder = tmp_path / "data/artphoto"
    folder.mkdir(parents=True)
    (folder / ".DS_Store").write_text("kept")
    assert main(["data", "artphoto", "--yes"]) == 0
    assert "already" not in capsys.readouterr().out
    assert len(al.load_dataset("artphoto")) == 2
    assert (folder / ".DS_Store").read_text() == "kept"
