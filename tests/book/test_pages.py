"""The reference pages against the chapters and the library."""

import math
import re

import jupytext
import pandas as pd
from myst_parser.mdit_to_docutils.base import default_slugify

import affectlib as al
from book import chapters, results

BOOK = chapters.ROOT / "book"


def prose_of(script):
    return "\n".join(cell.source for cell in chapters.markdown(jupytext.read(script)))


def test_the_results_page_has_the_stored_claims():
    page = results.PAGE.read_text("utf-8")
    assert results.with_tables(page) == page
    claims = results.claims()
    for wording, claim in claims.iterrows():
        assert page.count(f"[{wording}](") == 1
        assert f"# {claim.section}\n" in prose_of(chapters.ROOT / f"notebooks/research/{claim.notebook}.py")
    assert all(claims.index.str.startswith(start).any() for start in results.CENTRAL_CLAIMS)


def test_a_claims_row(monkeypatch):
    claim = {"effect": 0.0123, "low": -0.0014, "high": 0.026, "paper": math.nan, "size": 0.05, "unit": "nats"}
    claim |= {"effect?": "not shown", "as large?": "no", "where": "Table 3", "data": "OASIS"}
    claim |= {"section": "Is it so?", "notebook": "hybrid", "group": "All"}
    monkeypatch.setattr(results, "claims", lambda: pd.DataFrame([claim], ["It is so"]))
    assert results.with_tables("<!-- claims: All -->\nold\n<!-- end -->").splitlines()[3] == (
        "| [It is so](../notebooks/research/hybrid.ipynb#is-it-so) (Table 3) | *not shown* † | *no* "
        "| +0.012 [−0.001,&nbsp;+0.026] nats, on OASIS | (+0.050) |"
    )


def test_the_chapters_cite_every_work_and_only_those():
    entries = re.findall(r"^### (.+)$", (BOOK / "references.md").read_text("utf-8"), re.MULTILINE)
    text = "\n".join(prose_of(script) for script in chapters.SCRIPTS)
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
