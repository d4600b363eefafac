import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pytest

import trialbook
from tests.placebos import found, market, opened, peeking, record, trend
from trialbook.errors import InvalidError, SealedError

PRICES = market(300)
EDGE = market(300, memory=0.7)


def test_a_forgotten_shift_loses_its_verdict_and_the_fixed_attempt_starts_clean(book):
    search = opened(book, EDGE, peeking)
    selection = search.select()
    assert book.gate(selection, "significant")
    seen = []
    placebo = search.placebo(peeking, EDGE, progress=seen.append)
    assert (placebo.look_ahead, placebo.data, len(placebo.figures), seen[-1].done) == (True, "prices", 39, 38)
    report = search.report()
    assert (report.verdict, report.in_sample_verdict) == ("unavailable", "unavailable")
    assert (report.next_step.code, report.placebos[0].figures) == ("fix_look_ahead", placebo.figures)
    assert "reads the future" in str(report)
    assert search.report(selection.id).verdict == "significant"
    assert book.selection(selection.id).next_step.code == "fix_look_ahead"
    assert "look_ahead" in found(book.gate(selection, "needs_holdout").reasons)

    search.void("a forgotten shift")
    record(search, EDGE, trend)
    report = search.report()
    assert not found(report.findings) & {"look_ahead", "look_ahead_in_search"}
    assert report.verdict == "needs_holdout"
    assert [shown.of_winner for shown in report.placebos] == [False]


def test_a_real_edge_keeps_its_verdict_and_asking_again_draws_no_new_seeds(book, api):
    search = opened(book, EDGE, lambda prices, window: trend(prices, window) - 0.001)
    placebo = search.placebo(lambda prices: trend(prices) - 0.001, EDGE, runs=19)
    size = api.size()
    assert search.placebo(lambda prices: trend(prices) - 0.001, EDGE, runs=19) == placebo
    assert (placebo.result, search.report().verdict, api.size()) == ("clean", "significant", size)
    assert "Placebo of the backtest" in str(search.report())


def test_the_same_series_under_another_name_is_still_caught_and_a_sibling_is_suspected(book):
    search = opened(book, PRICES, peeking, windows=(5, 20))
    search.placebo(partial(peeking, window=5), PRICES, runs=19)
    assert search.placebo(partial(peeking, window=5), PRICES, carry=1).look_ahead
    assert "look_ahead" in found(opened(book, PRICES, peeking, "again", windows=(5,)).report().findings)
    search.retract("window=5", "it peeks")
    report = search.report()
    assert found(report.findings) & {"look_ahead", "look_ahead_in_search"} == {"look_ahead_in_search"}
    assert report.next_step.code == "run_placebo"


@pytest.mark.parametrize("placebo_first", [True, False])
def test_a_holdout_shares_the_bug_and_confirms_nothing(book, placebo_first):
    search = opened(book, PRICES, peeking, reserve=0.5)
    selection, later = search.select(), peeking(PRICES)[150:]
    if placebo_first:
        search.placebo(peeking, PRICES, runs=19)
    result = book.look("d-reserve", selection).record(later)
    assert result.verdict == ("unavailable" if placebo_first else "confirmed")
    assert search.placebo(peeking, PRICES, runs=19, selection=selection).look_ahead
    assert (search.report().verdict, book.selection(selection.id).verdict) == ("unavailable", "unavailable")
    assert [claim.look_ahead for claim in book.claims()] == [True]
    assert not book.gate(selection)
    assert "look_ahead" in found(book.follow(selection).status().findings)


