"""Data flows one way: files, data sets, features, models, plots. So do imports, and the toolkit comes last."""

import ast
import graphlib
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "affectlib").rglob("*.py")
}

# A part of the package imports only from earlier layers.
LAYERS = [
    {"evidence", "files", "parallel"},
    {"tables"},
    {"metrics", "pictures"},
    {"evaluation", "datasets", "networks"},
    {"features"},
    {"models"},
    {"plots"},
    {"chapter"},
    {"toolkit"},
    {"__main__", ""},
]
RANK = {part: number for number, layer in enumerate(LAYERS) for part in layer}


def part_of(module):
    return f"{module}.".split(".")[1]


def imported_by(source, package):
    """The package's modules that `source` imports, inside functions too."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            full_names = (f"{origin}.{alias.name}" for alias in node.names)
            names.update(name if name in FILES else origin for name in full_names)
    return names & FILES.keys()


IMPORTS = {
    module: imported_by(path.read_text("utf-8"), ".".join(path.parent.relative_to(ROOT).parts))
    for module, path in FILES.items()
}


def test_every_kind_of_import_is_seen():
    source = """
import affectlib.files, numpy
from affectlib import score
def later():
    from ..networks.hub import fetch
    from . import svm
"""
    expected = {"affectlib.files", "affectlib", "affectlib.networks.hub", "affectlib.models.svm"}
    assert imported_by(source, "affectlib.models") == expected


def test_imports_flow_one_way():
    assert set(map(part_of, FILES)) == RANK.keys()
    upward = [
        f"{module} imports {other}"
        for module, others in IMPORTS.items()
        for other in others
        if part_of(other) != part_of(module) and RANK[part_of(other)] >= RANK[part_of(module)]
    ]
    assert not upward


def test_no_files_import_each_other():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(FILES)


@pytest.mark.parametrize("module", [module for module in FILES if part_of(module) == "models"])
def test_models_see_tables_and_no_pictures(module):
    """The concept model reads the guesses beside the built-in phrases."""
    others = IMPORTS[module] - {"affectlib.features.vocabulary"}
    assert not set(map(part_of, others)) & {"files", "pictures", "datasets", "networks", "features"}


def test_the_papers_methods_need_no_toolkit(tmp_path, monkeypatch):
    code = """
import sys
sys.modules["affectlib.toolkit"] = None
import affectlib as al
from affectlib import chapter, evidence, metrics, plots

data = al.load_dataset("simulated")
data = data.subset(data.paths[:48])
X = al.extract(data, ["places", "hsv_histogram", "lbp"])
labels = data.ratings["valence"] > 4
fits = [
    (al.Admixture(), al.select(X, "places"), data.emotions),
    (al.HybridSVR(), X, data.emotions),
    (al.HybridSVR(), X, data.ratings),
    (al.HybridSVC(), X, labels),
    (al.EvidenceFusion(), X, labels),
]
print(*(len(model.fit(features, y).predict(features)) for model, features, y in fits))
print(len(al.extract(al.load_dataset("oasis"), "places")))
try:
    al.score
except ImportError:
    print("refused")
"""
    monkeypatch.setenv("AFFECTLIB_DATA", str(tmp_path))
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.split() == [*["48"] * 5, "900", "refused"]
