"""Recomputing what the entries of a verified bundle recorded, each by the method that it names."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from trialbook.analysis.holdouts.looks import Look, Results
from trialbook.analysis.method import versions
from trialbook.analysis.method.inference import ADJUSTMENTS
from trialbook.analysis.method.recorded import recorded as recorded_decision
from trialbook.analysis.report import selections, stages
from trialbook.analysis.report.description import analyse
from trialbook.analysis.report.statistics import STATISTICS
from trialbook.analysis.series.panel import Source
from trialbook.audit import bundle, forward, placebos
from trialbook.audit.comparisons import Comparison, compare
from trialbook.audit.verify import Verified
from trialbook.errors import InvalidError, NotFoundError, UnknownVersionError, VerificationError
from trialbook.record import entries
from trialbook.record.entries import Entry, Outcome, Selection
from trialbook.record.forward import Forward
from trialbook.record.history import History
from trialbook.record.placebos import Placebo
from trialbook.schema.reports import StageReport

# These lists grow and change with each release. What they mean for the verdict is in the decision.
_VIEWS = ("findings", "holdouts", "claims", "placebos")
_SHAPE = ("skewness", "kurtosis")
_ADJUSTED = "|".join(["romano_wolf", *ADJUSTMENTS])
_REQUIRED_OF_SELECTION = (
    rf"(in_sample_)?verdict|winner(\.(adjusted_p|{_ADJUSTED}))?|statistics(\.({_ADJUSTED})(\.adjusted_p)?)?"
    r"|statistics\.deflated_sharpe(\.(probability|published|resampled))?"
)
_REQUIRED_OF_LOOK = r"alpha|trials(\[\d+\]\.(key|attempt|p_value|adjusted_p|passed))?"


@dataclass(frozen=True)
class Replayed:
    """One entry's recorded values beside the recomputed ones.

    For a selection, `stages` has the trials that fell at each, and `retired` names the diagnostics that this release
    has replaced, and so cannot recompute.
    """

    id: int
    kind: str
    search: str
    comparisons: list[Comparison]
    stages: list[StageReport] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)

    @property
    def agrees(self) -> bool:
        return all(comparison.agrees for comparison in self.comparisons)


def replay(verified: Verified, progress: Callable[[str, int, int], None] = Source.progress) -> list[Replayed]:
    """In log order. A disagreement is a result, not an error: see `Replayed.agrees`."""
    history, source = verified.history, Source(verified.blobs, progress=progress)
    replayed = []
    for entry in sorted(_in_scope(history, verified.search), key=lambda entry: entry.position):
        try:
            replayed.append(_REPLAYERS[type(entry.body)](verified, entry, source))
        except (InvalidError, NotFoundError, ValidationError) as error:
            raise VerificationError(f"Entry {entry.position} cannot be recomputed: {error}") from None
    return replayed


def _in_scope(history: History, search: str | None) -> list[Entry[Any]]:
    logs = bundle.in_scope(history, history.size, search)
    chosen = {entry.position: entry for log in logs for entry in log.selections}
    tested = [
        outcome
        for exposure, outcome in history.outcomes.items()
        if history.get(entries.Exposure, exposure).body.selection in chosen
    ]
    followed = (log.opening for log in history.forward.values() if log.opening.body.selection in chosen)
    registered = (entry for log in logs for entry in log.placebos if isinstance(entry.body, Placebo))
    return [*chosen.values(), *tested, *followed, *registered]


def _replay_forward(verified: Verified, entry: Entry[Forward], source: Source) -> Replayed:
    history = verified.history
    log = history.forward[entry.position]
    return Replayed(log.id, "forward test", log.search, list(forward.comparisons(history, log, source.blobs)))


def _replay_placebo(verified: Verified, entry: Entry[Placebo], source: Source) -> Replayed:
    compared = placebos.comparisons(verified.history, verified.history.placebo(entry.position), source.blobs)
    return Replayed(entry.position, "placebo", entry.body.search, list(compared))


def _replay_look(verified: Verified, entry: Entry[Outcome], source: Source) -> Replayed:
    """Twins are on other data, so only a bundle of the whole project has the series to find them again."""
    outcome, look, at = entry.body, Look.of(verified.history, entry.body.exposure), entry.position - 1
    method = versions.recorded_by(outcome.test.get("method_version"), entry.position)
    test = method.test_look(look, Results.of(outcome, at), source.blobs).model_dump(mode="json")
    comparisons = list(compare(outcome.test, test, _REQUIRED_OF_LOOK))
    if verified.search is None:
        twins = method.twins(look.history, look.holdout, look.selection, at, source.blobs, outcome.series)
        comparisons += compare(outcome.twins, twins, name="twins")
    return Replayed(entry.position, "holdout test", look.search.name, comparisons)


def _replay_selection(verified: Verified, entry: Entry[Selection], source: Source) -> Replayed:
    history, body = verified.history, entry.body
    log = history.searches[body.search]
    method = versions.recorded_by(body.report.get("method_version"), entry.position)
    if not log.opening.position <= body.at < entry.position:
        raise InvalidError(f"it claims position {body.at}.")
    try:
        recorded, retired = _values(body), _retired(entry)
    except (KeyError, TypeError, AttributeError):
        raise InvalidError("a part of its report is missing.") from None
    for name in retired:
        del recorded["statistics"][name]
    description = analyse(method, history, log, body.at, source, manual=body.manual)
    comparisons = compare(recorded, _values(selections.record(description, body.at)), _REQUIRED_OF_SELECTION)
    return Replayed(entry.position, "selection", body.search, list(comparisons), description.stages, retired)


def _values(selection: Selection) -> dict[str, Any]:
    values = {name: value for name, value in selection.report.items() if name not in _VIEWS}
    if values["rule"]["walk_forward"]:
        folds = stages.abridged(list(map(StageReport.model_validate, values["stages"])))
        values["stages"] = [fold.model_dump(mode="json") for fold in folds]
    if winner := values["winner"]:  # Format 1 shows the normal distribution's moments where a summary gave none.
        values["winner"] = {name: value for name, value in winner.items() if value is not None or name not in _SHAPE}
    return values | {
        "statistics": dict(values["statistics"]),
        "selected": [pick.model_dump() for pick in selection.selected],
        "decision": recorded_decision(selection).model_dump(),
    }


def _retired(entry: Entry[Selection]) -> list[str]:
    retired = []
    for name, statistic in entry.body.report["statistics"].items():
        recorded, current = statistic.get("version", 1), STATISTICS[name].version if name in STATISTICS else 0
        if current is not None and recorded > current:
            raise UnknownVersionError(
                f"Entry {entry.position} has version {recorded} of {name!r}, which this release lacks. "
                "Upgrade trialbook."
            )
        if current is not None and 1 <= recorded < current:
            retired.append(name)
    return retired


_REPLAYERS: dict[type, Callable[[Verified, Entry[Any], Source], Replayed]] = {
    Selection: _replay_selection,
    Outcome: _replay_look,
    Forward: _replay_forward,
    Placebo: _replay_placebo,
}
