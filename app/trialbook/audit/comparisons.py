"""Setting recorded values beside recomputed ones."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

# Sums differ in their last bits between machines, which can move a few replicates or splits.
RELATIVE_TOLERANCE = 1e-4
ABSOLUTE_TOLERANCE = 5e-4
# A p-value must also agree relatively, since 0.0001 is not 0.0005. This allows one replicate in 50 to move.
P_TOLERANCE = 0.02
_P_VALUE = re.compile(r"(.*\.)?(p_value|\w+_p|romano_wolf|bonferroni|sidak|holm|benjamini_\w+)")
_PROSE = {
    *("message", "remedy", "summary", "reason", "unavailable", "fate", "next_step", "key_figures"),
    *("method", "null", "studentization", "logits"),
}


@dataclass(frozen=True)
class Comparison:
    name: str
    recorded: Any
    recomputed: Any
    agrees: bool


def compare(recorded: Any, recomputed: Any, required: str = "", name: str = "") -> Iterator[Comparison]:
    """Every value but prose that both sides have, since a later release may state more.

    `required` is a pattern for the names of values that the record cannot leave out.
    """
    if isinstance(recorded, dict) and isinstance(recomputed, dict) and not name.endswith(".params"):
        for key in recomputed:
            path = f"{name}.{key}".lstrip(".")
            if key not in _PROSE and (key in recorded or re.fullmatch(required, path)):
                yield from compare(recorded.get(key), recomputed[key], required, path)
    elif isinstance(recorded, list) and isinstance(recomputed, list) and len(recorded) == len(recomputed):
        for index, (then, now) in enumerate(zip(recorded, recomputed, strict=True)):
            yield from compare(then, now, required, f"{name}[{index}]")
    elif isinstance(recomputed, float) and isinstance(recorded, int | float):
        yield Comparison(name, recorded, recomputed, _is_close(name, recorded, recomputed))
    else:
        yield Comparison(name, recorded, recomputed, recorded == recomputed)


def _is_close(name: str, recorded: float, recomputed: float) -> bool:
    # One minus a probability has no digits below this.
    if _P_VALUE.fullmatch(name) and not math.isclose(recorded, recomputed, rel_tol=P_TOLERANCE, abs_tol=1e-15):
        return False
    return math.isclose(recorded, recomputed, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