def test_the_function_never_sees_sealed_dates(book):
    search, last = opened(book, PRICES, trend, reserve=0.3), set()

    def watched(prices):
        last.add(len(prices))
        return trend(prices) if hasattr(prices, "index") else trend(type(PRICES)(prices)).to_numpy()

    search.placebo(watched, PRICES, runs=19, carry=0.5)
    search.placebo(watched, PRICES.to_numpy(), dates=PRICES.index, runs=19, carry=0.5)
    assert last == {210}
    with pytest.raises(SealedError, match="Pass dates="):
        search.placebo(watched, PRICES.to_numpy())
    assert not book.holdouts()[0].exposed


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (lambda prices: 1.01 * trend(prices), r"on 2010-\d\d-\d\d it gave"),
        (lambda prices: trend(prices)[:-1], "it gave 289 values, and the winner has 290"),
        (lambda prices: trend(prices).shift(1, "D"), "it lacks 2010-01-18"),
        (lambda prices: None, "returned nothing"),
    ],
)
def test_nothing_is_registered_unless_the_function_reproduces_the_winner(book, api, function, fault):
    search = opened(book, PRICES, trend)
    size = api.size()
    with pytest.raises(InvalidError, match=fault):
        search.placebo(function, PRICES)
    assert api.size() == size


def test_an_unfinished_placebo_counts_against_the_winner_until_it_is_resumed(book):
    search, calls = opened(book, EDGE, trend), []

    def crashing(prices):
        calls.append(prices)
        if len(calls) == 6:
            raise MemoryError
        return trend(prices) - 0.01 * (not prices.equals(EDGE))

    selection = search.select()
    with pytest.raises(MemoryError):
        search.placebo(crashing, EDGE, runs=19)
    report = search.report()
    assert (report.verdict, report.next_step.code) == ("unavailable", "finish_placebo")
    assert "placebo_unfinished" in found(book.gate(selection, "needs_holdout").reasons)
    meanwhile = search.select()
    assert search.placebo(crashing, EDGE, runs=99).runs == 19
    assert len(calls) == 6 + 1 + 15
    assert calls[7].equals(calls[5])
    assert book.selection(meanwhile.id).next_step.code == "select_again"
    assert book.gate(selection, "significant")


def test_a_function_that_ignores_its_argument_is_stopped_and_not_accused(book):
    search = opened(book, EDGE, trend)
    with pytest.raises(InvalidError, match="does not read its argument"):
        search.placebo(lambda _: trend(EDGE), EDGE)
    assert search.report().placebos[0].figures == []


def test_a_rule_that_knows_each_days_sign_repeats_its_result_and_is_caught(book):
    def knowing(returns, window=10):
        return np.sign(returns) * returns

    returns = PRICES.pct_change()
    placebo = opened(book, returns, knowing).placebo(knowing, returns, runs=19)
    assert (placebo.data, placebo.look_ahead) == ("returns", True)


@pytest.mark.parametrize(
    ("protocol", "carry", "accused"), [({}, None, True), ({}, 0.6, False), ({"benchmark": 0.6}, None, False)]
)
def test_interest_is_no_look_ahead_once_it_is_declared(book, protocol, carry, accused):
    def earning(prices, window=10):
        return trend(prices, window) + 0.5 / 252

    search = opened(book, PRICES, earning, **protocol)
    assert search.placebo(earning, PRICES, carry=carry, runs=19).look_ahead is accused


def test_a_winner_chosen_for_losing_is_refused(book):
    with pytest.raises(InvalidError, match="chosen for losing"):
        opened(book, PRICES, trend, direction="less").placebo(trend, PRICES)


def test_a_combined_pick_is_reproduced_as_its_mean(book):
    rule = {"stages": [{"keep": 2}], "combine": "equal"}
    search = opened(book, PRICES, lambda prices, window: peeking(prices, window)[20:], windows=(5, 10), rule=rule)
    placebo = search.placebo(lambda prices: (peeking(prices, 5) + peeking(prices))[20:] / 2, PRICES, runs=19)
    assert (placebo.look_ahead, placebo.attempt, search.report().verdict) == (True, None, "unavailable")


def test_it_runs_on_a_process_pool_and_replays_from_a_bundle(book, tmp_path):
    search = opened(book, PRICES, peeking)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        placebo = search.placebo(peeking, PRICES, runs=19, pool=pool)
    search.select()
    assert np.mean(placebo.figures) > 3
    for scope in (None, "trend"):
        replayed = trialbook.replay(trialbook.verify(book.export(tmp_path / "bundle", scope), book.verifier_key()))
        assert [(entry.kind, entry.agrees) for entry in replayed] == [("placebo", True), ("selection", True)]
    assert len(replayed[0].comparisons) == 3 * 20
