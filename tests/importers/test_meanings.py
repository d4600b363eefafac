"""Tables that parse, and could be taken to mean the wrong thing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from trialbook.errors import InvalidError


def prices(*cells):
    return "date,a\n" + "".join(f"2024-01-{day:02},{cell}\n" for day, cell in enumerate(cells, 1))


def keys(table):
    return [trial.key for trial in table.trials]


@pytest.mark.parametrize("missing", [(), ("0",)])
def test_a_ruined_strategy_does_not_win(sample, missing):
    table = sample("equity_hits_zero.csv", prices=True, missing=missing)
    survivor, bust = (trial.values.mean() / trial.values.std(ddof=1) * 252**0.5 for trial in table.trials)
    assert survivor == pytest.approx(0.540, abs=5e-4)
    assert bust < survivor
    assert table.trials[1].values[-3:].tolist() == [-1, 0, 0]
    assert "Line 129, column 'bust': read the fall to 0 as a return of -100%" in table.notes[-1]


def test_a_zero_before_a_later_price_is_a_gap(load):
    text = prices(0, 100, 0, 110, 0)
    with pytest.raises(InvalidError, match=r"Line 2.*--missing=0"):
        load(text, prices=True)
    assert_allclose(load(text, prices=True, missing=("0",)).trials[0].values, [np.nan, np.nan, 0.1, -1])


def test_a_negative_balance_is_not_offered_as_missing(load):
    with pytest.raises(InvalidError, match=r"Line 4.*wiped out") as refusal:
        load(prices(100, 110, -5), prices=True)
    assert "--missing" not in str(refusal.value)


def test_a_loss_needs_a_direction(sample, load):
    with pytest.raises(InvalidError, match=r"'objective'.*--direction less"):
        sample("loss_objective.csv")
    steady = sample("loss_objective.csv", direction="less").trials[0]
    assert (steady.key, steady.params, steady.score) == ("steady", {"seed": 1}, -1.2)
    for name, options in (("loss", {}), ("metrics.val_loss", {}), ("testRMSE", {"score_column": "testRMSE"})):
        with pytest.raises(InvalidError, match="--direction"):
            load(f"name,{name}\na,1\n", **options)
    assert load("name,mean_test_neg_log_loss\na,-1\n").trials[0].score == -1


@pytest.mark.parametrize(("direction", "scores"), [(None, [1.2, -0.4, 0.3]), ("less", [-1.2, 0.4, -0.3])])
def test_an_optimisers_lowest_loss_is_best(sample, direction, scores):
    table = sample("epochs.jsonl", direction=direction)
    assert (keys(table), [trial.score for trial in table.trials]) == (["n=5", "n=10", "n=20"], scores)


@pytest.mark.parametrize("options", [{}, {"value_column": "Net P&L %"}, {"shape": "wide"}])
def test_a_list_of_trades_is_refused(sample, load, options):
    with pytest.raises(InvalidError, match=r"list of trades.*daily equity"):
        sample("trade_list.csv", **options)
    with pytest.raises(InvalidError, match="list of trades"):
        load("Size,PnL,ReturnPct,EntryTime,ExitTime\n1,5,0.01,2024-01-02,2024-01-05\n", **options)


def test_trials_may_be_named_like_the_columns_of_other_tables(load):
    assert keys(load("year,trade,profit,MO\n2020,0.01,0.02,0.03\n2021,0.02,0.01,0\n")) == ["trade", "profit", "MO"]


def test_a_calendar_of_months_is_refused(load):
    text = "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec\n2020" + ",0.01" * 12
    with pytest.raises(InvalidError, match="a column for each month"):
        load(text)
    assert len(load(text, shape="wide").trials) == 12


def test_only_the_close_of_a_bar_is_a_trial(sample, load):
    (close,) = sample("ohlcv_three_row_header.csv", prices=True).trials
    assert close.values[0] == pytest.approx(99.43 / 102.04 - 1)
    bars = "Date,Open,High,Low,Close,Adj Close,Volume\n2024-01-02,2,3,1,2,1,10\n2024-01-03,2,5,2,4,3,0\n"
    assert keys(load(bars, prices=True)) == ["Adj Close"]
    two = "Date,A.Close,A.Volume,B.Close,B.Volume\n2024-01-02,2,30,1,20\n2024-01-03,2,50,2,40\n"
    assert keys(load(two, prices=True)) == ["A.Close", "B.Close"]


def test_curves_named_after_prices_are_all_trials(load):
    curves = "date,on=high,on=low,on=close,on=volume\n2024-01-02,100,100,100,100\n2024-01-03,99,101,102,98.5\n"
    assert len(load(curves, prices=True).trials) == 4


def test_years_and_months_are_month_ends(sample):
    table = sample("year_month.csv")
    assert keys(table) == ["alpha", "beta"]
    assert_array_equal(table.trials[0].dates, pd.date_range("2020-01", periods=36, freq="ME"))


@pytest.mark.parametrize(
    ("text", "dates"),
    [
        ("Month,Year,a\nDecember,2020,0.01\nJanuary,2021,0.02\n", ["2020-12-31", "2021-01-31"]),
        ("year,month,a\n2020.0,6.0,0.01\n2021.0,6.0,0.02\n", ["2020-06-30", "2021-06-30"]),
        ("year,month,day,a\n2020,1,2,0.01\n2020,1,3,0.02\n", ["2020-01-02", "2020-01-03"]),
        ("year,quarter,a\n2020,Q1,0.01\n2020,2,0.02\n", ["2020-03-31", "2020-06-30"]),
        ("<DATE>,<TIME>,a\n2020.01.02,09:00:00,0.01\n2020.01.02,10:00:00,0.02\n", ["2020-01-02T09", "2020-01-02T10"]),
    ],
)
def test_dates_in_parts(load, text, dates):
    (trial,) = load(text).trials
    assert_array_equal(trial.dates, np.array(dates, "datetime64[us]"))


def test_prose_makes_no_name(sample, load):
    named = [f"port={port},signalname={name}" for name in "xy" for port in (1, 2)]
    assert keys(sample("long_text_column.csv", periods_per_year=12)) == named
    formulas = load(f"n,formula,score\n1,{'a' * 2_000},1\n2,b,2\n")
    assert (keys(formulas), formulas.trials[1].params) == (["n=1", "n=2"], {"n": 2, "formula": "b"})


def test_a_parameter_in_full_width_digits_is_a_number(load):
    assert load("stop,score\n\uff10\uff0e\uff15,1\n").trials[0].params == {"stop": 0.5}


@pytest.mark.parametrize("name", ["mom\0", "\x1b[32mmom\x1b[0m"])
def test_an_invisible_mark_does_not_split_a_trial(load, name):
    with pytest.raises(InvalidError, match="Spell them alike"):
        load(f"date,name,ret\n2024-01-02,{name},0.01\n2024-01-03,mom,0.02\n", trial_column=("name",))


def test_an_accent_typed_in_two_ways_is_one_name(load):
    assert keys(load("date,name,ret\n2024-01-02,e\u0301t\xe9,0.01\n2024-01-03,\xe9t\xe9,0.02\n")) == ["\xe9t\xe9"]


def test_results_are_not_parameters(sample, load):
    assert keys(sample("metrics_as_params.csv")) == ["entry=1,exit=0.5", "entry=1,exit=1", "entry=2,exit=0.5"]
    header = "take_profit,max_trades,return_window,loss,Sharpe Ratio,Return [%],Equity Final [$],# Trades,Win Rate [%]"
    (trial,) = load(f"{header}\n1,2,3,huber,0.5,5,6,7,8\n").trials
    assert trial.params == {"take_profit": 1, "max_trades": 2, "return_window": 3, "loss": "huber"}


@pytest.mark.parametrize(
    ("text", "absent"),
    [
        ("date;a\n2024-01-02;0,01\n2024-01-03;0.02\n", "--missing"),
        ("date,name,x,y\n2024-01-02,a,0.1,0.2\n2024-01-02,b,0.1,0.2\n", "--shape wide"),
        (prices(0.01, "word " * 500), "word " * 20),
    ],
)
def test_a_refusal_offers_nothing_that_would_go_wrong(load, text, absent):
    with pytest.raises(InvalidError) as refusal:
        load(text)
    assert absent not in str(refusal.value)
