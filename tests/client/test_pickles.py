"""A pickle holds no key, and can do no more than record in its search for a limited time."""

import copy
import pickle
import re
import time

import httpx
import optuna
import psycopg
import pytest

import trialbook
from tests.integrations.outages import steps
from tests.ledgers import days, trial
from trialbook.errors import ForbiddenError, UnauthenticatedError, UnreachableError
from trialbook.integrations.optuna import track

pytest_plugins = ["tests.integrations.outages"]
TERMS = {"dataset": "d", "periods_per_year": 252}


def run(search, number=0):
    with search.trial({"n": number}) as running:
        running.record(score=number)


@pytest.fixture
def without_key(monkeypatch):
    """A function that unpickles as a worker that has no key does."""

    def load(pickled):
        with monkeypatch.context() as patch:
            patch.delenv("TRIALBOOK_KEY")
            return pickle.loads(pickled)

    return load


def bearer_in(pickled):
    return re.search(rb"grant(\.[\w=-]+){2}\.[\w-]+==|tb_[\w-]{43}", pickled)[0].decode()


def test_no_pickle_holds_the_key(api, book):
    search, study = book.search("s", **TERMS), optuna.create_study(direction="maximize")
    track(study, search, span=days(2))
    study.optimize(lambda _: 1.0, 1)
    book.seal("h", dataset="d", start=days(9)[5], end=days(9)[-1])
    for held in (search, study, study.sampler, book, book.look("h", search.select())):
        assert api.key.encode() not in pickle.dumps(held)


def test_a_worker_with_no_key_records_and_can_do_nothing_else(api, book, without_key):
    book.search("other", **TERMS)
    pickled = pickle.dumps(book.search("s é", **TERMS))
    worker = without_key(pickle.dumps(without_key(pickled)))
    run(worker)
    worker.note("from a worker")
    assert (steps(book)[-1], len({entry.author for entry in book.entries().items})) == (("n=0", "completed"), 1)
    with pytest.raises(ForbiddenError, match="TRIALBOOK_KEY"):
        worker.select()

    home = f"/v1/projects/{api.project}"
    allowed = {f"post {home}/searches/s é/{route}" for route in ("trials", "notes")}
    allowed |= {f"get {home}/{route}" for route in ("searches/s é", "verifier-key", "key-handovers")}
    routes = api.get(f"{api.url}/openapi.json").json()["paths"]
    requests = {
        (method, re.sub(r"{\w+}", "1", route.replace("{project}", project).replace("{name}", name)))
        for route in routes
        for method in routes[route]
        for project, name in ((api.project, "s é"), (api.project, "other"), ("default", "s é"))
        if route.startswith("/v1")
    }
    with httpx.Client(base_url=api.url, headers={"Authorization": f"Bearer {bearer_in(pickled)}"}) as holder:
        admitted = {" ".join(request) for request in requests if holder.request(*request).status_code != 403}
        assert admitted == allowed
        assert holder.post("/sign-in", data={"key": bearer_in(pickled)}).status_code == 401


def test_a_pickled_book_can_do_nothing_without_the_key(book, without_key):
    with without_key(pickle.dumps(book)) as copied, pytest.raises(ForbiddenError, match="holds no key"):
        copied.searches()


@pytest.mark.parametrize("ending", ["expired", "revoked"])
def test_a_grant_ends(api, book, without_key, monkeypatch, ending):
    key = api.new_key("researcher")
    with trialbook.connect(key=key["key"]) as own:
        worker = without_key(pickle.dumps(own.search("s", **TERMS)))
    run(worker)
    if ending == "revoked":
        api.delete(f"{api.url}/v1/keys/{key['name']}").raise_for_status()
    else:
        later = time.time() + 7 * 24 * 3600 + 1
        monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(UnauthenticatedError, match=ending):
        run(worker, 1)
    assert (len(steps(book)), book.sync()) == (2, 1)


def test_a_grant_cannot_be_altered_or_exceed_its_key(api, book):
    from trialbook.schema.grants import Grant

    api.open()
    grant = Grant(project=api.project, search="s", expires=int(time.time()) + 60)
    genuine, other = grant.signed(api.key), grant.model_copy(update={"search": "other"}).signed(api.key)
    spliced = f"{genuine.rpartition('.')[0]}.{other.rpartition('.')[2]}"
    statuses = {
        spliced: 401,
        "grant.x": 401,
        grant.signed("unknown"): 401,
        grant.signed(api.new_key("reader")["key"]): 403,
        grant.signed(api.new_key("researcher", "default")["key"]): 403,
        genuine: 201,
    }
    for bearer, status in statuses.items():
        api.write("/searches/s/trials", {"trials": [trial(0)]}, status, headers={"Authorization": f"Bearer {bearer}"})


def test_a_key_from_before_grants_makes_them_once_it_has_been_used(api, book, served, without_key):
    key = api.new_key("researcher")
    with psycopg.connect(served.owner_url) as database:
        database.execute("UPDATE keys SET grantor = NULL WHERE name = %s", [key["name"]])
    with trialbook.connect(key=key["key"]) as own:
        run(without_key(pickle.dumps(own.search("s", **TERMS))))
    assert len(steps(book)) == 2


def test_a_search_pickled_while_the_ledger_is_away_waits_behind_its_opening(book, far, line, without_key):
    line.cut()
    search = far.search("s", **TERMS)
    worker = without_key(pickle.dumps(search))
    line.mend()
    run(worker)
    with pytest.raises(UnreachableError, match="not known which dates"):
        worker.development([0.0], days(1))
    assert book.entries().total == 0
    assert search.report().trials.completed == 1
    run(without_key(pickle.dumps(search)), 1)
    assert len(steps(book)) == 4


def test_a_worker_on_another_machine_uses_its_own_state_folder(book, tmp_path, monkeypatch, without_key):
    study = optuna.create_study(direction="maximize")
    search = track(study, "s", **TERMS)
    pickled = pickle.dumps((study, search))
    book.connection.state.rename(tmp_path / "out of reach")
    monkeypatch.setenv("TRIALBOOK_STATE_DIR", str(tmp_path / "worker"))
    study, search = without_key(pickled)
    study.optimize(lambda _: 1.0, 1)
    track(study, search)
    study.optimize(lambda _: 2.0, 1)
    assert (book.connection.state.exists(), (tmp_path / "worker").exists(), len(steps(book))) == (False, True, 4)


def test_a_copy_or_a_process_that_has_the_key_keeps_all_of_its_rights(api, book):
    with trialbook.connect(key=api.new_key("researcher")["key"]) as own:
        run(search := own.search("s", **TERMS))
        assert copy.deepcopy(search).report().trials.counted == 1
        with pytest.raises(ForbiddenError):
            pickle.loads(pickle.dumps(search)).report()  # This process's own key is another one.
    assert pickle.loads(pickle.dumps(book.search("s"))).select().report.trials.counted == 1
    assert len(pickle.loads(pickle.dumps(book)).searches()) == 1
