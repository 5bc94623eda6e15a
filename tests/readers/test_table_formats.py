import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandit_lab.errors import BanditError
from bandit_lab.tables.cells import numbers
from bandit_lab.tables.files import MAX_LINE_BYTES, whole_lines
from bandit_lab.tables.rows import BadRows
from bandit_lab.tables.table import Dialect, Table

from .reading import csv_log, seeded, table_log, whole, write

CLEAN = "arm,click,p,price,city\nA,1,0.25,1250.5,Zürich\nB,0,0.75,-3.125,Oslo\nB,1,0.75,1234,Oslo\n"
SAVED_AS = {
    "european": "\ufeff" + CLEAN.translate(str.maketrans({",": ";", ".": ",", "\n": "\r\n"})) + ";;;;\r\n\r\n",
    "thousands points": CLEAN.translate(str.maketrans(",.", ";,")).replace("1250", "1.250").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"').replace("1234", '"1,234"'),
    "tabs": CLEAN.replace(",", "\t"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": 'Clicks, "May"\n\n' + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", ", "),
    "spaces before quotes": CLEAN.replace("Oslo", '"Oslo"').replace(",", ", "),
    "empty rows": CLEAN.replace("\nB", "\n\n  \nB"),
    "header case": CLEAN.replace("arm,click", "ARM ,Click"),
    "category case": CLEAN.replace("Oslo", "OSLO", 1),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "index column": "," + CLEAN.replace("\nA", "\n0,A").replace("\nB", "\n1,B"),
    "column order": "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
    "truth values": CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",false,"),
    "typographic minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("variant", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(variant):
    assert whole(csv_log(SAVED_AS[variant])) == whole(csv_log(CLEAN))


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "jsonl.gz", "csv.zip", "csv.xz", "TSV.bz2", "frame"])
def test_every_format_gives_the_same_events(suffix):
    frame, path = pd.read_csv(io.StringIO(CLEAN)), f"log.{suffix}"
    if suffix == "parquet":
        frame.astype({"arm": "category", "click": bool}).to_parquet(path)
    elif suffix.startswith("jsonl"):
        frame.to_json(path, orient="records", lines=True)
    elif suffix != "frame":
        frame.to_csv(path, sep="\t" if "TSV" in suffix else ",")
    assert whole(table_log(frame if suffix == "frame" else path)) == whole(csv_log(CLEAN))


def test_json_values_are_kept_as_typed_and_may_be_nested_or_absent():
    lines = [
        '{"arm": "007", "click": true, "p": 0.5, "user": {"age": 20}, "offer": ["007", 7]}',
        '{"p": "0.5", "arm": 7, "click": 0, "offer": [7]}',
        '{"arm": 7, "click": 0, "p": 1, "user": {"age": 40}, "offer": [7]}',
    ]
    log = table_log(write("log.jsonl", "\n".join(lines)), pool="offer")
    assert log.describe().features == ("user.age", "user.age is missing", "constant")
    assert (whole(log).actions, whole(log).pools) == (["007", "7", "7"], [["007", "7"], ["7"], ["7"]])


def test_another_encoding_is_named_and_then_read():
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(BanditError, match=f"not utf-8 text.*encoding='{encoding}'"):
            csv_log(CLEAN.encode(encoding)).describe()
        assert whole(csv_log(CLEAN.encode(encoding), encoding=encoding)) == whole(csv_log(CLEAN))


def test_a_number_that_reads_two_ways_needs_a_setting():
    text = 'arm,click,p,price\nA,1,1,"1,500"\nB,0,1,"2,500"\n'
    with pytest.raises(BanditError, match=r"row 2, column 'price'.*decimal_comma"):
        csv_log(text).describe()
    for decimal_comma, first in ((True, 1.5), (False, 1500)):
        assert whole(csv_log(text, decimal_comma=decimal_comma, standardise=False)).contexts[0] == [first, 1]


def two_member_zip():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", CLEAN)
        archive.writestr("b.csv", CLEAN)
    return buffer.getvalue()


