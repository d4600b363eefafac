import math
import pickle

import optuna
import pandas as pd
import pytest
from optuna.trial import TrialState

import trialbook
from tests.integrations.outages import steps
from tests.ledgers import codes, days, noise
from trialbook.errors import InvalidError, SealedError
from trialbook.integrations.optuna import reconcile, record, track

pytest_plugins = ["tests.integrations.outages"]
VALUES = noise(12, 120, edge=8)
DATES = pd.DatetimeIndex(days(120))


def new(**options):
    return optuna.create_study(**{"study_name": "o", "sampler": optuna.samplers.RandomSampler(0)} | options)


def tracked(study, book, **options):
    return track(study, "s", book=book, dataset="d", periods_per_year=252, **options)


def score(trial):
    return trial.suggest_float("x", 0, 1)


def with_series(trial):
    record(trial, pd.Series(VALUES[trial.number], DATES))
    return score(trial)


def column(search, name):
    return [getattr(row, name) for row in search.trials(sort="key")]


def test_every_ending_is_recorded_with_its_status(book):
    def objective(trial):
        trial.report(score(trial), 0)
        ending = [1.0, optuna.TrialPruned(), ValueError(), math.nan, math.inf, KeyboardInterrupt()][trial.number]
        if isinstance(ending, BaseException):
            raise ending
        return ending

    search = tracked(study := new(direction="maximize"), book)
    with pytest.raises(KeyboardInterrupt):
        study.optimize(objective, 6, catch=ValueError)
    assert column(search, "status") == ["completed", "pruned", "failed", "failed", "completed", "failed"]
    assert column(search, "score") == [1.0, study.trials[1].value, None, None, None, None]
    assert column(search, "params") == [trial.params for trial in study.trials]
    assert (reconcile(study), search.report().trials.counted) == (0, 6)
    assert "no_space" in codes(search.report().model_dump())


def test_ask_registers_tell_finishes_and_an_enqueued_trial_waits_its_turn(book):
    (study := new()).enqueue_trial({"x": 0.25})
    search = tracked(study, book)
    assert search.trials() == []
    first, second = study.ask(), study.ask()
    assert search.report().trials.unfinished == 2
    study.tell(first.number, with_series(first))
    assert search.trials()[0].params == {"x": 0.25}
    score(second)
    reconcile(study)
    second.suggest_int("y", 3, 3)
    study.tell(second, state=TrialState.PRUNED)
    assert (column(search, "status"), column(search, "backfilled")) == (["completed", "pruned"], [False, False])


