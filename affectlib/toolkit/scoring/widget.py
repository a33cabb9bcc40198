"""A small widget for a live notebook: choose or upload a picture, type concepts, see the result."""

import html
import io
import tempfile
from collections.abc import Callable, Container, Iterable
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets

from ...datasets.dataset import Dataset
from ...features.extract import extract, gather
from ...files import PathLike
from ...pictures.reading import open_picture
from ...tables import name_of
from .scorer import Scorer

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


PREVIEW = 480  # pixels
WAITING = "Waiting for the text network … The first phrase loads it, after a download if it is not here yet."


def _preview(path: str) -> bytes:
    picture = open_picture(path, PREVIEW)
    picture.thumbnail((PREVIEW, PREVIEW))
    packed = io.BytesIO()
    picture.save(packed, "jpeg")
    return packed.getvalue()


def _presences(path: str, phrases: list[str]) -> str:
    try:
        found = extract(path, {"typed": phrases}).iloc[0]
    except (OSError, ValueError) as error:
        return str(error)
    texts = found.map("{:.2f}".format).mask(found == 0, "absent")
    return "; ".join(f"{name_of(column)}: {text}" for column, text in texts.items())


def _line(name: str, text: str = "") -> str:
    return f"<div><b>{html.escape(name)}</b> {html.escape(text)}</div>"


def _report(path: str, scorer: Scorer) -> str:
    row = scorer.score(path).iloc[0]
    if row["error"]:
        raise ValueError(row["error"])
    lines = {}
    for name in scorer.ratings.targets_ if scorer.ratings else ():
        lines[name] = f"{row[name]:.1f} ({row[f'{name}_low']:.1f} to {row[f'{name}_high']:.1f})"
    if scorer.emotions:
        shares = row[scorer.emotions.targets_].astype(float).nlargest(3)
        lines["emotions"] = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
    for name, text in row.filter(regex="_reasons$").items():
        lines[f"{name.removesuffix('_reasons')} reasons"] = text
    if row["unfamiliar"]:
        lines["warning"] = "This picture is unlike those that the model was trained on."
    return "".join(_line(name, text) for name, text in lines.items())


def _unused(name: str, labels: Container[str]) -> str:
    """`name`, with a number behind it if the menu already has it."""
    label = name
    number = 1
    while label in labels:
        number += 1
        label = f"{name} ({number})"
    return label


def explorer(pictures: PathLike | Iterable[PathLike] | Dataset, scorer: Scorer | None = None) -> widgets.VBox:
    """A widget that shows the scores of a picture from its menu.

    It also takes uploads of up to 200 MB, which go to a temporary folder on the machine that runs the kernel.

    Parameters
    ----------
    pictures : Dataset, paths or folders
        What the menu offers.
    scorer : Scorer, optional
        By default, the shipped model.

    Returns
    -------
    ipywidgets.VBox
        A notebook shows it as the last line of a cell.

    Examples
    --------
    >>> import affectlib as al
    >>> widget = al.explorer("photos")
    """
    model = scorer or Scorer.load()
    uploads = tempfile.TemporaryDirectory()
    paths = gather(pictures.paths if isinstance(pictures, Dataset) else pictures)
    if not all(isinstance(path, str) for path in paths):
        raise ValueError("The widget offers files. Save the pictures first, or use affectlib.score.")
    menu: dict[str, str] = {}
    for path in map(str, paths):
        menu[_unused(Path(path).name, menu)] = path
    choice = widgets.Dropdown(options=list(menu.items()), description="Picture")
    typed = widgets.Text(
        description="Concepts", placeholder="phrases, with commas between", continuous_update=False
    )
    preview = widgets.Image(format="jpeg", layout={"width": "240px", "object_fit": "contain", "flex": "none"})
    result = widgets.HTML(layout={"margin": "0 1em"})
    result.add_class("mathjax_ignore")  # dollar signs in a name or a phrase start no formula

    def say(text: str) -> None:
        preview.layout.display = "none"
        result.value = html.escape(text)

    def show_scores(change: object = None) -> None:
        """The scores stand under their picture's name, as the menu can move on while the kernel is busy."""
        if choice.value is None:
            return
        say(f"Scoring {choice.label} …")
        try:
            preview.value = _preview(choice.value)
            report = _report(choice.value, model)
        except (OSError, ValueError) as error:
            say(f"{choice.label}: {getattr(error, 'reason', error)}")
            return
        heading = _line(choice.label)
        result.value = heading + report
        preview.layout.display = None
        if phrases := [part for part in typed.value.split(",") if part.strip()]:
            result.value = heading + _line("your concepts", WAITING) + report
            presences = _presences(choice.value, phrases)
            result.value = heading + _line("your concepts", presences) + report

    def receive(name: str, content: bytes) -> None:
        path = Path(uploads.name, str(len(menu)))  # the sender's file name never becomes a path
        path.write_bytes(content)
        menu[_unused(name, menu)] = str(path)
        choice.unobserve(show_scores, "value")  # new options make the menu choose its first entry
        with choice.hold_sync():
            choice.options = list(menu.items())
            choice.value = str(path)
        choice.observe(show_scores, "value")
        show_scores()

    choice.observe(show_scores, "value")
    typed.observe(show_scores, "value")
    show_scores()
    return widgets.VBox(
        [widgets.HBox([choice, Upload(receive, say)]), typed, widgets.HBox([preview, result])]
    )
