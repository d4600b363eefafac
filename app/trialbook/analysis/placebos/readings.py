"""What one placebo's runs say at a position. It needs entries, and no series."""

from dataclasses import dataclass

import numpy as np

from trialbook.record.history import History
from trialbook.record.placebo_log import PlaceboLog
from trialbook.record.placebos import Figures, Placebo
from trialbook.record.protocol import Protocol
from trialbook.schema.placebos import PlaceboResult
from trialbook.stats.placebos import profit_p, sequential_rank

# An accusation is permanent, so it takes more than a pass does. A bug shows far beyond this: see the calibration.
LOOK_AHEAD_LEVEL = 0.0025


@dataclass(frozen=True)
class Reading:
    """`figures` are the finished runs', net of the carry. `decided` is the position of the last that it needed."""

    log: PlaceboLog
    protocol: Protocol
    result: PlaceboResult
    p_value: float | None
    figures: list[Figures]
    pending: list[int]
    decided: int
    beaten_by: int = 0

    @property
    def terms(self) -> Placebo:
        return self.log.opening.body


def read(history: History, log: PlaceboLog, position: int) -> Reading:
    protocol = history.searches[log.opening.body.search].protocol(log.id)
    return (_of_backtest if log.opening.body.of == "backtest" else _of_search)(log, protocol, position)


def side(protocol: Protocol, figures: Figures) -> float:
    """The sign that turns a series to the side on which it would be tested."""
    two_sided_loss = protocol.direction == "two_sided" and figures.mean < 0
    return -1.0 if protocol.direction == "less" or two_sided_loss else 1.0


def _of_backtest(log: PlaceboLog, protocol: Protocol, position: int) -> Reading:
    terms, done = log.opening.body, log.done(position)
    interest = terms.carry / protocol.periods_per_year
    posted = (done[run].body.figures for run in sorted(done))
    net = [run.model_copy(update={"mean": run.mean - interest}) for run in posted]
    if pending := [run for run in range(1, terms.runs + 1) if run not in done]:
        return Reading(log, protocol, "unfinished", None, net, pending, position)
    means, sds, observations = np.array([(run.mean, run.sd, run.observations) for run in net]).T
    p = profit_p(side(protocol, terms.winner) * means, sds, observations)
    decided = max(entry.position for entry in done.values())
    return Reading(log, protocol, "look_ahead" if p <= LOOK_AHEAD_LEVEL else "clean", p, net, [], decided)


def _of_search(log: PlaceboLog, protocol: Protocol, position: int) -> Reading:
    """No rate is taken from a run: its data has a mean of zero, which stands for the rate."""
    terms, done = log.opening.body, log.done(position)
    sharpes = np.full(terms.runs, np.nan)
    for run, entry in done.items():
        sharpes[run - 1] = side(protocol, entry.body.figures) * entry.body.figures.sharpe
    rank = sequential_rank(side(protocol, terms.winner) * terms.winner.sharpe, sharpes, protocol.alpha)
    used = [done[run] for run in range(1, rank.used + 1) if run in done]
    if len(used) < rank.used:
        pending = [run for run in range(1, terms.runs + 1) if run not in done]
        figures = [done[run].body.figures for run in sorted(done)]
        return Reading(log, protocol, "unfinished", rank.p_value, figures, pending, position, rank.beaten_by)
    result: PlaceboResult = "stands_out" if rank.p_value <= protocol.alpha else "luck"
    figures, decided = [entry.body.figures for entry in used], max(entry.position for entry in used)
    return Reading(log, protocol, result, rank.p_value, figures, [], decided, rank.beaten_by)
