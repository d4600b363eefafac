import httpx
import numpy as np
import pandas as pd
import pytest

from tests.importers.test_tools import epoch
from tests.ledgers import codes, days, noise, shared
from trialbook.cli import destination
from trialbook.client import trials

pytest_plugins = ["tests.integrations.outages"]
FRAME = pd.DataFrame(noise(4, 120, edge=8).T, pd.Index(days(120), name="date"), list("abcd"))
NEW = ("--periods-per-year", 252)


@pytest.fixture
def bring(cli, tmp_path):
    def run(*options, table=FRAME, search="s"):
        (tmp_path / "in.csv").write_text(table if isinstance(table, str) else table.to_csv())
        return cli("import", tmp_path / "in.csv", "--search", search, *options)

    return run


def refused(run, message):
    return run.code == 2 and message in run.err


def test_a_file_becomes_a_verdict_and_again_adds_nothing(book, bring):
    run = bring(*NEW)
    for said in ("Trials: 4", f"{days(120)[0]} to {days(120)[-1]}", "Recorded 4", "needs_holdout"):
        assert said in run.out
    search, size = book.search("s"), book.entries().total
    assert [search.series(row).values for row in search.trials()] == pytest.approx(FRAME.to_numpy().T)
    assert "backfilled" in codes(search.report().model_dump())
    again = bring(*NEW, "--no-report").out
    assert ("Nothing is new" in again, "needs_holdout" in again, book.entries().total) == (True, False, size)
    assert [(dataset.name, dataset.revisions) for dataset in book.datasets()] == [("s", [])]


def test_a_changed_column_is_another_attempt(book, bring):
    bring(*NEW)
    outcome = bring("--json", table=FRAME.assign(b=-FRAME.b)).json()
    assert (outcome["added"], outcome["report"]["trials"]["counted"]) == (1, 5)


def test_the_lowest_loss_wins_once_the_direction_is_given(book, bring):
    losses = "strategy,objective\nsteady,-1.2\nflat,-0.05\nbleeder,1.7\n"
    assert refused(bring(*NEW, table=losses), "--direction less")
    report = bring(*NEW, "--direction", "less", "--json", table=losses).json()["report"]
    assert report["winner"]["key"] == "steady"
    assert bring(table=losses).code == 0
    bring(*NEW, search="greater by default")
    assert refused(bring(table=losses, search="greater by default"), "--direction less")


def test_a_metric_named_like_a_loss_needs_a_direction(cli):
    assert refused(cli("import-mlflow", "tuning", "--score", "val_loss", "--dry-run"), "--direction less")


def test_freqtrades_epochs_are_tested_on_their_profits(book, bring):
    span = {"backtest_start": f"{days(120)[0]} 00:00:00", "backtest_end": f"{days(120)[-1]} 00:00:00"}
    losing, winning = (list(zip(days(120), 1_000 * returns, strict=True)) for returns in (-FRAME.a, FRAME.a))
    epochs = epoch(1, -np.inf, {}, daily_profit=losing, **span) + epoch(2, 1e5, {}, **span)
    epochs += epoch(3, 0.5, {}, daily_profit=winning, **span)
    report = bring("--periods-per-year", 365, "--json", table=epochs).json()["report"]
    assert (report["winner"]["params"], report["trials"]["counted"]) == ({"rsi": 3}, 3)
    assert report["verdict"] == "needs_holdout"
    assert "Nothing is new" in bring(table=epochs).out


def test_a_dry_run_needs_no_ledger_and_shows_each_trial(bring):
    assert "Named: a, b, c, d.\nThis was a dry run: nothing was written" in bring("--dry-run").out
    [read] = bring(
        "--dry-run", "--json", "--percent", "--ignore", "c", "--ignore", "b", table=FRAME[list("abc")]
    ).json()["read"]
    assert (read["key"], read["observations"], read["mean"]) == ("a", 120, pytest.approx(FRAME.a.mean() / 100))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (FRAME.rename(columns={"d": "d" * 1_001}), NEW, "key"),
        ("date,a\n01/02/2020,0.01\n03/04/2020,0.02\n", NEW, "--date-order"),
        ("name,ic,observations\na,0.1,50\n", (*NEW, "--measure", "returns"), "measures returns"),
        (FRAME, (), "--periods-per-year"),
        (FRAME, ("--periods-per-year", 1e20, "--fractions"), "periods_per_year"),
        (FRAME, (*NEW, "--ignore", "e"), "'e'"),
    ],
)
def test_a_refused_file_writes_nothing(book, bring, table, options, message):
    assert refused(bring(*options, table=table), message)
    assert (book.sync(), book.entries().total) == (0, 0)


def test_an_open_search_keeps_its_protocol(book, bring):
    book.search("s", dataset="d", periods_per_year=12, alpha=0.01, direction="two_sided", benchmark=0.02)
    for options in (NEW, ("--dataset", "e"), ("--direction", "less"), ("--measure", "ic")):
        assert refused(bring(*options), f"is open with {options[0]}")
    assert refused(bring("--benchmark", "d"), "another benchmark")
    assert bring("--periods-per-year", 12, "--json").json()["report"]["alpha"] == 0.01
    bring(table="name,tstat,observations\nt,2,48\n")
    assert book.search("s").trials()[-1].annual_sharpe == pytest.approx(1)


def test_a_benchmark_is_subtracted_and_frozen(book, bring):
    for added in (3, 0):
        outcome = bring(*NEW, "--benchmark", "d", "--json").json()
        assert (outcome["added"], outcome["report"]["winner"]["mean"]) == (
            added,
            pytest.approx((FRAME.a - FRAME.d).mean()),
        )
    assert refused(bring("--benchmark", "c"), "another benchmark")


