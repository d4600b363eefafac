"""What is settled when a forward test opens: its side, its budget, and the first date that counts."""

import math

import numpy as np

from trialbook.analysis.claims.budget import other_p_values
from trialbook.analysis.claims.lineage import Lineage
from trialbook.analysis.forward.picks import FrozenPick
from trialbook.analysis.forward.progress import Progress
from trialbook.analysis.forward.readings import reading
from trialbook.record import stamps
from trialbook.record.entries import Pick, Selection
from trialbook.record.forward import Forward, ForwardTerms
from trialbook.record.history import History
from trialbook.record.series import Blobs

# Published anomalies keep about half of their return out of sample (McLean and Pontiff, 2016).
_KEPT = 0.5


def opening(
    history: History, position: int, selection: int, pick: Pick, time: str, version: int, blobs: Blobs
) -> Forward:
    """The entry that follows the pick from `time` on, given the log up to `position`."""
    chosen = history.get(Selection, selection).body
    frozen = FrozenPick.of(history, chosen, pick, blobs)
    counts_from = frozen.cadence.counts_from(stamps.first(time))
    terms = ForwardTerms(
        method_version=version,
        alpha=chosen.report["alpha"],
        side="greater" if frozen.sign > 0 else "less",
        budget=frozen.sign * max(0.0, _budget(chosen, pick, frozen)) + 0.0,
        counts=not _is_confirmed(history, chosen, pick, position),
        frequency=frozen.cadence.name,
        counts_from=stamps.text(counts_from),
        first_date=stamps.text(frozen.cadence.following(counts_from - 1, first=True)),
    )
    start = reading(Progress.opened(frozen, terms), other_p_values(history, position), None)
    return Forward(selection=selection, key=pick.key, attempt=pick.attempt, terms=terms, reading=start)


def _is_confirmed(history: History, selection: Selection, pick: Pick, position: int) -> bool:
    search = history.searches[selection.search]
    claim = Lineage.of(history, search, search.protocol(selection.at), pick, position).deciding
    return bool(claim and claim.has_passed)


def _budget(selection: Selection, pick: Pick, frozen: FrozenPick) -> float:
    """The annual Sharpe ratio net of selection, in the tested direction. A runner-up gets no more than it showed."""
    past, net = frozen.development, selection.report["statistics"]["winners_curse"]
    spread = float(np.std(past, ddof=1)) if len(past) > 1 else 0.0
    per_unit = math.sqrt(frozen.periods_per_year) / spread if spread else 0.0
    shown = float(past.mean()) * per_unit if spread else 0.0
    if "estimate" not in net:
        return _KEPT * shown
    estimate = frozen.sign * float(net["estimate"]) * (per_unit if net["unit"] == "ic" else 1)
    return estimate if pick == selection.selected[0] else min(estimate, shown)
