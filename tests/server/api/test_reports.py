import csv

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from tests.ledgers import codes, days, grid, noise, shared, trial

X = [0.02, -0.01, 0.01, -0.02, 0.03, 0, -0.01, 0.02]
ANY_LENGTH = {"stages": [{"min_observations": 0}]}


def sharpes(values):
    return values.mean(axis=1) / values.std(axis=1, ddof=1)


@pytest.mark.parametrize(
    ("values", "protocol", "sharpe", "probability"),
    [
        (X, {}, 0.282038, 0.770831),
        (X, {"periods_per_year": 12}, 0.282038, 0.770831),
        (X + [np.nan] * 32, {}, 0.282038, 0.770831),
        ([0.03, 0.01, 0.03, -0.01, 0.02, 0.04], {}, None, 0.954417),
        (X, {"benchmark": {"annual_rate": 0.05}}, 0.2708, None),
        (X, {"benchmark": {"dates": days(8), "values": [0.05 / 252] * 8}}, 0.2708, None),
    ],
)
def test_faults_reported_in_other_tools(api, values, protocol, sharpe, probability):
    api.open(**protocol)
    api.record([trial(0, values)])
    [row] = api.rows()
    assert row["observations"] == np.isfinite(values).sum()
    assert sharpe is None or row["sharpe"] == pytest.approx(sharpe, abs=5e-5 if protocol.get("benchmark") else 5e-7)
    assert probability is None or row["probabilistic_sharpe"] == pytest.approx(probability, abs=5e-7)


@pytest.mark.parametrize("values", [[0.001] * 20, [0.0] * 20, [0.9, 0.89, 0.88, 0.86, 0.85] + [np.nan] * 15])
def test_a_degenerate_trial_counts_and_takes_no_other_down(api, values):
    api.open(rule=ANY_LENGTH)
    api.record([trial(9, values)])
    assert (api.report()["verdict"], api.rows()[0]["sharpe"]) == ("unavailable", None)
    api.record_all(noise(3) - 0.001)
    report = api.report()
    assert (report["verdict"], report["trials"]["counted"]) == ("not_significant", 4)
    assert report["winner"]["adjusted_p"] > 0.5
    assert ("looks_like_prices" in codes(report)) == (values[0] == 0.9)
    assert ("prices" if values[0] == 0.9 else "does not vary") in api.rows()[0]["unavailable"]


def test_one_losing_trial_is_deflated_by_nothing(api):
    api.open()
    api.record_all(noise(1, edge=-2))
    found = api.report()["statistics"]
    assert found["deflated_sharpe"]["probability"] == pytest.approx(found["probabilistic_sharpe"]["probability"])
    assert found["deflated_sharpe"]["probability"] < 0.5


def test_the_published_deflated_sharpe_from_summaries(api):
    """Bailey and Lopez de Prado (2014): 100 trials whose annual Sharpe ratios have a variance of one half."""
    others = np.linspace(-1, 1, 99)
    others = 0.5 + others * ((99 * 0.5 - 0.99 * 2.0**2) / (others**2).sum()) ** 0.5
    api.open(periods_per_year=250, space=grid(100))
    summaries = [{"annual_sharpe": it, "observations": 1250, "skewness": -3, "kurtosis": 10} for it in (2.5, *others)]
    api.record([trial(n, summary=summary) for n, summary in enumerate(summaries)])
    report = api.report()
    deflated = report["statistics"]["deflated_sharpe"]
    assert (deflated["published"], deflated["published_benchmark"]) == pytest.approx((0.9004, 0.1132), abs=5e-5)
    assert report["winner"]["adjusted_p"] == pytest.approx(100 * stats.t.sf(2.5 * 5**0.5, 1249))
    assert (report["verdict"], report["statistics"]["romano_wolf"]["available"]) == ("needs_holdout", False)


def test_adjustments_count_trials_without_a_result_at_p_one(api):
    api.open(space=grid(30))
    api.record_all(noise(12) + np.linspace(0, 0.002, 12)[:, None])
    api.record([trial(12, status="failed")])
    rows = api.rows()[:12]
    methods = {
        "bonferroni": "b",
        "sidak": "s",
        "holm": "h",
        "benjamini_hochberg": "fdr_bh",
        "benjamini_yekutieli": "fdr_by",
    }
    for name, method in methods.items():
        with np.errstate(divide="ignore"):
            expected = multipletests([row["p_value"] for row in rows] + [1] * 18, method=method)[1][:12]
        assert [row[name] for row in rows] == pytest.approx(expected)


def test_every_trial_may_be_significant(api):
    api.open(space=grid(20))
    api.record_all(noise(20) + 0.005)
    assert api.report()["statistics"]["romano_wolf"]["rejected"] == 20


def test_overfitting_of_copies(api):
    api.open()
    api.record_all([noise(1, edge=20)[0]] * 3)
    assert not api.report()["statistics"]["pbo"]["available"]
    api.record_all(noise(1, seed=1), first=3)
    assert api.report()["statistics"]["pbo"]["probability"] == 0


@pytest.mark.parametrize("test", ["romano_wolf", "procedure", "holm", "deflated_sharpe"])
@pytest.mark.parametrize(("edge", "verdict"), [(0, "not_significant"), (8, "significant")])
def test_the_protocol_chooses_the_primary_test(api, test, edge, verdict):
    api.open(space=grid(20), test=test, replicates=999)
    api.record_all(noise(20, edge=edge))
    report = api.report()
    found = report["statistics"][test]
    assert report["verdict"] == verdict
    assert report["winner"]["adjusted_p"] == found.get(
        "adjusted_p", found.get("p_value", 1 - found.get("probability", 0))
    )


