"""Linking the library's names, in prose and in code, to their entries in the API."""

import re
from typing import Any

from docutils import nodes

CALL = re.compile(r"(?P<name>[A-Za-z_][\w.]*)(\(.*\))?")
MODULES = ("al", "chapter", "evidence", "low_level", "metrics", "plots")  # as the chapters import them
# A dotted name that starts with one of them, as Pygments marks it up.
HIGHLIGHTED = re.compile(
    rf'(?<!\.</span>)<span class="n">(?:{"|".join(MODULES)})</span>'
    r'(?:<span class="o">\.</span><span class="n">\w+</span>)+'
)


def _address(app: Any, page: str, name: str) -> str | None:
    """Where `name` is described, seen from `page`. A lone word counts only if it is a class or has an underscore."""
    is_plain_word = name.isalpha() and name.islower()
    entry = app.env.get_domain("py").objects.get(f"affectlib.{name.removeprefix('al.')}")
    if entry is None or is_plain_word or entry.docname == page:
        return None
    return f"{app.builder.get_relative_uri(page, entry.docname)}#{entry.node_id}"


def link_prose(app: Any, tree: nodes.document, page: str) -> None:
    for literal in list(tree.findall(nodes.literal)):
        call = CALL.fullmatch(literal.astext())
        if call is None or isinstance(literal.parent, nodes.reference | nodes.title):
            continue
        if address := _address(app, page, call["name"]):
            literal.replace_self(nodes.reference("", "", literal.deepcopy(), internal=True, refuri=address))


def link_code(app: Any, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    def linked(match: re.Match[str]) -> str:
        address = _address(app, page, re.sub("<[^>]+>", "", match[0]))
        return f'<a class="api" href="{address}">{match[0]}</a>' if address else match[0]

    if "body" in context:
        context["body"] = HIGHLIGHTED.sub(linked, context["body"])
