import numpy as np
import pandas as pd
import pytest

from pulseprior.files import read_tsv, replacing, write_tsv


def test_text_stays_text_and_missing_is_na(tmp_path):
    table = pd.DataFrame(
        {"note": ["=1+1", "@x", "-1.5e-05", "a\tb\nc", "", None], "value": [-1, 0, 1, 2, 3, np.nan]}
    )
    write_tsv(tmp_path / "t.tsv", table)
    assert (tmp_path / "t.tsv").read_text().splitlines() == [
        "note\tvalue", "'=1+1\t-1", "'@x\t0", "-1.5e-05\t1", "a b c\t2", "n/a\t3", "n/a\tn/a",
    ]  # fmt: skip


def test_labels_are_not_read_as_numbers_or_as_missing(tmp_path):
    write_tsv(tmp_path / "t.tsv", pd.DataFrame({"condition": ["01", "NA"]}))
    assert list(read_tsv(tmp_path / "t.tsv")["condition"]) == ["01", "NA"]


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(path) as scratch:
        scratch.write_text("half")
        raise ZeroDivisionError
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


def test_a_column_name_stays_text_too(tmp_path):
    write_tsv(tmp_path / "t.tsv", pd.DataFrame({"=1+1": [-np.inf], "n": pd.array([None], "Int64")}))
    assert (tmp_path / "t.tsv").read_text() == "'=1+1\tn\n-inf\tn/a\n"
