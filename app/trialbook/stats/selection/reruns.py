"""Running a selection rule on replicates built from block totals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from trialbook.stats.bootstrap.blocks import block_sums
from trialbook.stats.bootstrap.replicates import Design, tally
from trialbook.stats.panel import CACHE_CELLS, Floats, Index, Mask, Panel, ratio, scan
from trialbook.stats.selection.layout import Layout, choose_layout
from trialbook.stats.selection.metrics import PATH, TOTALS, deepest_fall, from_totals, path_summary, terms
from trialbook.stats.selection.rules import Step, eliminate

# A batch fits the cache if it can, and otherwise has up to this many replicates, within this many cells.
BATCH_REPLICATES, BATCH_CELLS = 32, 1 << 22
# Stands in for a variance of zero, which a replicate that draws one block many times can have.
TINY = 1e-200


@dataclass(frozen=True)
class Kept:
    """Each trial that each of a batch of `replicates` kept: the total of its block sums, and that total's error."""

    replicates: int
    replicate: Index
    total: Floats
    error: Floats


# One number for each replicate, or minus infinity if it kept no trial. The flag is for a two-sided test.
Statistic: TypeAlias = Callable[[Kept, bool], Floats]


def largest_t(kept: Kept, two_sided: bool) -> Floats:
    t, largest = kept.total / kept.error, np.full(kept.replicates, -np.inf)
    np.maximum.at(largest, kept.replicate, np.abs(t) if two_sided else t)
    return largest


def replicate_winners(
    panel: Panel,
    trials: Index,
    steps: Sequence[Step],
    length: float,
    periods_per_year: float,
    reps: int,
    seed: int,
    statistic: Statistic = largest_t,
) -> Floats:
    """The statistic, in the last window, of the `trials` that the rule keeps in each replicate of centred blocks."""
    names = _totals_needed(steps)
    layout = choose_layout(steps, length, len(trials) * len(names))
    totals = _block_totals(panel, trials, layout, names)
    bits = Design(seed, reps).bits(purpose=1)
    cached = CACHE_CELLS // max(2 * len(trials), len(layout.edges))
    size = max(cached, min(BATCH_REPLICATES, 1 + BATCH_CELLS // len(trials)))
    batches = (layout.draw(bits, min(size, reps - done)) for done in range(0, reps, size))
    kept = (_run(totals, layout, steps, drawn, periods_per_year) for drawn in batches)
    return np.concatenate([statistic(batch, steps[-1].two_sided) for batch in kept])


def _totals_needed(steps: Sequence[Step]) -> list[str]:
    """Those that add up, and then a path's summary if a drawdown is needed."""
    needed = {"count", "sum"}.union(*(TOTALS[name] for step in steps for name in step.needs))
    return sorted(needed - set(PATH)) + (list(PATH) if "fall" in needed else [])


def _block_totals(panel: Panel, trials: Index, layout: Layout, names: list[str]) -> dict[str, Floats]:
    """Blocks x trials, for each total."""
    table, start = np.empty((len(names), layout.blocks, len(trials))), 0
    for part in scan(panel, _summarise, layout, names, trials=trials):
        table[..., start : start + len(part)] = part.T
        start += len(part)
    return dict(zip(names, table, strict=True))


def _summarise(tile: Floats, layout: Layout, names: list[str]) -> Floats:
    """Trials x blocks x totals, of the series centred within each stratum."""
    edges = layout.edges - layout.edges[0]
    tile = tile[:, layout.edges[0] : layout.edges[-1]]
    centred = tile.copy()
    for start, stop in pairwise(edges[layout.strata]):
        stratum = centred[:, start:stop]
        stratum -= ratio(block_sums(stratum, 1), (~np.isnan(stratum)).sum(axis=1, keepdims=True))
    centred[np.isnan(centred)] = 0
    sums = [np.add.reduceat(terms(name, centred, tile), edges[:-1], axis=1) for name in names if name not in PATH]
    table = np.stack(sums, axis=2)
    if "fall" not in names:
        return table
    growth = terms("growth", centred, tile)
    paths = np.stack([path_summary(growth[:, start:stop]) for start, stop in pairwise(edges)], axis=1)
    return np.concatenate([table, paths], axis=2)


@np.errstate(over="ignore")
def _run(
    blocks: Mapping[str, Floats], layout: Layout, steps: Sequence[Step], drawn: Index, periods_per_year: float
) -> Kept:
    """One batch of replicates."""
    alive = np.ones((len(drawn), blocks["sum"].shape[1]), dtype=np.bool_)
    for step in steps:
        window = drawn[:, layout.positions(step)]
        counts = tally(window, layout.blocks).astype(np.float64)
        needed = {total for name in step.needs for total in TOTALS[name]}
        totals = {name: counts @ blocks[name] for name in needed - {"fall"}}
        if "fall" in needed:
            totals["fall"] = deepest_fall([blocks[name] for name in PATH], window)
        metrics = {name: from_totals(name, totals, periods_per_year) for name in step.needs}
        _, alive = list(eliminate(step, metrics, alive))[-1]
    return _kept(blocks, counts, alive)


def _kept(blocks: Mapping[str, Floats], counts: Floats, alive: Mask) -> Kept:
    """`counts` is how often each replicate drew each block of the last window."""
    trials = np.flatnonzero(alive.any(axis=0))
    sums, present = blocks["sum"][:, trials], np.sign(blocks["count"][:, trials])
    replicate, column = np.nonzero(alive[:, trials])
    total, squares, drawn = ((counts @ each)[replicate, column] for each in (sums, sums**2, present))
    # One block says nothing of its own error.
    variance = np.maximum(drawn * squares - total**2, TINY) / np.maximum(drawn - 1, TINY)
    return Kept(len(counts), replicate, np.where(drawn > 1, total, 0), np.sqrt(np.where(drawn > 1, variance, TINY)))
