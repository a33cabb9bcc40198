"""Each picture's category, from a column of the ratings files or of a list of the stimuli."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from .matching import Matcher
from .options import NothingRated, Options, RatingsError, folded
from .picture_column import with_picture_column
from .tables import joined, read_tables, selected
from .values import is_blank


def read_categories(files: Sequence[Path], header: str, matcher: Matcher, options: Options) -> pd.Series:
    """The cells under `header`, by picture. Letter case makes no difference.

    An empty cell, or a word such as "None", is a picture's category only if none of its rows has another.
    """
    tables = []
    for file in files:
        with suppress(NothingRated):
            tables += read_tables(file, file.name, matcher, options)
    frames = []
    for table in joined(tables):
        with suppress(NothingRated):
            laid_out, picture = with_picture_column(selected(table, options), matcher, options)
            cells = laid_out.cells
            matches = matcher.match(cells[picture].unique())
            paths = cells[picture].map({name: found[0] for name, found in matches.items() if len(found) == 1})
            columns = [column for column in cells if folded(column) == folded(header)]
            frames += [pd.DataFrame({"picture": paths, "category": cells[column]}) for column in columns]
    if not frames:
        raise RatingsError(f"{files[0].name} has no column {header!r} beside one that names the pictures.")
    rows = pd.concat(frames, ignore_index=True).dropna().drop_duplicates()
    is_vague = is_blank(rows["category"])
    vague = rows[is_vague & ~rows["picture"].isin(rows.loc[~is_vague, "picture"])]
    fullest = vague.sort_values("category").drop_duplicates("picture", keep="last")
    rows = pd.concat([rows[~is_vague], fullest])
    rows["category"] = rows["category"].groupby(rows["category"].map(folded)).transform("first")
    categories = rows.drop_duplicates().set_index("picture")["category"]
    for picture in categories.index[categories.index.duplicated()][:1]:
        several = categories[picture].tolist()
        raise RatingsError(
            f"The column {header!r} gives {Path(picture).name!r} several categories: {several}."
        )
    return categories
