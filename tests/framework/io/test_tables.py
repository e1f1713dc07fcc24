import gzip

import numpy as np
import pandas as pd
import pytest

import fatekit_spec as spec
from fatekit.io import read_data, read_table

CLEAN = "cell,type,day,score\nc1,Ngn3 low,0,0.5\nc2,Bêta,2,1234.25\nc3,Alpha,4,\n"
TABLE = pd.DataFrame(
    {
        "cell": ["c1", "c2", "c3"],
        "type": ["Ngn3 low", "Bêta", "Alpha"],
        "day": [0, 2, 4],
        "score": [0.5, 1234.25, np.nan],
    }
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED = {
    "clean": CLEAN,
    "Windows": "\N{BYTE ORDER MARK}" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\N{NARROW NO-BREAK SPACE}234"),
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "separator hint": "sep=;\n" + GERMAN,
    "title": "Pancreas, E15.5\n\n" + CLEAN,
    "padded title": "Pancreas,,,\nExported,today,,\n,,,\n" + CLEAN,
    "comments": "# made by a script\n" + CLEAN + "# the end\n",
    "empty rows": CLEAN.replace("\nc2", "\n\n,,,\n  \nc2") + "\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "repeated header": CLEAN.replace("c3", "cell,type,day,score\nc3"),
    "spaces": CLEAN.replace(",", " , ").replace("3 low", "3\N{NO-BREAK SPACE}low"),
    "decomposed accents": CLEAN.replace("ê", "e\N{COMBINING CIRCUMFLEX ACCENT}"),
    "NA": CLEAN.replace("4,\n", "4,NA\n"),
    "formula error": CLEAN.replace("4,\n", "4,#DIV/0!\n"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(save, form):
    pd.testing.assert_frame_equal(read_table(save(SAVED[form])), TABLE)


def test_gzip(save):
    pd.testing.assert_frame_equal(
        read_table(save(gzip.compress(CLEAN.encode()), "T.CSV.GZ")), TABLE
    )


@pytest.mark.parametrize(
    "text",
    [
        '"","type"\n"c1","a b"\n"c2","c"\n',
        '"type"\n"c1" "a b"\n"c2" "c"\n',
        "type\nc1\ta b\nc2\tc\n",
        "Cell types\n\ntype\nc1\ta b\nc2\tc\n",
    ],
)
def test_row_names_from_r_are_the_first_column(save, text):
    assert read_table(save(text)).to_dict("list") == {"": ["c1", "c2"], "type": ["a b", "c"]}


@pytest.mark.parametrize("title", ["", "Mouse to human\n", "Orthologs\n\n", "Orthologs,\n"])
def test_a_title_above_two_columns_is_not_a_header_from_r(save, title):
    table = read_table(save(title + "mouse,human\nIns1,INS\nGcg,GCG\n"))
    assert table.to_dict("list") == {"mouse": ["Ins1", "Gcg"], "human": ["INS", "GCG"]}


def test_one_column(save):
    assert read_table(save("Gene name\nIns1\nnan\n")).to_dict("list") == {
        "Gene name": ["Ins1", "nan"]
    }


def test_identifiers_keep_their_zeros(save):
    assert read_table(save("mouse,day\n007,1\n012,2\n"))["mouse"].tolist() == ["007", "012"]


def test_one_column_settles_the_notation_of_another(save):
    assert read_table(save("a;b\n0,5;1,234\n1;2,500\n"))["b"].tolist() == [1.234, 2.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("cell;umis\nc1;1.234\nc2;987\n", r"'1\.234' could mean 1\.234 or 1234"),
        (CLEAN + "c4,Al", "Line 5 .* ends after 2 of the header's 4 columns"),
        (CLEAN + "c4,Alpha,4,0,5\n", "Line 5 has '5' in a column with no header"),
        ("cell,day,day\nc1,1,2\n", "Two columns are called 'day'"),
        ("cell,day\n", "no rows"),
        ("\n\n", "no table"),
        ("", "empty"),
        (CLEAN.encode("cp1252"), "save it as 'CSV UTF-8'"),
        (CLEAN.encode("utf-16"), "save it as 'CSV UTF-8'"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(save, content, message):
    with pytest.raises(spec.DataError, match=rf"table\.csv.*{message}"):
        read_table(save(content))


def test_subclusters_past_the_ninth_stay_apart(tmp_path):
    rows = "".join(f"1.{part},{part / 10:.2f}\n" for part in range(1, 12))
    (path := tmp_path / "cells.csv").write_text(f"cluster,time\n{rows}")
    table = read_table(path)
    assert table["cluster"].nunique() == 11
    assert table["time"].iloc[-1] == 1.1


@pytest.mark.parametrize("tally", ["__no_feature", "N_noFeature"])
def test_reads_in_no_gene_are_not_taken_for_a_gene(tmp_path, tally):
    (path := tmp_path / "counts.csv").write_text(f"gene,a,b\n{tally},900,800\nActb,1,2\n")
    with pytest.raises(spec.DataError, match=f"{tally}.*in no gene"):
        read_data(path)
