"""Reading pages over plain HTTP, and a search that has something on every page."""

from html.parser import HTMLParser

import httpx

from tests.ledgers import days, noise, trial

DATES = days(600)
SCREEN, PICK, SEALED = DATES[:200], DATES[205:400], DATES[405:]


class Document(HTMLParser):
    """`text` is what a reader sees, `labels` the text in charts, and `tags` each element with its attributes."""

    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.labels, self._texts, self._inside = html, [], [], [], None
        self.feed(html)
        self.close()
        self.plain = "".join(self._texts)
        self.text = " ".join(self.plain.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._inside = tag

    def handle_endtag(self, tag):
        self._inside = None

    def handle_data(self, data):
        if self._inside != "style":
            (self.labels if self._inside == "text" else self._texts).append(data)

    def all(self, tag, attribute):
        return [attributes[attribute] for name, attributes in self.tags if name == tag and attribute in attributes]

    @property
    def charts(self):
        """Each chart's text alternative."""
        return self.all("svg", "aria-label")


class Pages(httpx.Client):
    def __init__(self, url, project):
        super().__init__(base_url=url, timeout=120, verify=False)
        self.home = f"/projects/{project}"

    def sign_in(self, key, **form):
        return self.post("/sign-in", data={"key": key, **form})

    def read(self, route="", expect=200, **query):
        reply = self.get(self.home + route, params=query or None)
        assert (reply.status_code, reply.headers["content-type"]) == (expect, "text/html; charset=utf-8"), reply.text
        return Document(reply.text)


def staged(api):
    """The id of a selection: of a grid of 12 with one failure and an edge in t0, in two stages before a holdout."""
    api.write("/datasets/d/revisions", {"content_sha256": "ab" * 32, "start": DATES[0], "end": DATES[-1]})
    api.write("/holdouts", {"name": "h", "dataset": "d", "start": SEALED[0], "end": SEALED[-1], "embargo_days": 5})
    stages = [{"window": {"start": part[0], "end": part[-1]}, "keep": keep} for part, keep in ((SCREEN, 5), (PICK, 1))]
    space = {"grid": {"a": [0, 1, 2, 3], "b": [0, 1, 2]}}
    api.open(space=space, rule={"stages": stages, "embargo_days": 5}, replicates=999)
    trials = [trial(n, row, params={"a": n % 4, "b": n // 4}) for n, row in enumerate(noise(11, 400, edge=9))]
    api.record(
        [*trials, trial(11, params={"a": 3, "b": 2}, status="failed", error="ZeroDivisionError")], dates=DATES[:400]
    )
    return api.select()["id"]


def look(api, selection):
    exposure = api.write("/holdouts/h/exposures", {"selection": selection})["id"]
    values = noise(1, len(SEALED), seed=9, edge=7)[0].tolist()
    return api.write(f"/exposures/{exposure}/results", {"dates": SEALED, "trials": [{"key": "t0", "values": values}]})
