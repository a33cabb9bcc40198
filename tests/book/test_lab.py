"""The chapters in real JupyterLab, started by `make lab` in a copy of the project, with no research set."""

import contextlib
import functools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import urllib.request
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import affectlib as al
from book import chapters

pytestmark = pytest.mark.lab
MINUTES = 60_000
SETTINGS = {  # draw every cell, and not only those in view, so that the test can read them
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    for name in ("notebooks", "book", "tests/book"):
        shutil.copytree(chapters.ROOT / name, folder / name, ignore=shutil.ignore_patterns(".*", "__*"))
    for name in ("Makefile", "pyproject.toml", "README.md"):
        shutil.copy(chapters.ROOT / name, folder)
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m copy"):
        subprocess.run(["git", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder


@contextlib.contextmanager
def serving(command, folder, home):
    """The address and token of the server that `command` starts."""
    for name, settings in SETTINGS.items():
        file = home / f"lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "AFFECTLIB_DATA")
    environment = os.environ | dict.fromkeys(names, str(home))
    server = subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True)
    try:
        wait_until(lambda: any(file.stat().st_size for file in home.glob("jpserver-*.json")))
        details = json.loads(next(home.glob("jpserver-*.json")).read_bytes())
        yield details["url"], details["token"]
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


OPTIONS = ["--no-browser", "--allow-root", "--ip=127.0.0.1"]


@pytest.fixture(scope="module")
def lab(project, tmp_path_factory):
    make = ["make", "lab", f"VENV={sys.prefix}", f"--assume-old={sys.prefix}/.affectlib-installed"]
    with serving(
        [*make, f"LAB_OPTIONS={' '.join(OPTIONS)}"], project, tmp_path_factory.mktemp("home")
    ) as server:
        yield server


def wait_until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.2)


@contextlib.contextmanager
def opened(browser, server, path):
    address, token = server
    with browser.new_page(viewport={"width": 1300, "height": 1000}) as page:
        page.set_default_timeout(2 * MINUTES)
        page.goto(f"{address}lab/tree/{path}?reset&token={token}")
        page.locator(".jp-MarkdownCell .jp-RenderedMarkdown h1").wait_for()
        page.get_by_text(re.compile(r"\| Idle")).wait_for()
        yield page
    for session in request(server, "sessions"):
        request(server, f"sessions/{session['id']}", "DELETE")


def request(server, path, method="GET"):
    address, token = server
    asked = urllib.request.Request(
        f"{address}api/{path}", headers={"Authorization": f"token {token}"}, method=method
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(asked) as answer:
        return json.loads(answer.read() or "null")


def menu(page, title, entry):
    page.locator(".lm-MenuBar-itemLabel", has_text=title).click()
    page.locator(".lm-Menu-itemLabel").get_by_text(entry, exact=True).click()


def run_all(page):
    menu(page, "Edit", "Clear Outputs of All Cells")
    menu(page, "Run", "Run All Cells")
    page.locator(".jp-CodeCell .jp-OutputArea-output").first.wait_for()
    expect(page.locator(".jp-InputPrompt", has_text="*")).to_have_count(0, timeout=10 * MINUTES)
    problems = page.locator("[data-mime-type$='.stderr'], [data-mime-type$='.error']")
    assert problems.all_inner_texts() == []


def edit_and_save(page, script, words):
    assert words not in script.read_text("utf-8")
    page.locator(".jp-CodeCell .cm-content", has_text="# Your answer").first.click()
    page.keyboard.press("End")
    page.keyboard.type(f": {words}")
    page.keyboard.press("Control+s")
    wait_until(lambda: words in script.read_text("utf-8"))
    wait_until(lambda: words in script.with_suffix(".ipynb").read_text("utf-8"))


@pytest.mark.parametrize("script", chapters.SCRIPTS, ids=lambda script: script.stem)
def test_chapter_reads_whole_and_a_plain_save_changes_no_text(browser, lab, project, script):
    with opened(browser, lab, f"notebooks/{script.stem}.ipynb") as page:
        prose = page.locator(".jp-MarkdownCell .jp-RenderedMarkdown")
        texts = r"[...cell.querySelectorAll(':not(code, code *)')].flatMap(part => [...part.childNodes])"
        is_typeset = rf"cell => !{texts}.some(node => /\$|\\qquad/.test(node.nodeValue ?? ''))"
        wait_until(lambda: all(prose.evaluate_all(f"all => all.map({is_typeset})")), 60)
        assert not re.search(r"\{[\w:]+\}|<!--|</?details|```", "".join(prose.all_inner_texts()))
        assert page.locator("mjx-merror").count() == 0
        assert prose.locator("details").count() >= 2
        assert prose.locator("details pre:visible").count() == 0
        expect(page.locator(".jp-CodeCell").last.locator(".cm-content")).to_be_hidden()
        assert page.locator(".jp-Notebook img").evaluate_all("all => all.every(i => i.naturalWidth)")
        targets = prose.locator("a[href*='/files/']").evaluate_all("all => all.map(a => a.href)")
        assert len(targets) == len(re.findall(r"\]\([^:)]+\.(?:md|ipynb)", script.read_text("utf-8")))
        assert [url for url in targets if not page.request.get(url).ok] == []

        copy = project / "notebooks" / script.name
        before = copy.stat().st_mtime_ns
        page.keyboard.press("Control+s")
        wait_until(lambda: copy.stat().st_mtime_ns != before and copy.stat().st_size)
        assert copy.read_text("utf-8") == script.read_text("utf-8")


def test_a_link_opens_a_readable_page(browser, lab):
    with opened(browser, lab, "notebooks/01_score_a_photograph.ipynb") as page:
        page.get_by_role("link", name="model card").click()
        expect(page.locator(".jp-MarkdownViewer h1")).to_contain_text("Model card", timeout=MINUTES)


def test_run_edit_and_save_leave_the_tests_green(browser, lab, project):
    script = project / "notebooks/02_what_viewers_feel.py"
    script.write_text(script.read_text("utf-8").replace("Ten people look", "Ten friends look"), "utf-8")
    with opened(browser, lab, f"notebooks/{script.stem}.ipynb") as page:
        expect(page.locator(".jp-Notebook")).to_contain_text("Ten friends look")
        run_all(page)
        expect(page.locator(".jp-Notebook")).to_contain_text("uses the simulated set in place of flickr_ldl")
        assert page.locator("details pre:visible").count() == 0
        edit_and_save(page, script, "my own guess")
    assert "Ten friends look" in script.with_suffix(".ipynb").read_text("utf-8")
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "tests/book/test_notebooks.py"], cwd=project, check=True
    )


