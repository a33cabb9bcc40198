"""The covariates against people's judgments, and what `find_content` misses. Needs OASIS's pictures and VAPS.

Each figure is from pictures that had no part in choosing the measure or its threshold. The lists of themes are
model-written.
"""

import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest, pearsonr
from sklearn.metrics import roc_auc_score

import affectlib as al
from affectlib.datasets.catalog import themes
from affectlib.files import data_home

THEMES = {
    "nudity": ["Nude couple", "Nude man", "Nude woman"],
    "gore": ["Animal carcass", "Bloody knife", "Dead bodies", "Injury", "Severed finger", "Surgery", "Tumor"],
    "snakes": ["Snake"],
    "spiders": ["Spider"],
}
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
    is_even = np.array([int(name.split()[-1]) % 2 == 0 for name in names])
    for name in THEMES:
        report(name, found[name].to_numpy(), truth[name].to_numpy())
    report("gore, even numbers", found.gore.to_numpy()[is_even], truth.gore.to_numpy()[is_even])
    report("own phrases", found[list(OWN_PHRASES)].to_numpy(), truth[list(OWN_PHRASES)].to_numpy())
    print("left out by the four names together:", rate(found[list(THEMES)].any(axis=1).to_numpy()))


if __name__ == "__main__":
    main()
