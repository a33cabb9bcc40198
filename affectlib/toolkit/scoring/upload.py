"""An upload button for files of any usual size.

ipywidgets' own sends a file as one message, and Jupyter drops the connection at a message over 10 MB.
"""

from collections.abc import Callable
from typing import Any

import anywidget

MAX_BYTES = 200_000_000

SCRIPT = """
const PIECE = 2 ** 21;

async function send(model, file) {
  if (file.size > MAX_BYTES) {
    return model.send({ step: "refused", name: file.name });
  }
  model.send({ step: "start", name: file.name });
  for (let start = 0; start < file.size; start += PIECE) {
    model.send({ step: "piece" }, undefined, [await file.slice(start, start + PIECE).arrayBuffer()]);
  }
  model.send({ step: "end", name: file.name });
}

function render({ model, el }) {
  el.innerHTML = `<button class="jupyter-widgets jupyter-button widget-button">Upload a picture</button>
    <input type="file" accept="image/*,.heic,.heif" hidden>`;
  const [button, input] = el.children;
  button.onclick = () => input.click();
  input.onchange = async () => {
    button.disabled = true;
    try {
      await send(model, input.files[0]);
    } catch {
      model.send({ step: "unreadable", name: input.files[0].name });
    }
    button.disabled = false;
    input.value = "";
  };
}

export default { render };
"""


class Upload(anywidget.AnyWidget):
    """Calls `receive` with a file's name and content, or `report` with a line for the user."""

    _esm = f"const MAX_BYTES = {MAX_BYTES};\n{SCRIPT}"

    def __init__(self, receive: Callable[[str, bytes], None], report: Callable[[str], None]) -> None:
        super().__init__()
        self._receive = receive
        self._report = report
        self._pieces: list[bytes] = []
        self.on_msg(self._take)

    def _take(self, widget: object, message: dict[str, Any], buffers: list[bytes]) -> None:
        match message["step"]:
            case "start":
                self._pieces = []
                self._report(f"Reading {message['name']} …")
            case "piece":
                self._pieces += buffers
            case "end":
                content = b"".join(self._pieces)
                self._pieces = []
                self._receive(message["name"], content)
            case "refused":
                self._report(f"{message['name']} is over the upload limit of {MAX_BYTES // 10**6} MB.")
            case "unreadable":
                self._report(f"The browser could not read {message['name']}.")
