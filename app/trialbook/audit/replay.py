"""Recomputing each selection and holdout test in a verified bundle, by the code that made them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from trialbook.analysis.holdouts.looks import Look
from trialbook.analysis.method.judgement import METHOD_VERSION, judge
from trialbook.analysis.report import selections
from trialbook.analysis.series.panel import Source
from trialbook.audit import bundle
from trialbook.audit.verify import Verified
from trialbook.errors import InvalidError, NotFoundError, UnknownVersionError, VerificationError
from trialbook.record import entries
from trialbook.record.entries import Entry
from trialbook.record.history import History
from trialbook.schema.reports import StageReport

# Matrix products differ in their last bits between machines, which can move a few replicates or splits.
RELATIVE_TOLERANCE = 1e-4
ABSOLUTE_TOLERANCE = 5e-4
_PROSE = {"message", "remedy", "summary", "reason", "unavailable", "fate", "method", "null", "studentization", "logits"}
_EXACT = {"params", "rule"}


@dataclass(frozen=True)
class Comparison:
    name: str
    recorded: Any
    recomputed: Any
    agrees: bool


@dataclass(frozen=True)
class Replayed:
    """One selection or holdout test, with the recomputed stages and the trials that fell at each."""

    id: int
    kind: str
    search: str
    comparisons: list[Comparison]
    stages: list[StageReport]

    @property
    def agrees(self) -> bool:
        return all(comparison.agrees for comparison in self.comparisons)


def replay(verified: Verified, progress: Callable[[str, int, int], None] = Source.progress) -> list[Replayed]:
    """In log order. A disagreement is a result, not an error: see `Replayed.agrees`."""
    history, source = verified.history, Source(verified.blobs, progress=progress)
    logs = bundle.in_scope(history, history.size, verified.search)
    chosen = {entry.position: entry for log in logs for entry in log.selections}
    tested = [
        it
        for it in history.outcomes.values()
        if history.get(entries.Exposure, it.body.exposure).body.selection in chosen
    ]
    replayed = []
    for entry in sorted([*chosen.values(), *tested], key=lambda entry: entry.position):
        try:
            replayed.append(_replay(history, entry, source))
        except (InvalidError, NotFoundError, ValidationError) as error:
            raise VerificationError(f"Entry {entry.position} cannot be recomputed: {error}") from None
    return replayed


def _replay(history: History, entry: Entry[Any], source: Source) -> Replayed:
    body: entries.Selection | entries.Outcome = entry.body
    version = (body.report if isinstance(body, entries.Selection) else body.test).get("method_version")
    if version != METHOD_VERSION:
        raise UnknownVersionError(
            f"Entry {entry.position} used method version {version}, which this release lacks. Upgrade trialbook."
        )
    if isinstance(body, entries.Outcome):
        look = Look.of(history, body.exposure)
        test = look.test(body.series, body.benchmark, source.blobs).model_dump(mode="json")
        return Replayed(entry.position, "holdout test", look.search.name, list(_compare("", body.test, test)), [])
    log = history.searches[body.search]
    if not log.opening.position <= body.at < entry.position:
        raise InvalidError(f"it claims position {body.at}.")
    judgement = judge(history, log, body.at, source, manual=body.manual)
    recomputed = selections.record(judgement, body.at)
    sides = ({**it.report, "selected": [pick.model_dump() for pick in it.selected]} for it in (body, recomputed))
    return Replayed(entry.position, "selection", body.search, list(_compare("", *sides)), judgement.stages)


def _compare(name: str, recorded: Any, recomputed: Any) -> Iterator[Comparison]:
    """Every value but prose. One that the record lacks is compared with null, so it cannot be left out."""
    if isinstance(recorded, dict) and isinstance(recomputed, dict) and name.rpartition(".")[2] not in _EXACT:
        for key in recomputed | recorded:
            if key not in _PROSE:
                yield from _compare(f"{name}.{key}".lstrip("."), recorded.get(key), recomputed.get(key))
    elif isinstance(recorded, list) and isinstance(recomputed, list) and len(recorded) == len(recomputed):
        for index, pair in enumerate(zip(recorded, recomputed, strict=True)):
            yield from _compare(f"{name}[{index}]", *pair)
    elif isinstance(recomputed, float) and isinstance(recorded, int | float):
        close = math.isclose(recorded, recomputed, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
        yield Comparison(name, recorded, recomputed, close)
    else:
        yield Comparison(name, recorded, recomputed, recorded == recomputed)
