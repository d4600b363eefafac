"""The placebo of a whole automated search, which answers for the search's own adaptivity."""

from dataclasses import dataclass, field

from trialbook.analysis.family.members import Family
from trialbook.analysis.placebos import subjects
from trialbook.analysis.placebos.peeking import RESUME
from trialbook.analysis.placebos.readings import Reading, read
from trialbook.analysis.placebos.wording import told
from trialbook.record.entries import Pick
from trialbook.record.history import History, SearchLog
from trialbook.record.placebo_log import PlaceboLog
from trialbook.schema.replies import Finding
from trialbook.schema.wording import plural

# The reasons for being open that every run of the placebo repeats.
ADAPTIVITY = frozenset({"no_space", "outside_space", "repeated_candidate", "derived_trials"})
_NOT_RUN = Finding(
    code="placebo_not_run",
    message="The protocol declares a placebo of the whole search, and this winner has had none.",
    remedy='Run it: search.placebo(function, data, of="search").',
)


@dataclass(frozen=True)
class Closing:
    """`p` is the winner's rank, adjusted for every such placebo. `excused` are the reasons that it answers for."""

    p: float | None = None
    excused: frozenset[str] = frozenset()
    findings: list[Finding] = field(default_factory=list)


def own_placebos(history: History, search: SearchLog, position: int) -> list[PlaceboLog]:
    logs = subjects.registered(history, "search", search.dataset, position)
    return [log for log in logs if log.opening.body.search == search.name]


def deciding(history: History, search: SearchLog, pick: Pick | None, position: int) -> Reading | None:
    """The search's placebo of this very pick."""
    for log in own_placebos(history, search, position):
        if pick and subjects.is_current(history, log, search, pick.parts, position):
            return read(history, log, position)
    return None


def closing(family: Family, pick: Pick | None, reasons_open: list[Finding]) -> Closing:
    declared, ran = family.protocol.placebo, family.counts.in_search - _baselines(family)
    reading = deciding(family.history, family.search, pick, family.position)
    obstacles = list(_over_budget(ran, declared.trials)) if declared else []
    can_close = bool(declared and not obstacles and {reason.code for reason in reasons_open} <= ADAPTIVITY)
    if not reading or reading.p_value is None:
        return Closing(findings=[*obstacles, *[_NOT_RUN] * bool(can_close and pick)])
    findings, chances = obstacles, _chances(family)
    if reading.result == "unfinished":
        findings.append(Finding(code="placebo_unfinished", message=told(reading), remedy=RESUME))
    if chances > 1:
        message = f"The family has had {chances} chances to pass a search's placebo, so its p is multiplied by that."
        findings.append(Finding(code="several_placebos", message=message))
    return Closing(min(1.0, reading.p_value * chances), ADAPTIVITY if can_close else frozenset(), findings)


def _baselines(family: Family) -> int:
    return sum(attempt.trial.baseline and not attempt.rerun for attempt in family.own)


def _over_budget(ran: int, declared: int) -> list[Finding]:
    if ran <= declared:
        return []
    message = f"The search has run {plural(ran, 'trial')}, and its placebo answers for {declared:,}."
    return [Finding(code="beyond_placebo", message=message, remedy="Test the winner on a holdout.")]


def _chances(family: Family) -> int:
    """Its own placebos, and one for each other search that a placebo could close."""
    rivals = sum(
        bool(member.protocol.placebo)
        and member.log.opening.position < family.first_result
        and 0 < member.log.first_result <= family.position
        for member in family.members[1:]
    )
    return len(own_placebos(family.history, family.search, family.position)) + rivals
