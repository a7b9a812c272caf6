from datetime import date, timedelta
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.common.workers.child import JobFailed
from breeze.orchestrator.media.documents import read_document
from breeze.orchestrator.media.tables.queries import query
from tests.fakes.documents import saved, workbook

BY_MONTH = "SELECT substr(day, 1, 7), sum(amount) FROM t GROUP BY 1"
COUNT = "SELECT count(*) FROM t"
MONTHS = [["2024-01", "1234.86"], ["2024-02", "-20"]]


def ask(data, sql, name="a.csv", seconds=5):
    document, database = read_document(data.encode() if isinstance(data, str) else data, name)
    names = ["t", "u"][: len(document.tables)]
    return query(database, [(len(database), names)], sql, 100, seconds)[0][1:]


def doubts(text):
    return " ".join(read_document(text.encode(), "a.csv")[0].tables[0].doubts)


@pytest.mark.parametrize(
    "text",
    [
        "Day,Amount\n2024-01-05,1234.56\n2024-01-20,0.1\n2024-01-21,0.2\n2024-02-01,-20",
        "Day;Amount\n05.01.2024;1.234,56 €\n20.01.2024;0,10 €\n21.01.24;0,2\n01.02.2024;-20,00 €",
        'Day, Amount\n1/5/2024, "$1,234.56"\n1/20/2024, $0.10\n1/21/2024, $.20\n2/1/2024, ($20)',
        "DAY\tAmount\n05/01/2024 9:30\t1\u202f234,56\n20/01/2024\t0,3\n01/02/2024\t−20\n",
        "```csv\nDay,Amount\n,EUR\n2024-01-05,１２３４．８６\n2024-02-01,-20\n```",
        "sep=|\nDay|Amount\nJan 2024|CHF 1'234.86\nFebruary 2024|20-\nFeb-24|n/a",
        'Day,Amount\n"Jan 5, 2024",1234.86\n1. Februar 2024,-20',
        "Sales by day\nExported:,today\n\nDay,Amount\n\n2024-01-05,1234.86\n,\nDay,Amount\n"
        "2024-02-01,-20\n\nSource: the till",
        "Report\n,Day,Amount,\n,2024-01-05,1234.86,\n,2024-02-01,-20,\n,Total,1214.86,",
        "Day,Who,Amount\n2024-01-05,a,1234.56\n2024-01-06,b,0.3\nSubtotal,,1234.86\n"
        "2024-02-01,c,-20\nSubtotal,,-20\nGrand total,,1214.86",
        "Day,Amount\n2024-01-05,1234.56\n2024-01-06,0.3\n2024-02-01,-20\nYhteensä,1214.86",
    ],
)
def test_sums_are_exact_however_the_table_was_saved(text):
    assert ask(text, BY_MONTH) == MONTHS
    assert doubts(text) == ""


@pytest.mark.parametrize(
    "text",
    [
        "Who,n\nTotal,63\na,10\nb,20\nc,33",
        "Who,n\na,10\nb,20\nc,33\nTotal,63\nAverage,21",
        "Who,n\na,10\nb,20\nc,33\nMax,33\nMean,21",
        "Who,n\na,10\nb,20\n,30\nc,30\nd,3\n,33\n,63",
        "Who,n\nNorth,30\na,10\nb,20\nSouth,33\nc,33\nGrand Total,63",
        "Who,n\na,20\nb,30\nSubtotal,50\nVAT,13\nTotal to pay,63",
        "Wo;Wer;n\nN;a;10\nN;b;20\nN Ergebnis;;30\nS;c;33\nS Ergebnis;;33\nGesamtergebnis;;63",
        "Konto:;A1\nStand:;1,5\nVon:;Ann\n\nTag;Text;n;Bank\n02.01.2024;a;60;x\n03.01.2024;b;1;x\n"
        "04.01.2024;c;1;x\n05.01.2024;c;1;x\n\nAnfangssaldo;;100;x",
        "Who,n,,Who,m\na,10,,x,5\nb,20,,y,6\nc,33,,Total,11\nTotal,63,,,",
        "Who,m,n\n(name),-,$\na,1,30\nb,1,33\nc,1,0",
        "```\n who | n\n-----+---\n a | 30\n b | 33\n```",
    ],
)
def test_no_row_counts_twice(text):
    assert ask(text, "SELECT sum(n), count(*) - count(n) FROM t") == [["63", "0"]]
    assert doubts(text) == ""


