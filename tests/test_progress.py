import pytest

from affectlib.networks import hub

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

SLOW = """
import time
from affectlib import parallel
parallel.DELAY = 0
with parallel.progress_bar(3, True) as bar:
    time.sleep(0.15)
    bar.update(2)
"""


def test_a_notebook_is_left_with_nothing_but_results(cache):
    quick = """
import affectlib as al
from affectlib import parallel
parallel.DELAY = 600
blocks = [{"new": ["a phrase that is in no cache"]}, al.Backbone("facebook/dinov2-small")]
X = al.extract(al.sample_photos()[:1], blocks)
"""
    list(hub.fetch_models(["base", "dinov2"]))  # a download has a bar of its own
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in (quick, SLOW)])
    shown = []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, cell, index):
            shown.append(message["content"].get("data", {}).get("text/plain", ""))
            return super().process_message(message, cell, index)

    Client(notebook, kernel_name="python3").execute()
    assert notebook.cells[0].outputs == []
    assert any("2/3" in text for text in shown)
    assert [output.get("data") for output in notebook.cells[1].outputs] == [{"text/plain": ""}]
