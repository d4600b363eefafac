"""Factors, and what the report says of a winner that is only beta."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import trialbook
from benchmarks.calibration import rates
from tests.ledgers import grid, shared
from trialbook.errors import ConflictError, InvalidError

DATES = pd.bdate_range("2012-01-02", periods=1500)
RANDOM = np.random.default_rng(3)
MARKET = pd.Series(RANDOM.normal(0.0016, 0.01, len(DATES)), DATES, name="market")
FACTORS = pd.DataFrame({"market": MARKET, "value": RANDOM.normal(0, 0.005, len(DATES))})
NOISE = pd.DataFrame(RANDOM.normal(0, 0.002, (len(DATES), 4)), DATES).rename_axis(columns="n")
TIMING = (NOISE > 0).mul(MARKET, axis=0)
LEVERED = NOISE.add(1.5 * MARKET, axis=0)
SKILLED = LEVERED + np.array([0.0004, 0, 0, 0])


def searched(book, returns, **protocol):
    terms = {"dataset": "d", "periods_per_year": 252, "space": grid(returns.shape[1]), "replicates": 999}
    search = book.search("s", **terms | protocol)
    search.record_many(returns)
    return search


def found(report):
    return {finding.code: finding.message for finding in report.findings}


@pytest.mark.parametrize("returns", [TIMING, LEVERED])
def test_beta_passes_against_cash_and_not_against_factors(book, returns):
    search = searched(book, returns)
    assert (search.report().verdict, search.report().against) == ("significant", "cash at no interest")
    search.amend("is it skill?", factors=FACTORS)
    report = search.report()
    assert report.verdict == "not_significant"
    assert "the factors 'market', 'value'" in report.summary


def test_an_exact_multiple_of_a_factor_has_nothing_to_test(book):
    report = searched(book, (1.5 * MARKET).to_frame(0).rename_axis(columns="n"), factors=MARKET).report()
    assert report.verdict == "unavailable"


def test_an_intercept_passes_and_replays(book, tmp_path):
    search = searched(book, SKILLED, factors=FACTORS)
    report = search.select().report
    assert (report.verdict, report.winner.params, found(report)) == ("significant", {"n": 0}, {})
    assert f"{report.statistics.factor_model.betas['market']:.3g} on market" in str(report)
    bundle = book.export(tmp_path / "bundle", search="s")
    assert [item.agrees for item in trialbook.replay(trialbook.verify(bundle, book.verifier_key()))] == [True]


def test_alphas_and_betas_on_the_real_factors_are_statsmodels(book):
    path = shared("data/french_factors.CSV")
    table = pd.read_csv(path, skiprows=3, index_col=0, nrows=1080) / 100
    table.index = pd.to_datetime(table.index.astype(str), format="%Y%m") + pd.offsets.MonthEnd()
    funds = trialbook.importers.read_columns(shared("data/edhec.csv"))[: table.index[-1]]
    table = table.loc[funds.index]
    search = book.search("s", dataset="d", periods_per_year=12, factors=path, replicates=999)
    search.record_many(funds)
    fits = {name: sm.OLS(funds[name] - table["RF"], sm.add_constant(table.drop(columns="RF"))).fit() for name in funds}
    for name in list(funds)[::4]:
        chosen = search.select(manual={"key": name, "reason": "to see it", "code_sha256": "0" * 64})
        model, fit = chosen.report.statistics.factor_model, fits[name]
        assert {"const": model.alpha, **model.betas} == pytest.approx(fit.params.to_dict())
        assert model.appraisal_ratio == pytest.approx(fit.params["const"] * (12 / fit.scale) ** 0.5)
    assert {row.key: row.mean for row in search.trials()} == pytest.approx(
        {n: f.params["const"] for n, f in fits.items()}
    )
    assert chosen.report.against == "cash at the rate 'RF' and the factors 'HML', 'Mkt-RF', 'SMB'"


@pytest.mark.parametrize(
    "protocol",
    [
        {"test": "procedure", "rule": {"stages": [{"window": {"start": "2015-01-01", "end": "2017-12-31"}}]}},
        {"rule": {"walk_forward": {"train_days": 1095, "step_days": 90}}},
    ],
)
def test_beta_taken_on_in_the_deciding_dates_is_not_alpha(book, protocol):
    returns = NOISE.add(MARKET * np.where(DATES.year < 2015, 0.2, 2.0), axis=0)
    assert searched(book, returns, factors=MARKET, **protocol).report().decision.primary_p > 0.05


def test_each_window_has_its_own_betas(book):
    returns = NOISE.add(MARKET * np.where(DATES.year < 2015, 0.2, 2.0), axis=0)
    rule = {"stages": [{"window": {"start": "2015-01-01", "end": "2017-12-31"}}]}
    report = searched(book, returns, factors=MARKET, rule=rule).report()
    assert report.verdict == "not_significant"
    assert report.statistics.factor_model.betas == pytest.approx({"market": 2}, abs=0.02)
    assert report.statistics.factor_model.alpha == pytest.approx(report.winner.mean)


@pytest.mark.parametrize(("returns", "explained"), [(LEVERED, True), (SKILLED, False)])
def test_a_pass_against_a_benchmark_is_explained_by_beta_or_is_not(book, returns, explained):
    report = searched(book, returns, benchmark=MARKET).report()
    assert (report.verdict, report.against) == ("significant", "the benchmark 'market'")
    assert report.statistics.factor_model.betas == pytest.approx({"market": 1.5}, abs=0.02)
    assert ("explained_by_beta" in found(report)) == explained


def test_a_baseline_explains_coin_flip_timing(book):
    search = searched(book, TIMING)
    assert not search.report().statistics.factor_model.available
    search.record_many(MARKET.to_frame("hold"), baseline=True)
    report = search.report()
    assert report.statistics.factor_model.betas == pytest.approx({"hold": 0.5}, abs=0.06)
    assert "on 'hold'" in found(report)["explained_by_beta"]


@pytest.mark.parametrize(
    ("column", "fault"),
    [(MARKET - FACTORS["value"], "is collinear"), (0.01, "is constant"), (np.nan, "no values"), (1e20, "finite")],
)
def test_an_unfit_factor_is_named(book, column, fault):
    with pytest.raises(InvalidError, match=f"'odd'.*{fault}"):
        book.search("s", dataset="d", periods_per_year=252, factors=FACTORS.assign(odd=column))


def test_factors_that_do_not_meet_the_trials_are_named(book):
    search = searched(book, SKILLED, factors=FACTORS.assign(value=FACTORS["value"][100:]))
    report = search.report()
    assert "100 periods that factor 'value' does not cover, the first on 2012-01-02" in found(report)["factor_gaps"]
    assert report.winner.observations == len(DATES) - 100
    search.amend("too coarse", factors=MARKET.resample("ME").sum())
    report = search.report()
    assert report.verdict == "unavailable"
    assert "12 values a year" in found(report)["factor_gaps"]


def test_a_protocol_shows_no_new_field_that_it_does_not_use(api):
    protocol = api.open(benchmark=0.02)["protocol"]
    assert ("factors" in protocol, set(protocol["benchmark"])) == (False, {"annual_rate", "series"})


def test_the_same_factors_in_any_form_reopen_the_search(book, tmp_path):
    FACTORS.round(6).to_csv(tmp_path / "factors.csv", index_label="date")
    for factors in (FACTORS.round(6), FACTORS.round(6).iloc[:, ::-1], dict(FACTORS.round(6)), tmp_path / "factors.csv"):
        book.search("s", dataset="d", periods_per_year=252, factors=factors)
    with pytest.raises(ConflictError, match="factors"):
        book.search("s", dataset="d", periods_per_year=252, factors=MARKET)


@pytest.mark.parametrize(("returns", "confirmed"), [(LEVERED, False), (SKILLED, True)])
def test_a_holdout_tests_the_intercept_on_factors_that_come_with_its_result(book, tmp_path, returns, confirmed):
    book.seal("h", dataset="d", start=DATES[1000], end=DATES[-1])
    look = book.look("h", selection := searched(book, returns[:1000], factors=FACTORS[:1000]).select())
    later = returns[selection.report.winner.params["n"]][1000:]
    with pytest.raises(InvalidError, match="Factor 'value' lacks these dates"):
        look.record(later, factors=MARKET)
    assert [look.record(later, factors=FACTORS).verdict == "confirmed" for _ in range(2)] == [confirmed] * 2
    verified = trialbook.verify(book.export(tmp_path / "bundle", search="s"), book.verifier_key())
    assert [item.agrees for item in trialbook.replay(verified)] == [True, True]


def test_an_import_takes_factors_from_a_file(book, cli, tmp_path):
    for name, table in (("trials", LEVERED.add_prefix("t")), ("factors", 100 * FACTORS), ("other", 100 * MARKET)):
        table.to_csv(tmp_path / f"{name}.csv", index_label="date")
    command = ("import", tmp_path / "trials.csv", "--search", "s", "--periods-per-year", 252, "--factors-percent")
    for _ in range(2):
        report = cli(*command, "--factors", tmp_path / "factors.csv", "--json").json()["report"]
        assert report["statistics"]["factor_model"]["betas"] == pytest.approx({"market": 1.5, "value": 0}, abs=0.03)
    assert "open with other factors" in cli(*command, "--factors", tmp_path / "other.csv").err


def test_coin_flips_on_the_real_market_pass_only_against_cash():
    passed = rates("beta", "coin-flip timing: 1080 months, best of 20", 60)
    assert passed["with factors"] < 15 < 90 < passed["against cash"]
