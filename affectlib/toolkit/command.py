"""The ``affectlib`` command. Everything heavy is imported after the arguments are read."""

import argparse
import functools
import gc
import os
import sys
import warnings
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    import pandas as pd

    from .reports.report import Report


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


class Version(argparse.Action):
    """Unlike argparse's own, it looks the version up only when it is asked for."""

    def __call__(self, parser: argparse.ArgumentParser, *given: Any, **more: Any) -> NoReturn:
        from importlib.metadata import version

        print("affectlib", version("affectlib"))
        parser.exit()


def _report(scores: "pd.DataFrame") -> str:
    failed = (scores["error"] != "").sum()
    flagged = scores["unfamiliar"].sum()
    report = f"Scored {len(scores) - failed} of {len(scores)} pictures."
    if failed:
        report += f" {failed} could not be read: see the column 'error'."
    if flagged:
        report += f" {flagged} unlike the training pictures: see the column 'unfamiliar'."
    return report


def _score(args: argparse.Namespace) -> int:
    if args.samples:
        from ..pictures.finding import sample_photos

        args.pictures += list(sample_photos())
    if not args.pictures:
        args.refuse("name some PICTURES, or pass --samples")
    for place in args.pictures:
        if not os.path.lexists(place):
            raise FileNotFoundError(f"There is no file or folder {os.path.abspath(place)}.")

    from ..pictures.finding import find_pictures
    from ..tables import as_csv, check_output, write_table

    if args.output is not None:
        check_output(args.output)
    paths = find_pictures(args.pictures)
    if not paths:
        raise ValueError(f"There are no pictures in {', '.join(args.pictures)}.")

    from .scoring.scorer import score

    scores = score(paths, args.model, args.device, args.precision)
    all_failed = (scores["error"] != "").all()
    if all_failed and args.output and os.path.exists(args.output):
        first = f"{scores.index[0]}: {scores['error'].iloc[0]}"
        raise ValueError(f"No picture could be read, so {args.output} is unchanged. {first}")
    if args.output is None:
        sys.stdout.buffer.write(as_csv(scores))
    else:
        write_table(scores, args.output)
    print(_report(scores), file=sys.stderr)
    return int(all_failed)


def _conclude(report: "Report", settings: dict[str, Any], folder: str) -> int:
    report.settings = settings | report.settings
    report.save(folder)
    print(*report.summary, f"\nThe report is {os.path.join(folder, 'report.html')}", sep="\n")
    return 0


def _norms(args: argparse.Namespace) -> int:
    from .reports.norms import norming_report
    from .reports.report import new_folder
    from .reports.settings import OF_NORMS, SHARED, asking, only, ratings_of, read_settings

    settings = read_settings(args.settings, only(vars(args), SHARED | OF_NORMS), OF_NORMS)
    if "ratings" not in settings:
        args.refuse("name the RATINGS files, or their folder")
    new_folder(args.output)

    def work(settings: dict[str, Any]) -> "Report":
        data = ratings_of(settings)
        return norming_report(data, device=args.device, **only(settings, OF_NORMS))

    return _conclude(asking(work, settings, args.settings), settings, args.output)


def _match(args: argparse.Namespace) -> int:
    from .reports.report import new_folder
    from .reports.settings import OF_READER, SHARED, asking, only, ratings_of, read_settings
    from .reports.stimuli import OF_MATCH, stimuli_report
    from .studies.selection import Request

    typed = only(vars(args), SHARED | OF_MATCH) | {"conditions": dict(args.condition) or None}
    settings = read_settings(args.settings, typed | {"reject": None, "allow": None}, OF_MATCH)
    settings |= {name: [] for name in ("match", "exclude") if typed[name] == []}
    if any(typed[name] is not None for name in ("conditions", "count", "lists", "seed")):
        settings["keep"] = {}
    if "pictures" not in settings:
        args.refuse("name the folder of PICTURES")
    if len(dict(args.condition)) < len(args.condition):
        args.refuse("two conditions have the same name")
    if "ratings" not in settings and settings.get("scale", [1, 7]) != [1, 7]:
        args.refuse(
            "without --ratings, values are predicted from 1 to 7: write rules for that, and omit --scale"
        )
    if "ratings" not in settings and (idle := only(settings, OF_READER).keys() - {"scale"}):
        args.refuse(f"the settings {sorted(idle)} are for --ratings")
    folder = new_folder(args.output)

    def work(settings: dict[str, Any]) -> "Report":
        data = ratings_of(settings) if "ratings" in settings else None
        request = Request(**only(settings, OF_MATCH)).revised(settings["pictures"], args.reject, args.allow)
        return stimuli_report(settings["pictures"], data, request, folder, args.device)

    return _conclude(asking(work, settings, args.settings), settings, args.output)


