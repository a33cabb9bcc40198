"""Run the chapters, take the research notebooks' stored outputs, and build the site."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import nbformat
from joblib import cpu_count
from papermill import PapermillExecutionError

from . import chapters, colab, prose, repository, runs, stored

SOURCE = chapters.ROOT / "_build" / "source"
COLAB = chapters.ROOT / "_build" / "colab"
JUPYTER_BOOK = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]  # on Windows too
LACKING = {"DatasetUnavailable": "its data", "ModelUnavailable": "its networks"}
MOST_AT_ONCE = 4  # each may hold networks in memory


class Outcome(NamedTuple):
    script: Path
    shown: runs.Run
    strays: list[str]  # where a new run departs from the prose
    origin: str


def choose_run(script: Path, check: bool) -> Outcome:
    old = stored.read(script)
    is_usable = stored.fits(old, chapters.latest(script))
    keeps_outputs = is_usable and script in chapters.RESEARCH
    if keeps_outputs and not check:
        return Outcome(script, old, [], "stored outputs")

    began = time.perf_counter()
    try:
        new = runs.execute(script)
    except PapermillExecutionError as error:
        if not is_usable or error.ename not in LACKING:
            raise
        return Outcome(script, old, [], f"stored outputs (this machine lacks {LACKING[error.ename]})")
    shown = old if keeps_outputs else new
    origin = f"ran in {time.perf_counter() - began:.0f} s"
    return Outcome(script, shown, runs.strays(script, new, old), origin)


def choose_runs(check: bool) -> Iterator[Outcome]:
    """Run notebooks side by side, since much of one's time is on a single core. The longest go first."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # pools that share cores mostly wait for each other
    scripts = [*reversed(chapters.RESEARCH), *chapters.CHAPTERS]
    with ProcessPoolExecutor(min(cpu_count(), MOST_AT_ONCE)) as pool:
        yield from pool.map(partial(choose_run, check=check), scripts)


def _write(notebook: nbformat.NotebookNode, folder: Path, script: Path) -> None:
    file = folder / script.relative_to(chapters.ROOT).with_suffix(".ipynb")
    file.parent.mkdir(parents=True, exist_ok=True)
    for cell in chapters.markdown(notebook):
        cell.source = prose.without_marks(cell.source)
    nbformat.write(notebook, file)


def _copy_pages() -> None:
    for stale in ("source", "html", "colab", ".doctrees"):
        shutil.rmtree(SOURCE.parent / stale, ignore_errors=True)
    shutil.copytree(chapters.ROOT / "book", SOURCE / "book", ignore=shutil.ignore_patterns("entries"))
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(chapters.ROOT / name, SOURCE)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m book.build", description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail unless the stored runs are whole and true")
    args = parser.parse_args()

    address = repository.address(chapters.ROOT)
    _copy_pages()
    pages = {page: page.read_text("utf-8") for page in (SOURCE / "book").glob("*.md")}
    complaints = []
    for script, run, strays, origin in choose_runs(args.check):
        print(f"{script.stem:33}{origin}", flush=True)
        if args.check and not stored.is_saved(script):
            strays.append("its notebook does not hold the stored run; see python -m book.store --help")
        complaints += [f"{script.stem}: {stray}" for stray in strays]
        name = chapters.short_name(script)
        pages = {page: prose.fill(text, run.figures, name) for page, text in pages.items()}
        source = chapters.latest(script)
        _write(run.under(source), SOURCE, script)
        if address is not None:
            _write(colab.standalone(run.under(source), script, address), COLAB, script)
    for page, text in pages.items():
        page.write_text(prose.without_marks(text), "utf-8")

    if complaints:
        print("These differ from the stored runs:", *complaints, sep="\n  ")
    options = ["--quiet", "-W", "--keep-going", "--path-output", str(chapters.ROOT)]
    built = subprocess.run([*JUPYTER_BOOK, "build", str(SOURCE), *options])
    if built.returncode or (complaints and args.check):
        sys.exit(1)


if __name__ == "__main__":
    main()
