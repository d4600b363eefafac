import pytest
from numpy.testing import assert_allclose

from trialbook.errors import InvalidError

LONG = """name,region,date,ret,market
mom,us,2020-02-29,0.02,0.002
mom,us,2020-01-31,0.01,0.001
val,us,2020-02-29,-0.03,0.002
"""


def test_each_trial_has_its_own_dates(load):
    table = load(LONG, benchmark="market")
    mom, val = table.trials
    assert (table.shape, mom.key, mom.params) == ("long", "mom", {"region": "us"})
    assert (mom.values.tolist(), val.values.tolist()) == ([0.01, 0.02], [-0.03])
    assert val.dates.tolist() == mom.dates[1:].tolist()
    assert table.benchmark.values.tolist() == [0.001, 0.002]


def test_benchmark_may_be_a_trial(load):
    table = load(LONG, benchmark="val")
    assert ([t.key for t in table.trials], table.benchmark.values.tolist()) == (["mom"], [-0.03])


def test_parameters_tell_trials_apart(load):
    rows = "2020-01-01,5,100\n2020-01-01,9,50\n2020-01-02,5,110\n2020-01-02,9,40\n"
    five, nine = load("date,window,equity\n" + rows, prices=True).trials
    assert (five.key, nine.params) == ("window=5", {"window": 9})
    assert_allclose([five.values, nine.values], [[0.1], [-0.2]])


def test_status_is_the_last_one(load):
    rows = "a,2020-01-01,0.01,running\na,2020-01-02,0.02,pruned\nb,2020-01-01,,\n"
    assert [t.status for t in load("trial,date,ret,status\n" + rows).trials] == ["pruned", "failed"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LONG.replace("val", "mom"), {}, "Lines 2 and 4 have the same trial and date"),
        (LONG.replace("mom", "MOM", 1), {}, "'MOM' and 'mom'"),
        (LONG.replace("ret", "x"), {}, "--value-column"),
        (LONG.replace("-0.03", "-3"), {}, "Line 4, column 'ret'.*--percent"),
        (LONG.replace("0.002", "0.009", 1), {"benchmark": "market"}, "another value on the same date"),
    ],
)
def test_refusals(load, text, options, message):
    with pytest.raises(InvalidError, match=message):
        load(text, **options)
