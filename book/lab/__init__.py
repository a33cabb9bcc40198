"""JupyterLab as the book needs it: ``python -m book.lab``.

``overrides.json`` turns autosave off and shows pages as they read. ``anchors`` lets a link reach its heading.
"""

from typing import Any

WIDGET = "application/vnd.jupyter.widget-view+json"
NOTE = "A widget needs a running kernel. Run the notebook to bring it back."


def replace_widgets(model: dict[str, Any], **details: Any) -> None:
    """Save a note in each widget's place, where JupyterLab would show an error once the kernel is gone."""
    if model.get("type") != "notebook" or not model.get("content"):
        return
    for cell in model["content"]["cells"]:
        for output in cell.get("outputs", []):
            if WIDGET in output.get("data", {}):
                output["data"] = {"text/markdown": f"*{NOTE}*", "text/plain": NOTE}
