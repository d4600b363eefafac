"""Nothing is judged while trials of the project wait on this machine, whoever left them."""

import httpx
import pandas as pd
import pytest

import trialbook
from tests.integrations.outages import steps
from tests.ledgers import days, grid, noise
from trialbook.errors import ConflictError, ForbiddenError, UnreachableError

pytest_plugins = ["tests.integrations.outages"]
TERMS = {"dataset": "d", "periods_per_year": 252}
VALUES = noise(30, 200)


def leave(line, name="sweep", *, opened=True, **where):
    """Thirty trials wait in the outbox, and the line is mended. Returns the folder of their key's outboxes."""
    with trialbook.connect(transport=line, **where) as away:
        before = set(away.connection.state.glob("outbox/*/*/*.parcel"))
        if opened:
            away.search(name, **TERMS)
        line.cut()
        away.search(name, **TERMS).record_many(VALUES.T, dates=days(200))
        line.mend()
        return (set(away.connection.state.glob("outbox/*/*/*.parcel")) - before).pop().parents[1]


def as_release_0_1_0_left_it(root):
    (root / "label.json").unlink(missing_ok=True)
    return root


def sibling(book):
    search = book.search("sibling", **TERMS, space=grid(1))
    search.record_many(noise(1, 200, seed=1, edge=3).T, dates=days(200))
    return search


def other_project(api):
    api.write(f"{api.url}/v1/projects", {"name": f"{api.project}-2"})
    return f"{api.project}-2"


@pytest.mark.parametrize(
    "ask", ["report", "plan", "stages", "select", "trials", "selection", "holdouts", "look", "result", "command"]
)
def test_a_siblings_waiting_trials_are_sent_before_any_judgement(book, line, cli, ask):
    search = sibling(book)
    book.seal("h", dataset="d", start=days(300)[200], end=days(300)[-1])
    selection = search.select()
    look = book.look("h", selection)
    leave(line)
    {
        "selection": lambda: book.selection(selection.id),
        "holdouts": lambda: book.holdouts(),
        "look": lambda: book.look("h", selection),
        "result": lambda: look.record(pd.Series(noise(1, 100)[0], pd.DatetimeIndex(days(300)[200:]))),
        "command": lambda: cli("report", "sibling"),
    }.get(ask, getattr(search, ask, None))()
    assert len(steps(book)) == 31


@pytest.mark.parametrize(("opened", "old"), [(True, False), (False, False), (True, True)])
def test_what_a_replaced_key_left_is_sent(api, book, line, cli, opened, old):
    search, key = sibling(book), api.new_key("researcher")
    root = leave(line, opened=opened, key=key["key"])
    if old:
        as_release_0_1_0_left_it(root)
    api.delete(f"{api.url}/v1/keys/{key['name']}").raise_for_status()
    assert [cli("sync", "--json").json() for _ in range(2)] == [{"sent": 30}, {"sent": 0}]
    assert search.select().report.trials.counted == 31


def test_what_release_0_1_0_left_under_the_same_key_is_sent(book, line):
    search = sibling(book)
    as_release_0_1_0_left_it(leave(line, opened=False))
    assert search.report().trials.counted == 31


def test_trials_for_an_unknown_project_block_judgement_and_name_their_folder(api, book, line, cli):
    search = sibling(book)
    root = as_release_0_1_0_left_it(leave(line, opened=False, key=api.new_key("researcher")["key"]))
    with pytest.raises(ConflictError, match="sync --folder") as refused:
        search.select()
    assert (str(root) in str(refused.value), cli("sync").code, len(steps(book))) == (True, 2, 1)
    assert cli("sync", "--folder", root, "--json").json() == {"sent": 30}
    assert search.select().report.trials.counted == 31


@pytest.mark.parametrize("old", [False, True])
def test_another_projects_trials_stay_where_they_are(api, book, line, old):
    search = sibling(book)
    root = leave(line, "sibling", project=(project := other_project(api)))
    if old:
        as_release_0_1_0_left_it(root)
    assert book.search("sibling").report().trials.counted == search.report().trials.counted == 1
    with trialbook.connect(project=project) as other:
        assert other.sync() == 30


def test_trials_for_a_ledger_that_was_never_reached_stay_where_they_are(book, line):
    search = sibling(book)
    line.cut()
    with trialbook.connect("http://ledger.invalid", "another key", transport=line) as elsewhere:
        elsewhere.search("sweep", **TERMS).record_many(VALUES.T)
        assert search.report().trials.counted == 1
        with pytest.raises(UnreachableError, match="Trials still wait"):
            elsewhere.sync()


def test_a_new_keys_trials_do_not_overtake_the_old_keys(api, book, line):
    leave(line, key=api.new_key("researcher")["key"])
    book.search("sweep", **TERMS).record_many(noise(1, 200, seed=2).T, dates=days(200))
    assert [key for key, _ in steps(book)] == [*map(str, range(30)), "0"]


def test_a_reader_is_told_of_waiting_trials_and_does_not_spoil_them(api, book, line):
    sibling(book)
    root = leave(line)
    with trialbook.connect(key=api.new_key("reader")["key"]) as reader, pytest.raises(ForbiddenError) as refused:
        reader.search("sibling").report()
    assert (str(root) in str(refused.value), book.sync()) == (True, 30)


def test_no_selection_is_made_while_a_sibling_cannot_send(book, far, line):
    def refuse_the_sweep(request):
        if "sweep" in request.url.path:
            raise httpx.ConnectError("cut")

    search = sibling(far)
    root = leave(line)
    line.fault = refuse_the_sweep
    with pytest.raises(UnreachableError) as refused:
        search.select()
    assert str(root) in str(refused.value)
    assert [found.selections for found in book.searches()] == [[], []]
    line.fault = None
    assert far.sync() == 30


def test_a_damaged_parcel_is_named(book, line):
    parcel = max(leave(line).glob("*/*.parcel"))
    parcel.write_bytes(parcel.read_bytes()[:9])
    with pytest.raises(ConflictError, match=f"{parcel.name} is damaged"):
        book.sync()