def test_summaries_of_ic_set_the_measure(book, bring):
    report = bring(*NEW, "--json", table="name,ic,observations\na,0.1,50\nb,0.2,50\n").json()["report"]
    assert (report["measure"], report["winner"]["ic"]) == ("ic", pytest.approx(0.2))


def test_a_running_row_is_unfinished_until_a_later_export_ends_it(book, bring):
    for state, unfinished in (("RUNNING", 1), ("COMPLETE", 0)):
        table = f"number,value,params_x,state\n0,0.5,1,COMPLETE\n1,0.7,2,{state}\n"
        counts = bring(*NEW, "--json", table=table).json()["report"]["trials"]
        assert (counts["counted"], counts["unfinished"]) == (2, unfinished)


def test_leaving_out_the_dataset_cannot_escape_the_history(book, bring):
    bring(*NEW, "--dataset", "d")
    assert "only dataset, 'd'" in bring(*NEW, table=-FRAME, search="second").out
    assert book.search("second").report().trials.counted == 8
    assert refused(bring(*NEW, "--dataset", "dd", search="third"), "--new-dataset")
    assert refused(bring(*NEW, "--new-dataset", search="third"), "'third' and 'd' the same data")
    for _ in range(2):
        assert bring(*NEW, "--new-dataset", "--force", "--json", search="third").json()["dataset"] == "third"
    assert refused(bring(*NEW, search="fourth"), "--dataset: 'd', 'third'")
    assert len(book.searches()) == 3


def test_a_span_keeps_scores_from_exposing_a_holdout(book, bring, caplog):
    book.seal("h", dataset="d", start="2020-01-01", end="2020-12-31")
    bring(*NEW, "--span", "2010-01-01", "2019-12-31", table="name,score\na,1\n")
    assert (len(book.search("s").trials()), book.holdouts()[0].exposed) == (1, False)
    assert refused(bring(table="name,score\nb,1\n"), "State their span")
    bring("--force", table="name,score\nb,1\n")
    assert (book.holdouts()[0].exposed, "may have used holdout 'h'" in caplog.text) == (True, True)


def test_an_unreachable_ledger_is_an_error_and_nothing_is_queued(book, far, line, bring, monkeypatch):
    monkeypatch.setattr(destination, "book", lambda: far)
    line.cut()
    assert refused(bring(*NEW), "No answer from")
    assert (book.sync(), book.entries().total) == (0, 0)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), httpx.ConnectError("cut")])
def test_an_interrupted_import_resumes(book, far, line, bring, monkeypatch, error):
    def after_two(request):
        if book.entries().total >= 4:
            raise error

    monkeypatch.setattr(trials, "_CHUNK_TRIALS", 1)
    monkeypatch.setattr(destination, "book", lambda: far)
    line.fault = after_two
    assert bring(*NEW, "--no-report").code != 0
    assert book.searches()[0].attempts == 2
    line.fault = None
    assert bring(*NEW).code == 0
    assert [row.key for row in book.search("s").trials()] == list("abcd")


@pytest.mark.parametrize(
    ("name", "options", "count", "winner", "sharpe", "observations"),
    [
        ("cz_returns.csv", ["--percent"], 207, "AnnouncementReturn", 2.033467, 605),
        ("french_factors.CSV", ["--percent", "--ignore", "RF"], 3, "Mkt-RF", 0.416740, 1_080),
        ("edhec.csv", [], 13, "Equity Market Neutral", 2.308921, 152),
        ("stoxx_semicolon.csv", [], 20, "STXE 600 Food&Bevrg € Pr", 0.758560, 228),
    ],
)
def test_published_returns(book, cli, name, options, count, winner, sharpe, observations):
    report = imported(cli, name, *options)
    assert (report["trials"]["counted"], report["winner"]["key"]) == (count, winner)
    assert report["winner"]["annual_sharpe"] == pytest.approx(sharpe, abs=5e-7)
    assert report["winner"]["observations"] == observations


def imported(cli, name, *options):
    run = cli("import", shared(f"data/{name}"), "--search", "s", "--periods-per-year", 12, "--json", *options)
    assert run.code == 0, run.err
    return run.json()["report"]


def test_published_long_form(book, cli):
    returns = pd.read_csv(shared("data/jkp_themes.csv")).groupby("name").ret
    sharpes, report = returns.mean() / returns.std() * np.sqrt(12), imported(cli, "jkp_themes.csv")
    assert (report["trials"]["counted"], report["winner"]["key"]) == (13, sharpes.idxmax())
    assert report["winner"]["annual_sharpe"] == pytest.approx(sharpes.max())


def test_published_summaries(book, cli):
    table = pd.read_csv(shared("data/cz_tstats.csv"), index_col=0)
    sharpes, report = table.rbar / table.vol * np.sqrt(12), imported(cli, "cz_tstats.csv")
    assert (report["trials"]["counted"], report["winner"]["key"]) == (len(table), sharpes.idxmax())
    assert report["winner"]["annual_sharpe"] == pytest.approx(sharpes.max())


@pytest.mark.parametrize(
    ("name", "separator", "column", "count"),
    [("optuna_trials.csv", ",", "value", 100), ("sklearn_cv_results.csv", ";", "mean_test_score", 9)],
)
def test_published_scores(book, cli, name, separator, column, count):
    best, report = pd.read_csv(shared(f"data/{name}"), sep=separator)[column].max(), imported(cli, name)
    assert (report["trials"]["counted"], report["verdict"]) == (count, "unavailable")
    assert report["winner"]["score"] == pytest.approx(best)
