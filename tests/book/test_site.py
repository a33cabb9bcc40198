"""The built book in a real browser, with nothing to reach but a server on loopback. Run `make book` first."""

import ast
import doctest
import functools
import inspect
import json
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

import pytest
from bs4 import BeautifulSoup, SoupStrainer

import affectlib as al
from book.chapters import ROOT
from book.search import COMMANDS

pytestmark = pytest.mark.site
SITE = ROOT / "_build/html"
PAGES = [
    name.removesuffix(".ipynb") + ".html"
    for name in re.findall(r"(?:file|root): (\S+)", (ROOT / "_toc.yml").read_text())
]
ENTRY = "book/api/entries/affectlib.{}.html"
PHONE, DESKTOP = 390, 1280
TYPESET = "[...document.querySelectorAll('.math')].every(m => m.querySelector('mjx-container'))"
# After the fonts, book.js needs a frame to fit the equations and one to set the hints.
SETTLE = """async () => {
    await window.MathJax?.startup?.promise
    await document.fonts.ready
    for (let frames = 0; frames < 3; frames++) await new Promise(requestAnimationFrame)
}"""
# For each table, equation and figure: whether it is cut off, whether a hint says so, and the rest of it can be reached.
WIDE = """() => [...document.querySelectorAll('article :is(table, mjx-container[display] mjx-math, .cell_output img)')]
    .filter(element => element.checkVisibility()).map(element => {
        const box = element.closest('.sideways')
        const edge = Math.min(box.getBoundingClientRect().right, innerWidth)
        const beyond = () => element.getBoundingClientRect().right - edge
        const cut = beyond() > 1
        box.scrollLeft = 9999
        const reached = beyond() <= 1
        box.scrollLeft = 0
        return {kind: element.localName, cut, reached, hinted: box.previousElementSibling.checkVisibility(),
                share: element.width / element.naturalWidth, text: element.textContent.slice(0, 80)}
    })"""


class Cached(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Cache-Control", "max-age=3600")
        super().end_headers()


@pytest.fixture(scope="module")
def address():
    assert SITE.is_dir(), "Run `make book` first."
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Cached, directory=SITE))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/"
    server.shutdown()


@pytest.fixture(scope="module")
def window(browser):
    """One for all tests, since a new one fetches and compiles the theme and MathJax again."""
    with browser.new_page(reduced_motion="reduce", permissions=["clipboard-read", "clipboard-write"]) as page:
        yield page


@pytest.fixture
def page(window):
    """The window, without the marks of an earlier search."""
    yield window
    window.evaluate("localStorage.clear()")


