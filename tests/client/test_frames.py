import datetime

import polars as pl
import pytest

from trialbook.client import frames
from trialbook.errors import InvalidError


def test_a_second_column_of_dates_is_not_taken_for_returns():
    days = pl.date_range(datetime.date(2024, 1, 1), datetime.date(2024, 1, 2), eager=True)
    with pytest.raises(InvalidError, match="only one column of dates"):
        frames.read(pl.DataFrame({"entered": days, "left": days, "returns": [0.01, 0.02]}))
