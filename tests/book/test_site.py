"""The built book in a real browser, with nothing to reach but a server on loopback. Run `make book` first."""

import doctest
import functools
import inspect
import json
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

import pytest
from bs4 import BeautifulSoup

import affectlib as al
from book.chapters import ROOT

pytestmark = pytest.mark.site
SITE = ROOT / "_build/html"
PAGES = [
    name.removesuffix(".ipynb") + ".html"
    for name in re.findall(r"(?:file|root): (\S+)", (ROOT / "_toc.yml").read_text())
]
ENTRY = "book/api/entries/affectlib.{}.html"
TYPESET = "[...document.querySelectorAll('.math')].every(m => m.querySelector('mjx-container'))"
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


@pytest.fixture(scope="module")
def address():
    assert SITE.is_dir(), "Run `make book` first."
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=SITE)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/"
    server.shutdown()


@pytest.mark.parametrize("name", [*PAGES, ENTRY.format("Scorer"), ENTRY.format("plots.heat_map")])
def test_page(browser, address, name):
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        problems = []
        page.on("requestfailed", lambda request: problems.append(request.url))
        page.on("response", lambda response: response.ok or problems.append(response.url))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.goto(address + name)
        page.wait_for_function(TYPESET)
        assert problems == [] and page.locator("mjx-merror").count() == 0
        assert page.locator("article img").evaluate_all(
            "all => all.every(i => i.naturalWidth && i.alt.includes(' '))"
        )
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert not re.search(r"<!--|\{\{|Warning:|picture/s|\$\$", page.inner_text("article"))
        assert page.locator("article details[open]").count() == 0
        assert str(ROOT) not in page.content()
        for link in set(page.locator("a[href]").evaluate_all("all => all.map(a => a.href)")):
            if link.startswith(address):
                url = urlparse(link)
                target = SITE / unquote(url.path[1:])
                assert target.is_file(), link
                assert not url.fragment or f'id="{unquote(url.fragment)}"' in target.read_text("utf-8"), link


@pytest.mark.parametrize("name", PAGES)
def test_everything_fits_or_says_that_it_scrolls(browser, address, name):
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        page.goto(address + name)
        page.wait_for_function(TYPESET)
        page.wait_for_timeout(200)
        for each in page.evaluate(WIDE):
            assert not each["cut"] or (each["hinted"] and each["reached"]), each
            assert not (each["cut"] and each["kind"] == "mjx-math"), each
            assert each["kind"] != "img" or each["share"] > 0.7, each
        assert page.locator("article pre").evaluate_all(
            "all => all.every(p => p.scrollWidth <= p.clientWidth + 1 || !p.parentElement.previousSibling.hidden)"
        )
        page.set_viewport_size({"width": 1280, "height": 800})
        page.wait_for_timeout(200)
        assert [each for each in page.evaluate(WIDE) if each["cut"]] == []


@pytest.mark.parametrize(
    ("query", "target"),
    [
        ("pignistic", "evidence.pignistic"),
        ("al.load_ratings", "affectlib.load_ratings"),
        ("al.score", "affectlib.score.html"),
        ("Zadeh", "08_evidence"),
    ],
)
def test_the_first_search_result(browser, address, query, target):
    with browser.new_page(viewport={"width": 360, "height": 800}) as page:
        page.goto(f"{address}search.html?q={query}")
        assert target in page.locator("#search-results a").first.get_attribute("href")
        page.get_by_text("Search finished").wait_for()
        assert page.locator("#search-results li").evaluate_all(
            "all => all.every(item => item.scrollWidth <= item.clientWidth + 1)"
        )


@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize("citation", ["Denœux, 2008", "Smets and Kennes, 1994"])
def test_a_citation_reaches_its_entry(browser, address, citation, width):
    """The entry's heading is in view, and the site's header does not cover it."""
    uncovered = """heading => {
        const box = heading.getBoundingClientRect()
        return heading.contains(document.elementFromPoint(box.left + 5, box.top + 5))
    }"""
    with browser.new_page(viewport={"width": width, "height": 800}, reduced_motion="reduce") as page:
        page.goto(address + "notebooks/08_evidence_by_hand.html")
        page.get_by_role("link", name=citation).click()
        page.wait_for_url("**/references.html#*")
        heading = page.locator("article h3", has_text=citation).element_handle()
        page.wait_for_function(uncovered, arg=heading)


@pytest.mark.parametrize("from_disk", [True, False])
def test_the_download_button_saves_the_notebook(browser, address, from_disk):
    with browser.new_page() as page:
        home = f"{SITE.as_uri()}/" if from_disk else address
        page.goto(home + "notebooks/08_evidence_by_hand.html")
        page.locator(".dropdown-download-buttons").hover()
        with page.expect_download() as download:
            page.locator("a.btn-download-source-button").click()
        assert download.value.suggested_filename == "08_evidence_by_hand.ipynb"
        cells = str(json.loads(download.value.path().read_bytes())["cells"])
    assert f"[Denœux, 2008]({home}book/references.html#den" in cells
    assert f"({home}notebooks/09_fusing_classifiers.html)" in cells and "](../" not in cells


def test_the_copy_button_leaves_out_prompts_and_results(browser, address):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.goto(address + ENTRY.format("vocabulary"))
        page.locator("button.copybtn").click(force=True)
        copied = page.evaluate("navigator.clipboard.readText()")
        assert copied == 'import affectlib as al\nal.vocabulary("threats")[:2]'


def soup(name):
    return BeautifulSoup((SITE / name).read_text("utf-8"), "html.parser")


def test_the_examples_run_as_they_are_shown():
    blocks = [
        (page.name, block.get_text())
        for page in (SITE / "book/api").rglob("*.html")
        for block in soup(page).select("article .doctest pre")
    ]
    assert len(blocks) > 80
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for name, text in blocks:
        runner.run(doctest.DocTestParser().get_doctest(text, {"al": al}, name, name, 0))
    assert runner.failures == 0


@pytest.mark.parametrize("name", [name for name in al.__all__ if hasattr(getattr(al, name), "get_params")])
def test_a_models_page_has_its_methods_and_true_attributes(name):
    page = soup(ENTRY.format(name))
    for method in ("fit", "predict"):
        assert page.find(id=f"affectlib.{name}.{method}")
    listed = re.search(r"Attributes\n\s*-+\n(.*?)\n\n", inspect.getdoc(getattr(al, name)), re.DOTALL)
    for attribute in re.findall(r"^\w+", listed[1], re.MULTILINE) if listed else ():
        assert page.find("strong", string=attribute), attribute


def test_chapters_are_numbered_and_link_to_the_api():
    page = soup("notebooks/05_admixture.html")
    sidebar = [link.get_text(strip=True) for link in page.select(".bd-sidenav a")]
    assert sidebar[1:3] == ["Setup", "1. Score a photograph"] and "15. Matched stimuli" in sidebar
    for place in ("p", "pre"):
        links = page.select(f'article {place} a[href$="#affectlib.Admixture"]')
        assert links and links[0].get_text() == "al.Admixture"


def test_each_kind_of_verdict_has_its_own_look(browser, address):
    with browser.new_page() as page:
        page.goto(address + "book/results.html")
        looks = page.locator("td .verdict").evaluate_all(
            "all => all.map(v => [v.textContent, getComputedStyle(v).background, "
            "getComputedStyle(v, '::before').content])"
        )
    words, colors, signs = map(set, zip(*looks, strict=True))
    assert len(looks) >= 26 and len(words) == len(colors) == len(signs)
