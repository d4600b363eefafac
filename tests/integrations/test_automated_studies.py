import pytest

from tests.placebos import market, trend
from trialbook.errors import InvalidError
from trialbook.integrations.optuna import optimize

EDGE = market(400, memory=0.7)


def backtest(trial, prices):
    assert len(prices) == 280
    return trend(prices, trial.suggest_int("window", 2, 8))


def test_a_study_and_its_placebo_take_one_call_which_resumes(book, api):
    protocol = {"periods_per_year": 252, "benchmark": 0.02, "placebo": {"trials": 4, "runs": 19}}
    search = book.search("tpe", dataset="d", data=EDGE, reserve=0.3, replicates=999, **protocol)
    placebo = optimize(search, backtest, EDGE)
    report, size = search.report(), api.size()
    assert (placebo.result, report.verdict, report.trials.counted) == ("stands_out", "significant", 4)
    assert (optimize(search, backtest, EDGE), api.size()) == (placebo, size)


def test_a_study_is_not_run_unless_its_placebo_can_be(book):
    with pytest.raises(InvalidError, match="opened with placebo"):
        optimize(book.search("plain", dataset="d", periods_per_year=252), backtest, EDGE)
    search = book.search("tpe", dataset="d", periods_per_year=252, placebo={"trials": 4})
    with pytest.raises(InvalidError, match="not clear"):
        optimize(search, backtest, EDGE - EDGE.mean())
    assert search.trials() == []
