"""The figures that lead a report, worded once for text, notebooks, JSON, pages and the gate."""

from collections.abc import Iterator, Sequence

from trialbook.schema.claim_wording import outcome, title
from trialbook.schema.claims import Claim
from trialbook.schema.headlines import headlines, number
from trialbook.schema.reports import KeyFigure, Report, TrialRow
from trialbook.schema.wording import plural

# Of a report's statistics, those that everyone should see.
LEADING = ("winners_curse", "deflated_sharpe", "pbo")


def key_figures(report: Report, claims: Sequence[Claim]) -> list[KeyFigure]:
    """`claims` are those of its picks, which for a selection may be later than its report."""
    lines = [*_of_winner(report), *_of_picks(report), *map(_of_claim, claims)]
    lines += [*_of_placebos(report), *_of_family(report)]
    leading = {line.name: line for line in headlines(report.statistics) if line.available}
    lines += [(name, leading[name].label, leading[name].value) for name in LEADING if name in leading]
    return [KeyFigure(name=name, label=label, value=value) for name, label, value in lines]


_Line = tuple[str, str, str]


def _measures(row: TrialRow) -> Iterator[_Line]:
    for name, label in (("annual_sharpe", "Annual Sharpe"), ("ic", "IC"), ("score", "Score")):
        if (value := getattr(row, name)) is not None:
            yield name, label, number(value)


def _of_winner(report: Report) -> Iterator[_Line]:
    if not (winner := report.winner):
        return
    yield "winner", "Winner", winner.key + (f" (attempt {winner.attempt})" if winner.attempt > 1 else "")
    length = f" on {winner.observations:,} observations" if winner.observations else ""
    yield from ((name, label, value + length) for name, label, value in _measures(winner))
    if winner.p_value is None:
        return
    yield "p_value", "p, as if tried alone", number(winner.p_value)
    caveat = "" if report.family.closed else "; too kind, as the family is open"
    yield "adjusted_p", "p, adjusted", f"{number(winner.adjusted_p)} ({report.test}, alpha {report.alpha:g}){caveat}"
    if (decision := report.decision) and (families := decision.project_families or 1) > 1:
        yield "project_p", "p, across the project", f"{number(decision.project_p)} among {families:,} families"


def _of_picks(report: Report) -> Iterator[_Line]:
    if len(report.picks) < 2:
        return
    for place, pick in enumerate(report.picks, 1):
        figures = [f"{label} {value}" for _, label, value in _measures(pick)]
        figures += [] if pick.adjusted_p is None else [f"adjusted p {number(pick.adjusted_p)}"]
        yield "pick", f"Pick {place}", f"{pick.key}: {', '.join(figures)}"
    if (more := report.stages[-1].survived - len(report.picks)) > 0:
        yield "pick", "Other picks", f"{more:,} more, in the trial table"


def _of_claim(claim: Claim) -> _Line:
    return "claim", title(claim), f"{claim.key} {outcome(claim)}"


def _of_placebos(report: Report) -> Iterator[_Line]:
    for placebo in report.placebos:
        if placebo.of_winner:
            result, p = placebo.result.replace("_", " "), placebo.p_value
            runs = plural(len(placebo.figures), "run") + ("" if p is None else f", p {number(p)}")
            yield "placebo", f"Placebo of the {placebo.of}", f"{result} ({runs})"


def _of_family(report: Report) -> Iterator[_Line]:
    counts = report.trials
    kinds = ("completed", "failed", "pruned", "unfinished", "not_run", "unrecorded")
    detail = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind in kinds if (count := getattr(counts, kind)))
    yield "counted", "Trials counted", f"{counts.counted:,}" + (f" ({detail})" if detail else "")
    if counts.tested < counts.counted:
        reason = "the rest were dropped on earlier dates, and had no chance in the last window"
        yield "tested", "Adjusted for", f"{plural(counts.tested, 'trial')}; {reason}"
    yield "family", "Family", "closed" if report.family.closed else "open"
