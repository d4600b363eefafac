import bz2
import gzip
import io
import lzma
import pickle
import sqlite3
import tarfile
import zipfile
from contextlib import closing

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from trialbook.errors import InvalidError, TooLargeError
from trialbook.importers.containers import columnar

TEXT = "date,a,é\n2024-01-02,0.01,-0.02\n2024-01-03,0.03,0.04\n"
FRAME = pd.read_csv(io.StringIO(TEXT), parse_dates=["date"])
CSV = TEXT.encode()


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def written(write, **options):
    write(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def xml(*rows, prologue=""):
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    table = "".join(f"<Row>{row}</Row>" for row in rows)
    sheet = f'<Worksheet ss:Name="S"><Table>{table}</Table></Worksheet>'
    return f'<?xml version="1.0"?>{prologue}<Workbook xmlns="{space}" xmlns:ss="{space}">{sheet}</Workbook>'


def cells(*values):
    return "".join(f'<Cell><Data ss:Type="String">{value}</Data></Cell>' for value in values)


def tarred(buffer):
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


SAVED = {
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zstd": pa.compress(CSV, "zstd", asbytes=True),
    "zip from macOS": zipped(**{"out/": "", "out/a.csv": CSV, "__MACOSX/out/._a.csv": "x"}),
    "zip with a path that climbs": zipped(**{"../../a.csv": CSV}),
    "zipped workbook": zipped(**{"a.xlsx": written(FRAME.to_excel, index=False)}),
    "workbook": written(FRAME.to_excel, index=False),
    "Parquet": written(FRAME.to_parquet),
    "Feather with an index": written(FRAME.set_index("date").to_feather),
    "UTF-16, big end first": ("\ufeff" + TEXT).encode("utf-16-be"),
    "JSON lines": FRAME.to_json(orient="records", lines=True, date_format="iso"),
    "JSON list": FRAME.to_json(orient="records", date_format="iso", indent=2),
    "XML workbook": xml(*(cells(*line.split(",")) for line in TEXT.splitlines())),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_is_read_by_its_contents_whatever_its_name(load, content):
    first, second = load(content).trials
    assert (first.key, second.key) == ("a", "é")
    assert_array_equal(first.dates, FRAME.date)
    assert_array_equal([first.values, second.values], [[0.01, 0.03], [-0.02, 0.04]])


@pytest.mark.parametrize(
    "name",
    [
        "returns.csv.gz",
        "returns.zip",
        "returns.feather",
        "unicode_text.txt",
        "mixed_decimal.xlsx",
        "tokyo_midnight.csv",
    ],
)
def test_samples_of_the_same_returns(sample, name):
    first, second = sample(name).trials
    assert_array_equal(first.dates, pd.bdate_range("2024-01-02", periods=8))
    assert first.values.tolist() == [-0.008, -0.0132, -0.0025, 0.0042, 0.0114, 0.0011, -0.0055, -0.0078]
    assert second.values.tolist() == [0.0105, 0.0178, -0.0255, -0.0014, 0.0101, 0.0135, 0.0065, 0.015]


REFUSED = {
    "a Python pickle": gzip.compress(pickle.dumps(FRAME)),
    "a NumPy file": written(np.save, arr=np.zeros(3)),
    "a tar archive": written(tarred),
    "a PDF": b"%PDF-1.7\n",
    "a web page": "<!DOCTYPE html>\n<html><table><tr><td>1,2</td></tr>\n</table></html>",
    "an XML document": '<?xml version="1.0"?><data><row>1</row></data>',
    "XML document, and not": xml(cells("&a;"), prologue='<!DOCTYPE w [<!ENTITY a "b">]>'),
    "not valid XML": xml(cells("a"))[:-5],
    "a JSON document": FRAME.to_json(date_format="iso"),
    "Record 1 is not a JSON object": "[[1, 2]]",
    "Line 2 is not valid JSON.*cut short": '{"score": 1}\n{"sco',
    "Line 1 is not valid JSON": '```json\n{"score": 1}\n```',
    "binary file.*utf-16-le": "date,a\n".encode("utf-16-le"),
    "holds a, b": zipped(a=CSV, b=CSV),
    "another archive": gzip.compress(gzip.compress(CSV)),
    "cannot be unpacked": gzip.compress(CSV)[:-12],
    "cannot be read as Feather": SAVED["Feather with an index"][:-20],
}


@pytest.mark.parametrize(("message", "content"), REFUSED.items(), ids=REFUSED)
def test_a_file_that_is_not_read_is_called_by_its_kind(load, message, content):
    with pytest.raises(InvalidError, match=message):
        load(content)


def test_a_database_is_pointed_to_its_command(load, tmp_path):
    with closing(sqlite3.connect(tmp_path / "studies.db")) as database:
        database.execute("CREATE TABLE studies (id)")
    with pytest.raises(InvalidError, match="import-optuna"):
        load((tmp_path / "studies.db").read_bytes())


@pytest.mark.parametrize(
    "pack", [gzip.compress, lambda data: zipped(a=data), lambda data: zipped(**{"content.xml": data})]
)
def test_unpacking_is_bounded(load, pack):
    with pytest.raises(TooLargeError, match="more than 32 MiB"):
        load(pack(b"," * 33 * 2**20))


@pytest.mark.parametrize("kind", ["Parquet", "Feather with an index", "JSON lines", "XML workbook"])
def test_cells_are_bounded(load, monkeypatch, kind):
    monkeypatch.setattr(columnar, "MOST_CELLS", 5)
    with pytest.raises(TooLargeError, match="3 columns"):
        load(SAVED[kind])


def test_a_value_in_a_sheets_far_corner_is_refused_and_a_format_there_is_not(load):
    book = openpyxl.Workbook()
    for row in (["date", "a"], ["2024-01-02", 0.01]):
        book.active.append(row)
    book.active["XFD1048576"].number_format = "0.00"
    assert load(written(book.save)).trials[0].values.tolist() == [0.01]
    book.active["XFD1048576"] = "stray"
    with pytest.raises(TooLargeError, match="stray value"):
        load(written(book.save))


def test_a_cell_after_blanks_keeps_its_column(load):
    skipping = '<Cell ss:Index="3"><Data ss:Type="Number">0.02</Data></Cell>'
    table = load(xml(cells("date", "a", "b"), cells("2024-01-02") + skipping, cells("2024-01-03", 0.03, 0.04)))
    assert_array_equal([trial.values for trial in table.trials], [[np.nan, 0.03], [0.02, 0.04]])


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_no_decimal_mark_applies_to_a_stored_number(load, options):
    book = openpyxl.Workbook()
    for row in (["date", "a"], ["2024-01-02", 1.234], ["2024-01-03", "-1,5"]):
        book.active.append(row)
    records = '{"date": "2024-01-02", "a": 1.234}\n{"date": "2024-01-03", "a": "-1,5"}'
    for content in (written(book.save), records):
        assert load(content, fractions=True, **options).trials[0].values.tolist() == [1.234, -1.5]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York", "+09:00"])
@pytest.mark.parametrize("writer", ["to_csv", "to_parquet", "to_feather"])
def test_local_midnights_are_their_days(load, zone, writer):
    days = pd.date_range("2024-03-09", periods=3)  # New York's clocks go forward.
    midnights = days.tz_localize(zone)
    assert_array_equal(load(written(getattr(pd.DataFrame({"a": 0.01}, midnights), writer))).trials[0].dates, days)
    moments = midnights + pd.to_timedelta([0, 0, 1], "h")
    read = load(written(getattr(pd.DataFrame({"a": 0.01}, moments), writer))).trials[0].dates
    assert_array_equal(read, moments.tz_convert(None))


def test_an_unknown_encoding_is_named(load):
    with pytest.raises(InvalidError, match="no 'ansi-ish'"):
        load(TEXT, encoding="ansi-ish")
