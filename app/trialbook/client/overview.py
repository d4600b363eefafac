"""The overview, as it prints in a terminal, renders in a notebook and converts to a data frame."""

import html
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from trialbook.client.reports import printable
from trialbook.schema import overview
from trialbook.schema.headlines import number
from trialbook.schema.overview import Candidate

if TYPE_CHECKING:
    import pandas

_WIDTH = 100
_HEADINGS = ("Search", "Strategy", "Stage", "Verdict", "Adjusted p", "Sharpe to budget (90%)")


def _cells(row: Candidate) -> list[str]:
    p = "" if row.adjusted_p is None else number(row.adjusted_p)
    return [row.search, row.key or "", row.stage, row.verdict, p, row.worth]


def _notes(row: Candidate) -> Iterator[str]:
    yield f"Next: {row.next_step.text}"
    if row.similar:
        yield "Nearly the same: " + "; ".join(f"{one.key} of {one.search} ({one.verdict})" for one in row.similar)


def _wrapped(text: str, first: str) -> list[str]:
    return textwrap.wrap(printable(text), _WIDTH, initial_indent=first, subsequent_indent=" " * len(first))


class Overview(overview.Overview):
    def _attention(self) -> list[str]:
        return [" ".join(filter(None, [item.message, item.remedy])) for item in self.attention]

    def __str__(self) -> str:
        lines = [self.summary]
        if self.attention:
            lines += ["", "Needs attention:", *(line for text in self._attention() for line in _wrapped(text, "  - "))]
        table = [list(_HEADINGS), *([printable(cell) for cell in _cells(row)] for row in self.candidates)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        heading, *rows = ("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table)
        lines += ["", heading] if rows else []
        for text, row in zip(rows, self.candidates, strict=True):
            lines += [text, *(line for note in _notes(row) for line in _wrapped(note, "    "))]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: Any) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        rows = "".join(f"<tr>{tagged('td', [*_cells(row), ' '.join(_notes(row))])}</tr>" for row in self.candidates)
        table = f"<table><tr>{tagged('th', [*_HEADINGS, ''])}</tr>{rows}</table>"
        return f"{tagged('p', [self.summary])}<ul>{tagged('li', self._attention())}</ul>{table}"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def to_frame(self) -> "pandas.DataFrame":
        """One row for each candidate. Near-duplicates share a `group`, whose first row `leads` it."""
        import pandas

        fields = [name for name in Candidate.model_fields if name not in ("claims", "similar")]
        rows = [
            {**dict(member), "next_step": member.next_step.text, "group": group, "leads": member is leader}
            for group, leader in enumerate(self.candidates)
            for member in leader.members
        ]
        return pandas.DataFrame(rows, columns=[*fields, "group", "leads"])
