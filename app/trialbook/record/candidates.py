"""Parameters that are a space's candidate but for rounding, as 0.1 is after a trip through 32 bits."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from trialbook.record.fields import Params, identity
from trialbook.record.protocol import Space


class Speller:
    """Gives parameters the space's own numbers. Where two candidates round alike, only exact values name them."""

    def __init__(self, space: Space | None) -> None:
        self._space = space
        self._axes: dict[str | None, dict[Hashable, list[Any]]] = {}

    def spell(self, params: Params) -> Params:
        space = self._space
        if space is None or space.index(params) is not None:
            return params
        spelled: Params
        if space.grid:
            spelled = {name: self._nearest(name, space.grid.get(name, ()), value) for name, value in params.items()}
        else:
            spelled = self._nearest(None, space.candidates or (), params)
        return params if space.index(spelled) is None else spelled

    def _nearest(self, axis: str | None, declared: Iterable[Any], value: Any) -> Any:
        if axis not in self._axes:
            self._axes[axis] = {}
            for option in declared:
                self._axes[axis].setdefault(identity(_rounded(option)), []).append(option)
        options = self._axes[axis].get(identity(_rounded(value)), [])
        return options[0] if len(options) == 1 else value


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_rounded, value))
    if isinstance(value, float) and not value.is_integer():  # Whole numbers, such as seeds, stay exact.
        return float(np.float32(value))
    return value