def test_tracking_changes_nothing_that_the_study_does(book):
    def objective(trial):
        for step in range(4):
            trial.report(score(trial) + step, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return score(trial)

    plain, watched = (
        new(sampler=optuna.samplers.TPESampler(seed=1, n_startup_trials=2), pruner=optuna.pruners.HyperbandPruner(1, 4))
        for _ in range(2)
    )
    search = tracked(watched, book)
    for study in (plain, watched):
        study.optimize(objective, 15)
    assert [(it.params, it.state) for it in watched.trials] == [(it.params, it.state) for it in plain.trials]
    assert sorted(set(column(search, "status"))) == ["completed", "pruned"]


def test_threads_keep_their_own_series(book):
    search = tracked(study := new(), book)
    study.optimize(with_series, 10, n_jobs=4)
    assert [search.series(row).values for row in search.trials(sort="key")] == VALUES[:10].tolist()


def test_only_trials_from_before_tracking_are_backfilled_and_none_twice(book):
    study = new(storage=(storage := optuna.storages.InMemoryStorage()))
    study.optimize(score, 2)
    tracked(study, book)
    study.optimize(with_series, 2)
    score(study.ask())
    untracked = optuna.load_study(study_name="o", storage=storage)
    untracked.tell(4, state=TrialState.FAIL)
    untracked.optimize(score, 1)
    assert [reconcile(study), reconcile(study)] == [2, 0]
    search = tracked(untracked, book, data=VALUES)
    assert column(search, "backfilled") == [True, True, False, False, False, False]
    assert column(search, "status") == ["completed"] * 4 + ["failed", "completed"]


def test_in_another_project_every_earlier_trial_is_backfilled(api, book):
    tracked(study := new(), book)
    study.optimize(with_series, 2)
    api.write(f"{api.url}/v1/projects", {"name": f"{api.project}-2"})
    with trialbook.connect(project=f"{api.project}-2") as other:
        assert column(tracked(study, other), "backfilled") == [True, True]


def test_a_name_used_again_adds_nothing_for_the_same_trials_and_counts_others(book):
    for seed, counted in ((0, 2), (0, 2), (1, 4)):
        (study := new(sampler=optuna.samplers.RandomSampler(seed))).optimize(score, 2)
        assert tracked(study, book).report().trials.counted == counted


@pytest.mark.parametrize(
    ("aim", "protocol", "sign"), [("minimize", {}, -1), ("maximize", {}, 1), ("minimize", {"direction": "less"}, 1)]
)
def test_the_studys_best_is_the_winner(book, aim, protocol, sign):
    search = track(study := new(direction=aim), book.search("s", dataset="d", periods_per_year=1, **protocol))
    study.optimize(score, 4)
    winner = search.report().winner
    assert (winner.key, winner.score) == (f"o/{study.best_trial.number}", sign * study.best_value)


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_a_multi_objective_study_must_say_which_value_is_the_score(book):
    (study := new(directions=["minimize", "maximize"])).set_metric_names(["drawdown", "sharpe"])
    with pytest.raises(InvalidError, match="drawdown, sharpe"):
        tracked(study, book)
    assert book.entries().total == 0
    search = tracked(study, book, objective="sharpe")
    study.optimize(lambda trial: (0.1, 2.0), 1)
    assert column(search, "score") == [2.0]


def test_a_grid_is_committed_and_stays_closed_through_a_crash_and_an_early_stop(book):
    def objective(trial):
        if trial.number == 1:
            raise ValueError
        record(trial, VALUES[trial.number])
        return -trial.suggest_int("a", 1, 3) * trial.suggest_float("b", 0, 1)

    search = tracked(study := new(sampler=optuna.samplers.GridSampler({"b": [0.1, 0.5], "a": [1, 2, 3]})), book)
    study.optimize(objective, 4, catch=ValueError)
    study.ask()
    report = search.report()
    assert (report.family.closed, report.winner.key, study.sampler.is_exhausted(study)) == (True, "o/0", False)
    assert (report.trials.counted, report.trials.not_run, report.trials.unfinished, reconcile(study)) == (6, 1, 1, 0)


def test_a_study_tracked_again_or_pickled_records_once(book):
    tracked(study := new(), book)
    with pytest.warns(optuna.exceptions.ExperimentalWarning):
        study.sampler = optuna.samplers.PartialFixedSampler({}, study.sampler)
    tracked(study, book)
    search = tracked(study, book)
    copy = pickle.loads(pickle.dumps(study))
    copy.optimize(with_series, 1)
    assert (len(steps(book)), column(search, "observations")) == (2, [120])


def test_a_result_in_another_machines_outbox_counts_and_is_not_recorded_twice(book, far, line, tmp_path, monkeypatch):
    (study := new(storage=(storage := optuna.storages.InMemoryStorage()))).optimize(score, 1)
    line.cut()
    tracked(study, far)
    study.optimize(with_series, 2)
    monkeypatch.setenv("TRIALBOOK_STATE_DIR", str(tmp_path / "another machine"))
    with trialbook.connect() as other:
        search = tracked(optuna.load_study(study_name="o", storage=storage), other)
        assert column(search, "status") == ["completed", "started", "started"]
        line.mend()
        far.sync()
        assert (column(search, "observations"), column(search, "backfilled")) == (
            [None, 120, 120],
            [True, False, False],
        )


def test_a_ledger_fault_leaves_the_study_whole(api, book, caplog):
    def objective(trial):
        record(trial, summary={"ic": 0.1, "observations": 50})
        return score(trial)

    search = tracked(study := new(direction="maximize"), book)
    study.optimize(objective, 1)
    assert ("measures returns" in caplog.text, column(search, "score")) == (True, [study.best_value])
    with trialbook.connect(key=api.new_key("reader")["key"]) as reader:
        track(study, "s", book=reader)
        study.optimize(score, 2)
    assert [trial.state for trial in study.trials] == [TrialState.COMPLETE] * 3
    assert column(tracked(study, book), "status") == ["completed"] * 3


def test_no_objective_runs_on_sealed_data(book):
    tracked(study := new(), book)
    book.seal("h", dataset="d", start=DATES[100], end=DATES[-1])
    with pytest.raises(SealedError):
        study.optimize(lambda trial: pytest.fail("the objective ran"), 1)
    with pytest.raises(SealedError):
        tracked(study, book)
    tracked(study, book, span=(DATES[0], DATES[99]))
    study.optimize(score, 1)
    assert [trial.state for trial in study.trials] == [TrialState.FAIL, TrialState.COMPLETE]
    assert not book.holdouts()[0].exposed


def test_a_choice_with_no_json_form_is_recorded_by_its_repr(book):
    search = tracked(study := new(), book)
    with pytest.warns(UserWarning, match="categorical"):
        study.optimize(lambda trial: trial.suggest_categorical("rows", [slice(5)]).stop, 1)
    assert column(search, "params") == [{"rows": "slice(None, 5, None)"}]


def test_record_says_what_is_wrong(book):
    with pytest.raises(InvalidError, match="not tracked"):
        record(new().ask(), VALUES[0])
    tracked(study := new(), book)
    with pytest.raises(InvalidError, match="finite"):
        record(trial := study.ask(), [0.1, math.inf])
    record(trial, VALUES[0])
    with pytest.raises(InvalidError, match="already has a result"):
        record(trial, VALUES[1])


def test_the_command_imports_a_stored_study_and_then_only_what_is_new(book, cli, tmp_path):
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(tmp_path / "journal")))
    (study := new(storage=storage)).optimize(score, 3)
    running, _ = study.ask(), study.enqueue_trial({"x": 0.5})
    command = ("import-optuna", tmp_path / "journal", "--search", "s", "--json")
    assert (cli(*command, "--dry-run").json()["trials"], book.entries().total) == (4, 0)
    first = cli(*command, "--periods-per-year", 252).json()
    assert (first["added"], first["report"]["winner"]["key"]) == (4, f"o/{study.best_trial.number}")
    study.tell(running, score(running))
    assert [cli(*command).json()["added"] for _ in range(2)] == [1, 0]
    assert column(book.search("s"), "backfilled") == [True] * 4
    missing = cli(*command, "--study", "p")
    assert (missing.code, "'p'" in missing.err) == (2, True)


@pytest.mark.parametrize(
    ("storage", "message"),
    [
        ("sqlite:///absent.db", "no Optuna store"),
        ("text", "not an Optuna journal"),
        ("sqlite:///text", "cannot be read"),
    ],
)
def test_a_wrong_store_is_named_and_left_as_it_was(cli, tmp_path, monkeypatch, storage, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text").write_text("neither a journal nor a database")
    run = cli("import-optuna", storage, "--dry-run")
    assert (run.code, message in run.err, [it.name for it in tmp_path.iterdir()]) == (2, True, ["text"])


def test_trials_that_passed_the_sampler_by_are_recorded_before_a_verdict_on_the_project(book, monkeypatch):
    sibling = book.search("sibling", dataset="d", periods_per_year=252)
    search = tracked(study := new(direction="maximize"), book)
    study.optimize(score, 2)
    study.add_trial(optuna.trial.create_trial(value=1.0))
    study.sampler = optuna.samplers.RandomSampler()
    study.optimize(score, 3)
    assert sibling.report().trials.counted == 6
    monkeypatch.setattr(type(search), "recorded", lambda *_: pytest.fail("the study was reconciled again"))
    assert search.report().trials.counted == 6
