import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from trialbook.errors import InvalidError
from trialbook.importers import Options, read

VALUES = np.random.default_rng(0).normal(0, 0.01, (4, 3))
DATES = pd.to_datetime(["2020-01-31", "2020-02-29", "2020-03-31", "2020-04-30"])
WRITERS = {"csv": "to_csv", "parquet": "to_parquet", "xlsx": "to_excel"}


def saved(frame, folder, suffix):
    path = folder / f"table [1].{suffix}"
    getattr(frame, WRITERS[suffix])(path)
    return read(path)


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("name", [None, "Date"])
def test_column_levels_become_parameters(tmp_path, suffix, name):
    levels = pd.MultiIndex.from_tuples([(10, 0.5), (10, 1.5), (20, 2.5)], names=["fast", "stop"])
    trials = saved(pd.DataFrame(VALUES, DATES.rename(name), levels), tmp_path, suffix).trials
    assert [t.key for t in trials] == ["fast=10,stop=0.5", "fast=10,stop=1.5", "fast=20,stop=2.5"]
    assert trials[1].params == {"fast": 10, "stop": 1.5}
    assert_allclose([t.values for t in trials], VALUES.T, rtol=1e-14)
    assert_array_equal(trials[0].dates, DATES)


@pytest.mark.parametrize(
    "index", [DATES, DATES.date, DATES.to_period("M"), DATES.tz_localize("UTC").tz_convert("Asia/Tokyo")]
)
def test_a_pandas_index_is_the_date(tmp_path, index):
    trials = saved(pd.DataFrame(VALUES, index), tmp_path, "parquet").trials
    assert [t.key for t in trials] == ["0", "1", "2"]
    assert_array_equal(trials[0].dates, DATES)


@pytest.mark.parametrize("suffix", WRITERS)
def test_long_form_and_rows(tmp_path, suffix):
    long = pd.DataFrame({"date": DATES[[0, 1, 0, 1]], "name": list("aabb"), "ret": [0.01, 0.02, 0.03, -0.04]})
    assert saved(long, tmp_path, suffix).trials[1].values.tolist() == [0.03, -0.04]
    study = pd.DataFrame(
        {"number": [0, 1], "value": [0.5, None], "params_on": [True, False], "state": ["COMPLETE", "FAIL"]}
    ).assign(datetime_start=DATES[:2], duration=pd.Timedelta(seconds=1))
    found = [(t.key, t.params, t.status, t.score) for t in saved(study, tmp_path, suffix).trials]
    assert found == [("0", {"on": True}, "completed", 0.5), ("1", {"on": False}, "failed", None)]


def test_several_sheets_need_a_choice(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        for sheet in ("gross", "net"):
            pd.DataFrame({sheet: VALUES[:, 0]}, DATES).to_excel(book, sheet_name=sheet, startrow=2)
    with pytest.raises(InvalidError, match=r"gross, net.*--sheet"):
        read(path)
    assert read(path, Options(sheet="net")).trials[0].key == "net"


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_absent_and_damaged_files(tmp_path, suffix):
    path = tmp_path / f"table.{suffix}"
    with pytest.raises(InvalidError, match="No such file"):
        read(path)
    path.write_text("not what it says")
    with pytest.raises(InvalidError, match="cannot be read as"):
        read(path)
