"""Data flows one way: files, data sets, features, models, scores, plots. So do imports."""

import ast
import importlib.util
import re
from pathlib import Path

import pytest

from affectlib.columns import SEPARATOR
from affectlib.features.low_level import DESCRIPTORS

PACKAGE = Path(__file__).parents[1] / "affectlib"
FILES = sorted(PACKAGE.rglob("*.py"))

# A part of the package imports only from earlier layers.
LAYERS = [
    {"alignment", "columns", "emotions", "evidence", "files", "parallel"},
    {"cache", "metrics", "spreadsheet"},
    {"evaluation", "models", "pictures"},
    {"ratings"},
    {"datasets"},
    {"features"},
    {"scoring"},
    {"studies"},
    {"plots"},
    {"chapter"},
    {"__main__", "__init__"},
]
RANK = {part: number for number, layer in enumerate(LAYERS) for part in layer}
# These work on arrays and tables alone, and import only each other.
NUMERICAL = {"alignment", "columns", "evaluation", "evidence", "metrics", "models", "parallel"}

BLOCKS = {"objects", "places", "affect", "prior", "embedding", "early_layer", "late_layer", "concepts"}
BLOCKS |= {"captions", "handcrafted", "low_level", *DESCRIPTORS}
FILE_MODULES = {"glob", "importlib", "io", "json", "os", "pathlib", "pickle", "shutil", "tempfile", "zipfile"}
FILE_CALLS = re.compile(r"open|load|loadtxt|genfromtxt|fromfile|memmap|read|read_\w+")


def part_of(file):
    return file.relative_to(PACKAGE).with_suffix("").parts[0]


def parse(file):
    return ast.parse(file.read_text("utf-8"))


def imports(tree, package):
    """The full name of everything that a module of `package` imports, wherever in it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def imports_of(file):
    package = ".".join(file.relative_to(PACKAGE.parent).parent.parts)
    return list(imports(parse(file), package))


def parts_used_by(file):
    """The other parts that `file` imports. A public name, or the package as a whole, is `__init__`."""
    used = set()
    for name in imports_of(file):
        top, _, rest = name.partition(".")
        if top == PACKAGE.name:
            part = rest.partition(".")[0]
            used.add(part if part in RANK else "__init__")
    return used - {part_of(file)}


def strings(tree):
    """The text in a module's code, without its docstrings."""
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings)
    return [node.value for node in constants if isinstance(node.value, str)]


def each(files):
    return pytest.mark.parametrize("file", files, ids=lambda file: file.relative_to(PACKAGE).as_posix())


def test_every_kind_of_import_is_seen():
    code = "import affectlib.a\nfrom affectlib import b\ndef f():\n from ..c.d import e\n from . import g"
    found = set(imports(ast.parse(code), "affectlib.models"))
    assert found == {"affectlib.a", "affectlib.b", "affectlib.c.d.e", "affectlib.models.g"}


def test_every_part_has_a_layer():
    assert {part_of(file) for file in FILES} == RANK.keys()


def test_imports_flow_one_way():
    upward = [
        f"{file.relative_to(PACKAGE)} imports {part}"
        for file in FILES
        for part in parts_used_by(file)
        if RANK[part] >= RANK[part_of(file)]
    ]
    assert not upward


@each([file for file in FILES if part_of(file) in NUMERICAL])
def test_the_numerical_core_knows_nothing_of_files_or_features(file):
    assert parts_used_by(file) <= NUMERICAL
    assert not {name.partition(".")[0] for name in imports_of(file)} & FILE_MODULES
    tree = parse(file)
    called = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    names = [getattr(function, "attr", getattr(function, "id", "")) for function in called]
    assert not [name for name in names if FILE_CALLS.fullmatch(name)]


@each([file for file in FILES if part_of(file) == "models"])
def test_models_name_no_block(file):
    for text in strings(parse(file)):
        quoted = re.findall(r"['\"](\w+)['\"]", text)
        assert not {text, *quoted} & BLOCKS


def test_only_one_module_knows_how_columns_are_named():
    # Python's own names, a folder in zip files, and the separator quoted in a message.
    others = re.compile(r"__[a-z_]+__|__MACOSX|'__'")
    found = {
        file.relative_to(PACKAGE).as_posix()
        for file in FILES
        for text in strings(parse(file))
        if SEPARATOR in others.sub("", text)
    }
    # evaluation.py addresses a step of a Pipeline, which scikit-learn happens to write in the same way.
    strays = found - {"columns.py", "evaluation.py"}
    assert not [file for file in FILES if "affectlib.columns.SEPARATOR" in imports_of(file)]
    assert not strays
