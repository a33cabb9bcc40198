"""On the CPU, from JPEG files to a table with a cold cache. Both sides have their model loaded beforehand."""

import tempfile
from pathlib import Path

import pandas as pd

import affectlib as al

from .recipes import Usual, make_photos
from .timing import cold_cache, launch, report, timed

USUAL_SCRIPT = "import sys; from benchmarks.recipes import Usual; Usual('cpu', 16, 0)(sys.argv[1:])"


def cold(paths: list[str], blocks: list[str]) -> tuple[float, object]:
    with cold_cache():
        al.extract(paths[:1], blocks, "cpu")
    with cold_cache():
        return timed(lambda: al.extract(paths, blocks, "cpu").to_numpy())


def accuracy_lost() -> None:
    """OASIS's cross-validated r from the default arithmetic and from float32."""
    data = al.load_dataset("oasis")
    ratings = pd.DataFrame(data.valence_arousal)
    for precision in ("auto", "float32"):
        X = al.extract(data.paths, "embedding", "cpu", precision=precision)
        for grouped in (False, True):
            predicted = al.held_out(al.KernelRegressor(), X, ratings, data.folds(grouped=grouped))
            correlations = predicted.corrwith(ratings).round(3).to_dict()
            print(f"OASIS r, precision={precision}, grouped={grouped}: {correlations}")


def time_embedding(usual: Usual, name: str, paths: list[str]) -> None:
    theirs, expected = timed(usual, paths)
    ours, found = cold(paths, ["embedding"])
    cosine = (expected * found).sum(1)
    note = f"cosine {cosine.mean():.4f}, at least {cosine.min():.4f}"
    report(f"Embedding, {name}", "transformers, float32", theirs, ours, note)


def time_command(name: str, paths: list[str]) -> None:
    theirs = launch("-c", USUAL_SCRIPT, *paths)
    ours = launch("-m", "affectlib", "score", "--device", "cpu", *paths)
    report(f"`affectlib score`, {name}, from launch to exit", "a transformers script", theirs, ours)


def main() -> None:
    usual = Usual("cpu", 16, 0)
    with tempfile.TemporaryDirectory() as folder:
        web = make_photos(Path(folder, "web"), 160, (500, 375))
        phone = make_photos(Path(folder, "phone"), 32, (4000, 3000))
        usual(web[:2])
        time_embedding(usual, "160 web pictures", web)
        time_embedding(usual, "32 photos of 12 megapixels", phone)
        concepts, _ = cold(web, ["objects", "places"])
        low_level, _ = cold(web, ["low_level"])
        report("All low-level blocks, 160 pictures", "our own concept pass", concepts, low_level)
        time_command("1 picture", web[:1])
        time_command("160 pictures", web)


if __name__ == "__main__":
    main()
    accuracy_lost()
