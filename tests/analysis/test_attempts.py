"""Honest work is not punished, and no ordinary move flatters: reruns, voids, revisions, baselines and colleagues."""

from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from arch.data import sp500

from tests.ledgers import codes, days, grid, noise, trial


def found(report):
    return {finding.code for finding in report.findings}


def frame(values, first=0):
    columns = pd.Index(range(first, first + len(values)), name="n")
    return pd.DataFrame(values.T, pd.to_datetime(days(values.shape[1])), columns)


def opened(book, name="s", size=20, **protocol):
    return book.search(name, **{"dataset": "d", "periods_per_year": 252, "space": grid(size), **protocol})


def test_the_latest_attempt_wins_through_a_fixed_bug_added_costs_and_their_undoing(book, caplog):
    prices = sp500.load()["Adj Close"]
    search = book.search("ma", dataset="spx", periods_per_year=252)

    def run(shift, cost, **facts):
        signs = pd.DataFrame({n: np.sign(prices - prices.rolling(n).mean()) for n in (10, 20, 50, 100, 150, 200)})
        held = signs.shift(shift).rename_axis(columns="window")
        returns = held.mul(prices.pct_change(), axis=0) - cost * held.diff().abs().fillna(0)
        search.record_many(returns, **facts)
        report = search.report()
        assert report.winner.annual_sharpe == pytest.approx((returns.mean() / returns.std()).max() * 252**0.5)
        return report.winner.attempt, report.trials.counted

    assert [run(0, 0), run(1, 0), run(1, 0.001), run(1, 0.001)] == [(1, 6), (2, 12), (3, 18), (3, 18)]
    assert "superseded_attempts" in found(search.report())
    bugged = np.sign(prices - prices.rolling(10).mean()) * prices.pct_change()
    assert search.record_many(bugged, [{"window": 10}]) == 0
    assert "a later attempt superseded" in caplog.text
    assert run(1, 0, attempt=4) == (4, 18)


def test_retracting_the_latest_attempt_brings_back_neither_it_nor_an_earlier_one(book):
    search, (bug, fixed, rival) = opened(book), noise(3, edge=9)
    for values in (bug, fixed):
        search.record_many(frame(values[None]))
    search.record_many(frame(rival[None] - 0.01, first=1))
    search.retract("n=0", "wrong", attempt=2)
    search.retract("n=0", "wrong", attempt=1)
    assert search.record_many(frame(bug[None])) == search.record_many(frame(fixed[None])) == 0
    assert search.report().winner.key == "n=1"


def test_a_void_retracts_all_so_far_and_an_unchanged_rerun_can_win_and_counts_once(book, cli):
    search, values = opened(book, size=5), noise(5, edge=6)
    bugged = values + np.array([[0], [0.01], [0], [0], [0]])
    search.record_many(frame(bugged))
    selection = search.select()
    search.void("look-ahead")
    size = book.entries().total
    search.void("look-ahead")
    report = search.report()
    assert (book.entries().total, report.winner, report.trials.retracted) == (size, None, 5)
    for n, row in frame(values).items():
        with search.trial({"n": n}) as running:
            running.record(row)
    report = search.report()
    assert (report.winner.key, report.winner.attempt, report.trials.counted, report.trials.retracted) == (
        "n=0",
        2,
        6,
        1,
    )
    assert "selected_trial_retracted" in {finding.code for finding in book.selection(selection.id).since}
    assert cli("gate", selection.id, "--require", "needs_holdout").code == 1
    assert search.record_many(frame(values)) == 0


def test_a_selection_says_when_its_pick_has_been_rerun(book):
    search = opened(book, size=1)
    search.record_many(frame(noise(1, edge=6)))
    selection = search.select()
    search.record_many(frame(noise(1, seed=1)))
    assert "selected_trial_superseded" in {finding.code for finding in book.selection(selection.id).since}


@pytest.mark.parametrize("poster", ["retracted", "colleague"])
def test_outliers_that_cannot_win_barely_move_the_headline_figures(book, poster):
    search, outliers = opened(book), frame(noise(5, 1260, seed=5) + 0.01 * 6 / 252**0.5, first=20)
    search.record_many(frame(noise(20, 1260, seed=1, edge=3)))
    before = search.report().statistics
    (search if poster == "retracted" else opened(book, "t", space=None)).record_many(outliers)
    for n in outliers if poster == "retracted" else ():
        search.retract(f"n={n}", "a bug")
    after = search.report().statistics
    assert after.deflated_sharpe.probability == after.deflated_sharpe.resampled
    assert after.deflated_sharpe.probability == pytest.approx(before.deflated_sharpe.probability, abs=0.04)
    assert (after.pbo.probability, after.pbo.family_probability) == (before.pbo.probability, 0)
    assert after.spa.family_p < 0.001 < after.spa.p_value == pytest.approx(before.spa.p_value, rel=0.5)
    assert (after.deflated_sharpe.published < 1e-6) == (poster == "colleague")


def test_a_baseline_does_not_move_the_overfitting_probability(book):
    search = opened(book, size=50)
    search.record_many(frame(noise(50, 1260)))
    before = search.report().statistics.pbo
    search.record_many(frame(noise(1, 1260, seed=1, edge=6), first=50), baseline=True)
    after = search.report().statistics.pbo
    assert after.probability == before.probability == before.family_probability > 0.2 > after.family_probability


