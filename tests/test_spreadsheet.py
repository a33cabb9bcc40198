import stat
from pathlib import Path

import pandas as pd
import pytest

import affectlib as al

TABLE = pd.DataFrame({"valence": [1.5, 2.0]})


@pytest.fixture
def lines(tmp_path):
    def written(table):
        al.write_table(table, tmp_path / "t.csv")
        return (tmp_path / "t.csv").read_text().replace('"', "").splitlines()

    return written


def test_small_numbers_keep_six_digits_and_large_ones_six_decimals(lines):
    values = [3e-8, -1.23456789e-300, 0.0123456789, 1 / 3, 123456.123456789, 1e300, 0, float("inf")]
    expected = ["3e-08", "-1.23457e-300", "0.0123457", "0.333333", "123456.123457", "1e+300", "0.0", "inf"]
    assert lines(pd.DataFrame({"p": values}))[1:] == expected
    assert lines(pd.DataFrame({"p": [3e-8, None], "n": 1}).astype({"p": "float32"}))[1:] == ["3e-08,1", ",1"]


def test_a_column_of_whole_numbers_has_no_decimals_whatever_is_missing(lines):
    table = pd.DataFrame({"n": [102.0, None, float("inf")], "mean": [2.0, 1.5, None]})
    assert lines(table)[1:] == ["102,2.0", ",1.5", "inf,"]


def test_index_is_written_unless_it_counts_rows(lines):
    assert lines(TABLE[::-1]) == ["valence", "2.0", "1.5"]
    assert lines(TABLE.set_axis(["a.jpg", "b.jpg"])) == ["index,valence", "a.jpg,1.5", "b.jpg,2.0"]
    assert lines(TABLE.set_axis([1019, 6570]))[1] == "1019,1.5"
    levels = pd.MultiIndex.from_tuples([("x", "a"), ("x", "b")], names=["rater", "picture"])
    assert lines(TABLE.set_axis(levels))[:2] == ["rater,picture,valence", "x,a,1.5"]
    assert lines(TABLE.assign(path=["a", "b"]).set_index("path", drop=False))[0] == "valence,path"


def test_no_text_starts_a_formula(lines):
    table = pd.DataFrame({"path": [Path("=a.jpg")], "@note": ["+1"], "valence": [-1.5]}, ["-x"])
    assert lines(table) == ["index,path,'@note,valence", "'-x,./=a.jpg,'+1,-1.5"]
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
    with pytest.raises(PermissionError):
        al.Scorer.load().save(file)
    assert file.read_text() == "old"


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_mode_is_kept(tmp_path, mode):
    file = tmp_path / "t.csv"
    file.touch()
    file.chmod(mode)
    al.write_table(TABLE, file)
    assert stat.S_IMODE(file.stat().st_mode) == mode


def test_a_half_written_file_is_private_and_leaves_the_earlier_one_whole(tmp_path, monkeypatch):
    def interrupted(path, content):
        path.write_text("half")
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        raise KeyboardInterrupt

    file = tmp_path / "t.csv"
    file.write_text("old")
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        al.write_table(TABLE, file)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