def _accepted() -> bool:
    try:
        answer = input("  Accept these terms and download? [y/N] ")
    except EOFError:
        raise ValueError("Nobody answered. Pass --yes to accept the terms.") from None
    return answer.strip().lower() in ("y", "yes")


def _data(args: argparse.Namespace) -> int:
    from ..datasets.catalog import CATALOG, DatasetUnavailable, download, is_here, research_set
    from ..files import data_home

    names = args.names or [name for name, entry in CATALOG.items() if entry.url]
    entries = {name: research_set(name) for name in names}  # an unknown name fails before any download
    failures = 0
    for name, entry in entries.items():
        if is_here(name):
            print(f"{name}: already in {data_home() / name}")
            continue
        print(f"{name} ({entry.credit}). {entry.terms}\n  From: {entry.url or 'its authors'}")
        if entry.url and not (args.yes or _accepted()):
            continue
        try:
            print(f"  Saved in {download(name)}")
        except DatasetUnavailable as error:
            failures += 1
            print(f"affectlib: {error}", file=sys.stderr)
    return int(failures > 0)


def _fetch(args: argparse.Namespace) -> int:
    from ..networks.hub import fetch_models

    for repository in fetch_models(args.names):
        print(f"{repository} is on this machine.", flush=True)
    return 0


