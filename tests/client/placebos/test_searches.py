import pytest

import trialbook
from tests.placebos import climb, found, market, trend
from trialbook.errors import InvalidError

NOISE = market(250, seed=1)
EDGE = market(250, memory=0.7)
DECLARED = {"trials": 6, "runs": 19}


def climbed(book, prices, name="climb", placebo=DECLARED, **protocol):
    search = book.search(name, dataset="d", periods_per_year=252, replicates=999, placebo=placebo, **protocol)
    climb(prices, search)
    return search


def test_a_declared_placebo_closes_an_adaptive_search_and_replays(book, tmp_path):
    search = climbed(book, EDGE)
    before, early = search.report(), search.select()
    assert (before.verdict, before.next_step.code) == ("needs_holdout", "run_placebo")
    placebo = search.placebo(climb, EDGE, of="search")
    report = search.report()
    assert (placebo.result, placebo.p_value, placebo.look_ahead) == ("stands_out", 1 / 20, False)
    assert (report.verdict, report.family.closed, report.test) == ("significant", True, "placebo")
    assert (report.winner.adjusted_p, report.decision.blocked_by) == (1 / 20, [])
    assert report.placebos[0].winner == pytest.approx(report.winner.annual_sharpe)
    assert report.statistics.winners_curse == before.statistics.winners_curse
    assert book.selection(early.id).next_step.code == "select_again"
    assert book.gate(search.select(), "significant")
    replayed = trialbook.replay(trialbook.verify(book.export(tmp_path / "bundle"), book.verifier_key()))
    assert [entry.agrees for entry in replayed] == [True] * 3


def test_on_noise_it_stops_early_and_cannot_be_drawn_again(book):
    search = climbed(book, NOISE, placebo={"trials": 6, "runs": 199})
    placebo = search.placebo(climb, NOISE, of="search")
    assert placebo.result == "luck"
    assert placebo.p_value == 10 / len(placebo.figures)
    assert sum(figure >= placebo.winner for figure in placebo.figures) == 10
    assert search.placebo(climb, NOISE, of="search") == placebo
    assert search.report().verdict == "not_significant"


def test_runs_that_never_finish_count_as_beating_the_winner(book):
    search, calls = climbed(book, EDGE), []

    def crashing(prices):
        calls.append(1)
        return climb(prices) if len(calls) < 20 else 1 / 0

    with pytest.raises(ZeroDivisionError):
        search.placebo(crashing, EDGE, of="search")
    report = search.report()
    assert (report.verdict, report.winner.adjusted_p) == ("not_significant", 1 / 19)
    assert report.next_step.code == "finish_placebo"
    search.placebo(climb, EDGE, of="search")
    assert search.report().verdict == "significant"


def test_a_trial_beyond_the_declared_number_opens_the_family_again(book):
    search = climbed(book, EDGE)
    search.placebo(climb, EDGE, of="search")
    with search.trial({"window": 100}) as trial:
        trial.record(trend(EDGE, 100))
    report = search.report()
    assert (report.verdict, "beyond_placebo" in found(report.findings)) == ("needs_holdout", True)


def test_every_placebo_of_a_search_counts(book):
    search = climbed(book, EDGE, placebo={"trials": 7, "runs": 19})
    search.retract(search.placebo(climb, EDGE, of="search").key, "try the runner-up")
    assert search.report().verdict == "needs_holdout"
    window = search.report().winner.params["window"]
    assert search.placebo(lambda prices: trend(prices, window), EDGE, of="search").p_value == 1 / 20
    assert (search.report().verdict, search.report().winner.adjusted_p) == ("not_significant", 2 / 20)


def test_two_searches_opened_together_are_two_chances_and_a_later_one_is_not_excused(book):
    book.search("other", dataset="d", periods_per_year=252, replicates=999, placebo=DECLARED)
    search = climbed(book, EDGE)
    search.placebo(climb, EDGE, of="search")
    later = climbed(book, EDGE, "later")
    later.placebo(climb, EDGE, of="search")
    assert search.report().verdict == "significant"
    assert "opened_after_results" in later.report().decision.blocked_by
    climbed(book, EDGE, "other")
    assert "several_placebos" in found(search.report().findings)
    assert search.report().verdict == "not_significant"


def test_it_must_be_declared_before_any_result(book):
    search = climbed(book, EDGE, placebo=None)
    with pytest.raises(InvalidError, match="declared before any result"):
        search.placebo(climb, EDGE, of="search")
    search.amend("it looks good", placebo=DECLARED)
    search.placebo(climb, EDGE, of="search")
    assert search.report().decision.blocked_by == ["late_amendment", "no_space"]


@pytest.mark.parametrize(
    ("protocol", "fault"), [({"alpha": 0.01}, "It takes 99"), ({"benchmark": trend(NOISE)}, "cannot randomise")]
)
def test_a_placebo_that_could_never_close_the_family_is_refused_at_the_start(book, protocol, fault):
    with pytest.raises(InvalidError, match=fault):
        climbed(book, NOISE, **protocol)