REFUSED = [
    ("log.csv", "", "log.csv is empty"),
    ("log.csv", "arm,click,p\n", "log.csv has no rows"),
    ("log.csv", "arm,click,p", "log.csv has no rows"),
    ("log.csv", CLEAN.replace("click", "clicks"), "Unknown column 'click'. Did you mean clicks"),
    ("log.csv", CLEAN.replace("city", "price"), "2 columns called 'price'"),
    ("log.csv", CLEAN + "A,1", "log.csv, row 5 has 2 fields, but the header has 5"),
    ("log.csv", CLEAN.replace("Zürich", '"Zürich'), "row 2 opens a quotation mark"),
    ("log.csv", CLEAN + "A,1,1,1," + "x" * 3 * MAX_LINE_BYTES, "limit"),
    ("log.csv", "x" * 2 * MAX_LINE_BYTES, "limit"),
    ("log.csv.gz", gzip.compress(CLEAN.encode())[:-20], "Cannot read log.csv.gz"),
    ("log.csv.bz2", bz2.compress(CLEAN.encode())[:-20], "Cannot read log.csv.bz2"),
    ("log.csv.xz", lzma.compress(CLEAN.encode())[:-20], "Cannot read log.csv.xz"),
    ("log.zip", two_member_zip(), "holds 2 files"),
    ("log.parquet", CLEAN, "Cannot read log.parquet"),
    ("log.xlsx", "PK", "Save its sheet as CSV"),
    ("log.json", '[\n{"arm": 1}\n]', "is an array"),
    ("log.jsonl", '{"arm": 1, "click": 0, "p": 1}\n{"arm": 1, "cl', "line 2 is not one whole JSON object"),
    ("log.jsonl", '{"arm": 1, "click": 0, "p": 1, "x": [1, 2]}', "column 'x' holds lists"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSED, ids=[case[2] for case in REFUSED])
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(name, content, message):
    with pytest.raises(BanditError, match=message):
        table_log(write(name, content)).describe()


def test_paths_are_literal_before_they_are_globs():
    assert table_log(write("données [1].csv", CLEAN)).describe().events == 3
    with pytest.raises(BanditError, match=r"No file matches absent\*"):
        table_log("absent*").describe()
    with pytest.raises(BanditError, match="is a folder"):
        table_log(".").describe()


def test_rows_are_numbered_across_blocks_titles_and_skipped_rows():
    rows = ["A,1,0.5," + "x" * 30] * 40_000
    rows[10], rows[20], rows[39_000] = "", "A,1", "A,1,2,x"
    text = "Report\n\narm,click,p,note\n" + "\n".join(rows)
    with pytest.raises(BanditError, match="row 24 has 2 fields"):
        csv_log(text).describe()
    with pytest.raises(BanditError, match="row 39004, column 'p'"):
        csv_log(text.replace("\nA,1\n", "\n \n")).describe()
    info = csv_log(text, skip_bad_rows=True).describe()
    assert (info.events, info.skipped) == (39_997, 2)


def test_long_rows_make_shorter_blocks(monkeypatch):
    monkeypatch.setattr("bandit_lab.tables.rows.MAX_BLOCK_BYTES", MAX_LINE_BYTES)
    log = csv_log("arm,click,p,note\n" + f"A,1,1,{'x' * 200_000}\n" * 30)
    blocks = list(Table(log.path, ["arm"], [], Dialect()).blocks(["note"], BadRows()))
    assert np.concatenate([rows.row_numbers for rows in blocks]).tolist() == list(range(2, 32))
    assert max(map(len, blocks)) <= 11


@seeded
@given(
    st.lists(st.tuples(st.text('ab7 ,;|"\né%', min_size=1).map("<{}>".format), st.floats(1e-9, 1)), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_reads_back(rows, separator, quoting):
    writer = csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting)
    writer.writerows([("arm", "p", "click"), *((*row, 1) for row in rows)])
    events = whole(csv_log(text.getvalue()))
    assert list(zip(events.actions, events.propensities, strict=True)) == rows


@seeded
@given(st.lists(st.floats(-1e9, 1e9), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]), st.integers(0, 4))
def test_grouped_numbers_read_back(values, marks, places):
    cells = [f"{value:,.{places}f}".translate(str.maketrans(",.", marks)) for value in values]
    read, unreadable = numbers(pa.array(cells), marks[1] == ",")
    assert read.tolist() == [float(f"{value:.{places}f}") for value in values]
    assert not unreadable.any()


@seeded
@given(st.lists(st.none() | st.text("019.,e+- 'n"), max_size=30), st.sampled_from([None, True, False]))
def test_its_neighbours_never_change_a_cell_s_value(cells, decimal_comma):
    together = numbers(pa.array(cells, pa.string()), decimal_comma)[0]
    alone = [numbers(pa.array([cell], pa.string()), decimal_comma)[0][0] for cell in cells]
    assert all(np.isnan(value) or value == own for value, own in zip(together, alone, strict=True))


def test_points_among_decimal_commas_are_not_guessed():
    assert numbers(pa.array(["1.234", "2,5", "7"]))[1].tolist() == [True, False, False]
    assert numbers(pa.array(["1.234", "2,5", "0.5"]), True)[1].tolist() == [False, False, True]


def test_lines_survive_chunking_and_a_long_one_is_refused(tmp_path):
    text = b"".join(b"%d %s\n" % (number, b"x" * (number % 999)) for number in range(1, 6000)) + b"6000"
    chunks = list(whole_lines(tmp_path / write("lines", text)))
    assert b"".join(chunk for _, chunk in chunks) == text
    assert len(chunks) > 2
    assert all(int(chunk.split()[0]) == first for first, chunk in chunks)
    with pytest.raises(BanditError, match="line 2 is longer than the limit"):
        list(whole_lines(tmp_path / write("lines", b"1\n" + b"x" * (MAX_LINE_BYTES + 1) + b"\n")))
