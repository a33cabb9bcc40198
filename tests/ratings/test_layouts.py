"""One random study, written in every layout and format, gives the same ratings. A spoiled one gives no others."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

import affectlib as al


def random_trials(rng):
    """A row per rater and picture. Each rater skips one picture, but none is skipped twice."""
    pictures = [f"{word} {number}.jpg" for word in ("Dog", "café") for number in range(1, rng.integers(4, 6))]
    raters = [f"p{number}" for number in range(rng.integers(3, 6))]
    rows = [
        (rater, picture) for i, rater in enumerate(raters) for j, picture in enumerate(pictures) if i != j
    ]
    trials = pd.DataFrame(rows, columns=["participant", "image"])
    for scale in ["valence", "arousal", "dominance"][: rng.integers(1, 4)]:
        trials[scale] = rng.integers(2, 15, len(trials)) / 2
    return trials.sample(frac=1, random_state=rng)


def with_header(table):
    return [list(table), *table.astype(object).where(table.notna(), "").to_numpy().tolist()]


def row_per_trial(trials, scales, rng):
    return [with_header(trials[rng.permutation(trials.columns)])]


def file_per_rater(trials, scales, rng):
    return [row_per_trial(rows, scales, rng)[0] for _, rows in trials.groupby("participant")]


def files_without_raters(trials, scales, rng):
    return [with_header(rows.drop(columns="participant")) for _, rows in trials.groupby("participant")]


def stacked_files(trials, scales, rng):
    return [sum(file_per_rater(trials, scales, rng), [])]


def file_per_scale(trials, scales, rng):
    return [with_header(trials[["participant", "image", scale]]) for scale in scales]


def scale_in_a_column(trials, scales, rng):
    return [with_header(trials.melt(["participant", "image"], scales, "screen", "response"))]


def _wide(trials, scales):
    wide = trials.pivot(index="participant", columns="image", values=scales)
    return wide.set_axis([f"{picture} - {scale}" for scale, picture in wide], axis=1).reset_index()


def column_per_picture(trials, scales, rng):
    return [with_header(_wide(trials, scales))]


def qualtrics(trials, scales, rng):
    labels, *rows = with_header(_wide(trials, scales))
    names = ["ResponseId", *(f"Q{number}" for number in range(1, len(labels)))]
    return [[names, labels, ['{"ImportId":"x"}'] * len(names), *rows]]


def norms(trials, scales, rng):
    table = trials.groupby("image")[scales].agg(["count", "mean", "std"])
    return [with_header(table.set_axis(["_".join(names) for names in table], axis=1).reset_index())]


def two_row_header(trials, scales, rng):
    upper = ["Picture", *(cell for scale in scales for cell in (scale.title(), "", ""))]
    lower = ["", *["N", "M", "SD"] * len(scales)]
    return [[["Study 1"] + [""] * (len(upper) - 1), upper, lower, *norms(trials, scales, rng)[0][1:]]]


def write(rows, path, form):
    table = pd.DataFrame(rows, dtype=object)
    if form == "commas":
        table.to_csv(path, header=False, index=False)
    elif form == "semicolons":
        commas = table.map(lambda cell: str(cell).replace(".", ",") if isinstance(cell, float) else cell)
        commas.to_csv(path, header=False, index=False, sep=";", encoding="cp1252", lineterminator="\r\n")
    elif form == "tabs":
        table.to_csv(path, header=False, index=False, sep="\t", encoding="utf-16")
    elif form == "xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("data")
        for (row, column), cell in np.ndenumerate(table.to_numpy()):
            sheet.write(row, column, cell)
        book.save(path)
    elif form == "sav":
        pyreadstat.write_sav(pd.DataFrame(rows[1:], columns=rows[0]), path)
    else:
        table.to_excel(path, header=False, index=False)


LAYOUTS = [
    row_per_trial,
    file_per_rater,
    files_without_raters,
    stacked_files,
    file_per_scale,
    scale_in_a_column,
]
LAYOUTS += [column_per_picture, qualtrics, norms, two_row_header]
FORMS = ["commas", "semicolons", "tabs", "xlsx", "xls", "ods"]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=2)
@given(seed=st.integers(0, 2**32 - 1))
def test_every_layout_gives_the_same_norms(layout, seed):
    rng = np.random.default_rng(seed)
    trials = random_trials(rng)
    scales = list(trials.columns[2:])
    expected = trials.groupby("image")[scales].agg(["mean", "std", "count"])
    files = layout(trials, scales, rng)
    has_plain_header = layout in (row_per_trial, file_per_rater, scale_in_a_column, norms)
    for form in FORMS + ["sav"] * has_plain_header:
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{number}.{form}") for number in range(len(files))]
            for rows, path in zip(files, paths, strict=True):
                write(rows, path, form)
            data = al.load_ratings(paths)
        assert list(data.ratings) == scales
        assert len(data.left_out) == (layout is two_row_header)  # its title
        found = data.ratings.join(data.raters).loc[expected.index]
        names = [scale + suffix for scale in scales for suffix in ("", "_sd", "_n")]
        np.testing.assert_allclose(found[names], expected, atol=1e-9, err_msg=form)
        if layout not in (norms, two_row_header):
            assert len(data.trials) == len(trials) * len(scales)


def other_ratings(trials, rng):
    """Some of the rows, with other numbers."""
    rows = trials.sample(rng.integers(1, len(trials)), random_state=rng)
    return rows.assign(valence=rows["valence"] % 7 + 0.25)


def repeated_block(trials, rng):
    return {"study": pd.concat([trials.assign(block=1), other_ratings(trials, rng).assign(block=2)])}


def practice_file(trials, rng):
    return {"study": trials, "practice": other_ratings(trials, rng).assign(participant="p9")}


def practice_rows(trials, rng):
    practice = (
        other_ratings(trials, rng).drop_duplicates("participant").assign(image="cup.jpg", phase="practice")
    )
    return {"study": pd.concat([practice, trials.assign(phase="main")])}


def copied_file(trials, rng):
    files = {name: rows.drop(columns="participant") for name, rows in trials.groupby("participant")}
    return files | {"p0 (1)": files["p0"]}


def one_name_for_all(trials, rng):
    return {name: rows.assign(participant="001") for name, rows in trials.groupby("participant")}


def second_kind_of_trial(trials, rng):
    sliders = trials[["participant", "image"]].assign(
        trial_type="image-slider-response", response=trials["valence"]
    )
    buttons = sliders.assign(trial_type="html-button-response", response=0).sample(frac=0.7, random_state=rng)
    return {"study": pd.concat([sliders, buttons]).sample(frac=1, random_state=rng)}


def words_for_numbers(trials, rng):
    unsure = (
        other_ratings(trials, rng).drop_duplicates("image").assign(participant="p9", valence="8 - don't know")
    )
    return {"study": pd.concat([trials, unsure])}


def norms_beside_answers(trials, rng):
    published = trials.groupby("image")["valence"].transform("median") + 0.01
    return {"study": trials.assign(valence=published, **{"slider.response": trials["valence"]})}


SPOILERS = [repeated_block, practice_file, practice_rows, copied_file, one_name_for_all]
SPOILERS += [second_kind_of_trial, words_for_numbers, norms_beside_answers]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("spoil", SPOILERS)
@settings(max_examples=6)
@given(seed=st.integers(0, 2**32 - 1))
def test_a_spoiled_study_is_asked_about_and_the_first_answers_mend_it(spoil, seed):
    rng = np.random.default_rng(seed)
    trials = random_trials(rng)[["participant", "image", "valence"]]
    expected = trials.groupby("image")["valence"].mean()
    with tempfile.TemporaryDirectory() as folder:
        for name, table in spoil(trials, rng).items():
            table.to_csv(Path(folder, f"{name}.csv"), index=False)
        arguments = {}
        for _ in range(3):
            try:
                data = al.load_ratings(folder, **arguments)
                break
            except al.RatingsError as error:
                arguments |= error.answers[0].arguments
    assert arguments
    assert data.ratings.squeeze().to_dict() == pytest.approx(expected.to_dict())
