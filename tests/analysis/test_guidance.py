"""Every verdict has a next step that would work, and every interface leads with the same figures."""

import html

import pytest

from tests.analysis.test_attempts import frame, opened
from tests.ledgers import days, grid, noise, trial

DATES = days(1500)


def step(api):
    return api.report()["next_step"]["code"]


@pytest.mark.parametrize(
    ("trials", "code"),
    [
        ([], "record_trials"),
        ([trial(0, status="failed")], "rerun_trials"),
        ([trial(0, score=1), trial(1, score=2)], "record_returns"),
        ([trial(0, 100 + noise(1)[0].cumsum())], "record_returns"),
        ([trial(0, noise(1, 10)[0])], "record_longer"),
        ([trial(0, noise(1)[0])], "run_the_rest"),
        ([trial(n, row) for n, row in enumerate(noise(3))], "explore"),
        ([trial(n, row) for n, row in enumerate(noise(3, edge=6))], "follow"),
    ],
)
def test_the_step_fits_what_the_search_holds(api, trials, code):
    api.open(space=grid(3))
    if trials:
        api.record(trials)
    assert step(api) == code


def test_a_lone_trial_is_asked_for_the_others_and_is_not_called_the_best_of_one(api):
    api.open()
    api.record_all(noise(1))
    report = api.report()
    assert "record that first" in report["next_step"]["text"]
    assert "best of" not in report["summary"]


def test_a_staged_search_is_told_which_dates_its_survivors_lack(api):
    windows = [{"start": DATES[0], "end": DATES[99]}, {"start": DATES[100], "end": DATES[199]}]
    api.open(rule={"stages": [{"window": window} for window in windows]})
    api.record_all(noise(3, 100))
    assert api.report()["next_step"]["text"] == f"Record the trials' returns from {DATES[100]} to {DATES[199]}."


def test_a_holdout_that_has_not_ended_is_not_offered_yet(api):
    api.open()
    api.record_all(noise(3, edge=6))
    api.write("/holdouts", {"name": "h", "dataset": "d", "start": "2990-01-01", "end": "2991-01-01"})
    assert api.report()["next_step"]["text"].startswith("After 2991-01-01, look at holdout 'h'")


def test_following_the_steps_leads_to_a_yes_and_every_interface_shows_the_holdout(book, api, cli):
    search, values = opened(book, size=5, rule={"stages": [{"keep": 2}]}), frame(noise(5, 1500, edge=9))
    book.seal("h", dataset="d", start=DATES[1000], end=DATES[-1])
    search.record_many(values[:1000])
    assert step(api) == "look"
    selection = search.select()
    assert f"with selection {selection.id}" in search.report().next_step.text
    look = book.look("h", selection)
    assert step(api) == "record_look"
    result = look.record({pick.key: values[int(pick.key[2:])][1000:] for pick in selection.selected})
    report, selection = search.report(), book.selection(selection.id)
    assert (report.next_step.code, selection.next_step.code) == ("watch_for_decay",) * 2
    assert report.key_figures == selection.key_figures
    assert [figure.name for figure in report.key_figures if figure.name in ("pick", "claim")] == ["pick"] * 2 + [
        "claim"
    ] * 2
    assert f"annual Sharpe {result.test.trials[0].annual_sharpe:.3g}" in str(report)
    shown = [str(report), str(selection), html.unescape(report._repr_html_()), cli("report", "s").out]
    assert [figure for text in shown for figure in report.key_figures if figure.value not in text] == []
