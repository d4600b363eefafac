"""A line to the test ledger that can be cut, from any process.

PYTEST_DONT_REWRITE: tests import this module before they name it as a plugin, and it asserts nothing.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

import trialbook
from trialbook.client import connection


@dataclass
class Line(httpx.BaseTransport):
    """Down while its file exists. `fault(request)` may raise before a request is sent, or say to lose the reply."""

    file: Path
    fault: object = None
    requests: int = 0

    def cut(self):
        self.file.touch()

    def mend(self):
        self.file.unlink()

    def handle_request(self, request):
        self.requests += 1
        if self.file.exists():
            raise httpx.ConnectError("cut")
        lose = self.fault and self.fault(request)
        with httpx.HTTPTransport(verify=False) as transport:
            reply = transport.handle_request(request)
            reply.read()
        if lose:
            raise httpx.ReadError("lost")
        return reply


def backtest(search, line, number):
    """The line goes down during trial 8. This is here so that a worker need not import a whole test module."""
    with search.trial({"n": number}) as trial:
        if number == 8:
            line.cut()
        trial.record(score=number)


def steps(book):
    """The key and status of each trial entry, in the log's order."""
    bodies = (
        json.loads(entry.canonical)["body"] for entry in book.entries(limit=10_000).items if entry.kind == "trial"
    )
    return [(body["key"], body["status"]) for body in bodies]


@pytest.fixture
def line(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_PAUSES", ())
    return Line(tmp_path / "cut")


@pytest.fixture
def far(book, line):
    """The same project as `book`, over `line`."""
    with trialbook.connect(transport=line) as connected:
        yield connected
