"""A forward test's path over time, for charts."""

import numpy as np

from trialbook.analysis.forward.following import progress_at
from trialbook.analysis.forward.status import status
from trialbook.record import stamps
from trialbook.record.forward_log import ForwardLog
from trialbook.record.history import History, upto
from trialbook.record.series import Blobs, Floats
from trialbook.schema.forward import ForwardHistory, Restatement
from trialbook.schema.replies import finite


def path_of(history: History, log: ForwardLog, position: int, now: str, blobs: Blobs) -> ForwardHistory:
    progress = progress_at(history, log, position, blobs).from_start()
    held, sign, counted = progress.statements, progress.pick.sign, progress.counted
    paths = [track.path for track in progress.tracks if track.path]

    def versions(figure: str) -> Floats:
        return np.array([getattr(path, figure) for path in paths] or [[]], np.float64)

    weakest = versions("evidence").argmin(axis=0), np.arange(counted)

    def signed(figure: str) -> list[float | None]:
        return list(map(finite, sign * versions(figure)[weakest]))

    return ForwardHistory(
        test=status(history, log, position, now),
        dates=list(map(stamps.text, held.times[:counted].tolist())),
        returns=held.latest[:counted, 0].tolist(),
        evidence=versions("evidence")[weakest].tolist(),
        threshold=_thresholds(log, position, counted),
        p_values=versions("p_values").max(axis=0).tolist(),
        annual_sharpe=signed("sharpe"),
        low=signed("low" if sign > 0 else "high"),
        high=signed("high" if sign > 0 else "low"),
        total=(sign * versions("total")[weakest]).tolist(),
        budgeted=(sign * versions("budgeted")[weakest]).tolist(),
        decay=versions("decay").max(axis=0).tolist(),
        restatements=[
            Restatement(date=stamps.text(int(held.times[row])), first=held.first[row, 0], latest=held.latest[row, 0])
            for row in np.flatnonzero(held.restated)
        ],
    )


def _thresholds(log: ForwardLog, position: int, counted: int) -> list[float]:
    thresholds: list[float] = []
    for posting in upto(log.postings, position):
        reading = posting.body.reading
        thresholds += [reading.threshold] * (reading.observations - len(thresholds))
    return thresholds[:counted]
