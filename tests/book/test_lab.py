"""The chapters in real JupyterLab, started by `make lab` in a copy of the project, with no research set."""

import contextlib
import functools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import affectlib as al
from book import chapters

pytestmark = pytest.mark.lab
MINUTES = 60_000
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # draw every cell, so that a test can read it
    "docmanager-extension/plugin": {"autosaveInterval": 1},  # an autosave, if there is one, comes at once
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
FIRST = "notebooks/01_score_a_photograph.ipynb"
# Keeps the widget's states, from when its text first changes: the menu's choice, the visible preview, and the text.
WATCH = """() => {
    const box = document.querySelector('.widget-vbox')
    const preview = box.querySelector('img')
    const text = box.querySelector('.widget-html-content')
    const before = text.innerText
    window.states = []
    const look = () => {
        if (!states.length && text.innerText === before) return
        const picture = preview.checkVisibility() ? preview.src : null
        states.push([box.querySelector('select').value, picture, text.innerText])
    }
    window.watcher?.disconnect()
    window.watcher = new MutationObserver(look)
    watcher.observe(box, {subtree: true, childList: true, attributes: true})
}"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    for name in ("notebooks", "book", "tests/book"):
        shutil.copytree(chapters.ROOT / name, folder / name, ignore=shutil.ignore_patterns(".*", "__*"))
    for name in ("Makefile", "pyproject.toml", "README.md", ".gitignore", "_toc.yml"):
        shutil.copy(chapters.ROOT / name, folder)
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m copy"):
        subprocess.run(["git", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def serving(command, folder, home):
    """The address and token of the server that `command` starts."""
    for name, settings in SETTINGS.items():
        file = home / f"lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "AFFECTLIB_DATA")
    environment = os.environ | dict.fromkeys(names, str(home))
    with socket.create_server(("127.0.0.1", 0)) as free:  # or two workers' servers race for 8888
        port = free.getsockname()[1]
    environment["JUPYTER_PORT"] = str(port)
    server = subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True)
    try:
        wait_until(lambda: is_listening(port))
        wait_until(lambda: any(file.stat().st_size for file in home.glob("jpserver-*.json")))
        details = json.loads(next(home.glob("jpserver-*.json")).read_bytes())
        yield details["url"], details["token"]
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


OPTIONS = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"]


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
        time.sleep(0.1)


@pytest.fixture(scope="module")
def page(browser, lab):
    """One window for all tests, since JupyterLab takes longer to load than a notebook."""
    address, token = lab
    with browser.new_page(viewport={"width": 1300, "height": 1000}) as page:
        page.set_default_timeout(2 * MINUTES)
        page.goto(f"{address}lab?reset&token={token}")
        page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        yield page


def command(page, name, **arguments):
    """Start one of JupyterLab's commands, as its menu entry does."""
    page.evaluate("([name, given]) => void jupyterapp.commands.execute(name, given)", [name, arguments])


def close_all(page):
    """Close every tab without saving, and shut down every kernel."""
    page.evaluate("[...jupyterapp.shell.widgets('main')].forEach(tab => tab.context && tab.dispose())")
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")


def open_notebook(page, path, kernel=True):
    command(page, "docmanager:open", path=path, kernelPreference={} if kernel else {"canStart": False})
    page.locator(".jp-MarkdownCell .jp-RenderedMarkdown h1").wait_for()
    if kernel:
        page.locator("#jp-main-statusbar", has_text="| Idle").wait_for()


@contextlib.contextmanager
def opened(page, path, kernel=True):
    try:
        open_notebook(page, path, kernel)
        yield
    finally:
        close_all(page)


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


def save(page):
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")


def changed(project):
    status = subprocess.run(["git", "status", "--short"], cwd=project, check=True, capture_output=True)
    return status.stdout.decode().splitlines()


@pytest.fixture
def clean(project):
    """The project as it was committed, whatever earlier tests have saved."""
    subprocess.run(["git", "restore", "."], cwd=project, check=True)
    return project


def edit_and_save(page, script, words):
    assert words not in script.read_text("utf-8")
    page.locator(".jp-CodeCell .cm-content", has_text="# Your answer").first.click()
    page.keyboard.press("End")
    page.keyboard.type(f": {words}")
    page.keyboard.press("Control+s")
    wait_until(lambda: words in script.read_text("utf-8"))
    wait_until(lambda: words in script.with_suffix(".ipynb").read_text("utf-8"))


