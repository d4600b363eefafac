"""`trialbook mcp`, through the SDK's own client."""

import json
import os
import re
import sys
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.ledgers import ROOT
from trialbook.agents import server
from trialbook.agents.folder import Folder
from trialbook.agents.tools import Tools
from trialbook.errors import UnreachableError

DAYS = pd.bdate_range("2018-01-01", periods=1_000, name="date")
SEEN, SEALED = DAYS[:700], [str(DAYS[700].date()), str(DAYS[-1].date())]
SPAN = [str(SEEN[0].date()), str(SEEN[-1].date())]
NOISE = pd.Series(np.random.default_rng(0).normal(0, 0.01, len(DAYS)), DAYS, name="returns")
OPENING = {"dataset": "prices", "periods_per_year": 252}


class RefusedError(Exception):
    pass


class Agent:
    """Calls a tool on the search `s`, and returns its text."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def __call__(self, tool, **arguments):
        search = {} if tool == "overview" else {"search": "s"}
        reply = self.portal.call(self.client.call_tool, tool, search | arguments)
        (content,) = reply.content
        if reply.is_error:
            raise RefusedError(content.text)
        return content.text

    def tools(self):
        return self.portal.call(self.client.list_tools).tools


@contextmanager
def connected(target):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(target)) as client:
        yield Agent(portal, client)


@pytest.fixture
def folder(tmp_path):
    (work := tmp_path / "work").mkdir()
    NOISE.to_csv(work / "all.csv")
    NOISE[SEEN].to_csv(work / "seen.csv")
    return work


@pytest.fixture
def new_agent(book, folder):
    """Each has a server of its own, in this process."""
    with ExitStack() as stack:
        yield lambda root=folder: stack.enter_context(connected(server.build(Tools(book, Folder.of(root)))))


@pytest.fixture
def agent(new_agent):
    (opened := new_agent())("open_search", **OPENING)
    return opened


def test_a_hill_climb_on_noise_ends_unconfirmed_with_every_step_counted(book, folder):
    generator = np.random.default_rng(1)
    assets = pd.DataFrame(generator.normal(0, 0.01, (len(DAYS), 30)), DAYS).add_prefix("asset ")
    assets.to_csv(folder / "assets.csv")
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "trialbook", "mcp"], env=dict(os.environ), cwd=folder
    )
    best, best_sharpe, said = np.zeros(30), -np.inf, []
    with connected(command) as agent:
        assert f"Sealed: {SEALED[0]} to {SEALED[1]}" in agent("open_search", **OPENING, data="assets.csv", reserve=0.3)
        for step in range(200):
            weights = (best + generator.normal(0, 0.3, 30)).round(2)
            params = {"step": step}
            said.append(agent("start_trial", params=params, span=SPAN))
            if step % 50 == 48:
                said.append(agent("finish_trial", params=params, error="The backtest crashed."))
            elif step % 50 != 49:  # Those are abandoned without a word.
                returns = assets.loc[SEEN] @ weights / np.abs(weights).sum()
                returns.to_frame("returns").to_parquet(folder / "returns.parquet")
                said.append(agent("finish_trial", params=params, file="returns.parquet"))
                if (sharpe := returns.mean() / returns.std() * 252**0.5) > best_sharpe:
                    best, best_sharpe = weights, sharpe
        report, plan, overview = agent("report"), agent("plan"), agent("overview")
        selection = book.selection(int(re.match(r"Selection (\d+)", agent("select"))[1]))

    counts = selection.report.trials
    assert (counts.counted, counts.completed, counts.failed, counts.unfinished) == (200, 192, 4, 4)
    assert selection.report.winner.annual_sharpe == pytest.approx(best_sharpe)
    assert best_sharpe > 2
    assert selection.verdict in ("not_significant", "needs_holdout")
    assert not book.gate(selection)
    assert [holdout.state for holdout in book.holdouts()] == ["unseen"]
    assert f": {selection.verdict}. " in report
    assert "Counted 200 trials: 4 failed, 4 unfinished." in report
    assert plan == book.search("s").plan().summary
    assert f"s: {selection.report.winner.key}," in overview
    assert max(map(len, said)) < 80
    assert len(report) < 2_000


def test_the_tools_are_few_documented_and_reach_no_holdout(agent):
    tools = agent.tools()
    manual = re.findall(r"(?m)^\| `(\w+)` \|", (ROOT / "docs" / "agents.md").read_text(encoding="utf-8"))
    expected = ["finish_trial", "open_search", "overview", "plan", "report", "select", "start_trial", "was_tried"]
    assert sorted(tool.name for tool in tools) == sorted(manual) == expected
    assert len(json.dumps([[tool.description, tool.input_schema] for tool in tools])) < 8_000


def test_sealed_dates_are_refused_before_a_run_and_recorded_after_one(new_agent, book):
    agent = new_agent()
    agent("open_search", **OPENING, reserve=SEALED)
    for span in (None, [SPAN[0], SEALED[0]]):
        with pytest.raises(RefusedError, match=f"Not started. Sealed: {SEALED[0]}"):
            agent("start_trial", params={"n": 1}, span=span)
    assert agent("was_tried", params={"n": 1}) == "Not tried."
    agent("start_trial", params={"n": 1}, span=SPAN)
    assert "reached into holdout 'prices-reserve'" in agent("finish_trial", params={"n": 1}, file="all.csv")
    assert [holdout.state for holdout in book.holdouts()] == ["leak"]
    assert [row.observations for row in book.search("s").trials()] == [len(DAYS)]
    assert "Warning" not in agent("was_tried", params={"n": 1})


def test_dates_that_are_sealed_meanwhile_stop_the_next_run(agent, book):
    book.seal("later", dataset="prices", start=SEALED[0], end=SEALED[1], embargo_days=5)
    with pytest.raises(RefusedError, match=r"do not run it.*5 days around it"):
        agent("start_trial", params={"n": 1})
    assert [holdout.state for holdout in book.holdouts()] == ["unseen"]


def test_no_file_outside_the_folder_is_read(agent, book, folder, tmp_path):
    (outside := tmp_path / "work-too").mkdir()
    NOISE.to_csv(secret := outside / "secret.csv")
    (folder / "link.csv").symlink_to(secret)
    (folder / "linked").symlink_to(outside)
    names = ("../work-too/secret.csv", str(secret), "link.csv", "linked/secret.csv", "linked/../work-too/secret.csv")
    for name in (*names, "../missing.csv"):
        with pytest.raises(RefusedError, match="leads outside"):
            agent("finish_trial", params={"n": 1}, file=name)
        with pytest.raises(RefusedError, match="leads outside"):
            agent("open_search", data=name)
    (folder / "loop").symlink_to("loop")
    os.mkfifo(folder / "pipe")
    for name in ("loop", "pipe", ".", "missing.csv", "a\0b", "x" * 5_000):
        with pytest.raises(RefusedError, match=r"no file|not a file's name"):
            agent("finish_trial", params={"n": 1}, file=name)
    assert [row.status for row in book.search("s").trials()] == ["started"]
    (folder / "inside.csv").symlink_to("seen.csv")
    assert "700 values" in agent("finish_trial", params={"n": 1}, file="../work/inside.csv")


def test_the_ledgers_own_folder_stays_closed(new_agent, tmp_path):
    (data := tmp_path / "default data").mkdir()
    NOISE.to_csv(data / "deposit.csv")
    with pytest.raises(RefusedError, match="leads outside"):
        new_agent(tmp_path)("open_search", **OPENING, data="default data/deposit.csv")


def test_a_home_folder_is_not_opened_unasked(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    run = cli("mcp")
    assert (run.code, run.out, "trialbook mcp FOLDER" in run.err) == (2, "", True)


def test_a_file_that_cannot_be_read_counts_and_can_be_given_again(agent, book, folder):
    pd.DataFrame({"returns": 100 * NOISE, "position": 1.0}).to_csv(folder / "two.csv")
    with pytest.raises(RefusedError, match="counts as unfinished"):
        agent("finish_trial", params={"n": 1}, file="two.csv")
    assert "started" in agent("was_tried", params={"n": 1})
    agent("finish_trial", params={"n": 1}, file="two.csv", reading={"percent": True, "ignore": ["position"]})
    (row,) = book.search("s").trials()
    assert (row.status, row.mean) == ("completed", pytest.approx(NOISE.mean()))


def test_a_trial_is_finished_after_a_restart_and_a_retry_adds_nothing(agent, new_agent, book):
    for _ in range(2):
        agent("start_trial", params={"n": 1})
    for _ in range(2):
        new_agent()("finish_trial", params={"n": 1.0}, file="seen.csv")
    assert [(row.key, row.status) for row in book.search("s").trials()] == [("n=1", "completed")]


def test_failures_are_recorded_without_their_secrets(agent, book):
    agent("finish_trial", params={"n": 1}, error="postgresql://me:hunter2@db/prices is down" + "." * 20_000)
    agent("finish_trial", params={"n": 2}, error='{"code": 500}')
    agent("finish_trial", params={"n": 3}, file="seen.csv", stopped_early=True)
    rows = book.search("s").trials()
    assert [row.status for row in rows] == ["failed", "failed", "pruned"]
    assert ("is down" in rows[0].error, "hunter2" in rows[0].error, rows[1].error) == (True, False, '{"code": 500}')


def test_parameters_are_found_in_any_search_on_the_same_data(agent, book):
    for name, terms in {"theirs": OPENING, "elsewhere": OPENING | {"dataset": "other", "new_dataset": True}}.items():
        with book.search(name, **terms).trial({"fast": 1, "slow": 50}, key="any key") as trial:
            trial.record(score=1.0)
    assert agent("was_tried", params={"slow": 50.0, "fast": 1}) == "Tried:\n- completed in 'theirs', attempt 1"
    for other in ({"fast": True, "slow": 50}, {"fast": 1}, {"fast": 1, "slow": 5}):
        assert agent("was_tried", params=other) == "Not tried."


def test_mistakes_are_named(new_agent, book):
    agent = new_agent()
    with pytest.raises(RefusedError, match="reserved"):
        agent("open_search", **OPENING, reserved=0.3)
    with pytest.raises(RefusedError, match="both dataset and periods_per_year"):
        agent("open_search", dataset="prices")
    with pytest.raises(RefusedError, match="no search"):
        agent("start_trial", params={})
    assert book.searches() == []


def test_trials_wait_while_the_ledger_is_away(agent, book, monkeypatch):
    def away(*arguments, **options):
        raise UnreachableError("No answer.")

    with monkeypatch.context() as outage:
        outage.setattr(book.connection, "bare", away)
        assert "wait on disk" in agent("start_trial", params={"n": 1})
        agent("finish_trial", params={"n": 1}, file="seen.csv")
        with pytest.raises(RefusedError, match="No answer"):
            agent("was_tried", params={"n": 1})
    assert "Counted 1 " in agent("report")
