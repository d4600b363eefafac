"""A project's claims at a position, read from its entries alone."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from trialbook.analysis.forward import claims as forward
from trialbook.analysis.holdouts import exposures
from trialbook.analysis.holdouts.index import index_of
from trialbook.analysis.placebos import peeking
from trialbook.record import entries
from trialbook.record.entries import Entry
from trialbook.record.history import History, HoldoutLog, upto
from trialbook.schema.claims import Claim
from trialbook.schema.holdouts import LookTest


def claims(history: History, position: int) -> list[Claim]:
    """In the order that they were opened."""
    return [_with_faults(history, claim, position) for claim in _opened_by(history, position)]


def among(history: History, position: int, question: Hashable, admits: Callable[[Claim], bool]) -> list[Claim]:
    """Some claims, without reading them all each time. `admits` goes by what a claim is of, and never by its result."""
    index = index_of(history)
    found = index.remembered(
        (question, index.followed(position)), position, lambda: list(filter(admits, _opened_by(history, position)))
    )
    now = (forward.claim(history.forward[claim.id], position) if claim.kind == "forward" else claim for claim in found)
    return [_with_faults(history, claim, position) for claim in now]


def _opened_by(history: History, position: int) -> list[Claim]:
    return sorted([*of_looks(history, position), *forward.claims(history, position)], key=lambda claim: claim.id)


def _with_faults(history: History, claim: Claim, position: int) -> Claim:
    """With what has been found wrong in its pick. A backtest that reads the future has seen the dates of any test."""
    search = history.searches[claim.search]
    if not (history.placebos or search.retractions or search.voids):
        return claim
    pick = history.get(entries.Selection, claim.selection).body.pick(claim.key, claim.attempt)
    peeks = {"void": True, "look_ahead": True} if peeking.look_ahead(history, search, pick, position) else {}
    return claim.model_copy(update={**peeks, "retracted": search.is_withdrawn(pick, position)})


def of_looks(history: History, position: int) -> list[Claim]:
    def read() -> list[Claim]:
        found = (claim for log in list(history.holdouts.values()) for claim in _of_holdout(history, log, position))
        return sorted(found, key=lambda claim: claim.id)

    return index_of(history).remembered("looks", position, read)


def _of_holdout(history: History, log: HoldoutLog, position: int) -> Iterator[Claim]:
    """A look that could confirm nothing when it was taken is no claim, unless a ruling has cleared it since.

    The planned looks at one pick are one claim.
    """
    by_selection: defaultdict[int, list[Entry[entries.Exposure]]] = defaultdict(list)
    for look in upto(log.exposures, position):
        valid = exposures.was_confirmatory(history, look) or exposures.is_confirmatory(history, look, position)
        if look.body.selection and valid:
            by_selection[look.body.selection].append(look)
    outcomes = (history.outcomes.get(look.position) for looks in by_selection.values() for look in looks)
    known = sorted((entry for entry in outcomes if entry and entry.position <= position), key=lambda e: e.position)
    tests = [(entry, LookTest.model_validate(entry.body.test)) for entry in known]
    for looks in by_selection.values():
        void = not all(exposures.is_confirmatory(history, look, position) for look in looks)
        for number, claim in enumerate(_opened(history, log, looks[0], void)):
            for outcome, test in tests:
                claim = _after(history, claim, number, outcome, test)
            if claim.result == "inconclusive" and looks[-1].body.look > claim.look:
                claim = claim.model_copy(update={"result": "pending", "decided": None, "look": looks[-1].body.look})
            yield claim


def _opened(history: History, log: HoldoutLog, look: Entry[entries.Exposure], void: bool) -> Iterator[Claim]:
    selection, holdout = history.get(entries.Selection, look.body.selection or 0), log.sealing.body
    for pick in selection.body.selected:
        yield Claim(
            id=look.position,
            kind="look",
            selection=selection.position,
            search=selection.body.search,
            key=pick.key,
            attempt=pick.attempt,
            time=look.time,
            author=look.author,
            alpha=holdout.alpha,
            result="pending",
            holdout=holdout.name,
            look=look.body.look,
            looks=len(holdout.interim_looks) + 1,
            void=void,
        )


def _after(history: History, claim: Claim, number: int, outcome: Entry[entries.Outcome], test: LookTest) -> Claim:
    """With one more result at its holdout: its own, or that of a selection that shares the look."""
    look = history.get(entries.Exposure, outcome.body.exposure).body
    if claim.result == "confirmed":
        return claim
    if look.selection != claim.selection:
        own = (claim.selection, claim.key, claim.attempt)
        for carried in test.also_confirmed:
            if (carried.selection, carried.key, carried.attempt) == own:
                update = {"result": "confirmed", "adjusted_p": carried.adjusted_p, "more_years": None}
                return claim.model_copy(update={**update, "decided": outcome.position})
        return claim
    trial = test.trials[number]
    if look.look < claim.look and not trial.passed:
        return claim
    return claim.model_copy(
        update={
            **trial.model_dump(include={"observations", "annual_sharpe", "ic", "lost", "more_years"}),
            "p_value": _over_looks(trial.p_value, claim.looks),
            "adjusted_p": _over_looks(trial.adjusted_p, claim.looks),
            "result": trial.verdict,
            "decided": outcome.position,
            "look": look.look,
            "ended": outcome.body.ended,
        }
    )


def _over_looks(p: float | None, looks: int) -> float | None:
    """A test holds each planned look against its share of alpha, and a claim holds them all against the whole."""
    return None if p is None else min(1.0, p * looks)
