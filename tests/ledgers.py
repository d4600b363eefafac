"""What tests say to a ledger, and the data that they post."""

import json
import uuid
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import pytest

ROOT = Path(__file__).parents[1]


def shared(name):
    """A file of third-party test material, which is kept beside the project and not in it."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"../shared/{name} is not there")
    return path


@dataclass
class Served:
    url: str
    key: str
    folder: Path
    owner_url: str
    serving_url: str
    ledger: object


@dataclass
class Run:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


def days(count, start="2010-01-04"):
    return np.busday_offset(np.datetime64(start), np.arange(count), roll="forward").astype(str).tolist()


def noise(trials, periods=500, seed=0, edge=0.0):
    """Trials x periods. The first trial's mean is shifted by `edge` standard errors."""
    values = np.random.default_rng(seed).normal(0, 0.01, (trials, periods))
    values[0] += edge * 0.01 / periods**0.5
    return values


def grid(size):
    return {"grid": {"n": list(range(size))}}


def trial(number, values=None, **facts):
    posted = {"key": f"t{number}", "params": {"n": number}, **facts}
    if values is not None:
        posted["values"] = [None if np.isnan(value) else value for value in np.asarray(values, float).tolist()]
    return posted


def codes(findings):
    return {finding["code"] for finding in (findings["findings"] if isinstance(findings, dict) else findings)}


class Api(httpx.Client):
    """Plain HTTP to one project. Each named method expects success, unless given another `expect`."""

    def __init__(self, url, key, project="default"):
        headers = {"Authorization": f"Bearer {key}"}
        super().__init__(base_url=f"{url}/v1/projects/{project}", headers=headers, timeout=120, verify=False)
        self.url, self.key, self.project = url, key, project

    def write(self, route, body=None, expect=(200, 201), **options):
        reply = self.post(route, json=body, **options)
        assert reply.status_code in np.atleast_1d(expect), reply.text
        return reply.json()

    def read(self, route, **query):
        reply = self.get(route, params=query)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def size(self):
        return int(self.get("/checkpoint").text.split("\n")[1])

    def open(self, name="s", dataset="d", expect=(200, 201), **protocol):
        return self.write("/searches", {"name": name, "dataset": dataset, "periods_per_year": 252, **protocol}, expect)

    def record(self, trials, search="s", dates=None, expect=(200, 201)):
        """Trials with values get business days, unless `dates` says otherwise; False leaves them undated."""
        lengths = [len(it["values"]) for it in trials if "values" in it and "dates" not in it]
        dates = days(lengths[0]) if dates is None and lengths else dates or None
        return self.write(f"/searches/{search}/trials", {"dates": dates, "trials": trials}, expect)

    def record_all(self, values, search="s", dates=None, first=0, **facts):
        return self.record([trial(first + n, row, **facts) for n, row in enumerate(values)], search, dates)

    def report(self, search="s", **query):
        return self.read(f"/searches/{search}/report", **query)

    def rows(self, search="s", **query):
        return self.read(f"/searches/{search}/trials", **{"limit": 10_000, **query})["items"]

    def select(self, search="s", **body):
        return self.write(f"/searches/{search}/selections", body)

    def new_key(self, role, project=None):
        body = {"name": f"{role}-{uuid.uuid4().hex}", "role": role, "project": project or self.project}
        return self.write(f"{self.url}/v1/keys", body)

    def as_role(self, role):
        return Api(self.url, self.new_key(role)["key"], self.project)