def test_pairs_stay_in_step_from_the_notebooks_folder_too(browser, project, tmp_path):
    script = project / "notebooks/08_evidence_by_hand.py"
    with (
        serving([sys.executable, "-m", "jupyterlab", *OPTIONS], script.parent, tmp_path) as server,
        opened(browser, server, f"{script.stem}.ipynb") as page,
    ):
        edit_and_save(page, script, "three tenths")


def test_uploads_are_scored_or_refused(browser, lab, tmp_path):
    cat = np.array(Image.open(al.sample_photos()["cat"]).resize((2700, 1800)))
    grain = np.random.default_rng(0).integers(0, 8, cat.shape, np.uint8)
    Image.fromarray(cat | grain).save(tmp_path / "<i>large.tif")
    assert (tmp_path / "<i>large.tif").stat().st_size > 14e6
    with open(tmp_path / "huge.jpg", "wb") as file:
        file.truncate(201_000_000)
    (tmp_path / "notes.jpg").write_text("no picture")
    answers = {
        "huge.jpg": "huge.jpg is over the upload limit of 200 MB",
        "<i>large.tif": "a cat (+",
        "notes.jpg": "notes.jpg: not a picture",
    }
    with opened(browser, lab, "notebooks/01_score_a_photograph.ipynb") as page:
        run_all(page)
        for name, answer in answers.items():
            with page.expect_file_chooser() as chooser:
                page.get_by_role("button", name="Upload a picture").click()
            chooser.value.set_files(tmp_path / name)
            expect(page.locator(".widget-html-content")).to_contain_text(answer, timeout=MINUTES)


def test_the_first_cells_line_gets_a_set(browser, lab, tmp_path, draw):
    """It shows the terms, asks, and downloads: here, two pictures from a server on loopback."""
    draw(tmp_path / "set", "awe_1.jpg", "sad_2.jpg")
    shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set")
    server = HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cell = f"""
import dataclasses, os
from affectlib import chapter
from affectlib.datasets.catalog import CATALOG
os.environ.update(AFFECTLIB_DATA={str(tmp_path / "data")!r}, NO_PROXY="127.0.0.1")
local = dict(url="http://127.0.0.1:{server.server_port}/set.zip", sizes=(2,), fingerprint=None)
CATALOG["artphoto"] = dataclasses.replace(CATALOG["artphoto"], **local)
%run -m affectlib data artphoto
chapter.load("artphoto")"""
    with opened(browser, lab, "notebooks/03_low_level_features.ipynb") as page:
        page.locator(".jp-CodeCell .cm-content", has_text="# Your answer").first.click()
        page.keyboard.press("End")
        page.keyboard.insert_text(cell)
        page.keyboard.press("Control+Enter")
        page.locator(".jp-Stdin-input").fill("y")
        expect(page.locator(".jp-Notebook")).to_contain_text("For research only")
        page.keyboard.press("Enter")
        expect(page.locator(".jp-Notebook")).to_contain_text("real ratings of 2 pictures", timeout=MINUTES)
        assert page.locator("[data-mime-type$='.stderr']").all_inner_texts() == []
    server.shutdown()
