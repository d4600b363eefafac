"""Each trial's observed statistic: its mean over a standard error from block sums."""

from dataclasses import dataclass

import numpy as np

from trialbook.stats.bootstrap.blocking import Blocking, inflation
from trialbook.stats.bootstrap.blocks import MIN_BLOCKS, active_blocks, block_sums, block_t
from trialbook.stats.bootstrap.replicates import Design, Singles
from trialbook.stats.moments import Outline, centre, dot
from trialbook.stats.panel import Floats, Index, Mask, Panel, gather, ratio

# Block sums up to this size are kept, which saves reading the family again.
KEPT_CELLS = 1 << 26
# The columns of a tile's table that come before its block sums.
_FIGURES = 5


@dataclass(frozen=True)
class Survey:
    """Per-trial arrays; `error` is that of the mean. `source` is the panel, or its block sums if kept."""

    statistic: Floats
    error: Floats
    active: Index
    skewness: Floats
    source: Panel
    blocks: int

    @property
    def resampled(self) -> Mask:
        return (self.active >= MIN_BLOCKS) & ~np.isnan(self.statistic)

    def replicates(self, trials: Index, design: Design) -> Singles:
        return design.replicate_t(gather(self.source, block_sums, self.blocks, trials=trials))


def survey(panel: Panel, outline: Outline, blocking: Blocking, two_sided: bool) -> Survey:
    """One pass. Dependence that the blocks miss shrinks the observed statistic, never its replicates."""
    keep = panel.trials * blocking.blocks <= KEPT_CELLS
    table = gather(panel, _survey_tile, blocking.blocks, keep)
    t, error, active, present, skewness = table[:, :_FIGURES].T
    own = inflation(outline.autocorrelation, outline.observations, ratio(outline.observations, present))
    shrink = np.sqrt(np.maximum(own, blocking.understatement))
    return Survey(
        statistic=np.where(outline.varies, (np.abs(t) if two_sided else t) / shrink, np.nan),
        error=ratio(error * shrink, outline.observations),
        active=active.astype(np.intp),
        skewness=skewness,
        source=panel.reduced(table[:, _FIGURES:], ("block sums", blocking.blocks)) if keep else panel,
        blocks=blocking.blocks,
    )


@np.errstate(over="ignore", invalid="ignore")
def _survey_tile(tile: Floats, blocks: int, keep: bool) -> Floats:
    sums = block_sums(tile, blocks)
    count, _, deviations = centre(sums)
    squared = deviations * deviations
    skewness = ratio(dot(squared, deviations) * np.sqrt(count), squared.sum(axis=1) ** 1.5)
    columns = [*block_t(sums), active_blocks(tile, sums), count, skewness]
    return np.column_stack([*columns, sums] if keep else columns)
