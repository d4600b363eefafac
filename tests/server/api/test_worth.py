import numpy as np
import pytest

from benchmarks import worlds
from tests.following import Desk, returns
from tests.ledgers import days, grid, noise, trial
from tests.looks import SEALED, look, post, seal, with_sharpe
from trialbook import stats
from trialbook.analysis.claims.promise import Promise
from trialbook.analysis.claims.worth import to_budget


def net(api, search="s"):
    return api.report(search)["statistics"]["winners_curse"]


def three(figures):
    return [figures[name] for name in ("estimate", "low", "high")]


def shared_edge(trials=40, seed=0):
    """Five years in which every trial has a true annual Sharpe ratio of 0.8."""
    return noise(trials, 1260, seed) + 0.008 / 252**0.5


def test_the_report_gives_what_the_arrays_do_and_a_bound_only_if_closed(api):
    values = shared_edge()
    for name, space in (("closed", grid(40)), ("open", None)):
        api.open(name, name, new_dataset=True, space=space, replicates=999)
        api.record_all(values * (1 + (space is None)), name)
        found, expected = net(api, name), stats.net_sharpe(values.T, 252, adaptive=space is None)
        assert three(found) == three(found["in_sample"]) == pytest.approx(three(vars(expected)))
        assert (found["version"], found["lower_bound"] is None) == (2, space is None)
        assert found["low"] - 0.1 < 0.8 < found["high"]
        assert "not for markets that change" in found["method"]


def test_a_climb_that_spans_two_searches_is_read_in_the_order_that_it_ran(api):
    steps = worlds.hill_climb(np.random.default_rng(0), 252).returns.T / 100
    for name, part in (("first", steps[:45]), ("s", steps[45:])):
        api.open(name, replicates=999)
        api.record_all(part, name)
    assert net(api)["estimate"] == pytest.approx(stats.net_sharpe(steps.T, 252, adaptive=True).estimate)
    assert net(api)["estimate"] < api.report()["winner"]["annual_sharpe"] / 3


def test_a_fixed_bug_does_not_make_luck_look_small(api):
    api.open(space=grid(40), replicates=999)
    api.record_all(noise(40, 1260, seed=1) + np.linspace(0.002, 0.006, 40)[:, None])
    api.record_all(shared_edge(), attempt=2)
    assert net(api)["estimate"] == pytest.approx(stats.net_sharpe(shared_edge().T, 252, adaptive=True).estimate)


def test_retracting_the_losers_gains_nothing(api):
    values = noise(12, 1260)
    api.open(space=grid(12), replicates=999)
    api.record_all(values)
    before = net(api)
    for loser in np.argsort(values.mean(axis=1))[:-2]:
        api.write("/searches/s/retractions", {"key": f"t{loser}", "reason": "it lost"})
    assert three(net(api)) == pytest.approx(three(before))


@pytest.mark.parametrize("rest", ["not run", "unrecorded", "scores"])
def test_the_best_of_many_is_cut_when_only_its_series_is_kept(api, rest):
    values = noise(200, 1260)
    best = int(np.argmax(values.mean(axis=1)))
    protocol = {"space": grid(1), "unrecorded_trials": 199} if rest == "unrecorded" else {"space": grid(200)}
    api.open(replicates=999, **protocol)
    api.record([trial(0, values[best]), *(trial(n, score=0.0) for n in range(1, 200) if rest == "scores")])
    assert net(api)["estimate"] < 0.45 < 1 < api.report()["winner"]["annual_sharpe"]


def test_summaries_get_a_figure(api):
    sharpes = worlds.sharpes(shared_edge(100).T) * 252**0.5
    api.open(space=grid(100))
    api.record([trial(n, summary={"annual_sharpe": each, "observations": 1260}) for n, each in enumerate(sharpes)])
    assert net(api)["estimate"] == pytest.approx(0.9, abs=0.25)


@pytest.mark.parametrize("measure", ["returns", "ic"])
@pytest.mark.parametrize("direction", ["less", "two_sided"])
def test_the_other_side_is_a_mirror_image(api, direction, measure):
    values = noise(20, edge=6)
    for name, side, sign in (("up", "greater", 1), ("down", direction, -1)):
        api.open(name, name, new_dataset=True, space=grid(20), direction=side, measure=measure, replicates=999)
        api.record_all(sign * values, name)
    up, down = net(api, "up"), net(api, "down")
    assert three(down) == pytest.approx([-up["estimate"], -up["high"], -up["low"]])
    assert up["estimate"] == pytest.approx(api.report("up")["winner"][up["unit"]], rel=0.2)


