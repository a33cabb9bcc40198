"""What release 0.2.0 computed, seen through its public names and its command alone.

`recorded.npz` and the models `format_2_*.npz` were written by this script with that release installed. The
tests beside it make the same observations today. Never record again with a later release.
"""

import hashlib
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import affectlib as al

HERE = Path(__file__).parent
CASES = HERE.parent / "pictures" / "cases"
DATA = HERE.parent / "data"

VOCABULARIES = ["actions", "atmosphere", "expressions", "feelings", "media", "non_photos"]
VOCABULARIES += ["pleasures", "subjects", "threats"]
DESCRIPTORS = [*al.low_level.SOURCES, "overall_color", "composition", "saliency", "edges"]
BLOCKS = [*al.BEST_BLOCKS, "objects", "places", "covariates", "low_level", *VOCABULARIES, *DESCRIPTORS]
BLOCKS += ["own phrases", "dinov2", "timm backbone", "timm classifier"]

ESTIMATORS = {
    "Admixture": "shares",
    "HybridSVR": "shares",
    "HybridSVR on ratings": "ratings",
    "HybridSVC": "classes",
    "EvidenceFusion": "classes",
    "KernelSoftmax": "shares",
    "KernelRegressor": "ratings",
    "ConceptModel": "shares",
    "ConceptModel on ratings": "ratings",
}
MODELS = ["format_2_shipped", "format_2_adapted", "format_2_dinov2"]


def features(block):
    others = {
        "own phrases": lambda: {"mine": ["a pet", "a launch pad", "a hot drink"]},
        "dinov2": lambda: al.Backbone("facebook/dinov2-small"),
        "timm backbone": lambda: al.Backbone("resnet50.a1_in1k"),
        "timm classifier": lambda: al.Network("resnet18.a1_in1k"),
    }
    request = others[block]() if block in others else block
    return al.extract(al.sample_photos(), [request], "cpu", precision="float32")


def pixel_hash(name):
    try:
        pixels = al.read_image(CASES / name)
    except (OSError, ValueError):
        return "refused"
    return f"{pixels.shape} {hashlib.sha256(pixels.tobytes()).hexdigest()}"


def predictions(estimator):
    """For the last 30 of 120 seeded rows, after a fit on the others."""
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(3), 120)
    blocks = {
        "things": 0.7 * shares @ rng.dirichlet(np.full(12, 0.3), 3) + 0.3 * rng.dirichlet(np.ones(12), 120),
        "scenes": 0.5 * shares @ rng.dirichlet(np.full(8, 0.3), 3) + 0.5 * rng.dirichlet(np.ones(8), 120),
    }
    X = pd.concat([pd.DataFrame(rows).add_prefix(f"{name}__") for name, rows in blocks.items()], axis=1)
    ratings = 4 + shares @ [[2, 1], [-2, 1], [0, -2]] + rng.normal(0, 0.2, (120, 2))
    y = {"shares": shares, "ratings": ratings, "classes": shares.argmax(1)}[ESTIMATORS[estimator]]
    model = getattr(al, estimator.split()[0])()
    if estimator == "Admixture":
        X = al.select(X, "things")
    return model.fit(X[:90], y[:90]).predict(X[90:])


def command_scores(model, precision):
    command = [sys.executable, "-m", "affectlib", "score", "--samples", "--device", "cpu"]
    command += ["--model", str(DATA / f"{model}.npz"), "--precision", precision]
    table = pd.read_csv(io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout))
    return table.assign(path=[Path(path).stem for path in table["path"]])


def record():
    arrays = {f"predictions of {name}": predictions(name) for name in ESTIMATORS}
    for block in BLOCKS:
        table = features(block)
        arrays[f"values of {block}"] = table.to_numpy()
        arrays[f"columns of {block}"] = table.columns.to_numpy(str)
    cases = sorted(path.name for path in CASES.iterdir() if path.suffix != ".md")
    arrays["pixel hashes"] = np.array([[name, pixel_hash(name)] for name in cases])
    np.savez_compressed(HERE / "recorded.npz", **arrays)

    data = al.load_dataset("simulated")
    few = data.subset(data.paths[:30])
    al.Scorer.load().save(DATA / "format_2_shipped.npz")
    al.Scorer.load().adapt(few).save(DATA / "format_2_adapted.npz")
    al.Scorer.fit(few, backbone=al.Backbone("facebook/dinov2-small")).save(DATA / "format_2_dinov2.npz")
    for model in MODELS:
        command_scores(model, "float32").to_csv(DATA / f"{model}_scores.csv", index=False)


if __name__ == "__main__":
    record()
