"""Each kind of search, from its selection to the gate, in one project whose searches each replay alone."""

import pandas as pd
import pytest

import trialbook
from tests.following import Desk, returns

MARKET = returns(1043, 1, seed=50, start="2016-01-04")
WALKING = {
    "stages": [{"window": {"start": "2016-01-04", "end": "2018-12-31"}}],
    "walk_forward": {"train_days": 365, "step_days": 180},
}
# The terms of each, and the side of zero on which its edge lies.
KINDS = {
    "less": ({"direction": "less"}, -1),
    "two-sided": ({"direction": "two_sided"}, -1),
    "ic": ({"measure": "ic"}, 1),
    "combined": ({"rule": {"stages": [{"keep": 2}], "combine": "equal"}}, 1),
    "walking": ({"rule": WALKING}, 1),
    "factors": ({"factors": pd.DataFrame({"market": MARKET})}, 1),
}


def select(book, name, terms, sign, seed):
    protocol = {"periods_per_year": 252, "replicates": 999, "space": {"grid": {"n": [0, 1]}}, **terms}
    search = book.search(name, dataset=name, new_dataset=True, **protocol)
    table = pd.DataFrame({n: sign * returns(780, 3 - n, 10 * seed + n, "2016-01-04") for n in range(2)})
    search.record_many(table, [{"n": 0}, {"n": 1}])
    book.seal(name, dataset=name, start="2019-01-01", end="2019-12-31")
    return search, search.select()


def travel(desk, name, seed):
    book, (terms, sign) = desk.book, KINDS[name]
    desk.clock.set(f"{2020 + seed}-01-03T18:00")
    (search, selection), side = select(book, name, terms, sign, seed), "greater" if sign > 0 else "less"
    assert selection.verdict == "significant"
    assert 1 < search.plan().annual_sharpe < 4
    assert book.look(name, selection).record(sign * returns(261, 4, seed + 100, "2019-01-01")).verdict == "confirmed"

    later = sign * returns(30, 3, seed + 200, f"{2020 + seed}-01-04")
    factors = pd.DataFrame({"market": returns(30, seed=7).set_axis(later.index)}) if "factors" in terms else None
    test = desk.post(book.follow(selection), later, factors=factors)
    assert (test.side, test.counts, test.observations, sign * test.budget > 1) == (side, False, 30, True)
    assert book.gate(selection, side=side).objections == []

    row = next(row for row in book.overview().candidates if row.search == name)
    net = search.report().statistics.winners_curse.estimate
    assert (row.stage, row.side, row.budget, sign * net > 0) == ("confirmed", side, pytest.approx(net), True)
    return search


def test_every_kind_of_search_reaches_the_gate_and_replays_alone(served, book, tmp_path):
    desk = Desk.at(served, book)
    for seed, name in enumerate(KINDS):
        search = travel(desk, name, seed)
        if seed % 2:
            search.void("a bug")
    for name in KINDS:
        replayed = trialbook.replay(trialbook.verify(book.export(tmp_path / name, name), book.verifier_key()))
        assert [(item.search, item.agrees) for item in replayed] == [(name, True)] * 3