def test_a_lone_trial_beside_a_baseline_keeps_its_figure(api):
    values = noise(2, edge=2)
    api.open(replicates=999)
    api.record([trial(0, values[0]), trial(1, values[1], baseline=True)], dates=days(500))
    assert net(api)["estimate"] == pytest.approx(api.report()["winner"]["annual_sharpe"])


def after_a_look(api, sharpe, direction="greater", measure="returns"):
    sign = -1 if direction != "greater" else 1
    api.open(replicates=999, direction=direction, measure=measure)
    api.record([trial(0, sign * with_sharpe(2.0, 500))])
    selection = api.select()
    seal(api)
    post(api, look(api, selection), sign * with_sharpe(sharpe, 300, seed=1))
    return selection


@pytest.mark.parametrize(("direction", "measure"), [("greater", "returns"), ("less", "ic"), ("two_sided", "returns")])
def test_a_holdout_updates_the_figure_and_the_budget(served, api, direction, measure):
    selection = after_a_look(api, 0.5, direction, measure)
    then, now = selection["report"]["statistics"]["winners_curse"], net(api)
    assert (now["in_sample"], now["later_observations"]) == (then["in_sample"], 300)
    # Near the mean of 2 and 0.5, weighted by their lengths.
    assert 2 * now["estimate"] / then["estimate"] == pytest.approx(1.5, abs=0.2)
    assert api.report(position=selection["id"])["statistics"]["winners_curse"] == then
    history = served.ledger.project(api.project).refresh().history
    assert to_budget(history, selection["id"], selection["id"]).estimate == pytest.approx(2)
    assert to_budget(history, selection["id"], api.size()).estimate == pytest.approx(
        2 * now["estimate"] / then["estimate"]
    )


def test_dates_that_have_joined_the_series_do_not_count_twice(api):
    after_a_look(api, 3.0)
    api.record([trial(0, with_sharpe(3.0, 300, seed=1))], dates=SEALED)
    assert (api.report()["winner"]["observations"], net(api)["later_observations"]) == (800, 0)


def test_a_look_at_dates_that_were_seen_updates_nothing(api):
    api.open(replicates=999)
    api.record([trial(0, with_sharpe(2.0, 500))])
    seal(api)
    api.record([trial(1, with_sharpe(-1, 300))], dates=SEALED)
    post(api, look(api, api.select()), with_sharpe(5.0, 300, seed=1))
    assert net(api)["later_observations"] == 0


def test_forward_returns_update_it_as_they_come(served, book):
    desk = Desk.at(served, book)
    forward, figures = book.follow(selection := desk.select()), []
    for part in np.array_split(np.arange(240), 3):
        desk.post(forward, returns(240, -1.5).iloc[part])
        figures.append(book.search("s").report().statistics.winners_curse)
    assert [figure.later_observations for figure in figures] == [80, 160, 240]
    assert figures[-1].estimate < selection.report.statistics.winners_curse.estimate - 0.3


def test_a_selection_of_release_0_1_gets_a_budget_from_its_count():
    winner = {
        "sharpe": 0.1,
        "annual_sharpe": 1.6,
        "observations": 400,
        "newey_west_t": 2,
        "t_statistic": 2,
        "end": None,
    }
    report = {"winner": winner, "direction": "greater", "periods_per_year": 256, "trials": {"tested": 10}}
    budget = Promise.of({**report, "statistics": {"winners_curse": {"estimate": 1.55}}}).annual
    assert (budget.estimate, budget.high - budget.low) == pytest.approx(
        (1.6 - 1.538753 * 0.8, 2 * 1.64485 * 0.8), abs=1e-4
    )


@pytest.mark.parametrize("space", [grid(21), None])
def test_a_summary_that_beats_the_series(api, space):
    api.open(space=space, replicates=999)
    api.record_all(noise(20))
    api.record([trial(20, summary={"annual_sharpe": 5.0, "observations": 500})])
    # In an open family it may be a blend of the others, and has no series to show that it is not.
    assert (net(api)["estimate"] > 4) == (space is not None)
