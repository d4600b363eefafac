"""Parameters name the candidate that was meant, or are refused."""

import statistics

import numpy as np
import pytest

from tests.ledgers import codes, noise, trial
from trialbook.client.params import default_key, jsonable
from trialbook.errors import InvalidError
from trialbook.record.candidates import Speller
from trialbook.record.protocol import Space

RATES = [0.1, 0.2, 0.3]


def scaler(factor):
    def scale(value):
        return factor * value

    return scale


@pytest.mark.parametrize("functions", [[lambda x: x, lambda x: -x], [scaler(2)], [np.mean, statistics.mean]])
def test_functions_that_a_name_cannot_tell_apart_are_refused(book, functions):
    with pytest.raises(InvalidError, match="Give each a name"):
        book.search("s", dataset="d", periods_per_year=252, space={"grid": {"signal": functions}})


def test_narrow_floats_give_the_key_of_their_decimal():
    assert default_key(jsonable({"a": np.float32(0.1), "b": np.float16([0.2])})) == "a=0.1,b=[0.2]"


@pytest.mark.parametrize("run", [np.float32(RATES).tolist(), [0.1 * n for n in (1, 2, 3)]])
@pytest.mark.parametrize("space", [{"grid": {"rate": RATES}}, {"candidates": [{"rate": rate} for rate in RATES]}])
def test_a_grid_run_with_rounding_is_counted_once_and_closed(api, space, run):
    api.open(space=space, replicates=999)
    trials = [trial(n, values) | {"params": {"rate": run[n]}} for n, values in enumerate(noise(3))]
    assert [api.record(trials)["added"] for _ in range(2)] == [3, 0]
    report = api.report()
    assert (report["trials"]["counted"], codes(report)) == (3, set())


@pytest.mark.parametrize("value", [0.1001, 0.5 + 2e-12, 2.0**30 + 1])
def test_other_values_stay_outside_the_space(value):
    assert Speller(Space(grid={"x": [0.1, 0.5, 0.5 + 1e-12, 2.0**30]})).spell({"x": value}) == {"x": value}
