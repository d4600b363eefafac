"""The rank of the in-sample winner in every split of a family's blocks into two halves."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from trialbook.stats.bootstrap.blocks import block_edges
from trialbook.stats.bootstrap.replicates import Reals
from trialbook.stats.overfitting.totals import Totals, join
from trialbook.stats.panel import CACHE_CELLS, Floats, Mask, Panel, tiles

# Splits are judged a few at a time against every trial; fewer than this make poor matrix products.
MIN_SPLITS = 8
# A ragged trial sits out a split unless each half holds a tenth of its observations, and the two that a
# standard deviation needs. A Sharpe ratio of a few periods would win by its noise alone.
SMALLEST_PART = 10
MIN_OBSERVATIONS = 2
# Keeps the Sharpe ratio of a half that does not vary finite.
LARGEST_COSINE = 1 - 1e-12
# With fewer, the last tile wins so many splits that ranking it apart would cost more than it saves.
MANY_TILES = 5
_COUNTS = ("below", "level", "ranked")


class Ranking(NamedTuple):
    """For each split that can rank: the winner's relative rank out of sample, and its per-period Sharpe ratios."""

    rank: Floats
    in_sample: Floats
    out_of_sample: Floats


class _Half(NamedTuple):
    """Splits x trials. A score orders trials as their Sharpe ratios do, and is -inf for one that sits out."""

    scores: Reals
    observations: Reals


class _Winners(NamedTuple):
    """For each split, its in-sample winner. Of the trials `ranked` out of sample, so many are `below` it and so
    many `level` with it, itself included."""

    score_inside: Reals
    score_outside: Reals
    observations_inside: Reals
    observations_outside: Reals
    below: Reals
    level: Reals
    ranked: Reals


def cross_validate(parts: list[Reals], panel: Panel, two_sided: bool) -> Ranking:
    """Rank every split. `parts` are each tile's tables from `summarise`, and are used up.

    A large family's last tile is ranked apart, so that the work on the others serves again after one more trial.
    """
    lengths = np.diff(block_edges(panel.periods, parts[0].shape[1])).astype(parts[0].dtype)
    newest = parts[-1].shape[2] if len(parts) >= MANY_TILES else 0
    table, halves = join(parts, lengths), _halves(len(lengths))
    ragged = Totals(*table).counts is not None

    def judged(table: Reals, halves: Mask, rivals: Reals | None = None) -> _Winners:
        return _judge(np.ascontiguousarray(table), halves, lengths, two_sided, rivals)

    if not 0 < newest < table.shape[2]:
        return _ranking(judged(table, halves), ragged, two_sided)
    name, first = ("splits", len(lengths), table.dtype.name, ragged, two_sided), panel.trials - len(tiles(panel)[-1])
    old = panel.once(name, lambda: judged(table[..., :-newest], halves), first)
    new = judged(table[..., -newest:], halves, old.score_outside)
    winners = np.array(old._replace(**{count: getattr(old, count) + getattr(new, count) for count in _COUNTS}))
    overtaken = (_merits(new.score_inside, two_sided) > _merits(old.score_inside, two_sided)).any(axis=0)
    if overtaken.any():
        winners[..., overtaken] = judged(table, halves[overtaken])
    return _ranking(_Winners(*winners), ragged, two_sided)


def _judge(table: Reals, halves: Mask, lengths: Reals, two_sided: bool, rivals: Reals | None) -> _Winners:
    """Each field is 2 x splits: with each of `halves` in sample, then out of it.

    With `rivals`, the counts are against those scores, and not the winners' own.
    """
    ragged, done = Totals(*table).counts is not None, 0
    winners = np.empty((len(_Winners._fields), 2, len(halves)))
    for scored in _scored_halves(table, halves.astype(table.dtype), lengths):
        splits = slice(done, done := done + len(scored[0].scores))
        for way in (0, 1):
            against = None if rivals is None else rivals[way, splits].astype(table.dtype)
            winners[:, way, splits] = _winners(scored[way], scored[1 - way], ragged, two_sided, against)
    return _Winners(*winners)


