"""Pictures as an experiment will show them: finding what it should not show, measuring them, and writing its files."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import cpu_count
from PIL import Image

from ...features.blocks import Block, covariates_block
from ...features.covariates import ENERGIES, FROM_PIXELS, PixelCovariates
from ...features.extract import OnError, Pictures, extract
from ...features.phrases import embed_phrases
from ...features.vocabulary import distinct_phrases, vocabulary
from ...files import PathLike
from ...networks.backbone import SIGLIP
from ...parallel import in_order, progress_bar
from ...pictures.borders import Frame
from ...pictures.reading import open_picture
from ...tables import name_of, select, write_table
from .matching import find_column

# Model-written. Any other name is a phrase of its own.
CONTENT = {
    "nudity": ["nudity", "an erotic scene"],
    "gore": ["blood", "an open wound", "surgery", "a dead person", "a dead animal", "a skin disease"],
    "snakes": ["a snake"],
    "spiders": ["a spider"],
}
# The least presence, and the least lead in similarity over the average phrase. book/checks.md says how they were set.
USUAL = (0.1, -np.inf)
THRESHOLDS = {"nudity": (0.14, 0.063), "gore": (0.23, 0.07)}

MOST_SHIFT = 0.05  # by how many SDs framing may move one condition against another


def _leads(phrases: list[str]) -> Block:
    """Presence is relative, so some phrases are present even in a picture that none of them fits. This is not."""
    average = embed_phrases(vocabulary("affect") + vocabulary("places")).mean(axis=0)
    directions = embed_phrases(phrases) - average
    return Block((SIGLIP,), phrases, lambda rows: np.einsum("pd,cd->pc", rows[:, : SIGLIP.width], directions))


def find_content(
    paths: Pictures,
    names: Iterable[str] = tuple(CONTENT),
    device: str = "auto",
    *,
    on_error: OnError | None = None,
) -> pd.DataFrame:
    """Whether SigLIP 2 sees some things in each picture. It misses some pictures, so look at those that you use.

    Parameters
    ----------
    paths : Dataset, paths, folders, PIL images or arrays
    names : list of str
        ``nudity``, ``gore``, ``snakes``, ``spiders`` or any phrase. By default, those four.
    device : str
        As for `extract`.
    on_error : function, optional
        As for `extract`. An unreadable picture is then true in every column.

    Returns
    -------
    DataFrame
        A row per picture, indexed by path, and a column of truth values per name.

    Examples
    --------
    >>> import affectlib as al
    >>> al.find_content(al.sample_photos()[["cat", "rocket"]], ["gore", "a cat"]).to_dict("list")
    {'gore': [False, False], 'a cat': [True, False]}
    """
    names = distinct_phrases(names)
    blocks: dict[str, Block | list[str]] = {}
    for number, name in enumerate(names):
        phrases = CONTENT.get(name.casefold(), [name])
        blocks |= {f"presence {number}": phrases, f"lead {number}": _leads(phrases)}
    X = extract(paths, blocks, device, on_error=on_error)
    found = {}
    for number, name in enumerate(names):
        presence, lead = THRESHOLDS.get(name.casefold(), USUAL)
        is_faint = select(X, f"presence {number}").max(axis=1) < presence
        is_unlike = select(X, f"lead {number}").max(axis=1) < lead
        found[name] = ~(is_faint | is_unlike)
    return pd.DataFrame(found)


class _Bars(PixelCovariates):
    """The share of the frame that a picture leaves grey."""

    @property
    def signature(self) -> str:
        return f"bars in {self.frame}"

    def prepare(self, image: Image.Image) -> np.ndarray:
        if self.frame is None or self.frame.fit == "crop":
            return np.zeros(1, np.float32)
        factors = np.divide(self.frame.size, image.size, dtype=np.float32)
        return 1 - factors.min(keepdims=True) / factors.max()


def measure_stimuli(
    paths: Pictures,
    size: tuple[int, int] | None = None,
    fit: str = "pad",
    device: str = "auto",
    *,
    on_error: OnError | None = None,
) -> pd.DataFrame:
    """The block ``covariates`` under plain names, for the pictures as `export_stimuli` would write them.

    Parameters
    ----------
    paths : Dataset, paths, folders, PIL images or arrays
    size, fit
        As for `export_stimuli`. Without a size, the pictures are measured as they are.
    device, on_error
        As for `extract`.

    Returns
    -------
    DataFrame
        A row per picture, indexed by path: ``luminance``, ``contrast``, ``saturation``, ``energy_low``,
        ``energy_middle``, ``energy_high`` and ``complexity``; ``people`` and ``faces``, which are always those of the
        whole picture; and, with a size, ``bars``, the share of the frame that is grey.

    Examples
    --------
    >>> import affectlib as al
    >>> table = al.measure_stimuli(al.sample_photos()[["cat", "bricks"]], size=(800, 600))
    >>> table[["luminance", "bars"]].astype(float).round(2).to_dict("list")
    {'luminance': [0.47, 0.45], 'bars': [0.11, 0.25]}
    """
    frame = None if size is None else Frame(size, fit)
    blocks = {"covariates": covariates_block(frame=frame)}
    if frame is not None:
        blocks["frame"] = Block((_Bars(frame),), ["bars"])
    return extract(paths, blocks, device, on_error=on_error).rename(columns=name_of)


def _from_pixels(paths: pd.Index, frame: Frame | None) -> pd.DataFrame:
    block = Block((PixelCovariates(frame),), FROM_PIXELS)
    return extract(paths, block).rename(columns=name_of).set_axis(paths)


def _check_framing(chosen: pd.DataFrame, frame: Frame) -> None:
    """Refuse if the copies would not have the covariates that `chosen` was matched on.

    A rating can have a covariate's name. So a column is ours only if it holds what we measure in the originals, or
    if it is one of the energies, which also give away a table that was measured in another frame.
    """
    shown = _from_pixels(chosen.index, frame)
    for column, before in chosen.select_dtypes("number").astype(float).items():
        name = name_of(column)
        if name not in shown:
            continue
        changes = shown[name] / (shown[name].std() or 1) - before / (before.std() or 1)
        shift = np.ptp(changes.groupby(chosen["condition"]).mean())
        if not shift > MOST_SHIFT:
            continue
        if name in ENERGIES or np.allclose(before, _from_pixels(chosen.index, None)[name], atol=0.005):
            raise ValueError(
                f"At this size the conditions would move {shift:.2f} SD against each other in {column}, "
                "which undoes the matching. Measure the pool as it will be shown, with "
                f"measure_stimuli(paths, {frame.size}, {frame.fit!r}), and match again."
            )


def _write_trials(trials: pd.DataFrame, folder: Path) -> None:
    safe = trials.replace(r"^\[", "'[", regex=True)  # PsychoPy runs a cell in square brackets as Python
    write_table(safe, folder / "conditions.csv")
    for number, of_list in safe.groupby("list_number"):
        write_table(of_list.reset_index(drop=True), folder / f"list_{number}.csv")
    records = json.dumps(trials.to_dict("records"), indent=1, default=str)
    inert = records.replace("<", r"\u003c")  # even if it is pasted into a page
    (folder / "conditions.js").write_text(f"const stimuli = {inert};\n", "ascii")


def write_stimuli(chosen: pd.DataFrame, folder: Path, frame: Frame) -> None:
    def write_copy(row: int) -> None:
        copy = frame(open_picture(chosen.index[row], PixelCovariates(frame).min_side))
        copy.info = {}  # no profile, place or date of the original
        copy.save(folder / names[row], compress_level=1)

    rows = range(len(chosen))
    names = [f"pictures/{row + 1:03}.png" for row in rows]
    shown = chosen.rename_axis("path")
    shown.insert(0, "picture", names, allow_duplicates=True)
    # Few columns, and none called "list", since PsychoPy makes a global variable of each.
    trials = pd.DataFrame({"picture": names})
    trials["condition"] = chosen[find_column(chosen, "condition")].tolist()
    trials["list_number"] = chosen[find_column(chosen, "list")].astype(int).tolist()
    if "values_from" in chosen:
        trials["values_from"] = chosen["values_from"].tolist()

    (folder / "pictures").mkdir(parents=True)
    with progress_bar(len(rows), True, desc="Copies") as bar:
        for _ in in_order(write_copy, rows, min(cpu_count(), 8)):
            bar.update()
    write_table(shown, folder / "stimuli.csv")
    _write_trials(trials, folder)


def export_stimuli(chosen: pd.DataFrame, folder: PathLike, size: tuple[int, int], fit: str = "pad") -> Path:
    """Write copies of the chosen pictures at one size, and conditions files for PsychoPy and jsPsych.

    If the copies would not have the covariates that `chosen` was matched on, nothing is written.

    Parameters
    ----------
    chosen : DataFrame
        From `match_stimuli`: indexed by path, with the columns ``condition`` and ``list``.
    folder : path
        A new or empty one.
    size : (width, height)
        In pixels.
    fit : "pad" or "crop"
        Whether a picture of another shape gets grey bars, or loses its ends.

    Returns
    -------
    Path
        The folder's full path. It holds ``pictures/``, ``stimuli.csv``, ``conditions.csv``, ``conditions.js``, and
        ``list_1.csv`` and so on.

    Examples
    --------
    >>> import tempfile, pandas as pd, affectlib as al
    >>> chosen = pd.DataFrame({"condition": ["pet", "thing"], "list": 1}, al.sample_photos()[["cat", "rocket"]])
    >>> print((al.export_stimuli(chosen, tempfile.mkdtemp(), (400, 300)) / "conditions.csv").read_text())
    "picture","condition","list_number"
    "pictures/001.png","pet",1
    "pictures/002.png","thing",1
    """
    frame = Frame(size, fit)
    target = Path(folder).expanduser().absolute()
    if os.path.lexists(target) and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(f"{target} is not a new or empty folder, and nothing is ever overwritten.")
    are_paths = all(isinstance(path, str | os.PathLike) and not os.path.isdir(path) for path in chosen.index)
    if chosen.empty or not are_paths:
        raise ValueError("The table must be indexed by the pictures' paths. Use set_index on their column.")
    _check_framing(chosen, frame)  # reads every picture, so a damaged one stops us here
    write_stimuli(chosen, target, frame)
    return target
