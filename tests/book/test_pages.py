"""The reference pages against the chapters and the library."""

import importlib
import inspect
import math
import re
import tomllib
from operator import attrgetter

import pandas as pd
import pytest
from myst_parser.mdit_to_docutils.base import default_slugify

import affectlib as al
from book import chapters, results

BOOK = chapters.ROOT / "book"


def test_the_changelog_and_the_citation_have_this_version():
    version = tomllib.loads((chapters.ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    headings = re.findall(r"^## (.+)", (chapters.ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)
    assert headings[0] == version
    assert f"\nversion: {version}\n" in (chapters.ROOT / "CITATION.cff").read_text("utf-8")


def test_the_results_page_has_the_stored_claims():
    page = results.PAGE.read_text("utf-8")
    assert results.with_tables(page) == page
    claims = results.claims()
    for wording, claim in claims.iterrows():
        assert page.count(f"[{wording}](") == 1
        assert f"# {claim.section}\n" in chapters.prose_of(
            chapters.ROOT / f"notebooks/research/{claim.notebook}.py"
        )
    assert all(claims.index.str.startswith(start).any() for start in results.CENTRAL_CLAIMS)


def test_a_claims_row(monkeypatch):
    claim = {"effect": 0.0123, "low": -0.0014, "high": 0.026, "paper": math.nan, "size": 0.05, "unit": "nats"}
    claim |= {"effect?": "not shown", "as large?": "no", "where": "Table 3", "data": "OASIS"}
    claim |= {"section": "Is it so?", "notebook": "hybrid", "group": "All"}
    monkeypatch.setattr(results, "claims", lambda: pd.DataFrame([claim], ["It is so"]))
    assert results.with_tables("<!-- claims: All -->\nold\n<!-- end -->").splitlines()[4] == (
        "| [It is so](../notebooks/research/hybrid.ipynb#is-it-so) (Table 3) | *not shown*&nbsp;† | *no* "
        "| +0.012 [−0.001,&nbsp;+0.026] nats, on OASIS | (+0.050) |"
    )


def test_the_book_cites_every_work_and_only_those():
    entries = re.findall(r"^### (.+)$", (BOOK / "references.md").read_text("utf-8"), re.MULTILINE)
    text = "\n".join(chapters.prose_of(script) for script in chapters.SCRIPTS)
    text += "\n".join(page.read_text("utf-8") for page in chapters.pages())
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


UNLISTED = {"self", "args", "kwargs"}  # the last two are those of Python's own exceptions


def public_callables():
    """Each entry of the reference, and the methods that affectlib gives its classes, by name."""
    importlib.import_module("affectlib.models.fusion")  # whose Verdict is listed by its full name
    reference = "\n".join(page.read_text("utf-8") for page in sorted((BOOK / "api").glob("*.md")))
    for name in re.findall(r"^   ([\w.]+)$", reference, re.MULTILINE):
        entry = attrgetter(name)(al)
        yield pytest.param(entry, id=name)
        methods = inspect.getmembers(entry, callable) if inspect.isclass(entry) else []
        for method, function in methods:
            is_own = (getattr(function, "__module__", None) or "").startswith("affectlib")
            if is_own and not method.startswith("_") and method != "cache_key":  # which no page shows
                yield pytest.param(function, id=f"{name}.{method}")


def entries_under(heading, docstring):
    """The unindented lines of a numpydoc section, up to their colons."""
    section = re.search(rf"^{heading}\n-+\n(.*?)(?=^\w+\n-+$|\Z)", docstring, re.MULTILINE | re.DOTALL)
    return re.findall(r"^\**([^\s:][^:\n]*)", section[1], re.MULTILINE) if section else []


@pytest.mark.parametrize("entry", list(public_callables()))
def test_the_reference_lists_every_parameter_and_what_is_returned(entry):
    function = entry.__init__ if inspect.isclass(entry) else entry
    signature = inspect.signature(function)
    docstring = inspect.getdoc(entry) or ""
    listed = entries_under("Parameters", docstring)
    if inspect.isclass(entry):
        listed += entries_under("Attributes", docstring)  # a record's fields stand once
    assert set(signature.parameters) - UNLISTED <= set(re.findall(r"\w+", " ".join(listed)))
    if not inspect.isclass(entry) and signature.return_annotation is not None:
        assert len(entries_under("Returns", docstring)) == 1  # Sphinx reads each such line as a result