def _add_command(commands: Any, name: str, run: Any, summary: str, description: str | None = None) -> Any:
    """Returns the new command's ``add_argument``."""
    parser = commands.add_parser(
        name, help=summary, description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.set_defaults(run=run, refuse=parser.error)
    return parser.add_argument


def number(text: str) -> float:
    """A whole one is recorded as it was typed. argparse shows this function's name."""
    from .ratings.words import whole

    return whole(float(text))


SCALE = {
    "nargs": 2,
    "type": number,
    "metavar": ("LOW", "HIGH"),
    "help": "the lowest and highest possible rating",
}
DEVICES = "auto (default), cpu, cuda or mps"
SETTINGS = "an earlier run's settings.json, or your own answers"

NORMS = """Screen raters, and work out each scale's reliability and each picture's norms.

  affectlib norms ratings.csv --scale 1 9 -o study

RATINGS may have a row per trial, per rater or per picture, or be exports of PsychoPy,
Qualtrics, jsPsych, Gorilla, MTurk or OpenSesame. Where they can mean two things, you
are asked. The new folder holds report.html, norms.csv, reliability.csv, raters.csv,
methods.txt, and settings.json, with which --settings repeats the run."""


def _add_norms(commands: Any) -> None:
    add = _add_command(commands, "norms", _norms, "turn a study's ratings into norms and a report", NORMS)
    switch = functools.partial(add, action=argparse.BooleanOptionalAction)
    add("ratings", nargs="*", metavar="RATINGS", help="text files, workbooks or SPSS files, or their folder")
    add("--scale", **SCALE)
    add("--pictures", metavar="FOLDER", help="the rated pictures, for thumbnails and --model")
    add("--drop", nargs="+", action="extend", metavar="RATER", help="exclude these raters")
    switch("--drop-flagged", help="exclude raters where they look careless")
    add("--target", type=float, metavar="R", help="the reliability to plan raters for (default: 0.9)")
    switch("--model", help="add a concept map, a validation and model.npz")
    add("--device", default="auto", help=f"for --model: {DEVICES}")
    add("--settings", metavar="FILE", help=SETTINGS)
    add("-o", "--output", default="study", metavar="FOLDER", help="a new folder (default: study)")


MATCH = """Choose conditions of pictures that differ in what you study, and in little else.

  affectlib match my_pictures --ratings ratings.csv --scale 1 9 -o experiment
  affectlib match my_pictures --condition "sad: valence < 3" --condition "glad: valence > 5"

Without ratings, valence and arousal are predicted, from 1 to 7. The new folder holds
report.html, copies at one size, and conditions files for PsychoPy and jsPsych. In the
report, click the pictures that will not do, and it gives the command that replaces them."""


def _condition(text: str) -> tuple[str, str]:
    name, _, rule = (part.strip() for part in text.partition(":"))
    if not (name and rule):
        raise argparse.ArgumentTypeError(f'it looks like "sad: valence < 3", not {text!r}')
    return name, rule


def _add_match(commands: Any) -> None:
    summary = "choose matched conditions of pictures for an experiment"
    add = _add_command(commands, "match", _match, summary, MATCH)
    switch = functools.partial(add, action="store_true", default=None)
    several = functools.partial(add, action="extend", nargs="+")
    add("pictures", nargs="?", metavar="PICTURES", help="a folder, searched in depth")
    several("--ratings", metavar="FILE", help="their ratings (default: predictions)")
    add("--scale", **SCALE)
    add(
        "--condition",
        action="append",
        default=[],
        type=_condition,
        metavar='"NAME: RULE"',
        help="once for each (default: negative, calm neutral and positive)",
    )
    several(
        "--match",
        nargs="*",
        metavar="VARIABLE",
        help="what is to be alike (default: luminance contrast saturation complexity people bars category "
        '"arousal: negative/positive"); also faces, folder, energy_low, energy_middle, energy_high, any scale',
    )
    add("--count", type=int, help="pictures per condition (default: 40, or fewer if need be)")
    add("--lists", type=int, help="equivalent lists per condition (default: 2, or 1 if need be)")
    several(
        "--exclude", nargs="*", metavar="CONTENT", help="any phrases (default: nudity gore snakes spiders)"
    )
    several("--reject", default=[], metavar="NAME", help="leave these out; with --settings, the others stay")
    several("--allow", default=[], metavar="NAME", help="take these back into the pool")
    add("--size", nargs=2, type=int, metavar=("WIDTH", "HEIGHT"), help="of the copies (default: 800 600)")
    add("--fit", choices=["pad", "crop"], help="for another shape: grey bars (default), or cut off the ends")
    switch("--predict", help="add unrated pictures, by a model of the ratings")
    switch("--unfamiliar", help="use predictions that are flagged as unfamiliar")
    add("--tolerance", type=float, metavar="D", help="the largest standardized difference (default: 0.1)")
    add("--seed", type=int, help="for another selection (default: 0)")
    add("--device", default="auto", help=DEVICES)
    add("--settings", metavar="FILE", help=SETTINGS)
    add("-o", "--output", default="experiment", metavar="FOLDER", help="a new folder (default: experiment)")


def _parser() -> Parser:
    parser = Parser(prog="affectlib", description="Predict and explain the emotions that pictures evoke.")
    parser.add_argument("--version", action=Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    add = _add_command(commands, "score", _score, "predict valence, arousal and emotions, with reasons")
    add("pictures", nargs="*", metavar="PICTURES", help="files, or folders to search in depth")
    add("-o", "--output", metavar="FILE", help="a .csv or .tsv file (default: standard output)")
    add("--samples", action="store_true", help="score the book's eight sample photographs")
    add("--model", help="large (slower and better), or the file of a model that you saved")
    add("--device", default="auto", help=DEVICES)
    add("--precision", default="auto", choices=["auto", "float32"], help="float32 is slower and exact")

    _add_norms(commands)
    _add_match(commands)

    add = _add_command(commands, "fetch", _fetch, "download the networks, for work offline")
    models = "base (1.5 GB), large (3.6 GB), resnet, dinov2 (0.1 GB each); default: all"
    add("names", nargs="*", metavar="MODEL", help=models)

    add = _add_command(commands, "data", _data, "download research sets, after showing their terms")
    add(
        "names",
        nargs="*",
        metavar="SET",
        help="oasis, flickr_ldl, artphoto, abstract, emotion6 (default: all)",
    )
    add("--yes", action="store_true", help="accept the terms without asking")
    return parser


def main(arguments: list[str] | None = None) -> int:
    args = _parser().parse_args(arguments)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    try:
        return args.run(args)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (OSError, ValueError, MemoryError) as error:
        print(f"affectlib: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("affectlib: interrupted. Finished pictures and models are kept for next time.", file=sys.stderr)
        return 130


def launch() -> int:
    """`main`, as a process of its own. Searching the libraries' objects for garbage slows a short run."""
    warnings.formatwarning = lambda message, *place: f"affectlib: {message}\n"
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status