@pytest.fixture
def problems(page):
    """Each error of a script, and each failed request but those that leaving the last page has aborted."""
    found = []
    listeners = {
        "requestfailed": lambda request: "ABORTED" in request.failure or found.append(request.url),
        "response": lambda response: response.ok or found.append(response.url),
        "pageerror": lambda error: found.append(str(error)),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    yield found
    for event, listener in listeners.items():
        page.remove_listener(event, listener)


def resize(page, width):
    page.set_viewport_size({"width": width, "height": 800})


@functools.cache
def source_of(path):
    return (SITE / unquote(path[1:])).read_text("utf-8")


def check_content(page):
    assert page.evaluate("document.querySelector('mjx-merror, article details[open]')") is None
    assert page.evaluate(
        "[...document.querySelectorAll('article img')].every(i => i.naturalWidth && i.alt.includes(' '))"
    )
    text = page.evaluate("document.querySelector('article').innerText")
    assert not re.search(r"<!--|\{\{|Warning:|picture/s|\$\$", text)
    assert str(ROOT) not in page.content()


def check_links(page, address):
    for link in set(page.evaluate("[...document.links].map(a => a.href)")):
        if link.startswith(address):
            url = urlparse(link)
            assert (SITE / unquote(url.path[1:])).is_file(), link
            assert not url.fragment or f'id="{unquote(url.fragment)}"' in source_of(url.path), link


def check_that_everything_fits_or_says_that_it_scrolls(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for each in page.evaluate(WIDE):
        assert not each["cut"] or (each["hinted"] and each["reached"]), each
        assert not (each["cut"] and each["kind"] == "mjx-math"), each
        assert each["kind"] != "img" or each["share"] > 0.7, each
    assert page.evaluate("""[...document.querySelectorAll('article pre')].every(
        p => p.scrollWidth <= p.clientWidth + 1 || !p.parentElement.previousSibling.hidden)""")


@pytest.mark.parametrize("name", [*PAGES, ENTRY.format("Scorer"), ENTRY.format("plots.heat_map")])
def test_page(page, problems, address, name):
    resize(page, PHONE)
    page.goto(address + name)
    page.wait_for_function(TYPESET)
    page.evaluate(SETTLE)
    check_content(page)
    check_links(page, address)
    check_that_everything_fits_or_says_that_it_scrolls(page)

    resize(page, DESKTOP)
    page.evaluate(SETTLE)
    assert [each for each in page.evaluate(WIDE) if each["cut"]] == []
    assert problems == []


def search(page, address, query):
    """The results, once each has its summary."""
    resize(page, 360)
    page.goto(f"{address}search.html?q={query}")
    page.get_by_text("Search finished").wait_for()
    page.wait_for_function(
        "[...document.querySelectorAll('ul.search li')].every(li => li.children.length > 1)"
    )
    return page.locator("#search-results li")


@pytest.mark.parametrize(
    ("query", "target"),
    [
        ("pignistic", "evidence.pignistic"),
        ("al.load_ratings", "affectlib.load_ratings"),
        ("al.score", "affectlib.score.html"),
        ("al.norms", "affectlib.norms.html"),
        ("al.SIGLIP", "api/features.html"),
        ("Zadeh", "08_evidence"),
        ("affectlib norms", "book/studies.html"),
        ("affectlib match", "book/stimuli.html"),
    ],
)
def test_the_first_search_result(page, address, query, target):
    results = search(page, address, query)
    assert target in results.locator("a").first.get_attribute("href")
    assert results.evaluate_all("all => all.every(item => item.scrollWidth <= item.clientWidth + 1)")
    assert not re.search(r"\.pdf|\bContents\b", " ".join(results.all_inner_texts()))


def test_a_search_for_a_name_finds_only_pages_that_have_it(page, address):
    links = search(page, address, "al.score").locator("a").evaluate_all("all => all.map(a => a.pathname)")
    assert "/notebooks/01_score_a_photograph.html" in links
    for link in links:
        assert "al.score" in soup(link[1:]).article.get_text().lower(), link


def test_each_command_is_indexed_at_a_section_that_exists():
    for name, commands in COMMANDS.items():
        page = soup(f"{name}.html").article
        for command, section in commands.items():
            assert f"affectlib {command}" in (page.find(id=section) if section else page).get_text()


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
@pytest.mark.parametrize("citation", ["Denœux, 2008", "Smets and Kennes, 1994"])
def test_a_citation_reaches_its_entry(page, address, citation, width):
    """The entry's heading is in view, and the site's header does not cover it."""
    uncovered = """heading => {
        const box = heading.getBoundingClientRect()
        return heading.contains(document.elementFromPoint(box.left + 5, box.top + 5))
    }"""
    resize(page, width)
    page.goto(address + "notebooks/08_evidence_by_hand.html")
    page.get_by_role("link", name=citation).click()
    page.wait_for_url("**/references.html#*")
    heading = page.locator("article h3", has_text=citation).element_handle()
    page.wait_for_function(uncovered, arg=heading)


@pytest.mark.parametrize("from_disk", [True, False])
def test_the_download_button_saves_the_notebook(page, address, from_disk):
    home = f"{SITE.as_uri()}/" if from_disk else address
    resize(page, DESKTOP)
    page.goto(home + "notebooks/08_evidence_by_hand.html")
    page.locator(".dropdown-download-buttons").hover()
    with page.expect_download() as download:
        page.locator("a.btn-download-source-button").click()
    assert download.value.suggested_filename == "08_evidence_by_hand.ipynb"
    cells = str(json.loads(download.value.path().read_bytes())["cells"])
    assert f"[Denœux, 2008]({home}book/references.html#den" in cells
    assert f"({home}notebooks/09_fusing_classifiers.html)" in cells and "](../" not in cells


def test_the_copy_button_leaves_out_prompts_and_results(page, address):
    resize(page, DESKTOP)
    page.goto(address + ENTRY.format("vocabulary"))
    page.locator("button.copybtn").click(force=True)
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == 'import affectlib as al\nal.vocabulary("threats")[:2]'


def soup(name, part="article"):
    return BeautifulSoup((SITE / name).read_text("utf-8"), "html.parser", parse_only=SoupStrainer(part))


def examples_in(text):
    return tuple((example.source, example.want) for example in doctest.DocTestParser().get_examples(text))


def test_the_examples_run_as_they_are_shown(beside_photos):
    """A block that is all of a docstring's examples, to the letter, has run with the docstrings."""
    tested = {
        examples_in(ast.get_docstring(node) or "")
        for file in (ROOT / "affectlib").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
    }
    blocks = [
        (page.name, block.get_text())
        for page in (SITE / "book/api").rglob("*.html")
        for block in soup(page).select("article .doctest pre")
    ]
    assert len(blocks) > 80
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for name, text in blocks:
        if examples_in(text) not in tested:
            runner.run(doctest.DocTestParser().get_doctest(text, {"al": al}, name, name, 0))
    assert runner.failures == 0


@pytest.mark.parametrize(
    ("entry", "name", "target"),
    [
        ("score", "extract", "extract"),
        ("score", "Scorer.adapt", "Scorer.adapt"),
        ("matching_report", "match_stimuli", "match_stimuli"),
        ("Scorer", "BEST_BLOCKS", "BEST_BLOCKS"),
        ("Scorer", "score", None),  # its own method
    ],
)
def test_a_public_name_in_a_docstring_links_to_its_entry(entry, name, target):
    links = soup(ENTRY.format(entry)).article.find_all("a", string=name)
    assert {link["href"].partition("#affectlib.")[2] for link in links} == {target} - {None}


@pytest.mark.parametrize("name", [name for name in al.__all__ if hasattr(getattr(al, name), "get_params")])
def test_a_models_page_has_its_methods_and_true_attributes(name):
    page = soup(ENTRY.format(name))
    for method in ("fit", "predict"):
        assert page.find(id=f"affectlib.{name}.{method}")
    listed = re.search(r"Attributes\n\s*-+\n(.*?)\n\n", inspect.getdoc(getattr(al, name)), re.DOTALL)
    for attribute in re.findall(r"^\w+", listed[1], re.MULTILINE) if listed else ():
        assert page.find("strong", string=attribute), attribute


def test_chapters_are_numbered_and_link_to_the_api():
    page = soup("notebooks/05_admixture.html", "body")
    sidebar = [link.get_text(strip=True) for link in page.select(".bd-sidenav a")]
    assert sidebar[1:3] == ["Setup", "1. Score a photograph"] and "15. Matched stimuli" in sidebar
    for place in ("p", "pre"):
        links = page.select(f'article {place} a[href$="#affectlib.Admixture"]')
        assert links and links[0].get_text() == "al.Admixture"


def test_each_kind_of_verdict_has_its_own_look(page, address):
    page.goto(address + "book/results.html")
    looks = page.locator("td .verdict").evaluate_all(
        "all => all.map(v => [v.textContent, getComputedStyle(v).background, "
        "getComputedStyle(v, '::before').content])"
    )
    words, colors, signs = map(set, zip(*looks, strict=True))
    assert len(looks) >= 26 and len(words) == len(colors) == len(signs)
