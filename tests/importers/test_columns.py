import numpy as np
import pytest
from numpy.testing import assert_array_equal

from trialbook.errors import InvalidError
from trialbook.importers import Options, read_columns, read_series


@pytest.fixture
def path(tmp_path):
    return tmp_path / "factors.csv"


def test_columns_are_joined_on_their_dates(path):
    path.write_text("name,date,ret\nhml,202402,2\nsmb,202401,1\nsmb,202402,-3\nempty,202401,\n")
    frame = read_columns(path, Options(percent=True))
    assert list(frame.columns) == ["hml", "smb", "empty"]
    assert list(frame.index.strftime("%F")) == ["2024-01-31", "2024-02-29"]
    assert_array_equal(frame, [[np.nan, 0.01, np.nan], [0.02, -0.03, np.nan]])


def test_one_series_may_have_one_day(path):
    path.write_text("date,a,b\n2024-01-02,0.01,0.02\n")
    with pytest.raises(InvalidError, match=r"has 2: a, b.*--ignore"):
        read_series(path)
    assert read_series(path, Options(ignore=("a",))).tolist() == [0.02]


def test_a_table_of_scores_is_no_series(path):
    path.write_text("name,score\na,1\n")
    with pytest.raises(InvalidError, match="no dated values"):
        read_series(path)
