"""Bootstrap replicates of the block t statistic, as matrix products that are the same on every machine."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trialbook.errors import InvalidError
from trialbook.stats.moments import centre, dot
from trialbook.stats.panel import Floats, Index, strips

Singles: TypeAlias = NDArray[np.float32]
Reals: TypeAlias = NDArray[np.floating[Any]]

# The table of counts then takes at most 800 MB.
MAX_REPLICATES = 200_000
# Whole numbers of up to this many bits are exact in a float32.
EXACT_BITS = 24


@dataclass(frozen=True)
class Design:
    """What fixes the replicates."""

    seed: int
    reps: int
    two_sided: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.reps, int | np.integer) and 1 <= self.reps <= MAX_REPLICATES):
            raise InvalidError(f"reps must be a whole number from 1 to {MAX_REPLICATES:,}.", field="reps")
        if not (isinstance(self.seed, int | np.integer) and self.seed >= 0):
            raise InvalidError("The seed must be a whole number, zero or more.", field="seed")

    def bits(self, purpose: int = 0) -> np.random.PCG64:
        """A generator of raw bits, a stream that NumPy keeps stable between releases."""
        return np.random.PCG64([purpose, int(self.seed)])

    def replicate_t(self, sums: Floats) -> Singles:
        """Trials x replicates: the t of each trial's centred block sums, its error estimated afresh."""
        t = _replicate_t(sums, multinomial_counts(self, sums.shape[1]))
        return np.abs(t, out=t) if self.two_sided else t


def draw(bits: np.random.PCG64, rows: int, columns: int, below: int | Index) -> Index:
    """Uniform whole numbers under `below`. Each row takes whole words, so batching does not change them."""
    words = bits.random_raw((rows, (columns + 1) // 2)).astype("<u8", copy=False)
    drawn = words.view("<u4")[:, :columns].astype(np.intp)
    drawn *= below
    drawn >>= 32
    return drawn


def tally(drawn: Index, blocks: int) -> Index:
    """How often each row drew each block."""
    flat = drawn + np.arange(len(drawn))[:, None] * blocks
    return np.bincount(flat.ravel(), minlength=len(drawn) * blocks).reshape(-1, blocks)


@lru_cache(maxsize=2)
def multinomial_counts(design: Design, blocks: int) -> Singles:
    """Replicates x blocks, shared by all trials. Workers rebuild it from the seed, so it is never sent."""
    bits, reps = design.bits(), design.reps
    counts = np.empty((reps, blocks), dtype=np.float32)
    for strip in strips(reps, 4 * blocks):
        counts[strip] = tally(draw(bits, len(counts[strip]), blocks, blocks), blocks)
    counts.flags.writeable = False
    return counts


def _replicate_t(sums: Floats, counts: Singles) -> Singles:
    """Two matrix products, and a third for the number of blocks drawn if some are missing.

    Each trial is scaled to unit length and put on a binary grid so coarse that no partial sum of a product
    needs more than a float32's 24 bits. The products are then exact, whatever BLAS or thread count makes
    them. Squares are rounded down, which can only make a replicate more extreme.
    """
    blocks = sums.shape[1]
    missing = np.isnan(sums)
    centred = sums - centre(sums)[1][:, None] if missing.any() else centre(sums)[2]
    centred[missing] = 0
    # By Cauchy-Schwarz a partial sum is at most the length of a row of counts, whose square is near 2n.
    longest_squared = 4 * blocks + 64
    grid = 2.0 ** (EXACT_BITS - math.ceil(math.log2(longest_squared) / 2))
    centred *= (grid / np.sqrt(dot(centred, centred)))[:, None]
    total = np.rint(centred).astype(np.float32) @ counts.T
    centred *= centred
    centred *= 1 / grid
    squares = np.floor(centred, out=centred).astype(np.float32) @ counts.T
    drawn = np.maximum((~missing).astype(np.float32) @ counts.T, 2) if missing.any() else None
    for strip in strips(*total.shape):
        _studentize(total[strip], squares[strip], np.float32(blocks) if drawn is None else drawn[strip], grid)
    return total


def _studentize(total: Singles, squares: Singles, drawn: Singles | np.float32, grid: float) -> None:
    """In place, total becomes total / sqrt((n squares - total^2) / (n - 1))."""
    squares *= drawn * np.float32(grid)
    squares -= total * total
    np.maximum(squares, np.float32(grid), out=squares)
    squares /= drawn - np.float32(1)
    total /= np.sqrt(squares, out=squares)
