import pytest

import affectlib as al


@pytest.fixture
def study(tmp_path, draw, cache):
    """Load a file, or the text of one, against three pictures. "|" in a text ends a line.

    With `answer`, the reader must ask, and the line of its message that starts so is pasted into the next call.
    """

    def load(source, answer=None, pictures="abc", true_ends=(0, 100), **options):
        draw(tmp_path / pictures, *(f"{name}.jpg" for name in pictures))
        if isinstance(source, str):
            (tmp_path / "r.csv").write_text(source.replace("|", "\n"), "utf-8")
            source = tmp_path / "r.csv"
        for start in [answer] if isinstance(answer, str) else answer or []:
            with pytest.raises(al.RatingsError) as error:
                al.load_ratings(source, tmp_path / pictures, **options)
            lines = [line for line in str(error.value).splitlines() if line.startswith(f"  {start}")]
            assert lines, str(error.value)
            arguments = lines[0].partition(", pass ")[2].replace("(..., ...)", str(true_ends))
            options |= eval(f"dict({arguments})")
        return al.load_ratings(source, tmp_path / pictures, **options)

    return load
