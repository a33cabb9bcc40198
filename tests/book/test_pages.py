"""The reference pages against the chapters and the library."""

import re

import jupytext
from myst_parser.mdit_to_docutils.base import default_slugify

import affectlib as al
from book import chapters

BOOK = chapters.ROOT / "book"
VERDICT = re.compile(
    r"\[(?P<words>\*[^*]+\*(<!--[\w.]+-->)?)\]\(\.\./notebooks/(?P<stem>\w+)\.ipynb#(?P<slug>[\w-]+)\)"
)


def sections(text):
    parts = re.split(r"^#+ (.+)$", text, flags=re.MULTILINE)
    return {default_slugify(title): body for title, body in zip(parts[1::2], parts[2::2], strict=True)}


def prose_of(stem):
    cells = jupytext.read(chapters.ROOT / "notebooks" / f"{stem}.py").cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def test_each_verdict_links_to_a_section_that_gives_the_same_one():
    claims = (BOOK / "results.md").read_text("utf-8").partition("## Our own results")[0]
    rows = [line.split("|") for line in claims.splitlines() if re.match(r"\| (?!Claim)", line)]
    assert len(rows) > 20
    for _, claim, cell, *_ in rows:
        verdicts = list(VERDICT.finditer(cell))
        assert verdicts and "*" not in VERDICT.sub("", cell), claim
        for verdict in verdicts:
            in_chapter = verdict["words"].replace(f"<!--{verdict['stem'][:2]}.", "<!--")
            assert in_chapter in sections(prose_of(verdict["stem"]))[verdict["slug"]], claim


def test_the_chapters_cite_every_work_and_only_those():
    entries = re.findall(r"^### (.+)$", (BOOK / "references.md").read_text("utf-8"), re.MULTILINE)
    text = "\n".join(prose_of(script.stem) for script in chapters.SCRIPTS)
    assert set(re.findall(r"references\.md#([\w-]+)", text)) == set(map(default_slugify, entries))


def test_every_public_name_is_in_the_reference_with_an_example():
    reference = "\n".join(page.read_text("utf-8") for page in (BOOK / "api").glob("*.md"))
    for name in al.__all__:
        assert re.search(rf"(^   |al\.){name}\b", reference, re.MULTILINE), name
        assert not callable(getattr(al, name)) or ">>>" in getattr(al, name).__doc__, name
    for module in ("chapter", "evidence", "metrics", "plots"):
        for name, value in vars(getattr(al, module)).items():
            is_own = getattr(value, "__module__", "").startswith(f"affectlib.{module}")
            assert not is_own or name.startswith("_") or f"   {module}.{name}\n" in reference, name