def test_costly_diagnostics_come_on_request(api):
    api.open(replicates=999, test="holm")
    api.record_all(noise(10, 250))
    assert "include=calibration" in api.report()["statistics"]["calibration"]["reason"]
    found = api.report(include="procedure,calibration:3")["statistics"]
    assert found["procedure"]["p_value"] == pytest.approx(found["maximum"]["p_value"], abs=0.1)
    assert found["calibration"]["null_rate"] < 0.15 < found["calibration"]["location_rate"]
    assert (found["calibration"]["test"], found["calibration"]["annual_sharpe"]) == ("holm", 3)
    assert 0 < found["calibration"]["null_error"] < found["calibration"]["location_error"] < 0.04


@pytest.mark.parametrize(
    ("direction", "verdict"), [("greater", "not_significant"), ("less", "significant"), ("two_sided", "significant")]
)
def test_an_ic_search_in_each_direction(api, direction, verdict):
    values = noise(20, edge=-7) * 100
    api.open(measure="ic", direction=direction, space=grid(20))
    api.record_all(values)
    report = api.report()
    assert (report["verdict"], report["winner"]["annual_sharpe"]) == (verdict, None)
    if verdict == "significant":
        curse = report["statistics"]["winners_curse"]
        assert report["winner"]["ic"] == pytest.approx(values[0].mean())
        assert report["winner"]["ic"] - 1e-9 <= curse["estimate"] < curse["lower_bound"] < 0


def test_the_spurious_ic_of_a_thousand_summaries(api):
    api.open(measure="ic", space=grid(1000))
    api.record([trial(0, summary={"ic": 0.06, "observations": 2500})])
    report = api.report()
    found = report["statistics"]["spurious_ic"]
    assert (found["exact"], found["asymptotic"]) == pytest.approx((0.06483, 0.0743), abs=5e-5)
    assert report["verdict"] == "not_significant"


def test_scores_alone_give_a_winner_and_no_verdict(api):
    api.open(direction="less")
    assert (api.report()["winner"], api.report()["verdict"]) == (None, "unavailable")
    api.record([trial(n, score=score) for n, score in enumerate([3, 1, 2])])
    report = api.report()
    assert (report["winner"]["key"], report["winner"]["score"], report["verdict"]) == ("t1", 1, "unavailable")
    assert "bare score" in report["summary"]


def test_other_frequencies_and_undated_series_are_counted_and_not_resampled(api):
    api.open()
    api.record_all(noise(3, edge=8))
    api.record_all(noise(2, 60, seed=1), dates=days(1260)[::21], first=3)
    api.record_all(noise(2, seed=2), dates=False, first=5)
    counts = api.report()["trials"]
    assert (counts["counted"], counts["resampled"]) == (7, 3)
    assert [row["sharpe"] for row in api.rows()[3:5]] == pytest.approx(sharpes(noise(2, 60, seed=1)))


def test_a_grid_of_a_trillion_is_counted_and_not_built(api):
    api.open(space={"grid": {name: list(range(1000)) for name in "abcd"}})
    api.record([{**trial(0, noise(1, edge=4)[0]), "params": dict.fromkeys("abcd", 1)}])
    report = api.report()
    assert (report["trials"]["counted"], report["verdict"], report["family"]["closed"]) == (
        10**12,
        "not_significant",
        True,
    )


def test_long_work_is_polled_at_a_pinned_position(api):
    api.open()
    position = api.record_all(noise(50))["position"]
    pending = api.get("/searches/s/report?include=calibration", headers={"Prefer": "respond-async"})
    assert pending.status_code == 202
    api.record_all(noise(1, seed=1), first=50)
    report = api.get(api.url + pending.headers["Location"]).json()
    assert (report["position"], report["trials"]["counted"]) == (position, 50)
    assert report["statistics"]["calibration"]["available"]


def post_predictors(api, returns):
    api.open(periods_per_year=12)
    trials = [{**trial(0, returns[name]), "key": name, "params": {"predictor": name}} for name in returns]
    api.record(trials, dates=returns.index.tolist())
    return {row["key"]: row for row in api.rows()}


def test_chen_and_zimmermanns_predictors_lose_no_observation(api):
    returns = pd.read_csv(shared("data/cz_returns.csv"), index_col="date") / 100
    rows, report = post_predictors(api, returns), api.report()
    assert {name: row["observations"] for name, row in rows.items()} == returns.count().to_dict()
    assert (report["winner"]["key"], report["winner"]["observations"]) == ("AnnouncementReturn", 605)
    assert report["winner"]["annual_sharpe"] == pytest.approx(2.033467, abs=5e-7)
    assert (report["verdict"], report["trials"]["resampled"]) == ("needs_holdout", 207)


def test_cut_to_their_sample_years_they_give_chens_t_statistics(api):
    returns = pd.read_csv(shared("data/cz_returns.csv"), index_col="date") / 100
    signals = pd.read_csv(shared("data/cz_signals.csv"), index_col="Acronym", encoding_errors="replace").loc[
        returns.columns
    ]
    years = returns.index.str[:4].astype(int).to_numpy()[:, None]
    rows = post_predictors(
        api, returns.where((years >= signals.SampleStartYear.values) & (years <= signals.SampleEndYear.values))
    )
    with shared("data/cz_tstats.csv").open() as file:
        published = {row["signalname"]: float(row["tstat"]) for row in csv.DictReader(file)}
    assert {name: row["t_statistic"] for name, row in rows.items()} == pytest.approx(published, rel=1e-9)
    assert [sum(row["t_statistic"] > level for row in rows.values()) for level in (2, 4, 6)] == [183, 74, 26]
