import numpy as np
import pandas as pd
import polars as pl
import pytest

import trialbook
from tests.ledgers import days, grid, noise
from trialbook.errors import ConflictError, InvalidError, SealedError

DATES = pd.DatetimeIndex(days(500))
VALUES = noise(4, edge=7)


def opened(book, **protocol):
    return book.search("s", dataset="d", periods_per_year=252, **protocol)


def test_a_search_runs_from_trials_to_a_replayed_selection(book, tmp_path):
    search = opened(book, space=grid(4))
    for number, values in enumerate(VALUES):
        with search.trial({"n": np.int64(number)}) as trial:
            trial.record(pd.Series(values, DATES))
    report = search.report()
    assert (report.verdict, report.winner.key, report.trials.counted) == ("significant", "n=0", 4)
    assert "significant" in str(report)
    assert report.to_frame().loc[("romano_wolf", "adjusted_p"), "value"] == report.winner.adjusted_p
    assert search.series(report.winner).values == VALUES[0].tolist()
    selection = search.select()
    [replayed] = trialbook.replay(trialbook.verify(book.export(tmp_path / "b", "s"), book.verifier_key()))
    assert (replayed.id, replayed.agrees) == (selection.id, True)
    assert book.verify().size == selection.id


@pytest.mark.parametrize("error", [ValueError("no data"), KeyboardInterrupt()])
def test_an_exception_or_interrupt_is_a_failure_and_the_rerun_counts_once(book, error):
    search = opened(book, space=grid(1))
    with pytest.raises(type(error)), search.trial({"n": 0}):
        raise error
    [failed] = search.trials()
    assert (failed.status, failed.error.split(":")[0]) == ("failed", type(error).__name__)
    with search.trial({"n": 0}) as trial:
        trial.record(VALUES[0])
    assert [row.attempt for row in search.trials()] == [1, 2]
    assert (search.report().trials.counted, search.report().verdict) == (1, "significant")


def test_the_same_rerun_adds_nothing_and_another_result_counts(book):
    sizes = []
    for values in (VALUES[0], VALUES[0], VALUES[1], VALUES[0], VALUES[1]):
        with opened(book).trial({"n": 0}) as trial:
            trial.record(values, dates=DATES)
        sizes.append(book.entries().total)
    assert sizes == [4, 4, 5, 5, 5]
    assert book.search("s").report().trials.counted == 2


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(VALUES.T, DATES),
        pd.DataFrame(VALUES.T, DATES.tz_localize("Asia/Tokyo")),
        pd.DataFrame(VALUES.T, DATES.to_period("D")),
        pd.DataFrame(VALUES.T, DATES.strftime("%Y-%m-%d")).astype("Float64"),
        pd.DataFrame(VALUES.T).assign(date=DATES.date),
        pl.DataFrame({"day": DATES.date.tolist(), **{str(n): row for n, row in enumerate(VALUES)}}),
    ],
    ids=["pandas", "zoned", "periods", "text", "column", "polars"],
)
def test_every_kind_of_table_is_the_same_record(book, table):
    search = opened(book, space=grid(4))
    assert search.record_many(VALUES.T, dates=days(500)) == 4
    assert search.record_many(table) == 0
    assert search.report().verdict == "significant"


def test_columns_take_parameters_from_their_levels_or_the_space(book):
    candidates = [{"a": a, "b": b} for a in (1, 2) for b in ("x", "y")]
    search = opened(book, space={"candidates": candidates})
    search.record_many(pd.DataFrame(VALUES.T, DATES, pd.MultiIndex.from_frame(pd.DataFrame(candidates))))
    assert [(row.key, row.params) for row in search.trials()][1] == ("a=1,b=y", candidates[1])


@pytest.mark.parametrize(
    ("space", "labels", "expected"),
    [
        ({"grid": {"a": [5, 10], "b": [50, 100]}}, ["10/100", "10/50", "ma_5_100", (5, 50)], [10, 10, 5, 5]),
        ({"grid": {"a": [-1, 0.5, 1, 2]}}, ["x=0.5", "-1", "n-1", 2], [0.5, -1, 1, 2]),
        ({"candidates": [{"a": n} for n in (2, 1, 0, 3)]}, None, [2, 1, 0, 3]),
        ({"candidates": [{"a": n} for n in (2, 1, 0, 3)]}, list("pqrs"), [None] * 4),
        ({"grid": {"a": [5, 10], "b": [5, 10]}}, ["5/5", "5/10", "10/5", "10/10"], [None] * 4),
    ],
)
def test_labels_name_a_candidate_only_where_that_is_certain(book, caplog, space, labels, expected):
    search = opened(book, space=space)
    search.record_many(VALUES.T if labels is None else pd.DataFrame(VALUES.T, DATES, labels))
    assert [row.params.get("a") for row in search.trials()] == expected
    assert ("Pass params=" in caplog.text) == (None in expected)


