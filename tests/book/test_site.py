"""The built book in a real browser, with nothing to reach but a server on loopback. Run `make book` first."""

import functools
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

import pytest

from book.chapters import ROOT

pytestmark = pytest.mark.site
SITE = ROOT / "_build/html"
PAGES = [
    name.removesuffix(".ipynb") + ".html"
    for name in re.findall(r"(?:file|root): (\S+)", (ROOT / "_toc.yml").read_text())
]


@pytest.fixture(scope="module")
def address():
    assert SITE.is_dir(), "Run `make book` first."
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=SITE)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/"
    server.shutdown()


@pytest.mark.parametrize("name", PAGES)
def test_page(browser, address, name):
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        problems = []
        page.on("requestfailed", lambda request: problems.append(request.url))
        page.on("response", lambda response: response.ok or problems.append(response.url))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.goto(address + name)
        page.wait_for_function(
            "[...document.querySelectorAll('.math')].every(m => m.querySelector('mjx-container'))"
        )
        assert problems == [] and page.locator("mjx-merror").count() == 0
        assert page.locator("article img").evaluate_all(
            "all => all.every(i => i.naturalWidth && i.alt.includes(' '))"
        )
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert not re.search(r"<!--|\{\{|Warning:|picture/s|\$\$|recording\(\):", page.inner_text("article"))
        assert page.locator("article details[open]").count() == 0
        assert str(ROOT) not in page.content()
        for link in set(page.locator("a[href]").evaluate_all("all => all.map(a => a.href)")):
            if link.startswith(address):
                url = urlparse(link)
                target = SITE / unquote(url.path[1:])
                assert target.is_file(), link
                assert not url.fragment or f'id="{unquote(url.fragment)}"' in target.read_text("utf-8"), link


def test_search_finds_pignistic(browser, address):
    with browser.new_page() as page:
        page.goto(address + "search.html?q=pignistic")
        link = page.locator("#search-results a", has_text="Evidence by hand").first
        assert "08_evidence_by_hand" in link.get_attribute("href")
