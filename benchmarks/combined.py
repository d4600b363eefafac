"""The calibration of a rule whose pick is the mean of its best trials."""

from dataclasses import replace
from functools import partial

from benchmarks.experiments import closed, null
from benchmarks.nulls import NULLS, SCALE, Null
from benchmarks.sections import QUICK_REPLICATES, Events, Section

_SHORT = ("gaussian", "long memory 0.1", "correlation 0.9", "ar 0.3", "skew -2", "crashes")
_AS_THEY_ARE = ("ar 0.3, T=36", "drifting mean, T=120", "ragged, skewed")


def _protocol(keep: int) -> dict[str, object]:
    return {"rule": {"stages": [{"keep": keep}], "combine": "equal"}, "replicates": QUICK_REPLICATES}


def power(family: Null, edges: int, shift: float, seed: int) -> Events:
    """So many trials have a mean this many standard errors above zero."""
    returns = family.draw(seed)
    returns[:, :edges] += shift * SCALE / len(returns) ** 0.5
    return {
        "mean of the best 5": closed(seed, returns, **_protocol(5)).judge().verdict == "significant",
        "best one": closed(seed, returns, replicates=QUICK_REPLICATES).judge().verdict == "significant",
    }


_FAMILIES = {f"{name}, T=250": replace(NULLS[name], shape=(250, 100)) for name in _SHORT}
_FAMILIES |= {name: NULLS[name] for name in _AS_THEY_ARE}
_GAUSSIAN = _FAMILIES["gaussian, T=250"]
SECTIONS = {
    "combined": Section(
        {
            **{f"best 5, {name}": partial(null, family, **_protocol(5)) for name, family in _FAMILIES.items()},
            "best 20, gaussian, T=250": partial(null, _GAUSSIAN, **_protocol(20)),
        },
        share=0.2,
    ),
    "combined-power": Section(
        {f"{edges} with t = {shift}": partial(power, _GAUSSIAN, edges, shift) for edges, shift in ((1, 4), (10, 2))},
        share=0.1,
    ),
}
