import re

import pytest

import affectlib as al
from affectlib import RatingsError


@pytest.fixture
def study(tmp_path, draw, cache):
    """Load a file, or the text of one, against three pictures. "|" in a text ends a line.

    With `answer`, the reader must ask, and the arguments on the line that starts so are pasted in.
    """

    def load(source, answer=None, pictures="abc", **options):
        draw(tmp_path / pictures, *(f"{name}.jpg" for name in pictures))
        if isinstance(source, str):
            (tmp_path / "r.csv").write_text(source.replace("|", "\n"), "utf-8")
            source = tmp_path / "r.csv"
        for start in [answer] if isinstance(answer, str) else answer or []:
            with pytest.raises(RatingsError) as error:
                al.load_ratings(source, tmp_path / pictures, **options)
            line = re.search(rf"^  {re.escape(start)}.*?, pass (.*)$", str(error.value), re.MULTILINE)
            assert line, str(error.value)
            options |= eval(f"dict({line[1]})")
        return al.load_ratings(source, tmp_path / pictures, **options)

    return load
