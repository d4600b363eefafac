import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from trialbook.errors import InvalidError

CLEAN = "date,a,b\n2020-01-31,0.0125,-0.02\n2020-02-29,-0.01,\n2020-03-31,0.03,0.005\n"
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
DATES = ["2020-01-31", "2020-02-29", "2020-03-31"]


def dated(*dates):
    return HEADER + "".join(date + row[10:] for date, row in zip(dates, ROWS, strict=True))


def column(*cells):
    return "date;a\n" + "".join(f"{np.datetime64('2020-01-01') + i};{c}\n" for i, c in enumerate(cells))


SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces": CLEAN.replace(",", ", "),
    "titles and footer": "Returns, monthly, net\nExported,2024-05-01\n\n" + CLEAN + "\nCopyright, 2024\n",
    "blank date heading": "A title\n" + CLEAN.removeprefix("date"),
    "R row names": CLEAN.removeprefix("date,"),
    "row numbers": "," + HEADER + "".join(f"{i},{row}" for i, row in enumerate(ROWS)),
    "blank rows and comment": HEADER + ROWS[0] + ",,\n# checked\n" + ROWS[1] + "\n" + ROWS[2],
    "repeated header": HEADER + ROWS[0] + "\n" + HEADER + ROWS[1] + ROWS[2],
    "totals": CLEAN + "Total,0.0325,-0.015\n",
    "annual table": dated("202001", "202002", "202003") + "\nAnnual\n" + HEADER + "2020,0.1,0.2\n",
    "newest first": HEADER + "".join(reversed(ROWS)),
    "NA": CLEAN.replace(",\n", ",#N/A\n"),
    "percent signs": "date,a,b\n2020-01-31,1.25%,(2%)\n2020-02-29,\u22121 %,-\n2020-03-31,3%,0.5%\n",
    "day first": dated("31/01/2020", "29/02/2020", "31/03/2020"),
    "month first": dated("1/31/20", "2/29/20", "3/31/20"),
    "month names": dated("Jan-20", "Feb-20", "Mar-20"),
    "YYYYMMDD": dated("20200131", "20200229", "20200331"),
    "serial days": dated("43861", "43890", "43921"),
    "offsets": dated("2020-01-30 19:00-05:00", "2020-02-29T00:00Z", "2020-03-31 02:00:00+02:00"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_saved_forms_give_the_same_trials(load, text):
    a, b = load(text).trials
    assert (a.key, b.key, a.params) == ("a", "b", {})
    assert a.dates is b.dates
    assert a.dates.dtype == "datetime64[us]"
    assert_array_equal(a.dates, np.array(DATES, "datetime64[us]"))
    assert_array_equal([a.values, b.values], [[0.0125, -0.01, 0.03], [-0.02, np.nan, 0.005]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dated("01/02/2020", "01/03/2020", "01/04/2020"), "Line 2.*--date-order dmy or --date-order mdy"),
        (dated("2020-01-31", "2020-02-30", "2020-03-31"), "Line 3.*'2020-02-30' is not a date"),
        (dated("oops", "2020-02-29", "2020-03-31"), "Line 2.*'oops' is not a date"),
        (dated("2020-01-31", "", "2020-03-31"), "Line 3.*date is missing"),
        (dated("1/31/63", "2/28/63", "3/31/63"), "century"),
        (CLEAN + ROWS[0], "Lines 2 and 5 have the same date"),
        (column(1.5, -2.25, 0.5), "Line 3, column 'a'.*--percent"),
        (column(100, 101, 99), "--prices"),
        (column(*np.linspace(0, 0.2, 40)), "running total"),
        (column(0.01, -99.99, 0.02), "Line 3.*--missing=-99.99"),
        (column("1,234", "1,250"), "Line 2.*--decimal"),
        (column("0,01", "0.02"), "Line 3.*decimal mark ','"),
        (column("1%", "0.5"), "Line 3.*no percent sign"),
        (column(0.01, "about 0.02"), "Line 3.*not a number"),
        (column(0.01, "inf"), "Line 3.*not finite"),
        (HEADER + ",%,%\n" + BODY, "--percent"),
        (CLEAN.replace("a,b", "a,a"), "2 columns are named 'a'"),
        (CLEAN.replace("0.03", "0,03"), "Line 4.*no column name"),
        (CLEAN.replace("-0.01", '"-0.01'), "Line 3 is not valid CSV"),
        (CLEAN.replace("b", "é").encode("cp1252"), "--encoding"),
        (BODY, "No column names"),
        (HEADER, "no rows"),
    ],
)
def test_doubtful_files_are_refused_with_place_and_remedy(load, text, message):
    with pytest.raises(InvalidError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (column(1.5, -99.99, "2%"), {"percent": True, "missing": ("-99.99",)}, [0.015, np.nan, 0.02]),
        (column(1.5, -2.25), {"fractions": True}, [1.5, -2.25]),
        (column(100, 110, "", 55), {"prices": True}, [0.1, np.nan, -0.5]),
        (column("1,000", "1,250.0"), {"prices": True}, [0.25]),
        (column("1.000", "1.250,0"), {"prices": True}, [0.25]),
        (column("1,234", "-1,250"), {"percent": True, "decimal": ","}, [0.01234, -0.0125]),
        (column(0.01, 0.02).encode("utf-16"), {"encoding": "utf-16"}, [0.01, 0.02]),
    ],
)
def test_options_settle_what_values_mean(load, text, options, expected):
    (trial,) = load(text, **options).trials
    assert_allclose(trial.values, expected)
    assert len(trial.dates) == len(expected)


@pytest.mark.parametrize(("order", "first"), [("dmy", "2020-02-01T13:30"), ("mdy", "2020-01-02T13:30")])
def test_date_order(load, order, first):
    table = load(dated("01/02/2020 1:30 PM", "01/03/2020", "01/04/2020"), date_order=order)
    assert table.trials[0].dates[0] == np.datetime64(first)


def test_benchmark_and_ignored_columns_are_not_trials(load):
    table = load(CLEAN, benchmark="a")
    assert [trial.key for trial in table.trials] == ["b"]
    assert_array_equal(table.benchmark.values, [0.0125, -0.01, 0.03])
    assert [trial.key for trial in load(CLEAN, ignore=("B",)).trials] == ["a"]
    with pytest.raises(InvalidError, match="--ignore: no column 'c'"):
        load(CLEAN, ignore=("c",))


def test_notes_say_what_was_read_and_skipped(load):
    assert load("Title\ndate,a,b,remark\n2020-01-31,0.01,,ok\n2020-02-29,,,\n2020-03-31,0.02,,\n").notes == (
        "Trials: 2 (1 completed, 1 failed), read as dates down and trials across.",
        "Dates: 3, from 2020-01-31 to 2020-03-31.",
        "Values: 2, read as fractions; 1 missing.",
        "Skipped lines outside the table: 1 ('Title').",
        "Skipped columns (text): remark.",
        "Trials with no result, which still count: b.",
    )


@pytest.mark.parametrize(
    "header", ["fast,10,10\nslow,50,60\nDate,,\n", "fast,10.0,\nslow,50,60\n", "fast,10,10\n\nslow,50,60\n"]
)
def test_header_rows_become_parameters(load, header):
    _, second = load(header + BODY).trials
    assert (second.key, second.params) == ("fast=10,slow=60", {"fast": 10, "slow": 60})
