"""The examples in docs/integrations.md, and the message for a missing extra."""

import re
import shlex
import subprocess
import sys
from types import ModuleType

import optuna
import pandas as pd
import pytest
from mlflow import MlflowClient

from tests.ledgers import ROOT, days, noise
from trialbook.errors import InvalidError

BACKTESTING, SKFOLIO, SKLEARN, VECTORBT, BACKTRADER, *BLOCKS = re.findall(
    r"```(\w+)\n(.*?)```", (ROOT / "docs/integrations.md").read_text(), re.DOTALL
)
# What other libraries are warned of, and forking beside the threads of the test's ledger.
others_warnings = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")


@pytest.fixture
def book(book):
    """The project of a reader who has run the earlier pages."""
    for name in ("momentum", "trend"):
        book.search(name, dataset="market", periods_per_year=12)
    return book


def make_study(folder, mlflow_store):
    storage = optuna.storages.RDBStorage("sqlite:///studies.db")
    optuna.create_study(study_name="momentum", storage=storage).optimize(
        lambda trial: trial.suggest_int("lag", 1, 9), 20
    )
    storage.engine.dispose()


def make_experiment(folder, mlflow_store):
    client = MlflowClient(mlflow_store)
    if not client.get_experiment_by_name("momentum"):
        number = client.create_experiment("momentum", str(folder / "artifacts"))
        for values in noise(2, 60):
            run = client.create_run(number).info.run_id
            client.log_metric(run, "sharpe", values.mean() / values.std() * 252**0.5)
            client.log_param(run, "days", 60)
            client.log_text(run, pd.Series(values, days(60), name="r").to_csv(), "returns.csv")
            client.set_terminated(run)


@pytest.mark.parametrize(
    ("block", "prepare", "count"),
    list(zip(BLOCKS, (None, make_study, make_experiment, make_experiment), (20, 20, 2, 2), strict=True)),
    ids=["track", "import-optuna", "import-mlflow", "import_experiment"],
)
def test_example(book, cli, tmp_path, monkeypatch, mlflow_store, block, prepare, count):
    monkeypatch.chdir(tmp_path)
    if prepare:
        prepare(tmp_path, mlflow_store)
    code = block[1].replace("sqlite:///mlflow.db", mlflow_store)
    if block[0] == "python":
        exec(code, {})
    else:
        assert cli(*shlex.split(code)[1:]).code == 0
    report = book.search(book.searches()[0].name).report()
    assert (report.trials.completed, report.verdict == "unavailable") == (count, prepare is make_study)


def assert_three_closed(search):
    report = search.report()
    assert (report.trials.counted, report.trials.completed, report.family.closed) == (3, 3, True)


def run_recipe(code):
    sys.modules["recipe"] = module = ModuleType("recipe")  # Workers find a strategy by its module.
    exec(code, vars(module))
    assert_three_closed(module.search)
    return module


@others_warnings
@pytest.mark.parametrize("block", [BACKTESTING, SKFOLIO, SKLEARN], ids=["backtesting", "skfolio", "sklearn"])
def test_adapter_example(book, block):
    assert run_recipe(block[1]).search.report().verdict != "unavailable"


VECTORBT_CHECKS = """
import pytest
recorded = {row.params["ma_window"]: row.annual_sharpe for row in search.trials()}
assert recorded == pytest.approx(portfolio.sharpe_ratio(freq="1D", year_freq="252D").to_dict(), rel=1e-9)
with pytest.raises(ValueError, match="portfolio.returns"):
    search.record_many(portfolio)
"""


def test_vectorbt_has_the_ledgers_sharpe_ratios(book, monkeypatch):
    # Compiling takes far longer than the example, and can be turned off only before Numba is imported.
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    run = subprocess.run([sys.executable, "-c", VECTORBT[1] + VECTORBT_CHECKS], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert_three_closed(book.search("averages"))


@others_warnings
def test_backtrader_has_the_ledgers_sharpe_ratios(book):
    terms = "timeframe=bt.TimeFrame.Days, annualize=True, riskfreerate=0, stddev_sample=True, _name='sharpe'"
    analyzer = f"cerebro.addanalyzer(bt.analyzers.SharpeRatio, {terms})\n"
    recipe = run_recipe(BACKTRADER[1].replace("cerebro.optstrategy", analyzer + "cerebro.optstrategy"))
    own = {run.params.period: run.analyzers.sharpe.get_analysis()["sharperatio"] for run in recipe.runs}
    assert {row.params["period"]: row.annual_sharpe for row in recipe.search.trials()} == pytest.approx(own, rel=1e-9)
    with pytest.raises(InvalidError, match="TimeReturn"):
        recipe.search.record_many(recipe.runs)


@pytest.mark.parametrize("name", ["optuna", "mlflow"])
def test_a_missing_extra_is_named(name):
    code = f"import sys; sys.modules[{name!r}] = None; from trialbook.cli.main import main; main()"
    run = subprocess.run([sys.executable, "-c", code, f"import-{name}", "x"], capture_output=True, text=True)
    assert (run.returncode, f"pip install 'trialbook[{name}]'" in run.stderr) == (2, True)
