import datetime

import openpyxl
import pytest

from bandit_lab.errors import BanditError

from .reading import csv_log, table_log, whole


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.active.sheet_state = "hidden"
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("log.xlsx")
    return "log.xlsx"


ROWS = [
    ["Clicks in May"],
    [],
    ["arm", "click", "p", "at", "price"],
    [7, True, 0.25, datetime.datetime(2024, 5, 2, 9, 30), 1.234],
    [],
    ["007", False, "75%", datetime.date(2024, 5, 1), "2,5"],
]


def test_cells_keep_their_types_among_titles_gaps_and_text():
    clean = "arm,click,p,price\n007,0,0.75,2.5\n7,1,0.25,1.234\n"
    assert whole(table_log(workbook(May=ROWS), time="at", standardise=False)) == whole(
        csv_log(clean, standardise=False)
    )


def test_a_sheet_is_named_and_its_rows_are_numbered_as_excel_shows_them():
    path = workbook(Notes=[["About this file"], ["Ask the analysts"]], May=[*ROWS, ["B", 1, 2, 0, 0]])
    with pytest.raises(BanditError, match=r"sheet 'Notes': Unknown column.*set `sheet` to its name: 'May'"):
        table_log(path).describe()
    with pytest.raises(BanditError, match="sheet 'May', row 7, column 'p'"):
        table_log(path, sheet="may").describe()
    with pytest.raises(BanditError, match=r"Unknown sheet 'Mai'\. Did you mean May"):
        table_log(path, sheet="Mai").describe()


def test_a_sheet_needs_no_header():
    log = table_log(workbook(Data=[["A", 1], ["B", 0]]), header=False, action=0, reward=1, propensity="uniform")
    assert (whole(log).actions, whole(log).rewards) == (["A", "B"], [1, 0])


def test_an_empty_sheet_and_one_past_the_limit_are_refused(monkeypatch):
    with pytest.raises(BanditError, match="sheet 'May' is empty"):
        table_log(workbook(May=[])).describe()
    monkeypatch.setattr("bandit_lab.tables.workbook.MAX_CELLS", 20)
    with pytest.raises(BanditError, match="over the limit of 20 cells"):
        table_log(workbook(May=ROWS)).describe()
