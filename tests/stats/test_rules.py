import numpy as np
import pytest

from trialbook.errors import InvalidError
from trialbook.stats import (
    AdjustedFilter,
    Bound,
    Step,
    apply_step,
    as_panel,
    benjamini_hochberg,
    bonferroni,
    measure,
    student_p,
)


def survivors(step, **metrics):
    return apply_step(step, {name: np.array(values, float) for name, values in metrics.items()}).survivors.tolist()


def test_metrics_by_hand():
    x = np.array([-0.1, 0.2, 0, -0.25, -0.2, 0.8])
    expected = {
        "observations": 6,
        "nonzero": 5,
        "mean": 0.075,
        "hit_rate": 0.4,
        "sharpe": 0.075 / x.std(ddof=1) * np.sqrt(12),
        "sortino": 0.075 / np.sqrt((0.01 + 0.0625 + 0.04) / 6) * np.sqrt(12),
        "max_drawdown": 0.4,
        "calmar": (np.prod(1 + x) ** 2 - 1) / 0.4,
    }
    found = measure(as_panel(np.insert(x, 2, np.nan)), expected, 12)
    assert {name: values[0] for name, values in found.items()} == pytest.approx(expected)


def test_metrics_at_their_limits():
    returns = np.array([[-0.1, 0.05], [0.1, -1.5], [0.1, 0.2], [0.1, 0.1], [np.nan, np.nan]]).T
    found = measure(as_panel(returns), ["max_drawdown", "sortino"])
    np.testing.assert_allclose(found["max_drawdown"], [0.1, 1, 0, 0, np.nan])
    np.testing.assert_array_equal(found["sortino"][2:], [np.inf, np.nan, np.nan])


@pytest.mark.parametrize(("ties", "expected"), [("earliest", [4, 0]), ("latest", [4, 3]), ("all", [4, 0, 2, 3])])
def test_ties_survive_differences_in_the_last_bits(ties, expected):
    assert survivors(Step(keep=2, ties=ties), sharpe=[0.3, 0.1, 0.1 + 0.2, 0.3, 2]) == expected


def test_direction_of_ranking():
    assert survivors(Step(metric="max_drawdown", keep=None), max_drawdown=[0.3, 0.1, 0.2]) == [1, 2, 0]
    assert survivors(Step(metric="mean", two_sided=True, bounds=(Bound("mean", 0.15),)), mean=[0.2, -0.3]) == [1]


def test_each_entrant_falls_at_its_first_failed_test():
    step = Step(
        allowed=np.arange(8) != 0,
        min_nonzero=20,
        bounds=(Bound("mean", maximum=1),),
        adjusted=AdjustedFilter("bonferroni", 0.05),
    )
    metrics = {
        "nonzero": np.array([0, 19, 20, 20, 20, 20, np.nan, 20]),
        "mean": np.array([2.0, 2, 2, 1, 1, 1, 1, 1]),
        "t": np.array([0.0, 0, 0, 2, 9, 9, 9, 9]),
        "observations": np.full(8, 50.0),
        "sharpe": np.array([9, 9, 9, 9, np.nan, 1, 2, 9]),
    }
    outcome = apply_step(step, metrics, np.arange(7))
    tests = ["allowed", "min_nonzero", "bound:mean", "adjusted_p", "no_metric", "rank"]
    assert {test: lost.tolist() for test, lost in outcome.fell.items()} == {t: [i] for i, t in enumerate(tests)}
    assert outcome.survivors.tolist() == [6]


@pytest.mark.parametrize("adjust", [bonferroni, benjamini_hochberg])
@pytest.mark.parametrize("counted", [0, 500])
def test_adjusted_filters(adjust, counted):
    t = np.linspace(5, -1, 60)
    step = Step(adjusted=AdjustedFilter(adjust.__name__, 0.05, counted), keep=None)
    expected = np.flatnonzero(adjust(student_p(t, 100), max(counted, 60)) <= 0.05)
    assert survivors(step, sharpe=t, t=t, observations=[100] * 60) == expected.tolist()


@pytest.mark.parametrize("change", [{"metric": "luck"}, {"ties": "random"}, {"keep": 0}])
def test_bad_steps(change):
    with pytest.raises(InvalidError):
        Step(**change)