@pytest.mark.parametrize("script", chapters.SCRIPTS, ids=lambda script: script.stem)
def test_notebook_reads_whole_and_a_plain_save_changes_no_text(page, clean, script):
    path = script.relative_to(chapters.ROOT)
    text = script.read_text("utf-8")
    with opened(page, path.with_suffix(".ipynb").as_posix(), kernel=False):
        prose = page.locator(".jp-MarkdownCell .jp-RenderedMarkdown")
        expect(prose).to_have_count(text.count("# %% [markdown]"), timeout=MINUTES)
        texts = r"[...cell.querySelectorAll(':not(code, code *)')].flatMap(part => [...part.childNodes])"
        is_typeset = rf"cell => !{texts}.some(node => /\$|\\qquad/.test(node.nodeValue ?? ''))"
        wait_until(lambda: all(prose.evaluate_all(f"all => all.map({is_typeset})")), 60)
        assert not re.search(r"\{[\w:]+\}|<!--|</?details|```", "".join(prose.all_inner_texts()))
        assert page.locator("mjx-merror").count() == 0
        expect(prose.locator("details")).to_have_count(text.count("<details>"))
        assert prose.locator("details pre:visible").count() == 0
        expect(page.locator(".jp-CodeCell .jp-InputPlaceholder")).to_have_count(text.count('"hide-input"'))
        assert page.locator(".jp-Notebook img").evaluate_all("all => all.every(i => i.naturalWidth)")
        links = prose.locator("a[href*='/files/']")
        expect(links).to_have_count(len(re.findall(r"\]\([^:)]+\.(?:md|ipynb)", text)))
        targets = set(links.evaluate_all("all => all.map(a => a.href.split('#')[0])"))
        assert [url for url in targets if not page.request.get(url).ok] == []

        copy = clean / path
        before = copy.stat().st_mtime_ns
        save(page)
        assert copy.stat().st_mtime_ns != before
        assert copy.read_text("utf-8") == text


def test_a_citation_reaches_its_entry(page):
    """The first link opens the bibliography, and the others move it: down, and then up again."""
    citations = {"Shafer, 1976": "Shafer", "Smets and Kennes, 1994": "Smets", "Denœux, 2008": "Denœux"}
    with opened(page, "notebooks/08_evidence_by_hand.ipynb", kernel=False):
        for citation, author in citations.items():
            page.locator("#jp-main-dock-panel .lm-TabBar-tab", has_text="08_evidence").click()
            page.locator(".jp-Notebook a", has_text=citation).first.click()
            entry = page.locator(".jp-MarkdownViewer h3", has_text=author)
            expect(entry).to_be_in_viewport(timeout=MINUTES / 4)
            expect(page.locator(".jp-MarkdownViewer h1")).not_to_be_in_viewport()


def test_a_link_reaches_a_section_of_another_notebook(page, project):
    (project / "link.md").write_text("[The echo](notebooks/08_evidence_by_hand.ipynb#the-echo)")
    try:
        command(page, "docmanager:open", path="link.md")
        page.get_by_role("link", name="The echo").click()
        expect(page.locator(".jp-Notebook h2", has_text="The echo")).to_be_in_viewport(timeout=MINUTES / 4)
    finally:
        close_all(page)
        (project / "link.md").unlink()


def test_nothing_is_saved_unless_the_reader_saves(page, clean):
    with opened(page, "notebooks/08_evidence_by_hand.ipynb"):
        run_all(page)
        menu(page, "Kernel", "Restart Kernel…")
        page.locator(".jp-Dialog .jp-mod-accept").click()
        page.wait_for_timeout(3000)  # three times the interval of an autosave
        assert changed(clean) == []
        menu(page, "File", "Close Tab")
        page.locator(".jp-Dialog button", has_text="Discard").click()
        expect(page.locator(".jp-Notebook")).to_have_count(0)
    assert changed(clean) == []


def test_run_edit_and_save_leave_the_tests_green(page, clean):
    script = clean / "notebooks/02_what_viewers_feel.py"
    before = script.read_text("utf-8")
    script.write_text(before.replace("**You will learn**", "**You will find out**"), "utf-8")
    with opened(page, f"notebooks/{script.stem}.ipynb"):
        expect(page.locator(".jp-Notebook")).to_contain_text("You will find out")
        run_all(page)
        expect(page.locator(".jp-Notebook")).to_contain_text("ratings of 900 pictures")
        assert page.locator("details pre:visible").count() == 0
        edit_and_save(page, script, "my own guess")
    assert "You will find out" in script.with_suffix(".ipynb").read_text("utf-8")
    tests = [sys.executable, "-m", "pytest", "-q", "tests/book/test_notebooks.py", "-k", script.stem]
    subprocess.run(tests, cwd=clean, check=True)


