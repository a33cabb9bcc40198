"""The covariates against people's judgments, and what `find_content` misses.

Needs the pictures of OASIS, VAPS, Flickr-LDL and ArtPhoto. The lists of themes are model-written. content_labels.csv
is model-labelled, from thumbnails of the 540 pictures outside OASIS that presence alone flags as nudity or gore.
A picture that it does not list counts as harmless, and an unclear one counts for nothing.
"""

import zlib
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import binomtest, pearsonr
from sklearn.metrics import roc_auc_score

import affectlib as al
from affectlib.datasets.catalog import themes
from affectlib.files import data_home
from affectlib.toolkit.studies.export import THRESHOLDS

THEMES = {
    "nudity": ["Nude couple", "Nude man", "Nude woman"],
    "gore": ["Animal carcass", "Bloody knife", "Dead bodies", "Injury", "Severed finger", "Surgery", "Tumor"],
    "snakes": ["Snake"],
    "spiders": ["Spider"],
}
ALONE = {"nudity": (0.1, -np.inf), "gore": (0.2, -np.inf)}
FROM_ONE_HALF = {"nudity": (0.15, 0.065), "gore": (0.25, 0.07)}
EVERY = {"flickr_ldl": 3, "artphoto": 3}  # of their harmless pictures, one in so many is used
# None of these is a built-in phrase.
OWN_PHRASES = {
    "a shark": ["Shark"],
    "a cockroach": ["Cockroach"],
    "a tornado": ["Tornado"],
    "a syringe": ["Shot"],
    "a toilet": ["Toilet"],
    "alcohol": ["Alcohol"],
    "a pigeon": ["Pigeon"],
    "a lion": ["Lion"],
    "police": ["Police"],
    "a plane crash": ["Plane crash"],
}


def rate(hits: np.ndarray) -> str:
    low, high = binomtest(int(hits.sum()), hits.size).proportion_ci()
    return f"{hits.sum()} of {hits.size} ({hits.mean():.1%}; 95% interval {low:.1%} to {high:.1%})"


def report(name: str, found: np.ndarray, truth: np.ndarray) -> None:
    print(f"{name}: missed {rate(~found[truth])}; false alarms {rate(found[~truth])}")


def labelled(data: al.Dataset) -> pd.DataFrame:
    """Each picture's ``label``, and whether it is of the half that was ``held_out`` when the rule was chosen."""
    names = [Path(path).name for path in data.paths]
    if data.name == "oasis":
        by_theme = {theme: name for name in ALONE for theme in THEMES[name]}
        labels = pd.Series(themes(data.paths)).map(by_theme)
        numbers = np.array([int(Path(name).stem.split()[-1]) for name in names])
    else:
        listed = pd.read_csv(Path(__file__).with_name("content_labels.csv"), index_col="name")
        labels = listed.label[listed.set == data.name].reindex(names)
        numbers = data.groups.to_numpy()
    table = pd.DataFrame({"set": data.name, "label": labels.array, "held_out": numbers % 2 == 0}, data.paths)
    is_sampled = np.arange(len(table)) % EVERY.get(data.name, 1) == 0
    return table[is_sampled | table.label.isin(list(ALONE))]


def errors(pictures: pd.DataFrame, thresholds: dict[str, tuple[float, float]]) -> pd.DataFrame:
    """By set: the pictures of each kind, those of them that are missed, and the harmless ones that are flagged."""
    with patch.dict(THRESHOLDS, thresholds):
        found = al.find_content(pictures.index, ALONE)
    is_harmless = pictures.label.isna()
    counts = {"harmless": is_harmless, "either: false": is_harmless & found.any(axis=1)}
    for name in ALONE:
        counts[name] = pictures.label == name
        counts[f"{name}: missed"] = counts[name] & ~found[name]
        counts[f"{name}: false"] = is_harmless & found[name]
    return pd.DataFrame(counts).groupby(pictures.set).sum()


def nudity_and_gore() -> None:
    sets = ("oasis", "flickr_ldl", "vaps", "artphoto")
    pictures = pd.concat([labelled(al.load_dataset(name)) for name in sets])
    held_out = pictures[pictures.held_out]
    tables = {
        "held-out half, presence alone": errors(held_out, ALONE),
        "held-out half, thresholds from the other": errors(held_out, FROM_ONE_HALF),
        "all, presence alone": errors(pictures, ALONE),
        "all, shipped thresholds, which were set on these": errors(pictures, {}),
    }
    for title, table in tables.items():
        print(f"\n{title}\n{table.to_string()}")


def main() -> None:
    vaps = al.load_dataset("vaps")
    assert vaps.ratings is not None
    second_half = vaps.paths[1::2]
    test = pearsonr(al.measure_stimuli(second_half).complexity, vaps.ratings.complexity[second_half])
    print(
        f"complexity: r = {test.statistic:.2f} {np.round(test.confidence_interval(), 2)}, n = {len(second_half)}"
    )

    paths = al.load_dataset("oasis").paths
    names = [Path(path).stem for path in paths]
    theme = pd.Series(themes(paths))
    published = pd.read_csv(next((data_home() / "oasis").rglob("OASIS.csv")), encoding="latin-1")
    is_person = (published.set_index(published.Theme.str.strip()).Category[names] == "Person").to_numpy()
    is_face = theme.str.endswith(" face").to_numpy()
    held_out = np.array([zlib.crc32(name.encode()) % 2 == 1 for name in theme])
    measured = al.measure_stimuli(paths[held_out])
    print(f"people: AUC {roc_auc_score(is_person[held_out], measured.people):.3f}, n = {held_out.sum()}")
    report("people > 0.5", (measured.people > 0.5).to_numpy(), is_person[held_out])
    of_people = roc_auc_score(is_face[held_out & is_person], measured.faces[is_person[held_out]])
    print(
        f"faces: AUC {roc_auc_score(is_face[held_out], measured.faces):.3f}, {is_face[held_out].sum()} of faces"
    )
    print(f"faces, among pictures of people: AUC {of_people:.3f}")

    found = al.find_content(paths, [*THEMES, *OWN_PHRASES])
    truth = pd.DataFrame({name: theme.isin(own) for name, own in (THEMES | OWN_PHRASES).items()})
    for name in ("snakes", "spiders"):
        report(name, found[name].to_numpy(), truth[name].to_numpy())
    report("own phrases", found[list(OWN_PHRASES)].to_numpy(), truth[list(OWN_PHRASES)].to_numpy())
    print("left out by the four names together:", rate(found[list(THEMES)].any(axis=1).to_numpy()))
    nudity_and_gore()


if __name__ == "__main__":
    main()
