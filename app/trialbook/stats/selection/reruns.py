"""Running a selection rule on replicates built from block totals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from trialbook.errors import UnavailableError
from trialbook.stats.bootstrap.blocks import MAX_BLOCKS, MIN_BLOCKS, block_edges, block_sums
from trialbook.stats.bootstrap.replicates import Design, draw, tally
from trialbook.stats.panel import CACHE_CELLS, Floats, Index, Mask, Panel, ratio, scan
from trialbook.stats.selection.metrics import TOTALS, deepest_fall, from_totals, path_summary, terms
from trialbook.stats.selection.rules import Step, eliminate

MAX_CELLS = 80_000_000
BATCH_CELLS = 1 << 22
# A stratum is centred on its own mean, which takes too much of the variance from a shorter one.
STRATUM_BLOCKS = 10
PATH = ("growth", "high", "low", "fall")


@dataclass(frozen=True)
class Layout:
    """Blocks that end wherever a window does, in strata within which they are drawn. Strata index blocks."""

    edges: Index
    strata: Index

    @classmethod
    def of(cls, cuts: Sequence[int], length: float) -> "Layout":
        edges, strata = [cuts[0]], [0]
        for start, stop in pairwise(cuts):
            edges.extend(start + block_edges(stop - start, max(1, int((stop - start) / length + 1e-9)))[1:])
            if len(edges) - 1 - strata[-1] >= STRATUM_BLOCKS:
                strata.append(len(edges) - 1)
        return cls(np.array(edges), np.array([*(strata[:-1] or [0]), len(edges) - 1]))

    def draw(self, bits: np.random.PCG64, reps: int) -> Index:
        """Replicates x positions: the block that fills each position."""
        sizes = np.diff(self.strata)
        return draw(bits, reps, sizes.sum(), np.repeat(sizes, sizes)) + np.repeat(self.strata[:-1], sizes)

    def positions(self, step: Step) -> slice:
        return slice(*np.searchsorted(self.edges, [step.start, step.stop or 0]))


def replicate_winners(
    panel: Panel, trials: Index, steps: Sequence[Step], length: float, periods_per_year: float, reps: int, seed: int
) -> Floats:
    """The block t of each replicate's winner (the largest, if several), or minus infinity if it has none."""
    needed = {"count", "sum"}.union(*(TOTALS[name] for step in steps for name in step.needs))
    names = sorted(needed - set(PATH)) + (list(PATH) if "fall" in needed else [])
    layout = choose_layout(steps, length, len(trials) * len(names))
    table, start = np.empty((len(names), len(layout.edges) - 1, len(trials))), 0
    for part in scan(panel, _summarise, layout, names, trials=trials):
        table[..., start : start + len(part)] = part.T
        start += len(part)
    bits = Design(seed, reps).bits(purpose=1)
    batch = max(CACHE_CELLS // max(2 * len(trials), len(layout.edges)), min(32, 1 + BATCH_CELLS // len(trials)))
    batches = (layout.draw(bits, min(batch, reps - done)) for done in range(0, reps, batch))
    totals = dict(zip(names, table, strict=True))
    return np.concatenate([_run(totals, layout, steps, drawn, periods_per_year) for drawn in batches])


def choose_layout(steps: Sequence[Step], length: float, cells_per_block: int) -> Layout:
    cuts = sorted({row for step in steps for row in (step.start, step.stop or 0)})
    longest = max(length, ((steps[-1].stop or 0) - steps[-1].start) / MIN_BLOCKS)
    span = cuts[-1] - cuts[0]
    affordable = span * cells_per_block / MAX_CELLS
    if affordable > longest:
        raise UnavailableError("The family is too large to repeat this rule in memory. Use Romano-Wolf.")
    return Layout.of(cuts, max(length, affordable, min(longest, span / MAX_BLOCKS)))


def _summarise(tile: Floats, layout: Layout, names: list[str]) -> Floats:
    """Trials x blocks x totals, of the series centred within each stratum."""
    edges = layout.edges - layout.edges[0]
    tile = tile[:, layout.edges[0] : layout.edges[-1]]
    values = tile.copy()
    for start, stop in pairwise(edges[layout.strata]):
        rows = values[:, start:stop]
        rows -= ratio(block_sums(rows, 1), (~np.isnan(rows)).sum(axis=1, keepdims=True))
    values[np.isnan(values)] = 0
    sums = [np.add.reduceat(terms(name, values, tile), edges[:-1], axis=1) for name in names if name not in PATH]
    table = np.stack(sums, axis=2)
    if "fall" not in names:
        return table
    growth = terms("growth", values, tile)
    paths = np.stack([path_summary(growth[:, start:stop]) for start, stop in pairwise(edges)], axis=1)
    return np.concatenate([table, paths], axis=2)


@np.errstate(over="ignore")
def _run(
    blocks: Mapping[str, Floats], layout: Layout, steps: Sequence[Step], drawn: Index, periods_per_year: float
) -> Floats:
    """One batch of replicates. Each of `blocks` is blocks x trials."""
    alive = np.ones((len(drawn), blocks["sum"].shape[1]), dtype=np.bool_)
    for step in steps:
        window = drawn[:, layout.positions(step)]
        counts = tally(window, drawn.shape[1]).astype(np.float64)
        needed = {total for name in step.needs for total in TOTALS[name]}
        totals = {name: counts @ blocks[name] for name in needed - {"fall"}}
        if "fall" in needed:
            totals["fall"] = deepest_fall([blocks[name] for name in PATH], window)
        metrics = {name: from_totals(name, totals, periods_per_year) for name in step.needs}
        *_, (_, alive) = eliminate(step, metrics, alive)
    return _largest_t(blocks, counts, alive, steps[-1].two_sided)


def _largest_t(blocks: Mapping[str, Floats], counts: Floats, alive: Mask, two_sided: bool) -> Floats:
    trials = np.flatnonzero(alive.any(axis=0))
    sums, present = blocks["sum"][:, trials], np.sign(blocks["count"][:, trials])
    total, squares, drawn = counts @ sums, counts @ sums**2, counts @ present
    replicate, column = np.nonzero(alive[:, trials])
    total, squares, drawn = (each[replicate, column] for each in (total, squares, drawn))
    t = total * np.sqrt(np.maximum(drawn - 1, 0) / np.maximum(drawn * squares - total**2, 1e-200))
    largest = np.full(len(counts), -np.inf)
    np.maximum.at(largest, replicate, np.abs(t) if two_sided else t)
    return largest
