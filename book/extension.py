"""The book's Sphinx extension: the repository's address, marked verdicts, links to the API, search, downloads."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from docutils import nodes

from . import colab, links, repository, search

# Those that the theme has icons for.
HOSTS = {"github.com": "github", "gitlab.com": "gitlab", "bitbucket.org": "bitbucket"}
WITHOUT_ADDRESS = "Paste this into a terminal, in the folder that holds this project:\n\n```bash\n"
ANSWERS = {"yes": "holds", "no": "fails", "reversed": "reversed", "not shown": "unshown", "possibly": "open"}


def _add_buttons(app: Any, config: Any) -> None:
    address = config.repository = repository.address(Path(app.srcdir))
    options = config.html_theme_options
    options |= {"repository_url": address or "", "launch_buttons": {}}
    if address is None:
        return
    options["repository_provider"] = HOSTS.get(urlparse(address).netloc, "gitlab")
    options["use_repository_button"] = True
    if repository.is_on_github(address):
        options["repository_branch"] = colab.BRANCH
        options["launch_buttons"] = {"colab_url": "https://colab.research.google.com"}


def with_address(setup_page: str, address: str) -> str:
    """The setup page, with the commands that get the code at the start of each sequence."""
    get_code = f"git clone {address} affectlib\ncd affectlib\n"
    if WITHOUT_ADDRESS not in setup_page:
        raise ValueError("The setup page has lost the sentence that the repository's address replaces.")
    page = setup_page.replace(WITHOUT_ADDRESS, f"Paste this into a terminal:\n\n```bash\n{get_code}")
    return page.replace(", in the folder that holds this project:\n\n```bat\n", f":\n\n```bat\n{get_code}")


def _fill_in_address(app: Any, page: str, source: list[str]) -> None:
    if page == "book/setup" and app.config.repository:
        source[0] = with_address(source[0], app.config.repository)


def _mark_verdicts(app: Any, tree: nodes.document) -> None:
    if app.env.docname != "book/results":
        return
    for words in tree.findall(nodes.emphasis):
        if kind := ANSWERS.get(words.astext()):
            words["classes"] += ["verdict", kind]


def _drop_thebe(app: Any, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Jupyter Book adds the live-code scripts twice, which throws in the browser. The book does not use them."""
    scripts = context["script_files"]
    scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename} {s.attributes}".lower()]


def _wrap_sources(app: Any, error: Exception | None) -> None:
    """A page that was opened from disk may not download a file, but it may load a script. See book.js."""
    for source in list(Path(app.outdir, "_sources").rglob("*.*")):
        if source.suffix != ".js":
            arguments = json.dumps([source.name, source.read_text("utf-8")])
            source.with_name(f"{source.name}.js").write_text(f"saveSource(...{arguments});")


def setup(app: Any) -> dict[str, bool]:
    app.add_config_value("repository", None, "env", (str, type(None)))
    app.add_search_language(search.EnglishWithNames)
    app.connect("config-inited", _add_buttons)
    app.connect("source-read", _fill_in_address)
    app.connect("doctree-read", _mark_verdicts)
    app.connect("doctree-read", search.index_commands)
    app.connect("doctree-resolved", links.link_prose)
    app.connect("doctree-resolved", links.link_docstrings)
    app.connect("html-page-context", links.link_code)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("build-finished", _wrap_sources)
    return {"parallel_read_safe": True}
