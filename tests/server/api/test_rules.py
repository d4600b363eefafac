import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from tests.ledgers import days, grid, noise, trial

DATES = days(500)
TWO_STAGES = {
    "embargo_days": 3,
    "stages": [
        {"window": {"start": DATES[0], "end": DATES[249]}, "keep": 5},
        {"window": {"start": DATES[255], "end": DATES[-1]}},
    ],
}


def drawdown(row):
    wealth = np.cumprod([1, *(1 + row)])
    return (1 - wealth / np.maximum.accumulate(wealth)).max()


METRICS = {
    "sharpe": lambda row: row.mean() / row.std(ddof=1) * 252**0.5,
    "mean": np.mean,
    "newey_west_t": lambda row: sm.OLS(row, np.ones(len(row))).fit(cov_type="HAC", cov_kwds={"maxlags": 5}).tvalues[0],
    "sortino": lambda row: row.mean() / np.mean(np.minimum(row, 0) ** 2) ** 0.5 * 252**0.5,
    "max_drawdown": drawdown,
    "calmar": lambda row: (np.prod(1 + row) ** (252 / len(row)) - 1) / drawdown(row),
    "hit_rate": lambda row: np.mean(row > 0),
    "observations": len,
}


def survivors(stage):
    return [int(pick["key"][1:]) for pick in stage["survivors"]]


@pytest.mark.parametrize("metric", METRICS)
def test_each_metric_ranks_as_its_definition_does(api, metric):
    rows = [row[n:] for n, row in enumerate(noise(12)[::-1])][::-1]
    api.open(rule={"stages": [{"metric": metric, "keep": 3}]})
    api.record([trial(n, row, dates=DATES[-len(row) :]) for n, row in enumerate(rows)])
    values = np.array([METRICS[metric](row) for row in rows])
    best = np.argsort(values if metric == "max_drawdown" else -values)[:3]
    [stage] = api.report()["stages"]
    assert (survivors(stage), stage["values"]) == (best.tolist(), pytest.approx(values[best]))


@pytest.mark.parametrize(("ties", "kept"), [("earliest", [0]), ("latest", [2]), ("all", [0, 2])])
def test_the_tie_policy_decides_between_equals(api, ties, kept):
    strong, weak = noise(2, edge=5)
    api.open(rule={"stages": [{"ties": ties}]})
    api.record_all([strong, weak, strong * 3])
    assert survivors(api.report()["stages"][0]) == kept


def test_each_trial_falls_at_the_first_test_that_it_fails(api):
    filters = [
        {"param": "n", "min": 1},
        {"param": "n", "one_of": [0, 1, 2, 3, 4, 5, 6, 7]},
        {"metric": "max_drawdown", "max": 0.5},
        {"adjusted_p": "bonferroni", "max": 0.05},
    ]
    api.open(rule={"stages": [{"filters": filters}]})
    values = noise(9) + np.array([9, 5, 4, 0, -4, 9, 9, 9, 9])[:, None] / 1000
    values[5, 10:] = 0
    api.record([trial(n, row, status="pruned" if n == 6 else "completed") for n, row in enumerate(values)])
    api.write("/searches/s/retractions", {"key": "t7", "reason": "r"})
    assert [row["fate"] for row in api.rows()] == [
        "failed a filter on parameters",
        "selected",
        "outranked",
        "failed the filter on adjusted p",
        "failed the filter on max_drawdown",
        "too few non-zero observations",
        "pruned",
        "retracted",
        "failed a filter on parameters",
    ]
    assert sum(fallen["count"] for fallen in api.select()["report"]["stages"][0]["fell"]) == 8


@pytest.mark.parametrize("test", ["romano_wolf", "procedure"])
def test_the_last_stage_counts_its_entrants_and_whatever_else_was_tried_there(api, test):
    values = noise(40, edge=10)
    api.open(space=grid(40), rule=TWO_STAGES, test=test, replicates=999)
    api.record_all(values[:, :250])
    kept = survivors(api.report()["stages"][0])
    assert kept == np.argsort([-METRICS["sharpe"](row[:250]) for row in values])[:5].tolist()
    api.record([trial(n, values[n, 250:]) for n in kept], dates=DATES[250:])
    report = api.report()
    assert (report["trials"]["tested"], report["trials"]["counted"], report["verdict"]) == (5, 40, "significant")
    assert report["winner"]["annual_sharpe"] == pytest.approx(METRICS["sharpe"](values[0, 255:]))
    other = next(n for n in range(40) if n not in kept)
    api.record([trial(other, values[other, 250:]), trial(40, status="failed")], dates=DATES[250:])
    assert api.report()["trials"]["tested"] == 7


def test_dropping_entrants_to_promote_others_lowers_no_count(api):
    api.open(rule=TWO_STAGES)
    api.record_all(noise(20, 250))
    first, second, *_ = survivors(api.report()["stages"][0])
    api.write("/searches/s/retractions", {"key": f"t{first}", "reason": "r"})
    screened_out = next(n for n in range(20) if n not in [first, *survivors(api.report()["stages"][0])])
    api.record([trial(screened_out, status="pruned", attempt=2), trial(second, noise(1, 250, 1)[0], dates=DATES[250:])])
    assert api.report()["trials"]["tested"] == 7


def test_a_survivor_goes_on_in_a_later_attempt_with_a_summary(api):
    api.open(measure="ic", rule=TWO_STAGES, space=grid(20))
    early, late = (stage["window"] for stage in TWO_STAGES["stages"])
    api.record([trial(n, summary={"ic": n / 100, "observations": 250}, span=early) for n in range(20)])
    api.record([trial(n, summary={"ic": 2 / n, "observations": 245}, span=late, attempt=2) for n in range(15, 20)])
    report = api.report()
    assert (report["winner"]["key"], report["winner"]["attempt"], report["trials"]["tested"]) == ("t15", 2, 5)
    assert report["family"]["closed"]


def test_a_screen_on_the_same_dates_lets_no_trial_off(api):
    api.open(rule={"stages": [{"keep": 2}, TWO_STAGES["stages"][1]]})
    api.record_all(noise(10))
    api.record_all(noise(5, 100, seed=1), first=10)
    assert api.report()["trials"]["tested"] == 15


@pytest.mark.parametrize("expanding", [False, True])
def test_walking_forward_equals_a_plain_loop(api, expanding):
    frame, day = pd.DataFrame(noise(8).T, pd.DatetimeIndex(DATES)), pd.Timedelta(days=1)
    api.open(rule={"embargo_days": 2, "walk_forward": {"train_days": 200, "step_days": 90, "expanding": expanding}})
    api.record_all(frame.to_numpy().T)
    picks, held = [], []
    for end in pd.date_range(frame.index[0] + 199 * day, frame.index[-1], freq="90D"):
        window = frame[None if expanding else end - 199 * day : end]
        picks.append([(window.mean() / window.std()).idxmax()])
        held.extend(frame[picks[-1][0]][end + 3 * day : end + 92 * day])
    report = api.report(include="procedure")
    assert [survivors(stage) for stage in report["stages"]] == picks
    assert report["winner"]["key"] == f"t{picks[-1][0]}"
    assert report["statistics"]["walk_forward"]["annual_sharpe"] == pytest.approx(METRICS["sharpe"](np.array(held)))
    assert report["statistics"]["procedure"]["available"]