def _scored_halves(table: Reals, halves: Reals, lengths: Reals) -> Iterator[tuple[_Half, _Half]]:
    """Both halves of a batch of splits. Each batch overwrites the last, so as to stay in the processor's cache."""
    whole, size = table.sum(axis=1, keepdims=True), max(MIN_SPLITS, CACHE_CELLS // table.shape[2])
    work = np.empty((2, len(table), size, table.shape[2]), dtype=table.dtype)
    for start in range(0, len(halves), size):
        chosen = halves[start : start + size]
        first, second = work[:, :, : len(chosen)]
        np.subtract(whole, np.matmul(chosen, table, out=first), out=second)
        absent = _absent(Totals(*first), Totals(*second))
        periods = (chosen @ lengths)[:, None]
        yield _scored(Totals(*first), periods, absent), _scored(Totals(*second), lengths.sum() - periods, absent)


@cache
def _halves(blocks: int) -> Mask:
    """One row for each split that holds the first block. Its complement shares its work."""
    chosen = np.array([(0, *rest) for rest in combinations(range(1, blocks), blocks // 2 - 1)])
    return np.asarray((chosen[:, :, None] == np.arange(blocks)).any(axis=1))


def _absent(first: Totals, second: Totals) -> Mask | None:
    """Splits x trials: who sits out. None if no trial is ragged."""
    if first.counts is None or second.counts is None:
        return None
    needed = np.maximum((first.counts[0] + second.counts[0]) / SMALLEST_PART, MIN_OBSERVATIONS)
    return np.asarray(np.minimum(first.counts, second.counts) < needed)


def _scored(half: Totals, periods: Reals, absent: Mask | None) -> _Half:
    """In place, sums over root sums of squares. If counts differ between trials, over their roots too."""
    scores, squares, counts = half
    if counts is not None:
        squares *= np.maximum(counts, 1)
    scores /= np.sqrt(squares, out=squares)
    if absent is not None:
        np.putmask(scores, absent, -np.inf)
    return _Half(scores, np.broadcast_to(periods, scores.shape) if counts is None else counts)


def _merits(scores: Reals, two_sided: bool) -> Reals:
    return np.where(scores > -np.inf, np.abs(scores), scores) if two_sided else scores


def _winners(inside: _Half, outside: _Half, ragged: bool, two_sided: bool, against: Reals | None) -> _Winners:
    winner = np.arange(len(inside.scores)), _merits(inside.scores, two_sided).argmax(axis=1)
    score = outside.scores[winner] if against is None else against
    absent = _count(outside.scores == -np.inf) if ragged else np.zeros(len(score))
    return _Winners(
        score_inside=inside.scores[winner],
        score_outside=score,
        observations_inside=inside.observations[winner],
        observations_outside=outside.observations[winner],
        below=_count(outside.scores < score[:, None]) - absent,
        level=_count(outside.scores == score[:, None]),
        ranked=outside.scores.shape[1] - absent,
    )


def _ranking(winners: _Winners, ragged: bool, two_sided: bool) -> Ranking:
    """Ties take their average rank. A split in which all trials tie says nothing, and is dropped."""
    telling = (winners.level < winners.ranked) & (winners.ranked > 1)
    winners = _Winners(*(column[telling] for column in winners))
    rank = (winners.below + (winners.level + 1) / 2) / (winners.ranked + 1)
    inside = _sharpe(winners.score_inside, winners.observations_inside, ragged)
    outside = _sharpe(winners.score_outside, winners.observations_outside, ragged)
    flipped = two_sided & (inside < 0)
    sign = np.where(flipped, -1, 1)
    return Ranking(np.where(flipped, 1 - rank, rank), sign * inside, sign * outside)


def _sharpe(score: Reals, observations: Reals, ragged: bool) -> Floats:
    """A mean over a root mean square is the cosine between a series and a constant, which gives its Sharpe ratio."""
    cosine = np.clip(score if ragged else score / np.sqrt(observations), -LARGEST_COSINE, LARGEST_COSINE)
    return np.asarray(cosine * np.sqrt((observations - 1) / observations / (1 - cosine**2)))


def _count(mask: Mask) -> Reals:
    # Counting packed bits is several times as fast as summing booleans.
    return np.asarray(np.bitwise_count(np.packbits(mask, axis=1)).sum(axis=1, dtype=np.int32))
