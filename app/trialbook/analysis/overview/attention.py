"""What in a project needs someone's attention."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from trialbook.analysis.forward import claims as forward
from trialbook.analysis.forward import status
from trialbook.analysis.holdouts import exposures
from trialbook.analysis.holdouts import findings as holdout_findings
from trialbook.analysis.report import rulings
from trialbook.record.entries import Selection
from trialbook.record.history import History, upto
from trialbook.schema.claim_wording import told
from trialbook.schema.overview import Attention, Candidate
from trialbook.schema.replies import Finding

# The most urgent first: what may be losing money, what spoils evidence, and what only waits or should be known.
_CODES = (
    *("forward_decayed", "look_ahead", "selected_trial_retracted", "forward_stale", "forward_gap"),
    *("leak", "declared_exposure", "spent_holdout", "possible_leak"),
    *("look_without_result", "ruling"),
)


def attention(history: History, rows: Sequence[Candidate], position: int, now: str) -> list[Attention]:
    """A forward test is stale by the time `now`."""
    found = [
        *_of_forward_tests(history, position, now),
        *_of_withdrawn(history, rows, position),
        *_of_placebos(rows),
        *_of_holdouts(history, position),
        *(
            item
            for entry in upto(history.rulings, position)
            for item in _on("entry", entry.position, [rulings.told(entry)])
        ),
    ]
    distinct = {item.message: item for item in found if item.code in _CODES}
    return sorted(distinct.values(), key=lambda item: _CODES.index(item.code))


def _on(about: Any, name: str | int, findings: Iterable[Finding]) -> Iterator[Attention]:
    return (Attention(**dict(finding), about=about, name=str(name)) for finding in findings)


def _of_forward_tests(history: History, position: int, now: str) -> Iterator[Attention]:
    """Ending a test that has decayed shows that someone has seen to it."""
    for log in forward.opened(history, position):
        if log.ended(position):
            continue
        yield from _on("forward_test", log.id, status.objections(log, position, now))
        if (claim := forward.claim(log, position)).result == "decayed":
            remedy = "Stop relying on it, and end the test."
            yield from _on(
                "forward_test", log.id, [Finding(code="forward_decayed", message=told(claim), remedy=remedy)]
            )


def _of_withdrawn(history: History, rows: Sequence[Candidate], position: int) -> Iterator[Attention]:
    for row in (member for leader in rows for member in leader.members):
        if row.selection and row.stage in ("confirmed", "forward"):
            picks = (pick for pick in history.get(Selection, row.selection).body.selected if pick.key == row.key)
            log = history.searches[row.search]
            for entry in (entry for pick in picks for part in pick.parts for entry in log.withdrawals(part, position)):
                message = f"{row.key!r} of search {row.search!r} is at stage {row.stage}, and was retracted: "
                finding = Finding(code="selected_trial_retracted", message=message + entry.body.reason)
                yield from _on("selection", row.selection, [finding])


def _of_placebos(rows: Sequence[Candidate]) -> Iterator[Attention]:
    """Look-ahead needs attention for as long as a row stands on it."""
    caught = {row.search for leader in rows for row in leader.members if row.next_step.code == "fix_look_ahead"}
    for name in sorted(caught):
        message = f"A placebo found look-ahead in search {name!r}: it profits from data whose direction is random."
        yield from _on("search", name, [Finding(code="look_ahead", message=message)])


def _of_holdouts(history: History, position: int) -> Iterator[Attention]:
    for holdout in exposures.of_project(history, position):
        yield from _on("holdout", holdout.name, holdout_findings.findings([holdout]))
