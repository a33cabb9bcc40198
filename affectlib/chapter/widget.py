"""A small widget for a live notebook: choose or upload a picture, type concepts, see the result."""

import html
import io
import tempfile
from collections.abc import Iterable
from pathlib import Path

import ipywidgets as widgets

from ..features.extract import extract
from ..files import PathLike
from ..pictures.reading import find_pictures, open_picture
from ..scoring import Scorer


def _report(path: str, phrases: list[str], scorer: Scorer) -> str:
    row = scorer.score(path).iloc[0]
    lines = {}
    for name in scorer.ratings.targets_ if scorer.ratings else ():
        lines[name] = f"{row[name]:.1f} ({row[f'{name}_low']:.1f} to {row[f'{name}_high']:.1f})"
    if scorer.emotions:
        shares = row[scorer.emotions.targets_].astype(float).nlargest(3)
        lines["emotions"] = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
    lines |= {name.replace("_", " "): text for name, text in row.filter(like="_reasons").items()}
    if phrases:
        found = extract(path, {"typed": phrases}).iloc[0]
        lines["your concepts"] = "; ".join(
            f"{c[7:]}: {f'{v:.2f}' if v else 'absent'}" for c, v in found.items()
        )
    if row["unfamiliar"]:
        lines["warning"] = "This picture is unlike those that the model was trained on."
    return "".join(
        f"<div><b>{html.escape(name)}</b> {html.escape(text)}</div>" for name, text in lines.items()
    )


def explorer(pictures: PathLike | Iterable[PathLike], scorer: Scorer | None = None) -> widgets.VBox:
    """The widget, offering `pictures` and scoring with `scorer`, by default the shipped model.

    Examples
    --------
    >>> import affectlib as al
    >>> "valence" in al.explorer(al.sample_photos()).children[2].children[1].value
    True
    """
    model, uploads = scorer or Scorer.load(), tempfile.TemporaryDirectory()
    choice = widgets.Dropdown(
        options=[(Path(path).name, path) for path in find_pictures(pictures)], description="Picture"
    )
    upload = widgets.FileUpload(accept="image/*,.heic", description="Upload")
    typed = widgets.Text(
        description="Concepts", placeholder="phrases, with commas between", continuous_update=False
    )
    preview = widgets.Image(format="jpeg", layout={"width": "240px", "object_fit": "contain", "flex": "none"})
    result = widgets.HTML(layout={"margin": "0 1em"})

    def refresh(change: object = None) -> None:
        try:
            picture, packed = open_picture(choice.value, 480), io.BytesIO()
            picture.thumbnail((480, 480))
            picture.save(packed, "jpeg")
            preview.value = packed.getvalue()
            result.value = _report(
                choice.value, [part for part in typed.value.split(",") if part.strip()], model
            )
        except (OSError, ValueError) as error:
            preview.value, result.value = b"", html.escape(getattr(error, "reason", str(error)))

    def receive(change: object) -> None:
        for file in upload.value:
            path = Path(uploads.name, str(len(choice.options)))  # the sender's file name never becomes a path
            path.write_bytes(file["content"])
            choice.options = [*choice.options, (file["name"], str(path))]
            choice.value = str(path)

    choice.observe(refresh, "value")
    typed.observe(refresh, "value")
    upload.observe(receive, "value")
    if choice.options:
        refresh()
    return widgets.VBox([widgets.HBox([choice, upload]), typed, widgets.HBox([preview, result])])
