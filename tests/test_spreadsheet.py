import stat
from pathlib import Path

import pandas as pd
import pytest

import affectlib as al
from affectlib.files import replacing
from affectlib.tables import as_csv

TABLE = pd.DataFrame({"valence": [1.5, 2.0]})


def lines(table):
    return as_csv(table).decode().replace('"', "").splitlines()


def test_index_is_written_unless_it_counts_rows():
    assert lines(TABLE[::-1]) == ["valence", "2.0", "1.5"]
    assert lines(TABLE.set_axis(["a.jpg", "b.jpg"])) == ["index,valence", "a.jpg,1.5", "b.jpg,2.0"]
    assert lines(TABLE.set_axis([1019, 6570]))[1] == "1019,1.5"
    levels = pd.MultiIndex.from_tuples([("x", "a"), ("x", "b")], names=["rater", "picture"])
    assert lines(TABLE.set_axis(levels))[:2] == ["rater,picture,valence", "x,a,1.5"]
    assert lines(TABLE.assign(path=["a", "b"]).set_index("path", drop=False))[0] == "valence,path"


def test_no_text_starts_a_formula():
    table = pd.DataFrame({"path": [Path("=a.jpg")], "@note": ["+1"], "valence": [-1.0]}, ["-x"])
    assert lines(table) == ["index,path,'@note,valence", "'-x,./=a.jpg,'+1,-1.0"]
    assert lines(pd.DataFrame({("=a", "mean"): [1]})) == ["'=a mean", "1"]


def test_link_stays_and_its_target_is_written(tmp_path):
    (tmp_path / "real.csv").write_text("old")
    (tmp_path / "link.csv").symlink_to("real.csv")
    al.write_table(TABLE, tmp_path / "link.csv")
    assert (tmp_path / "link.csv").is_symlink()
    assert pd.read_csv(tmp_path / "real.csv").equals(TABLE)


def test_read_only_file_is_kept(tmp_path):
    file = tmp_path / "t.csv"
    file.write_text("old")
    file.chmod(0o444)
    with pytest.raises(ValueError, match="read-only"):
        al.write_table(TABLE, file)
    with pytest.raises(PermissionError), replacing(file) as scratch:
        scratch.write_text("new")
    assert file.read_text() == "old"


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_mode_is_kept(tmp_path, mode):
    file = tmp_path / "t.csv"
    file.touch()
    file.chmod(mode)
    with replacing(file) as scratch:
        scratch.write_text("new")
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600
    assert stat.S_IMODE(file.stat().st_mode) == mode


def test_failure_leaves_the_earlier_file_and_nothing_else(tmp_path):
    file = tmp_path / "t.csv"
    file.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(file) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