@pytest.mark.parametrize(
    ("table", "field"),
    [
        (pd.DataFrame({"a": [0.1, 0.2], "b": [0.1, np.inf]}, DATES[:2]), "values"),
        (pd.DataFrame({"a": [0.1, 0.2]}, DATES[[1, 0]]), "dates"),
        (pd.DataFrame({"a": [0.1, 0.2]}, ["02/01/2020", "03/01/2020"]), "dates"),
        (pd.DataFrame({"a": ["x", "y"]}), "values"),
        (pd.DataFrame([[0.1, 0.2]], columns=["a", "a"]), "key"),
    ],
)
def test_a_bad_table_writes_nothing(book, table, field):
    search = opened(book)
    with pytest.raises(InvalidError) as refused:
        search.record_many(table)
    assert (refused.value.field, search.trials()) == (field, [])


def test_awkward_parameters_round_trip(book):
    params = {"seed": 2**64 - 1, "big": 1e20, "stop": np.inf, "pair": (1, np.float32(0.5)), "f": np.mean}
    with opened(book).trial(params) as trial:
        trial.record(score=np.float64(1))
    [row] = book.search("s").trials()
    assert row.params == {"seed": 2**64 - 1, "big": 1e20, "stop": "Infinity", "pair": [1, 0.5], "f": "mean"}
    assert [type(row.params[name]) for name in ("seed", "big")] == [int, float]


def test_a_changed_protocol_is_refused(book):
    opened(book)
    with pytest.raises(ConflictError, match="alpha"):
        opened(book, alpha=0.1)


def test_revised_data_becomes_the_trials_revision(book):
    prices = pd.Series(np.arange(500.0), DATES)
    for data, values in ((prices, VALUES[0]), (prices + 0.01, VALUES[1])):
        with opened(book, data=data).trial({"n": 0}) as trial:
            trial.record(values)
    first, second = book.datasets()[0].revisions
    assert (first.start, first.end) == (days(500)[0], days(500)[-1])
    assert book.search("s").report().winner.revision == second.id


def test_on_sealed_data_no_trial_starts_until_the_data_is_cut(book):
    search, data = opened(book), pd.Series(VALUES[0], DATES)
    book.seal("h", dataset="d", start=DATES[300], end=DATES[-1], embargo_days=7)
    for span in (None, None, (DATES[0], DATES[300])):
        with pytest.raises(SealedError), search.trial({"n": 0}, span=span):
            pytest.fail("the trial ran")
    with pytest.raises(SealedError):
        search.record_many(VALUES.T)
    development = search.development(data)
    assert development.index[-1] == DATES[294]
    assert len(search.development(pl.DataFrame({"date": DATES.to_numpy(), "x": VALUES[0]}))) == 295
    with search.trial({"n": 0}) as trial:
        trial.record(development.to_numpy())
    look = book.look("h", search.select())
    assert look.confirmatory
    assert look.record(data[300:]).verdict == "confirmed"
    assert (len(search.development(data)), len(search.development(data, spent=True))) == (295, 500)


def test_an_array_longer_than_the_development_data_is_a_possible_leak(book):
    search = opened(book)
    book.seal("h", dataset="d", start=DATES[300], end=DATES[-1])
    search.development(pd.Series(VALUES[0], DATES))
    search.record_many(VALUES.T)
    assert {it.kind for it in book.holdouts()[0].exposures} == {"possible_leak"}


def test_a_leak_is_recorded_and_announced(book, caplog):
    search = opened(book)
    book.seal("h", dataset="d", start=DATES[300], end=DATES[-1])
    assert search.record_many(pd.DataFrame(VALUES.T, DATES)) == 4
    assert "reached into holdout 'h'" in caplog.text
