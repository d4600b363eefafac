"""Replies that print well in a terminal, render in a notebook and convert to data frames."""

import html
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from trialbook.schema import reports
from trialbook.schema.headlines import headlines
from trialbook.schema.key_figures import LEADING

if TYPE_CHECKING:
    import pandas

_WIDTH = 100


def printable(text: str) -> str:
    """Users' text cannot steer a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


class Report(reports.Report):
    def _rows(self) -> Iterator[tuple[str, str]]:
        yield from ((figure.label, figure.value) for figure in self.key_figures)
        others = (line for line in headlines(self.statistics) if line.available and line.name not in LEADING)
        yield from ((line.label, line.value) for line in others)

    def _title(self) -> str:
        return f"{self.search} at position {self.position}: {self.verdict}"

    def _findings(self) -> list[str]:
        """A remedy that several findings share is said once, after the last."""
        last = {finding.remedy: finding for finding in self.findings}
        return [
            f"{finding.message} {finding.remedy}"
            if finding.remedy and last[finding.remedy] is finding
            else finding.message
            for finding in self.findings
        ]

    def __str__(self) -> str:
        lines = [self._title(), self.summary, "", *(f"  {label:<29} {value}" for label, value in self._rows())]
        lines = list(map(printable, lines))
        for index, finding in enumerate(self._findings()):
            lines += [""] * (not index) + textwrap.wrap(
                printable(finding), _WIDTH, initial_indent="  - ", subsequent_indent="    "
            )
        if self.next_step:
            lines += ["", *textwrap.wrap(printable(f"Next: {self.next_step.text}"), _WIDTH)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        text = html.escape
        rows = "".join(f"<tr><th>{text(label)}</th><td>{text(value)}</td></tr>" for label, value in self._rows())
        findings = "".join(f"<li>{text(finding)}</li>" for finding in self._findings())
        heading = f"<h4>{text(self._title())}</h4><p>{text(self.summary)}</p>"
        step = f"<p><b>Next:</b> {text(self.next_step.text)}</p>" if self.next_step else ""
        return f"{heading}<table>{rows}</table><ul>{findings}</ul>{step}"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def to_frame(self) -> "pandas.DataFrame":
        """One row for each figure of each statistic, or for the reason that it is unavailable."""
        import pandas

        rows = [
            (name, field, value)
            for name, statistic in self.statistics
            for field, value in statistic.model_dump().items()
        ]
        return pandas.DataFrame(rows, columns=["statistic", "field", "value"]).set_index(["statistic", "field"])


class Selection(reports.Selection):
    report: Report

    def __str__(self) -> str:
        since = [printable(f"  Since then: {finding.message}") for finding in self.since]
        now = {name: getattr(self, name) for name in ("verdict", "summary", "next_step", "key_figures")}
        return "\n".join([f"Selection {self.id}: {self.verdict}", *since, "", str(self.report.model_copy(update=now))])


class Trials(list[reports.TrialRow]):
    def to_frame(self) -> "pandas.DataFrame":
        """One row for each attempt, with a `params.NAME` column for each parameter."""
        import pandas

        facts = pandas.DataFrame([dict(row) for row in self], columns=list(reports.TrialRow.model_fields))
        params = pandas.DataFrame([row.params for row in self], index=facts.index).add_prefix("params.")
        return pandas.concat([facts.drop(columns="params"), params], axis=1)