def test_a_workbooks_durations_add_up():
    data = workbook(A=[["Who", "t"], ["a", timedelta(hours=26)], ["b", timedelta(minutes=20)]])
    assert ask(data, "SELECT sum(t), avg(t) FROM t", "a.xlsx") == [["26:20:00", "13:10:00"]]


def test_a_workbook_gives_the_same_sums():
    rows = [[date(2024, 1, 5), 1234.56], [date(2024, 1, 6), "0.30"], [date(2024, 2, 1), -20]]
    data = workbook(A=[["Sales"], [], ["Day", "Amount"], *rows, ["Total", 1214.86]])
    assert ask(data, BY_MONTH, "a.xlsx") == MONTHS


@given(
    st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1, max_size=30),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €", "EUR {}"]),
)
def test_any_amounts_add_up_to_the_cent(amounts, marks, form):
    cells = [form.format(f"{each:,}".translate(str.maketrans(",.", marks))) for each in amounts]
    ((total,),) = ask("n;x\n" + "".join(f"a;{cell}\n" for cell in cells), "SELECT sum(x) FROM t")
    assert Decimal(total) == sum(amounts)


@pytest.mark.parametrize(
    ("text", "sql", "expected"),
    [
        ("Firm,Sales\nShell,5\nBP,9\nTotal,7", "SELECT count(*) FROM t", "3"),
        ("Who,Sales\na,1\nb,2\nc,3", "SELECT count(*) FROM t", "3"),
        ("Pump,n\nBP,1\nTotal,1\nTotal,5\nBP,2\nBP,3\nTotal,9\nTotal,4\nBP,1", COUNT, "8"),
        ("Who,n\na,1\nb,1\n,2\n,7\nc,1", COUNT, "5"),
        ("Rating,n\nGood,9\nPoor,3\nAverage,5", COUNT, "3"),
        ("Who,n\nAnn,9\nBo,3\nMax,9", COUNT, "3"),
        ("Who,a,,Note,b\nx,1,,y,2\nz,3,,w,4", "SELECT sum(a + b) FROM t", "10"),
        ('Who,n\n"a\nb ""c""",1\nd,="20"', "SELECT sum(n) FROM t", "21"),
        ("Who,n\na,9 kg\nb,12 kg\nc,100kg", "SELECT max(n) FROM t", "100"),
        ("Who,n\na,9\nb,100\nc,open\nd,tbd\ne,20", "SELECT max(n) FROM t", "100"),
        ("Who,n\na,9\nb,1\nc,open", "SELECT who FROM t WHERE n_as_written = 'open'", "c"),
        ("Who,t\na,7:30\nb,16:45", "SELECT max(t) || ' ' || sum(t) FROM t", "16:45 24:15:00"),
        (",A,,B,\nWho,n,m,n,m\nx,1,2,3,4\ny,5,6,7,8", "SELECT sum(b_m) FROM t", "12"),
        ("Who,A,,B,\n,n,m,n,m\nx,1,2,3,4\ny,5,6,7,8", "SELECT sum(b_m) FROM t", "12"),
        ("Who,Sales\na,1\nb,2\nTOTAL,3", "SELECT sum(sales) FROM t", "3"),
        ("Due date,n\n45296,1", "SELECT due_date FROM t", "2024-01-05"),
        ("a,1\nb,2", "SELECT sum(column_2) / 2 FROM t", "1.5"),
        ("Land,2023,2024\na,1,2\nb,3,4", "SELECT sum(column_2024) FROM t", "6"),
        ("Zip,n\n01234,1\n10115,2\n20095,1", "SELECT min(zip) FROM t", "01234"),
        ("Id,n\n12345678901234567891,1", "SELECT id FROM t", "12345678901234567891"),
        (
            "Order,Größe (m²),x,X\na,1,2,3",
            "SELECT column_order || größe_m || x_2 FROM t",
            "a1.03.0",
        ),
        ("Who,n\n North ,1\nnorth,2", 'SELECT sum("n") FROM t WHERE who = "NORTH"', "3"),
        ("Amount\n1,5\n2,25\n3,5\n", "SELECT sum(amount) FROM t", "7.25"),
        ("a,n\nx,1\ny,2\n\nCosts\nb,m\nz,5\n", "SELECT sum(n) + (SELECT m FROM u) FROM t", "8"),
        ("a,b,Note\nx,1,\ny,2,\nz,4,hi", "SELECT count(note) FROM t", "1"),
        ("n\n0.1\n0.2\n-0.3", "SELECT sum(n) OVER (ORDER BY -n) s FROM t ORDER BY s LIMIT 1", "0"),
    ],
)
def test_what_only_looks_like_a_total_a_header_or_a_number(text, sql, expected):
    assert ask(text, sql) == [[expected]]


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("a;n\nx;1.234\ny;2.500", "1.234 was read as 1234"),
        ("d,n\n01/02/2024,1\n01/03/2024,2", "01/02/2024 was read as 2024-01-02, with the month"),
        ("a,n\nx,1\ny,2\nz,about 3", "1 of 3 cells, such as 'about 3'"),
        ("a,n\nx,10\ny,21\nTotal,30", "Total is not the sum of the other rows, and was left out"),
        ("a,n\nx,10\nTotal,3\ny,21", "Total is not the sum of the other rows, and counts as data"),
        ("a,n\nx,1\ny,1,234.50\nz,3", "1 of 3 rows have more cells than the header"),
        ("a,n\nx,$1\ny,€2", "different units ($, €)"),
    ],
)
def test_a_guess_is_never_silent(text, doubt):
    assert doubt in doubts(text)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("DELETE FROM f0.t0", "only a SELECT"),
        ("ATTACH '{folder}/a.db' AS a", "only a SELECT"),
        ("VACUUM INTO '{folder}/a.db'", "only a SELECT"),
        ("PRAGMA database_list", "only a SELECT"),
        ("SELECT * FROM sqlite_master", "only a SELECT"),
        ("SELECT load_extension('{folder}/a')", "only a SELECT"),
        ("SELECT 1; SELECT 2", "one statement"),
        ("", "no SELECT"),
        ('SELECT sum("nn") FROM t', "no such column: nn"),
        ("SELECT sum(a) FROM t", "text that is no number"),
        ("SELECT zeroblob(1000000000)", "too big"),
        (
            "WITH RECURSIVE r AS (SELECT 1 UNION ALL SELECT 1 FROM r) SELECT count(*) FROM r",
            "second",
        ),
    ],
)
def test_a_query_can_only_read_the_tables_and_not_for_long(sql, cause, tmp_path):
    with pytest.raises(JobFailed, match=cause):
        ask("a,n\nx,1", sql.format(folder=tmp_path), seconds=0.2)
    assert not list(tmp_path.iterdir())


def test_a_label_that_is_merged_over_rows_belongs_to_each():
    book = openpyxl.Workbook()
    for row in (["Region", "n"], ["North", 1], [None, 2], ["South", 4]):
        book.active.append([None, *row])
    book.active.merge_cells("B2:B3")
    sums = ask(saved(book), "SELECT region, sum(n) FROM t GROUP BY 1", "a.xlsx")
    assert sums == [["North", "3"], ["South", "4"]]
