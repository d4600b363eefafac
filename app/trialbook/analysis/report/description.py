"""All that a report says which depends on the family alone, and so may be kept until the family changes."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from trialbook.analysis.method.judgement import Judgement, judge
from trialbook.analysis.method.versions import Method
from trialbook.analysis.report import findings, skill
from trialbook.analysis.report.diagnostics import Workings
from trialbook.analysis.report.stages import shown_stages
from trialbook.analysis.report.statistics import statistics_of
from trialbook.analysis.report.table import Table
from trialbook.analysis.series.panel import Source
from trialbook.analysis.series.remembering import Remembering
from trialbook.record.entries import Manual
from trialbook.record.history import History, SearchLog
from trialbook.schema.replies import Finding
from trialbook.schema.reports import Extra, StageReport
from trialbook.schema.statistics import Statistics


@dataclass(frozen=True, eq=False)
class Description:
    judgement: Judgement
    workings: Workings
    table: Table
    stages: list[StageReport]
    statistics: Statistics
    findings: list[Finding]


def describe(judgement: Judgement, include: Collection[Extra] = ()) -> Description:
    workings = Workings.of(judgement, include)
    statistics = statistics_of(workings)
    return Description(
        judgement=judgement,
        workings=workings,
        table=Table.of(judgement),
        stages=shown_stages(judgement.inference.funnel),
        statistics=statistics,
        findings=[*findings.of_judgement(judgement), *skill.findings(judgement, statistics.factor_model)],
    )


def analyse(
    method: Method,
    history: History,
    search: SearchLog,
    position: int,
    source: Source,
    include: Collection[Extra] = (),
    manual: Manual | None = None,
) -> Description:
    """Judge and describe a search, reading each series once if they fit in memory, and keeping none."""
    memory, running = Remembering(source.blobs), [source.progress]

    def progress(step: str, done: int, total: int) -> None:
        for tell in running:  # Charts read the panels later, when no one is following.
            tell(step, done, total)

    try:
        source = replace(source, blobs=memory, progress=progress)
        return describe(judge(method, history, search, position, source, manual), include)
    finally:
        memory.forget()
        running.clear()