def test_one_candidate_on_a_new_revision_bars_no_other(book):
    values = frame(noise(20, 505, edge=4))
    opened(book, data=b"old").record_many(values[:500])
    search = opened(book, data=b"new")
    search.record_many(values[[7]])
    report = search.report()
    assert (report.winner.key, report.trials.counted, "mixed_revisions" in found(report)) == ("n=0", 20, True)
    search.record_many(values)
    assert "mixed_revisions" not in found(search.report())


def test_a_sibling_that_runs_nothing_costs_nothing_and_one_that_runs_at_most_doubles_the_count(book):
    search, huge = opened(book), {"grid": {str(axis): range(10) for axis in range(15)}}
    search.record_many(frame(noise(20, edge=4)))
    p = search.report().winner.adjusted_p
    idle, mistaken = opened(book, "idle", size=10_000), opened(book, "mistaken", space=huge)
    mistaken.amend("too many axes", space=grid(1))
    assert (search.report().trials.counted, search.report().winner.adjusted_p) == (20, p)
    mistaken.record_many(frame(noise(1, seed=1)))
    assert search.report().trials.counted == mistaken.report().trials.counted == 21
    idle.record_many(frame(noise(1, seed=2)))
    assert (search.report().trials.counted, idle.report().trials.counted) == (42, 10_021)


def test_the_last_stage_entrants_of_searches_on_other_eras_are_counted(api):
    dates = days(600)
    for era in range(3):
        first, second = dates[200 * era :][:100], dates[200 * era + 100 :][:100]
        stages = [
            {"window": {"start": part[0], "end": part[-1]}, "keep": keep} for part, keep in ((first, 2), (second, 1))
        ]
        api.open(name := f"era{era}", space=grid(10), rule={"stages": stages})
        api.record_all(noise(10, 100, seed=era), name, first)
        for number, pick in enumerate(api.report(name)["stages"][0]["survivors"]):
            api.record([trial(int(pick["key"][1:]), noise(1, 100, seed=10 * era + number + 5)[0])], name, second)
    assert [api.report(f"era{era}")["trials"]["tested"] for era in range(3)] == [6, 6, 6]


def test_a_winner_must_stand_out_among_the_projects_families(api):
    api.open(space=grid(1))
    api.record_all(noise(1, seed=3) - noise(1, seed=3).mean() + 2.4 * 0.01 / 500**0.5)
    alone = api.report()
    for number in range(9):
        api.open(f"s{number}", f"d{number}", space=grid(1), new_dataset=True)
    assert api.report()["verdict"] == alone["verdict"] == "significant"
    for number in range(9):
        api.record_all(noise(1, seed=10 + number, edge=8), f"s{number}")
    among = api.report()
    assert (among["verdict"], "not_outstanding_in_project" in codes(among)) == ("needs_holdout", True)
    assert among["decision"]["project_p"] == pytest.approx(10 * alone["winner"]["adjusted_p"])
    for number in range(9):
        api.select(f"s{number}")
    assert api.report()["verdict"] == "significant"
    for number in range(9):
        api.write(f"/searches/s{number}/voids", {"reason": "a bug"})
    assert api.report()["verdict"] == "needs_holdout"


def test_a_two_sided_winner_that_loses_says_so(api):
    api.open(space=grid(5), direction="two_sided")
    api.record_all(noise(5, edge=-6))
    report = api.report()
    assert (report["side"], "reliably_loses" in codes(report)) == ("less", True)
    assert report["summary"].startswith("The winner reliably loses")


def test_a_summary_shows_no_moment_that_was_not_posted(api):
    api.open()
    api.record([trial(0, summary={"annual_sharpe": 1, "observations": 500, "skewness": -1})])
    report = api.report()
    for shown in (report["winner"], report["statistics"]["probabilistic_sharpe"]):
        assert (shown["skewness"], shown["kurtosis"]) == (-1, None)


def test_ranking_puts_the_picks_first_then_those_that_could_win(api):
    api.open(rule={"stages": [{"keep": 2}]})
    api.record([trial(n, score=n, status="pruned" if n > 3 else "completed") for n in range(6)])
    assert [row["key"] for row in api.rows(sort="rank")] == ["t3", "t2", "t1", "t0", "t5", "t4"]
    assert [row["key"] for row in api.report()["picks"]] == ["t3", "t2"]


def test_a_manual_selection_can_keep_its_code(book, api):
    search, code = opened(book), "winner = cheapest(trials)\n"
    search.record_many(frame(noise(2)))
    manual = search.select(manual={"key": "n=1", "reason": "cheaper", "code": code}).manual
    assert (manual.code, manual.code_sha256) == (code, sha256(code.encode()).hexdigest())
    wrong = {"key": "n=1", "reason": "r", "code": code, "code_sha256": "0" * 64}
    assert "not the hash" in api.write("/searches/s/selections", {"manual": wrong}, expect=422)["detail"]


def test_a_walk_forward_report_stays_small_and_its_folds_are_paged(book, api):
    rule = {"stages": [{"keep": None}], "walk_forward": {"train_days": 60, "step_days": 5}}
    search = opened(book, size=60, rule=rule, replicates=999)
    search.record_many(frame(noise(60, 200)))
    selection, stages = search.select(), search.stages()
    assert [len(stage.survivors) for stage in stages] == selection.report.decision.survivors == [60] * 44
    assert (len(selection.report.stages), selection.report.stages[-1].survived) == (12, 60)
    assert len(api.get(f"/selections/{selection.id}").content) < 100_000