def test_pairs_stay_in_step_from_the_notebooks_folder_too(page, clean, tmp_path):
    """The server does the pairing, so the requests of opening and saving need no second window."""
    script = clean / "notebooks/08_evidence_by_hand.py"
    with serving([sys.executable, "-m", "jupyterlab", *OPTIONS], script.parent, tmp_path) as (address, token):
        url = f"{address}api/contents/{script.stem}.ipynb?token={token}"
        model = page.request.get(url).json()
        model["content"]["cells"][-1]["source"] += "\n\nThree tenths, I guess."
        assert page.request.put(url, data=model).ok
    for file in (script, script.with_suffix(".ipynb")):
        assert "Three tenths, I guess." in file.read_text("utf-8")


def upload(page, file):
    with page.expect_file_chooser() as chooser:
        page.locator(".widget-vbox button", has_text="Upload a picture").click()
    chooser.value.set_files(file)


def wait_for_answer(page, words):
    expect(page.locator(".widget-html-content")).to_contain_text(words, timeout=MINUTES)


def scored_states(page):
    """Of the states that `WATCH` has kept, those with scores."""
    return [(choice, picture, text) for choice, picture, text in page.evaluate("states") if "valence" in text]


def copy_of(sample, path):
    path.parent.mkdir(exist_ok=True)
    return shutil.copy(al.sample_photos()[sample], path)


class TestTheWidget:
    """In one run of chapter 1. The last test ends it, so one that comes later starts another."""

    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def closed_afterwards(page):
        yield
        close_all(page)

    @pytest.fixture(autouse=True)
    def running(self, page):
        if page.locator(".widget-vbox").count() == 0:
            close_all(page)
            open_notebook(page, FIRST)
            run_all(page)
            page.locator(".widget-vbox").wait_for()

    def test_uploads_are_scored_or_refused(self, page, tmp_path):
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
        for name, answer in answers.items():
            page.evaluate(WATCH)
            upload(page, tmp_path / name)
            wait_for_answer(page, answer)
            assert [text for _, _, text in scored_states(page) if answer not in text] == []
        expect(page.locator(".widget-image")).to_be_hidden()

    def test_two_uploads_of_one_name_keep_their_own_scores(self, page, tmp_path):
        """The second is sent without waiting for the scores of the first."""
        reasons = {"photo.png": "a hot drink (+", "photo.png (2)": "a cat (+"}
        page.evaluate(WATCH)
        upload(page, copy_of("coffee", tmp_path / "monday/photo.png"))
        upload(page, copy_of("cat", tmp_path / "tuesday/photo.png"))
        wait_for_answer(page, "a cat (+")
        texts_by_picture = {}
        for choice, picture, text in scored_states(page):
            assert choice in reasons and reasons[choice] in text
            assert picture is None or texts_by_picture.setdefault(picture, text) == text
        page.get_by_label("Picture", exact=True).select_option("photo.png")
        wait_for_answer(page, "a hot drink (+")

    def test_a_typed_phrase_shows_that_it_is_waiting(self, page):
        page.evaluate(WATCH)
        page.get_by_label("Concepts", exact=True).fill("a cup of coffee")
        page.keyboard.press("Enter")
        wait_for_answer(page, "a cup of coffee: ")
        texts = [text for _, _, text in page.evaluate("states")]
        assert any("Waiting" in text for text in texts)
        assert "Waiting" not in texts[-1]

    def test_saved_and_opened_again_it_shows_no_error(self, page):
        save(page)
        close_all(page)
        open_notebook(page, FIRST)
        output = page.locator(".jp-CodeCell", has_text="al.explorer(").locator(".jp-OutputArea-output")
        expect(output).to_contain_text("Run the notebook")
        expect(page.locator(".jp-Notebook")).not_to_contain_text("Error displaying widget")


def test_the_first_cells_line_gets_a_set(page, tmp_path, draw):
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
    with opened(page, "notebooks/08_evidence_by_hand.ipynb"):
        page.locator(".jp-CodeCell .cm-content", has_text="# Your answer").first.click()
        page.keyboard.press("End")
        page.keyboard.insert_text(cell)
        page.keyboard.press("Control+Enter")
        page.locator(".jp-Stdin-input").fill("y")
        expect(page.locator(".jp-Notebook")).to_contain_text("For research only")
        page.keyboard.press("Enter")
        expect(page.locator(".jp-Notebook")).to_contain_text("ratings of 2 pictures", timeout=MINUTES)
        assert page.locator("[data-mime-type$='.stderr']").all_inner_texts() == []
    server.shutdown()
