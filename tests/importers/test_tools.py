import json
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from trialbook.errors import InvalidError

PASSES = "Profit,Expected Payoff,Profit Factor,Recovery Factor,Sharpe Ratio,Custom,Equity DD %,Trades"


def epoch(number, loss, profits, began=1_706_695_200, **changes):
    """A line with those of freqtrade's fields that are read, and one that is not."""
    metrics = {
        "strategy_name": "Cross",
        "backtest_start": "2024-01-01 00:00:00",
        "backtest_end": "2024-01-05 23:55:00",
        "backtest_run_start_ts": began + number - 1,
        "starting_balance": 1_000,
        "total_trades": len(profits),
        "sortino": math.nan,
        "daily_profit" if profits else "daily_profit_list": [
            [f"2024-01-0{day}", gain] for day, gain in profits.items()
        ],
    }
    line = {"loss": loss, "params_dict": {"rsi": number}, "results_metrics": metrics | changes, "current_epoch": number}
    return json.dumps(line) + "\n"


def test_every_epoch_has_a_return_for_every_day(load):
    lines = [epoch(1, -0.5, {2: 100, 3: 0, 4: -55}), epoch(2, 100_000, {}), epoch(3, -math.inf, {5: 10})]
    traded, idle, unbeaten, ruined = load("".join(lines) + epoch(4, math.nan, {1: -1_200, 3: 900})).trials
    assert (traded.key, traded.params) == ("Cross@2024-01-31T10:00:00/1", {"rsi": 1})
    assert idle.key == "Cross@2024-01-31T10:00:00/2"
    assert [trial.score for trial in (traded, idle, unbeaten, ruined)] == [0.5, None, None, None]
    assert_array_equal(idle.dates, pd.date_range("2024-01-01", "2024-01-05"))
    assert_allclose(traded.values, [0, 0.1, 0, -0.05, 0])
    assert_array_equal([idle.values, ruined.values], [np.zeros(5), [-1, 0, 0, 0, 0]])
    assert_allclose(unbeaten.values, [0, 0, 0, 0, 0.01])


def test_two_runs_do_not_share_keys(load):
    first, second = load(epoch(1, 1, {}) + epoch(1, 1, {}, began=1_706_700_000)).trials
    assert first.key != second.key


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (epoch(1, 1, {}), {"direction": "less"}, "worst one win"),
        (epoch(1, 1, {}), {"percent": True}, "--percent does not apply"),
        (epoch(1, 1, {}) * 2, {}, "Line 2 is epoch 1 again"),
        (epoch(1, 1, {9: 1}), {}, "outside its backtest"),
        (epoch(1, 1, {}, total_trades=3), {}, "no daily profits"),
        (epoch(1, 1, {}, starting_balance=0), {}, "Line 1.*starting_balance"),
        (epoch(1, 1, {}, backtest_end="9000-01-01 00:00:00"), {}, "cannot run from"),
    ],
)
def test_freqtrade_refusals(load, text, options, message):
    with pytest.raises(InvalidError, match=message):
        load(text, **options)


def test_metatrader_passes_are_scored_by_their_result(sample):
    found = [(trial.key, trial.score) for trial in sample("optimizer.xml").trials]
    assert found == [("Window=10", 10120.5), ("Window=20", 9800), ("Window=30", 10400)]
    assert sample("optimizer.xml", score_column="Sharpe Ratio").trials[0].score == 0.4


def test_an_input_is_a_parameter_whatever_its_name(load):
    (trial,) = load(
        f"Pass,Result,{PASSES},Period,N,Status,Signal\n7,10500,500,5,1.2,1,0.8,0,3,100,14,60,2,true\n"
    ).trials
    assert (trial.params, trial.score) == ({"Period": 14, "N": 60, "Status": 2, "Signal": True}, 10500)


def test_a_forward_report_is_scored_by_its_back_test(load):
    table = load(f"Pass,Forward Result,Back Result,{PASSES},Fast\n7,9000,10500,500,5,1.2,1,0.8,0,3,100,14\n")
    assert (table.trials[0].params, table.trials[0].score) == ({"Fast": 14}, 10500)
    assert any("only the best passes" in note for note in table.notes)
