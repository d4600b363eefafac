"""Forward tests over plain HTTP, in bundles, and on the command line."""

import pytest

import trialbook
from tests.audit.test_audit import Exported
from tests.following import Desk, dated, returns
from tests.ledgers import codes
from tests.test_docs import run_blocks
from trialbook.analysis.forward import following
from trialbook.errors import VerificationError


@pytest.fixture
def desk(served, book):
    return Desk.at(served, book)


def test_a_write_answers_201_and_its_retry_200(desk, api):
    opening = {"selection": desk.select().id}
    test = api.write("/forward-tests", opening, 201)
    assert api.write("/forward-tests", opening, 200) == test
    route, body = f"/forward-tests/{test['id']}", dated(desk.reach(returns(30)))
    for action, post in (("returns", body), ("end", {"reason": "done"})):
        first = api.write(f"{route}/{action}", post, 201)
        assert api.write(f"{route}/{action}", post, 200) == api.read(route) == first
    assert api.read(route, position=test["id"]) == test
    assert api.read(f"{route}/path", position=test["id"])["dates"] == []
    assert api.read("/forward-tests", selection=opening["selection"])["items"] == [first]
    assert api.read("/forward-tests", selection=1)["total"] == 0


def test_each_refusal_names_its_field_and_writes_nothing(desk, api):
    forward = desk.follow()
    route, size, body = f"/forward-tests/{forward.id}/returns", api.size(), dated(desk.reach(returns(2)))
    for path, post, field in (
        ("/forward-tests", {"selection": 1}, "selection"),
        ("/forward-tests", {"selection": forward.known.selection, "key": "other"}, "key"),
        ("/forward-tests", {"selection": forward.known.selection, "time": "2010-01-01"}, "time"),
        (route, {**body, "dates": ["2020-01-06"] * 2}, "dates"),
        (route, {**body, "values": [None, None]}, "values"),
        (route, {**body, "values": [0.01]}, "values"),
        (route, {**body, "benchmark": [0.0, 0.0]}, "benchmark"),
        (route, {**body, "factors": {"columns": {"size": [0.0, 0.0]}}}, "factors"),
    ):
        assert api.write(path, post, 422)["field"] == field
    api.write("/forward-tests/1/returns", body, 404)
    with api.as_role("reader") as reader:
        reader.write(route, body, 403)
    assert api.size() == size


def test_a_null_is_a_gap(desk, api):
    forward, body = desk.follow(), dated(desk.reach(returns(3)))
    body["values"][1] = None
    test = api.write(f"/forward-tests/{forward.id}/returns", body)
    assert (test["observations"], test["uncounted"], codes(test)) == (1, 1, {"forward_gap"})


def test_posting_reads_only_the_last_entry_and_a_restart_changes_no_figure(desk, served, api, monkeypatch):
    forward, later, log = desk.follow(), returns(40, 2), served.ledger.project(api.project).log
    for day in range(1, 39):
        desk.post(forward, later[:day])
    asked, read = [], type(log).read
    monkeypatch.setattr(type(log), "read", lambda self, hashes: asked.extend(hashes) or read(self, hashes))
    desk.post(forward, later[:39])
    assert len(asked) == 2
    following._FURTHEST.clear()
    assert desk.post(forward, later).evidence == forward.path().evidence[-1]
    assert len(asked) > 2 * 39


@pytest.fixture
def exported(desk, served, tmp_path):
    """A test with early dates, a gap, a restatement and an end, beside a test of another family."""
    forward, later = desk.follow(), returns(300, 4)
    other = desk.follow("t", returns(1040, seed=5, start="2016-01-04"), dataset="e", new_dataset=True)
    desk.post(forward, returns(5, start="2019-12-23"))
    desk.post(forward, later[:100].drop(later.index[50]))
    desk.post(other, returns(200, 5, seed=6))
    desk.post(forward, later)
    assert forward.record(later[:1] - 0.001).verdict == "confirmed"
    forward.end("deployed")
    data = desk.book.export(tmp_path / "s.bundle", "s").read_bytes()
    assert returns(200, 5, seed=6).to_numpy().tobytes() not in data
    return Exported(data, desk.book.verifier_key(), served.ledger.signer, desk.book.checkpoint(), forward.id)


def replayed(data, key, tmp_path):
    (tmp_path / "bundle").write_bytes(data)
    return [
        found for found in trialbook.replay(trialbook.verify(tmp_path / "bundle", key)) if found.kind == "forward test"
    ]


def test_a_bundle_of_one_search_replays_and_a_signed_lie_does_not(exported, tmp_path):
    (test,) = replayed(exported.data, exported.key, tmp_path)
    assert (test.id, test.agrees) == (exported.selection, True)
    assert {"budget", "adjusted_p", "decay"} <= {value.name.rpartition(".")[2] for value in test.comparisons}
    for old, new in ((b'"verdict":"running"', b'"verdict":"confirmed"'), (b'"counts":true', b'"counts":false')):
        assert not replayed(exported.resigned(old, new), exported.key, tmp_path)[0].agrees
    with pytest.raises(VerificationError, match="in the future"):
        replayed(exported.resigned(b'"time":"2021-', b'"time":"2020-'), exported.key, tmp_path)


def test_the_formats_own_verifier_accepts_a_forward_test(exported, desk, tmp_path):
    with desk.book.export(tmp_path / "project.bundle").open("rb") as file:
        assert run_blocks("docs/format.md")["verify"](file, exported.key)[-1]["body"]["kind"] == "forward_end"


def test_the_command_opens_posts_lists_and_ends(desk, cli, tmp_path):
    market = returns(1400, start="2016-01-04", seed=3)
    whole = (returns(1400, 4, start="2016-01-04") + market).to_frame("pnl").assign(benchmark=market)
    desk.select(development=whole.pnl[:"2019"], benchmark=market[:"2019"])
    assert "counts from 2020-01-06" in cli("follow", "s").out
    later = desk.reach(whole["2020-01-06":])
    later[:1].to_csv(tmp_path / "today.csv", index_label="date")
    assert cli("follow", "s", tmp_path / "today.csv", "--json").json()["observations"] == 1
    later[["pnl"]].to_csv(tmp_path / "bare.csv", index_label="date")
    assert "one named 'benchmark'" in cli("follow", "s", tmp_path / "bare.csv").err
    (100 * later).to_csv(tmp_path / "all.csv", index_label="date")
    assert "is confirmed" in cli("follow", "s", tmp_path / "all.csv", "--percent").out
    assert "confirmed" in cli("forward-tests").out
    assert cli("follow", "s", "--end", "deployed", "--json").json()["ended"] == "deployed"
