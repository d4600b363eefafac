"""Entries with what later ones have made of them, for timelines and lists."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from trialbook.analysis.claims import register
from trialbook.analysis.forward import claims as forward
from trialbook.analysis.forward.status import is_stale
from trialbook.analysis.holdouts import exposures
from trialbook.analysis.method.recorded import recorded
from trialbook.analysis.placebos import readings
from trialbook.analysis.placebos.wording import reply
from trialbook.analysis.report.selections import standing_of
from trialbook.record import entries
from trialbook.record.decisions import Verdict
from trialbook.record.entries import Body, Entry
from trialbook.record.forward import Forward, ForwardEnd, ForwardReturns
from trialbook.record.history import History
from trialbook.record.placebos import Placebo, PlaceboRun
from trialbook.schema import placebos
from trialbook.schema.claims import Claim
from trialbook.schema.holdouts import Exposure, TestedTrial


@dataclass(frozen=True)
class Line:
    """A trial has its `leaks`, a selection its `verdict`, and a look or its result the `look`, one of `planned`."""

    entry: Entry[Body]
    leaks: list[Exposure] = field(default_factory=list)
    verdict: Verdict | None = None
    look: Exposure | None = None
    planned: int = 1
    placebo: placebos.Placebo | None = None


@dataclass(frozen=True)
class Marks:
    """How results stand now, wherever they are shown. `stale` has the ids of forward tests."""

    stale: set[int]
    claims: dict[tuple[str | None, int | None, int | None, str], Claim]

    @classmethod
    def of(cls, history: History, position: int, now: str) -> "Marks":
        claims = register.claims(history, position)
        return cls(
            {log.id for log in forward.opened(history, position) if is_stale(log, position, now)},
            {(claim.holdout, claim.look, claim.selection, claim.key): claim for claim in claims},
        )

    def claim_of(self, look: Exposure, trial: TestedTrial) -> Claim | None:
        """If this is the look that the claim has reached. Later entries may have changed its result."""
        return self.claims.get((look.holdout, look.look, look.selection, trial.key))

    def of_result(self, look: Exposure, trial: TestedTrial) -> str:
        return claim.state if (claim := self.claim_of(look, trial)) else look.state_of(trial)


def lines(history: History, found: Iterable[Entry[Body]], position: int) -> list[Line]:
    return [_line(history, entry, position) for entry in found]


def _line(history: History, entry: Entry[Body], position: int) -> Line:
    match body := entry.body:
        case entries.Trial():
            return Line(entry, leaks=list(leaks_by(history, history.get(entries.Trial, entry.position), position)))
        case entries.Selection():
            return Line(entry, verdict=standing_of(history, body, position, recorded(body).in_sample_verdict))
        case Placebo():
            return Line(entry, placebo=reply(readings.read(history, history.placebo(entry.position), position)))
        case entries.Exposure() | entries.Outcome():
            id = body.exposure if isinstance(body, entries.Outcome) else entry.position
            look = exposures.describe(history, history.get(entries.Exposure, id), position)
            return Line(entry, look=look, planned=len(history.holdouts[look.holdout].sealing.body.looks))
    return Line(entry)


def leaks_by(history: History, trial: Entry[entries.Trial], position: int) -> Iterator[Exposure]:
    """One for each holdout that it reached into, or may have."""
    for log in history.sealed(history.searches[trial.body.search].dataset, position):
        yield from exposures.leaks_of(history, log.sealing.body, position).among([trial])


def search_of(history: History, body: Body) -> str | None:
    """The search that an entry belongs to, if any."""
    match body:
        case entries.Search():
            return body.name
        case entries.Outcome():
            return search_of(history, history.entries[body.exposure - 1].body)
        case entries.Exposure() | Forward():
            return search_of(history, history.entries[body.selection - 1].body) if body.selection else None
        case PlaceboRun():
            return search_of(history, history.entries[body.placebo - 1].body)
        case ForwardReturns() | ForwardEnd():
            return history.forward[body.forward].search
    return getattr(body, "search", None)
