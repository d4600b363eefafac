"""The procedure test: each replicate repeats the whole selection rule on centred data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats.blocks import MAX_BLOCKS, MIN_BLOCKS, block_edges, block_sums
from trialbook.stats.doubts import Doubt
from trialbook.stats.joint import joint_test
from trialbook.stats.metrics import TOTALS, deepest_fall, from_totals, path_summary, terms
from trialbook.stats.moments import describe
from trialbook.stats.panel import CACHE_CELLS, Floats, Index, Mask, Panel, Window, gather, ratio
from trialbook.stats.replicates import Design, draw, tally
from trialbook.stats.resample import Geometry
from trialbook.stats.rules import Step, eliminate
from trialbook.stats.tails import resampled_p

MAX_CELLS = 80_000_000
# A stratum is centred on its own mean, which takes too much of the variance from a shorter one.
STRATUM_BLOCKS = 10
PATH = ("growth", "high", "low", "fall")


@dataclass(frozen=True)
class ProcedureTest:
    """How often the rule, run on noise, ends with a winner whose block t in the last window is as large.

    `selected` is the share of replicates in which any trial survived the rule.
    """

    p_value: float
    statistic: float | None
    selected: float | None
    geometry: Geometry
    doubts: tuple[Doubt, ...]

    @property
    def blocked(self) -> bool:
        return any(doubt.blocking for doubt in self.doubts)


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


def procedure_test(
    panel: Panel,
    steps: Sequence[Step],
    winner: int | None,
    counted: int,
    periods_per_year: float = 1.0,
    reps: int = 9999,
    seed: int = 0,
    min_block_length: int | None = None,
    alpha: float = 0.05,
) -> ProcedureTest:
    """Test the global null for the rule that chose `winner`, in the direction of its last step.

    Trials that cannot be resampled in the last window take no part in the replicates. Like the rest of
    `counted` (at least the panel's trials), each adds a single-trial tail probability.
    """
    steps = _checked(panel, steps)
    last = Window(panel, steps[-1].start, steps[-1].stop or 0)
    joint = joint_test(
        last, describe(last), winner, counted, reps, seed, min_block_length, steps[-1].two_sided, alpha
    )
    if winner is None:
        raise UnavailableError("The winner has no series, so its selection cannot be resampled.")
    if joint.counted_p is None:
        return ProcedureTest(float(joint.adjusted_p[winner]), None, None, joint.geometry, joint.doubts)
    trials = np.flatnonzero(joint.resampled)
    steps = [step if step.allowed is None else replace(step, allowed=step.allowed[trials]) for step in steps]
    length = last.periods / joint.geometry.blocks
    winners = replicate_winners(panel, trials, steps, length, periods_per_year, reps, seed)
    statistic = float(joint.statistic[winner])
    p = min(1.0, float(resampled_p(np.count_nonzero(winners >= statistic), reps)) + joint.counted_p)
    return ProcedureTest(p, statistic, float(np.mean(winners > -np.inf)), joint.geometry, joint.doubts)


def replicate_winners(
    panel: Panel,
    trials: Index,
    steps: Sequence[Step],
    length: float,
    periods_per_year: float,
    reps: int,
    seed: int,
) -> Floats:
    """The block t of each replicate's winner (the largest, if several), or minus infinity if it has none."""
    needed = {"count", "sum"}.union(*(TOTALS[name] for step in steps for name in step.needs))
    names = sorted(needed - set(PATH)) + (list(PATH) if "fall" in needed else [])
    layout = _layout(steps, length, len(trials) * len(names))
    table = gather(panel, _summarise, layout, names, trials=trials)
    bits = Design(seed, reps).bits(purpose=1)
    batch = max(8, CACHE_CELLS // max(2 * len(trials), len(layout.edges)))
    if "fall" in needed:
        table = np.asfortranarray(table)
    batches = (layout.draw(bits, min(batch, reps - done)) for done in range(0, reps, batch))
    return np.concatenate([_run(table, names, layout, steps, drawn, periods_per_year) for drawn in batches])


def _checked(panel: Panel, steps: Sequence[Step]) -> list[Step]:
    if not steps:
        raise InvalidError("A rule needs at least one stage.", field="steps")
    if any("score" in step.needs for step in steps):
        raise UnavailableError("The rule uses a bare score, which cannot be resampled.")
    if any(step.allowed is not None and len(step.allowed) != panel.trials for step in steps):
        raise InvalidError("A step's mask must have one entry for each trial of the panel.", field="allowed")
    steps = [replace(step, stop=panel.periods) if step.stop is None else step for step in steps]
    if not all(Window(panel, step.start, step.stop or 0).periods for step in steps):
        raise UnavailableError("A stage's window holds no observations.")
    return steps


def _layout(steps: Sequence[Step], length: float, cells_per_block: int) -> Layout:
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
    sums = [
        np.add.reduceat(terms(name, values, tile), edges[:-1], axis=1) for name in names if name not in PATH
    ]
    table = np.stack(sums, axis=2)
    if "fall" not in names:
        return table
    growth = terms("growth", values, tile)
    paths = np.stack([path_summary(growth[:, start:stop]) for start, stop in pairwise(edges)], axis=1)
    return np.concatenate([table, paths], axis=2)


def _run(
    table: Floats,
    names: list[str],
    layout: Layout,
    steps: Sequence[Step],
    drawn: Index,
    periods_per_year: float,
) -> Floats:
    alive = np.ones((len(drawn), len(table)), dtype=np.bool_)
    blocks = table.T
    for step in steps:
        window = drawn[:, layout.positions(step)]
        counts = tally(window, blocks.shape[1]).astype(np.float64)
        needed = {total for name in step.needs for total in TOTALS[name]}
        totals = {name: counts @ blocks[names.index(name)] for name in needed - {"fall"}}
        if "fall" in needed:
            totals["fall"] = deepest_fall(blocks[-4:], window)
        metrics = {name: from_totals(name, totals, periods_per_year) for name in step.needs}
        *_, (_, alive) = eliminate(step, metrics, alive)
    sums, present = table[:, :, names.index("sum")], table[:, :, names.index("count")]
    return _largest_t(sums, present, counts, alive, steps[-1].two_sided)


def _largest_t(sums: Floats, present: Floats, counts: Floats, alive: Mask, two_sided: bool) -> Floats:
    trials = np.flatnonzero(alive.any(axis=0))
    sums = sums[trials].T
    total, squares, drawn = counts @ sums, counts @ sums**2, counts @ (1.0 * (present[trials].T > 0))
    replicate, column = np.nonzero(alive[:, trials])
    total, squares, drawn = (each[replicate, column] for each in (total, squares, drawn))
    t = total * np.sqrt(np.maximum(drawn - 1, 0) / np.maximum(drawn * squares - total**2, 1e-200))
    largest = np.full(len(counts), -np.inf)
    np.maximum.at(largest, replicate, np.abs(t) if two_sided else t)
    return largest
