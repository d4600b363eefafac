"""Near-duplicates: candidates that are one result under two names, or whose series all but coincide."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import get_args

import numpy as np

from trialbook.analysis.claims.lineage import Strategy
from trialbook.analysis.overview.candidates import Found
from trialbook.analysis.series.panel import Excess
from trialbook.analysis.series.picks import load_mean, rows_of
from trialbook.record import stamps
from trialbook.record.history import History
from trialbook.record.series import Blobs, Floats, Times
from trialbook.schema.overview import Candidate, Stage
from trialbook.stats.panel import Mask

# Series this close share nine tenths of their variance, so holding both is holding one.
CLOSE = 0.95
# On fewer days, a correlation says little.
_MIN_SHARED = 24


def grouped(history: History, found: Sequence[Found], blobs: Blobs) -> list[Candidate]:
    """Each joins the first leader that it is close to, so no chain of small steps joins two unlike strategies."""
    ordered = sorted(found, key=lambda one: _precedence(one.row), reverse=True)
    close = _same_result(history, ordered) | _correlated(history, ordered, blobs)
    groups: dict[int, list[Candidate]] = {}
    for index, one in enumerate(ordered):
        leader = next((other for other in np.flatnonzero(close[index, :index]).tolist() if other in groups), index)
        groups.setdefault(leader, []).append(one.row)
    return [leader.model_copy(update={"similar": others}) for leader, *others in groups.values()]


def _precedence(row: Candidate) -> tuple[int, int, bool, str]:
    """The latest decisive claim speaks for a group, and with none, whichever has come furthest."""
    decided = max((claim.decided or 0 for claim in row.claims if claim.has_passed or claim.has_failed), default=0)
    return decided, get_args(Stage).index(row.stage), row.current, row.last_activity


def _same_result(history: History, found: Sequence[Found]) -> Mask:
    holders: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index, one in enumerate(found):
        if one.pick:
            log = history.searches[one.row.search]
            strategy = Strategy.of(log, log.protocol(one.at), one.pick, one.at)
            for mark in strategy.marks:
                holders[mark, strategy.hypothesis, log.dataset].append(index)
    same = np.zeros((len(found), len(found)), np.bool_)
    for indices in holders.values():
        same[np.ix_(indices, indices)] = True
    return same


def _correlated(history: History, found: Sequence[Found], blobs: Blobs) -> Mask:
    """Dated series compare by day across the project, and undated ones by place within their dataset."""
    comparable: defaultdict[Hashable, dict[int, tuple[Times, Floats]]] = defaultdict(dict)
    for index, one in enumerate(found):
        log = history.searches[one.row.search]
        rows = rows_of(log, one.pick, one.at, Excess.of(log.protocol(one.at))) if one.pick else []
        if rows and all(row.series for row in rows):
            times, values = load_mean(blobs, rows)
            dated, known = bool(rows[0].series[0].start), np.isfinite(values)
            days, places = np.unique(times[known] // (stamps.DAY if dated else 1), return_inverse=True)
            totals = np.bincount(places, values[known]).astype(np.float64)
            comparable[one.row.unit, dated or log.dataset][index] = days, totals
    close = np.zeros((len(found), len(found)), np.bool_)
    for series in comparable.values():
        close[np.ix_(list(series), list(series))] = correlations(list(series.values())) >= CLOSE
    return close


def correlations(series: Sequence[tuple[Times, Floats]]) -> Floats:
    """Of each pair on the days that both have. NaN where those are few, or under half of the shorter series."""
    days = np.unique(np.concatenate([times for times, _ in series]))
    values, known = np.zeros((2, len(series), len(days)))
    for row, (times, own) in enumerate(series):
        if len(own):
            places = np.searchsorted(days, times)
            values[row, places], known[row, places] = own - own.mean(), 1.0
    shared, sums, lengths = known @ known.T, values @ known.T, known.sum(axis=1)
    enough = shared >= np.maximum(_MIN_SHARED, np.minimum.outer(lengths, lengths) / 2)
    with np.errstate(all="ignore"):
        variation = values**2 @ known.T - sums**2 / shared
        covariation = values @ values.T - sums * sums.T / shared
        return np.where(enough, covariation / np.sqrt(variation * variation.T), np.nan)
