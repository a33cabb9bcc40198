"""A report, the parts that go into its page, and the folder that it is saved as."""

import base64
import html
import io
import json
import os
import platform
import shutil
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from ...files import PathLike
from ...parallel import in_order, progress_bar
from ...pictures.reading import PictureError, open_picture
from ...tables import write_table
from ..ratings.words import counted, series


def new_folder(name: PathLike) -> Path:
    """The folder of that name, which must be absent or empty. Call it before any long work."""
    folder = Path(name).expanduser().resolve()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} already exists, and is left as it is. Name a new folder.")
    if folder == Path.cwd():  # replacing it would leave the user's shell in a folder that is gone
        raise FileExistsError(f"{folder} is the working folder. Name a new one.")
    nearest = next(parent for parent in folder.parents if parent.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise PermissionError(f"Cannot make a folder in {nearest}.")
    return folder


def _write(content: Any, path: Path) -> None:
    if isinstance(content, pd.DataFrame):
        write_table(content, path)
    elif isinstance(content, str):
        path.write_text(content, "utf-8", "backslashreplace")
    else:
        content(path)


def _as_json(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else pd.Series(value).squeeze().tolist()


@dataclass(repr=False)
class Report:
    """The results of a study. In a notebook it shows its page.

    Attributes
    ----------
    html : str
        The page, which needs no other file, and opens offline.
    methods : str
        A paragraph for a paper, and its references.
    tables : dict of DataFrame
        The page's tables, by name.
    files : dict
        What else `save` writes, by file name: a table, a text, or a function that takes the path.
    settings : dict
        What ``settings.json`` holds.
    summary : list of str
        The sentences that open the page.
    folder : Path or None
        Where it was last saved.

    Examples
    --------
    >>> import pathlib, tempfile, affectlib as al
    >>> report = al.norming_report(al.load_dataset("simulated"))
    >>> report.save(pathlib.Path(tempfile.mkdtemp(), "study"))
    >>> sorted(file.name for file in report.folder.iterdir())
    ['methods.txt', 'norms.csv', 'raters.csv', 'reliability.csv', 'report.html', 'settings.json']
    """

    html: str
    methods: str
    tables: dict[str, pd.DataFrame]
    files: dict[str, Any]
    settings: dict[str, Any] = field(default_factory=dict)
    summary: list[str] = field(default_factory=list)
    folder: Path | None = None

    def __repr__(self) -> str:
        return f"<Report in {self.folder}>" if self.folder else "<Report, not saved>"

    def _repr_html_(self) -> str:
        # A page in a frame would resolve its links against the notebook's address.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 42em; border: 1px solid #ccc"
        return f'<div><iframe title="The report" style="{style}" srcdoc="{html.escape(page)}"></iframe></div>'

    def save(self, folder: PathLike) -> None:
        """Write the page, the methods, the settings and the `files`.

        Parameters
        ----------
        folder : path
            A new or empty one. It appears whole or not at all.
        """
        target = new_folder(folder)
        settings = json.dumps(self.settings, indent=2, ensure_ascii=False, allow_nan=False, default=_as_json)
        texts = {
            "report.html": self.html,
            "methods.txt": self.methods + "\n",
            "settings.json": settings + "\n",
        }
        scratch = target.with_name(f".{uuid.uuid4().hex}.part")
        scratch.mkdir(parents=True)
        try:
            for name, content in (texts | self.files).items():
                _write(content, scratch / name)
            if target.exists():
                target.rmdir()  # which fails unless it is still empty
            scratch.rename(target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        self.folder = target


# Words


def number(value: Any, digits: int = 2) -> str:
    """As it is printed in a table or a sentence. A missing one is a dash."""
    if pd.isna(value):
        return "–"
    return f"{value:z,.{digits}f}".replace("-", "−").replace("inf", "∞")


def software(*packages: str) -> str:
    """The sentence that ends a methods paragraph."""
    versions = [f"{name} {version(name)}" for name in ("affectlib", "numpy", "scipy", "pandas", *packages)]
    return f"We used Python {platform.python_version()} with {series(versions)}."


def short_names(paths: Iterable[str]) -> pd.Series:
    """Each path without the folders that all share, so that a report does not say where its author keeps files."""
    index = pd.Index(list(paths))
    shared = os.path.commonprefix([path[: path.rfind(os.sep) + 1] for path in index])
    start = shared.rfind(os.sep) + 1
    return pd.Series([path[start:] for path in index], index)


# The page


def embedded(content: bytes, kind: str) -> str:
    """An address that holds the image itself."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def thumbnails(paths: Iterable[str], side: int) -> dict[str, str]:
    """An address with each picture in it, at most `side` pixels wide and high. Unreadable ones are left out."""

    def thumbnail(path: str) -> str:
        try:
            image = open_picture(path, side)
        except PictureError:
            return ""
        image.thumbnail((side, side))
        content = io.BytesIO()
        image.save(content, "jpeg", quality=75, optimize=True, comment=b"")
        return embedded(content.getvalue(), "jpeg")

    wanted = list(paths)
    workers = min(8, os.cpu_count() or 1)
    made = {}
    with progress_bar(len(wanted), True, desc="Thumbnails") as bar:
        for path, address in zip(wanted, in_order(thumbnail, wanted, workers), strict=True):
            if address:
                made[path] = address
            bar.update()
    return made


def render(template: str, values: Mapping[str, Any]) -> str:
    """Fill in a file of ``templates``. All text is escaped, and a name that is not given is an error."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "counted": counted, "series": series}
    environment.tests["known"] = pd.notna
    return environment.get_template(template).render(values)
