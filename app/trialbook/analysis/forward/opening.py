"""What is settled when a forward test opens: its side, its budget, and the first date that counts."""

import math

import numpy as np

from trialbook.analysis.claims import worth
from trialbook.analysis.claims.budget import other_p_values
from trialbook.analysis.claims.lineage import Lineage
from trialbook.analysis.claims.promise import Promise
from trialbook.analysis.forward.picks import FrozenPick
from trialbook.analysis.forward.progress import Progress
from trialbook.analysis.forward.readings import reading
from trialbook.analysis.series.picks import rivals_of
from trialbook.errors import InvalidError
from trialbook.record import stamps
from trialbook.record.entries import Pick, Selection
from trialbook.record.forward import Forward, ForwardTerms
from trialbook.record.history import History
from trialbook.record.series import Blobs
from trialbook.stats.forward.dependence import wandering

# Twenty periods must pass before a test can bet at all, so even this is generous.
_LONGEST_PERIOD = 2 * stamps.YEAR


def opening(
    history: History, position: int, selection: int, pick: Pick, time: str, version: int, blobs: Blobs
) -> Forward:
    """The entry that follows the pick from `time` on, given the log up to `position`."""
    chosen = history.get(Selection, selection).body
    frozen = FrozenPick.of(history, chosen, pick, blobs)
    if frozen.cadence.step > _LONGEST_PERIOD:
        raise InvalidError(f"The pick's series is {frozen.cadence.name}, which is too seldom to follow.", "selection")
    counts_from = frozen.cadence.counts_from(stamps.first(time))
    terms = ForwardTerms(
        method_version=version,
        alpha=chosen.report["alpha"],
        side="greater" if frozen.sign > 0 else "less",
        budget=frozen.sign * max(0.0, _budget(history, selection, pick, frozen, position)) + 0.0,
        wandering=wandering(frozen.development, rivals_of(history.searches[chosen.search], pick, chosen.at, blobs)),
        counts=not _is_confirmed(history, chosen, pick, position),
        frequency=frozen.cadence.name,
        counts_from=stamps.text(counts_from),
        first_date=stamps.text(frozen.cadence.following(counts_from - 1, first=True)),
    )
    start = reading(Progress.opened(frozen, terms), other_p_values(history, position), None)
    return Forward(selection=selection, key=pick.key, attempt=pick.attempt, terms=terms, reading=start)


def _is_confirmed(history: History, selection: Selection, pick: Pick, position: int) -> bool:
    """At the alpha that this test would use: a looser pass would otherwise buy a test outside the budget."""
    search = history.searches[selection.search]
    claim = Lineage.of(history, search, search.protocol(selection.at), pick, position).deciding
    return bool(claim and claim.has_passed and claim.alpha <= selection.report["alpha"])


def _budget(history: History, selection: int, pick: Pick, frozen: FrozenPick, position: int) -> float:
    """The annual Sharpe ratio net of selection, in the tested direction. A pick with no Sharpe ratio is given none."""
    chosen = history.get(Selection, selection).body
    if pick == chosen.selected[0]:
        net = worth.to_budget(history, selection, position)
        return net.estimate if net else 0.0
    # The winner's claims say nothing of a runner-up, which is given its own figure less the winner's luck.
    promise, past = Promise.of(chosen.report), frozen.development
    if not (promise and len(past) > 1 and np.ptp(past)):
        return 0.0
    return float(past.mean() / past.std(ddof=1) - promise.luck) * math.sqrt(frozen.periods_per_year)
