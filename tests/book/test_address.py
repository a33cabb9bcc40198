"""The repository's address, and what is made from it."""

import re
import subprocess

import jupytext
import pytest

from book import chapters, colab, extension, repository

ADDRESS = "https://github.com/ann/affect.lib"


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("https://github.com/ann/affect.lib", ADDRESS),
        ("https://github.com/ann/affect.lib.git/", ADDRESS),
        ("https://ann:s3cr@t@github.com/ann/affect.lib.git", ADDRESS),
        ("git@github.com:ann/affect.lib.git", ADDRESS),
        ("ssh://git@github.com:22/ann/affect.lib.git", ADDRESS),
        ("http://git.example.org:8080/lab/vision/book", "http://git.example.org:8080/lab/vision/book"),
        ("/home/ann/affectlib", None),
        ("../my.copies/ann/affectlib", None),
        ("file:///srv/ann/affectlib", None),
        ("C:/Users/ann/affectlib", None),
        ("https://github.com/ann/x; rm -r ~", None),
        ("", None),
    ],
)
def test_a_remote_becomes_a_web_address_without_its_password(remote, expected):
    assert repository.web_address(remote) == expected


def test_the_setting_comes_first_and_a_repository_around_the_project_does_not_count(tmp_path, monkeypatch):
    monkeypatch.delenv(repository.VARIABLE, raising=False)
    (tmp_path / "book").mkdir()
    for command in ("init", "remote add origin git@github.com:ann/affect.lib.git"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    assert repository.address(tmp_path / "book") is None
    (tmp_path / "book/repository.py").touch()
    assert repository.address(tmp_path / "book") == ADDRESS
    monkeypatch.setenv(repository.VARIABLE, "https://gitlab.com/bob/book")
    assert repository.address(tmp_path) == "https://gitlab.com/bob/book"
    monkeypatch.setenv(repository.VARIABLE, "bob's book")
    with pytest.raises(ValueError, match="must look like"):
        repository.address(tmp_path)


def test_both_sequences_start_by_getting_the_code():
    page = extension.with_address((chapters.ROOT / "book/setup.md").read_text("utf-8"), ADDRESS)
    for shell in ("bash", "bat"):
        assert f"```{shell}\ngit clone {ADDRESS} affectlib\ncd affectlib\npy" in page
    assert "folder that holds this project" not in page


@pytest.mark.parametrize("script", chapters.SCRIPTS, ids=lambda script: script.stem)
def test_a_chapter_for_colab_installs_first_and_links_to_the_repository(script):
    notebook = colab.standalone(jupytext.read(script), script, ADDRESS)
    listing, install = chapters.code(notebook)[0].source.splitlines()
    assert listing.endswith("> installed.txt")
    assert install.endswith(f'--constraint installed.txt "affectlib[notebooks] @ git+{ADDRESS}"')
    assert "run the next cell first" in notebook.cells[0].source
    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    for target in re.findall(r"\]\(([^)#\s]+)", text):
        assert (chapters.ROOT / target.removeprefix(f"{ADDRESS}/blob/HEAD/")).is_file(), target
        assert target.startswith(ADDRESS)
