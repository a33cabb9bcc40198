"""Run each chapter whose data and models can be had, take the stored outputs for the rest, and build the site."""

import argparse
import functools
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat

import affectlib as al
from affectlib.datasets.catalog import DatasetUnavailable
from affectlib.networks.hub import ModelUnavailable

from . import chapters, colab, prose, repository, runs, stored

SOURCE = chapters.ROOT / "_build" / "source"
COLAB = chapters.ROOT / "_build" / "colab" / "notebooks"
JUPYTER_BOOK = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]  # on Windows too


@functools.cache
def _has_dataset(name: str, pictures: bool) -> bool:
    try:
        return al.load_dataset(name).has_pictures or not pictures
    except DatasetUnavailable:
        return False


@functools.cache
def _has_models() -> bool:
    try:
        al.extract(al.sample_photos()[:1], ["objects", {"words": ["a test of the text encoder"]}])
    except ModelUnavailable as error:
        print(error)
        return False
    return True


def choose_run(script: Path, check: bool) -> tuple[runs.Run, list[str]]:
    """The run to show, and where a new run departs from the stored one. Prints which it was."""
    old = stored.read(script)
    usable = stored.fits(old, chapters.latest(script))
    wanted = chapters.datasets(script)
    lacking = [name for name in wanted if not _has_dataset(name, chapters.needs_pictures(script))]
    worth_running = not lacking or (check and len(lacking) < len(wanted))
    if "device" in chapters.parameters(script) and not _has_models():
        lacking.append("the models")
        worth_running = False
    because = f"this machine lacks {', '.join(lacking)}"
    if usable and not worth_running:
        print(f"stored outputs ({because})")
        return old, []

    began = time.perf_counter()
    new = runs.execute(script)
    took = f"{time.perf_counter() - began:.0f} s"
    if not lacking:
        print(f"ran in {took}")
    elif usable:
        print(f"stored outputs ({because}); checked the other sets' figures in {took}")
    else:
        print(f"ran in {took} on the simulated set ({because}, and no stored outputs fit the code)")
    return old if lacking and usable else new, new.strays(old)


def _copy_pages() -> None:
    for stale in ("source", "html", "colab", ".doctrees"):
        shutil.rmtree(SOURCE.parent / stale, ignore_errors=True)
    shutil.copytree(chapters.ROOT / "book", SOURCE / "book", ignore=shutil.ignore_patterns("entries"))
    (SOURCE / "notebooks").mkdir()
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(chapters.ROOT / name, SOURCE)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m book.build", description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail unless the stored runs are whole and true")
    parser.add_argument("--publish", action="store_true", help="leave out the galleries of research pictures")
    args = parser.parse_args()

    address = repository.address(chapters.ROOT)
    _copy_pages()
    figures = stored.figures()
    complaints = []
    for script in chapters.SCRIPTS:
        print(f"{script.stem:33}", end="", flush=True)
        run, strays = choose_run(script, args.check)
        if args.check and not stored.is_saved(script):
            strays.append("its notebook does not hold the stored run; see python -m book.store --help")
        complaints += [f"{script.stem}: {stray}" for stray in strays]
        if run.simulated:  # the prose and the pages go on describing the real data
            run.records |= stored.read(script).records
        else:
            figures |= {f"{script.name[:2]}.{name}": text for name, text in run.figures.items()}
        if args.publish:
            run = run.without_galleries()
        nbformat.write(run.under(chapters.latest(script)), SOURCE / "notebooks" / f"{script.stem}.ipynb")
        if address is not None:
            shared = colab.standalone(run.without_galleries().under(chapters.latest(script)), address)
            COLAB.mkdir(parents=True, exist_ok=True)
            nbformat.write(shared, COLAB / f"{script.stem}.ipynb")
    for page in (SOURCE / "book").glob("*.md"):
        page.write_text(prose.fill(page.read_text("utf-8"), figures), "utf-8")

    if complaints:
        print("These differ from the stored runs:", *complaints, sep="\n  ")
    options = ["--quiet", "-W", "--keep-going", "--path-output", str(chapters.ROOT)]
    built = subprocess.run([*JUPYTER_BOOK, "build", str(SOURCE), *options])
    if built.returncode or (complaints and args.check):
        sys.exit(1)


if __name__ == "__main__":
    main()
