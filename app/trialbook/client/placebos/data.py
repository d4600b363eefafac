"""Placebo data: the real data, with the direction of each period's move drawn at random."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from trialbook.client.placebos import moves
from trialbook.client.placebos.kinds import Bar, kind_of
from trialbook.client.placebos.tables import Table
from trialbook.errors import InvalidError
from trialbook.record.placebos import DataKind

_FLIPS = {"returns": moves.returns, "log_returns": moves.log_returns, "prices": moves.prices}


@dataclass(frozen=True, eq=False)
class _Sheet:
    table: Table
    kind: DataKind
    bars: list[Bar]

    def flipped(self, seed: int, size: float) -> Any:
        real = self.table.columns
        places = [place for bar in self.bars for place in bar.values()] or list(real)
        columns = {place: np.empty_like(real[place]) for place in places}
        for rows in self.table.assets:
            signs = moves.Signs.of(seed, self.table.times[rows], size)
            for bar in self.bars:
                fields = moves.bars({field: real[place][rows] for field, place in bar.items()}, signs)
                for field, place in bar.items():
                    columns[place][rows] = fields[field]
            for place in () if self.bars else places:
                columns[place][rows] = _FLIPS[self.kind](real[place][rows], signs)
        return self.table.with_columns(columns)


class PlaceboData:
    """Call it with a seed for a copy of `data` that keeps its volatility and correlations, and has no direction.

    `kind` may be left out where the numbers allow only one. `keep` names columns to leave as they are, `asset` the
    column that tells assets apart where dates repeat, and `dates` are those of an array's rows.
    """

    def __init__(
        self,
        data: Any,
        kind: DataKind | None = None,
        *,
        keep: Iterable[Hashable] = (),
        asset: Hashable | None = None,
        dates: Any = None,
    ) -> None:
        if kind not in (None, *get_args(DataKind)):
            raise InvalidError(f"kind is one of {', '.join(get_args(DataKind))}, not {kind!r}.", "kind")
        self._keys = list(data) if isinstance(data, Mapping) and data else None
        kept = [keep] if isinstance(keep, str) else list(keep)
        tables = (Table.of(part, dates, asset, kept) for part in (data.values() if self._keys else [data]))
        self._sheets = [_Sheet(table, *kind_of(table, kind)) for table in tables]
        if len(kinds := {sheet.kind for sheet in self._sheets}) > 1:
            raise InvalidError(f"The data mixes {' and '.join(sorted(kinds))}. Pass one kind.", "kind")
        self.kind: DataKind = kinds.pop()

    def __call__(self, seed: int, size: float = 1.0) -> Any:
        """`size` scales every move."""
        parts = [sheet.flipped(seed, size) for sheet in self._sheets]
        return dict(zip(self._keys, parts, strict=True)) if self._keys else parts[0]
