"""Linking the library's names, in prose, docstrings and code, to their entries in the API."""

import re
from typing import Any

from docutils import nodes
from sphinx import addnodes

CALL = re.compile(r"(?P<name>[A-Za-z_][\w.]*)(\(.*\))?")
MODULES = ("al", "chapter", "evidence", "low_level", "metrics", "plots")  # as the chapters import them
# A dotted name that starts with one of them, as Pygments marks it up.
HIGHLIGHTED = re.compile(
    rf'(?<!\.</span>)<span class="n">(?:{"|".join(MODULES)})</span>'
    r'(?:<span class="o">\.</span><span class="n">\w+</span>)+'
)


def _address(app: Any, page: str, name: str) -> str | None:
    """Where `name` is described, seen from `page`."""
    name = name.removeprefix("al.").removeprefix("affectlib.")
    entry = app.env.get_domain("py").objects.get(f"affectlib.{name}")
    if entry is None or entry.docname == page:
        return None
    return f"{app.builder.get_relative_uri(page, entry.docname)}#{entry.node_id}"


def _link(words: nodes.Element, address: str) -> None:
    code = nodes.literal(text=words.astext())
    words.replace_self(nodes.reference("", "", code, internal=True, refuri=address))


def link_prose(app: Any, tree: nodes.document, page: str) -> None:
    """A lone word counts only if it is a class or has an underscore."""
    for literal in list(tree.findall(nodes.literal)):
        call = CALL.fullmatch(literal.astext())
        if call is None or isinstance(literal.parent, nodes.reference | nodes.title):
            continue
        is_plain_word = call["name"].isalpha() and call["name"].islower()
        if not is_plain_word and (address := _address(app, page, call["name"])):
            _link(literal, address)


def link_docstrings(app: Any, tree: nodes.document, page: str) -> None:
    """A name in single backticks, unless the entry has a parameter or a member of that name."""
    signatures = " ".join(signature.astext() for signature in tree.findall(addnodes.desc_signature))
    own = set(re.findall(r"(?<![\w.'=])\w+", signatures))
    module = page.rpartition("/")[2].rpartition(".")[0]  # of an entry, whose neighbors need no prefix
    for words in list(tree.findall(nodes.title_reference)):
        name = words.astext()
        address = _address(app, page, f"{module}.{name}") or _address(app, page, name)
        if address and name not in own:
            _link(words, address)


def link_code(app: Any, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    def linked(match: re.Match[str]) -> str:
        address = _address(app, page, re.sub("<[^>]+>", "", match[0]))
        return f'<a class="api" href="{address}">{match[0]}</a>' if address else match[0]

    if "body" in context:
        context["body"] = HIGHLIGHTED.sub(linked, context["body"])
