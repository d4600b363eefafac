"""What a write would cost, or has cost, in merged datasets and voided holdouts."""

import json
from collections.abc import Sequence
from dataclasses import replace

from trialbook.analysis.holdouts import costs
from trialbook.record.entries import Body, Entry, Trial
from trialbook.record.history import History
from trialbook.schema.posts import Naming
from trialbook.schema.previews import Preview, PreviewPost
from trialbook.server.writes.datasets import name_dataset

# Proxies refuse headers of more than a few kilobytes.
_MOST_IN_A_HEADER = 3


def preview(post: PreviewPost, history: History, now: str) -> Preview:
    """The trials are stood in for by a result with each of their spans."""
    name_dataset(history, post.dataset, Naming(new_dataset=post.new_dataset))  # It refuses a misspelt name.
    result = Trial(kind="trial", search=post.search or "", key="", attempt=1, status="completed", score=0)
    result = replace(result, revision=_revision(post, history), claimed_time=post.claimed_time)
    bodies = [*(replace(result, span=span) for span in post.spans), *[result] * post.undated]
    trials = [Entry(position=history.size + 1, time=now, author="", body=body) for body in bodies]
    return Preview(warnings=costs.of_trials(history, post.dataset, trials, post.series))


def _revision(post: PreviewPost, history: History) -> int | None:
    """The one that the trials would be given."""
    if log := history.searches.get(post.search or ""):
        return log.protocol(history.size).revision
    revisions = history.datasets[post.dataset].revisions if post.dataset in history.datasets else []
    return revisions[-1].position if revisions else None


def warning_header(history: History, written: Sequence[Entry[Body]]) -> str | None:
    """What the links that one request made have cost, as a JSON list of findings in ASCII."""
    if not written or not (dataset := _dataset_of(written[-1].body, history)):
        return None
    found = costs.of_links(history, dataset, written[0].position - 1, written[-1].position)
    return json.dumps([finding.model_dump() for finding in found[:_MOST_IN_A_HEADER]]) if found else None


def _dataset_of(body: Body, history: History) -> str | None:
    search = history.searches.get(getattr(body, "search", None) or "")
    return search.dataset if search else getattr(body, "dataset", None)
