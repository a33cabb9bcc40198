"""Run notebooks, store their outputs, and put their figures into the prose and the pages."""

import argparse
import time
from pathlib import Path

import jupytext
from jupytext.config import load_jupytext_config
from nbformat import NotebookNode

from . import chapters, prose, results, runs, stored


def objections(run: runs.Run, notebook: NotebookNode) -> list[str]:
    """Why `run`, shown in `notebook`, cannot be the one that the book describes."""
    found = run.falsehoods
    return found + [f"no solution prints the {number} of its answer" for number in prose.unfounded(notebook)]


def store(script: Path, run: runs.Run) -> None:
    source = chapters.latest(script)
    if not stored.fits(run, source):
        raise SystemExit(
            f"{script.name}: no stored outputs fit its code. Store it without --prose, which runs it; or drop "
            f"all your edits with: git restore {script} {script.with_suffix('.ipynb')}"
        )
    notebook = run.under(source)
    if found := objections(run, notebook):
        draft = chapters.ROOT / "_build" / f"{script.stem}.ipynb"
        draft.parent.mkdir(exist_ok=True)
        jupytext.write(notebook, draft)
        raise SystemExit(f"{script.name} was not stored, as {'; '.join(found)}. The run is in {draft}.")
    stored.write(script, notebook, run)
    prose.fill_chapter(source, run.figures, run.printed)
    source.metadata.pop("jupytext", None)  # the header stays as JupyterLab writes it
    jupytext.write(source, script, fmt="py:percent", config=load_jupytext_config(str(script)))
    for page in chapters.pages():
        page.write_text(
            prose.fill(page.read_text("utf-8"), run.figures, chapters.short_name(script)), "utf-8"
        )


def main() -> None:
    scripts = {chapters.short_name(script): script for script in chapters.SCRIPTS}
    parser = argparse.ArgumentParser(prog="python -m book.store", description=__doc__)
    parser.add_argument("names", nargs="*", choices=scripts, help="what to store (default: all)")
    parser.add_argument(
        "--prose", action="store_true", help="run nothing: put edited prose over the stored run"
    )
    args = parser.parse_args()
    for name in args.names or scripts:
        script = scripts[name]
        began = time.perf_counter()
        store(script, stored.read(script) if args.prose else runs.execute(script))
        print(f"{script.stem}: stored in {time.perf_counter() - began:.0f} s", flush=True)
        if name in results.GROUPS:
            results.update()


if __name__ == "__main__":
    main()
