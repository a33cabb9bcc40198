"""What the site's search knows beyond Sphinx: that ``al.score`` is one word, and where each command is described."""

import re
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.search.en import SearchEnglish

COMMANDS = {
    "book/data": {"data": ""},
    "book/files": {"score": "scores"},
    "book/setup": {"fetch": "downloads-and-working-offline"},
    "book/stimuli": {"match": ""},
    "book/studies": {"norms": ""},
}  # by page, each with its section


class EnglishWithNames(SearchEnglish):
    """So that ``al.score`` finds the pages that use it, and not all that say "al" or "scores"."""

    js_splitter_code = r"var splitQuery = (query) => query.match(/(?:al\.)?[\p{L}\p{N}_]+/gu) ?? [];"

    def split(self, input: str) -> list[str]:
        return super().split(input) + re.findall(r"\bal\.\w+", input)


def index_commands(app: Any, tree: nodes.document) -> None:
    """A main entry of the index ranks above all else."""
    for command, section in COMMANDS.get(app.env.docname, {}).items():
        tree += addnodes.index(entries=[("single", f"affectlib {command}", section, "main", None)])
