"""A placebo as a reply, in figures and in words."""

from statistics import fmean

from trialbook.analysis.placebos.readings import Reading
from trialbook.record.placebos import Figures
from trialbook.schema.headlines import number
from trialbook.schema.placebos import Placebo
from trialbook.schema.wording import plural


def reply(reading: Reading) -> Placebo:
    opening, terms = reading.log.opening, reading.terms
    return Placebo(
        **terms.model_dump(include={"search", "of", "key", "data", "carry", "runs"}),
        id=opening.position,
        attempt=terms.parts[0].attempt if len(terms.parts) == 1 else None,
        time=opening.time,
        author=opening.author,
        result=reading.result,
        look_ahead=reading.result == "look_ahead",
        p_value=reading.p_value,
        unit="ic" if reading.protocol.measure == "ic" else "annual_sharpe",
        winner=_figure(reading, terms.winner),
        figures=[_figure(reading, run) for run in reading.figures],
        pending=list(map(reading.log.seed, reading.pending)),
        summary=told(reading),
    )


def _figure(reading: Reading, figures: Figures) -> float:
    protocol = reading.protocol
    return figures.mean if protocol.measure == "ic" else figures.sharpe * float(protocol.periods_per_year**0.5)


def told(reading: Reading) -> str:
    terms, name, done = reading.terms, f"Placebo {reading.log.id}", len(reading.figures)
    if reading.result == "unfinished":
        return f"{name} of {terms.key!r} has finished {done} of {terms.runs} runs. The rest count against it."
    unit = "IC" if reading.protocol.measure == "ic" else "Sharpe ratio"
    mean = number(fmean(_figure(reading, run) for run in reading.figures))
    p = number(reading.p_value)
    on = f"on {plural(done, 'set')} of {terms.data.replace('_', ' ')} with no direction"
    if terms.of == "search":
        real = number(_figure(reading, terms.winner))
        return (
            f"{name} reran the search {on}. Its winners' mean {unit} was {mean}, and {reading.beaten_by} did as well "
            f"as the real winner's {real} (p {p})."
        )
    found = "look-ahead" if reading.result == "look_ahead" else "no look-ahead"
    beyond = f", beyond a carry of {terms.carry:.2%} a year," if terms.carry else ""
    return f"{name} found {found} in {terms.key!r}: {on} its mean {unit}{beyond} was {mean} (p {p})."
