"""What a table of the calibration is made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

# One repetition: a seed in, and which events happened out. It runs in another process, so it must pickle.
Events: TypeAlias = dict[str, bool]
Experiment: TypeAlias = Callable[[int], Events]

ALPHA = 0.05
# The fewest that a protocol allows. A test's size does not depend on them, and its power by under a point.
QUICK_REPLICATES = 999


@dataclass(frozen=True)
class Sweep:
    """One experiment under many conditions. Only the cell in which its first event is commonest is published."""

    cells: Mapping[str, Experiment]


@dataclass(frozen=True)
class Section:
    """A costly section takes only a `share` of the repetitions."""

    rows: Mapping[str, Experiment | Sweep]
    share: float = 1.0
