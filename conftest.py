"""The docstrings' examples run in a folder of their own, after the code at the top of the API's first page."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parent / "book/api/index.md"


@pytest.fixture
def beside_photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [code] = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    exec(code)


@pytest.fixture(autouse=True)
def _examples(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("beside_photos")
