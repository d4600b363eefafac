"""Blocks for a rule whose stages read different dates."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from trialbook.errors import UnavailableError
from trialbook.stats.bootstrap.blocks import MAX_BLOCKS, MIN_BLOCKS, block_edges
from trialbook.stats.bootstrap.replicates import draw
from trialbook.stats.panel import Index
from trialbook.stats.selection.rules import Step

# The table of block totals stays under 640 MB.
MAX_CELLS = 80_000_000
# A stratum is centred on its own mean, which takes too much of the variance from a shorter one.
STRATUM_BLOCKS = 10
# Keeps a window that holds a whole number of blocks from losing one to rounding.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Layout:
    """Blocks that end wherever a window does, in strata within which they are drawn.

    `edges` are rows of the panel, and `strata` are places in `edges`.
    """

    edges: Index
    strata: Index

    @classmethod
    def of(cls, cuts: Sequence[int], length: float) -> "Layout":
        """A last stratum that is too short joins the one before."""
        edges, strata = [cuts[0]], [0]
        for start, stop in pairwise(cuts):
            blocks = max(1, int((stop - start) / length + ROUNDING))
            edges.extend(start + block_edges(stop - start, blocks)[1:])
            if len(edges) - 1 - strata[-1] >= STRATUM_BLOCKS:
                strata.append(len(edges) - 1)
        starts = strata[:-1] or [0]
        return cls(np.array(edges), np.array([*starts, len(edges) - 1]))

    @property
    def blocks(self) -> int:
        return len(self.edges) - 1

    def draw(self, bits: np.random.PCG64, reps: int) -> Index:
        """Replicates x positions: the block that fills each position."""
        sizes = np.diff(self.strata)
        within = draw(bits, reps, self.blocks, np.repeat(sizes, sizes))
        return within + np.repeat(self.strata[:-1], sizes)

    def positions(self, step: Step) -> slice:
        return slice(*np.searchsorted(self.edges, [step.start, step.stop or 0]))


def choose_layout(steps: Sequence[Step], length: float, cells_per_block: int) -> Layout:
    """Blocks of at least `length` rows. They grow to fit in memory, while the last window keeps enough of them."""
    cuts = sorted({row for step in steps for row in (step.start, step.stop or 0)})
    span, last_window = cuts[-1] - cuts[0], (steps[-1].stop or 0) - steps[-1].start
    longest = max(length, last_window / MIN_BLOCKS)
    affordable = span * cells_per_block / MAX_CELLS
    if affordable > longest:
        raise UnavailableError(
            "The family is too large to repeat this rule in memory. Pick one trial, and test it by Romano-Wolf."
        )
    return Layout.of(cuts, max(length, affordable, min(longest, span / MAX_BLOCKS)))
